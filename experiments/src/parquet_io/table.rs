//! A table, and a sample that is spread over its files.

use super::pieces::{self, Request, Visit};
use super::{ParquetFile, conform};
use crate::{InputError, Result};
use bytes::Bytes;
use indexmap::IndexSet;
use lanebench_oracle::columns::PageRun;
use lanebench_scan::Unreadable;
use lanebench_scan::file::codec::Compressed;
use lanebench_scan::file::column::Column;
use lanebench_scan::file::listing::{list_files, unreadable};
use lanebench_scan::file::table::Table;
use sha2::{Digest, Sha256};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

/// A sample comes from at most this many files, and row groups.
const MOST_FILES: usize = 64;
const MOST_GROUPS: usize = 2048;

/// It takes at least this many rows of a row group, so that decoding the dictionary keeps its true share.
const LEAST_GROUP_ROWS: usize = 250_000;

/// The most rows of a run of one value, and so of a piece that is made of one.
const CONSTANT_ROWS: usize = 1 << 28;

/// At most `most` of the items, evenly spread.
pub(crate) fn spread<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|step| items[step * items.len() / count].clone()).collect()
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

/// A table with some of its files open.
pub struct ParquetTable {
    pub(crate) table: Arc<Table>,
    /// Those that samples come from.
    sampled: Vec<Arc<ParquetFile>>,
}

impl std::ops::Deref for ParquetTable {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.table
    }
}

/// The first rows of a row group.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub(super) file: usize,
    pub(crate) group: usize,
    pub(crate) rows: usize,
    group_rows: usize,
    has_whole_pages: bool,
}

impl Part {
    /// All the rows of its row group.
    pub(crate) fn whole(self) -> Self {
        Self { rows: self.group_rows, ..self }
    }

    /// The same rows, and the rest of the page that holds the last.
    pub(crate) fn in_whole_pages(self) -> Self {
        Self { has_whole_pages: true, ..self }
    }
}

/// One column's share of a sample.
#[derive(Default)]
pub(crate) struct Sample {
    pub(crate) pieces: Vec<PageRun>,
    pub(crate) compressed: Vec<Compressed>,
}

impl From<ParquetFile> for ParquetTable {
    fn from(file: ParquetFile) -> Self {
        let file = Arc::new(file);
        Self { table: Arc::new(file.clone().into()), sampled: vec![file] }
    }
}

impl ParquetTable {
    /// Reads only the footers that a sample needs, and knows only their columns.
    pub(crate) fn open(roots: &[PathBuf]) -> Result<Self> {
        if roots.is_empty() {
            return Err(InputError("it needs --input with a Parquet file or folder".into()));
        }
        let paths = list_files(roots)?;
        let open = |path: &PathBuf| ParquetFile::open(path).map(Arc::new);
        let sampled: Vec<_> = spread(&paths, MOST_FILES).iter().map(open).collect::<lanebench_scan::Result<_>>()?;
        Ok(Self { table: Table::of(paths, sampled.iter().cloned().map(Ok))?.into(), sampled })
    }

    /// Reads every footer.
    pub fn open_whole(roots: &[PathBuf]) -> Result<Self> {
        let table = Table::open(roots)?;
        let numbers = spread(&Vec::from_iter(0..table.paths.len()), MOST_FILES);
        let sampled = numbers.into_iter().map(|number| table.file(number)).collect::<lanebench_scan::Result<_>>()?;
        Ok(Self { table: table.into(), sampled })
    }

    /// Their paths, with `.` between a struct and its child.
    pub fn column_names(&self) -> Vec<String> {
        self.columns().iter().map(|column| column.name.clone()).collect()
    }

    /// Reads one row group's share of a column, in the table's type. The request's own `column` is not used.
    fn read(
        &self,
        file: &ParquetFile,
        column: &Column,
        request: Request,
        visit: Visit<'_>,
    ) -> std::result::Result<ControlFlow<()>, Unreadable> {
        let Some(place) = self.place_in(file, column) else {
            let rows = file.group_rows(request.group).min(request.limit.unwrap_or(usize::MAX));
            let value = self.value_in_path(file, column);
            let piece = |first: usize| {
                conform::constant(column, request.value_type, value.clone(), (rows - first).min(CONSTANT_ROWS))
            };
            return Ok((0..rows).step_by(CONSTANT_ROWS).try_for_each(|first| visit(piece(first), Vec::new())));
        };
        let in_file = &file.columns[place];
        if conform::is_stored_alike(in_file, column) {
            return pieces::read(file, Request { column: place, ..request }, visit);
        }
        let mut failure = Ok(());
        let flow = pieces::read(
            file,
            Request { column: place, value_type: in_file.stored_type()?, ..request },
            &mut |piece, work| match conform::widen(piece, in_file, column, request.value_type) {
                Ok(piece) => visit(piece, work),
                Err(cause) => {
                    failure = Err(cause);
                    ControlFlow::Break(())
                }
            },
        )?;
        failure.map(|()| flow)
    }

    /// A row group's share of a column, with its values as they are stored. With a limit it is one piece.
    pub(crate) fn pieces(
        &self,
        file: &ParquetFile,
        group: usize,
        column: &Column,
        limit: Option<usize>,
    ) -> Result<Vec<PageRun>> {
        let mut pieces = Vec::new();
        let read = column.stored_type().and_then(|value_type| {
            self.read(
                file,
                column,
                Request { group, column: 0, value_type, limit, cuts_page: true },
                &mut |piece, _| {
                    pieces.push(piece);
                    ControlFlow::Continue(())
                },
            )
        });
        read.map(|_| pieces).map_err(|cause| file.explain(&column.name, cause).into())
    }

