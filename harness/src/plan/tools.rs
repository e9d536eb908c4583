//! Other people's programs, and the folder where what they build is kept.

use anyhow::{Context, Result, bail};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The most lines of a failed program's message.
const MOST_LINES: usize = 60;

/// The part of a failed program's output that is most likely to say why.
pub(super) fn failure_text(stdout: &str, stderr: &str) -> String {
    let lines: Vec<&str> = stdout.lines().chain(stderr.lines()).collect();
    // A build's first error may follow pages of progress and warnings.
    let first =
        lines.iter().position(|line| line.starts_with("error") || line.contains(" error")).unwrap_or(lines.len());
    let start = first.saturating_sub(5).min(lines.len().saturating_sub(MOST_LINES));
    lines[start..lines.len().min(start + MOST_LINES)].join("\n")
}

/// Returns its stdout, or fails with its own message.
pub(crate) fn bytes_of(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run `{program}`"))?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
        bail!("{program} failed ({}):\n{}", output.status, failure_text("", &message));
    }
    Ok(output.stdout)
}

/// The same, as text.
pub(crate) fn output_of(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&bytes_of(command)?).into())
}

fn users_folder(variable: &str, usual: &str, name: &str) -> Result<PathBuf> {
    let chosen = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder =
        chosen.or_else(|| Some(std::env::home_dir()?.join(usual))).unwrap_or_default().join("lanebench").join(name);
    let made = fs::create_dir_all(&folder).and_then(|()| folder.canonicalize());
    made.with_context(|| format!("cannot make {}; {variable} chooses where it is", folder.display()))
}

/// A folder for what is private to the user. Unlike the cache, no CI job saves it.
pub(crate) fn state(name: &str) -> Result<PathBuf> {
    users_folder("XDG_STATE_HOME", ".local/state", name)
}

/// A folder of lanebench's cache, all of which may be deleted between runs.
pub(crate) fn cache(name: &str) -> Result<PathBuf> {
    users_folder("XDG_CACHE_HOME", ".cache", name)
}

/// Waits until no other command uses `folder`, which is then this one's while the file is open. `work` is what such
/// a command would be doing.
pub(super) fn lock(folder: &Path, work: &str) -> Result<File> {
    let path = folder.join("lock");
    let take = || {
        let file = File::options().create(true).append(true).open(&path)?;
        if file.try_lock().is_err() {
            let holder = fs::read_to_string(&path).unwrap_or_default();
            crate::tell(&format!("waiting for another lanebench (process {holder}), which is {work}"));
            file.lock()?;
        }
        fs::write(&path, std::process::id().to_string()).map(|()| file)
    };
    take().with_context(|| format!("cannot lock {}", folder.display()))
}

/// The files in a rule of make: after the target and a colon, over continued lines.
pub(super) fn prerequisites(rule_file: &Path) -> Vec<PathBuf> {
    let rule = fs::read_to_string(rule_file).unwrap_or_default().replace("\\\n", " ").replace("\\ ", "\0");
    let files = rule.lines().next().and_then(|rule| rule.split_once(": ")).map_or("", |(_, files)| files);
    files.split_whitespace().map(|file| file.replace('\0', " ").replace("\\#", "#").replace("$$", "$").into()).collect()
}
