//! A column as text, from the tuples that a reader wrote.

use super::{ParquetFile, ParquetTable};
use crate::{InputError, Isa, find_named};
use lanebench_kernels::column::{Chunk, Collection, DecodeError, Hybrid, Layout, Tuples, WINDOW};
use lanebench_kernels::reader::{self, Open, Options, Reader};
use lanebench_kernels::{Variant, filter, level_decode};
use lanebench_oracle::columns::PageRun;
use lanebench_scan::convert::stored_bytes;
use lanebench_scan::file::codec::Decompressor;
use lanebench_scan::file::column::Column;
use lanebench_scan::{MatchingRows, Scan};
use parquet::basic::Type;
use std::io::{self, Write};
use std::ops::Range;

/// The kernel of this name, or else the best that is allowed.
fn choose<K: Copy>(family: &[Variant<K>], variant: Option<&str>, max_isa: Isa) -> Result<K, InputError> {
    let best = family.iter().rfind(|variant| max_isa.includes(variant.isa()) && variant.kernel().is_some());
    let variant = match variant {
        Some(name) => find_named("variant", name, family, |variant| variant.name())?,
        None => best.expect("the portable readers run everywhere"),
    };
    let lacking = || {
        InputError(format!(
            "variant {} needs {}, which this CPU or --max-isa rules out",
            variant.name(),
            variant.isa().name()
        ))
    };
    variant.kernel().filter(|_| max_isa.includes(variant.isa())).ok_or_else(lacking)
}

/// Why printing stopped.
enum Stop {
    Damaged(DecodeError),
    Output(io::Error),
}

impl From<DecodeError> for Stop {
    fn from(error: DecodeError) -> Self {
        Self::Damaged(error)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

/// Passes on the lines of some rows, and drops the others.
struct Lines<'a> {
    out: &'a mut dyn Write,
    /// Those that are still to come, in order.
    runs: &'a [Range<usize>],
    row: usize,
}

impl Lines<'_> {
    fn is_wanted(&self) -> bool {
        self.runs.first().is_some_and(|run| run.start <= self.row)
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.write_all(b"\n")?;
        self.row += 1;
        self.runs = &self.runs[usize::from(self.runs.first().is_some_and(|run| run.end <= self.row))..];
        Ok(())
    }
}

impl Write for Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_wanted() { self.out.write(bytes) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A reader's tuples, one at a time.
struct Values<'a> {
    chunk: &'a Chunk<'a>,
    physical: Type,
    reader: Box<dyn Reader + 'a>,
    layout: Layout,
    batch: Vec<u8>,
    unprinted: std::ops::Range<usize>,
}

impl Values<'_> {
    /// `empty` is what stands for a string of no bytes.
    fn print_next(&mut self, empty: &str, out: &mut Lines<'_>) -> Result<(), Stop> {
        if self.unprinted.is_empty() {
            self.batch.fill(0);
            self.unprinted = 0..self.reader.read(&mut Tuples::new(&mut self.batch, self.layout))?;
        }
        let row = self.unprinted.next().ok_or(DecodeError::Truncated)?;
        if !out.is_wanted() {
            return Ok(());
        }
        let width = self.layout.width();
        let Some((0, slot)) = self.batch[row * width..][..width].split_last_mut() else {
            return Ok(write!(out, "NULL")?);
        };
        let stored = match self.physical {
            Type::BOOLEAN => return Ok(write!(out, "{}", slot[0])?),
            Type::INT32 => return Ok(write!(out, "{}", bytemuck::pod_read_unaligned::<i32>(slot))?),
            Type::INT64 => return Ok(write!(out, "{}", bytemuck::pod_read_unaligned::<i64>(slot))?),
            _ => stored_bytes(&*self.reader, self.chunk, slot)?,
        };
        out.write_all(if stored.is_empty() { empty.as_bytes() } else { &[] })?;
        Ok(stored.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?)
    }
}

/// Calls `visit` with each entry's repetition level and definition level.
fn for_entries(
    chunk: &Chunk<'_>,
    collection: &Collection<'_>,
    mut visit: impl FnMut(usize, u8) -> Result<(), Stop>,
) -> Result<(), Stop> {
    let Some(level_decode::LevelDecoder::Bytes(fill)) = level_decode::VARIANTS[0].kernel() else {
        unreachable!("the first decoder gives bytes")
    };
    for (number, page) in chunk.pages.iter().enumerate() {
        let mut streams = [collection.repetition(number), Hybrid::levels(page.levels, chunk.max_level)];
        for done in (0..page.rows).step_by(WINDOW) {
            let mut levels = [[0; WINDOW]; 2];
            let len = WINDOW.min(page.rows - done);
            streams.iter_mut().zip(&mut levels).try_for_each(|(stream, levels)| fill(stream, &mut levels[..len]))?;
            (0..len).try_for_each(|entry| visit(levels[0][entry].into(), levels[1][entry]))?;
        }
    }
    Ok(())
}

