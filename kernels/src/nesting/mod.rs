//! Repetition and definition levels to Arrow's offsets and validity, for lists and maps at any depth.
//!
//! The items themselves come from a [`reader`](crate::reader) that is told of the [`Collection`].
//!
//! ```
//! use lanebench_kernels::column::{Chunk, Collection, Encoding, Page, ValueType};
//! use lanebench_kernels::nesting::{self, Lists};
//!
//! // [7, 9], NULL, []: definition levels 3, 3, 0, 1 and repetition levels 0, 1, 0, 0.
//! let page = Page { rows: 4, levels: &[3, 0b0100_1111, 0], values: &[7, 0, 0, 0, 9, 0, 0, 0], encoding: Encoding::Plain };
//! let chunk = Chunk { value_type: ValueType::Bits32, max_level: 3, dictionary: &[], dictionary_len: 0, pages: vec![page] };
//! let collection = Collection::new(vec![2], vec![&[3, 0b0010]])?;
//!
//! let open = nesting::VARIANTS.iter().rev().find_map(|variant| variant.kernel()).unwrap();
//! let mut lists = [Lists::default()];
//! open(&chunk, &collection)?.read(usize::MAX, &mut lists)?;
//! assert_eq!((&lists[0].starts[..], lists[0].items, lists[0].validity[0]), (&[0, 2, 2][..], 2, 0b101));
//! # Ok::<(), lanebench_kernels::column::DecodeError>(())
//! ```

pub(crate) mod masks;
mod scalar;
mod simd;

use crate::column::{Chunk, Collection, DecodeError, Hybrid, Page, Result, WINDOW};
use crate::isa::{self, Variant, variant};

/// The variants.
pub static VARIANTS: &[Variant<Open>] = &[
    variant!("scalar", Scalar, open::<scalar::EachEntry>, "an entry at a time, from a byte for each level"),
    variant!("wide", Scalar, open::<simd::ByMasks<isa::Wide>>, "levels to bit masks; a list starts at a count of bits"),
    variant!("avx2", Avx2, open::<simd::ByMasks<isa::Avx2>>, "the same with AVX2"),
    variant!("avx512", Avx512, open::<simd::ByMasks<isa::Avx512>>, "the same with AVX-512"),
];

/// Returns a reader at the chunk's first entry.
pub type Open = for<'a> fn(&'a Chunk<'a>, &'a Collection<'a>) -> Result<Box<dyn ListReader + 'a>>;

/// The lists of one repeated ancestor. With `items` appended, `starts` is Arrow's offsets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lists {
    /// For each list, how many items come before it.
    pub starts: Vec<u32>,
    /// A bit for each list, lowest first, set unless it is NULL.
    pub validity: Vec<u64>,
    /// The items of all these lists.
    pub items: u32,
}

impl Lists {
    /// Sets the validity of the `len` lists that were added last from the low bits of `valid`.
    #[inline(always)]
    fn mark(&mut self, valid: u64, len: usize) {
        let first = self.starts.len() - len;
        let spread = u128::from(valid) << (first % 64);
        self.validity.resize(first / 64 + 2, 0);
        self.validity[first / 64] |= spread as u64;
        self.validity[first / 64 + 1] |= (spread >> 64) as u64;
    }
}

/// A position in a chunk's levels.
pub trait ListReader {
    /// Adds at most `entries` entries to `lists`, which has an element for each repeated ancestor from
    /// the outermost, and at most 2³¹ items. Returns how many; fewer only at the end of the chunk.
    fn read(&mut self, entries: usize, lists: &mut [Lists]) -> Result<usize>;
}

/// A page's two streams of levels.
#[derive(Default)]
struct Levels<'a> {
    repetition: Hybrid<'a>,
    definition: Hybrid<'a>,
}

trait Assemble: 'static {
    fn new(depth: usize) -> Self;

    /// Adds at most a window of entries.
    fn window(
        &mut self,
        levels: &mut Levels<'_>,
        entries: usize,
        item_levels: &[u8],
        lists: &mut [Lists],
    ) -> Result<()>;
}

struct Walk<'a, A> {
    pages: &'a [Page<'a>],
    collection: &'a Collection<'a>,
    max_level: u8,
    next_page: usize,
    page_left: usize,
    levels: Levels<'a>,
    assembler: A,
    failure: Result<()>,
}

impl<A: Assemble> ListReader for Walk<'_, A> {
    fn read(&mut self, entries: usize, lists: &mut [Lists]) -> Result<usize> {
        let item_levels = self.collection.item_levels();
        let mut done = 0;
        while done < entries && self.failure.is_ok() {
            if lists.len() != item_levels.len() || lists.iter().any(|layer| layer.items >= 1 << 31) {
                return Err(DecodeError::BadRequest);
            }
            if self.page_left == 0 {
                let Some(page) = self.pages.get(self.next_page) else { break };
                let repetition = self.collection.repetition(self.next_page);
                let definition = Hybrid::levels(page.levels, self.max_level);
                (self.levels, self.page_left, self.next_page) =
                    (Levels { repetition, definition }, page.rows, self.next_page + 1);
            }
            let len = WINDOW.min(self.page_left).min(entries - done);
            self.failure = self.assembler.window(&mut self.levels, len, item_levels, lists);
            (self.page_left, done) = (self.page_left - len, done + len);
        }
        lists.iter_mut().for_each(|layer| layer.validity.truncate(layer.starts.len().div_ceil(64)));
        self.failure.map(|()| done)
    }
}

fn open<'a, A: Assemble>(chunk: &'a Chunk<'a>, collection: &'a Collection<'a>) -> Result<Box<dyn ListReader + 'a>> {
    collection.check(chunk)?;
    let assembler = A::new(collection.item_levels().len());
    let levels = Levels::default();
    Ok(Box::new(Walk {
        pages: &chunk.pages,
        collection,
        max_level: chunk.max_level,
        next_page: 0,
        page_left: 0,
        levels,
        assembler,
        failure: Ok(()),
    }))
}
