//! Why a process ended, in words, and whose fault that was.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// Exit codes by which a child tells what a library did to it.
pub(super) const LOST_ITS_LINE: i32 = 117;
pub(super) const THREAD_ENDED: i32 = 118;

/// Whose fault a death was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// That of the code in the process.
    Own,
    /// The same, and it took the whole time limit.
    Hang,
    /// It asked for more memory than it could get.
    Memory,
    /// It ran an instruction that the CPU, or its simulator, lacks.
    Instruction,
    /// A person or the system ended it, which says nothing of the code.
    Outside,
}

/// The end of a process.
#[derive(Clone, Debug)]
pub struct Death {
    /// What happened, as a sentence that starts with "it".
    pub cause: String,
    /// Whose fault it was.
    pub blame: Blame,
}

/// The end of what a process printed, without the folders of any path.
pub fn last_words(printed: &[u8]) -> String {
    let text = String::from_utf8_lossy(printed);
    let is_news = |line: &&str| {
        !line.is_empty() && !line.starts_with("note: ") && !line.starts_with("fatal runtime error: failed to init")
    };
    let lines: Vec<&str> = text.lines().map(str::trim).filter(is_news).collect();
    // A fault's own line says it all; a panic or an exception takes two.
    let wanted = if lines.last().is_some_and(|line| line.starts_with("it ")) { 1 } else { 2 };
    let words = lines[lines.len().saturating_sub(wanted)..].iter().flat_map(|line| line.split(' '));
    let portable = words.map(|word| if word.starts_with('/') { word.rsplit('/').next().unwrap_or(word) } else { word });
    portable.collect::<Vec<_>>().join(" ").chars().take(300).collect()
}

impl Death {
    pub(super) fn own(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), blame: Blame::Own }
    }

    /// One that was ended after this long.
    pub fn hang(waited: Duration) -> Self {
        let seconds = waited.as_secs_f64();
        let cause =
            format!("it hung: timed out after {seconds:.0} s, as an endless loop does; --timeout allows longer");
        Self { cause, blame: Blame::Hang }
    }

    pub(super) fn out_of_memory(bytes: usize) -> Self {
        let gibibytes = bytes as f64 / f64::from(1 << 30);
        Self { cause: format!("it exhausts memory: it was stopped at {gibibytes:.1} GiB"), blame: Blame::Hang }
    }

    /// One that ended by itself, having printed `words`.
    pub fn of(status: ExitStatus, words: &str) -> Self {
        // This is what Rust's allocator prints before it aborts.
        let lacks_memory = words.contains("memory allocation of");
        let what = match (status.signal(), status.code()) {
            (Some(signal @ (libc::SIGINT | libc::SIGTERM | libc::SIGHUP | libc::SIGQUIT | libc::SIGKILL)), _) => {
                let hint = if signal == libc::SIGKILL { ", perhaps for lack of memory" } else { "" };
                return Self {
                    cause: format!("it was ended from outside by signal {signal}{hint}"),
                    blame: Blame::Outside,
                };
            }
            (Some(libc::SIGXCPU), _) => {
                return Self { cause: "it reached the limit of `ulimit -t`".into(), blame: Blame::Outside };
            }
            (Some(libc::SIGSEGV | libc::SIGBUS), _) if words.starts_with("it ") => {
                return Self::own(format!("{words} (a guard page stopped it)"));
            }
            (Some(libc::SIGSEGV), _) => "it crashed with a segmentation fault (SIGSEGV)".into(),
            (Some(libc::SIGBUS), _) => "it crashed with a bus error (SIGBUS)".into(),
            (Some(libc::SIGILL), _) => "it crashed on an illegal instruction (SIGILL)".into(),
            (Some(libc::SIGFPE), _) => "it crashed on an arithmetic fault, such as a division by zero (SIGFPE)".into(),
            (Some(libc::SIGABRT), _) if lacks_memory => "it ran out of memory".into(),
            (Some(libc::SIGABRT), _) if words.contains("terminat") => "it threw an exception".into(),
            (Some(libc::SIGABRT), _) => "it aborted (SIGABRT)".into(),
            (Some(signal), _) => format!("it crashed with signal {signal}"),
            (_, Some(LOST_ITS_LINE)) => "it closed descriptors that are not its own".into(),
            (_, Some(THREAD_ENDED)) => "it ended its caller's thread, as pthread_exit does".into(),
            (_, code) => format!("it ended the process with exit code {}", code.unwrap_or(0)),
        };
        let blame = match status.signal() {
            Some(libc::SIGABRT) if lacks_memory => Blame::Memory,
            Some(libc::SIGILL) => Blame::Instruction,
            _ => Blame::Own,
        };
        Self { cause: if words.is_empty() { what } else { format!("{what}: {}", words.trim_end_matches('.')) }, blame }
    }
}
