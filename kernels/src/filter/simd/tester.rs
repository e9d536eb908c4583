//! A term's column. Each dictionary entry is tested once, and a row then costs a look at its entry's verdict.

use crate::column::value::{Source, Value};
use crate::column::{Bitmap, Chunk, DecodeError, Result, Strided, WINDOW, check_indices};
use crate::dictionary::indices::SLACK;
use crate::filter::matcher::{Comparable, Matcher, to_bits};
use crate::filter::query::Test;
use crate::filter::scan::{Tester, check_encodings, with_tested_value};
use crate::filter::selection::Selection;
use crate::filter::steps::{SMALL_TABLE, Select};
use crate::filter::survivors::Survivors;
use crate::reader::cursor::Cursor;
use crate::reader::simd::decoder::Decoder;
use bytemuck::Zeroable;

/// Where an earlier term has left fewer than one row in this many, only those rows are tested.
const TESTS_ALL_FROM: usize = 6;

/// Which entries of a dictionary pass.
struct Verdicts {
    /// All ones or zero for each, and zeros up to [`SMALL_TABLE`].
    bytes: Vec<u8>,
    entries: usize,
    /// The same as bits, if they fit a register.
    small: Option<[u32; SMALL_TABLE / 32]>,
}

impl Verdicts {
    fn new(mut bytes: Vec<u8>) -> Self {
        bytes.iter_mut().for_each(|byte| *byte = byte.wrapping_neg());
        let entries = bytes.len();
        bytes.resize(entries.max(SMALL_TABLE), 0);
        let words =
            (bytes.len() == SMALL_TABLE).then(|| std::array::from_fn(|word| to_bits(&bytes.as_chunks().0[word])));
        Self { entries, small: words.map(bytemuck::cast::<[u64; SMALL_TABLE / 64], _>), bytes }
    }

    /// A bit for each index, or `None` if one is past the dictionary.
    #[inline(always)]
    fn of_word(&self, tier: impl Select, indices: &[u32; 64]) -> Option<u64> {
        check_indices(indices, self.entries).ok()?;
        if let Some(bits) = self.small.as_ref().and_then(
            #[inline(always)]
            |table| tier.test_small(table, indices),
        ) {
            return Some(bits);
        }
        // A load puts each verdict straight into its lane. Gather instructions are no faster.
        let mut bits = 0;
        for (step, sixteen) in indices.as_chunks::<16>().0.iter().enumerate() {
            let mut verdicts = [0; 16];
            for (verdict, index) in verdicts.iter_mut().zip(std::hint::black_box(sixteen)) {
                // SAFETY: every index is below `entries`, and there are at least as many bytes.
                *verdict = unsafe { *self.bytes.get_unchecked(*index as usize) };
            }
            bits |= u64::from(wide::u8x16::from(verdicts).to_bitmask()) << (16 * step);
        }
        Some(bits)
    }

    /// `dense` has an index for each present row, and then [`SLACK`].
    #[inline(never)]
    fn narrow<T: Select>(&self, tier: T, dense: &[u32], present: &Bitmap, selection: &mut Selection) -> Result<()> {
        let mut is_sound = true;
        let mut expanded = [0; 64];
        let mut next = 0;
        tier.enter(
            #[inline(always)]
            || {
                selection.narrow(
                    #[inline(always)]
                    |word| {
                        let present = present.words()[word];
                        tier.expand(present, dense[next..].first_chunk().expect("there is slack"), &mut expanded);
                        next += present.count_ones() as usize;
                        let passing = self.of_word(tier, &expanded);
                        is_sound &= passing.is_some();
                        present & passing.unwrap_or(0)
                    },
                );
            },
        );
        is_sound.then_some(()).ok_or(DecodeError::BadIndex)
    }

    #[inline(never)]
    fn narrow_survivors<T: Select>(&self, tier: T, survivors: &Survivors, selection: &mut Selection) {
        let mut passing = [0; WINDOW / 64];
        tier.enter(
            #[inline(always)]
            || {
                for (place, (&row, &index)) in selection.list(tier).iter().zip(&survivors.indices).enumerate() {
                    let passes =
                        u64::from(self.bytes[index as usize] & 1) & survivors.valid.words()[place / 64] >> (place % 64);
                    passing[usize::from(row) / 64] |= passes << (row % 64);
                }
                selection.narrow(|word| passing[word]);
            },
        );
    }
}

struct Column<'a, T, V: Value<Stored: Comparable>> {
    chunk: &'a Chunk<'a>,
    cursor: Cursor<'a>,
    decoder: Decoder<'a, T, V>,
    matcher: Matcher<'a, V::Stored>,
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
        self.matcher.judge(decoded, [self.chunk.dictionary, self.cursor.page_values()], &mut self.passing);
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
        match (&self.matcher, &self.verdicts, &mut decoder.source) {
            (&Matcher::Presence(wanted), ..) => {
                selection.narrow(|word| decoder.present.words()[word] ^ if wanted { 0 } else { !0 })
            }
            _ if values == 0 => selection.narrow(|_| 0),
            (_, Some(verdicts), Source::Indices(stream)) if selection.is_rarer_than(TESTS_ALL_FROM) => {
                self.survivors.read(
                    tier,
                    (&mut decoder.indices, stream),
                    &decoder.present,
                    selection,
                    &mut decoder.scratch,
                )?;
                check_indices(&self.survivors.indices[..selection.count], decoder.dictionary.len())?;
                verdicts.narrow_survivors(tier, &self.survivors, selection);
            }
            (_, Some(verdicts), Source::Indices(stream)) => {
                let indices = decoder.indices.decode(tier, stream, values)?;
                verdicts.narrow(tier, indices, &decoder.present, selection)?;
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

fn open_typed<'a, T: Select, S: Comparable, V: Value<Stored = S, Slot = S>>(
    value: V,
    chunk: &'a Chunk<'a>,
    test: &'a Test,
    is_eager: bool,
) -> Result<Box<dyn Tester + 'a>> {
    let decoder = Decoder::<T, V>::new(value, chunk, None)?;
    let matcher = Matcher::new(test)?;
    let verdicts = (!is_eager).then(|| {
        let entries: Vec<S> = decoder.dictionary.iter().map(|&entry| entry.0).collect();
        let mut verdicts = vec![0; entries.len()];
        matcher.judge(&entries, [chunk.dictionary, &[]], &mut verdicts);
        Verdicts::new(verdicts)
    });
    Ok(Box::new(Column {
        chunk,
        cursor: Cursor::new(&chunk.pages, None)?,
        decoder,
        matcher,
        verdicts,
        survivors: Survivors::new(),
        decoded: [Zeroable::zeroed(); _],
        passing: [0; _],
    }))
}

pub(super) fn open<'a, T: Select>(
    chunk: &'a Chunk<'a>,
    test: &'a Test,
    is_eager: bool,
) -> Result<Box<dyn Tester + 'a>> {
    check_encodings(chunk)?;
    with_tested_value!(chunk, |value| open_typed::<T, _, _>(value, chunk, test, is_eager))
}
