//! Checks a loaded kernel against its whole contract, and shrinks what it gets wrong.

use super::growth::{Growth, tier};
use super::host::with_library;
use super::protocol::{Exam, Job};
use super::system::poison_malloc;
use crate::record::{CONTROL, ContractRecord};
use crate::store::RESUMABLE;
use crate::text::listed;
use anyhow::{Result, anyhow, bail};
use lanebench_experiments::abi::process::{Blame, Line, Process};
use lanebench_experiments::abi::{Interface, Library, Loaded};
use lanebench_experiments::contract::{Contract, Example, Test, lengths};
use lanebench_experiments::stopwatch::{cost_of, scatter};
use lanebench_experiments::{Checked, Refusal, Words};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// After the longest tests, one in this many of the shortest is tried again, to meet what those have left behind.
const TRIED_AGAIN: usize = 8;

/// What a kernel's process says to a question: the libraries that it has loaded, or the seconds that a test took.
type Reply = Checked<(Vec<PathBuf>, f64)>;

/// The shared libraries in this process.
fn mapped_libraries() -> BTreeSet<PathBuf> {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let executable = maps.lines().filter(|line| line.split(' ').nth(1).is_some_and(|access| access.contains('x')));
    executable.filter_map(|line| Some(line[line.find('/')?..].into())).collect()
}

struct Failure {
    /// Its place among the tests.
    test: usize,
    reason: String,
    is_hang: bool,
}

/// One kernel.
struct Candidate<'j> {
    name: &'j str,
    library: &'j Library,
    interface: Interface,
    job: &'j Job,
}

