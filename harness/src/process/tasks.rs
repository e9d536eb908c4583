//! A keeper's descendants, as `/proc` shows them.

use std::collections::HashMap;
use std::fs;

/// A thread's nanoseconds on a core, and those for which it has waited for one.
pub(crate) fn schedule(thread: u32) -> Option<[f64; 2]> {
    let text = fs::read_to_string(format!("/proc/{thread}/schedstat")).ok()?;
    let mut figures = text.split(' ').map(|figure| figure.parse().ok());
    Some([figures.next()??, figures.next()??])
}

/// Every thread of every descendant of this process.
pub(super) fn descendants() -> Vec<u32> {
    let mut processes = vec![std::process::id()];
    let mut threads = Vec::new();
    while let Some(process) = processes.pop() {
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            processes.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
            let number = thread.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
            threads.extend(number.filter(|_| process != std::process::id()));
        }
    }
    threads
}

/// Adds up the time that other work on the machine takes from some threads.
#[derive(Default)]
pub(super) struct Taken {
    seen: HashMap<u32, [f64; 2]>,
    pub(super) nanoseconds: f64,
}

impl Taken {
    /// A thread also waits behind its own siblings, which is the program's doing. So only as much of a wait counts as
    /// their running cannot explain.
    pub(super) fn update(&mut self, threads: &[u32]) {
        let mut step = |&thread: &u32| {
            let now = schedule(thread)?;
            let before = self.seen.insert(thread, now).unwrap_or_default();
            Some([now[0] - before[0], now[1] - before[1]])
        };
        let steps: Vec<[f64; 2]> = threads.iter().filter_map(&mut step).collect();
        let all_ran: f64 = steps.iter().map(|[ran, _]| ran).sum();
        self.nanoseconds += steps.iter().map(|[ran, queued]| queued - (all_ran - ran)).fold(0.0, f64::max);
    }
}
