//! The lists of a repeated column, an entry at a time.

use super::PageRun;
use super::encode::level_width;
use super::{levels, runs};

/// How many items a list has, or `None` if it is NULL.
pub type List = Option<usize>;

/// For each repeated ancestor from the outermost, its lists; `None` if the levels are damaged.
pub fn lists(piece: &PageRun) -> Option<Vec<Vec<List>>> {
    let item_levels = &piece.item_levels;
    let chunk = piece.chunk.view();
    let mut lists: Vec<Vec<List>> = vec![Vec::new(); item_levels.len()];
    let mut last_level: u32 = 0;
    for (page, repetition) in chunk.pages.iter().zip(&piece.repetition).filter(|_| !item_levels.is_empty()) {
        let repetition = runs(repetition, level_width(item_levels.len() as u8), page.rows, |_, _| {})?;
        for (continued, level) in repetition.into_iter().zip(levels(page, chunk.max_level, |_, _| {})?) {
            if let Some(depth) = (continued as usize).checked_sub(1) {
                item_levels.get(depth).filter(|&&item_level| level.min(last_level) >= item_level.into())?;
                *lists[depth].last_mut()?.as_mut()? += 1;
            }
            for depth in continued as usize..item_levels.len() {
                let item_level = u32::from(item_levels[depth]);
                if depth == 0 || level >= item_levels[depth - 1].into() {
                    lists[depth].push((level + 1 >= item_level).then_some(usize::from(level >= item_level)));
                }
            }
            last_level = level;
        }
    }
    Some(lists)
}
