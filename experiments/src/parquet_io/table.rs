//! A table: the Parquet files under some paths, and a sample that is spread over them.

use super::codec::Compressed;
use super::column::Column;
use super::file::{ParquetFile, Request};
use super::page_reader::Unreadable;
use crate::{InputError, Result};
use bytes::Bytes;
use indexmap::IndexSet;
use lanebench_oracle::columns::Piece;
use sha2::{Digest, Sha256};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

/// A sample comes from at most this many files, and row groups.
const MOST_FILES: usize = 64;
const MOST_GROUPS: usize = 2048;

/// It takes at least this many rows of a row group, so that decoding the dictionary keeps its true share.
const LEAST_GROUP_ROWS: usize = 250_000;

/// At most `most` of the items, evenly spread.
pub(crate) fn spread<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|step| items[step * items.len() / count].clone()).collect()
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> InputError {
    InputError(format!("cannot read {}: {cause}", path.display()))
}

/// Writers leave markers, checksums and logs beside their data.
fn is_bookkeeping(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_other_kind = [".crc", ".json", ".avro", ".txt", ".md", ".csv", ".tsv", ".log", ".tmp", "$folder$"]
        .iter()
        .any(|ending| name.ends_with(ending));
    name.starts_with(['.', '_']) && !name.contains('=')
        || entry.file_type().is_file() && (is_other_kind || entry.metadata().is_ok_and(|file| file.len() == 0))
}

/// The files under `paths`, each once, those of a folder in order of name.
pub(crate) fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let (mut files, mut seen) = (Vec::new(), IndexSet::new());
    for path in paths {
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        // A shell's `table/*` names the markers too.
        for entry in walk.filter_entry(|entry| {
            entry.depth() == 0 && (paths.len() == 1 || entry.file_type().is_dir()) || !is_bookkeeping(entry)
        }) {
            let entry = entry.map_err(|error| {
                unreadable(
                    error.path().unwrap_or(path),
                    error.io_error().map_or("a link leads in a circle".into(), ToString::to_string),
                )
            })?;
            if !entry.file_type().is_dir()
                && seen.insert(entry.path().canonicalize().map_err(|error| unreadable(entry.path(), error))?)
            {
                files.push(entry.into_path());
            }
        }
    }
    match paths.first() {
        None => Err(InputError("this experiment needs --input with a Parquet file or folder".into())),
        Some(first) if files.is_empty() => Err(unreadable(first, "it holds no Parquet file")),
        _ => Ok(files),
    }
}

/// Changes when any of the table's files does.
pub(crate) fn stamp(paths: &[PathBuf]) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    for path in list_files(paths)? {
        let file = std::fs::metadata(&path).map_err(|error| unreadable(&path, error))?;
        (&path, file.len(), file.modified().ok()).hash(&mut hasher);
    }
    Ok(hasher.finish())
}

/// Parquet files with one schema.
pub struct ParquetTable {
    paths: Vec<PathBuf>,
    /// Those that samples come from, the first file first.
    pub(crate) sampled: Vec<ParquetFile>,
}

/// The first rows of a row group.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    file: usize,
    group: usize,
    rows: usize,
    group_rows: usize,
    has_whole_pages: bool,
}

impl Part {
    /// The same rows, and the rest of the page that holds the last.
    pub(crate) fn in_whole_pages(self) -> Self {
        Self { has_whole_pages: true, ..self }
    }
}

/// One column's share of a sample.
#[derive(Default)]
pub(crate) struct Sample {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) compressed: Vec<Compressed>,
}

impl From<ParquetFile> for ParquetTable {
    fn from(file: ParquetFile) -> Self {
        Self { paths: Vec::new(), sampled: vec![file] }
    }
}

/// Fails with the first column in which the two differ. Their order does not matter.
fn compare_schemas(first: &ParquetFile, other: &ParquetFile) -> Result<()> {
    let differs =
        |name: &str, what: String| Err(InputError(format!("the files' schemas differ in the column `{name}`: {what}")));
    let by_name = |file: &ParquetFile| {
        indexmap::IndexMap::<String, String>::from_iter(
            file.columns.iter().map(|column| (column.name.clone(), column.signature())),
        )
    };
    let (ours, theirs) = (by_name(first), by_name(other));
    for name in ours.keys().chain(theirs.keys()) {
        match (ours.get(name), theirs.get(name)) {
            (Some(own), Some(their)) if own == their => {}
            (Some(own), Some(their)) => {
                return differs(name, format!("it is {own} in {} and {their} in {}", first.name, other.name));
            }
            (Some(_), None) => return differs(name, format!("{} has it, and {} does not", first.name, other.name)),
            (None, _) => return differs(name, format!("{} has it, and {} does not", other.name, first.name)),
        }
    }
    Ok(())
}

