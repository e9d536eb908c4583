//! Builds a Cargo project's benches, and learns from Cargo itself how to run them.

use super::{Program, Way};
use crate::files::FilePath;
use crate::plan::builds::{BuildCache, Job, Procedure};
use crate::plan::tools::output_of;
use crate::process::Launch;
use crate::text::count;
use anyhow::{Context, Result, bail};
use cargo_metadata::{MetadataCommand, Package, Target};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs rustc for the project's own crates. An old revision may deny warnings that its compiler did not have yet.
const LENIENT: &str = "#!/bin/sh\ncase $* in *--cap-lints*) exec \"$@\" ;; esac\nexec \"$@\" --cap-lints=warn\n";
/// Cargo runs this in place of each bench. It notes the bench's path and the environment that Cargo gives it.
const NOTE_TAKER: &str = "#!/bin/sh\n{ printf '%s\\0' \"$1\"; env -0; } > \"$LANEBENCH_NOTES/${1##*/}\"\n";
/// From this many benches on, a user who chose none is told how to.
const MANY_BENCHES: usize = 4;

/// Which benches to build, and how.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "cargo", conflicts_with_all = ["build", "old_build", "new_build", "command", "exe"])]
pub(crate) struct Selection {
    /// Only the benches of this Cargo package; repeatable
    #[arg(short, long, value_name = "NAME")]
    pub(crate) package: Vec<String>,
    /// Only this bench target; repeatable
    #[arg(long, value_name = "NAME")]
    pub(crate) bench: Vec<String>,
    /// The Cargo profile to build with [default: bench]
    #[arg(long, value_name = "NAME")]
    pub(crate) profile: Option<String>,
    /// Cargo features to turn on, besides those that a bench requires
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) features: Vec<String>,
}

/// What one side's build found.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Found {
    pub(super) programs: Vec<Program>,
    /// The names that could have been chosen.
    packages: BTreeSet<String>,
    benches: BTreeSet<String>,
    /// Each chosen bench's source file and its package's manifest, from the root of the tree.
    pub(super) sources: Vec<[FilePath; 2]>,
}

pub(super) struct Cargo<'a> {
    pub(super) selection: &'a Selection,
    /// The folder of the manifest to start from, from the root of the tree.
    pub(super) folder: &'a Path,
    pub(super) cache: &'a BuildCache,
}

fn is_same_name(typed: &str, name: &str) -> bool {
    typed.replace('-', "_").eq_ignore_ascii_case(&name.replace('-', "_"))
}

fn is_chosen(typed: &[String], name: &str) -> bool {
    typed.is_empty() || typed.iter().any(|typed| is_same_name(typed, name))
}

impl Selection {
    /// Fails if a name that was typed exists on neither side.
    pub(super) fn check_names(&self, sides: [&Found; 2]) -> Result<()> {
        let [packages, benches] = [sides.map(|side| &side.packages), sides.map(|side| &side.benches)];
        for (kind, typed, [old, new]) in [("package", &self.package, packages), ("bench", &self.bench, benches)] {
            if let Some(wrong) = typed.iter().find(|typed| !old.union(new).any(|name| is_same_name(typed, name))) {
                bail!(
                    "there is no {kind} `{wrong}`. There are: {}",
                    old.union(new).cloned().collect::<Vec<_>>().join(", ")
                );
            }
        }
        Ok(())
    }

    /// Those of the features that are this package's, which may be written `package/feature`.
    fn features_of<'f>(&'f self, package: &Package) -> impl Iterator<Item = &'f str> {
        let typed = self.features.iter().flat_map(|list| list.split_whitespace());
        let unprefixed = typed.map(|feature| feature.strip_prefix(&format!("{}/", package.name)).unwrap_or(feature));
        let is_dependency = |name: &str| package.dependencies.iter().any(|dependency| dependency.name == name);
        unprefixed.filter(move |feature| {
            package.features.contains_key(*feature)
                || feature.split_once('/').is_some_and(|(name, _)| is_dependency(name))
        })
    }
}

/// Whether the target leaves its `main` to libtest, which only the manifest says.
fn uses_libtest(package: &Package, target: &Target) -> Result<bool> {
    let manifest: toml::Table = fs::read_to_string(&package.manifest_path)?.parse()?;
    let mut declared = manifest.get("bench").and_then(toml::Value::as_array).into_iter().flatten();
    let entry = declared
        .find(|bench| target.is_bench() && bench.get("name").and_then(toml::Value::as_str) == Some(&target.name));
    Ok(entry.and_then(|bench| bench.get("harness")?.as_bool()).unwrap_or(true))
}

