//! Writes runs and values as real writers do. The shape of the runs decides what decoding them costs.

use lanebench_kernels::column::Encoding;

/// Whose rule for ending runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Also parquet-java's and Arrow's: a uniform group of 8 starts a repeated run; literal runs end at 504.
    Impala,
    /// Literal runs always hold 256 values, and the last is padded with bits that are not zero.
    DuckDb,
    /// Repeated runs need more than 8 values; literal runs end at 8,192.
    Polars,
}

/// All the values as a single bit-packed run, which the format allows at any length.
pub fn one_packed_run(values: &[u32], width: usize) -> Vec<u8> {
    let groups = values.len().div_ceil(8);
    let mut out = Vec::new();
    varint(groups << 1 | 1, &mut out);
    out.extend(pack(values.iter().copied().chain([0; 8]).take(8 * groups), width));
    out
}

/// `values` as runs of `width` bits.
pub fn hybrid(values: &[u32], width: usize, writer: Writer) -> Vec<u8> {
    let (least_repeats, unit, longest_literal) = match writer {
        Writer::Impala => (8, 8, 504),
        Writer::DuckDb => (4, 256, 256),
        Writer::Polars => (9, 8, 8192),
    };
    let starts_repeat = |at: usize| {
        values.get(at..at + least_repeats).is_some_and(|group| group.iter().all(|&value| value == group[0]))
    };
    let mut out = Vec::new();
    let mut at = 0;
    while at < values.len() {
        let repeats = values[at..].iter().take_while(|&&value| value == values[at]).count();
        if repeats >= least_repeats || at + repeats == values.len() {
            varint(repeats << 1, &mut out);
            out.extend(&values[at].to_le_bytes()[..width.div_ceil(8)]);
            at += repeats;
            continue;
        }
        let mut len = unit;
        while len < longest_literal && at + len < values.len() && !starts_repeat(at + len) {
            len += unit;
        }
        varint((len / 8) << 1 | 1, &mut out);
        let padding = if writer == Writer::DuckDb { u32::MAX } else { 0 };
        out.extend(pack(values[at..].iter().copied().chain(std::iter::repeat(padding)).take(len), width));
        at += len;
    }
    out
}

/// The low `width` bits of each value, lowest first.
pub fn pack(values: impl IntoIterator<Item = u32>, width: usize) -> Vec<u8> {
    let mut out = Vec::new();
    let mut pending = 0_u64;
    let mut bits = 0;
    for value in values {
        pending |= (u64::from(value) & ((1 << width) - 1)) << bits;
        bits += width;
        while bits >= 8 {
            out.push(pending as u8);
            (pending, bits) = (pending >> 8, bits - 8);
        }
    }
    out.extend((bits > 0).then_some(pending as u8));
    out
}

fn varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// DELTA_BINARY_PACKED of integers of `bits` bits, in blocks of four miniblocks.
pub fn delta(values: &[i64], bits: u32, per_block: usize) -> Vec<u8> {
    let mut out = Vec::new();
    let zigzag = |value: i64| (value << 1 ^ value >> 63) as usize;
    [per_block, 4, values.len(), zigzag(values.first().copied().unwrap_or(0))]
        .into_iter()
        .for_each(|number| varint(number, &mut out));
    let wrap = |difference: i64| difference << (64 - bits) >> (64 - bits);
    for block in values.windows(2).map(|pair| wrap(pair[1].wrapping_sub(pair[0]))).collect::<Vec<_>>().chunks(per_block)
    {
        let least = block.iter().copied().min().unwrap_or(0);
        let mut above: Vec<_> = block.iter().map(|difference| difference.wrapping_sub(least) as u64).collect();
        above.resize(above.len().next_multiple_of(per_block / 4), 0);
        let width = |miniblock: &[u64]| miniblock.iter().map(|value| 64 - value.leading_zeros()).max().unwrap_or(0);
        varint(zigzag(least), &mut out);
        // The widths of miniblocks that are not needed may be anything.
        out.extend(above.chunks(per_block / 4).map(|miniblock| width(miniblock) as u8).chain([77; 3]).take(4));
        for miniblock in above.chunks(per_block / 4) {
            let width = width(miniblock);
            let mut pending = 0_u128;
            let mut filled = 0;
            for &value in miniblock {
                (pending, filled) = (pending | u128::from(value) << filled, filled + width);
                out.extend(&pending.to_le_bytes()[..filled as usize / 8]);
                (pending, filled) = (pending >> (filled / 8 * 8), filled % 8);
            }
        }
    }
    out
}

/// The values of a page in a DELTA encoding or BYTE_STREAM_SPLIT. Strings come without their lengths.
pub fn values(values: &[&[u8]], encoding: Encoding) -> Vec<u8> {
    let size = values.first().map_or(4, |value| value.len());
    let of_lengths =
        |lengths: &mut dyn Iterator<Item = usize>| delta(&lengths.map(|len| len as i64).collect::<Vec<_>>(), 32, 128);
    match encoding {
        Encoding::Delta if size == 4 => delta(
            &values.iter().map(|value| i64::from(bytemuck::pod_read_unaligned::<i32>(value))).collect::<Vec<_>>(),
            32,
            128,
        ),
        Encoding::Delta => {
            delta(&values.iter().map(|value| bytemuck::pod_read_unaligned::<i64>(value)).collect::<Vec<_>>(), 64, 256)
        }
        Encoding::DeltaLength => [of_lengths(&mut values.iter().map(|value| value.len())), values.concat()].concat(),
        Encoding::DeltaString => {
            let shared =
                |(before, value): (&&[u8], &&[u8])| before.iter().zip(*value).take_while(|(a, b)| a == b).count();
            let prefixes: Vec<_> = [&[][..]].iter().chain(values).zip(values).map(shared).collect();
            let suffixes: Vec<_> = values.iter().zip(&prefixes).map(|(value, &prefix)| &value[prefix..]).collect();
            [of_lengths(&mut prefixes.into_iter()), self::values(&suffixes, Encoding::DeltaLength)].concat()
        }
        _ => (0..size).flat_map(|byte| values.iter().map(move |value| value[byte])).collect(),
    }
}

/// The bits that levels up to `max_level` take.
pub fn level_width(max_level: u8) -> usize {
    (u8::BITS - max_level.leading_zeros()) as usize
}
