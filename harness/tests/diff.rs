//! `lanebench diff` on small projects.

mod common;

use common::Folder;

const COMMAND: &str = "diff --quick --threshold 50% --build make --command ./tool";

fn tool(body: &str) -> String {
    format!("#include <stdio.h>\n#include <unistd.h>\nint main(void) {{ {body} }}\n")
}

fn commit(folder: &Folder) {
    folder.write(".gitignore", "results\ntarget\n");
    folder.shell("git init -q -b main && git add . && git commit -qm first");
}

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("Makefile", "tool: tool.c\n\tcc -o tool tool.c\n");
    folder.write("tool.c", tool("puts(\"42\");"));
    commit(&folder);
    folder
}

#[test]
fn a_command_is_timed_whole_and_the_checkout_is_left_alone() {
    let folder = project();
    folder.write("tool.c", tool("usleep(100000); puts(\"42\");"));
    let state = "git status --porcelain --ignored | grep -v results; git stash list; git branch; git worktree list";
    let before = folder.shell(state);
    let (code, output) = folder.outcome(&format!("{COMMAND} --gate"));
    assert!(code == 1 && folder.ruling("results") == "do-not-merge", "{output}");
    assert_eq!(folder.column("results/diff", "variant"), ["old", "control", "new"]);
    assert_eq!(folder.shell(state), before);
    let comment = folder.run("report results --markdown");
    assert!(
        comment.contains(&folder.shell("git rev-parse HEAD")[..7]) && comment.contains("do not merge"),
        "{comment}"
    );
    assert_eq!(folder.outcome(&format!("{COMMAND} --gate --resume")).0, 1);
}

#[test]
fn another_output_or_exit_status_is_wrong() {
    let folder = project();
    for body in ["puts(\"43\");", "puts(\"42\"); return 1;"] {
        folder.write("tool.c", tool(body));
        let (code, output) = folder.outcome(COMMAND);
        assert!(code == 1 && folder.column("results/diff", "status")[2] == "wrong", "{output}");
    }
}

#[test]
fn each_side_has_its_own_submodule() {
    let folder = Folder::new();
    folder.write("sub/answer.h", "#define ANSWER \"42\"\n");
    folder.write("Makefile", "tool: tool.c sub/answer.h\n\tcc -o tool tool.c\n");
    folder.write("tool.c", format!("#include \"sub/answer.h\"\n{}", tool("puts(ANSWER);")));
    folder.shell("git -C sub init -q && git -C sub add . && git -C sub commit -qm first && git init -q -b main && git submodule -q add ./sub sub");
    commit(&folder);
    assert_eq!(folder.outcome(COMMAND).0, 0);
    folder.write("sub/answer.h", "#define ANSWER \"43\"\n");
    assert_eq!(folder.outcome(COMMAND).0, 1);
}

#[test]
fn what_stops_a_comparison_is_named() {
    Folder::new().refuses("diff", "git repository");
    let folder = project();
    folder.refuses("diff no-such-tag --build make --command ./tool", "no-such-tag");
    folder.refuses("diff", "--build");
    folder.write("tool.c", tool("return nonsense;"));
    folder.refuses(COMMAND, "nonsense");
    folder.refuses(COMMAND, "work tree");
    folder.shell("git commit -qam second && git clone -q --depth 1 file://$PWD shallow");
    let output =
        folder.shell("cd shallow; \"$LANEBENCH\" diff HEAD~1 --build make --command ./tool 2>&1; echo code $?");
    assert!(output.contains("shallow") && output.ends_with("code 2\n"), "{output}");
}

/// Its benchmarks' rows in the summary: the name, and the status of `old` and `new`.
fn outcomes(folder: &Folder) -> Vec<String> {
    let statuses = folder.column("results/diff", "status");
    let names = folder.column("results/diff", "benchmark");
    names.chunks(3).zip(statuses.chunks(3)).map(|(name, own)| format!("{} {} {}", name[0], own[0], own[2])).collect()
}

