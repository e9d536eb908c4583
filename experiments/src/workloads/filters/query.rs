//! A query on a real table, and the choice of how it is timed.

use super::in_memory::InMemory;
use super::recode;
use super::variants::{OUTPUT, THREADS};
use super::whole_files::WholeFiles;
use crate::parquet_io::stored::CompressedChunk;
use crate::parquet_io::table::Part;
use crate::parquet_io::{ParquetTable, excerpt};
use crate::workloads::columns::synthetic::ROWS;
use crate::workloads::columns::table_scan::SAMPLE_BYTES;
use crate::workloads::context::name_for;
use crate::{Case, Context, InputError, Result, Trial};
use lanebench_kernels::filter::Term;
use lanebench_oracle::columns::{self as oracle, PageRun};
use lanebench_scan::file::column::Column;
use lanebench_scan::predicate::{Form, Input, Statistics, bind, candidates, syntax};
use std::ops::Range;

pub(super) const MOST_COLUMNS: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct TableQuery<'a> {
    pub(super) table: &'a ParquetTable,
    /// Columns with `+` between them, or `*`.
    pub(super) select: &'a str,
    pub(super) predicate: Option<&'a str>,
    /// Whether pages stay compressed.
    pub(super) keeps_codec: bool,
}

/// A query with its columns found.
pub(super) struct BoundQuery<'a> {
    pub(super) table: &'a ParquetTable,
    pub(super) predicate: Option<&'a str>,
    /// Those that are selected, and then those that are only tested.
    pub(super) inputs: Vec<Input>,
    pub(super) selected: usize,
    pub(super) terms: Vec<Term>,
}

impl BoundQuery<'_> {
    pub(super) fn selected_names(&self) -> Vec<&str> {
        self.inputs[..self.selected].iter().map(|input| &input.column.name[..]).collect()
    }

    fn statistics(&self, part: &Part) -> Vec<Statistics<'_>> {
        self.inputs
            .iter()
            .map(|input| Statistics::of(self.table, self.table.file_of(part), part.group, input))
            .collect()
    }

    /// The rows that statistics leave open.
    pub(super) fn candidates(&self, part: &Part) -> Vec<Range<usize>> {
        candidates(&self.terms, &self.statistics(part), part.rows)
    }
}

/// One column's share of the sample.
struct Sampled {
    pieces: Vec<PageRun>,
    chunks: Vec<CompressedChunk>,
    /// Whether some of its pages had to be written anew.
    is_rewritten: bool,
}

/// The first pages of `stored`, and then the last of `piece`, which ends within one.
fn cut_short(mut stored: CompressedChunk, piece: &PageRun) -> CompressedChunk {
    stored.pages.truncate(piece.chunk.pages.len() - 1);
    stored.pages.extend(CompressedChunk::from(piece).pages.pop());
    stored
}

fn as_compared(column: &Column) -> Input {
    Input { column: column.clone(), form: Form::Compared }
}

impl<'a> TableQuery<'a> {
    /// With `must_check`, the oracle reads every page first.
    fn sample(&self, input: &Input, parts: &[Part], must_check: bool) -> Result<Sampled> {
        let read = |part: &Part| recode::as_piece(self.table, self.table.file_of(part), (part.group, part.rows), input);
        let pieces: Vec<PageRun> = parts.iter().map(read).collect::<Result<_>>()?;
        let is_optional = pieces.iter().any(|piece| piece.chunk.max_level > 0);
        let (mut chunks, mut is_rewritten) = (Vec::new(), false);
        for (part, piece) in parts.iter().zip(&pieces) {
            let file = self.table.file_of(part);
            if must_check && oracle::with_rows(&piece.chunk.view(), 0, |_| ()).is_none() {
                return Err(file.explain(&input.column.name, recode::undecodable()).into());
            }
            let stored = recode::as_stored(self.table, file, part.group, input)?;
            let stored = stored.filter(|chunk| (chunk.max_level > 0) == is_optional);
            is_rewritten |= stored.is_none() && self.table.place_in(file, &input.column).is_some();
            chunks.push(match stored.filter(|_| self.keeps_codec) {
                Some(stored) if part.rows == file.group_rows(part.group) => stored,
                Some(stored) => cut_short(stored, piece),
                None => piece.into(),
            });
        }
        Ok(Sampled { pieces, chunks, is_rewritten })
    }

