//! Users' kernels: starters, builds, revisions and faults.

mod common;

use common::Folder;
use std::process::{Command, Stdio};

const ONE_CASE: &str = "run bit-unpack --quick --set bit_width=12 --set lookup=off --set rows=20k";

/// An unpacker that does `deed` after its work.
fn unpacker(deed: &str) -> String {
    format!(
        "#include \"lanebench.h\"
        #include <stdio.h>
        #include <unistd.h>
        void lanebench_unpack(const uint8_t *packed, size_t packed_len, unsigned width, uint32_t *out, size_t count) {{
            (void)packed_len;
            for (size_t row = 0; row < count; row++) {{
                out[row] = 0;
                for (size_t bit = 0, at = row * width; bit < width; bit++, at++) out[row] |= (uint32_t)(packed[at / 8] >> at % 8 & 1) << bit;
            }}
            {deed}
        }}\n"
    )
}

fn assert_starters_are_right(language: &str) {
    let workloads =
        ["bit-unpack", "level-count", "level-decode", "scatter", "nullable", "dense", "join-probe", "custom"];
    for workload in workloads {
        let folder = Folder::new();
        folder.run(&format!("new {workload} --lang {language} --out mine"));
        let small = match workload {
            "join-probe" => "build_rows=900 --set probes=3k",
            "custom" => "count=5001",
            "bit-unpack" => "rows=21k --set bit_width=7",
            _ => "rows=21k --set null_ratio=4%",
        };
        // So wide a threshold leaves no answer open, which spares the further passes.
        folder.run(&format!("run mine/experiment.toml --quick --threshold 50% --set {small}"));
        assert_eq!(folder.column("results/mine", "status"), ["ok"; 3], "{workload} in {language}");
        folder.refuses(&format!("new {workload} --out mine"), "exists");
    }
}

#[test]
fn every_starter_is_right_in_c() {
    assert_starters_are_right("c");
}

#[test]
fn every_starter_is_right_in_cpp() {
    assert_starters_are_right("cpp");
}

#[test]
fn every_starter_is_right_in_rust() {
    assert_starters_are_right("rust");
}

#[test]
fn each_fault_is_a_result_with_its_cause_and_the_others_are_timed() {
    let folder = Folder::new();
    let faults = [
        ("crash.c", "*(volatile int *)(count & 8) = 1;", "segmentation fault"),
        ("trap.c", "__builtin_trap();", if cfg!(target_arch = "x86_64") { "illegal instruction" } else { "crashed" }),
        ("throw.cc", "if (count > 5) throw 1;", "uncaught exception"),
        ("spin.c", "for (volatile int on = 1; on;) {}", "hung"),
        ("leave.c", "_exit(0);", "exit code 0"),
        ("past.c", "out[count] = 0;", "past the end of its buffer `out`"),
        ("ahead.c", "(void)((const volatile uint8_t *)packed)[packed_len];", "past the end of its buffer `packed`"),
        (
            "before.c",
            "if (packed_len) (void)((const volatile uint8_t *)packed)[-1];",
            "before the start of its buffer `packed`",
        ),
        ("input.c", "if (packed_len) *(volatile uint8_t *)packed = packed[0];", "wrote to its input `packed`"),
        ("tail.c", "if (count == 7) out[6] ^= 1;", "7 rows: row 6 differs"),
        (
            "later.c",
            "static int calls; if (count == 1024 && width == 12 && ++calls > 30) out[0] ^= 1;",
            "in a timed call",
        ),
    ];
    folder.write("chatty.c", unpacker("if (count == 1) puts(\"{}\"), fflush(stdout);"));
    faults.iter().for_each(|(name, deed, _)| folder.write(name, unpacker(deed)));
    let kernels: String = faults.iter().map(|(name, ..)| format!(" --kernel {name}")).collect();
    let (code, output) = folder.outcome(&format!("{ONE_CASE} --timeout 2 --kernel chatty.c{kernels}"));
    let status = folder.column("results/bit-unpack", "status");
    let notes = folder.column("results/bit-unpack", "note");
    assert!(code == 1 && status[..3] == ["ok"; 3] && status[3..] == ["wrong"; 11], "{output}");
    faults.iter().zip(&notes[3..]).for_each(|((.., cause), note)| assert!(note.contains(cause), "{note}"));
}

#[test]
fn a_mismatch_is_told_once_with_a_command_that_repeats_it() {
    let folder = Folder::new();
    folder.write("off.c", unpacker("if (count == 1024 && width > 4) out[9] += 1;"));
    let (code, output) =
        folder.outcome("run bit-unpack --quick --set bit_width=3,7,12 --set lookup=off --set rows=2k --kernel off.c");
    assert!(
        code == 1 && output.contains("Do not merge off (against scalar): it fails or gives wrong results"),
        "{output}"
    );
    assert!(output.matches("to repeat it").count() == 1 && output.contains("neighbours from row 7"), "{output}");
    let repeat = output.split("to repeat it: lanebench ").nth(1).unwrap().trim();
    assert_eq!(folder.outcome(repeat).0, 1);
    assert!(folder.read("results/bit-unpack/wrong-off.txt").contains("packed"));
}

