//! Custom kernels with a state, with answers of any length, in place, and on the user's file.

mod common;

use common::Folder;

const QUICK: &str = "run mine/experiment.toml --quick --threshold 50%";

fn starter(shape: &str) -> Folder {
    let folder = Folder::new();
    folder.run(&format!("new custom --shape {shape} --out mine"));
    folder
}

fn change(folder: &Folder, file: &str, from: &str, to: &str) {
    let text = folder.read(file);
    assert!(text.contains(from), "{file} lacks {from}");
    folder.write(file, text.replace(from, to));
}

fn assert_starters_are_right(language: &str) {
    for shape in ["state", "verify", "in-place", "file"] {
        let folder = Folder::new();
        folder.run(&format!("new custom --shape {shape} --lang {language} --out mine"));
        folder.run(&format!("{QUICK}{}", if shape == "file" { "" } else { " --set count=20k" }));
        assert_eq!(folder.column("results/mine", "status"), ["ok"; 3], "{shape} in {language}");
    }
}

#[test]
fn every_shape_has_a_right_starter_in_c() {
    assert_starters_are_right("c");
}

#[test]
fn every_shape_has_a_right_starter_in_cpp() {
    assert_starters_are_right("cpp");
}

#[test]
fn every_shape_has_a_right_starter_in_rust() {
    assert_starters_are_right("rust");
}

#[test]
fn an_answer_must_lie_within_what_it_reports_and_within_its_room() {
    for (deed, cause) in [
        ("if (written < call->output_len) pairs[written] = 0;", "more than the"),
        ("written = call->output_len + 1;", "has room for"),
        ("if (written > 40) pairs[1]++;", "lanebench_verify refuses"),
    ] {
        let folder = starter("verify");
        change(&folder, "mine/new.c", "*call->written =", &format!("{deed}\n*call->written ="));
        let (code, output) = folder.outcome(&format!("{QUICK} --set count=20k"));
        assert!(code == 1 && folder.column("results/mine", "note")[2].contains(cause), "{output}");
    }
}

#[test]
fn a_longer_right_answer_is_a_loss() {
    let folder = starter("verify");
    change(&folder, "mine/new.c", "< 255 ? call->input_len : start + 255", "< 16 ? call->input_len : start + 16");
    let output = folder.run("run mine/experiment.toml --quick --set count=20k");
    let ruling = folder.ruling("results");
    assert!(["trade-off", "do-not-merge"].contains(&&ruling[..]) && output.contains("larger"), "{output}");
}

#[test]
fn a_kernel_in_place_never_gets_what_it_has_done_or_the_input_before() {
    let folder = starter("in-place");
    // A check gives it each input twice, between other guard pages. Timing makes thousands of calls.
    let checks = "static int32_t last[4], repeats;
        if (call->input_len == 4 * 256) {
            if (memcmp(values, call->input, call->input_len) || (repeats += !memcmp(last, values, sizeof last)) > 40) __builtin_trap();
            memcpy(last, values, sizeof last);
        }
        size_t kept = 0;";
    change(&folder, "mine/new.c", "size_t kept = 0;", checks);
    change(&folder, "mine/new.c", "#include", "#include <string.h>\n#include");

    let (code, output) = folder.outcome(&format!("{QUICK} --set count=256"));
    assert!(code == 0 && folder.ruling("results") != "cannot-tell", "{output}");
}

#[test]
fn a_setup_that_does_the_work_gains_nothing() {
    let folder = starter("state");
    let works_ahead = "#include <stdlib.h>\n#include <string.h>\n#include \"lanebench.h\"
        void *lanebench_setup(const lanebench_call *call) {
            uint8_t *answer = (uint8_t *)calloc(call->input_len + 1, 1);
            for (volatile size_t at = 0; at < call->input_len; at++)
                for (int bit = 0; bit < 8; bit++) answer[at] |= (((const uint8_t *)call->input)[at] >> bit & 1) << (7 - bit);
            return answer;
        }
        void lanebench_teardown(void *state) { free(state); }
        void lanebench_run(const lanebench_call *call) { memcpy(call->output, call->state, call->input_len); }";
    folder.write("mine/new.c", works_ahead);
    let output = folder.run("run mine/experiment.toml --quick --set count=100k");
    assert!(folder.ruling("results") != "merge" && output.contains("set-up"), "{output}");
}

#[test]
fn a_users_file_is_checked_by_its_prefixes_and_recorded_by_its_digest() {
    let folder = starter("file");
    folder.write("secret-name.txt", "secret words ".repeat(2000));
    let line = format!("{QUICK} --input secret-name.txt");
    folder.run(&line);
    let record = folder.read("results/mine/record.json");
    assert!(record.contains("a file of 26000 bytes") && !record.contains("secret"), "{record}");
    folder.write("secret-name.txt", "secret wordz ".repeat(2000));
    folder.refuses(&format!("{line} --resume"), "different input");
    change(&folder, "mine/new.c", "index < call->input_len;", "index < call->input_len / 4 * 4;");
    assert_eq!(folder.outcome(&line).0, 1);
}

#[test]
fn a_file_that_an_axis_names_may_not_change_before_resume() {
    let folder = starter("file");
    change(&folder, "mine/experiment.toml", "[custom]", "axes = { words = 'words.txt' }\n[custom]");
    folder.write("words.txt", "one");
    folder.run(QUICK);
    folder.write("words.txt", "two");
    folder.refuses(&format!("{QUICK} --resume"), "different input");
}

#[test]
fn work_that_is_moved_to_supports_or_to_a_teardown_gains_nothing() {
    let folder = starter("file");
    folder.write("data", (0..200_000u32).map(|at| (at.wrapping_mul(at) >> 7) as u8).collect::<Vec<u8>>());
    let counting = "#include <string.h>\n#include <unistd.h>\n#include \"lanebench.h\"
        static uint64_t counts[256];
        static void count(const uint8_t *bytes, size_t len) { memset(counts, 0, 2048); while (len--) counts[*bytes++]++; }";
    let in_supports = "static size_t known;
        int lanebench_supports(const lanebench_case *of) { count(of->data, known = of->data_len); return 1; }
        void lanebench_run(const lanebench_call *call) {
            if (known != call->input_len) { usleep(call->input_len / 100); count(call->input, call->input_len); known = 0; }
            memcpy(call->output, counts, 2048);
        }";
    let in_teardown = "void *lanebench_setup(const lanebench_call *call) { count(call->input, call->input_len); return (void *)call->input_len; }
        void lanebench_teardown(void *state) { usleep((size_t)state / 100); }
        void lanebench_run(const lanebench_call *call) { memcpy(call->output, counts, 2048); }";
    for kernel in [in_supports, in_teardown] {
        folder.write("mine/new.c", format!("{counting}\n{kernel}"));
        let output = folder.run("run mine/experiment.toml --quick --threshold 50% --input data");
        assert!(folder.ruling("results") == "do-not-merge" && output.contains("it is 0."), "{output}");
    }
}
