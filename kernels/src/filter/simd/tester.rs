//! A term's column. Each dictionary entry is tested once, and a row then costs a look at its entry's verdict.

use crate::column::value::{Source, Unaligned, Value, split};
use crate::column::{Bitmap, Chunk, DecodeError, Encoding, Result, Strided, WINDOW, check_indices};
use crate::dictionary::indices::SLACK;
use crate::filter::design::{Tester, with_tested_value};
use crate::filter::matcher::{Comparable, Matcher, to_bits};
use crate::filter::query::Test;
use crate::filter::selection::Selection;
use crate::filter::sieve::Sieves;
use crate::filter::source;
use crate::filter::steps::{NARROW_WIDTH, Select};
use crate::filter::survivors::Survivors;
use crate::reader::cursor::Cursor;
use crate::reader::simd::decoder::Decoder;
use crate::scatter::spread::Scratch;
use bytemuck::Zeroable;

/// Where an earlier term has left fewer than one row in this many, only those rows are tested.
const TESTS_ALL_FROM: usize = 6;

/// The same for indices that are sifted as bytes, which costs less.
const SIFTS_ALL_FROM: usize = 32;

/// Which entries of a dictionary pass.
struct Verdicts {
    /// All ones or zero for each.
    bytes: Vec<u8>,
    sieves: Option<Sieves>,
}

impl Verdicts {
    fn new(mut bytes: Vec<u8>, sifts: bool) -> Self {
        bytes.iter_mut().for_each(|byte| *byte = byte.wrapping_neg());
        Self { sieves: if sifts { Sieves::new(&bytes) } else { None }, bytes }
    }

    /// A bit for each index that may pass.
    ///
    /// # Safety
    /// Every index must be in the dictionary.
    #[inline(always)]
    unsafe fn of_word(&self, tier: impl Select, indices: &[u32; 64]) -> u64 {
        let sifted = match &self.sieves {
            Some(Sieves::Exact(sieves)) => tier.sift(sieves, indices),
            Some(Sieves::Coarse(sieves)) => tier.sift(sieves, indices),
            None => None,
        };
        if let Some(bits) = sifted {
            return bits;
        }
        // A load puts each verdict straight into its lane. Gather instructions are no faster.
        let mut bits = 0;
        for (step, sixteen) in indices.as_chunks::<16>().0.iter().enumerate() {
            let mut verdicts = [0; 16];
            for (verdict, index) in verdicts.iter_mut().zip(std::hint::black_box(sixteen)) {
                // SAFETY: the caller has checked the index.
                *verdict = unsafe { *self.bytes.get_unchecked(*index as usize) };
            }
            bits |= u64::from(wide::u8x16::from(verdicts).to_bitmask()) << (16 * step);
        }
        bits
    }

    /// `dense` has an index for each present row, and then [`SLACK`]. The last pair is working memory.
    #[inline(never)]
    fn narrow<T: Select>(
        &self,
        tier: T,
        (dense, present): (&[u32], &Bitmap),
        selection: &mut Selection,
        (scratch, by_row): (&mut Scratch, &mut [u32; WINDOW]),
    ) -> Result<()> {
        tier.enter(
            #[inline(always)]
            move || {
                // A NULL is expanded to the index 0, so that too must be in the dictionary.
                check_indices(&dense[..present.count().max(1)], self.bytes.len())?;
                let by_row: &[u32; WINDOW] = match dense.first_chunk() {
                    Some(dense) if present.count() == WINDOW => dense,
                    _ => {
                        scratch.expand_window(tier, present, dense, by_row);
                        by_row
                    }
                };
                selection.narrow(
                    #[inline(always)]
                    |word| {
                        // SAFETY: the word has only indices that were checked, and zeros.
                        present.words()[word] & unsafe { self.of_word(tier, &by_row.as_chunks().0[word]) }
                    },
                );
                if matches!(self.sieves, Some(Sieves::Coarse(_))) {
                    selection.retain(tier, |_, row| self.bytes[by_row[row % WINDOW] as usize] != 0);
                }
                Ok(())
            },
        )
    }

    #[inline(never)]
    fn narrow_survivors<T: Select>(&self, tier: T, survivors: &Survivors, selection: &mut Selection) {
        let is_valid = |place: usize| survivors.valid.words()[place / 64] >> (place % 64) & 1 == 1;
        tier.enter(
            #[inline(always)]
            || {
                selection
                    .retain(tier, |place, _| (self.bytes[survivors.indices[place] as usize] != 0) & is_valid(place))
            },
        );
    }
}

