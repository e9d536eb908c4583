//! From a user's sources to shared libraries. Paths and flags are arguments, and never meet a shell.

mod crates;
mod peer;
mod toolchain;
mod tree;

pub(crate) use peer::{build_peer, engine_version, engines_python, is_peer_built};
pub(crate) use toolchain::Language;

use super::Repository;
use super::linking::{PADDINGS, code_digest};
use crate::files::digest;
use crate::privacy::{OUTSIDE, WITHHELD, public, without_paths};
use crate::record::KernelRecord;
use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use lanebench_experiments::abi::{HEADER, Library};
use lanebench_experiments::{Recipe, Role};
use object::Object;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use toolchain::Toolchain;
use tree::Tree;

pub(crate) struct Built {
    pub(crate) record: KernelRecord,
    /// One for each placement.
    pub(crate) libraries: Vec<Library>,
    tree: Option<Tree>,
    folder: PathBuf,
}

pub(super) fn is_library(path: &str) -> bool {
    crate::text::file_name(Path::new(path)).split('.').skip(1).any(|ending| ["so", "dylib"].contains(&ending))
}

/// Whether `--kernel` takes a file of this name.
pub(crate) fn is_kernel_file(path: &str) -> bool {
    is_library(path) || toolchain::Language::of(path).is_some()
}

/// Every path in a recipe but those in its flags.
fn paths_of(recipe: &mut Recipe) -> impl Iterator<Item = &mut String> {
    let libraries = recipe.libraries.iter_mut().filter(|library| toolchain::is_library_path(library));
    let crates = recipe.dependencies.iter_mut().filter_map(|(_, dependency)| match dependency.get_mut("path")? {
        toml::Value::String(path) => Some(path),
        _ => None,
    });
    let repository = Some(&mut recipe.repository).filter(|path| !path.is_empty());
    recipe.sources.iter_mut().chain(&mut recipe.includes).chain(libraries).chain(crates).chain(repository)
}

/// Takes the absolute paths and the values of variables out, for a record.
pub(crate) fn make_portable(recipe: &mut Recipe) {
    paths_of(recipe).for_each(|path| *path = crate::privacy::public_path(path));
    recipe.flags.iter_mut().chain([&mut recipe.build]).for_each(|text| *text = public(text));
    recipe.compiler = without_paths(&recipe.compiler, &std::env::current_dir().unwrap_or_default());
}

/// Makes its paths, which start from `folder`, start from the current folder. A file that a record knows only by its
/// name is looked for in `folder`.
pub(crate) fn anchor(recipe: &mut Recipe, folder: &Path) {
    paths_of(recipe).for_each(|path| {
        *path = folder.join(Path::new(path).strip_prefix(OUTSIDE).unwrap_or(path.as_ref())).display().to_string()
    });
}

/// Each once, as they really are.
fn real_files(paths: &[PathBuf]) -> Vec<PathBuf> {
    let real = paths.iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path.is_file());
    real.collect::<IndexSet<_>>().into_iter().collect()
}

fn digest_files(files: &[PathBuf]) -> Result<String> {
    let each = files.iter().map(|path| {
        fs::read(path).map(|bytes| digest(&bytes)).with_context(|| format!("cannot read {}", path.display()))
    });
    Ok(digest(each.collect::<Result<String>>()?.as_bytes()))
}

/// A copy, so that a rebuild during the run changes nothing. It stays where it is if it may need its neighbours.
fn adopt_library(path: &str, folder: &Path) -> Result<PathBuf> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
    if bytes.windows(7).any(|word| word == b"$ORIGIN") {
        return Ok(fs::canonicalize(path)?);
    }
    fs::write(folder.join("kernel.so"), &bytes)?;
    Ok(folder.join("kernel.so"))
}

/// Returns the libraries, and the files that went into them.
fn compile_and_link(
    recipe: &Recipe,
    tree: Option<&Tree>,
    folder: &Path,
    record: &mut KernelRecord,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    fs::write(folder.join("lanebench.h"), HEADER)?;
    let mut toolchain = Toolchain::new(recipe, folder)?;
    // A macro that the environment defines may hold anything.
    let is_written = |flag: &str| recipe.flags.iter().any(|written| written.contains(flag));
    let shown = |flag: &String| match flag.split_once('=').filter(|_| flag.starts_with("-D") && !is_written(flag)) {
        Some((name, _)) if !recipe.params.0.contains_key(&name[2..]) => format!("{name}={WITHHELD}"),
        _ => public(flag),
    };
    record.flags = toolchain.flags.iter().map(shown).collect();
    record.version = toolchain.version()?;
    record.compiler = without_paths(&toolchain.compiler.join(" "), &std::env::current_dir()?);
    tree.inspect(|tree| toolchain.redirect(tree));
    let (objects, compiled) = toolchain.compile().map_err(|error| toolchain::with_isa_hint(error, recipe))?;
    // A peer is large, and no ruling hangs on where its loops lie.
    let paddings =
        &PADDINGS[..if recipe.role == Role::Peer && !recipe.dependencies.is_empty() { 2 } else { PADDINGS.len() }];
    let links = std::thread::scope(|scope| {
        let toolchain = &toolchain;
        let objects = &objects;
        let links: Vec<_> =
            paddings.iter().map(|&padding| scope.spawn(move || toolchain.link(objects, padding))).collect();
        links.into_iter().map(|link| link.join().expect("linking does not panic")).collect::<Result<Vec<_>>>()
    })?;
    let linked = links[0].1.iter().filter(|path| path.parent() != Some(folder));
    let read = compiled.iter().chain(linked).cloned().collect();
    Ok((links.into_iter().map(|(library, _)| library).collect(), read))
}

