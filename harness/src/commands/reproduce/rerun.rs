//! What is to be measured again for the figures of one record, and which of them must be left out.

use super::Arguments;
use crate::note::Stated;
use crate::plan::{Settings, kernel};
use crate::record::{BASELINE, Record};
use crate::text::count;
use anyhow::{Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Choices, Context, Definition, Plan, known_variants, stem, workload_of};

/// Under `--quick`, a figure in the text gets at most so many cases, and a record's charts and tables fill its cases
/// up to the second number.
const QUICK_CASES: [usize; 2] = [2, 8];

pub(super) struct Rerun<'a> {
    pub(super) folder: &'a str,
    pub(super) recorded: &'a Record,
    /// Each with the reason why it is left out, if it is.
    pub(super) figures: Vec<(&'a Stated, Option<String>)>,
    /// For each case of the rerun, its number in the record.
    pub(super) cases: IndexSet<usize>,
    pub(super) plan: Option<(Plan, Settings)>,
}

/// The variants that a figure needs, the baseline first.
fn needed<'s>(record: &'s Record, figure: &'s Stated) -> impl Iterator<Item = &'s str> {
    [&record.variants[BASELINE].name, &figure.claim.variant]
        .into_iter()
        .chain(&figure.claim.over)
        .map(|name| stem(name))
}

/// The record's experiment, with nothing in it but what is measured, and its kernels where they can be found.
fn definition(record: &Record, arguments: &Arguments) -> Result<Definition> {
    ensure!(record.project.is_none(), "it is of a project's own benchmarks; repeat it there with: {}", record.command);
    let brings_its_file = record.definition.custom.is_some() && !record.command.contains("--input");
    ensure!(
        record.input.is_none() || !arguments.input.is_empty() || brings_its_file,
        "it was made on a file; give that with --input"
    );
    ensure!(record.definition.custom.is_none() || arguments.run_kernels.is_some(), "{}", untrusted("its workload"));
    let mut definition =
        Definition { proposal: None, refine: false, ..record.definition.clone().presented_as(&Definition::default()) };
    for code in definition.kernels.iter_mut().chain(definition.custom.as_mut().map(|custom| &mut custom.code)) {
        arguments.run_kernels.iter().for_each(|folder| kernel::anchor(code, folder));
        // A branch may have moved since.
        let built = record
            .variants
            .iter()
            .find(|variant| variant.stem() == code.name)
            .and_then(|variant| variant.kernel.as_ref());
        code.revision = built.map_or(code.revision.clone(), |built| built.revision.clone());
    }
    Ok(definition)
}

fn untrusted(what: &str) -> String {
    format!("{what} is code to compile and run; if you trust it, allow that with --run-kernels")
}

impl<'a> Rerun<'a> {
    /// Its results folder gets a name that is not `taken`.
    pub(super) fn new(
        folder: &'a str,
        recorded: &'a Record,
        figures: Vec<&'a Stated>,
        arguments: &Arguments,
        taken: &[&str],
    ) -> Self {
        let figures = figures.into_iter().map(|figure| (figure, None)).collect();
        let mut rerun = Self { folder, recorded, figures, cases: IndexSet::new(), plan: None };
        if let Err(error) = rerun.plan(arguments, taken) {
            rerun.leave_out(|_| Some(format!("{error:#}")));
        }
        rerun
    }

    fn leave_out(&mut self, cause: impl Fn(&Stated) -> Option<String>) {
        self.figures.iter_mut().filter(|(_, known)| known.is_none()).for_each(|(figure, known)| *known = cause(figure));
    }

