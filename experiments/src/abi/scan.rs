//! Readers of whole Parquet files.

use super::Symbols;
use super::shared::SharedBytes;
use super::terms::{Held, RawTerm};
use crate::parquet_io::ParquetFile;
use crate::{Checked, Refusal, Result};
use bytes::Bytes;
use lanebench_kernels::filter::Term;
use parquet::basic::Compression;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ops::Range;
use std::ptr::NonNull;

/// What `lanebench_scan_features` may declare.
const COMPRESSED: u32 = 1;
const MORE_TESTS: u32 = 2;

/// SELECT the first `selected` columns FROM the file WHERE every term holds.
#[derive(Clone, Copy)]
pub(crate) struct FileQuery<'a> {
    pub(crate) file: &'a Bytes,
    pub(crate) selected: usize,
    pub(crate) terms: &'a [Term],
    /// For each row group, the rows that may pass. `None` for all.
    pub(crate) candidates: Option<&'a [Vec<Range<usize>>]>,
    pub(crate) batch_rows: usize,
}

impl<'a> FileQuery<'a> {
    /// One that keeps every row.
    pub(crate) fn of(file: &'a Bytes, selected: usize, batch_rows: usize) -> Self {
        Self { file, selected, terms: &[], candidates: None, batch_rows }
    }
}

/// The same of a file on disk, with the types that its writer gave it. Only the adapter of arrow-rs takes one.
pub(crate) struct RealQuery<'a> {
    pub(crate) path: &'a std::path::Path,
    /// The places in the file of the columns that the query numbers.
    pub(crate) columns: Vec<usize>,
    pub(crate) selected: usize,
    pub(crate) terms: &'a [Term],
    /// Each row group's number, with its rows that may pass.
    pub(crate) candidates: Vec<(usize, Vec<Range<usize>>)>,
    pub(crate) batch_rows: usize,
}

/// `lanebench_query`
#[repr(C)]
struct RawQuery {
    file: *const u8,
    file_len: usize,
    path: *const c_char,
    selected: usize,
    terms: *const RawTerm,
    term_count: usize,
    batch_rows: usize,
    /// Each is a `lanebench_range`.
    candidates: *const [usize; 3],
    candidate_count: usize,
    /// Beyond what the header shows: the columns of a [`RealQuery`].
    columns: *const usize,
    column_count: usize,
}

/// `lanebench_batch`. Only a kernel makes one, so its pointers are as good as the kernel.
#[repr(C)]
pub(crate) struct Delivered {
    pub(crate) column: usize,
    pub(crate) rows: usize,
    form: u32,
    size: usize,
    values: *const u8,
    first_value: usize,
    validity: *const u8,
    first_validity: usize,
    text: *const *const u8,
}

const AS_BITS: u32 = 1;
const AS_VIEWS: u32 = 2;
const AS_OFFSETS: u32 = 3;
const AS_LISTS: u32 = 4;
const AS_POINTERS: u32 = 5;

impl Delivered {
    pub(crate) fn holds_lists(&self) -> bool {
        self.form == AS_LISTS
    }

