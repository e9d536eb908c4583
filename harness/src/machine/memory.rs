//! How much memory a worker may take.

use super::read_setting;
use std::path::Path;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// A worker's own code, stacks and libraries.
const WORKER_ADDRESS_SPACE: u64 = 128 << 20;

/// What is left under each limit of this process's control groups and their ancestors.
fn cgroup_headroom() -> Option<u64> {
    let groups = read_setting("/proc/self/cgroup")?;
    let headroom = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, limit, used) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max", "anon "),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let left = |group: &Path| {
            let read = |name: &str| read_setting(&format!("{root}{}/{name}", group.display()));
            let used = read("memory.stat")
                .and_then(|stat| stat.lines().find_map(|line| line.strip_prefix(used)?.parse().ok()));
            Some(read(limit)?.parse::<u64>().ok()?.saturating_sub(used.unwrap_or(0)))
        };
        Path::new(group).ancestors().filter_map(left).min()
    };
    groups.lines().filter_map(headroom).min()
}

/// What `ulimit -v` and `ulimit -d` leave.
fn address_space() -> u64 {
    let limit = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it writes only the structure that it is given.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    };
    limit(libc::RLIMIT_AS).min(limit(libc::RLIMIT_DATA)).saturating_sub(WORKER_ADDRESS_SPACE)
}

/// Bytes that a case may take: what is free, within every limit on this process.
pub(crate) fn available() -> usize {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    system.available_memory().min(cgroup_headroom().unwrap_or(u64::MAX)).min(address_space()) as usize
}
