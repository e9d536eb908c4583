//! The record of a comparison of two sides, with nothing measured yet.

use super::{NEW, OLD, Project, Side};
use crate::plan::Settings;
use crate::plan::builds::Unit;
use crate::record::{BENCHMARK, CONTROL, DIFF, KernelRecord, ProjectRecord, Record, SideRecord, VariantRecord};
use crate::text::{command_line, file_name, listed};
use anyhow::Result;
use indexmap::IndexMap;
use lanebench_experiments::{Chart, ChartKind, Definition, Filter, Role, Words};
use std::path::Path;

/// The most pairs of a compiler and its flags that are named for one side, and the most files in a remark.
const NAMED: usize = 3;

/// What was found out about one side before any timing.
pub(crate) struct Findings<'a> {
    pub(crate) side: &'a Side,
    /// The compiles that went into its programs.
    pub(crate) units: Vec<&'a Unit>,
    pub(crate) layouts: usize,
}

/// Each compiler with its flags, the most used first.
fn compilers(units: &[&Unit]) -> Vec<String> {
    let mut uses: IndexMap<String, usize> = IndexMap::new();
    for unit in units {
        let flags = if unit.flags.is_empty() { "no optimisation flag".into() } else { unit.flags.join(" ") };
        *uses.entry(format!("{} with {flags}", unit.compiler)).or_default() += 1;
    }
    uses.sort_by(|first, a, second, b| b.cmp(a).then(first.cmp(second)));
    uses.into_keys().take(NAMED).collect()
}

impl Project<'_> {
    /// The words of `lanebench diff` for these sides, with commits for names that may move. With the repository's
    /// `root`, they are fit to be published.
    pub(crate) fn words(&self, sides: [&Side; 2], settings: &Settings, root: Option<&Path>) -> Vec<String> {
        let mut words = vec!["lanebench".into(), "diff".into()];
        words.extend(sides.iter().flat_map(|side| &side.commit).map(|commit| format!("{commit:.12}")));
        words.extend(settings.quick.then(|| "--quick".into()));
        words.extend(self.flags.words(root));
        words.extend(settings.flags().into_iter().flat_map(|(flag, value)| [flag.into(), value]));
        words
    }

    /// How old can be given the benchmarks that only new has.
    fn overlay_remark(&self, sides: [&Side; 2]) -> String {
        let up: std::path::PathBuf = self.here.iter().map(|_| "..").collect();
        let typed = |file: &crate::files::FilePath| {
            file.strip_prefix(&self.here).map_or(up.join(file), Into::into).display().to_string()
        };
        let files: Vec<String> = self.changed_benchmarks(sides).iter().map(typed).collect();
        let files = if files.is_empty() { "and the files that hold them".into() } else { command_line(&files) };
        format!("New adds benchmarks. To time them against the old code, repeat the command with --overlay {files}")
    }

    pub(crate) fn header(
        &self,
        findings: [Findings<'_>; 2],
        benchmarks: &[&String],
        has_added: bool,
        mut remarks: Vec<String>,
        settings: &Settings,
    ) -> Result<Record> {
        let repository = &self.cache.repository;
        let root = &repository.root;
        let sides = findings.each_ref().map(|found| found.side);
        let variant = |place: usize, name: &str, role| {
            let side = sides[place];
            let kernel = KernelRecord {
                revision: side.commit.clone().unwrap_or_default(),
                based_on: if side.commit.is_some() { String::new() } else { repository.work_tree_base() },
                digest: side.digest.clone(),
                placements: findings[place].layouts,
                ..KernelRecord::default()
            };
            VariantRecord { name: name.into(), role, kernel: Some(kernel), ..VariantRecord::default() }
        };
        let side_record = |side: usize| SideRecord {
            subject: repository.subject(sides[side].commit.as_deref().unwrap_or("HEAD")),
            sources: sides[side].digest.clone(),
            compilers: compilers(&findings[side].units),
            build: if self.flags.build_of(OLD) == self.flags.build_of(NEW) {
                String::new()
            } else {
                self.flags.public_name(self.flags.build_of(side), root)
            },
            environment: self
                .flags
                .environment(side)
                .iter()
                .map(|variable| self.flags.public_variable(variable, root))
                .collect(),
        };
        let overlay: Vec<String> = self.overlay()?.iter().map(|path| path.display().to_string()).collect();
        remarks.extend((!overlay.is_empty()).then(|| format!("Old was given new's {}.", listed(&overlay))));
        remarks.extend(has_added.then(|| self.overlay_remark(sides)));
        let old = variant(OLD, "old", Role::Baseline);
        let chart = Chart {
            name: "benchmarks".into(),
            kind: ChartKind::Intervals,
            measure: "speedup".into(),
            ..Chart::default()
        };
        let folder = if self.here.as_os_str().is_empty() {
            String::new()
        } else {
            format!("cd {} && ", command_line(&[self.here.display().to_string()]))
        };
        Ok(Record {
            proposed: vec![CONTROL + 1],
            total_cases: benchmarks.len(),
            item: "iteration".into(),
            project: Some(ProjectRecord {
                repository: file_name(&repository.root),
                sides: [OLD, NEW].map(side_record),
                allows_removed: self.flags.allow_removed,
                accepted: self.flags.accept.iter().copied().collect(),
                run: String::new(),
                remarks,
            }),
            definition: Definition {
                name: DIFF.into(),
                workload: DIFF.into(),
                baseline: old.name.clone(),
                axes: Filter([(BENCHMARK.into(), benchmarks.iter().map(|name| name[..].into()).collect())].into()),
                words: Words([(BENCHMARK.into(), "{}".into())].into()),
                charts: vec![chart],
                ..Definition::default()
            },
            variants: vec![old.clone(), VariantRecord::control(), variant(NEW, "new", Role::Candidate)],
            ..settings.header(folder + &command_line(&self.words(sides, settings, Some(root))))?
        })
    }
}
