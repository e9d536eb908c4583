//! Snappy's decoders: the kernels, the peers and the user's.

use super::pages::Pages;
use crate::abi::steps;
use crate::workloads::peers;
use crate::{Role, Runner, Variant};
use lanebench_kernels::column::DecodeError;
use lanebench_kernels::decompress::{self, Decompress};
use lanebench_scan::file::codec::Compressed;

fn with_snap(block: &[u8], out: &mut [u8]) -> Result<(), DecodeError> {
    snap::raw::Decoder::new().decompress(block, out).map(drop).map_err(|_| DecodeError::BadBlock)
}

pub(super) fn variants() -> Vec<Variant> {
    let summary = "the snap crate, which arrow-rs and Polars use";
    let snap = Variant::portable("snap", Role::Peer, summary, with_snap as Decompress);
    [vec![snap], Variant::from_registry(decompress::VARIANTS), vec![peers::SNIPSNAP.variant()]].concat()
}

fn oracle(page: &Compressed) -> Vec<u8> {
    lanebench_oracle::snappy::decompress(&page.bytes, page.full_len).expect("the page was written or checked here")
}

pub(super) fn runner<'a>(pages: &'a Pages<'a>, variant: &Variant) -> Runner<'a> {
    let (built_in, loaded) = (variant.code_as::<Decompress>(), variant.code_as::<steps::Decompress>());
    pages.runner(
        |_| false,
        Some(oracle),
        move |pages| {
            let page = &mut pages[0];
            match built_in {
                Some(kernel) => kernel(page.frame, page.out)?,
                // SAFETY: the page was written or checked here, so it is sound.
                None => unsafe { loaded.expect("it is one or the other").call(page.frame, page.out) },
            }
            Ok(())
        },
    )
}
