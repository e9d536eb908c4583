//! Parquet as it is stored: tables of many files, footers, page headers and codecs.

pub mod codec;
pub mod column;
pub mod footer;
pub mod listing;
mod old_fields;
pub mod page;
pub mod partition;
mod schema;
pub mod table;

use crate::error::{Error, Readable, Result, Unreadable, damaged};
use crate::memory::Block;
use bytes::Bytes;
use column::Column;
use parquet::file::metadata::ParquetMetaData;
use std::collections::HashMap;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// A file is read and never mapped, so that one which is cut short meanwhile gives an error and no signal.
enum Storage {
    Disk(std::fs::File),
    Memory(Bytes),
}

/// An open Parquet file.
pub struct ParquetFile {
    source: Storage,
    len: u64,
    pub path: PathBuf,
    pub footer: Bytes,
    /// Without statistics.
    pub metadata: ParquetMetaData,
    whole_footer: OnceLock<Option<ParquetMetaData>>,
    pub columns: Vec<Column>,
    /// Their places, by name.
    places: HashMap<String, usize>,
}

impl Storage {
    fn read(&self, start: u64, len: usize) -> io::Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.slice(start as usize..start as usize + len)),
            Self::Disk(file) => {
                let mut block = Block::new(len);
                file.read_exact_at(block.as_mut(), start).map(|()| block.freeze(len))
            }
        }
    }
}

impl ParquetFile {
    /// Reads the footer.
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for a writer.
        let open = |metadata: std::fs::Metadata| match metadata.is_file() {
            true => std::fs::File::open(path).map(|file| (file, metadata.len())),
            false => Err(io::Error::other("it is not a file")),
        };
        let (file, len) =
            std::fs::metadata(path).and_then(open).map_err(|cause| Error::Io { path: path.into(), cause })?;
        Self::new(Storage::Disk(file), len, path.into())
    }

    pub fn over(bytes: Bytes, name: &str) -> Result<Self> {
        let len = bytes.len() as u64;
        Self::new(Storage::Memory(bytes), len, name.into())
    }

    fn new(source: Storage, len: u64, path: PathBuf) -> Result<Self> {
        let (footer, metadata) = footer::read(len, |start, len| source.read(start, len))
            .map_err(|cause| Error::Footer { file: path.clone(), cause })?;
        let columns = column::columns(metadata.file_metadata().schema_descr());
        let places = columns.iter().map(|column| column.name.clone()).zip(0..).collect();
        Ok(Self { columns, places, source, len, path, footer, metadata, whole_footer: OnceLock::new() })
    }

    /// The footer with its statistics, unless those are damaged.
    pub fn whole_footer(&self) -> Option<&ParquetMetaData> {
        self.whole_footer.get_or_init(|| footer::decode_whole(&self.footer)).as_ref()
    }

    /// The bytes from `start` on.
    pub fn bytes_left(&self, start: u64) -> u64 {
        self.len.saturating_sub(start)
    }

    pub fn read(&self, start: u64, len: usize) -> Readable<Bytes> {
        if start > self.len || len as u64 > self.bytes_left(start) {
            return damaged("a page ends past the end of the file");
        }
        self.source.read(start, len).or_else(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged("the file was cut short while it was read"),
            _ => damaged(format!("the system cannot read it: {error}")),
        })
    }

    /// The same for a place and a length as the footer has them, if it has both.
    pub fn bytes_at(&self, start: Option<i64>, len: Option<i32>) -> Option<Bytes> {
        self.read(start?.try_into().ok()?, len?.try_into().ok()?).ok()
    }

    pub fn group_rows(&self, group: usize) -> usize {
        self.metadata.row_group(group).num_rows() as usize
    }

    /// The number and the rows of each row group that has any.
    pub fn groups(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.metadata.num_row_groups()).map(|group| (group, self.group_rows(group))).filter(|&(_, rows)| rows > 0)
    }

    pub fn explain(&self, column: &str, cause: impl Into<Unreadable>) -> Error {
        Error::Column { file: self.path.clone(), column: column.into(), cause: cause.into() }
    }
}
