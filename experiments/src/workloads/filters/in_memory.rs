//! The kernels alone, on a generated file in memory whose footer is read. Each variant parses the page headers,
//! decompresses the pages, decodes the dictionaries, and allocates each array that it returns.

use super::kernels::{self, Request};
use super::variants::{self, KEPT, OUTPUT};
use crate::abi::scan::{FileQuery, Scanner};
use crate::engine::Engine;
use crate::parquet_io::ParquetFile;
use crate::workloads::arrays::batch::{self, Expected, Read};
use crate::workloads::arrays::from_arrow::{ENGINES_DO_MORE, engine_runner};
use crate::workloads::arrays::generated_file::{self, Bounded};
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::BATCH_SIZE;
use crate::workloads::columns::table_scan::tuple_layouts;
use crate::{Audit, Case, Checked, Context, InputError, Refusal, Result, Runner, Trial, Variant};
use bytes::Bytes;
use lanebench_kernels::column::Chunk;
use lanebench_kernels::filter::{Open, Term};
use lanebench_oracle::columns::{self as oracle, PageRun};
use lanebench_scan::Group;
use lanebench_scan::file::codec::Decompressor;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

/// Fails if a row of a row group passes although its statistics rule it out. No variant is to blame for that.
pub(super) fn blame_statistics(kept: &[bool], candidates: &[Range<usize>], group: usize) -> Checked<()> {
    let count = |rows: &[bool]| rows.iter().filter(|&&is_kept| is_kept).count();
    match count(kept) - candidates.iter().map(|range| count(&kept[range.clone()])).sum::<usize>() {
        0 => Ok(()),
        lost => Err(Refusal::Skipped(format!(
            "the file's statistics are wrong: they rule out {lost} rows of row group {group} that pass, so any reader that \
             trusts them loses those rows; `lanebench scan --no-statistics` reads them all"
        ))),
    }
}

/// The terms, from the one that drops a row of this row group for the fewest bytes. The built-in scans must learn that
/// as they go.
pub(super) fn ordered_terms(terms: &[Term], group: &[&PageRun], stored_len: impl Fn(usize) -> i64) -> Vec<Term> {
    let chunks: Vec<Chunk<'_>> = group.iter().map(|piece| piece.chunk.view()).collect();
    let rank = |term: &Term| {
        let kept = oracle::kept_rows(&chunks, std::slice::from_ref(term)).unwrap_or_default();
        let cost: i64 = term.columns().into_iter().map(|column| kept.len() as i64 + stored_len(column)).sum();
        1000 * cost / (1 + kept.iter().filter(|&&kept| !kept).count() as i64)
    };
    let mut terms = terms.to_vec();
    terms.sort_by_cached_key(rank);
    terms
}

/// The oracle's count of the rows that pass, in words.
pub(super) fn describe(kept: usize, open_rows: usize, rows: usize) -> String {
    let share = |part: usize| 100.0 * part as f64 / rows as f64;
    let statistics = if open_rows < rows {
        format!(", and statistics rule out {:.1}%", share(rows - open_rows))
    } else {
        String::new()
    };
    format!("the predicate keeps {kept} of {rows} rows ({:.2}%){statistics}", share(kept))
}

/// A query, with its columns and a file of them.
pub(super) struct InMemory {
    /// For each column, a piece for each row group. Only the oracle reads them.
    columns: Vec<Vec<PageRun>>,
    selected: usize,
    terms: Vec<Term>,
    /// For each row group, the rows that its statistics do not rule out.
    pub(super) candidates: Vec<Vec<Range<usize>>>,
    bytes: Bytes,
    file: Arc<ParquetFile>,
    /// The terms as a WHERE clause, if the engines are to run it.
    pub(super) predicate: Option<String>,
}

