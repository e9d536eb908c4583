//! Paths, and what can be told of a file without running it.

use fs_err::{self as fs, File};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::fs::{Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

/// A path that can be stored and sent, whatever its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "OsString", into = "OsString")]
pub(crate) struct FilePath(pub(crate) PathBuf);

impl From<OsString> for FilePath {
    fn from(path: OsString) -> Self {
        Self(path.into())
    }
}

impl From<FilePath> for OsString {
    fn from(path: FilePath) -> Self {
        path.0.into()
    }
}

impl From<&Path> for FilePath {
    fn from(path: &Path) -> Self {
        Self(path.into())
    }
}

impl std::ops::Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for FilePath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl std::borrow::Borrow<Path> for FilePath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

/// Changes whenever a file is written or replaced, even if its time is then set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    inode: u64,
    bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    pub(crate) fn new(file: &Metadata) -> Self {
        Self { inode: file.ino(), bytes: file.len(), changed: (file.ctime(), file.ctime_nsec()) }
    }

    /// Of the file that the path leads to, if there is one.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::new)
    }
}

fn hex(digest: &[u8]) -> String {
    digest[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

/// Of a file's bytes, or of where a link points.
pub(crate) fn digest_file(path: &Path) -> io::Result<String> {
    if let Ok(target) = fs::read_link(path) {
        return Ok(digest(target.as_os_str().as_encoded_bytes()));
    }
    let (mut file, mut hasher, mut block) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let len @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..len]);
    }
    Ok(hex(&hasher.finalize()))
}

/// Whether it is a program, an object file, an archive of them or LLVM's bitcode.
pub(crate) fn is_machine_code(path: &Path) -> bool {
    let mut start = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && [b"\x7fELF", b"!<ar", b"!<th", b"BC\xc0\xde"].contains(&&start)
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// Copies a file with its mode and its time, or a link as it is, and makes the folders on the way.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if let Ok(target) = fs::read_link(from) {
        return link(&target, to);
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    remove(to)?;
    fs::copy(from, to).and_then(|_| File::open(to)?.set_modified(fs::metadata(from)?.modified()?))
}

/// Makes `to` a link to `from`, with the folders on the way.
pub(crate) fn link(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    remove(to).and_then(|()| fs::os::unix::fs::symlink(from, to))
}

/// Removes a file or a whole folder, if it is there.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(file) if file.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            // Nothing can be removed from a read-only folder, such as those of Go's modules.
            let folders = walkdir::WalkDir::new(path).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
            folders.for_each(|folder| _ = fs::set_permissions(folder.path(), Permissions::from_mode(0o700)));
            fs::remove_dir_all(path)
        }),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Fails if nothing more can be written in the folder. A program that has run out of room there may well have
/// succeeded, with its output cut short.
pub(crate) fn require_room(folder: &Path) -> io::Result<()> {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; 1 << 14]));
    written.map_err(|error| io::Error::new(error.kind(), format!("cannot write in {}: {error}", folder.display())))
}

/// Everything under `root`, each folder before what it holds, by its path from there. Links are not followed.
pub(crate) fn walk(root: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let entry = |entry: walkdir::Result<walkdir::DirEntry>| {
        let entry = entry?;
        Ok((entry.path().strip_prefix(root).expect("it lies there").to_path_buf(), entry.metadata()?))
    };
    walkdir::WalkDir::new(root).min_depth(1).into_iter().map(entry).collect()
}

/// Without its `.` and `..`, going by the text alone.
pub(crate) fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => _ = result.pop(),
            _ => result.push(part),
        }
    }
    result
}
