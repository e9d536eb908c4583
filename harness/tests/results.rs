//! Records, and the commands that read them.

mod common;

use common::{Folder, SMALL};
use std::process::Stdio;

const RECORD: &str = "results/nullable-decode/record.json";
const VERSION_1: &str = include_str!("fixtures/record-v1.json");

fn cell_lines(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| line.starts_with("{\"index\"") && line.contains("}]}"))
        .map(|line| line.trim_end_matches(','))
        .collect()
}

#[test]
fn report_redraws_the_same_bytes_from_the_record_alone() {
    let folder = Folder::new();
    folder.run(SMALL);
    folder.write("copy/nullable-decode/record.json", folder.read(RECORD));
    folder.run("report copy");
    assert!(folder.run("report copy --jira").lines().next().unwrap().contains("IMPALA-15427 (batch decoding)"));
    for file in [
        "index.html",
        "nullable-decode/summary.csv",
        "nullable-decode/report.md",
        "nullable-decode/speedup.svg",
        "nullable-decode/heat-forward.svg",
    ] {
        assert_eq!(folder.read(&format!("copy/{file}")), folder.read(&format!("results/{file}")), "{file}");
    }
}

#[test]
fn a_record_repeats_its_run_and_holds_no_path() {
    let folder = Folder::new();
    folder.write("mine.toml", folder.run("list example --toml"));
    folder.run(&format!(
        "run {} --quick --set rows=2k --seed 9 --out {}",
        folder.path("mine.toml").display(),
        folder.path("out").display()
    ));
    let record = folder.read("out/mine/record.json");
    assert!(
        record.contains("lanebench run ./mine.toml --quick --set rows=2k --seed 9\"")
            && record.matches('/').count() == 1,
        "{record}"
    );
}

/// `summary` is what the release that wrote the record made of it.
fn assert_same_times(folder: &Folder, results: &str, summary: &str) {
    folder.write("then/summary.csv", summary);
    for column in ["variant", "status", "ns_per_item", "speedup"] {
        assert_eq!(folder.column(results, column), folder.column("then", column), "{column}");
    }
}

#[test]
fn a_version_2_record_opens_with_the_same_times() {
    let folder = Folder::new();
    folder.write("old/nullable-decode/record.json", include_str!("fixtures/record-v2.json"));
    assert!(folder.run("report old").contains("IMPALA-15427"));
    assert_same_times(&folder, "old/nullable-decode", include_str!("fixtures/summary-v2.csv"));
}

#[test]
fn a_version_3_record_of_a_project_opens_with_the_same_times() {
    let folder = Folder::new();
    folder.write("old/diff/record.json", include_str!("fixtures/record-v3.json"));
    assert!(folder.run("report old").contains("66% less time"));
    // It holds none of the facts that a pass rests on.
    assert_eq!(folder.ruling("old"), "cannot-tell");
}

#[test]
fn a_version_4_record_opens_with_the_same_times_and_says_that_it_has_no_cycles() {
    let folder = Folder::new();
    folder.write("old/tag-width/record.json", include_str!("../../notes/records/zen5/tag-width/record.json"));
    folder.run("report old");
    assert_same_times(&folder, "old/tag-width", include_str!("fixtures/summary-v4.csv"));
    assert!(folder.read("old/tag-width/report.md").contains("there are no cycles"));
}

#[test]
fn a_version_1_record_opens_whole_and_a_newer_one_is_refused() {
    let folder = Folder::new();
    folder.write("old/tag-width/record.json", VERSION_1);
    folder.run("report old");
    assert_same_times(&folder, "old/tag-width", include_str!("fixtures/summary-v1.csv"));
    assert!(folder.read("old/tag-width/report.md").contains("its intervals cover one process"));
    for (from, to, cause) in [
        ("\"format_version\":1", "\"format_version\":99", "format version 99"),
        ("\"items\":", "\"items\":0,\"was\":", "incomplete"),
        ("\"tag-width\"", "\"../up\"", "names a file"),
    ] {
        folder.write("old/tag-width/record.json", VERSION_1.replace(from, to));
        folder.refuses("report old", cause);
    }
}