/// A pair of brackets for each list. A list whose struct is NULL is NULL too.
fn print_lists(values: &mut Values<'_>, collection: &Collection<'_>, out: &mut Lines<'_>) -> Result<(), Stop> {
    // How many lists the last entry left open, once there has been one.
    let item_levels = collection.item_levels();
    let mut open = None;
    for_entries(values.chunk, collection, |continued, level| {
        let closed = open
            .unwrap_or(0_usize)
            .checked_sub(continued)
            .filter(|_| continued == 0 || level >= item_levels[continued - 1]);
        write!(out, "{}", "]".repeat(closed.ok_or(DecodeError::BadNesting)?))?;
        match (continued, open) {
            (1.., _) => write!(out, ",")?,
            (_, Some(_)) => out.end_row()?,
            _ => {}
        }
        let depth = item_levels.iter().take_while(|&&item_level| level >= item_level).count();
        write!(out, "{}", "[".repeat(depth - continued))?;
        open = Some(depth);
        match item_levels.get(depth) {
            None => values.print_next("\"\"", out),
            Some(item_level) => Ok(write!(out, "{}", if level + 1 == *item_level { "[]" } else { "NULL" })?),
        }
    })?;
    Ok(open.map_or(Ok(()), |open| write!(out, "{}", "]".repeat(open)).and_then(|()| out.end_row()))?)
}

fn print_piece(piece: &PageRun, physical: Type, open: Open, out: &mut Lines<'_>) -> Result<(), Stop> {
    let chunk = &piece.chunk.view();
    let collection = piece.collection();
    let mut options = Options::default();
    options.collection = collection.as_ref();
    let size = chunk.value_type.slot_size();
    let layout = Layout::new(size + 1, 0..size, size * 8)?;
    let mut values = Values {
        chunk,
        physical,
        reader: open(chunk, options)?,
        layout,
        batch: vec![0; WINDOW * layout.width()],
        unprinted: 0..0,
    };
    match &collection {
        Some(collection) => print_lists(&mut values, collection, out),
        None => (0..piece.chunk.rows()).try_for_each(|_| values.print_next("", out).and_then(|()| Ok(out.end_row()?))),
    }
}

/// Writes a line per row. Bad input is an [`io::Error`] that wraps an [`InputError`].
pub fn print_column(
    table: &ParquetTable,
    column: &str,
    variant: Option<&str>,
    max_isa: Isa,
    out: &mut impl Write,
) -> io::Result<()> {
    let open = choose(reader::VARIANTS, variant, max_isa).map_err(io::Error::other)?;
    let column = table.find(column).map_err(InputError::from)?;
    let every_row = 0..usize::MAX;
    let lines = &mut Lines { out, runs: std::slice::from_ref(&every_row), row: 0 };
    table.for_pieces(column, |file, piece| print_rows(&piece, (file, column), open, lines))
}

/// The same for the rows that the reader finds to pass. `variant` names its kernels.
pub fn print_where(
    table: &ParquetTable,
    (column, predicate): (&str, &str),
    variant: Option<&str>,
    max_isa: Isa,
    out: &mut impl Write,
) -> io::Result<()> {
    let open = choose(reader::VARIANTS, None, max_isa)?;
    let column = table.find(column).map_err(InputError::from)?;
    let scan = Scan::new(&table.paths)
        .filter(predicate)
        .kernels(choose(filter::VARIANTS, variant, max_isa)?, Decompressor::new(max_isa));
    for matching in scan.matching_rows(table.table.clone()).map_err(InputError::from)? {
        let MatchingRows { file, group, runs } = matching.map_err(InputError::from)?;
        let lines = &mut Lines { out, runs: &runs, row: 0 };
        for piece in table.pieces(&file, group, column, None)? {
            print_rows(&piece, (&file, column), open, lines)?;
        }
    }
    Ok(())
}

/// Writes a line for each row of a piece of this file's column.
fn print_rows(
    piece: &PageRun,
    (file, column): (&ParquetFile, &Column),
    open: Open,
    out: &mut Lines<'_>,
) -> io::Result<()> {
    print_piece(piece, column.descriptor.physical_type(), open, out).map_err(|stop| match stop {
        Stop::Damaged(error) => InputError::from(file.explain(&column.name, error)).into(),
        Stop::Output(error) => error,
    })
}

impl From<InputError> for io::Error {
    fn from(error: InputError) -> Self {
        Self::other(error)
    }
}
