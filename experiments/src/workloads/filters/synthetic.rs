//! Seeded tables, with a predicate that keeps a chosen share of their rows.

use super::in_memory::InMemory;
use super::variants::{OUTPUT, filtered_workload};
use crate::workloads::arrays::synthetic::{GROUP_PAGES, into_groups};
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::columns::synthetic::{
    self, BATCH_SIZE, DICT_BITS, ENCODING, INDEX_PATTERN, NULL_PATTERN, NULL_RATIO, PAGE_ROWS, ROWS, WRITER,
};
use crate::{Axis, Case, Context, Result, Trial, Workload};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_kernels::filter::{Constant, Term, Test};
use lanebench_oracle::columns::encode::hybrid;
use lanebench_oracle::columns::{OwnedChunk, OwnedPage, PageRun};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use std::collections::BTreeSet;

const SELECTIVITY: Axis = Axis::real("selectivity", (0.0, 1.0), "0.1", "the fraction of rows that pass");
const MATCHES: Axis = Axis::choice("matches", &["scattered", "clustered"], "how those rows fall; clusters average 256");
const COLUMNS: Axis = Axis::count("columns", (1, 64), "5", "columns that are read for the rows that pass");
const PREDICATE: Axis = Axis::choice(
    "predicate",
    &["range", "equality", "in", "is-null", "conjunction"],
    "on a further column; `in` has 8 values, and `conjunction` is ranges on two",
);
const TYPES: &[&str] = &["int32", "int64", "decimal", "string"];
const VALUE_TYPES: &[ValueType] = &[ValueType::Bits32, ValueType::Bits64, ValueType::Fixed(8), ValueType::String];
const KEY_TYPE: Axis = Axis::choice("key_type", TYPES, "the type of the predicate's column; a decimal has 8 bytes");
const VALUE_TYPE: Axis = Axis::choice("value_type", TYPES, "that of the other columns");

const CLUSTER: f64 = 256.0;

pub(crate) struct Filtered;

/// For each row, whether it passes.
fn draw_matches(case: &Case, share: f64, rng: &mut impl Rng) -> Vec<bool> {
    // Keeping the last state, or else drawing afresh, leaves the share as it is.
    let redraws = if case.name(MATCHES.name) == "clustered" { (1.0 / CLUSTER / (1.0 - share)).min(1.0) } else { 1.0 };
    let mut passes = rng.random_bool(share);
    let next = |_| {
        passes = if rng.random_bool(redraws) { rng.random_bool(share) } else { passes };
        passes
    };
    (0..case.count(ROWS.name)).map(next).collect()
}

/// Distinct values, in order.
fn draw_constants(value_type: ValueType, count: usize, rng: &mut impl Rng) -> Vec<Constant> {
    let mut constants = BTreeSet::new();
    while constants.len() < count {
        constants.insert(match value_type {
            ValueType::String => {
                Constant::Text((0..rng.random_range(4..=24)).map(|_| rng.random_range(b'a'..=b'z')).collect())
            }
            _ => Constant::Number(rng.random::<i32>().into()),
        });
    }
    constants.into_iter().collect()
}

fn as_plain(value_type: ValueType, constant: &Constant) -> Vec<u8> {
    match (constant, value_type) {
        (Constant::Text(text), _) => [&(text.len() as u32).to_le_bytes()[..], text].concat(),
        (Constant::Number(number), ValueType::Fixed(_)) => (*number as i64).to_be_bytes().into(),
        (Constant::Number(number), _) => number.to_le_bytes()[..value_type.slot_size()].into(),
    }
}

