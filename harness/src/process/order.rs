//! What lanebench and a keeper say to each other: an order, then the process's number, then a report.

use super::samples::{Samples, Sampling};
use super::trace::Trace;
use crate::files::FilePath;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

/// A process to start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Launch {
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) folder: Option<FilePath>,
    /// Set over lanebench's own, in this order.
    pub(crate) environment: Vec<(OsString, OsString)>,
    /// Whether it lasts until all its descendants have ended. Otherwise they are ended when it ends.
    pub(crate) awaits_children: bool,
    /// Where it starts. It may use every core from its first instruction.
    pub(crate) core: Option<usize>,
    pub(crate) watch: Option<Watch>,
    pub(crate) sampling: Option<Sampling>,
}

/// Asks for a trace of the files that a process and its descendants use.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Watch {
    /// It is stopped before it changes anything in this folder,
    pub(crate) protected: FilePath,
    /// unless that lies in one of these.
    pub(crate) exempt: Vec<FilePath>,
    /// Where to keep what each linker is given, so that its link can be repeated.
    pub(crate) links: Option<FilePath>,
}

impl Watch {
    pub(crate) fn protects(&self, path: &std::path::Path) -> bool {
        path.starts_with(&self.protected) && !self.exempt.iter().any(|folder| path.starts_with(folder))
    }
}

impl Launch {
    pub(crate) fn new(program: impl AsRef<OsStr>) -> Self {
        Self { program: program.as_ref().into(), ..Self::default() }
    }

    /// A user's own command line. A lone program takes the shell's place, so that all its waits can be read at its end.
    pub(crate) fn shell(line: &str) -> Self {
        let first = line.split_whitespace().next().unwrap_or_default();
        let is_compound = line.replace(">&", "").contains([';', '&', '|', '(', '\n']);
        let is_lone = first.contains('/') && !first.contains(['=', '<', '>']) && !is_compound;
        Self::new("sh").args(["-c", &if is_lone { format!("exec {line}") } else { line.into() }])
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().into()));
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    pub(crate) fn within(self, folder: &std::path::Path) -> Self {
        Self { folder: Some(folder.into()), ..self.env("PWD", folder) }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) launch: Launch,
    /// What to remove if lanebench is killed.
    pub(super) scratch: FilePath,
}

/// What a process and its descendants took, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    pub(crate) wall_ns: f64,
    pub(crate) cpu_ns: f64,
    /// The part of the wall time in which it could have run, had other work not held its core.
    pub(crate) taken_ns: f64,
    /// The most resident memory of any one of them.
    pub(crate) peak_bytes: f64,
    /// Whether a descendant was still running when the process itself ended.
    pub(crate) left_children: bool,
}

impl Usage {
    /// The time in which it neither ran nor could have.
    pub(crate) fn slept_ns(&self) -> f64 {
        (self.wall_ns - self.cpu_ns - self.taken_ns).max(0.0)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) status: i32,
    pub(super) usage: Usage,
    pub(super) trace: Option<Trace>,
    pub(super) samples: Option<Samples>,
}

/// Each message has its length in front, so that the reader takes no byte of the next.
pub(super) fn send(mut line: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut bytes = Vec::new();
    ciborium::into_writer(message, &mut bytes).map_err(io::Error::other)?;
    line.write_all(&[&bytes.len().to_ne_bytes()[..], &bytes].concat())
}

pub(super) fn receive<M: DeserializeOwned>(mut line: &UnixStream) -> io::Result<M> {
    let mut len = [0; size_of::<usize>()];
    line.read_exact(&mut len)?;
    let mut bytes = vec![0; usize::from_ne_bytes(len)];
    line.read_exact(&mut bytes)?;
    ciborium::from_reader(&bytes[..]).map_err(io::Error::other)
}
