//! The record: all that a run measured. Summaries, charts and reports are functions of it alone.

pub(crate) mod bisection;
mod case;
pub(crate) mod explanation;
mod facts;
mod project;

pub(crate) use case::{CaseRecord, Measured, WorkerRecord};
pub(crate) use facts::{Breach, Fact};
pub(crate) use project::{BENCHMARK, ProjectRecord, SideRecord};

use crate::machine::{Build, Machine};
use anyhow::{Result, ensure};
use indexmap::IndexSet;
use lanebench_experiments::{Case, Definition, Filter, Role};
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT_VERSION: u64 = 5;

pub(crate) const DEFAULT_THRESHOLD: f64 = 0.02;
pub(crate) const DEFAULT_TOLERANCE: f64 = 0.05;
/// What either may be.
pub(crate) const FRACTIONS: (f64, f64) = (0.0, 0.5);

fn default_tolerance() -> f64 {
    DEFAULT_TOLERANCE
}

/// A metric of each record in which some variant waits, or has threads or children.
pub(crate) const CPU_TIME: &str = "cpu_ns_per_item";

/// A metric of each record whose samples are whole processes.
pub(crate) const PEAK_MEMORY: &str = "peak_memory_bytes";

/// Why a combination of a kernel's parameters has no times.
pub(crate) const DOES_NOT_COMPILE: &str = "it does not compile";

/// The name and the workload of what `lanebench diff` records.
pub(crate) const DIFF: &str = "diff";

/// Places in [`Record::variants`].
pub(crate) const BASELINE: usize = 0;
pub(crate) const CONTROL: usize = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) format_version: u64,
    pub(crate) command: String,
    pub(crate) seed: u64,
    pub(crate) quick: bool,
    pub(crate) max_isa: String,
    /// The least difference that a verdict calls faster or slower.
    pub(crate) threshold: f64,
    /// The least that counts in a ruling for one case among many.
    #[serde(default = "default_tolerance")]
    pub(crate) tolerance: f64,
    /// The places of the variants that get a ruling.
    #[serde(default)]
    pub(crate) proposed: Vec<usize>,
    /// Whether its variants give no output that could be checked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unchecked: bool,
    /// Whether `--time-limit` ended the sampling.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_cut_short: bool,
    /// Where its cases are a project's own benchmarks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) project: Option<ProjectRecord>,
    /// The input file's name, size and a digest of its end.
    pub(crate) input: Option<String>,
    /// This part, from 1, and how many parts.
    pub(crate) shard: Option<(usize, usize)>,
    /// How many shards the sweep had, if this is a merge that lacks some.
    #[serde(default)]
    pub(crate) merged_from: Option<usize>,
    /// The cases of the whole sweep.
    #[serde(rename = "total_cells")]
    pub(crate) total_cases: usize,
    /// For each of them, the number of its group: the cases that differ only in chosen axes, and so share their workers.
    /// Empty if no axis is chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) groups: Vec<usize>,
    /// The axes that take only whole numbers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) whole_axes: Vec<String>,
    /// How the core's clock rate was found, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) clock: Option<String>,
    pub(crate) item: String,
    pub(crate) machine: Machine,
    pub(crate) build: Build,
    pub(crate) definition: Definition,
    pub(crate) metrics: Vec<String>,
    /// How a custom workload's generator and reference were built.
    #[serde(default)]
    pub(crate) custom: Option<KernelRecord>,
    /// What a reader should know of the whole sweep.
    #[serde(default)]
    pub(crate) notes: Vec<String>,
    /// The baseline, the control, then the others.
    pub(crate) variants: Vec<VariantRecord>,
    #[serde(rename = "cells")]
    pub(crate) cases: Vec<CaseRecord>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct VariantRecord {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// The values of its kernel's parameters, which its name then holds too.
    #[serde(default, skip_serializing_if = "is_empty")]
    pub(crate) params: Case,
    /// Whether it does only the loads and stores that no variant can avoid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_floor: bool,
    #[serde(default)]
    pub(crate) summary: String,
    /// How it was built, if it is a user's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kernel: Option<KernelRecord>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) contract: Option<ContractRecord>,
}

impl VariantRecord {
    pub(crate) fn control() -> Self {
        let summary = "the baseline again, to show how far noise alone moves a figure".into();
        Self { name: lanebench_experiments::CONTROL.into(), role: Role::Control, summary, ..Self::default() }
    }

    /// Its name without the values of its parameters.
    pub(crate) fn stem(&self) -> &str {
        lanebench_experiments::stem(&self.name)
    }

    pub(crate) fn has_params(&self) -> bool {
        !is_empty(&self.params)
    }
}

fn is_empty(params: &Case) -> bool {
    params.0.is_empty()
}

