//! Which workers are needed next. It follows from the records alone, so a resumed run goes on alike.
//!
//! Every case gets a few. One that needs more gets as many again, and is not looked at in between: the intervals allow
//! for those few looks, and would not hold for a look after every worker.

use super::answer::{Answer, Ranking};
use super::coverage::FEWEST_WORKERS;
use super::decision::{Decision, Effect, Scope, decide};
use super::verdict::Verdict;
use super::{SPEEDUP, mean};
use crate::record::{BASELINE, CONTROL, CaseRecord, Record};
use indexmap::IndexSet;
use lanebench_experiments::{Case, Setting};
use std::collections::{BTreeMap, HashMap};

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
/// Choices that still tie after this many workers are as good as equal. The same holds for a figure that is to repeat.
const MOST_WORKERS_FOR_A_TIE: usize = 32;
/// A quick sweep that proposes nothing may take these seconds to settle its best choices.
const QUICK_ANSWER_SECONDS: f64 = 8.0;

/// One more worker for a case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Order {
    pub(crate) index: usize,
    /// Whether an open answer asks for it.
    pub(crate) is_further: bool,
    /// Whether it is to time a best choice afresh.
    pub(crate) is_confirming: bool,
    /// The settings of a case that the record does not have yet, and that its sweep did not ask for.
    pub(crate) added: Option<Case>,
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
    let done = |order: &Order| record.case(order.index).filter(|_| order.is_further).map_or(0, deciding);
    orders.iter().map(done).map(|done| (done + 1).next_power_of_two() - done).sum()
}

/// Why a case needs more workers, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    /// The ruling hangs on it, so it is pursued at any cost.
    Ruling,
    /// Some choices tie, and may not with more samples.
    Answer,
    /// It looks faster or slower, and that is not shown.
    Suspect,
    /// A decision states its figure, and that is vague.
    VagueFigure,
    WideInterval,
}

fn can_go_on(case: &CaseRecord) -> bool {
    case.workers.iter().all(|worker| worker.rounds > 0) && case.results.iter().any(|result| result.samples().is_some())
}

/// How many of its workers have a say in what is sampled next.
fn deciding(case: &CaseRecord) -> usize {
    case.deciding_workers().count()
}

/// The cases that lack a worker of the first passes, up to `pass`.
fn first_pass(record: &Record, pass: usize) -> Vec<Order> {
    let passes = effort(record).first_workers;
    let is_due = |case: &CaseRecord| {
        let is_costly = case.workers.len() > 1 && case.workers.iter().all(|worker| worker.seconds > COSTLY_SECONDS);
        let wanted = if is_costly { ((pass + 1) * FEWEST_WORKERS).div_ceil(passes) } else { pass + 1 };
        case.workers.len() < wanted && can_go_on(case)
    };
    let refined = record.cases.iter().filter(|case| record.is_refined(case)).map(|case| case.index);
    let due = record.planned().chain(refined).filter(|&index| pass < passes && record.case(index).is_none_or(is_due));
    let mut orders: Vec<Order> = due.map(|index| Order { index, ..Order::default() }).collect();
    if pass >= FEWEST_WORKERS && !orders.is_empty() && !record.params().is_empty() {
        drop_settings_that_are_behind(record, &mut orders);
    }
    orders
}

/// A combination of parameters goes on only where it leads in that case, or overall.
fn drop_settings_that_are_behind(record: &Record, orders: &mut [Order]) {
    let answer = Answer::of(record);
    let mut leaders: HashMap<usize, Vec<usize>> = HashMap::new();
    for (contest, ranking) in answer.contests.iter().zip(&answer.rankings) {
        let variants = ranking
            .leaders()
            .chain(answer.overall.iter().chain(&answer.of_kernels).flat_map(Ranking::leaders))
            .map(|choice| choice.variant);
        leaders.extend(contest.cases.iter().map(|case| (case.index, variants.clone().collect())));
    }
    for order in
        orders.iter_mut().filter(|order| record.case(order.index).is_some_and(|case| deciding(case) >= FEWEST_WORKERS))
    {
        let leads = |variant: &usize| leaders.get(&order.index).is_none_or(|leaders| leaders.contains(variant));
        let goes_on =
            |variant: &usize| *variant <= CONTROL || !record.variants[*variant].has_params() || leads(variant);
        order.only = (0..record.variants.len()).filter(goes_on).collect();
    }
}

