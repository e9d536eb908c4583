//! A Rust kernel that has dependencies, built by Cargo.

use crate::files::digest;
use crate::plan::tools::{cache, lock, output_of, prerequisites};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Leaves a file that is the same alone, so that Cargo does not build it again.
pub(super) fn update(path: &Path, text: &str) -> std::io::Result<()> {
    if fs::read_to_string(path).is_ok_and(|known| known == text) { Ok(()) } else { fs::write(path, text) }
}

/// Builds `source` into `archive`, and returns the files that went into it.
pub(super) fn compile(
    source: &str,
    (dependencies, is_peer): (&toml::Table, bool),
    edition: &str,
    flags: &[String],
    variables: &[(String, String)],
    archive: &Path,
) -> Result<Vec<PathBuf>> {
    // Kernels with the same flags share what their dependencies have in common.
    let home = cache(&format!("cargo/{}", digest(format!("{} {is_peer}", flags.join(" ")).as_bytes())))?;
    let _building = lock(&home, "building a kernel or a peer with Cargo")?;
    let path = Path::new(source).canonicalize()?.display().to_string();
    let mut manifest = toml::toml! {
        workspace = {}
        profile = { release = { package = { kernel = { codegen-units = 1 } } } }
        [package]
        name = "kernel"
        version = "0.0.0"
        edition = edition
        [lib]
        crate-type = ["staticlib"]
        path = path
    };
    let mut dependencies = dependencies.clone();
    // The manifest lies in the cache, from where a relative path leads nowhere.
    for folder in dependencies.iter_mut().filter_map(|(_, dependency)| dependency.get_mut("path")) {
        *folder = std::path::absolute(folder.as_str().unwrap_or_default())?.display().to_string().into();
    }
    manifest.insert("dependencies".into(), dependencies.clone().into());
    // Its lock file then stays, and the same versions are taken again.
    let package = home.join(digest(dependencies.to_string().as_bytes()));
    fs::create_dir_all(&package)?;
    update(&package.join("Cargo.toml"), &manifest.to_string())?;
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo
        .args(["build", "--release", "--manifest-path"])
        .arg(package.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(home.join("target"))
        .envs(variables.iter().cloned())
        // Engines ship so. It would make each build of a user's own kernel take minutes.
        .envs(is_peer.then_some(("CARGO_PROFILE_RELEASE_LTO", "fat")));
    output_of(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("CARGO_BUILD_TARGET"))?;
    fs::copy(home.join("target/release/libkernel.a"), archive)?;
    Ok([prerequisites(&home.join("target/release/libkernel.d")), vec![package.join("Cargo.lock")]].concat())
}