    fn kept(&self) -> impl Iterator<Item = &'a Stated> {
        self.figures.iter().filter(|(_, cause)| cause.is_none()).map(|(figure, _)| *figure)
    }

    /// At most `most` of these cases, spread over the half that took the least time.
    fn cheap(&self, cases: &[usize], most: usize) -> Vec<usize> {
        let seconds = |index: &usize| self.recorded.case(*index).map_or(0.0, |case| case.workers[0].seconds);
        let mut sorted = cases.to_vec();
        sorted.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
        sorted.truncate(cases.len().div_ceil(2).max(most));
        sorted.sort_unstable();
        sorted.iter().copied().step_by(sorted.len().div_ceil(most.max(1)).max(1)).take(most).collect()
    }

    fn choose_cases(&self, is_quick: bool) -> IndexSet<usize> {
        let all: IndexSet<usize> = self.kept().flat_map(|figure| figure.cases.iter().copied()).collect();
        if !is_quick {
            return all;
        }
        let mut cases = IndexSet::new();
        let mut wholes: IndexMap<&String, Vec<usize>> = IndexMap::new();
        for figure in self.kept() {
            match &figure.part_of {
                Some(whole) => wholes.entry(whole).or_default().extend(&figure.cases),
                None if figure.cases.iter().any(|case| cases.contains(case)) => {}
                None => cases.extend(self.cheap(&figure.cases, QUICK_CASES[0])),
            }
        }
        let share = (QUICK_CASES[1].saturating_sub(cases.len()) / wholes.len().max(1)).max(1);
        for of_whole in wholes.into_values() {
            cases.extend(self.cheap(&Vec::from_iter(IndexSet::<usize>::from_iter(of_whole)), share));
        }
        cases
    }

    fn plan(&mut self, arguments: &Arguments, taken: &[&str]) -> Result<()> {
        let record = self.recorded;
        let mut definition = definition(record, arguments)?;
        let context = Context {
            seed: record.seed,
            input: arguments.input.clone(),
            build: arguments.build.clone(),
            ..Context::default()
        };
        let settings = Settings::new(context, arguments.quick || record.quick, arguments.limit.max_isa);
        let settings =
            arguments.peers.apply(Settings { threshold: record.threshold, tolerance: record.tolerance, ..settings });
        let known = workload_of(&definition).and_then(|workload| known_variants(&*workload, &definition.kernels));
        let known = known.map_err(|error| anyhow::anyhow!("its experiment cannot be planned: {error}"))?;
        let obstacle = |name: &str| match known.iter().find(|variant| variant.name == name) {
            None => Some(format!("this lanebench has no variant {name}")),
            Some(variant) if variant.is_loaded && variant.peer.is_none() && arguments.run_kernels.is_none() => {
                Some(untrusted(name))
            }
            Some(variant) => settings.obstacle(variant).map(|cause| format!("{name} cannot run: {cause}")),
        };
        let obstacles: IndexMap<&str, Option<String>> =
            record.variants.iter().map(|variant| (variant.stem(), obstacle(variant.stem()))).collect();
        self.leave_out(|figure| needed(record, figure).find_map(|name| obstacles[name].clone()));
        self.cases = self.choose_cases(arguments.quick);
        self.cases.sort_unstable();
        let cases = self.cases.clone();
        self.leave_out(|figure| {
            figure.cases.iter().all(|case| !cases.contains(case)).then(|| "--quick skips its cases".into())
        });
        if self.cases.is_empty() {
            return Ok(());
        }
        definition.variants = self
            .kept()
            .flat_map(|figure| needed(record, figure))
            .collect::<IndexSet<_>>()
            .into_iter()
            .map(String::from)
            .collect();
        definition.kernels.retain(|kernel| definition.variants.contains(&kernel.name));
        let names =
            (1..).map(|number| if number == 1 { record.name().into() } else { format!("{}-{number}", record.name()) });
        definition.name = names.into_iter().find(|name| !taken.contains(&&name[..])).unwrap_or_default();
        let axes = self.cases.iter().filter_map(|&index| Some(record.case(index)?.axes.clone()));
        match Plan::new(definition, &Choices { cases: Some(axes.collect()), ..Choices::default() }, &settings.context) {
            Ok(plan) => self.plan = Some((plan, settings)),
            Err(error) => bail!("its experiment cannot be planned: {error}"),
        }
        Ok(())
    }

    /// What `--dry-run` says of it.
    pub(super) fn intentions(&self) -> Vec<String> {
        let mut causes: IndexMap<&Option<String>, usize> = IndexMap::new();
        self.figures.iter().for_each(|(_, cause)| *causes.entry(cause).or_default() += 1);
        let line = |(cause, figures): (&Option<String>, usize)| match cause {
            None => format!(
                "{}: {} would be rerun in {}.",
                self.folder,
                count(figures, "figure"),
                count(self.cases.len(), "case")
            ),
            Some(cause) => format!("{}: {} would be left out, because {cause}.", self.folder, count(figures, "figure")),
        };
        causes.into_iter().map(line).collect()
    }
}