#[test]
#[ignore = "needs Google Benchmark; scripts/slow-checks runs it"]
fn google_benchmarks_of_every_kind_are_judged_or_listed() {
    let benchmarks = |deed: &str, last: &str| {
        format!(
            "#include <benchmark/benchmark.h>
            #include <cstdlib>
            static void Spin(benchmark::State& s) {{ for (auto _ : s) for (int at = 0; at < 100; at++) benchmark::DoNotOptimize(at); }}
            static void Manual(benchmark::State& s) {{ for (auto _ : s) s.SetIterationTime(SECONDS); }}
            static void Skips(benchmark::State& s) {{ s.SkipWithError(\"no\"); }}
            static void Dies(benchmark::State& s) {{ {deed} Spin(s); }}
            BENCHMARK(Spin)->Args({{1, 2}})->Unit(benchmark::kMillisecond);
            BENCHMARK(Spin)->Name(\"Fixed<a+b>\")->Iterations(500)->Threads(2);
            BENCHMARK(Manual)->UseManualTime();
            BENCHMARK(Skips);
            BENCHMARK(Dies);
            BENCHMARK(Spin)->Name(\"{last}\");
            BENCHMARK_MAIN();\n"
        )
    };
    let folder = Folder::new();
    folder.write("Makefile", "bench: b.cc\n\tc++ -O2 -o bench b.cc -lbenchmark -pthread $(BENCHMARK_FLAGS)\n");
    folder.write("b.cc", benchmarks("", "Removed").replace("SECONDS", "1e-3"));
    commit(&folder);
    folder.write("b.cc", benchmarks("abort();", "Added").replace("SECONDS", "2e-3"));
    let line = "diff --quick --threshold 30% --build make --exe bench";
    let (code, output) = folder.outcome(line);
    let found = outcomes(&folder);
    for expected in
        ["Spin/1/2 ok ok", "Fixed<a+b>/iterations:500/threads:2 ok ok", "Skips skipped skipped", "Dies skipped wrong"]
    {
        assert!(code == 1 && found.iter().any(|own| own == expected), "{expected}: {found:?} {output}");
    }
    assert!(["Added", "Removed", "0.50x", "not checked"].iter().all(|word| output.contains(word)), "{output}");
    folder.refuses(&format!("{line} --filter Nothing"), "Nothing");
}

#[test]
#[ignore = "builds criterion and divan; scripts/slow-checks runs it"]
fn a_workspace_with_old_and_new_criterion_and_divan_is_taken_as_it_is() {
    let criterion = "fn all(c: &mut criterion::Criterion) { c.bench_function(NAME, |b| b.iter(work::nap)); }
        criterion::criterion_group!(group, all);
        criterion::criterion_main!(group);";
    let divan = "#[divan::bench]\nfn by_divan() { work::nap() }\nfn main() { divan::main() }";
    let folder = Folder::new();
    folder.write("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['work', 'early', 'late', 'other']");
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    for (name, dependency, source) in [
        (
            "early",
            "criterion = { version = '0.4', default-features = false, features = ['cargo_bench_support'] }",
            criterion,
        ),
        (
            "late",
            "criterion = { version = '>=0.7', default-features = false, features = ['cargo_bench_support'] }",
            criterion,
        ),
        ("other", "divan = '0.1'", divan),
    ] {
        let rest = format!(
            "[dev-dependencies]\nwork.path = '../work'\n{dependency}\n[features]\nmore = []\n[[bench]]\nname = '{name}'\nharness = false\nrequired-features = ['more']"
        );
        folder.write(&format!("{name}/Cargo.toml"), package(name) + &rest);
        folder.write(&format!("{name}/src/lib.rs"), "#![deny(warnings)]\nfn unused() {}");
        folder.write(&format!("{name}/benches/{name}.rs"), source.replace("NAME", &format!("\"{name} nap\"")));
    }
    let nap =
        |micros: u32| format!("pub fn nap() {{ std::thread::sleep(std::time::Duration::from_micros({micros})) }}");
    folder.write("work/Cargo.toml", package("work"));
    folder.write("work/src/lib.rs", nap(200));
    commit(&folder);
    folder.write("work/src/lib.rs", nap(2000));
    let (code, output) = folder.outcome("diff --quick --gate");
    assert!(code == 1 && outcomes(&folder).len() == 3 && output.contains("slower in 3 of 3"), "{output}");
}
