//! Names the kind of change that makes the slower side slower, where the evidence supports one.

use super::code::{Code, Instruction, are_same, vector_bits};
use super::profile::{Function, Kind, Profile};
use super::{ABSENT, Probe};
use crate::record::explanation::{Cause, FunctionTime};
use anyhow::Result;
use std::collections::HashMap;

/// One place is the cause if it has at least this share of the added time.
const MOST: f64 = 0.5;
/// A function is looked into if it has at least this share of it.
const PART: f64 = 0.2;
/// How many of the faster side's hottest functions are searched for an inlined body.
const CALLERS: usize = 6;
/// What a call itself needs, and so says nothing of the work that is called.
const PLUMBING: [&str; 8] = ["call", "ret", "push", "pop", "mov", "jmp", "endbr64", "vzeroupper"];

pub(super) struct Inquiry<'i> {
    pub(super) profiles: &'i [Profile; 2],
    pub(super) fast: usize,
    pub(super) slow: usize,
    pub(super) functions: &'i [FunctionTime],
    pub(super) probe: &'i dyn Probe,
}

/// How often each operation stands in the code.
fn operations(code: &[Instruction]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    let working = code.iter().map(Instruction::mnemonic).filter(|name| !PLUMBING.contains(name));
    working.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

fn calls(code: &Code, name: &str) -> bool {
    code.instructions.iter().any(|instruction| instruction.callee.as_deref() == Some(name))
}

/// `ns::scan<int>(int*)` is `scan`. Debug information may name an inlined function by no more than that.
fn bare_name(name: &str) -> &str {
    let path = name.split('(').next().unwrap_or_default();
    let path = if path.starts_with('<') { path } else { path.split('<').next().unwrap_or_default() };
    path.trim_end_matches(':').rsplit([':', ' ']).next().unwrap_or_default()
}

/// Whether the debug information shows `callee` inlined in `host`.
fn is_inlined_in(callee: &Function, host: &Function) -> bool {
    let frames = host.frames();
    let mut inlined = frames.iter().flat_map(|(stack, _)| &stack[..stack.len() - 1]);
    inlined.any(|frame| bare_name(&frame.function) == bare_name(&callee.name))
}

/// Whether `host`, on the faster side, holds the body of `callee`, which `caller` calls on the slower side.
fn holds_body(host: &Function, caller: &Function, callee: &Function) -> Option<bool> {
    if !host.frames().is_empty() {
        return Some(is_inlined_in(callee, host));
    }
    // Without debug information, the work must have left the caller: the callee's operations, or any if it is too small to have its own.
    let [before, after] = [host.code()?, caller.code()?].map(|code| operations(&code.instructions));
    let has_left = |name: &&&str| before.get(**name) > after.get(**name);
    let code = callee.code()?;
    let body = operations(code.hot_loop(&callee.hits));
    let host_loop = operations(host.code()?.hot_loop(&host.hits));
    let caller_loop = operations(caller.code()?.hot_loop(&caller.hits));
    let has_left_the_loop = host_loop.iter().any(|(name, count)| Some(count) > caller_loop.get(name));
    let is_small = code.loops().next().is_none();
    Some(2 * body.keys().filter(has_left).count() > body.len() || is_small && has_left_the_loop)
}

/// Whether the faster side's hot loop lives on in `after`, as wide as it was, and is not the hot loop there. Loops are
/// paired by their lines of source, or else by their operations.
fn has_partner_besides(before: &Function, [fast, slow]: [&[Instruction]; 2], after: &Function) -> bool {
    let lines = before.lines_of(fast);
    let is_partner = |body: &[Instruction]| {
        operations(body) == operations(fast) || !lines.is_empty() && lines.is_subset(&after.lines_of(body))
    };
    let has_run = |body: &&[Instruction]| body.iter().any(|instruction| after.hits.contains_key(&instruction.address));
    let mut loops = after.code().into_iter().flat_map(Code::inner_loops).filter(has_run);
    !is_partner(slow) && loops.any(|body| vector_bits(body) >= vector_bits(fast) && is_partner(body))
}

impl Inquiry<'_> {
    fn growth(&self, time: &dyn Fn(&Profile) -> f64) -> f64 {
        time(&self.profiles[self.slow]) - time(&self.profiles[self.fast])
    }

    fn lost_inline(&self, callee: &Function) -> Option<Cause> {
        let calls_it = |function: &Function| function.code().is_some_and(|code| calls(code, &callee.name));
        let has_held_it = |host: &&Function| {
            let caller = host.on_other_side(&self.profiles[self.slow]).filter(|caller| calls_it(caller));
            !calls_it(host)
                && caller.map_or_else(
                    || is_inlined_in(callee, host),
                    |caller| holds_body(host, &caller, callee) == Some(true),
                )
        };
        // A call that the source has gained was never inlined.
        let [before, after] = [self.fast, self.slow].map(|side| self.probe.mentions(side, bare_name(&callee.name)));
        let is_new = self.profiles[self.fast].time_of(&callee.name) < ABSENT * callee.ns && after <= before;
        let host = self.profiles[self.fast].functions.values().take(CALLERS).filter(|_| is_new).find(has_held_it)?;
        Some(Cause::NotInlined { function: callee.name.clone(), caller: host.name.clone() })
    }

    /// How many times as often the slower side calls it.
    fn call_factor(&self, before: &Function, after: &Function) -> Result<Option<f64>> {
        let Some(fast_ns) = self.probe.time_per_call(self.fast, before)? else { return Ok(None) };
        Ok(self.probe.time_per_call(self.slow, after)?.map(|slow_ns| (after.ns / slow_ns) / (before.ns / fast_ns)))
    }

    fn of_function(&self, before: &Function, after: &Function) -> Result<Cause> {
        let function = after.name.clone();
        let Some((old_code, new_code)) = before.code().zip(after.code()) else { return Ok(Cause::Unknown) };
        let loops = [old_code.hot_loop(&before.hits), new_code.hot_loop(&after.hits)];
        let is_whole = before.has_code_of(after);
        let [fast_bits, slow_bits] = loops.map(vector_bits);
        if !is_whole && has_partner_besides(before, loops, after) {
            return Ok(Cause::OtherLoop { function });
        }
        let wide_loops = |code: &Code| code.inner_loops().filter(|body| vector_bits(body) >= fast_bits).count();
        if slow_bits < fast_bits && wide_loops(new_code) < wide_loops(old_code) {
            return Ok(Cause::NarrowerVectors { function, fast_bits, slow_bits });
        }
        let factor = if before.name == after.name { self.call_factor(before, after)? } else { None };
        Ok(match factor {
            Some(factor) if factor.ln() > MOST * (after.ns / before.ns).ln() => Cause::MoreCalls { function, factor },
            _ if is_whole || are_same(loops[0], loops[1]) => {
                Cause::SameCode { function, is_whole, calls_were_counted: factor.is_some() }
            }
            _ => Cause::OtherCode { function },
        })
    }

    /// `counterpart` does on the faster side the work of the function that grew most.
    pub(super) fn cause(&self, counterpart: Option<&Function>) -> Result<Cause> {
        let added = self.growth(&|profile| profile.total);
        let [kernel, allocator, waiting] =
            [Kind::Kernel, Kind::Allocator, Kind::Waiting].map(|kind| self.growth(&|profile| profile.time_in(kind)));
        if waiting > MOST * added {
            return Ok(Cause::Waiting);
        } else if kernel + allocator > MOST * added {
            return Ok(if kernel > allocator { Cause::Kernel } else { Cause::Allocator });
        }
        let stands_out =
            |time: &&FunctionTime| time.ns[self.slow] - time.ns[self.fast] > time.error_ns.max(PART * added);
        let grown: Vec<&Function> = self
            .functions
            .iter()
            .filter(stands_out)
            .map(|time| &self.profiles[self.slow].functions[&time.name])
            .collect();
        if let Some(cause) = grown.iter().find_map(|function| self.lost_inline(function)) {
            return Ok(cause);
        }
        let Some(&after) = grown.first() else { return Ok(Cause::Unknown) };
        let has_handed_over = |before: &&Function| {
            before.name == after.name || -self.growth(&|profile| profile.time_of(&before.name)) > MOST * before.ns
        };
        match counterpart.filter(has_handed_over) {
            Some(before) => self.of_function(before, after),
            None if after.code().is_some() => Ok(Cause::NewWork { function: after.name.clone() }),
            None => Ok(Cause::Unknown),
        }
    }
}
