//! From a window's packed indices to those of its survivors, whatever the column's type.
//!
//! A page stores nothing for a NULL, so a row's value is found by its rank: the number of present rows before it.
//!
//! ```text
//! under 1 row in 16 survives   count each survivor's rank, and take just that index out of the page
//! under 1 in 4                 unpack all the indices, and pick them by rank
//! more                         unpack, expand under the levels, and compress under the selection;
//!                              the portable tier does both by lists of rows
//! ```

use super::selection::Selection;
use super::steps::Select;
use crate::bit_unpack::scalar::value_at;
use crate::column::{Bitmap, Hybrid, Result, Run, WINDOW};
use crate::dictionary::indices::{Indices, SLACK};
use crate::memory::{BYTES_AHEAD, LINE, prefetch};
use crate::scatter::spread::{COUNTING, Scratch, doubled};

const UNPACKS_FROM: usize = 16;
const COMPRESSES_FROM: usize = 4;

#[repr(C, align(64))]
pub(super) struct Survivors {
    expanded: [u32; 64],
    /// One for each survivor. A NULL has that of some present row, or 0.
    pub(super) indices: [u32; WINDOW + SLACK],
    /// A bit for each survivor, set unless it is NULL.
    pub(super) valid: Bitmap,
}

/// Finds the rank of a row among the set bits.
struct Ranks<'b> {
    words: &'b [u64; WINDOW / 64],
    /// The set bits before each word.
    before: [u32; WINDOW / 64],
}

impl<'b> Ranks<'b> {
    #[inline(always)]
    fn new(bitmap: &'b Bitmap) -> Self {
        let words = bitmap.all_words();
        let mut before = [0; WINDOW / 64];
        for word in 1..before.len() {
            before[word] = before[word - 1] + words[word - 1].count_ones();
        }
        Self { words, before }
    }

    /// The set bits up to the row and with it, and its own bit. The shift drops the rows after it.
    #[inline(always)]
    fn through(&self, row: u16) -> (u32, u64) {
        let word = usize::from(row) / 64 % self.words.len();
        let bits = self.words[word] << (63 - row % 64);
        (self.before[word] + bits.count_ones(), bits >> 63)
    }
}

impl Survivors {
    pub(super) fn new() -> Self {
        Self { expanded: [0; _], indices: [0; _], valid: Bitmap::default() }
    }

    /// Gives each survivor what `index` makes of its rank.
    #[inline(always)]
    fn by_rank<T: Select>(&mut self, tier: T, present: &Bitmap, selection: &mut Selection, index: impl Fn(u32) -> u32) {
        let rows = selection.list(tier);
        if present.count() == present.rows() {
            self.indices.iter_mut().zip(rows).for_each(|(out, &row)| *out = index(row.into()));
            self.valid.start();
            return self.valid.finish(rows.len());
        }
        let ranks = Ranks::new(present);
        self.valid.set_absent(rows.len());
        for ((rows, out), valid) in rows.chunks(64).zip(self.indices.chunks_mut(64)).zip(self.valid.words_mut()) {
            let mut bits = 0;
            for (&row, out) in rows.iter().zip(out).rev() {
                let (through, is_present) = ranks.through(row);
                *out = index(through.saturating_sub(1));
                bits = 2 * bits + is_present;
            }
            *valid = bits;
        }
    }

    /// Sets `valid` by a list of the NULLs that survive, which is shorter than one of the survivors.
    #[inline(always)]
    pub(super) fn find_valid<T: Select>(
        &mut self,
        tier: T,
        present: &Bitmap,
        selection: &Selection,
        scratch: &mut Scratch,
    ) {
        let mut nulls = selection.bits.clone();
        nulls.words_mut().iter_mut().zip(present.words()).for_each(|(bits, present)| *bits &= !present);
        self.valid.start();
        if nulls.count() > 0 {
            let places = Ranks::new(&selection.bits);
            for &row in scratch.list::<false>(tier, &nulls) {
                self.valid.clear_one_if(places.through(row).0 as usize - 1, true);
            }
        }
        self.valid.finish(selection.count);
    }

    /// Keeps the survivors' words of `dense`, which has one for each present row and then [`SLACK`].
    #[inline(always)]
    fn compress<T: Select>(&mut self, tier: T, dense: &[u32], present: &Bitmap, selection: &Selection) {
        let mut next = 0;
        let mut kept = 0;
        let has_nulls = present.count() < present.rows();
        for (&present, &selected) in present.words().iter().zip(selection.bits.words()) {
            if selected != 0 {
                let out = self.indices[kept..].first_chunk_mut().expect("there is slack");
                let dense = dense[next..].first_chunk().expect("there is slack");
                if has_nulls {
                    tier.expand(present, dense, &mut self.expanded);
                }
                tier.compress(selected, if has_nulls { &self.expanded } else { dense }, out);
            }
            next += present.count_ones() as usize;
            kept += selected.count_ones() as usize;
        }
    }

