//! Readers beside their own first steps, on the same column, to show where the time goes.

use super::isolated::{Levels, enter_stream};
use super::oracle;
use super::scan::{self, Scan, ScanColumn};
use super::synthetic::{
    self, DICT_BITS, ENCODING, INDEX_PATTERN, NULL_PATTERN, NULL_RATIO, PAGE_ROWS, ROWS, TUPLE_WIDTH, WRITER,
};
use crate::workload::kernel_named;
use crate::{Axis, Cell, Context, Entrant, Isa, Result, Role, Trial, Workload};
use lanebench_kernels::column::{Hybrid, ValueType, WINDOW};
use lanebench_kernels::dictionary;
use lanebench_kernels::reader::Options;

/// Each step's name here, its variant in its own family, and what that needs.
const STEPS: &[(&str, &str, Isa)] = &[
    ("levels-scalar", "scalar", Isa::Scalar),
    ("levels-wide", "bitmap-wide", Isa::Scalar),
    ("levels-avx2", "bitmap-avx2", Isa::Avx2),
    ("levels-avx512", "bitmap-avx512", Isa::Avx512),
    ("counting-scalar", "scalar", Isa::Scalar),
    ("counting-wide", "packed-wide", Isa::Scalar),
    ("counting-avx2", "packed-avx2", Isa::Avx2),
    ("counting-avx512", "packed-avx512", Isa::Avx512),
    ("values-scalar", "scalar", Isa::Scalar),
    ("values-wide", "wide", Isa::Scalar),
    ("values-avx2", "avx2", Isa::Avx2),
    ("values-avx512", "avx512", Isa::Avx512),
];

pub(crate) struct Stages;

impl Workload for Stages {
    fn name(&self) -> &'static str {
        "stages"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![NULL_RATIO, TUPLE_WIDTH, DICT_BITS, NULL_PATTERN, INDEX_PATTERN, WRITER, ENCODING, ROWS]
    }

    fn entrants(&self) -> Vec<Entrant> {
        let steps = STEPS.iter().map(|&(name, _, isa)| Entrant {
            name,
            summary: "one step of a reader, alone",
            isa,
            role: Role::Bound,
        });
        scan::entrants().into_iter().chain(steps).collect()
    }

    fn memory(&self, cell: &Cell, _contestants: usize) -> usize {
        2 * synthetic::memory(cell)
    }

    fn prepare(&self, cell: &Cell, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let layout = match scan::lone_layout(cell.count(TUPLE_WIDTH.name), 0, 4) {
            Ok(layout) => layout,
            Err(reason) => return Trial::skip(&reason, visit),
        };
        let chunk = &synthetic::chunk(cell, ValueType::Bits32, &mut context.rng());
        let rows = oracle::rows(&chunk.view()).expect("generated pages are sound");
        let levels = Levels::new(&rows.iter().map(|row| u32::from(row.is_some())).collect::<Vec<_>>(), 1, cell);
        let values: Vec<u32> = rows.iter().flatten().map(|stored| bytemuck::pod_read_unaligned(stored)).collect();
        let counts: &Vec<usize> = &rows.chunks(PAGE_ROWS).map(|page| page.iter().flatten().count()).collect();
        let entries: &Vec<u32> = &chunk.dictionary.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
        let scan = Scan::new(vec![ScanColumn::new(vec![chunk.view()], layout)], Options::default(), WINDOW);
        let enter = |variant: &str| match STEPS.iter().find(|(name, ..)| *name == variant) {
            None => scan.enter(variant),
            Some((name, kernel, _)) if name.starts_with("levels") => levels.enter_decode(kernel),
            Some((name, kernel, _)) if name.starts_with("counting") => levels.enter_count(kernel),
            Some(_) if entries.is_empty() => Err(crate::Refusal::Skipped("PLAIN pages have no such step".into())),
            Some((_, kernel, _)) => {
                let decode = kernel_named(dictionary::VARIANTS, kernel)?;
                enter_stream(&values, move |_, sink| {
                    chunk
                        .pages
                        .iter()
                        .zip(counts)
                        .try_for_each(|(page, &count)| decode(Hybrid::indices(&page.values)?, entries, count, sink))
                })
            }
        };
        visit(Trial::new(rows.len(), &enter));
        Ok(())
    }
}
