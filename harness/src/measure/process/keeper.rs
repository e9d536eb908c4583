//! The keeper's own side: it starts one process, waits for it and its descendants, and reports.

use super::order::{Launch, Order, Report, Usage, receive, send};
use super::tasks::{Taken, descendants};
use crate::measure::scratch::is_scratch;
use anyhow::Result;
use lanebench_experiments::cores;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, kill_process_group, waitid};
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A grandchild that ends takes with it all of its wait that has not been read yet. So the waits are read each time
/// that the run has grown by a part in this many,
const READS_IN_A_RUN: u32 = 24;
/// but never more often or less often than this.
const READ_EVERY: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(20));
/// While they are being ended, they may still be starting others.
const KILL_EVERY: Duration = Duration::from_millis(2);

/// What the keeper's two threads share.
pub(super) struct Family {
    pub(super) first: Pid,
    awaits_children: bool,
    taken: Mutex<Taken>,
    /// The first one's wait status.
    status: Mutex<Option<i32>>,
    left_children: AtomicBool,
    is_ending: AtomicBool,
    has_lost_parent: AtomicBool,
}

impl Family {
    /// Kills them all, and any that are born meanwhile.
    pub(super) fn end(&self) {
        self.is_ending.store(true, SeqCst);
        let _ = kill_process_group(self.first, Signal::KILL);
        for thread in descendants().into_iter().filter_map(|thread| Pid::from_raw(thread as i32)) {
            let _ = kill_process(thread, Signal::KILL);
        }
    }

    /// Takes note that one of them has ended, and is reaped.
    pub(super) fn bury(&self, pid: Pid, status: i32) {
        if pid == self.first {
            *self.status.lock().expect("no holder panics") = Some(status);
            self.left_children.store(!descendants().is_empty(), SeqCst);
            if !self.awaits_children {
                self.end();
            }
        }
    }

    /// Returns when none is left.
    fn reap(&self) {
        loop {
            // Its figures last until it is reaped.
            match waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT) {
                Ok(_) => self.taken.lock().expect("no holder panics").update(&descendants()),
                Err(rustix::io::Errno::INTR) => continue,
                Err(_) => return,
            }
            if let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::empty()) {
                self.bury(pid, status.as_raw());
            }
        }
    }

    /// Reads their waits until lanebench says to stop, or is gone.
    fn attend(&self, mut line: &UnixStream) {
        let started = Instant::now();
        while !self.is_ending.load(SeqCst) {
            let _ = line.set_read_timeout(Some((started.elapsed() / READS_IN_A_RUN).clamp(READ_EVERY.0, READ_EVERY.1)));
            match line.read(&mut [0]) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    self.taken.lock().expect("no holder panics").update(&descendants());
                }
                heard => {
                    self.has_lost_parent.store(!matches!(heard, Ok(1)), SeqCst);
                    break;
                }
            }
        }
        loop {
            self.end();
            std::thread::sleep(KILL_EVERY);
        }
    }
}

fn command(launch: &Launch) -> Command {
    let mut command = Command::new(&launch.program);
    command.args(&launch.arguments).envs(launch.environment.clone()).stdin(Stdio::null()).process_group(0);
    launch.folder.iter().for_each(|folder| _ = command.current_dir(folder));
    command
}

/// Cores differ in what else they run, so every program starts on the same one, where a lone thread stays.
fn spawn_on(core: usize, command: &mut Command) -> io::Result<u32> {
    let allowed = cores::allowed();
    let others: Vec<usize> = allowed.iter().copied().filter(|&other| other != core).collect();
    cores::confine(&[core]);
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            cores::confine(&allowed);
            Ok(())
        })
    };
    let child = command.spawn();
    cores::confine(&others);
    child.map(|child| child.id())
}

/// The process's number, and whether it is traced.
fn spawn(launch: &Launch) -> io::Result<(u32, bool)> {
    #[cfg(target_os = "linux")]
    if (launch.watch.is_some() || launch.sampling.is_some())
        && let Ok(child) = super::tracer::traced(&mut command(launch), launch.watch.is_some()).spawn()
    {
        return Ok((child.id(), true));
    }
    let pid = match launch.core {
        Some(core) => spawn_on(core, &mut command(launch))?,
        None => command(launch).spawn()?.id(),
    };
    Ok((pid, false))
}

/// The CPU time of all the descendants that have been reaped, and the largest peak of memory among them.
fn children_usage() -> (f64, f64) {
    // SAFETY: zeros are a valid `rusage`, and the call writes only that.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let nanoseconds = |time: libc::timeval| time.tv_sec as f64 * 1e9 + time.tv_usec as f64 * 1e3;
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime), usage.ru_maxrss as f64 * unit)
}

/// Takes one order from the line that is its standard input.
pub(crate) fn serve() -> Result<()> {
    let line = &*Box::leak(Box::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?)));
    let Order { launch, scratch } = receive(line)?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let started = Instant::now();
    let (pid, is_traced) = match spawn(&launch) {
        Ok(spawned) => spawned,
        Err(error) => return Ok(send(line, &Err::<u32, _>(error.to_string()))?),
    };
    let _ = send(line, &Ok::<_, String>(pid));
    let family = &*Box::leak(Box::new(Family {
        first: Pid::from_raw(pid as i32).expect("it is positive"),
        awaits_children: launch.awaits_children,
        taken: Mutex::default(),
        status: Mutex::new(None),
        left_children: AtomicBool::new(false),
        is_ending: AtomicBool::new(false),
        has_lost_parent: AtomicBool::new(false),
    }));
    std::thread::spawn(|| family.attend(line));
    let trace = match launch.watch.filter(|_| is_traced) {
        #[cfg(target_os = "linux")]
        Some(watch) => Some(super::tracer::follow(family, watch)),
        _ => None,
    };
    let samples = match launch.sampling.filter(|_| is_traced) {
        #[cfg(target_os = "linux")]
        Some(sampling) => Some(super::tracer::sample(family, &sampling)),
        _ => None,
    };
    family.reap();
    let wall_ns = started.elapsed().as_nanos() as f64;
    let (cpu_ns, peak_bytes) = children_usage();
    let taken_ns = family.taken.lock().expect("no holder panics").nanoseconds.min(wall_ns);
    let usage = Usage { wall_ns, cpu_ns, taken_ns, peak_bytes, left_children: family.left_children.load(SeqCst) };
    let status = family.status.lock().expect("no holder panics").unwrap_or(libc::SIGKILL);
    if family.has_lost_parent.load(SeqCst) && is_scratch(&scratch) {
        let _ = std::fs::remove_dir_all(&scratch);
    }
    let _ = send(line, &Report { status, usage, trace, samples });
    Ok(())
}
