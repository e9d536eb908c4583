//! A user's repository. It is only ever read: not its work tree, its index nor its list of work trees changes.

use super::tools::{bytes_of, output_of};
use anyhow::{Context, Result, anyhow, ensure};
use fs_err as fs;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub(crate) struct Repository {
    pub(crate) root: PathBuf,
    pub(crate) git_folder: PathBuf,
}

/// The last commits that tell which of a revision's files are newer than others.
const RECENT_COMMITS: &str = "200";

fn git() -> Command {
    let mut command = Command::new("git");
    let settings =
        ["core.splitIndex=false", "core.sparseCheckout=false", "core.hooksPath=/dev/null", "core.fsmonitor=false"];
    command.args(settings.iter().flat_map(|setting| ["-c", setting]));
    command.env("GIT_OPTIONAL_LOCKS", "0");
    // A hook that runs lanebench has these set for its own repository.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    command
}

impl Repository {
    /// The one that has `path`, which need not exist.
    pub(crate) fn holding(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        let folder = absolute.ancestors().find(|folder| folder.is_dir()).unwrap_or(&absolute);
        let found =
            output_of(git().arg("-C").arg(folder).args(["rev-parse", "--show-toplevel", "--absolute-git-dir"]))?;
        let (root, git_folder) = found.trim_end().split_once('\n').context("it has no work tree")?;
        Ok(Self { root: Path::new(root).canonicalize()?, git_folder: git_folder.into() })
    }

    /// With `tree` as its work tree.
    fn command(&self, tree: &Path) -> Command {
        let mut command = git();
        command.current_dir(tree).arg("--git-dir").arg(&self.git_folder).arg("--work-tree").arg(tree);
        command
    }

    pub(crate) fn ask(&self, arguments: &[&str]) -> Result<String> {
        Ok(output_of(self.command(&self.root).args(arguments))?.trim_end_matches('\n').into())
    }

    fn with_remedy(&self, problem: String, remedy: &str) -> anyhow::Error {
        match self.ask(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true") {
            true => anyhow!(
                "{problem}, and this clone is shallow; run `git fetch --unshallow --tags`, or give actions/checkout `fetch-depth: 0`"
            ),
            false => anyhow!("{problem}; {remedy}"),
        }
    }

