//! Impala's cache fill: it crosses run boundaries and expands repeated runs too.

use crate::bit_unpack::scalar::unpack_with;
use crate::column::{Hybrid, Result, Run, Strided};

#[inline(never)]
pub(crate) fn fill(stream: &mut Hybrid<'_>, mut out: &mut [u8]) -> Result<()> {
    while !out.is_empty() {
        let (run, count) = stream.take(out.len())?;
        let (levels, rest) = out.split_at_mut(count);
        match run {
            Run::Repeated(level) => levels.fill(level as u8),
            Run::Literal { packed, next } => {
                unpack_with(packed, stream.width, next, Strided::dense(levels), |level| Some(level as u8));
            }
        }
        out = rest;
    }
    Ok(())
}
