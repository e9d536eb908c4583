//! Decisions and gates, on records whose times are set by hand.

mod common;

use common::{Folder, SMALL, set_times};

const RECORD: &str = "results/nullable-decode/record.json";

/// A record in which `forward` has these speedups in its two cases, and each worker errs by `noise`.
fn plant(folder: &Folder, out: &str, speedups: [f64; 2], noise: f64) {
    folder.edit(RECORD, &format!("{out}/nullable-decode/record.json"), |record| {
        for (cell, speedup) in record["cells"].as_array_mut().unwrap().iter_mut().zip(speedups) {
            // As many workers as a cell can get, so that a resumed run adds none.
            let times = (0..64).map(|worker| [1e6, 1e6, 1e6 / speedup * (1.0 + noise).powi(worker / 8 % 2 * 2 - 1)]);
            set_times(cell, &times.collect::<Vec<_>>());
        }
    });
}

#[test]
fn the_decision_and_the_gate_follow_from_the_speedups() {
    let folder = Folder::new();
    folder.run(SMALL);
    for (speedups, noise, ruling, words, code) in [
        ([1.0, 1.5], 0.01, "merge", "Merge", 0),
        ([0.9, 1.5], 0.01, "trade-off", "Trade-off in", 1),
        ([0.7, 1.0], 0.01, "do-not-merge", "Do not merge", 1),
        ([1.0, 1.0], 0.01, "no-change", "No change from", 0),
        ([1.0, 1.0], 0.4, "cannot-tell", "Cannot tell whether to merge", 3),
    ] {
        plant(&folder, "planted", speedups, noise);
        let (found, output) = folder.outcome(&format!("{SMALL} --resume --gate --out planted"));
        let heading = format!("{words} IMPALA-15427 (batch decoding): ");
        assert!(
            found == code && output.starts_with(&heading) && folder.ruling("planted") == ruling,
            "{found} {output}"
        );
        assert!(output.lines().count() <= 35 && output.lines().all(|line| line.chars().count() <= 100), "{output}");
        for file in ["index.html", "nullable-decode/report.md"] {
            assert!(folder.read(&format!("planted/{file}")).contains(&heading));
        }
        for comment in ["--jira", "--markdown"].map(|markup| folder.run(&format!("report planted {markup}"))) {
            assert!(comment.lines().next().unwrap().contains(words), "{comment}");
            assert!(comment.contains("Machine: ") && comment.contains("lanebench run nullable-decode"), "{comment}");
        }
    }
    assert!(folder.read("planted/nullable-decode/heat-forward.svg").contains("1.00x?"));
}

#[test]
fn less_memory_is_a_gain() {
    let folder = Folder::new();
    folder.run(
        "run tag-width --variants tagged --set build_rows=999 --set probes=20k --set hit_rate=1 --set tag_bits=14",
    );
    for (speedup, decision) in [(0.99, "merge"), (0.94, "trade-off")] {
        folder.edit("results/tag-width/record.json", "planted/tag-width/record.json", |record| {
            set_times(&mut record["cells"][0], &[[1e6, 1e6, 1e6 / speedup]; 8]);
        });
        let output = folder.run("report planted");
        assert!(folder.ruling("planted") == decision && output.contains("less memory"), "{output}");
    }
}

#[test]
fn a_gate_judges_only_what_was_chosen_and_timed() {
    let folder = Folder::new();
    // Nothing of the first experiment runs, and the second has no such variant.
    let line = "run bit-unpack level-count --quick --variants avx2 --max-isa scalar --set rows=2k --set bit_width=3 --set max_level=1 --gate";
    let (code, output) = folder.outcome(line);
    assert!(code == 3 && output.contains("not judged"), "{output}");
}

#[test]
fn a_claim_can_gate() {
    let folder = Folder::new();
    for (most, code) in [(8, 0), (7, 1)] {
        let claim = format!("[[claims]]\nvariant = 'tagged'\nmeasure = 'bytes_per_bucket'\nhigh = {most}\ngate = true");
        folder.write("a.toml", format!("workload = 'join-probe'\nbaseline = 'tagged'\nvariants = 'tagged'\naxes = {{ build_rows = 99, probes = 99 }}\n{claim}"));
        assert_eq!(folder.outcome("run a.toml --quick --gate").0, code);
    }
}

#[test]
fn compare_sees_times_that_doubled_on_the_same_cpu_only() {
    let folder = Folder::new();
    folder.run(SMALL);
    plant(&folder, "before", [1.0, 1.5], 0.01);
    for (out, cpu, code) in [("same", None, 1), ("other", Some("another"), 0)] {
        folder.edit("before/nullable-decode/record.json", &format!("{out}/nullable-decode/record.json"), |record| {
            cpu.inspect(|&cpu| record["machine"]["cpu"] = cpu.into());
            let results = record["cells"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .flat_map(|cell| cell["results"].as_array_mut().unwrap());
            results
                .flat_map(|result| result["samples_ns"].as_array_mut().unwrap())
                .for_each(|time| *time = (2.0 * time.as_f64().unwrap()).into());
        });
        let (found, output) = folder.outcome(&format!("compare before {out} --gate"));
        assert_eq!(
            (found, output.contains("unpaired") && output.contains("(+100%)")),
            (code, cpu.is_none()),
            "{output}"
        );
    }
    plant(&folder, "lost", [1.0, 1.2], 0.01);
    assert_eq!(
        [folder.outcome("compare before lost --gate").0, folder.outcome("compare before before --gate").0],
        [1, 0]
    );
}

#[test]
fn a_disturbed_run_says_so_first() {
    let folder = Folder::new();
    folder.run(SMALL);
    folder.edit(RECORD, RECORD, |record| {
        let workers =
            record["cells"].as_array_mut().unwrap().iter_mut().flat_map(|cell| cell["workers"].as_array_mut().unwrap());
        workers.for_each(|worker| (worker["off_cpu"], worker["core"]) = (0.6.into(), ().into()));
    });
    let output = folder.run("report results");
    assert!(output.starts_with("The machine was busy") && output.contains("Pinning to a core failed"), "{output}");
    assert!(folder.read("results/nullable-decode/report.md").starts_with("**The machine was busy"));
}

#[test]
fn a_ticket_names_its_experiments_and_sizes_are_never_averaged() {
    let folder = Folder::new();
    let small =
        "--set build_rows=100,2k --set probes=2k --set groups=50 --set rows=2k --set table=item --set threads=1";
    let output =
        folder.run(&format!("run impala-15718 --quick --variants tagged {small} --set tag_bits=14 --shard 1/3"));
    assert!(output.contains("IMPALA-15718 (hash bits in the pointer)") && output.contains("less memory"), "{output}");
    assert!(
        ["tag-width", "tpcds-join", "aggregation-resize"].iter().all(|name| folder.path("results").join(name).exists())
    );
    assert!(folder.read("results/tag-source/report.md").contains("Variants at build_rows=2k,"));
}
