//! The answer of a sweep: the best choice for each input and overall, and the choices that tie with it.
//!
//! A *choice* is what the engineer sets: a variant, its parameters, and the values of the chosen axes. A *contest* is
//! all the choices on one input.

use super::crossover::{self, Crossover};
use super::figures::{Figure, SPEEDUP, Timings};
use super::stats::Estimate;
use super::verdict::{MUST_RULE_OUT, Scale, Verdict, Weighed, stray};
use crate::record::{BASELINE, CONTROL, CaseRecord, Record, WorkerRecord};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Case, workload_of};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Choice {
    pub(crate) variant: usize,
    /// The values of the chosen axes.
    pub(crate) axes: Case,
}

impl Choice {
    /// Its variant's parameters, then its chosen axes.
    pub(crate) fn settings(&self, record: &Record) -> Case {
        Case(record.variants[self.variant].params.0.clone().into_iter().chain(self.axes.0.clone()).collect())
    }
}

fn is_deciding(worker: &WorkerRecord) -> bool {
    !worker.is_confirming
}

/// All the choices that were timed on one input.
pub(crate) struct Contest<'a> {
    pub(crate) inputs: Case,
    /// One for each combination of the chosen axes.
    pub(crate) cases: Vec<&'a CaseRecord>,
    pub(crate) timings: IndexMap<Choice, Timings<'a>>,
    /// Whether the baseline does the same work in all those cases.
    has_one_baseline: bool,
}

