//! What a report says of a project's two sides.

use crate::record::{BASELINE, CONTROL, KernelRecord, Record, SideRecord};

/// The characters of a commit's hash that a reader is shown, and of its subject in a headline.
const SHORT_HASH: usize = 7;
const SHORT_SUBJECT: usize = 60;

/// `3fc365c ("Search transitions in order")`
pub(crate) fn show_commit(hash: &str, subject: &str) -> String {
    let cut = if subject.chars().count() > SHORT_SUBJECT { "…" } else { "" };
    let subject = if subject.is_empty() { String::new() } else { format!(" (\"{subject:.SHORT_SUBJECT$}{cut}\")") };
    format!("{hash:.SHORT_HASH$}{subject}")
}

/// Old, then new.
fn sides(record: &Record) -> Option<[(&KernelRecord, &SideRecord); 2]> {
    let [old, new] = &record.project.as_ref()?.sides;
    let built = |variant: usize| record.variants.get(variant)?.kernel.as_ref();
    Some([(built(BASELINE)?, old), (built(CONTROL + 1)?, new)])
}

/// `at 3fc365c ("Search transitions in order")`
pub(super) fn place_of_new(record: &Record) -> Option<String> {
    let [(old, _), (new, side)] = sides(record)?;
    Some(match &new.revision[..] {
        _ if old.revision == new.revision || old.revision == new.based_on => "in the new build".into(),
        "" => "in the work tree".into(),
        commit => format!("at {}", show_commit(commit, &side.subject)),
    })
}

/// The repository, both commits, and how each was built.
pub(super) fn opening(record: &Record) -> Vec<String> {
    let Some((project, sides)) = record.project.as_ref().zip(sides(record)) else { return Vec::new() };
    let [old, new] = sides.map(|(built, side)| match &built.revision[..] {
        "" if built.based_on.is_empty() => "the work tree".into(),
        "" => format!("the work tree on top of {}", show_commit(&built.based_on, &side.subject)),
        commit => show_commit(commit, &side.subject),
    });
    let repository = if project.repository.is_empty() { "the project" } else { &project.repository };
    let mut lines = vec![format!("In {repository}, old is {old} and new is {new}.")];
    let compilers = sides
        .map(|(built, side)| if side.compilers.is_empty() { built.version.clone() } else { side.compilers.join("; ") });
    if compilers[0] == compilers[1] && !compilers[0].is_empty() {
        lines.push(format!("Both were compiled by {}.", compilers[0]));
    }
    for (number, name) in ["Old", "New"].into_iter().enumerate() {
        let side = sides[number].1;
        let differences = [
            ("was compiled by", if compilers[0] == compilers[1] { "" } else { &compilers[number] }),
            ("was built with", &side.build),
            ("had its own", &side.environment.join(" ")),
        ];
        let told: Vec<String> = differences
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(what, text)| format!("{what} {text}"))
            .collect();
        lines.extend((!told.is_empty()).then(|| format!("{name} {}.", told.join(", and "))));
    }
    lines
}
