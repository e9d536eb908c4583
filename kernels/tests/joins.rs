//! Every table against the naive join.

use lanebench_kernels::join::JoinKind::Outer;
use lanebench_kernels::join::{Config, JoinError, KeyType, Match, Relation, VARIANTS};
use lanebench_oracle::cases::joins::{assert_agree, random_join, side};
use lanebench_oracle::cases::{dice, runnable, seeded};
use lanebench_oracle::joins::Side;
use proptest::prelude::*;

fn assert_all_agree(build: &Side, probes: &Side, config: &Config) -> usize {
    assert_agree(runnable(VARIANTS), build, probes, config)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn tables_agree_with_the_naive_join(ref mut dice in dice()) {
        let (build, probes, config) = random_join(dice);
        assert_all_agree(&build, &probes, &config);
    }
}

#[test]
fn one_probe_buffer_can_be_refilled() {
    let build = [7_u32, 700, 9, 900];
    let mut buffer = [0_u32];
    for (name, open) in runnable(VARIANTS) {
        let rows = Relation::new(bytemuck::cast_slice(&build), 8, KeyType::Bits32).unwrap();
        let mut table = open(rows, &Config::default()).unwrap();
        let mut matches = Vec::new();
        for key in 7..10 {
            buffer[0] = key;
            let probes = Relation::new(bytemuck::cast_slice(&buffer), 4, KeyType::Bits32).unwrap();
            table.join(probes, &mut |batch| matches.extend_from_slice(batch)).unwrap();
        }
        assert_eq!(matches, [700, 900].map(|payload| Match { probe: 0, payload }), "{name}");
    }
}

#[test]
fn adaptive_takes_an_array_only_for_dense_integers() {
    let (_, adaptive) = runnable(VARIANTS).find(|(name, _)| *name == "adaptive").unwrap();
    for (stride, key_type, is_direct) in [
        (3, KeyType::Bits32, true),
        (1 << 40, KeyType::Bits64, true),
        (1001, KeyType::Bits64, false),
        (1, KeyType::String, false),
    ] {
        let build = side(&(0..5000).map(|id| Some(id * stride)).collect::<Vec<_>>(), key_type, Some(16));
        assert_eq!(adaptive(build.relation(), &Config::default()).unwrap().is_direct(), is_direct, "{stride}");
    }
}

#[test]
fn large_unique_and_empty_string_keys_agree() {
    let ids: Vec<Option<u64>> = (0..120_000).map(Some).collect();
    assert_all_agree(
        &side(&ids[10_000..], KeyType::Bits64, Some(16)),
        &side(&ids[..30_000], KeyType::Bits64, None),
        &Config::default(),
    );
    assert_all_agree(
        &side(&ids[..3], KeyType::String, Some(0)),
        &side(&ids[..9], KeyType::String, None),
        &Config::default(),
    );
}

/// A build that walked the earlier duplicates of each row would take billions of steps here.
#[test]
fn one_giant_key_and_many_nulls_join_in_linear_space() {
    for (key, rows) in [(Some(7), 100_000), (None, 50_000)] {
        let mut config = Config::default();
        (config.kind, config.nulls_equal) = (Outer, true);
        let bytes = assert_all_agree(
            &side(&vec![key; rows], KeyType::Bits64, Some(16)),
            &side(&[Some(7), Some(8), None], KeyType::Bits64, None),
            &config,
        );
        assert!(bytes < 64 * rows);
    }
}

#[test]
fn rows_that_do_not_fit_are_refused() {
    let bytes = [9; 24];
    let relation = |width, key_type| Relation::new(&bytes, width, key_type);
    assert!(
        [(0, KeyType::Bits32), (5, KeyType::Bits32), (4, KeyType::Bits64)]
            .iter()
            .all(|&(width, key_type)| relation(width, key_type).is_err())
    );
    for (name, build) in runnable(VARIANTS) {
        let error = |width, key_type| build(relation(width, key_type).unwrap(), &Config::default()).err();
        assert_eq!(
            (error(8, KeyType::Bits64), error(12, KeyType::String)),
            (Some(JoinError::BadRows), Some(JoinError::BadString)),
            "{name}"
        );
        let table = build(relation(12, KeyType::Bits64).unwrap(), &Config::default()).unwrap();
        assert_eq!(
            table.join_shared(relation(4, KeyType::Bits32).unwrap(), &mut |_| {}),
            Err(JoinError::KeyMismatch),
            "{name}"
        );
    }
}
