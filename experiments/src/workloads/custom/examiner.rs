//! The user's generator and reference, in a process where no kernel is ever loaded.

use super::exchange::{Exchange, Parts, Slot};
use super::{ELEMENTS, MOST_BYTES, OUTPUT_BYTES, UsersOwn, read_file};
use crate::abi::case::CaseInC;
use crate::abi::custom::{Call, Oracle, Shape};
use crate::abi::process::{Blame, Death, Process};
use crate::abi::shared::SharedBytes;
use crate::abi::{Interface, Library};
use crate::{Case, Checked, Context, InputError, Metrics, Refusal, Result};
use lanebench_oracle::mismatch;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::time::Duration;

/// A case, and how much of the user's file it has.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Subject {
    pub(super) case: Case,
    pub(super) data_len: usize,
}

#[derive(Serialize, Deserialize)]
enum Question {
    Shape(Subject),
    Make { subject: Subject, seeds: Vec<u64>, exchange: usize, start: usize },
    Judge { case: Case, exchange: usize, slots: Vec<Slot>, counts: bool },
}

pub(super) struct Examiner<'w> {
    pub(super) workload: &'w UsersOwn,
    pub(super) data: Vec<u8>,
    pub(super) desks: [RefCell<Exchange>; 2],
    library: Library,
    pub(super) patience: Duration,
    /// It is started anew after a death.
    process: RefCell<Option<Process>>,
}

pub(super) fn shared_bytes() -> Result<SharedBytes> {
    SharedBytes::new().map_err(|error| InputError(format!("cannot share memory: {error}")))
}

impl<'w> Examiner<'w> {
    pub(super) fn new(workload: &'w UsersOwn, context: &Context) -> Result<Self> {
        Ok(Self {
            workload,
            data: context.input.first().map(|path| read_file(path)).transpose()?.unwrap_or_default(),
            desks: [Exchange(shared_bytes()?), Exchange(shared_bytes()?)].map(RefCell::new),
            library: context.custom.clone().expect("a custom workload is built first"),
            patience: context.patience,
            process: RefCell::new(None),
        })
    }

    /// `case` with the whole of the user's file.
    pub(super) fn whole(&self, case: &Case) -> Subject {
        Subject { case: case.clone(), data_len: self.data.len() }
    }

    fn start(&self) -> std::io::Result<Process> {
        let serve = |line: crate::abi::process::Line| {
            // SAFETY: this process is the library's own, and may die of it.
            let loaded = unsafe { self.library.load(Interface::CustomWorkload) };
            let oracle = loaded.map(|loaded| *loaded.code.downcast_ref::<Oracle>().expect("that is its interface"));
            line.serve(|question| {
                oracle.clone().and_then(|oracle| self.answer(oracle, question)).map_err(|error| error.0)
            })
        };
        // SAFETY: a worker's only other thread waits for its input to close.
        unsafe { Process::start(serve) }
    }

    /// The outer error is a workload that cannot be used, and the inner one its death.
    fn ask<A: DeserializeOwned>(&self, question: &Question, limit: Duration) -> Result<std::result::Result<A, Death>> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => self.start().map_err(|error| InputError(format!("cannot start a process: {error}")))?,
        };
        match process.ask::<std::result::Result<A, String>>(question, limit) {
            Ok(answer) => {
                self.process.replace(Some(process));
                answer.map(Ok).map_err(|cause| InputError(format!("cannot use the custom workload: {cause}")))
            }
            Err(death) if death.blame == Blame::Outside => Err(failed(&death)),
            Err(death) => Ok(Err(death)),
        }
    }

    pub(super) fn shape(&self, subject: &Subject) -> Result<std::result::Result<Shape, Death>> {
        self.ask(&Question::Shape(subject.clone()), self.patience)
    }

    /// Puts an input and its right answer on an exchange for each seed, from `start` on.
    pub(super) fn make(
        &self,
        subject: &Subject,
        seeds: Vec<u64>,
        exchange: usize,
        start: usize,
    ) -> Result<std::result::Result<Vec<Slot>, Death>> {
        self.ask(&Question::Make { subject: subject.clone(), seeds, exchange, start }, self.patience)
    }

    /// Verifies the answers that a kernel left. With `counts`, returns the metrics of the first.
    pub(super) fn judge(
        &self,
        case: &Case,
        exchange: usize,
        slots: Vec<Slot>,
        counts: bool,
    ) -> Result<Checked<Metrics>> {
        let answer = self.ask(&Question::Judge { case: case.clone(), exchange, slots, counts }, self.patience)?;
        Ok(answer
            .unwrap_or_else(|death| Err(Refusal::Wrong(format!("the workload died of its output: {}", death.cause)))))
    }

    /// The first whole-numbered axis that sets the length of the input.
    pub(super) fn length_axis(&self, case: &Case) -> Result<Option<&'static str>> {
        let Ok(full) = self.shape(&self.whole(case))? else { return Ok(None) };
        for axis in self.workload.axes.iter().filter(|axis| axis.is_size) {
            let halved = self.shape(&self.whole(&case.with(&[(axis.name, (case.real(axis.name) / 2.0).floor())])));
            if halved.is_ok_and(|half| half.is_ok_and(|half| 4 * half.input_len < 3 * full.input_len)) {
                return Ok(Some(axis.name));
            }
        }
        Ok(None)
    }
}

pub(super) fn failed(death: &Death) -> InputError {
    InputError(format!("the workload's generator or reference failed: {}", death.cause))
}

