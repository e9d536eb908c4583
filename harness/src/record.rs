//! The record: all that a run measured. Summaries, charts and reports are functions of it alone.

use crate::machine::{Build, Machine};
use anyhow::{Context, Result, bail, ensure};
use lanebench_experiments::{Cell, Definition, Metrics, Role};
use serde::{Deserialize, Serialize};

pub(crate) const FORMAT_VERSION: u64 = 1;

/// The name under which the baseline runs against itself.
pub(crate) const CONTROL: &str = "control";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) format_version: u64,
    pub(crate) command: String,
    pub(crate) seed: u64,
    pub(crate) quick: bool,
    pub(crate) max_isa: String,
    /// The least difference that a verdict calls faster or slower.
    pub(crate) threshold: f64,
    /// The input file's name, size and a digest of its end.
    pub(crate) input: Option<String>,
    /// This part, from 1, and how many parts.
    pub(crate) shard: Option<(usize, usize)>,
    /// The cells of the whole sweep.
    pub(crate) total_cells: usize,
    pub(crate) item: String,
    pub(crate) machine: Machine,
    pub(crate) build: Build,
    pub(crate) definition: Definition,
    pub(crate) metrics: Vec<String>,
    /// The baseline, the control, then the others.
    pub(crate) variants: Vec<VariantRecord>,
    pub(crate) cells: Vec<CellRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VariantRecord {
    pub(crate) name: String,
    pub(crate) role: Role,
    /// Its place in the workload's registry, which fixes its colour.
    pub(crate) style: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CellRecord {
    pub(crate) index: usize,
    pub(crate) axes: Cell,
    pub(crate) items: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
    /// One for each of the record's variants, in their order.
    pub(crate) results: Vec<Measured>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub(crate) enum Measured {
    Ok {
        /// One run's time in each round.
        samples_ns: Vec<u64>,
        #[serde(default, skip_serializing_if = "Metrics::is_empty")]
        metrics: Metrics,
    },
    Skipped {
        reason: String,
    },
    Wrong {
        reason: String,
    },
}

impl Measured {
    pub(crate) fn samples(&self) -> Option<&[u64]> {
        if let Self::Ok { samples_ns, .. } = self { Some(samples_ns) } else { None }
    }

    pub(crate) fn status(&self) -> &'static str {
        match self {
            Self::Ok { .. } => "ok",
            Self::Skipped { .. } => "skipped",
            Self::Wrong { .. } => "wrong",
        }
    }

    pub(crate) fn reason(&self) -> Option<&str> {
        if let Self::Skipped { reason } | Self::Wrong { reason } = self { Some(reason) } else { None }
    }
}

impl Record {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let version = serde_json::from_str::<Versioned>(text).context("it is not a lanebench record")?.format_version;
        if version != FORMAT_VERSION {
            bail!(
                "it has format version {version}, and this lanebench reads up to version {FORMAT_VERSION}; upgrade lanebench"
            );
        }
        let record: Self = serde_json::from_str(text)?;
        record.check()?;
        Ok(record)
    }

    /// What the analysis relies on, so that an edited record gives an error and no panic.
    pub(crate) fn check(&self) -> Result<()> {
        self.definition.check_file_names()?;
        ensure!(self.variants.len() >= 2 && self.threshold >= 0.0, "it lacks its baseline, control or threshold");
        for cell in &self.cells {
            let mut timed = cell.results.iter().filter_map(Measured::samples);
            let rounds = timed.clone().next().map(<[u64]>::len);
            let is_paired = timed.all(|samples| {
                Some(samples.len()) == rounds && !samples.is_empty() && !samples.contains(&0) && cell.items > 0
            });
            let has_axes = cell.axes.0.keys().eq(self.cells[0].axes.0.keys());
            ensure!(
                is_paired && has_axes && cell.results.len() == self.variants.len(),
                "cell {} is incomplete",
                cell.index
            );
        }
        Ok(())
    }

    /// A line per cell: small, and readable in a diff.
    pub(crate) fn to_json(&self) -> Result<String> {
        let cells = self.cells.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        let header = serde_json::to_string(&self.header())?;
        Ok(format!("{}\n{}\n]}}\n", header.trim_end_matches("]}"), cells.join(",\n")))
    }

    pub(crate) fn header(&self) -> Self {
        Self { cells: Vec::new(), ..self.clone() }
    }

    pub(crate) fn name(&self) -> &str {
        &self.definition.name
    }

    pub(crate) fn variant(&self, name: &str) -> Option<usize> {
        self.variants.iter().position(|variant| variant.name == name)
    }

    /// What keeps two records from being parts of one sweep, if anything does.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let settings = |record: &Self| (record.quick, record.max_isa.clone(), record.threshold, record.total_cells);
        [
            (self.machine.has_cpu_of(&other.machine), "CPU"),
            (self.build.has_source_of(&other.build), "build"),
            (self.definition == other.definition && self.variants == other.variants, "definition"),
            (self.seed == other.seed, "seed"),
            (self.input == other.input, "input file"),
            (settings(self) == settings(other), "choice of --quick, --max-isa or --threshold"),
        ]
        .into_iter()
        .find_map(|(is_same, what)| (!is_same).then_some(what))
    }
}
