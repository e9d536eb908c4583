//! The contracts of a reader's steps.

use super::{Draw, Example, Test, each_times, kernel, lengths, numbered, saved};
use crate::Case;
use crate::abi::steps::{CountLevels, DecodeLevels, Decompress, DecompressZstd, Scatter, Unpack};
use lanebench_kernels::column::{Bitmap, Layout, WINDOW};
use lanebench_kernels::zstd::Page;
use lanebench_oracle::columns::TupleCheck;
use lanebench_oracle::columns::encode::{Writer, hybrid, one_packed_run, pack};
use lanebench_oracle::guard::{Border, Input, Output};
use lanebench_oracle::{mismatch, snappy};
use rand::RngExt;

pub(super) const WRITERS: [Writer; 3] = [Writer::Impala, Writer::DuckDb, Writer::Polars];
const WIDTHS: usize = 33;

/// The longest has more than 65,536 blocks of 64.
pub(super) fn unpack_examples() -> Vec<Example> {
    numbered(
        each_times(lengths(66, 1025), WIDTHS)
            .chain([8193; WIDTHS])
            .chain([70_001; 4])
            .chain([300_007; 2])
            .chain([4_300_001]),
    )
}

pub(super) fn unpack(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    let width = if size > 10_000 { 32 - number % 4 * 5 } else { number % WIDTHS };
    let most = ((1_u64 << width) - 1) as u32;
    let has_spare_bytes = draw.chance(0.25);
    let value = |_| match draw.below(8) {
        0 => 0,
        1 | 2 => most,
        _ => draw.0.random::<u32>() & most,
    };
    let values: Vec<u32> = (0..size).map(value).collect();
    // The bits after the last value are ones, which a missing mask would let in.
    let mut packed = pack(values.iter().copied().chain([most; 64]), width);
    packed.truncate(if has_spare_bytes { usize::MAX } else { (size * width).div_ceil(8) });
    let lines = vec![saved("packed", &packed)];
    let test = Test::new(Case::of([("bit_width", width.into()), ("rows", size.into())]), move |code| {
        Border::for_items(size).iter().try_for_each(|&border| {
            let mut out = Output::new("`out`", &values.iter().map(|value| !value).collect::<Vec<_>>(), border);
            kernel::<Unpack>(code).call(&Input::new("`packed`", &packed, border), width, &mut out);
            mismatch::compare("row", &values, &out)
        })
    });
    Test { saved: lines, ..test }
}

/// The longest overflow a counter of 16 bits in each of 64 lanes.
pub(super) fn count_examples() -> Vec<Example> {
    numbered([261; 512].into_iter().chain(each_times(lengths(260, 70_001), 4)).chain([4_300_001; 2]))
}

pub(super) fn count(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    let max_level = if number < 512 { number as u8 } else { draw.pick(&[1, 1, 2, 127, 128, 255]) };
    let near = [0, max_level.saturating_sub(1), max_level, max_level, max_level.saturating_add(1), 0x7f, 0x80, 0xff];
    let levels: Vec<u8> = match number % 4 {
        0 if number >= 512 => vec![max_level; size],
        1 if number >= 512 => vec![max_level - 1; size],
        _ => (0..size).map(|_| draw.pick(&near)).collect(),
    };
    let expected = levels.iter().filter(|&&level| level >= max_level).count();
    let lines = vec![saved("levels", &levels)];
    let test =
        Test::new(Case::of([("max_level", usize::from(max_level).into()), ("rows", size.into())]), move |code| {
            Border::for_items(size).iter().try_for_each(|&border| {
                let actual = kernel::<CountLevels>(code).call(&Input::new("`levels`", &levels, border), max_level);
                mismatch::compare_count("present row", expected, actual)
            })
        });
    Test { saved: lines, ..test }
}

pub(super) fn decode_examples() -> Vec<Example> {
    numbered(each_times(lengths(66, 8193), 24).chain([70_001; 24]).chain([1_100_003; 4]))
}

pub(super) fn decode(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    let width = 1 + number % 8;
    let most = (1 << width) - 1;
    let levels = match draw.below(8) {
        // More than 65,536 levels in one run, or repeated runs, or runs of both kinds, or groups in one packed run.
        _ if size > 1_000_000 => {
            let is_present = |row: usize| match [Some(size), Some(8), None, Some(1)][number % 4] {
                Some(run) => (row / run).is_multiple_of(2),
                None => row % 16 < 8 || row % 2 == 1,
            };
            (0..size).map(|row| most * u32::from(is_present(row))).collect()
        }
        0 => vec![draw.pick(&[0, most]); size],
        _ => draw.runs(size, |draw| if draw.chance(0.4) { most } else { draw.0.random::<u32>() & most }),
    };
    let runs = match number % 4 {
        _ if size <= 1_000_000 => hybrid(&levels, width, WRITERS[number / 8 % 3]),
        3 => one_packed_run(&levels, width),
        _ => hybrid(&levels, width, Writer::Impala),
    };
    let levels: Vec<u8> = levels.into_iter().map(|level| level as u8).collect();
    let lines = vec![saved("runs", &runs)];
    let test = Test::new(Case::of([("max_level", (most as usize).into()), ("rows", size.into())]), move |code| {
        Border::for_items(size).iter().try_for_each(|&border| {
            let mut out = Output::new("`out`", &levels.iter().map(|level| !level).collect::<Vec<_>>(), border);
            // SAFETY: the runs were encoded from as many levels as `out` takes.
            unsafe { kernel::<DecodeLevels>(code).call(&Input::new("`runs`", &runs, border), width, &mut out) };
            mismatch::compare("row", &levels, &out)
        })
    });
    Test { saved: lines, ..test }
}

