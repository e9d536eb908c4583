//! A custom kernel's calls, in its own process.
//!
//! Each input is copied to the same few pages just before its call, so a kernel finds it in the cache that its size
//! allows, however many inputs a round has. Only the calls are timed.

use super::SETUP_TIME;
use super::desk::{Parts, Slot, padded};
use super::supply::Inputs;
use crate::abi::case::CaseInC;
use crate::abi::custom::{Call, CustomKernel, Shape, State};
use crate::abi::process::Process;
use crate::{Audit, Checked, Refusal, Runner, Turn};
use lanebench_oracle::guard::{Border, Input, Output};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Short calls are timed together until they have this many bytes, so that reading the clock weighs nothing.
const GROUP_BYTES: usize = 24 << 10;
/// The buffers start somewhere in this many bytes, which changes with each round.
const SLACK: usize = 1 << 15;

/// A byte that makes no likely number, whatever the type.
fn poison(number: usize) -> u8 {
    0xc1 + (number % 61) as u8
}

/// Readies a call's output.
fn blank(output: &mut [u8], input: &[u8], in_place: bool, poison: u8) {
    let (copy, rest) = output.split_at_mut(if in_place { input.len() } else { 0 });
    copy.copy_from_slice(&input[..copy.len()]);
    rest.fill(poison);
}

/// Leaves a call's answer on the desk, unless it broke its bounds.
fn hand_in(output: &[u8], written: usize, parts: Parts<'_>, in_place: bool, poison: u8) -> Checked<()> {
    if written > output.len() {
        return Err(Refusal::Wrong(format!("it reports {written} bytes, and has room for {}", output.len())));
    }
    let unused = if in_place { written.max(parts.input.len()) } else { written };
    if output[unused..].iter().fold(0, |changed, byte| changed | byte ^ poison) != 0 {
        return Err(Refusal::Wrong(format!("it wrote more than the {written} bytes that it reports")));
    }
    parts.actual[..written].copy_from_slice(&output[..written]);
    *parts.written = written;
    Ok(())
}

/// One call with its own set-up, between guard pages.
pub(super) fn run_guarded(
    kernel: CustomKernel,
    case: &CaseInC<'_>,
    parts: Parts<'_>,
    in_place: bool,
    border: Border,
) -> Checked<()> {
    let poison = poison(border as usize);
    let input = Input::new("input", parts.input, border);
    let mut output = Output::new("output", parts.actual, border);
    let mut written = output.len();
    blank(&mut output, &input, in_place, poison);
    let state = kernel.set_up(&Call::new(case, &input, &mut output, &mut written));
    written = output.len();
    blank(&mut output, &input, in_place, poison);
    // SAFETY: the workload made the input, and this kernel the state.
    unsafe { kernel.run(&Call::new(case, &input, &mut output, &mut written).with(&state)) };
    hand_in(&output, written, parts, in_place, poison)
}

struct Caller<'i> {
    inputs: &'i Inputs<'i>,
    kernel: CustomKernel,
    /// Whether a state serves only the input that it was made from.
    reads_input: bool,
    /// Those that serve any input of their shape.
    kept: Vec<(Shape, Rc<State>)>,
    setup_time: Duration,
}