    /// # Safety
    /// The header must promise these bytes.
    unsafe fn bytes(&self, buffer: *const u8, start: usize, len: usize) -> &[u8] {
        // SAFETY: the caller's promise.
        if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(buffer.add(start), len) } }
    }

    fn is_present(&self, row: usize) -> bool {
        assert!(row < self.rows);
        let bit = self.first_validity + row;
        // SAFETY: there is a bit for each row.
        self.validity.is_null() || unsafe { self.bytes(self.validity, bit / 8, 1) }[0] >> (bit % 8) & 1 == 1
    }

    /// Where a list or a string starts, and its length.
    pub(crate) fn extent(&self, row: usize) -> Option<(usize, usize)> {
        assert!(matches!(self.form, AS_OFFSETS | AS_LISTS));
        let offset = |row: usize| {
            // SAFETY: these forms have one offset more than rows.
            let bytes = unsafe { self.bytes(self.values, (self.first_value + row) * self.size, self.size) };
            bytes.iter().rev().fold(0, |offset, &byte| offset << 8 | usize::from(byte))
        };
        self.is_present(row).then(|| (offset(row), offset(row + 1).saturating_sub(offset(row))))
    }

    /// A row's bytes, unless it is NULL. A boolean is one byte.
    pub(crate) fn value(&self, row: usize) -> Option<&[u8]> {
        let place = self.is_present(row).then_some(self.first_value + row)?;
        // SAFETY: each form has what the header says for this row, which is one of the batch's.
        Some(unsafe {
            match self.form {
                AS_BITS => &[0, 1][usize::from(self.bytes(self.values, place / 8, 1)[0] >> (place % 8) & 1)..][..1],
                AS_OFFSETS => self.extent(row).map(|(start, len)| self.bytes(*self.text, start, len))?,
                AS_VIEWS | AS_POINTERS => {
                    let view = self.bytes(self.values, 16 * place, 16);
                    let [len, _, buffer, start] = bytemuck::pod_read_unaligned::<[u32; 4]>(view).map(|n| n as usize);
                    match self.form {
                        _ if len <= 12 => &view[4..4 + len],
                        AS_VIEWS => self.bytes(*self.text.add(buffer), start, len),
                        _ => self.bytes(std::ptr::with_exposed_provenance(buffer | start << 32), 0, len),
                    }
                }
                _ => self.bytes(self.values, place * self.size, self.size),
            }
        })
    }
}

type Sink<'s> = &'s mut dyn FnMut(&Delivered);
type Deliver = unsafe extern "C-unwind" fn(*mut c_void, &Delivered);

