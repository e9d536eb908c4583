pub const LOOPS: usize = 3;
const EXTRA_PERCENT: usize = 0;
const UNRELATED: usize = 0;

#[inline(never)]
pub fn run_loop(number: usize, state: u64) -> u64 {
    assert!(number < LOOPS + UNRELATED, "there is no such loop");
    let steps = (1000 + 140 * number) * (100 + if number == 1 { EXTRA_PERCENT } else { 0 }) / 100;
    (0..steps).fold(state, |state, _| (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
