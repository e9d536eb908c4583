//! Events as callgrind simulates them, for machines without hardware counters.

use crate::measure::launch::{Ending, launch};
use crate::measure::worker::SIMULATED_FUNCTION;
use crate::measure::worker::protocol::Job;
use crate::process::scratch::Scratch;
use anyhow::{Context, Result, bail};
use lanebench_experiments::abi::process::Blame;
use std::collections::HashMap;

/// Instructions, branches, mispredictions and first-level data misses, from one of callgrind's files.
fn parse(text: &str) -> Option<[f64; 4]> {
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name)).map(str::split_whitespace);
    let counts = HashMap::<&str, f64>::from_iter(
        field("events:")?.zip(field("totals:")?.filter_map(|count| count.parse().ok())),
    );
    let sum = |events: &[&str]| events.iter().filter_map(|event| counts.get(event)).sum();
    Some([sum(&["Ir"]), sum(&["Bc", "Bi"]), sum(&["Bcm", "Bim"]), sum(&["D1mr", "D1mw"])])
}

/// The events of one run of each variant of `job` that runs, in their order.
pub(crate) fn simulate(job: &Job, scratch: &Scratch) -> Result<Vec<[f64; 4]>> {
    let folder = tempfile::tempdir_in(scratch.path())?;
    let out = folder.path().join("counts").display().to_string();
    let flags =
        ["valgrind", "--quiet", "--tool=callgrind", "--cache-sim=yes", "--branch-sim=yes", "--collect-atstart=no"]
            .map(String::from);
    // A custom kernel's run is mostly the harness's copying, so only its own function counts.
    let counted = if job.context.custom.is_some() { "lanebench_run" } else { SIMULATED_FUNCTION };
    let added = [
        format!("--toggle-collect={counted}"),
        format!("--zero-before={SIMULATED_FUNCTION}"),
        format!("--dump-after={SIMULATED_FUNCTION}"),
        format!("--callgrind-out-file={out}"),
    ];
    let profiles =
        match launch(job, scratch, &[&flags[..], &added].concat(), None).context("valgrind is not installed")? {
            Ending::Answered(answer) => answer.profiles,
            Ending::Refused(cause) => bail!(cause),
            Ending::Died(death, _) if death.blame == Blame::Instruction => {
                bail!("valgrind does not know one of its instructions, such as AVX-512")
            }
            Ending::Died(death, _) => bail!("under valgrind {}", death.cause),
        };
    let counts = (1..).map_while(|part| parse(&std::fs::read_to_string(format!("{out}.{part}")).ok()?));
    Ok(counts.zip(profiles).map(|(counts, profile)| counts.map(|count| count / profile.work)).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn events_are_summed_by_kind_and_trailing_zeros_may_be_missing() {
        let text = "events: Ir Dr Dw I1mr D1mr D1mw Bc Bcm Bi Bim\nsummary: 1\ntotals: 100 0 0 0 3 4 20 2 5\n";
        assert_eq!(super::parse(text), Some([100.0, 25.0, 2.0, 7.0]));
    }
}
