//! `summary.csv`: a row per case and variant.

use crate::judge::{CYCLES, SPEEDUP, THROUGHPUT, TIME};
use crate::record::Record;
use crate::text::printable;
use lanebench_experiments::Setting;

/// A spreadsheet would run text that starts like a formula; an apostrophe keeps it text.
pub(super) fn text(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

/// Six significant digits.
pub(super) fn number(value: Option<f64>) -> String {
    value
        .and_then(|value| format!("{value:.5e}").parse::<f64>().ok())
        .map(|value| value.to_string())
        .unwrap_or_default()
}

pub(super) fn setting(value: &Setting) -> String {
    if let Setting::Name(name) = value { text(name) } else { value.to_string() }
}

pub(super) fn summary(record: &Record) -> anyhow::Result<String> {
    const FIXED: [&str; 8] = ["variant", "role", "status", TIME, SPEEDUP, "speedup_low", "speedup_high", "verdict"];
    let mut writer = csv::Writer::from_writer(Vec::new());
    let axes = record.cases.iter().take(1).flat_map(|case| case.axes.0.keys().map(String::as_str));
    let params = record.params();
    let has_bytes = record.cases.iter().any(|case| case.bytes.is_some());
    let measures: Vec<&str> =
        record.metrics.iter().map(String::as_str).chain([CYCLES]).chain(has_bytes.then_some(THROUGHPUT)).collect();
    let last = measures.iter().copied().chain(params.iter().map(|name| &name[..])).chain(["note"]);
    writer.write_record(axes.chain(FIXED).chain(last).map(text))?;
    for case in &record.cases {
        let case_notes: Vec<String> = super::warnings::notes_of(record, case).collect();
        for (index, (variant, result)) in record.variants.iter().zip(&case.results).enumerate() {
            let weighed = record.weigh(&[case], index);
            let speedup = weighed.map(|weighed| weighed.speedup);
            let value = |measure: &str| number(case.estimate(index, measure).map(|estimate| estimate.value));
            let mut row: Vec<String> = case.axes.0.values().map(setting).collect();
            row.extend([
                text(variant.stem()),
                variant.role.name().into(),
                result.status().into(),
                value(TIME),
                value(SPEEDUP),
            ]);
            row.extend([number(speedup.map(|speedup| speedup.low)), number(speedup.map(|speedup| speedup.high))]);
            row.push(weighed.map_or("", |weighed| weighed.verdict.name()).into());
            row.extend(measures.iter().map(|measure| value(measure)));
            row.extend(params.iter().map(|name| variant.params.0.get(*name).map(setting).unwrap_or_default()));
            let notes = result.reason().into_iter().chain(case_notes.iter().map(String::as_str));
            row.push(text(&notes.collect::<Vec<_>>().join("; ")));
            writer.write_record(row)?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
