//! One side of a join in memory, and the naive join that every table is checked against.

use lanebench_kernels::join::{Block, Config, JoinKind, KeyType, Match, Relation};
use std::collections::HashMap;
use std::ops::Range;

/// Rows: a key, on the build side the row's number scrambled as its payload, and a null byte last.
pub struct Side {
    bytes: Block,
    text: Vec<u8>,
    width: usize,
    key_type: KeyType,
    nullable: bool,
}

/// Some of a side's rows, for a built-in table or a user's.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "as in `Relation`")]
pub struct Rows<'a> {
    pub bytes: &'a [u8],
    pub text: &'a [u8],
    pub width: usize,
    pub key_type: KeyType,
    pub nullable: bool,
}

impl<'a> Rows<'a> {
    /// How many rows.
    pub fn count(self) -> usize {
        self.bytes.len() / self.width
    }

    /// Those with these numbers.
    pub fn part(self, rows: Range<usize>) -> Self {
        Self { bytes: &self.bytes[rows.start * self.width..rows.end * self.width], ..self }
    }

    /// What a built-in table reads.
    pub fn relation(self) -> Relation<'a> {
        Relation::new(self.bytes, self.width, self.key_type)
            .and_then(|relation| if self.nullable { relation.nullable() } else { Ok(relation) })
            .expect("the width holds every field")
            .with_text(self.text)
    }
}

fn payload(row: usize) -> u32 {
    (row as u32).wrapping_mul(0x9e37_79b1) >> 1
}

impl Side {
    /// `key` appends a row's key bytes, and returns false for NULL. Rows get at least `width` bytes;
    /// with `None` they are a probe side's bare keys.
    pub fn new(
        rows: usize,
        (key_type, nullable): (KeyType, bool),
        width: Option<usize>,
        config: &Config,
        mut key: impl FnMut(usize, &mut Vec<u8>) -> bool,
    ) -> Self {
        let size = key_type.size();
        let has_payload = width.is_some();
        let width = width.unwrap_or(0).max(size + 4 * usize::from(has_payload) + usize::from(nullable));
        let mut bytes = config.allocate(rows * width);
        let mut text = Vec::new();
        let mut scratch = Vec::new();
        for (number, row) in bytes.chunks_exact_mut(width).enumerate() {
            scratch.clear();
            if !key(number, &mut scratch) {
                row[width - 1] = 1;
            } else if key_type == KeyType::String {
                row[..size].copy_from_slice(bytemuck::bytes_of(&[text.len() as u32, scratch.len() as u32]));
                text.extend(&scratch);
            } else {
                row[..size].copy_from_slice(&scratch[..size]);
            }
            if has_payload {
                row[size..size + 4].copy_from_slice(&payload(number).to_le_bytes());
            }
        }
        Self { bytes, text, width, key_type, nullable }
    }

    /// The same rows in other memory.
    pub fn copy(&self, config: &Config) -> Self {
        let mut bytes = config.allocate(self.bytes.len());
        bytes.copy_from_slice(&self.bytes);
        Self { bytes, text: self.text.clone(), ..*self }
    }

    /// Makes this copy of a build side hold the `original`'s payloads with the bits of `salt` flipped.
    pub fn copy_salted(&mut self, original: &Self, salt: u32) {
        let payload = self.key_type.size()..self.key_type.size() + 4;
        for (row, from) in self.bytes.chunks_exact_mut(self.width).zip(original.bytes.chunks_exact(self.width)) {
            let salted = bytemuck::pod_read_unaligned::<u32>(&from[payload.clone()]) ^ salt;
            row[payload.clone()].copy_from_slice(&salted.to_le_bytes());
        }
    }

    /// How many rows.
    pub fn rows(&self) -> usize {
        self.bytes.len() / self.width
    }

    /// All of its rows.
    pub fn view(&self) -> Rows<'_> {
        Rows {
            bytes: &self.bytes,
            text: &self.text,
            width: self.width,
            key_type: self.key_type,
            nullable: self.nullable,
        }
    }

    /// What a table reads.
    pub fn relation(&self) -> Relation<'_> {
        self.view().relation()
    }

    fn keys(&self) -> impl Iterator<Item = Option<&[u8]>> {
        self.bytes.chunks_exact(self.width).map(|row| match self.key_type {
            _ if self.nullable && row[self.width - 1] != 0 => None,
            KeyType::String => {
                let [offset, len]: [u32; 2] = bytemuck::pod_read_unaligned(&row[..8]);
                Some(&self.text[offset as usize..][..len as usize])
            }
            _ => Some(&row[..self.key_type.size()]),
        })
    }
}

/// The join's rows, sorted, by way of the standard library's map.
pub fn naive_join(build: &Side, probes: &Side, config: &Config) -> Vec<Match> {
    // The last probe with each key, and for each probe the one before it with that key.
    let mut last = HashMap::with_capacity(probes.rows());
    let mut earlier = Vec::new();
    for (key, probe) in probes.keys().zip(0_u32..) {
        earlier.push(if key.is_some() || config.nulls_equal { last.insert(key, probe) } else { None });
    }
    let mut rows = Vec::new();
    let mut matched = vec![false; probes.rows()];
    for (row, key) in build.keys().enumerate() {
        let partners: Vec<u32> =
            std::iter::successors(last.get(&key).copied(), |&probe| earlier[probe as usize]).collect();
        partners.iter().for_each(|&probe| matched[probe as usize] = true);
        match config.kind {
            JoinKind::Outer if partners.is_empty() => rows.push(Match { probe: Match::NONE, payload: payload(row) }),
            JoinKind::Inner | JoinKind::Outer => {
                rows.extend(partners.iter().map(|&probe| Match { probe, payload: payload(row) }))
            }
            _ => {}
        }
    }
    let alone = matched
        .iter()
        .zip(0..)
        .filter(|(matched, _)| config.kind != JoinKind::Inner && **matched == (config.kind == JoinKind::Semi));
    rows.extend(alone.map(|(_, probe)| Match { probe, payload: Match::NONE }));
    rows.sort_unstable();
    rows
}

/// Compares a join's rows, in any order, with the sorted ones of [`naive_join`].
pub fn compare_matches(expected: &[Match], mut actual: Vec<Match>) -> crate::Checked<()> {
    let side = |number: u32| if number == Match::NONE { "none".into() } else { number.to_string() };
    actual.sort_unstable();
    crate::mismatch::compare_with("sorted row", expected, &actual, |row| {
        format!("(probe {}, payload {})", side(row.probe), side(row.payload))
    })
}
