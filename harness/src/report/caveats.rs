//! What a decision must say besides its figures: what is wrong, what it leaves out, and what would settle it.

use super::change::range;
use super::places::phrase;
use crate::judge::coverage::{FEWEST_WORKERS, Lack};
use crate::judge::decision::{Decision, Evidence, Scope, Unjudged};
use crate::judge::rule::Ruling;
use crate::judge::stats::median;
use crate::judge::verdict::Verdict;
use crate::judge::{SPEEDUP, mean};
use crate::record::{BASELINE, CaseRecord, ContractRecord, Gap, Measured};
use crate::text::{capitalised, count, listed, show_percent, show_ratio, some_of};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::SETUP_TIME;

/// The most cases that a sentence names, and the most reasons for which cases were not judged.
const NAMED: usize = 4;
/// A variant is said to wait, or to use several cores, once its CPU time differs from its time by this share.
const NOTABLE_CPU_SHARE: f64 = 0.1;

fn all_cases<'d, 'a>(decision: &'d Decision<'a>) -> impl Iterator<Item = (&'d Evidence<'a>, &'a CaseRecord)> {
    decision.evidence.iter().flat_map(|own| own.record.cases.iter().map(move |case| (own, case)))
}

/// A reason's first line says what happened, and the rest gives details.
fn gist(result: &Measured) -> &str {
    result.reason().and_then(|reason| reason.lines().next()).unwrap_or_default()
}

/// Why it is wrong.
pub(super) fn faults(decision: &Decision<'_>) -> Vec<String> {
    let wrong = |of_baseline: bool| {
        all_cases(decision)
            .filter(move |(own, case)| case.results[if of_baseline { BASELINE } else { own.variant }].is_wrong())
    };
    let mut lines = Vec::new();
    if let Some((own, case)) = wrong(true).next() {
        let name = &own.record.variants[BASELINE].name;
        let blame = match case.results[own.variant].is_wrong() {
            true => "Both it and the baseline are called wrong, so the workload's reference is the likely cause",
            false => "The baseline is wrong, so there is nothing to measure against",
        };
        lines.push(format!("{blame}. For {name}, {}.", gist(&case.results[BASELINE])));
    }
    if let Some((own, case)) = wrong(false).find(|(_, case)| !case.results[BASELINE].is_wrong()) {
        let reason = gist(&case.results[own.variant]);
        let fails_contract =
            own.record.variants[own.variant].contract.as_ref().is_some_and(|contract| contract.failure.is_some());
        let place = decision.place_of(own, case);
        lines.push(match wrong(false).count() {
            _ if fails_contract => format!("It fails {reason}."),
            1 => format!("It fails {place}: {reason}."),
            cases => format!("It fails in {}, first {place}: {reason}.", count(cases, decision.noun())),
        });
    }
    lines
}

fn explain_gap(gap: &Gap, is_excused: bool) -> String {
    match gap {
        Gap::Added => "only new has such a benchmark".into(),
        Gap::Removed if is_excused => "new has removed or renamed it, which --allow-removed allows".into(),
        Gap::Removed => "new has removed or renamed it. If that is meant, add --allow-removed".into(),
        Gap::Stopped { reason } => format!("it could not be timed to the end: {reason}"),
        Gap::NoWork => {
            "one side does no work in its time, so the work was probably optimised away. Pass the result to \
                        black_box or DoNotOptimize"
                .into()
        }
        Gap::OtherWork { old, new } => format!(
            "an iteration handles {old} in old and {new} in new, so the times are not of the same work. With --overlay, \
             both sides get the same benchmark"
        ),
        Gap::Rounded => "its time is printed with so few digits that rounding could hide a slowdown. Print it with \
                         three digits or more"
            .into(),
        Gap::OtherProgram { file } => format!(
            "both sides run {file}, and none of the project's own code. Name the program by its path in the repository"
        ),
        Gap::OtherInput { file } => {
            format!("it reads {file}, which differs between the sides. With --overlay {file}, both get the same")
        }
        Gap::OutsideState { file } => format!(
            "it uses {file}, in which one run may leave its work to the next. Keep that file in the repository's \
             folder or in TMPDIR, which are reset for each run"
        ),
        Gap::HiddenFailure { program } => {
            format!(
                "{program} fails, and the rest of the command hides that. Run it by itself to see why, and add || true if its status is expected"
            )
        }
        Gap::LeavesWork => "new leaves child processes running, whose time the benchmark does not count".into(),
        Gap::Unoptimised => "new was compiled without optimisation, and its times say nothing of a release build. Add \
                             -O2, or choose an optimised profile"
            .into(),
        Gap::UntimedSetup => "its set-up reads the input, and this record did not time that. Run it again".into(),
    }
}