/// Its bench targets, and its library if that has `#[bench]` functions among its own code.
fn benches(package: &Package) -> Vec<&Target> {
    let has_bench_functions = |target: &Target| {
        let folder = target.src_path.as_std_path().with_file_name("");
        let files = crate::files::walk(&folder).into_iter().flatten().map(|(file, _)| folder.join(file));
        let mut sources =
            files.filter(|file| file.extension() == Some("rs".as_ref()) && !file.iter().any(|part| part == "benches"));
        sources
            .any(|file| fs::read_to_string(file).is_ok_and(|text| text.lines().any(|line| line.trim() == "#[bench]")))
    };
    package
        .targets
        .iter()
        .filter(|target| target.is_bench() || target.is_lib() && has_bench_functions(target))
        .collect()
}

/// Why a target cannot be timed, if it cannot.
fn obstacle(package: &Package, target: &Target, has_libtest: bool) -> Result<Option<&'static str>> {
    let has_framework = package
        .dependencies
        .iter()
        .any(|dependency| dependency.name.contains("criterion") || dependency.name.contains("divan"));
    Ok(match uses_libtest(package, target)? {
        true if !has_libtest => Some(
            "#[bench] needs a nightly compiler, or RUSTC_BOOTSTRAP=1. Set that, or choose the other benches with --bench",
        ),
        false if !has_framework => Some(super::UNKNOWN_FRAMEWORK),
        _ => None,
    })
}

