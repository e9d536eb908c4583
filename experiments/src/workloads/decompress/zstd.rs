//! zstd's decoders. libzstd is the baseline and the oracle, and takes the pages that a kernel declines or
//! would not gain on, as it does in the reader.

use super::pages::Pages;
use crate::abi::steps::DecompressZstd;
use crate::{Refusal, Role, Runner, Variant};
use lanebench_kernels::zstd::{Decompress, Page, Stored, VARIANTS, gains};
use lanebench_scan::file::codec::Compressed;

/// The code of the baseline, which has no kernel to try first.
#[derive(Clone, Copy)]
struct Library;

pub(super) fn variants() -> Vec<Variant> {
    let summary = "libzstd with its assembly, and one context for all pages";
    [vec![Variant::portable("libzstd", Role::Peer, summary, Library)], Variant::from_registry(VARIANTS)].concat()
}

pub(super) fn stored(page: &Compressed) -> Stored<'_> {
    (&page.bytes, page.full_len)
}

/// As the reader pairs them.
pub(super) fn go_together(pages: &[Compressed; 2]) -> bool {
    gains(&pages.each_ref().map(stored))
}

pub(super) fn oracle(page: &Compressed) -> Vec<u8> {
    zstd::bulk::decompress(&page.bytes, page.full_len).expect("the page was written or checked here")
}

pub(super) fn runner<'a>(pages: &'a Pages<'a>, variant: &Variant) -> Runner<'a> {
    let (built_in, loaded) = (variant.code_as::<Decompress>(), variant.code_as::<DecompressZstd>());
    let kernel = move |pages: &mut [Page<'_>]| match (built_in, &*pages) {
        (Some(_), [page]) if !gains(&[(page.frame, page.out.len())]) => None,
        (Some(kernel), _) => kernel(pages),
        // SAFETY: the pages were written or checked here, so they are sound.
        (None, _) => unsafe { loaded?.call(pages) },
    };
    let (mut library, is_library) = (zstd::bulk::Decompressor::default(), variant.code_as::<Library>().is_some());
    pages.runner(if is_library { |_| false } else { go_together }, Some(oracle), move |pages| {
        if kernel(pages).is_none() {
            for page in pages {
                library.decompress_to_buffer(page.frame, page.out).map_err(Refusal::wrong)?;
            }
        }
        Ok(())
    })
}
