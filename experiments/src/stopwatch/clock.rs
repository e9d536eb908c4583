//! What a sample costs. A variant pays for its threads, its children and its waiting, and never for time that the
//! machine took from it.

use crate::Stopwatch;
use rustix::process::{WaitId, WaitIdOptions, waitid};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::ffi::c_int;
use std::sync::LazyLock;
use std::time::Instant;

/// Clocks that are read one after another differ by less than this.
const SLACK_NS: f64 = 10e3;

/// The nanoseconds for which this thread has run. The process's own clock turns coarse under `ulimit -t`.
pub fn thread_time() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// The CPU time of this process or of its ended children, and how often they chose to wait.
fn usage(who: c_int) -> (f64, i64) {
    // SAFETY: zeros are a valid `rusage`, and the call writes only that.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage
    };
    let nanoseconds = |time: libc::timeval| time.tv_sec as f64 * 1e9 + time.tv_usec as f64 * 1e3;
    (nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime), usage.ru_nvcsw)
}

fn since(start: Instant) -> f64 {
    start.elapsed().as_nanos() as f64
}

/// What reading the wall clock adds to each timed stretch.
pub(super) static READING_NS: LazyLock<f64> =
    LazyLock::new(|| (0..100).map(|_| since(Instant::now())).fold(f64::MAX, f64::min));

/// A field of the scheduler's figures: nanoseconds on a core, then those spent waiting for one.
fn scheduled(task: &str, field: usize) -> f64 {
    let figures = std::fs::read_to_string(format!("/proc/{task}/schedstat")).unwrap_or_default();
    figures.split(' ').nth(field).and_then(|figure| figure.parse().ok()).unwrap_or(0.0)
}

fn threads() -> impl Iterator<Item = std::path::PathBuf> {
    std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten().map(|thread| thread.path())
}

/// Whether this process has another thread or a child. It is for a process that holds one kernel.
pub fn has_helpers() -> bool {
    let any_child = waitid(WaitId::All, WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT);
    any_child.is_ok() || threads().count() > 1
}

/// The CPU time of its children, ended or not.
fn children_time() -> f64 {
    let lists: String = threads().filter_map(|thread| std::fs::read_to_string(thread.join("children")).ok()).collect();
    let tasks =
        lists.split_whitespace().flat_map(|child| std::fs::read_dir(format!("/proc/{child}/task"))).flatten().flatten();
    usage(libc::RUSAGE_CHILDREN).0 + tasks.map(|task| scheduled(&task.file_name().to_string_lossy(), 0)).sum::<f64>()
}

/// In nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    /// What the variant is charged.
    pub time: f64,
    /// What it and its helpers spent on cores.
    pub cpu: f64,
    /// What the machine took from it meanwhile.
    pub taken: f64,
    /// Whether it had threads or children.
    pub had_helpers: bool,
}

/// What the clocks say of the timed stretches of one sample.
#[derive(Clone, Copy, Default)]
struct Readings {
    wall: f64,
    /// The part of `wall` in which the calling thread did not run.
    off_cpu: f64,
    /// The time for which it could have, had a core been free.
    queued: f64,
    chose_to_wait: bool,
    helpers_cpu: f64,
    has_helpers: bool,
}

impl From<Readings> for Cost {
    fn from(readings: Readings) -> Self {
        let taken = match readings {
            // Its own helpers may be what it was queued behind.
            Readings { has_helpers: true, .. } => 0.0,
            Readings { chose_to_wait: true, .. } => readings.off_cpu.min(readings.queued),
            _ => readings.off_cpu,
        };
        let cpu = readings.wall - readings.off_cpu + readings.helpers_cpu;
        Self { time: readings.wall - taken, cpu, taken, had_helpers: readings.has_helpers }
    }
}

pub(crate) struct Clock {
    /// Whether the variant is known to have threads or children.
    has_helpers: bool,
    children: f64,
    queued: f64,
    process: (f64, i64),
    thread: f64,
    started: Instant,
    /// When the pause began, by the wall clock and the thread's.
    pause: (Instant, f64),
    paused: f64,
    off_cpu_in_pauses: f64,
    stretches: usize,
}

impl Clock {
    pub(crate) fn start(has_helpers: bool) -> Self {
        LazyLock::force(&READING_NS);
        // The fields are read in this order, the slowest first.
        Self {
            has_helpers,
            paused: 0.0,
            off_cpu_in_pauses: 0.0,
            stretches: 1,
            children: if has_helpers { children_time() } else { usage(libc::RUSAGE_CHILDREN).0 },
            queued: scheduled("thread-self", 1),
            process: usage(libc::RUSAGE_SELF),
            pause: (Instant::now(), 0.0),
            thread: thread_time(),
            started: Instant::now(),
        }
    }

    pub(crate) fn stop(self) -> Cost {
        let span = since(self.started);
        let thread = thread_time() - self.thread;
        let (process, waits) = usage(libc::RUSAGE_SELF);
        let children = if self.has_helpers { children_time() } else { usage(libc::RUSAGE_CHILDREN).0 };
        let helpers_cpu = process - self.process.0 - thread + children - self.children;
        let helped = helpers_cpu > 5.0 * SLACK_NS + 0.01 * span;
        let wall = (span - self.paused - self.stretches as f64 * *READING_NS).max(1.0);
        let off_cpu = span - thread - self.off_cpu_in_pauses;
        Cost::from(Readings {
            wall,
            off_cpu: if off_cpu > SLACK_NS { off_cpu.min(wall - 1.0) } else { 0.0 },
            queued: scheduled("thread-self", 1) - self.queued,
            chose_to_wait: waits > self.process.1,
            // Threads that spin between calls would not in a program that kept them busy.
            helpers_cpu: if helped {
                helpers_cpu.min(
                    wall * std::thread::available_parallelism().map_or(1, usize::from).saturating_sub(1).max(1) as f64,
                )
            } else {
                0.0
            },
            has_helpers: self.has_helpers || helped,
        })
    }
}

/// Does `work`, and says what it cost.
pub fn cost_of<T>(work: impl FnOnce() -> T) -> (T, Cost) {
    let clock = Clock::start(false);
    (work(), clock.stop())
}

impl Stopwatch for Clock {
    fn pause(&mut self) {
        self.pause = (Instant::now(), thread_time());
    }

    fn resume(&mut self) {
        let on_cpu = thread_time() - self.pause.1;
        let wall = since(self.pause.0);
        self.paused += wall;
        self.off_cpu_in_pauses += if wall - on_cpu > SLACK_NS { wall - on_cpu } else { 0.0 };
        self.stretches += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_pays_for_waiting_and_helpers_and_not_for_the_machine() {
        let preempted = Readings { wall: 10.0, off_cpu: 6.0, queued: 2.0, ..Readings::default() };
        let asleep = Readings { chose_to_wait: true, ..preempted };
        let helped = Readings { has_helpers: true, helpers_cpu: 9.0, ..asleep };
        let costs = [preempted, asleep, helped].map(Cost::from).map(|cost| (cost.time, cost.cpu));
        assert_eq!(costs, [(4.0, 4.0), (8.0, 4.0), (10.0, 13.0)]);
    }
}
