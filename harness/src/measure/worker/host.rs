//! Where a variant runs: a built-in one in the worker, and a loaded one in a process of its own.

use super::protocol::{Job, Profile};
use super::{profile, stepping};
use anyhow::{Context, Result};
use lanebench_experiments::abi::process::{Death, Line, Process};
use lanebench_experiments::abi::{Interface, Library, Loaded};
use lanebench_experiments::stopwatch::{Instructions, Sample, Sampler, has_helpers};
use lanebench_experiments::{Checked, Refusal, Trial, Variant, cores};
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Question {
    Check,
    Sample(Instructions),
    Profile,
    /// With the case's items.
    Step(usize),
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reply {
    pub(super) sample: Sample,
    pub(super) profile: Profile,
}

fn reply(sampler: &mut Sampler<'_>, question: Question) -> Checked<Reply> {
    Ok(match question {
        Question::Check => Reply { sample: sampler.check()?, ..Reply::default() },
        Question::Sample(instructions) => Reply { sample: sampler.sample(instructions)?, ..Reply::default() },
        Question::Step(items) => Reply { profile: stepping::step(sampler, items)?, ..Reply::default() },
        Question::Profile => Reply { profile: profile::profile(sampler)?, ..Reply::default() },
    })
}

pub(super) enum Host<'a> {
    Here(Sampler<'a>),
    Apart { process: Process, has_helpers: bool, timeout: Duration },
}

/// Runs `serve` in a new process, with a library loaded or the reason why it cannot be.
pub(super) fn with_library(
    library: &Library,
    interface: Interface,
    cores: &[usize],
    serve: impl FnOnce(Line, Checked<Loaded>),
) -> Result<Process> {
    let body = |line: Line| {
        // A threading library counts its cores when it is loaded, and its threads inherit them.
        cores::confine(cores);
        // SAFETY: this process is the library's own, and may die of it.
        serve(line, unsafe { library.load(interface) }.map_err(Refusal::wrong));
    };
    // SAFETY: a worker's only other thread waits for its input to close.
    unsafe { Process::start(body) }.context("cannot start a process for a kernel")
}

/// Readies a loaded kernel for the job's case.
pub(super) fn open_loaded<'a>(trial: &Trial<'a>, variant: &Variant, loaded: Loaded, job: &Job) -> Checked<Sampler<'a>> {
    if !loaded.supports(&job.case, trial.data) {
        return Err(Refusal::Skipped("its lanebench_supports declines this case".into()));
    }
    Ok(Sampler::new((trial.open)(&Variant { code: Some(loaded.code), ..variant.clone() })?, job.shuffle))
}

impl<'a> Host<'a> {
    pub(super) fn here(trial: &Trial<'a>, variant: &Variant, job: &Job) -> Checked<Self> {
        let mut sampler = Sampler::new((trial.open)(variant)?, job.shuffle);
        sampler.has_helpers = trial.is_threaded;
        Ok(Self::Here(sampler))
    }

    /// Its first run has every core. Unless that starts threads or children, it then joins the others on `core`.
    pub(super) fn apart(
        trial: &Trial<'a>,
        variant: &Variant,
        (library, interface): (&Library, Interface),
        job: &Job,
        core: Option<usize>,
        had_helpers: bool,
    ) -> Result<Self> {
        let serve = |line: Line, loaded: Checked<Loaded>| {
            let mut sampler = loaded.and_then(|loaded| open_loaded(trial, variant, loaded, job));
            sampler.iter_mut().for_each(|sampler| sampler.has_helpers = had_helpers);
            line.serve(|question| -> Checked<Reply> {
                let sampler = sampler.as_mut().map_err(|refusal| refusal.clone())?;
                if matches!(question, Question::Sample(_)) && !sampler.has_helpers {
                    cores::confine(core.as_slice());
                }
                let mut reply = reply(sampler, question)?;
                sampler.has_helpers |= reply.sample.cost.had_helpers || has_helpers();
                reply.sample.cost.had_helpers = sampler.has_helpers;
                cores::confine(if sampler.has_helpers { &job.context.cores } else { core.as_slice() });
                Ok(reply)
            })
        };
        Ok(Self::Apart {
            process: with_library(library, interface, &job.context.cores, serve)?,
            has_helpers: had_helpers,
            timeout: job.timeout,
        })
    }

    pub(super) fn ask(&mut self, question: Question) -> Result<Checked<Reply>, Death> {
        let (process, has_helpers, timeout) = match self {
            Self::Here(sampler) => return Ok(reply(sampler, question)),
            Self::Apart { process, has_helpers, timeout } => (process, has_helpers, *timeout),
        };
        // Between its turns its threads must neither work ahead nor slow the others.
        if *has_helpers {
            process.set_frozen(false);
        }
        let runs = match question {
            Question::Sample(instructions) => 1 + u32::from(instructions.warms_up),
            Question::Step(_) => 10,
            _ => 1,
        };
        let reply: Checked<Reply> = process.ask(&question, runs * timeout)?;
        *has_helpers |= reply.as_ref().is_ok_and(|reply| reply.sample.cost.had_helpers);
        if *has_helpers {
            process.set_frozen(true);
        }
        Ok(reply)
    }
}
