//! Gathers all that bears on one proposal, over one record or several, and puts it to the rule.

use super::claims::{self, Standing};
use super::coverage::Lack;
use super::labels::{Labels, size_groups};
use super::rule::{Grounds, Ruling};
use super::stats::{Estimate, average};
use super::verdict::{Scale, Verdict, Weighed};
use crate::record::{BASELINE, CaseRecord, PEAK_MEMORY, Record};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::{Claim, OUTPUT_BYTES, Proposal};

/// A process's peak of memory moves by about this many bytes with its libraries and its stack alone.
const LEAST_MEMORY_CHANGE: f64 = (4 << 20) as f64;

/// A proposal in one record.
#[derive(Clone)]
pub(crate) struct Evidence<'a> {
    pub(crate) record: &'a Record,
    pub(crate) variant: usize,
    pub(crate) labels: Labels<'a>,
    /// What the experiment says of it, if it names it.
    pub(crate) proposal: Option<&'a Proposal>,
    /// The cases that have its settings.
    pub(crate) asked: Vec<&'a CaseRecord>,
    /// Those of them whose times have a say.
    pub(crate) cases: Vec<&'a CaseRecord>,
}

impl<'a> Evidence<'a> {
    fn new(record: &'a Record, variant: usize) -> Self {
        let proposal =
            record.definition.proposal.as_ref().filter(|proposal| proposal.variant == record.variants[variant].name);
        let mut asked = record.swept_cases();
        // Where `--set` has replaced the proposal's own settings, those that ran are judged.
        if let Some(proposal) = proposal.filter(|proposal| asked.iter().any(|case| proposal.filter.admits(&case.axes)))
        {
            asked.retain(|case| proposal.filter.admits(&case.axes));
        }
        let has_a_say = |case: &&CaseRecord| {
            let is_known = record.is_same_code(case, variant) && case.is_timed(variant) && case.is_timed(BASELINE);
            variant != BASELINE && (is_known || record.has_a_say(case, variant))
        };
        let cases = asked.iter().copied().filter(has_a_say).collect();
        Self { record, variant, labels: Labels::new(record), proposal, asked, cases }
    }

    /// The baseline's value of a metric, and the proposal's.
    pub(crate) fn both(&self, case: &CaseRecord, metric: &str) -> Option<[f64; 2]> {
        Some([case.estimate(BASELINE, metric)?.value, case.estimate(self.variant, metric)?.value])
    }

    /// The cases in which the code differs, or may.
    fn changed_cases(&self) -> Vec<&'a CaseRecord> {
        self.cases.iter().copied().filter(|case| !self.record.is_same_code(case, self.variant)).collect()
    }

    /// The metrics that count in a ruling, each with whether less is better.
    fn counted_metrics(&self) -> IndexMap<&'a str, bool> {
        let custom = self.record.definition.custom.iter();
        let less = custom
            .clone()
            .flat_map(|custom| &custom.lower_is_better)
            .chain(self.proposal.map(|proposal| &proposal.memory));
        let more = custom.flat_map(|custom| &custom.higher_is_better);
        let named = less.map(|name| (&name[..], true)).chain(more.map(|name| (&name[..], false)));
        [(OUTPUT_BYTES, true)].into_iter().chain(named).collect()
    }
}

/// What an effect is of.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scope<'a> {
    /// The time of one case.
    Case,
    /// The mean time over the cases of one size.
    Mean,
    /// The time at all the sizes, each by itself.
    EverySize,
    /// A figure that is not a time. Its speedup is how many times better it has become.
    Metric(&'a str),
    Claim(&'a Claim),
}

/// One thing that the rule weighs.
#[derive(Clone)]
pub(crate) struct Effect<'a> {
    /// Its place in [`Decision::evidence`].
    pub(crate) evidence: usize,
    pub(crate) scope: Scope<'a>,
    pub(crate) cases: Vec<&'a CaseRecord>,
    pub(crate) weighed: Weighed,
}

impl Effect<'_> {
    pub(crate) fn is_time(&self) -> bool {
        matches!(self.scope, Scope::Case | Scope::Mean | Scope::EverySize)
    }

    pub(crate) fn verdict(&self) -> Verdict {
        self.weighed.verdict
    }

    /// Whether it has this verdict, and a rerun would give it again.
    pub(crate) fn is_firmly(&self, verdict: Verdict) -> bool {
        self.verdict() == verdict && !self.weighed.is_near_limit
    }
}

/// One thing that a case lacks to support a pass.
pub(crate) struct Unjudged<'a> {
    /// Its place in [`Decision::evidence`].
    pub(crate) evidence: usize,
    /// Its number in the sweep.
    pub(crate) index: usize,
    pub(crate) lack: Lack<'a>,
    /// Whether a pass may do without it.
    pub(crate) is_excused: bool,
}