    /// The whole column, with its values as they are stored.
    pub(crate) fn for_pieces<E: From<InputError>>(
        &self,
        column: &Column,
        mut visit: impl FnMut(&ParquetFile, PageRun) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let value_type =
            column.stored_type().map_err(|cause| InputError(format!("column `{}`: {cause}", column.name)))?;
        for file in self.files() {
            let file = &file.map_err(InputError::from)?;
            for (group, _) in file.groups() {
                let mut outcome = Ok(());
                let request = Request { group, column: 0, value_type, limit: None, cuts_page: false };
                let read = self.read(file, column, request, &mut |piece, _| {
                    outcome = visit(file, piece);
                    if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
                });
                outcome?;
                let _ = read.map_err(|cause| InputError::from(file.explain(&column.name, cause)))?;
            }
        }
        Ok(())
    }

    /// A column, or several with `+` between.
    pub(crate) fn find_several(&self, names: &str) -> Result<Vec<&Column>> {
        Ok(self
            .find(names)
            .map(|column| vec![column])
            .or_else(|_| names.split('+').map(|name| self.find(name)).collect())?)
    }

    /// The name of the first of `roots`, the files' size, and a digest of their footers.
    pub(crate) fn identify(&self, roots: &[PathBuf]) -> Result<String> {
        let mut digest = Sha256::new();
        let mut size = 0;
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

    pub(crate) fn whole_groups(&self) -> Vec<Part> {
        let groups = |(file, opened): (usize, &Arc<ParquetFile>)| {
            opened
                .groups()
                .map(|(group, rows)| Part { file, group, rows, group_rows: rows, has_whole_pages: false })
                .collect::<Vec<_>>()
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
            Some(file.metadata.row_group(largest.group).column(self.place_in(file, column)?).uncompressed_size().max(0)
                as f64)
        };
        let bytes_per_row = columns.iter().filter_map(size).sum::<f64>().max(1.0) / largest.rows as f64;
        let mut rows_left = most_rows.min((most_bytes as f64 / bytes_per_row) as usize).max(1);

        let mean_rows = groups.iter().map(|part| part.rows).sum::<usize>() / groups.len();
        let mut parts = spread(&groups, rows_left.div_ceil(mean_rows.clamp(1, LEAST_GROUP_ROWS)).clamp(1, MOST_GROUPS));
        // The smallest take their share first, and leave what they cannot use to the others.
        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_key(|&place| parts[place].rows);
        for (done, &place) in order.iter().enumerate() {
            parts[place].rows = parts[place].rows.min(rows_left.div_ceil(order.len() - done));
            rows_left -= parts[place].rows;
        }
        parts.retain(|part| part.rows > 0);
        parts
    }

    /// About as many rows in whole row groups, so that their pages can stay as they are stored. Only a row group that
    /// is larger than the whole sample is cut. If any row group `is_wanted`, one such is among them.
    pub(crate) fn choose_whole(
        &self,
        columns: &[&Column],
        (most_rows, most_bytes): (usize, usize),
        is_wanted: impl Fn(&Part) -> bool,
    ) -> Vec<Part> {
        let groups = self.whole_groups();
        let all_rows: usize = groups.iter().map(|part| part.rows).sum();
        let rows: usize = self.choose(columns, most_rows, most_bytes).iter().map(|part| part.rows).sum();
        let count = (rows as f64 / all_rows.max(1) as f64 * groups.len() as f64).round() as usize;
        let mut parts = spread(
            &groups,
            if all_rows <= most_rows && rows == all_rows { MOST_GROUPS } else { count.clamp(1, MOST_GROUPS) },
        );
        if !parts.iter().any(&is_wanted)
            && let Some(&wanted) = groups.iter().find(|part| is_wanted(part))
        {
            parts[0] = wanted;
            parts.sort_by_key(|part| (part.file, part.group));
        }
        let mut left = 2 * rows;
        parts.retain_mut(|part| {
            part.rows = part.rows.min(rows + rows / 4);
            left.checked_sub(part.rows).map(|rest| left = rest).is_some()
        });
        parts
    }

    pub(crate) fn file_of(&self, part: &Part) -> &ParquetFile {
        &self.sampled[part.file]
    }

    /// Which rows `parts` are, unless they are all.
    pub(crate) fn describe_sample(&self, parts: &[Part]) -> Option<String> {
        let rows = |parts: &[Part]| parts.iter().map(|part| part.rows).sum::<usize>();
        let groups = self.whole_groups();
        let files = IndexSet::<usize>::from_iter(parts.iter().map(|part| part.file)).len();
        let taken = rows(parts);
        let all = rows(&groups);
        let is_every_file = self.paths.len() <= self.sampled.len();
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
        let mut sample = Sample::default();
        let rows = parts.iter().map(|part| part.rows).sum::<usize>();
        for part in parts {
            let file = &self.sampled[part.file];
            let stored = self.place_in(file, column).map(|place| file.metadata.row_group(part.group).column(place));
            let entries = stored.map_or(1.0, |stored| stored.num_values() as f64 / part.group_rows as f64);
            let limit = if column.item_levels.is_empty() {
                part.rows
            } else {
                (part.rows as f64 * entries.min(most_entries as f64 / rows as f64).max(1.0)).ceil() as usize
            };
            let request = Request {
                group: part.group,
                column: 0,
                value_type,
                limit: Some(limit),
                cuts_page: !part.has_whole_pages,
            };
            let _ = self.read(file, column, request, &mut |mut piece, compressed| {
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
