//! Join tables.

use super::Symbols;
use crate::{Checked, Refusal, Result};
use lanebench_kernels::join::{JoinKind, KeyType, Match};
use lanebench_oracle::joins::Rows;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// `lanebench_rows`
#[repr(C)]
struct RawRows {
    bytes: *const u8,
    count: usize,
    width: usize,
    key_type: u32,
    nullable: u32,
    text: *const u8,
    text_len: usize,
}

impl From<Rows<'_>> for RawRows {
    fn from(rows: Rows<'_>) -> Self {
        let key_type = match rows.key_type {
            KeyType::Bits32 => 0,
            KeyType::Bits64 => 1,
            KeyType::Composite => 2,
            _ => 3,
        };
        Self {
            bytes: rows.bytes.as_ptr(),
            count: rows.count(),
            width: rows.width,
            key_type,
            nullable: rows.nullable.into(),
            text: rows.text.as_ptr(),
            text_len: rows.text.len(),
        }
    }
}

type Sink<'s> = &'s mut dyn FnMut(&[Match]);
type Emit = unsafe extern "C-unwind" fn(*mut c_void, *const Match, usize);

// `Match` is `lanebench_match`.
const _: () = assert!(size_of::<Match>() == 8 && std::mem::offset_of!(Match, payload) == 4);

/// # Safety
/// `sink` must point to a [`Sink`], and `matches` to `count` of them.
unsafe extern "C-unwind" fn emit(sink: *mut c_void, matches: *const Match, count: usize) {
    if count > 0 {
        // SAFETY: the caller's promise.
        unsafe { (*sink.cast::<Sink<'_>>())(std::slice::from_raw_parts(matches, count)) }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Join {
    build: unsafe extern "C-unwind" fn(&RawRows, u32) -> *mut c_void,
    probe: unsafe extern "C-unwind" fn(NonNull<c_void>, &RawRows, Emit, *mut c_void),
    free: unsafe extern "C-unwind" fn(NonNull<c_void>),
    bytes: Option<unsafe extern "C-unwind" fn(NonNull<c_void>) -> usize>,
}

/// A built table.
pub(crate) struct Table<'a> {
    code: Join,
    state: NonNull<c_void>,
    _rows: (Box<RawRows>, PhantomData<&'a [u8]>),
}

// SAFETY: the header says that probes overlap where there are threads.
unsafe impl Sync for Table<'_> {}

impl Join {
    pub(super) fn bind(symbols: &Symbols<'_>) -> Result<Self> {
        Ok(Self {
            build: symbols.required("lanebench_join_build")?,
            probe: symbols.required("lanebench_join_probe")?,
            free: symbols.required("lanebench_join_free")?,
            bytes: symbols.optional("lanebench_join_bytes"),
        })
    }

    /// # Safety
    /// The rows, and all that later probe the table, must be those of a `Side`, with one type of key.
    pub(crate) unsafe fn build(self, rows: Rows<'_>, kind: JoinKind) -> Checked<Table<'_>> {
        let kind = match kind {
            JoinKind::Inner => 0,
            JoinKind::Semi => 1,
            JoinKind::Anti => 2,
            _ => 3,
        };
        let rows = Box::new(RawRows::from(rows));
        // SAFETY: the table borrows the rows, which are sound by the caller's promise.
        let state = NonNull::new(unsafe { (self.build)(&rows, kind) });
        let state = state.ok_or_else(|| Refusal::Skipped("its lanebench_join_build declines this join".into()))?;
        Ok(Table { code: self, state, _rows: (rows, PhantomData) })
    }
}

impl Table<'_> {
    pub(crate) fn probe(&self, probes: Rows<'_>, mut sink: Sink<'_>) {
        // SAFETY: the table is live, and `emit` gets the sink that it expects.
        unsafe { (self.code.probe)(self.state, &probes.into(), emit, (&raw mut sink).cast()) }
    }

    pub(crate) fn bytes(&self) -> Option<usize> {
        // SAFETY: the table is live.
        self.code.bytes.map(|bytes| unsafe { bytes(self.state) })
    }
}

impl Drop for Table<'_> {
    fn drop(&mut self) {
        // SAFETY: `build` gave the state, and nothing uses it after this.
        unsafe { (self.code.free)(self.state) }
    }
}
