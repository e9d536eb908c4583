//! A process and all its descendants, as their keeper waits for them and ends them.

use super::tasks::{Taken, descendants};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, kill_process_group, waitid};
use std::io::{ErrorKind, Read};
use std::os::unix::net::UnixStream;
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

/// What is known of a family once all of it has ended.
pub(super) struct Remains {
    pub(super) status: i32,
    pub(super) taken_ns: f64,
    pub(super) left_children: bool,
    pub(super) has_lost_parent: bool,
}

impl Family {
    pub(super) fn new(first: Pid, awaits_children: bool) -> Self {
        let (taken, status, left_children, is_ending, has_lost_parent) = Default::default();
        Self { first, awaits_children, taken, status, left_children, is_ending, has_lost_parent }
    }

    pub(super) fn remains(&self) -> Remains {
        Remains {
            status: self.status.lock().expect("no holder panics").unwrap_or(libc::SIGKILL),
            taken_ns: self.taken.lock().expect("no holder panics").nanoseconds,
            left_children: self.left_children.load(SeqCst),
            has_lost_parent: self.has_lost_parent.load(SeqCst),
        }
    }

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
    pub(super) fn reap(&self) {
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
    pub(super) fn attend(&self, mut line: &UnixStream) {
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
