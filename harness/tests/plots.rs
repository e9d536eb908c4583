//! `lanebench plot`, on committed records.

mod common;

use common::Folder;

const RECORDS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../notes/records");

fn plot(folder: &Folder, words: &str) -> (String, Vec<Vec<String>>) {
    folder.shell(&format!("[ -e records ] || ln -s '{RECORDS}' records"));
    folder.run(&format!("plot {words} --data points.csv"));
    let rows = folder.read("points.csv").lines().map(|line| line.split(',').map(String::from).collect()).collect();
    (folder.read("plot.svg"), rows)
}

/// The values of an attribute in each element of a kind.
fn numbers(svg: &str, element: &str, attribute: &str) -> Vec<f64> {
    let value = |tag: &str| tag.split(&format!(" {attribute}=\"")).nth(1)?.split('"').next()?.parse().ok();
    svg.split(&format!("<{element}")).skip(1).filter_map(value).collect()
}

#[test]
fn a_numeric_axis_is_to_scale_and_a_mean_is_named() {
    let folder = Folder::new();
    let (svg, rows) = plot(&folder, "records/zen5/scatter --x null_ratio --variants wide --scale linear");
    assert_eq!(rows[0], ["null_ratio", "value", "low", "high"]);
    assert!(
        svg.contains("NULL ratio") && svg.contains("Zen 5") && svg.contains("mean over tuple width (bytes)"),
        "{svg}"
    );
    // The line joins the points of 1%, 4%, 30% and 90%.
    let across = |line: &str| {
        Vec::from_iter(
            line.split('"')
                .next()
                .unwrap()
                .split_whitespace()
                .map(|point| point.split(',').next().unwrap().parse::<f64>().unwrap()),
        )
    };
    let lines = Vec::from_iter(
        svg.split("<polyline").filter_map(|line| line.split_once("points=\"")).map(|(_, points)| across(points)),
    );
    let Some(&[a, b, c, d]) =
        lines.iter().map(Vec::as_slice).find(|line| line.len() == 4 && line.is_sorted_by(|a, b| a < b))
    else {
        panic!("{svg}")
    };
    assert!(((b - a) / (d - a) - 3.0 / 89.0).abs() < 0.005 && ((c - a) / (d - a) - 29.0 / 89.0).abs() < 0.005);
}

#[test]
fn two_machines_share_a_chart_of_the_size_that_was_asked() {
    let folder = Folder::new();
    let words = "records/zen5/bit-unpack records/bit-unpack --x bit_width --series machine --variants avx2 --where lookup=off --size 420x300";
    let (svg, rows) = plot(&folder, words);
    assert_eq!((numbers(&svg, "svg", "width")[0], numbers(&svg, "svg", "height")[0]), (420.0, 300.0));
    assert!(numbers(&svg, "text", "font-size").iter().all(|&size| size > 8.9));
    assert_eq!(rows.iter().filter(|row| row[1] == "Zen 5").count(), 33);
    assert_eq!(rows.len(), 1 + 2 * 33);
}

#[test]
fn a_tie_is_no_win_and_a_mark_agrees_with_its_interval() {
    let folder = Folder::new();
    let (svg, rows) =
        plot(&folder, "records/zen5/scatter --kind winner --x null_ratio --y tuple_width --facet value_size");
    let ties = rows.iter().filter(|row| row[2].contains(" = ")).count();
    assert!(ties > 0 && ties < rows.len() - 1 && svg.matches("\ntie").count() == ties, "{rows:?}");
    assert!(rows[1..].iter().all(|row| row[2].contains(" = ") || row[5].parse::<f64>().unwrap() > 1.0), "{rows:?}");
    let (svg, rows) =
        plot(&folder, "records/zen5/scatter --kind heat --x null_ratio --y tuple_width --facet value_size,variant");
    let holds_one = |row: &&Vec<String>| row[5].parse::<f64>().unwrap() <= 1.0 && row[6].parse::<f64>().unwrap() >= 1.0;
    assert!(svg.matches("?\n").count() <= rows[1..].iter().filter(holds_one).count());
}

#[test]
fn what_cannot_be_drawn_is_refused_with_its_cause() {
    let folder = Folder::new();
    plot(&folder, "records/zen5/scatter");
    for (words, cause) in [
        ("--kind winner --measure ns_per_item", "does not use `measure`"),
        ("--x null_ratio --y tuple_width", "these kinds do: heat, winner"),
        ("--x nul_ratio", "did you mean `null_ratio`"),
        ("--x null_ratio --facet null_ratio", "only one of"),
        ("--where tuple_width=18", "Known: 17, 32, 128"),
        ("--measure cycles_per_item", "has no cycles"),
        ("--size 4x3", "like 420x300"),
        ("-o records/zen5/scatter/record.json", "never written over"),
    ] {
        folder.refuses(&format!("plot records/zen5/scatter {words}"), cause);
    }
}
