//! The part of lanebench.h for readers of whole files, as both peers use it.

use std::error::Error;
use std::ffi::{c_char, c_int, c_void};

pub type Outcome<T> = Result<T, Box<dyn Error>>;

pub const BETWEEN: u32 = 0;
pub const IN: u32 = 1;
pub const IS_NULL: u32 = 2;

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

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Query {
    pub file: Span<u8>,
    path: *const c_char,
    pub selected: usize,
    pub terms: Span<Term>,
    pub batch_rows: usize,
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
    crate::Reader::open(*query).ok().map(Box::new)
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
