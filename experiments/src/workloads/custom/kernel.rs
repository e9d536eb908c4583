//! A custom kernel's calls, in its own process.
//!
//! Each input is copied to the same few pages just before its call, so a kernel finds it in the cache that its size
//! allows, however many inputs a round has. Only the calls are timed.

use super::SETUP_TIME;
use super::exchange::{Parts, Slot, padded};
use super::supply::Inputs;
use crate::abi::case::CaseInC;
use crate::abi::custom::{Call, CustomKernel, Shape, State};
use crate::abi::tripwire::{self, Given, Watched};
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

/// Leaves a call's answer on the exchange, unless it broke its bounds.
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
    let mut call = Call::new(case, &input, &mut output, &mut written);
    call.give(&state);
    // SAFETY: the workload made the input, and this kernel the state.
    unsafe { kernel.run(&call) };
    hand_in(&output, written, parts, in_place, poison)
}

struct Caller<'i> {
    inputs: &'i Inputs<'i>,
    kernel: CustomKernel,
    /// Whether its set-up has been seen to use the input. Each call then has a state of its own, and pays for it.
    uses_input: bool,
    /// Until then, a state serves every input of its shape. The last used comes first.
    kept: Vec<(Shape, Rc<Watched>)>,
    setup_time: Duration,
}

impl<'i> Caller<'i> {
    fn case(&self, exchange: usize, slot: &Slot) -> CaseInC<'i> {
        CaseInC::new(&self.inputs.subjects[exchange].case, slot.seed, &self.inputs.examiner.data[..slot.data_len])
    }

    fn in_place(&self) -> bool {
        self.inputs.examiner.workload.declared.in_place
    }

    /// The state for inputs of this slot's shape, unless the kernel has no set-up, or one that uses the input.
    fn free_state(&mut self, which: usize, slot: &Slot, input: &[u8]) -> Option<Rc<Watched>> {
        if self.kernel.has_setup() && !self.uses_input && self.kept.iter().all(|(shape, _)| *shape != slot.shape()) {
            let examiner = self.inputs.examiner;
            let given = Given {
                case: &self.inputs.subjects[which].case,
                seed: slot.seed,
                data: &examiner.data[..slot.data_len],
                input,
                output_len: slot.output_len,
                in_place: self.in_place(),
            };
            self.kept.truncate(tripwire::MOST_WIRES - 1);
            let (state, uses_files) =
                tripwire::uses_files(&examiner.workload.named_files(), || Watched::set_up(self.kernel, &given));
            self.kept.insert(0, (slot.shape(), Rc::new(state)));
            self.uses_input = uses_files || tripwire::has_tripped();
        }
        self.kept.iter().find(|(shape, _)| *shape == slot.shape() && !self.uses_input).map(|(_, state)| state.clone())
    }

    /// Called with the clock stopped, which it starts for the kernel alone. With a set-up, the slots have one shape.
    /// Returns false if it must be done again.
    fn run_group(&mut self, turn: &mut Turn<'_>, which: usize, group: &[Slot]) -> Checked<bool> {
        let inputs = self.inputs;
        let exchange = &mut *inputs.examiner.desks[which].borrow_mut();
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
        for ((slot, input), output) in group.iter().zip(&mut sources).zip(&mut outputs) {
            input.copy_from_slice(exchange.parts(slot).input);
            blank(output, input, self.in_place(), poison);
        }
        let free = self.free_state(which, &group[0], exchange.parts(&group[0]).input);
        let mut lengths: Vec<usize> = group.iter().map(|slot| slot.output_len).collect();
        let buffers = sources.iter().zip(&mut outputs).zip(&mut lengths).zip(&cases);
        let mut calls: Vec<Call<'_>> =
            buffers.map(|(((input, output), written), case)| Call::new(case, input, output, written)).collect();
        calls.iter_mut().zip(free.iter().cycle()).for_each(|(call, free)| call.give(&free.state));
        let mut states: Vec<State> = Vec::with_capacity(calls.len());
        turn.timed(|| {
            if self.uses_input {
                let started = Instant::now();
                states.extend(calls.iter().map(|call| self.kernel.set_up(call)));
                self.setup_time += started.elapsed();
                calls.iter_mut().zip(&states).for_each(|(call, state)| call.give(state));
            }
            // SAFETY: the workload made each input, and this kernel each state, which lives past the call.
            calls.iter().for_each(|call| unsafe { self.kernel.run(call) });
        });
        if free.is_some() && tripwire::has_tripped() {
            // It has gone back to what its set-up was given, so these answers are of another input.
            self.uses_input = true;
            return Ok(false);
        }
        if turn.audit == Audit::Whole && turn.metrics.is_empty() {
            turn.metrics = inputs.examiner.workload.count(self.kernel.counter, &calls[0]);
        }
        if self.uses_input {
            turn.timed(|| {
                let started = Instant::now();
                states.clear();
                self.setup_time += started.elapsed();
            });
        }
        if turn.audit != Audit::Nothing {
            for ((slot, output), written) in group.iter().zip(outputs).zip(lengths) {
                hand_in(output, written, exchange.parts(slot), self.in_place(), poison)?;
            }
        }
        Ok(true)
    }

    fn run(&mut self, turn: &mut Turn<'_>) -> Checked<()> {
        let which = self.inputs.current() ^ usize::from(turn.audit == Audit::Nothing);
        let slots = self.inputs.examiner.desks[which].borrow_mut().posted();
        let group = GROUP_BYTES / (slots[0].input_len + slots[0].output_len).max(64);
        self.setup_time = Duration::ZERO;
        let alike = slots.chunk_by(|a, b| !self.kernel.has_setup() || a.shape() == b.shape()).collect::<Vec<_>>();
        for group in alike.into_iter().flat_map(|slots| slots.chunks(group.max(1))) {
            while !self.run_group(turn, which, group)? {}
        }
        let items: usize = slots.iter().map(|slot| slot.items.max(1)).sum();
        turn.work = items as f64 / self.inputs.shape.items.max(1) as f64;
        if self.uses_input {
            turn.metrics.insert(SETUP_TIME.into(), self.setup_time.as_nanos() as f64 / items as f64);
        }
        Ok(())
    }
}

pub(super) fn open<'i>(inputs: &'i Inputs<'i>, kernel: CustomKernel) -> Runner<'i> {
    let mut caller = Caller { inputs, kernel, uses_input: false, kept: Vec::new(), setup_time: Duration::ZERO };
    Box::new(move |turn| turn.mostly_untimed(|turn| caller.run(turn)))
}