impl Cargo<'_> {
    /// An executable script that keeps its time, since builds are seen to read it.
    fn script(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.cache.own_file(name);
        if fs::read_to_string(&path).ok().as_deref() != Some(text) {
            fs::write(&path, text).and_then(|()| fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)))?;
        }
        Ok(path)
    }

    /// Builds these targets of one package, and returns how Cargo would start each, by its crate's name.
    fn build(
        &self,
        job: &mut Job<'_>,
        package: &Package,
        targets: &[&Target],
        root: &Path,
        host: &str,
    ) -> Result<HashMap<String, Launch>> {
        let notes = tempfile::tempdir_in(job.scratch)?;
        let runner = toml::Value::from(vec![self.script("take-notes", NOTE_TAKER)?.display().to_string()]);
        let required = targets.iter().flat_map(|target| &target.required_features).map(String::as_str);
        let features: Vec<&str> = self.selection.features_of(package).chain(required).collect();
        let wrapper =
            std::env::var_os("RUSTC_WORKSPACE_WRAPPER").unwrap_or(self.script("lenient-rustc", LENIENT)?.into());
        let choose =
            |target: &&Target| if target.is_bench() { format!("--bench={}", target.name) } else { "--lib".into() };
        let launch = Launch::new("cargo")
            .args([
                "bench",
                "--color=never",
                "--manifest-path",
                package.manifest_path.as_str(),
                "--features",
                &features.join(","),
            ])
            .args(targets.iter().map(choose))
            .args(self.selection.profile.iter().map(|profile| format!("--profile={profile}")))
            .args([host, "'cfg(all())'"].map(|target| format!("--config=target.{target}.runner={runner}")))
            .env("CARGO_TARGET_DIR", root.join("target"))
            .env("CARGO_BUILD_BUILD_DIR", root.join("target"))
            .env("RUSTC_WORKSPACE_WRAPPER", wrapper)
            .env("LANEBENCH_NOTES", notes.path());
        job.run(launch.within(&job.tree.join(self.folder)))?;
        let inherited: HashMap<OsString, OsString> = std::env::vars_os().chain(job.environment.clone()).collect();
        let launch = |note: std::io::Result<fs::DirEntry>| {
            let bytes = fs::read(note?.path())?;
            let mut words = bytes.split(|&byte| byte == 0);
            let program = Path::new(OsStr::from_bytes(words.next().unwrap_or_default()));
            let variable = |word: &[u8]| {
                let (name, value) = word.split_at(word.iter().position(|&byte| byte == b'=')?);
                Some((OsStr::from_bytes(name).to_owned(), OsStr::from_bytes(&value[1..]).to_owned()))
            };
            // The rest may hold secrets, which do not belong in the cache.
            let is_cargos =
                |(name, value): &(OsString, OsString)| inherited.get(name) != Some(value) && name != "LANEBENCH_NOTES";
            let launch =
                Launch { environment: words.filter_map(variable).filter(is_cargos).collect(), ..Launch::new(program) };
            let name = crate::text::file_name(program);
            let folder = package.manifest_path.as_std_path().parent().context("a manifest is a file")?;
            Ok((name.rsplit_once('-').map_or(&name[..], |(name, _)| name).to_string(), launch.within(folder)))
        };
        fs::read_dir(notes.path())?.map(launch).collect()
    }

    fn find_and_build(&self, job: &mut Job<'_>) -> Result<Found> {
        let home = job.tree.join(self.folder);
        let mut found = Found::default();
        if !home.join("Cargo.toml").exists() {
            return Ok(found);
        }
        let ask = |command: &mut Command| output_of(command.current_dir(&home).envs(job.environment.clone()));
        let metadata =
            MetadataCommand::parse(ask(&mut MetadataCommand::new().cargo_path("cargo").no_deps().cargo_command())?)?;
        let rustc = ask(Command::new("rustc").arg("-vV"))?;
        let host = rustc.lines().find_map(|line| line.strip_prefix("host: ")).context("rustc names no host")?;
        let is_bootstrapped = std::env::var_os("RUSTC_BOOTSTRAP").is_some()
            || job.environment.iter().any(|(name, _)| name == "RUSTC_BOOTSTRAP");
        let has_libtest = is_bootstrapped || rustc.contains("-nightly") || rustc.contains("-dev");
        let root = metadata.workspace_root.as_std_path();
        let mut chosen = Vec::new();
        for package in &metadata.packages {
            let mut targets = benches(package);
            found.packages.extend((!targets.is_empty()).then(|| package.name.to_string()));
            let is_here = home == root || package.manifest_path.parent().is_some_and(|folder| folder == home);
            if is_chosen(&self.selection.package, &package.name) && (is_here || !self.selection.package.is_empty()) {
                found.benches.extend(targets.iter().map(|target| target.name.clone()));
                targets.retain(|target| is_chosen(&self.selection.bench, &target.name));
                chosen.push((package, targets));
            }
        }
        let total: usize = chosen.iter().map(|(_, targets)| targets.len()).sum();
        if total >= MANY_BENCHES && self.selection.bench.is_empty() {
            let packages = chosen.iter().filter(|(_, targets)| !targets.is_empty()).count();
            crate::tell(&format!(
                "  that is {total} benches in {}; -p PACKAGE and --bench NAME build fewer, and --filter does not",
                count(packages, "package")
            ));
        }
        for (package, targets) in chosen {
            let obstacles =
                targets.iter().map(|target| obstacle(package, target, has_libtest)).collect::<Result<Vec<_>>>()?;
            let sound: Vec<&Target> = targets
                .iter()
                .zip(&obstacles)
                .filter(|(_, obstacle)| obstacle.is_none())
                .map(|(target, _)| *target)
                .collect();
            let launches =
                if sound.is_empty() { HashMap::new() } else { self.build(job, package, &sound, root, host)? };
            for (target, obstacle) in targets.iter().zip(obstacles) {
                let launch = launches.get(&target.name.replace('-', "_")).cloned();
                let way = match (obstacle, &launch) {
                    (None, Some(_)) => Way::Executable,
                    (obstacle, _) => Way::None(obstacle.unwrap_or("cargo bench does not run it").into()),
                };
                let name = if metadata.packages.len() > 1 {
                    format!("{}/{}", package.name, target.name)
                } else {
                    target.name.clone()
                };
                found.programs.push(Program { line: name.clone(), name, way, launch: launch.unwrap_or_default() });
                let inside = |path: &cargo_metadata::camino::Utf8Path| {
                    path.as_std_path().strip_prefix(&job.tree).ok().map(FilePath::from)
                };
                let files = inside(&target.src_path).zip(inside(&package.manifest_path)).filter(|_| target.is_bench());
                found.sources.extend(files.map(<[FilePath; 2]>::from));
            }
        }
        Ok(found)
    }
}

impl Procedure for Cargo<'_> {
    fn setting(&self) -> String {
        "cargo".into()
    }

    fn goal(&self) -> String {
        format!("{:?} {:?}", self.folder, self.selection)
    }

    fn tracks_files(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job<'_>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        ciborium::into_writer(&self.find_and_build(job)?, &mut bytes)?;
        Ok(bytes)
    }
}