/// A bit for each of at most a window of PLAIN numbers, set if any range holds it. They are tested where they lie.
#[inline(never)]
fn plain_within<S: Comparable>(tier: impl Select, ranges: &[S::Range], bytes: &[u8]) -> Bitmap {
    let values: &[Unaligned<S>] = bytemuck::cast_slice(bytes);
    let mut passing = Bitmap::default();
    passing.set_absent(values.len());
    let (words, rest) = values.as_chunks::<64>();
    tier.enter(
        #[inline(always)]
        || {
            for range in ranges {
                let holds = |value: &Unaligned<S>| { value.0 }.is_within(range, [&[]; 2]);
                for (bits, values) in passing.words_mut().iter_mut().zip(words) {
                    *bits |= (0..64).fold(0, |bits, row| bits | u64::from(holds(&values[row])) << row);
                }
                for (row, value) in rest.iter().enumerate() {
                    passing.words_mut()[words.len()] |= u64::from(holds(value)) << row;
                }
            }
        },
    );
    passing
}

/// Keeps the rows that are present and pass. `dense` has a bit for each present row.
#[inline(always)]
fn narrow_by_present(tier: impl Select, dense: &Bitmap, present: &Bitmap, selection: &mut Selection) {
    if dense.rows() == present.rows() {
        return selection.narrow(|word| dense.words()[word]);
    }
    let mut next = 0;
    selection.narrow(
        #[inline(always)]
        |word| {
            let present = present.words()[word];
            let passing = tier.deposit(dense.bits_from(next), present);
            next += present.count_ones() as usize;
            passing
        },
    );
}

struct Column<'a, T, V: Value<Stored: Comparable>> {
    dictionary: &'a [u8],
    cursor: Cursor<'a>,
    decoder: Decoder<'a, T, V>,
    matcher: Matcher<V::Stored>,
    /// `None` if every row is decoded, and then tested.
    verdicts: Option<Verdicts>,
    survivors: Survivors,
    decoded: [V::Stored; WINDOW],
    passing: [u8; WINDOW + SLACK],
}

impl<T: Select, S: Comparable, V: Value<Stored = S, Slot = S>> Column<'_, T, V> {
    #[inline(always)]
    fn narrow_by_values(&mut self, selection: &mut Selection) -> Result<()> {
        let decoded = &mut self.decoded[..selection.bits.rows()];
        self.decoder.read_window(Strided::dense(decoded))?;
        self.matcher.judge(decoded, [self.dictionary, self.cursor.page_values()], &mut self.passing);
        selection.narrow(
            #[inline(always)]
            |word| self.decoder.present.words()[word] & to_bits(&self.passing.as_chunks().0[word]),
        );
        Ok(())
    }

    #[inline(always)]
    fn narrow_window(&mut self, selection: &mut Selection) -> Result<()> {
        let decoder = &mut self.decoder;
        let tier = decoder.tier;
        decoder.read_levels(selection.bits.rows())?;
        let values = decoder.present.count();
        match (&self.matcher, &self.verdicts, &mut decoder.source, T::SIFT_NARROW) {
            (&Matcher::Presence(wanted), ..) => {
                selection.narrow(|word| decoder.present.words()[word] ^ if wanted { 0 } else { !0 })
            }
            _ if values == 0 => selection.narrow(|_| 0),
            (
                _,
                Some(Verdicts { bytes, sieves: Some(Sieves::Exact([sieve])) }),
                Source::Indices(stream),
                Some(sift),
            ) if stream.width <= NARROW_WIDTH && !selection.is_rarer_than(SIFTS_ALL_FROM) => {
                let mut dense = Bitmap::default();
                dense.set_absent(values);
                sift(tier, (sieve, bytes.len()), (&mut decoder.indices, stream), &mut dense)?;
                narrow_by_present(tier, &dense, &decoder.present, selection);
            }
            (_, Some(verdicts), Source::Indices(stream), _) if selection.is_rarer_than(TESTS_ALL_FROM) => {
                self.survivors.read(
                    tier,
                    (&mut decoder.indices, stream),
                    &decoder.present,
                    selection,
                    &mut decoder.scratch,
                )?;
                check_indices(&self.survivors.indices[..selection.count], verdicts.bytes.len())?;
                verdicts.narrow_survivors(tier, &self.survivors, selection);
            }
            (_, Some(verdicts), Source::Indices(stream), _) => {
                let indices = decoder.indices.decode(tier, stream, values)?;
                let by_row = self.survivors.indices.first_chunk_mut().expect("it has room for a window");
                verdicts.narrow(tier, (indices, &decoder.present), selection, (&mut decoder.scratch, by_row))?;
            }
            (matcher, Some(_), Source::Plain(bytes), _) if matcher.is_on_text() => {
                judge_plain(tier, matcher, bytes, &mut self.passing[..values])?;
                let mut dense = Bitmap::default();
                dense.set_absent(values);
                dense
                    .words_mut()
                    .iter_mut()
                    .zip(self.passing.as_chunks().0)
                    .for_each(|(bits, word)| *bits = to_bits(word));
                narrow_by_present(tier, &dense, &decoder.present, selection);
            }
            (Matcher::Ranges(ranges), Some(_), Source::Plain(bytes), _) if V::IS_ARRAY => {
                let dense = plain_within::<S>(tier, ranges, split(bytes, values * size_of::<S>())?);
                narrow_by_present(tier, &dense, &decoder.present, selection);
            }
            _ => self.narrow_by_values(selection)?,
        }
        Ok(())
    }
}

