//! Which workers are needed next. It follows from the records alone, so a resumed run goes on alike.
//!
//! Every case gets a few. One that needs more gets as many again, and is not looked at in between: the intervals allow
//! for those few looks, and would not hold for a look after every worker.

use super::coverage::FEWEST_WORKERS;
use super::decision::{Decision, Effect, Scope, decide};
use super::verdict::Verdict;
use super::{SPEEDUP, mean};
use crate::record::{BASELINE, CONTROL, CaseRecord, Record};
use std::collections::BTreeMap;

/// Each case of a run without `--quick` starts with one worker for each layout of its code.
const FULL_FIRST_WORKERS: usize = 8;
/// Each doubling narrows an interval by less than a third, so what is open here would take very long to settle.
const MOST_WORKERS: usize = 64;
/// On a busy machine, where samples scatter about twice as widely, a ruling gets four times as many.
const MOST_WORKERS_WHEN_BUSY: usize = 4 * MOST_WORKERS;
/// Slow samples that have not come again in this many workers were accidents.
const WORKERS_FOR_SLOW_SAMPLES: usize = 32;
/// A mean is narrowed through those of its cases whose intervals are at least this share of the widest one. The others
/// add under a ninth as much to its variance.
const WIDE_SHARE: f64 = 1.0 / 3.0;
/// A case whose workers take longer starts with the fewest, spread over the passes all the same.
const COSTLY_SECONDS: f64 = 2.0;

/// One more worker for a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Order {
    pub(crate) index: usize,
    /// Whether an open answer asks for it.
    pub(crate) is_further: bool,
    /// The variants that it is for, or none for all.
    pub(crate) only: Vec<usize>,
}

struct Effort {
    first_workers: usize,
    /// What no ruling hangs on may take this share of the first workers' time, or these seconds if that is more.
    spare_share: f64,
    spare_seconds: f64,
    /// An interval that reaches further than this from its middle asks for more workers.
    wide: f64,
}

fn effort(record: &Record) -> Effort {
    match record.quick {
        true => Effort { first_workers: FEWEST_WORKERS, spare_share: 0.15, spare_seconds: 1.5, wide: 0.08 },
        false => Effort { first_workers: FULL_FIRST_WORKERS, spare_share: 0.5, spare_seconds: 40.0, wide: 0.03 },
    }
}

/// How many workers a record starts with.
pub(crate) fn first_workers(record: &Record) -> usize {
    record.planned().count() * effort(record).first_workers
}

/// Whether a case that has had this many workers has been doubled, and is still open.
pub(crate) fn is_hard_to_settle(record: &Record, workers: usize) -> bool {
    workers >= 2 * effort(record).first_workers
}

/// How many workers these orders commit to: a further one is the first of all up to its case's next look.
pub(crate) fn workers_ahead(record: &Record, orders: &[Order]) -> usize {
    let done =
        |order: &Order| record.case(order.index).filter(|_| order.is_further).map_or(0, |case| case.workers.len());
    orders.iter().map(done).map(|done| (done + 1).next_power_of_two() - done).sum()
}

/// Why a case needs more workers, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// The ruling hangs on it, so it is pursued at any cost.
    Ruling,
    /// It looks faster or slower, and that is not shown.
    Suspect,
    /// A decision states its figure, and that is vague.
    VagueFigure,
    WideInterval,
}

fn can_go_on(case: &CaseRecord) -> bool {
    case.workers.iter().all(|worker| worker.rounds > 0) && case.results.iter().any(|result| result.samples().is_some())
}

/// The cases that lack a worker of the first passes, up to `pass`.
fn first_pass(record: &Record, pass: usize) -> Vec<Order> {
    let passes = effort(record).first_workers;
    let is_due = |case: &CaseRecord| {
        let is_costly = case.workers.len() > 1 && case.workers.iter().all(|worker| worker.seconds > COSTLY_SECONDS);
        let wanted = if is_costly { ((pass + 1) * FEWEST_WORKERS).div_ceil(passes) } else { pass + 1 };
        case.workers.len() < wanted && can_go_on(case)
    };
    let due = record.planned().filter(|&index| pass < passes && record.case(index).is_none_or(is_due));
    due.map(|index| Order { index, is_further: false, only: Vec::new() }).collect()
}

