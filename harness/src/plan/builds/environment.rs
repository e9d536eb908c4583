//! What a side's builds and runs see in place of the user's checkout.

use crate::files::{FilePath, digest};
use crate::process::Watch;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// These differ from one terminal or command to the next, and no build's result depends on them. A name that ends in
/// `_` stands for all that start so.
const OF_THE_SESSION: &str = "_ OLDPWD SHLVL COLUMNS LINES TERM TERM_ COLORTERM DISPLAY WINDOWID TMUX TMUX_ STY SSH_ GPG_TTY \
                              XDG_SESSION_ DBUS_SESSION_ VSCODE_ ITERM_ KITTY_ WT_ INVOCATION_ID JOURNAL_STREAM";
/// These name the homes of tools. Where one lies inside the checkout, as on some CI runners, it is no part of it.
const TOOL_HOMES: [&str; 6] = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "XDG_CACHE_HOME", "CCACHE_DIR", "TMPDIR"];

pub(crate) type Variables = Vec<(OsString, OsString)>;

/// Turns each mention of the checkout into one of the tree where a side is built and run.
pub(crate) struct Redirection {
    /// As it really is, and as the shell names it if that leads through a link.
    checkout: Vec<PathBuf>,
    tree: PathBuf,
    pub(crate) watch: Watch,
}

impl Redirection {
    pub(super) fn new(root: &Path, tree: &Path, cache: &Path, scratch: &Path) -> Self {
        let here = std::env::var_os("PWD").map(PathBuf::from).unwrap_or_default();
        let named = here.ancestors().find(|folder| folder.canonicalize().is_ok_and(|real| real == root));
        let homes = TOOL_HOMES.iter().filter_map(|name| Path::new(&std::env::var_os(name)?).canonicalize().ok());
        let exempt = homes.chain([cache.into(), scratch.into()]).filter(|home| home.starts_with(root) && home != root);
        Self {
            checkout: [root].into_iter().chain(named.filter(|named| *named != root)).map(PathBuf::from).collect(),
            tree: tree.into(),
            watch: Watch { protected: root.into(), exempt: exempt.map(FilePath).collect(), links: None },
        }
    }

    pub(crate) fn apply(&self, text: &OsStr) -> OsString {
        let is_of_a_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-+".contains(byte) || !byte.is_ascii();
        let starts_with = |rest: &[u8], folder: &Path| {
            rest.strip_prefix(folder.as_os_str().as_bytes())
                .is_some_and(|after| !after.first().is_some_and(is_of_a_name))
        };
        let text = text.as_bytes();
        let mut result = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let rest = &text[at..];
            // In `/other/src/app` the checkout `/src/app` is only the end of another path.
            let is_inside_path =
                || text[..at].iter().rev().find(|byte| !is_of_a_name(byte)) == Some(&b'/') && text[at - 1] != b'/';
            match self.checkout.iter().find(|checkout| starts_with(rest, checkout)) {
                Some(checkout)
                    if !is_inside_path() && !self.watch.exempt.iter().any(|home| starts_with(rest, home)) =>
                {
                    result.extend(self.tree.as_os_str().as_bytes());
                    at += checkout.as_os_str().len();
                }
                _ => {
                    result.push(rest[0]);
                    at += 1;
                }
            }
        }
        OsString::from_vec(result)
    }

    /// What to set over lanebench's own environment for a side that has these variables of its own.
    pub(crate) fn environment(&self, of_side: &[(String, String)]) -> Variables {
        let inherited = std::env::vars_os().filter(|(name, _)| !TOOL_HOMES.iter().any(|home| name == home));
        let changed =
            inherited.filter_map(|(name, value)| Some((name, Some(self.apply(&value)).filter(|new| *new != value)?)));
        let mut variables: Variables = changed.filter(|(name, _)| !is_of_the_session(name)).collect();
        // Both sides would share a target folder that is named from outside.
        let shared = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
        let shared = shared.into_iter().filter(|name| std::env::var_os(name).is_some());
        variables.extend(shared.map(|name| (name.into(), self.tree.join("target").into())));
        // Python would otherwise write into the checkout's environment, to which a side has a link.
        variables.push(("PYTHONDONTWRITEBYTECODE".into(), "1".into()));
        variables.push(("PWD".into(), self.tree.clone().into()));
        variables.extend(of_side.iter().map(|(name, value)| (name.into(), self.apply(value.as_ref()))));
        variables
    }
}

fn is_of_the_session(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    OF_THE_SESSION
        .split_whitespace()
        .any(|known| name == known || known.len() > 1 && known.ends_with('_') && name.starts_with(known))
}

/// Of the whole environment that a build gets, since nobody can see which variables it reads.
pub(super) fn digest_with(variables: &Variables) -> String {
    let all: BTreeMap<_, _> =
        std::env::vars_os().filter(|(name, _)| !is_of_the_session(name)).chain(variables.clone()).collect();
    digest(format!("{all:?}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_mentions_of_the_checkout_are_redirected() {
        let redirection =
            Redirection::new("/src/app".as_ref(), "/tree".as_ref(), "/src/app/.cache".as_ref(), "/t".as_ref());
        let text = "/src/app/tool -I/src/app -L/src/app2 /other/src/app/x /src/app/.cache/y A=/src/app/b:/src/app";
        let expected = "/tree/tool -I/tree -L/src/app2 /other/src/app/x /src/app/.cache/y A=/tree/b:/tree";
        assert_eq!(redirection.apply(text.as_ref()), expected);
    }
}
