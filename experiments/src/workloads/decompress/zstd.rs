//! zstd's decoders. libzstd is the baseline and the oracle, and takes the pages that a kernel declines.

use super::pages::Pages;
use crate::{Refusal, Role, Runner, Variant};
use lanebench_kernels::zstd::{Decompress, Page, STAGES, VARIANTS};
use lanebench_scan::file::codec::Compressed;

fn decline(_: &mut [Page<'_>]) -> Option<()> {
    None
}

pub(super) fn variants() -> Vec<Variant> {
    let summary = "libzstd with its assembly, and one context for all pages";
    let library = Variant::portable("libzstd", Role::Peer, summary, decline as Decompress);
    let stages = Variant::from_registry(STAGES).into_iter().map(|stage| Variant { role: Role::Bound, ..stage });
    [library].into_iter().chain(Variant::from_registry(VARIANTS)).chain(stages).collect()
}

fn oracle(page: &Compressed) -> Vec<u8> {
    zstd::bulk::decompress(&page.bytes, page.full_len).expect("the page was written or checked here")
}

pub(super) fn runner<'a>(pages: &'a Pages<'a>, variant: &Variant) -> Runner<'a> {
    let (kernel, mut library) = (variant.kernel::<Decompress>(), zstd::bulk::Decompressor::default());
    let at_a_time = if variant.name == "libzstd" { 1 } else { 2 };
    pages.runner(at_a_time, (variant.role != Role::Bound).then_some(oracle), move |pages| {
        if kernel(pages).is_none() {
            for page in pages {
                library.decompress_to_buffer(page.frame, page.out).map_err(Refusal::wrong)?;
            }
        }
        Ok(())
    })
}
