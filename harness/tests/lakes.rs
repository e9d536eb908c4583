//! Tables as they lie in a lake: under a table format, with a schema that changed, and in partitions.

mod common;

use common::{Folder, parquet_file, schema, with_footer};
use polars_parquet_format::{FieldRepetitionType, SchemaElement};

fn file(fields: &str, rows: usize) -> Vec<u8> {
    parquet_file(schema(fields), Default::default(), &[rows])
}

fn decoded(folder: &Folder, column: &str) -> String {
    folder.run(&format!("decode t --column {column}")).trim().replace('\n', " ")
}

#[test]
fn a_table_format_is_refused_by_name_and_its_live_files_are_read() {
    for (log, name) in [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ] {
        let folder = Folder::new();
        folder.write(&format!("lake/t/{log}"), "{}");
        folder.write("lake/t/day=1/dead.parquet", file("optional int32 a;", 3));
        folder.write("lake/t/day=1/live.parquet", file("optional int32 a;", 2));
        for path in ["lake", "lake/t", "lake/t/day=1"] {
            folder.refuses(&format!("decode {path} --column a"), name);
        }
        folder.refuses("run --input lake/t", "live files");
        assert_eq!(folder.run("decode lake/t/day=1/live.parquet --column a"), "-900\n-823\n");
    }
}

#[test]
fn columns_are_matched_by_name_and_are_null_where_a_file_lacks_them() {
    let folder = Folder::new();
    folder.write("t/1.parquet", file("required int32 id; required int32 dropped;", 2));
    folder.write("t/2.parquet", file("optional int32 added; optional int32 ID;", 1));
    assert_eq!(
        ["id", "dropped", "added"].map(|column| decoded(&folder, column)),
        ["-900 -823 -900", "-900 -823 NULL", "NULL NULL -900"]
    );
    for line in
        ["run --quick --variants wide --input t", "run dense-file --quick --baseline wide --variants copy --input t"]
    {
        assert!(!folder.run(line).contains("skipped"), "{line}");
    }
    assert!(folder.run("inspect t").contains("66.7%"));
}

#[test]
fn a_column_that_only_one_of_many_files_has_is_found() {
    let folder = Folder::new();
    (100..230).for_each(|number| folder.write(&format!("t/{number}"), file("optional int32 a;", 1)));
    folder.write("t/101", file("optional int64 a; optional int32 b;", 1));
    assert!(decoded(&folder, "b").starts_with("NULL -900 NULL"));
    assert!(decoded(&folder, "a").starts_with(&format!("-900 {} -900", -900_i64 << 30)));
}

#[test]
fn types_are_widened_where_nothing_is_lost_and_otherwise_only_that_column_is_skipped() {
    let folder = Folder::new();
    folder.write("t/1.parquet", file("optional int32 n; optional float x; optional int32 d (DECIMAL(9,2)); optional int32 u (UINT_32); optional int32 odd;", 1));
    folder.write(
        "t/2.parquet",
        file("optional int64 n; optional double x; optional fixed_len_byte_array(5) d (DECIMAL(11,2)); optional int32 u; optional binary odd;", 1),
    );
    assert_eq!(decoded(&folder, "n"), format!("-900 {}", -900_i64 << 30));
    assert_eq!(decoded(&folder, "x"), "0000000000208cc0 0000000000208cc0");
    assert_eq!(decoded(&folder, "d"), "fffffffc7c fffffc7cff");
    assert_eq!(decoded(&folder, "u"), "4294966396 -900");
    folder.refuses("decode t --column odd", "INT32 in 1.parquet and BYTE_ARRAY in 2.parquet");
    folder.run("run --quick --variants wide --input t");
    assert_eq!(folder.column("results/parquet-file", "status"), [&["ok"; 15][..], &["skipped"; 3]].concat());
}

#[test]
fn a_partition_column_is_read_from_the_path_and_can_be_a_key() {
    let folder = Folder::new();
    for partition in ["day=-900/city=a%20b", "day=7/city=c", "day=__HIVE_DEFAULT_PARTITION__/city=c"] {
        folder.write(&format!("t/{partition}/0.parquet"), file("optional int32 a;", 1));
    }
    folder.write("t/._day=7", "what macOS leaves");
    assert_eq!([decoded(&folder, "day"), decoded(&folder, "city")], ["-900 7 NULL", "612062 63 63"]);
    folder.write("dim", file("optional int32 id;", 2));
    folder.run("run join-file --quick --variants tagged --build dim --input t --set build_key=id --set probe_key=day");
    assert!(folder.column("results/join-file", "note")[0].contains("33.3% find a match"));
}

