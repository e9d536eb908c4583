//! Runs each variant once where callgrind counts.

use super::host::open_loaded;
use super::protocol::{Job, Profile};
use lanebench_experiments::abi::Interface;
use lanebench_experiments::stopwatch::Sampler;
use lanebench_experiments::{Audit, Trial, Variant};

/// Callgrind writes its counts after each call of the function of this name.
pub(crate) const SIMULATED_FUNCTION: &str = "lanebench_simulated_run";

/// Returns the run's work.
#[unsafe(no_mangle)]
#[inline(never)]
fn lanebench_simulated_run(sampler: &mut Sampler<'_>) -> f64 {
    sampler.run(0, Audit::Nothing, &mut ()).map_or(1.0, |turn| turn.work)
}

/// Callgrind follows one process, so here a loaded kernel runs in the worker, which then has no other variant.
pub(super) fn simulate(
    trial: &Trial<'_>,
    variants: &[Variant],
    interface: Option<Interface>,
    job: &Job,
) -> anyhow::Result<Vec<Profile>> {
    let mut profiles = Vec::new();
    for (variant, entrant) in variants.iter().zip(&job.variants).filter(|(_, entrant)| entrant.refused.is_none()) {
        let sampler = match entrant.library.as_ref().zip(interface) {
            // SAFETY: it has passed its checks, and nothing here is timed or verified.
            Some((library, interface)) => open_loaded(trial, variant, unsafe { library.load(interface) }?, job),
            None => (trial.open)(variant).map(|runner| Sampler::new(runner, 0)),
        };
        let mut sampler = sampler.map_err(|refusal| anyhow::anyhow!("{refusal:?}"))?;
        let _ = sampler.run(0, Audit::Nothing, &mut ());
        profiles.push(Profile { work: lanebench_simulated_run(&mut sampler), ..Profile::default() });
    }
    Ok(profiles)
}
