//! `decode`, `inspect` and `parquet-file` on whole files.

mod common;

use common::{Folder, parquet_file, schema};
use lanebench_experiments::Isa;
use lanebench_experiments::parquet_io::{ParquetTable, print_column};
use parquet::basic::{Compression, Encoding, Repetition, Type};
use parquet::column::reader::ColumnReader;
use parquet::data_type::AsBytes;
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::reader::{FileReader, SerializedFileReader};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

const EVERY_TYPE: &str = "optional boolean flag; optional int32 small; required int64 big; optional int96 time; optional float single;
    optional double double; optional binary text; optional binary price (DECIMAL(9,2)); optional fixed_len_byte_array(5) short;
    optional fixed_len_byte_array(16) medium; optional fixed_len_byte_array(20) long; optional group outer { optional int32 inner; }";

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn decode(path: &Path, column: &str, variant: Option<&str>, max_isa: Isa) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    print_column(&ParquetTable::open_whole(&[path.into()])?, column, variant, max_isa, &mut text).map(|()| text)
}

fn column_names(path: &Path) -> Vec<String> {
    ParquetTable::open_whole(&[path.into()]).unwrap().column_names()
}

/// What `decode` must print, by the `parquet` crate's own decoders.
fn by_the_parquet_crate(path: &Path, column: usize) -> String {
    let file = SerializedFileReader::try_from(path).unwrap();
    let mut text = String::new();
    let max_level = file.metadata().file_metadata().schema_descr().column(column).max_def_level();
    for group in 0..file.num_row_groups() {
        let mut levels = Vec::new();
        macro_rules! lines {
            ($($kind:ident => $line:expr),+) => {
                match file.get_row_group(group).unwrap().get_column_reader(column).unwrap() {
                    $(ColumnReader::$kind(mut reader) => {
                        let mut values = Vec::new();
                        let rows = reader.read_records(1 << 20, Some(&mut levels), None, &mut values).unwrap().0;
                        levels.resize(rows, 0);
                        values.into_iter().map($line).collect::<Vec<String>>()
                    })+
                }
            };
        }
        let mut lines = lines!(
            BoolColumnReader => |value| u8::from(value).to_string(),
            Int32ColumnReader => |value| value.to_string(),
            Int64ColumnReader => |value| value.to_string(),
            Int96ColumnReader => |value| hex(value.as_bytes()),
            FloatColumnReader => |value| hex(value.as_bytes()),
            DoubleColumnReader => |value| hex(value.as_bytes()),
            ByteArrayColumnReader => |value| hex(value.as_bytes()),
            FixedLenByteArrayColumnReader => |value| hex(value.as_bytes())
        )
        .into_iter();
        text.extend(
            levels.iter().map(|&level| if level == max_level { lines.next().unwrap() + "\n" } else { "NULL\n".into() }),
        );
    }
    text
}

/// Decodes with every variant that this CPU has, and with the default at each `--max-isa`.
fn assert_decodes(path: &Path, column: &str, is_right: impl Fn(&[u8]) -> bool) {
    let variants = lanebench_kernels::reader::VARIANTS.iter().filter(|variant| variant.kernel().is_some());
    for (variant, max_isa) in
        variants.map(|variant| (Some(variant.name()), variant.isa())).chain(Isa::ALL.iter().map(|&isa| (None, isa)))
    {
        assert!(
            is_right(&decode(path, column, variant, max_isa).unwrap()),
            "{} {column} {variant:?} {max_isa:?}",
            path.display()
        );
    }
}

fn assert_agrees_with_the_crate(path: &Path, index: usize, column: &str) {
    let expected = by_the_parquet_crate(path, index);
    assert_decodes(path, column, |text| text == expected.as_bytes());
}

