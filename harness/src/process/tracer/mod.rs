//! Follows a process and its descendants, and notes which files each program uses.

mod calls;
mod links;
mod ptrace;
mod sampler;

pub(super) use sampler::sample;

use super::Watch;
use super::family::Family;
use super::trace::{PathId, Step, Trace};
use calls::Deed;
use ptrace::Event;
use rustix::process::Pid;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

/// Readies a command for [`follow`] if its files are to be watched, and else for [`sample`].
pub(super) fn traced(command: &mut Command, is_watched: bool) -> &mut Command {
    ptrace::stop_at(&if is_watched { calls::numbers() } else { Vec::new() }, command)
}

/// These hold no data of anybody's, and mean something else in each process.
fn is_of_the_system(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|root| path.starts_with(root)) && !path.starts_with("/dev/shm")
}

/// Without links, although its end may not exist.
fn real_path(path: &Path) -> PathBuf {
    let within_parent = || Some(real_path(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(within_parent).unwrap_or(path.into())
}

struct Notes {
    trace: Trace,
    watch: Watch,
    /// The places of each path that has been read: as it really is, then as it was named if that differs.
    resolved: HashMap<PathBuf, Vec<PathId>>,
}

impl Notes {
    fn id(&mut self, path: &Path) -> PathId {
        self.trace.paths.get_index_of(path).unwrap_or_else(|| self.trace.paths.insert_full(path.into()).0)
    }

    fn ids(&mut self, path: &Path) -> Vec<PathId> {
        if let Some(known) = self.resolved.get(path) {
            return known.clone();
        }
        let real = real_path(path);
        let is_plain = path.components().all(|part| part != Component::ParentDir);
        let named: PathBuf = path.components().collect();
        let names = [Some(&real), Some(&named).filter(|named| is_plain && **named != real)];
        let ids: Vec<PathId> =
            names.into_iter().flatten().filter(|path| !is_of_the_system(path)).map(|path| self.id(path)).collect();
        self.resolved.insert(path.into(), ids.clone());
        ids
    }

    fn look(&mut self, step: usize, path: &Path, reads: bool) {
        let exists = path.exists();
        for id in self.ids(path) {
            let Trace { steps, inputs, missing, probed, written, .. } = &mut self.trace;
            let (of_step, of_all) = match (exists, reads) {
                (false, _) => (Some(&mut steps[step].misses), missing),
                (true, true) => (Some(&mut steps[step].reads), inputs),
                (true, false) => (None, probed),
            };
            of_step.map(|ids| ids.insert(id));
            of_all.extend((!written.contains(&id)).then_some(id));
        }
    }

    /// `path` has no links, but for its last part.
    fn change(&mut self, step: usize, path: &Path, is_whole: bool) {
        if self.watch.protects(path) {
            self.trace.trespass = Some(path.into());
        } else if !is_of_the_system(path) {
            let id = self.id(path);
            self.trace.steps[step].writes.insert(id);
            self.trace.written.insert(id);
            self.trace.replaced.extend(is_whole.then_some(id));
        }
    }

    fn note(&mut self, step: usize, deed: Deed) {
        // A call that changes a name acts on a link itself, and not on what it points to.
        let entry = |path: &Path| {
            path.parent().zip(path.file_name()).map_or(path.into(), |(folder, name)| real_path(folder).join(name))
        };
        match deed {
            Deed::Open(path, _) | Deed::Probe(path) if is_of_the_system(&path) => {}
            Deed::Probe(path) => self.look(step, &path, false),
            Deed::Open(path, flags) if flags & libc::O_TMPFILE == libc::O_TMPFILE || flags & libc::O_PATH != 0 => {
                self.look(step, &path, false);
            }
            Deed::Open(path, flags) => {
                let is_whole = flags & (libc::O_TRUNC | libc::O_EXCL) != 0;
                if flags & libc::O_ACCMODE != libc::O_WRONLY && !is_whole {
                    self.look(step, &path, true);
                }
                if flags & libc::O_ACCMODE != libc::O_RDONLY && (flags & libc::O_CREAT != 0 || path.exists()) {
                    self.change(step, &real_path(&path), is_whole);
                }
            }
            // `mkdir -p` tries to make every folder on the way.
            Deed::MakeFolder(path) if path.is_dir() => {}
            Deed::Touch(path) => {
                let real = real_path(&path);
                if self.watch.protects(&real) && real.exists() {
                    self.trace.trespass = Some(real.as_path().into());
                }
            }
            Deed::Change(path) | Deed::MakeFolder(path) => {
                self.resolved.remove(&path);
                self.change(step, &entry(&path), false);
            }
            Deed::Link { from, to, is_move } => {
                self.trace.steps.push(Step { parent: Some(step), ..Step::default() });
                let step_number = self.trace.steps.len() - 1;
                self.look(step_number, &entry(&from), true);
                self.change(step_number, &entry(&to), true);
                if is_move {
                    self.change(step, &entry(&from), false);
                }
            }
        }
    }

    /// Starts the step of a process that has just executed a program.
    fn exec(&mut self, process: Pid, parent: Option<usize>) -> usize {
        let link = |name: &str| fs::read_link(format!("/proc/{process}/{name}")).unwrap_or_default();
        let words = |name: &str| -> Vec<OsString> {
            let bytes = fs::read(format!("/proc/{process}/{name}")).unwrap_or_default();
            let words = bytes.strip_suffix(&[0]).unwrap_or(&bytes).split(|&byte| byte == 0);
            words.map(|word| OsStr::from_bytes(word).into()).collect()
        };
        let [program, folder] = ["exe", "cwd"].map(link);
        let mut step = Step {
            parent,
            program: (*program).into(),
            folder: (*folder).into(),
            arguments: words("cmdline"),
            ..Step::default()
        };
        let number = self.trace.steps.len();
        if let Some(store) = self.watch.links.as_ref().filter(|_| links::is_linker(&step.name())) {
            step.link = links::keep(&step.arguments, &folder, &store.join(format!("{}-{number}", std::process::id())));
        }
        // Another program of its name may come to stand earlier in the path, or its name may come to mean another.
        let name = PathBuf::from(&step.arguments[0]);
        let search = words("environ")
            .into_iter()
            .find_map(|word| Some(OsStr::from_bytes(word.as_bytes().strip_prefix(b"PATH=")?).to_owned()));
        let folders: Vec<PathBuf> =
            search.iter().filter(|_| name.components().count() == 1).flat_map(std::env::split_paths).collect();
        self.trace.steps.push(step);
        for candidate in
            folders.iter().chain(folders.is_empty().then_some(&folder)).map(|start| folder.join(start).join(&name))
        {
            self.look(number, &candidate, false);
            if candidate.is_file() {
                break;
            }
        }
        let ids = self.ids(&program);
        self.trace.inputs.extend(ids.into_iter().filter(|id| !self.trace.written.contains(id)));
        number
    }
}

/// Returns when the family's first process and all its descendants have ended.
pub(super) fn follow(family: &Family, watch: Watch) -> Trace {
    let mut notes = Notes { trace: Trace::default(), watch, resolved: HashMap::new() };
    let mut steps: HashMap<Pid, usize> = HashMap::new();
    // The steps that each process has started itself. Its threads and forks only share them.
    let mut executed: HashMap<Pid, Vec<usize>> = HashMap::new();
    // A newborn stops at once, and its parent tells of it. Either may be heard first, and it goes on after both.
    let mut half_born: Vec<Pid> = Vec::new();
    let mut meet = |newborn: Pid| match half_born.iter().position(|known| *known == newborn) {
        Some(place) => ptrace::resume(half_born.swap_remove(place), 0),
        None => half_born.push(newborn),
    };
    let mut has_stopped = std::collections::HashSet::new();
    while let Some((thread, event)) = ptrace::next_event() {
        let step = steps.get(&thread).copied();
        let mut signal = 0;
        match event {
            Event::Ended(status) => {
                // A program whose reader has had enough, as `head` soon has, did nothing wrong.
                let is_cut_off = libc::WIFSIGNALED(status) && libc::WTERMSIG(status) == libc::SIGPIPE;
                for step_number in executed.remove(&thread).unwrap_or_default() {
                    notes.trace.steps[step_number].has_failed = status != 0 && !is_cut_off;
                }
                steps.remove(&thread);
                has_stopped.remove(&thread);
                family.bury(thread, status);
                continue;
            }
            Event::Signal(_) if has_stopped.insert(thread) => {
                if thread != family.first {
                    meet(thread);
                    continue;
                }
                ptrace::follow_family(thread);
                steps.insert(thread, notes.exec(thread, None));
                executed.entry(thread).or_default().push(steps[&thread]);
            }
            Event::Signal(received) => signal = received,
            Event::Birth(child) => {
                steps.extend(step.map(|step| (child, step)));
                meet(child);
            }
            Event::Exec => {
                steps.insert(thread, notes.exec(thread, step));
                executed.entry(thread).or_default().push(steps[&thread]);
            }
            Event::Call(number, arguments) => {
                if let Some((step, deed)) = step.zip(calls::deed(thread, number, arguments)) {
                    notes.note(step, deed);
                }
            }
        }
        // A thread that is killed while it is stopped never makes its call.
        if notes.trace.trespass.is_some() { family.end() } else { ptrace::resume(thread, signal) }
    }
    notes.trace
}
