//! Why a process ended, in words, and whose fault that was.

use lanebench_oracle::OUT_OF_MEMORY;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

/// Exit codes by which a child tells what a library did to it.
pub(super) const HIT_A_GUARD: i32 = 116;
pub(super) const LOST_ITS_LINE: i32 = 117;
pub(super) const THREAD_ENDED: i32 = 118;

/// Whose fault a death was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// That of the code in the process.
    Code,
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
    pub(super) fn by_its_code(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), blame: Blame::Code }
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
            (_, Some(HIT_A_GUARD)) => return Self::by_its_code(format!("{words} (a guard page stopped it)")),
            (Some(libc::SIGSEGV), _) => "it crashed with a segmentation fault (SIGSEGV)".into(),
            (Some(libc::SIGBUS), _) => "it crashed with a bus error (SIGBUS)".into(),
            (Some(libc::SIGILL), _) => "it crashed on an illegal instruction (SIGILL)".into(),
            (Some(libc::SIGFPE), _) => "it crashed on an arithmetic fault, such as a division by zero (SIGFPE)".into(),
            (Some(libc::SIGABRT), _) => {
                "it aborted (SIGABRT), as a failed assertion or an uncaught exception does".into()
            }
            (_, Some(OUT_OF_MEMORY)) => "it ran out of memory".into(),
            (Some(signal), _) => format!("it crashed with signal {signal}"),
            (_, Some(LOST_ITS_LINE)) => "it closed descriptors that are not its own".into(),
            (_, Some(THREAD_ENDED)) => "it ended its caller's thread, as pthread_exit does".into(),
            (_, code) => format!("it ended the process with exit code {}", code.unwrap_or(0)),
        };
        let blame = match status.signal() {
            None if status.code() == Some(OUT_OF_MEMORY) => Blame::Memory,
            Some(libc::SIGILL) => Blame::Instruction,
            _ => Blame::Code,
        };
        Self { cause: if words.is_empty() { what } else { format!("{what}: {}", words.trim_end_matches('.')) }, blame }
    }
}
