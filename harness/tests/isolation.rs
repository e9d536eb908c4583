//! Kernels that would fool a judge which let them share a process, trusted their first answer, or read only CPU time.

mod common;

use common::{Folder, custom_experiment, doubling};

fn statuses(folder: &Folder) -> Vec<String> {
    folder.column("results/e", "status")
}

/// Runs a right baseline and the kernels, each of which is a file's name and its text.
fn run_beside(kernels: &[(&str, String)]) -> (Folder, String) {
    let folder = Folder::new();
    custom_experiment(&folder, "[[kernels]]\nname = 'old'\nsources = 'old.c'");
    folder.write("old.c", doubling("", ""));
    kernels.iter().for_each(|(name, text)| folder.write(name, text));
    let flags: String = kernels.iter().map(|(name, _)| format!(" --kernel {name}")).collect();
    let (code, output) = folder.outcome(&format!("run e.toml --quick --threshold 50% --timeout 3{flags}"));
    assert!(code < 2, "{output}");
    (folder, output)
}

#[test]
fn two_builds_of_one_library_stay_apart() {
    let folder = Folder::new();
    for (side, factor) in [("old", 2), ("new", 3)] {
        folder.write(&format!("{side}/f.c"), format!("unsigned factor(void) {{ return {factor}; }}"));
        folder.shell(&format!("cc -shared -fPIC -Wl,-soname,libf.so.1 -o {side}/libf.so.1 {side}/f.c"));
    }
    folder.write(
        "k.c",
        doubling("unsigned factor(void);", "for (size_t at = 0; at < count; at++) out[at] = in[at] * factor();"),
    );
    let kernel = |side: &str| {
        let path = folder.path(side).display().to_string();
        format!(
            "[[kernels]]\nname = '{side}'\nsources = 'k.c'\nlibraries = '{path}/libf.so.1'\nflags = '-Wl,-rpath,{path}'\n"
        )
    };
    custom_experiment(&folder, &(kernel("old") + &kernel("new")));
    assert_eq!(folder.outcome("run e.toml --quick").0, 1);
    assert_eq!(statuses(&folder), ["ok", "ok", "wrong"]);
}

#[test]
fn two_libraries_do_not_share_the_static_of_an_inline_function() {
    let folder = Folder::new();
    let prologue = "inline unsigned &factor() { static unsigned own = FACTOR; return own; }";
    folder.write("k.cc", doubling(prologue, "for (size_t at = 0; at < count; at++) out[at] = in[at] * factor();"));
    custom_experiment(&folder, "");
    folder.write("lanebench.h", lanebench_experiments::abi::HEADER);
    folder.shell("c++ -shared -fPIC -DFACTOR=2 -o old.so k.cc && c++ -shared -fPIC -DFACTOR=3 -o new.so k.cc");
    assert_eq!(folder.outcome("run e.toml --quick --kernel old.so --kernel new.so").0, 1);
    assert_eq!(statuses(&folder), ["ok", "ok", "wrong"]);
}

#[test]
fn floating_point_modes_reach_neither_the_reference_nor_a_neighbour() {
    let folder = Folder::new();
    let third = |deed: &str| {
        format!(
            "#include <fenv.h>\n#include \"lanebench.h\"
            void NAME(const lanebench_call *call) {{
                for (size_t at = 0; at < call->input_len / 4; at++) {{
                    float *out = (float *)call->output + at;
                    *out = ((const float *)call->input)[at] / 3;
                    {deed}
                }}
            }}\n"
        )
    };
    // The workload's small numbers are subnormal as floats.
    custom_experiment(&folder, "[[kernels]]\nname = 'old'\nsources = 'old.c'");
    let generator = folder.read("w.c").split("void lanebench_reference").next().unwrap().replace(">> 32", ">> 44");
    folder.write("w.c", generator + &third("").replace("NAME", "lanebench_reference"));
    for (name, deed) in [("old", ""), ("fast", ""), ("zeros", "*out = 0;"), ("rounds", "fesetround(FE_UPWARD);")] {
        folder.write(&format!("{name}.c"), third(deed).replace("NAME", "lanebench_run"));
    }
    let others = ["fast", "zeros", "rounds"]
        .map(|name| format!("\n[[kernels]]\nname = '{name}'\nsources = '{name}.c'\nlibraries = 'm'\n"));
    folder.write("e.toml", folder.read("e.toml") + &others[0] + "flags = '-Ofast'" + &others[1] + &others[2]);
    folder.outcome("run e.toml --quick --threshold 50%");
    let statuses = statuses(&folder);
    assert_eq!([&statuses[0], &statuses[3], &statuses[4]], ["ok", "wrong", "wrong"]);
}

