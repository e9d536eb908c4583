//! The reasons for a decision as sentences, for a reader who has never seen lanebench.

use super::caveats;
use super::headline::Quantity;
use super::places::{Stated, phrase, place_of_size};
use super::tables::show_time;
use crate::judge::decision::{Decision, Effect, Evidence, Scope};
use crate::judge::labels::{SizeGroup, size_groups};
use crate::judge::rule::Ruling;
use crate::judge::verdict::{MUST_RULE_OUT, Verdict, Weighed};
use crate::judge::{SPEEDUP, claims, full_mean, mean};
use crate::record::BASELINE;
use crate::text::{count, show_bytes, show_percent, show_ratio, some_of};
use indexmap::IndexMap;
use lanebench_plots::format_number;

/// The most slower cases, and the most faster ones, that get a sentence each.
pub(super) const NAMED: usize = 3;
/// Prior work under this share of the time, as in an uncompressed file, adds nothing to say.
const LEAST_PRIOR_WORK: f64 = 0.005;

fn figure(stated: &Stated<'_>) -> String {
    let record = stated.evidence.record;
    let at = |(group, weighed): &(SizeGroup<'_>, Weighed), text: &str| {
        record.change(weighed).at(&phrase(&[text, &place_of_size(record, group)]))
    };
    let [first, .., last] = &stated.groups[..] else {
        let cases = &stated.groups[0].0.cases;
        let has_prior_work = cases[0].prior_share().is_some_and(|share| share > LEAST_PRIOR_WORK);
        let diluted = cases[0].prior_work.as_ref().filter(|_| has_prior_work).and_then(|[name, metric]| {
            let speedup = mean(cases, stated.evidence.variant, metric)?;
            Some(format!(" With {name} counted, its speedup is {}.", show_ratio(speedup.value)))
        });
        return format!("It {}.{}", at(&stated.groups[0], &stated.text), diluted.unwrap_or_default());
    };
    format!("It {}, and {}.", at(first, &stated.text), at(last, ""))
}

