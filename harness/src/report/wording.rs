//! No sentence, table or chart contradicts another, or its own figure.

use super::{chart, evidence};
use crate::judge::decision::decide;
use crate::judge::simulation::{planted, quick_proptest};
use lanebench_experiments::{Chart, ChartKind};
use lanebench_plots::{Body, Tone};
use proptest::prelude::*;
use regex_lite::Regex;

/// The numbers of each match of `pattern`.
fn numbers(pattern: &str, text: &str) -> Vec<Vec<f64>> {
    let pattern = Regex::new(&pattern.replace('#', r"([-+]?[0-9.]+)")).unwrap();
    let parse = |found: regex_lite::Captures<'_>| {
        found.iter().skip(1).map(|part| part.unwrap().as_str().parse().unwrap()).collect()
    };
    pattern.captures_iter(text).map(parse).collect()
}

proptest! {
    #![proptest_config(quick_proptest(300))]

    #[test]
    fn words_agree_with_their_figures_and_with_the_chart(
        cases in prop::collection::vec((prop_oneof![0.25..4.0, 0.9..1.1], 0.0..0.08), 2..12),
 is_project: bool,
    ) {
        let mut record = planted(&cases);
 record.project = is_project.then(Default::default);
        record.definition.charts = vec![Chart { kind: ChartKind::Intervals, measure: "speedup".into(), ..Chart::default() }];
        let decision = decide(&[&record]).remove(0);
        let text = [vec![decision.headline()], decision.reasons()].concat().join("\n");

        // Each change lies inside its interval, which lies wholly on the side that the words claim.
        for (pattern, least) in [
            (r"#% (?:longer|less time)[^(\n]*\(#% to #%\)", 0.0),
            (r"#x as fast[^(\n]*\(# to #\)", 0.0),
        ] {
            for found in numbers(pattern, &text) {
                prop_assert!(least <= found[1] && found[1] <= found[0] + 0.01 && found[0] <= found[2] + 0.01, "{text}");
            }
        }
        prop_assert!(numbers(r"x as fast[^(\n]*\(# to #\)", &text).iter().all(|found| found[0] >= 1.0 || found[1] <= 1.0), "{text}");
        // A report gives its changes in one form.
        prop_assert!(!text.contains(if is_project { "x as fast" } else { "% longer" }), "{text}");
        // A case's words give the ratio of the two times beside them.
        for found in numbers(r"takes #% longer[^:\n]*: # (?:µ|n)s/row instead of 1 µs/row", &text) {
            prop_assert!((100.0 * (found[1] - 1.0) - found[0]).abs() < 1.1, "{text}");
        }
        // A loss that is called open is one that matters, and one that is called small is within the limit.
        for found in numbers("by anything between #% and #%", &text) {
            prop_assert!(found[1] >= 2.0, "{text}");
        }
        if text.contains("within the limit") || text.contains("by less than the") {
            prop_assert!(numbers("#% longer", &text).iter().all(|found| found[0] <= 5.0) && numbers("#x as fast", &text).iter().all(|found| found[0] >= 0.945), "{text}");
        }

        let Body::Intervals(chart) = &chart::all(&chart::Dataset::of(&record))[0].1.body else { unreachable!() };
        let table = evidence::moved_table(&decision);
        for (tone, word, square) in [(Tone::Slower, "slower", '🟧'), (Tone::Faster, "faster", '🟦')] {
            let coloured = chart.rows.iter().filter(|row| row.tone == tone).count();
            prop_assert_eq!(table.rows.iter().filter(|row| row[4].contains(square)).count(), coloured);
            for found in numbers(&format!(r"# of \d+ \w+ (?:is|are) {word}"), &text) {
                prop_assert_eq!(found[0] as usize, coloured, "{}", text);
            }
        }
    }
}
