//! The files of a table: those under some paths, less what writers leave beside them.

use crate::{InputError, Result};
use indexmap::IndexSet;
use std::path::{Path, PathBuf};

pub(super) fn unreadable(path: &Path, cause: impl std::fmt::Display) -> InputError {
    InputError(format!("cannot read {}: {cause}", path.display()))
}

/// Markers, checksums and logs. A partition's column may start with `_`, but `._` is macOS's own.
fn is_bookkeeping(entry: &walkdir::DirEntry) -> bool {
    const ENDINGS: [&str; 10] = [".crc", ".json", ".avro", ".txt", ".md", ".csv", ".tsv", ".log", ".tmp", "$folder$"];
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let is_partition = name.contains('=') && !name.starts_with('.') && entry.file_type().is_dir();
    let is_other_kind = ENDINGS.iter().any(|ending| name.ends_with(ending));
    name.starts_with(['.', '_']) && !is_partition
        || entry.file_type().is_file() && (is_other_kind || entry.metadata().is_ok_and(|file| file.len() == 0))
}

/// The format whose log in `folder` says which of the files are live, and how its users list those.
fn table_format(folder: &Path) -> Option<(&'static str, &'static str)> {
    let mut metadata = folder.join("metadata").read_dir().into_iter().flatten().flatten();
    if folder.join("_delta_log").is_dir() {
        Some(("a Delta", "DeltaTable(PATH).file_uris() in Python's deltalake"))
    } else if folder.join(".hoodie").is_dir() {
        Some(("a Hudi", "inputFiles() of the table's DataFrame in Spark"))
    } else if metadata.any(|entry| entry.file_name().to_string_lossy().contains(".metadata.json")) {
        Some(("an Iceberg", "SELECT file_path FROM TABLE.data_files"))
    } else {
        None
    }
}

fn refuse_table_format(folder: &Path) -> Result<()> {
    table_format(folder).map_or(Ok(()), |(format, lister)| {
        Err(InputError(format!(
            "{} is {format} table, whose folders also hold files that are no longer part of it. Name its live files \
             instead of a folder; {lister} lists them. Rows that a delete file removes are still read",
            folder.display()
        )))
    })
}

/// The files under `paths`, each once, those of a folder in order of name.
pub(super) fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut seen = IndexSet::new();
    for path in paths {
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        // A shell's `table/*` names the markers too.
        let is_named =
            |entry: &walkdir::DirEntry| entry.depth() == 0 && (paths.len() == 1 || entry.file_type().is_dir());
        for entry in walk.filter_entry(|entry| is_named(entry) || !is_bookkeeping(entry)) {
            let entry = entry.map_err(|error| {
                unreadable(
                    error.path().unwrap_or(path),
                    error.io_error().map_or("a link leads in a circle".into(), ToString::to_string),
                )
            })?;
            let real = entry.path().canonicalize().map_err(|error| unreadable(entry.path(), error))?;
            if entry.file_type().is_dir() {
                // A partition of such a table holds dead files too.
                refuse_table_format(entry.path())?;
                real.ancestors().skip(1).try_for_each(refuse_table_format)?;
            } else if seen.insert(real) {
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
