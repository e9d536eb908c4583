//! Where one column's survivors go.

use crate::column::{Bitmap, DecodeError, Result, Rows, Strided, Tuples, append_bits};
use crate::scatter::spread::{Scratch, Spread};
use bytemuck::Pod;

pub(super) enum Target<'t> {
    /// Exactly the survivors' tuples, with their null bits clear.
    Tuples(Tuples<'t>),
    /// Exactly their slots, and the batch's validity, which is clear from the row `first` on.
    Array { values: &'t mut [u8], validity: &'t mut [u64], first: usize },
}

impl Target<'_> {
    #[inline(always)]
    pub(super) fn slots<S: Pod>(&mut self) -> Result<Strided<'_, S>> {
        match self {
            Self::Tuples(tuples) => Ok(Rows::new(tuples)?.slots),
            Self::Array { values, .. } => {
                bytemuck::try_cast_slice_mut(values).map(Strided::dense).map_err(|_| DecodeError::BadRequest)
            }
        }
    }

    /// Makes NULL the survivors that are not `valid`.
    #[inline(always)]
    pub(super) fn set_nulls<S: Pod>(&mut self, tier: impl Spread, scratch: &mut Scratch, valid: &Bitmap) -> Result<()> {
        match self {
            Self::Tuples(tuples) => scratch.set_nulls(tier, valid, valid.count(), &mut Rows::<S>::new(tuples)?),
            Self::Array { validity, first, .. } => {
                append_bits(&mut validity[*first / 64..], *first % 64, valid.words())
            }
        }
        Ok(())
    }
}
