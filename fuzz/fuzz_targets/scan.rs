#![no_main]

#[path = "../../scan/tests/common/mod.rs"]
mod common;

use lanebench_scan::Scan;
use std::sync::LazyLock;

static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    // The reader turns a panic of the `parquet` crate into an error, and libFuzzer's hook would abort before that.
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !lanebench_scan::is_guarded() {
            abort(panic);
        }
    }));
    (0..common::LAYOUTS).map(|layout| common::file(&common::table(300, 1), layout)).collect()
});

// Two bytes choose a sound file and a clause. Each further four change one byte of the file.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[layout, clause], changes)) = bytes.split_first_chunk() else { return };
    let mut file = FILES[usize::from(layout) % FILES.len()].clone();
    for &[low, middle, high, byte] in changes.as_chunks().0.iter().take(4) {
        let at = u32::from_le_bytes([low, middle, high, 0]) as usize % file.len();
        file[at] = byte;
    }
    let path = common::saved(&file);
    let scan = Scan::new([path.path()]).filter(common::CLAUSES[usize::from(clause) % common::CLAUSES.len()].0);
    for batch in scan.threads(1).open().into_iter().flatten().map_while(Result::ok) {
        batch.columns().iter().for_each(|array| array.to_data().validate_full().expect("every array is valid"));
    }
});