/// How a loaded kernel did on its contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ContractRecord {
    pub(crate) passed: usize,
    /// The examples that it says it does not support.
    pub(crate) declined: usize,
    /// The longest example that it was tried on, if it was too slow for the longer ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reach: Option<usize>,
    /// What it did wrong, on the smallest example that shows it.
    pub(crate) failure: Option<String>,
    /// That example's buffers.
    pub(crate) saved: Vec<String>,
}

/// How a user's code was built. The first three are empty for a ready library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct KernelRecord {
    pub(crate) compiler: String,
    pub(crate) version: String,
    pub(crate) flags: Vec<String>,
    /// The commit that its sources came from, or empty for the work tree.
    pub(crate) revision: String,
    /// For the work tree, the commit that it is based on, if it is in git.
    #[serde(default)]
    pub(crate) based_on: String,
    /// Of every file that the compiler, the linker and the loader read.
    pub(crate) digest: String,
    /// Of its machine code and constants.
    #[serde(default)]
    pub(crate) code: String,
    /// At how many code offsets it was linked. Pass `p` takes number `p % placements`.
    pub(crate) placements: usize,
}

impl Record {
    /// What the analysis relies on, so that an edited record gives an error and no panic.
    pub(crate) fn check(&self) -> Result<()> {
        self.definition.check_file_names()?;
        ensure!(self.variants.len() >= 2, "it lacks its baseline or its control");
        for (name, value) in [("threshold", self.threshold), ("tolerance", self.tolerance)] {
            ensure!((FRACTIONS.0..=FRACTIONS.1).contains(&value), "its {name} must be from 0 to 0.5, not {value:e}");
        }
        ensure!(
            self.shard.is_none_or(|(part, parts)| (1..=parts).contains(&part)),
            "its shard must be I/N with I from 1 to N"
        );
        ensure!(
            self.proposed.iter().all(|&variant| variant < self.variants.len()),
            "it proposes a variant that it lacks"
        );
        ensure!(self.total_cases <= 1 << 20, "it claims too many cases");
        ensure!([0, self.total_cases].contains(&self.groups.len()), "it does not give each case a group");
        for case in &self.cases {
            let has_axes = case.axes.0.keys().eq(self.cases[0].axes.0.keys());

            let is_whole = has_axes && case.is_paired() && case.results.len() == self.variants.len();
            ensure!(is_whole, "case {} is incomplete", case.index);
        }
        Ok(())
    }

    /// A line per case: small, and readable in a diff.
    pub(crate) fn to_json(&self) -> Result<String> {
        let cases = self.cases.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        let header = serde_json::to_string(&self.header())?;
        Ok(format!("{}\n{}\n]}}\n", header.trim_end_matches("]}"), cases.join(",\n")))
    }

