//! Runs the binary in a folder of its own, and writes Parquet files for it.
#![allow(dead_code, reason = "each test file uses a part")]

use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use polars_parquet_format::FileMetaData;
use polars_parquet_format::thrift::protocol::{TCompactInputProtocol, TCompactOutputProtocol};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

/// Two small cells of two variants.
pub const SMALL: &str =
    "run nullable-decode --quick --variants forward --set rows=20k --set tuple_width=16 --set null_ratio=0,4%";

/// The working folder, and the cache.
pub struct Folder(tempfile::TempDir, tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_lanebench"));
        command.args(line.split(' '));
        command
    }

    fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command.envs(["CFLAGS", "CXXFLAGS"].map(|flags| (flags, "-Wall -Wextra -Werror")));
        command.env("XDG_STATE_HOME", self.1.path().join("state"));
        command.env("XDG_CACHE_HOME", self.1.path().join("cache")).env("LANEBENCH", env!("CARGO_BIN_EXE_lanebench"));
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    /// The stdout of a line for the shell, which must succeed.
    pub fn shell(&self, line: &str) -> String {
        let output = self.program("sh").args(["-c", line]).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes it a repository, whose first commit has all its files.
    pub fn commit(&self) {
        self.write(".gitignore", "results\ntarget\n");
        self.shell("git init -q -b main && git add . && git commit -qm first");
    }

    /// That of the first decision.
    pub fn ruling(&self, folder: &str) -> String {
        let decisions: serde_json::Value =
            serde_json::from_str(&self.read(&format!("{folder}/decisions.json"))).unwrap();
        decisions[0]["ruling"].as_str().unwrap().into()
    }

    /// Its stdout; it must succeed.
    pub fn run(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Its exit code, and all that it printed.
    pub fn outcome(&self, line: &str) -> (i32, String) {
        let output = self.command(line).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// Rewrites a record.
    pub fn edit(&self, from: &str, to: &str, change: impl FnOnce(&mut serde_json::Value)) {
        let mut record = serde_json::from_str(&self.read(from)).unwrap();
        change(&mut record);
        self.write(to, record.to_string());
    }

    /// It must exit 2 and give `cause`.
    pub fn refuses(&self, line: &str, cause: &str) {
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(cause), "{line}: {}: {message}", output.status);
    }

    /// One column of a summary.
    pub fn column(&self, folder: &str, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.path(folder).join("summary.csv")).unwrap();
        let index = reader.headers().unwrap().iter().position(|header| header == name).unwrap();
        reader.records().map(|row| row.unwrap()[index].into()).collect()
    }
}

/// Gives a cell of a record a worker for each of `times`, which holds each variant's time.
pub fn set_times<const VARIANTS: usize>(cell: &mut serde_json::Value, times: &[[f64; VARIANTS]]) {
    let worker = |pass| serde_json::json!({ "pass": pass, "rounds": 1, "off_cpu": 0, "core": 0, "seconds": 99 });
    cell["workers"] = (0..times.len()).map(worker).collect();
    for variant in 0..VARIANTS {
        cell["results"][variant]["samples_ns"] = times.iter().map(|worker| worker[variant]).collect();
    }
}

/// A file with a row group for each of `groups`, whose values count up and whose every seventh row is NULL.
pub fn parquet_file(schema: parquet::schema::types::Type, properties: WriterProperties, groups: &[usize]) -> Vec<u8> {
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties)).unwrap();
    let columns = file.schema_descr().columns().to_vec();
    for &rows in groups {
        let mut group = file.next_row_group().unwrap();
        for column in &columns {
            let max_level = column.max_def_level();
            let levels: Vec<i16> = (0..rows)
                .map(|row| if row % 7 == 3 && max_level > 0 { row as i16 % max_level } else { max_level })
                .collect();
            let numbers = (0..levels.iter().filter(|&&level| level == max_level).count() as i32)
                .map(|index| index % 500 * 77 - 900);
            let bytes = |number: i32, len: usize| {
                ByteArray::from(number.to_be_bytes().into_iter().cycle().take(len).collect::<Vec<_>>())
            };
            let mut writer = group.next_column().unwrap().unwrap();
            macro_rules! write_each {
                ($($kind:ident => $value:expr),+) => {
                    match writer.untyped() {
                        $(ColumnWriter::$kind(writer) => writer.write_batch(&numbers.map($value).collect::<Vec<_>>(), Some(&levels), Some(&vec![0; rows])).unwrap(),)+
                    }
                };
            }
            write_each!(
                BoolColumnWriter => |number| number % 3 == 0,
                Int32ColumnWriter => |number| number,
                Int64ColumnWriter => |number| i64::from(number) << 30,
                Int96ColumnWriter => |number| Int96::from(vec![number as u32, 1, 2_440_588]),
                FloatColumnWriter => |number| number as f32,
                DoubleColumnWriter => f64::from,
                ByteArrayColumnWriter => |number| bytes(number, number.unsigned_abs() as usize % 30),
                FixedLenByteArrayColumnWriter => |number| bytes(number, column.type_length() as usize).into()
            );
            writer.close().unwrap();
        }
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}

pub fn schema(fields: &str) -> parquet::schema::types::Type {
    parquet::schema::parser::parse_message_type(&format!("message test {{ {fields} }}")).unwrap()
}

pub fn with_footer(bytes: &[u8], change: impl FnOnce(&mut FileMetaData)) -> Vec<u8> {
    let (rest, tail) = bytes.split_last_chunk::<8>().unwrap();
    let (pages, footer) = rest.split_at(rest.len() - u32::from_le_bytes(*tail.first_chunk().unwrap()) as usize);
    let mut metadata = FileMetaData::read_from_in_protocol(&mut TCompactInputProtocol::new(footer, 1 << 20)).unwrap();
    let mut footer = Vec::new();
    change(&mut metadata);
    metadata.write_to_out_protocol(&mut TCompactOutputProtocol::new(&mut footer)).unwrap();
    [pages, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// Writes `e.toml`: a custom workload that doubles 200,000 numbers, and then `kernels`.
pub fn custom_experiment(folder: &Folder, kernels: &str) {
    let generator = "#include \"lanebench.h\"
        lanebench_shape lanebench_generate(const lanebench_case *of, void *input) {
            size_t count = (size_t)lanebench_number(of, \"count\");
            for (size_t at = 0; input && at < count; at++) ((uint32_t *)input)[at] = (of->seed + at) * 0x9e3779b97f4a7c15u >> 32;
            return (lanebench_shape){4 * count, 4 * count, count};
        }
        void lanebench_reference(const lanebench_call *call) {
            for (size_t at = 0; at < call->input_len / 4; at++) ((uint32_t *)call->output)[at] = ((const uint32_t *)call->input)[at] * 2;
        }\n";
    folder.write("w.c", generator);
    folder.write("e.toml", format!("workload = 'custom'\ncustom.sources = 'w.c'\naxes.count = 200000\n{kernels}\n"));
}

/// A kernel for it that does `deed` after its work.
pub fn doubling(prologue: &str, deed: &str) -> String {
    format!(
        "#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n#include <unistd.h>\n#include \"lanebench.h\"\n{prologue}
        void lanebench_run(const lanebench_call *call) {{
            const uint32_t *in = (const uint32_t *)call->input;
            uint32_t *out = (uint32_t *)call->output;
            size_t count = call->input_len / 4;
            /* before */
            for (size_t at = 0; at < count; at++) out[at] = in[at] * 2;
            {deed}
        }}\n"
    )
}
