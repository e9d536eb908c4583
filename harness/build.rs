//! Places the kernels in the binary, and tells it how it was built, for its records.

use std::env::var;
use std::path::Path;
use std::process::Command;

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn commit() -> Option<String> {
    if let Ok(packaged) = std::fs::read_to_string(".cargo_vcs_info.json") {
        return packaged.split('"').skip_while(|word| *word != "sha1").nth(2)?.get(..12).map(String::from);
    }
    // A copy of the source inside another repository must not take that one's commit.
    output("git", &["ls-files", "--error-unmatch", "build.rs"])?;
    let sources = ["../kernels", "../oracle", "../experiments", "../plots", "src", "templates", "../Cargo.lock"];
    let moves = output("git", &["rev-parse", "--git-path", "logs/HEAD"])?;
    for path in sources.iter().copied().chain([moves.as_str()]).filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
    }
    let changes = output("git", &[&["status", "--porcelain", "--"], &sources[..]].concat())?;
    Some(output("git", &["rev-parse", "--short=12", "HEAD"])? + if changes.is_empty() { "" } else { "-modified" })
}

/// Starts each function of the kernels on a cache line. Where a loop lies against those lines can move its time by a
/// tenth, and this way no change to other code moves it. Not every linker takes the script, so it is tried first.
fn align_kernels(flags: &str) -> Option<()> {
    let out = var("OUT_DIR").ok()?;
    let [script, source, program] = ["align.ld", "trial.rs", "trial"].map(|name| format!("{out}/{name}"));
    std::fs::write(
        &script,
        "SECTIONS { .text.kernels : SUBALIGN(64) { *(.text.*lanebench_kernels*) } } INSERT AFTER .text;",
    )
    .ok()?;
    std::fs::write(&source, "fn main() {}").ok()?;
    let link = format!("-Clink-arg=-T{script}");
    let target = format!("--target={}", var("TARGET").ok()?);
    let linker = var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}"));
    let fixed = [&source[..], "-o", &program, &link, &target].into_iter().chain(linker.as_deref());
    output(&var("RUSTC").ok()?, &fixed.chain(flags.split('\x1f').filter(|flag| !flag.is_empty())).collect::<Vec<_>>())?;
    println!("cargo::rustc-link-arg-bins=-T{script}");
    Some(())
}

fn main() {
    let flags = var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let alignment = if align_kernels(&flags).is_some() { "" } else { "kernels-unaligned " };
    // A record holds no path.
    let flags: Vec<&str> =
        flags.split('\x1f').map(|flag| if flag.contains(['/', '\\']) { "(path)" } else { flag }).collect();
    let rustc = var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]));
    println!("cargo::rustc-env=LANEBENCH_COMMIT={}", commit().as_deref().unwrap_or("unknown"));
    println!("cargo::rustc-env=LANEBENCH_RUSTC={}", rustc.as_deref().unwrap_or("unknown"));
    println!("cargo::rustc-env=LANEBENCH_FLAGS={alignment}{}", flags.join(" "));
}
