//! Readers of whole Parquet files.

use super::Symbols;
use super::shared::SharedBytes;
use crate::{Checked, Refusal, Result};
use lanebench_kernels::filter::{Constant, Term, Test};
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::NonNull;

/// `lanebench_constant`
#[derive(Clone, Copy)]
#[repr(C)]
struct RawConstant {
    number: i64,
    text: *const u8,
    text_len: usize,
}

/// `lanebench_term`
#[repr(C)]
struct RawTerm {
    column: usize,
    test: u32,
    constants: *const RawConstant,
    constant_count: usize,
}

/// Terms for C, with all that they point to.
struct RawTerms {
    raw: Vec<RawTerm>,
    _constants: Vec<Vec<RawConstant>>,
    _terms: Vec<Term>,
}

impl RawTerms {
    fn new(terms: &[Term]) -> Self {
        let terms = terms.to_vec();
        let raw_constant = |constant: &Constant| match constant {
            &Constant::Number(number) => RawConstant { number, text: std::ptr::null(), text_len: 0 },
            Constant::Text(text) => RawConstant { number: 0, text: text.as_ptr(), text_len: text.len() },
        };
        let parts = |term: &Term| match &term.test {
            Test::Between(low, high) => (0, vec![raw_constant(low), raw_constant(high)]),
            Test::In(constants) => (1, constants.iter().map(raw_constant).collect()),
            Test::IsNull => (2, Vec::new()),
            Test::IsNotNull => (3, Vec::new()),
        };
        let (tests, constants): (Vec<u32>, Vec<Vec<RawConstant>>) = terms.iter().map(parts).unzip();
        let raw = terms.iter().zip(tests).zip(&constants).map(|((term, test), own)| RawTerm {
            column: term.column,
            test,
            constants: own.as_ptr(),
            constant_count: own.len(),
        });
        Self { raw: raw.collect(), _constants: constants, _terms: terms }
    }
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
}

/// A query that a kernel has opened, with all that it points to.
pub(crate) struct OpenScan {
    scanner: Scanner,
    state: NonNull<c_void>,
    _query: Box<RawQuery>,
    _file: (SharedBytes, CString),
    _terms: RawTerms,
}

impl Scanner {
    pub(super) fn bind(symbols: &Symbols<'_>) -> Result<Self> {
        Ok(Self {
            open: symbols.required("lanebench_scan_open")?,
            scan: symbols.required("lanebench_scan")?,
            close: symbols.required("lanebench_scan_close")?,
        })
    }

    /// # Safety
    /// `file` must be sound Parquet with the columns that the query names: a kernel need not check it.
    pub(crate) unsafe fn open(
        self,
        file: &[u8],
        selected: usize,
        terms: &[Term],
        batch_rows: usize,
    ) -> Checked<OpenScan> {
        let mut copy = SharedBytes::new().map_err(|error| Refusal::Skipped(error.to_string()))?;
        let path = CString::new(copy.path()).expect("it is plain text");
        let footer_len: u32 = bytemuck::pod_read_unaligned(&file[file.len() - 8..][..4]);
        let pages = 4..file.len() - 8 - footer_len as usize;
        let bytes = copy.first(file.len());
        bytes.copy_from_slice(file);
        // Opening is not timed, so it must find nothing to decode.
        bytes[pages.clone()].fill(0);
        let start = bytes.as_mut_ptr();
        let terms = RawTerms::new(terms);
        let query = Box::new(RawQuery {
            file: start,
            file_len: file.len(),
            path: path.as_ptr(),
            selected,
            terms: terms.raw.as_ptr(),
            term_count: terms.raw.len(),
            batch_rows,
        });
        // SAFETY: `OpenScan` keeps all that the query points to. The copy is as long as the file.
        let state = unsafe {
            let state = (self.open)(&query);
            start.add(pages.start).copy_from_nonoverlapping(file[pages.clone()].as_ptr(), pages.len());
            state
        };
        let state =
            NonNull::new(state).ok_or(Refusal::Skipped("its lanebench_scan_open declines this query".into()))?;
        Ok(OpenScan { scanner: self, state, _query: query, _file: (copy, path), _terms: terms })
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