/// The cases that are on their way to their next look.
fn between_looks(record: &Record) -> Vec<Order> {
    let order = |case: &CaseRecord| {
        let last = case.workers.last().filter(|last| last.is_further && !case.workers.len().is_power_of_two())?;
        can_go_on(case).then(|| Order { index: case.index, is_further: true, only: last.only.clone() })
    };
    record.cases.iter().filter_map(order).collect()
}

/// What a decision has settled, after which no other gain or no other loss can change its ruling.
#[derive(Clone, Copy)]
struct Settled {
    gains: bool,
    loses: bool,
}

fn need(decision: &Decision<'_>, effect: &Effect<'_>, settled: Settled) -> Option<Need> {
    let own = &decision.evidence[effect.evidence];
    let speedup = effect.weighed.speedup;
    let change = speedup.value.ln().abs();
    let threshold = own.record.threshold.ln_1p();
    let is_case = effect.scope == Scope::Case;
    if is_case && own.record.is_same_code(effect.cases[0], own.variant) {
        return None;
    }
    let may_be_slow =
        || effect.cases[0].workers.len() < WORKERS_FOR_SLOW_SAMPLES && effect.cases[0].hides_slow_samples(own.variant);
    // It is at least halfway to the threshold, and may be past it.
    let may_have_moved = change > threshold / 2.0 && change + speedup.spread() > threshold;
    match effect.verdict() {
        Verdict::MayLose if !settled.loses => Some(Need::Ruling),
        _ if is_case && !settled.loses && may_be_slow() => Some(Need::Ruling),
        Verdict::MayGain if !settled.gains && change > effect.weighed.limit.ln_1p() => Some(Need::Ruling),
        Verdict::MayLose => Some(Need::Suspect),
        Verdict::MayGain if !settled.gains => Some(Need::Suspect),
        Verdict::Same | Verdict::MayGain if is_case && may_have_moved => Some(Need::Suspect),
        _ => None,
    }
}

/// By record and case, its most pressing need and the variants that have any.
type Needs = BTreeMap<(usize, usize), (Need, Vec<usize>)>;

fn needs(records: &[&Record], most_workers: &[usize]) -> Needs {
    let place_of =
        |record: &Record| records.iter().position(|own| std::ptr::eq(*own, record)).expect("it is one of them");
    let mut needs = Needs::new();
    let mut note = |record: &Record, cases: &[&CaseRecord], need: Need, variants: &[usize]| {
        let place = place_of(record);
        for case in cases {
            let known = needs.entry((place, case.index)).or_insert((need, vec![BASELINE, CONTROL]));
            known.0 = known.0.min(need);
            known.1.extend(variants);
        }
    };
    for decision in decide(records).iter() {
        let settled = Settled { gains: decision.is_wrong || decision.gains_firmly(), loses: decision.loses_firmly() };
        let open = decision.effects.iter().filter_map(|effect| Some((effect, need(decision, effect, settled)?)));
        let close = decision.close_calls().filter(|effect| effect.weighed.can_be_settled());
        for (effect, need) in open.chain(close.map(|effect| (effect, Need::Ruling))) {
            let own = &decision.evidence[effect.evidence];
            let all: Vec<usize> = (0..own.record.variants.len()).collect();
            let variants = if matches!(effect.scope, Scope::Claim(_)) { &all[..] } else { &[own.variant] };
            note(own.record, &widest(&effect.cases, own.variant, most_workers[place_of(own.record)]), need, variants);
        }
        for own in &decision.evidence {
            for figure in own.proposal.iter().flat_map(|proposal| &proposal.figures) {
                let cases: Vec<_> = own.cases.iter().copied().filter(|case| figure.filter.admits(&case.axes)).collect();
                if mean(&cases, own.variant, SPEEDUP).is_some_and(|mean| mean.spread() > effort(own.record).wide) {
                    note(own.record, &widest(&cases, own.variant, MOST_WORKERS), Need::VagueFigure, &[own.variant]);
                }
            }
        }
    }
    for &record in records.iter().filter(|record| !record.quick) {
        for case in record.cases.iter().filter(|case| !case.is_learnable) {
            let is_wide = |variant: &usize| {
                case.estimate(*variant, SPEEDUP).is_some_and(|speedup| speedup.spread() > effort(record).wide)
            };
            let wide: Vec<usize> = (CONTROL + 1..record.variants.len()).filter(is_wide).collect();
            if !wide.is_empty() {
                note(record, &[case], Need::WideInterval, &wide);
            }
        }
    }
    needs
}