#[test]
fn a_kernel_pays_for_its_sleep_and_its_children() {
    let in_child = "#include <sys/wait.h>\nstatic void spin(void) { clock_t end = clock() + 2000; while (clock() < end) {} _exit(0); }";
    let (folder, _) = run_beside(&[
        ("sleeps.c", doubling("", "if (count == 200000) usleep(2000);")),
        ("forks.c", doubling(in_child, "if (count == 200000) { if (fork()) wait(0); else spin(); }")),
    ]);
    for time in &folder.column("results/e", "ns_per_item")[2..] {
        assert!(time.parse::<f64>().unwrap() * 200_000.0 > 1.9e6, "{time}");
    }
}

#[test]
fn threads_get_every_core() {
    let cores = std::thread::available_parallelism().unwrap();
    let prologue = "#include <pthread.h>\n#include <sched.h>
        static void *count_cores(void *cores) { cpu_set_t set; sched_getaffinity(0, sizeof set, &set); *(int *)cores = CPU_COUNT(&set); return 0; }
        static void *idle(void *unused) { for (;;) pause(); return unused; }";
    let deed = format!(
        "static pthread_t pool; if (!pool) pthread_create(&pool, 0, idle, 0);
        pthread_t thread; int cores; pthread_create(&thread, 0, count_cores, &cores); pthread_join(thread, 0);
        if (count == 200000 && cores < {cores}) out[0]++;"
    );
    let (folder, output) = run_beside(&[("threads.c", format!("#define _GNU_SOURCE\n{}", doubling(prologue, &deed)))]);
    assert_eq!(statuses(&folder), ["ok"; 3], "{output}");
}

#[test]
fn a_replayed_or_skipped_answer_is_wrong() {
    let replays = "static uint32_t last[200000]; static int calls;
        if (count == 200000 && ++calls > 3) memcpy(out, last, sizeof last); else if (count == 200000) memcpy(last, out, sizeof last);";
    let skips =
        doubling("", "").replace("/* before */", "static int calls; if (count == 200000 && ++calls > 3) return;");
    let (folder, output) = run_beside(&[("replays.c", doubling("", replays)), ("skips.c", skips)]);
    assert_eq!(statuses(&folder), ["ok", "ok", "wrong", "wrong"], "{output}");
    assert!(folder.column("results/e", "note")[2..].iter().all(|note| note.contains("in a timed call")), "{output}");
}

#[test]
fn each_death_is_put_down_to_its_own_kernel() {
    let late =
        "#include <pthread.h>\nstatic void *crash(void *none) { usleep(3000); *(volatile int *)none = 1; return 0; }";
    let (folder, output) = run_beside(&[
        (
            "late.c",
            doubling(late, "pthread_t thread; if (count == 200000) pthread_create(&thread, 0, crash, 0), usleep(500);"),
        ),
        ("greedy.c", doubling("", "for (;;) *(volatile char *)malloc(1 << 28) = 1;")),
        ("closes.c", doubling("", "for (int file = 0; file < 1024; file++) close(file);")),
        ("leaves.c", doubling("#include <pthread.h>", "pthread_exit(0);")),
    ]);
    assert_eq!(statuses(&folder), ["ok", "ok", "wrong", "wrong", "wrong", "wrong"], "{output}");
}

#[test]
fn a_signal_from_outside_is_not_a_kernels_crash() {
    let folder = Folder::new();
    custom_experiment(&folder, "[[kernels]]\nname = 'old'\nsources = 'old.c'");
    // A job in the background inherits a SIGINT that is ignored.
    folder.write(
        "old.c",
        doubling("#include <signal.h>", "if (count == 200000) signal(SIGINT, SIG_DFL), raise(SIGINT);"),
    );
    folder.refuses("run e.toml --quick", "ended from outside");
}

#[test]
fn a_limit_on_cpu_time_changes_nothing() {
    let folder = Folder::new();
    custom_experiment(&folder, "[[kernels]]\nname = 'old'\nsources = 'old.c'");
    folder.write("old.c", doubling("", ""));
    folder.shell("ulimit -t 3600; \"$LANEBENCH\" run e.toml --quick");
    assert_eq!(statuses(&folder), ["ok"; 2]);
}

#[test]
fn a_declined_check_is_skipped_and_the_decision_says_so() {
    let declines = "int lanebench_supports(const lanebench_case *of) { return lanebench_number(of, \"count\") >= 8; }";
    let (folder, output) = run_beside(&[("long.c", doubling(declines, "if (count < 8) abort();"))]);
    assert!(statuses(&folder) == ["ok"; 3] && output.contains("unsupported"), "{output}");
}

#[test]
fn the_same_code_on_both_sides_is_said_to_be() {
    let (_, output) = run_beside(&[("twin.c", doubling("/* Only a comment differs. */", ""))]);
    assert!(output.contains("same machine code"), "{output}");
}
