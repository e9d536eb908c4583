//! A page that a sample has cut short, written anew.

use super::decode::{levels, runs, with_rows};
use super::encode::{Writer, hybrid, level_width};
use super::pages::PageRun;
use lanebench_kernels::column::{Chunk, Encoding, ValueType};

/// Leaves in the last page of a flat piece only the levels and values of its rows. Some readers take a page's length
/// from those, and not from its header. `None` if it is damaged.
pub fn rewrite_last_page(mut piece: PageRun) -> Option<PageRun> {
    let chunk = piece.chunk.view();
    let Some(&page) = chunk.pages.last() else { return Some(piece) };
    let levels = levels(&page, chunk.max_level, |_, _| {})?;
    let present = levels.iter().filter(|&&level| level >= chunk.max_level.into()).count();
    let (encoding, values) = match (page.encoding, page.values) {
        (Encoding::Dictionary, &[width @ ..=32, ref indices @ ..]) => {
            let indices = runs(indices, width.into(), present, |_, _| {})?;
            (Encoding::Dictionary, [vec![width], hybrid(&indices, width.into(), Writer::Impala)].concat())
        }
        _ => {
            let prefix = if chunk.value_type == ValueType::String { 4 } else { 0 };
            let plain = |stored: &&[u8]| [&(stored.len() as u32).to_le_bytes()[..prefix], stored].concat();
            let last = Chunk { pages: vec![page], ..chunk };
            (Encoding::Plain, with_rows(&last, 0, |rows| rows.iter().flatten().flat_map(plain).collect())?)
        }
    };
    let max_level = piece.chunk.max_level;
    let page = piece.chunk.pages.last_mut()?;
    page.encoding = encoding;
    page.values = values.into();
    if max_level > 0 {
        page.levels = hybrid(&levels, level_width(max_level), Writer::Impala).into();
    }
    Some(piece)
}
