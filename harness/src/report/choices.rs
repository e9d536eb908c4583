//! The names of choices: a variant, with its parameters and the chosen axes.

use crate::judge::answer::{Choice, Ranking};
use crate::judge::labels::varying;
use crate::record::Record;
use crate::text::{listed, show_setting};
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::Case;

/// The most settings of one kernel that a sentence lists.
const MOST_SETTINGS: usize = 4;

/// The settings of `some` choices, by kernel. A kernel has none if `some` has every setting that it has in `all`.
pub(super) fn grouped_by_kernel<'r, 'c>(
    record: &'r Record,
    some: impl Iterator<Item = &'c Choice>,
    all: &[&Choice],
) -> IndexMap<&'r str, Vec<Case>> {
    let stem = |choice: &Choice| record.variants[choice.variant].stem();
    let mut groups: IndexMap<&str, Vec<Case>> = IndexMap::new();
    some.for_each(|choice| groups.entry(stem(choice)).or_default().push(choice.settings(record)));
    for (name, settings) in &mut groups {
        if all.iter().filter(|choice| stem(choice) == *name).count() == settings.len() {
            settings.clear();
        }
    }
    groups
}

/// `tagged (tag_bits=8, 11 or 14)`, `mine (UNROLL=4 BLOCK=64)`
fn with_settings(record: &Record, stem: &str, settings: &[Case]) -> String {
    let Some(first) = settings.first() else { return stem.into() };
    let show = |name: &str, case: &Case| show_setting(&record.definition.words, name, &case.0[name]);
    let differing = varying(settings.iter());
    let alternatives = |mut parts: Vec<String>| {
        let rest = parts.len().saturating_sub(MOST_SETTINGS + 1);
        if rest > 0 {
            parts.splice(MOST_SETTINGS.., [format!("{} more", rest + 1)]);
        }
        listed(&parts).replace(" and ", " or ")
    };
    let whole =
        |case: &Case| case.0.keys().map(|name| format!("{name}={}", show(name, case))).collect::<Vec<_>>().join(" ");
    let text = match differing[..] {
        [name] => {
            let mut sorted = settings.to_vec();
            sorted.sort_by(|a, b| a.0[name].number().unwrap_or(0.0).total_cmp(&b.0[name].number().unwrap_or(0.0)));
            let values = alternatives(sorted.iter().map(|case| show(name, case)).collect());
            format!("{} {name}={values}", whole(&first.keeping(|other| other != name))).trim().into()
        }
        _ => alternatives(settings.iter().map(whole).collect()),
    };
    format!("{stem} ({text})")
}

/// One phrase for each kernel among some of a ranking's choices.
pub(super) fn describe<'c>(record: &Record, some: impl Iterator<Item = &'c Choice>, ranking: &Ranking) -> Vec<String> {
    let all: Vec<&Choice> = ranking.standings.iter().map(|standing| &standing.choice).collect();
    grouped_by_kernel(record, some, &all).iter().map(|(stem, settings)| with_settings(record, stem, settings)).collect()
}

/// One choice, without the settings that make no difference to it.
pub(super) fn name(record: &Record, choice: &Choice, ranking: &Ranking) -> String {
    let lag = ranking.standing(choice).map(|standing| standing.lag.value);
    let stem = record.variants[choice.variant].stem();
    let mut of_kernel = ranking.standings.iter().filter(|other| record.variants[other.choice.variant].stem() == stem);
    let is_indifferent = of_kernel.all(|other| Some(other.lag.value) == lag);
    with_settings(record, stem, &Vec::from_iter((!is_indifferent).then(|| choice.settings(record))))
}

/// The choices that tie with the best one, leaving out those that its name covers.
pub(super) fn ties(record: &Record, ranking: &Ranking) -> Vec<String> {
    let best = name(record, ranking.best(), ranking);
    let others = ranking.leaders().filter(|choice| name(record, choice, ranking) != best);
    describe(record, others, ranking).into_iter().collect::<IndexSet<_>>().into_iter().collect()
}
