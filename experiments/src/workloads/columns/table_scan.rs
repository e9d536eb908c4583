//! Whole readers on a sample of real pages: one column, or several into one tuple.

use crate::parquet_io::ParquetTable;
use crate::parquet_io::table::{Part, Sample};
use crate::workloads::columns::scan::{self, Scan};
use crate::workloads::columns::synthetic::{self, BATCH_SIZE, ROWS, TUPLE_WIDTH};
use lanebench_scan::Unreadable;
use lanebench_scan::file::codec::Decompressor;
use lanebench_scan::file::column::Column;

use crate::{Axis, Case, Context, InputError, PriorWork, Result, Trial, Variant};
use lanebench_kernels::column::{Layout, ValueType};
use lanebench_kernels::reader::Options;
use lanebench_oracle::columns as oracle;
use lanebench_oracle::columns::{DAMAGED, ScanColumn};
use std::cell::RefCell;

pub(crate) const COLUMN: Axis =
    Axis::discovered("column", "the column's path; `all` reads the chosen ones into one tuple");
pub(crate) const ORDER: Axis = Axis::choice(
    "order",
    &["tuples", "columns"],
    "with column=all, the SIMD readers write whole tuples, or a column at a time as the others do",
);
/// Fewer columns do not fill a vector, so they are read one at a time.
const LEAST_TRANSPOSED: usize = 4;
pub(crate) const ALL: &str = "all";
pub(crate) const SCAN_SPEEDUP: &str = "scan_speedup";

/// The most bytes of pages in a sample.
pub(crate) const SAMPLE_BYTES: usize = 256 << 20;

/// A column's sample, or why it cannot be read. With `must_check`, the oracle reads it first.
pub(crate) fn sample(
    table: &ParquetTable,
    (column, value_type): (&Column, ValueType),
    parts: &[Part],
    case: &Case,
    must_check: bool,
) -> std::result::Result<Sample, Unreadable> {
    let sample = table.sample((column, value_type), parts, case.count(ROWS.name))?;
    let is_sound = |piece: &lanebench_oracle::columns::PageRun| {
        oracle::with_rows(&piece.chunk.view(), 0, |_| ()).and(oracle::lists(piece)).is_some()
    };
    if must_check && !sample.pieces.iter().all(is_sound) {
        return Err(Unreadable::Damaged(DAMAGED.trim_start_matches("damaged: ").into()));
    }
    Ok(sample)
}

fn slot_size(sample: &Sample) -> usize {
    sample.pieces[0].chunk.value_type.slot_size()
}

/// Slots of these sizes, side by side in that order, and then their null bits.
pub(crate) fn tuple_layouts(sizes: &[usize]) -> Vec<Layout> {
    let slots: usize = sizes.iter().sum();
    let width = slots + sizes.len().div_ceil(8);
    let mut end = 0;
    let place = |(index, size): (usize, &usize)| {
        end += size;
        Layout::new(width, end - size..end, slots * 8 + index).expect("the width counts every slot")
    };
    sizes.iter().enumerate().map(place).collect()
}

/// Decompresses the samples' pages into one buffer, as a scanner does.
fn decompressor(samples: &[Sample]) -> impl Fn() {
    let pages = || samples.iter().flat_map(|sample| &sample.compressed);
    let state = RefCell::new(vec![0; pages().map(|page| page.full_len).max().unwrap_or(0)]);
    move || {
        let out = &mut *state.borrow_mut();
        for page in pages() {
            Decompressor::LIBRARIES
                .decompress_into(page, &mut out[..page.full_len])
                .expect("it was decompressed for the sample");
        }
    }
}

/// Times `columns`: alone in a tuple of the case's width, or with `is_whole` together. Of those read
/// together, one that cannot be is left out.
pub(crate) fn visit_scan(
    table: &ParquetTable,
    (columns, is_whole): (&[&Column], bool),
    case: &Case,
    context: &Context,
    visit: &mut dyn FnMut(Trial<'_>),
) -> Result<()> {
    let parts = table.choose(columns, case.count(ROWS.name), SAMPLE_BYTES);
    if parts.is_empty() {
        return Trial::skip("the file has no rows", visit);
    }
    let mut samples = Vec::new();
    let mut notes: Vec<_> = table.describe_sample(&parts).into_iter().collect();
    for &column in columns {
        // A generated table is sound, and a column alone was checked by the first worker.
        let must_check = !context.input.is_empty() && (is_whole || context.pass == 0);
        match column.scanned_type().and_then(|scanned| sample(table, (column, scanned), &parts, case, must_check)) {
            Ok(_) if is_whole && !column.item_levels.is_empty() => {
                notes.push(format!("{} is repeated, so it has tuples of its own", column.name))
            }
            Ok(sample) => samples.push(sample),
            Err(cause) if is_whole => notes.push(format!("{} is left out: {cause}", column.name)),
            Err(cause) => return Trial::skip(&cause.to_string(), visit),
        }
    }
    let layouts = match &samples[..] {
        [] => return Trial::skip("none of the columns is flat and readable", visit),
        [only] if !is_whole => {
            let width = case.count(TUPLE_WIDTH.name).max(slot_size(only) + 1);
            notes.extend(
                (width > case.count(TUPLE_WIDTH.name))
                    .then(|| format!("tuples are {width} bytes wide, to hold the slot")),
            );
            notes.extend(
                columns[0].exclusion().map(|reason| format!("the fix of IMPALA-15427 does not apply: {reason}")),
            );
            vec![scan::lone_layout(width, 0, slot_size(only)).map_err(InputError)?]
        }
        _ => {
            // As Impala lays them out.
            samples.sort_by_key(|sample| std::cmp::Reverse(slot_size(sample)));
            tuple_layouts(&samples.iter().map(slot_size).collect::<Vec<_>>())
        }
    };
    notes.extend(is_whole.then(|| {
        format!("{} columns into one tuple of {} bytes; an item is a whole row", samples.len(), layouts[0].width())
    }));
    notes.extend(samples.iter().find_map(|sample| synthetic::baseline_note(&sample.pieces[0].chunk)));

    let batch = (case.count(BATCH_SIZE.name), layouts[0].width());
    let columns = samples.iter().zip(layouts).map(|(sample, layout)| ScanColumn::of_pieces(&sample.pieces, layout));
    let mut scan = Scan::new(columns.collect(), Options::default(), batch);
    scan.by_tuples = samples.len() >= LEAST_TRANSPOSED && case.name(ORDER.name) == "tuples";
    let open = |variant: &Variant| scan.open(variant);
    // The rows of many columns would outweigh the pages, so they are kept only where they must be.
    let keeps_rows = context.has_loaded || samples.len() == 1;
    visit(Trial {
        notes,
        period: scan.items() * samples.len(),
        prior_work: Some(PriorWork { name: "decompression", metric: SCAN_SPEEDUP, run: &decompressor(&samples) }),
        consult_oracle: &|| {
            if keeps_rows {
                scan.consult_oracle()
            }
        },
        ..Trial::new(scan.items(), &open).sharing_all_memory()
    });
    Ok(())
}
