//! Any program, timed whole. What it prints and how it ends must be the same at both revisions.

use super::Turn;
use super::child::{Ended, Launcher};
use crate::plan::project::{Program, shell};
use anyhow::bail;
use lanebench_experiments::{Checked, Refusal};
use lanebench_stopwatch::children_time;
use sha2::{Digest, Sha256};
use std::cell::RefCell;
use std::io::{BufRead, BufReader};
use std::process::ExitStatus;

/// What a run leaves to compare.
#[derive(PartialEq)]
pub(super) struct Result {
    status: ExitStatus,
    bytes: usize,
    digest: Vec<u8>,
}

fn result_of(ended: &Ended) -> std::io::Result<Result> {
    let mut reader = BufReader::new(&ended.stdout);
    let mut digest = Sha256::new();
    let mut bytes = 0;
    while let block @ [_, ..] = reader.fill_buf()? {
        let len = block.len();
        digest.update(block);
        reader.consume(len);
        bytes += len;
    }
    Ok(Result { status: ended.status, bytes, digest: digest.finalize().to_vec() })
}

/// The first run of old, which is not timed, and which every other must agree with.
fn first_run(old: &Program, launcher: &Launcher<'_>) -> anyhow::Result<Result> {
    let ended = launcher.run(&mut shell(&old.name, &old.folder))?;
    match ended.as_ref().map_err(Refusal::clone).map(|ended| (ended, result_of(ended))) {
        // A program may end with a failure and still do its work, as grep does; one that prints nothing has not.
        Ok((ended, Ok(result))) if ended.status.success() || result.bytes > 0 && ended.status.code().is_some() => {
            Ok(result)
        }
        Ok((ended, _)) => bail!("the command fails at the old revision ({}): {}", ended.status, ended.words),
        Err(Refusal::Wrong(cause) | Refusal::Skipped(cause)) => bail!("the command fails at the old revision: {cause}"),
    }
}

pub(super) fn turn(
    program: &Program,
    old: &Program,
    is_new: bool,
    expected: &RefCell<Option<Result>>,
    launcher: &Launcher<'_>,
) -> anyhow::Result<Checked<Turn>> {
    let expected = &mut *expected.borrow_mut();
    let expected = match expected {
        Some(expected) => expected,
        None => expected.insert(first_run(old, launcher)?),
    };
    let cpu_before = children_time();
    let ended = match launcher.run(&mut shell(&program.name, &program.folder))? {
        Ok(ended) => ended,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let cpu = children_time() - cpu_before;
    let result = result_of(&ended)?;
    Ok(if result == *expected {
        Ok(Turn {
            time: ended.wall_ns,
            cpu: Some(cpu.max(1.0)),
            queued: if cpu > ended.wall_ns { 0.0 } else { ended.queued },
        })
    } else if !is_new {
        bail!(
            "the command prints something else each time, so it cannot be checked; leave out times and paths, or send them to stderr"
        )
    } else if result.status != expected.status {
        Err(Refusal::Wrong(
            format!("it ends with {}, and old with {}. {}", result.status, expected.status, ended.words)
                .trim_end_matches([' ', '.'])
                .into(),
        ))
    } else {
        Err(Refusal::Wrong(format!(
            "its standard output differs from that of old: {} bytes against {}",
            result.bytes, expected.bytes
        )))
    })
}