#[test]
fn a_kernel_that_cannot_be_used_is_refused_before_any_timing() {
    let folder = Folder::new();
    folder.write("typo.c", "int f(void) { return nonsense; }");
    folder.write("other.c", "int f(void) { return 1; }");
    folder.write("newer.c", "const unsigned lanebench_version = 99;");
    for (kernel, cause) in [
        ("typo.c", "nonsense"),
        ("other.c", "lanebench_unpack is missing"),
        ("newer.c", "version 99"),
        ("absent.c", "cannot read absent.c"),
        ("avx2=other.c", "name of another variant"),
        ("other.c@main", "in no git repository"),
    ] {
        folder.refuses(&format!("{ONE_CASE} --kernel {kernel}"), cause);
    }
    folder.write("a.toml", "workload = 'bit-unpack'\n[kernels.mine]\nsources = 'other.c'\ncompiler = 'no-such-cc'");
    folder.refuses("run a.toml", "cannot run the compiler `no-such-cc`");
    folder.write("a.toml", "workload = 'bit-unpack'\n[kernels.mine]\nsources = 'other.c'\nflags = '; touch hacked'");
    folder.refuses("run a.toml", "failed");
    assert!(!folder.path("results").exists() && !folder.path("hacked").exists());
}

#[test]
fn a_revision_brings_its_own_includes_and_leaves_the_work_tree_alone() {
    let folder = Folder::new();
    let git = |line: &str| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
        let output =
            Command::new("git").args(identity).args(line.split(' ')).current_dir(folder.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    folder.write("src/k.c", format!("#include \"../fault.h\"\n{}", unpacker("if (count) out[0] ^= FAULT;")));
    folder.write("fault.h", "#define FAULT 0\n");
    folder.write(".gitignore", "results\n");
    _ = ["init -b main", "add .", "commit -m first"].map(git);
    folder.write("fault.h", "#define FAULT 1\n");

    let line = format!(
        "{ONE_CASE} --kernel old={}@main --kernel new=src/k.c --baseline old",
        folder.path("src/k.c").canonicalize().unwrap().display()
    );
    assert_eq!(folder.outcome(&line).0, 1);
    assert_eq!(folder.column("results/bit-unpack", "status"), ["ok", "ok", "wrong"]);
    assert_eq!(git("status --porcelain"), " M fault.h\n");
    let record = folder.read("results/bit-unpack/record.json");
    assert!(
        record.contains(git("rev-parse main").trim()) && !record.contains("\"/") && !record.contains("=/"),
        "{record}"
    );

    folder.write("fault.h", "#define FAULT 2\n");
    folder.refuses(&format!("{line} --resume"), "different kernel");
    folder.write("note.md", "It takes <!--@ figure results/bit-unpack old measure=ns_per_item --><!--/-->");
    folder.refuses("reproduce note.md", "--run-kernels");
    folder.run("reproduce note.md --run-kernels --out again");
}

#[test]
fn a_finding_repeats_without_the_code_of_its_peers() {
    let folder = Folder::new();
    folder.run("new bit-unpack --out other");
    folder.run("run bit-unpack --quick --set rows=64 --set bit_width=8 --variants wide --peer other=other/kernel.c");
    let figure = |variant: &str| format!("It is <!--@ figure results/bit-unpack {variant} --><!--/-->\n");
    folder.write("note.md", figure("wide") + &figure("other"));
    let (code, output) = folder.outcome("reproduce note.md --out again");
    assert!(code == 0 && output.matches("allow that with --run-kernels").count() == 1, "{output}");
}

#[test]
fn no_worker_outlives_its_supervisor() {
    let folder = Folder::new();
    folder.write(
        "spin.c",
        unpacker(
            "FILE *file = fopen(\"pid\", \"w\"); fprintf(file, \"%d\\n\", getpid()); fclose(file); for (;;) pause();",
        ),
    );
    let mut supervisor =
        folder.command(&format!("{ONE_CASE} --kernel spin.c --timeout 600")).stderr(Stdio::null()).spawn().unwrap();
    let wait_for = |is_done: &dyn Fn() -> bool| {
        assert!((0..6000).any(|_| (std::thread::sleep(std::time::Duration::from_millis(10)), is_done()).1))
    };
    wait_for(&|| std::fs::read_to_string(folder.path("pid")).is_ok_and(|pid| pid.ends_with('\n')));
    supervisor.kill().and_then(|()| supervisor.wait()).unwrap();
    let status = format!("/proc/{}/status", folder.read("pid").trim());
    wait_for(&|| std::fs::read_to_string(&status).map_or(true, |status| status.contains("zombie")));
}

#[test]
fn explain_shows_the_hottest_loop_of_a_kernel() {
    let folder = Folder::new();
    folder.write("mine.c", unpacker(""));
    let output = folder.run("explain bit-unpack --set bit_width=12 --set rows=20k --kernel mine.c");
    assert!(output.contains("Mispredictions") && output.contains("instructions, in lanebench_unpack"), "{output}");
}
