//! Where the best choice changes along a numeric axis, and where to measure next to narrow that down.

use super::answer::{Answer, Choice};
use super::verdict::with_stray;
use indexmap::IndexMap;
use lanebench_experiments::{Case, Setting};

/// A gap between two points is not split once its ends differ by less than this share.
const NARROW: f64 = 0.05;
/// The most points that are added for one crossover, and for all the crossovers of one line.
const MOST_POINTS: [usize; 2] = [9, 27];

/// A value of the axis, and the place of its contest.
type Point = (f64, usize);

pub(crate) struct Crossover {
    pub(crate) axis: String,
    /// The other inputs.
    pub(crate) inputs: Case,
    pub(crate) from: Choice,
    pub(crate) to: Choice,
    /// The last point at which `from` is shown to be the faster of the two, and the first at which `to` is.
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// The contests of those two points and of all between them, where the two tie.
    pub(crate) contests: Vec<usize>,
    /// The next value to measure, if that would narrow it.
    pub(crate) next: Option<f64>,
}

/// The places in a line of each pair of points that disagree: the best at each is shown to be behind at the other.
/// Choices that only swap places within a tie make none.
fn disagreements(answer: &Answer<'_>, line: &[Point]) -> Vec<[usize; 2]> {
    let ranking = |place: usize| &answer.rankings[line[place].1];
    let loses_at = |winner_at: usize, place: usize| {
        ranking(place).standing(ranking(winner_at).best()).is_some_and(|standing| standing.is_behind)
    };
    let mut pairs = Vec::new();
    let mut start = 0;
    for high in 1..line.len() {
        if let Some(low) = (start..high).rfind(|&low| loses_at(low, high) && loses_at(high, low)) {
            pairs.push([low, high]);
            start = high;
        }
    }
    pairs
}

/// A round value about halfway between two others, on a log scale unless that cannot hold them.
fn between(low: f64, high: f64, is_whole: bool) -> Option<f64> {
    let middle = if low > 0.0 { (low * high).sqrt() } else { (low + high) / 2.0 };
    let rounded: f64 = format!("{middle:.2e}").parse().ok()?;
    let is_wide = high - low > NARROW * low.abs().max(high.abs());
    Some(if is_whole { rounded.round() } else { rounded }).filter(|&value| is_wide && low < value && value < high)
}

/// The crossover between two points that disagree, with the points between them taken into account.
fn narrowed(answer: &Answer<'_>, (axis, inputs): &(&String, Case), span: &[Point], may_add: bool) -> Crossover {
    let [from, to] = [span[0], span[span.len() - 1]].map(|(_, contest)| answer.rankings[contest].best());
    // That there is a crossover is shown already, so any lead that is not chance tells on which side a point lies.
    let leads = |leader: &Choice, other: &Choice, &(_, contest): &Point| {
        let contest = &answer.contests[contest];
        let has_both = [leader, other].iter().all(|choice| contest.timings.contains_key(*choice));
        has_both && with_stray(contest.ratio(other, leader).estimate, &contest.cases[..1]).low > 1.0
    };
    let high = (1..span.len()).find(|&place| leads(to, from, &span[place])).unwrap_or(span.len() - 1);
    let low = (0..high).rfind(|&place| leads(from, to, &span[place])).unwrap_or(0);
    let is_whole = answer.record.whole_axes.contains(axis);
    // Measuring among ties would only find more of them, so the gaps at the two ends are split, the wider one first.
    let mut gaps = [[span[low].0, span[low + 1].0], [span[high - 1].0, span[high].0]];
    gaps.sort_by(|a, b| (b[1] / b[0]).total_cmp(&(a[1] / a[0])));
    Crossover {
        axis: axis.to_string(),
        inputs: inputs.clone(),
        from: from.clone(),
        to: to.clone(),
        low: span[low].0,
        high: span[high].0,
        contests: span[low..=high].iter().map(|&(_, contest)| contest).collect(),
        next: gaps.into_iter().filter(|_| may_add).find_map(|[low, high]| between(low, high, is_whole)),
    }
}

pub(super) fn find(answer: &Answer<'_>) -> Vec<Crossover> {
    let record = answer.record;
    let mut lines: IndexMap<(&String, Case), Vec<Point>> = IndexMap::new();
    let axes = answer.contests.iter().take(1).flat_map(|first| first.inputs.0.keys());
    for axis in axes
        .filter(|&axis| answer.contests.iter().any(|other| other.inputs.0[axis] != answer.contests[0].inputs.0[axis]))
    {
        for (place, contest) in answer.contests.iter().enumerate() {
            if let Some(value) = contest.inputs.0[axis].number() {
                lines.entry((axis, contest.inputs.keeping(|other| other != axis))).or_default().push((value, place));
            }
        }
    }
    let mut crossovers = Vec::new();
    for (key @ (axis, inputs), line) in &mut lines {
        // Points that were added along one axis make no line along another.
        if line.iter().all(|&(_, contest)| record.is_refined(answer.contests[contest].cases[0])) {
            continue;
        }
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        let is_on_line = |case: &Case| inputs.0.iter().all(|(other, value)| case.0[other] == *value);
        let added = record.cases.iter().filter(|case| record.is_refined(case) && is_on_line(&case.axes));
        let added: indexmap::IndexSet<&Setting> = added.map(|case| &case.axes.0[*axis]).collect();
        let pairs = disagreements(answer, line);
        let may_add = added.len() < (MOST_POINTS[0] * pairs.len()).min(MOST_POINTS[1]);
        for [low, high] in pairs {
            let mut crossover = narrowed(answer, key, &line[low..=high], may_add);
            // A value that was tried, and that no variant could run, is in no line.
            crossover.next.take_if(|value| added.contains(&Setting::Number(*value)));
            crossovers.push(crossover);
        }
    }
    crossovers
}
