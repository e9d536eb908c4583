//! A project's own programs, built at two revisions.

mod cargo;
mod layouts;

use super::copies::{Copy, Version};
use super::linking::{PADDINGS, code_digest};
use super::tools::output_of;
pub(crate) use super::tools::shell;
use super::{Repository, Settings};
use crate::record::{BASELINE, CONTROL, DIFF, KernelRecord, Record, VariantRecord};
use crate::text::file_name;
use anyhow::{Context, Result, ensure};
use lanebench_experiments::{Chart, ChartKind, Definition, Role};
use layouts::Relinked;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Where a copy lists what its build made.
const PRODUCTS: &str = "products.json";

/// How a project is built, and what of it is run.
#[derive(Debug)]
pub(crate) enum Project {
    /// The one in this folder of the repository, with these features.
    Cargo {
        folder: PathBuf,
        features: Vec<String>,
    },
    Executables {
        build: String,
        paths: Vec<String>,
    },
    Command {
        build: String,
        line: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Framework {
    Criterion,
    Divan,
    Google,
    /// A shell command, timed whole.
    Command,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Program {
    /// The same at both revisions. For a command, the command.
    pub(crate) name: String,
    pub(crate) framework: Framework,
    pub(crate) path: PathBuf,
    /// Where it runs.
    pub(crate) folder: PathBuf,
    /// A digest of its machine code, if that is known.
    pub(crate) code: String,
    pub(crate) is_relinked: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Products {
    programs: Vec<Program>,
    relinked: Vec<Relinked>,
    compiler: String,
}

/// One revision, built.
pub(crate) struct Side {
    pub(crate) name: String,
    products: Products,
    record: KernelRecord,
    _copy: Copy,
}

/// Lends the copy those files of the work tree which the command names and git does not have, such as its data.
fn lend_data(line: &str, root: &Path, tree: &Path) -> std::io::Result<()> {
    let words = shlex::split(line).unwrap_or_default();
    let names =
        words.iter().map(|word| word.rsplit(['=', '<']).next().unwrap_or(word)).filter(|name| !name.contains(".."));
    for (from, to) in
        names.map(|name| (root.join(name), tree.join(name))).filter(|(_, to)| to.symlink_metadata().is_err())
    {
        // A program must come from its own revision.
        let is_data = |file: std::fs::Metadata| {
            file.is_file() && std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o111 == 0
        };
        if from.metadata().is_ok_and(is_data) {
            // A copy, since the command may write it.
            to.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::copy(from, to)?;
        }
    }
    Ok(())
}

/// Runs the user's build, and relinks the shared libraries and those programs that `is_run` picks.
fn build_with_shell(build: &str, copy: &Copy, is_run: impl Fn(&Path) -> bool) -> Result<Vec<Relinked>> {
    let links = layouts::Links::watch(&copy.home)?;
    output_of(links.observe(&mut shell(build, &copy.tree)))?;
    Ok(links.relink(copy, |output| is_run(output) || super::kernel::is_library(&output.display().to_string())))
}

impl Project {
    fn build(&self, repository: &Repository, copy: &Copy) -> Result<Products> {
        let (relinked, named) = match self {
            Self::Cargo { folder, features } => return cargo::build(repository, copy, folder, features),
            Self::Executables { build, paths } => {
                let is_run = |output: &Path| {
                    paths.iter().any(|path| copy.tree.join(path).canonicalize().is_ok_and(|real| real == output))
                };
                (build_with_shell(build, copy, is_run)?, paths.iter().map(|path| (path, Framework::Google)).collect())
            }
            Self::Command { build, line } => (
                build_with_shell(build, copy, |output| line.contains(&file_name(output)))?,
                vec![(line, Framework::Command)],
            ),
        };
        let program = |(name, framework): (&String, Framework)| {
            let path = copy.tree.join(name).canonicalize().unwrap_or_default();
            let is_part = |own: &&Relinked| {
                framework == Framework::Command
                    || own.path == path
                    || super::kernel::is_library(&own.path.display().to_string())
            };
            let parts: Vec<&Path> = relinked.iter().filter(is_part).map(|own| own.path.as_path()).collect();
            let is_relinked = if framework == Framework::Command { !parts.is_empty() } else { parts.contains(&&*path) };
            let code = if is_relinked { code_digest(parts) } else { String::new() };
            (framework == Framework::Command || path.is_file()).then(|| Program {
                name: name.clone(),
                framework,
                path,
                folder: copy.tree.clone(),
                code,
                is_relinked,
            })
        };
        let programs = named.into_iter().filter_map(program).collect();
        Ok(Products { programs, relinked, compiler: String::new() })
    }

    /// Builds a commit or the work tree, unless an earlier run has.
    pub(crate) fn side(&self, repository: &Repository, commit: Option<String>) -> Result<Side> {
        let version = Version { repository, commit };
        let mut how = format!("{self:?}");
        if let Self::Command { line, .. } = self {
            // What is lent is copied once, so a change to it makes another copy.
            let stamp = |word: &String| {
                repository
                    .root
                    .join(word.rsplit(['=', '<']).next()?)
                    .metadata()
                    .ok()
                    .filter(|file| file.is_file())?
                    .modified()
                    .ok()
            };
            how += &format!(
                "{:?}",
                shlex::split(line).unwrap_or_default().iter().skip(1).filter_map(stamp).collect::<Vec<_>>()
            );
        }
        let copy = version.built(&how, |copy| {
            let products = self.build(repository, copy)?;
            if let Self::Command { line, .. } = self {
                lend_data(line, &repository.root, &copy.tree)?;
            }
            Ok(std::fs::write(copy.home.join(PRODUCTS), serde_json::to_string(&products)?)?)
        })?;
        let products: Products =
            serde_json::from_slice(&std::fs::read(copy.home.join(PRODUCTS))?).context("the cache is damaged")?;
        let codes: Option<String> =
            products.programs.iter().map(|own| Some(&own.code[..]).filter(|code| !code.is_empty())).collect();
        let record = KernelRecord {
            version: products.compiler.clone(),
            based_on: if version.commit.is_some() { String::new() } else { repository.work_tree_base() },
            revision: version.commit.clone().unwrap_or_default(),
            digest: copy.digest.clone(),
            code: codes.map(|codes| crate::machine::digest(codes.as_bytes())).unwrap_or_default(),
            placements: if products.relinked.is_empty() { 1 } else { PADDINGS.len() },
            ..KernelRecord::default()
        };
        Ok(Side { name: version.name(), products, record, _copy: copy })
    }

    /// Fails if a program that was named exists at neither revision.
    pub(crate) fn check_made(&self, sides: &[Side; 2]) -> Result<()> {
        let Self::Executables { paths, .. } = self else { return Ok(()) };
        for path in paths {
            let is_made = sides.iter().flat_map(Side::programs).any(|program| program.name == *path);
            ensure!(is_made, "the build made no file {path}; --exe starts from the repository's root");
        }
        Ok(())
    }
}

impl Side {
    pub(crate) fn programs(&self) -> &[Program] {
        &self.products.programs
    }

    /// Puts the code of this pass's layout in place.
    pub(crate) fn lay_out(&self, pass: usize) -> Result<()> {
        self.products
            .relinked
            .iter()
            .try_for_each(|relinked| relinked.install(pass))
            .context("cannot change the layout")
    }
}

/// The record of a comparison of these benchmarks, with none measured yet.
pub(crate) fn header(sides: &[Side; 2], benchmarks: &[String], settings: &Settings, command: String) -> Result<Record> {
    let variant = |style: usize, name: &str, role| VariantRecord {
        name: name.into(),
        role,
        style,
        kernel: Some(sides[style].record.clone()),
        ..VariantRecord::default()
    };
    let old = variant(BASELINE, "old", Role::Baseline);
    let programs = || sides.iter().flat_map(Side::programs);
    let chart = Chart {
        name: "benchmarks".into(),
        title: "Speedup of new over old".into(),
        kind: ChartKind::Heat,
        measure: "speedup".into(),
        ..Chart::default()
    };
    let fixed =
        "The code could not be linked in several layouts, so the intervals do not cover where it happens to lie.";
    Ok(Record {
        proposed: vec![CONTROL + 1],
        is_unchecked: programs().any(|program| program.framework != Framework::Command),
        total_cases: benchmarks.len(),
        item: "iteration".into(),
        definition: Definition {
            name: DIFF.into(),
            workload: DIFF.into(),
            baseline: old.name.clone(),
            axes: lanebench_experiments::Filter(
                [("benchmark".into(), benchmarks.iter().map(|name| name[..].into()).collect())].into(),
            ),
            charts: vec![chart],
            ..Definition::default()
        },
        notes: programs().any(|program| !program.is_relinked).then(|| fixed.into()).into_iter().collect(),
        variants: vec![old.clone(), old.control(), variant(1, "new", Role::Candidate)],
        ..settings.header(command)?
    })
}