/// In the workload's process.
impl Examiner<'_> {
    fn answer(&self, oracle: Oracle, question: Question) -> Result<Value> {
        Ok(match question {
            Question::Shape(Subject { case, data_len }) => {
                json!(oracle.shape(&CaseInC::new(&case, 0, &self.data[..data_len])))
            }
            Question::Make { subject, seeds, exchange, mut start } => {
                let mut slots = Vec::new();
                for seed in seeds {
                    slots.push(self.make_one(oracle, &subject, seed, &mut self.desks[exchange].borrow_mut(), start)?);
                    start = slots[slots.len() - 1].end();
                }
                json!(slots)
            }
            Question::Judge { case, exchange, slots, counts } => {
                let exchange = &mut *self.desks[exchange].borrow_mut();
                let verdict =
                    slots.iter().try_for_each(|slot| self.judge_one(oracle, &case, slot, exchange.parts(slot)));
                json!(verdict.map(|()| if counts {
                    self.count(oracle, &case, &slots, exchange)
                } else {
                    Metrics::new()
                }))
            }
        })
    }

    fn check_shape(&self, shape: Shape) -> Result<()> {
        let (element, size, _) = ELEMENTS[self.workload.element];
        let Shape { input_len, output_len, items } = shape;
        Err(InputError(if input_len.max(output_len) > MOST_BYTES {
            "lanebench_generate asks for more than 4 GiB of input or output".into()
        } else if !output_len.is_multiple_of(size) || output_len == 0 && items > 1024 {
            format!("lanebench_generate gives {output_len} bytes of output; a check needs whole elements of {element}")
        } else if self.workload.declared.in_place && output_len < input_len {
            format!("with in_place the output holds the input, and {output_len} bytes cannot hold {input_len}")
        } else {
            return Ok(());
        }))
    }

    fn make_one(
        &self,
        oracle: Oracle,
        subject: &Subject,
        seed: u64,
        exchange: &mut Exchange,
        start: usize,
    ) -> Result<Slot> {
        let case = &CaseInC::new(&subject.case, seed, &self.data[..subject.data_len]);
        let shape @ Shape { input_len, output_len, items } = oracle.shape(case);
        self.check_shape(shape)?;
        let has_reference = oracle.has_reference().into();
        let mut slot = Slot {
            seed,
            data_len: subject.data_len,
            start,
            input_len,
            output_len,
            items,
            expected_len: output_len,
            has_reference,
        };
        let Parts { input, expected, .. } = exchange.parts(&slot);
        input.fill(0);
        oracle.generate(case, input);
        if oracle.has_reference() {
            expected.fill(0);
            if self.workload.declared.in_place {
                expected[..input_len].copy_from_slice(input);
            }
            // SAFETY: the workload has just made the input.
            unsafe { oracle.answer(&Call::new(case, input, expected, &mut slot.expected_len)) };
        }
        if slot.expected_len > output_len {
            return Err(InputError("lanebench_reference raised `written` above `output_len`".into()));
        }
        Ok(slot)
    }

    fn judge_one(&self, oracle: Oracle, case: &Case, slot: &Slot, parts: Parts<'_>) -> Checked<()> {
        let Parts { input, expected, actual, written } = parts;
        *written = slot.output_len.min(*written);
        if !oracle.has_reference() {
            let case = CaseInC::new(case, slot.seed, &self.data[..slot.data_len]);
            // SAFETY: the workload made the input, and `written` is within the output.
            let is_right = unsafe { oracle.answer(&Call::new(&case, input, actual, &mut written.clone())) };
            return is_right.then_some(()).ok_or(Refusal::wrong("lanebench_verify refuses its answer"));
        }
        mismatch::compare_count("byte", slot.expected_len, *written)?;
        let (element, size, show) = ELEMENTS[self.workload.element];
        let [expected, actual] = [expected, actual].map(|bytes| &bytes[..*written]);
        if expected == actual {
            return Ok(());
        }
        // Instructions differ in the sign and the payload of the NaN that they give, and all are as right.
        let is_nan = |bytes: &[u8]| match element {
            "f32" => bytemuck::pod_read_unaligned::<f32>(bytes).is_nan(),
            "f64" => bytemuck::pod_read_unaligned::<f64>(bytes).is_nan(),
            _ => false,
        };
        // SAFETY: each is an element of the declared type.
        let agrees = |a: &[u8], b: &[u8]| is_nan(a) && is_nan(b) || unsafe { oracle.is_near(a, b) };
        let differs = |(a, b): (&[u8], &[u8])| if a.len() == size { !agrees(a, b) } else { a != b };
        let Some(place) = expected.chunks(size).zip(actual.chunks(size)).position(differs) else { return Ok(()) };
        let text = |bytes: &[u8], near| bytes.chunks_exact(size).nth(near).map(show);
        Err(match self.data.is_empty() {
            true => mismatch::at("element", place, |near| text(expected, near), |near| text(actual, near)),
            // The values may be those of the user's file, which no record holds.
            false => Refusal::Wrong(format!("element {place} differs from the reference's")),
        })
    }

    fn count(&self, oracle: Oracle, case: &Case, slots: &[Slot], exchange: &mut Exchange) -> Metrics {
        let written: usize = slots.iter().map(|slot| *exchange.parts(slot).written).sum();

        let mut metrics = Metrics::new();
        if !oracle.has_reference() {
            metrics.insert(OUTPUT_BYTES.into(), written as f64 / slots.len() as f64);
        }
        let Parts { input, actual, written, .. } = exchange.parts(&slots[0]);
        let case = CaseInC::new(case, slots[0].seed, &self.data[..slots[0].data_len]);
        metrics.extend(self.workload.count(oracle.counter, &Call::new(&case, input, actual, written)));
        metrics
    }
}
