//! Scatter: dense values to the tuples of the present rows, and null bits for the others.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
pub(crate) mod scalar;
pub(crate) mod spread;

use crate::column::{Bitmap, DecodeError, Result, Rows, Tuples};
use crate::isa::{self, Variant, variant};
use bytemuck::Pod;

/// The variants.
pub static VARIANTS: &[Variant<Scatterer>] = &[
    variant!("scalar", Scalar, scatter::<scalar::Branching>, "forward, with a branch per row: the ticket's"),
    variant!(
        "branch-free",
        Scalar,
        scatter::<scalar::BranchFree>,
        "forward, storing a value and a null byte for every row"
    ),
    variant!("run-by-run", Scalar, scatter::<scalar::RunByRun>, "forward, a copy loop per stretch of present rows"),
    variant!("backward", Scalar, scatter::<scalar::Backward>, "into the first tuples, then moved in place, last first"),
    variant!("wide", Scalar, scatter::<isa::Wide>, "lists the present rows from the bitmap, then stores"),
    variant!("avx2", Avx2, scatter::<isa::Avx2>, "vector expand by a table of permutes"),
    variant!("avx512", Avx512, scatter::<isa::Avx512>, "vector expand by VPEXPANDD"),
];

/// Scatters one window into slots of 4, 8 or 16 bytes.
pub type Scatterer = fn(&Window<'_>, &mut Tuples<'_>) -> Result<()>;

/// A window's presence in both forms, so that each variant reads the one its reader would have.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    levels: &'a [u8],
    present: &'a Bitmap,
    values: &'a [u8],
}

impl<'a> Window<'a> {
    /// `levels` holds 0 for a NULL; `present` must agree. `values` holds those of the present rows.
    pub fn new(levels: &'a [u8], present: &'a Bitmap, values: &'a [u8]) -> Result<Self> {
        let agree = levels.len() == present.rows()
            && Bitmap::from_rows(levels.iter().map(|&level| level > 0)).words() == present.words();
        agree.then_some(Self { levels, present, values }).ok_or(DecodeError::BadRequest)
    }
}

trait Scatter {
    fn scatter<V: Pod>(window: &Window<'_>, values: &[V], rows: Rows<'_, V>);
}

fn scatter<S: Scatter>(window: &Window<'_>, tuples: &mut Tuples<'_>) -> Result<()> {
    fn sized<S: Scatter, const SIZE: usize>(window: &Window<'_>, tuples: &mut Tuples<'_>) -> Result<()> {
        let mut rows = Rows::<[u8; SIZE]>::new(tuples)?;
        let values = window.values.as_chunks().0.get(..window.present.count());
        let values = values.filter(|_| window.levels.len() <= rows.len()).ok_or(DecodeError::BadRequest)?;
        S::scatter(window, values, rows.slice(0..window.levels.len()));
        Ok(())
    }
    match tuples.slot_size() {
        4 => sized::<S, 4>(window, tuples),
        8 => sized::<S, 8>(window, tuples),
        _ => sized::<S, 16>(window, tuples),
    }
}
