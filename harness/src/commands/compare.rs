//! `lanebench compare`: speedups from any machines, and times too where the CPU is the same.

use super::exit::Brief;
use super::{Exit, print_result};
use crate::judge::across::{self, Observed};
use crate::judge::answer::{Answer, Choice, Ranking};
use crate::judge::decision::decide;
use crate::judge::labels::{size_groups, varying};
use crate::judge::rule::Ruling;
use crate::judge::stats::Estimate;
use crate::judge::verdict::{Verdict, stray};
use crate::judge::{SPEEDUP, TIME, mean};
use crate::record::{BASELINE, CaseRecord, Record};
use crate::report::chart::{self, Dataset};
use crate::report::opening::findings;
use crate::report::page::{self, Section};
use crate::report::table::Table;
use crate::report::terminal::wrap;
use crate::report::{warnings, write_page};
use crate::store;
use crate::text::{count, label, listed, show_ratio};
use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{CONTROL, Case, Role};
use lanebench_plots::format_number;
use std::collections::HashMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Two or more results folders
    #[arg(value_name = "DIR", required = true, num_args = 2..)]
    folders: Vec<PathBuf>,
    /// Exit 1 if a later folder is shown slower than the first, and 3 if it lacks a case or a loss is not ruled out
    #[arg(long)]
    gate: bool,
    /// Where the page with the answers and the charts goes [default: comparison]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// One experiment in each of the folders that have it.
struct Runs<'a> {
    names: Vec<String>,
    records: Vec<&'a Record>,
    /// Each case of any run, and what each run has for it.
    cases: Vec<(&'a Case, Vec<Option<&'a CaseRecord>>)>,
    varying: Vec<&'a String>,
    competitors: Vec<Vec<usize>>,
}

/// A variant at one size, over the cases in which every run that has it timed it.
struct Shared<'a> {
    variant: &'a str,
    size: String,
    /// For each run, the variant's place and those cases.
    runs: Vec<Option<(usize, Vec<&'a CaseRecord>)>>,
}

impl Shared<'_> {
    fn mean(&self, run: usize, measure: &str) -> Option<Estimate> {
        self.runs[run].as_ref().and_then(|(variant, cases)| mean(cases, *variant, measure))
    }
}

impl<'a> Runs<'a> {
    fn new(names: Vec<String>, records: Vec<&'a Record>) -> Self {
        // An axis that only a later release has does not keep two cases apart.
        let firsts: Vec<_> = records.iter().filter_map(|record| record.cases.first()).collect();
        let axes: Vec<_> = firsts
            .iter()
            .take(1)
            .flat_map(|first| first.axes.0.keys())
            .filter(|axis| firsts.iter().all(|other| other.axes.0.contains_key(*axis)))
            .collect();
        let mut cases = IndexMap::new();
        for (run, record) in records.iter().enumerate() {
            let mut repeats = HashMap::new();
            for case in record.swept_cases() {
                let values: Vec<_> = axes.iter().map(|axis| &case.axes.0[*axis]).collect();
                let repeat = *repeats.entry(values.clone()).and_modify(|seen| *seen += 1).or_insert(0);
                cases.entry((values, repeat)).or_insert_with(|| (&case.axes, vec![None; records.len()])).1[run] =
                    Some(case);
            }
        }
        let cases: Vec<_> = cases.into_values().collect();
        let competitors = records.iter().map(|record| record.competitors()).collect();
        Self { names, records, varying: varying(cases.iter().map(|(case, _)| *case)), cases, competitors }
    }

    fn has_one_cpu(&self) -> bool {
        self.records.iter().all(|record| record.machine.has_cpu_of(&self.records[0].machine))
    }

