//! Why cases support no pass, in words, with what the user can do about it.

use crate::judge::coverage::{FEWEST_WORKERS, Lack};
use crate::judge::decision::{Decision, Unjudged};
use crate::record::{Breach, CaseRecord, Fact};
use crate::text::{count, listed, some_of};
use indexmap::{IndexMap, IndexSet};

/// The most cases that a sentence names, and the most causes that get a sentence.
const NAMED: usize = 4;
const MOST_CAUSES: usize = 8;

/// What a fact says, as a clause.
fn statement(fact: Fact) -> &'static str {
    match fact {
        Fact::Change => "the change reached the run",
        Fact::Code => "each side runs its own optimised build",
        Fact::Answer => "both sides give the same answer",
        Fact::Work => "both sides do the same work",
        Fact::Fresh => "each run starts afresh",
        Fact::All => "every benchmark was timed",
    }
}

/// `line 3 of report.csv`
fn place_in(file: &Option<String>, line: Option<usize>) -> String {
    let file = file.as_deref().unwrap_or("standard output");
    line.map_or(file.into(), |line| format!("line {line} of {file}"))
}

pub(crate) fn explain_breach(breach: &Breach) -> String {
    match breach {
        Breach::SameSides => "old and new are the same commit, built in the same way. Name the revision before the \
                              change, as in: lanebench diff HEAD~1"
            .into(),
        Breach::Overlaid { file } => {
            format!("--overlay gave old the new {file}, so whatever changed in that file was not compared")
        }
        Breach::GivenToBoth { file } => format!("both sides use the same {file}, so a change to it was not compared"),
        Breach::StaleSubmodule { path } => {
            format!("the submodule {path} is not at the commit that new names. Run git submodule update --init")
        }
        Breach::OtherProgram { file } => format!(
            "both sides run {file}, and none of the project's own code. Name the program by its path in the repository"
        ),
        Breach::Unoptimised { is_old } => format!(
            "{} was compiled without optimisation, and its times say nothing of a release build. Add -O2, or choose an \
             optimised profile",
            if *is_old { "old" } else { "new" }
        ),
        Breach::OtherAnswer { file, line: None, .. } => {
            format!("only one side writes or removes {}", place_in(file, None))
        }
        Breach::OtherAnswer { file, line, .. } => format!("old and new differ in {}", place_in(file, *line)),
        Breach::UnsteadyAnswer { file } => {
            format!("two runs of old differ too much in {} for new to be compared with them", place_in(file, None))
        }
        Breach::HiddenFailure { program } => {
            format!("{program} fails, and the rest of the command hides that. Run it by itself to see why")
        }
        Breach::FailingTest { name } => format!("the test {name} fails in new, and not in old"),
        Breach::NoWork => "one side does next to no work in its time, as when the work is optimised away. Pass the \
                           result to black_box or DoNotOptimize"
            .into(),
        Breach::OtherWork { old, new } => format!("an iteration handles {old} in old and {new} in new"),
        Breach::OtherInput { file } => format!("the two sides read different data, first in {file}"),
        Breach::OtherLine => "its figure has no name, and the two sides print it in different text or among a \
                              different number of figures. Give --times the group (?<name>...)"
            .into(),
        Breach::AmbiguousFigure => "one side prints a whole number and the other one with three digits after a dot, \
                                    which may stand between thousands. Run the program with LC_ALL=C"
            .into(),
        Breach::LeavesWork => "new leaves child processes running, whose time the benchmark does not count".into(),
        Breach::UntimedSetup => "its set-up reads the input, and this record did not time that. Run it again".into(),
        Breach::OutsideState { file } => format!(
            "it uses {file}, in which one run may leave its work to the next. Keep that file in the repository's \
             folder or in TMPDIR, which are reset for each run"
        ),
        Breach::LeftInCheckout { file } => {
            format!("it reads {file} from your checkout, where an earlier run may have left its work")
        }
        Breach::Added => "only new has such a benchmark".into(),
        Breach::Removed => "new has removed or renamed it".into(),
        Breach::Stopped { reason } => format!("it could not be timed to the end: {reason}"),
        Breach::Rounded => "its time is printed with so few digits that rounding could hide a slowdown. Print it with \
                            three digits or more"
            .into(),
    }
}

fn explain(lack: Lack<'_>) -> Option<String> {
    Some(match lack {
        Lack::NotMeasured => "the run ended early. Finish it with --resume".into(),
        Lack::FewWorkers => {
            format!("fewer than {FEWEST_WORKERS} processes have timed it. Finish the run with --resume")
        }
        Lack::Learnable => "the input is so short that the branch predictor learns it. Use a longer one".into(),
        Lack::Skipped(reason) => reason.into(),
        Lack::Broken(breach) => explain_breach(breach),
        Lack::Unobserved(fact) => format!("it was not observed whether {}", statement(fact)),
        Lack::BaselineWrong => return None,
    })
}

