//! The same as causes.cc.
use std::hint::black_box;

const CHANGE: usize = 0;

#[inline(always)]
fn weigh(value: u32) -> u32 {
    (value ^ value >> 3).wrapping_add(7)
}

#[inline(never)]
fn sum_weights(values: &[u32]) -> u32 {
    let mut sum = 0_u32;
    for &value in values {
        sum = sum.wrapping_add(weigh(value));
        if CHANGE == 1 {
            sum = black_box(sum);
        }
    }
    sum
}

#[inline(never)]
fn count_odd(values: &[u32]) -> u32 {
    let mut odd = 0;
    for value in values {
        if value & 1 == 1 {
            odd += 1;
            black_box(());
        }
    }
    odd
}

fn main() {
    let mut state = 1_u64;
    let next = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as u32 | u32::from(CHANGE != 4)
    };
    let values: Vec<u32> = (0..50_000).map(next).collect();
    for _ in 0..60 {
        for _ in 0..if CHANGE == 3 { 20 } else { 10 } {
            black_box(sum_weights(black_box(&values)));
        }
        black_box(count_odd(black_box(&values)));
        for _ in 0..if CHANGE == 5 { 10_000 } else { 0 } {
            black_box(Vec::<u8>::with_capacity(2000));
        }
    }
    println!("done");
}
