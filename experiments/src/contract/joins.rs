//! The contract of join tables: every kind and key type, on keys that look like markers, or like each other.

use super::{Draw, Example, OVERFLOWS, Test, each_times, kernel, lengths, numbered, saved};
use crate::Case;
use crate::abi::join::Join;
use lanebench_kernels::join::{Config, JoinKind, KeyType};
use lanebench_oracle::guard::{Border, Input};
use lanebench_oracle::joins::{Rows, Side, compare_matches, naive_join};
use rand::RngExt;

const KINDS: [(&str, JoinKind); 4] =
    [("inner", JoinKind::Inner), ("semi", JoinKind::Semi), ("anti", JoinKind::Anti), ("outer", JoinKind::Outer)];
const KEY_TYPES: [(&str, KeyType); 4] = [
    ("int32", KeyType::Bits32),
    ("int64", KeyType::Bits64),
    ("composite", KeyType::Composite),
    ("string", KeyType::String),
];
/// What tables take to mean "empty", and where signs change.
const MARKERS: [u64; 9] = [0, 1, u64::MAX, u64::MAX - 1, 1 << 63, (1 << 63) - 1, 1 << 31, (1 << 31) - 1, (1 << 32) - 1];

pub(super) fn examples() -> Vec<Example> {
    let crowded = OVERFLOWS
        .into_iter()
        .flat_map(|count| [count; 8])
        .zip(FIRST_CROWDED..)
        .map(|(size, number)| Example { number, size });
    numbered(each_times(lengths(34, 1025), 32).chain([3001; 32]).chain([12_001; 4]).chain([70_001; 4]))
        .into_iter()
        .chain(crowded)
        .collect()
}

/// From this number on, an example's size counts the rows of one key, on the build side and then on the probe side.
/// With string keys, it counts the bytes of some keys instead, which differ only at their ends.
const FIRST_CROWDED: usize = 1 << 20;

/// Distinct keys, of which many differ in one bit, one byte or their length alone.
fn keys(draw: &mut Draw, key_type: KeyType, count: usize) -> Vec<Vec<u8>> {
    let family = if count > 10_000 { 0 } else { draw.below(5) };
    let stem = draw.bytes(48);
    let first = draw.pick(&MARKERS).wrapping_sub(3);
    let shift = draw.pick(&[8, 16, 20, 32, 48]);
    let key = |number: usize| {
        let word: u64 = match family {
            0 => draw.0.random(),
            1 => first.wrapping_add(number as u64),
            2 => (number as u64).rotate_left(shift),
            _ => bytemuck::pod_read_unaligned(&stem[..8]),
        };
        let len = if key_type == KeyType::String { number % 41 } else { key_type.size() };
        let mut key = [&word.to_le_bytes()[..], &stem[8..]].concat();
        key.truncate(len);
        match MARKERS.get(number / 2).filter(|_| number.is_multiple_of(2)) {
            Some(marker) => {
                key.iter_mut().zip(marker.to_le_bytes().into_iter().cycle()).for_each(|(byte, marked)| *byte = marked)
            }
            None if family >= 3 && len > 0 => {
                key[if draw.chance(0.3) { len - 1 } else { draw.below(len) }] ^= 1 << draw.below(8)
            }
            None => {}
        }
        key
    };
    (0..count).map(key).collect()
}

pub(super) fn join(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    let (type_name, key_type) = KEY_TYPES[number % 4];
    let (kind_name, kind) = KINDS[if size > 10_000 || number >= FIRST_CROWDED { 0 } else { number / 4 % 4 }];
    let mut config = Config::default();
    config.kind = kind;
    let is_crowded = number >= FIRST_CROWDED;
    let (size, probe_rows, keys) = match key_type {
        KeyType::String if is_crowded => {
            (6, 12, (0..8).map(|last| [vec![7; size + last % 2], vec![last as u8]].concat()).collect())
        }
        _ if is_crowded && number / 4 % 2 == 0 => (size, 2, keys(draw, key_type, 1)),
        _ if is_crowded => (2, size, keys(draw, key_type, 1)),
        _ => {
            // One key alone has more partners than a batch of output holds.
            let distinct =
                if size > 10_000 { 2 * size } else { draw.pick(&[2 * size, 2 * size, size, size / 8, 0]) + 1 };
            let probe_rows =
                if distinct == 1 { draw.below(4) } else { draw.pick(&[0, 1, size, size, size + 1, 2 * size + 67]) };
            (size, probe_rows, keys(draw, key_type, distinct))
        }
    };
    let distinct = keys.len();
    let build_width = draw.pick(&[0, 0, 21, 64]);
    let [build, probes] = [(size, Some(build_width)), (probe_rows, None)].map(|(rows, width)| {
        let null_share = if is_crowded { 0.0 } else { draw.pick(&[0.0, 0.0, 0.0, 0.0, 0.1, 0.1, 0.5, 1.0]) };
        Side::new(rows, (key_type, null_share > 0.0), width, &config, |_, out| {
            // The markers come first, so a small number is likely to be on both sides.
            let end = if draw.chance(0.1) && size <= 10_000 { distinct.min(2 * MARKERS.len()) } else { distinct };
            out.extend(&keys[draw.below(end)]);
            !draw.chance(null_share)
        })
    });
    let expected = naive_join(&build, &probes, &config);
    let axes = [
        ("key_type", type_name.into()),
        ("join_kind", kind_name.into()),
        ("build_rows", size.into()),
        ("probes", probe_rows.into()),
    ];
    let lines = [("build", &build), ("probe", &probes)].map(|(name, side)| {
        let Rows { bytes, width, text, nullable, .. } = side.view();
        [
            saved(&format!("{name} rows of {width} bytes{}", if nullable { ", nullable" } else { "" }), bytes),
            saved("their text", text),
        ]
    });
    let test = Test::new(Case::of(axes), move |code| {
        let [build, probes] = [build.view(), probes.view()];
        Border::for_items(size).iter().try_for_each(|&border| {
            let copy =
                |name, rows: Rows<'_>| [Input::new(name, rows.bytes, border), Input::new("`text`", rows.text, border)];
            let [[bytes, text], [probe_bytes, probe_text]] =
                [copy("of build rows", build), copy("of probe rows", probes)];
            // SAFETY: both are copies of the sides of one join.
            let table = unsafe { kernel::<Join>(code).build(Rows { bytes: &bytes, text: &text, ..build }, kind) }?;
            // A table serves any number of calls.
            (0..2).try_for_each(|_| {
                let mut actual = Vec::new();
                table.probe(Rows { bytes: &probe_bytes, text: &probe_text, ..probes }, &mut |batch| {
                    actual.extend_from_slice(batch)
                });
                compare_matches(&expected, actual)
            })
        })
    });
    Test { saved: lines.concat(), ..test }
}