    /// The columns to read, and why any that `*` stands for are left out.
    fn selection(&self) -> Result<(Vec<Input>, Vec<String>)> {
        let flat = |column: &Column| match column.item_levels.is_empty() {
            true => Ok(as_compared(column)),
            false => Err(InputError(format!("the column `{}` cannot be scanned: it is in a list", column.name))),
        };
        if self.select != "*" {
            return Ok((
                self.table.find_several(self.select)?.into_iter().map(flat).collect::<Result<_>>()?,
                Vec::new(),
            ));
        }
        let first = self.table.choose_whole(&[], (1, SAMPLE_BYTES), |_| true);
        let (mut inputs, mut notes) = (Vec::new(), Vec::new());
        for (place, column) in self.table.columns().iter().enumerate() {
            if inputs.len() == MOST_COLUMNS {
                let (beyond, name) = (self.table.columns().len() - place, &column.name);
                notes.push(format!("only {MOST_COLUMNS} columns are read, so {beyond} from `{name}` on are left out; --set select=A+B chooses others"));
                break;
            }
            match flat(column).and_then(|input| self.sample(&input, &first, false).map(|_| input)) {
                Ok(input) => inputs.push(input),
                Err(cause) => notes.push(format!("left out of the selection: {cause}")),
            }
        }
        Ok((inputs, notes))
    }

    /// The query, and what a reader should know of it.
    pub(super) fn bind(&self) -> Result<(BoundQuery<'a>, Vec<String>)> {
        let (mut inputs, notes) = self.selection()?;
        let selected = inputs.len();
        if selected == 0 {
            return Err(InputError("none of the columns is flat and readable".into()));
        }
        let filter = self.predicate.map(|text| bind(&syntax::parse(text)?, self.table, None)).transpose()?;
        let terms = filter.unwrap_or_default().terms_among(&mut inputs);
        Ok((BoundQuery { table: self.table, predicate: self.predicate, inputs, selected, terms }, notes))
    }

    fn in_memory(
        &self,
        query: &BoundQuery<'_>,
        parts: &[Part],
        notes: &mut Vec<String>,
        must_check: bool,
    ) -> Result<InMemory> {
        let statistics: Vec<Vec<Statistics<'_>>> = parts.iter().map(|part| query.statistics(part)).collect();
        let (mut pieces, mut stored, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
        for (place, input) in query.inputs.iter().enumerate() {
            let sampled = self.sample(input, parts, must_check)?;
            rewritten.extend(sampled.is_rewritten.then_some(&input.column.name[..]));
            stored.push(
                sampled.chunks.into_iter().zip(statistics.iter().map(|group| group[place].bounds.clone())).collect(),
            );
            pieces.push(sampled.pieces);
        }
        if !rewritten.is_empty() {
            notes.push(format!(
                "decompressed and converted before the timing, for every variant: {}",
                rewritten.join(", ")
            ));
        }
        let mut input = InMemory::new(pieces, stored, query.selected, query.terms.clone())?;
        input.candidates = parts.iter().map(|part| query.candidates(part)).collect();
        Ok(input)
    }

    /// The public reader takes files and gives arrays. Tuples, pages that are decompressed beforehand, and a user's
    /// kernel are timed in memory, with the built-in kernels beside them on the same terms.
    pub(super) fn visit(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let (query, mut notes) = self.bind()?;
        let columns: Vec<&Column> = query.inputs.iter().map(|input| &input.column).collect();
        let takes_files = case.name(OUTPUT.name) == "arrays" && self.keeps_codec && !context.has_users_kernel;
        let most = (case.count(ROWS.name), if takes_files { usize::MAX } else { SAMPLE_BYTES });
        let mut parts = self.table.choose_whole(&columns, most, |part| !query.candidates(part).is_empty());
        if parts.is_empty() {
            return Trial::skip("the file has no rows", visit);
        } else if !takes_files && case.count(THREADS.name) > 1 {
            return Trial::skip("only the reader of whole files has threads", visit);
        }
        parts.iter_mut().filter(|_| takes_files).for_each(|part| *part = part.whole());
        let sample = self.table.describe_sample(&parts);
        notes.extend(sample.clone());
        if !takes_files {
            return self
                .in_memory(&query, &parts, &mut notes, context.pass == 0 && !context.input.is_empty())?
                .visit(notes, case, context, visit);
        } else if sample.is_none() {
            return WholeFiles::new(&query, case, context)?.visit(notes, case, visit);
        }
        let folder = context.folder()?.join(name_for(&format!("{:?}", (&self.table.paths, &parts))));
        let table = &ParquetTable::open(&excerpt::files(self.table, &parts, &folder)?)?;
        let select = &query.selected_names().join("+");
        WholeFiles::new(&TableQuery { table, select, ..*self }.bind()?.0, case, context)?.visit(notes, case, visit)
    }
}