    pub(crate) fn header(&self) -> Self {
        Self { cases: Vec::new(), ..self.clone() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.definition.name
    }

    /// Whether the variant is known to run the same bytes as the baseline in this case.
    pub(crate) fn is_same_code(&self, case: &CaseRecord, variant: usize) -> bool {
        let code = |variant: usize| self.variants[variant].kernel.as_ref().map(|kernel| &kernel.code);
        let is_same_kernel = code(variant) == code(BASELINE) && code(variant).is_some_and(|code| !code.is_empty());
        variant > CONTROL && (case.is_same_code || is_same_kernel)
    }

    pub(crate) fn variant(&self, name: &str) -> Option<usize> {
        self.variants.iter().position(|variant| variant.name == name)
    }

    pub(crate) fn case(&self, index: usize) -> Option<&CaseRecord> {
        self.cases.binary_search_by_key(&index, |case| case.index).ok().map(|place| &self.cases[place])
    }

    /// The shard, from 1, that has a case. Groups are dealt out in turn, so that each shard gets some of the slow ones.
    fn shard_of(&self, index: usize, shards: usize) -> usize {
        self.groups.get(index).unwrap_or(&index) % shards + 1
    }

    /// The numbers of this shard's cases.
    pub(crate) fn planned(&self) -> impl Iterator<Item = usize> {
        let (shard, shards) = self.shard.unwrap_or((1, 1));
        (0..self.total_cases).filter(move |&index| self.shard_of(index, shards) == shard)
    }

    /// Whether `--refine` added the case. Those follow the sweep's own, and no mean or ruling covers them.
    pub(crate) fn is_refined(&self, case: &CaseRecord) -> bool {
        case.index >= self.total_cases
    }

    /// The cases that the sweep itself asked for.
    pub(crate) fn swept_cases(&self) -> Vec<&CaseRecord> {
        self.cases.iter().filter(|case| !self.is_refined(case)).collect()
    }

    /// The cases that a filter picks. A refined one counts only if it picks nothing else.
    pub(crate) fn cases_of(&self, filter: &Filter) -> Vec<&CaseRecord> {
        let admitted = self.cases.iter().filter(|case| filter.admits(&case.axes));
        let (refined, swept): (Vec<_>, Vec<_>) = admitted.partition(|case| self.is_refined(case));
        if swept.is_empty() { refined } else { swept }
    }

    /// A case's axes without the chosen ones.
    pub(crate) fn inputs_of(&self, case: &Case) -> Case {
        case.keeping(|axis| !self.definition.choose.contains(axis))
    }

    /// The names of its kernels' parameters.
    pub(crate) fn params(&self) -> IndexSet<&String> {
        self.variants.iter().flat_map(|variant| variant.params.0.keys()).collect()
    }

    pub(crate) fn with_roles(&self, roles: &[Role]) -> Vec<usize> {
        (0..self.variants.len()).filter(|&variant| roles.contains(&self.variants[variant].role)).collect()
    }

    /// What the experiment proposes: the variant that it names, the user's kernels, and those of gated claims.
    pub(crate) fn named_proposals(&self) -> Vec<usize> {
        let named = self.definition.proposal.as_ref().and_then(|proposal| self.variant(&proposal.variant));
        let named = named.filter(|&named| named != BASELINE);
        let is_users =
            |variant: &usize| self.variants[*variant].kernel.is_some() && !self.variants[*variant].has_params();
        let users = self
            .with_roles(&[Role::Candidate])
            .into_iter()
            .filter(|candidate| is_users(candidate) && !named.iter().any(is_users));
        let gated =
            self.definition.claims.iter().filter(|claim| claim.gate).filter_map(|claim| self.variant(&claim.variant));
        users.chain(named).chain(gated).collect::<IndexSet<_>>().into_iter().collect()
    }

    /// Adds a worker's results to its case. Those that it has already change nothing.
    pub(crate) fn absorb(&mut self, part: CaseRecord) {
        for result in &part.results {
            if let Measured::Ok { metrics, cpu_ns, peak_bytes, .. } = result {
                let sampled = [(CPU_TIME, cpu_ns), (PEAK_MEMORY, peak_bytes)];
                let sampled =
                    sampled.iter().filter(|(_, samples)| !samples.is_empty()).map(|(name, _)| name.to_string());
                let counted = metrics.keys().cloned().chain(sampled);
                let unlisted: Vec<String> = counted.filter(|name| !self.metrics.contains(name)).collect();
                self.metrics.extend(unlisted);
            }
        }
        match self.cases.binary_search_by_key(&part.index, |case| case.index) {
            Ok(place) => self.cases[place].absorb(part),
            Err(place) => self.cases.insert(place, part),
        }
    }

    /// The shards, from 1, whose cases a shard or a merge lacks.
    pub(crate) fn missing_shards(&self) -> Vec<usize> {
        let Some(shards) = self.shard.map(|(_, shards)| shards).or(self.merged_from).filter(|&shards| shards > 0)
        else {
            return Vec::new();
        };
        let is_missing = |index: &usize| self.cases.binary_search_by_key(index, |case| case.index).is_err();
        let mut missing = IndexSet::<usize>::from_iter(
            (0..self.total_cases).filter(is_missing).map(|index| self.shard_of(index, shards)),
        );
        missing.sort_unstable();
        missing.into_iter().collect()
    }

    /// What keeps two records from being parts of one sweep, if anything does.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let kernels = |record: &Self| -> Vec<KernelRecord> {
            let all = record.variants.iter().map(|variant| &variant.kernel).chain([&record.custom]).flatten();
            all.map(|kernel| KernelRecord { based_on: String::new(), code: String::new(), ..kernel.clone() }).collect()
        };
        let names =
            |record: &Self| -> Vec<String> { record.variants.iter().map(|variant| variant.name.clone()).collect() };
        // A side whose output is wrong is not timed.
        let accepts_answer = |record: &Self| {
            record.project.iter().any(|project| project.accepted.contains(&Fact::Answer))
                && self.cases.iter().any(|case| case.results.iter().any(Measured::is_wrong))
        };
        let settings = |record: &Self| {
            (record.quick, record.max_isa.clone(), record.threshold, record.tolerance, record.total_cases)
        };
        [
            (self.machine.has_cpu_of(&other.machine), "CPU"),
            (self.build.has_source_of(&other.build), "build"),
            (
                kernels(self) == kernels(other),
                "kernel: its compiler, its flags or a file that it was built from changed",
            ),
            (
                Definition {
                    refine: other.definition.refine,
                    ..self.definition.clone().presented_as(&other.definition)
                } == other.definition
                    && names(self) == names(other),
                "definition",
            ),
            (self.seed == other.seed, "seed"),
            (accepts_answer(self) == accepts_answer(other), "choice of --accept answer, so run it without --resume"),
            (self.input == other.input, "input file"),
            (settings(self) == settings(other), "choice of --quick, --max-isa, --threshold or --tolerance"),
        ]
        .into_iter()
        .find_map(|(is_same, what)| (!is_same).then_some(what))
    }
}
