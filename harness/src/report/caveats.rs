//! What a decision must say besides its figures: what is wrong, what it leaves out, and what would settle it.

use super::stated::{noun, phrase, place_of_case};
use crate::judge::decision::{Decision, Evidence, Scope, has_a_say};
use crate::judge::rule::Ruling;
use crate::judge::stats::median;
use crate::record::{BASELINE, CaseRecord, Measured, SAME_CODE};
use crate::text::{count, listed, show_ratio};
use indexmap::IndexMap;

/// The most cases that a sentence names.
const NAMED: usize = 4;

fn all_cases<'d, 'a>(decision: &'d Decision<'a>) -> impl Iterator<Item = (&'d Evidence<'a>, &'a CaseRecord)> {
    decision.evidence.iter().flat_map(|own| own.record.cases.iter().map(move |case| (own, case)))
}

/// A reason without the neighbouring values that a mismatch lists.
fn gist(result: &Measured) -> &str {
    result.reason().unwrap_or_default().split("; its neighbours").next().unwrap_or_default()
}

/// Why it is wrong, or was not timed.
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
        let all = count(all_cases(decision).count(), noun(own.record));
        lines.push(match fails_contract {
            true => format!("It fails {reason}."),
            false => format!(
                "It fails in {} of {all}, first {}: {reason}.",
                wrong(false).count(),
                place_of_case(own.record, case)
            ),
        });
    }
    let mut skipped: IndexMap<&str, Vec<String>> = IndexMap::new();
    for (own, case) in all_cases(decision).filter(|(own, case)| !case.results[own.variant].is_wrong()) {
        let reason = [own.variant, BASELINE].into_iter().find_map(|variant| match &case.results[variant] {
            Measured::Skipped { reason } => Some(reason),
            _ => None,
        });
        reason.inspect(|reason| skipped.entry(reason).or_default().push(place_of_case(own.record, case)));
    }
    for (reason, mut places) in skipped.into_iter().take(NAMED) {
        let rest = places.split_off(places.len().min(NAMED));
        places.extend((!rest.is_empty()).then(|| format!("in {} more", rest.len())));
        lines.push(format!("It was not timed {}: {reason}.", listed(&places)));
    }
    lines
}

fn cpu_cost(own: &Evidence<'_>) -> Option<String> {
    let shares = |variant| {
        median(
            own.cases
                .iter()
                .filter_map(|case| case.cpu_share(variant))
                .chain(own.cases.is_empty().then_some(1.0))
                .collect(),
        )
    };
    let [before, after] = [BASELINE, own.variant].map(shares);
    let speedup = crate::judge::mean(&own.cases, own.variant, crate::judge::SPEEDUP)?.value;
    let cost = show_ratio(after / before / speedup);
    match after {
        1.1.. => Some(format!(
            "It keeps {after:.1} cores busy, and is judged by the wall clock. It takes {cost} the baseline's CPU time."
        )),
        ..0.9 => Some(format!(
            "It spends {:.0}% of its time waiting, which is counted. It takes {cost} the baseline's CPU time.",
            100.0 * (1.0 - after)
        )),
        _ => None,
    }
}

/// What was and was not checked, for code from outside.
pub(super) fn checks(own: &Evidence<'_>) -> Option<String> {
    if own.record.is_unchecked {
        return Some("Results were not checked: a benchmark does not show them.".into());
    }
    let contract = own.record.variants[own.variant].contract.as_ref().filter(|contract| contract.failure.is_none())?;
    let declined = (contract.declined > 0)
        .then(|| format!("It declares {} more unsupported, and was not tried on those.", contract.declined));
    Some(phrase(&[
        &format!("Its output was right on {} of all shapes, and in timed calls.", count(contract.passed, "test input")),
        &declined.unwrap_or_default(),
    ]))
}

fn what_would_settle_it(decision: &Decision<'_>) -> Option<String> {
    let records = || decision.evidence.iter().map(|evidence| evidence.record);
    if records().any(|record| {
        record.planned().any(|index| {
            record.case(index).is_none_or(|case| !has_a_say(case) && !case.is_learnable && case.is_timed(BASELINE))
        })
    }) {
        return Some("Too few processes have measured it. Finish the run with --resume, or run it again.".into());
    }
    let open = decision.effects.iter().find(|effect| effect.finding.may_lose)?;
    let doubt = match open.scope {
        Scope::Claim(claim) => format!("The claim \"{}\" is neither held nor missed.", claim.text),
        _ => format!("A loss that matters is not ruled out {}: {}.", decision.place(open), open.speedup.show()),
    };
    let remedy = match () {
        _ if records().any(|record| record.busy_share().is_some()) => {
            "The machine was too busy to tell; run it on an idle one."
        }
        _ if records().any(|record| record.quick) => "Run it without --quick.",
        _ if open.scope == Scope::Case => {
            "Use a quieter machine, or a larger --tolerance if so small a loss does not matter."
        }
        _ => "Use a quieter machine, or a larger --threshold if so small a loss does not matter.",
    };
    Some(format!("{doubt} {remedy}"))
}

/// What the ruling does not cover.
pub(super) fn limits(decision: &Decision<'_>) -> Vec<String> {
    let own = &decision.evidence[0];
    let [before, after] = [BASELINE, own.variant].map(|variant| own.record.variants[variant].kernel.as_ref());
    let is_same = own.variant != BASELINE
        && before.zip(after).is_some_and(|(before, after)| !before.code.is_empty() && before.code == after.code);
    let learnable = decision.evidence.iter().flat_map(|own| &own.cases).filter(|case| case.is_learnable).count();
    let same_cases = own.cases.iter().filter(|case| case.notes.iter().any(|note| note == SAME_CODE)).count();
    let lines = [
        is_same.then(|| "Both sides are the same machine code, so any difference is noise.".into()),
        (!is_same && same_cases > 0).then(|| {
            format!(
                "In {} the machine code is the same on both sides, so any difference there is noise.",
                count(same_cases, noun(own.record))
            )
        }),
        cpu_cost(own),
        (learnable > 0).then(|| {
            format!(
                "The ruling leaves out {}, whose input is so short that a CPU learns it by heart. Use a longer one.",
                count(learnable, "case")
            )
        }),
        what_would_settle_it(decision).filter(|_| decision.ruling == Ruling::CannotTell),
        checks(own).filter(|_| !decision.is_wrong || own.record.is_unchecked),
    ];
    lines.into_iter().flatten().chain(own.record.notes.iter().filter(|_| own.record.is_diff()).cloned()).collect()
}
