//! False tag matches as theory expects them, for an ideal hash and evenly drawn keys.
//!
//! The counts of buckets inspected are Knuth's (The Art of Computer Programming, 6.4). A bucket that
//! shares the probe's home differs from it only in the hash's unspent bits; one displaced from
//! another home differs in the low bucket bits too.

use lanebench_kernels::join::{Census, Config, TagSource};

/// Filled buckets of other keys that a hit and a miss inspect.
fn others_inspected(load: f64, linear: bool) -> (f64, f64) {
    let free = 1.0 - load;
    let log = -(1.0 - load).ln();
    if linear {
        (load / (2.0 * free), (1.0 / (free * free) - 1.0) / 2.0)
    } else {
        (log - load / 2.0, load / free - load + log)
    }
}

/// The chance that a displaced key's home has the same low `bits` as the probe's. It is well under
/// one in `2^bits`, because the two homes are a few probe steps apart.
fn low_bits_agree(bits: i32, load: f64, linear: bool) -> f64 {
    const STEPS: i32 = 40;
    let offset = |step: i32| if linear { step } else { step * (step + 1) / 2 };
    // The share of keys that were placed at this step, averaged over the filling of the table.
    let placed = |step: i32| load.powi(step) / f64::from(step + 1) - load.powi(step + 1) / f64::from(step + 2);
    let mut agreeing = 0.0;
    let mut all = f64::MIN_POSITIVE;
    for (step, other) in
        (0..STEPS).flat_map(|step| (0..STEPS).map(move |other| (step, other))).filter(|(step, other)| step != other)
    {
        let weight = load.powi(step) * placed(other);
        all += weight;
        agreeing += if (offset(step) - offset(other)) % (1 << bits) == 0 { weight } else { 0.0 };
    }
    agreeing / all
}

/// The chance that the tag matches for a key of the same home, and for a displaced one.
fn match_chances(tag_bits: i32, unspent: i32, load: f64, config: &Config) -> (f64, f64) {
    let (telling_bits, displaced_share) = match config.tag_source {
        _ if tag_bits == 32 => (unspent, 0.0),
        TagSource::Top => ((tag_bits - 4).clamp(0, unspent), 1.0),
        TagSource::Unspent => (tag_bits.min(unspent), 1.0),
        TagSource::UnspentAndLow => {
            (tag_bits.min(unspent), low_bits_agree((tag_bits - unspent).max(0), load, config.linear))
        }
        _ => (tag_bits, 1.0),
    };
    (0.5_f64.powi(telling_bits), 0.5_f64.powi(telling_bits) * displaced_share)
}

/// False matches over all the census's probes.
pub(super) fn predict(census: &Census, config: &Config) -> f64 {
    let mut false_matches = 0.0;
    let keys = census.partitions.iter().map(|&(_, filled)| filled).sum::<usize>().max(1) as f64;
    for &(buckets, filled) in &census.partitions {
        // The formulas diverge at a full table; one bucket more keeps a tiny partition finite.
        let load = filled as f64 / buckets.max(filled + 1) as f64;
        let hits = census.hits as f64 * filled as f64 / keys;
        let misses = census.misses as f64 / census.partitions.len() as f64;
        let (per_hit, per_miss) = others_inspected(load, config.linear);
        let all = hits * per_hit + misses * per_miss;
        let same_home = hits * load / 2.0 + misses * load;
        let (same_chance, displaced_chance) =
            match_chances(census.tag_bits as i32, (28 - buckets.ilog2() as i32).max(0), load, config);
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
