//! What a decision must say besides its figures: what is wrong, what it leaves out, and what would settle it.

use super::change::range;
use super::places::phrase;
use crate::judge::decision::{Decision, Evidence, Scope};
use crate::judge::rule::Ruling;
use crate::judge::stats::median;
use crate::judge::verdict::Verdict;
use crate::judge::{SPEEDUP, mean};
use crate::record::{BASELINE, Breach, CaseRecord, ContractRecord, Measured};
use crate::text::{capitalised, count, listed, show_percent, show_ratio};
use indexmap::IndexSet;
use lanebench_experiments::SETUP_TIME;

/// The most notes on cases that a decision repeats.
const NAMED: usize = 4;
/// A variant is said to wait, or to use several cores, once its CPU time differs from its time by this share.
const NOTABLE_CPU_SHARE: f64 = 0.1;

fn all_cases<'d, 'a>(decision: &'d Decision<'a>) -> impl Iterator<Item = (&'d Evidence<'a>, &'a CaseRecord)> {
    decision.evidence.iter().flat_map(|evidence| evidence.record.cases.iter().map(move |case| (evidence, case)))
}

/// A reason's first line says what happened, and the rest gives details.
fn gist(result: &Measured) -> &str {
    result.reason().and_then(|reason| reason.lines().next()).unwrap_or_default()
}

/// Why it is wrong.
pub(super) fn faults(decision: &Decision<'_>) -> Vec<String> {
    let wrong = |of_baseline: bool| {
        all_cases(decision).filter(move |(evidence, case)| {
            case.results[if of_baseline { BASELINE } else { evidence.variant }].is_wrong()
        })
    };
    let mut lines = Vec::new();
    if let Some((evidence, case)) = wrong(true).next() {
        let name = &evidence.record.variants[BASELINE].name;
        let blame = match case.results[evidence.variant].is_wrong() {
            true => "Both it and the baseline are called wrong, so the workload's reference is the likely cause",
            false => "The baseline is wrong, so there is nothing to measure against",
        };
        lines.push(format!("{blame}. For {name}, {}.", gist(&case.results[BASELINE])));
    }
    if let Some((evidence, case)) = wrong(false).find(|(_, case)| !case.results[BASELINE].is_wrong()) {
        let reason = gist(&case.results[evidence.variant]);
        let fails_contract = evidence.record.variants[evidence.variant]
            .contract
            .as_ref()
            .is_some_and(|contract| contract.failure.is_some());
        let place = decision.place_of(evidence, case);
        lines.push(match wrong(false).count() {
            _ if fails_contract => format!("It fails {reason}."),
            1 => format!("It fails {place}: {reason}."),
            cases => format!("It fails in {}, first {place}: {reason}.", count(cases, decision.noun())),
        });
    }
    lines
}

fn cpu_cost(evidence: &Evidence<'_>) -> Option<String> {
    let speedup = mean(&evidence.cases, evidence.variant, SPEEDUP)?.value;
    let share = |variant| median(evidence.cases.iter().filter_map(|case| case.cpu_share(variant)).collect());
    let [before, after] = [BASELINE, evidence.variant].map(share);
    let cost = format!("It takes {} the baseline's CPU time.", show_ratio(after / before / speedup));
    if after > 1.0 + NOTABLE_CPU_SHARE {
        Some(format!("It keeps {after:.1} cores busy, and is judged by the wall clock. {cost}"))
    } else {
        let waiting = format!("It spends {:.0}% of its time waiting, which is counted. {cost}", 100.0 * (1.0 - after));
        // On a busy machine, some of a short process's wait for a core goes unseen.
        (after < 1.0 - NOTABLE_CPU_SHARE && evidence.record.busy_share().is_none()).then_some(waiting)
    }
}

fn setup_cost(evidence: &Evidence<'_>) -> Option<String> {
    let is_charged = |variant: &usize| {
        evidence
            .cases
            .iter()
            .any(|case| case.estimate(*variant, SETUP_TIME).is_some() && !case.breaches.contains(&Breach::UntimedSetup))
    };
    let names: Vec<String> = [BASELINE, evidence.variant]
        .iter()
        .filter(|place| is_charged(place))
        .map(|&place| evidence.record.variants[place].name.clone())
        .collect();
    (!names.is_empty()).then(|| format!("The set-up of {} uses the input, so it is part of the time.", listed(&names)))
}

/// What was and was not checked, for a kernel from outside.
fn checks(evidence: &Evidence<'_>) -> Option<String> {
    let contract =
        evidence.record.variants[evidence.variant].contract.as_ref().filter(|contract| contract.failure.is_none())?;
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
    let is_same =
        |(evidence, case): &(&Evidence<'_>, &CaseRecord)| evidence.record.is_same_code(case, evidence.variant);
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
    let evidence = &decision.evidence[0];
    let lines = [
        what_would_settle_it(decision).filter(|_| decision.ruling == Ruling::CannotTell),
        same_code(decision),
        setup_cost(evidence),
        cpu_cost(evidence),
        checks(evidence).filter(|_| !decision.is_wrong),
        evidence
            .record
            .is_unchecked
            .then(|| "Results were not checked, because a benchmark does not show them.".into()),
    ];
    let remarks = evidence.record.project.iter().flat_map(|project| project.remarks.clone());
    // An experiment's notes are many, and have a table of their own.
    let cases = evidence.asked.iter().filter(|_| evidence.record.project.is_some());
    let notes: IndexSet<&String> = cases.flat_map(|case| &case.notes).collect();
    let notes = notes.into_iter().take(NAMED).map(|note| capitalised(note) + ".");
    super::lacks::sentences(decision)
        .into_iter()
        .chain(lines.into_iter().flatten())
        .chain(notes)
        .chain(remarks)
        .collect()
}
