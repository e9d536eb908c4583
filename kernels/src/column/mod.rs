//! What the Parquet families share: pages in, tuples out, and the errors between.

mod bitmap;
mod collection;
mod decimal;
mod hybrid;
mod strided;
mod text;
mod timestamp;
mod tuples;
pub(crate) mod value;
mod widen;

pub use widen::widen;

pub(crate) use crate::memory::load_word;
pub use bitmap::Bitmap;
pub(crate) use bitmap::append_bits;
pub use collection::Collection;
pub(crate) use decimal::Decimal128;
pub use hybrid::Hybrid;
pub(crate) use hybrid::Run;
pub(crate) use strided::{Rows, Strided, check_indices, opaque};
pub(crate) use text::{View, resolve_string, resolve_view};
pub use tuples::{Layout, Tuples};
pub use value::ValueType;

/// The most rows that a kernel handles in one step: Impala's batch size.
/// Tuned by `experiments/tuning/window.toml`.
pub const WINDOW: usize = crate::tunable(option_env!("TUNE_WINDOW"), 1024);

/// Why a page or a call was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DecodeError {
    /// The page ends before its last level or value.
    Truncated,
    /// A run is empty, longer than 2³¹ − 1, or repeats a value wider than its stream.
    BadRun,
    /// Dictionary indices claim more than 32 bits.
    BadWidth,
    /// An index lies past the end of the dictionary.
    BadIndex,
    /// The page's encoding does not exist for the column's type.
    BadEncoding,
    /// The caller's layout, buffers, type or row ranges do not fit together.
    BadRequest,
    /// A header, a bit width or a length of a DELTA page is impossible.
    BadDelta,
    /// Repetition levels continue a list that has not begun.
    BadNesting,
    /// One batch of DELTA_BYTE_ARRAY values would take over 64 MiB more than 64 times the chunk.
    TooLarge,
    /// A compressed page is cut short, copies from before its start, or has another length than it should.
    BadBlock,
}

impl std::fmt::Display for DecodeError {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Truncated => "the page ends before its last level or value",
            Self::BadRun => "a run header is empty, too long, or repeats a value that is too wide",
            Self::BadWidth => "dictionary indices are wider than 32 bits",
            Self::BadIndex => "a dictionary index is out of range",
            Self::BadEncoding => "the page's encoding does not exist for this type",
            Self::BadDelta => "a header, bit width or length of a DELTA page is impossible",
            Self::BadNesting => "repetition levels continue a list that has not begun",
            Self::TooLarge => "one batch of strings would take far more memory than its pages",
            Self::BadBlock => "a compressed page is damaged",
            Self::BadRequest => "the tuple layout, buffers, type or row ranges do not fit together",
        })
    }
}

impl std::error::Error for DecodeError {}

pub(crate) type Result<T> = std::result::Result<T, DecodeError>;

/// How a data page stores its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// One after another.
    Plain,
    /// A width byte, then runs of dictionary indices.
    Dictionary,
    /// Booleans only: a four-byte length, then runs.
    Rle,
    /// DELTA_BINARY_PACKED, for integers.
    Delta,
    /// DELTA_LENGTH_BYTE_ARRAY: all lengths, then all bytes.
    DeltaLength,
    /// DELTA_BYTE_ARRAY: each value as a prefix of the one before and a suffix.
    DeltaString,
    /// BYTE_STREAM_SPLIT: every value's first byte, then every second byte, and so on.
    ByteStreamSplit,
}

/// One decompressed data page.
#[derive(Clone, Copy, Debug)]
pub struct Page<'a> {
    /// Rows, NULLs included. In a [`Collection`], entries: one for each item, and for each empty or NULL list.
    pub rows: usize,
    /// Runs of definition levels, without a length prefix. Unread in a required column.
    pub levels: &'a [u8],
    /// The values of the rows that are not NULL.
    pub values: &'a [u8],
    /// How `values` is stored.
    pub encoding: Encoding,
}

/// Gives the pages of a row group when they are needed, so that one that is not need never be decompressed.
pub trait Pages: Sync {
    /// A column's dictionary page.
    fn dictionary(&self, column: usize) -> Result<&[u8]>;
    /// One of a column's data pages. It may be asked for more than once.
    fn page(&self, column: usize, number: usize) -> Result<Page<'_>>;
    /// The bytes that a column's pages take, besides those that its chunk shows. Cheap columns are tested first.
    fn stored_bytes(&self, _column: usize) -> usize {
        0
    }
}

/// The pages of one column in one row group.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    /// How values are stored, and what slot they get.
    pub value_type: ValueType,
    /// The definition level of a present value; 0 for a required column.
    pub max_level: u8,
    /// The PLAIN entries of the dictionary page; empty without one.
    pub dictionary: &'a [u8],
    /// How many entries `dictionary` holds.
    pub dictionary_len: usize,
    /// The data pages, in order.
    pub pages: Vec<Page<'a>>,
}

impl<'a> Chunk<'a> {
    /// The bytes of a string slot that a reader of this chunk wrote: inline, or inside a page.
    /// `None` if the slot points anywhere else, as it does where the reader had to put the string
    /// together: [`Reader::string`](crate::reader::Reader::string) finds those.
    pub fn string<'s>(&self, slot: &'s [u8]) -> Option<&'s [u8]>
    where
        'a: 's,
    {
        let buffers = std::iter::once(self.dictionary).chain(self.pages.iter().map(|page| page.values));
        text::resolve_string(slot.try_into().ok()?, buffers)
    }
}
