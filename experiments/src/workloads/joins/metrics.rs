//! What is counted of a join table, not timed.

use super::model;
use crate::Metrics;
use lanebench_kernels::join::{Census, Config};

pub(super) const METRICS: &[&str] = &[
    "bytes_per_row",
    "bytes_per_bucket",
    "table_bytes",
    "huge_page_share",
    "kept_bits",
    "load",
    "buckets_per_probe",
    "false_matches_per_probe",
    "predicted_false_matches",
    "false_over_predicted",
    "false_match_share",
];

/// A ratio to the model is given only where chance alone moves it by about 5%.
const ENOUGH_FALSE_MATCHES: f64 = 400.0;

/// What is known of a built table.
pub(super) struct Counts {
    pub(super) build_rows: usize,
    pub(super) probes: usize,
    pub(super) bytes: usize,
    pub(super) huge_bytes: Option<usize>,
    pub(super) census: Option<Census>,
}

/// `fits_model` says whether the keys are such as the model assumes.
pub(super) fn metrics(counts: Counts, config: &Config, fits_model: bool) -> Metrics {
    let bytes = counts.bytes as f64;
    let probes = counts.probes.max(1) as f64;
    let mut figures = vec![
        ("bytes_per_row", Some(bytes / counts.build_rows.max(1) as f64)),
        ("table_bytes", Some(bytes)),
        ("huge_page_share", counts.huge_bytes.map(|huge| (huge as f64 / bytes.max(1.0)).min(1.0))),
    ];
    if let Some(census) = counts.census {
        let (buckets, keys) = census
            .partitions
            .iter()
            .fold((0.0, 0.0), |sums, &(buckets, filled)| (sums.0 + buckets as f64, sums.1 + filled as f64));
        let predicted = model::predict(&census, config);
        let counted = census.false_matches as f64;
        // Hits repeat the same few collisions of a small table, so they count once per key.
        let independent = predicted * (census.misses as f64 + keys.min(census.hits as f64)) / probes;
        let is_judged = fits_model && independent >= ENOUGH_FALSE_MATCHES;
        let others = census.buckets_visited.saturating_sub(census.hits + census.misses) as f64;
        figures.extend([
            ("bytes_per_bucket", Some(census.bucket_bytes as f64 / buckets)),
            ("kept_bits", Some(census.tag_bits.into())),
            ("load", Some(keys / buckets)),
            ("buckets_per_probe", Some(census.buckets_visited as f64 / probes)),
            ("false_matches_per_probe", Some(counted / probes)),
            ("predicted_false_matches", Some(predicted / probes)),
            ("false_over_predicted", is_judged.then(|| counted / predicted)),
            ("false_match_share", (others > 0.0).then(|| counted / others)),
        ]);
    }
    figures.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}