impl Decision<'_> {
    /// `It takes 7% longer with PLAIN strings (5% to 9%): 2.14 ns/row instead of 2 ns/row.`
    fn tell_time(&self, effect: &Effect<'_>) -> String {
        let evidence = &self.evidence[effect.evidence];
        let [before, after] =
            [BASELINE, evidence.variant].map(|variant| show_time(evidence.record, &effect.cases, variant));
        let times = after.zip(before).filter(|_| effect.scope == Scope::Case);
        let times = times.map(|(after, before)| format!(": {after} instead of {before}"));
        format!("It {}{}.", self.change(effect).at(&self.place(effect)), times.unwrap_or_default())
    }

    /// The first few of these cases, and how many are left.
    fn tell_cases<'e>(&self, moved: impl Iterator<Item = &'e Effect<'e>>, how: &str) -> Vec<String> {
        let moved: Vec<_> = moved.collect();
        let rest = moved.len().saturating_sub(NAMED);
        let rest =
            (rest > 0).then(|| format!("It is also {how} in {}.", count(rest, &format!("more {}", self.noun()))));
        moved.iter().take(NAMED).map(|effect| self.tell_time(effect)).chain(rest).collect()
    }

    /// The gains and losses in time, the worst first, and the figures that the experiments ask to have stated.
    fn times(&self, stated: &[Stated<'_>]) -> Vec<String> {
        if self.is_all_same_code() {
            return Vec::new();
        } else if let [only] = &self.cases().collect::<Vec<_>>()[..] {
            let has_own_words = stated.first().is_some_and(|stated| stated.evidence.proposal.is_some());
            return if has_own_words { stated.iter().map(figure).collect() } else { vec![self.tell_time(only)] };
        }
        let is_untold = |effect: &&Effect<'_>| {
            !stated
                .iter()
                .flat_map(|statement| &statement.groups)
                .any(|(_, weighed)| weighed.speedup == effect.weighed.speedup)
        };
        let general = || self.effects.iter().filter(|effect| matches!(effect.scope, Scope::Mean | Scope::EverySize));
        let slower = self.cases().filter(|effect| effect.verdict().is_slower());
        let mut lines = self.tell_cases(slower.clone().filter(is_untold), "slower");
        let general_loss = general().find(|effect| effect.verdict() == Verdict::Loss).filter(is_untold);
        lines.extend(general_loss.map(|loss| self.tell_time(loss)));
        // An experiment's own figures tell of a general gain better than its best cases do.
        let has_highlights = stated.iter().any(|statement| statement.evidence.proposal.is_some());
        if !has_highlights || general().all(|effect| effect.verdict() != Verdict::Gain) {
            let faster = self.cases().rev().filter(|effect| effect.verdict().is_faster());
            lines.extend(self.tell_cases(faster.filter(is_untold), "faster"));
        }
        let figures = stated.iter().map(figure);
        lines.splice(if has_highlights { 0..0 } else { lines.len()..lines.len() }, figures);
        lines
    }

    /// What the limits made of the times.
    fn against_limits(&self) -> Option<String> {
        if let Some(effect) = self.close_call().filter(|effect| effect.is_time()) {
            let Weighed { speedup, limit, .. } = effect.weighed;
            let change = speedup.value.max(1.0 / speedup.value) - 1.0;
            let what = phrase(&["the difference of", &show_percent(change), &self.place(effect)]);
            let side = if change > limit { "over" } else { "under" };
            return Some(format!("Close call: {what} is just {side} the limit of {}.", show_percent(limit)));
        }
        let limit = self.cases().map(|effect| effect.weighed.limit).reduce(f64::max)?;
        let slower = self.cases().filter(|effect| effect.verdict().is_slower()).count();
        let ruled_out = show_percent((1.0 + limit).powf(MUST_RULE_OUT) - 1.0);
        let everywhere = if self.asked() > 1 { format!(" in every {}", self.noun()) } else { String::new() };
        match self.ruling {
            Ruling::Merge | Ruling::NoChange if slower > 0 => Some(format!(
                "{} slower, but by less than the {} at which one alone fails the gate.",
                some_of(slower, self.asked(), self.noun(), ["is", "are"]),
                show_percent(limit)
            )),
            Ruling::NoChange if self.is_all_same_code() => None,
            Ruling::Merge if self.asked() == 1 && self.cases().all(|effect| effect.verdict().is_faster()) => None,
            Ruling::Merge | Ruling::NoChange => {
                Some(format!("A slowdown of {ruled_out} or more is ruled out{everywhere}."))
            }
            _ => None,
        }
    }

    fn tell_metric(&self, effect: &Effect<'_>, metric: &str) -> Option<String> {
        let evidence = &self.evidence[effect.evidence];
        let [before, after] = evidence.both(effect.cases[0], metric)?;
        let share = show_percent((after - before).abs() / before.abs());
        let more = usize::from(after > before);
        let amounts = format!("{} instead of {}", show_bytes(after), show_bytes(before));
        let place = if self.asked() > 1 { self.place_of(evidence, effect.cases[0]) } else { String::new() };
        Some(match evidence.quantity(metric) {
            Quantity::Output => {
                format!("{}: {amounts}.", phrase(&["Its output is", &share, ["smaller", "larger"][more], &place]))
            }
            Quantity::Memory if after >= 2.0 * before && before > 0.0 => {
                format!("{}: {amounts}.", phrase(&["It needs", &show_ratio(after / before), "the memory", &place]))
            }
            Quantity::Memory => {
                format!("{}: {amounts}.", phrase(&["It needs", &share, ["less memory", "more memory"][more], &place]))
            }
            Quantity::Other => {
                let values = format!("is {} instead of {}", format_number(after), format_number(before));
                phrase(&["Its", &metric.replace('_', " "), &values, &place]) + "."
            }
        })
    }

    /// The gains and losses that are not in time. Each metric speaks once in each direction, with its largest change.
    fn other_effects(&self) -> Vec<String> {
        let mut metrics: IndexMap<(Verdict, &str), (f64, Effect<'_>)> = IndexMap::new();
        let mut lines = Vec::new();
        for effect in self.effects.iter().filter(|effect| matches!(effect.verdict(), Verdict::Gain | Verdict::Loss)) {
            let evidence = &self.evidence[effect.evidence];
            match effect.scope {
                Scope::Metric(metric) => {
                    for &case in &effect.cases {
                        let Some([before, after]) = evidence.both(case, metric) else { continue };
                        let found =
                            ((after - before).abs(), Effect { cases: vec![case], scope: Scope::Case, ..*effect });
                        let largest = metrics.entry((effect.verdict(), metric)).or_insert(found.clone());
                        if found.0 > largest.0 {
                            *largest = found;
                        }
                    }
                }
                Scope::Claim(claim) => lines.extend(claims::judge(evidence.record, claim).map(|found| {
                    let name = if claim.text.is_empty() { &claim.measure } else { &claim.text };
                    let measured = claims::show(claim, found.mean.value);
                    format!("It misses the claim \"{name}\": {measured} is {}.", found.standing.name(claim))
                })),
                _ => {}
            }
        }
        metrics.iter().filter_map(|((_, metric), (_, effect))| self.tell_metric(effect, metric)).chain(lines).collect()
    }

    /// The facts behind the ruling, a sentence each.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let stated = Stated::all(self);
        let mut lines = Vec::from_iter(super::lacks::accepted(self));
        lines.extend(caveats::faults(self));
        lines.extend(self.times(&stated));
        lines.extend(self.against_limits());
        lines.extend(self.other_effects());
        lines.extend(caveats::limits(self));
        lines.extend(self.evidence.iter().find_map(setting).into_iter().chain(further(&stated)));
        lines
    }
}