impl InMemory {
    /// `stored` has the same rows as `columns`, in the form that the variants get.
    pub(super) fn new(
        columns: Vec<Vec<PageRun>>,
        stored: Vec<Vec<Bounded>>,
        selected: usize,
        terms: Vec<Term>,
    ) -> Result<Self> {
        let typed: Vec<_> = stored.into_iter().map(|groups| (groups[0].0.value_type, groups)).collect();
        let bytes = generated_file::write_stored(&typed).map_err(|error| InputError(error.to_string()))?;
        let candidates = columns[0].iter().map(|group| std::iter::once(0..group.chunk.rows()).collect()).collect();
        Ok(Self {
            file: ParquetFile::over(bytes.clone(), "the generated file")?.into(),
            predicate: None,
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

    fn group(&self, group: usize) -> Vec<&PageRun> {
        self.columns.iter().map(|groups| &groups[group]).collect()
    }

    /// The oracle looks at every row, whatever the statistics say.
    fn answer(&self) -> Checked<Vec<Expected>> {
        let mut kept = Vec::new();
        for (group, candidates) in self.candidates.iter().enumerate() {
            let chunks: Vec<Chunk<'_>> = self.group(group).into_iter().map(|piece| piece.chunk.view()).collect();
            let of_group =
                oracle::kept_rows(&chunks, &self.terms).ok_or_else(|| Refusal::Skipped(oracle::DAMAGED.into()))?;
            blame_statistics(&of_group, candidates, group)?;
            kept.extend(of_group);
        }
        self.columns[..self.selected].iter().map(|groups| Expected::of(groups, |row| kept[row])).collect()
    }

    fn read_built_in(&self, (open, decompressor): (Open, Decompressor), case: &Case) -> Read<'_> {
        let batch_rows = case.count(BATCH_SIZE.name);
        let sizes: Vec<usize> =
            self.columns[..self.selected].iter().map(|groups| groups[0].chunk.value_type.slot_size()).collect();
        let layouts = (case.name(OUTPUT.name) == "tuples").then(|| tuple_layouts(&sizes));
        Box::new(move |sink| {
            let request =
                Request { open, selected: self.selected, terms: &self.terms, layouts: layouts.as_deref(), batch_rows };
            for (group, candidates) in self.candidates.iter().enumerate().filter(|(_, ranges)| !ranges.is_empty()) {
                let chunks = Group::whole(self.file.clone(), group, decompressor).map_err(Refusal::wrong)?;
                kernels::read_group(request, (chunks, self.file.group_rows(group)), candidates, sink)?;
            }
            Ok(())
        })
    }

    fn read_loaded(&self, scanner: Scanner, case: &Case) -> Checked<Read<'_>> {
        let group = self.candidates.iter().position(|ranges| !ranges.is_empty()).unwrap_or(0);
        let stored_len = |column: usize| self.file.metadata.row_group(group).column(column).compressed_size();
        let query = FileQuery {
            terms: &ordered_terms(&self.terms, &self.group(group), stored_len),
            candidates: Some(&self.candidates),
            ..FileQuery::of(&self.bytes, self.selected, case.count(ARROW_BATCH.name))
        };
        // SAFETY: the file was written here, from pages that the oracle has read.
        unsafe { scanner.open(query) }.map(batch::read_delivered)
    }

    fn floor(&self, kept: usize) -> Runner<'_> {
        let of_group = |(group, candidates): (usize, &Vec<Range<usize>>)| {
            let open_share =
                candidates.iter().map(Range::len).sum::<usize>() as f64 / self.file.group_rows(group) as f64;
            (0..self.columns.len()).map(move |column| {
                let is_tested = self.terms.iter().any(|term| term.columns().contains(&column));
                (&*self.file, group, column, if is_tested { open_share } else { kept as f64 / self.rows() as f64 })
            })
        };
        let slots = self.columns[..self.selected].iter().map(|groups| groups[0].chunk.value_type.slot_size());
        variants::floor(self.candidates.iter().enumerate().flat_map(of_group).collect(), kept * slots.sum::<usize>())
    }

    pub(super) fn visit(
        &self,
        mut notes: Vec<String>,
        case: &Case,
        context: &Context,
        visit: &mut dyn FnMut(Trial<'_>),
    ) -> Result<()> {
        let answer = OnceCell::new();
        let expected = || answer.get_or_init(|| self.answer());
        if context.pass == 0 && !context.input.is_empty() {
            let open_rows = self.candidates.iter().flatten().map(Range::len).sum();
            match expected() {
                Ok(columns) => notes.push(describe(columns[0].rows(), open_rows, self.rows())),
                Err(refusal) => return Trial::skip(&refusal.to_string(), visit),
            }
        }
        let is_threaded = self.predicate.is_some() && context.python.is_some();
        notes.extend(is_threaded.then(|| ENGINES_DO_MORE.into()));
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            let skip = |reason: &str| Err(Refusal::Skipped(reason.into()));
            let read = match (variant.code_as::<Engine>(), variant.code_as::<Scanner>()) {
                (Some(_), _) | (_, Some(_)) if case.name(OUTPUT.name) == "tuples" => {
                    return skip("it writes only arrays");
                }
                (Some(_), _) if self.predicate.is_none() => {
                    return skip("it reads only whole files as they are stored");
                }
                (Some(engine), _) => {
                    return engine_runner(
                        engine,
                        (&self.bytes, self.selected, self.predicate.as_deref()),
                        context,
                        expected,
                    );
                }
                (_, Some(scanner)) => self.read_loaded(scanner, case)?,
                _ if variant.is_floor => return Ok(self.floor(expected().as_ref().map_err(Refusal::clone)?[0].rows())),
                _ => self.read_built_in(variants::kernels(variant, context)?, case),
            };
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
        visit(Trial {
            notes,
            period,
            is_threaded,
            consult_oracle: &|| _ = expected(),
            ..Trial::new(self.rows(), &open)
        });
        Ok(())
    }
}
