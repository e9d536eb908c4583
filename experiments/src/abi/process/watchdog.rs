//! Waits for a process that may never answer.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

/// A wait is counted in these, so that a suspended run does not look like a hang.
const TICK: Duration = Duration::from_millis(50);
/// A pause that is longer than this many ticks was a suspension, and counts as no more.
const LONGEST_PAUSE: u32 = 4;

/// Counts the time for which a process has kept its parent waiting.
pub struct Watchdog {
    limit: Duration,
    waited: Duration,
    last_tick: Instant,
}

impl Watchdog {
    /// One that allows this long.
    pub fn new(limit: Duration) -> Self {
        Self { limit, waited: Duration::ZERO, last_tick: Instant::now() }
    }

    /// Waits until one of `files` can be read, or for a tick at most. Says of each whether it can.
    pub fn wait(&self, files: &[BorrowedFd<'_>]) -> Vec<bool> {
        let mut polled: Vec<_> = files.iter().map(|file| PollFd::new(file, PollFlags::IN)).collect();
        let _ = poll(&mut polled, Some(&Timespec::try_from(TICK).expect("it is short")));
        polled.iter().map(|file| !file.revents().is_empty()).collect()
    }

    /// Whether another tick has passed, which it then counts.
    pub fn ticks(&mut self) -> bool {
        let pause = self.last_tick.elapsed();
        if pause >= TICK {
            self.waited += pause.min(LONGEST_PAUSE * TICK);
            self.last_tick = Instant::now();
        }
        pause >= TICK
    }

    /// How long it has waited, if that is too long.
    pub fn overdue(&self) -> Option<Duration> {
        (self.waited > self.limit).then_some(self.waited)
    }
}
