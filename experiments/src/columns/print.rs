//! A column as text, from the tuples that a reader wrote.

use super::ParquetFile;
use crate::{InputError, Isa, find_named};
use lanebench_kernels::column::{Chunk, Layout, Tuples, ValueType, WINDOW};
use lanebench_kernels::reader::{self, Open, Options};
use parquet::basic::Type;
use std::io::{self, Write};
use std::ops::ControlFlow;

fn choose(variant: Option<&str>, max_isa: Isa) -> Result<Open, InputError> {
    let best = reader::VARIANTS.iter().rfind(|variant| variant.isa() <= max_isa && variant.kernel().is_some());
    let variant = match variant {
        Some(name) => find_named("variant", name, reader::VARIANTS, |variant| variant.name())?,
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

/// Writes a line per row. Bad input is an [`io::Error`] that wraps an [`InputError`].
pub fn print_column(
    file: &ParquetFile,
    column: &str,
    variant: Option<&str>,
    max_isa: Isa,
    out: &mut impl Write,
) -> io::Result<()> {
    let open = choose(variant, max_isa).map_err(io::Error::other)?;
    let column = file.find(column).map_err(io::Error::other)?;
    let explain = |cause: &dyn std::fmt::Display| io::Error::other(file.explain(column, cause));
    let mut print_chunk = |chunk: &Chunk<'_>| {
        let size = chunk.value_type.slot_size();
        let layout = Layout::new(size + 1, 0..size, size * 8).map_err(|error| explain(&error))?;
        let mut reader = open(chunk, Options::default()).map_err(|error| explain(&error))?;
        loop {
            let mut batch = vec![0; WINDOW * layout.width()];
            let rows = reader.read(&mut Tuples::new(&mut batch, layout)).map_err(|error| explain(&error))?;
            for tuple in batch.chunks_exact_mut(layout.width()).take(rows) {
                match tuple.split_last_mut() {
                    Some((0, slot)) => print_slot(chunk, file.columns()[column].physical_type(), slot, out)?,
                    _ => writeln!(out, "NULL")?,
                }
            }
            if rows < WINDOW {
                return Ok(());
            }
        }
    };
    let mut outcome = Ok(());
    let pieces = file.for_pieces(column, |piece| {
        outcome = print_chunk(&piece.view());
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    pieces.map_err(|cause| explain(&cause)).and(outcome)
}

fn print_slot(chunk: &Chunk<'_>, physical: Type, slot: &mut [u8], out: &mut impl Write) -> io::Result<()> {
    let stored: &[u8] = match (physical, chunk.value_type) {
        (Type::BOOLEAN, _) => return writeln!(out, "{}", slot[0]),
        (Type::INT32, _) => return writeln!(out, "{}", bytemuck::pod_read_unaligned::<i32>(slot)),
        (Type::INT64, _) => return writeln!(out, "{}", bytemuck::pod_read_unaligned::<i64>(slot)),
        (Type::INT96, _) => &slot[..12],
        (_, ValueType::Fixed(len @ ..=16)) => {
            slot[..len].reverse();
            &slot[..len]
        }
        (_, ValueType::Fixed(_) | ValueType::String) => {
            chunk.string(slot).ok_or_else(|| io::Error::other("the reader wrote a string outside its pages"))?
        }
        _ => slot,
    };
    stored.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
    writeln!(out)
}