#[test]
fn an_earlier_result_is_moved_aside_and_a_strangers_folder_is_left_alone() {
    let folder = Folder::new();
    folder.run(SMALL);
    let first = folder.read(RECORD);
    folder.run(SMALL);
    assert_eq!(folder.read("results/nullable-decode.earlier-1/record.json"), first);
    folder.write("docs/nullable-decode/report.md", "mine");
    folder.refuses(&format!("{SMALL} --out docs"), "holds no result");
    assert_eq!(folder.read("docs/nullable-decode/report.md"), "mine");
    folder.write("site/index.html", "mine");
    folder.refuses(&format!("{SMALL} --out site"), "is not lanebench's");
    folder.refuses("report results --out site", "is not lanebench's");
    assert_eq!(folder.read("site/index.html"), "mine");
}

#[test]
fn a_killed_run_resumes_with_its_finished_cells() {
    let folder = Folder::new();
    let journal = "results/nullable-decode/journal.jsonl";
    let line = "run nullable-decode --quick --variants forward --set rows=100k --set null_ratio=0,1%,4%,30% \
                --set tuple_width=8,16,24,32,64,128";
    let mut child = folder.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while std::fs::read_to_string(folder.path(journal)).map_or(true, |text| cell_lines(&text).is_empty()) {
        assert!(child.try_wait().unwrap().is_none(), "the run ended before it could be killed");
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    // As a full disk leaves it: cut inside a line.
    let whole = folder.read(journal);
    // A blank line and a doubled one change nothing.
    let finished = format!("{whole}\n{}\n{{\"index\":7,\"ax", cell_lines(&whole)[0]);
    folder.write(journal, &finished);
    folder.refuses(&format!("{line} --resume --seed 2"), "different seed");
    folder.refuses(&format!("{line} --resume --set cap=9"), "different definition");
    folder.write(journal, finished.replace("\"binary\":\"", "\"binary\":\"0"));
    folder.refuses(&format!("{line} --resume"), "different build");
    folder.write(journal, &finished);
    folder.run(&format!("{line} --resume"));
    let record = folder.read(RECORD);
    let [before, after] =
        [&whole, &record].map(|text| serde_json::from_str::<serde_json::Value>(cell_lines(text)[0]).unwrap());
    let samples = |cell: &serde_json::Value| cell["results"][2]["samples_ns"].as_array().unwrap().clone();
    assert!(samples(&after).starts_with(&samples(&before)));
    assert_eq!([0, 1, 2].map(|place| after["workers"][place]["pass"].as_u64().unwrap()), [0, 1, 2]);
    assert_eq!(cell_lines(&record).len(), 24);
    assert!(!folder.path(journal).exists());
}

#[test]
fn a_second_run_into_a_busy_folder_is_refused() {
    let folder = Folder::new();
    folder.write("results/.nullable-decode.lock", "");
    let lock = std::fs::File::open(folder.path("results/.nullable-decode.lock")).unwrap();
    lock.lock().unwrap();
    folder.refuses(SMALL, "another run is writing");
}

#[test]
fn shards_merge_into_the_whole_sweep_unless_their_cpus_differ() {
    let folder = Folder::new();
    (1..=3).for_each(|shard| _ = folder.run(&format!("{SMALL} --shard {shard}/3 --out s{shard}")));
    assert!(folder.read("s1/nullable-decode/report.md").contains("Partial: 1 of 2 cases"));
    assert!(folder.run("report s3 s1 --out some").contains("missing shards: 2."));
    folder.run("report s3 s2 s1 --out merged");
    assert_eq!(folder.column("merged/nullable-decode", "null_ratio"), [["0"; 3], ["0.04"; 3]].concat());
    assert!(!folder.read("merged/nullable-decode/record.json").contains("--shard"));
    folder.write(
        "other/nullable-decode/record.json",
        folder.read("s2/nullable-decode/record.json").replace("\"cpu\":\"", "\"cpu\":\"Other "),
    );
    folder.refuses("report s1 other", "different CPU");
    folder.run("report s1 s2");
    assert_eq!(folder.read("s1/nullable-decode/summary.csv"), folder.read("merged/nullable-decode/summary.csv"));
}

#[test]
fn compare_shows_changed_winners_and_missing_cells() {
    let folder = Folder::new();
    for (name, time, cells) in [("before", 200, 2), ("after", 50, 1)] {
        let mut record: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
        record["cells"].as_array_mut().unwrap().truncate(cells);
        for (result, time) in record["cells"][0]["results"].as_array_mut().unwrap().iter_mut().zip([100, 100, time]) {
            result["samples_ns"] = vec![time; 7].into();
        }
        folder.write(&format!("{name}/tag-width/record.json"), record.to_string());
    }
    let words = folder.run("compare before after").split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "tagged 0.50x 2.00x",
        "Changed winners Case before after hit_rate=0% split tagged",
        "hit_rate=100% measured missing",
    ] {
        assert!(words.contains(expected), "{words}");
    }
}

