//! The keeper's own side: it starts one process, waits for it and its descendants, and reports.

use super::family::{Family, Remains};
use super::order::{Launch, Order, Report, Usage, receive, send};
use super::scratch::is_scratch;
use super::tracer;
use anyhow::Result;
use lanebench_experiments::cores;
use rustix::process::Pid;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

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
    if (launch.watch.is_some() || launch.sampling.is_some())
        && let Ok(child) = tracer::traced(&mut command(launch), launch.watch.is_some()).spawn()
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
    (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime), usage.ru_maxrss as f64 * 1024.0)
}

/// Takes one order from the line that is its standard input.
pub(crate) fn serve() -> Result<()> {
    let line = &*Box::leak(Box::new(UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?)));
    let Order { launch, scratch } = receive(line)?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let started = Instant::now();
    let (pid, is_traced) = match spawn(&launch) {
        Ok(spawned) => spawned,
        Err(error) => return Ok(send(line, &Err::<u32, _>(error.to_string()))?),
    };
    let _ = send(line, &Ok::<_, String>(pid));
    let first = Pid::from_raw(pid as i32).expect("it is positive");
    let family = &*Box::leak(Box::new(Family::new(first, launch.awaits_children)));
    std::thread::spawn(|| family.attend(line));
    let trace = launch.watch.filter(|_| is_traced).map(|watch| tracer::follow(family, watch));
    let samples = launch.sampling.filter(|_| is_traced).map(|sampling| tracer::sample(family, &sampling));
    family.reap();
    let wall_ns = started.elapsed().as_nanos() as f64;
    let (cpu_ns, peak_bytes) = children_usage();
    let Remains { status, taken_ns, left_children, has_lost_parent } = family.remains();
    let usage = Usage { wall_ns, cpu_ns, taken_ns: taken_ns.min(wall_ns), peak_bytes, left_children };
    if has_lost_parent && is_scratch(&scratch) {
        let _ = std::fs::remove_dir_all(&scratch);
    }
    let _ = send(line, &Report { status, usage, trace, samples });
    Ok(())
}