impl<'i> Caller<'i> {
    fn case(&self, desk: usize, slot: &Slot) -> CaseInC<'i> {
        CaseInC::new(&self.inputs.subjects[desk].case, slot.seed, &self.inputs.examiner.data[..slot.data_len])
    }

    fn in_place(&self) -> bool {
        self.inputs.examiner.workload.declared.in_place
    }

    /// Whether a state that was made from zeros, in buffers that are gone, gives the same answer as a proper one.
    fn state_serves_any_input(&self) -> bool {
        let desk = &mut *self.inputs.examiner.desks[0].borrow_mut();
        let slot = desk.posted()[0];
        let case = self.case(0, &slot);
        if run_guarded(self.kernel, &case, desk.parts(&slot), self.in_place(), Border::End).is_err() {
            return false;
        }
        let Parts { input, actual, written, .. } = desk.parts(&slot);
        let mut output = Output::new("output", actual, Border::End);
        let state = {
            let zeros = Input::new("input", &vec![0; input.len()], Border::End);
            let mut other = Output::new("output", &vec![0; actual.len()], Border::End);
            self.kernel.set_up(&Call::new(
                &self.case(0, &Slot { seed: 0, ..slot }),
                &zeros,
                &mut other,
                &mut actual.len(),
            ))
        };
        let mut len = output.len();
        blank(&mut output, input, self.in_place(), poison(0));
        // SAFETY: a kernel that cannot take this state crashes, which is the answer that is sought.
        unsafe { self.kernel.run(&Call::new(&case, input, &mut output, &mut len).with(&state)) };
        output.get(..len) == Some(&actual[..*written])
    }

    fn state(&mut self, shape: Shape, call: &Call<'_>) -> Rc<State> {
        if let Some((_, state)) = self.kept.iter().find(|(own, _)| *own == shape) {
            return state.clone();
        }
        let started = Instant::now();
        let state = Rc::new(self.kernel.set_up(call));
        self.setup_time += started.elapsed();
        if !self.reads_input {
            self.kept.truncate(1);
            self.kept.insert(0, (shape, state.clone()));
        }
        state
    }

    /// Called with the clock stopped, which it starts for the calls alone.
    fn run_group(&mut self, turn: &mut Turn<'_>, which: usize, group: &[Slot]) -> Checked<()> {
        let inputs = self.inputs;
        let desk = &mut *inputs.examiner.desks[which].borrow_mut();
        let stage = &mut *inputs.stage.borrow_mut();
        let room: usize = group.iter().map(|slot| padded(slot.input_len) + padded(slot.output_len)).sum();
        let [before, between] = [turn.placement, turn.placement / SLACK].map(|offset| padded(1 + offset % SLACK));
        let mut rest = &mut stage.first(room + 2 * SLACK + 128)[before..];
        let mut take = |len: usize| &mut rest.split_off_mut(..padded(len)).expect("the stage has room")[..len];
        let mut sources: Vec<&mut [u8]> = group.iter().map(|slot| take(slot.input_len)).collect();
        take(between);
        let mut outputs: Vec<&mut [u8]> = group.iter().map(|slot| take(slot.output_len)).collect();
        let cases: Vec<CaseInC<'_>> = group.iter().map(|slot| self.case(which, slot)).collect();
        let poison = poison(turn.number);
        let mut states = Vec::new();
        for (((slot, case), input), output) in group.iter().zip(&cases).zip(&mut sources).zip(&mut outputs) {
            input.copy_from_slice(desk.parts(slot).input);
            if self.in_place() && self.reads_input {
                blank(output, input, true, poison);
            }
            states.push(self.state(slot.shape(), &Call::new(case, input, output, &mut slot.output_len.clone())));
            // After the set-up, so that it cannot leave an answer there.
            blank(output, input, self.in_place(), poison);
        }
        let mut lengths: Vec<usize> = group.iter().map(|slot| slot.output_len).collect();
        let buffers = sources.iter().zip(&mut outputs).zip(&mut lengths);
        let calls: Vec<Call<'_>> = (buffers.zip(&cases).zip(&states))
            .map(|((((input, output), written), case), state)| Call::new(case, input, output, written).with(state))
            .collect();
        // SAFETY: the workload made each input, and this kernel each state.
        turn.timed(|| calls.iter().for_each(|call| unsafe { self.kernel.run(call) }));
        if turn.audit == Audit::Whole && turn.metrics.is_empty() {
            turn.metrics = inputs.examiner.workload.count(self.kernel.counter, &calls[0]);
        }
        if turn.audit != Audit::Nothing {
            for ((slot, output), written) in group.iter().zip(outputs).zip(lengths) {
                hand_in(output, written, desk.parts(slot), self.in_place(), poison)?;
            }
        }
        Ok(())
    }

    fn run(&mut self, turn: &mut Turn<'_>) -> Checked<()> {
        let which = self.inputs.current() ^ usize::from(turn.audit == Audit::Nothing);
        let slots = self.inputs.examiner.desks[which].borrow_mut().posted();
        let group = GROUP_BYTES / (slots[0].input_len + slots[0].output_len).max(64);
        self.setup_time = Duration::ZERO;
        slots.chunks(group.max(1)).try_for_each(|group| self.run_group(turn, which, group))?;
        let items: usize = slots.iter().map(|slot| slot.items.max(1)).sum();
        turn.work = items as f64 / self.inputs.shape.items.max(1) as f64;
        if self.reads_input {
            turn.metrics.insert(SETUP_TIME.into(), self.setup_time.as_nanos() as f64 / items as f64);
        }
        Ok(())
    }
}

pub(super) fn open<'i>(inputs: &'i Inputs<'i>, kernel: CustomKernel) -> Runner<'i> {
    let mut caller = Caller { inputs, kernel, reads_input: false, kept: Vec::new(), setup_time: Duration::ZERO };
    if kernel.has_setup() {
        // SAFETY: the kernel has not run yet, so it has started no thread that matters.
        let trial = unsafe { Process::start(|line| line.serve(|()| caller.state_serves_any_input())) };
        caller.reads_input = !trial.is_ok_and(|mut trial| trial.ask(&(), Duration::from_secs(2)).unwrap_or(false));
    }
    Box::new(move |turn| turn.mostly_untimed(|turn| caller.run(turn)))
}
