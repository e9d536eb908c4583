//! The built-in kernels of the widest instruction set that the CPU has, behind `lanebench.h`. An experiment in this
//! folder builds them once for each value of a constant.

#[path = "../starters/lanebench.rs"]
mod lanebench;

use lanebench_kernels::column::{Chunk, Encoding, Layout, Page, Tuples, ValueType};
use lanebench_kernels::join::{self, Config, JoinTable, KeyType, Match, Relation};
use lanebench_kernels::{Variant, bit_unpack, decompress, reader, zstd};
use std::ffi::c_void;
use std::slice::{from_raw_parts, from_raw_parts_mut};
use std::sync::LazyLock;

/// Each registry ends with its fastest variants.
fn fastest<K: Copy>(registry: &[Variant<K>]) -> K {
    registry.iter().rev().find_map(Variant::kernel).expect("the first runs anywhere")
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_unpack(packed: *const u8, packed_len: usize, width: u32, out: *mut u32, count: usize) {
    static KERNEL: LazyLock<bit_unpack::Unpacker> = LazyLock::new(|| fastest(bit_unpack::VARIANTS));
    // SAFETY: lanebench passes buffers of these lengths.
    let (packed, out) = unsafe { (from_raw_parts(packed, packed_len), from_raw_parts_mut(out, count)) };
    KERNEL.unpack(packed, width as usize, out).expect("lanebench passes enough bytes");
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_decompress(block: *const u8, block_len: usize, out: *mut u8, out_len: usize) {
    // SAFETY: lanebench passes buffers of these lengths.
    let (block, out) = unsafe { (from_raw_parts(block, block_len), from_raw_parts_mut(out, out_len)) };
    fastest(decompress::VARIANTS)(block, out).expect("lanebench passes sound blocks");
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_decompress_zstd(
    frames: *const *const u8,
    frame_lens: *const usize,
    outs: *const *mut u8,
    out_lens: *const usize,
    count: usize,
) -> i32 {
    // SAFETY: lanebench passes so many pages, with buffers of these lengths.
    let mut pages = Vec::from_iter((0..count).map(|at| unsafe {
        let frame = from_raw_parts(*frames.add(at), *frame_lens.add(at));
        zstd::Page { frame, out: from_raw_parts_mut(*outs.add(at), *out_lens.add(at)) }
    }));
    let kernel = zstd::VARIANTS.iter().rev().find_map(Variant::kernel);
    kernel.and_then(|kernel| kernel(&mut pages)).is_some().into()
}

/// The reader comes first, so that it is dropped before the chunk that it borrows.
struct Column(Box<dyn reader::Reader>, Box<Chunk<'static>>);

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_reader_open(given: &'static lanebench::Chunk) -> Option<Box<Column>> {
    let value_type = match given.value_type {
        lanebench::BITS32 => ValueType::Bits32,
        lanebench::BITS64 => ValueType::Bits64,
        5 => ValueType::String,
        _ => return None,
    };
    // SAFETY: lanebench passes buffers of these lengths, which last until the reader is closed. So does the box.
    unsafe {
        let page = |page: &lanebench::Page| Page {
            rows: page.rows,
            levels: from_raw_parts(page.levels, page.levels_len),
            values: from_raw_parts(page.values, page.values_len),
            encoding: if page.encoding == lanebench::PLAIN { Encoding::Plain } else { Encoding::Dictionary },
        };
        let chunk = Box::new(Chunk {
            value_type,
            max_level: given.max_level as u8,
            dictionary: from_raw_parts(given.dictionary, given.dictionary_len),
            dictionary_len: given.dictionary_count,
            pages: from_raw_parts(given.pages, given.page_count).iter().map(page).collect(),
        });
        let reader = fastest(reader::VARIANTS)(&*std::ptr::from_ref(&*chunk), reader::Options::default()).ok()?;
        Some(Box::new(Column(reader, chunk)))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_read_tuples(
    column: &mut Column,
    given: &lanebench::Layout,
    tuples: *mut u8,
    capacity: usize,
) -> usize {
    let null_bit = 8 * given.null_offset + given.null_mask.trailing_zeros() as usize;
    let layout = Layout::new(given.width, given.slot_offset..given.slot_offset + given.slot_size, null_bit);
    // SAFETY: lanebench passes so many tuples.
    let tuples = unsafe { from_raw_parts_mut(tuples, capacity * given.width) };
    layout.and_then(|layout| column.0.read(&mut Tuples::new(tuples, layout))).expect("lanebench passes sound pages")
}

#[unsafe(no_mangle)]
extern "C" fn lanebench_reader_close(_column: Box<Column>) {}

type Table = Box<dyn JoinTable<'static>>;

/// Only rows with 8-byte keys.
unsafe fn relation(rows: &lanebench::Rows) -> Option<Relation<'static>> {
    // SAFETY: lanebench passes so many rows, which outlast the table.
    let bytes = unsafe { from_raw_parts(rows.bytes, rows.count * rows.width) };
    let relation =
        Relation::new(bytes, rows.width, KeyType::Bits64).ok().filter(|_| rows.key_type == lanebench::KEY_BITS64)?;
    if rows.nullable == 0 { Some(relation) } else { relation.nullable().ok() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_join_build(rows: &lanebench::Rows, kind: u32) -> Option<Box<Table>> {
    // SAFETY: they are lanebench's rows.
    let rows = unsafe { relation(rows) }.filter(|_| kind == lanebench::INNER)?;
    fastest(join::VARIANTS)(rows, &Config::default()).ok().map(Box::new)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lanebench_join_probe(
    table: &Table,
    probes: &lanebench::Rows,
    emit: extern "C" fn(*mut c_void, *const Match, usize),
    sink: *mut c_void,
) {
    // SAFETY: they are lanebench's rows.
    let probes = unsafe { relation(probes) }.expect("they have the build side's keys");
    table.join_shared(probes, &mut |matches| emit(sink, matches.as_ptr(), matches.len())).expect("the rows are sound");
}

#[unsafe(no_mangle)]
extern "C" fn lanebench_join_free(_table: Box<Table>) {}
