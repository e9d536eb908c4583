//! A term's column. Each dictionary entry is tested once, and a row then costs a look at its entry's verdict.

use crate::column::value::{Source, Value};
use crate::column::{Bitmap, Chunk, Result, Strided, WINDOW, check_indices};
use crate::dictionary::indices::SLACK;
use crate::filter::matcher::{Comparable, Matcher, to_bits};
use crate::filter::query::Test;
use crate::filter::scan::{Tester, check_encodings, with_tested_value};
use crate::filter::selection::Selection;
use crate::filter::sieve::Sieves;
use crate::filter::steps::Select;
use crate::filter::survivors::Survivors;
use crate::reader::cursor::Cursor;
use crate::reader::simd::decoder::Decoder;
use crate::scatter::spread::Scratch;
use bytemuck::Zeroable;

/// Where an earlier term has left fewer than one row in this many, only those rows are tested.
const TESTS_ALL_FROM: usize = 6;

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
                scratch.expand_window(tier, present, dense, by_row);
                selection.narrow(
                    #[inline(always)]
                    |word| {
                        // SAFETY: the word was just filled with indices that were checked, and zeros.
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
                let by_row = self.survivors.indices.first_chunk_mut().expect("it has room for a window");
                verdicts.narrow(tier, (indices, &decoder.present), selection, (&mut decoder.scratch, by_row))?;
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
        Verdicts::new(verdicts, T::SIFTS)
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
