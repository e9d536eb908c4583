//! Scatters driven by a bitmap, with no branch that depends on one row.

use super::{Scatter, Window};
use crate::column::value::Unaligned;
use crate::column::{Bitmap, DecodeError, Result, Rows, Strided, WINDOW};
use crate::dictionary::indices::SLACK;
use crate::isa::Tier;
use bytemuck::Pod;

/// The steps of a scatter that each tier does in its own way.
///
/// # Safety
/// [`Self::expand`] must write every lane of its output, with one of the values that it was to move or with zero. A filter
/// checks those values against a dictionary, and then looks the lanes up without a check.
pub(crate) unsafe trait Spread: Tier {
    /// Whether [`Self::expand`] is faster than going by a list of rows.
    const EXPANDS: bool;

    /// Writes `first_row` plus the number of each set bit, and returns how many. The rest of `out`
    /// may be overwritten.
    fn list(self, bits: u64, first_row: u16, out: &mut [u16; 64]) -> usize;

    /// Moves the next of `dense` to each set bit's place, and zero to the others.
    fn expand(self, bits: u64, dense: &[u32; 64], out: &mut [u32; 64]);
}

/// [`Spread::list`] for at most `FEW` set bits. It always takes that many steps, so no branch depends on the bits.
#[inline(always)]
pub(crate) fn list_few<const FEW: usize>(bits: u64, first_row: u16, out: &mut [u16; 64]) -> usize {
    let mut rest = bits;
    for row in &mut out[..FEW] {
        *row = first_row + rest.trailing_zeros() as u16;
        rest &= rest.wrapping_sub(1);
    }
    bits.count_ones() as usize
}

/// Working memory, kept between windows.
#[repr(C, align(64))]
pub(crate) struct Scratch {
    expanded: [[u32; 64]; 2],
    rows: [u16; WINDOW + 64],
}

/// 0, 1, 2, …: dense values are a dictionary with these indices.
pub(crate) static COUNTING: [u32; WINDOW + SLACK] = {
    let mut counting = [0; _];
    let mut index = 0;
    while index < counting.len() {
        counting[index] = index as u32;
        index += 1;
    }
    counting
};

impl Scratch {
    pub(crate) fn new() -> Self {
        Self { expanded: [[0; _]; _], rows: [0; _] }
    }

    /// The rows that are present, or with `ABSENT` the others.
    #[inline(always)]
    pub(crate) fn list<const ABSENT: bool>(&mut self, tier: impl Spread, present: &Bitmap) -> &[u16] {
        let mut count = 0;
        for (word, &bits) in present.words().iter().enumerate() {
            let out = self.rows[count..].first_chunk_mut().expect("the list has a word of slack");
            count += tier.list(if ABSENT { !bits } else { bits }, word as u16 * 64, out);
        }
        // The last word's spare bits are clear, so they were listed as absent.
        &self.rows[..count - if ABSENT { present.rows().wrapping_neg() % 64 } else { 0 }]
    }

    /// Gives the `count` present rows their dictionary entries. `indices` is followed by [`SLACK`] more.
    ///
    /// Its loops are long, so the readers of all types with one size and conversion call one copy.
    #[inline(never)]
    pub(crate) fn look_up<T: Spread, S: Pod, V: Pod>(
        &mut self,
        tier: T,
        rows: (&Bitmap, usize),
        entries: (&[u32], &[Unaligned<S>]),
        slots: &mut Strided<'_, V>,
        convert: impl Fn(S) -> V + Copy,
    ) -> Result<()> {
        tier.enter(
            #[inline(always)]
            move || self.look_up_in_tier(tier, rows, entries, slots.slice(0..slots.len()), convert),
        )
    }

