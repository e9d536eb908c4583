#![feature(test)]
extern crate test;

#[bench]
fn loop_0(timer: &mut test::Bencher) {
    timer.iter(|| loops::run_loop(0, test::black_box(1)));
}

#[bench]
fn loop_1(timer: &mut test::Bencher) {
    timer.iter(|| loops::run_loop(1, test::black_box(1)));
}

#[bench]
fn loop_2(timer: &mut test::Bencher) {
    timer.iter(|| loops::run_loop(2, test::black_box(1)));
}
