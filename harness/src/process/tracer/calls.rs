//! What each system call that names a file is about to do with it.

use super::ptrace::{read_memory, read_path};
use rustix::process::Pid;
use std::ffi::c_long;
use std::path::PathBuf;

/// Its paths are absolute, and may lead through links.
pub(super) enum Deed {
    Open(PathBuf, i32),
    /// Asks about it, or enters it.
    Probe(PathBuf),
    /// Makes, removes or shortens it, without opening it.
    Change(PathBuf),
    MakeFolder(PathBuf),
    /// Changes its mode, its owner or its time.
    Touch(PathBuf),
    /// Gives the first's bytes the second name too, or instead.
    Link {
        from: PathBuf,
        to: PathBuf,
        is_move: bool,
    },
}

/// Which arguments of a call name a file: that with the descriptor of the folder to start from, if there is one, and
/// that with the path.
type Name = (Option<usize>, usize);

#[derive(Clone, Copy)]
enum Shape {
    /// With the argument that holds the flags.
    Open(Name, usize),
    /// The same, where that argument points to them.
    OpenHow(Name, usize),
    #[cfg(target_arch = "x86_64")]
    Create(Name),
    Probe(Name),
    Change(Name),
    MakeFolder(Name),
    Touch(Name),
    /// The same, for the open file in the first argument.
    TouchOpen,
    Link(Name, Name),
    Move(Name, Name),
}

const PLAIN: Name = (None, 0);
const AT: Name = (Some(0), 1);

/// It has this number on every architecture.
const FCHMODAT2: c_long = 452;

const CALLS: &[(c_long, Shape)] = &[
    (libc::SYS_openat, Shape::Open(AT, 2)),
    (libc::SYS_openat2, Shape::OpenHow(AT, 2)),
    (libc::SYS_newfstatat, Shape::Probe(AT)),
    (libc::SYS_statx, Shape::Probe(AT)),
    (libc::SYS_faccessat, Shape::Probe(AT)),
    (libc::SYS_faccessat2, Shape::Probe(AT)),
    (libc::SYS_chdir, Shape::Probe(PLAIN)),
    (libc::SYS_mkdirat, Shape::MakeFolder(AT)),
    (libc::SYS_mknodat, Shape::Change(AT)),
    (libc::SYS_fchmodat, Shape::Touch(AT)),
    (FCHMODAT2, Shape::Touch(AT)),
    (libc::SYS_fchownat, Shape::Touch(AT)),
    (libc::SYS_utimensat, Shape::Touch(AT)),
    (libc::SYS_setxattr, Shape::Touch(PLAIN)),
    (libc::SYS_fchmod, Shape::TouchOpen),
    (libc::SYS_fchown, Shape::TouchOpen),
    (libc::SYS_unlinkat, Shape::Change(AT)),
    (libc::SYS_truncate, Shape::Change(PLAIN)),
    (libc::SYS_symlinkat, Shape::Change((Some(1), 2))),
    (libc::SYS_linkat, Shape::Link(AT, (Some(2), 3))),
    (libc::SYS_renameat, Shape::Move(AT, (Some(2), 3))),
    (libc::SYS_renameat2, Shape::Move(AT, (Some(2), 3))),
];

/// The older forms, which later architectures do without.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Shape)] = &[
    (libc::SYS_open, Shape::Open(PLAIN, 1)),
    (libc::SYS_creat, Shape::Create(PLAIN)),
    (libc::SYS_stat, Shape::Probe(PLAIN)),
    (libc::SYS_lstat, Shape::Probe(PLAIN)),
    (libc::SYS_access, Shape::Probe(PLAIN)),
    (libc::SYS_mkdir, Shape::MakeFolder(PLAIN)),
    (libc::SYS_chmod, Shape::Touch(PLAIN)),
    (libc::SYS_chown, Shape::Touch(PLAIN)),
    (libc::SYS_utime, Shape::Touch(PLAIN)),
    (libc::SYS_utimes, Shape::Touch(PLAIN)),
    (libc::SYS_rmdir, Shape::Change(PLAIN)),
    (libc::SYS_unlink, Shape::Change(PLAIN)),
    (libc::SYS_symlink, Shape::Change((None, 1))),
    (libc::SYS_link, Shape::Link(PLAIN, (None, 1))),
    (libc::SYS_rename, Shape::Move(PLAIN, (None, 1))),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Shape)] = &[];

pub(super) fn numbers() -> Vec<c_long> {
    CALLS.iter().chain(OLDER_CALLS).map(|(number, _)| *number).collect()
}

/// `None` for a call that only asks about a descriptor.
pub(super) fn deed(thread: Pid, number: c_long, arguments: [u64; 6]) -> Option<Deed> {
    let path = |(folder, name): Name| {
        let path = read_path(thread, arguments[name]).filter(|path| !path.as_os_str().is_empty())?;
        let start = match folder.map(|folder| arguments[folder] as i32) {
            _ if path.is_absolute() => return Some(path),
            None | Some(libc::AT_FDCWD) => "cwd".into(),
            Some(descriptor) => format!("fd/{descriptor}"),
        };
        Some(std::fs::read_link(format!("/proc/{thread}/{start}")).ok()?.join(path))
    };
    let open_file = || std::fs::read_link(format!("/proc/{thread}/fd/{}", arguments[0] as i32)).ok();
    Some(match CALLS.iter().chain(OLDER_CALLS).find(|(known, _)| *known == number)?.1 {
        Shape::Open(name, flags) => Deed::Open(path(name)?, arguments[flags] as i32),
        Shape::OpenHow(name, how) => {
            let mut flags = [0; 8];
            read_memory(thread, arguments[how], &mut flags).then_some(())?;
            Deed::Open(path(name)?, u64::from_ne_bytes(flags) as i32)
        }
        #[cfg(target_arch = "x86_64")]
        Shape::Create(name) => Deed::Open(path(name)?, libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC),
        Shape::Probe(name) => Deed::Probe(path(name)?),
        Shape::Change(name) => Deed::Change(path(name)?),
        Shape::MakeFolder(name) => Deed::MakeFolder(path(name)?),
        Shape::Touch(name) => Deed::Touch(path(name).or_else(open_file)?),
        Shape::TouchOpen => Deed::Touch(open_file()?),
        Shape::Link(from, to) => Deed::Link { from: path(from)?, to: path(to)?, is_move: false },
        Shape::Move(from, to) => Deed::Link { from: path(from)?, to: path(to)?, is_move: true },
    })
}
