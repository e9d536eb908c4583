use std::hint::black_box;

fn all(criterion: &mut criterion::Criterion) {
    for number in 0..loops::LOOPS {
        criterion.bench_function(&format!("loop_{number}"), |timer| timer.iter(|| loops::run_loop(number, black_box(1))));
    }
}

criterion::criterion_group!(group, all);
criterion::criterion_main!(group);
