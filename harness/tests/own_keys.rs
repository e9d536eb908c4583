//! Joins of the user's own tables.

mod common;

use common::{Folder, parquet_file, schema};
use parquet::data_type::{Int32Type, Int64Type};
use parquet::file::writer::SerializedFileWriter;

const JOIN: &str = "run join-file --quick --build dim --input fact --variants tagged,direct,adaptive";

/// A file whose one column is `id`.
fn keys(declaration: &str, keys: &[Option<i64>]) -> Vec<u8> {
    let mut file = SerializedFileWriter::new(Vec::new(), schema(declaration).into(), Default::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let levels: Vec<_> = keys.iter().map(|key| i16::from(key.is_some())).collect();
    let values = keys.iter().flatten();
    if declaration.contains("int32") {
        column.typed::<Int32Type>().write_batch(&values.map(|&key| key as i32).collect::<Vec<_>>(), Some(&levels), None)
    } else {
        column.typed::<Int64Type>().write_batch(&values.copied().collect::<Vec<_>>(), Some(&levels), None)
    }
    .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn integers_of_two_widths_join_by_value_across_files() {
    let folder = Folder::new();
    folder.write("dim/a.parquet", keys("optional int32 id;", &[Some(-1), Some(2), None]));
    folder.write("dim/b.parquet", keys("optional int32 id;", &[Some(2), Some(3)]));
    folder.write("fact", keys("optional int64 id;", &[Some(-1), Some(0xffff_ffff), Some(2), None]));
    let text = folder.run(&format!("{JOIN} --set build_key=id --set probe_key=ID"));
    assert!(text.contains("IMPALA-15718") && text.contains(" MB "), "{text}");
    assert_eq!(folder.column("results/join-file", "status"), ["ok"; 5]);
    let note = &folder.column("results/join-file", "note")[0];
    for fact in ["5 rows, 20% NULL, 3 distinct keys, filling 60%", "at most 2 rows", "25% NULL, 50% find a match"] {
        assert!(note.contains(fact), "{note}");
    }
}

#[test]
fn strings_and_composite_keys_join_and_other_keys_are_refused() {
    let folder = Folder::new();
    let fields = "optional int32 a; optional int64 b; optional binary s; optional double x;";
    folder.write("dim", parquet_file(schema(fields), Default::default(), &[70]));
    folder.write("fact", parquet_file(schema(fields), Default::default(), &[70, 70]));
    for key in ["s", "a+b", "s+a"] {
        folder.run(&format!("{JOIN} --set build_key={key} --set probe_key={key}"));
        assert_eq!(folder.column("results/join-file", "status"), ["ok", "ok", "ok", "skipped", "ok"]);
        assert!(folder.column("results/join-file", "note")[0].contains("85.7% find a match"), "{key}");
    }
    for (build, probe, cause) in [
        ("a", "s", "different types"),
        ("a", "missing", "missing"),
        ("x", "x", "DOUBLE"),
        ("a+b", "a", "has 2 columns"),
        ("a,b", "a,b", "a+b"),
    ] {
        folder.refuses(&format!("{JOIN} --set build_key={build} --set probe_key={probe}"), cause);
    }
    folder.refuses(JOIN, "--set build_key=NAME");
    folder.refuses("run join-file --input fact", "--build");
    folder.refuses("run scatter --build dim", "--build");
}

#[test]
fn an_output_too_large_to_check_is_refused() {
    let folder = Folder::new();
    ["dim", "fact"].iter().for_each(|name| folder.write(name, keys("optional int32 id;", &[Some(1); 10_000])));
    folder.refuses(&format!("{JOIN} --set build_key=id --set probe_key=id"), "100000000 rows");
    folder.run(&format!("{JOIN} --set build_key=id --set probe_key=id --set join_kind=semi"));
}
