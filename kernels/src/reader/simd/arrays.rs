//! The SIMD readers with Arrow's output: a slot per row, and a validity bitmap.

use super::decoder::Decoder;
use super::{SimdReader, SimdTier};
use crate::column::value::{BigEndian, Boolean, Native, Source, Value, with_value};
use crate::column::{
    Bitmap, Chunk, Collection, Decimal128, DecodeError, Result, Strided, ValueType, View, WINDOW, append_bits,
    resolve_string, resolve_view,
};
use crate::isa::{self, Variant, variant};
use crate::level_decode::bitmap;
use crate::reader::Options;
use std::ops::Range;

/// The variants that write arrays.
pub static DENSE_VARIANTS: &[Variant<OpenDense>] = &[
    variant!("wide", Scalar, open::<isa::Wide>, "the portable reader, writing arrays"),
    variant!("avx2", Avx2, open::<isa::Avx2>, "the AVX2 reader, writing arrays"),
    variant!("avx512", Avx512, open::<isa::Avx512>, "the AVX-512 reader, writing arrays"),
];

/// Opens a chunk of one of these types:
///
/// | [`ValueType`] | A row in the array |
/// |---|---|
/// | `Bits32`, `Bits64` | 4 or 8 bytes, as stored |
/// | `String` | a view of 16 bytes |
/// | `Fixed(1..=16)` | a decimal of 16 bytes, aligned to 8 |
/// | `Boolean` | a bit, in words of 8 bytes |
pub type OpenDense = for<'a> fn(&'a Chunk<'a>) -> Result<Box<dyn DenseReader + 'a>>;

/// A position in a chunk.
pub trait DenseReader {
    /// Fills `values`, which must be aligned for the type, and sets a bit of `validity` for each row
    /// that is not NULL. Returns how many rows it filled: all that fit, unless the chunk ends.
    fn read(&mut self, values: &mut [u8], validity: &mut [u64]) -> Result<usize>;

    /// From now on a row is an innermost item of the collection. [`nesting`](crate::nesting) gives its lists.
    fn flatten(&mut self, _collection: &Collection<'_>) -> Result<()> {
        Err(DecodeError::BadRequest)
    }

    /// The bytes of a view of the last batch. Its buffers are the dictionary, each page's values, and then
    /// the reader's own memory for strings that it put together, which the next batch reuses.
    fn string<'s>(&'s self, _view: &'s [u8]) -> Option<&'s [u8]> {
        None
    }
}

impl<'a, T: SimdTier, V: Value> SimdReader<'a, T, V> {
    /// Reads up to `capacity` rows. `values` gets the decoder after each window's levels, and the window's rows.
    #[inline(always)]
    fn fill_array(
        &mut self,
        capacity: usize,
        validity: &mut [u64],
        mut values: impl FnMut(&mut Decoder<'a, T, V>, Range<usize>) -> Result<()>,
    ) -> Result<usize> {
        let validity = validity.get_mut(..capacity.div_ceil(64)).ok_or(DecodeError::BadRequest)?;
        validity.fill(0);
        self.decoder.encoded.start_batch();
        T::get().enter(
            #[inline(always)]
            || {
                self.cursor.fill_items(
                    &mut self.decoder,
                    capacity,
                    #[inline(always)]
                    |decoder, stretch| {
                        // Ending windows at multiples of their size keeps most of them on whole words.
                        let start = stretch.batch.start;
                        let entries = stretch.batch.len().min(if decoder.item_level == 0 {
                            WINDOW - start % WINDOW
                        } else {
                            WINDOW
                        });
                        let len = decoder.read_levels(entries)?;
                        values(decoder, start..start + len)?;
                        append_bits(&mut validity[start / 64..], start % 64, decoder.present.words());
                        Ok((entries, len))
                    },
                )
            },
        )
    }
}

/// Booleans stay bits: a window's are decoded like levels, and moved apart under the bitmap.
struct Bits<'a, T>(Box<SimdReader<'a, T, Boolean>>);

