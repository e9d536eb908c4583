//! A case as C reads it.

use crate::Case;
use std::ffi::{CString, c_char};
use std::marker::PhantomData;

/// `lanebench_axis`
#[repr(C)]
pub(super) struct RawAxis {
    name: *const c_char,
    text: *const c_char,
    number: f64,
}

/// `lanebench_case`
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct RawCase {
    pub(super) axes: *const RawAxis,
    pub(super) axis_count: usize,
    pub(super) seed: u64,
    pub(super) data: *const u8,
    pub(super) data_len: usize,
}

/// A [`RawCase`], with all that it points to.
pub(crate) struct CaseInC<'d> {
    raw: RawCase,
    _axes: Vec<RawAxis>,
    _texts: Vec<[CString; 2]>,
    _data: PhantomData<&'d [u8]>,
}

impl<'d> CaseInC<'d> {
    pub(crate) fn new(case: &Case, seed: u64, data: &'d [u8]) -> Self {
        let c_text = |text: String| CString::new(text).unwrap_or_default();
        let texts: Vec<_> = case.0.iter().map(|(name, value)| [name.clone(), value.to_string()].map(c_text)).collect();
        let axis = |([name, text], value): (&[CString; 2], &crate::Setting)| RawAxis {
            name: name.as_ptr(),
            text: text.as_ptr(),
            number: value.number().unwrap_or(f64::NAN),
        };
        let axes: Vec<RawAxis> = texts.iter().zip(case.0.values()).map(axis).collect();
        let raw =
            RawCase { axes: axes.as_ptr(), axis_count: axes.len(), seed, data: data.as_ptr(), data_len: data.len() };
        Self { raw, _axes: axes, _texts: texts, _data: PhantomData }
    }

    pub(super) fn raw(&self) -> &RawCase {
        &self.raw
    }
}
