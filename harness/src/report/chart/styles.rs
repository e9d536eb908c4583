//! A variant has one colour and one marker in every chart, whatever else is drawn beside it.

use crate::record::Record;
use indexmap::{IndexMap, IndexSet};
use lanebench_experiments::workloads;
use lanebench_plots::{COLOURS, MARKERS, Style};
use std::sync::LazyLock;

/// A style for the name of each built-in variant. Those that most workloads have choose first, and each takes the
/// colour, and then the marker, that is rarest among the variants beside which it can stand.
static BUILT_IN: LazyLock<IndexMap<String, Style>> = LazyLock::new(|| {
    let names = |workload: &dyn lanebench_experiments::Workload| {
        workload.variants().into_iter().map(|variant| variant.name).collect()
    };
    let families: Vec<Vec<String>> = workloads().iter().map(|workload| names(&**workload)).collect();
    let mut all: IndexSet<&String> = families.iter().flatten().collect();
    all.sort_by_cached_key(|name| std::cmp::Reverse(families.iter().filter(|family| family.contains(name)).count()));
    let mut styles: IndexMap<String, Style> = IndexMap::new();
    for name in all {
        let beside: IndexSet<&String> = families.iter().filter(|family| family.contains(name)).flatten().collect();
        let taken: Vec<Style> = beside.into_iter().filter_map(|other| styles.get(other).copied()).collect();
        let uses = |is_alike: &dyn Fn(&Style) -> bool| taken.iter().filter(|style| is_alike(style)).count();
        // Grey is for the baselines.
        let is_baseline = families.iter().any(|family| family.first() == Some(name));
        let colour = (usize::from(!is_baseline)..COLOURS)
            .min_by_key(|&colour| uses(&|style| style.colour == colour))
            .unwrap_or(0);
        let rarity = |&marker: &usize| {
            (uses(&|style| style.marker == marker && style.colour == colour), uses(&|style| style.marker == marker))
        };
        styles.insert(
            name.clone(),
            Style { colour, marker: (0..MARKERS).min_by_key(rarity).unwrap_or(0), ..Style::default() },
        );
    }
    styles
});

/// A kernel of the user's has a hollow marker, and a colour by its place among them.
pub(super) fn of_variant(records: &[&Record], name: &str) -> Style {
    let is_built_in = |record: &&Record| record.definition.kernels.iter().all(|kernel| kernel.name != name);
    BUILT_IN.get(name).copied().filter(|_| records.iter().all(is_built_in)).unwrap_or_else(|| {
        let declared = records.iter().flat_map(|record| &record.definition.kernels).map(|kernel| &kernel.name[..]);
        let place = declared.chain([name]).collect::<IndexSet<_>>().get_index_of(name).unwrap_or(0);
        // From the end of the palette, which the commonest built-in variants leave free.
        let colour = COLOURS - 1 - (1 + 3 * place) % (COLOURS - 1);
        Style { colour, marker: place + place / (COLOURS - 1), is_hollow: true, dash: 0 }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_variants_of_a_workload_look_alike() {
        for workload in workloads() {
            let styles: IndexSet<Style> = workload.variants().iter().map(|variant| BUILT_IN[&variant.name]).collect();
            assert_eq!(styles.len(), workload.variants().len(), "{}", workload.name());
        }
    }
}
