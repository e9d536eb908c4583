//! An inner join on 4- or 8-byte keys: chains of row numbers under a directory.

mod lanebench;

use lanebench::{Emit, INNER, KEY_BITS32, KEY_BITS64, Match, Rows};
use std::ffi::c_void;

pub struct Table {
    rows: Rows,
    /// A row's number plus one, or 0 at the end of a chain.
    heads: Vec<u32>,
    next: Vec<u32>,
}

/// A row's key, and the bytes after it; `None` for a NULL key.
fn read(rows: &Rows, number: usize) -> Option<(u64, &[u8])> {
    // SAFETY: lanebench keeps `count` rows of `width` bytes for as long as the table lives.
    let bytes = unsafe { std::slice::from_raw_parts(rows.bytes, rows.count * rows.width) };
    let row = &bytes[number * rows.width..][..rows.width];
    match rows.key_type {
        _ if rows.nullable != 0 && row[rows.width - 1] != 0 => None,
        KEY_BITS32 => row.split_first_chunk().map(|(key, rest)| (u32::from_le_bytes(*key).into(), rest)),
        _ => row.split_first_chunk().map(|(key, rest)| (u64::from_le_bytes(*key), rest)),
    }
}

fn home(heads: &[u32], key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - heads.len().ilog2())) as usize
}

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_join_build(build: &Rows, join_kind: u32) -> Option<Box<Table>> {
    if join_kind != INNER || build.key_type > KEY_BITS64 {
        return None;
    }
    let mut heads = vec![0; 2 * build.count.next_power_of_two()];
    let mut next = vec![0; build.count];
    for number in 0..build.count {
        if let Some((key, _)) = read(build, number) {
            let home = home(&heads, key);
            next[number] = std::mem::replace(&mut heads[home], number as u32 + 1);
        }
    }
    Some(Box::new(Table { rows: *build, heads, next }))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanebench_join_probe(table: &Table, probes: &Rows, emit: Emit, sink: *mut c_void) {
    let mut matches = Vec::with_capacity(1024);
    for probe in 0..probes.count {
        if let Some((key, _)) = read(probes, probe) {
            let mut link = table.heads[home(&table.heads, key)] as usize;
            while link != 0 {
                if let Some((_, &[a, b, c, d, ..])) = read(&table.rows, link - 1).filter(|(other, _)| *other == key) {
                    matches.push(Match { probe: probe as u32, payload: u32::from_le_bytes([a, b, c, d]) });
                }
                link = table.next[link - 1] as usize;
            }
        }
        if matches.len() >= 1024 || probe + 1 == probes.count {
            // SAFETY: `sink` is the one that came with `emit`.
            unsafe { emit(sink, matches.as_ptr(), matches.len()) };
            matches.clear();
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_join_bytes(table: &Table) -> usize {
    4 * (table.heads.len() + table.next.len())
}

#[unsafe(no_mangle)]
pub extern "C" fn lanebench_join_free(_table: Box<Table>) {}
