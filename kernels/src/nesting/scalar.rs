//! An entry at a time.

use super::{Assemble, Levels, Lists};
use crate::column::{DecodeError, Result, WINDOW};
use crate::level_decode::byte_cache;

pub(super) struct EachEntry {
    /// In how many lists the last entry was an item.
    open: usize,
}

impl Assemble for EachEntry {
    fn new(_depth: usize) -> Self {
        Self { open: 0 }
    }

    fn window(
        &mut self,
        levels: &mut Levels<'_>,
        entries: usize,
        item_levels: &[u8],
        lists: &mut [Lists],
    ) -> Result<()> {
        let repetition = &mut [0; WINDOW][..entries];
        let definition = &mut [0; WINDOW][..entries];
        byte_cache::fill(&mut levels.repetition, repetition)?;
        byte_cache::fill(&mut levels.definition, definition)?;
        for (&continued, &level) in repetition.iter().zip(&*definition) {
            // The entry goes on in this many lists, as a new item of the innermost of them, and starts the rest.
            let continued = usize::from(continued);
            if continued > self.open || continued > 0 && level < item_levels[continued - 1] {
                return Err(DecodeError::BadNesting);
            }
            self.open = continued;
            if continued > 0 {
                lists[continued - 1].items += 1;
            }
            for (layer, &item_level) in lists.iter_mut().zip(item_levels).skip(continued) {
                layer.starts.push(layer.items);
                layer.mark(u64::from(level >= item_level - 1), 1);
                if level < item_level {
                    break;
                }
                (layer.items, self.open) = (layer.items + 1, self.open + 1);
            }
        }
        Ok(())
    }
}
