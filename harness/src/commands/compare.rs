//! `lanebench compare`: ratios only, because times from two machines mean nothing side by side.

use super::print;
use crate::analysis::stats::{Estimate, Verdict};
use crate::analysis::{SPEEDUP, label, mean, show_ratio};
use crate::record::{CONTROL, CellRecord, Record};
use crate::report::table::Table;
use crate::store;
use anyhow::{Result, ensure};
use indexmap::IndexSet;
use lanebench_experiments::Cell;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Two or more results folders
    #[arg(value_name = "DIR", required = true, num_args = 2..)]
    folders: Vec<PathBuf>,
}

/// One experiment in each of the folders that have it.
struct Runs<'a> {
    names: Vec<String>,
    records: Vec<&'a Record>,
    /// Each cell of any run, and what each run has for it.
    cells: Vec<(&'a Cell, Vec<Option<&'a CellRecord>>)>,
}

impl<'a> Runs<'a> {
    fn new(names: Vec<String>, records: Vec<&'a Record>) -> Self {
        // An axis that only a later release has does not keep two cells apart.
        let agree =
            |a: &Cell, b: &Cell| a.0.iter().all(|(axis, value)| b.0.get(axis).is_none_or(|other| other == value));
        let mut cells: Vec<(&Cell, Vec<Option<&CellRecord>>)> = Vec::new();
        for (run, record) in records.iter().enumerate() {
            for cell in &record.cells {
                let known = cells.iter().position(|(axes, found)| found[run].is_none() && agree(axes, &cell.axes));
                let place = known.unwrap_or_else(|| {
                    cells.push((&cell.axes, vec![None; records.len()]));
                    cells.len() - 1
                });
                cells[place].1[run] = Some(cell);
            }
        }
        Self { names, records, cells }
    }

    fn label(&self, cell: &Cell) -> String {
        let axes: Vec<&String> = cell
            .0
            .keys()
            .filter(|axis| self.cells.iter().any(|(other, _)| other.0.get(*axis) != cell.0.get(*axis)))
            .collect();
        label(cell, if axes.is_empty() { cell.0.keys().take(1).collect() } else { axes })
    }

    /// A row is its first texts, then one for each run.
    fn table(&self, title: &str, first: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Table {
        Table::new(title, first.iter().copied().chain(self.names.iter().map(String::as_str)), rows)
    }

    fn row(&self, first: &[String], text: impl Fn(usize, &Record) -> Option<String>) -> Vec<String> {
        first
            .iter()
            .cloned()
            .chain(self.records.iter().enumerate().map(|(run, record)| text(run, record).unwrap_or("missing".into())))
            .collect()
    }

    /// Whether some run's winner is clearly faster there than another run's winner.
    fn winner_changes(&self, found: &[Option<&CellRecord>]) -> bool {
        let winners: Vec<(&Record, &CellRecord, usize)> = self
            .records
            .iter()
            .zip(found)
            .filter_map(|(record, cell)| Some((*record, (*cell)?, (*cell)?.fastest(record.competitors())?)))
            .collect();
        winners.iter().any(|&(record, cell, own)| {
            winners.iter().any(|&(other, _, theirs)| {
                let rival =
                    record.variant(&other.variants[theirs].name).and_then(|rival| cell.results[rival].samples());
                rival.zip(cell.results[own].samples()).is_none_or(|(rival, own)| {
                    Estimate::of_ratios(rival, own).verdict(record.threshold) == Verdict::Faster
                })
            })
        })
    }

    fn tables(&self) -> [Table; 5] {
        type Fact = fn(&Record) -> String;
        let facts: [(&str, Fact); 4] = [
            ("CPU", |record| record.machine.cpu.clone()),
            ("commit", |record| record.build.commit.clone()),
            ("baseline", |record| record.variants[0].name.clone()),
            ("input", |record| record.input.clone().unwrap_or(format!("seed {}", record.seed))),
        ];
        let variants: IndexSet<&String> = self
            .records
            .iter()
            .flat_map(|record| &record.variants[1..])
            .map(|variant| &variant.name)
            .filter(|name| *name != CONTROL)
            .collect();
        let (shared, partial): (Vec<_>, Vec<_>) =
            self.cells.iter().partition(|(_, found)| found.iter().all(Option::is_some));
        let means = variants.iter().map(|&name| {
            self.row(std::slice::from_ref(name), |run, record| {
                Some(show_ratio(
                    mean(shared.iter().filter_map(|(_, found)| found[run]), record.variant(name)?, SPEEDUP)?.value,
                ))
            })
        });
        let changed = self.cells.iter().filter(|(_, found)| self.winner_changes(found));
        let winners = changed.map(|(cell, found)| {
            self.row(&[self.label(cell)], |run, record| {
                Some(record.variants[found[run]?.fastest(record.competitors())?].name.clone())
            })
        });
        let missing = partial
            .iter()
            .map(|(cell, found)| self.row(&[self.label(cell)], |run, _| found[run].map(|_| "measured".into())));
        let each = self.cells.iter().flat_map(|cell| variants.iter().map(move |&name| (cell, name))).map(
            |((cell, found), name)| {
                self.row(&[self.label(cell), name.clone()], |run, record| {
                    let (cell, variant) = (found[run]?, record.variant(name)?);
                    Some(cell.estimate(variant, SPEEDUP).map_or(cell.results[variant].status().into(), |speedup| {
                        format!("{} ({:.2}–{:.2})", show_ratio(speedup.value), speedup.low, speedup.high)
                    }))
                })
            },
        );
        [
            self.table(
                "Runs",
                &[""],
                facts.map(|(fact, text)| self.row(&[fact.into()], |_, record| Some(text(record)))),
            ),
            self.table(
                &format!("Speedup, as a geometric mean over the {} cells that all have", shared.len()),
                &["Variant"],
                means,
            ),
            self.table("Changed winners", &["Cell"], winners),
            self.table("Missing cells", &["Cell"], missing),
            self.table("Speedup in each cell", &["Cell", "Variant"], each),
        ]
    }
}

pub(crate) fn execute(arguments: &Arguments) -> Result<()> {
    let loaded = arguments.folders.iter().map(|folder| store::load_all(folder)).collect::<Result<Vec<_>>>()?;
    let experiments: IndexSet<&str> = loaded.iter().flatten().map(|(_, record)| record.name()).collect();
    ensure!(experiments.len() < loaded.iter().map(Vec::len).sum(), "these folders have no experiment in common");
    for experiment in experiments {
        print(format!("== {experiment} =="))?;
        let (mut names, mut records) = (Vec::new(), Vec::new());
        for (folder, found) in arguments.folders.iter().zip(&loaded) {
            match found.iter().find(|(_, record)| record.name() == experiment) {
                Some((_, record)) => _ = (names.push(folder.display().to_string()), records.push(record)),
                None => print(format!("missing from {}", folder.display()))?,
            }
        }
        if records.len() > 1 {
            Runs::new(names, records).tables().iter().try_for_each(|table| {
                if table.rows.is_empty() { print(format!("{}: none\n", table.title)) } else { print(table) }
            })?;
        }
    }
    Ok(())
}