/// Those of a mean's cases that can get more workers, and do most to widen its interval.
fn widest<'a>(cases: &[&'a CaseRecord], variant: usize, most_workers: usize) -> Vec<&'a CaseRecord> {
    let spread = |case: &CaseRecord| case.estimate(variant, SPEEDUP).map_or(0.0, |speedup| speedup.spread());
    let open = || cases.iter().copied().filter(|case| case.workers.len() < most_workers);
    let most = open().map(spread).fold(0.0, f64::max);
    open().filter(|case| spread(case) >= WIDE_SHARE * most).collect()
}

fn spare_seconds(record: &Record) -> f64 {
    let seconds = |is_further: bool| -> f64 {
        let workers = record.cases.iter().flat_map(|case| &case.workers);
        workers.filter(|worker| worker.is_further == is_further).map(|worker| worker.seconds).sum()
    };
    let effort = effort(record);
    (seconds(false) * effort.spare_share).max(effort.spare_seconds) - seconds(true)
}

/// The first worker toward the next look, for each case that needs it and can have it.
fn after_a_look(records: &[&Record]) -> Vec<Vec<Order>> {
    let most = |record: &&Record| if record.busy_share().is_some() { MOST_WORKERS_WHEN_BUSY } else { MOST_WORKERS };
    let most_workers: Vec<usize> = records.iter().map(most).collect();
    let mut needs: Vec<_> = needs(records, &most_workers).into_iter().collect();
    let case = |&(place, index): &(usize, usize)| records[place].case(index).expect("a need is of a case");
    needs.sort_by_key(|(key, (need, _))| (*need, case(key).workers.len()));
    let mut spare: Vec<f64> = records.iter().map(|record| spare_seconds(record)).collect();
    let mut orders = vec![Vec::new(); records.len()];
    for (key @ (place, index), (need, mut only)) in needs {
        let workers = &case(&key).workers;
        let cost = workers.len() as f64 * workers[workers.len() - 1].seconds;
        let is_affordable = match need {
            Need::Ruling => workers.len() < most_workers[place],
            _ => workers.len() < MOST_WORKERS && cost <= spare[place],
        };
        // More workers do not cure an input that is learnt.
        if is_affordable && !case(&key).is_learnable && can_go_on(case(&key)) {
            spare[place] -= cost;
            only.sort_unstable();
            only.dedup();
            orders[place].push(Order { index, is_further: true, only });
        }
    }
    orders
}

/// For each record, the workers of the next pass. All are empty when the run is over.
pub(crate) fn next(records: &[&Record]) -> Vec<Vec<Order>> {
    let of_each = |orders: &dyn Fn(&Record) -> Vec<Order>| {
        Some(records.iter().map(|record| orders(record)).collect::<Vec<_>>())
            .filter(|all| all.iter().any(|own| !own.is_empty()))
    };
    (0..FULL_FIRST_WORKERS)
        .find_map(|pass| of_each(&|record| first_pass(record, pass)))
        .or_else(|| of_each(&between_looks))
        .unwrap_or_else(|| after_a_look(records))
}
