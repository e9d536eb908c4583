//! A column as text, from the tuples that a reader wrote.

use super::column::Column;
use super::{ParquetFile, ParquetTable};
use crate::{InputError, Isa, find_named};
use lanebench_kernels::column::{Chunk, Collection, DecodeError, Hybrid, Layout, Tuples, ValueType, WINDOW};
use lanebench_kernels::reader::{self, Open, Options, Reader};
use lanebench_kernels::{Variant, level_decode};
use lanebench_oracle::columns::Piece;
use parquet::basic::Type;
use std::io::{self, Write};

/// The kernel of this name, or else the best that is allowed.
pub(crate) fn choose<K: Copy>(family: &[Variant<K>], variant: Option<&str>, max_isa: Isa) -> Result<K, InputError> {
    let best = family.iter().rfind(|variant| variant.isa() <= max_isa && variant.kernel().is_some());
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
    variant.kernel().filter(|_| variant.isa() <= max_isa).ok_or_else(lacking)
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
    fn print_next(&mut self, empty: &str, out: &mut impl Write) -> Result<(), Stop> {
        if self.unprinted.is_empty() {
            self.batch.fill(0);
            self.unprinted = 0..self.reader.read(&mut Tuples::new(&mut self.batch, self.layout))?;
        }
        let row = self.unprinted.next().ok_or(DecodeError::Truncated)?;
        let width = self.layout.width();
        let Some((0, slot)) = self.batch[row * width..][..width].split_last_mut() else {
            return Ok(write!(out, "NULL")?);
        };
        let stored: &[u8] = match (self.physical, self.chunk.value_type) {
            (Type::BOOLEAN, _) => return Ok(write!(out, "{}", slot[0])?),
            (Type::INT32, _) => return Ok(write!(out, "{}", bytemuck::pod_read_unaligned::<i32>(slot))?),
            (Type::INT64, _) => return Ok(write!(out, "{}", bytemuck::pod_read_unaligned::<i64>(slot))?),
            (Type::INT96, _) => &slot[..12],
            (_, ValueType::Fixed(len @ ..=16)) => {
                slot[..len].reverse();
                &slot[..len]
            }
            (_, ValueType::Fixed(_) | ValueType::String) => {
                self.reader.string(slot).or_else(|| self.chunk.string(slot)).ok_or(DecodeError::BadRequest)?
            }
            _ => slot,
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
fn print_lists(values: &mut Values<'_>, collection: &Collection<'_>, out: &mut impl Write) -> Result<(), Stop> {
    // How many lists the last entry left open, once there has been one.
    let item_levels = collection.item_levels();
    let mut open = None;
    for_entries(values.chunk, collection, |continued, level| {
        let closed = open
            .unwrap_or(0_usize)
            .checked_sub(continued)
            .filter(|_| continued == 0 || level >= item_levels[continued - 1]);
        write!(out, "{}", "]".repeat(closed.ok_or(DecodeError::BadNesting)?))?;
        out.write_all(if continued > 0 {
            b","
        } else if open.is_some() {
            b"\n"
        } else {
            b""
        })?;
        let depth = item_levels.iter().take_while(|&&item_level| level >= item_level).count();
        write!(out, "{}", "[".repeat(depth - continued))?;
        open = Some(depth);
        match item_levels.get(depth) {
            None => values.print_next("\"\"", out),
            Some(item_level) => Ok(write!(out, "{}", if level + 1 == *item_level { "[]" } else { "NULL" })?),
        }
    })?;
    Ok(open.map_or(Ok(()), |open| writeln!(out, "{}", "]".repeat(open)))?)
}

fn print_piece(piece: &Piece, physical: Type, open: Open, out: &mut impl Write) -> Result<(), Stop> {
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
        None => (0..piece.chunk.rows()).try_for_each(|_| values.print_next("", out).and_then(|()| Ok(writeln!(out)?))),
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
    let column = table.find(column)?;
    table.for_pieces(column, |file, piece| print_rows(&piece, (file, column), open, out))
}

/// Writes a line for each row of a piece of this file's column.
pub(crate) fn print_rows(
    piece: &Piece,
    (file, column): (&ParquetFile, &Column),
    open: Open,
    out: &mut impl Write,
) -> io::Result<()> {
    print_piece(piece, column.descriptor.physical_type(), open, out).map_err(|stop| match stop {
        Stop::Damaged(error) => file.explain(column, error).into(),
        Stop::Output(error) => error,
    })
}

impl From<InputError> for io::Error {
    fn from(error: InputError) -> Self {
        Self::other(error)
    }
}
