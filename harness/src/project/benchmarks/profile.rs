//! Runs one benchmark under the sampler, apart from the timed runs.

use super::Diff;
use super::observation::observe;
use crate::process::samples::{Counter, Place, Samples, Sampling};
use crate::project::drivers::{Kind, Pace, Wanted};
use anyhow::{Context, Result, anyhow, ensure};
use std::path::{Path, PathBuf};
use std::time::Duration;

impl Diff<'_> {
    /// One turn of a benchmark whose iteration takes about `expected_ns` on this side.
    pub(crate) fn sample(
        &self,
        name: &str,
        side: usize,
        expected_ns: f64,
        pace: Pace,
        counter: Option<Counter>,
    ) -> Result<Samples> {
        let benchmark = self.benchmarks.get(name).context("the builds no longer have it")?;
        let driver = self.pairs[benchmark.pair].drivers[side].as_ref().context("one side lacks it")?;
        let copy = self.copies[side];
        copy.lay_out(0)?;
        copy.sampling
            .replace(Some((Sampling { stretch: driver.stretch(&benchmark.id)?, counter }, Samples::default())));
        let wanted = Wanted { id: benchmark.id.clone(), expected_ns: Some(expected_ns) };
        let turn = driver.open(vec![wanted], pace).turn(&benchmark.id);
        let (_, samples) = copy.sampling.take().expect("it was set");
        turn?.map_err(|failure| anyhow!("{}{}", failure.cause, failure.told()))?;
        ensure!(
            samples.nanoseconds.contains_key(&Place::Waiting),
            "this system does not let a process trace its children, which sampling needs"
        );
        Ok(samples)
    }

    /// Runs these benchmarks once, watched, so that both sides have the untracked data that they read.
    pub(crate) fn share_data(&self, names: &[String]) -> Result<()> {
        for benchmark in names.iter().filter_map(|name| self.benchmarks.get(name)) {
            let pair = &self.pairs[benchmark.pair];
            let mut work = |side: usize| {
                let wanted = vec![Wanted { id: benchmark.id.clone(), expected_ns: None }];
                let driver = pair.drivers[side].as_ref().context("one side lacks it")?;
                Ok(((), driver.open(wanted, Pace::Short(Duration::from_millis(1))).turn(&benchmark.id)?.is_ok()))
            };
            observe(self.copies, &pair.named, &mut work)?;
        }
        Ok(())
    }

    fn kind_of(&self, name: &str) -> Option<Kind> {
        Some(self.pairs[self.benchmarks.get(name)?.pair].drivers.iter().flatten().next()?.kind())
    }

    /// Whether a turn may heed its pace.
    pub(crate) fn can_be_paced(&self, name: &str) -> bool {
        matches!(self.kind_of(name), Some(Kind::Paced | Kind::Unpaced))
    }

    /// The benchmarks whose work a sampled turn of this one holds.
    pub(crate) fn sampled_with(&self, name: &str) -> Vec<&str> {
        let pair = self.benchmarks.get(name).map(|benchmark| benchmark.pair);
        let runs_all = self.kind_of(name) == Some(Kind::Printing);
        let together =
            self.benchmarks.iter().filter(|(listed, other)| *listed == name || runs_all && Some(other.pair) == pair);
        together.map(|(listed, _)| &listed[..]).collect()
    }

    /// Where those of a side's files are kept that the other side lacks, or has otherwise.
    pub(crate) fn changed_files(&self, side: usize) -> Vec<PathBuf> {
        let [build, other] = [side, 1 - side].map(|side| &self.copies[side].side.build);
        build.manifest.changed_from(&other.manifest).into_iter().map(|file| build.tree.join(file)).collect()
    }

    /// Where a file that a side has run is kept, while no side is on the stage.
    pub(crate) fn kept_file(&self, side: usize, path: &Path) -> PathBuf {
        let copy = self.copies[side];
        path.strip_prefix(copy.cache.tree()).map_or(path.into(), |inside| copy.side.build.tree.join(inside))
    }
}
