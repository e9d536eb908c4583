//! The types of lanebench.h in Rust. That file explains each field.
#![allow(dead_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};

#[unsafe(no_mangle)]
pub static lanebench_version: u32 = 2;

pub const BITS32: u32 = 0;
pub const BITS64: u32 = 1;
pub const PLAIN: u32 = 0;
pub const KEY_BITS32: u32 = 0;
pub const KEY_BITS64: u32 = 1;
pub const INNER: u32 = 0;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Layout {
    pub width: usize,
    pub slot_offset: usize,
    pub slot_size: usize,
    pub null_offset: usize,
    pub null_mask: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Window {
    pub rows: usize,
    pub levels: *const u8,
    pub present: *const u64,
    pub values: *const u8,
    pub value_count: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Page {
    pub rows: usize,
    pub levels: *const u8,
    pub levels_len: usize,
    pub values: *const u8,
    pub values_len: usize,
    pub encoding: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Chunk {
    pub value_type: u32,
    pub max_level: u32,
    pub stored_size: usize,
    pub dictionary: *const u8,
    pub dictionary_len: usize,
    pub dictionary_count: usize,
    pub pages: *const Page,
    pub page_count: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Array {
    pub values: *const u8,
    pub validity: *const u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rows {
    pub bytes: *const u8,
    pub count: usize,
    pub width: usize,
    pub key_type: u32,
    pub nullable: u32,
    pub text: *const u8,
    pub text_len: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Match {
    pub probe: u32,
    pub payload: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Axis {
    pub name: *const c_char,
    pub text: *const c_char,
    pub number: f64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Case {
    pub axes: *const Axis,
    pub axis_count: usize,
    pub seed: u64,
    pub data: *const u8,
    pub data_len: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Shape {
    pub input_len: usize,
    pub output_len: usize,
    pub items: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    pub of: *const Case,
    pub input: *const c_void,
    pub input_len: usize,
    pub output: *mut c_void,
    pub output_len: usize,
    pub state: *mut c_void,
    pub written: &'static Cell<usize>,
}

pub type Emit = unsafe extern "C" fn(*mut c_void, *const Match, usize);

impl Case {
    /// The value of the axis `name`, or -1 if there is none.
    pub fn number(&self, name: &CStr) -> f64 {
        // SAFETY: lanebench passes this many axes, each with a name.
        let axes = unsafe { std::slice::from_raw_parts(self.axes, self.axis_count) };
        axes.iter().find(|axis| unsafe { CStr::from_ptr(axis.name) } == name).map_or(-1.0, |axis| axis.number)
    }
}

impl Call {
    /// The input and the output as slices.
    ///
    /// # Safety
    /// They must hold whole values of these types, and the slices may be taken only once in a call.
    pub unsafe fn buffers<'a, I, O>(&self) -> (&'a [I], &'a mut [O]) {
        unsafe {
            let input = std::slice::from_raw_parts(self.input.cast(), self.input_len / size_of::<I>());
            (input, std::slice::from_raw_parts_mut(self.output.cast(), self.output_len / size_of::<O>()))
        }
    }
}