impl<T: Select, S: Comparable, V: Value<Stored = S, Slot = S>> Tester for Column<'_, T, V> {
    fn narrow(&mut self, first_row: usize, selection: &mut Selection) -> Result<()> {
        // A test for NULL never moves on among the values, which only leaves more of them for a skip to pass.
        self.cursor.claim(&mut self.decoder, first_row..first_row + selection.bits.rows())?;
        self.decoder.tier.enter(
            #[inline(always)]
            || self.narrow_window(selection),
        )
    }
}

/// A term that its column's dictionary settles for every row, so that no page is read.
struct Settled {
    passes: bool,
}

impl Tester for Settled {
    fn narrow(&mut self, _first_row: usize, selection: &mut Selection) -> Result<()> {
        if !self.passes {
            selection.narrow(|_| 0);
        }
        Ok(())
    }
}

#[inline(never)]
fn judge_plain<S: Comparable>(
    tier: impl Select,
    matcher: &Matcher<S>,
    bytes: &mut &[u8],
    verdicts: &mut [u8],
) -> Result<()> {
    tier.enter(
        #[inline(always)]
        || matcher.judge_plain(bytes, verdicts),
    )
}

fn open_typed<'a, T: Select, S: Comparable, V: Value<Stored = S, Slot = S>>(
    value: V,
    source: source::ColumnSource<'a>,
    test: &Test,
    is_eager: bool,
) -> Result<Box<dyn Tester + 'a>> {
    let matcher = Matcher::new(test)?;
    let (chunk, cursor) = source.open()?;
    // Strings are tested where they lie, so they need no views.
    let makes_entries = is_eager || S::text_ranges(&[]).is_none();
    let dictionary_len = if makes_entries { chunk.dictionary_len } else { 0 };
    let decoder = Decoder::<T, V>::new(value, &Chunk { dictionary_len, ..chunk.clone() }, None)?;
    if chunk.dictionary_len > chunk.dictionary.len() {
        return Err(DecodeError::Truncated);
    }
    let mut verdicts = vec![0; if is_eager { 0 } else { chunk.dictionary_len }];
    let mut entries = chunk.dictionary;
    for (window, verdicts) in verdicts.chunks_mut(WINDOW).enumerate() {
        if matcher.is_on_text() {
            judge_plain(decoder.tier, &matcher, &mut entries, verdicts)?;
        } else if makes_entries {
            let entries: Vec<S> =
                decoder.dictionary[window * WINDOW..].iter().take(WINDOW).map(|&entry| entry.0).collect();
            matcher.judge(&entries, [chunk.dictionary, &[]], verdicts);
        }
    }
    let is_all_indices = chunk.pages.iter().all(|page| page.encoding == Encoding::Dictionary);
    if is_all_indices && !is_eager && !matches!(matcher, Matcher::Presence(_)) {
        let passes = verdicts.contains(&1);
        if !passes || chunk.max_level == 0 && !verdicts.contains(&0) {
            return Ok(Box::new(Settled { passes }));
        }
    }
    Ok(Box::new(Column {
        dictionary: chunk.dictionary,
        cursor,
        decoder,
        matcher,
        verdicts: (!is_eager).then(|| Verdicts::new(verdicts, T::SIFTS)),
        survivors: Survivors::new(),
        decoded: [Zeroable::zeroed(); _],
        passing: [0; _],
    }))
}

pub(super) fn open<'a, T: Select>(
    source: source::ColumnSource<'a>,
    test: &Test,
    is_eager: bool,
) -> Result<Box<dyn Tester + 'a>> {
    with_tested_value!(source.chunk, |value| open_typed::<T, _, _>(value, source, test, is_eager))
}