#[test]
fn every_type_codec_and_page_version_decodes() {
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::BROTLI(Default::default()),
    ];
    let folder = Folder::new();
    for (codec, version) in codecs
        .into_iter()
        .flat_map(|codec| [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0].map(|version| (codec, version)))
    {
        // Small pages, and a dictionary that overflows into PLAIN.
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_writer_version(version)
            .set_encoding(Encoding::PLAIN);
        let properties = properties
            .set_write_batch_size(100)
            .set_data_page_row_count_limit(300)
            .set_dictionary_page_size_limit(3000);
        folder.write("all.parquet", parquet_file(schema(EVERY_TYPE), properties.build(), &[1100, 0, 1, 40]));
        let path = folder.path("all.parquet");
        for (index, column) in column_names(&path).iter().enumerate() {
            assert_agrees_with_the_crate(&path, index, column);
        }
    }
}

#[test]
#[ignore = "needs LANEBENCH_PARQUET_DIR, a folder of real files with their values"]
fn real_files_give_their_expected_values() {
    let folder = PathBuf::from(std::env::var_os("LANEBENCH_PARQUET_DIR").expect("LANEBENCH_PARQUET_DIR is set"));
    let mut listed = Vec::new();
    for part in ["", "nested-and-encoded", "quirks"].map(|part| folder.join(part)) {
        let table = std::fs::read_to_string(part.join("expected.tsv")).unwrap();
        for line in table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>()) {
            assert_decodes(&part.join(line[0]), line[1], |text| hex(&Sha256::digest(text)) == line[4]);
            listed.push((part.join(line[0]), line[1].to_string()));
        }
    }
    assert!(!listed.is_empty());
    let files = ["public", "writers", "nested-and-encoded"]
        .iter()
        .flat_map(|part| std::fs::read_dir(folder.join(part)).unwrap())
        .map(|entry| entry.unwrap().path());
    for path in files.filter(|path| path.extension().is_some_and(|extension| extension == "parquet")) {
        let metadata = SerializedFileReader::try_from(&*path).unwrap().metadata().file_metadata().schema_descr_ptr();
        for (index, column) in column_names(&path).into_iter().enumerate() {
            if metadata.column(index).max_rep_level() > 0 {
                let expected = decode(&path, &column, Some("per-value"), Isa::Scalar).unwrap();
                assert_decodes(&path, &column, |text| text == expected);
            } else if column != "wraps" && !listed.contains(&(path.clone(), column.clone())) {
                assert_agrees_with_the_crate(&path, index, &column);
            }
        }
    }
}

#[test]
fn the_further_encodings_decode_as_the_parquet_crate_writes_them() {
    let folder = Folder::new();
    for (encoding, fields) in [
        (Encoding::DELTA_BINARY_PACKED, "optional int32 a; required int64 b;"),
        (Encoding::DELTA_LENGTH_BYTE_ARRAY, "optional binary a;"),
        (
            Encoding::DELTA_BYTE_ARRAY,
            "optional binary a; optional fixed_len_byte_array(5) b; optional fixed_len_byte_array(20) c;",
        ),
        (
            Encoding::BYTE_STREAM_SPLIT,
            "optional float a; required double b; optional fixed_len_byte_array(5) c; optional fixed_len_byte_array(20) d;",
        ),
    ] {
        let properties = WriterProperties::builder()
            .set_dictionary_enabled(false)
            .set_encoding(encoding)
            .set_data_page_row_count_limit(1500);
        folder.write("a.parquet", parquet_file(schema(fields), properties.build(), &[5000, 1]));
        let path = folder.path("a.parquet");
        for (index, column) in column_names(&path).iter().enumerate() {
            assert_agrees_with_the_crate(&path, index, column);
        }
        assert!(folder.run("inspect a.parquet").contains(&encoding.to_string()));
    }
}

#[test]
fn short_and_sampled_columns_say_so() {
    let folder = Folder::new();
    folder.write("a.parquet", parquet_file(schema("optional int32 plain;"), WriterProperties::default(), &[70]));
    folder.run("run parquet-file --quick --variants wide --input a.parquet");
    let report = folder.read("results/parquet-file/report.md");
    let description = folder.run("inspect a.parquet");
    assert!(report.contains("learns it by heart") && description.contains("14.3%"), "{report}{description}");
    folder.run("run parquet-file --quick --variants wide --input a.parquet --set rows=50 --set column=PLAIN");
    assert!(folder.read("results/parquet-file/report.md").contains("the first 50 of 70 rows"));
    folder.refuses("decode a.parquet --column plian", "did you mean `plain`");
    folder.refuses("decode a.parquet --column plain --variant avx2 --max-isa scalar", "needs avx2");
}

