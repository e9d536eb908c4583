//! `lanebench explain` of a diff, and `lanebench bisect`.

mod common;

use common::Folder;
use serde_json::Value;

/// By the value of `CHANGE`: the kind of cause, and the function that it names.
const CAUSES: [(&str, &str); 5] = [
    ("narrower-vectors", "sum_weights"),
    ("not-inlined", "weigh"),
    ("more-calls", "sum_weights"),
    ("same-code", "count_odd"),
    ("allocator", ""),
];

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

fn assert_names_each_cause(file: &str, build: &str) {
    let source =
        std::fs::read_to_string(format!("{}/tests/projects/causes/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let folder = Folder::new();
    folder.write(file, &source);
    folder.commit();
    for ((kind, function), change) in CAUSES.into_iter().zip(1..) {
        let changed =
            source.replace("CHANGE 0", &format!("CHANGE {change}")).replace("usize = 0", &format!("usize = {change}"));
        folder.write(
            file,
            changed.replace("#[inline(always)]", if change == 2 { "#[inline(never)]" } else { "#[inline(always)]" }),
        );
        folder.shell(&format!(
            "\"$LANEBENCH\" diff --quick --threshold 30% --build '{build} {file} -o tool' --command ./tool"
        ));
        let output = folder.run("explain results --filter tool");
        let found = &json(&folder, "results/diff/explain.json")[0];
        let named = found["cause"]["function"].as_str().unwrap_or_default();
        assert!(found["cause"]["kind"] == kind && named.contains(function), "{build}, {kind}: {output}");
        assert_eq!(found["functions"][0]["same_code"] == true && change < 5, [3, 4].contains(&change), "{output}");
    }
    assert!(folder.read("results/index.html").contains("The change by function"));
    assert!(folder.run("report results --markdown").contains("memory allocator"));
    folder.write(file, source);
    folder.refuses("explain results --filter tool", "has changed");
}

#[test]
#[ignore = "depends on times and on x86-64; scripts/slow-checks runs it"]
fn each_kind_of_change_is_named_for_three_compilers() {
    assert_names_each_cause("causes.cc", "g++ -O3 -Wall -Wextra -Werror");
    assert_names_each_cause("causes.cc", "clang++ -O2 -gdwarf-4 -Wall -Wextra -Werror");
    assert_names_each_cause("causes.rs", "rustc -O");
}

#[test]
fn time_that_went_to_a_sleep_is_named_and_a_stripped_program_gets_advice() {
    let folder = Folder::new();
    let tool = |sleep: usize| {
        format!(
            "#include <unistd.h>\nint main(void) {{ for (volatile int at = 0; at < 20000000; at++) {{}} usleep({sleep}); }}\n"
        )
    };
    folder.write("tool.c", tool(1));
    folder.commit();
    folder.write("tool.c", tool(400_000));
    let told =
        folder.shell("\"$LANEBENCH\" diff --quick --threshold 50% --build 'cc -O2 -s -o tool tool.c' --command ./tool");
    assert!(told.contains("lanebench explain results"), "{told}");
    let output = folder.run("explain results/");
    assert!(output.contains("more time waiting") && output.contains("no symbols"), "{output}");
    assert_eq!(json(&folder, "results/diff/explain.json")[0]["functions"][0]["name"], "(waiting)");
}

/// Its program prints a time that its source fixes, so no test here depends on the machine.
const BISECT: &str = "bisect good --quick --build make --command ./tool --times go";

fn history() -> Folder {
    let folder = Folder::new();
    folder.write("Makefile", "tool: tool.c a.h b.h\n\tcc -O2 -o tool tool.c\n");
    folder.write("tool.c", "#include <stdio.h>\n#include \"a.h\"\n#include \"b.h\"\nint main(void) { printf(\"BenchmarkScan 1 %d ns/op\\n\", A + B); }\n");
    ["A", "B"]
        .iter()
        .for_each(|name| folder.write(&format!("{}.h", name.to_lowercase()), format!("#define {name} 500\n")));
    folder.commit();
    folder.shell("git tag good");
    folder
}

/// Commits a value of `A` or of `B`, and returns the commit.
fn set(folder: &Folder, name: &str, value: impl std::fmt::Display) -> String {
    folder.write(&format!("{}.h", name.to_lowercase()), format!("#define {name} {value}\n"));
    folder.shell("git commit -qam change --allow-empty && git rev-parse HEAD").trim().into()
}

fn culprits(folder: &Folder, code: i32) -> Value {
    let (found, output) = folder.outcome(BISECT);
    assert_eq!(found, code, "{output}");
    json(folder, "results/bisect.json")["culprits"].take()
}

#[test]
fn two_culprits_are_found_past_a_commit_that_does_not_build_and_one_in_a_merged_branch() {
    let folder = history();
    let first = [500, 500, 600, 600].map(|time| set(&folder, "A", time))[2].clone();
    folder.shell("git checkout -qb branch");
    let second = [501, 700, 700].map(|time| set(&folder, "B", time))[1].clone();
    folder.shell("git checkout -q main");
    set(&folder, "A", "nonsense");
    _ = [600, 601, 601].map(|time| set(&folder, "A", time));
    folder.shell("git merge -q --no-edit branch && echo mine > untracked");
    let state = "git status --porcelain; git rev-parse HEAD; git worktree list";
    let before = folder.shell(state);
    assert_eq!(culprits(&folder, 0), serde_json::json!([first, second]));
    assert_eq!(folder.shell(state), before);
    assert!(folder.read("results/index.html").contains("Scan by commit"));
    let steps = folder.shell("cat results/bisect/*/diff/record.json");
    folder.run(&format!("{BISECT} --resume"));
    assert_eq!(folder.shell("cat results/bisect/*/diff/record.json"), steps);
}

#[test]
fn ends_that_do_not_differ_have_no_culprit_and_a_creep_leaves_a_range() {
    let folder = history();
    folder.refuses(BISECT, "same commit");
    set(&folder, "A", 501);
    assert_eq!(culprits(&folder, 0), serde_json::json!([]));
    (1..=7).for_each(|step| _ = set(&folder, "A", 500 + 9 * step));
    assert_eq!(culprits(&folder, 3), serde_json::json!([]));
    assert_eq!(json(&folder, "results/bisect.json")["ranges"][0]["reason"], "creep");
    folder.refuses("bisect HEAD good --build make --command ./tool", "not an ancestor");
}
