//! The files that a kernel is built from, where those are not the work tree's own.

use crate::files::digest;
use crate::plan::Repository;
use crate::plan::builds::{BuildCache, Sources};
use crate::text::file_name;
use anyhow::{Context, Result, bail, ensure};
use lanebench_experiments::Recipe;
use lanebench_experiments::abi::starters::RUST_TYPES;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The longer come first where one starts another.
const PATH_FLAGS: [&str; 9] =
    ["-isystem", "-iquote", "-include", "-idirafter", "-imacros", "-I", "-L", "-Wl,-rpath,", "-Wl,-rpath="];
/// The start of an adapter's name in a copy, which no revision has.
const ADAPTER: &str = "lanebench-adapter-";

/// A revision of the user's repository, or its work tree with `build` done.
pub(super) struct Tree {
    /// Empty for the work tree.
    pub(super) commit: String,
    name: String,
    work_tree: PathBuf,
    copy: PathBuf,
    /// Where `build` ran, and where its files stay while this lives.
    _cache: Option<BuildCache>,
}

/// The absolute path without links, although its end may exist only in the revision.
fn resolve(path: &Path) -> Option<PathBuf> {
    let found = path.ancestors().find(|part| part.exists())?;
    let rest = path.strip_prefix(found).ok()?;
    Some(found.canonicalize().ok()?.components().chain(rest.components()).collect())
}

/// The repository that the recipe names, or else the first of those that hold its files to know its revision.
fn repository(recipe: &Recipe) -> Result<Repository> {
    let mut recipe = recipe.clone();
    let named = (!recipe.repository.is_empty()).then(|| vec![recipe.repository.clone()]);
    let paths = named.unwrap_or_else(|| super::paths_of(&mut recipe).map(|path| path.clone()).collect());
    let found: Vec<Repository> = paths.iter().filter_map(|path| Repository::holding(path.as_ref()).ok()).collect();
    let knowing = found.iter().find(|repository| repository.commit(&recipe.revision).is_ok());
    knowing.or(found.first()).cloned().with_context(|| format!("{} is in no git repository", paths[0]))
}

/// A cache with the recipe's build on its stage. Kernels are loaded side by side, so each has one of its own.
fn build(recipe: &Recipe, repository: &Repository, commit: Option<String>, scratch: &Path) -> Result<BuildCache> {
    static OPENED: AtomicUsize = AtomicUsize::new(0);
    let cache = BuildCache::open(repository, &format!("kernel {}", OPENED.fetch_add(1, Relaxed)), scratch)?;
    let mut sources = Sources::gather(repository, commit, &cache.passing())?;
    let line = cache.redirection.apply(recipe.build.as_ref()).to_string_lossy().into_owned();
    let build = cache.build(&mut sources, &line, &cache.redirection.environment(&[]))?;
    cache.working_copy(&build, sources.commit.as_deref())?;
    Ok(cache)
}

impl Tree {
    /// `None` if the recipe takes the work tree as it is.
    pub(super) fn of(recipe: &Recipe, folder: &Path, scratch: &Path) -> Result<Option<Self>> {
        if recipe.revision.is_empty() && recipe.build.is_empty() {
            return Ok(None);
        }
        let repository = &repository(recipe)?;
        let commit = (!recipe.revision.is_empty()).then(|| repository.commit(&recipe.revision)).transpose()?;
        let built =
            (!recipe.build.is_empty()).then(|| build(recipe, repository, commit.clone(), scratch)).transpose()?;
        let copy = built.as_ref().map_or(folder.join("tree"), BuildCache::tree);
        let commit = commit.unwrap_or_default();
        if built.is_none() {
            repository.export(&commit, &copy)?;
        }
        Ok(Some(Self {
            commit,
            name: recipe.revision.clone(),
            work_tree: repository.root.clone(),
            copy,
            _cache: built,
        }))
    }

    /// The places that a path of the work tree may have in the copy: as it is written, and as its links lead.
    fn places(&self, path: &str) -> impl Iterator<Item = PathBuf> {
        let absolute = std::path::absolute(path).ok();
        let resolved = absolute.as_deref().and_then(resolve);
        [absolute, resolved]
            .into_iter()
            .flatten()
            .filter_map(|path| Some(self.copy.join(path.strip_prefix(&self.work_tree).ok()?)))
    }

    /// Where a path of the work tree is in the copy, if it is there.
    pub(super) fn find(&self, path: &str) -> Option<String> {
        let inside =
            self.places(path).find(|place| place.canonicalize().is_ok_and(|real| real.starts_with(&self.copy)))?;
        Some(inside.display().to_string())
    }

    /// A source that the revision lacks is an adapter. It is put among the revision's files, so that what it includes
    /// comes from there.
    pub(super) fn source(&self, path: &str) -> Result<String> {
        let (None, Some(place)) = (self.find(path), self.places(path).last()) else {
            return Ok(self.find(path).unwrap_or(path.into()));
        };
        let bytes = fs::read(path)
            .with_context(|| format!("{path} is neither in the revision `{}` nor in the work tree", self.name))?;
        let folder = place.parent().unwrap_or(&self.copy);
        fs::create_dir_all(folder)?;
        ensure!(folder.canonicalize()?.starts_with(&self.copy), "{path} is not in the revision `{}`", self.name);
        if path.ends_with(".rs") && !folder.join("lanebench.rs").exists() {
            fs::write(folder.join("lanebench.rs"), RUST_TYPES)?;
        }
        let adapter = folder.join(format!("{ADAPTER}{}-{}", digest(&bytes), file_name(&place)));
        fs::write(&adapter, bytes)?;
        Ok(adapter.display().to_string())
    }

    /// Points flags that name files or folders into the copy.
    pub(super) fn redirect(&self, flags: &mut [String]) {
        for flag in flags {
            let prefix = PATH_FLAGS
                .into_iter()
                .find(|prefix| flag.starts_with(prefix))
                .or((!flag.starts_with('-')).then_some(""));
            if let Some((prefix, found)) = prefix.and_then(|prefix| Some((prefix, self.find(&flag[prefix.len()..])?))) {
                *flag = format!("{prefix}{found}");
            }
        }
    }

    /// Fails if a revision was built from a file of the work tree, which would compare new code with itself.
    pub(super) fn refuse_work_tree(&self, read: &[PathBuf], own_folder: &Path) -> Result<()> {
        let is_stray = |path: &&PathBuf| {
            !self.commit.is_empty()
                && path.starts_with(&self.work_tree)
                && !path.starts_with(&self.copy)
                && !path.starts_with(own_folder)
        };
        match read.iter().find(is_stray) {
            Some(path) => bail!(
                "the revision `{}` would be built from {} in the work tree. Name its folder in `includes` if git has it, \
                 have the key `build` make it, or move it out of the repository if both sides are to share it",
                self.name,
                path.display()
            ),
            None => Ok(()),
        }
    }

    /// Fails if the revision gave nothing.
    pub(super) fn require_use(&self, read: &[PathBuf], source: &str) -> Result<()> {
        let is_its = |path: &PathBuf| path.starts_with(&self.copy) && !file_name(path).starts_with("lanebench");
        ensure!(read.iter().any(is_its), "{source} is not in the revision `{}`, and uses no file that is", self.name);
        Ok(())
    }
}
