//! The contract between a workload and the harness.

use crate::abi::Interface;
use crate::contract::{self, Contract};
use crate::parquet_io::{ParquetTable, table};
use crate::{Axis, Case, Context, Result, Trial, Variant};

/// What a workload takes from the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reads {
    /// It generates its input.
    Nothing,
    /// [`Context::input`] as one file of any kind, if it is given.
    AnyFile,
    /// [`Context::input`] as a Parquet table.
    Table,
    /// That, and [`Context::build`] as another.
    TwoTables,
}

/// Inputs, an oracle and variants for one family of kernels.
pub trait Workload {
    /// Its name in experiment files.
    fn name(&self) -> &'static str;

    /// What a time is divided by.
    fn item(&self) -> &str {
        "row"
    }

    /// All that it can vary.
    fn axes(&self) -> Vec<Axis>;

    /// Its built-in variants, the default baseline first.
    fn variants(&self) -> Vec<Variant>;

    /// Whether a built-in variant does the same work whatever value the axis has, so that one timing serves for all.
    fn ignores(&self, _variant: &str, _axis: &str) -> bool {
        false
    }

    /// The part of `lanebench.h` that a user's kernel for it implements, if it takes any.
    fn interface(&self) -> Option<Interface> {
        None
    }

    /// Lines for the `[axes]` of a new kernel's experiment: a few cases that take seconds.
    fn starter_axes(&self) -> &'static [&'static str] {
        &[]
    }

    /// The names of the figures that it counts.
    fn metrics(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether some of its files are written by the engines.
    fn has_writers(&self) -> bool {
        self.axes().iter().any(|axis| axis.name == "writer" && axis.offers("pyarrow"))
    }

    /// Which of the user's files it reads.
    fn reads(&self) -> Reads {
        Reads::Nothing
    }

    /// Tells the user's input from any other, without reading it whole. `None` if it reads none.
    fn identify_input(&self, context: &Context) -> Result<Option<String>> {
        (self.reads() == Reads::Table).then(|| ParquetTable::open(&context.input)?.identify(&context.input)).transpose()
    }

    /// Changes when the user's input does. It is asked after each worker, so it must be quick.
    fn stamp_input(&self, context: &Context) -> Result<u64> {
        if self.reads() == Reads::Table { table::stamp(&context.input) } else { Ok(0) }
    }

    /// What the input offers for a discovered axis.
    fn discover(&self, _axis: &str, _context: &Context) -> Result<Discovered> {
        Ok(Discovered::default())
    }

    /// Fails if the user's input for these cases is damaged, so that a run stops before any timing.
    fn check_input(&self, _cases: &[&Case], _context: &Context) -> Result<()> {
        Ok(())
    }

    /// An upper estimate of the bytes that a case needs with this many variants.
    fn memory(&self, case: &Case, variants: usize) -> usize;

    /// The examples on which a loaded kernel is checked before it is timed on any of `cases`.
    fn contract(&self, _cases: &[Case], context: &Context) -> Result<Box<dyn Contract + '_>> {
        Ok(contract::of_interface(self.interface().expect("it takes kernels"), context.seed))
    }

    /// Makes the case's input and calls `visit` once.
    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()>;
}

/// The values of an axis that come from the input.
#[derive(Clone, Debug, Default)]
pub struct Discovered {
    /// Those that a user may name.
    pub names: Vec<String>,
    /// Those that are swept where an experiment names none.
    pub swept: Vec<String>,
    /// What a reader should know of that choice.
    pub note: Option<String>,
}
