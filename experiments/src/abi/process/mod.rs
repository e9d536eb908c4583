//! A process for one library. Its statics, threads, floating-point modes and crashes then reach nothing else.
//!
//! It is a fork, so it has the very pages of every input that was made before it. Parent and child take turns: one
//! asks, and waits until the other has answered.

mod child;
mod death;

pub use child::Line;
pub use death::{Blame, Death, last_words};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A wait is counted in these, so that a suspended run does not look like a hang.
const TICK: Duration = Duration::from_millis(50);
/// The end of what a library printed is kept, to explain its death.
const KEPT_BYTES: usize = 4096;

/// Each leads a process group, which holds whatever its library started.
static LIVING: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
static MOST_BYTES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Ends every process that this one started.
pub fn end_all() {
    LIVING.lock().iter().flat_map(|living| living.iter()).for_each(|&pid| _ = kill_process_group(pid, Signal::KILL));
}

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
                LIVING.lock().expect("no holder panics").push(pid);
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
            serde_json::from_slice(&line).map_err(|_| Some(Death::own("it wrote to a descriptor that is not its own")))
        });
        answer.map_err(|known| self.bury(known))
    }

    /// The next line. Without one, why it has to die, or `None` if it has.
    fn listen(&mut self, limit: Duration) -> Result<Vec<u8>, Option<Death>> {
        let mut line = Vec::new();
        let mut waited = Duration::ZERO;
        let mut last_tick = Instant::now();
        let mut first_resident = None;
        let mut is_closed = false;
        while !line.ends_with(b"\n") {
            if self.wait_for_input(is_closed) {
                let mut block = [0; 4096];
                let len = self.socket.read(&mut block).unwrap_or(0);
                line.extend(&block[..len]);
                is_closed = len == 0;
            }
            if (is_closed || last_tick.elapsed() >= TICK) && !line.ends_with(b"\n") && self.has_ended() {
                return Err(None);
            }
            if last_tick.elapsed() >= TICK {
                waited += last_tick.elapsed().min(4 * TICK);
                last_tick = Instant::now();
                let resident = self.resident_bytes();
                let growth = resident.saturating_sub(*first_resident.get_or_insert(resident));
                if resident > MOST_BYTES.load(Relaxed) || waited > limit && growth > 1 << 30 {
                    return Err(Some(Death::out_of_memory(resident)));
                } else if waited > limit {
                    return Err(Some(Death::hang(waited)));
                }
            }
        }
        Ok(line)
    }

    /// Waits a tick at most, and keeps what is printed meanwhile. Returns whether the socket can be read.
    fn wait_for_input(&mut self, is_closed: bool) -> bool {
        let socket = (!is_closed).then(|| PollFd::new(&self.socket, PollFlags::IN));
        let mut files: Vec<_> =
            socket.into_iter().chain(self.printed.iter().map(|pipe| PollFd::new(pipe, PollFlags::IN))).collect();
        let timeout = Timespec::try_from(if is_closed { TICK / 50 } else { TICK }).expect("it is short");
        let _ = poll(&mut files, Some(&timeout));
        let is_ready = |file: Option<&PollFd<'_>>| file.is_some_and(|file| !file.revents().is_empty());
        let can_read = !is_closed && is_ready(files.first());
        if is_ready(files.get(usize::from(!is_closed))) {
            let mut block = [0; 16 * KEPT_BYTES];
            let len = self.printed.as_mut().and_then(|pipe| pipe.read(&mut block).ok()).unwrap_or(0);
            self.printed.take_if(|_| len == 0);
            self.words.extend(&block[..len]);
            self.words.drain(..self.words.len().saturating_sub(KEPT_BYTES));
        }
        can_read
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
        LIVING.lock().expect("no holder panics").retain(|&pid| pid != self.pid);
        let status = rustix::process::waitpid(Some(self.pid), rustix::process::WaitOptions::empty());
        ExitStatus::from_raw(status.ok().flatten().map_or(0, |(_, status)| status.as_raw()))
    }

    fn bury(&mut self, known: Option<Death>) -> Death {
        let status = self.reap();
        self.wait_for_input(true);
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
