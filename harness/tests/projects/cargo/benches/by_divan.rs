#[divan::bench(args = 0..loops::LOOPS)]
fn loop_number(number: usize) -> u64 {
    loops::run_loop(number, divan::black_box(1))
}

fn main() {
    divan::main();
}
