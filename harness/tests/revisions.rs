//! Kernels at a git revision, and all that their builds read.

mod common;

use common::{Folder, custom_experiment, doubling};

const USES_FACTOR: &str = "for (size_t at = 0; at < count; at++) out[at] = in[at] * FACTOR;";

/// `old` is at HEAD, and `new` in the work tree, each with these further keys.
fn old_and_new(folder: &Folder, keys: &str) {
    let side = |name: &str| format!("[[kernels]]\nname = '{name}'\nsources = 'k.c'\n{keys}\n");
    custom_experiment(folder, &format!("{}revision = 'HEAD'\n{}", side("old"), side("new")));
}

/// The work tree's factor is wrong. So `old` must be right, or refused with the file's name.
fn assert_old_is_not_built_from_the_work_tree(folder: &Folder, line: &str, file: &str) {
    let output = folder.shell(&format!("{line} \"$LANEBENCH\" run e.toml --quick --threshold 50% 2>&1; echo code $?"));
    if output.ends_with("code 2\n") {
        assert!(output.contains(file), "{output}");
    } else {
        assert_eq!(folder.column("results/e", "status"), ["ok", "ok", "wrong"], "{output}");
    }
}

#[test]
fn no_header_of_a_revision_comes_from_the_work_tree() {
    let submodule =
        "git -C inc init -q && git -C inc add . && git -C inc commit -qm first && git submodule -q add ./inc inc";
    for (prepare, keys, environment) in [
        (submodule, "includes = 'inc'", ""),
        ("true", "", "CPATH=$PWD/inc"),
        ("ln -s $PWD/inc link", "includes = 'link'", ""),
        ("mkdir untracked", "includes = 'untracked/../inc'", ""),
    ] {
        let folder = Folder::new();
        folder.write("inc/factor.h", "#define FACTOR 2\n");
        folder.write("k.c", doubling("#include <factor.h>", USES_FACTOR));
        old_and_new(&folder, keys);
        folder.shell(&format!("git init -q && {prepare} && git add . && git commit -qm first"));
        folder.write("inc/factor.h", "#define FACTOR 3\n");
        assert_old_is_not_built_from_the_work_tree(&folder, environment, "factor.h");
    }
}

fn build_archive(folder: &Folder, factor: u32) {
    folder.write("f.c", format!("unsigned factor(void) {{ return {factor}; }}"));
    folder.shell("cc -fPIC -c f.c && rm -f libf.a && ar rc libf.a f.o");
}

#[test]
fn no_archive_of_a_revision_comes_from_the_work_tree() {
    let folder = Folder::new();
    folder.write("k.c", doubling("unsigned factor(void);\n#define FACTOR factor()", USES_FACTOR));
    old_and_new(&folder, "libraries = 'libf.a'");
    folder.shell("git init -q && git add . && git commit -qm first");
    build_archive(&folder, 3);
    assert_old_is_not_built_from_the_work_tree(&folder, "", "libf.a");
}

#[test]
fn resume_is_refused_after_an_archive_or_a_system_header_changed() {
    let folder = Folder::new();
    build_archive(&folder, 2);
    folder.write("system/factor.h", "unsigned factor(void);\n#define FACTOR factor()\n");
    folder.write("k.c", doubling("#include <factor.h>", USES_FACTOR));
    let system = folder.path("system").display().to_string();
    custom_experiment(
        &folder,
        &format!("[[kernels]]\nsources = 'k.c'\nlibraries = 'libf.a'\nflags = ['-isystem', '{system}']"),
    );
    folder.run("run e.toml --quick");
    folder.run("run e.toml --quick --resume");
    folder.write("system/factor.h", "unsigned factor(void);\n#define FACTOR (0 + factor())\n");
    folder.refuses("run e.toml --quick --resume", "different kernel");
    folder.run("run e.toml --quick");
    build_archive(&folder, 3);
    folder.refuses("run e.toml --quick --resume", "different kernel");
}

#[test]
fn a_library_builds_itself_at_a_revision_that_lacks_the_adapter() {
    let folder = Folder::new();
    folder.write("lib/Makefile", "libf.a: f.c\n\tcc -fPIC -c f.c && ar rc $@ f.o\n");
    folder.write("lib/f.h", "unsigned factor(void);\n");
    folder.write("lib/f.c", "unsigned factor(void) { return 2; }");
    folder.shell("cd lib && git init -q && git add . && git commit -qm first && git tag v1");
    folder.write("lib/f.c", "unsigned factor(void) { return 3; }");
    folder.shell("cd lib && git commit -qam second && git tag v2");
    folder.write("k.c", doubling("#include \"f.h\"\n#define FACTOR factor()", USES_FACTOR));
    let side = |tag: &str| {
        format!(
            "[kernels.{tag}]\nsources = 'k.c'\nrepository = 'lib'\nrevision = '{tag}'\nbuild = 'make'\nincludes = 'lib'\nlibraries = 'lib/libf.a'\n"
        )
    };
    custom_experiment(&folder, &(side("v1") + &side("v2")));
    let (code, output) = folder.outcome("run e.toml --quick");
    assert!(code == 1 && folder.column("results/e", "status") == ["ok", "ok", "wrong"], "{output}");
    assert_eq!(folder.shell("git -C lib status --porcelain"), "");
}
