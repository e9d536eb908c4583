//! What `lanebench diff` has to see before it passes, and what a side's folder has of the checkout.

mod common;

use common::Folder;

/// A script that reports this many nanoseconds, so that no test here depends on the machine.
fn reporting(nanoseconds: &str) -> String {
    format!("echo \"BenchmarkScan 1 {nanoseconds} ns/op\"\n")
}

/// A repository in a folder with room for neighbours. Old has `files`, and new has `changed` on top of those.
fn project(files: &[(&str, &str)], changed: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    folder.shell("git init -q -b main repo && printf 'results\n*.ignored\n.venv\n' > repo/.gitignore");
    for revision in [files, changed] {
        revision.iter().for_each(|(name, text)| folder.write(&format!("repo/{name}"), text));
        folder.shell("cd repo && git add -A && git commit -qm change --allow-empty");
    }
    folder
}

/// The gate's exit code, and all that was printed as one line.
fn gate(folder: &Folder, flags: &str) -> (i32, String) {
    let output = folder.shell(&format!("cd repo; \"$LANEBENCH\" diff --quick --gate {flags} 2>&1; echo $?"));
    let words: Vec<&str> = output.split_whitespace().collect();
    (words[words.len() - 1].parse().unwrap(), words.join(" "))
}

const TIMES: &str = "HEAD~1 HEAD --command 'sh b.sh' --times go";

fn assert_asks(folder: &Folder, flags: &str, fact: &str, words: &str) {
    let (code, output) = gate(folder, flags);
    assert!(code == 3 && output.contains(words) && output.contains(&format!("--accept {fact}")), "{output}");
    let (code, output) = gate(folder, &format!("{flags} --accept {fact}"));
    assert!(code == 0 && output.contains("taken on trust"), "{output}");
}

#[test]
fn a_commit_is_not_judged_against_itself_even_beside_a_stray_file() {
    let folder = project(&[("b.sh", &reporting("1000"))], &[("b.sh", &reporting("3000"))]);
    assert_asks(&folder, "--command 'sh b.sh' --times go", "change", "same commit");
    folder.write("repo/build.log", "stray");
    assert_eq!(gate(&folder, "--command 'sh b.sh' --times go").0, 3);
}

#[test]
fn less_data_is_a_question_and_no_gain() {
    let script = reporting("$(wc -c < rows.txt)000");
    let folder = project(&[("b.sh", &script), ("rows.txt", "123456")], &[("rows.txt", "12")]);
    assert_asks(&folder, TIMES, "work", "rows.txt");
    let folder = project(
        &[("b.sh", &script), ("rows.txt", "123456"), ("few.txt", "12")],
        &[("b.sh", &script.replace("rows", "few"))],
    );
    assert_eq!(gate(&folder, TIMES).0, 3);
}

#[test]
fn a_line_that_is_not_read_holds_up_a_pass() {
    let script = |time: &str| reporting(time) + "printf 'BenchmarkLoad\\tloading\\n 1 5000 ns/op\\n'";
    let folder = project(&[("b.sh", &script("2000"))], &[("b.sh", &script("1000"))]);
    assert_asks(&folder, TIMES, "all", "BenchmarkLoad");
}

#[test]
fn figures_without_names_pair_only_in_the_same_text() {
    let flags = "HEAD~1 HEAD --command 'sh b.sh' --times '(?<value>[0-9.]+) (?<unit>ms)'";
    let code = |new: &str| gate(&project(&[("b.sh", "echo sort 900 ms")], &[("b.sh", new)]), flags).0;
    let news = ["echo sort 450 ms", "echo load 450 ms; echo sort 2700 ms", "echo sort 2.700 ms"];
    assert_eq!(news.map(code), [0, 3, 3]);
}

#[test]
fn a_file_that_both_sides_are_given_does_not_hide_its_change() {
    let script = format!("t=1000; [ -e t.sh ] && . ./t.sh\n{}", reporting("$t"));
    let folder = project(&[("b.sh", &script)], &[]);
    folder.write("repo/t.sh", "t=3000");
    let (code, output) = gate(&folder, "HEAD~1 --command 'sh b.sh' --times go");
    assert!(code == 3 && output.contains("t.sh"), "{output}");
}

