//! Each form of hashbrown against the naive join.

use lanebench_experiments::JOIN_PEERS as PEERS;
use lanebench_kernels::join::{Build, Config, KeyType};
use lanebench_oracle::cases::joins::{assert_agree, random_join, side};
use lanebench_oracle::cases::{dice, seeded};
use proptest::prelude::*;

fn peers() -> impl Iterator<Item = (&'static str, Build)> {
    PEERS.iter().map(|&(name, _, build)| (name, build))
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn peers_agree_with_the_naive_join(ref mut dice in dice()) {
        let (build, probes, config) = random_join(dice);
        assert_agree(peers(), &build, &probes, &config);
    }
}

#[test]
fn a_table_large_enough_to_be_probed_in_stages_agrees() {
    let ids: Vec<Option<u64>> = (0..120_000).map(Some).collect();
    let build = side(&ids[10_000..], KeyType::Bits64, Some(16));
    let probes = side(&ids[..30_000], KeyType::Bits64, None);
    assert_agree(peers(), &build, &probes, &Config::default());
}
