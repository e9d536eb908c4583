//! Tables as writers leave them: lists, folders, logical types and quirks.

mod common;

use common::{Folder, parquet_file, schema, with_footer};
use parquet::data_type::Int32Type;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use polars_parquet_format::FileMetaData;

fn file(fields: &str, groups: &[usize]) -> Vec<u8> {
    parquet_file(schema(fields), WriterProperties::default(), groups)
}

#[test]
fn lists_of_lists_print_with_brackets_and_run() {
    let fields =
        "optional group a (LIST) { repeated group list { optional group element (LIST) { repeated int32 element; } } }";
    let mut writer = SerializedFileWriter::new(Vec::new(), schema(fields).into(), Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column
        .typed::<Int32Type>()
        .write_batch(&[1, 2, 3], Some(&[4, 4, 2, 3, 0, 1, 4]), Some(&[0, 2, 1, 1, 0, 0, 0]))
        .unwrap();
    column.close().unwrap();
    group.close().unwrap();
    let folder = Folder::new();
    folder.write("a.parquet", writer.into_inner().unwrap());
    for variant in ["per-value", "forward", "wide"] {
        let text = folder.run(&format!("decode a.parquet --column a.list.element.element --variant {variant}"));
        assert_eq!(text, "[[1,2],NULL,[]]\nNULL\n[]\n[[3]]\n");
    }
    folder.run("run --quick --variants wide --input a.parquet --set column=a.list.element.element");
    assert_eq!(folder.column("results/parquet-file", "status"), ["ok"; 3]);
}

#[test]
fn a_partitioned_folder_is_one_table() {
    let folder = Folder::new();
    folder.write("t/day=1/part-0.parquet", file("optional int32 a; optional int64 b;", &[2]));
    folder.write("t/day=2/000000_0", file("optional int64 b; optional int32 a;", &[1, 3]));
    ["t/_SUCCESS", "t/day=1/.part-0.parquet.crc"].iter().for_each(|name| folder.write(name, "x"));
    assert_eq!(folder.run("decode t --column a"), "-900\n-823\n-900\n-900\n-823\n-746\n");
    assert_eq!(folder.run("decode t/day=2 t/day=1 --column a").lines().count(), 6);
    folder.run("run --quick --variants wide --input t");
    assert_eq!(
        folder.column("results/parquet-file", "column").iter().step_by(3).collect::<Vec<_>>(),
        ["all", "a", "b"]
    );
    assert!(folder.column("results/parquet-file", "scan_speedup")[2].parse::<f64>().unwrap() > 0.0);
}

#[test]
fn the_fix_is_not_applied_to_types_that_impala_validates() {
    let folder = Folder::new();
    folder.write(
        "a.parquet",
        file(
            "optional int32 n; optional int32 d (DATE); optional int64 t (TIMESTAMP_MICROS); optional int96 old;",
            &[9],
        ),
    );
    let description = folder.run("inspect a.parquet");
    let counts = ["yes", "no: DATE is validated", "no: TIMESTAMP is validated"]
        .map(|answer| description.matches(answer).count());
    assert_eq!(counts, [1, 1, 2], "{description}");
    assert!(folder.run("decode a.parquet --column t").starts_with(&(-900_i64 << 30).to_string()));
}

#[test]
fn footers_that_other_readers_accept_give_the_same_values() {
    let folder = Folder::new();
    let plain = WriterProperties::builder().set_dictionary_enabled(false).build();
    let indexed = file("optional int32 a;", &[20]);
    let plain = parquet_file(schema("optional int32 a;"), plain, &[20]);
    folder.write("a.parquet", &indexed);
    let expected = folder.run("decode a.parquet --column a");
    let edit = |bytes, change: fn(&mut polars_parquet_format::ColumnMetaData)| {
        with_footer(bytes, |footer| change(footer.row_groups[0].columns[0].meta_data.as_mut().unwrap()))
    };
    // In Thrift's compact form 0x19 starts a list, and 0x25 says that it has two 32-bit integers.
    let mut short_integers = plain.clone();
    short_integers[plain.windows(4).rposition(|window| window == [0x19, 0x25, 0, 6]).unwrap() + 1] = 0x24;
    let mut negative_nulls = parquet_file(
        schema("optional int32 a;"),
        WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0).build(),
        &[20],
    );
    // A v2 header's 20 values, 3 NULLs and 20 rows; 1 is the zigzag form of −1.
    let counts = negative_nulls.windows(6).position(|window| window == [0x15, 40, 0x15, 6, 0x15, 40]).unwrap();
    negative_nulls[counts + 3] = 1;

    for quirky in [
        edit(&plain, |chunk| chunk.dictionary_page_offset = Some(0)),
        edit(&indexed, |chunk| chunk.total_compressed_size -= 14),
        edit(&indexed, |chunk| chunk.statistics.as_mut().unwrap().null_count = Some(-1)),
        short_integers,
        negative_nulls,
    ] {
        folder.write("a.parquet", quirky);
        assert_eq!(folder.run("decode a.parquet --column a"), expected);
    }
}

