//! A sweep's answer, on kernels whose costs are planted: choices, parameters, crossovers and cycles.

mod common;

use common::{Folder, custom_experiment, doubling};
use serde_json::{Value, json};

/// A kernel that also runs a chain of `links` dependent additions, each of one cycle.
fn costing(links: &str) -> String {
    let chain = format!(
        "uint64_t sum = 1; for (long link = 0, links = {links}; link < links; link++) {{ sum += count; __asm__ volatile(\"\" : \"+r\"(sum)); }}"
    );
    doubling("", &chain)
}

fn answers(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("results/e/answers.json")).unwrap()
}

#[test]
fn parameters_are_ranked_and_those_that_fail_are_named() {
    let folder = Folder::new();
    custom_experiment(&folder, "[[kernels]]\nsources = 'k.c'\nparams = { COST = [7, 0, 9, 1, 30], SPARE = [1, 2] }");
    let faults = "#if COST == 7\n#error no\n#endif\n";
    folder.write(
        "k.c",
        format!("{faults}{}", costing("COST * 100000L").replace("/* before */", "if (COST == 0) count /= 2;")),
    );
    let (code, output) = folder.outcome("run e.toml --quick");
    assert_eq!(code, 1, "{output}");
    for words in [
        "did not compile: k[COST=7 SPARE=1]",
        "gave wrong results: k[COST=0 SPARE=1]",
        "versions of machine code",
        "The ranking",
    ] {
        assert!(output.split_whitespace().collect::<Vec<_>>().join(" ").contains(words), "{words}: {output}");
    }
    let best = &answers(&folder)["best"][0];
    let expected = json!({ "where": {}, "variant": "k", "params": { "COST": 1, "SPARE": 1 },
        "ties": [{ "variant": "k", "params": { "COST": 1, "SPARE": 2 } }] });
    assert_eq!(*best, expected);
    assert_eq!(folder.read("results/decisions.json"), "[]\n");
    assert!(
        folder.column("results/e", "COST").contains(&"30".into())
            && folder.read("results/e/params.svg").contains("SPARE")
    );
    assert!(folder.column("results/e", "cycles_per_item").iter().any(|cycles| cycles.parse::<f64>().is_ok()));

    let (code, output) = folder.outcome("check e.toml --param COST=0,1 --param SPARE=1");
    assert!(
        code == 1 && output.contains("k[COST=0 SPARE=1] is wrong") && output.contains("k[COST=1 SPARE=1] is right"),
        "{output}"
    );
    folder.refuses("run e.toml --param COST=7", "#error no");
    folder.refuses("run e.toml --param count=1,2", "name of an axis");
}

#[test]
fn a_parameter_reaches_rust_as_a_variable() {
    let folder = Folder::new();
    folder.run("new level-count --lang rust --out e");
    let kernel = folder.read("e/kernel.rs").replace(".count()", ".count() + env!(\"EXTRA\").len() - 1");
    folder.write("e/kernel.rs", kernel);
    let (code, output) = folder.outcome("check e --param EXTRA=1,10");
    assert!(code == 1 && output.contains("[EXTRA=1] is right") && output.contains("[EXTRA=10] is wrong"), "{output}");
}

#[test]
fn a_chosen_axis_shares_its_workers_and_refining_narrows_its_crossover() {
    let folder = Folder::new();
    custom_experiment(
        &folder,
        "axes.design = ['flat', 'rising']\naxes.load = '1..64 by x4'\nkernels = [{ sources = 'k.c' }]",
    );
    let links = "100000L * (call->of->axes[1].text[0] == 'f' ? 10 : (long)lanebench_number(call->of, \"load\"))";
    folder.write("k.c", costing(links));
    assert!(folder.run("list e.toml").contains("It has 8 cases"));
    let output = folder.run("run e.toml --quick --choose design --refine");
    assert!(output.contains("The best choice is k (design=rising) up to"), "{output}");
    let found = &answers(&folder)["crossovers"];
    assert_eq!(
        (&found[0]["from"]["params"], &found[0]["to"]["params"]),
        (&json!({ "design": "rising" }), &json!({ "design": "flat" }))
    );
    let [low, high] = ["low", "high"].map(|end| found[0][end].as_f64().unwrap());
    assert!(found[1].is_null() && low <= 10.0 && high >= 10.0 && high - low < 12.0, "{found}");
    let record: Value = serde_json::from_str(&folder.read("results/e/record.json")).unwrap();
    let process = |case: usize| record["cells"][case]["workers"][0]["process"].as_u64().unwrap();
    assert!(process(0) == process(4) && process(0) != process(1));
    folder.refuses("run e.toml --refine --shard 1/2", "cannot refine");
    folder.refuses("run e.toml --choose count", "needs several values");
}

