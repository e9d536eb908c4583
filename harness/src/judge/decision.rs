//! Gathers all that bears on one proposal, over one record or several, and puts it to the rule.

use super::claims::{self, Outcome};
use super::labels::size_groups;
use super::rule::{Finding, Ruling, Scale, rule};
use super::stats::{Estimate, Verdict, average};
use super::{SPEEDUP, TIME, mean};
use crate::record::{BASELINE, CaseRecord, Record};
use indexmap::IndexMap;
use lanebench_experiments::{Claim, OUTPUT_BYTES, Proposal, SETUP_TIME};

/// Fewer workers say too little of how a rerun would differ.
const FEWEST_WORKERS: usize = 3;
/// A set-up is timed only roughly, so it counts from this many times the baseline's.
const LONGER_SETUP: f64 = 1.5;

/// A proposal in one record.
#[derive(Clone)]
pub(crate) struct Evidence<'a> {
    pub(crate) record: &'a Record,
    pub(crate) variant: usize,
    /// What the experiment says of it, if it names it.
    pub(crate) proposal: Option<&'a Proposal>,
    /// The cases that have its settings, and a speedup.
    pub(crate) cases: Vec<&'a CaseRecord>,
}

pub(crate) fn has_a_say(case: &CaseRecord) -> bool {
    !case.is_learnable && case.workers.len() >= FEWEST_WORKERS
}

impl<'a> Evidence<'a> {
    fn new(record: &'a Record, variant: usize) -> Self {
        let proposal =
            record.definition.proposal.as_ref().filter(|proposal| proposal.variant == record.variants[variant].name);
        let is_paired = |case: &&CaseRecord| variant != BASELINE && case.is_timed(variant) && case.is_timed(BASELINE);
        let mut cases: Vec<_> = record.cases.iter().filter(is_paired).collect();
        // Where `--set` has replaced the proposal's own settings, those that ran are judged.
        if let Some(proposal) = proposal.filter(|proposal| cases.iter().any(|case| proposal.filter.admits(&case.axes)))
        {
            cases.retain(|case| proposal.filter.admits(&case.axes));
        }
        Self { record, variant, proposal, cases }
    }

    /// The baseline's value of a metric, and the proposal's.
    pub(crate) fn both(&self, case: &CaseRecord, metric: &str) -> Option<[f64; 2]> {
        Some([case.estimate(BASELINE, metric)?.value, case.estimate(self.variant, metric)?.value])
    }

    /// The metrics that count in a ruling, each with whether less is better.
    fn counted_metrics(&self) -> IndexMap<&'a str, bool> {
        let custom = self.record.definition.custom.iter();
        let less =
            custom.clone().flat_map(|custom| &custom.lower_is_better).chain(self.proposal.map(|own| &own.memory));
        let more = custom.flat_map(|custom| &custom.higher_is_better);
        let named = less.map(|name| (&name[..], true)).chain(more.map(|name| (&name[..], false)));
        [(OUTPUT_BYTES, true)].into_iter().chain(named).collect()
    }
}

/// What an effect is of.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Scope<'a> {
    /// One case among many.
    Case,
    /// The mean over the cases of one size.
    Mean,
    /// All the sizes, each by itself.
    EverySize,
    /// A counted figure. Its speedup is how many times better it has become.
    Metric(&'a str),
    /// The time with what the set-up takes beyond the baseline's.
    Setup,
    Claim(&'a Claim),
}

/// One thing that the rule weighs.
#[derive(Clone)]
pub(crate) struct Effect<'a> {
    /// Its place in [`Decision::evidence`].
    pub(crate) evidence: usize,
    pub(crate) scope: Scope<'a>,
    pub(crate) cases: Vec<&'a CaseRecord>,
    pub(crate) speedup: Estimate,
    pub(crate) finding: Finding,
}

impl Effect<'_> {
    pub(crate) fn is_time(&self) -> bool {
        matches!(self.scope, Scope::Case | Scope::Mean | Scope::EverySize)
    }
}

pub(crate) struct Decision<'a> {
    /// The ticket, or else the variant's name.
    pub(crate) proposal: &'a str,
    pub(crate) evidence: Vec<Evidence<'a>>,
    /// The worst first.
    pub(crate) effects: Vec<Effect<'a>>,
    /// It is wrong somewhere that the baseline is not.
    pub(crate) is_wrong: bool,
    /// The baseline is wrong. Where the proposal is too, the workload is the likely cause.
    pub(crate) baseline_is_wrong: bool,
    pub(crate) ruling: Ruling,
}

/// How many means, and how many cases, a decision weighs.
#[derive(Clone, Copy)]
struct Tests {
    means: usize,
    cases: usize,
}

