//! A workload of the user's own, and its kernels.

use super::Symbols;
use super::case::{CaseInC, RawCase};
use crate::{InputError, Result};
use serde::{Deserialize, Serialize};
use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;

/// `lanebench_shape`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub(crate) struct Shape {
    pub(crate) input_len: usize,
    pub(crate) output_len: usize,
    pub(crate) items: usize,
}

/// `lanebench_call`
#[repr(C)]
pub(crate) struct Call<'a> {
    of: *const RawCase,
    input: *const u8,
    input_len: usize,
    output: *mut u8,
    output_len: usize,
    state: *mut c_void,
    written: *mut usize,
    buffers: PhantomData<&'a mut [u8]>,
}

impl<'a> Call<'a> {
    pub(crate) fn new(case: &'a CaseInC<'_>, input: &'a [u8], output: &'a mut [u8], written: &'a mut usize) -> Self {
        Self {
            of: case.raw(),
            input: input.as_ptr(),
            input_len: input.len(),
            output_len: output.len(),
            output: output.as_mut_ptr(),
            state: null_mut(),
            written,
            buffers: PhantomData,
        }
    }

    /// The same call, with its case at another address.
    pub(super) fn of(self, case: *const RawCase) -> Self {
        Self { of: case, ..self }
    }

    /// Gives it what a set-up returned.
    pub(crate) fn give(&mut self, state: &State) {
        self.state = state.pointer;
    }
}

/// `lanebench_count`, if the library has it.
#[derive(Clone, Copy)]
pub(crate) struct Counter(Option<unsafe extern "C-unwind" fn(&Call<'_>, *mut f64)>);

impl Counter {
    /// A number for each of the experiment's metrics, unless it counts nothing.
    ///
    /// # Safety
    /// `metrics` must be how many the experiment declares.
    pub(crate) unsafe fn count(self, call: &Call<'_>, metrics: usize) -> Option<Vec<f64>> {
        let mut numbers = vec![f64::NAN; metrics];
        // SAFETY: the call's lengths are its buffers' own, and there is a place for each metric.
        self.0.filter(|_| metrics > 0).map(|count| unsafe { count(call, numbers.as_mut_ptr()) })?;
        Some(numbers)
    }
}

/// What a kernel's set-up returned. Dropping it tears it down.
pub(crate) struct State {
    pointer: *mut c_void,
    teardown: Option<unsafe extern "C-unwind" fn(*mut c_void)>,
}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: the same library's set-up gave the pointer, and nothing uses it after this.
        self.teardown.inspect(|teardown| unsafe { teardown(self.pointer) });
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CustomKernel {
    run: unsafe extern "C-unwind" fn(&Call<'_>),
    setup: Option<unsafe extern "C-unwind" fn(&Call<'_>) -> *mut c_void>,
    teardown: Option<unsafe extern "C-unwind" fn(*mut c_void)>,
    pub(crate) counter: Counter,
}

impl CustomKernel {
    pub(super) fn bind(symbols: &Symbols<'_>) -> Result<Self> {
        let setup = symbols.optional("lanebench_setup");
        Ok(Self {
            run: symbols.required("lanebench_run")?,
            setup,
            teardown: setup.and(symbols.optional("lanebench_teardown")),
            counter: Counter(symbols.optional("lanebench_count")),
        })
    }

    pub(crate) fn has_setup(self) -> bool {
        self.setup.is_some()
    }

    pub(crate) fn set_up(self, call: &Call<'_>) -> State {
        // SAFETY: the call's lengths are its buffers' own.
        State { pointer: self.setup.map_or(null_mut(), |setup| unsafe { setup(call) }), teardown: self.teardown }
    }

    /// # Safety
    /// The call must be for an input that the workload made, with a state from this kernel.
    pub(crate) unsafe fn run(self, call: &Call<'_>) {
        // SAFETY: the caller's promise, and the call's lengths are its buffers' own.
        unsafe { (self.run)(call) }
    }
}

/// The workload's generator, and its means to tell a right answer.
#[derive(Clone, Copy)]
pub(crate) struct Oracle {
    generate: unsafe extern "C-unwind" fn(&RawCase, *mut u8) -> Shape,
    reference: Option<unsafe extern "C-unwind" fn(&Call<'_>)>,
    verify: Option<unsafe extern "C-unwind" fn(&Call<'_>) -> c_int>,
    equal: Option<unsafe extern "C-unwind" fn(*const u8, *const u8) -> c_int>,
    pub(crate) counter: Counter,
}

impl Oracle {
    pub(super) fn bind(symbols: &Symbols<'_>) -> Result<Self> {
        let generate = symbols.required("lanebench_generate")?;
        let verify = symbols.optional("lanebench_verify");
        let without_either = |error: InputError| InputError(format!("{error}. A workload has it, or lanebench_verify"));
        let reference = verify.is_none().then(|| symbols.required("lanebench_reference").map_err(without_either));
        Ok(Self {
            generate,
            reference: reference.transpose()?,
            verify,
            equal: symbols.optional("lanebench_equal"),
            counter: Counter(symbols.optional("lanebench_count")),
        })
    }

    pub(crate) fn shape(self, case: &CaseInC<'_>) -> Shape {
        // SAFETY: a null input only asks for the shape.
        unsafe { (self.generate)(case.raw(), null_mut()) }
    }

    /// `input` has the length that [`Self::shape`] gave.
    pub(crate) fn generate(self, case: &CaseInC<'_>, input: &mut [u8]) {
        assert_eq!(input.len(), self.shape(case).input_len, "the same case must have the same shape");
        // SAFETY: the buffer has the length that the generator asked for.
        unsafe { (self.generate)(case.raw(), input.as_mut_ptr()) };
    }

    /// Whether there is one right answer, which [`Self::answer`] gives.
    pub(crate) fn has_reference(self) -> bool {
        self.reference.is_some()
    }

    /// Runs the reference, or with none verifies the call's output. Returns false for a wrong one.
    ///
    /// # Safety
    /// The call must be for an input that this workload made, and `*written` within its output.
    pub(crate) unsafe fn answer(self, call: &Call<'_>) -> bool {
        // SAFETY: the caller's promise, and the call's lengths are its buffers' own.
        unsafe {
            self.reference.inspect(|reference| reference(call));
            self.verify.is_none_or(|verify| verify(call) != 0)
        }
    }

    /// Whether one element of the output is near enough.
    ///
    /// # Safety
    /// Each must be an element of the type that the experiment declares.
    pub(crate) unsafe fn is_near(self, expected: &[u8], actual: &[u8]) -> bool {
        // SAFETY: the caller's promise.
        expected == actual || self.equal.is_some_and(|equal| unsafe { equal(expected.as_ptr(), actual.as_ptr()) } != 0)
    }
}
