//! Filtered scans: some terms select rows of a row group, and its columns are read for those rows alone.
//!
//! Columns are flat, and hold integers, decimals of up to 16 bytes or strings. Strings must be in PLAIN or
//! dictionary pages. A scan need not notice damage in a row that it does not return.
//!
//! ```
//! use lanebench_kernels::column::{Chunk, Encoding, Page, ValueType, WINDOW};
//! use lanebench_kernels::filter::{self, Array, Batch, Constant, Query, Term, Test};
//!
//! // Three rows: 7, NULL, 9.
//! let page = Page { rows: 3, levels: &[0x03, 0b101], values: &[7, 0, 0, 0, 9, 0, 0, 0], encoding: Encoding::Plain };
//! let chunk = Chunk { value_type: ValueType::Bits32, max_level: 1, dictionary: &[], dictionary_len: 0, pages: vec![page] };
//! let terms = [Term { column: 0, test: Test::Between(Constant::Number(8), Constant::Number(100)) }];
//! let query = Query { chunks: &[chunk], selected: 1, terms: &terms, layouts: None };
//!
//! let open = filter::VARIANTS.iter().rev().find_map(|variant| variant.kernel()).unwrap();
//! let mut values = [0_u32; WINDOW];
//! let mut validity = [0; WINDOW / 64];
//! let array = Array { values: bytemuck::cast_slice_mut(&mut values), validity: &mut validity };
//! let rows = open(query)?.read(Batch::Arrays(&mut [array]))?;
//!
//! assert_eq!((rows, values[0], validity[0]), (1, 9, 1));
//! # Ok::<(), lanebench_kernels::column::DecodeError>(())
//! ```

mod design;
mod key_set;
mod like;
mod matcher;
#[cfg(target_arch = "x86_64")]
mod narrow;
mod per_value;
mod query;
mod scan;
mod selection;
mod sieve;
mod simd;
mod source;
mod steps;
mod survivors;
mod target;
mod terms;
mod text;

pub use key_set::KeySet;
pub use query::{Array, Batch, Constant, Query, Term, Test};
pub use scan::Scan;

use crate::column::Result;
use crate::isa::{self, Variant, variant};

/// Returns a scan at the first row. A column's dictionary is decoded when a row first needs that column.
pub type Open = for<'a> fn(Query<'a>) -> Result<Scan<'a>>;

/// The variants. The SIMD tiers come last, the widest at the end.
pub static VARIANTS: &[Variant<Open>] = &[
    variant!("per-value", Scalar, per_value::open, "Impala's late materialisation: gaps of 20 rows are skipped"),
    variant!("wide", Scalar, simd::open::<isa::Wide>, "tests each dictionary entry once, and looks up only survivors"),
    variant!("avx2", Avx2, simd::open::<isa::Avx2>, "the same, with indices tested and compressed in AVX2 registers"),
    variant!("avx512", Avx512, simd::open::<isa::Avx512>, "the same with AVX-512"),
];

/// What the variants must beat: each tier's full scan, followed by a vector filter.
pub static DECODE_THEN_FILTER: &[Variant<Open>] = &[
    variant!("wide", Scalar, simd::open_eager::<isa::Wide>, "decodes every row, then filters"),
    variant!("avx2", Avx2, simd::open_eager::<isa::Avx2>, "the same with AVX2"),
    variant!("avx512", Avx512, simd::open_eager::<isa::Avx512>, "the same with AVX-512"),
];
