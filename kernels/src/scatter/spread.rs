//! Scatters driven by a bitmap, with no branch that depends on one row.

use super::{Scatter, Window};
use crate::column::{Bitmap, DecodeError, Result, Rows, Strided, WINDOW};
use crate::dictionary::indices::SLACK;
use crate::isa::Tier;
use bytemuck::Pod;

pub(crate) trait Spread: Tier {
    /// Whether [`Self::expand`] is faster than going by a list of rows.
    const EXPANDS: bool = true;

    /// Writes `first_row` plus the number of each set bit, and returns how many. The rest of `out`
    /// may be overwritten.
    fn list(self, bits: u64, first_row: u16, out: &mut [u16; 64]) -> usize;

    /// Moves the next of `dense` to each set bit's place, and zero to the others.
    fn expand(self, bits: u64, dense: &[u32; 64], out: &mut [u32; 64]) {
        let mut dense = dense.iter().copied();
        *out = std::array::from_fn(|bit| (bits >> bit & 1 == 1).then(|| dense.next()).flatten().unwrap_or(0));
    }
}

/// Working memory, kept between windows.
#[repr(C, align(64))]
pub(crate) struct Scratch {
    expanded: [[u32; 64]; WINDOW / 64],
    rows: [u16; WINDOW + 64],
}

/// 0, 1, 2, …: dense values are a dictionary with these indices.
static COUNTING: [u32; WINDOW + SLACK] = {
    let (mut counting, mut index) = ([0; _], 0);
    while index < counting.len() {
        counting[index] = index as u32;
        index += 1;
    }
    counting
};

impl Scratch {
    pub(crate) fn new() -> Self {
        Self { expanded: [[0; _]; _], rows: [0; _] }
    }

    /// The numbers of the set bits.
    #[inline(always)]
    pub(crate) fn list<T: Spread>(&mut self, tier: T, bitmap: &Bitmap) -> &[u16] {
        let mut count = 0;
        for (word, &bits) in bitmap.words().iter().enumerate() {
            let out = self.rows[count..].first_chunk_mut().expect("the list has a word of slack");
            count += tier.list(bits, word as u16 * 64, out);
        }
        &self.rows[..count]
    }

    /// Gives the `count` present rows their dictionary entries. `indices` is followed by [`SLACK`] more.
    #[inline(always)]
    pub(crate) fn look_up<T: Spread, S: Copy, V: Pod>(
        &mut self,
        tier: T,
        (present, count): (&Bitmap, usize),
        (indices, dictionary): (&[u32], &[S]),
        slots: &mut Strided<'_, V>,
        convert: impl Fn(S) -> V,
    ) -> Result<()> {
        if count == present.rows() {
            return slots.look_up(indices, dictionary, convert);
        }
        // Expanding stores to NULL rows too, which pays while they are the fewer.
        if T::EXPANDS && count * 2 > present.rows() {
            let mut next = 0;
            for (&bits, out) in present.words().iter().zip(&mut self.expanded) {
                tier.expand(bits, indices[next..].first_chunk().expect("indices have slack"), out);
                next += bits.count_ones() as usize;
            }
            return slots.look_up(self.expanded.as_flattened(), dictionary, convert);
        }
        for (&row, &index) in self.list(tier, present).iter().zip(indices) {
            slots.set(row.into(), convert(*dictionary.get(index as usize).ok_or(DecodeError::BadIndex)?));
        }
        Ok(())
    }

    /// Gives the present rows their `values`.
    #[inline(always)]
    pub(crate) fn place<T: Spread, S: Copy, V: Pod>(
        &mut self,
        tier: T,
        present: &Bitmap,
        values: &[S],
        slots: &mut Strided<'_, V>,
        convert: impl Fn(S) -> V,
    ) {
        self.look_up(tier, (present, values.len()), (&COUNTING, values), slots, convert)
            .expect("a value for each present row");
    }

    /// Touches only the tuples of NULL rows.
    #[inline(always)]
    pub(crate) fn set_nulls<T: Spread, V: Pod>(
        &mut self,
        tier: T,
        present: &Bitmap,
        count: usize,
        rows: &mut Rows<'_, V>,
    ) {
        if count == 0 {
            rows.set_all_null();
        } else if count < present.rows() {
            for &row in self.list(tier, &present.inverted()) {
                rows.set_null(row.into());
            }
        }
    }
}

impl<T: Spread> Scatter for T {
    fn scatter<V: Pod>(window: &Window<'_>, values: &[V], mut rows: Rows<'_, V>) {
        let (tier, mut scratch) = (T::get(), Scratch::new());
        tier.enter(
            #[inline(always)]
            || {
                scratch.place(tier, window.present, values, &mut rows.slots, |value| value);
                scratch.set_nulls(tier, window.present, values.len(), &mut rows);
            },
        );
    }
}
