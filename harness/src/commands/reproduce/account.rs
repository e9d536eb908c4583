//! What became of each figure of a note.

use super::rerun::Rerun;
use crate::commands::exit::Brief;
use crate::judge::across::{self, Observed};
use crate::judge::claims::{self, figure_in};
use crate::judge::coverage::FEWEST_WORKERS;
use crate::judge::figures::Figure;
use crate::judge::verdict::{Verdict, stray};
use crate::judge::{CYCLES, SPEEDUP, THROUGHPUT, TIME};
use crate::note::Stated;
use crate::record::{CaseRecord, Record};
use crate::report::table::Table;
use crate::text::count;
use indexmap::{IndexMap, IndexSet};

/// A time is shown beside the recorded one, and holds up no gate.
const NOT_JUDGED: &str = "a time does not carry from one machine to another";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Outcome {
    Repeats,
    Differs,
    CannotTell,
    LeftOut(String),
}

pub(super) struct Line<'a> {
    figure: &'a Stated,
    /// The rerun's cases that it rests on.
    cases: Vec<usize>,
    /// As it was recorded and as it is here, both over those cases.
    observed: [Option<Observed>; 2],
    pub(super) outcome: Outcome,
}

/// The figures of one record.
pub(super) struct Account<'a> {
    rerun: &'a Rerun<'a>,
    pub(super) lines: Vec<Line<'a>>,
}

fn observe(record: &Record, cases: &[&CaseRecord], stated: &Stated) -> Option<Observed> {
    let claim = &stated.claim;
    let variant = record.variant(&claim.variant)?;
    let figures: Vec<Figure> =
        cases.iter().filter_map(|case| figure_in(record, case, variant, &claim.measure, &claim.over)).collect();
    let figure = Figure::mean(&figures)?;
    // A counted figure is the same however the clock strays.
    Some(Observed { figure, stray: if figure.spread() > 0.0 { stray(cases) } else { 1.0 } })
}

impl<'a> Line<'a> {
    fn new(
        rerun: &Rerun<'_>,
        here: Option<&Record>,
        (figure, cause): &(&'a Stated, Option<String>),
        tests: usize,
    ) -> Self {
        let recorded = rerun.recorded;
        let pair = |index: &usize| recorded.case(*index).zip(here?.case(rerun.cases.get_index_of(index)?));
        let (mut before, after): (Vec<_>, Vec<_>) =
            figure.cases.iter().filter(|_| cause.is_none()).filter_map(pair).unzip();
        if before.is_empty() {
            before.extend(figure.cases.iter().filter_map(|&index| recorded.case(index)));
        }
        let observed = [observe(recorded, &before, figure), here.and_then(|here| observe(here, &after, figure))];
        let (measure, is_ratio) = (&figure.claim.measure[..], !figure.claim.over.is_empty());
        let outcome = match (cause, observed) {
            (Some(cause), _) => Outcome::LeftOut(cause.clone()),
            (None, [Some(_), Some(_)]) if [TIME, THROUGHPUT].contains(&measure) && !is_ratio => {
                Outcome::LeftOut(NOT_JUDGED.into())
            }
            (None, [_, Some(now)])
                if now.figure.spread() > 0.0 && after.iter().any(|case| case.workers.len() < FEWEST_WORKERS) =>
            {
                Outcome::CannotTell
            }
            (None, [Some(then), Some(now)]) => {
                match across::repeats(recorded, then, now, tests, measure == CYCLES && !is_ratio) {
                    Verdict::Loss => Outcome::Differs,
                    Verdict::MayLose => Outcome::CannotTell,
                    _ => Outcome::Repeats,
                }
            }
            (None, _) if after.is_empty() => Outcome::LeftOut("the time limit came first".into()),
            (None, _) => {
                let reason = after
                    .iter()
                    .flat_map(|case| &case.results)
                    .find_map(|result| result.reason().filter(|text| !text.is_empty()));
                Outcome::LeftOut(
                    reason.unwrap_or("a rerun does not measure it").lines().next().unwrap_or_default().into(),
                )
            }
        };
        Self { figure, cases: after.iter().map(|case| case.index).collect(), observed, outcome }
    }

    fn shown(&self) -> [String; 2] {
        let claim = &self.figure.claim;
        let show = |Observed { figure, .. }| {
            if claim.measure == SPEEDUP { figure.show() } else { claims::show(claim, figure.value) }
        };
        self.observed.map(|observed| observed.map(show).unwrap_or_default())
    }

    /// `forward null_ratio=4% (2 of 6 cases)`
    fn name(&self) -> String {
        let (ran, all) = (self.cases.len(), self.figure.cases.len());
        let part = if (1..all).contains(&ran) { format!(" ({ran} of {all} cases)") } else { String::new() };
        let over = Some(self.figure.claim.over.join(","))
            .filter(|over| !self.figure.text.contains("over=") && !over.is_empty());
        let over = over.map(|over| format!(" over {over}")).unwrap_or_default();
        format!("{}{over} {}", self.figure.claim.variant, self.figure.text).trim().to_string() + &part
    }
}

impl<'a> Account<'a> {
    /// `tests` is how many figures the whole note has.
    pub(super) fn new(rerun: &'a Rerun<'a>, here: Option<&Record>, tests: usize) -> Self {
        Self { rerun, lines: rerun.figures.iter().map(|figure| Line::new(rerun, here, figure, tests)).collect() }
    }