/// A slot and a null bit anywhere in a tuple of any width.
pub(super) fn any_layout(draw: &mut Draw, slot_size: usize) -> Layout {
    let spare = draw.pick(&[1, 1, 2, 4, 7, 12, 16, 48, 60, 125, 300]);
    let offset = draw.below(spare + 1);
    let null_byte =
        Some(draw.below(spare)).map(|byte| if byte < offset { byte } else { byte + slot_size }).unwrap_or(0);
    Layout::new(slot_size + spare, offset..offset + slot_size, null_byte * 8 + draw.below(8))
        .expect("each has its room")
}

pub(super) fn describe(layout: Layout) -> String {
    let (null_offset, null_mask) = layout.null_flag();
    let slot_offset = layout.slot().start;
    format!(
        "tuples of {} bytes, slot_offset {slot_offset}, null_offset {null_offset}, null_mask {null_mask}",
        layout.width()
    )
}

pub(super) fn scatter_examples() -> Vec<Example> {
    numbered(each_times(lengths(130, WINDOW), 9).chain([WINDOW; 60]))
}

pub(super) fn scatter(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    let slot_size = 4 << (number % 3);
    let layout = any_layout(draw, slot_size);
    let null_share = draw.pick(&[0.0, 0.04, 0.5, 0.5, 0.96, 1.0]);
    let present = draw.pick(&[1, 1, 2, 0x80, 0xff]);
    let levels = draw.runs(size, |draw| if draw.chance(null_share) { 0 } else { present });
    let levels: Vec<u8> = levels.into_iter().map(|level| level as u8).collect();
    let bitmap = Bitmap::from_rows(levels.iter().map(|&level| level > 0));
    let values: Vec<u8> = levels.iter().filter(|&&level| level > 0).flat_map(|_| draw.bytes(slot_size)).collect();
    let lines = vec![saved("levels", &levels), saved("values", &values)];
    let test = Test::new(Case::of([("value_size", slot_size.into()), ("rows", size.into())]), move |code| {
        [Border::End, Border::Start].into_iter().try_for_each(|border| {
            let mut check = TupleCheck::new(layout, size, border);
            let present = Input::new("`present`", bitmap.words(), border);
            let [own_levels, own_values] =
                [("`levels`", &levels), ("`values`", &values)].map(|(name, bytes)| Input::new(name, bytes, border));
            // SAFETY: all three were made from the same levels.
            unsafe { kernel::<Scatter>(code).call(&own_levels, &present, &own_values, layout, check.blank()) };
            check.compare_window(0, &levels, &values)
        })
    });
    Test { saved: lines, remark: describe(layout), ..test }
}

pub(super) fn decompress_examples() -> Vec<Example> {
    numbered(each_times(lengths(66, 4097), 8).chain([70_001; 4]).chain([300_007]))
}

/// Its size is the block's elements.
pub(super) fn decompress(Example { size, .. }: Example, draw: &mut Draw) -> Test<'static> {
    let (block, len) = snappy::any_block(size, &mut |end| draw.below(end));
    let expected = snappy::decompress(&block, len).expect("generated blocks are sound");
    let lines = vec![saved("block", &block)];
    let test = Test::new(Case::of([("bytes", len.into())]), move |code| {
        Border::for_items(size).iter().try_for_each(|&border| {
            let mut out = Output::new("`out`", &expected.iter().map(|byte| !byte).collect::<Vec<_>>(), border);
            // SAFETY: the oracle has read the block.
            unsafe { kernel::<Decompress>(code).call(&Input::new("`block`", &block, border), &mut out) };
            mismatch::compare("byte", &expected, &out)
        })
    });
    Test { saved: lines, ..test }
}

pub(super) fn zstd_examples() -> Vec<Example> {
    numbered(each_times(vec![0, 1, 2, 5, 40, 300, 2000, 9000], 12).chain([70_001; 4]))
}

/// Its size is about the sequences of its first page. Every other example has a second page, which is shorter.
pub(super) fn zstd(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    let (level, kinds_of_byte) = ([1, 3, 12][number % 3], [255, 20][number / 2 % 2]);
    let mut page = |size: usize| {
        let (block, len) = snappy::any_block(size, &mut |end| draw.below(end));
        let mut bytes = snappy::decompress(&block, len).expect("generated blocks are sound");
        bytes.iter_mut().for_each(|byte| *byte %= kinds_of_byte);
        (::zstd::bulk::compress(&bytes, level).expect("any bytes can be compressed"), bytes)
    };
    let pages = Vec::from_iter([size, size / 2][..=number % 2].iter().map(|&size| page(size)));
    let lines = pages.iter().map(|(frame, _)| saved("frame", frame)).collect();
    let case = Case::of([("pages", pages.len().into()), ("bytes", pages[0].1.len().into())]);
    let test = Test::new(case, move |code| {
        Border::for_items(size).iter().try_for_each(|&border| {
            let frames = Vec::from_iter(pages.iter().map(|(frame, _)| Input::new("a frame", frame, border)));
            let wrong = |bytes: &[u8]| Vec::from_iter(bytes.iter().map(|byte| !byte));
            let mut outs =
                Vec::from_iter(pages.iter().map(|(_, bytes)| Output::new("an output", &wrong(bytes), border)));
            let mut given = Vec::from_iter(frames.iter().zip(&mut outs).map(|(frame, out)| Page { frame, out }));
            // SAFETY: libzstd has written the frames.
            let Some(()) = (unsafe { kernel::<DecompressZstd>(code).call(&mut given) }) else { return Ok(()) };
            pages.iter().zip(&outs).try_for_each(|((_, expected), out)| mismatch::compare("byte", expected, out))
        })
    });
    Test { saved: lines, ..test }
}
