//! One experiment, cell by cell, each on disk as it finishes.

use crate::machine::{Build, Machine, available_memory};
use crate::measure::{Effort, measure};
use crate::record::{CONTROL, CellRecord, FORMAT_VERSION, Record, VariantRecord};
use crate::store::Journal;
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use lanebench_experiments::{Cell, Context, Entrant, Isa, Plan, Refusal, Role};

/// How to run, whatever the experiment.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) context: Context,
    pub(crate) quick: bool,
    pub(crate) max_isa: Isa,
    pub(crate) threshold: f64,
    pub(crate) shard: Option<(usize, usize)>,
}

/// Pins this thread to the last core that the process may use, and returns them all.
pub(crate) fn pin_thread() -> Vec<usize> {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    cores.last().map(|&core| core_affinity::set_for_current(core));
    cores.iter().map(|core| core.id).collect()
}

/// A sweep that has passed every check that needs no timing.
pub(crate) struct Sweep {
    plan: Plan,
    settings: Settings,
    /// The baseline twice, then the others.
    entrants: Vec<Entrant>,
    pub(crate) header: Record,
}

impl Sweep {
    pub(crate) fn new(plan: Plan, settings: Settings, command: String, input: Option<String>) -> Result<Self> {
        let mut entrants = plan.entrants.clone();
        entrants.insert(1, Entrant { role: Role::Control, ..entrants[0].clone() });
        let registry = plan.workload.entrants();
        let variant = |entrant: &Entrant| VariantRecord {
            name: if entrant.role == Role::Control { CONTROL } else { entrant.name }.into(),
            role: entrant.role,
            style: registry.iter().position(|listed| listed.name == entrant.name).unwrap_or(0),
        };
        let header = Record {
            format_version: FORMAT_VERSION,
            command,
            seed: settings.context.seed,
            quick: settings.quick,
            max_isa: settings.max_isa.name().into(),
            threshold: settings.threshold,
            input,
            shard: settings.shard,
            total_cells: plan.cells.len(),
            item: plan.workload.item().into(),
            machine: Machine::detect(),
            build: Build::current()?,
            definition: plan.definition.clone(),
            metrics: plan.workload.metrics().iter().map(|&metric| metric.into()).collect(),
            variants: entrants.iter().map(variant).collect(),
            cells: Vec::new(),
        };
        let sweep = Self { plan, settings, entrants, header };
        let available = available_memory();
        for (_, cell) in sweep.cells() {
            let (needed, gibibytes) = (sweep.plan.workload.memory(cell, sweep.entrants.len()), |bytes: usize| {
                bytes as f64 / f64::from(1 << 30)
            });
            ensure!(
                needed <= available,
                "{}: the cell {} may need {:.1} GiB of memory, and {:.1} GiB is free; choose smaller values with --set, or fewer --variants",
                sweep.header.name(),
                crate::analysis::label(cell, cell.0.keys()),
                gibibytes(needed),
                gibibytes(available)
            );
            sweep.plan.workload.check(cell, &sweep.settings.context)?;
        }
        Ok(sweep)
    }

    /// This shard's cells, dealt out in turn so that each shard gets some of the slow ones.
    fn cells(&self) -> impl Iterator<Item = (usize, &Cell)> {
        let (shard, shards) = self.settings.shard.unwrap_or((1, 1));
        self.plan.cells.iter().enumerate().skip(shard - 1).step_by(shards)
    }

    fn run_cell(&self, index: usize, cell: &Cell) -> Result<CellRecord> {
        let mut record = CellRecord { index, axes: cell.clone(), items: 0, notes: Vec::new(), results: Vec::new() };
        self.plan.workload.prepare(cell, &self.settings.context, &mut |trial| {
            let enter = |entrant: &Entrant| match entrant.isa {
                isa if !isa.is_supported() => Err(Refusal::Skipped(format!("this CPU lacks {}", isa.name()))),
                isa if isa > self.settings.max_isa => {
                    Err(Refusal::Skipped(format!("needs {}, above --max-isa", isa.name())))
                }
                _ => (trial.enter)(entrant.name),
            };
            record.results = measure(self.entrants.iter().map(enter).collect(), Effort::new(self.settings.quick));
            (record.items, record.notes) = (trial.items, trial.notes);
        })?;
        Ok(record)
    }

    pub(crate) fn run(&self, mut journal: Journal) -> Result<Record> {
        let open: Vec<(usize, &Cell)> = self.cells().filter(|(index, _)| !journal.has_cell(*index)).collect();
        // It draws only when told to, between cells, and only on a terminal.
        let progress = ProgressBar::new(open.len() as u64)
            .with_style(ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} cells, {eta} left")?);
        progress.set_message(self.header.name().to_string());
        for (index, cell) in open {
            journal.append(self.run_cell(index, cell)?)?;
            progress.inc(1);
        }
        progress.finish_and_clear();
        journal.finish()
    }
}
