//! Why a scan cannot go on.

use std::path::PathBuf;

/// The result of any step of a scan.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a scan cannot go on. A batch's error holds one, as `ArrowError::ExternalError`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system would not give a file or a folder.
    #[error("cannot read {}: {cause}", path.display())]
    Io {
        /// The file or the folder.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// A file is no Parquet, or its footer is damaged.
    #[error("cannot read {}: {cause}", file.display())]
    Footer {
        /// The file.
        file: PathBuf,
        /// What is wrong, in words.
        cause: String,
    },
    /// A column's pages cannot be read.
    #[error("{}, column `{column}`: {cause}", file.display())]
    Column {
        /// The file.
        file: PathBuf,
        /// The column's path.
        column: String,
        /// Why.
        cause: Unreadable,
    },
    /// The paths are not a table that can be read rightly.
    #[error("{0}")]
    Table(String),
    /// The selection or the predicate does not fit the table, or the predicate cannot be parsed.
    #[error("{0}")]
    Query(String),
}

/// Why a column's pages cannot be read.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unreadable {
    /// It is sound Parquet that is not read here.
    #[error("not supported: {0}")]
    Unsupported(String),
    /// It is not what the format or the footer says, or the file has been cut short.
    #[error("damaged: {0}")]
    Damaged(String),
}

impl From<lanebench_kernels::column::DecodeError> for Unreadable {
    fn from(error: lanebench_kernels::column::DecodeError) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// The result of reading a column's pages.
pub(crate) type Readable<T> = std::result::Result<T, Unreadable>;

pub(crate) fn damaged<T>(cause: impl Into<String>) -> Readable<T> {
    Err(Unreadable::Damaged(cause.into()))
}
