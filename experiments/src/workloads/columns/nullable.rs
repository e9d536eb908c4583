//! Whole readers on a synthetic column.

use crate::abi::Interface;
use crate::workloads::columns::scan::{self, Scan};
use crate::workloads::columns::synthetic::{
    self, BATCH_SIZE, DICT_BITS, ENCODING, INDEX_PATTERN, NULL_PATTERN, NULL_RATIO, ROWS, TUPLE_WIDTH, WRITER,
};
use crate::{Axis, Case, Context, Result, Trial, Variant, Workload};
use lanebench_kernels::column::ValueType;
use lanebench_kernels::reader::Options;
use lanebench_oracle::columns::ScanColumn;
use rand::{Rng, RngExt};
use std::ops::Range;

const VALUE_TYPE: Axis = Axis::choice(
    "value_type",
    &["int32", "int64", "decimal128", "string", "date", "timestamp", "rescaled-decimal"],
    "the column's type; the last three are validated or converted",
);
const SCAN: Axis = Axis::choice(
    "scan",
    &["plain", "collection", "file-position", "row-ranges"],
    "what else the scan asks; lists hold 0 to 8 items, and ranges and gaps average 2,000 rows",
);
const SLOT_OFFSET: Axis = Axis::count("slot_offset", (0, 4095), "0", "where the slot starts in the tuple");
const CAP: Axis = Axis::count("cap", (1, 1024), "64", "the most levels that cap-window and cap-forward cache");

pub(crate) struct Nullable;

fn row_ranges(rows: usize, rng: &mut impl Rng) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    while start < rows {
        let end = start + rng.random_range(1..4000);
        ranges.push(start..end);
        start = end + rng.random_range(1..4000);
    }
    ranges
}

impl Workload for Nullable {
    fn name(&self) -> &'static str {
        "nullable"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![
            NULL_RATIO,
            TUPLE_WIDTH,
            DICT_BITS,
            NULL_PATTERN,
            INDEX_PATTERN,
            WRITER,
            VALUE_TYPE,
            ENCODING,
            SCAN,
            BATCH_SIZE,
            SLOT_OFFSET,
            CAP,
            ROWS,
        ]
    }

    fn variants(&self) -> Vec<Variant> {
        scan::variants()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["null_ratio = [\"4%\", \"30%\"]"]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Tuples)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        synthetic::memory(case) + 4 * case.count(BATCH_SIZE.name) * case.count(TUPLE_WIDTH.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        use ValueType::{Bits32, Bits64, Date, Fixed, Rescaled, String, Timestamp};
        let value_type = case.pick(&VALUE_TYPE, &[Bits32, Bits64, Fixed(16), String, Date, Timestamp, Rescaled(2)]);
        let value_type = match synthetic::value_type(case, value_type) {
            Ok(value_type) => value_type,
            Err(reason) => return Trial::skip(&reason, visit),
        };
        let mut layout =
            scan::lone_layout(case.count(TUPLE_WIDTH.name), case.count(SLOT_OFFSET.name), value_type.slot_size());
        if case.name(SCAN.name) == "file-position" {
            layout = layout.and_then(|layout| {
                layout
                    .with_position(layout.slot().end)
                    .map_err(|_| "the tuple has no room for an 8-byte position".into())
            });
        }
        let layout = match layout {
            Ok(layout) => layout,
            Err(reason) => return Trial::skip(&reason, visit),
        };
        let mut rng = context.rng();
        let pieces = [if case.name(SCAN.name) == "collection" {
            synthetic::lists(case, value_type, &mut rng)
        } else {
            synthetic::chunk(case, value_type, &mut rng).into()
        }];
        let ranges = row_ranges(case.count(ROWS.name), &mut rng);
        let mut options = Options::default();
        options.cap = case.count(CAP.name);

        options.row_ranges = (case.name(SCAN.name) == "row-ranges").then_some(&ranges);
        let scan = Scan::new(
            vec![ScanColumn::of_pieces(&pieces, layout)],
            options,
            (case.count(BATCH_SIZE.name), layout.width()),
        );
        let open = |variant: &Variant| scan.open(variant);
        visit(Trial {
            notes: synthetic::baseline_note(&pieces[0].chunk).into_iter().collect(),
            consult_oracle: &|| scan.consult_oracle(),
            ..Trial::new(scan.items(), &open).sharing_all_memory()
        });
        Ok(())
    }
}
