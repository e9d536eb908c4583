//! The variants of a filtered scan: their check and their timed loop.

use super::own;
use crate::abi::scan::Scanner;
use crate::parquet_io::ParquetFile;
use crate::workloads::arrays::batch::{self, Expected, Read, Sink};
use crate::workloads::arrays::generated_file;
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::BATCH_SIZE;
use crate::workloads::columns::table_scan::tuple_layouts;
use crate::workloads::peers;
use crate::{Audit, Axis, Case, Checked, Context, InputError, Refusal, Result, Role, Runner, Trial, Variant};
use bytes::Bytes;
use lanebench_kernels::column::{Chunk, ValueType};
use lanebench_kernels::filter::{self, Open, Query, Term};
use lanebench_oracle::columns::{self as oracle, Piece};
use std::cell::OnceCell;

pub(super) const OUTPUT: Axis =
    Axis::choice("output", &["arrays", "tuples"], "Arrow's arrays or Impala's tuples; the peers write only arrays");

/// The metric for the share of the rows that pass.
pub(super) const KEPT: &str = "kept_share";

/// The code of `decode-then-filter`, which takes the best tier that is allowed.
#[derive(Clone, Copy)]
struct DecodeThenFilter;

pub(super) fn variants() -> Vec<Variant> {
    let mut variants = Variant::from_registry(filter::VARIANTS);
    let summary = "the best tier's full scan, then a vector filter";
    variants.insert(1, Variant::portable("decode-then-filter", Role::Candidate, summary, DecodeThenFilter));
    variants.extend([peers::ARROW_RS.variant(), peers::POLARS.variant()]);
    variants
}

/// A query, with its columns and a file of them.
pub(super) struct Input {
    /// For each column, a piece for each row group.
    columns: Vec<Vec<Piece>>,
    selected: usize,
    terms: Vec<Term>,
    bytes: Bytes,
    file: ParquetFile,
}

fn views<'p>(pieces: impl Iterator<Item = &'p Piece>) -> Vec<Chunk<'p>> {
    pieces.map(|piece| piece.chunk.view()).collect()
}

impl Input {
    pub(super) fn new(columns: Vec<Vec<Piece>>, selected: usize, terms: Vec<Term>) -> Result<Self> {
        let typed: Vec<(ValueType, &[Piece])> =
            columns.iter().map(|groups| (groups[0].chunk.value_type, &groups[..])).collect();
        let bytes = generated_file::write(&typed).map_err(|error| InputError(error.to_string()))?;
        Ok(Self { file: ParquetFile::over(bytes.clone(), "the generated file")?, columns, selected, terms, bytes })
    }

    fn rows(&self) -> usize {
        self.columns[0].iter().map(|group| group.chunk.rows()).sum()
    }

    fn answer(&self) -> Checked<Vec<Expected>> {
        let mut kept = Vec::new();
        for group in 0..self.columns[0].len() {
            let chunks = views(self.columns.iter().map(|groups| &groups[group]));
            kept.extend(
                oracle::kept_rows(&chunks, &self.terms).ok_or_else(|| Refusal::Skipped(oracle::DAMAGED.into()))?,
            );
        }
        self.columns[..self.selected].iter().map(|groups| Expected::of(groups, |row| kept[row])).collect()
    }

    fn read_built_in(&self, open: Open, case: &Case) -> Read<'_> {
        let batch_rows = case.count(BATCH_SIZE.name);
        let sizes: Vec<usize> =
            self.columns[..self.selected].iter().map(|groups| groups[0].chunk.value_type.slot_size()).collect();
        let layouts = (case.name(OUTPUT.name) == "tuples").then(|| tuple_layouts(&sizes));
        let read_group = move |group: usize, sink: Sink<'_>| {
            let pieces =
                (0..self.columns.len()).map(|column| self.file.whole_chunk(group, column).map_err(Refusal::wrong));
            let pieces: Vec<Piece> = pieces.collect::<Checked<_>>()?;
            let query =
                Query { chunks: &views(pieces.iter()), selected: self.selected, terms: &self.terms, layouts: None };
            match &layouts {
                Some(layouts) => own::read_tuples(open, query, layouts, batch_rows, sink),
                None => own::read_arrays(open, query, batch_rows, sink),
            }
        };
        Box::new(move |sink| self.file.groups().try_for_each(|(group, _)| read_group(group, sink)))
    }

    fn open(&self, variant: &Variant, case: &Case, context: &Context) -> Checked<Read<'_>> {
        if let Some(scanner) = variant.code_as::<Scanner>() {
            if case.name(OUTPUT.name) == "tuples" {
                return Err(Refusal::Skipped("it writes only arrays".into()));
            }
            // SAFETY: the file was written here, from pages that the oracle has read.
            let scan = unsafe { scanner.open(&self.bytes, self.selected, &self.terms, case.count(ARROW_BATCH.name)) };
            return scan.map(batch::read_delivered);
        }
        let allowed = filter::DECODE_THEN_FILTER.iter().rev().filter(|tier| tier.isa() <= context.max_isa());
        let eager = variant.code_as::<DecodeThenFilter>().and(allowed.filter_map(|tier| tier.kernel()).next());
        let open = eager.or(variant.code_as()).ok_or(Refusal::Skipped("a filter needs lanebench_scan".into()))?;
        Ok(self.read_built_in(open, case))
    }

    pub(super) fn visit(&self, notes: Vec<String>, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) {
        let answer = OnceCell::new();
        let expected = || answer.get_or_init(|| self.answer());
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            let read = self.open(variant, case, context)?;
            Ok(Box::new(move |turn| {
                if turn.audit == Audit::Whole
                    && let Ok(columns) = expected()
                {
                    turn.metrics.insert(KEPT.into(), columns[0].rows() as f64 / self.rows() as f64);
                }
                batch::run(turn, &read, expected)
            }))
        };
        let period = self.rows() * self.columns.len();
        visit(Trial { notes, period, consult_oracle: &|| _ = expected(), ..Trial::new(self.rows(), &open) });
    }
}
