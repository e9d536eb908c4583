//! How lanebench measures: sweep, verify, time, record, report.
//!
//! The stable interface is the command line and its files, which `notes/commands.md` describes.

mod cli;
mod commands;
mod explain;
mod files;
mod judge;
mod machine;
mod measure;
mod note;
mod plan;
mod privacy;
mod process;
mod project;
mod record;
mod report;
mod store;
mod text;

use clap::Parser;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

/// Runs the command line. Exit codes: 0 done; 1 a wrong result or a failed gate; 2 bad usage or input;
/// 3 a gate that could not tell.
pub fn main() -> ExitCode {
    extern "C" fn ignore(_: libc::c_int) {}
    // A write past `ulimit -f` is then an error with a message, and no silent death. Children do not inherit a handler.
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGXFSZ, ignore as *const () as libc::sighandler_t) };
    // The reader turns a library's panic on a damaged file into an error, which is reported as any other.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !lanebench_scan::is_guarded() {
            report(panic);
        }
    }));
    match cli::Cli::parse().command.execute() {
        Ok(commands::Exit::Done) => ExitCode::SUCCESS,
        Ok(commands::Exit::Failed) => ExitCode::from(1),
        Ok(commands::Exit::Undecided) => ExitCode::from(3),
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            tell(&format!("error: {error:#}"));
            ExitCode::from(2)
        }
    }
}

/// A line on stderr. A closed stderr must not end a sweep.
fn tell(message: &str) {
    let _ = writeln!(std::io::stderr(), "{}", message.lines().map(text::printable).collect::<Vec<_>>().join("\n"));
}