/// The same in a few words, for a heading.
pub(super) fn gist(lack: Lack<'_>) -> String {
    let words = match lack {
        Lack::NotMeasured | Lack::FewWorkers => "the run ended too early",
        Lack::Learnable => "the input is too short",
        Lack::BaselineWrong => "the baseline gives wrong results",
        Lack::Skipped(_) | Lack::Broken(Breach::Stopped { .. }) => "it could not be timed",
        Lack::Broken(Breach::Added | Breach::Removed) => "only one side has the benchmark",
        Lack::Broken(Breach::SameSides) => "there is no change to judge",
        Lack::Broken(Breach::NoWork) => "the work may be optimised away",
        Lack::Broken(Breach::Rounded) => "the timings have too few digits",
        Lack::Broken(Breach::UntimedSetup) => "part of the work was not timed",
        Lack::Broken(Breach::Unoptimised { .. }) => "the build is not optimised",
        Lack::Broken(breach) => return format!("it is in doubt whether {}", statement(breach.fact())),
        Lack::Unobserved(fact) => return format!("it was not observed whether {}", statement(fact)),
    };
    words.into()
}

/// The flag that lets a project's change pass all the same.
fn way_out(decision: &Decision<'_>, case: &Unjudged<'_>) -> String {
    let is_project = decision.evidence[case.evidence].record.project.is_some();
    match (case.lack, case.lack.fact()) {
        _ if case.is_excused || !is_project => String::new(),
        (Lack::Broken(Breach::Removed), _) => " If that is meant, add --allow-removed or --accept all.".into(),
        (Lack::NotMeasured | Lack::FewWorkers, _) | (_, None) => String::new(),
        (_, Some(Fact::All)) => " To rule all the same, add --accept all.".into(),
        (_, Some(fact)) => format!(" If you know that {}, add --accept {}.", statement(fact), fact.name()),
    }
}

/// A sentence for each cause, those that hold up a pass first.
pub(super) fn sentences(decision: &Decision<'_>) -> Vec<String> {
    let mut by_cause: IndexMap<Lack<'_>, Vec<&Unjudged<'_>>> = IndexMap::new();
    let mut unobserved: IndexSet<Fact> = IndexSet::new();
    for case in &decision.unjudged {
        match case.lack {
            Lack::Unobserved(fact) => unobserved.extend((!case.is_excused).then_some(fact)),
            lack => by_cause.entry(lack).or_default().push(case),
        }
    }
    by_cause.sort_by_key(|_, cases| cases[0].is_excused);
    let tell = |cases: &Vec<&Unjudged<'_>>| {
        let name = |case: &&Unjudged<'_>| {
            let evidence = &decision.evidence[case.evidence];
            Some(decision.name_of(evidence, evidence.record.case(case.index)?))
        };
        let mut names: Vec<String> = cases.iter().take(NAMED).filter_map(name).collect();
        names.extend((cases.len() > NAMED && !names.is_empty()).then(|| format!("{} more", cases.len() - NAMED)));
        let names = if names.is_empty() { String::new() } else { format!(" ({})", listed(&names)) };
        let place = format!(" for {}{names}", count(cases.len(), decision.noun()));
        let place = if decision.asked() > cases.len() { &place[..] } else { "" };
        let opening = match cases[0].lack {
            lack if !lack.has_times() && decision.asked() == 1 => "It was not judged".into(),
            lack if !lack.has_times() => {
                format!(
                    "{} not judged{names}",
                    some_of(cases.len(), decision.asked(), decision.noun(), ["was", "were"])
                )
            }
            _ if cases[0].is_excused => format!("This was accepted{place}"),
            _ => format!("There can be no pass{place}"),
        };
        let reason = explain(cases[0].lack)?;
        // What was accepted needs no advice.
        let reason = reason.split(". ").next().filter(|_| cases[0].is_excused).unwrap_or(&reason);
        Some(format!("{opening}: {reason}.{}", way_out(decision, cases[0])))
    };
    let rest = by_cause.len().saturating_sub(MOST_CAUSES);
    let rest = (rest > 0).then(|| format!("summary.csv gives {} of this kind.", count(rest, "more reason")));
    let names: Vec<String> = unobserved.iter().map(|fact| fact.name()).collect();
    let statements: Vec<String> = unobserved.iter().map(|&fact| format!("that {}", statement(fact))).collect();
    let unobserved = match unobserved.len() {
        0 => None,
        6 => Some(
            "There can be no pass: this record holds none of the facts that one rests on. Run lanebench diff again."
                .into(),
        ),
        _ => Some(format!(
            "There can be no pass: it was not observed {}. If you know it, add --accept {}.",
            listed(&statements),
            names.join(",")
        )),
    };
    unobserved.into_iter().chain(by_cause.values().take(MOST_CAUSES).filter_map(tell)).chain(rest).collect()
}

/// What the user has vouched for.
pub(super) fn accepted(decision: &Decision<'_>) -> Option<String> {
    let facts =
        decision.evidence.iter().flat_map(|evidence| &evidence.record.project).flat_map(|project| &project.accepted);
    let named: IndexSet<String> =
        facts.map(|&fact| format!("that {} (--accept {})", statement(fact), fact.name())).collect();
    (!named.is_empty()).then(|| format!("It was taken on trust {}.", listed(&Vec::from_iter(named))))
}

/// For a row of `summary.csv`.
pub(super) fn notes(case: &CaseRecord) -> impl Iterator<Item = String> {
    case.breaches.iter().filter(|breach| !matches!(breach, Breach::Added | Breach::Removed)).map(explain_breach)
}