#[test]
fn decimals_stored_as_byte_arrays_are_keys() {
    use parquet::data_type::ByteArrayType;
    let mut writer = parquet::file::writer::SerializedFileWriter::new(
        Vec::new(),
        schema("required binary id (DECIMAL(9,2));").into(),
        Default::default(),
    )
    .unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    // −9.00 and 0.05, in as few bytes as hold them.
    column.typed::<ByteArrayType>().write_batch(&[vec![0xfc, 0x7c].into(), vec![5].into()], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let folder = Folder::new();
    folder.write("fact", writer.into_inner().unwrap());
    folder.write("dim", file("optional int32 id (DECIMAL(9,2));", 2));
    folder
        .run("run join-file --quick --variants tagged --build dim --input fact --set build_key=id --set probe_key=id");
    assert!(folder.column("results/join-file", "note")[0].contains("50% find a match"));
}

#[test]
fn a_column_named_all_is_not_taken_for_the_whole_row() {
    let folder = Folder::new();
    folder.write("t", file("optional int32 all; optional int32 b;", 9));
    folder.run("run --quick --variants wide --input t");
    let record: serde_json::Value = serde_json::from_str(&folder.read("results/parquet-file/record.json")).unwrap();
    assert_eq!(record["definition"]["proposal"]["figures"][0]["where"]["column"][0], "all-columns");
}

#[test]
fn a_schema_that_is_nested_too_deep_is_refused() {
    let folder = Folder::new();
    let deep = with_footer(&file("optional int32 a;", 1), |footer| {
        let group = SchemaElement { repetition_type: Some(FieldRepetitionType::OPTIONAL), ..footer.schema[0].clone() };
        footer.schema.splice(1..1, vec![group; 100_000]);
    });
    folder.write("t", deep);
    folder.refuses("inspect t", "limit of 256");
}

#[test]
fn a_users_predicate_filters_their_table() {
    let folder = Folder::new();
    folder.write(
        "t/day=1/0.parquet",
        file("optional int32 a; optional binary s; optional double x; optional boolean b;", 7),
    );
    folder.write(
        "t/day=2/0.parquet",
        file("required int32 a; optional binary s; optional double x; optional boolean b;", 7),
    );
    let line = "\"$LANEBENCH\" run filtered-scan --quick --input t --variants wide,decode-then-filter";
    folder.shell(&format!("{line} --set 'predicate=a in (-900, -823, 1) and day >= 2'"));
    assert_eq!(folder.column("results/filtered-scan", "status"), ["ok"; 8]);
    assert!(folder.column("results/filtered-scan", "kept_share")[0].starts_with("0.1428"));
    assert!(folder.shell(&format!("{line} --set 'predicate=x like 1' 2>&1 || true")).contains("single quotes"));
}

#[test]
fn partitions_have_the_types_that_duckdb_gives_them() {
    for (values, expected) in [(["1", "NULL"], "1 NULL"), (["007", "7"], "303037 37"), (["NULL", "a"], "4e554c4c 61")] {
        let folder = Folder::new();
        values.iter().for_each(|value| folder.write(&format!("t/k={value}/0.parquet"), file("required int32 a;", 1)));
        assert_eq!(decoded(&folder, "k"), expected);
    }
    let folder = Folder::new();
    folder.write("t/k=1/0.parquet", file("required int32 a; required int32 k (INT_16);", 1));
    folder.write("t/k=2/0.parquet", file("required int32 a;", 1));
    assert_eq!(decoded(&folder, "k"), "1 2");
}

#[test]
fn a_list_is_one_column_whatever_its_writers_call_its_items() {
    let folder = Folder::new();
    for (name, inner) in [("1", "list { optional int32 item; }"), ("2", "bag { optional int32 element; }")] {
        let fields = format!("required int32 a; optional group tags (LIST) {{ repeated group {inner} }}");
        folder.write(&format!("t/{name}.parquet"), file(&fields, 3));
    }
    assert_eq!(folder.run("inspect t").matches("tags.").count(), 1);
    let rows = folder.run("decode t --column tags.list.item");
    let rows: Vec<&str> = rows.lines().collect();
    assert_eq!(rows[..3], rows[3..]);
    assert_eq!(folder.run("decode t --column tags.list.item --where a=-823"), format!("{0}\n{0}\n", rows[1]));
}
