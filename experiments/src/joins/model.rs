//! False tag matches as theory expects them, for an ideal hash and evenly drawn keys.
//!
//! The counts of buckets inspected are Knuth's (The Art of Computer Programming, 6.4). A bucket that
//! shares the probe's home differs from it only in the hash's unspent bits; one displaced from
//! another home differs in the low bucket bits too.

use lanebench_kernels::join::{Census, Config, TagSource};

/// Filled buckets of other keys that a hit and a miss inspect.
fn others_inspected(load: f64, linear: bool) -> (f64, f64) {
    let (free, log) = (1.0 - load, -(1.0 - load).ln());
    if linear {
        (load / (2.0 * free), (1.0 / (free * free) - 1.0) / 2.0)
    } else {
        (log - load / 2.0, load / free - load + log)
    }
}

/// The chance that the tag matches for a key of the same home, and for a displaced one.
fn match_chances(tag_bits: i32, unspent: i32, source: TagSource) -> (f64, f64) {
    let (same_home, displaced) = match source {
        _ if tag_bits == 32 => return (0.5_f64.powi(unspent), 0.0),
        TagSource::Top => ((tag_bits - 4).clamp(0, unspent), (tag_bits - 4).clamp(0, unspent)),
        TagSource::Unspent => (tag_bits.min(unspent), tag_bits.min(unspent)),
        TagSource::UnspentAndLow => (tag_bits.min(unspent), tag_bits),
        _ => (tag_bits, tag_bits),
    };
    (0.5_f64.powi(same_home), 0.5_f64.powi(displaced))
}

/// False matches over all the census's probes.
pub(super) fn predict(census: &Census, config: &Config) -> f64 {
    let mut false_matches = 0.0;
    let keys = census.partitions.iter().map(|&(_, filled)| filled).sum::<usize>().max(1) as f64;
    for &(buckets, filled) in &census.partitions {
        // The formulas diverge at a full table; one bucket more keeps a tiny partition finite.
        let load = filled as f64 / buckets.max(filled + 1) as f64;
        let (hits, misses) =
            (census.hits as f64 * filled as f64 / keys, census.misses as f64 / census.partitions.len() as f64);
        let (per_hit, per_miss) = others_inspected(load, config.linear);
        let (all, same_home) = (hits * per_hit + misses * per_miss, hits * load / 2.0 + misses * load);
        let (same_chance, displaced_chance) =
            match_chances(census.tag_bits as i32, (28 - buckets.ilog2() as i32).max(0), config.tag_source);
        false_matches += same_home * same_chance + (all - same_home).max(0.0) * displaced_chance;
    }
    false_matches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_full_tables_give_the_textbook_counts() {
        assert_eq!(others_inspected(0.5, true), (0.5, 1.5));
        let (hit, miss) = others_inspected(0.5, false);
        assert!((hit - 0.443).abs() < 0.001 && (miss - 1.193).abs() < 0.001);
    }
}
