//! A decision as sentences, for a reader who has never seen lanebench.

use super::caveats;
use super::stated::{Stated, noun, phrase, place_of_case, place_of_experiment, place_of_size};
use crate::judge::claims;
use crate::judge::decision::{Decision, Effect, Evidence, Scope};
use crate::judge::labels::{SizeGroup, size_groups};
use crate::judge::rule::Ruling;
use crate::judge::stats::{Estimate, Verdict};
use crate::judge::{SPEEDUP, full_mean, mean};
use crate::record::{BASELINE, Record};
use crate::text::{count, in_words, listed, show_ratio, show_setting};
use lanebench_experiments::{BUILT_IN, Definition, OUTPUT_BYTES};
use lanebench_plots::format_number;

/// The most cases that a sentence names.
const NAMED: usize = 3;

/// `1.50x as fast at 4% NULLs (1.44 to 1.56)`
fn as_fast(speedup: Estimate, place: &str) -> String {
    phrase(&[&speedup.show_value(), "as fast", place, &speedup.show_interval()])
}

fn figure(stated: &Stated<'_>) -> String {
    let [(first, at_first), .., (last, at_last)] = &stated.groups[..] else {
        let (SizeGroup { cases, .. }, speedup) = &stated.groups[0];
        // Prior work that takes no time, as in an uncompressed file, adds nothing to say.
        let prior_work =
            cases[0].prior_work.as_ref().filter(|_| cases[0].prior_share().is_some_and(|share| share > 0.005));
        let diluted = prior_work.and_then(|[name, metric]| {
            Some(format!(
                ", or {} with {name} counted",
                show_ratio(mean(cases, stated.evidence.variant, metric)?.value)
            ))
        });
        return format!("It is {}{}.", as_fast(*speedup, &stated.text), diluted.unwrap_or_default());
    };
    let first = as_fast(*at_first, &phrase(&[&stated.text, &place_of_size(first)]));
    format!("It is {first}, and {} {} {}.", at_last.show_value(), place_of_size(last), at_last.show_interval())
}

fn bytes(bytes: f64) -> String {
    match bytes {
        1e9.. => format!("{:.0} MB", bytes / 1e6),
        1e5.. => format!("{} MB", format_number(bytes / 1e6)),
        _ => format!("{bytes:.0} bytes"),
    }
}

