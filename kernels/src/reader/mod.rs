//! Column readers: the pages of one [`Chunk`] to batches of tuples, or to Arrow-style arrays.
//! [`TUPLE_VARIANTS`] read all of a table's columns together, which is faster for wide tuples.
//!
//! Every variant gives the same tuples, allocates only when it opens or must put strings together, and
//! answers bad pages with a [`DecodeError`]. After an error the batch is unspecified and the reader keeps failing.
//!
//! ```
//! use lanebench_kernels::column::{Chunk, Encoding, Layout, Page, Tuples, ValueType};
//! use lanebench_kernels::reader::{self, Options};
//!
//! // Three rows: 7, NULL, 9. The levels are one bit-packed group, 0b101.
//! let page = Page { rows: 3, levels: &[0x03, 0b101], values: &[7, 0, 0, 0, 9, 0, 0, 0], encoding: Encoding::Plain };
//! let chunk = Chunk { value_type: ValueType::Bits32, max_level: 1, dictionary: &[], dictionary_len: 0, pages: vec![page] };
//!
//! // The registry ends with the fastest tier, so this is the best that the CPU can run.
//! let open = reader::VARIANTS.iter().rev().find_map(|variant| variant.kernel()).unwrap();
//! let layout = Layout::new(5, 0..4, 32)?; // four bytes of value, then a null byte
//! let mut batch = [0; 15];
//! let rows = open(&chunk, Options::default())?.read(&mut Tuples::new(&mut batch, layout))?;
//!
//! assert_eq!((rows, batch[0], batch[10]), (3, 7, 9));
//! assert_eq!([batch[4], batch[9], batch[14]], [0, 1, 0]);
//! # Ok::<(), lanebench_kernels::column::DecodeError>(())
//! ```

mod backward;
mod capped;
mod collection;
pub(crate) mod cursor;
mod cut_at_null;

mod forward;
pub(crate) mod impala;
mod per_value;
mod repetition;
pub(crate) mod simd;
mod state;
mod store_floor;

pub use simd::arrays::{DENSE_VARIANTS, DenseReader, OpenDense};
pub use simd::whole_tuples::{OpenTuples, TUPLE_VARIANTS, TupleReader};
pub use store_floor::store_floor;

#[cfg(doc)]
use crate::column::DecodeError;
use crate::column::{Chunk, Collection, Result, Tuples, WINDOW};
use crate::isa::{self, Variant, variant};
use std::ops::Range;

/// The variants. The SIMD tiers come last, the widest at the end.
pub static VARIANTS: &[Variant<Open>] = &[
    variant!(
        "per-value",
        Scalar,
        impala::open::<per_value::PerValue>,
        "Impala today: one value at a time, state in the reader"
    ),
    variant!(
        "per-value-tight",
        Scalar,
        impala::open::<per_value::Tight>,
        "one value at a time, state in locals and no per-row checks"
    ),
    variant!(
        "forward",
        Scalar,
        impala::open::<forward::Forward>,
        "the ticket's fix: count, decode densely, scatter forward"
    ),
    variant!(
        "backward",
        Scalar,
        impala::open::<backward::InTuples>,
        "decode into the first tuples, spread backward in place"
    ),
    variant!(
        "backward-dense",
        Scalar,
        impala::open::<backward::InBuffer>,
        "spread backward in a dense buffer, then copy to the tuples"
    ),
    variant!("cap-run", Scalar, impala::open::<capped::AtRunEnd>, "end the level cache where the literal run ends"),
    variant!("cap-window", Scalar, impala::open::<capped::Window<per_value::PerValue>>, "cache at most `cap` levels"),
    variant!(
        "cap-forward",
        Scalar,
        impala::open::<capped::Window<forward::Forward>>,
        "the ticket's fix over at most `cap` levels"
    ),
    variant!("cut-at-null", Scalar, impala::open::<cut_at_null::CutAtNull>, "batch-decode each stretch between NULLs"),
    variant!("wide", Scalar, simd::open::<isa::Wide>, "levels to a bitmap, values stored by a list of rows"),
    variant!("avx2", Avx2, simd::open::<isa::Avx2>, "levels to a bitmap, indices expanded under it, with AVX2"),
    variant!(
        "avx512",
        Avx512,
        simd::open::<isa::Avx512>,
        "levels to a bitmap, indices expanded under it, with AVX-512"
    ),
];

/// Decodes the chunk's dictionary and returns a reader at its first row.
pub type Open = for<'a> fn(&'a Chunk<'a>, Options<'a>) -> Result<Box<dyn Reader + 'a>>;

/// A position in a chunk.
pub trait Reader {
    /// Fills `tuples` from its start and returns how many it filled: all, unless the chunk ends.
    fn read(&mut self, tuples: &mut Tuples<'_>) -> Result<usize>;

    /// The bytes of a string slot of the last batch, if this reader had to put them together: from a
    /// DELTA_BYTE_ARRAY or BYTE_STREAM_SPLIT page. [`Chunk::string`] finds the others.
    fn string<'s>(&'s self, _slot: &'s [u8]) -> Option<&'s [u8]> {
        None
    }
}

/// What a scan asks beyond "every row". Start from `Options::default()`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Options<'a> {
    /// Page filtering: read only these rows of the chunk. They must ascend and not overlap.
    pub row_ranges: Option<&'a [Range<usize>]>,

    /// The column's lists. Each of their innermost items gets a tuple, as in Impala, and an empty or
    /// NULL list gets none. There can be no row ranges, and tuples get no positions.
    pub collection: Option<&'a Collection<'a>>,
    /// The most levels that the `cap-window` and `cap-forward` variants cache.
    pub cap: usize,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { row_ranges: None, collection: None, cap: WINDOW / 16 }
    }
}

impl Options<'_> {
    fn check(&self, chunk: &Chunk<'_>) -> Result<()> {
        match self.collection {
            Some(_) if self.row_ranges.is_some() => Err(crate::column::DecodeError::BadRequest),
            collection => collection.map_or(Ok(()), |collection| collection.check(chunk)),
        }
    }
}
