//! Whole column readers, into tuples or arrays.

use super::Symbols;
use super::steps::RawLayout;
use crate::{Checked, Refusal, Result};
use lanebench_kernels::column::{Chunk, Encoding, Layout, ValueType};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::{NonNull, null};

/// `lanebench_page`
#[repr(C)]
struct RawPage {
    rows: usize,
    levels: *const u8,
    levels_len: usize,
    values: *const u8,
    values_len: usize,
    encoding: u32,
}

/// `lanebench_chunk`
#[repr(C)]
struct RawChunk {
    value_type: u32,
    max_level: u32,
    stored_size: usize,
    dictionary: *const u8,
    dictionary_len: usize,
    dictionary_count: usize,
    pages: *const RawPage,
    page_count: usize,
}

/// `lanebench_array`
#[repr(C)]
pub(crate) struct RawArray {
    values: *const u8,
    validity: *const u8,
}

/// A reader whose function for a batch has the type `F`.
#[derive(Clone, Copy)]
pub(crate) struct Reader<F> {
    open: unsafe extern "C-unwind" fn(&RawChunk) -> *mut c_void,
    read: F,
    close: unsafe extern "C-unwind" fn(NonNull<c_void>),
}

pub(crate) type ReadTuples = unsafe extern "C-unwind" fn(NonNull<c_void>, &RawLayout, *mut u8, usize) -> usize;
pub(crate) type ReadArray = unsafe extern "C-unwind" fn(NonNull<c_void>, &mut RawArray, usize) -> usize;
pub(crate) type TupleReader = Reader<ReadTuples>;
pub(crate) type ArrayReader = Reader<ReadArray>;

/// A position in a chunk, which stays in place for as long as this does.
pub(crate) struct Opened<'a, F> {
    reader: Reader<F>,
    state: NonNull<c_void>,
    slot_size: usize,
    _chunk: (Box<RawChunk>, Vec<RawPage>, PhantomData<&'a [u8]>),
}

impl<F: Copy> Reader<F> {
    pub(super) fn bind(symbols: &Symbols<'_>, read: &str) -> Result<Self> {
        let open = symbols.required("lanebench_reader_open")?;
        Ok(Self { open, read: symbols.required(read)?, close: symbols.required("lanebench_reader_close")? })
    }

    /// # Safety
    /// The pages must be sound: a kernel need not check them.
    pub(crate) unsafe fn open<'a>(self, chunk: &Chunk<'a>) -> Checked<Opened<'a, F>> {
        let lacks = |what: &str| Refusal::Skipped(format!("lanebench.h does not cover {what}"));
        let (value_type, stored_size) = match chunk.value_type {
            ValueType::Bits32 => (0, 4),
            ValueType::Bits64 => (1, 8),
            ValueType::Boolean => (2, 0),
            ValueType::Fixed(len @ ..=16) => (3, len),
            ValueType::Int96 => (4, 12),
            ValueType::String => (5, 0),
            _ => return Err(lacks("types that are validated or converted, or fixed lengths above 16")),
        };
        let mut pages = Vec::with_capacity(chunk.pages.len());
        for page in &chunk.pages {
            let encoding = match page.encoding {
                Encoding::Plain => 0,
                Encoding::Rle => 3,
                Encoding::Dictionary => 8,
                _ => return Err(lacks("this encoding")),
            };
            let levels_len = page.levels.len();
            let values_len = page.values.len();
            pages.push(RawPage {
                rows: page.rows,
                levels: page.levels.as_ptr(),
                levels_len,
                values: page.values.as_ptr(),
                values_len,
                encoding,
            });
        }
        let raw = Box::new(RawChunk {
            value_type,
            max_level: chunk.max_level.into(),
            stored_size,
            dictionary: chunk.dictionary.as_ptr(),
            dictionary_len: chunk.dictionary.len(),
            dictionary_count: chunk.dictionary_len,
            pages: pages.as_ptr(),
            page_count: pages.len(),
        });
        // SAFETY: the pages are sound by the caller's promise.
        // `Opened` keeps the chunk, its list of pages and their bytes until it closes the reader.
        let state = NonNull::new(unsafe { (self.open)(&raw) });
        let state = state.ok_or_else(|| Refusal::Skipped("its lanebench_reader_open declines this column".into()))?;
        Ok(Opened { reader: self, state, slot_size: chunk.value_type.slot_size(), _chunk: (raw, pages, PhantomData) })
    }
}

impl<F> Drop for Opened<'_, F> {
    fn drop(&mut self) {
        // SAFETY: `open` gave the state, and nothing uses it after this.
        unsafe { (self.reader.close)(self.state) }
    }
}

impl Opened<'_, ReadTuples> {
    pub(crate) fn read(&mut self, tuples: &mut [u8], layout: Layout) -> usize {
        assert_eq!(layout.slot().len(), self.slot_size);
        // SAFETY: the reader is open, and `tuples` holds that many of the layout.
        unsafe { (self.reader.read)(self.state, &layout.into(), tuples.as_mut_ptr(), tuples.len() / layout.width()) }
    }
}

impl Opened<'_, ReadArray> {
    /// The next rows' slots, none at the end, and their validity unless all are present.
    pub(crate) fn read(&mut self, capacity: usize) -> (&[u8], Option<&[u8]>) {
        let mut array = RawArray { values: null(), validity: null() };
        // SAFETY: the reader is open. By the header, its array holds `rows` until the next call.
        unsafe {
            let rows = (self.reader.read)(self.state, &mut array, capacity);
            let part = |start: *const u8, len| (!start.is_null()).then(|| std::slice::from_raw_parts(start, len));
            (part(array.values, rows * self.slot_size).unwrap_or_default(), part(array.validity, rows.div_ceil(8)))
        }
    }
}