    #[inline(always)]
    fn look_up_in_tier<T: Spread, S: Pod, V: Pod>(
        &mut self,
        tier: T,
        (present, count): (&Bitmap, usize),
        (indices, dictionary): (&[u32], &[Unaligned<S>]),
        mut slots: Strided<'_, V>,
        convert: impl Fn(S) -> V + Copy,
    ) -> Result<()> {
        if count == present.rows() {
            return look_up_stretch(tier, (indices, dictionary), slots.slice(0..count), convert);
        }
        if let Some(stretches) = present.few_stretches() {
            let mut next = 0;
            for stretch in stretches {
                look_up_stretch(tier, (&indices[next..], dictionary), slots.slice(stretch.clone()), convert)?;
                next += stretch.len();
            }
            return Ok(());
        }
        // Expanding stores to NULL rows too, which pays while they are the fewer.
        if T::EXPANDS && count * 2 > present.rows() {
            // Expanding one word ahead of the stores lets the two overlap.
            let words = present.words();
            let rows = present.rows();
            let mut next = expand_word(tier, indices, 0, words[0], &mut self.expanded[0]);
            for word in 0..rows / 64 {
                if let Some(&bits) = words.get(word + 1) {
                    next = expand_word(tier, indices, next, bits, &mut self.expanded[(word + 1) % 2]);
                }
                slots
                    .slice(word * 64..word * 64 + 64)
                    .look_up(&self.expanded[word % 2], dictionary, |entry| convert(entry.0))?;
            }
            if rows.is_multiple_of(64) {
                return Ok(());
            }
            return look_up_stretch(
                tier,
                (&self.expanded[rows / 64 % 2], dictionary),
                slots.slice(rows / 64 * 64..rows),
                convert,
            );
        }
        look_up_listed(self.list::<false>(tier, present), (indices, dictionary), slots, convert)
    }

    /// Gives the present rows their `values`.
    #[inline(always)]
    pub(crate) fn place<T: Spread, S: Pod, V: Pod>(
        &mut self,
        tier: T,
        present: &Bitmap,
        values: &[S],
        slots: &mut Strided<'_, V>,
        convert: impl Fn(S) -> V + Copy,
    ) {
        self.look_up(tier, (present, values.len()), (&COUNTING, bytemuck::cast_slice(values)), slots, convert)
            .expect("a value for each present row");
    }

    /// [`Self::place`] into an array, with the values themselves expanded. A value is `LANES` words, 1 or 2,
    /// and [`SLACK`] more words follow them.
    #[inline(always)]
    pub(crate) fn expand_into<const LANES: usize>(
        &mut self,
        tier: impl Spread,
        present: &Bitmap,
        values: &[u32],
        out: &mut [u32],
    ) {
        let bits = |block: usize| {
            let word = present.words()[block / LANES];
            if LANES == 1 { word } else { doubled((word >> (block % 2 * 32)) as u32) }
        };
        let (blocks, tail) = out.as_chunks_mut();
        let mut next = 0;
        for (block, out) in blocks.iter_mut().enumerate() {
            next = expand_word(tier, values, next, bits(block), out);
        }
        if !tail.is_empty() {
            expand_word(tier, values, next, bits(blocks.len()), &mut self.expanded[0]);
            tail.copy_from_slice(&self.expanded[0][..tail.len()]);
        }
    }

    /// Gives each present row the next of `dense`, which has [`SLACK`] more. The others get zero, to the end of a word.
    #[inline(always)]
    pub(crate) fn expand_window<T: Spread>(
        &mut self,
        tier: T,
        present: &Bitmap,
        dense: &[u32],
        out: &mut [u32; WINDOW],
    ) {
        if T::EXPANDS {
            self.expand_into::<1>(tier, present, dense, &mut out[..64 * present.words().len()]);
        } else {
            out.fill(0);
            for (&row, &word) in self.list::<false>(tier, present).iter().zip(dense) {
                out[usize::from(row) % WINDOW] = word;
            }
        }
    }

