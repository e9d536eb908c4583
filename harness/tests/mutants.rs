//! How many one-token changes to the C starters the check of the contract finds.

mod common;

use common::Folder;

/// What is replaced, and with what.
const CHANGES: &[(&str, &str)] = &[
    (" < ", " <= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" >= ", " > "),
    (" == ", " != "),
    (" != ", " == "),
    (" + ", " - "),
    (" - ", " + "),
    (" << ", " >> "),
    (" >> ", " << "),
    (" & ", " | "),
    (" |= ", " = "),
    (" += ", " = "),
    (" && ", " || "),
    (" || ", " && "),
    (" = 0", " = 1"),
    (" 8", " 7"),
    ("size_t ", "uint8_t "),
    ("size_t ", "uint16_t "),
    ("uint64_t ", "uint32_t "),
];

/// Each mutant of the lines of code in `text`, with the line that it changed.
fn mutants(text: &str) -> Vec<(String, String)> {
    let mut all = Vec::new();
    for (from, to) in CHANGES {
        for (at, _) in text.match_indices(from) {
            let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
            let mutant = [&text[..at], to, &text[at + from.len()..]].concat();
            let line = mutant[start..].lines().next().unwrap().trim().to_string();
            if !text[start..at].contains("/*") && !line.starts_with(['*', '#']) {
                all.push((line, mutant));
            }
        }
    }
    all
}

#[test]
#[ignore = "takes minutes; scripts/slow-checks runs it"]
fn most_mutants_of_the_starters_are_called_wrong() {
    let mut killed = 0;
    let mut survivors = Vec::new();
    for (workload, file, small) in [
        ("bit-unpack", "kernel.c", "rows=64 --set bit_width=8"),
        ("level-count", "kernel.c", "rows=64 --set null_ratio=0"),
        ("level-decode", "runs.h", "rows=64 --set null_ratio=0"),
        ("scatter", "kernel.c", "rows=64 --set null_ratio=0"),
        ("nullable", "kernel.c", "rows=64 --set null_ratio=0"),
        ("dense", "column.h", "rows=64 --set null_ratio=0"),
        ("join-probe", "kernel.c", "build_rows=64 --set probes=64"),
    ] {
        let folder = Folder::new();
        folder.run(&format!("new {workload} --out mine"));
        for (line, mutant) in mutants(&folder.read(&format!("mine/{file}"))) {
            folder.write(&format!("mine/{file}"), mutant);
            let mut run = folder.command(&format!("run mine --quick --timeout 1 --set {small}"));
            // One that does not compile is no mutant.
            match run.env("CFLAGS", "-w").output().unwrap().status.code() {
                Some(0) => survivors.push(format!("{workload}: {line}")),
                Some(1) => killed += 1,
                _ => {}
            }
        }
    }
    println!("{killed} were called wrong, and these {} were not:\n{}", survivors.len(), survivors.join("\n"));
    assert!(killed > 3 * survivors.len());
}
