//! The one loop: the judge says what is needed, a source measures it, and the journal keeps it.

use crate::judge::sampling::{self, Order};
use crate::measure::{Request, SampleSource};
use crate::process::OutOfTime;
use crate::record::{CaseRecord, Record, WorkerRecord};
use crate::report;
use crate::store::{Claimed, Journal};
use anyhow::Result;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

/// Where there is no terminal for a bar, a line tells the progress this often.
const LINE_EVERY: Duration = Duration::from_secs(30);

/// The bar draws only when told to, between workers.
struct Progress {
    bar: ProgressBar,
    last_line: Instant,
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Progress {
    fn new(records: &[Record]) -> Result<Self> {
        let done: usize = records.iter().flat_map(|record| &record.cases).map(|case| case.workers.len()).sum();
        let bar =
            ProgressBar::new(records.iter().map(sampling::first_workers).sum::<usize>().saturating_sub(done) as u64);
        Ok(Self {
            bar: bar.with_style(ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} processes, {eta} left")?),
            last_line: Instant::now(),
        })
    }

    fn expect(&self, workers: usize) {
        self.bar.set_length(self.bar.length().unwrap_or(0).max(self.bar.position() + workers as u64));
    }

    fn step(&mut self) {
        self.bar.inc(1);
        if self.bar.is_hidden() && self.last_line.elapsed() > LINE_EVERY {
            self.last_line = Instant::now();
            let done = self.bar.position();
            let all = self.bar.length().unwrap_or(0);
            crate::tell(&format!(
                "{}: {done} of {all} processes, {} left",
                self.bar.message(),
                HumanDuration(self.bar.eta())
            ));
        }
    }
}

/// Says which workers are needed next, as [`sampling::next`] does.
pub(super) type Next<'n> = &'n dyn Fn(&[&Record]) -> Vec<Vec<Order>>;

/// Takes all sources through their passes together, so that one case's workers are spread over the run.
fn sample(
    sources: &[&dyn SampleSource],
    records: &mut [Record],
    journals: &mut [Journal],
    deadline: Option<Instant>,
    next: Next<'_>,
) -> Result<()> {
    let mut progress = Progress::new(records)?;
    loop {
        let orders = next(&records.iter().collect::<Vec<_>>());
        if orders.iter().all(Vec::is_empty) {
            return Ok(());
        }
        progress
            .expect(records.iter().zip(&orders).map(|(record, orders)| sampling::workers_ahead(record, orders)).sum());
        for (place, orders) in orders.iter().enumerate().filter(|(_, orders)| !orders.is_empty()) {
            let record = &mut records[place];
            progress.bar.set_message(format!(
                "{}, {}",
                record.name(),
                match &orders[0] {
                    Order { is_confirming: true, .. } => "the best choices afresh",
                    Order { is_further: true, .. } => "where the answer is open",
                    Order { index, .. } if *index >= record.total_cases => "inside each crossover",
                    _ => "every case",
                }
            ));
            let requests: Vec<Request> = orders.iter().map(|order| Request::new(record, order)).collect();
            let by_index: HashMap<usize, &Order> = orders.iter().map(|order| (order.index, order)).collect();
            let mut started = Instant::now();
            sources[place].measure(&requests, deadline, &mut |parts: Vec<CaseRecord>| {
                let elapsed = std::mem::replace(&mut started, Instant::now()).elapsed();
                let seconds = (elapsed / parts.len() as u32).as_millis() as f64 / 1e3;
                for mut part in parts {
                    let Order { is_further, is_confirming, ref only, .. } = *by_index[&part.index];
                    let worker = &mut part.workers[0];
                    *worker = WorkerRecord { is_further, is_confirming, only: only.clone(), seconds, ..*worker };
                    journals.get_mut(place).map_or(Ok(()), |journal| journal.append(&part))?;
                    record.absorb(part);
                    progress.step();
                }
                Ok(())
            })?;
        }
    }
}

/// Keeps the results in memory alone.
pub(super) fn run_in_memory(sources: &[&dyn SampleSource]) -> Result<Vec<Record>> {
    let mut records: Vec<Record> = sources.iter().map(|source| source.header().clone()).collect();
    sample(sources, &mut records, &mut [], None, &sampling::next).map(|()| records)
}

/// Runs into the folder `out`. Every folder is claimed first, so that a conflict stops the run before any timing.
pub(super) fn run_into(
    out: &Path,
    sources: &[&dyn SampleSource],
    resume: bool,
    time_limit: Option<Duration>,
    next: Next<'_>,
) -> Result<Vec<Record>> {
    let has_built_in = |source: &&dyn SampleSource| {
        source
            .header()
            .variants
            .iter()
            .any(|variant| variant.kernel.is_none() && variant.name != lanebench_experiments::CONTROL)
    };
    if cfg!(debug_assertions) && sources.iter().any(has_built_in) {
        crate::tell("warning: this is a debug build, and its times mean nothing; use --release");
    }
    report::claim_index(out)?;
    let folders = sources.iter().map(|source| Claimed::new(out, source.header().name())).collect::<Result<Vec<_>>>()?;
    let earlier = sources
        .iter()
        .zip(&folders)
        .map(|(source, folder)| if resume { folder.resumable(source.header()) } else { Ok(None) });
    let earlier = earlier.collect::<Result<Vec<_>>>()?;
    let mut journals = Vec::new();
    let mut records = Vec::new();
    for ((source, folder), earlier) in sources.iter().zip(&folders).zip(earlier) {
        // What is to be decided, and how it is shown, may change from one sitting to the next.
        let Record { proposed, project, definition, command, .. } = source.header().clone();
        let resumed = earlier.map(|record| Record {
            merged_from: None,
            is_cut_short: false,
            proposed,
            project,
            definition,
            command,
            ..record
        });
        let (journal, record) = folder.journal(source.header(), resumed)?;
        journals.push(journal);
        records.push(record);
    }
    match sample(sources, &mut records, &mut journals, time_limit.map(|limit| Instant::now() + limit), next) {
        Err(error) if error.is::<OutOfTime>() => records.iter_mut().for_each(|record| record.is_cut_short = true),
        sampled => sampled?,
    }
    for ((journal, record), folder) in journals.into_iter().zip(&records).zip(&folders) {
        journal.finish(record)?;
        report::write_files(record, &folder.folder)?;
    }
    report::write_index(out).map(|()| records)
}