    fn variants(&self) -> IndexSet<&'a str> {
        self.records
            .iter()
            .flat_map(|record| &record.variants)
            .map(|variant| &variant.name[..])
            .filter(|name| *name != CONTROL)
            .collect()
    }

    fn shared(&self) -> Vec<Shared<'a>> {
        let in_all = self.cases.iter().filter_map(|(_, found)| found.iter().copied().collect::<Option<Vec<_>>>());
        let by_first = IndexMap::<usize, Vec<&CaseRecord>>::from_iter(in_all.map(|cases| (cases[0].index, cases)));
        let mut shared = Vec::new();
        for group in size_groups(self.records[0], &by_first.values().map(|cases| cases[0]).collect::<Vec<_>>()) {
            for variant in self.variants() {
                let has_time = |record: &Record, run: usize, place: usize| {
                    !record.is_ever_wrong(place)
                        && group.cases.iter().any(|case| by_first[&case.index][run].is_timed(place))
                };
                let places = self
                    .records
                    .iter()
                    .enumerate()
                    .map(|(run, record)| record.variant(variant).filter(|&place| has_time(record, run, place)));
                let places: Vec<_> = places.collect();
                let is_timed = |cases: &&Vec<&CaseRecord>| {
                    cases.iter().zip(&places).all(|(case, place)| place.is_none_or(|place| case.is_timed(place)))
                };
                let timed: Vec<_> = group.cases.iter().map(|case| &by_first[&case.index]).filter(is_timed).collect();
                let runs = places
                    .iter()
                    .enumerate()
                    .map(|(run, place)| Some(((*place)?, timed.iter().map(|cases| cases[run]).collect())));
                shared.push(Shared { variant, size: group.label.clone(), runs: runs.collect() });
            }
        }
        shared
    }

    fn label(&self, case: &Case) -> String {
        let words = &self.records[0].definition.words;
        if self.varying.is_empty() {
            label(words, case, case.0.keys().take(1))
        } else {
            label(words, case, self.varying.iter().copied())
        }
    }

    /// A row is its first texts, then one for each run.
    fn table(&self, title: &str, first: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Table {
        Table::new(title, first.iter().copied().chain(self.names.iter().map(String::as_str)), rows)
    }

    fn row(&self, first: &[String], text: impl Fn(usize, &Record) -> Option<String>) -> Vec<String> {
        first
            .iter()
            .cloned()
            .chain(self.records.iter().enumerate().map(|(run, record)| text(run, record).unwrap_or("missing".into())))
            .collect()
    }

    /// The best choice of each run, on the inputs where one run's is shown to be behind in another.
    fn changed_winners(&self, answers: &[Answer<'_>]) -> Vec<Vec<String>> {
        let by_case = |answer: &'_ Answer<'_>| -> HashMap<usize, usize> {
            answer.contests.iter().enumerate().map(|(place, contest)| (contest.cases[0].index, place)).collect()
        };
        let places: Vec<_> = answers.iter().map(by_case).collect();
        let row = |(case, found): &(&Case, Vec<Option<&CaseRecord>>)| {
            let ranking = |run: usize| Some(&answers[run].rankings[*places[run].get(&found[run]?.index)?]);
            let name =
                |run: usize, choice: &Choice| (&self.records[run].variants[choice.variant].name, choice.axes.clone());
            let ranked = || (0..answers.len()).filter_map(|run| Some((run, ranking(run)?)));
            let leads_in =
                |best, (run, ranking): (usize, &Ranking)| ranking.leaders().any(|leader| name(run, leader) == best);
            let agree = ranked().all(|(run, ranking)| ranked().all(|other| leads_in(name(run, ranking.best()), other)));
            let best = |run: usize, _: &Record| ranking(run).map(|ranking| answers[run].name(ranking.best(), ranking));
            (!agree).then(|| self.row(&[self.label(case)], best))
        };
        self.cases.iter().filter_map(row).collect()
    }

    /// The question, each machine's answer, and charts of them all.
    fn section(&self, answers: &[Answer<'_>], tables: Vec<Table>) -> Section {
        let data =
            Dataset::new(&self.names.iter().map(String::as_str).zip(self.records.iter().copied()).collect::<Vec<_>>());
        let on_each = |(answer, machine): (&Answer<'_>, &String)| {
            let findings = findings(&[answer.record]);
            findings.iter().map(|finding| format!("On {machine}: {}.", finding.headline)).collect::<Vec<_>>()
        };
        let best = |(answer, machine): (&Answer<'_>, &String)| {
            answer.overall.as_ref().map(|overall| format!("{} on {machine}", answer.name(overall.best(), overall)))
        };
        let bests: Vec<String> = answers.iter().zip(&data.machines).filter_map(best).collect();
        Section {
            questions: Vec::from_iter(
                Some(self.records[0].definition.question.clone()).filter(|text| !text.is_empty()),
            ),
            headline: format!("{}: the fastest overall is {}", self.records[0].name(), listed(&bests)),
            reasons: answers.iter().zip(&data.machines).flat_map(on_each).collect(),
            charts: chart::all(&data).iter().map(|(_, figure)| figure.to_svg()).collect(),
            folded: tables.into_iter().filter(|table| !table.rows.is_empty()).map(page::shortened).collect(),
            ..Section::default()
        }
    }

    /// What the first run timed and this later one cannot answer for.
    fn add_coverage(&self, run: usize, brief: &mut Brief) {
        let [first, later] = [self.records[0], self.records[run]];
        let place = format!("{}, {}", self.names[run], first.name());
        for variant in (0..later.variants.len()).filter(|&variant| later.is_ever_wrong(variant)) {
            brief.add_wrong(format!("{place}: {} is wrong", later.variants[variant].name));
        }
        for decision in decide(&[later]).iter().filter(|decision| decision.ruling == Ruling::CannotTell) {
            brief.add_missing(format!("{place}: {}", decision.headline()));
        }
        if later.unmeasured().next().is_some() || first.unmeasured().next().is_some() {
            brief.add_missing(format!("{place}: one of the runs is not finished"));
        }
        for (case, found) in &self.cases {
            let Some(before) = found[0] else { continue };
            for &then in self.competitors[0].iter().filter(|&&variant| before.is_timed(variant)) {
                let name = &first.variants[then].name;
                let is_judged =
                    |(after, now): (&CaseRecord, usize)| later.covers(after, now) && first.has_a_say(before, then);
                if !found[run].zip(later.variant(name)).is_some_and(is_judged) {
                    brief.add_missing(format!("{place}: {name} was not judged at {}", self.label(case)));
                }
            }
        }
    }

    /// A later run against the first. A loss must be ruled out on average, and none be shown in any case.
    fn add_verdicts(&self, run: usize, shared: &[Shared<'_>], tests: usize, brief: &mut Brief) {
        let [first, later] = [self.records[0], self.records[run]];
        for common in shared {
            let (Some((then, before)), Some((now, after))) = (&common.runs[0], &common.runs[run]) else { continue };
            let is_judged = |measure: &&str| match *measure {
                _ if first.variants[*then].role == Role::Bound => false,
                TIME => first.machine.has_cpu_of(&later.machine),
                _ => *then != BASELINE && first.variants[BASELINE].name == later.variants[BASELINE].name,
            };
            let have_a_say = |(before, after): &(&CaseRecord, &CaseRecord)| {
                first.has_a_say(before, *then) && later.has_a_say(after, *now)
            };
            let pairs: Vec<_> = before.iter().copied().zip(after.iter().copied()).filter(have_a_say).collect();
            for measure in [SPEEDUP, TIME].into_iter().filter(is_judged) {
                let mut add = |pairs: &[(&CaseRecord, &CaseRecord)], place: &dyn Fn() -> String, is_mean: bool| {
                    let (before, after): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
                    let observe = |cases: &[&CaseRecord], variant| {
                        Some(Observed { figure: mean(cases, variant, measure)?, stray: stray(cases) })
                    };
                    let weigh = if measure == TIME { across::times } else { across::speedups };
                    let weighed = weigh(first, observe(&before, *then)?, observe(&after, *now)?, tests);
                    let text = || {
                        let change = match measure {
                            TIME => first.change(&weighed).at(&place()),
                            _ => format!("has {} of its speedup {}", weighed.speedup.show(), place()),
                        };
                        format!("{}, {}: {} {change}", self.names[run], first.name(), common.variant)
                    };
                    // One case of an unpaired run is too vague to rule a loss out, unless it looks like one.
                    let looks_lost = weighed.speedup.value * (1.0 + weighed.limit) < 1.0;
                    (is_mean || looks_lost || weighed.verdict != Verdict::MayLose)
                        .then(|| brief.add(weighed.verdict, text))
                };
                add(&pairs, &|| format!("on average {}", common.size).trim().into(), true);
                for pair in pairs.iter().filter(|_| pairs.len() > 1) {
                    add(&[*pair], &|| format!("at {}", self.label(&pair.0.axes)), false);
                }
            }
        }
    }

    fn tables(&self, shared: &[Shared<'_>], answers: &[Answer<'_>]) -> Vec<Table> {
        type Fact = fn(&Record) -> String;
        let facts: [(&str, Fact); 4] = [
            ("CPU", |record| record.machine.name()),
            ("commit", |record| record.build.commit.clone()),
            ("baseline", |record| record.variants[0].name.clone()),
            ("input", |record| record.input.clone().unwrap_or(format!("seed {}", record.seed))),
        ];
        let is_baseline = |name: &str| self.records.iter().all(|record| record.variants[BASELINE].name == name);
        let means = |measure: &str, show: &dyn Fn(&Shared<'_>, usize) -> Option<String>| {
            let row = |common: &Shared<'_>| {
                let cases = common.runs.iter().flatten().next().map_or(0, |(_, cases)| cases.len());
                self.row(
                    &[format!("{} {}", count(cases, "case"), common.size).trim().into(), common.variant.into()],
                    |run, _| show(common, run),
                )
            };
            shared.iter().filter(|common| measure == TIME || !is_baseline(common.variant)).map(row).collect::<Vec<_>>()
        };
        let speedups = means(SPEEDUP, &|common, run| Some(show_ratio(common.mean(run, SPEEDUP)?.value)));
        let times = means(TIME, &|common, run| {
            let change = common
                .mean(0, TIME)
                .zip(common.mean(run, TIME))
                .filter(|_| run > 0)
                .map(|(before, after)| format!(" ({:+.0}%)", 100.0 * (after.value / before.value - 1.0)));
            Some(format_number(common.mean(run, TIME)?.value) + &change.unwrap_or_default())
        });
        let winners = self.changed_winners(answers);
        let partial = self.cases.iter().filter(|(_, found)| found.iter().any(Option::is_none));
        let missing =
            partial.map(|(case, found)| self.row(&[self.label(case)], |run, _| found[run].map(|_| "measured".into())));
        let variants: Vec<_> = self.variants().into_iter().filter(|name| !is_baseline(name)).collect();
        let each = self.cases.iter().flat_map(|case| variants.iter().map(move |&name| (case, name))).map(
            |((case, found), name)| {
                self.row(&[self.label(case), name.into()], |run, record| {
                    let case = found[run]?;
                    let variant = record.variant(name)?;
                    Some(case.estimate(variant, SPEEDUP).map_or(case.results[variant].status().into(), Estimate::show))
                })
            },
        );

        let time_title =
            format!("Time in ns per {}; unpaired, so the machine's state moves it too", self.records[0].item);
        let tables = [
            Some(self.table(
                "Runs",
                &[""],
                facts.map(|(fact, text)| self.row(&[fact.into()], |_, record| Some(text(record)))),
            )),
            Some(self.table(
                "Speedup, as a geometric mean over the cases that all runs have",
                &["Over", "Variant"],
                speedups,
            )),
            self.has_one_cpu().then(|| self.table(&time_title, &["Over", "Variant"], times)),
            Some(self.table("Changed winners", &["Case"], winners)),
            Some(self.table("Missing cases", &["Case"], missing)),
            Some(self.table("Speedup in each case", &["Case", "Variant"], each)),
        ];
        tables.into_iter().flatten().collect()
    }
}

pub(crate) fn execute(arguments: &Arguments) -> Result<Exit> {
    let loaded = arguments.folders.iter().map(|folder| store::load_all(folder)).collect::<Result<Vec<_>>>()?;
    let all: Vec<_> = loaded.iter().flatten().map(|(_, record)| record).collect();
    let experiments: IndexSet<&str> = all.iter().map(|record| record.name()).collect();
    ensure!(experiments.len() < all.len(), "these folders have no experiment in common");
    let tests = all.iter().map(|record| record.cases.len() * record.variants.len()).sum();
    let mut lines = warnings::leading(&all);
    let mut brief = Brief::default();
    let mut sections = Vec::new();
    for experiment in experiments {
        lines.push(format!("== {experiment} =="));
        let mut names = Vec::new();
        let mut records = Vec::new();
        for (folder, found) in arguments.folders.iter().zip(&loaded) {
            match found.iter().find(|(_, record)| record.name() == experiment) {
                Some((_, record)) => _ = (names.push(folder.display().to_string()), records.push(record)),
                None => {
                    lines.push(format!("missing from {}", folder.display()));
                    if !records.is_empty() {
                        brief.add_missing(format!("{} lacks {experiment}", folder.display()));
                    }
                }
            }
        }
        if records.len() > 1 {
            let runs = Runs::new(names, records);
            let shared = runs.shared();
            let text = |table: Table| {
                if table.rows.is_empty() { format!("{}: none\n", table.title) } else { table.to_string() }
            };
            let answers: Vec<Answer<'_>> = runs.records.iter().map(|record| Answer::of(record)).collect();
            let tables = runs.tables(&shared, &answers);
            let section = runs.section(&answers, tables.clone());
            lines.extend(section.reasons.iter().flat_map(|reason| wrap(reason, "")).chain([String::new()]));
            lines.extend(tables.into_iter().map(text));
            sections.push(section);
            for run in (1..runs.records.len()).filter(|_| arguments.gate) {
                runs.add_coverage(run, &mut brief);
                runs.add_verdicts(run, &shared, tests, &mut brief);
            }
        }
    }
    let out = arguments.out.clone().unwrap_or("comparison".into());
    match write_page(&out, &page::of_sections(&sections, &warnings::leading(&all))?) {
        Ok(()) => lines.push(format!("Answers and charts: {}", out.join("index.html").display())),
        // Nobody asked for this folder, and a gate must not fail for lack of it.
        Err(error) if arguments.out.is_none() => crate::tell(&format!("the page was not written: {error:#}")),
        Err(error) => return Err(error),
    }
    let printed = print_result(lines.join("\n"));
    if arguments.gate { brief.gate() } else { Exit::Done }.unless(printed)
}
