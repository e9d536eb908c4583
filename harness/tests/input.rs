//! Flags and experiment files as users type them.

mod common;

use common::{Folder, SMALL};

const CLEAN: &str = "workload = \"nullable\"\nvariants = [\"forward\"]\n[axes]\nnull_ratio = [0, 0.04]\nrows = 3000\nwriter = \"duckdb\"\n";

#[test]
fn spellings_give_the_same_cells() {
    let folder = Folder::new();
    folder.write("clean.toml", CLEAN);
    folder.write("typed.TOML", "\u{feff}Workload = 'NULLABLE'\r\nVariants = 'Forward'\r\n[Axes]\r\nNull-Ratio = [0.0, '4 %', '0']\r\nrows = '3K'\r\nwriter = 'DuckDB'");
    folder.run("run clean.toml typed.TOML --quick");
    for column in ["null_ratio", "rows", "writer", "variant"] {
        assert_eq!(folder.column("results/clean", column), folder.column("results/typed", column));
    }
    assert_eq!(folder.column("results/typed", "null_ratio"), [["0"; 3], ["0.04"; 3]].concat());
}

#[test]
fn the_printed_example_runs() {
    let folder = Folder::new();
    folder.write("mine.toml", folder.run("list example --toml"));
    assert!(folder.run("run mine.toml --quick --set rows=2k").contains("At least a fifth faster"));
    assert!(folder.read("results/mine/speedup.svg").contains("forward"));
}

#[test]
fn bad_flags_are_refused_before_any_timing() {
    let folder = Folder::new();
    for (line, cause) in [
        ("run nulable-decode", "did you mean `nullable-decode`"),
        ("run --set nul_ratio=1", "did you mean `null_ratio`"),
        ("run scatter --variants avx521", "did you mean `avx512`"),
        ("run scatter --set null_ratio=4", "from 0 to 1"),
        ("run scatter --set null_ratio", "AXIS=V1,V2"),
        ("run scatter --set rows=1 --set ROWS=2", "twice"),
        ("run tag-width --set tag_bits=15", "from 0 to 14"),
        ("run scatter --shard 0/2", "from 1 to N"),
        ("run scatter --input a.parquet", "reads --input"),
        ("run scatter scatter", "two experiments"),
        ("run join-probe --set build_rows=1G --set row_width=1024", "GiB of memory"),
        ("run missing.toml", "cannot use missing.toml"),
        ("report nowhere", "nowhere"),
        ("run scatter --set rows=65,536", "as in 65536"),
        ("run scatter --set rows=10.000", "write 10000"),
        ("run scatter --set null_ratio=1,5%", "as in 1.5%"),
        ("run sales.parquet", "goes after --input"),
        ("run patch.cc", "--kernel patch.cc"),
        ("run IMPALA-15428", "did you mean `IMPALA-15427`"),
        ("run scatter --baseline nobody", "unknown variant `nobody`. Known"),
    ] {
        folder.refuses(line, cause);
    }
    let values = (1002..1110).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    folder.refuses(&format!("run scatter --set rows={values} --set tuple_width={values}"), "the limit is 10000");
    assert!(!folder.path("results").exists());
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let folder = Folder::new();
    for (text, cause) in [
        (String::new(), "empty"),
        ("question = 'why'".into(), "`workload` is missing"),
        (CLEAN.replace("variants", "varaints"), "did you mean `variants`"),
        (CLEAN.replace("0.04", "4%"), "line 4"),
        (CLEAN.replace("3000", "3.000"), "write 3000"),
        (CLEAN.replace("3000", "[]"), "rows needs 1 to"),
        (format!("name = '../up'\n{CLEAN}"), "names a file"),
        (format!("{CLEAN}[[charts]]\nkind = 'line'"), "expected one of `lines`"),
        (format!("{CLEAN}[[charts]]\nkind = 'heat'\ny = 'rows'"), "needs `x`"),
        (format!("{CLEAN}[[claims]]\nvariant = 'wide'\nlow = 2\nhigh = 1"), "`low` at most `high`"),
        ("#".repeat(2 << 20), "at most 1 MiB"),
    ] {
        folder.write("bad.toml", text);
        folder.refuses("run bad.toml", cause);
    }
    folder.write("bad.toml", [0xff, 0xfe, b'a', 0]);
    folder.refuses("run bad.toml", "UTF-8");
}

#[test]
fn a_variant_above_the_limit_is_skipped_with_the_reason() {
    let folder = Folder::new();
    folder.run(&format!("{SMALL} --variants AVX2,wide --max-isa Scalar"));
    let column = |name| folder.column("results/nullable-decode", name);
    assert_eq!(column("variant")[..5], ["per-value", "control", "forward", "wide", "avx2"]);
    assert_eq!(column("status")[3..5], ["ok", "skipped"]);
    assert!(column("note")[4].contains("avx2") && column("ns_per_item")[4].is_empty());
}

#[test]
fn a_name_in_any_alphabet_gives_a_record_that_opens() {
    let folder = Folder::new();
    folder.write("İzmir.toml", CLEAN);
    folder.run("run İzmir.toml --quick");
    assert!(folder.run("report results").contains("izmir"));
}

#[test]
fn a_limit_on_address_space_is_respected() {
    for case in ["nullable-decode --set rows=200M", "join-probe --set build_rows=30M"] {
        let line = format!("ulimit -v 1048576; exec \"$0\" run {case}");
        let output =
            std::process::Command::new("sh").args(["-c", &line, env!("CARGO_BIN_EXE_lanebench")]).output().unwrap();
        assert!(
            output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("GiB of memory"),
            "{output:?}"
        );
    }
}
