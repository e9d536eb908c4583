//! What a reader must know before the figures. Each is said once, however many cases it concerns.

use super::table::Table;
use crate::judge::labels::Labels;
use crate::record::{CONTROL, CaseRecord, Record};
use crate::text::count;
use indexmap::{IndexMap, IndexSet};

/// All that is to be said of one case, whatever the variant.
pub(super) fn notes_of(record: &Record, case: &CaseRecord) -> impl Iterator<Item = String> {
    let control = record.weigh(&[case], CONTROL).map(|control| control.verdict);
    let strays = control.is_some_and(|control| control.is_slower() || control.is_faster());
    let stray =
        strays.then(|| "the baseline differed from a second copy of itself, so the intervals here are wider".into());
    stray.into_iter().chain(super::lacks::notes(case)).chain(case.notes.clone())
}

/// What the machine did to the runs.
pub(crate) fn of_machine(records: &[&Record]) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(share) = records.iter().filter_map(|record| record.busy_share()).max_by(f64::total_cmp) {
        lines.push(format!(
            "The machine was busy: the code under test waited for a core {:.0}% of the time. That wait is not counted, but the figures scatter more, so a ruling takes longer.",
            share * 100.0
        ));
    }
    if records
        .iter()
        .filter(|record| record.project.is_none())
        .flat_map(|record| &record.cases)
        .flat_map(|case| &case.workers)
        .any(|worker| worker.core.is_none())
    {
        lines.push("Pinning to a core failed, so measurements may have moved between cores.".into());
    }
    lines
}

/// Those that go at the top of an output.
pub(crate) fn leading(records: &[&Record]) -> Vec<String> {
    let mut lines = of_machine(records);
    let is_of_one = |case: &CaseRecord| matches!(&case.workers[..], [only] if only.rounds > 0);
    if records.iter().any(|record| record.cases.iter().any(is_of_one)) {
        lines.push(
            "Where only one process has timed a case, its intervals cover one process, and are narrower than reruns would show."
                .into(),
        );
    }
    for record in records {
        let name = record.name();
        let missing: Vec<_> = record.missing_shards().iter().take(20).map(usize::to_string).collect();
        if record.is_cut_short {
            lines.push(format!("The time limit ended the sampling of {name}; --resume goes on."));
        } else if record.cases.len() < record.total_cases {
            let shards = if missing.is_empty() {
                "; --resume goes on".into()
            } else {
                format!("; missing shards: {}", missing.join(", "))
            };
            lines.push(format!("Partial: {} of {} cases of {name}{shards}.", record.cases.len(), record.total_cases));
        }
        let learnable = record.cases.iter().filter(|case| case.is_learnable).count();
        if learnable > 0 && record.proposed.is_empty() {
            lines.push(format!(
                "In {} of {name} the input is so short that a CPU learns it by heart. Use a longer one.",
                count(learnable, "case")
            ));
        }
        // A decision tells of its own variant.
        let is_untold = |place: &usize| {
            *place != CONTROL
                && !record.variants[*place].has_params()
                && !record.proposed.contains(place)
                && record.is_ever_wrong(*place)
        };
        let wrong: Vec<&str> =
            (0..record.variants.len()).filter(is_untold).map(|place| &record.variants[place].name[..]).collect();
        lines.extend(
            (!wrong.is_empty()).then(|| format!("WRONG in {name}, and not timed there: {}.", wrong.join(", "))),
        );
    }
    lines
}

/// Notes that differ only in their numbers are one note.
fn gist(note: &str) -> String {
    note.replace(|letter: char| letter.is_ascii_digit(), "")
}

/// A row for each note, with the first case that has it.
pub(crate) fn notes_table(record: &Record) -> Table {
    let labels = Labels::new(record);
    let mut found = IndexMap::<String, (String, IndexSet<usize>)>::new();
    for (place, case) in record.cases.iter().enumerate() {
        let mut refused: IndexMap<((&str, bool), &str), Vec<&str>> = IndexMap::new();
        for (variant, result) in record.variants.iter().zip(&case.results) {
            let kind = (result.status(), result.is_wrong());
            result.reason().inspect(|reason| refused.entry((kind, reason)).or_default().push(&variant.name));
        }
        let refusals = refused.iter().map(|(((status, is_wrong), reason), names)| {
            let who = format!(
                "{} {status}",
                if names.len() == record.variants.len() { "all".into() } else { names.join(", ") }
            );
            (if *is_wrong { who.clone() } else { format!("{who} {reason}") }, format!("{who}: {reason}"))
        });
        for (key, note) in refusals.chain(notes_of(record, case).map(|note| (gist(&note), note))) {
            found.entry(key).or_insert((note, IndexSet::new())).1.insert(place);
        }
    }
    let row = |(note, places): (String, IndexSet<usize>)| {
        let named = places.iter().take(3).map(|&place| labels.of(&record.cases[place])).collect::<Vec<_>>().join("; ");
        let cases = match places.len() {
            len @ 2.. if len == record.cases.len() => "every case".into(),
            len @ 4.. => format!("{}, such as {named}", count(len, "case")),
            _ => named,
        };
        vec![cases, note]
    };
    let of_sweep = record.notes.iter().map(|note| vec!["the sweep".into(), note.clone()]);
    Table::new("Notes", ["Where", "Note"], of_sweep.chain(found.into_values().map(row)))
}
