//! Sixty-four entries at a time, as bit masks. For each repeated ancestor:
//!
//! ```text
//! rows          [7, 9]   NULL   []   [4]
//! starts         1  0     1     1     1     a list begins here
//! items          1  1     0     0     1     this is one of its items
//! ```
//!
//! A list's offset is the number of item bits below its start bit. One ancestor's items are the next
//! one's starts.

use super::masks::{Masks, words};
use super::{Assemble, Levels, Lists};
use crate::column::{DecodeError, Result};
use crate::dictionary::indices::Indices;

pub(super) struct ByMasks<T> {
    tier: T,
    buffers: [Indices; 2],
    /// For each ancestor, 1 if the last entry was inside one of its items.
    was_inside: Vec<u64>,
}

/// Eight offsets are made whether or not there are that many, so that the loop's length is easier to predict.
#[inline(always)]
fn add_starts(lists: &mut Lists, mut starts: u64, items: u64) {
    let total = lists.starts.len() + starts.count_ones() as usize;
    while starts != 0 {
        let mut offsets = [0; 8];
        for offset in &mut offsets {
            let below = starts.wrapping_sub(1) & !starts;
            *offset = lists.items + (items & below).count_ones();
            starts &= starts.wrapping_sub(1);
        }
        lists.starts.extend_from_slice(&offsets);
    }
    lists.starts.truncate(total);
    lists.items += items.count_ones();
}

impl<T: Masks> Assemble for ByMasks<T> {
    fn new(depth: usize) -> Self {
        Self { tier: T::get(), buffers: [Indices::new(), Indices::new()], was_inside: vec![0; depth] }
    }

    fn window(
        &mut self,
        levels: &mut Levels<'_>,
        entries: usize,
        item_levels: &[u8],
        lists: &mut [Lists],
    ) -> Result<()> {
        let tier = self.tier;
        let [first, second] = &mut self.buffers;
        tier.enter(
            #[inline(always)]
            || {
                let repetition = words(tier, first, &mut levels.repetition, entries)?;
                for (repetition, definition) in repetition.zip(words(tier, second, &mut levels.definition, entries)?) {
                    // Entries that go on in at least as many lists as the ancestors so far.
                    let mut deeper = repetition.at_least(1);
                    let mut starts = repetition.all & !deeper;
                    let mut stray = 0;
                    for (depth, ((layer, &item_level), was_inside)) in
                        lists.iter_mut().zip(item_levels).zip(&mut self.was_inside).enumerate()
                    {
                        let inside = definition.at_least(item_level);
                        let yet_deeper = u8::try_from(depth + 2).map_or(0, |level| repetition.at_least(level));
                        let continues = deeper & !yet_deeper;
                        stray |= continues & !(inside & (inside << 1 | *was_inside));
                        *was_inside = inside >> (63 - repetition.all.leading_zeros());

                        let items = (starts | continues) & inside;
                        add_starts(layer, starts, items);
                        layer.mark(
                            tier.extract(definition.at_least(item_level - 1), starts),
                            starts.count_ones() as usize,
                        );
                        (starts, deeper) = (items, yet_deeper);
                    }
                    if stray | deeper != 0 {
                        return Err(DecodeError::BadNesting);
                    }
                }
                Ok(())
            },
        )
    }
}
