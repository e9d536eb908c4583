//! Gives each case of a sweep a fresh worker when it is asked to.

use super::launch::{Ending, launch};
use super::rounds::Rounds;
use super::worker::protocol::{Answer, Job, Task};
use super::{Keep, Request, Source};
use crate::judge::sampling::is_hard_to_settle;
use crate::plan::Sweep;
use crate::privacy::without_secrets;
use crate::record::{CaseRecord, Measured, Record};
use anyhow::{Result, bail};
use lanebench_experiments::Refusal;
use lanebench_experiments::abi::process::Blame;
use std::time::Instant;

const QUICK_ROUNDS: Rounds = Rounds { least: 3, most: 25, seconds: 0.06 };
const FULL_ROUNDS: Rounds = Rounds { least: 5, most: 41, seconds: 0.2 };

/// For a close call. The median of a few rounds follows one burst of noise, and more workers make up for that slowly.
const LONG_ROUNDS: Rounds = Rounds { least: 11, most: 101, seconds: 0.25 };

fn rounds(record: &Record, pass: usize) -> Rounds {
    match record.quick {
        _ if is_hard_to_settle(record, pass) => LONG_ROUNDS,
        true => QUICK_ROUNDS,
        false => FULL_ROUNDS,
    }
}

impl Sweep<'_> {
    /// Launches workers until one survives. Each death rules out a built-in variant.
    pub(crate) fn answer(&self, mut job: Job, deadline: Option<Instant>) -> Result<Answer> {
        loop {
            let name = self.header.name();
            match launch(&job, self.scratch, &[], deadline)? {
                Ending::Answered(answer) => return Ok(*answer),
                Ending::Refused(cause) => bail!("{name}: {cause}"),
                Ending::Died(death, None) => {
                    bail!("{name}: the workload's generator or reference failed: {}", death.cause)
                }
                Ending::Died(death, Some(variant)) => {
                    self.hung.borrow_mut().extend((death.blame == Blame::Hang).then_some(variant));
                    job.variants[variant].refused = Some(Refusal::Wrong(death.cause));
                }
            }
        }
    }
}

impl Source for Sweep<'_> {
    fn header(&self) -> &Record {
        &self.header
    }

    fn measure(&self, requests: &[Request], deadline: Option<Instant>, keep: Keep<'_>) -> Result<()> {
        for request in requests {
            let mut job = self.job(request.index, request.pass, Task::Time(rounds(&self.header, request.pass)));
            for (place, (variant, known)) in job.variants.iter_mut().zip(&request.refused).enumerate() {
                let hung = self
                    .hung
                    .borrow()
                    .contains(&place)
                    .then(|| "it hung in another case, and was not run again".into());
                variant.refused = known.clone().or(variant.refused.take()).or(hung.map(Refusal::Wrong));
            }
            let answer = self.answer(job, deadline);
            self.check_stamp()?;
            let mut answer = answer?;
            for result in &mut answer.case.results {
                // It may hold a kernel's last words.
                if let Measured::Wrong { reason } = result {
                    *reason = without_secrets(reason);
                }
            }
            self.hung.borrow_mut().extend(answer.hung);
            keep(CaseRecord { index: request.index, ..answer.case })?;
        }
        Ok(())
    }
}