/// The cases that are on their way to their next look.
fn between_looks(record: &Record) -> Vec<Order> {
    let order = |case: &CaseRecord| {
        let last =
            case.deciding_workers().next_back().filter(|last| last.is_further && !deciding(case).is_power_of_two())?;
        can_go_on(case).then(|| Order {
            index: case.index,
            is_further: true,
            only: last.only.clone(),
            ..Order::default()
        })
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
    let evidence = &decision.evidence[effect.evidence];
    let speedup = effect.weighed.speedup;
    let change = speedup.value.ln().abs();
    let threshold = evidence.record.threshold.ln_1p();
    let is_case = effect.scope == Scope::Case;
    if is_case && evidence.record.is_same_code(effect.cases[0], evidence.variant) {
        return None;
    }
    let may_be_slow = || {
        effect.cases[0].workers.len() < WORKERS_FOR_SLOW_SAMPLES && effect.cases[0].hides_slow_samples(evidence.variant)
    };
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
        |record: &Record| records.iter().position(|listed| std::ptr::eq(*listed, record)).expect("it is one of them");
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
        // In a quick experiment, that it is a close call is the answer.
        let is_brief =
            decision.evidence.iter().all(|evidence| evidence.record.quick && evidence.record.project.is_none());
        let urge = if is_brief { Need::Suspect } else { Need::Ruling };
        for (effect, need) in open.chain(close.map(|effect| (effect, urge))) {
            let evidence = &decision.evidence[effect.evidence];
            let all: Vec<usize> = (0..evidence.record.variants.len()).collect();
            let variants = if matches!(effect.scope, Scope::Claim(_)) { &all[..] } else { &[evidence.variant] };
            note(
                evidence.record,
                &widest(&effect.cases, evidence.variant, most_workers[place_of(evidence.record)]),
                need,
                variants,
            );
        }
        for evidence in &decision.evidence {
            for figure in evidence.proposal.iter().flat_map(|proposal| &proposal.figures) {
                let cases: Vec<_> =
                    evidence.cases.iter().copied().filter(|case| figure.filter.admits(&case.axes)).collect();
                if mean(&cases, evidence.variant, SPEEDUP)
                    .is_some_and(|mean| mean.spread() > effort(evidence.record).wide)
                {
                    note(
                        evidence.record,
                        &widest(&cases, evidence.variant, MOST_WORKERS),
                        Need::VagueFigure,
                        &[evidence.variant],
                    );
                }
            }
        }
    }
    for &record in records.iter().filter(|record| record.asks_for_best()) {
        for (case, variant) in open_choices(&Answer::of(record)) {
            note(record, &[case], Need::Answer, &[variant]);
        }
    }
    for &record in records.iter().filter(|record| !record.quick && record.params().is_empty()) {
        for case in record.cases.iter().filter(|case| !case.is_learnable) {
            let is_wide = |variant: &usize| {
                case.estimate(*variant, SPEEDUP).is_some_and(|speedup| speedup.spread() > effort(record).wide)
            };
            let wide: Vec<usize> = (CONTROL + 1..record.variants.len())
                .filter(|&variant| !record.variants[variant].is_floor)
                .filter(is_wide)
                .collect();
            if !wide.is_empty() {
                note(record, &[case], Need::WideInterval, &wide);
            }
        }
    }
    needs
}

/// The variants, in their cases, of each choice that ties for lack of samples, and of the best one beside it.
fn open_choices<'a>(answer: &Answer<'a>) -> Vec<(&'a CaseRecord, usize)> {
    let mut open = Vec::new();
    for ranking in answer.rankings.iter().chain(&answer.overall).chain(&answer.of_kernels) {
        if ranking.standings.iter().any(|standing| standing.is_open) {
            let contests = ranking.contests.iter().map(|&place| &answer.contests[place]);
            open.extend(contests.flat_map(|contest| ranking.leaders().map(|choice| &contest.timings[choice])));
        }
    }
    for crossover in answer.crossovers.iter().filter(|_| answer.record.definition.refine) {
        for contest in crossover.contests[1..crossover.contests.len() - 1].iter().map(|&place| &answer.contests[place])
        {
            let Some((from, to)) = contest.timings.get(&crossover.from).zip(contest.timings.get(&crossover.to)) else {
                continue;
            };
            if contest.ratio(&crossover.from, &crossover.to).estimate.spread() > answer.record.threshold {
                open.extend([from, to]);
            }
        }
    }
    open.retain(|timings| deciding(timings.case) < MOST_WORKERS_FOR_A_TIE);
    open.into_iter().map(|timings| (timings.case, timings.variant)).collect()
}

/// The first worker of a new case inside each crossover that can be narrowed.
fn refinements(answer: &Answer<'_>) -> Vec<Order> {
    let record = answer.record;
    let mut added: IndexSet<Case> = IndexSet::new();
    for crossover in answer.crossovers.iter().filter(|_| record.definition.refine) {
        let Some(value) = crossover.next else { continue };
        for case in &answer.contests[crossover.contests[0]].cases {
            let mut axes = case.axes.clone();
            axes.0[&crossover.axis] = Setting::Number(value);
            added.insert(axes);
        }
    }
    let first = record.cases.last().map_or(0, |last| last.index + 1).max(record.total_cases);
    added.into_iter().zip(first..).map(|(axes, index)| Order { index, added: Some(axes), ..Order::default() }).collect()
}