impl<T: SimdTier> DenseReader for Bits<'_, T> {
    fn read(&mut self, values: &mut [u8], validity: &mut [u64]) -> Result<usize> {
        let words: &mut [u64] = bytemuck::try_cast_slice_mut(values).map_err(|_| DecodeError::BadRequest)?;
        words.fill(0);
        let mut dense = Bitmap::default();
        let mut spread = [0; WINDOW / 64];
        self.0.fill_array(
            64 * words.len(),
            validity,
            #[inline(always)]
            |decoder, rows| {
                let Source::Indices(stream) = &mut decoder.source else { return Err(DecodeError::BadEncoding) };
                let present = decoder.present.words();
                let mut next = 0;
                bitmap::decode(decoder.tier, stream, 1, decoder.present.count(), &mut dense)?;
                for (out, &mask) in spread.iter_mut().zip(present) {
                    *out = decoder.tier.deposit(dense.bits_from(next), mask);
                    next += mask.count_ones() as usize;
                }
                append_bits(&mut words[rows.start / 64..], rows.start % 64, &spread[..present.len()]);
                Ok(())
            },
        )
    }

    fn flatten(&mut self, collection: &Collection<'_>) -> Result<()> {
        self.0.flatten(collection)
    }
}

impl<T: SimdTier, V: Value> DenseReader for SimdReader<'_, T, V> {
    fn read(&mut self, values: &mut [u8], validity: &mut [u64]) -> Result<usize> {
        let values: &mut [V::Slot] = bytemuck::try_cast_slice_mut(values).map_err(|_| DecodeError::BadRequest)?;
        self.fill_array(
            values.len(),
            validity,
            #[inline(always)]
            |decoder, rows| decoder.read_window(Strided::dense(&mut values[rows])).map(drop),
        )
    }

    fn flatten(&mut self, collection: &Collection<'_>) -> Result<()> {
        collection.check(self.chunk).map(|()| self.decoder.item_level = collection.innermost())
    }

    fn string<'s>(&'s self, view: &'s [u8]) -> Option<&'s [u8]> {
        if let Ok(slot) = view.try_into() {
            return resolve_string(slot, self.decoder.encoded.blocks());
        }
        let pages = self.chunk.pages.iter().map(|page| page.values);
        resolve_view(view.try_into().ok()?, |number| {
            [self.chunk.dictionary].into_iter().chain(pages).chain(self.decoder.encoded.blocks()).nth(number)
        })
    }
}

fn open_typed<'a, T: SimdTier, V: Value>(value: V, chunk: &'a Chunk<'a>) -> Result<Box<dyn DenseReader + 'a>> {
    Ok(SimdReader::<T, V>::new(value, chunk, Options::default())?)
}

fn open<'a, T: SimdTier>(chunk: &'a Chunk<'a>) -> Result<Box<dyn DenseReader + 'a>> {
    match chunk.value_type {
        ValueType::Bits32 => open_typed::<T, _>(Native::<u32>::new(), chunk),
        ValueType::Bits64 => open_typed::<T, _>(Native::<u64>::new(), chunk),
        ValueType::String => open_typed::<T, _>(View::default(), chunk),
        ValueType::Fixed(len @ 1..=4) => open_typed::<T, _>(Decimal128(BigEndian::<i32>::new(len)), chunk),
        ValueType::Fixed(len @ 5..=8) => open_typed::<T, _>(Decimal128(BigEndian::<i64>::new(len)), chunk),
        ValueType::Fixed(len @ 9..=16) => open_typed::<T, _>(Decimal128(BigEndian::<i128>::new(len)), chunk),
        ValueType::Boolean => Ok(Box::new(Bits(SimdReader::<T, _>::new(Boolean, chunk, Options::default())?))),
        _ => Err(DecodeError::BadRequest),
    }
}

/// A reader into an array of Impala's slots, for any type.
pub(super) fn open_slots<'a, T: SimdTier>(chunk: &'a Chunk<'a>) -> Result<Box<dyn DenseReader + 'a>> {
    with_value!(chunk.value_type, |value| open_typed::<T, _>(value, chunk))
}
