//! `lanebench diff` on small projects.

mod common;

use common::Folder;

const COMMAND: &str = "diff --quick --threshold 50% --build make --command ./tool";

fn tool(body: &str) -> String {
    format!("#include <stdio.h>\n#include <unistd.h>\nint main(void) {{ {body} }}\n")
}

fn project() -> Folder {
    let folder = Folder::new();
    folder.write("Makefile", "tool: tool.c\n\tcc -O2 -o tool tool.c\n");
    folder.write("tool.c", tool("puts(\"42\");"));
    folder.commit();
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
        comment.contains(&folder.shell("git rev-parse HEAD")[..7]) && comment.contains("Do not merge"),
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
    folder.write("Makefile", "tool: tool.c sub/answer.h\n\tcc -O2 -o tool tool.c\n");
    folder.write("tool.c", format!("#include \"sub/answer.h\"\n{}", tool("puts(ANSWER);")));
    folder.shell("git -C sub init -q && git -C sub add . && git -C sub commit -qm first && git init -q -b main && git submodule -q add ./sub sub");
    folder.commit();
    assert_eq!(folder.outcome(COMMAND).0, 0);
    folder.write("sub/answer.h", "#define ANSWER \"43\"\n");
    assert_eq!(folder.outcome(COMMAND).0, 1);
    folder.shell("git -C sub commit -qam second && git commit -qam second && git -C sub checkout -q HEAD~1");
    let (code, output) = folder.outcome(&format!("{COMMAND} --gate HEAD~1"));
    assert!(code == 3 && output.contains("submodule sub"), "{output}");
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

#[test]
fn a_program_that_prints_its_timings_is_judged_by_them_and_a_removed_one_holds_up_a_pass() {
    let folder = project();
    let line = "diff HEAD --quick --gate --build make --command ./tool --times go";
    let printing = |lines: &str| folder.write("tool.c", tool(&format!("puts(\"{lines}\");")));
    printing("BenchmarkA 10 100 ns/op\\nBenchmarkB 10 2 ms/op");
    folder.shell("git commit -qam second");
    printing("BenchmarkA 10 130 ns/op\\nBenchmarkB 10 2000 us/op");
    let (code, output) = folder.outcome(line);
    assert!(code == 1 && output.contains("1 of 2 benchmarks is slower") && output.contains("30% longer"), "{output}");
    printing("BenchmarkA 10 100 ns/op");
    assert_eq!([folder.outcome(line).0, folder.outcome(&format!("{line} --allow-removed")).0], [3, 0]);
    printing("BenchmarkA 10 100 furlongs/op");
    assert!(folder.outcome(line).1.contains("furlongs"));
}

#[test]
fn timings_of_one_digit_rule_out_no_loss_but_can_show_a_large_change() {
    let folder = project();
    folder.write("tool.c", tool("puts(\"BenchmarkA 1 5 ms/op\");"));
    folder.shell("git commit -qam second");
    let code = |time: u32| {
        folder.write("tool.c", tool(&format!("puts(\"BenchmarkA 1 {time} ms/op\\nPASS\");")));
        folder.outcome("diff HEAD --quick --gate --build make --command ./tool --times go").0
    };
    assert_eq!([5, 2, 9].map(code), [3, 0, 1]);
}

#[test]
fn a_command_that_removes_a_file_which_old_keeps_gets_no_pass() {
    let folder = project();
    folder.write("tool.c", tool("puts(\"42\");"));
    folder.write("data", "1");
    folder.commit();
    folder.write("tool.c", tool("puts(\"42\"); remove(\"data\");"));
    let (code, output) = folder.outcome("diff HEAD --quick --build make --command ./tool");
    assert!(folder.ruling("results") == "cannot-tell" && code == 0 && output.contains("removes data"), "{output}");
}

#[test]
fn two_builds_of_one_revision_are_compared_and_named() {
    let folder = project();
    let body = "printf(\"BenchmarkA 1 %d ns/op\\n\", TIME);";
    folder.write("tool.c", tool(body));
    folder.write("Makefile", "tool: tool.c\n\tcc -O2 -DTIME=$(TIME) -o tool tool.c\n");
    folder.shell("git commit -qam second");
    let (code, output) =
        folder.outcome("diff --quick --build make --old-env TIME=200 --new-env TIME=100 --command ./tool --times go");
    assert!(code == 0 && folder.ruling("results") == "merge" && output.contains("its own TIME."), "{output}");
    let (_, output) = folder.outcome("diff --quick --build make --old-env TIME=200 --new-env TIME=100 --command ./tool --times go --publish-commands");
    assert!(output.contains("TIME=200"), "{output}");
}

#[test]
fn a_build_without_optimisation_gets_no_pass_and_a_token_reaches_no_file() {
    let folder = project();
    folder.write("tool.c", tool("printf(\"%d\\n\", 42);"));
    let build = "API_TOKEN=hunter2hunter2 cc -o tool tool.c";
    folder.shell(&format!("\"$LANEBENCH\" diff --quick --threshold 50% --build '{build}' --command ./tool"));
    assert_eq!(folder.ruling("results"), "cannot-tell");
    assert_eq!(folder.shell("grep -rl hunter2 results $XDG_CACHE_HOME; true"), "");
}

#[test]
fn an_overlay_gives_old_the_new_benchmark() {
    let folder = project();
    folder.write("time.h", "#define TIME 200\n");
    folder.shell("git add . && git commit -qm second");
    folder.write("time.h", "#define TIME 100\n");
    folder.write("tool.c", format!("#include \"time.h\"\n{}", tool("printf(\"BenchmarkNew 1 %d ns/op\\n\", TIME);")));
    let line = "diff HEAD --quick --build make --command ./tool --times go --overlay tool.c";
    let (_, output) = folder.outcome(line);
    assert!(folder.ruling("results") == "cannot-tell" && output.contains("change."), "{output}");
    let (_, output) = folder.outcome(&format!("{line} --accept change --resume"));
    assert!(folder.ruling("results") == "merge" && output.contains("50% less time"), "{output}");
}

#[test]
fn a_compile_that_fails_unnoticed_does_not_leave_old_in_place_of_new() {
    let folder = project();
    folder.write("tool.c", "this is not C");
    let (code, output) = folder.outcome("diff --quick --build make||true --command ./tool");
    assert!(code == 1 && folder.column("results/diff", "status")[2] == "wrong", "{output}");
}

#[test]
fn a_hidden_failure_or_a_mark_left_outside_gets_no_pass() {
    for (old, new, reason) in [
        ("sleep .02; cat missing", "cat missing", "cat fails"),
        ("sleep .02", "[ -d ~/mark ] || { sleep .06; mkdir ~/mark; }", "leave its work to the next"),
    ] {
        let (folder, home) = (Folder::new(), Folder::new());
        folder.write("run.sh", old);
        folder.shell("chmod +x run.sh");
        folder.commit();
        folder.write("run.sh", new);
        let home = home.shell("pwd");
        let flags = format!("--quick --threshold 50% --old-env HOME={0} --new-env HOME={0}", home.trim());
        let (code, output) = folder.outcome(&format!("diff --gate {flags} --command ./run.sh|wc"));
        assert!(code == 3 && output.contains(reason), "{output}");
    }
}

#[test]
fn a_status_of_the_projects_own_program_must_be_declared_to_be_expected() {
    let folder = project();
    folder.write("tool.c", tool("puts(\"42\"); return 1;"));
    folder.commit();
    let code = |command: &str| {
        folder.outcome(&format!("diff --quick --gate --threshold 50% --build make --command {command}")).0
    };
    folder.write("tool.c", tool("puts(\"42\"); return 1;") + "// Only a comment.\n");
    assert_eq!(["./tool|cat", "./tool||true", "./tool|cat;false||true"].map(code), [3, 0, 3]);
}
