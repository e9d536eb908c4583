//! A query on some row groups of a real table, with their pages as they are stored.

use super::trial::Input;
use crate::filtering::statistics::{Statistics, candidates};
use crate::filtering::{predicate, recode};
use crate::parquet_io::ParquetTable;
use crate::parquet_io::column::Column;
use crate::parquet_io::stored::StoredChunk;
use crate::parquet_io::table::Part;
use crate::workloads::columns::synthetic::ROWS;
use crate::workloads::columns::table_scan::SAMPLE_BYTES;
use crate::{Case, Context, InputError, Result, Trial};
use lanebench_oracle::columns::{self as oracle, Piece};

pub(super) const MOST_COLUMNS: usize = 40;

pub(super) struct TableQuery<'a> {
    pub(super) table: &'a ParquetTable,
    /// Columns with `+` between them, or `*`.
    pub(super) select: &'a str,
    pub(super) predicate: &'a str,
    /// Whether pages stay compressed.
    pub(super) keeps_codec: bool,
    /// Whether the oracle reads every page first.
    pub(super) must_check: bool,
}

/// One column's share of the sample.
struct Sampled {
    pieces: Vec<Piece>,
    chunks: Vec<StoredChunk>,
    /// Whether some of its pages had to be written anew.
    is_rewritten: bool,
}

/// The first pages of `stored`, and then the last of `piece`, which ends within one.
fn cut_short(mut stored: StoredChunk, piece: &Piece) -> StoredChunk {
    stored.pages.truncate(piece.chunk.pages.len() - 1);
    stored.pages.extend(StoredChunk::from(piece).pages.pop());
    stored
}

impl TableQuery<'_> {
    fn sample(&self, column: &Column, parts: &[Part]) -> Result<Sampled> {
        let read =
            |part: &Part| recode::as_piece(self.table, self.table.file_of(part), (part.group, part.rows), column);
        let pieces: Vec<Piece> = parts.iter().map(read).collect::<Result<_>>()?;
        let is_optional = pieces.iter().any(|piece| piece.chunk.max_level > 0);
        let (mut chunks, mut is_rewritten) = (Vec::new(), false);
        for (part, piece) in parts.iter().zip(&pieces) {
            let file = self.table.file_of(part);
            if self.must_check && oracle::with_rows(&piece.chunk.view(), 0, |_| ()).is_none() {
                return Err(file.explain(column, oracle::DAMAGED));
            }
            let stored = recode::as_stored(self.table, file, part.group, column)?;
            let stored = stored.filter(|chunk| (chunk.max_level > 0) == is_optional);
            is_rewritten |= stored.is_none() && self.table.place_in(file, column).is_some();
            chunks.push(match stored.filter(|_| self.keeps_codec) {
                Some(stored) if part.rows == file.group_rows(part.group) => stored,
                Some(stored) => cut_short(stored, piece),
                None => piece.into(),
            });
        }
        Ok(Sampled { pieces, chunks, is_rewritten })
    }

    /// The columns to read, and why any that `*` stands for are left out.
    fn selection(&self) -> Result<(Vec<&Column>, Vec<String>)> {
        if self.select != "*" {
            return Ok((self.table.find_several(self.select)?, Vec::new()));
        }
        let first = self.table.choose_whole(&[], (1, SAMPLE_BYTES), |_| true);
        let (mut columns, mut notes, mut beyond) = (Vec::new(), Vec::new(), Vec::new());
        for column in self.table.columns() {
            match recode::scanned_type(column).and_then(|_| Self { must_check: false, ..*self }.sample(column, &first))
            {
                _ if columns.len() == MOST_COLUMNS => beyond.push(&column.name[..]),
                Ok(_) => columns.push(column),
                Err(cause) => notes.push(format!("left out of the selection: {cause}")),
            }
        }
        if let Some(first) = beyond.first() {
            notes.push(format!(
                "only {MOST_COLUMNS} columns are read, so {} from `{first}` on are left out; --set select=A+B chooses others",
                beyond.len()
            ));
        }
        Ok((columns, notes))
    }

    /// The query's input and what a reader should know of it, unless the table has no rows.
    pub(super) fn input(&self, case: &Case) -> Result<Option<(Input, Vec<String>)>> {
        let (wanted, mut notes) = self.selection()?;
        let mut columns: predicate::Columns<'_> = wanted.iter().copied().map(Some).collect();
        let terms = predicate::terms(self.predicate, self.table, &mut columns)?;
        let columns: Vec<&Column> = columns.into_iter().flatten().collect();
        if columns.is_empty() {
            return Err(InputError("none of the columns is flat and readable".into()));
        }
        let statistics = |part: &Part| -> Vec<Statistics> {
            columns
                .iter()
                .map(|column| Statistics::of(self.table, self.table.file_of(part), part.group, column))
                .collect()
        };
        let may_hold_rows = |part: &Part| !candidates(&terms, &statistics(part), part.rows).is_empty();
        let parts = self.table.choose_whole(&columns, (case.count(ROWS.name), SAMPLE_BYTES), may_hold_rows);
        if parts.is_empty() {
            return Ok(None);
        }
        notes.extend(self.table.describe_sample(&parts));
        let statistics: Vec<Vec<Statistics>> = parts.iter().map(statistics).collect();
        let (mut pieces, mut stored, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
        for (place, column) in columns.iter().enumerate() {
            let sampled = self.sample(column, &parts)?;
            rewritten.extend(sampled.is_rewritten.then_some(&column.name[..]));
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
        let open_rows =
            parts.iter().zip(&statistics).map(|(part, group)| candidates(&terms, group, part.rows)).collect();
        let mut input = Input::new(pieces, stored, wanted.len().max(1), terms)?;
        input.candidates = open_rows;
        Ok(Some((input, notes)))
    }

    pub(super) fn visit(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let Some((input, notes)) = self.input(case)? else { return Trial::skip("the file has no rows", visit) };
        input.visit(notes, case, context, visit);
        Ok(())
    }
}