    /// Touches only the tuples of NULL rows.
    #[inline(always)]
    pub(crate) fn set_nulls<T: Spread, V: Pod>(
        &mut self,
        tier: T,
        present: &Bitmap,
        count: usize,
        rows: &mut Rows<'_, V>,
    ) {
        if count == present.rows() {
            return;
        }
        if count == 0 {
            rows.without_slots().set_all_null_unrolled();
        } else {
            self.set_some_nulls(tier, present, rows.without_slots());
        }
    }

    /// One copy for each tier, whatever the column's type.
    #[inline(never)]
    fn set_some_nulls(&mut self, tier: impl Spread, present: &Bitmap, mut rows: Rows<'_, ()>) {
        tier.enter(
            #[inline(always)]
            move || {
                // With a copy, the compiler sees that no store changes the view.
                let mut rows = rows.without_slots();
                if let Some(stretches) = present.few_stretches() {
                    let mut gap_start = 0;
                    for stretch in stretches.chain(std::iter::once(present.rows()..present.rows())) {
                        (gap_start..stretch.start).for_each(|row| rows.set_null(row));
                        gap_start = stretch.end;
                    }
                } else {
                    for &row in self.list::<true>(tier, present) {
                        rows.set_null(row.into());
                    }
                }
            },
        );
    }
}

/// Rows without a NULL. Out of line, because inside a reader the loop may be left a register short, which
/// costs it a fifth.
#[inline(never)]
pub(crate) fn look_up_stretch<S: Pod, V: Pod>(
    tier: impl Tier,
    (indices, dictionary): (&[u32], &[Unaligned<S>]),
    slots: Strided<'_, V>,
    convert: impl Fn(S) -> V,
) -> Result<()> {
    tier.enter(
        #[inline(always)]
        move || { slots }.look_up(indices, dictionary, |entry| convert(entry.0)),
    )
}

/// The rows of a list, out of line for the same reason.
#[inline(never)]
fn look_up_listed<S: Pod, V: Pod>(
    rows: &[u16],
    (indices, dictionary): (&[u32], &[Unaligned<S>]),
    mut slots: Strided<'_, V>,
    convert: impl Fn(S) -> V,
) -> Result<()> {
    // With a copy, the compiler sees that no store changes the view.
    let mut slots = slots.slice(0..slots.len());
    for (&row, &index) in rows.iter().zip(indices) {
        slots.set(row.into(), convert(dictionary.get(index as usize).ok_or(DecodeError::BadIndex)?.0));
    }
    Ok(())
}

/// Each bit twice: `0b101` gives `0b110011`. Each step moves the upper half of every group away from the
/// lower, until single bits have a gap beside them, which the product fills.
#[inline(always)]
pub(crate) fn doubled(bits: u32) -> u64 {
    const KEPT: [u64; 5] = [
        0x0000_ffff_0000_ffff,
        0x00ff_00ff_00ff_00ff,
        0x0f0f_0f0f_0f0f_0f0f,
        0x3333_3333_3333_3333,
        0x5555_5555_5555_5555,
    ];
    3 * (0..5).fold(u64::from(bits), |bits, step| (bits | bits << (16 >> step)) & KEPT[step])
}

/// Expands the indices from `next` on under `bits`, and returns where the rest begin.
#[inline(always)]
fn expand_word(tier: impl Spread, indices: &[u32], next: usize, bits: u64, out: &mut [u32; 64]) -> usize {
    tier.expand(bits, indices[next..].first_chunk().expect("indices have slack"), out);
    next + bits.count_ones() as usize
}

impl<T: Spread> Scatter for T {
    fn scatter<V: Pod>(window: &Window<'_>, values: &[V], mut rows: Rows<'_, V>) {
        let tier = T::get();
        let mut scratch = Scratch::new();
        tier.enter(
            #[inline(always)]
            || {
                scratch.place(tier, window.present, values, &mut rows.slots, bytemuck::cast);
                scratch.set_nulls(tier, window.present, values.len(), &mut rows);
            },
        );
    }
}
