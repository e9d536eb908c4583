//! What is written, and where it cannot be.

mod common;

use common::{Folder, SMALL};

const RECORD: &str = "results/nullable-decode/record.json";

#[test]
fn a_note_keeps_its_link_its_mode_its_line_ends_and_its_code() {
    let folder = Folder::new();
    folder.write("my records/record.json", include_str!("fixtures/record-v1.json"));
    let code = "`<!--@ figure nowhere -->`\r\n\r\n~~~\r\n<!--@ figure nowhere -->\r\n~~~\r\n\r\n";
    folder.write("real.md", format!("{code}<!--@ variants \"my records\" --><!--/-->\r\n"));
    folder.shell("chmod 640 real.md && ln -s real.md link.md");
    folder.run("report link.md");
    let note = folder.read("real.md");
    assert!(note.starts_with(code) && note.contains("tagged") && !note.replace("\r\n", "").contains('\n'), "{note}");
    assert_eq!(folder.shell("readlink link.md; stat -c %a real.md"), "real.md\n640\n");
}

#[test]
fn output_that_cannot_be_written_is_an_error() {
    let folder = Folder::new();
    for (before, line) in [("", SMALL), ("", "compare results results"), ("ulimit -f 1;", SMALL)] {
        let output = folder.shell(&format!("{before} \"$LANEBENCH\" {line} 2>&1 >/dev/full; echo code $?"));
        assert!(output.ends_with("code 2\n") && output.contains("error"), "{line}: {output}");
    }
}

#[test]
fn a_comment_is_printed_without_writing_and_mentions_nobody() {
    let folder = Folder::new();
    folder.run(SMALL);
    folder.write("copy/nullable-decode/record.json", folder.read(RECORD).replace("\"forward\"", "\"@octocat\""));
    let comment = folder.run("report copy --markdown");
    assert!(comment.contains("octocat") && !comment.contains(" @octocat"), "{comment}");
    assert_eq!(folder.shell("find copy -type f | wc -l").trim(), "1");
}

#[test]
fn a_records_settings_are_validated_as_flags_are() {
    let folder = Folder::new();
    folder.run(SMALL);
    for key in ["threshold", "tolerance"] {
        folder.edit(RECORD, "odd/nullable-decode/record.json", |record| record[key] = 1e308.into());
        folder.refuses("report odd", key);
    }
}

#[test]
fn odd_paths_work_and_a_later_run_removes_what_a_killed_one_left() {
    let folder = Folder::new();
    folder.run("new level-count --lang rust --out mine");
    let run = "mkdir -p a,b; TMPDIR=$PWD/a,b \"$LANEBENCH\" run mine --quick --threshold 50% --set rows=2k";
    folder.shell(&format!("{run} --set rows=3k 2>/dev/null; {run} & until [ -n \"$(ls a,b)\" ]; do :; done; sleep 0.1; kill -9 $!; wait; true"));
    folder.shell(run);
    assert_eq!(folder.shell("ls a,b"), "");
    folder.write("-O0.c", "#include \"lanebench.h\"\nsize_t lanebench_count_levels(const uint8_t *l, size_t n, unsigned m) { return !l + n + m; }");
    let (_, output) = folder.outcome("run level-count --quick --set rows=2k --kernel=-O0.c");
    assert_eq!(folder.outcome(output.split("to repeat it: lanebench ").nth(1).unwrap().trim()).0, 1, "{output}");
}