impl<'a> Contest<'a> {
    /// Groups `cases` by their axes other than the `chosen` ones. Inputs on which no variant was timed are left out.
    pub(crate) fn all(record: &Record, cases: &[&'a CaseRecord], chosen: &[String], variants: &[usize]) -> Vec<Self> {
        let baseline = &record.variants[BASELINE];
        let ignores = |axis: &String| {
            workload_of(&record.definition).is_ok_and(|workload| workload.ignores(&baseline.name, axis))
        };
        let has_one_baseline = baseline.kernel.is_none()
            && chosen.iter().filter(|axis| cases.iter().any(|case| case.axes.0.contains_key(*axis))).all(ignores);
        let mut groups: IndexMap<Case, Vec<&CaseRecord>> = IndexMap::new();
        for case in cases {
            groups.entry(case.axes.keeping(|axis| !chosen.contains(axis))).or_default().push(case);
        }
        let contest = |(inputs, cases): (Case, Vec<&'a CaseRecord>)| {
            let mut timings = IndexMap::new();
            for (&variant, case) in variants.iter().flat_map(|variant| cases.iter().map(move |case| (variant, case))) {
                let axes = case.axes.keeping(|axis| chosen.contains(axis));
                timings.extend(case.timings(variant).map(|timed| (Choice { variant, axes }, timed)));
            }
            (!timings.is_empty()).then_some(Self { inputs, cases, timings, has_one_baseline })
        };
        groups.into_iter().filter_map(contest).collect()
    }

    /// The time of one choice over that of another, from the workers that decide.
    pub(super) fn ratio(&self, above: &Choice, below: &Choice) -> Figure {
        let (above, below) = (&self.timings[above], &self.timings[below]);
        // Cases that were timed apart are still each paired with the baseline.
        let is_apart = above.case.index != below.case.index && above.case.workers[0].process.is_none();
        let by_baseline =
            || Some(below.case.figure(below.variant, SPEEDUP)?.over(&above.case.figure(above.variant, SPEEDUP)?));
        (is_apart && self.has_one_baseline)
            .then(by_baseline)
            .flatten()
            .unwrap_or_else(|| above.over(below, &is_deciding))
    }
}

/// How a choice stands beside the best one.
#[derive(Clone)]
pub(crate) struct Standing {
    pub(crate) choice: Choice,
    /// Its time over the best one's.
    pub(crate) lag: Estimate,
    /// Whether the best one is shown to be faster, by more than the threshold. Otherwise the two tie.
    pub(crate) is_behind: bool,
    /// Whether it ties only for lack of samples, as far as can be seen.
    pub(super) is_open: bool,
}

/// The choices on one input, or on average over several: the best first, then those that tie, then the rest.
pub(crate) struct Ranking {
    /// The places of the contests that it covers.
    pub(crate) contests: Vec<usize>,
    pub(crate) standings: Vec<Standing>,
}

impl Ranking {
    /// Ranks the choices that ran in all the contests at `places`. A contest in which none ran that also ran in most of
    /// the others is left out. `rankings` is how many are made alike, any of which could err by chance.
    pub(crate) fn new(record: &Record, all: &[Contest<'_>], places: Vec<usize>, rankings: usize) -> Option<Self> {
        Self::among(record, all, places, rankings, &|_| true)
    }

    /// The same for only some of the choices.
    fn among(
        record: &Record,
        all: &[Contest<'_>],
        mut places: Vec<usize>,
        rankings: usize,
        competes: &dyn Fn(&Choice) -> bool,
    ) -> Option<Self> {
        let mut counts: IndexMap<&Choice, usize> = IndexMap::new();
        places
            .iter()
            .flat_map(|&place| all[place].timings.keys())
            .filter(|choice| competes(choice))
            .for_each(|choice| *counts.entry(choice).or_default() += 1);
        let (&reference, _) = counts.iter().rev().max_by_key(|(_, count)| **count)?;
        places.retain(|&place| all[place].timings.contains_key(reference));
        let contests: Vec<&Contest<'_>> = places.iter().map(|&place| &all[place]).collect();
        let is_in_all = |choice: &&Choice| contests.iter().all(|contest| contest.timings.contains_key(*choice));
        let choices: Vec<&Choice> = counts.into_keys().filter(is_in_all).collect();
        let ratios = |above, below| contests.iter().map(|contest| contest.ratio(above, below)).collect::<Vec<_>>();
        let time = |&choice| Figure::mean(&ratios(choice, reference)).map_or(f64::MAX, |ratio| ratio.value);
        let (best, _) = choices.iter().map(|choice| (*choice, time(choice))).min_by(|a, b| a.1.total_cmp(&b.1))?;

        let lags: Vec<Vec<Figure>> = choices.iter().map(|choice| ratios(choice, best)).collect();
        let cases: Vec<&CaseRecord> = contests.iter().map(|contest| contest.cases[0]).collect();
        let control = cases[0].ratio(CONTROL, BASELINE);
        let scale = Scale { threshold: record.threshold, limit: record.threshold, tests: rankings * choices.len() };
        let stray = stray(&cases);
        let standing = |place: usize| {
            let lag = match &lags[place][..] {
                [only] => {
                    let others = lags.iter().enumerate().filter(|(other, _)| *other != place).map(|(_, lag)| &lag[0]);
                    only.steadied_by(others.chain(&control))
                }
                several => Figure::mean(several)?,
            };
            let is_twin = lag.spread() == 0.0 && lag.value == 1.0;
            let weighed = Weighed::new(lag, if is_twin { 1.0 } else { stray }, scale);
            let is_behind = weighed.verdict == Verdict::Gain;
            let may_be_behind =
                lag.value > 1.0 + scale.threshold || lag.high.ln() > MUST_RULE_OUT * scale.threshold.ln_1p();
            Some(Standing {
                choice: choices[place].clone(),
                lag: weighed.speedup,
                is_behind,
                is_open: !is_behind && may_be_behind,
            })
        };
        let mut standings: Vec<Standing> = (0..choices.len()).filter_map(standing).collect();
        standings.sort_by(|a, b| {
            let class = |standing: &Standing| (standing.choice != *best, standing.is_behind);
            class(a).cmp(&class(b)).then(a.lag.value.total_cmp(&b.lag.value))
        });
        Some(Self { contests: places, standings })
    }

    pub(crate) fn best(&self) -> &Choice {
        &self.standings[0].choice
    }

    /// The best choice, and those that tie with it.
    pub(crate) fn leaders(&self) -> impl Iterator<Item = &Choice> + Clone {
        self.standings.iter().filter(|standing| !standing.is_behind).map(|standing| &standing.choice)
    }

    pub(crate) fn standing(&self, choice: &Choice) -> Option<&Standing> {
        self.standings.iter().find(|standing| standing.choice == *choice)
    }

    /// The fastest choice that is shown to be behind.
    pub(crate) fn runner_up(&self) -> Option<&Standing> {
        self.standings.iter().find(|standing| standing.is_behind)
    }

    /// The fastest variant other than the best choice's.
    pub(crate) fn next_variant(&self) -> Option<usize> {
        self.standings.iter().map(|standing| standing.choice.variant).find(|&variant| variant != self.best().variant)
    }

    /// Whether chance had a part in which choice came first. Those that share one timing are not rivals.
    pub(super) fn best_was_lucky(&self) -> bool {
        self.standings.iter().any(|standing| !standing.is_behind && standing.lag.spread() > 0.0)
    }
}

pub(crate) struct Answer<'a> {
    pub(crate) record: &'a Record,
    pub(crate) contests: Vec<Contest<'a>>,
    /// One for each contest.
    pub(crate) rankings: Vec<Ranking>,
    /// Over the inputs that the sweep itself asked for.
    pub(crate) overall: Option<Ranking>,
    /// The same among the settings of each kernel with parameters that is not the best overall.
    pub(crate) of_kernels: Vec<Ranking>,
    pub(crate) crossovers: Vec<Crossover>,
}

impl<'a> Answer<'a> {
    pub(crate) fn of(record: &'a Record) -> Self {
        let contests = Contest::all(
            record,
            &record.cases.iter().collect::<Vec<_>>(),
            &record.definition.choose,
            &record.competitors(),
        );
        let swept: Vec<usize> =
            (0..contests.len()).filter(|&place| !record.is_refined(contests[place].cases[0])).collect();
        let rank = |place: usize| Ranking::new(record, &contests, vec![place], swept.len()).expect("it has a choice");
        let rankings = (0..contests.len()).map(rank).collect();
        let overall = Ranking::new(record, &contests, swept.clone(), swept.len().min(2));
        let stem = |choice: &Choice| record.variants[choice.variant].stem();
        let tuned: IndexSet<&str> =
            record.variants.iter().filter(|variant| variant.has_params()).map(|variant| variant.stem()).collect();
        let others =
            tuned.into_iter().filter(|&kernel| overall.as_ref().is_some_and(|overall| stem(overall.best()) != kernel));
        let of_kernels = others
            .filter_map(|kernel| Ranking::among(record, &contests, swept.clone(), 1, &|choice| stem(choice) == kernel))
            .collect();
        let mut answer = Self { record, contests, rankings, overall, of_kernels, crossovers: Vec::new() };
        answer.crossovers = crossover::find(&answer);
        answer
    }