/// Builds it in a new folder under `scratch`.
pub(crate) fn build(written: &Recipe, scratch: &Path) -> Result<Built> {
    let folder = tempfile::tempdir_in(scratch)?.keep();
    let tree = Tree::of(written, &folder, scratch)?;
    let mut recipe = written.clone();
    let mut record = KernelRecord {
        revision: tree.as_ref().map(|tree| tree.commit.clone()).unwrap_or_default(),
        ..KernelRecord::default()
    };
    if let Some(tree) = &tree {
        // Include folders go with the flags, once those are recorded.
        paths_of(&mut recipe).for_each(|path| *path = tree.find(path).unwrap_or(path.clone()));
        recipe.includes = written.includes.clone();
        recipe.sources = written.sources.iter().map(|source| tree.source(source)).collect::<Result<_>>()?;
    }
    if record.revision.is_empty() {
        let home = if written.repository.is_empty() { &written.sources[0] } else { &written.repository };
        record.based_on =
            Repository::holding(home.as_ref()).map(|repository| repository.work_tree_base()).unwrap_or_default();
    }
    let shared = recipe.libraries.iter().filter(|library| is_library(library)).map(PathBuf::from);
    let needs = real_files(&shared.collect::<Vec<_>>());
    let (paths, read) = if recipe.sources.iter().any(|source| is_library(source)) {
        ensure!(recipe.sources.len() == 1, "a shared library stands alone in `sources`; link to one with `libraries`");
        ensure!(recipe.params.0.is_empty(), "a shared library is built already, so it cannot have parameters");
        (vec![adopt_library(&recipe.sources[0], &folder)?], vec![recipe.sources[0].clone().into()])
    } else {
        compile_and_link(&recipe, tree.as_ref(), &folder, &mut record)?
    };
    refuse_other_architecture(&paths[0])?;
    let read = real_files(&read);
    if let Some(tree) = &tree {
        tree.refuse_work_tree(&read, &folder)?;
        tree.require_use(&read, &written.sources[0])?;
    }
    record.digest = digest_files(&read)?;
    record.placements = paths.len();
    let libraries = paths.into_iter().map(|path| Library { path, needs: needs.clone() }).collect();
    Ok(Built { record, libraries, tree, folder })
}

/// Builds several at a time, on all cores.
pub(crate) fn build_many(recipes: &[Recipe], scratch: &Path) -> Vec<Result<Built>> {
    // A revision is copied once, and Cargo builds one thing at a time.
    if recipes
        .iter()
        .any(|recipe| !recipe.revision.is_empty() || !recipe.build.is_empty() || !recipe.dependencies.is_empty())
    {
        return recipes.iter().map(|recipe| build(recipe, scratch)).collect();
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let parts = |recipe| build(recipe, scratch).map(|built| (built.record, built.libraries, built.folder));
        taken.map_while(|place| Some((place, parts(recipes.get(place)?)))).collect::<Vec<_>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(recipes.len());
    let mut built: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("building does not panic")).collect()
    });
    built.sort_by_key(|(place, _)| *place);
    let whole = |(record, libraries, folder)| Built { record, libraries, tree: None, folder };
    built.into_iter().map(|(_, parts)| parts.map(whole)).collect()
}

/// The loader would say of such a library that there is no such file.
fn refuse_other_architecture(library: &Path) -> Result<()> {
    let architecture = |path: &Path| Some(object::File::parse(&*fs::read(path).ok()?).ok()?.architecture());
    let here = match std::env::consts::ARCH {
        "x86_64" => object::Architecture::X86_64,
        "aarch64" => object::Architecture::Aarch64,
        _ => return Ok(()),
    };
    match architecture(library).filter(|&built_for| built_for != here) {
        Some(built_for) => bail!(
            "it is built for another architecture, {}, and this machine is {}; time it on such a machine, or check its source here with SIMDe",
            format!("{built_for:?}").to_lowercase(),
            std::env::consts::ARCH
        ),
        None => Ok(()),
    }
}

impl Built {
    /// A digest of its own machine code and constants.
    pub(crate) fn code(&self) -> String {
        code_digest([self.libraries[0].path.as_path()])
    }

    /// Takes account of the shared libraries that the system loaded with it.
    pub(crate) fn add_loaded(&mut self, loaded: &[PathBuf]) -> Result<()> {
        let built = &self.libraries[0].path;
        let others: Vec<PathBuf> = real_files(loaded).into_iter().filter(|path| path != built).collect();
        self.tree.iter().try_for_each(|tree| tree.refuse_work_tree(&others, &self.folder))?;
        self.record.digest = digest((self.record.digest.clone() + &digest_files(&others)?).as_bytes());
        self.record.code = code_digest([built].into_iter().chain(&others).map(PathBuf::as_path));
        Ok(())
    }
}