/// A column, and a test that `share` of its rows pass. Its NULLs lie among the rows that fail.
fn key_column(case: &Case, share: f64, rng: &mut impl Rng) -> (OwnedChunk, Test) {
    let value_type = case.pick(&KEY_TYPE, VALUE_TYPES);
    let bits = case.count(DICT_BITS.name).max(4);
    let sorted = draw_constants(value_type, 1 << bits, rng);
    let predicate = case.name(PREDICATE.name);
    let passing = match predicate {
        "equality" => 1,
        "in" => 8,
        _ => ((share * sorted.len() as f64) as usize).clamp(1, sorted.len() - 1),
    };
    let test = match predicate {
        "is-null" => Test::IsNull,
        "equality" | "in" => Test::In(sorted[..passing].into()),
        _ => Test::Between(sorted[0].clone(), sorted[passing - 1].clone()),
    };
    // A writer numbers the entries as it meets them, so those that pass do not lie together.
    let mut index_of: Vec<u32> = (0..sorted.len() as u32).collect();
    index_of.shuffle(rng);
    let mut entries = vec![Vec::new(); sorted.len()];
    sorted
        .iter()
        .zip(&index_of)
        .for_each(|(constant, &index)| entries[index as usize] = as_plain(value_type, constant));
    let null_share = (case.real(NULL_RATIO.name) / (1.0 - share).max(1e-9)).min(1.0);
    let matches = draw_matches(case, share, rng);
    let mut draw = |&passes: &bool| match (passes, test == Test::IsNull) {
        (true, true) => None,
        (true, false) => Some(index_of[rng.random_range(0..passing)]),
        (false, true) => Some(index_of[rng.random_range(0..sorted.len())]),
        (false, false) => (!rng.random_bool(null_share)).then(|| index_of[rng.random_range(passing..sorted.len())]),
    };
    let is_plain = case.name(ENCODING.name) == "plain";
    let page = |matches: &[bool]| {
        let rows: Vec<Option<u32>> = matches.iter().map(&mut draw).collect();
        let levels: Vec<u32> = rows.iter().map(|row| row.is_some().into()).collect();
        let indices: Vec<u32> = rows.into_iter().flatten().collect();
        let (encoding, values) = match is_plain {
            true => (Encoding::Plain, indices.iter().flat_map(|&index| &entries[index as usize]).copied().collect()),
            false => {
                (Encoding::Dictionary, [vec![bits as u8], hybrid(&indices, bits, synthetic::writer(case))].concat())
            }
        };
        OwnedPage {
            rows: levels.len(),
            levels: hybrid(&levels, 1, synthetic::writer(case)).into(),
            values: values.into(),
            encoding,
        }
    };
    let pages = matches.chunks(PAGE_ROWS).map(page).collect();
    (
        OwnedChunk {
            value_type,
            max_level: 1,
            dictionary: entries.concat().into(),
            dictionary_len: entries.len(),
            pages,
        },
        test,
    )
}

fn as_sql(Term { column, test }: &Term) -> String {
    let literal = |constant: &Constant| match constant {
        Constant::Number(number) => number.to_string(),
        Constant::Text(letters) => format!("'{}'", letters.escape_ascii()),
    };
    match test {
        Test::Between(low, high) => format!("c{column} between {} and {}", literal(low), literal(high)),
        Test::In(values) => format!("c{column} in ({})", values.iter().map(literal).collect::<Vec<_>>().join(", ")),
        _ => format!("c{column} is null"),
    }
}

impl Workload for Filtered {
    filtered_workload!("filtered");

    fn axes(&self) -> Vec<Axis> {
        let encoding = Axis::choice(ENCODING.name, &["dictionary", "plain"], "how values are stored");
        vec![
            SELECTIVITY,
            MATCHES,
            NULL_RATIO,
            COLUMNS,
            OUTPUT,
            PREDICATE,
            KEY_TYPE,
            VALUE_TYPE,
            encoding,
            DICT_BITS,
            NULL_PATTERN,
            INDEX_PATTERN,
            WRITER,
            BATCH_SIZE,
            ARROW_BATCH,
            GROUP_PAGES,
            ROWS,
        ]
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        (2 + case.count(COLUMNS.name)) * synthetic::memory(case)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let rng = &mut context.rng();
        let selected = case.count(COLUMNS.name);
        let value_type = case.pick(&VALUE_TYPE, VALUE_TYPES);
        let mut chunks: Vec<OwnedChunk> = (0..selected).map(|_| synthetic::chunk(case, value_type, rng)).collect();
        let keys = if case.name(PREDICATE.name) == "conjunction" { 2 } else { 1 };
        let mut terms = Vec::new();
        for column in selected..selected + keys {
            let (chunk, test) = key_column(case, case.real(SELECTIVITY.name).powf(1.0 / keys as f64), rng);
            chunks.push(chunk);
            terms.push(Term { column, test });
        }
        let columns = chunks.into_iter().map(|chunk| into_groups(chunk.into(), case.count(GROUP_PAGES.name)));
        let columns: Vec<Vec<PageRun>> = columns.collect();
        let stored = columns.iter().map(|groups| groups.iter().map(|piece| (piece.into(), None)).collect()).collect();
        let predicate = Some(terms.iter().map(as_sql).collect::<Vec<_>>().join(" and "));
        let mut input = InMemory::new(columns, stored, selected, terms)?;
        input.predicate = predicate;
        input.visit(Vec::new(), case, context, visit)
    }
}