impl Decision<'_> {
    /// `IMPALA-15427, batch decoding`, with how much of a ticket's evidence it rests on unless that is all.
    fn subject(&self) -> String {
        let Evidence { record, variant, proposal, .. } = self.evidence[0];
        let ticket = &record.definition.ticket;
        let mut parts: Vec<String> =
            proposal.iter().flat_map(|own| [ticket, &own.title]).filter(|text| !text.is_empty()).cloned().collect();
        if parts.is_empty() {
            return format!("{} over {}", record.variants[variant].name, record.variants[BASELINE].name);
        }
        let bears_on_it =
            |own: &Definition| own.ticket == *ticket && own.proposal.is_some() && !own.workload.ends_with("file");
        let all: Vec<Definition> =
            BUILT_IN.iter().filter_map(|(name, _)| Definition::built_in(name).ok()).filter(bears_on_it).collect();
        let ran =
            all.iter().filter(|own| self.evidence.iter().any(|evidence| evidence.record.name() == own.name)).count();
        if record.input.is_some() {
            parts.push("on your data".into());
        } else if !ticket.is_empty() && (1..all.len()).contains(&ran) {
            parts.push(format!("on {ran} of its {} experiments", all.len()));
        }
        parts.join(", ")
    }

    /// `IMPALA-15427, batch decoding: merge`
    pub(crate) fn headline(&self) -> String {
        let is_slower = |effect: &Effect<'_>| effect.finding.is_loss && effect.is_time();
        let ruling = match self.ruling {
            Ruling::Merge => "merge",
            Ruling::NoChange => "no change",
            Ruling::CannotTell => "cannot tell",
            Ruling::TradeOff => "a trade-off",
            Ruling::DoNotMerge if self.is_wrong => "do not merge; it is wrong",
            Ruling::DoNotMerge if self.effects.iter().any(is_slower) => "do not merge; it is slower",
            Ruling::DoNotMerge => "do not merge",
        };
        format!("{}: {ruling}", self.subject())
    }

    /// Where an effect on time lies.
    pub(super) fn place(&self, effect: &Effect<'_>) -> String {
        let own = &self.evidence[effect.evidence];
        let group = || {
            size_groups(own.record, &own.cases)
                .into_iter()
                .find(|group| group.cases.iter().any(|case| case.index == effect.cases[0].index))
        };
        let place = match effect.scope {
            Scope::EverySize => "at every size".into(),
            _ if effect.cases.len() == 1 => place_of_case(own.record, effect.cases[0]),
            _ => phrase(&["on average", &group().map(|group| place_of_size(&group)).unwrap_or_default()]),
        };
        phrase(&[&place, &place_of_experiment(self, own)])
    }

    fn name_cases(&self, effects: &[&Effect<'_>]) -> String {
        let named =
            effects.iter().take(NAMED).map(|effect| format!("{} {}", effect.speedup.show_value(), self.place(effect)));
        let rest = (effects.len() > NAMED).then(|| format!("and {} more", effects.len() - NAMED));
        named.chain(rest).collect::<Vec<_>>().join("; ")
    }

    /// The gains and losses in time that the stated figures leave unsaid.
    fn changes(&self, stated: &[Stated<'_>]) -> Vec<String> {
        let total = self.cases().count();
        let all = count(total, noun(self.evidence[0].record));
        let general = || self.effects.iter().filter(|effect| matches!(effect.scope, Scope::Mean | Scope::EverySize));
        let is_stated = |effect: &Effect<'_>| {
            stated.iter().flat_map(|own| &own.groups).any(|(_, speedup)| *speedup == effect.speedup)
        };
        let mut lines = Vec::new();
        if let Some(loss) =
            general().find(|effect| effect.finding.is_loss).filter(|effect| !is_stated(effect) && total > 1)
        {
            lines.push(format!("It is slower {}: {}.", self.place(loss), loss.speedup.show()));
        }
        let gains: Vec<_> = self
            .cases()
            .rev()
            .filter(|effect| effect.finding.is_gain || self.moved(effect) == Some(Verdict::Faster))
            .collect();
        if total > 1
            && !gains.is_empty()
            && (self.evidence[0].record.is_diff() || !general().any(|effect| effect.finding.is_gain))
        {
            lines.push(format!("It is faster in {} of {all}: {}.", gains.len(), self.name_cases(&gains)));
        }
        let slower =
            self.cases().filter(|effect| effect.finding.is_loss || self.moved(effect) == Some(Verdict::Slower));
        let (large, small): (Vec<_>, Vec<_>) = slower.filter(|_| total > 1).partition(|effect| effect.finding.is_loss);
        if !large.is_empty() {
            lines.push(format!("It is slower in {} of {all}: {}.", large.len(), self.name_cases(&large)));
        }
        if !small.is_empty() {
            let tolerance = format_number(100.0 * self.evidence[0].record.tolerance);
            let which =
                if large.is_empty() { format!("{} of {all}", small.len()) } else { format!("{} more", small.len()) };
            lines.push(format!(
                "It is a little slower in {which}, not clearly past the {tolerance}% that one alone may lose: {}.",
                self.name_cases(&small)
            ));
        }
        if total > 1 && large.is_empty() && small.is_empty() && matches!(self.ruling, Ruling::Merge | Ruling::NoChange)
        {
            lines.push(format!("None of the {all} is shown slower."));
        }
        lines
    }

    /// An effect that is not a time.
    fn counted(&self, effect: &Effect<'_>) -> Option<String> {
        let own = &self.evidence[effect.evidence];
        let is_news = effect.finding.is_gain || effect.finding.is_loss;
        match effect.scope {
            Scope::Metric(metric) if is_news => {
                let values = effect.cases.iter().filter_map(|&case| Some((case, own.both(case, metric)?)));
                let change = |[before, after]: [f64; 2]| (after - before).abs();
                let (case, [before, after]) = values.max_by(|a, b| change(a.1).total_cmp(&change(b.1)))?;
                let share = format_number(100.0 * (after - before).abs() / before.abs());
                let place = if own.record.cases.len() > 1 { place_of_case(own.record, case) } else { String::new() };
                let more = usize::from(after > before);
                let is_memory = own.proposal.is_some_and(|proposal| proposal.memory == metric)
                    && own.record.definition.custom.is_none();
                let sentence = match metric {
                    OUTPUT_BYTES => format!(
                        "Its output is {share}% {}: {} instead of {}",
                        ["smaller", "larger"][more],
                        bytes(after),
                        bytes(before)
                    ),
                    _ if is_memory => format!(
                        "It takes {share}% {} memory: {} instead of {}",
                        ["less", "more"][more],
                        bytes(after),
                        bytes(before)
                    ),
                    _ => format!(
                        "Its {} is {} instead of {}",
                        metric.replace('_', " "),
                        format_number(after),
                        format_number(before)
                    ),
                };
                Some(phrase(&[&sentence, &place]) + ".")
            }
            Scope::Setup => Some(format!(
                "Its set-up reads the input and is not timed. With that counted, it is {} as fast.",
                effect.speedup.show_value()
            )),
            Scope::Claim(claim) if is_news => {
                let found = claims::judge(own.record, claim)?;
                let name = if claim.text.is_empty() { &claim.measure } else { &claim.text };
                Some(format!(
                    "It misses the claim \"{name}\": {} is {}.",
                    claims::show(claim, found.mean.value),
                    found.outcome.name(claim)
                ))
            }
            _ => None,
        }
    }

    /// The facts behind the ruling, a sentence each.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let stated = Stated::all(self);
        let mut lines = caveats::faults(self);
        lines.extend(stated.iter().map(figure));
        lines.extend(self.changes(&stated));
        if self.ruling == Ruling::NoChange {
            let threshold = format_number(100.0 * self.evidence[0].record.threshold);
            lines.push(format!("No gain beyond {threshold}% is shown, and a loss that matters is ruled out."));
        }
        // Of several experiments that count the same, the first speaks.
        let mut counted: Vec<&Effect<'_>> = self.effects.iter().filter(|effect| !effect.is_time()).collect();
        counted.sort_by_key(|effect| (!effect.finding.is_loss, effect.evidence));
        counted.dedup_by_key(|effect| (effect.scope.clone(), effect.finding));
        lines.extend(counted.into_iter().filter_map(|effect| self.counted(effect)));
        lines.extend(caveats::limits(self));
        lines.extend(self.evidence.iter().find_map(setting).into_iter().chain(further(&stated)));
        lines
    }
}