pub(crate) struct Decision<'a> {
    /// The ticket, or else the variant's name.
    pub(crate) proposal: &'a str,
    pub(crate) evidence: Vec<Evidence<'a>>,
    /// The worst first.
    pub(crate) effects: Vec<Effect<'a>>,
    pub(crate) unjudged: Vec<Unjudged<'a>>,
    /// It is wrong somewhere that the baseline is not.
    pub(crate) is_wrong: bool,
    pub(crate) ruling: Ruling,
}

fn time_effects<'a>(place: usize, tried: &Evidence<'a>) -> Vec<Effect<'a>> {
    let record = tried.record;
    let effect = |scope, cases: &[&'a CaseRecord], scale| {
        let weighed = record.weigh_on(cases, tried.variant, scale).expect("each case has a speedup");
        Effect { evidence: place, scope, cases: cases.to_vec(), weighed }
    };
    let mut effects: Vec<_> =
        tried.cases.iter().map(|&case| effect(Scope::Case, &[case], record.scale_of_cases())).collect();
    let changed = tried.changed_cases();
    let groups = size_groups(record, &changed);
    let means: Vec<_> =
        groups.iter().map(|group| effect(Scope::Mean, &group.cases, record.scale_of_means(groups.len()))).collect();
    if let [_, _, ..] = &means[..] {
        // No mean is taken over sizes, but what holds at each of them is as general. The weakest of them speaks.
        let by_verdict = |mean: &&Effect<'_>| (mean.verdict(), mean.weighed.speedup.value.to_bits());
        let best = means.iter().max_by_key(by_verdict).filter(|best| best.verdict() <= Verdict::MayLose);
        let worst = means.iter().min_by_key(by_verdict).filter(|worst| worst.verdict() >= Verdict::MayGain);
        let weakest = best.or(worst).map(|mean| mean.weighed);
        effects.extend(weakest.map(|weighed| Effect {
            evidence: place,
            scope: Scope::EverySize,
            cases: changed,
            weighed,
        }));
    }
    effects.extend(means.into_iter().filter(|mean| mean.cases.len() > 1));
    effects
}

/// Figures that are counted, and so have no interval: one effect for each case that changed, and one for their mean.
fn counted_effects<'a>(place: usize, tried: &Evidence<'a>) -> Vec<Effect<'a>> {
    let record = tried.record;
    let mut effects = Vec::new();
    for (metric, less_is_better) in tried.counted_metrics() {
        let log_gain = |&case: &&'a CaseRecord| {
            let [before, after] = tried.both(case, metric)?;
            // As a ratio that stays finite, whatever the signs and the zeros.
            let change = (after - before).abs();
            let growth = (change / before.abs().min(after.abs()).max(1e-3 * change).max(f64::MIN_POSITIVE)).ln_1p();
            Some((case, if (after < before) == less_is_better { growth } else { -growth }))
        };
        let (cases, logs): (Vec<&CaseRecord>, Vec<f64>) = tried.asked.iter().filter_map(log_gain).unzip();
        let effect = |cases: &[&'a CaseRecord], log_gain: f64, scale: Scale| {
            let weighed = Weighed::new(Estimate::exact(log_gain.exp()), 1.0, scale);
            let weighed = weighed.overruled(weighed.verdict);
            Effect { evidence: place, scope: Scope::Metric(metric), cases: cases.to_vec(), weighed }
        };
        effects.extend(cases.iter().zip(&logs).map(|(&case, &log)| effect(&[case], log, record.scale_of_cases())));
        effects.extend((cases.len() > 1).then(|| effect(&cases, average(&logs), record.scale_of_means(1))));
    }
    effects.retain(|effect| matches!(effect.verdict(), Verdict::Gain | Verdict::Loss));
    effects
}

fn memory_effects<'a>(place: usize, tried: &Evidence<'a>) -> Vec<Effect<'a>> {
    let record = tried.record;
    let effect = |case: &'a CaseRecord| {
        let before = case.estimate(BASELINE, PEAK_MEMORY)?;
        let after = case.estimate(tried.variant, PEAK_MEMORY)?;
        let limit = record.tolerance.max(record.threshold).max(LEAST_MEMORY_CHANGE / before.value.min(after.value));
        let weighed =
            Weighed::new(before.over(after), 1.0, Scale { threshold: limit, limit, tests: record.total_cases });
        Some(Effect { evidence: place, scope: Scope::Metric(PEAK_MEMORY), cases: vec![case], weighed })
    };
    tried.changed_cases().into_iter().filter_map(effect).collect()
}

fn claim_effects<'a>(place: usize, tried: &Evidence<'a>) -> impl Iterator<Item = Effect<'a>> {
    let record = tried.record;
    let is_its = |claim: &&Claim| claim.gate && claim.variant == record.variants[tried.variant].name;
    record.definition.claims.iter().filter(is_its).map(move |claim| Effect {
        evidence: place,
        scope: Scope::Claim(claim),
        cases: record.cases.iter().filter(|case| claim.filter.admits(&case.axes)).collect(),
        weighed: Weighed::given(match claims::judge(record, claim).map(|found| found.standing) {
            Some(Standing::Held) => Verdict::Same,
            Some(Standing::MissedAbove | Standing::MissedBelow) => Verdict::Loss,
            _ => Verdict::MayLose,
        }),
    })
}