impl Candidate<'_> {
    /// A process that runs a test when it gets its number, and for none says what it has loaded.
    fn start(&self, tests: &[Test<'_>]) -> Result<Process> {
        let before = mapped_libraries();
        with_library(self.library, self.interface, &self.job.context.cores, |line: Line, loaded: Checked<Loaded>| {
            poison_malloc();
            line.serve(|number: Option<usize>| -> Reply {
                let loaded = loaded.as_ref().map_err(Refusal::clone)?;
                match number.map(|number| &tests[number]) {
                    None => Ok((mapped_libraries().difference(&before).cloned().collect(), 0.0)),
                    Some(test) if loaded.supports(&test.case, test.data) => {
                        let (result, cost) = cost_of(|| (test.run)(&loaded.code));
                        result.map(|()| (Vec::new(), cost.time / 1e9))
                    }
                    Some(_) => Err(Refusal::Skipped(String::new())),
                }
            })
        })
    }

    /// Runs the tests in this order, each with its size, in one fresh process, up to the first that fails. It leaves out
    /// those that the kernel is too slow for.
    fn sit(&self, tests: &[Test<'_>], order: &[(usize, usize)], exam: &mut Exam) -> Result<Option<Failure>> {
        let timeout = self.job.timeout;
        let mut process = self.start(tests)?;
        // One that dies of being loaded says so at its first test.
        if let Ok(loaded) = process.ask::<Reply>(&None::<usize>, timeout) {
            (exam.loaded, _) = loaded.map_err(|(Refusal::Wrong(cause) | Refusal::Skipped(cause))| {
                anyhow!("cannot use the kernel {}: {cause}", self.name)
            })?;
        }
        let mut growth = Growth::default();
        let mut reach = 0;
        for alike in order.chunk_by(|a, b| tier(a.1) == tier(b.1)) {
            if growth.forbids(alike[0].1, alike.len(), timeout)
                || exam.contract.reach.is_some_and(|reach| alike[0].1 > reach)
            {
                exam.contract.reach = Some(reach);
                continue;
            }
            for &(test, size) in alike {
                let outcome = match process.ask::<Reply>(&Some(test), timeout) {
                    Err(death) if death.blame == Blame::Outside => {
                        bail!("the process of {} is gone: {}; {RESUMABLE}", self.name, death.cause)
                    }
                    Err(death) if death.blame == Blame::Hang && growth.explains_timeout(size, timeout) => {
                        exam.contract.reach = Some(reach);
                        return Ok(None);
                    }
                    Err(death) => {
                        return Ok(Some(Failure { test, reason: death.cause, is_hang: death.blame == Blame::Hang }));
                    }
                    Ok(Ok((_, seconds))) => {
                        growth.add(size, seconds);
                        reach = reach.max(size);
                        (tests[test].verify)()?
                    }
                    Ok(Err(refusal)) => Err(refusal),
                };
                match outcome {
                    Ok(()) => exam.contract.passed += 1,
                    Err(Refusal::Skipped(_)) => exam.contract.declined += 1,
                    Err(Refusal::Wrong(reason)) => return Ok(Some(Failure { test, reason, is_hang: false })),
                }
            }
        }
        Ok(None)
    }

    /// Tries the failed example at every smaller size, and then alone.
    fn shrink(
        &self,
        contract: &dyn Contract,
        example: Example,
        failed: &Test<'_>,
        failure: Failure,
    ) -> Result<ContractRecord> {
        let sizes = lengths(130, example.size).into_iter().filter(|&size| size < example.size).chain([example.size]);
        let smaller =
            sizes.filter(|_| !failure.is_hang).map(|size| contract.prepare(Example { size, ..example }).transpose());
        let tests: Vec<Test<'_>> = smaller.flatten().collect::<Result<_, _>>()?;
        // It has got through all these sizes once, so none is too slow.
        let order: Vec<_> = (0..tests.len()).map(|test| (test, 0)).collect();
        let (test, reason, doubt) = match self.sit(&tests, &order, &mut Exam::default())? {
            Some(smallest) => (&tests[smallest.test], smallest.reason, ""),
            None if failure.is_hang => (failed, failure.reason, ""),
            None => (failed, failure.reason, "\nit was right there in a fresh process, so earlier calls matter"),
        };
        let remark = if test.remark.is_empty() { String::new() } else { format!(" ({})", test.remark) };
        let settings = {
            let mut words = Words::default();
            words.add_built_in(&test.case.0.keys().map(String::as_str).collect::<Vec<_>>());
            listed(&words.phrases(&test.case, test.case.0.keys()))
        };
        let with = if settings.is_empty() { "" } else { " with " };
        let failure = format!("in a check{with}{settings}{remark}: {reason}{doubt}");
        Ok(ContractRecord { failure: Some(failure), saved: test.saved.clone(), ..ContractRecord::default() })
    }
}

pub(super) fn examine(contract: &dyn Contract, interface: Interface, job: &Job) -> Result<Vec<Exam>> {
    let mut examples = Vec::new();
    let mut tests = Vec::new();
    for example in contract.examples() {
        if let Some(test) = contract.prepare(example)? {
            examples.push(example);
            tests.push(test);
        }
    }
    // The short come first, since they tell how far time allows. Those of a tier come in a mixed order, so that what a
    // kernel keeps from one call meets another kind of call.
    let mut order: Vec<(usize, usize)> = examples.iter().map(|example| example.size).enumerate().collect();
    order.sort_by_key(|&(test, size)| (tier(size), scatter(scatter(test))));
    order.extend(
        order.iter().copied().filter(|&(_, size)| tier(size) == tier(0)).step_by(TRIED_AGAIN).collect::<Vec<_>>(),
    );
    let longest = examples.iter().map(|example| example.size).max();
    let mut exams = Vec::new();
    for (variant, entrant) in job.variants.iter().enumerate().filter(|(variant, _)| *variant != CONTROL) {
        let (Some(library), None) = (&entrant.library, &entrant.refused) else { continue };
        let candidate = Candidate { name: &entrant.name, library, interface, job };
        let mut exam = Exam { variant, ..Exam::default() };
        if let Some(failure) = candidate.sit(&tests, &order, &mut exam)? {
            exam.contract = candidate.shrink(contract, examples[failure.test], &tests[failure.test], failure)?;
        }
        exam.contract.reach = exam.contract.reach.or(longest.filter(|_| contract.is_cut_short()));
        exams.push(exam);
    }
    Ok(exams)
}
