//! The variants of a filtered scan: their check and their timed loop.

use super::own::{self, Request};
use crate::abi::scan::{FileQuery, Scanner};
use crate::filtering::lazy::Workspace;
use crate::parquet_io::ParquetFile;
use crate::parquet_io::stored::StoredChunk;
use crate::workloads::arrays::batch::{self, Expected, Read};
use crate::workloads::arrays::generated_file::{self, Bounded};
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::BATCH_SIZE;
use crate::workloads::columns::table_scan::tuple_layouts;
use crate::workloads::peers;
use crate::{Audit, Axis, Case, Checked, Context, InputError, Isa, Refusal, Result, Role, Runner, Trial, Variant};
use bytes::Bytes;
use lanebench_kernels::column::Chunk;
use lanebench_kernels::filter::{self, Open, Term};
use lanebench_oracle::columns::{self as oracle, Piece};
use std::cell::OnceCell;
use std::ops::Range;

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
    /// For each column, a piece for each row group. Only the oracle reads them.
    columns: Vec<Vec<Piece>>,
    selected: usize,
    terms: Vec<Term>,
    /// For each row group, the rows that its statistics do not rule out.
    pub(super) candidates: Vec<Vec<Range<usize>>>,
    bytes: Bytes,
    file: ParquetFile,
}

impl Input {
    /// `stored` has the same rows as `columns`, in the form that the variants get.
    pub(super) fn new(
        columns: Vec<Vec<Piece>>,
        stored: Vec<Vec<Bounded>>,
        selected: usize,
        terms: Vec<Term>,
    ) -> Result<Self> {
        let typed: Vec<_> = stored.into_iter().map(|groups| (groups[0].0.value_type, groups)).collect();
        let bytes = generated_file::write_stored(&typed).map_err(|error| InputError(error.to_string()))?;
        let candidates = columns[0].iter().map(|group| std::iter::once(0..group.chunk.rows()).collect()).collect();
        Ok(Self {
            file: ParquetFile::over(bytes.clone(), "the generated file")?,
            columns,
            selected,
            terms,
            candidates,
            bytes,
        })
    }

    fn rows(&self) -> usize {
        self.columns[0].iter().map(|group| group.chunk.rows()).sum()
    }

    fn chunks(&self, group: usize) -> Vec<Chunk<'_>> {
        self.columns.iter().map(|groups| groups[group].chunk.view()).collect()
    }

    /// The oracle looks at every row, whatever the statistics say.
    fn answer(&self) -> Checked<Vec<Expected>> {
        let groups = (0..self.candidates.len()).map(|group| oracle::kept_rows(&self.chunks(group), &self.terms));
        let kept = groups.collect::<Option<Vec<_>>>().ok_or_else(|| Refusal::Skipped(oracle::DAMAGED.into()))?.concat();
        self.columns[..self.selected].iter().map(|groups| Expected::of(groups, |row| kept[row])).collect()
    }

    /// The terms, from the one that drops a row for the fewest bytes. The built-in scans must learn that as they go.
    fn ordered_terms(&self) -> Vec<Term> {
        let group = self.candidates.iter().position(|ranges| !ranges.is_empty()).unwrap_or(0);
        let chunks = self.chunks(group);
        let rank = |term: &Term| {
            let kept = oracle::kept_rows(&chunks, std::slice::from_ref(term)).unwrap_or_default();
            let cost =
                |column| kept.len() as i64 + self.file.metadata.row_group(group).column(column).compressed_size();
            1000 * term.columns().into_iter().map(cost).sum::<i64>()
                / (1 + kept.iter().filter(|&&kept| !kept).count() as i64)
        };
        let mut terms = self.terms.clone();
        terms.sort_by_cached_key(rank);
        terms
    }

    fn read_built_in(&self, open: Open, max_isa: Isa, case: &Case) -> Read<'_> {
        let batch_rows = case.count(BATCH_SIZE.name);
        let sizes: Vec<usize> =
            self.columns[..self.selected].iter().map(|groups| groups[0].chunk.value_type.slot_size()).collect();
        let layouts = (case.name(OUTPUT.name) == "tuples").then(|| tuple_layouts(&sizes));
        Box::new(move |sink| {
            let workspace = Workspace::new(max_isa);
            let request =
                Request { open, selected: self.selected, terms: &self.terms, layouts: layouts.as_deref(), batch_rows };
            for (group, candidates) in self.candidates.iter().enumerate().filter(|(_, ranges)| !ranges.is_empty()) {
                let chunks =
                    (0..self.columns.len()).map(|column| self.file.stored_chunk(group, column).map_err(Refusal::wrong));
                own::read_group(
                    request,
                    &chunks.collect::<Checked<Vec<StoredChunk>>>()?,
                    candidates,
                    &workspace,
                    sink,
                )?;
            }
            Ok(())
        })
    }

    fn open(&self, variant: &Variant, case: &Case, context: &Context) -> Checked<Read<'_>> {
        if let Some(scanner) = variant.code_as::<Scanner>() {
            if case.name(OUTPUT.name) == "tuples" {
                return Err(Refusal::Skipped("it writes only arrays".into()));
            }
            let query = FileQuery {
                terms: &self.ordered_terms(),
                candidates: Some(&self.candidates),
                ..FileQuery::of(&self.bytes, self.selected, case.count(ARROW_BATCH.name))
            };
            // SAFETY: the file was written here, from pages that the oracle has read.
            return unsafe { scanner.open(query) }.map(batch::read_delivered);
        }
        let allowed = filter::DECODE_THEN_FILTER.iter().rev().filter(|tier| tier.isa() <= context.max_isa());
        let eager = variant.code_as::<DecodeThenFilter>().and(allowed.filter_map(|tier| tier.kernel()).next());
        let open = eager.or(variant.code_as()).ok_or(Refusal::Skipped("a filter needs lanebench_scan".into()))?;
        // A tier decompresses with its own instructions, and what it is measured against with the best that are allowed.
        let is_tier = filter::DECODE_THEN_FILTER.iter().any(|tier| tier.name() == variant.name);
        Ok(self.read_built_in(open, if is_tier { variant.isa } else { context.max_isa() }, case))
    }

    /// The oracle's count of the rows that pass, in words.
    fn describe(&self, kept: usize) -> String {
        let rows = self.rows();
        let skipped = rows - self.candidates.iter().flatten().map(Range::len).sum::<usize>();
        let share = |part: usize| 100.0 * part as f64 / rows as f64;
        let statistics =
            if skipped > 0 { format!(", and statistics rule out {:.1}%", share(skipped)) } else { String::new() };
        format!("the predicate keeps {kept} of {rows} rows ({:.2}%){statistics}", share(kept))
    }

    pub(super) fn visit(
        &self,
        mut notes: Vec<String>,
        case: &Case,
        context: &Context,
        visit: &mut dyn FnMut(Trial<'_>),
    ) {
        let answer = OnceCell::new();
        let expected = || answer.get_or_init(|| self.answer());
        if context.pass == 0 && !context.input.is_empty() {
            notes.extend(expected().iter().map(|columns| self.describe(columns[0].rows())));
        }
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
