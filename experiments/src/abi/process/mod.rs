//! A process for one library. Its statics, threads, floating-point modes and crashes then reach nothing else.
//!
//! It is a fork, so it has the very pages of every input that was made before it. Parent and child take turns: one
//! asks, and waits until the other has answered.

mod allocator;
mod child;
mod death;
mod watchdog;

pub use allocator::NotingAllocator;
pub use child::Line;
pub use death::{Blame, Death, last_words};
pub use watchdog::Watchdog;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A process that has closed its line is about to end, and is looked at this often.
const LAST_MOMENTS: Duration = Duration::from_millis(1);
/// The end of what a library printed is kept, to explain its death.
const KEPT_BYTES: usize = 4096;

static MOST_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// A process that holds more memory than this is ended, before the system ends something else.
pub fn limit_memory(bytes: usize) {
    MOST_BYTES.store(bytes, Relaxed);
}

/// The parent's end. Dropping it ends the process.
pub struct Process {
    pid: Pid,
    socket: UnixStream,
    printed: Option<PipeReader>,
    words: Vec<u8>,
    death: Option<Death>,
}

impl Process {
    /// Runs `body` in a copy of this process.
    ///
    /// # Safety
    /// No other thread may hold a lock that `body` takes, since the copy has only this thread.
    pub unsafe fn start(body: impl FnOnce(Line)) -> io::Result<Self> {
        let (socket, other_end) = UnixStream::pair()?;
        let (printed, printer) = io::pipe()?;
        // SAFETY: the caller's promise.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop((socket, printed));
                child::live(other_end, printer, body)
            }
            pid => {
                let pid = Pid::from_raw(pid).expect("it is positive");
                // The child does this too; whichever comes first makes the group.
                let _ = rustix::process::setpgid(Some(pid), Some(pid));
                Ok(Self { pid, socket, printed: Some(printed), words: Vec::new(), death: None })
            }
        }
    }

    /// Stops all its threads and children, or lets them go on.
    pub fn set_frozen(&self, is_frozen: bool) {
        if self.death.is_none() {
            let _ = kill_process_group(self.pid, if is_frozen { Signal::STOP } else { Signal::CONT });
        }
    }

    /// Sends a question, and waits for the answer for at most `limit`.
    pub fn ask<A: DeserializeOwned>(&mut self, question: &impl Serialize, limit: Duration) -> Result<A, Death> {
        if let Some(death) = &self.death {
            return Err(death.clone());
        }
        // If it is dead already, listening finds out why.
        let _ = self.socket.write_all((serde_json::to_string(question).expect("plain data") + "\n").as_bytes());
        let answer = self.listen(limit).and_then(|line| {
            serde_json::from_slice(&line)
                .map_err(|_| Some(Death::by_its_code("it wrote to a descriptor that is not its own")))
        });
        answer.map_err(|known| self.bury(known))
    }

    /// The next line. Without one, why it has to die, or `None` if it has.
    fn listen(&mut self, limit: Duration) -> Result<Vec<u8>, Option<Death>> {
        let mut line = Vec::new();
        let mut watchdog = Watchdog::new(limit);
        let mut first_resident = None;
        let mut is_closed = false;
        while !line.ends_with(b"\n") {
            if is_closed {
                std::thread::sleep(LAST_MOMENTS);
            } else if self.wait_for_input(&watchdog) {
                let mut block = [0; 4096];
                let len = self.socket.read(&mut block).unwrap_or(0);
                line.extend(&block[..len]);
                is_closed = len == 0;
            }
            let has_ticked = watchdog.ticks();
            if (is_closed || has_ticked) && !line.ends_with(b"\n") && self.has_ended() {
                return Err(None);
            }
            if has_ticked {
                let resident = self.resident_bytes();
                let growth = resident.saturating_sub(*first_resident.get_or_insert(resident));
                if resident > MOST_BYTES.load(Relaxed) || watchdog.overdue().is_some() && growth > 1 << 30 {
                    return Err(Some(Death::out_of_memory(resident)));
                } else if let Some(waited) = watchdog.overdue() {
                    return Err(Some(Death::hang(waited)));
                }
            }
        }
        Ok(line)
    }

    /// Waits a tick at most, and keeps what is printed meanwhile. Returns whether the socket can be read.
    fn wait_for_input(&mut self, watchdog: &Watchdog) -> bool {
        let files: Vec<_> = [self.socket.as_fd()].into_iter().chain(self.printed.iter().map(AsFd::as_fd)).collect();
        let ready = watchdog.wait(&files);
        if ready.get(1) == Some(&true) {
            let mut block = [0; 16 * KEPT_BYTES];
            let len = self.printed.as_mut().and_then(|pipe| pipe.read(&mut block).ok()).unwrap_or(0);
            self.printed.take_if(|_| len == 0);
            self.words.extend(&block[..len]);
            self.words.drain(..self.words.len().saturating_sub(KEPT_BYTES));
        }
        ready[0]
    }

    /// It is not reaped, so its group's number stays its own.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(waitid(WaitId::Pid(self.pid), options), Ok(None))
    }

    fn resident_bytes(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
        field.and_then(|kibibytes| kibibytes.trim().parse::<usize>().ok()).unwrap_or(0) << 10
    }

    fn reap(&self) -> ExitStatus {
        let _ = kill_process_group(self.pid, Signal::KILL);
        // Its library may have left the group.
        let _ = rustix::process::kill_process(self.pid, Signal::KILL);
        let status = rustix::process::waitpid(Some(self.pid), rustix::process::WaitOptions::empty());
        ExitStatus::from_raw(status.ok().flatten().map_or(0, |(_, status)| status.as_raw()))
    }

    fn bury(&mut self, known: Option<Death>) -> Death {
        let status = self.reap();
        self.wait_for_input(&Watchdog::new(Duration::ZERO));
        self.death.insert(known.unwrap_or_else(|| Death::of(status, &last_words(&self.words)))).clone()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.death.is_none() {
            self.reap();
        }
    }
}