#[test]
fn a_damaged_column_is_skipped_and_the_others_run() {
    let folder = Folder::new();
    let lose_pages = |footer: &mut FileMetaData| {
        footer.row_groups[0].columns[0].meta_data.as_mut().unwrap().dictionary_page_offset = Some(5)
    };
    folder.write("a.parquet", with_footer(&file("optional int32 bad; optional int32 good;", &[70]), lose_pages));
    folder.run("run --quick --variants wide --input a.parquet");
    assert_eq!(folder.column("results/parquet-file", "status"), [["ok"; 3], ["skipped"; 3], ["ok"; 3]].concat());
    assert!(folder.read("results/parquet-file/report.md").contains("damaged"));
    folder.refuses("decode a.parquet --column bad", "column `bad`: damaged");
}

#[test]
fn a_name_with_a_dot_and_a_structs_child_are_told_apart() {
    let folder = Folder::new();
    let bytes = file("required int32 x; required group a { required int64 b; }", &[1]);
    folder.write("a.parquet", with_footer(&bytes, |footer| footer.schema[1].name = "a.b".into()));
    assert_eq!(folder.run("decode a.parquet --column \"a.b\""), "-900\n");
    assert_eq!(folder.run("decode a.parquet --column a.b"), format!("{}\n", -900_i64 << 30));
}

#[test]
fn a_wide_table_of_tiny_groups_is_sampled() {
    let folder = Folder::new();
    let fields = String::from_iter((0..300).map(|column| format!("optional int32 c{column};")));
    folder.write("a.parquet", file(&fields, &[1; 5]));
    folder.run("run --quick --variants wide --input a.parquet --shard 1/41");
    assert!(folder.read("results/parquet-file/report.md").contains("40 of the 300 columns"));
}

#[test]
fn an_input_that_is_replaced_during_the_run_is_an_error() {
    let folder = Folder::new();
    folder.write("a.parquet", file("optional int32 a; optional int32 b;", &[70]));
    let run = folder.command("run --input a.parquet").stderr(std::process::Stdio::piped()).spawn().unwrap();
    while !folder.path("results/parquet-file/journal.jsonl").exists() {
        std::thread::yield_now();
    }
    folder.write("b.parquet", file("optional int32 a; optional int32 b;", &[80]));
    std::fs::rename(folder.path("b.parquet"), folder.path("a.parquet")).unwrap();
    let output = run.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("changed"),
        "{output:?}"
    );
}

#[test]
fn dense_decode_reads_each_flat_type_of_the_input() {
    let folder = Folder::new();
    let fields = "required int64 a; optional binary b (STRING); optional boolean c; \
                  optional fixed_len_byte_array(5) d (DECIMAL(11,2)); optional int96 e;";
    folder.write("a.parquet", file(fields, &[700, 90]));
    folder.run("run dense-decode --quick --baseline wide --variants copy --input a.parquet --set rows=500");
    assert_eq!(folder.column("results/dense-decode", "status"), [&["ok"; 15][..], &["skipped"; 3]].concat());
}
