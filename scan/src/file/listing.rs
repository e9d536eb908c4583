//! The files of a table: those under some paths, less what writers leave beside them.

use crate::error::{Error, Result};
use indexmap::IndexSet;
use std::path::{Path, PathBuf};

pub fn unreadable(path: &Path, cause: std::io::Error) -> Error {
    Error::Io { path: path.into(), cause }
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
        Err(Error::Table(format!(
            "{} is {format} table, whose folders also hold files that are no longer part of it. Name its live files \
             instead of a folder; {lister} lists them",
            folder.display()
        )))
    })
}

/// Whether the table in `folder` marks rows as deleted or changed apart from the data files that hold them.
fn has_delete_files(folder: &Path) -> bool {
    let files = |folder: &Path| walkdir::WalkDir::new(folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let text = |path: &Path| {
        let bytes = std::fs::read(path).unwrap_or_default();
        let text = std::io::read_to_string(flate2::read::GzDecoder::new(&bytes[..]));
        text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()).split_whitespace().collect::<String>()
    };
    // Iceberg counts them in each snapshot, Delta names them in its log, and Hudi keeps log files beside the data.
    let counts_any =
        |text: String| text.split("\"total-delete-files\":\"").skip(1).any(|count| !count.starts_with('0'));
    let newest = files(&folder.join("metadata")).filter(|path| name(path).contains(".metadata.json"));
    let newest =
        newest.max_by_key(|path| (path.metadata().and_then(|file| file.modified()).ok(), name(path).len(), name(path)));
    newest.is_some_and(|path| counts_any(text(&path)))
        || files(&folder.join("_delta_log"))
            .any(|path| name(&path).ends_with(".json") && text(&path).contains("\"deletionVector\":{"))
        || files(folder).any(|path| {
            let is_of_hudis_books = path.iter().any(|part| part == ".hoodie");
            let name = name(&path);
            name.starts_with("deletion_vector_")
                || name.starts_with('.') && name.contains(".log.") && !is_of_hudis_books
        })
}

/// Fails if a file that was named lies in a table whose files hold rows that it no longer has.
fn refuse_deletes(file: &Path, checked: &mut IndexSet<PathBuf>) -> Result<()> {
    let mut unchecked = file.ancestors().skip(1).take_while(|folder| checked.insert(folder.into()));
    match unchecked.find_map(|folder| Some((folder, table_format(folder).filter(|_| has_delete_files(folder))?.0))) {
        Some((folder, format)) => Err(Error::Table(format!(
            "{} is {format} table with delete files, so its data files hold rows that it no longer has. Compact the \
             table or export it first",
            folder.display()
        ))),
        None => Ok(()),
    }
}

/// The files under `paths`, each once, those of a folder in order of name.
pub fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let (mut seen, mut checked) = (IndexSet::new(), IndexSet::new());
    for path in paths {
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        // A shell's `table/*` names the markers too.
        let is_named =
            |entry: &walkdir::DirEntry| entry.depth() == 0 && (paths.len() == 1 || entry.file_type().is_dir());
        for entry in walk.filter_entry(|entry| is_named(entry) || !is_bookkeeping(entry)) {
            let entry = entry.map_err(|error| {
                let path = error.path().unwrap_or(path).to_owned();
                unreadable(&path, error.into_io_error().unwrap_or(std::io::Error::other("a link leads in a circle")))
            })?;
            let real = entry.path().canonicalize().map_err(|error| unreadable(entry.path(), error))?;
            if entry.file_type().is_dir() {
                // A partition of such a table holds dead files too.
                refuse_table_format(entry.path())?;
                real.ancestors().skip(1).try_for_each(refuse_table_format)?;
            } else if seen.insert(real.clone()) {
                refuse_deletes(&real, &mut checked)?;
                files.push(entry.into_path());
            }
        }
    }
    match paths.first() {
        None => Err(Error::Table("no Parquet file or folder was given".into())),
        Some(first) if files.is_empty() => {
            Err(Error::Table(format!("cannot read {}: it holds no Parquet file", first.display())))
        }
        _ => Ok(files),
    }
}