#[test]
fn a_build_has_history_neighbours_and_ignored_files_and_makes_what_is_out_of_date() {
    let makefile = "b.sh: cost\n\tv=$$(git describe) && cat ../dep/start local.ignored cost end > b.sh\ncost: cost.def\n\tcp cost.def cost\n";
    let files = [("Makefile", makefile), ("cost.def", "1000"), ("cost", "1000"), ("end", " ns/op\n")];
    let folder = project(&files, &[("cost.def", "3000")]);
    folder.write("dep/start", "echo BenchmarkScan ");
    folder.write("repo/local.ignored", "1 ");
    folder.shell("git -C repo tag -am first v1 HEAD~1");
    let (code, output) = gate(&folder, &format!("{TIMES} --build make"));
    assert!(code == 1 && output.contains("200% longer"), "{output}");
}

#[test]
fn an_environment_of_the_checkout_is_used_and_never_changed() {
    let script = |time: &str| format!(".venv/bin/say 'BenchmarkScan 1 {time} ns/op'");
    let folder = project(&[("b.sh", &script("2000"))], &[("b.sh", &script("1000"))]);
    folder.write("repo/.venv/pyvenv.cfg", "");
    folder.write("repo/.venv/bin/say", "#!/bin/sh\necho $1\n");
    folder.shell("chmod 755 repo/.venv/bin/say");
    assert_eq!(gate(&folder, TIMES).0, 0);
    let (code, output) = gate(&folder, &format!("{TIMES} --build 'test -e .venv/bin && chmod 700 .venv/bin/say'"));
    assert!(code == 2 && output.contains("stopped before it changed"), "{output}");
    assert_eq!(folder.shell("stat -c %a repo/.venv/bin/say"), "755\n");
}

#[test]
fn arguments_stay_private_and_still_guard_a_resume() {
    let folder = project(&[("b.sh", &reporting("1000"))], &[("b.sh", &reporting("3000"))]);
    let flags = |word: &str| format!("HEAD~1 HEAD --new-env PW=hunter2 --command 'sh b.sh {word}' --times go");
    let (code, output) = gate(&folder, &flags("scott/hunter2@db"));
    assert!(code == 1 && !output.contains("hunter2"), "{output}");
    assert_eq!(
        folder.shell("grep -rl hunter2 repo/results $XDG_CACHE_HOME; stat -c %a $XDG_STATE_HOME/*/runs/*"),
        "600\n"
    );
    assert_eq!(gate(&folder, &(flags("other") + " --resume")).0, 2);
    let resumed = format!("cd repo; JOB=2 \"$LANEBENCH\" diff --quick --resume {}", flags("scott/hunter2@db"));
    assert!(folder.shell(&resumed).contains("Do not merge"));
}

#[test]
fn the_time_limit_ends_a_first_run_that_hangs() {
    let folder = project(&[("b.sh", &reporting("1000"))], &[("b.sh", "sleep 1000")]);
    let (code, output) = gate(&folder, &format!("{TIMES} --time-limit 1"));
    assert!(code == 3 && output.contains("time limit"), "{output}");
}

#[test]
fn what_cargo_run_does_in_its_own_folder_is_neither_data_nor_answer() {
    let program = |milliseconds: u32| {
        format!(
            "fn main() {{ std::thread::sleep(std::time::Duration::from_millis({milliseconds})); println!(\"42\"); }}"
        )
    };
    let manifest = "[package]\nname = \"tool\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let lock = "version = 4\n\n[[package]]\nname = \"tool\"\nversion = \"0.1.0\"\n";
    let folder = project(
        &[("Cargo.toml", manifest), ("Cargo.lock", lock), ("src/main.rs", &program(200))],
        &[("src/main.rs", &program(20))],
    );
    let (code, output) =
        gate(&folder, "HEAD~1 HEAD --threshold 50% --build 'cargo build --release' --command 'cargo run --release -q'");
    assert!(code == 0 && output.contains("Merge"), "{output}");
}
