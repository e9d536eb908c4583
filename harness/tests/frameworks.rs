//! `lanebench diff` on the real benchmark frameworks. `scripts/frameworks` installs them.

mod common;

use common::Folder;

/// Its benchmarks' rows in the summary: the name, and the status of `old` and `new`.
fn outcomes(folder: &Folder) -> Vec<String> {
    let statuses = folder.column("results/diff", "status");
    let names = folder.column("results/diff", "benchmark");
    names
        .chunks(3)
        .zip(statuses.chunks(3))
        .map(|(name, status)| format!("{} {} {}", name[0], status[0], status[2]))
        .collect()
}

#[test]
#[ignore = "needs Google Benchmark; .ci/run runs it"]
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
    folder.commit();
    folder.write("b.cc", benchmarks("abort();", "Added").replace("SECONDS", "2e-3"));
    let line = "diff --quick --threshold 30% --build make --exe bench";
    let (code, output) = folder.outcome(line);
    let found = outcomes(&folder);
    for expected in
        ["Spin/1/2 ok ok", "Fixed<a+b>/iterations:500/threads:2 ok ok", "Skips skipped skipped", "Dies skipped wrong"]
    {
        assert!(code == 1 && found.iter().any(|status| status == expected), "{expected}: {found:?} {output}");
    }
    assert!(["Added", "Removed", "100% longer"].iter().all(|word| output.contains(word)), "{output}");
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
    folder.commit();
    folder.write("work/src/lib.rs", nap(2000));
    let (code, output) = folder.outcome("diff --quick --gate");
    assert!(code == 1 && outcomes(&folder).len() == 3 && output.contains("3 of 3 benchmarks are slower"), "{output}");
}

/// A copy of a test project, in whose work tree one of three loops does three times the work.
fn slowed(project: &str, source: &str) -> Folder {
    let folder = Folder::new();
    folder.shell(&format!("cp -r '{}/tests/projects/{project}/.' .", env!("CARGO_MANIFEST_DIR")));
    folder.commit();
    let text = folder.read(source).replace("EXTRA_PERCENT 0", "EXTRA_PERCENT 200");
    folder.write(source, text.replace("EXTRA_PERCENT: usize = 0", "EXTRA_PERCENT: usize = 200"));
    folder
}

fn assert_finds_the_slower_loop(folder: &Folder, flags: &str) {
    // So wide a limit needs no further processes, however noisy the machine is.
    let line = format!("RUSTC_BOOTSTRAP=1 \"$LANEBENCH\" diff --quick --threshold 50% --tolerance 50% {flags} 2>&1");
    let output = folder.shell(&line);
    let names_it = output.contains("loop_1") || output.contains("loop_number::1");
    assert!(output.contains("1 of 3 benchmarks is slower") && names_it, "{flags}: {output}");
}

#[test]
#[ignore = "needs the frameworks; .ci/run runs it"]
fn each_cpp_framework_is_recognised_and_driven() {
    let prefix = std::env::var("LANEBENCH_FRAMEWORKS").expect("set it to what scripts/frameworks prints");
    let folder = slowed("cpp", "loops.cc");
    for (program, from) in [("google", ""), ("google", &prefix), ("catch2", &prefix), ("folly", &prefix)] {
        assert_finds_the_slower_loop(&folder, &format!("--build 'make {program} FROM={from}' --exe {program}"));
    }
}

#[test]
#[ignore = "needs Go; .ci/run runs it"]
fn go_is_read_although_a_benchmark_prints() {
    let prefix = std::env::var("LANEBENCH_FRAMEWORKS").expect("set it to what scripts/frameworks prints");
    let folder = Folder::new();
    let source = |milliseconds: u32| {
        format!(
            "package p\nimport (\"fmt\"; \"testing\"; \"time\")
            func BenchmarkGet(b *testing.B) {{
                b.Run(\"loud\", func(b *testing.B) {{
                    fmt.Println(\"loading\")
                    for i := 0; i < b.N; i++ {{ time.Sleep({milliseconds} * time.Millisecond) }}
                }})
            }}\n"
        )
    };
    folder.write("go.mod", "module p\ngo 1.20\n");
    folder.write("p_test.go", source(2));
    folder.commit();
    folder.write("p_test.go", source(6));
    let output = folder.shell(&format!(
        "PATH=$PATH:{prefix}/bin CGO_ENABLED=0 \"$LANEBENCH\" diff --quick --threshold 50% --build 'go test -c -o t' \
         --command './t -test.run=^$ -test.v -test.bench=. -test.benchtime=20ms' --times go 2>&1"
    ));
    assert!(folder.ruling("results") == "do-not-merge" && !output.contains("not judged"), "{output}");
}

#[test]
#[ignore = "builds criterion and divan; .ci/run runs it"]
fn each_rust_framework_is_recognised_and_driven() {
    let folder = slowed("cargo", "src/lib.rs");
    for bench in ["by_criterion", "by_divan", "by_libtest"] {
        assert_finds_the_slower_loop(&folder, &format!("--bench {bench}"));
    }
    folder.refuses("diff --bench by_nothing", "by_criterion");
}
