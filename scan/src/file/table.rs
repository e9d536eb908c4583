//! A table: the Parquet files under some paths, whose columns are matched by name.

use super::column::Column;
use super::listing::list_files;
use super::schema::Schema;
use super::{ParquetFile, partition};
use crate::error::{Error, Result};
use crate::names::place_of_name;
use std::path::PathBuf;
use std::sync::Arc;

/// This many files stay open from the reading of their footers to their scan.
const KEPT_OPEN: usize = 16;

pub struct Table {
    pub paths: Vec<PathBuf>,
    /// The first files.
    open: Vec<Arc<ParquetFile>>,
    /// Those that files hold, and then those that only the names of folders hold.
    columns: Vec<Column>,
    stored: usize,
}

impl From<Arc<ParquetFile>> for Table {
    fn from(file: Arc<ParquetFile>) -> Self {
        Self {
            paths: vec![file.path.clone()],
            columns: file.columns.clone(),
            stored: file.columns.len(),
            open: vec![file],
        }
    }
}

impl Table {
    /// Reads every footer.
    pub fn open(roots: &[PathBuf]) -> Result<Self> {
        let paths = list_files(roots)?;
        Self::of(paths.clone(), paths.iter().map(|path| ParquetFile::open(path).map(Arc::new)))
    }

    /// That of `paths`, which knows the columns of `files`.
    pub fn of(paths: Vec<PathBuf>, files: impl Iterator<Item = Result<Arc<ParquetFile>>>) -> Result<Self> {
        let (mut schema, mut open) = (Schema::default(), Vec::new());
        for file in files {
            let file = file?;
            schema.add(&file);
            open.extend((open.len() < KEPT_OPEN && paths.get(open.len()) == Some(&file.path)).then_some(file));
        }
        let mut columns = schema.into_columns(&paths);
        let stored = columns.len();
        let mut partitions = partition::columns(&paths);
        partitions.retain(|partition| columns.iter().all(|column| column.key != partition.key));
        columns.extend(partitions);
        Ok(Self { paths, open, columns, stored })
    }

    pub fn file(&self, number: usize) -> Result<Arc<ParquetFile>> {
        self.open.get(number).cloned().map_or_else(|| ParquetFile::open(&self.paths[number]).map(Arc::new), Ok)
    }

    /// Opens each file in turn.
    pub fn files(&self) -> impl Iterator<Item = Result<Arc<ParquetFile>>> {
        (0..self.paths.len()).map(|number| self.file(number))
    }

    /// Those that files hold.
    pub fn columns(&self) -> &[Column] {
        &self.columns[..self.stored]
    }

    /// Those, and the partitions' too.
    pub fn all_columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn find(&self, name: &str) -> Result<&Column> {
        if let Some(exact) = self.columns.iter().find(|column| column.name == name) {
            return Ok(exact);
        }
        let names: Vec<&str> = self.columns.iter().map(|column| &column.name[..]).collect();
        Ok(&self.columns[place_of_name("column", name, &names).map_err(Error::Query)?])
    }

    /// The leaves of the struct, the list or the map of this name, and how many parts of their paths the name is.
    pub fn leaves_under(&self, name: &str) -> Option<(Vec<&Column>, usize)> {
        let depth_in = |column: &Column| {
            (1..=column.path.len()).find(|&depth| column.path[..depth].join(".").to_lowercase() == name.to_lowercase())
        };
        let depth = self.columns.iter().find_map(depth_in)?;
        Some((self.columns.iter().filter(|column| depth_in(column) == Some(depth)).collect(), depth))
    }

    /// Which of a file's columns is the table's `column`.
    pub fn place_in(&self, file: &ParquetFile, column: &Column) -> Option<usize> {
        let is_respelt =
            |stored: &Column| stored.key == column.key && self.columns().iter().all(|other| other.name != stored.name);
        let place = file.places.get(&column.name).copied().or_else(|| file.columns.iter().position(is_respelt));
        place.filter(|_| !column.is_partition)
    }

    /// The PLAIN value that a file which lacks the column takes from its path.
    pub fn value_in_path(&self, file: &ParquetFile, column: &Column) -> Option<Vec<u8>> {
        let signature = column.signature();
        let types = ["INT32", "INT32 INT_8", "INT32 INT_16", "INT64", "INT32 DATE", "BYTE_ARRAY STRING"];
        partition::value(&file.path, column).filter(|_| types.contains(&&signature[..]))
    }
}