/// A fresh worker for each best choice that came first partly by luck, until it has had the fewest that make a figure.
fn confirmations(answer: &Answer<'_>) -> Vec<Order> {
    let record = answer.record;
    let mut wanted: BTreeMap<usize, IndexSet<usize>> = BTreeMap::new();
    // Beside a quick ruling, the answer goes without that figure.
    if record.quick && record.definition.proposal.is_some() {
        return Vec::new();
    }
    let rankings = answer.swept().map(|(_, ranking)| ranking).chain(&answer.overall);
    for ranking in rankings.filter(|ranking| ranking.best_was_lucky() && ranking.best().variant != BASELINE) {
        for best in ranking.contests.iter().map(|&place| &answer.contests[place].timings[ranking.best()]) {
            let fresh = best.case.workers.iter().filter(|worker| worker.is_confirming && worker.ran(best.variant));
            if fresh.count() < FEWEST_WORKERS && can_go_on(best.case) {
                let variants = [BASELINE, CONTROL, best.variant].into_iter().chain(record.floor());
                wanted.entry(best.case.index).or_default().extend(variants);
            }
        }
    }
    let order = |(index, only): (usize, IndexSet<usize>)| Order {
        index,
        is_confirming: true,
        only: only.into_iter().collect(),
        ..Order::default()
    };
    wanted.into_iter().map(order).collect()
}

/// Gives the cases that share a worker with one of the ordered ones that worker too, so that all stay paired.
fn with_siblings(record: &Record, mut orders: Vec<Order>) -> Vec<Order> {
    if record.definition.choose.is_empty() {
        return orders;
    }
    let inputs = |order: &Order| Some((record.inputs_of(&record.case(order.index)?.axes), order.clone()));
    let ordered: HashMap<Case, Order> = orders.iter().filter_map(inputs).collect();
    let known: IndexSet<usize> = orders.iter().map(|order| order.index).collect();
    for case in record.cases.iter().filter(|case| !known.contains(&case.index) && can_go_on(case)) {
        let sibling = |order: &Order| Order { index: case.index, only: vec![BASELINE, CONTROL], ..order.clone() };
        orders.extend(ordered.get(&record.inputs_of(&case.axes)).map(sibling));
    }
    orders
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
        let workers = record.cases.iter().flat_map(CaseRecord::deciding_workers);
        workers.filter(|worker| worker.is_further == is_further).map(|worker| worker.seconds).sum()
    };
    let effort = effort(record);
    let for_answer =
        if record.asks_for_best() && record.definition.proposal.is_none() { QUICK_ANSWER_SECONDS } else { 0.0 };
    (seconds(false) * effort.spare_share).max(effort.spare_seconds).max(for_answer) - seconds(true)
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
            orders[place].push(Order { index, is_further: true, only, ..Order::default() });
        }
    }
    orders
}

/// The first of `steps` that gives any record an order.
fn first_step(records: &[&Record], steps: &[&dyn Fn() -> Vec<Vec<Order>>]) -> Vec<Vec<Order>> {
    let of_each =
        |orders: &dyn Fn(&Record) -> Vec<Order>| records.iter().map(|record| orders(record)).collect::<Vec<_>>();
    let unfinished = (0..FULL_FIRST_WORKERS).map(|pass| of_each(&|record| first_pass(record, pass)));
    let mut all =
        unfinished.chain(std::iter::once_with(|| of_each(&between_looks))).chain(steps.iter().map(|step| step()));
    let orders = all.find(|all| all.iter().any(|orders| !orders.is_empty())).unwrap_or(vec![Vec::new(); records.len()]);
    records.iter().zip(orders).map(|(record, orders)| with_siblings(record, orders)).collect()
}

/// For each record, the workers of the next pass. All are empty when the run is over.
pub(crate) fn next(records: &[&Record]) -> Vec<Vec<Order>> {
    let of_answer = |record: &&Record| {
        let Some(answer) = record.asks_for_best().then(|| Answer::of(record)) else { return Vec::new() };
        Some(refinements(&answer)).filter(|orders| !orders.is_empty()).unwrap_or_else(|| confirmations(&answer))
    };
    first_step(records, &[&|| after_a_look(records), &|| records.iter().map(of_answer).collect()])
}

/// The same for a run that wants no ruling and no answer, but only some figures. `open` gives, for the record at a
/// place, the numbers of the cases that need more workers.
pub(crate) fn next_for_figures(records: &[&Record], open: &dyn Fn(usize) -> IndexSet<usize>) -> Vec<Vec<Order>> {
    let further = |place: usize| {
        let can_grow = |case: &CaseRecord| can_go_on(case) && deciding(case) < MOST_WORKERS_FOR_A_TIE;
        let cases = open(place).into_iter().filter(|&index| records[place].case(index).is_some_and(can_grow));
        cases.map(|index| Order { index, is_further: true, ..Order::default() }).collect()
    };
    first_step(records, &[&|| (0..records.len()).map(further).collect()])
}
