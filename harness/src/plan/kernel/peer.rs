//! The peers that are not part of the binary: crates that Cargo builds, and engines that pip installs.

use super::Built;
use super::crates::update;
use crate::files::digest;
use crate::plan::tools::{cache, lock, output_of};
use anyhow::{Context, Result};
use lanebench_experiments::{Isa, Origin, Peer, Recipe, Role, engine};
use std::path::{Path, PathBuf};
use std::process::Command;

fn folder(peer: &Peer) -> Result<PathBuf> {
    match peer.origin {
        Origin::Crates { .. } => cache(&format!("peers/{}", digest(format!("{peer:?}").as_bytes()))),
        Origin::Wheel => engines_folder(),
    }
}

fn engines_folder() -> Result<PathBuf> {
    cache("peers/engines")
}

/// The file that says that the peer is there. Another compiler would build all its crates again.
fn receipt(peer: &Peer) -> Result<PathBuf> {
    let Origin::Crates { .. } = peer.origin else { return Ok(folder(peer)?.join(INSTALLED)) };
    let compiler = output_of(Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version"))?;
    Ok(folder(peer)?.join(format!("built-{}", digest(compiler.as_ref()))))
}

const INSTALLED: &str = "installed";

pub(crate) fn is_peer_built(peer: &Peer) -> bool {
    receipt(peer).is_ok_and(|receipt| receipt.exists())
}

/// Builds it as a user's kernel. arrow-rs chooses its fast paths when it is compiled, and ships with AVX2 and BMI2.
pub(crate) fn build_peer(name: &str, peer: &Peer, scratch: &Path) -> Result<Option<Built>> {
    let Origin::Crates { sources, dependencies } = peer.origin else { return Ok(None) };
    if !is_peer_built(peer) {
        crate::tell(&format!("building the peer {name} with Cargo, which takes some minutes the first time"));
    }
    let folder = folder(peer)?;
    sources.iter().try_for_each(|(name, text)| update(&folder.join(name), text))?;
    let recipe = Recipe {
        role: Role::Peer,
        sources: vec![folder.join(sources[0].0).display().to_string()],
        flags: Isa::Avx2.is_supported().then(|| "-Ctarget-cpu=x86-64-v3".into()).into_iter().collect(),
        dependencies: dependencies.parse()?,
        ..Recipe::default()
    };
    let built = super::build(&recipe, scratch)?;
    std::fs::write(receipt(peer)?, "")?;
    Ok(Some(built))
}

/// The Python into which the engines' latest wheels were installed, or now are if that `may_install`.
pub(crate) fn engines_python(may_install: bool) -> Result<Option<PathBuf>> {
    let folder = engines_folder()?;
    let (receipt, python) = (folder.join(INSTALLED), folder.join("venv/bin/python"));
    if may_install {
        let _installing = lock(&folder, "installing the engines")?;
        if !receipt.exists() {
            crate::tell(&format!(
                "installing {} from PyPI, which takes a minute or two the first time",
                engine::WHEELS.join(", ")
            ));
            output_of(Command::new("python3").args(["-m", "venv", "--clear"]).arg(folder.join("venv")))?;
            output_of(
                Command::new(&python).args(["-m", "pip", "install", "--only-binary", ":all:"]).args(engine::WHEELS),
            )?;
            std::fs::write(&receipt, "")?;
        }
    }
    Ok(receipt.exists().then_some(python))
}

pub(crate) fn engine_version(python: &Path, name: &str) -> Result<String> {
    let output = engine::script(python, &["version", name])
        .output()
        .with_context(|| format!("cannot run {}", python.display()))?;
    anyhow::ensure!(output.status.success(), "{}", lanebench_experiments::abi::process::last_words(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}
