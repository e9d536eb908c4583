//! The peers that Cargo builds on request.

use super::Built;
use super::crates::update;
use crate::files::digest;
use crate::plan::tools::{cache, output_of};
use anyhow::Result;
use lanebench_experiments::{Isa, Peer, Recipe, Role};
use std::path::{Path, PathBuf};
use std::process::Command;

fn folder(peer: &Peer) -> Result<PathBuf> {
    cache(&format!("peers/{}", digest(format!("{peer:?}").as_bytes())))
}

/// The file that says that this compiler has built the peer. Another would build all its crates again.
fn receipt(peer: &Peer) -> Result<PathBuf> {
    let compiler = output_of(Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into())).arg("--version"))?;
    Ok(folder(peer)?.join(format!("built-{}", digest(compiler.as_ref()))))
}

pub(crate) fn is_peer_built(peer: &Peer) -> bool {
    receipt(peer).is_ok_and(|receipt| receipt.exists())
}

/// Builds it as a user's kernel. arrow-rs and Polars choose their fast paths when they are compiled, and ship with AVX2
/// and BMI2.
pub(crate) fn build_peer(name: &str, peer: &Peer, scratch: &Path) -> Result<Built> {
    if !is_peer_built(peer) {
        crate::tell(&format!("building the peer {name} with Cargo, which takes some minutes the first time"));
    }
    let folder = folder(peer)?;
    peer.sources.iter().try_for_each(|(name, text)| update(&folder.join(name), text))?;
    let recipe = Recipe {
        role: Role::Peer,
        sources: vec![folder.join(peer.sources[0].0).display().to_string()],
        flags: Isa::Avx2.is_supported().then(|| "-Ctarget-cpu=x86-64-v3".into()).into_iter().collect(),
        dependencies: peer.dependencies.parse()?,
        ..Recipe::default()
    };
    let built = super::build(&recipe, scratch)?;
    std::fs::write(receipt(peer)?, "")?;
    Ok(built)
}
