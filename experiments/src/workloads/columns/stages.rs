//! Readers beside their own first steps, on the same column, to show where the time goes.

use super::levels::Levels;
use super::stream::run_stream;
use crate::abi::Interface;
use crate::workloads::columns::scan::{self, Scan};
use crate::workloads::columns::synthetic::{
    self, DICT_BITS, ENCODING, INDEX_PATTERN, NULL_PATTERN, NULL_RATIO, PAGE_ROWS, ROWS, TUPLE_WIDTH, WRITER,
};
use crate::{Axis, Case, Checked, Context, Result, Role, Runner, Trial, Variant, Workload};
use lanebench_kernels::column::{Hybrid, ValueType, WINDOW};
use lanebench_kernels::reader::Options;
use lanebench_kernels::{dictionary, level_count, level_decode};
use lanebench_oracle::columns as oracle;
use lanebench_oracle::columns::ScanColumn;

/// Each step's name here, and its variant in its own family.
fn steps() -> Vec<Variant> {
    let families = [
        ("levels", "bitmap-", Variant::from_registry(level_decode::VARIANTS)),
        ("counting", "packed-", Variant::from_registry(level_count::VARIANTS)),
        ("values", "", Variant::from_registry(dictionary::VARIANTS)),
    ];
    let rename = |(step, prefix, variants): (&'static str, &'static str, Vec<Variant>)| {
        variants.into_iter().filter_map(move |variant| {
            let tier = if variant.name == "scalar" { "scalar" } else { variant.name.strip_prefix(prefix)? };
            Some(Variant {
                name: format!("{step}-{tier}"),
                summary: "one step of a reader, alone".into(),
                role: Role::Bound,
                ..variant
            })
        })
    };
    families.into_iter().flat_map(rename).collect()
}

pub(crate) struct Stages;

impl Workload for Stages {
    fn name(&self) -> &'static str {
        "stages"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![NULL_RATIO, TUPLE_WIDTH, DICT_BITS, NULL_PATTERN, INDEX_PATTERN, WRITER, ENCODING, ROWS]
    }

    fn variants(&self) -> Vec<Variant> {
        [scan::variants(), steps()].concat()
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["null_ratio = [\"4%\", \"30%\"]"]
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Tuples)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        2 * synthetic::memory(case)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let layout = match scan::lone_layout(case.count(TUPLE_WIDTH.name), 0, 4) {
            Ok(layout) => layout,
            Err(reason) => return Trial::skip(&reason, visit),
        };
        if !matches!(case.name(ENCODING.name), "dictionary" | "plain") {
            return Trial::skip("only dictionary and PLAIN pages are taken apart", visit);
        }
        let chunk = &synthetic::chunk(case, ValueType::Bits32, &mut context.rng());
        let rows = oracle::rows(&chunk.view()).expect("generated pages are sound");
        let levels = Levels::new(&rows.iter().map(|row| u32::from(row.is_some())).collect::<Vec<_>>(), 1, case);
        let values: Vec<u32> = rows.iter().flatten().map(|stored| bytemuck::pod_read_unaligned(stored)).collect();
        let counts: &Vec<usize> = &rows.chunks(PAGE_ROWS).map(|page| page.iter().flatten().count()).collect();
        let entries: &Vec<u32> = &chunk.dictionary.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
        let scan =
            Scan::new(vec![ScanColumn::new(vec![chunk.view()], layout)], Options::default(), (WINDOW, layout.width()));
        let values = &values;
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            match variant.code_as::<dictionary::Decode>() {
                Some(_) if entries.is_empty() => Err(crate::Refusal::Skipped("PLAIN pages have no such step".into())),
                Some(decode) => Ok(Box::new(move |turn| {
                    run_stream(turn, "value", values, |sink| {
                        let mut pages = chunk.pages.iter().zip(counts);
                        Ok(pages.try_for_each(|(page, &count)| {
                            decode(Hybrid::indices(&page.values)?, entries, count, sink)
                        })?)
                    })
                })),
                None if variant.code_as::<level_decode::LevelDecoder>().is_some() => levels.open_decode(variant),
                None if variant.code_as::<level_count::LevelCounter>().is_some() => levels.open_count(variant),
                None => scan.open(variant),
            }
        };
        visit(Trial { consult_oracle: &|| scan.consult_oracle(), ..Trial::new(rows.len(), &open) });
        Ok(())
    }
}
