//! A decision in one line: the ruling, and its main reason.

use super::places::phrase;
use super::project;
use crate::judge::coverage::Lack;
use crate::judge::decision::{Decision, Effect, Evidence, Scope};
use crate::judge::rule::Ruling;
use crate::judge::verdict::Verdict;
use crate::record::{BASELINE, Fact, PEAK_MEMORY};
use crate::text::{count, show_percent, some_of};
use indexmap::IndexSet;
use lanebench_experiments::{Case, OUTPUT_BYTES, Setting};

/// What a metric is to a reader.
#[derive(PartialEq)]
pub(super) enum Quantity {
    Memory,
    Output,
    Other,
}

impl Evidence<'_> {
    pub(super) fn quantity(&self, metric: &str) -> Quantity {
        let is_table =
            self.proposal.is_some_and(|proposal| proposal.memory == metric) && self.record.definition.custom.is_none();
        match metric {
            OUTPUT_BYTES => Quantity::Output,
            _ if is_table || metric == PEAK_MEMORY => Quantity::Memory,
            _ => Quantity::Other,
        }
    }
}

impl Decision<'_> {
    /// `IMPALA-15427 (batch decoding)`. A project's change needs no name.
    fn subject(&self) -> String {
        let Evidence { record, variant, proposal, .. } = self.evidence[0];
        let named = match (&record.definition.ticket[..], proposal.map(|proposal| &proposal.title[..])) {
            _ if record.project.is_some() => return String::new(),
            (_, None) | ("", Some("")) => {
                return format!("{} (against {})", record.variants[variant].name, record.variants[BASELINE].name);
            }
            (only, Some("")) | ("", Some(only)) => only.into(),
            (ticket, Some(title)) => format!("{ticket} ({title})"),
        };
        phrase(&[&named, if record.input.is_some() { "on your data" } else { "" }])
    }

    /// What makes it a gain, or a loss: `2 of 36 benchmarks are slower`, `it needs less memory`.
    fn grounds(&self, verdict: Verdict) -> String {
        let counting = || self.effects.iter().filter(|effect| effect.verdict() == verdict);
        let by_case = counting().find(|effect| effect.scope == Scope::Case);
        let effect = by_case.or(counting().find(|effect| effect.is_time())).or(counting().next());
        self.ground(effect.expect("the ruling rests on one"))
    }

    fn ground(&self, effect: &Effect<'_>) -> String {
        let is_gain = effect.verdict() == Verdict::Gain;
        let pick = |gain: &'static str, loss: &'static str| if is_gain { gain } else { loss };
        let has_moved = if is_gain { Verdict::is_faster } else { Verdict::is_slower };
        let moved = self.cases().filter(|effect| has_moved(effect.verdict())).count();
        match effect.scope {
            Scope::Case if self.asked() > 1 => {
                format!("{} {}", some_of(moved, self.asked(), self.noun(), ["is", "are"]), pick("faster", "slower"))
            }
            Scope::Case => format!("it {}", self.change(effect).predicate()),
            Scope::Mean => format!("it {} on average", self.change(effect).predicate()),
            Scope::EverySize => format!("it is {} at every size", pick("faster", "slower")),
            Scope::Metric(metric) => match self.evidence[effect.evidence].quantity(metric) {
                Quantity::Memory => {
                    let share = show_percent((1.0 / effect.weighed.speedup.value - 1.0).abs());
                    format!("it needs {share} {} memory", pick("less", "more"))
                }
                Quantity::Output => format!("its output is {}", pick("smaller", "larger")),
                Quantity::Other => format!("its {} is {}", metric.replace('_', " "), pick("better", "worse")),
            },
            Scope::Claim(_) => "it misses a claim".into(),
        }
    }

    /// `faster with 2 million build rows, and slower with 1,000`, if the size alone decides which it is.
    fn by_size(&self) -> Option<String> {
        let moved = |is_moved: fn(Verdict) -> bool| self.cases().filter(move |effect| is_moved(effect.verdict()));
        let evidence = &self.evidence[0];
        let axis = evidence
            .labels
            .axes(evidence.cases.first()?)
            .into_iter()
            .find(|axis| evidence.record.definition.sizes.contains(axis));
        let axis = axis.or(evidence.record.definition.sizes.first())?;
        let span = |is_moved: fn(Verdict) -> bool| {
            let sizes = moved(is_moved)
                .map(|effect| effect.cases[0].axes.0.get(axis)?.number())
                .collect::<Option<Vec<f64>>>()?;
            sizes.iter().copied().reduce(f64::min).zip(sizes.iter().copied().reduce(f64::max))
        };
        let (faster, slower) = (span(Verdict::is_faster)?, span(Verdict::is_slower)?);
        let at = |size: f64| {
            evidence
                .record
                .definition
                .words
                .phrases(&Case([(axis.clone(), Setting::Number(size))].into()), [axis])
                .concat()
        };
        match () {
            _ if slower.1 < faster.0 => {
                Some(format!("faster from {}, and slower up to {}", at(faster.0), at(slower.1)))
            }
            _ if faster.1 < slower.0 => {
                Some(format!("faster up to {}, and slower from {}", at(faster.1), at(slower.0)))
            }
            _ => None,
        }
    }

    /// What is gained and what is lost: `it needs 33% less memory. It is faster in 4 of 42 cases, and slower in 3`.
    fn trade(&self) -> String {
        let [faster, slower] = [Verdict::is_faster, Verdict::is_slower]
            .map(|is_moved| self.cases().filter(|effect| is_moved(effect.verdict())).count());
        if faster == 0 || slower == 0 {
            return format!("{}, but {}", self.grounds(Verdict::Gain), self.grounds(Verdict::Loss));
        }
        let place = |is_moved: fn(Verdict) -> bool, moved: usize| {
            let only = self.cases().find(|effect| is_moved(effect.verdict())).filter(|_| moved == 1);
            only.map_or(format!("in {moved} of {}", count(self.asked(), self.noun())), |effect| self.place(effect))
        };
        let counts = || {
            format!("faster {}, and slower {}", place(Verdict::is_faster, faster), place(Verdict::is_slower, slower))
        };
        let times = self.by_size().unwrap_or_else(counts);
        let is_other =
            |effect: &&Effect<'_>| !effect.is_time() && matches!(effect.verdict(), Verdict::Gain | Verdict::Loss);
        match self.effects.iter().rfind(is_other) {
            Some(effect) => format!("{}. It is {times}", self.ground(effect)),
            None => format!("it is {times}"),
        }
    }

    fn doubt(&self) -> String {
        let missing = || self.unjudged.iter().filter(|case| !case.is_excused);
        let cases = missing().map(|case| (case.evidence, case.index)).collect::<IndexSet<_>>().len();
        let is_of_all = |lack: &Lack<'_>| missing().filter(|case| case.lack == *lack).count() == self.asked();
        let causes: IndexSet<Lack<'_>> = missing().map(|case| case.lack).take(Fact::EVERY.len()).collect();
        let general = causes.into_iter().filter(|lack| lack.has_times() || self.asked() == 1).find(is_of_all);
        let open = self.effects.iter().find(|effect| effect.verdict() == Verdict::MayLose);
        match open.map(|effect| &effect.scope) {
            _ if self.baseline_is_wrong() => "the baseline gives wrong results".into(),
            _ if cases > 0 => general.map_or_else(
                || format!("{} not judged", some_of(cases, self.asked(), self.noun(), ["was", "were"])),
                super::lacks::gist,
            ),
            None => "nothing was timed on both sides".into(),
            Some(Scope::Claim(_)) => "a claim is neither held nor missed".into(),
            Some(Scope::Metric(_)) => "a rise in memory is not ruled out".into(),
            Some(_) => "a slowdown is not ruled out".into(),
        }
    }

    pub(super) fn is_all_same_code(&self) -> bool {
        let is_same = |effect: &Effect<'_>| {
            let evidence = &self.evidence[effect.evidence];
            evidence.record.is_same_code(effect.cases[0], evidence.variant)
        };
        self.cases().next().is_some() && self.cases().all(is_same)
    }

    fn gist(&self) -> String {
        let slower = self.cases().filter(|effect| effect.verdict().is_slower()).count();
        let faster = self.cases().filter(|effect| effect.verdict().is_faster()).count();
        let within_limit = |moved: usize, how: &str| {
            format!("{} {how}, but within the limit", some_of(moved, self.asked(), self.noun(), ["is", "are"]))
        };
        match self.ruling {
            Ruling::DoNotMerge if self.is_wrong => "it fails or gives wrong results".into(),
            Ruling::DoNotMerge => self.grounds(Verdict::Loss),
            Ruling::TradeOff => self.trade(),
            Ruling::Merge if slower > 0 && faster > 0 => format!("{}, but within the limit", self.trade()),
            Ruling::Merge => self.grounds(Verdict::Gain),
            Ruling::CannotTell => self.doubt(),
            Ruling::NoChange if self.is_all_same_code() => "both sides run the same code".into(),
            Ruling::NoChange if slower > 0 => within_limit(slower, "slower"),
            Ruling::NoChange if faster > 0 => within_limit(faster, "faster"),
            Ruling::NoChange => match self.cases().count() {
                0 => "its claims hold".into(),
                1 => "it is neither slower nor faster".into(),
                cases => format!("none of {} is slower or faster", count(cases, self.noun())),
            },
        }
    }

    /// The figure that a rerun could put on the other side of its limit, if the ruling hangs on one.
    pub(crate) fn close_call(&self) -> Option<&Effect<'_>> {
        self.close_calls().next().filter(|_| self.ruling != Ruling::CannotTell)
    }

    /// `Do not merge: 2 of 36 benchmarks are slower at 3fc365c ("Search transitions in order")`
    pub(crate) fn headline(&self) -> String {
        let [ruling, link] = match self.ruling {
            Ruling::Merge => ["Merge", ""],
            Ruling::NoChange => ["No change", "from"],
            Ruling::CannotTell => ["Cannot tell", "whether to merge"],
            Ruling::TradeOff => ["Trade-off", "in"],
            Ruling::DoNotMerge => ["Do not merge", ""],
        };
        let subject = self.subject();
        let opening = phrase(&[ruling, if subject.is_empty() { "" } else { link }, &subject]);
        let is_of_new = self.ruling != Ruling::CannotTell && !self.is_all_same_code();
        let revision = project::place_of_new(self.evidence[0].record).filter(|_| is_of_new);
        let close = if self.close_call().is_some() { ", by a close call" } else { "" };
        format!("{opening}{close}: {}", phrase(&[&self.gist(), &revision.unwrap_or_default()]))
    }
}