fn explain(case: &Unjudged<'_>) -> Option<String> {
    Some(match case.lack {
        Lack::NotMeasured => "the run ended early. Finish it with --resume".into(),
        Lack::FewWorkers => {
            format!("fewer than {FEWEST_WORKERS} processes have timed it. Finish the run with --resume")
        }
        Lack::Learnable => "the input is so short that the branch predictor learns it. Use a longer one".into(),
        Lack::Skipped(reason) => reason.into(),
        Lack::Observed(gap) => explain_gap(gap, case.is_excused),
        Lack::BaselineWrong => return None,
    })
}

/// Which cases support no pass, by cause.
fn unjudged(decision: &Decision<'_>) -> Vec<String> {
    let mut by_cause: IndexMap<Lack<'_>, Vec<&Unjudged<'_>>> = IndexMap::new();
    decision.unjudged.iter().for_each(|case| by_cause.entry(case.lack).or_default().push(case));
    by_cause.sort_by_key(|_, cases| cases[0].is_excused);
    let tell = |cases: &Vec<&Unjudged<'_>>| {
        let name = |case: &&Unjudged<'_>| {
            let own = &decision.evidence[case.evidence];
            Some(decision.name_of(own, own.record.case(case.index)?))
        };
        let mut names: Vec<String> = cases.iter().take(NAMED).filter_map(name).collect();
        names.extend((cases.len() > NAMED && !names.is_empty()).then(|| format!("{} more", cases.len() - NAMED)));
        let names = if names.is_empty() { String::new() } else { format!(" ({})", listed(&names)) };
        let which = some_of(cases.len(), decision.asked(), decision.noun(), ["was", "were"]);
        Some(match cases[0].lack {
            Lack::Observed(gap) if !gap.voids_times() && !matches!(gap, Gap::Added | Gap::Removed) => {
                let place = if decision.asked() > cases.len() {
                    format!(" for {}{names}", count(cases.len(), decision.noun()))
                } else {
                    String::new()
                };
                format!("There can be no pass{place}: {}.", explain(cases[0])?)
            }
            _ if decision.asked() == 1 => format!("It was not judged: {}.", explain(cases[0])?),
            _ => format!("{which} not judged{names}: {}.", explain(cases[0])?),
        })
    };
    let rest: usize = by_cause.values().skip(NAMED).map(Vec::len).sum();
    let rest = (rest > 0).then(|| format!("For other reasons, which summary.csv gives, {rest} more got no verdict."));
    by_cause.values().take(NAMED).filter_map(tell).chain(rest).collect()
}

fn cpu_cost(own: &Evidence<'_>) -> Option<String> {
    let speedup = mean(&own.cases, own.variant, SPEEDUP)?.value;
    let share = |variant| median(own.cases.iter().filter_map(|case| case.cpu_share(variant)).collect());
    let [before, after] = [BASELINE, own.variant].map(share);
    let cost = format!("It takes {} the baseline's CPU time.", show_ratio(after / before / speedup));
    if after > 1.0 + NOTABLE_CPU_SHARE {
        Some(format!("It keeps {after:.1} cores busy, and is judged by the wall clock. {cost}"))
    } else {
        let waiting = format!("It spends {:.0}% of its time waiting, which is counted. {cost}", 100.0 * (1.0 - after));
        // On a busy machine, some of a short process's wait for a core goes unseen.
        (after < 1.0 - NOTABLE_CPU_SHARE && own.record.busy_share().is_none()).then_some(waiting)
    }
}

fn setup_cost(own: &Evidence<'_>) -> Option<String> {
    let is_charged = |variant: &usize| {
        own.cases
            .iter()
            .any(|case| case.estimate(*variant, SETUP_TIME).is_some() && !case.gaps.contains(&Gap::UntimedSetup))
    };
    let names: Vec<String> = [BASELINE, own.variant]
        .iter()
        .filter(|own| is_charged(own))
        .map(|&place| own.record.variants[place].name.clone())
        .collect();
    (!names.is_empty()).then(|| format!("The set-up of {} uses the input, so it is part of the time.", listed(&names)))
}

