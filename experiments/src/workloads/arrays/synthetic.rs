//! Arrays from a synthetic column.

use super::trial::{self, ARROW_BATCH, Input};
use crate::abi::Interface;
use crate::workloads::columns::synthetic::{
    self, BATCH_SIZE, DICT_BITS, ENCODING, INDEX_PATTERN, NULL_PATTERN, NULL_RATIO, ROWS, WRITER,
};
use crate::{Axis, Case, Context, Result, Trial, Variant, Workload};
use lanebench_kernels::column::ValueType;
use lanebench_oracle::columns::{OwnedChunk, PageRun};

const VALUE_TYPE: Axis = Axis::choice(
    "value_type",
    &["int32", "int64", "string", "decimal128", "boolean"],
    "the column's type; strings become views",
);
const SCAN: Axis = Axis::choice("scan", &["plain", "collection"], "whether the values are in lists, of 0 to 8 items");
pub(crate) const GROUP_PAGES: Axis =
    Axis::count("group_pages", (1, 10_000), "10", "pages of 20,000 rows per row group, which is Polars' batch");

pub(crate) struct Dense;

/// Row groups of this many pages, each with the dictionary.
pub(crate) fn into_groups(PageRun { chunk, item_levels, repetition }: PageRun, pages: usize) -> Vec<PageRun> {
    let groups = chunk.pages.chunks(pages).zip(repetition.chunks(pages));
    groups
        .map(|(pages, repetition)| PageRun {
            chunk: OwnedChunk { pages: pages.into(), ..chunk.clone() },
            item_levels: item_levels.clone(),
            repetition: repetition.into(),
        })
        .collect::<Vec<_>>()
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
            VALUE_TYPE,
            SCAN,
        ]
    }

    fn variants(&self) -> Vec<Variant> {
        trial::variants()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["null_ratio = [\"4%\", \"30%\"]"]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Arrays)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        let groups = case.count(ROWS.name).div_ceil(case.count(GROUP_PAGES.name) * synthetic::PAGE_ROWS);
        2 * synthetic::memory(case) + groups * (8 << case.count(DICT_BITS.name))
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let value_type = match synthetic::value_type(
            case,
            case.pick(
                &VALUE_TYPE,
                &[ValueType::Bits32, ValueType::Bits64, ValueType::String, ValueType::Fixed(16), ValueType::Boolean],
            ),
        ) {
            Ok(value_type) => value_type,
            Err(reason) => return Trial::skip(&reason, visit),
        };
        let rng = &mut context.rng();
        let is_flat = case.name(SCAN.name) == "plain";
        let piece = if is_flat {
            synthetic::chunk(case, value_type, rng).into()
        } else {
            synthetic::lists(case, value_type, rng)
        };
        let input = Input::new(value_type, into_groups(piece, case.count(GROUP_PAGES.name)))?;
        trial::visit(&[input], Vec::new(), case, context, visit);
        Ok(())
    }
}