    /// The rankings of the inputs that the sweep itself asked for.
    pub(crate) fn swept(&self) -> impl Iterator<Item = (&Contest<'a>, &Ranking)> + Clone {
        self.contests.iter().zip(&self.rankings).filter(|(contest, _)| !self.record.is_refined(contest.cases[0]))
    }

    /// How many times as fast the best choice is as another variant, which is taken at its own best. The best of many
    /// looks better than it is, so this comes from the confirming workers wherever there are some.
    pub(crate) fn speedup_of_best(&self, ranking: &Ranking, over: usize) -> Option<Estimate> {
        let ranked = ranking.standings.iter().map(|standing| &standing.choice).find(|choice| choice.variant == over);
        let in_contest = |&place: &usize| {
            let timings = &self.contests[place].timings;
            let best = &timings[ranking.best()];
            let other = ranked.map_or(best.case, |choice| timings[choice].case).timings(over)?;
            Some(other.paired_over(best, &|worker| worker.is_confirming).unwrap_or_else(|| other.over(best, &|_| true)))
        };
        Figure::mean(&ranking.contests.iter().map(in_contest).collect::<Option<Vec<_>>>()?)
    }

    /// Whether the best choice's figure owes nothing to its having come first.
    pub(crate) fn has_fair_figure(&self, ranking: &Ranking) -> bool {
        let is_confirmed = |&place: &usize| {
            let best = &self.contests[place].timings[ranking.best()];
            best.case.workers.iter().any(|worker| worker.is_confirming && worker.ran(best.variant))
        };
        !ranking.best_was_lucky() || ranking.best().variant == BASELINE || ranking.contests.iter().all(is_confirmed)
    }

    /// The best choice's time or cycles, as they follow from the baseline's and from that speedup.
    pub(crate) fn measure_of_best(&self, ranking: &Ranking, measure: &str) -> Option<f64> {
        let baseline =
            ranking.standings.iter().map(|standing| &standing.choice).find(|choice| choice.variant == BASELINE);
        let fresh = baseline.and_then(|baseline| {
            Some(self.measure(ranking, baseline, measure)? / self.speedup_of_best(ranking, BASELINE)?.value)
        });
        fresh.or_else(|| self.measure(ranking, ranking.best(), measure))
    }

    /// A measure of a choice, as a mean over the ranking's inputs.
    pub(crate) fn measure(&self, ranking: &Ranking, choice: &Choice, measure: &str) -> Option<f64> {
        let cases = ranking.contests.iter().map(|&place| self.contests[place].timings[choice].case);
        super::full_mean(&cases.collect::<Vec<_>>(), choice.variant, measure).map(|mean| mean.value)
    }
}

impl Record {
    /// Whether it is a question about the best of several choices, and not only about one proposed change.
    pub(crate) fn asks_for_best(&self) -> bool {
        let definition = &self.definition;
        let has_many_kernels = definition.proposal.is_none() && self.proposed.len() > 1;
        let has_choices = !definition.choose.is_empty() || definition.refine || !self.params().is_empty();
        self.project.is_none() && (self.proposed.is_empty() || has_many_kernels || has_choices)
    }

    pub(crate) fn floor(&self) -> Option<usize> {
        self.variants.iter().position(|variant| variant.is_floor)
    }
}