/// What was and was not checked, for a kernel from outside.
fn checks(own: &Evidence<'_>) -> Option<String> {
    let contract = own.record.variants[own.variant].contract.as_ref().filter(|contract| contract.failure.is_none())?;
    Some(describe_check(contract, ", and in timed calls"))
}

/// How far a kernel that passed its contract was checked. `also` ends the first sentence.
pub(crate) fn describe_check(contract: &ContractRecord, also: &str) -> String {
    let declined = (contract.declined > 0)
        .then(|| format!("It declares {} more unsupported, and was not tried on those.", contract.declined));
    let reach = contract.reach.map(|reach| {
        format!("It was checked only up to a length of {reach}, since longer inputs would take too long.")
    });
    phrase(&[
        &format!("Its output was right on {} of all shapes{also}.", count(contract.passed, "test input")),
        &declined.unwrap_or_default(),
        &reach.unwrap_or_default(),
    ])
}

fn what_would_settle_it(decision: &Decision<'_>) -> Option<String> {
    let open = decision.effects.iter().find(|effect| effect.verdict() == Verdict::MayLose)?;
    let record = decision.evidence[open.evidence].record;
    let place = decision.place(open);
    let doubt = match open.scope {
        Scope::Claim(claim) => format!("The claim \"{}\" is neither held nor missed.", claim.text),
        _ if open.weighed.control_strays() => format!(
            "{} differs from a second copy of itself by {}, so a change of that size cannot be told from noise.",
            phrase(&["The baseline's time", &place]),
            show_percent(open.weighed.stray - 1.0)
        ),
        _ => {
            let what = if open.is_time() { "The time" } else { "The peak of memory" };
            format!("{} may change by anything {}.", phrase(&[what, &place]), range(open.weighed.speedup))
        }
    };
    let flag = if open.scope == Scope::Case && record.total_cases > 1 { "--tolerance" } else { "--threshold" };
    let remedy = match () {
        _ if record.is_cut_short => "Give it more time, or go on with --resume.".into(),
        _ if record.busy_share().is_some() => "Run it on an idle machine.".into(),
        _ if record.quick => "Run it without --quick.".into(),
        _ => format!("Use a quieter machine, or a larger {flag} if so small a loss does not matter."),
    };
    Some(format!("{doubt} {remedy}"))
}

fn same_code(decision: &Decision<'_>) -> Option<String> {
    let is_same = |(own, case): &(&Evidence<'_>, &CaseRecord)| own.record.is_same_code(case, own.variant);
    match all_cases(decision).filter(is_same).count() {
        0 => None,
        _ if decision.is_all_same_code() => {
            Some("Both sides are the same machine code on the same input, so any difference in time is noise.".into())
        }
        cases => Some(format!(
            "In {} both sides are the same machine code, so any difference there is noise.",
            count(cases, decision.noun())
        )),
    }
}

/// What the ruling does not cover.
pub(super) fn limits(decision: &Decision<'_>) -> Vec<String> {
    let own = &decision.evidence[0];
    let lines = [
        what_would_settle_it(decision).filter(|_| decision.ruling == Ruling::CannotTell),
        same_code(decision),
        setup_cost(own),
        cpu_cost(own),
        checks(own).filter(|_| !decision.is_wrong),
        own.record.is_unchecked.then(|| "Results were not checked, because a benchmark does not show them.".into()),
    ];
    let remarks = own.record.project.iter().flat_map(|project| project.remarks.clone());
    // An experiment's notes are many, and have a table of their own.
    let cases = own.asked.iter().filter(|_| own.record.project.is_some());
    let notes: IndexSet<&String> = cases.flat_map(|case| &case.notes).collect();
    let notes = notes.into_iter().take(NAMED).map(|note| capitalised(note) + ".");
    unjudged(decision).into_iter().chain(lines.into_iter().flatten()).chain(notes).chain(remarks).collect()
}

/// For a row of `summary.csv`.
pub(super) fn gap_notes(case: &CaseRecord) -> impl Iterator<Item = String> {
    case.gaps.iter().filter(|gap| !matches!(gap, Gap::Added | Gap::Removed)).map(|gap| explain_gap(gap, false))
}
