//! Engines as they ship. Each runs in a Python process of its own, behind the protocol in `peers/engines.py`.

use crate::{Checked, Context, InputError, Refusal, Result, Turn, cores};
use arrow_ipc::reader::StreamReader;
use lanebench_scan::arrow_array::RecordBatch;
use lanebench_scan::predicate::syntax::Condition;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

const SCRIPT: &str = include_str!("../peers/engines.py");

/// What `pip` installs for them all.
pub const WHEELS: [&str; 5] = ["polars", "duckdb", "datafusion", "chdb-core", "pyarrow"];

/// The script, with these arguments.
pub fn script(python: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(python);
    // Python would otherwise import from the current folder, where a user may well have a folder named `duckdb`.
    command
        .args(["-c", &format!("import sys; sys.path.remove('')\n{SCRIPT}")])
        .args(arguments)
        .env_remove("PYTHONSAFEPATH");
    // A worker tunes its own allocator. An engine gets the one that it ships with.
    let tuning = std::env::vars_os().map(|(name, _)| name).filter(|name| name.to_string_lossy().starts_with("MALLOC_"));
    tuning.for_each(|name| _ = command.env_remove(name));
    command
}

/// Has pyarrow, Polars or DuckDB write a Parquet file anew, with its own defaults but for the codec.
pub(crate) fn rewrite(python: &Path, writer: &str, codec: &str, [source, target]: [&Path; 2]) -> Result<()> {
    let output = script(python, &["write", writer, codec]).arg(source).arg(target).output();
    let failure = output.map_or_else(
        |error| Some(error.to_string()),
        |output| (!output.status.success()).then(|| crate::abi::process::last_words(&output.stderr)),
    );
    failure.map_or(Ok(()), |cause| Err(InputError(format!("{writer} cannot write the table: {cause}"))))
}

/// The code of a variant that is an engine: its name in the script.
#[derive(Clone, Copy)]
pub(crate) struct Engine(pub(crate) &'static str);

/// SELECT some columns FROM the files WHERE a condition holds.
#[derive(Serialize)]
pub(crate) struct EngineQuery<'a> {
    pub(crate) paths: &'a [PathBuf],
    /// The parts of each column's path.
    pub(crate) select: Vec<Vec<String>>,
    pub(crate) condition: Option<Condition>,
    pub(crate) threads: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Reply {
    Done(usize),
    Failed(String),
}

/// An engine that is ready to run one query. It is stopped between its turns, so that it cannot slow the others.
pub(crate) struct Running {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Running {
    /// The first worker of a case tries the engine's settings, and the others take the one that was fastest.
    pub(crate) fn start(Engine(name): Engine, query: &EngineQuery<'_>, context: &Context) -> Checked<Self> {
        let python = context.python.as_ref().ok_or(Refusal::Skipped("there is no Python with the engines".into()))?;
        let mut command = script(python, &["serve", name]);
        let spawn = || command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut child = cores::for_threads(query.threads, &context.cores, spawn)
            .map_err(|error| Refusal::Skipped(error.to_string()))?;
        let mut engine = Self { replies: BufReader::new(child.stdout.take().expect("it is piped")), child };
        let open = json!({ "open": query });
        engine.ask(&open)?;
        let mut refusal = None;
        let choose = || {
            engine
                .ask(&json!({ "choose": null }))
                .map(|best| vec![best as u8])
                .map_err(|cause| InputError(refusal.insert(cause).to_string()))
        };
        let best = context.cached(&crate::workloads::context::name_for(&format!("{name}{open}")), choose);
        engine.ask(&json!({ "use": best.map_err(|error| refusal.unwrap_or(Refusal::Skipped(error.0)))?[0] }))?;
        engine.signal(Signal::STOP);
        Ok(engine)
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process(Pid::from_child(&self.child), signal);
    }

    fn ask(&mut self, request: &serde_json::Value) -> Checked<usize> {
        let mut line = String::new();
        // If it is dead, there is no reply.
        let _ = self.child.stdin.as_mut().expect("it is piped").write_all(format!("{request}\n").as_bytes());
        match self.replies.read_line(&mut line).ok().and_then(|_| serde_json::from_str(&line).ok()) {
            Some(Reply::Done(number)) => Ok(number),
            Some(Reply::Failed(cause)) => Err(Refusal::Skipped(format!("it cannot run the query: {cause}"))),
            None => Err(Refusal::Skipped("its process ended".into())),
        }
    }

    fn wake(&mut self) -> Checked<()> {
        self.signal(Signal::CONT);
        self.ask(&json!({ "wake": null })).map(drop)
    }

    /// Runs the query, and drops the result. Waking and stopping the engine are not timed.
    pub(crate) fn run(&mut self, turn: &mut Turn<'_>) -> Checked<()> {
        turn.untimed(|| self.wake())?;
        self.ask(&json!({ "run": null }))?;
        turn.untimed(|| self.signal(Signal::STOP));
        Ok(())
    }

    /// Runs it for its result.
    pub(crate) fn result(&mut self) -> Checked<Vec<RecordBatch>> {
        let file = tempfile::NamedTempFile::new().map_err(|error| Refusal::Skipped(error.to_string()))?;
        self.wake()?;
        self.ask(&json!({ "save": file.path() }))?;
        self.signal(Signal::STOP);
        StreamReader::try_new_buffered(file, None).and_then(Iterator::collect).map_err(Refusal::wrong)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
