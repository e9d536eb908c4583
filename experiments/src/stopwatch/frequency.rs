//! The core's clock rate, from the time that a chain of instructions of known latency takes. This needs no hardware
//! counter, which most virtual machines lack.

use std::time::Instant;

/// How a record says that its clock was found.
pub const CLOCK_METHOD: &str = "a chain of dependent instructions, timed after each sample";

/// About 10 µs: long beside a reading of the time, and too short for most tries to be interrupted.
const CHAIN_CYCLES: u64 = 30_720;
/// The instructions in one pass of a chain's loop. The loop's own run beside them.
const LINKS: u64 = 64;
const TRIES: usize = 3;

/// Runs `passes` times `LINKS` of an instruction, each of which needs the result of the one before.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! chain {
    ($instruction:literal) => {
        |passes: u64| {
            let mut value = 1_u64;
            for _ in 0..passes {
                // SAFETY: it computes in the two registers that it is given, and touches no memory.
                unsafe {
                    std::arch::asm!(".rept {links}", $instruction, ".endr", links = const LINKS, value = inout(reg) value,
                        operand = in(reg) std::hint::black_box(3_u64), options(nomem, nostack));
                }
            }
            std::hint::black_box(value);
        }
    };
}

/// A chain, and the least latency of its instruction on any CPU. The operand is a register, since some CPUs add
/// constants as they rename. Multiplications leave most issue slots free, so a busy sibling thread delays them less.
type Chain = (fn(u64), u64);
#[cfg(target_arch = "x86_64")]
const CHAINS: &[Chain] = &[(chain!("add {value}, {operand}"), 1), (chain!("imul {value}, {operand}"), 3)];
#[cfg(target_arch = "aarch64")]
const CHAINS: &[Chain] = &[(chain!("add {value}, {value}, {operand}"), 1)];
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const CHAINS: &[Chain] = &[];

/// In cycles a nanosecond. Nothing can make a chain faster than its latencies, so the highest rate is the truest.
pub(super) fn clock_ghz() -> Option<f64> {
    let rate = |&(chain, latency): &Chain| {
        let passes = CHAIN_CYCLES / LINKS / latency;
        let started = Instant::now();
        chain(passes);
        (passes * LINKS * latency) as f64 / (started.elapsed().as_nanos() as f64 - *super::clock::READING_NS)
    };
    CHAINS
        .iter()
        .cycle()
        .take(TRIES * CHAINS.len())
        .map(rate)
        .filter(|rate| rate.is_normal() && *rate > 0.0)
        .reduce(f64::max)
}
