//! Timestamps, as INT96 or as INT64, to Impala's slot: the nanoseconds of the day, then the Julian day.

use super::value::{Value, split};
use super::{Result, Strided};

#[inline(always)]
fn widen_int96(stored: &[u8]) -> u128 {
    let nanos: u64 = bytemuck::pod_read_unaligned(&stored[..8]);
    let day: u32 = bytemuck::pod_read_unaligned(&stored[8..]);
    u128::from(day) << 64 | u128::from(nanos)
}

#[derive(Clone, Copy)]
pub(crate) struct Int96<const VALIDATED: bool>;

impl<const VALIDATED: bool> Value for Int96<VALIDATED> {
    type Stored = u128;
    type Slot = u128;
    const CHECKED: bool = VALIDATED;

    fn plain_size(self) -> Option<usize> {
        Some(12)
    }

    #[inline(always)]
    fn take(self, bytes: &mut &[u8]) -> Result<u128> {
        split(bytes, 12).map(widen_int96)
    }

    #[inline(always)]
    fn take_all(self, bytes: &mut &[u8], mut out: Strided<'_, u128>) -> Result<()> {
        out.copy_from(split(bytes, out.len() * 12)?.as_chunks::<12>().0, |stored| widen_int96(&stored));
        Ok(())
    }

    #[inline(always)]
    fn is_valid(self, value: u128) -> bool {
        let nanos = value as u64;
        let julian_day = (value >> 64) as u32;
        !VALIDATED | ((nanos < NANOS_PER_DAY) & (2_232_400..=5_373_484).contains(&julian_day))
    }
}

const NANOS_PER_DAY: u64 = 86_400_000_000_000;

/// Its decimal places of a second. Like Impala, it converts a dictionary's entries once.
#[derive(Clone, Copy)]
pub(crate) struct Instant(pub(crate) u8);

impl Value for Instant {
    type Stored = u128;
    type Slot = u128;
    const CHECKED: bool = true;
    const IS_INTEGER: bool = true;

    fn plain_size(self) -> Option<usize> {
        Some(8)
    }

    #[inline(always)]
    fn take(self, bytes: &mut &[u8]) -> Result<u128> {
        const JULIAN_DAY_OF_1970: i64 = 2_440_588;
        let ticks: i64 = bytemuck::pod_read_unaligned(split(bytes, 8)?);
        // A constant divisor in each arm spares a division.
        let by_day = |nanos_per_tick: i64| {
            let per_day = NANOS_PER_DAY as i64 / nanos_per_tick;
            (ticks.div_euclid(per_day), ticks.rem_euclid(per_day) * nanos_per_tick)
        };
        let (day, nanos) = match self.0 {
            3 => by_day(1_000_000),
            6 => by_day(1_000),
            _ => by_day(1),
        };
        Ok(((day + JULIAN_DAY_OF_1970).clamp(0, u32::MAX.into()) as u128) << 64 | nanos as u128)
    }

    #[inline(always)]
    fn is_valid(self, value: u128) -> bool {
        Int96::<true>.is_valid(value)
    }
}
