//! Chooses a worker's core.
//!
//! A worker first confines itself to the fast cores and makes its input, during which the scheduler
//! moves it to an idle one. Then it stays where it is. So two runs at once take different cores.

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

/// The cores that this thread may use.
pub fn allowed() -> Vec<usize> {
    let Ok(set) = sched_getaffinity(None) else { return Vec::new() };
    (0..CpuSet::MAX_CPU).filter(|&core| set.is_set(core)).collect()
}

/// Keeps this thread on `cores`, and returns whether that worked.
pub fn confine(cores: &[usize]) -> bool {
    let mut set = CpuSet::new();
    cores.iter().for_each(|&core| set.set(core));
    sched_setaffinity(None, &set).is_ok()
}

/// Does `work` on as many of `cores` as it has threads, or where this thread is if it has one. What it starts stays there.
pub fn for_threads<T>(threads: usize, cores: &[usize], work: impl FnOnce() -> T) -> T {
    if threads == 1 {
        return work();
    }
    let before = allowed();
    confine(&cores[..threads.min(cores.len())]);
    let result = work();
    confine(&before);
    result
}

/// Those of `cores` within a tenth of the fastest, by each measure that the system gives.
pub fn fast(mut cores: Vec<usize>) -> Vec<usize> {
    for measure in ["cpu_capacity", "cpufreq/cpuinfo_max_freq"] {
        let speed = |core: usize| {
            std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{core}/{measure}"))
                .ok()?
                .trim()
                .parse::<u64>()
                .ok()
        };
        let best = cores.iter().filter_map(|&core| speed(core)).max().unwrap_or(0);
        cores.retain(|&core| speed(core).is_none_or(|speed| speed * 10 >= best * 9));
    }
    cores
}

/// Keeps this thread on the core that it is on, and returns that.
pub fn stay() -> Option<usize> {
    // SAFETY: it takes no argument. (That of rustix reads the vDSO, which valgrind hides.)
    usize::try_from(unsafe { libc::sched_getcpu() }).ok().filter(|&core| confine(&[core]))
}
