//! Finds and builds a Cargo project's criterion and divan benches.

use super::layouts::{Relinked, padded};
use super::{Framework, Products, Program};
use crate::machine::digest;
use crate::plan::Repository;
use crate::plan::copies::Copy;
use crate::plan::linking::code_digest;
use crate::plan::tools::{cache, output_of};
use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs rustc for the project's own crates. An old revision may deny warnings that its compiler did not have yet.
const LENIENT: &str = "#!/bin/sh\ncase $* in *--cap-lints*) exec \"$@\" ;; esac\nexec \"$@\" --cap-lints=warn\n";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
    dependencies: Vec<Dependency>,
    features: HashMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

fn cargo(folder: &Path) -> Command {
    let mut command = Command::new("cargo");
    command.current_dir(folder);
    command
}

/// Cargo's wrapper for a workspace's own crates: the user's, or else [`LENIENT`].
fn wrapper(target_folder: &Path) -> Result<PathBuf> {
    let path = target_folder.join("lenient-rustc");
    if !path.exists() {
        fs::write(&path, LENIENT)?;
    }
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    Ok(std::env::var_os("RUSTC_WORKSPACE_WRAPPER").map_or(path, PathBuf::from))
}

impl Package {
    /// Those that bring their own harness. The others need a nightly compiler.
    fn benches(&self) -> Result<Vec<&Target>> {
        let manifest: toml::Table = fs::read_to_string(&self.manifest_path)?.parse()?;
        let declared = manifest.get("bench").and_then(toml::Value::as_array).into_iter().flatten();
        let own = declared.filter(|bench| bench.get("harness").and_then(toml::Value::as_bool) == Some(false));
        let names: Vec<&str> = own.filter_map(|bench| bench.get("name")?.as_str()).collect();
        let has_framework =
            self.dependencies.iter().any(|own| own.name.contains("criterion") || own.name.contains("divan"));
        Ok(self
            .targets
            .iter()
            .filter(|target| has_framework && target.kind == ["bench"] && names.contains(&&target.name[..]))
            .collect())
    }

    /// Those of `wanted` that are this package's, which may be written `package/feature`.
    fn own_features<'f>(&self, wanted: &'f [String]) -> impl Iterator<Item = &'f str> {
        let unprefixed =
            wanted.iter().map(|feature| feature.strip_prefix(&format!("{}/", self.name)).unwrap_or(feature));
        let is_dependency = |name: &str| self.dependencies.iter().any(|own| own.name == name);
        unprefixed.filter(move |feature| {
            self.features.contains_key(*feature) || feature.split_once('/').is_some_and(|(name, _)| is_dependency(name))
        })
    }
}

/// By the environment variables that each reads.
fn framework(executable: &[u8]) -> Option<Framework> {
    let has = |text: &[u8]| executable.windows(text.len()).any(|window| window == text);
    [(Framework::Criterion, &b"CARGO_CRITERION_PORT"[..]), (Framework::Divan, b"DIVAN_")]
        .into_iter()
        .find(|(_, mark)| has(mark))
        .map(|(found, _)| found)
}

/// The link that rustc printed: variables, then the linker and its arguments.
fn relink(path: &Path, printed: &Path, folder: &Path, copy: &Copy) -> Option<Relinked> {
    let words = shlex::split(fs::read_to_string(printed).ok()?.trim())?;
    let (variables, link) = words.split_at(words.iter().position(|word| !word.contains('='))?);
    Relinked::new(path, &copy.home, |padding, output| {
        let mut command = Command::new(&link[0]);
        command.current_dir(folder).envs(variables.iter().filter_map(|variable| variable.split_once('=')));
        command.args(padded(&link[1..], padding, output));
        command
    })
}

/// Builds the benches of the package in `folder`, or at a workspace's root those of every member.
pub(super) fn build(repository: &Repository, copy: &Copy, folder: &Path, features: &[String]) -> Result<Products> {
    let home = copy.tree.join(folder);
    if !home.join("Cargo.toml").exists() {
        return Ok(Products::default());
    }
    let metadata = output_of(cargo(&home).args(["metadata", "--no-deps", "--format-version", "1"]))?;
    let Metadata { packages, workspace_root } =
        serde_json::from_str(&metadata).context("cannot read what `cargo metadata` says")?;
    // Where git ignores the lock file, both sides take the work tree's, and so the same dependencies.
    if let Ok(inside) = workspace_root.strip_prefix(&copy.tree)
        && !workspace_root.join("Cargo.lock").exists()
    {
        let _ = fs::copy(repository.root.join(inside).join("Cargo.lock"), workspace_root.join("Cargo.lock"));
    }
    let target_folder = cache(&format!("cargo/{}", digest(repository.root.as_os_str().as_encoded_bytes())))?;
    let mut products = Products {
        compiler: output_of(Command::new("rustc").current_dir(&home).arg("--version"))?.trim().into(),
        ..Products::default()
    };
    for package in
        packages.iter().filter(|package| home == workspace_root || package.manifest_path.parent() == Some(&home))
    {
        for bench in package.benches()? {
            let path = copy.home.join(format!("{}-{}", package.name, bench.name));
            let printed = path.with_added_extension("link");
            let features: Vec<&str> =
                package.own_features(features).chain(bench.required_features.iter().map(String::as_str)).collect();
            let mut command = cargo(&home);
            command.env("RUSTC_WORKSPACE_WRAPPER", wrapper(&target_folder)?).args([
                "rustc",
                "--quiet",
                "--profile",
                "bench",
                "--message-format",
                "json-render-diagnostics",
                "--bench",
                &bench.name,
            ]);
            command.arg("--manifest-path").arg(&package.manifest_path).arg("--target-dir").arg(&target_folder);
            command
                .args(["--features", &features.join(","), "--", "-Csave-temps"])
                .arg(format!("--print=link-args={}", printed.display()));
            let messages = output_of(&mut command)?;
            let executable = |line: &str| {
                Some(PathBuf::from(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?))
            };
            let built = messages.lines().rev().find_map(executable).context("Cargo names no executable")?;
            let Some(framework) = framework(&fs::read(&built)?) else { continue };
            fs::copy(&built, &path)?;
            let relinked = relink(&path, &printed, &workspace_root, copy);
            remove_temporaries(&built);
            products.programs.push(Program {
                name: if packages.len() > 1 { format!("{}/{}", package.name, bench.name) } else { bench.name.clone() },
                framework,
                folder: package.manifest_path.with_file_name(""),
                code: code_digest([path.as_path()]),
                is_relinked: relinked.is_some(),
                path,
            });
            products.relinked.extend(relinked);
        }
    }
    Ok(products)
}

/// What `-Csave-temps` left beside an executable, and the executable, which has been copied.
fn remove_temporaries(executable: &Path) {
    let name = crate::text::file_name(executable);
    for entry in executable.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten() {
        let own = entry.file_name().to_string_lossy().into_owned();
        if own.starts_with(&name) {
            let _ = fs::remove_file(entry.path());
        } else if own.starts_with("rustc") && entry.path().is_dir() {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