/// # Safety
/// `sink` must point to a [`Sink`].
unsafe extern "C-unwind" fn deliver(sink: *mut c_void, batch: &Delivered) {
    // SAFETY: the caller's promise.
    unsafe { (*sink.cast::<Sink<'_>>())(batch) }
}

#[derive(Clone, Copy)]
pub(crate) struct Scanner {
    open: unsafe extern "C-unwind" fn(&RawQuery) -> *mut c_void,
    scan: unsafe extern "C-unwind" fn(NonNull<c_void>, Deliver, *mut c_void) -> c_int,
    close: unsafe extern "C-unwind" fn(NonNull<c_void>),
    features: Option<unsafe extern "C-unwind" fn() -> u32>,
}

/// A query that a kernel has opened, with all that it points to.
pub(crate) struct OpenScan {
    scanner: Scanner,
    state: NonNull<c_void>,
    _query: Box<RawQuery>,
    _file: (Option<SharedBytes>, CString),
    _held: Held,
}

impl Scanner {
    pub(super) fn bind(symbols: &Symbols<'_>) -> Result<Self> {
        Ok(Self {
            open: symbols.required("lanebench_scan_open")?,
            scan: symbols.required("lanebench_scan")?,
            close: symbols.required("lanebench_scan_close")?,
            features: symbols.optional("lanebench_scan_features"),
        })
    }

    /// # Safety
    /// The file must be sound Parquet with the columns that the query names: a kernel need not check it.
    pub(crate) unsafe fn open(
        self,
        FileQuery { file, selected, terms, candidates, batch_rows }: FileQuery<'_>,
    ) -> Checked<OpenScan> {
        let footer = ParquetFile::over(file.clone(), "the generated file").map_err(Refusal::wrong)?;
        let chunks = || footer.metadata.row_groups().iter().flat_map(|group| group.columns());
        let mut held = Held::default();
        let terms = held.terms(terms)?;
        // SAFETY: it takes nothing, and only says what the kernel can do.
        let features = self.features.map_or(0, |features| unsafe { features() });
        if features & COMPRESSED == 0 && chunks().any(|chunk| chunk.compression() != Compression::UNCOMPRESSED) {
            return Err(Refusal::Skipped("it does not declare LANEBENCH_COMPRESSED; --set codec=none suits it".into()));
        }
        if features & MORE_TESTS == 0 && held.has_more_tests {
            return Err(Refusal::Skipped("the predicate needs LANEBENCH_MORE_TESTS, which it does not declare".into()));
        }
        let of_group = |(group, rows): (usize, usize)| {
            let ranges = candidates.map_or_else(|| std::iter::once(0..rows).collect(), |all| all[group].clone());
            ranges.into_iter().map(move |range| [group, range.start, range.end])
        };
        let (candidates, candidate_count) = held.keep(footer.groups().flat_map(of_group).collect());
        let (terms, term_count) = held.keep(terms);
        let mut copy = SharedBytes::new().map_err(|error| Refusal::Skipped(error.to_string()))?;
        let path = CString::new(copy.path()).expect("it is plain text");
        let pages =
            4..chunks().map(|chunk| chunk.byte_range()).map(|(start, len)| (start + len) as usize).max().unwrap_or(4);
        let bytes = copy.first(file.len());
        bytes.copy_from_slice(file);
        // Opening is not timed, so it must find nothing to decode.
        bytes[pages.clone()].fill(0);
        let start = bytes.as_mut_ptr();
        let query = Box::new(RawQuery {
            file: start,
            file_len: file.len(),
            path: path.as_ptr(),
            selected,
            terms,
            term_count,
            batch_rows,
            candidates,
            candidate_count,
            columns: std::ptr::null(),
            column_count: 0,
        });
        // SAFETY: `OpenScan` keeps all that the query points to. The copy is as long as the file.
        let state = unsafe {
            let state = (self.open)(&query);
            start.add(pages.start).copy_from_nonoverlapping(file[pages.clone()].as_ptr(), pages.len());
            state
        };
        let state =
            NonNull::new(state).ok_or(Refusal::Skipped("its lanebench_scan_open declines this query".into()))?;
        Ok(OpenScan { scanner: self, state, _query: query, _file: (Some(copy), path), _held: held })
    }

    pub(crate) fn open_real(self, query: RealQuery<'_>) -> Checked<OpenScan> {
        let mut held = Held::default();
        let terms = held.terms(query.terms)?;
        let (terms, term_count) = held.keep(terms);
        let ranges = query
            .candidates
            .iter()
            .flat_map(|(group, ranges)| ranges.iter().map(|range| [*group, range.start, range.end]));
        let ((candidates, candidate_count), (columns, column_count)) =
            (held.keep(ranges.collect()), held.keep(query.columns));
        let path = CString::new(query.path.as_os_str().as_encoded_bytes()).expect("a path holds no zero");
        let query = Box::new(RawQuery {
            file: std::ptr::null(),
            file_len: 0,
            path: path.as_ptr(),
            selected: query.selected,
            terms,
            term_count,
            batch_rows: query.batch_rows,
            candidates,
            candidate_count,
            columns,
            column_count,
        });
        // SAFETY: `OpenScan` keeps all that the query points to.
        let state = NonNull::new(unsafe { (self.open)(&query) })
            .ok_or(Refusal::Skipped("its adapter does not take this query".into()))?;
        Ok(OpenScan { scanner: self, state, _query: query, _file: (None, path), _held: held })
    }
}

impl OpenScan {
    pub(crate) fn run(&self, mut sink: Sink<'_>) -> Checked<()> {
        // SAFETY: the scan is open, and `deliver` gets the sink that it expects.
        let failure = unsafe { (self.scanner.scan)(self.state, deliver, (&raw mut sink).cast()) };
        if failure == 0 { Ok(()) } else { Err(Refusal::Skipped("it says that it cannot read these pages".into())) }
    }
}

impl Drop for OpenScan {
    fn drop(&mut self) {
        // SAFETY: `open` gave the state, and nothing uses it after this.
        unsafe { (self.scanner.close)(self.state) }
    }
}