    /// The cases of the figures that more samples could settle. Past some point, only the record's own doubt is left.
    pub(super) fn open_cases(&self) -> IndexSet<usize> {
        let can_settle = |line: &&Line<'_>| match line.observed {
            [Some(then), Some(now)] => {
                line.outcome == Outcome::CannotTell && 2.0 * now.figure.spread() > then.figure.spread()
            }
            _ => false,
        };
        self.lines.iter().filter(can_settle).flat_map(|line| line.cases.iter().copied()).collect()
    }

    /// A row for each figure. Those of one chart that repeat, or are left out for one reason, share a row.
    pub(super) fn table(&self) -> Table {
        let mut groups: IndexMap<(Result<&String, usize>, &Outcome), Vec<&Line<'_>>> = IndexMap::new();
        for (place, line) in self.lines.iter().enumerate() {
            let whole =
                line.figure.part_of.as_ref().filter(|_| matches!(line.outcome, Outcome::Repeats | Outcome::LeftOut(_)));
            groups.entry((whole.ok_or(place), &line.outcome)).or_default().push(line);
        }
        let row = |((whole, outcome), lines): ((Result<&String, usize>, &Outcome), Vec<&Line<'_>>)| {
            let result = match outcome {
                Outcome::Repeats => "repeats".into(),
                Outcome::Differs => "differs".into(),
                Outcome::CannotTell => "cannot tell".into(),
                Outcome::LeftOut(cause) => format!("left out: {cause}"),
            };
            match (whole, &lines[..]) {
                (Ok(whole), [_, _, ..]) => {
                    vec![format!("{} of {whole}", count(lines.len(), "figure")), String::new(), String::new(), result]
                }
                _ => [lines[0].name()].into_iter().chain(lines[0].shown()).chain([result]).collect(),
            }
        };
        let title = format!("{}, recorded on {}", self.rerun.folder, self.rerun.recorded.machine.name());
        Table::new(&title, ["Figure", "Recorded", "Here", "Result"], groups.into_iter().map(row))
    }
}

/// The last line.
pub(super) fn totals(accounts: &[Account<'_>]) -> String {
    let outcomes = || accounts.iter().flat_map(|account| &account.lines).map(|line| &line.outcome);
    let [repeat, differ, open] = [Outcome::Repeats, Outcome::Differs, Outcome::CannotTell]
        .map(|kind| outcomes().filter(|&outcome| *outcome == kind).count());
    let all = outcomes().count();
    format!(
        "{}: {repeat} repeat, {differ} differ, {open} cannot tell, {} left out.",
        count(all, "figure"),
        all - repeat - differ - open
    )
}

pub(super) fn brief(accounts: &[Account<'_>]) -> Brief {
    let mut brief = Brief::default();
    for (account, line) in accounts.iter().flat_map(|account| account.lines.iter().map(move |line| (account, line))) {
        let name = format!("{}, {}", account.rerun.folder, line.name());
        let [then, now] = line.shown();
        let verdict = match &line.outcome {
            Outcome::Repeats => Verdict::Same,
            Outcome::Differs => Verdict::Loss,
            Outcome::CannotTell => Verdict::MayLose,
            Outcome::LeftOut(cause) => {
                if cause != NOT_JUDGED {
                    brief.add_missing(format!("{name} was left out: {cause}"));
                }
                continue;
            }
        };
        brief.add(verdict, || format!("{name}: {now} was {then}"));
    }
    brief
}