impl ParquetTable {
    /// Reads only the footers that a sample needs.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let paths = list_files(paths)?;
        let sampled =
            spread(&paths, MOST_FILES).iter().map(|path| ParquetFile::open(path)).collect::<Result<Vec<_>>>()?;
        sampled[1..].iter().try_for_each(|other| compare_schemas(&sampled[0], other))?;
        Ok(Self { paths, sampled })
    }

    /// Opens each file in turn. One with another schema is an error.
    pub fn files(&self) -> impl Iterator<Item = Result<ParquetFile>> {
        self.paths.iter().map(|path| {
            ParquetFile::open(path).and_then(|file| compare_schemas(&self.sampled[0], &file).map(|()| file))
        })
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.sampled[0].columns
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Column> {
        self.sampled[0].find(name).map(|index| &self.columns()[index])
    }

    /// A column, or several with `+` between.
    pub(crate) fn find_several(&self, names: &str) -> Result<Vec<&Column>> {
        self.find(names).map(|column| vec![column]).or_else(|_| names.split('+').map(|name| self.find(name)).collect())
    }

    /// The name of the first of `roots`, the files' size, and a digest of their footers. Checks every schema.
    pub(crate) fn identify(&self, roots: &[PathBuf]) -> Result<String> {
        let (mut digest, mut size) = (Sha256::new(), 0);
        for (path, file) in self.paths.iter().zip(self.files()) {
            digest.update(&file?.footer);
            size += std::fs::metadata(path).map_err(|error| unreadable(path, error))?.len();
        }
        let name = roots[0].file_name().unwrap_or_default().to_string_lossy();
        let files = if self.paths.len() > 1 { format!("{} files, ", self.paths.len()) } else { String::new() };
        Ok(format!(
            "{name} ({files}{size} bytes, {})",
            String::from_iter(digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")))
        ))
    }

    fn whole_groups(&self) -> Vec<Part> {
        let groups = |(file, own): (usize, &ParquetFile)| {
            Vec::from_iter(own.groups().map(|(group, rows)| Part {
                file,
                group,
                rows,
                group_rows: rows,
                has_whole_pages: false,
            }))
        };
        self.sampled.iter().enumerate().flat_map(groups).collect()
    }

    /// Row groups from all over the table, with at most `most_rows` rows, and fewer if those of
    /// `columns` would take more than `most_bytes`.
    pub(crate) fn choose(&self, columns: &[&Column], most_rows: usize, most_bytes: usize) -> Vec<Part> {
        let groups = self.whole_groups();
        let Some(largest) = groups.iter().max_by_key(|part| part.rows) else { return groups };
        let file = &self.sampled[largest.file];
        let size = |column: &&Column| {
            Some(
                file.metadata.row_group(largest.group).column(file.find(&column.name).ok()?).uncompressed_size().max(0)
                    as f64,
            )
        };
        let bytes_per_row = columns.iter().filter_map(size).sum::<f64>() / largest.rows as f64;
        let mut rows_left = most_rows.min((most_bytes as f64 / bytes_per_row) as usize).max(1);

        let mean_rows = groups.iter().map(|part| part.rows).sum::<usize>() / groups.len();
        let mut parts = spread(&groups, rows_left.div_ceil(mean_rows.clamp(1, LEAST_GROUP_ROWS)).clamp(1, MOST_GROUPS));
        // The smallest take their share first, and leave what they cannot use to the others.
        let mut order = Vec::from_iter(0..parts.len());
        order.sort_by_key(|&place| parts[place].rows);
        for (done, &place) in order.iter().enumerate() {
            parts[place].rows = parts[place].rows.min(rows_left.div_ceil(order.len() - done));
            rows_left -= parts[place].rows;
        }
        parts.retain(|part| part.rows > 0);
        parts
    }

    /// Which rows `parts` are, unless they are all.
    pub(crate) fn describe_sample(&self, parts: &[Part]) -> Option<String> {
        let rows = |parts: &[Part]| parts.iter().map(|part| part.rows).sum::<usize>();
        let (groups, files) =
            (self.whole_groups(), IndexSet::<usize>::from_iter(parts.iter().map(|part| part.file)).len());
        let (taken, all, is_every_file) = (rows(parts), rows(&groups), self.paths.len() <= self.sampled.len());
        match parts {
            _ if taken == all && is_every_file => None,
            [only] if (only.file, only.group) == (0, 0) && is_every_file => {
                Some(format!("sample: the first {taken} of {all} rows"))
            }
            _ => Some(format!(
                "sample: {taken} rows, from the start of {} row groups in {files} of {} files",
                parts.len(),
                self.paths.len().max(1)
            )),
        }
    }

    /// A piece for each part. A repeated column has the
    /// entries of about as many rows, up to `most_entries` in all.
    pub(crate) fn sample(
        &self,
        (column, value_type): (&Column, lanebench_kernels::column::ValueType),
        parts: &[Part],
        most_entries: usize,
    ) -> std::result::Result<Sample, Unreadable> {
        let (mut sample, rows) = (Sample::default(), parts.iter().map(|part| part.rows).sum::<usize>());
        for part in parts {
            let file = &self.sampled[part.file];
            let index = file.find(&column.name).map_err(|error| Unreadable::Damaged(error.0))?;
            let entries =
                file.metadata.row_group(part.group).column(index).num_values() as f64 / part.group_rows as f64;
            let limit = if column.item_levels.is_empty() {
                part.rows
            } else {
                (part.rows as f64 * entries.min(most_entries as f64 / rows as f64).max(1.0)).ceil() as usize
            };
            let request = Request {
                group: part.group,
                column: index,
                value_type,
                limit: Some(limit),
                cuts_page: !part.has_whole_pages,
            };
            let _ = file.read(request, &mut |mut piece, compressed| {
                // A copy, so that no page stays in memory that workers share.
                piece
                    .chunk
                    .pages
                    .iter_mut()
                    .flat_map(|page| [&mut page.levels, &mut page.values])
                    .for_each(|bytes| *bytes = Bytes::copy_from_slice(bytes));
                sample.pieces.push(piece);
                sample.compressed.extend(compressed);
                ControlFlow::Continue(())
            })?;
        }
        Ok(sample)
    }
}