#[test]
fn a_file_without_rows_says_so() {
    let folder = Folder::new();
    folder.write("a.parquet", parquet_file(schema("optional int32 a;"), WriterProperties::default(), &[]));
    assert_eq!(folder.run("decode a.parquet --column a"), "");
    assert!(folder.run("run --quick --input a.parquet").contains("the file has no rows"));
}

#[test]
fn a_file_that_is_not_parquet_is_refused_with_the_cause() {
    let folder = Folder::new();
    let files = [
        ("empty", "", "is empty"),
        ("text", "a,b\n1,2\n", "not a Parquet file"),
        ("secret", "PARE....PARE", "encrypted"),
        ("cut", "PAR1....PAR1", "footer"),
    ];
    for (name, bytes, cause) in files {
        folder.write(name, bytes);
        ["inspect", "decode --column a", "run parquet-file --input"]
            .iter()
            .for_each(|command| folder.refuses(&format!("{command} {name}"), cause));
    }
    folder.refuses("inspect missing.parquet", "cannot read missing.parquet");
    folder.refuses("run parquet-file", "needs --input");
    assert!(!folder.path("results").exists());
}

#[test]
fn a_damaged_file_never_panics() {
    let folder = Folder::new();
    let mut errors = 0;
    let sound = parquet_file(
        schema("optional int32 a;"),
        WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0).build(),
        &[20],
    );
    for (at, byte) in (0..sound.len()).flat_map(|at| [(at, 1), (at, 0x7f)]) {
        folder.write("a.parquet", [&sound[..at], &[byte], &sound[at + 1..]].concat());
        errors += usize::from(decode(&folder.path("a.parquet"), "a", None, Isa::Any).is_err());
    }
    assert!(errors > 50);
}

#[test]
fn column_names_stay_text_in_every_output() {
    use parquet::schema::types::Type as Node;
    let field = |name| {
        Node::primitive_type_builder(name, Type::INT32).with_repetition(Repetition::OPTIONAL).build().unwrap().into()
    };
    let folder = Folder::new();
    let names = ["<script>&", "=1+1", "a|b", "bell\u{7}\nline"];
    folder.write(
        "a.parquet",
        parquet_file(
            Node::group_type_builder("test").with_fields(names.map(field).into()).build().unwrap(),
            WriterProperties::default(),
            &[9],
        ),
    );
    assert!(!folder.run("run --quick --variants wide --input a.parquet").contains('\u{7}'));
    for file in ["index.html", "parquet-file/columns.svg", "parquet-file/report.md"]
        .map(|name| folder.read(&format!("results/{name}")))
    {
        assert!(file.contains("&lt;script&gt;&amp;") && !file.contains("<script"), "{file}");
    }
    assert!(!folder.read("results/parquet-file/columns.svg").contains('\u{7}'));
    let record = "results/parquet-file/record.json";
    folder.edit(record, record, |record| record["variants"][0]["summary"] = "a|b".into());
    folder.run("report results");
    assert!(
        ["md", "jira"].iter().all(|kind| folder.read(&format!("results/parquet-file/report.{kind}")).contains("a\\|b"))
    );
    assert_eq!(
        folder.column("results/parquet-file", "column").iter().step_by(3).collect::<Vec<_>>(),
        ["all", names[0], "'=1+1", names[2], "bell  line"]
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.write("a.parquet", parquet_file(schema("optional int32 a;"), WriterProperties::default(), &[9]));
    for line in ["decode a.parquet --column a", "inspect a.parquet", "list", "completions bash"] {
        let closed = std::io::pipe().unwrap().1;
        let output = folder.command(line).stdout(closed).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}