#[test]
fn reproduce_says_which_figures_hold() {
    let folder = Folder::new();
    folder.write("notes/finding.md", "It takes <!--@ figure record tagged measure=bytes_per_bucket --><!--/--> bytes.");
    for (bytes, result) in [("8", "repeats"), ("80", "differs")] {
        folder.write(
            "notes/record/record.json",
            VERSION_1.replace("\"bytes_per_bucket\":8.", &format!("\"bytes_per_bucket\":{bytes}.")),
        );
        folder.run("report notes/finding.md");
        assert!(folder.read("notes/finding.md").contains(&format!("-->{bytes}<!--")));
        let (code, output) = folder.outcome("reproduce notes/finding.md --gate");
        let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!(code, i32::from(result == "differs"));
        assert!(words.contains(&format!("measure=bytes_per_bucket {bytes} 8 {result}")), "{words}");
    }
    folder.write("plain.md", "# Nothing");
    folder.refuses("reproduce plain.md", "not a finding");
}

#[test]
fn doctor_reports_on_the_machine() {
    let report = Folder::new().run("doctor --trials 0");
    let cores = std::thread::available_parallelism().unwrap();
    assert!(report.contains(&format!("{cores} core")) && report.contains("by the wall clock"), "{report}");
}

#[test]
fn a_run_that_goes_on_from_a_partial_merge_keeps_its_journal() {
    let folder = Folder::new();
    (1..=2).for_each(|shard| _ = folder.run(&format!("{SMALL} --shard {shard}/2 --out s{shard}")));
    folder.run("report s1 s2 --out whole");
    // As a kill leaves it: the partial record, and a journal that has gone further.
    let whole = folder.read("whole/nullable-decode/record.json");
    let journal = format!("{}]}}\n{}\n", whole.lines().next().unwrap(), cell_lines(&whole).join("\n"));
    folder.write("s1/nullable-decode/journal.jsonl", journal);
    folder.run(&format!("{SMALL} --resume --out s1"));
    let first_samples = |text: &str| cell_lines(text)[1].split("samples_ns").nth(1).unwrap()[..30].to_string();
    assert_eq!(first_samples(&folder.read("s1/nullable-decode/record.json")), first_samples(&whole));
}

#[test]
fn a_note_is_read_as_people_type_it_and_may_name_one_experiment_twice() {
    let folder = Folder::new();
    ["a", "b"].iter().for_each(|name| folder.write(&format!("{name}/record.json"), VERSION_1));
    let figure =
        |record: &str| format!("<!--@figure {record} Tagged hit-rate=100% measure=bytes_per_bucket-->stale<!-- / -->");
    folder.write("N.MD", format!("{} and {}\n```\n<!--@ figure nowhere -->\n```\n", figure("a"), figure("b")));
    folder.run("report N.MD");
    assert_eq!(folder.read("N.MD").matches("-->8<!--").count(), 2);
    assert_eq!(folder.run("reproduce N.MD --gate").matches("repeats").count(), 2);
    folder.write("N.MD", "<!-- figure a tagged -->stale<!--/-->");
    folder.refuses("report N.MD", "nothing opened");
}

#[test]
fn ten_thousand_cases_give_charts_of_readable_size() {
    let folder = Folder::new();
    folder.run(SMALL);
    folder.edit(RECORD, "large/nullable-decode/record.json", |record| {
        let cell = |index: usize| {
            let mut cell = record["cells"][0].clone();
            common::set_times(&mut cell, &[[100.0, 100.0, 50.0], [101.0, 100.0, 51.0]].repeat(2));
            (cell["index"], cell["axes"]["tuple_width"]) = (index.into(), (8 + index / 100).into());
            cell["axes"]["null_ratio"] = ((index % 100) as f64 / 100.0).into();
            cell
        };
        (record["cells"], record["total_cells"]) = ((0..10_000).map(cell).collect(), 10_000.into());
    });
    folder.run("report large");
    assert!(folder.read("large/nullable-decode/heat-forward.svg").contains("64 of 100 columns"));
    assert!(folder.run("compare large large --gate").contains("10000 cases"));
}
