//! What a run gives every workload.

use crate::abi::Library;
use crate::{InputError, Isa, Result};
use bytes::Bytes;
use rand::SeedableRng;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What a run and its worker give a workload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Context {
    /// Seeds all generated input.
    pub seed: u64,
    /// The files or folders of the user's table.
    pub input: Vec<PathBuf>,
    /// Those of a join's build side.
    pub build: Vec<PathBuf>,
    /// The name of the highest instruction set allowed; empty for any.
    pub max_isa: String,
    /// The values that the sweep has for the workload's first discovered axis.
    pub chosen: Vec<String>,
    /// A folder for generated input that later workers need again.
    pub cache: Option<PathBuf>,
    /// The cores that the process may use.
    pub cores: Vec<usize>,
    /// Which of the case's workers this is, from 0.
    pub pass: usize,
    /// Whether a loaded kernel is among the variants.
    pub has_loaded: bool,
    /// Whether one of those is the user's, and not a peer that comes with lanebench.
    pub has_users_kernel: bool,
    /// A Python that has the engines, if one of them is among the variants.
    pub python: Option<PathBuf>,
    /// One that has the writers of Parquet files.
    pub writers_python: Option<PathBuf>,
    /// The generator and reference of a `custom` workload.
    pub custom: Option<Library>,
    /// The longest that they may take over one input.
    pub patience: Duration,
}

impl Context {
    pub(crate) fn rng(&self) -> rand_pcg::Pcg64Mcg {
        rand_pcg::Pcg64Mcg::seed_from_u64(self.seed)
    }

    pub(crate) fn max_isa(&self) -> Isa {
        Isa::ALL.iter().copied().find(|isa| isa.name() == self.max_isa).unwrap_or(Isa::Any)
    }

    pub(crate) fn folder(&self) -> Result<&Path> {
        self.cache.as_deref().ok_or_else(|| InputError("this workload needs a folder for its files".into()))
    }

    /// The file that `write` writes, once in a run. `name` must tell it from all others.
    pub(crate) fn cached_file(&self, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.folder()?.join(name).with_added_extension("parquet");
        if !path.exists() {
            let partial = path.with_added_extension("partial");
            write(&partial)?;
            std::fs::rename(&partial, &path)
                .map_err(|error| InputError(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(path)
    }

    /// The bytes that `make` gives, made once in a run. `name` must tell them from all others.
    pub(crate) fn cached(&self, name: &str, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Bytes> {
        let Some(path) = self.cache.as_ref().map(|folder| folder.join(name)) else { return make().map(Bytes::from) };
        if path.exists() {
            return map(&path).map_err(|error| InputError(format!("cannot read {}: {error}", path.display())));
        }
        let bytes = make()?;
        let partial = path.with_added_extension("partial");
        // With a full disk, the next worker makes them again.
        if std::fs::write(&partial, &bytes).and_then(|()| std::fs::rename(&partial, path)).is_err() {
            let _ = std::fs::remove_file(partial);
        }
        Ok(bytes.into())
    }
}

/// A name in the cache for whatever depends on just this.
pub(crate) fn name_for(key: &(impl Hash + ?Sized)) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(key))
}

fn map(path: &Path) -> std::io::Result<Bytes> {
    // SAFETY: the file is in the run's own folder, and is never written after it gets its name.
    unsafe { memmap2::Mmap::map(&File::open(path)?) }.map(Bytes::from_owner)
}