fn unjudged<'a>(place: usize, tried: &Evidence<'a>) -> Vec<Unjudged<'a>> {
    let record = tried.record;
    let lacking = tried
        .asked
        .iter()
        .flat_map(|case| record.lacks(case, tried.variant).into_iter().map(|lack| (case.index, lack)));
    let unmeasured = record.unmeasured().map(|index| (index, Lack::NotMeasured));
    let unjudged = |(index, lack)| Unjudged { evidence: place, index, lack, is_excused: record.excuses(lack) };
    lacking.chain(unmeasured).map(unjudged).collect()
}

impl<'a> Decision<'a> {
    fn new(proposal: &'a str, evidence: Vec<Evidence<'a>>) -> Self {
        let mut effects = Vec::new();
        for (place, tried) in evidence.iter().enumerate() {
            effects.extend(time_effects(place, tried));
            effects.extend(counted_effects(place, tried));
            effects.extend(memory_effects(place, tried));
            effects.extend(claim_effects(place, tried));
        }
        effects.sort_by(|a, b| a.weighed.speedup.value.total_cmp(&b.weighed.speedup.value));
        let unjudged: Vec<_> = evidence.iter().enumerate().flat_map(|(place, tried)| unjudged(place, tried)).collect();
        let is_wrong = evidence.iter().any(|tried| {
            tried
                .record
                .cases
                .iter()
                .any(|case| case.results[tried.variant].is_wrong() && !case.results[BASELINE].is_wrong())
        });
        let missing = unjudged.iter().filter(|case| !case.is_excused).count();
        let ruling = Grounds { is_wrong, verdicts: effects.iter().map(Effect::verdict).collect(), missing }.ruling();
        Self { proposal, evidence, effects, unjudged, is_wrong, ruling }
    }

    /// The time of each case by itself, the slowest first.
    pub(crate) fn cases(&self) -> impl DoubleEndedIterator<Item = &Effect<'a>> + Clone {
        self.effects.iter().filter(|effect| effect.scope == Scope::Case)
    }

    /// How many cases it was to cover.
    pub(crate) fn asked(&self) -> usize {
        self.evidence.iter().map(|tried| tried.asked.len() + tried.record.unmeasured().count()).sum()
    }

    /// How many cases support no pass, but for what the user has accepted.
    pub(crate) fn cases_not_judged(&self) -> usize {
        let open = self.unjudged.iter().filter(|case| !case.is_excused || !case.lack.has_times());
        open.map(|case| (case.evidence, case.index)).collect::<IndexSet<_>>().len()
    }

    pub(crate) fn baseline_is_wrong(&self) -> bool {
        self.evidence.iter().any(|tried| tried.record.is_ever_wrong(BASELINE))
    }

    /// Whether it loses, whatever becomes of the figures that are still open or near their limits.
    pub(crate) fn loses_firmly(&self) -> bool {
        self.is_wrong || self.effects.iter().any(|effect| effect.is_firmly(Verdict::Loss))
    }

    pub(crate) fn gains_firmly(&self) -> bool {
        self.effects.iter().any(|effect| effect.is_firmly(Verdict::Gain))
    }

    /// The figures near their limits on which the ruling hangs, the losses first.
    pub(crate) fn close_calls(&self) -> impl Iterator<Item = &Effect<'a>> {
        let [loses, gains] = [self.loses_firmly(), self.is_wrong || self.gains_firmly()];
        let is_decided = move |effect: &Effect<'_>| if effect.weighed.speedup.value < 1.0 { loses } else { gains };
        self.effects.iter().filter(move |effect| effect.weighed.is_near_limit && !is_decided(effect))
    }
}

/// A decision for each proposal. Experiments of one ticket, or with one kernel of the user's, share one.
pub(crate) fn decide<'a>(records: &[&'a Record]) -> Vec<Decision<'a>> {
    let mut subjects: IndexMap<_, Vec<Evidence<'a>>> = IndexMap::new();
    for (place, &record) in records.iter().enumerate() {
        for &variant in &record.proposed {
            let evidence = Evidence::new(record, variant);
            let entry = &record.variants[variant];
            let ticket =
                Some(&record.definition.ticket).filter(|ticket| !ticket.is_empty() && evidence.proposal.is_some());
            let is_shared = entry.kernel.is_some() || !record.definition.ticket.is_empty();
            let code = entry.kernel.as_ref().map(|kernel| (&kernel.digest, &kernel.flags));
            let setting = (&record.variants[BASELINE].name, &record.machine.cpu, (!is_shared).then_some(place));
            subjects.entry((ticket.unwrap_or(&entry.name), &entry.name, code, setting)).or_default().push(evidence);
        }
    }
    subjects.into_iter().map(|((proposal, ..), evidence)| Decision::new(proposal, evidence)).collect()
}