/// Whether another value of a setting that the proposal fixes would be faster, at any size.
fn setting(evidence: &Evidence<'_>) -> Option<String> {
    let mut fixed = evidence.proposal?.filter.0.iter();
    let (axis, proposed) =
        fixed.find_map(|(axis, values)| Some((axis, values.first().filter(|_| values.len() == 1)?)))?;
    // Where the axis is a choice, the sweep's answer says more.
    let record = Some(evidence.record).filter(|record| !record.definition.choose.contains(axis))?;
    let mut rivals = Vec::new();
    for group in size_groups(record, &record.swept_cases()) {
        let with =
            |value| group.cases.iter().copied().filter(|case| case.axes.0.get(axis) == Some(value)).collect::<Vec<_>>();
        let at = |value| mean(&with(value), evidence.variant, SPEEDUP);
        let name = |value| record.definition.words.phrases(&with(value)[0].axes, [axis]).concat();
        let others = record.definition.axes.0.get(axis)?.iter().filter(|value| *value != proposed);
        rivals.extend(others.filter_map(|value| {
            Some((at(value)?.over(at(proposed)?), name(value), name(proposed), place_of_size(record, &group)))
        }));
    }
    rivals.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
    let weigh = |speedup| Weighed::new(speedup, 1.0, record.scale_of_means(rivals.len()));
    Some(match rivals.iter().rfind(|rival| weigh(rival.0).verdict == Verdict::Gain) {
        Some((gain, name, proposed, size)) => {
            format!("With {name} instead of {proposed}, it {}.", record.change(&weigh(*gain)).at(size))
        }
        None => format!("No other setting that was tried is faster than {}.", rivals.first()?.2),
    })
}

/// The first of the proposal's further variants that beats it and the baseline, on the first figure's cases.
fn further(stated: &[Stated<'_>]) -> Option<String> {
    let first = stated.first()?;
    let record = first.evidence.record;
    let (group, proposed) = first.groups.last()?;
    let timed = |name: &String| {
        let variant = record.variant(name).filter(|&variant| !record.is_ever_wrong(variant))?;
        full_mean(&group.cases, variant, SPEEDUP).filter(|speedup| speedup.value > proposed.speedup.value)?;
        let weighed = record.weigh(&group.cases, variant).filter(|weighed| weighed.verdict.is_faster())?;
        let place = phrase(&[&first.text, &place_of_size(record, group)]);
        Some(format!("The variant {name} does better still: it {}.", record.change(&weighed).at(&place)))
    };
    first.evidence.proposal?.further.iter().find_map(timed)
}
