//! What all the filtered workloads have in common.

use crate::abi::Interface;
use crate::workloads::{floor, peers};
use crate::{Axis, Checked, Context, Refusal, Role, Runner, Variant};
use lanebench_kernels::filter::{self, Open};
use lanebench_scan::file::ParquetFile;
use lanebench_scan::file::codec::Decompressor;

pub(super) const OUTPUT: Axis =
    Axis::choice("output", &["arrays", "tuples"], "Arrow's arrays or Impala's tuples; the peers write only arrays");
pub(super) const THREADS: Axis = Axis::count("threads", (1, 256), "1", "the threads that read row groups");

/// The metric for the share of the rows that pass.
pub(super) const KEPT: &str = "kept_share";

/// The code of `decode-then-filter`, which takes the best tier that is allowed.
#[derive(Clone, Copy)]
struct DecodeThenFilter;

/// The methods of `Workload` that are alike in all of them.
macro_rules! filtered_workload {
    ($name:literal) => {
        fn name(&self) -> &'static str {
            $name
        }

        fn variants(&self) -> Vec<$crate::Variant> {
            super::variants::variants()
        }

        fn interface(&self) -> Option<$crate::abi::Interface> {
            Some(super::variants::INTERFACE)
        }

        fn metrics(&self) -> Vec<&str> {
            vec![super::variants::KEPT]
        }
    };
}
pub(super) use filtered_workload;

pub(super) const INTERFACE: Interface = Interface::Scan;

pub(super) fn variants() -> Vec<Variant> {
    let mut variants = Variant::from_registry(filter::VARIANTS);
    let summary = "the best tier's full scan, then a vector filter";
    variants.insert(1, Variant::portable("decode-then-filter", Role::Candidate, summary, DecodeThenFilter));
    variants.extend(peers::SCANNERS.map(|peer| peer.variant()));
    variants
        .push(floor::variant("only reads the tested columns and the kept share of the others, and stores the result"));
    variants
}

/// A built-in variant's kernels. A tier decompresses with its own instructions, and what it is measured against with the
/// best that are allowed.
pub(super) fn kernels(variant: &Variant, context: &Context) -> Checked<(Open, Decompressor)> {
    let allowed = filter::DECODE_THEN_FILTER.iter().rev().filter(|tier| context.max_isa().includes(tier.isa()));
    let eager = variant.code_as::<DecodeThenFilter>().and(allowed.filter_map(|tier| tier.kernel()).next());
    let open = eager.or(variant.code_as()).ok_or(Refusal::Skipped("a filter needs lanebench_scan".into()))?;
    let is_tier = filter::DECODE_THEN_FILTER.iter().any(|tier| tier.name() == variant.name);
    Ok((open, Decompressor::new(if is_tier { variant.isa } else { context.max_isa() })))
}

/// Reads a share of each of these chunks, and stores so many bytes. Each is a file, a row group and a column.
pub(super) fn floor<'a>(chunks: Vec<(&'a ParquetFile, usize, usize, f64)>, stored: usize) -> Runner<'a> {
    const STEP: usize = 128 << 10;
    let mut out = vec![0; STEP];
    Box::new(move |_| {
        for &(file, group, column, share) in &chunks {
            let (start, len) = file.metadata.row_group(group).column(column).byte_range();
            let len = (len.min(file.bytes_left(start)) as f64 * share) as usize;
            for done in (0..len).step_by(STEP) {
                floor::load(&file.read(start + done as u64, STEP.min(len - done)).map_err(Refusal::wrong)?);
            }
        }
        floor::store_through(&mut out, stored);
        Ok(())
    })
}
