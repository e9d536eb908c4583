//! Arrow-style output beside arrow-rs and Polars.
//!
//! Every contestant starts from the same uncompressed file in memory, parses its page headers,
//! decodes its dictionaries and allocates each batch that it returns.

use super::peers::{self, Batch, Source};
use super::synthetic::{self, BATCH_SIZE, DICT_BITS, ENCODING, INDEX_PATTERN, NULL_PATTERN, NULL_RATIO, ROWS, WRITER};
use super::{ParquetFile, oracle};
use crate::workload::kernel_named;
use crate::{Axis, Cell, Contestant, Context, Entrant, InputError, Refusal, Result, Role, Trial, Workload};
use lanebench_kernels::column::ValueType;
use lanebench_kernels::reader::{DENSE_VARIANTS, OpenDense};
use std::hint::black_box;
use std::ops::ControlFlow;

const ARROW_BATCH: Axis = Axis::count("arrow_batch", (1, 1 << 24), "65536", "rows per batch for arrow-rs");
const GROUP_PAGES: Axis =
    Axis::count("group_pages", (1, 10_000), "10", "pages of 20,000 rows per row group, which is Polars' batch");

pub(crate) struct Dense;

fn read_ours(
    file: &ParquetFile,
    open: OpenDense,
    batch_rows: usize,
    sink: &mut dyn FnMut(Batch<'_>),
) -> peers::Outcome {
    let mut outcome = Ok(());
    let pieces = file.for_pieces(0, |piece| {
        let chunk = piece.view();
        outcome = open(&chunk).and_then(|mut reader| {
            for first in (0..piece.rows()).step_by(batch_rows) {
                let rows = batch_rows.min(piece.rows() - first);
                let (mut values, mut validity) = (vec![0_i32; rows], vec![0_u64; rows.div_ceil(64)]);
                let rows = reader.read(bytemuck::cast_slice_mut(&mut values), &mut validity)?;
                sink(Batch { values: &values[..rows], is_valid: &|row| validity[row / 64] >> (row % 64) & 1 == 1 });
            }
            Ok(())
        });
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    pieces.map_err(|cause| cause.to_string())?;
    Ok(outcome?)
}

impl Workload for Dense {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![
            NULL_RATIO,
            DICT_BITS,
            NULL_PATTERN,
            INDEX_PATTERN,
            WRITER,
            ENCODING,
            BATCH_SIZE,
            ARROW_BATCH,
            GROUP_PAGES,
            ROWS,
        ]
    }

    fn entrants(&self) -> Vec<Entrant> {
        let peers = vec![
            Entrant::portable("arrow-rs", Role::Peer, "the parquet crate's PrimitiveArrayReader"),
            Entrant::portable(
                "polars",
                Role::Peer,
                "polars-parquet's column_iter_to_arrays; needs the cargo feature `polars`",
            ),
        ];
        [peers, Entrant::from_registry(DENSE_VARIANTS)].concat()
    }

    fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
        let groups = cell.count(ROWS.name).div_ceil(cell.count(GROUP_PAGES.name) * synthetic::PAGE_ROWS);
        synthetic::memory(cell) + groups * (8 << cell.count(DICT_BITS.name))
    }

    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let chunk = synthetic::chunk(cell, ValueType::Bits32, &mut context.rng());
        let rows = oracle::rows(&chunk.view()).expect("generated pages are sound");
        let expected: Vec<Option<i32>> = rows.iter().map(|row| row.map(bytemuck::pod_read_unaligned)).collect();
        let source =
            &Source::write(&chunk, cell.count(GROUP_PAGES.name)).map_err(|error| InputError(error.to_string()))?;
        let file = &ParquetFile::over(source.bytes.clone(), "the generated file")?;
        let (batch_rows, arrow_rows) = (cell.count(BATCH_SIZE.name), cell.count(ARROW_BATCH.name));
        let enter = |variant: &str| {
            let read: peers::Read<'_> = match variant {
                "arrow-rs" => Box::new(move |sink| source.read_arrow(arrow_rows, sink)),
                "polars" => source.polars()?,
                _ => {
                    let open = kernel_named(DENSE_VARIANTS, variant)?;
                    Box::new(move |sink| read_ours(file, open, batch_rows, sink))
                }
            };
            let mut actual = Vec::new();
            read(&mut |batch| {
                actual
                    .extend(batch.values.iter().enumerate().map(|(row, &value)| (batch.is_valid)(row).then_some(value)))
            })
            .map_err(Refusal::wrong)?;
            Refusal::unless(actual == expected, "the array")?;
            Ok(Contestant::new(move |_| read(&mut |batch| _ = black_box(batch)).expect("verified")))
        };
        visit(Trial::new(rows.len(), &enter));
        Ok(())
    }
}