    /// Takes the survivors' indices from `dense`, which has one for each present row and then [`SLACK`].
    #[inline(never)]
    pub(super) fn pick<T: Select>(
        &mut self,
        tier: T,
        dense: &[u32],
        present: &Bitmap,
        selection: &mut Selection,
        scratch: &mut Scratch,
    ) {
        tier.enter(
            #[inline(always)]
            || {
                if selection.is_rarer_than(COMPRESSES_FROM) {
                    let dense: &[u32; WINDOW] = dense.first_chunk().expect("the buffer is a window long");
                    return self.by_rank(
                        tier,
                        present,
                        selection,
                        #[inline(always)]
                        |rank| dense[rank as usize % WINDOW],
                    );
                }
                if T::EXPANDS {
                    self.compress(tier, dense, present, selection);
                } else {
                    // A survivor's place is never past its row, so the rows still to be read are not overwritten.
                    let by_row = self.indices.first_chunk_mut().expect("it has room for a window");
                    scratch.expand_window(tier, present, dense, by_row);
                    for (place, &row) in selection.list(tier).iter().enumerate() {
                        by_row[place % WINDOW] = by_row[usize::from(row) % WINDOW];
                    }
                }
                self.find_valid(tier, present, selection, scratch);
            },
        );
    }

    /// Whether [`Self::compress_plain`] is the faster way for a window without NULLs.
    #[inline(always)]
    pub(super) fn compresses_plain<T: Select>(selection: &Selection) -> bool {
        T::EXPANDS && !selection.is_rarer_than(COMPRESSES_FROM)
    }

    /// Fills `out` with the survivors of a window without NULLs, whose PLAIN values have one word or two.
    #[inline(never)]
    pub(super) fn compress_plain<T: Select, const WORDS: usize>(
        &mut self,
        tier: T,
        values: &[u8],
        selection: &Selection,
        out: &mut [u32],
    ) {
        let (steps, rest) = values.as_chunks::<256>();
        let mut last = [0; 256];
        last[..rest.len()].copy_from_slice(rest);
        tier.enter(
            #[inline(always)]
            || {
                let mut kept = 0;
                for step in 0..values.len().div_ceil(256) {
                    let bits = selection.bits.all_words()[step / WORDS];
                    let bits = if WORDS == 1 { bits } else { doubled((bits >> (step % 2 * 32)) as u32) };
                    let words: [u32; 64] = bytemuck::cast(*steps.get(step).unwrap_or(&last));
                    let count = bits.count_ones() as usize;
                    for line in 0..256 / LINE {
                        prefetch(values.as_ptr().wrapping_add(256 * step + BYTES_AHEAD + line * LINE));
                    }
                    match out[kept..].first_chunk_mut() {
                        Some(room) => tier.compress(bits, &words, room),
                        None => {
                            tier.compress(bits, &words, &mut self.expanded);
                            out[kept..][..count].copy_from_slice(&self.expanded[..count]);
                        }
                    }
                    kept += count;
                }
            },
        );
        self.valid.start();
        self.valid.finish(selection.count);
    }

    /// Gives each survivor the number of its value among the window's.
    #[inline(always)]
    pub(super) fn number<T: Select>(
        &mut self,
        tier: T,
        present: &Bitmap,
        selection: &mut Selection,
        scratch: &mut Scratch,
    ) {
        self.pick(tier, &COUNTING, present, selection, scratch);
    }

    /// Takes the window's indices from the stream, and keeps the survivors'. Some row must be present.
    #[inline(never)]
    pub(super) fn read<T: Select>(
        &mut self,
        tier: T,
        (buffer, stream): (&mut Indices, &mut Hybrid<'_>),
        present: &Bitmap,
        selection: &mut Selection,
        scratch: &mut Scratch,
    ) -> Result<()> {
        tier.enter(
            #[inline(always)]
            || {
                let values = present.count();
                // Short runs are quicker to unpack than to walk, and the run before is taken as a hint.
                let has_long_runs =
                    matches!(stream.run, Run::Literal { next, .. } if next + stream.left > 32) || stream.left > 32;
                if !has_long_runs || !selection.is_rarer_than(UNPACKS_FROM) {
                    self.pick(tier, buffer.decode(tier, stream, values)?, present, selection, scratch);
                    return Ok(());
                }
                self.by_rank(
                    tier,
                    present,
                    selection,
                    #[inline(always)]
                    |rank| rank,
                );
                take_at(stream, values, &mut self.indices[..selection.count])
            },
        )
    }
}

/// Moves the stream on by `values`, and replaces each of the ascending `ranks` with the index that has it.
#[inline(always)]
fn take_at(stream: &mut Hybrid<'_>, values: usize, ranks: &mut [u32]) -> Result<()> {
    let mut local = *stream;
    let mut taken = 0;
    let mut done = 0;
    while done < values {
        let (run, len) = local.take(values - done)?;
        for rank in ranks[taken..].iter_mut().take_while(|rank| (**rank as usize) < done + len) {
            *rank = match run {
                Run::Repeated(index) => index,
                Run::Literal { packed, next } => value_at(packed, local.width, next + *rank as usize - done),
            };
            taken += 1;
        }
        done += len;
    }
    // A run's header says where the next one is, and no hardware prefetcher follows such jumps.
    for line in 0..(values * local.width).div_ceil(512) {
        prefetch(local.rest.as_ptr().wrapping_add(line * 64));
    }
    *stream = local;
    Ok(())
}
