//! A generated table as a file on disk, with the case's codec, and written by the case's writer.

use crate::parquet_io::ParquetTable;
use crate::{Axis, Case, Context, InputError, Result, engine};
use parquet::basic::Compression;
use std::path::Path;

pub(super) const CODEC: Axis =
    Axis::choice("codec", &["snappy", "zstd", "none"], "how the file's pages are compressed");

pub(super) const NO_WRITER: &str = "its writer is not installed; --build-peers installs it, or --python names your own";

/// The values of the axis `writer` that are programs of their own.
const IN_PYTHON: [&str; 3] = ["pyarrow", "polars", "duckdb"];

/// `generate` writes it with the `parquet` crate, and another writer reads that file and writes it anew. It is `None`
/// without that writer.
pub(super) fn table(
    (name, codec): (&str, &str),
    generate: &dyn Fn(Compression) -> parquet::errors::Result<Vec<u8>>,
    case: &Case,
    context: &Context,
) -> Result<Option<ParquetTable>> {
    let generated = |codec: &str| {
        let compression = match codec {
            "snappy" => Compression::SNAPPY,
            "zstd" => Compression::ZSTD(Default::default()),
            _ => Compression::UNCOMPRESSED,
        };
        let write = |path: &Path| Ok(std::fs::write(path, generate(compression)?)?);
        let explain = |error: parquet::errors::ParquetError| InputError(format!("cannot write {name}: {error}"));
        context.cached_file(&format!("{name}-{codec}"), |path| write(path).map_err(explain))
    };
    let writer = case.name("writer");
    let path = match &context.writers_python {
        _ if !IN_PYTHON.contains(&writer) => generated(codec)?,
        Some(python) => context.cached_file(&format!("{name}-{codec}-{writer}"), |path| {
            engine::rewrite(python, writer, codec, [&generated("snappy")?, path])
        })?,
        None => return Ok(None),
    };
    ParquetTable::open(&[path]).map(Some)
}
