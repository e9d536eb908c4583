//! Any bytes as the keys of a join, through every table. Each must give the naive join's rows.
#![no_main]

use lanebench_kernels::join::{Config, JoinKind, KeyType, VARIANTS};
use lanebench_oracle::joins::{Side, naive_join};

/// A byte is a key, `shift` bits up; 0 is NULL.
fn side(keys: &[u8], key_type: KeyType, shift: u8, width: Option<usize>) -> Side {
    Side::new(keys.len(), (key_type, keys.contains(&0)), width, &Config::default(), |row, out| {
        out.extend((i128::from(keys[row].cast_signed()) << (shift % 96)).to_le_bytes());
        keys[row] != 0
    })
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[variant, kind, key_type, shift, hash_mask, build_rows], keys)) = bytes.split_first_chunk() else {
        return;
    };
    let Some(build_table) = VARIANTS[usize::from(variant) % VARIANTS.len()].kernel() else { return };
    let mut config = Config::default();
    config.kind = [JoinKind::Inner, JoinKind::Semi, JoinKind::Anti, JoinKind::Outer][usize::from(kind % 4)];
    (config.nulls_equal, config.hash_mask) = (kind >= 128, u64::from_le_bytes([hash_mask; 8]));
    let key_type = [KeyType::Bits32, KeyType::Bits64, KeyType::Composite, KeyType::String][usize::from(key_type % 4)];
    let (build, probes) = keys.split_at(keys.len().min(build_rows.into()));
    let build = side(build, key_type, shift, Some(0));
    let probes = side(probes, key_type, shift, None);

    let mut table = build_table(build.relation(), &config).expect("the rows are sound");
    let mut rows = Vec::new();
    table.join(probes.relation(), &mut |batch| rows.extend_from_slice(batch)).expect("the key types are equal");
    rows.sort_unstable();
    assert!(rows == naive_join(&build, &probes, &config));
});