    pub(crate) fn commit(&self, name: &str) -> Result<String> {
        self.ask(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
            .map_err(|_| self.with_remedy(format!("git knows no revision `{name}`"), "check its spelling, or fetch it"))
    }

    /// Where `commit` left the default branch.
    pub(crate) fn branch_point(&self, commit: &str) -> Result<String> {
        let configured = self.ask(&["config", "init.defaultBranch"]).unwrap_or_default();
        let branches =
            ["origin/HEAD", "origin/main", "origin/master", "main", "master", &configured, "trunk", "develop"];
        let remedy = "name the old revision, as in: lanebench diff HEAD~1";
        let branch = branches.iter().find(|branch| self.commit(branch).is_ok());
        let branch =
            branch.ok_or_else(|| self.with_remedy("there is no default branch, such as main".into(), remedy))?;
        // The local branch may have commits that are not pushed yet.
        let name = self.ask(&["rev-parse", "--abbrev-ref", branch]).unwrap_or_default();
        let local = name.strip_prefix("origin/").filter(|local| self.commit(local).is_ok());
        self.ask(&["merge-base", commit, branch].into_iter().chain(local).collect::<Vec<_>>())
            .map_err(|_| self.with_remedy(format!("this branch shares no commit with {branch}"), remedy))
    }

    /// The commit that the work tree is based on, marked if a tracked file differs from it.
    pub(crate) fn work_tree_base(&self) -> String {
        let is_clean =
            self.ask(&["status", "--porcelain", "--untracked-files=no"]).is_ok_and(|changes| changes.is_empty());
        self.commit("HEAD").map(|commit| commit + if is_clean { "" } else { "-modified" }).unwrap_or_default()
    }

    /// The submodule that `commit` has at `path`, unless it was never fetched.
    fn submodule(&self, commit: &str, path: &str) -> Option<Self> {
        let root = self.root.join(path);
        if root.join(".git").exists() {
            return Self::holding(&root).ok();
        }
        let entries = self
            .ask(&["config", "--blob", &format!("{commit}:.gitmodules"), "--null", "--get-regexp", "path$"])
            .ok()?;
        let key = entries.split('\0').find_map(|entry| entry.strip_suffix(path)?.strip_suffix(".path\n"))?;
        let git_folder = self.git_folder.join("modules").join(key.strip_prefix("submodule.")?);
        git_folder.exists().then(|| Self { root: self.root.clone(), git_folder })
    }

    /// Writes the files of `commit` into `folder`, submodules included.
    pub(crate) fn export(&self, commit: &str, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let index = tempfile::tempdir_in(folder)?;
        for arguments in [&["read-tree", commit][..], &["checkout-index", "--all"]] {
            let mut command = self.command(folder);
            output_of(command.args(arguments).env("GIT_INDEX_FILE", index.path().join("index")))?;
        }
        let entries = self.ask(&["ls-tree", "-r", "-z", commit])?;
        for (pinned, path) in
            entries.split('\0').filter_map(|entry| entry.strip_prefix("160000 commit ")?.split_once('\t'))
        {
            let exported =
                self.submodule(commit, path).map_or(Ok(()), |submodule| submodule.export(pinned, &folder.join(path)));
            exported.with_context(|| format!("the submodule {path} lacks its commit {pinned:.12}; fetch it there"))?;
        }
        Ok(())
    }

    /// Gives `tree` a repository of its own at `commit`, with this one's objects and names, as `git describe` needs.
    pub(crate) fn share_history(&self, commit: &str, tree: &Path) -> Result<()> {
        let private = tree.join(".git");
        let common = self.root.join(self.ask(&["rev-parse", "--git-common-dir"])?);
        let format = format!("--object-format={}", self.ask(&["rev-parse", "--show-object-format"])?);
        crate::files::remove(&private)?;
        output_of(
            git().args(["init", "--quiet", "--template=", &format]).env("GIT_DEFAULT_REF_FORMAT", "files").arg(tree),
        )?;
        fs::write(private.join("objects/info/alternates"), common.join("objects").as_os_str().as_bytes())?;
        let names = self.ask(&[
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/tags",
            "refs/remotes",
        ])?;
        fs::write(private.join("packed-refs"), names.lines().map(|name| format!("{name}\n")).collect::<String>())?;
        fs::write(private.join("HEAD"), format!("{commit}\n"))?;
        if common.join("shallow").exists() {
            fs::copy(common.join("shallow"), private.join("shallow"))?;
        }
        output_of(git().current_dir(tree).args(["read-tree", "HEAD"])).map(drop)
    }

    /// The files that the last commits up to `commit` have changed, those of the newest first.
    pub(crate) fn recent_changes(&self, commit: &str) -> Result<Vec<Vec<PathBuf>>> {
        let flags = "log -z -m --first-parent --no-renames --no-show-signature --name-only --format=%x01 -n";
        let listed = bytes_of(self.command(&self.root).args(flags.split(' ')).args([RECENT_COMMITS, commit, "--"]))?;
        let names = |commit: &[u8]| {
            commit.split(|&byte| byte == 0).map(|name| OsStr::from_bytes(name.trim_ascii_start()).into()).collect()
        };
        Ok(listed.split(|&byte| byte == 1).map(names).collect())
    }

    /// The submodules that `new`, or else the index, has at another commit than `old` has. Each comes with whether the
    /// work tree, if that is new, has yet to follow.
    pub(crate) fn moved_submodules(&self, old: &str, new: Option<&str>) -> Result<Vec<(PathBuf, bool)>> {
        let listed = match new {
            Some(new) => self.ask(&["diff-tree", "-r", "-z", "--ignore-submodules=none", old, new])?,
            None => self.ask(&["diff-index", "--cached", "-z", "--ignore-submodules=none", old])?,
        };
        let fields: Vec<&str> = listed.split('\0').collect();
        let moved = fields.chunks_exact(2).filter_map(|entry| {
            let commit = entry[0].strip_prefix(":160000 160000 ")?.split(' ').nth(1)?;
            let follows = |submodule: Self| submodule.ask(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok();
            Some((entry[1].into(), new.is_none() && !Self::holding(&self.root.join(entry[1])).is_ok_and(follows)))
        });
        Ok(moved.collect())
    }

    /// A line of descent from `good` to `bad`, both included, by first parents wherever those lead to `good`.
    pub(crate) fn line_of_descent(&self, good: &str, bad: &str) -> Result<Vec<String>> {
        let listed = self.ask(&["rev-list", "--ancestry-path", "--parents", &format!("{good}..{bad}")])?;
        let parents: HashMap<&str, &str> = listed.lines().filter_map(|line| line.split_once(' ')).collect();
        let leads_on = |parent: &&str| *parent == good || parents.contains_key(parent);
        let ancestors = std::iter::successors(Some(bad), |commit| parents.get(commit)?.split(' ').find(leads_on));
        let mut line: Vec<String> = ancestors.map(String::from).collect();
        line.reverse();
        if line[0] != good {
            let remedy = format!("start from where they part: git merge-base {good:.12} {bad:.12}");
            return Err(self.with_remedy(format!("{good:.12} is not an ancestor of {bad:.12}"), &remedy));
        }
        Ok(line)
    }

    /// The first line of a commit's message.
    pub(crate) fn subject(&self, commit: &str) -> String {
        self.ask(&["log", "-1", "--no-show-signature", "--format=%s", commit]).unwrap_or_default()
    }

    /// What `git ls-files` lists with these flags, whatever the bytes of the names.
    fn list(&self, flags: &[&str]) -> Result<Vec<PathBuf>> {
        let listed = bytes_of(self.command(&self.root).args(["ls-files", "-z"]).args(flags))?;
        Ok(listed
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| OsStr::from_bytes(name).into())
            .collect())
    }

    /// The files that `list` gives here and in each submodule, from the root.
    fn with_submodules(&self, list: &dyn Fn(&Self) -> Result<Vec<PathBuf>>) -> Result<Vec<PathBuf>> {
        let mut files = list(self)?;
        files.retain(|name| {
            self.root.join(name).symlink_metadata().is_ok_and(|file| file.is_file() || file.is_symlink())
        });
        for name in self.list(&["--cached"])? {
            let path = self.root.join(&name);
            if !path.is_symlink() && path.join(".git").exists() {
                files.extend(Self::holding(&path)?.with_submodules(list)?.iter().map(|file| name.join(file)));
            }
        }
        files.sort();
        files.dedup();
        Ok(files)
    }

    /// Those of the work tree's files that git tracks.
    pub(crate) fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        self.with_submodules(&|repository| repository.list(&["--cached"]))
    }

    /// Whether it tracks this file of the work tree, or any in this folder.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        output_of(self.command(&self.root).args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"]).arg(path))
            .is_ok()
    }

    /// Those of the work tree's files that it would offer to track.
    pub(crate) fn untracked_files(&self) -> Result<Vec<PathBuf>> {
        self.with_submodules(&|repository| repository.list(&["--others", "--exclude-standard"]))
    }

    /// Fails if the work tree lacks files that a commit of it would have.
    pub(crate) fn refuse_sparse(&self) -> Result<()> {
        let is_left_out = |entry: &PathBuf| {
            let name = entry.as_os_str().as_bytes().strip_prefix(b"S ");
            name.is_some_and(|name| self.root.join(OsStr::from_bytes(name)).symlink_metadata().is_err())
        };
        ensure!(
            !self.list(&["-t"])?.iter().any(is_left_out),
            "this is a sparse checkout, so the work tree lacks files that every commit has; commit your change, and name that commit"
        );
        Ok(())
    }
}