fn time_effects<'a>(place: usize, own: &Evidence<'a>, tests: Tests) -> Vec<Effect<'a>> {
    let record = own.record;
    let disturbance = record.busy_share().unwrap_or(0.0);
    let of_means = Scale { limit: record.threshold, tests: tests.means, disturbance };
    let of_cases = Scale { limit: record.tolerance.max(record.threshold), tests: tests.cases, disturbance };
    let effect = |scope, cases: &[&'a CaseRecord], scale| {
        let speedup = mean(cases, own.variant, SPEEDUP).expect("each case has a speedup");
        Effect { evidence: place, scope, cases: cases.to_vec(), speedup, finding: Finding::of(speedup, scale) }
    };
    let cases: Vec<_> = own.cases.iter().copied().filter(|case| has_a_say(case)).collect();
    let mut means: Vec<_> =
        size_groups(record, &cases).iter().map(|group| effect(Scope::Mean, &group.cases, of_means)).collect();
    if means.len() > 1 {
        // No mean is taken over sizes, but what holds at each of them is as general.
        let finding = means.iter().map(|mean| mean.finding).reduce(Finding::and).unwrap_or_default();
        let nearest =
            means.iter().map(|mean| mean.speedup).min_by(|a, b| a.value.ln().abs().total_cmp(&b.value.ln().abs()));
        means.retain(|mean| mean.cases.len() > 1);
        means.extend(nearest.map(|speedup| Effect {
            evidence: place,
            scope: Scope::EverySize,
            cases: cases.clone(),
            speedup,
            finding,
        }));
    }
    means.retain(|mean| mean.cases.len() > 1 || tests.cases == 1);
    let singles = cases.iter().filter(|_| tests.cases > 1).map(|&case| effect(Scope::Case, &[case], of_cases));
    singles.chain(means).collect()
}

fn counted_effects<'a>(place: usize, own: &Evidence<'a>) -> Vec<Effect<'a>> {
    let record = own.record;
    let effect = |scope, gains: Vec<(&'a CaseRecord, f64)>| {
        let speedup = Estimate::exact(average(&gains.iter().map(|(_, gain)| gain.ln()).collect::<Vec<_>>()).exp());
        let weigh = |gain: f64, limit| Finding::of(Estimate::exact(gain), Scale { limit, tests: 1, disturbance: 0.0 });
        let each = gains.iter().map(|&(_, gain)| weigh(gain, record.tolerance.max(record.threshold)));
        let all: Vec<Finding> = each.chain([weigh(speedup.value, record.threshold)]).collect();
        let finding = Finding {
            is_gain: all.iter().any(|own| own.is_gain),
            is_loss: all.iter().any(|own| own.is_loss),
            ..Finding::default()
        };
        (!gains.is_empty()).then(|| Effect {
            evidence: place,
            scope,
            cases: gains.iter().map(|(case, _)| *case).collect(),
            speedup,
            finding,
        })
    };
    let of_metric = |(metric, less_is_better): (&'a str, bool)| {
        let gain = |case: &'a CaseRecord| {
            let [before, after] = own.both(case, metric)?;
            // As a ratio that stays finite, whatever the signs and the zeros.
            let growth = 1.0
                + (after - before).abs() / before.abs().min(after.abs()).max(1e-3 * (after - before).abs()).max(1e-300);
            Some((case, if (after < before) == less_is_better { growth } else { 1.0 / growth }))
        };
        effect(Scope::Metric(metric), own.cases.iter().filter_map(|case| gain(case)).collect())
    };
    let with_setup = |case: &'a CaseRecord| {
        let setup = |variant| case.estimate(variant, SETUP_TIME).map_or(0.0, |time| time.value);
        let [before, after] = own.both(case, TIME)?;
        let is_longer = setup(own.variant) > LONGER_SETUP * setup(BASELINE);
        is_longer.then(|| (case, before / (after + setup(own.variant) - setup(BASELINE))))
    };
    // Work that has only moved out of the timing is a cost, even if no more than was saved.
    let setup = effect(Scope::Setup, own.cases.iter().filter_map(|case| with_setup(case)).collect()).map(|effect| {
        let is_loss = effect.speedup.value < 1.0 + 2.0 * record.tolerance;
        Effect { finding: Finding { is_loss, ..Finding::default() }, ..effect }
    });
    own.counted_metrics().into_iter().filter_map(of_metric).chain(setup).collect()
}