/// Whether another value of a setting that the proposal fixes would be faster, at any size.
fn setting(evidence: &Evidence<'_>) -> Option<String> {
    let (axis, own) = evidence
        .proposal?
        .filter
        .0
        .iter()
        .find_map(|(axis, values)| Some((axis, values.first().filter(|_| values.len() == 1)?)))?;
    let record = evidence.record;
    let mut rivals = Vec::new();
    for group in size_groups(record, &record.cases.iter().collect::<Vec<_>>()) {
        let with =
            |value| group.cases.iter().copied().filter(|case| case.axes.0.get(axis) == Some(value)).collect::<Vec<_>>();
        let at = |value| mean(&with(value), evidence.variant, SPEEDUP);
        let others = record.definition.axes.0.get(axis)?.iter().filter(|value| *value != own);
        rivals.extend(others.filter_map(|value| {
            Some((at(value)?.over(at(own)?), in_words(&with(value)[0].axes, [axis]), place_of_size(&group)))
        }));
    }
    rivals.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
    let (worst, worst_name, _) = rivals.first()?;
    let own = show_setting(axis, own);
    Some(match rivals.iter().rfind(|rival| rival.0.among(rivals.len()).verdict(record.threshold) == Verdict::Faster) {
        Some((gain, name, size)) => {
            phrase(&[&format!("With {name} instead of {own}, it would be {} as fast", show_ratio(gain.value)), size])
                + "."
        }
        None => format!(
            "No other number of {} is faster than {own}; with {worst_name} it keeps {} of its speed.",
            axis.replace('_', " "),
            show_ratio(worst.value)
        ),
    })
}

/// The first of the proposal's further variants that beats it and the baseline, on the first figure's cases.
fn further(stated: &[Stated<'_>]) -> Option<String> {
    let first = stated.first()?;
    let record = first.evidence.record;
    let (group, proposed) = first.groups.last()?;
    let timed = |name: &String| {
        let variant = record.variant(name).filter(|&variant| !record.is_ever_wrong(variant))?;
        let speedup =
            full_mean(&group.cases, variant, SPEEDUP).filter(|speedup| speedup.value > proposed.value.max(1.0))?;
        Some(format!(
            "The variant {name} does better still: it is {}.",
            as_fast(speedup, &phrase(&[&first.text, &place_of_size(group)]))
        ))
    };
    first.evidence.proposal?.further.iter().find_map(timed)
}

/// What stands for a decision where an experiment proposes nothing: its fastest variant.
pub(crate) fn comparison(record: &Record) -> String {
    let groups = size_groups(record, &record.cases.iter().collect::<Vec<_>>());
    let best = |group: &SizeGroup<'_>| {
        let variants = record.competitors().into_iter().filter(|&variant| variant != BASELINE);
        let means = variants.filter_map(|variant| Some((variant, full_mean(&group.cases, variant, SPEEDUP)?)));
        let (variant, speedup) = means.max_by(|a, b| a.1.value.total_cmp(&b.1.value))?;
        let average = (group.cases.len() > 1).then(|| format!("on average over {}", count(group.cases.len(), "case")));
        let place = phrase(&[&place_of_size(group), &average.unwrap_or_default()]);
        Some(format!("{}, {}", record.variants[variant].name, as_fast(speedup, &place)))
    };
    let found: Vec<String> =
        groups.first().into_iter().chain(groups.get(1..).and_then(<[_]>::last)).filter_map(best).collect();
    if found.is_empty() {
        let cause = record.cases.iter().flat_map(|case| &case.results).find_map(|result| result.reason());
        return format!(
            "{}: no variant was timed beside the baseline in every case{}",
            record.name(),
            cause.map(|cause| format!(": {cause}")).unwrap_or_default()
        );
    }
    format!("{}: the fastest beside {} is {}", record.name(), record.variants[BASELINE].name, listed(&found))
}