#[test]
fn a_changed_chart_needs_no_run() {
    let folder = Folder::new();
    let file = |chart: &str| {
        format!(
            "workload = 'level-count'\nvariants = 'bytes-wide'\naxes = {{ rows = '50k', null_ratio = [0, 0.5] }}\n[[charts]]\n{chart}"
        )
    };
    folder.write("e.toml", file("name = 'a'\nx = 'null_ratio'"));
    folder.run("run e.toml --quick");
    let samples = || folder.read("results/e/record.json").split_once('\n').unwrap().1.to_string();
    let before = samples();
    folder.write("e.toml", file("name = 'b'\nkind = 'winner'\ntitle = 'Changed'"));
    folder.run("run e.toml --quick --resume");
    assert!(samples() == before && folder.read("results/e/b.svg").contains("Changed"));
    folder.write("e.toml", file("kind = 'heat'\nseries = 'rows'"));
    folder.refuses("list e.toml", "kind heat does not use `series`");
}

#[test]
fn reproduce_accounts_for_every_figure_and_keeps_the_record_that_it_checks() {
    let folder = Folder::new();
    folder.run("run level-count --quick --set rows=50k --set max_level=1..12 --variants bytes-wide");
    let markers = [
        "<!--@ figure results/level-count bytes-wide max_level=12 -->",
        "<!--@ figure results/level-count bytes-wide measure=ns_per_item max_level=1 -->",
        "<!--@ chart results/level-count x=max_level -->",
    ];
    folder.write("note.md", markers.map(|marker| format!("See {marker}<!--/-->.\n\n")).concat());
    folder.run("report note.md");
    let before = ["note.md", "results/level-count/record.json"].map(|name| folder.read(name));
    let output = folder.run("reproduce note.md --quick --time-limit 20");
    let totals: Vec<usize> = output.lines().last().unwrap().split(' ').filter_map(|word| word.parse().ok()).collect();
    assert!(totals[0] == 14 && totals[1..].iter().sum::<usize>() == 14, "{output}");
    assert!(
        output.contains("left out: --quick skips") && output.contains("left out: a time does not carry"),
        "{output}"
    );
    folder.run("report note.md");
    assert_eq!(before, ["note.md", "results/level-count/record.json"].map(|name| folder.read(name)));
    assert!(folder.path("results/reproduced/level-count/record.json").exists());
}

#[test]
fn a_count_of_pages_in_8_or_16_bits_is_found_out() {
    let folder = Folder::new();
    folder.run("new nullable --out e");
    let column = folder.read("e/column.h");
    assert!(column.contains("size_t next_page;"), "{column}");
    for narrow in ["uint8_t", "uint16_t"] {
        folder.write("e/column.h", column.replace("size_t next_page;", &format!("{narrow} next_page;")));
        let (code, output) = folder.outcome("check e");
        assert!(code == 1 && output.contains("pages"), "{narrow}: {output}");
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_instruction_set_brings_its_flags_and_its_starters() {
    let folder = Folder::new();
    for (place, workload) in
        ["level-count", "bit-unpack", "scatter", "level-decode", "decompress", "join-probe", "custom"]
            .iter()
            .enumerate()
    {
        let language = ["c", "cpp", "rust"][place % 3];
        folder.run(&format!("new {workload} --isa avx2 --lang {language} --out k{place}"));
        assert!(!folder.shell(&format!("grep -lE '_mm|_bzhi' k{place}/*")).is_empty());
        let (code, output) = folder.outcome(&format!("check k{place}"));
        assert_eq!(code, if is_x86_feature_detected!("avx2") { 0 } else { 3 }, "{output}");
    }
    folder.refuses("check level-count --kernel k0/kernel.c", "give --isa avx2");
    folder.shell("cc -shared -fPIC -o arm.so k6/scalar.c");
    let mut library = std::fs::read(folder.path("arm.so")).unwrap();
    // The ELF header's machine.
    library[18] = 183;
    folder.write("arm.so", library);
    folder.refuses("check level-count --kernel arm.so", "another architecture, aarch64");
}