fn claim_effects<'a>(place: usize, own: &Evidence<'a>) -> impl Iterator<Item = Effect<'a>> {
    let record = own.record;
    let is_its = |claim: &&Claim| claim.gate && claim.variant == record.variants[own.variant].name;
    record.definition.claims.iter().filter(is_its).map(move |claim| {
        let outcome = claims::judge(record, claim).map(|found| found.outcome);
        let is_loss = matches!(outcome, Some(Outcome::MissedAbove | Outcome::MissedBelow));
        Effect {
            evidence: place,
            scope: Scope::Claim(claim),
            cases: record.cases.iter().filter(|case| claim.filter.admits(&case.axes)).collect(),
            speedup: Estimate::exact(1.0),
            finding: Finding { is_loss, may_lose: !is_loss && outcome != Some(Outcome::Held), ..Finding::default() },
        }
    })
}

impl<'a> Decision<'a> {
    fn new(proposal: &'a str, evidence: Vec<Evidence<'a>>) -> Self {
        let tests = Tests {
            means: evidence.iter().map(|own| size_groups(own.record, &own.cases).len()).sum(),
            cases: evidence.iter().flat_map(|own| &own.cases).filter(|case| has_a_say(case)).count(),
        };
        let mut effects = Vec::new();
        for (place, own) in evidence.iter().enumerate() {
            effects.extend(time_effects(place, own, tests));
            effects.extend(counted_effects(place, own));
            effects.extend(claim_effects(place, own));
        }
        effects.sort_by(|a, b| a.speedup.value.total_cmp(&b.speedup.value));
        let results = || {
            evidence.iter().flat_map(|own| {
                own.record.cases.iter().map(|case| (&case.results[own.variant], &case.results[BASELINE]))
            })
        };
        let is_wrong = results().any(|(own, baseline)| own.is_wrong() && !baseline.is_wrong());
        let baseline_is_wrong = results().any(|(_, baseline)| baseline.is_wrong());
        // What was not measured may hide any loss.
        let is_untimed = tests.cases == 0 && evidence.iter().any(|own| own.variant != BASELINE);
        let is_partial = evidence.iter().any(|own| own.record.planned().any(|index| own.record.case(index).is_none()));
        let unknown = Finding { may_lose: is_untimed || is_partial || baseline_is_wrong, ..Finding::default() };
        let findings: Vec<Finding> = effects.iter().map(|effect| effect.finding).chain([unknown]).collect();
        Self { proposal, ruling: rule(is_wrong, &findings), evidence, effects, is_wrong, baseline_is_wrong }
    }

    /// Whether a case is listed as faster or slower: it differs by more than the threshold, and that it differs at all
    /// holds for all the cases together. Short of the tolerance, that does not change the ruling.
    pub(crate) fn moved(&self, effect: &Effect<'_>) -> Option<Verdict> {
        let record = self.evidence[effect.evidence].record;
        let tests = self.evidence.iter().map(|own| own.cases.len()).sum();
        let least = record.threshold.ln_1p() + record.busy_share().unwrap_or(0.0);
        let has_moved = effect.speedup.value.ln().abs() > least && !effect.speedup.among(tests).holds(1.0);
        has_moved.then_some(if effect.speedup.value > 1.0 { Verdict::Faster } else { Verdict::Slower })
    }

    /// The effect of each case by itself, the slowest first.
    pub(crate) fn cases(&self) -> impl DoubleEndedIterator<Item = &Effect<'a>> {
        self.effects
            .iter()
            .filter(|effect| matches!(effect.scope, Scope::Case | Scope::Mean) && effect.cases.len() == 1)
    }
}

/// A decision for each proposal. Experiments of one ticket, or with one kernel of the user's, share one.
pub(crate) fn decide<'a>(records: &[&'a Record]) -> Vec<Decision<'a>> {
    let mut subjects: IndexMap<_, Vec<Evidence<'a>>> = IndexMap::new();
    for (place, &record) in records.iter().enumerate() {
        for &variant in &record.proposed {
            let evidence = Evidence::new(record, variant);
            let own = &record.variants[variant];
            let ticket =
                Some(&record.definition.ticket).filter(|ticket| !ticket.is_empty() && evidence.proposal.is_some());
            let is_shared = own.kernel.is_some() || !record.definition.ticket.is_empty();
            let code = own.kernel.as_ref().map(|kernel| (&kernel.digest, &kernel.flags));
            let setting = (&record.variants[BASELINE].name, &record.machine.cpu, (!is_shared).then_some(place));
            subjects.entry((ticket.unwrap_or(&own.name), &own.name, code, setting)).or_default().push(evidence);
        }
    }
    subjects.into_iter().map(|((proposal, ..), evidence)| Decision::new(proposal, evidence)).collect()
}
