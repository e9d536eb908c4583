//! Joins of every kind, key and setting.

use super::Dice;
use crate::joins::{Side, naive_join};
use lanebench_kernels::Isa;
use lanebench_kernels::join::JoinKind::{Anti, Inner, Outer, Semi};
use lanebench_kernels::join::{Build, Config, HashFunction, KeyType, TagSource};
use rand::RngExt;

/// Composite keys differ in either column, and strings in length alone too.
pub fn side(ids: &[Option<u64>], key_type: KeyType, width: Option<usize>) -> Side {
    Side::new(ids.len(), (key_type, ids.contains(&None)), width, &Config::default(), |row, out| {
        let id = ids[row].unwrap_or(0);
        match key_type {
            KeyType::Composite => out.extend([(id / 3).to_le_bytes(), (id % 3).to_le_bytes()].concat()),
            KeyType::String => out.extend((id / 20).to_le_bytes().iter().cycle().take(id as usize % 20)),
            _ => out.extend(id.to_le_bytes()),
        }
        ids[row].is_some()
    })
}

/// Panics unless each table gives the naive join's rows. Returns the most bytes that any took.
pub fn assert_agree(
    tables: impl Iterator<Item = (&'static str, Build)>,
    build: &Side,
    probes: &Side,
    config: &Config,
) -> usize {
    let expected = naive_join(build, probes, config);
    let check = |(name, builder): (&str, Build)| {
        let mut table = builder(build.relation(), config).unwrap();
        let mut actual = Vec::new();
        table.join(probes.relation(), &mut |batch| actual.extend_from_slice(batch)).unwrap();
        actual.sort_unstable();
        assert!(actual == expected, "{name} with {config:?}: {} rows for {}", actual.len(), expected.len());
        table.bytes()
    };
    tables.map(check).max().unwrap()
}

/// The build side, the probe side and the settings.
pub fn random_join(dice: &mut Dice) -> (Side, Side, Config) {
    let mut config = Config::default();
    (config.kind, config.nulls_equal) = (dice.pick(&[Inner, Semi, Anti, Outer]), dice.pick(&[false, true]));
    (config.prefetch, config.linear) = (dice.pick(&[false, true]), dice.pick(&[false, true]));
    (config.max_load, config.tag_bits) = (dice.pick(&[0.3, 0.67, 1.0]), dice.pick(&[0, 3, 14, 99]));
    config.hash = dice.pick(&[HashFunction::Crc, HashFunction::Murmur, HashFunction::Multiply]);
    config.tag_source = dice.pick(&[TagSource::Top, TagSource::Unspent, TagSource::UnspentAndLow, TagSource::WideHash]);
    config.max_isa = dice.pick(&[Isa::Scalar, Isa::Avx2, Isa::Avx512]);
    // Whole; cut to a few bits or none; and with the half that gives each design its tag forced to zero.
    config.hash_mask = dice.pick(&[!0, !0, !0, 0, 0xc000_0000_8000_0003, !0 << 32, !0 >> 32]);
    let most = if config.hash_mask == !0 { dice.pick(&[2, 40, 2500, 12_000]) } else { dice.pick(&[2, 40, 400]) };
    let distinct = 1 + most as u64 / dice.pick(&[1, 1, 10]);
    let key_type = dice.pick(&[KeyType::Bits32, KeyType::Bits64, KeyType::Composite, KeyType::String]);
    // Keys around zero, around the ends of the signed types, and far apart. Probes also fall between them.
    let first: u64 = dice.pick(&[20, !9, (1 << 31) - 9, (1 << 63) - 9]);
    let stride: u64 = dice.pick(&[1, 1, 512, 0x9e37_79b9_7f4a_7c15]);
    let build_width = dice.pick(&[0, 21, 64]);
    let is_in_order = dice.pick(&[false, false, false, true]);
    let [build, probes] = [Some(build_width), None].map(|width| {
        let null_ratio = dice.pick(&[0.0, 0.02]);
        let rows = dice.random_range(0..most as u64);
        let id = |row: u64| {
            let step = if is_in_order && width.is_some() { row } else { dice.random_range(0..distinct) };
            let stray = if width.is_none() { dice.any(&[0, 0, 0, 1, !0]) } else { 0 };
            (!dice.random_bool(null_ratio)).then(|| first.wrapping_add(step.wrapping_mul(stride)).wrapping_add(stray))
        };
        side(&(0..rows).map(id).collect::<Vec<_>>(), key_type, width)
    });
    (build, probes, config)
}
