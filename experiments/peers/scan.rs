//! The part of lanebench.h for readers of whole files, as the adapter of arrow-rs uses it.

use memchr::memmem::Finder;
use std::error::Error;
use std::ffi::{c_char, c_int, c_void};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

pub const BETWEEN: u32 = 0;
pub const IN: u32 = 1;
pub const IS_NULL: u32 = 2;
pub const IS_NOT_NULL: u32 = 3;
pub const LIKE: u32 = 5;
pub const NOT_LIKE: u32 = 6;
pub const BELOW: u32 = 7;
pub const AT_MOST: u32 = 8;
pub const ANY: u32 = 9;
pub const ALL: u32 = 10;

pub const AS_NUMBERS: u32 = 0;
pub const AS_BITS: u32 = 1;
pub const AS_VIEWS: u32 = 2;
pub const AS_LISTS: u32 = 4;

#[unsafe(no_mangle)]
pub static lanebench_version: u32 = 2;

/// A pointer and a length that lanebench keeps valid until the scan is closed.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span<T>(*const T, usize);

// SAFETY: nothing writes through it.
unsafe impl<T> Send for Span<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Span<T> {}

impl<T> Span<T> {
    pub fn get(&self) -> &'static [T] {
        // SAFETY: only lanebench makes one, and a reader ends when its scan is closed.
        if self.1 == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, self.1) } }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Constant {
    pub number: i64,
    pub text: Span<u8>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Term {
    pub column: usize,
    pub test: u32,
    pub constants: Span<Constant>,
}

impl Term {
    /// Those of `ANY` or `ALL`.
    pub fn parts(&self) -> &'static [Term] {
        if matches!(self.test, ANY | ALL) { Span(self.constants.0.cast(), self.constants.1).get() } else { &[] }
    }

    /// That of `BELOW` or `AT_MOST`.
    pub fn other_column(&self) -> Option<usize> {
        matches!(self.test, BELOW | AT_MOST).then(|| self.constants.get()[0].number as usize)
    }

    /// All that it tests, in order.
    pub fn columns(&self) -> Vec<usize> {
        let tested = (self.test < ANY).then_some(self.column).into_iter().chain(self.other_column());
        std::collections::BTreeSet::from_iter(tested.chain(self.parts().iter().flat_map(Term::columns)))
            .into_iter()
            .collect()
    }

    /// The one string that its ranges leave out, if they stand for `!=`.
    pub fn excluded_text(&self) -> Option<&'static [u8]> {
        let [least, value, next] = self.constants.get() else { return None };
        Some(value.text.get())
            .filter(|&value| least.text.get().is_empty() && next.text.get().strip_suffix(&[0]) == Some(value))
    }

    /// arrow-rs leaves any other pattern to a regular expression, which is not built in here.
    fn is_known(&self) -> bool {
        let has_only_percent = || !self.constants.get()[0].text.get().iter().any(|byte| b"_\\".contains(byte));
        (!matches!(self.test, LIKE | NOT_LIKE) || has_only_percent()) && self.parts().iter().all(Term::is_known)
    }

    /// The test of `LIKE` or `NOT_LIKE`, by the searcher that arrow-rs uses.
    pub fn pattern(&self) -> impl Fn(&[u8]) -> bool + use<> {
        let parts: Vec<&[u8]> = self.constants.get()[0].text.get().split(|&byte| byte == b'%').collect();
        let (first, last, wanted) = (parts[0], parts[parts.len() - 1], self.test == LIKE);
        let middle: Vec<Finder<'_>> = parts[1..parts.len() - 1].iter().map(|&part| Finder::new(part)).collect();
        move |text| {
            let text = if first.is_empty() { Some(text) } else { text.strip_prefix(first) };
            let text = if last.is_empty() { text } else { text.and_then(|text| text.strip_suffix(last)) };
            let seek = |text| {
                middle.iter().try_fold(text, |rest: &[u8], part| Some(&rest[part.find(rest)? + part.needle().len()..]))
            };
            text.and_then(seek).is_some() == wanted
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Candidates {
    pub group: usize,
    pub first: usize,
    pub end: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Query {
    pub file: Span<u8>,
    pub path: *const c_char,
    pub selected: usize,
    pub terms: Span<Term>,
    pub batch_rows: usize,
    candidates: Span<Candidates>,
    /// Beyond the header: for a file on disk, the places in it of the columns that the query numbers.
    pub columns: Span<usize>,
}

// SAFETY: nothing writes through its pointers.
unsafe impl Send for Query {}

impl Query {
    /// Those of each row group that has any.
    pub fn candidates(&self) -> impl Iterator<Item = &'static [Candidates]> + use<> {
        self.candidates.get().chunk_by(|a, b| a.group == b.group)
    }
}

#[repr(C)]
pub struct Batch {
    pub column: usize,
    pub rows: usize,
    pub form: u32,
    pub size: usize,
    pub values: *const u8,
    pub first_value: usize,
    pub validity: *const u8,
    pub first_validity: usize,
    pub text: *const *const u8,
}

impl Batch {
    /// One that lacks its values yet. `validity` is the bits, and the place of the first row in them.
    pub fn of(column: usize, rows: usize, validity: Option<(&[u8], usize)>) -> Self {
        let null = std::ptr::null();
        let (validity, first_validity) = validity.map_or((null, 0), |(bits, first)| (bits.as_ptr(), first));
        Self {
            column,
            rows,
            form: 0,
            size: 0,
            values: null,
            first_value: 0,
            validity,
            first_validity,
            text: null.cast(),
        }
    }

    pub fn with<T>(self, form: u32, values: &[T]) -> Self {
        Self { form, size: size_of::<T>(), values: values.as_ptr().cast(), ..self }
    }
}

pub type Deliver<'d> = &'d dyn Fn(Batch);

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_scan_open(query: &Query) -> Option<Box<crate::Reader>> {
    query.terms.get().iter().all(Term::is_known).then(|| crate::Reader::open(*query).ok().map(Box::new))?
}

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_scan_features() -> u32 {
    const COMPRESSED: u32 = 1;
    const MORE_TESTS: u32 = 2;
    COMPRESSED | MORE_TESTS
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lanebench_scan(
    reader: &crate::Reader,
    deliver: extern "C-unwind" fn(*mut c_void, &Batch),
    sink: *mut c_void,
) -> c_int {
    reader.scan(&|batch| deliver(sink, &batch)).is_err().into()
}

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_scan_close(_reader: Box<crate::Reader>) {}
