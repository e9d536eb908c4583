//! Seeded columns, and the axes that shape them.

use crate::{Axis, Case};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_oracle::columns::encode::{self, Writer, hybrid, level_width};
use lanebench_oracle::columns::{OwnedChunk, OwnedPage, PageRun};
use rand::{Rng, RngExt};

pub(crate) const NULL_RATIO: Axis = Axis::real("null_ratio", (0.0, 1.0), "0.04", "the fraction of rows that are NULL");
pub(crate) const NULL_PATTERN: Axis =
    Axis::choice("null_pattern", &["independent", "clustered", "periodic"], "how NULLs fall; clusters average 32 rows");
pub(crate) const ROWS: Axis = Axis::count("rows", (1, 200_000_000), "1M", "rows in one timed run").sizing();
pub(crate) const WRITER: Axis = Axis::choice(
    "writer",
    &["impala", "duckdb", "polars"],
    "whose run shapes; Arrow's and parquet-java's are Impala's",
);
pub(crate) const MAX_LEVEL: Axis = Axis::count("max_level", (1, 255), "1", "the definition level of a present value");
pub(crate) const TUPLE_WIDTH: Axis =
    Axis::count("tuple_width", (2, 4096), "16", "bytes per tuple; the null byte is the last");
pub(crate) const DICT_BITS: Axis = Axis::count("dict_bits", (0, 24), "12", "the dictionary has 2^bits entries");
pub(crate) const INDEX_PATTERN: Axis =
    Axis::choice("index_pattern", &["uniform", "zipf", "runs"], "how indices are drawn; runs hold 8 to 16");
pub(crate) const ENCODING: Axis = Axis::choice(
    "encoding",
    &["dictionary", "plain", "delta", "delta-length", "delta-string", "byte-stream-split"],
    "how values are stored; deltas have dict_bits bits, and the two that follow are for strings",
);
pub(crate) const BATCH_SIZE: Axis = Axis::count("batch_size", (1, 1 << 20), "1024", "rows per call");
pub(crate) const PAGE_ROWS: usize = 20_000;

/// Days and nanoseconds that every validation accepts.
const DAYS: std::ops::Range<u32> = 2_440_588..2_480_000;
const NANOS_PER_DAY: u64 = 86_400_000_000_000;

pub(crate) fn writer(case: &Case) -> Writer {
    case.pick(&WRITER, &[Writer::Impala, Writer::DuckDb, Writer::Polars])
}

/// A level for each row: `max_level` where it is present, and any lower one where not.
pub(crate) fn levels(case: &Case, max_level: u8, rng: &mut impl Rng) -> Vec<u32> {
    const CLUSTER: f64 = 32.0;
    let ratio = case.real(NULL_RATIO.name);
    let pattern = case.name(NULL_PATTERN.name);
    let mut was_null = false;
    let level = |row: usize| {
        was_null = match pattern {
            "periodic" => ((row + 1) as f64 * ratio) as usize > (row as f64 * ratio) as usize,
            // Keeping the last state, or else drawing afresh, leaves the ratio as it is.
            "clustered" if row > 0 && !rng.random_bool((1.0 / CLUSTER / (1.0 - ratio)).min(1.0)) => was_null,
            _ => rng.random_bool(ratio),
        };
        if was_null { rng.random_range(0..max_level.into()) } else { max_level.into() }
    };
    (0..case.count(ROWS.name)).map(level).collect()
}

fn indices(case: &Case, count: usize, rng: &mut impl Rng) -> Vec<u32> {
    let entries = 1_u32 << case.count(DICT_BITS.name);
    let zipf = rand_distr::Zipf::new(f64::from(entries), 1.0).expect("a dictionary has an entry");
    let mut indices = Vec::with_capacity(count + 16);
    let pattern = case.name(INDEX_PATTERN.name);
    while indices.len() < count {
        match pattern {
            "zipf" => indices.push((rng.sample(zipf) as u32 - 1).min(entries - 1)),
            "runs" => indices.extend(std::iter::repeat_n(rng.random_range(0..entries), rng.random_range(8..=16))),
            _ => indices.push(rng.random_range(0..entries)),
        }
    }
    indices
}

fn push_entry(value_type: ValueType, rng: &mut impl Rng, out: &mut Vec<u8>) {
    let random_bytes = match value_type {
        ValueType::Date => return out.extend(rng.random_range(0..40_000_u32).to_le_bytes()),
        ValueType::Timestamp => {
            return out.extend(
                rng.random_range(0..NANOS_PER_DAY)
                    .to_le_bytes()
                    .into_iter()
                    .chain(rng.random_range(DAYS).to_le_bytes()),
            );
        }
        ValueType::String => {
            let len = rng.random_range(4..=24_u32);
            out.extend(len.to_le_bytes());
            len as usize
        }
        ValueType::Rescaled(_) => 4,
        _ => value_type.slot_size(),
    };
    out.extend((0..random_bytes).map(|_| rng.random::<u8>()));
}

fn encoding(case: &Case) -> Encoding {
    use Encoding::*;
    case.pick(&ENCODING, &[Dictionary, Plain, Delta, DeltaLength, DeltaString, ByteStreamSplit])
}

/// The type to generate where `wanted` is asked for, or why the case's encoding has no such column.
/// The encodings of strings turn the default type into strings.
pub(crate) fn value_type(case: &Case, wanted: ValueType) -> Result<ValueType, String> {
    use ValueType::{Bits32, Boolean, Fixed, String, Timestamp};
    match (encoding(case), wanted) {
        (Encoding::DeltaLength | Encoding::DeltaString, Bits32 | String) => Ok(String),
        (Encoding::DeltaString, Fixed(_)) => Ok(wanted),
        (Encoding::DeltaLength | Encoding::DeltaString, _)
        | (Encoding::Delta, Fixed(_))
        | (Encoding::Delta | Encoding::ByteStreamSplit, Boolean | String | Timestamp) => {
            Err(format!("Parquet has no {} pages of this type", case.name(ENCODING.name)))
        }
        _ => Ok(wanted),
    }
}

/// The values of one page. `entry` gives a dictionary entry as PLAIN stores it.
fn page_values<'d>(case: &Case, value_type: ValueType, indices: &[u32], entry: impl Fn(u32) -> &'d [u8]) -> Vec<u8> {
    let bits = case.count(DICT_BITS.name);
    let encoding = encoding(case);
    let size = entry(0).len();
    let mut indices = indices.iter().copied();
    let running_sums = |indices: &mut dyn Iterator<Item = u32>| {
        indices.scan(0_u64, |sum, index| Some(*sum + u64::from(index)).inspect(|next| *sum = *next)).collect::<Vec<_>>()
    };
    let made: Vec<Vec<u8>> = match encoding {
        _ if value_type == ValueType::Boolean => return encode::pack(indices, 1),
        Encoding::Dictionary => {
            return [vec![bits as u8], hybrid(&indices.collect::<Vec<_>>(), bits, writer(case))].concat();
        }
        Encoding::Plain => return indices.flat_map(entry).copied().collect(),
        // Ascending keys, and sorted names that end in one: what writers choose these encodings for.
        Encoding::Delta if value_type != ValueType::Date => {
            let sums = running_sums(&mut indices);
            return encode::values(
                &sums.iter().map(|sum| &bytemuck::bytes_of(sum)[..size]).collect::<Vec<_>>(),
                encoding,
            );
        }
        Encoding::DeltaString if value_type == ValueType::String => {
            running_sums(&mut indices).iter().map(|sum| format!("customer/{sum:09}").into()).collect()
        }
        _ => {
            return encode::values(
                &indices
                    .map(|index| &entry(index)[if value_type == ValueType::String { 4 } else { 0 }..])
                    .collect::<Vec<_>>(),
                encoding,
            );
        }
    };
    encode::values(&made.iter().map(Vec::as_slice).collect::<Vec<_>>(), encoding)
}

/// A chunk with these pages of levels.
fn chunk_of(case: &Case, value_type: ValueType, (pages, max_level): (&[&[u32]], u8), rng: &mut impl Rng) -> OwnedChunk {
    // No writer gives booleans a dictionary.
    let bits = case.count(DICT_BITS.name);
    let encoding = if value_type == ValueType::Boolean { Encoding::Plain } else { encoding(case) };
    let mut dictionary = Vec::new();
    let mut ends = vec![0];
    for _ in 0..1 << bits {
        push_entry(value_type, rng, &mut dictionary);
        ends.push(dictionary.len());
    }
    let indices = indices(case, pages.iter().map(|page| page.len()).sum(), rng);
    let mut unused = &indices[..];
    let page = |levels: &&[u32]| {
        let present = levels.iter().filter(|&&level| level == u32::from(max_level)).count();
        let indices = unused.split_off(..present).expect("an index for each row");
        let values =
            page_values(case, value_type, indices, |index| &dictionary[ends[index as usize]..ends[index as usize + 1]]);
        OwnedPage {
            rows: levels.len(),
            levels: hybrid(levels, level_width(max_level), writer(case)).into(),
            values: values.into(),
            encoding,
        }
    };
    let pages = pages.iter().map(page).collect();
    let (dictionary, dictionary_len) =
        if encoding == Encoding::Dictionary { (dictionary, 1 << bits) } else { (Vec::new(), 0) };
    OwnedChunk { value_type, max_level, dictionary: dictionary.into(), dictionary_len, pages }
}

/// One flat chunk of all the case's rows.
pub(crate) fn chunk(case: &Case, value_type: ValueType, rng: &mut impl Rng) -> OwnedChunk {
    let levels = levels(case, 1, rng);
    chunk_of(case, value_type, (&levels.chunks(PAGE_ROWS).collect::<Vec<_>>(), 1), rng)
}

/// An optional list of optional values, with as many entries as the case has rows. A list has 0 to 8
/// items, and lists and items are each NULL at the case's ratio. Pages end with whole lists.
pub(crate) fn lists(case: &Case, value_type: ValueType, rng: &mut impl Rng) -> PageRun {
    const ITEM: u32 = 2;
    let items = levels(case, 1, rng);
    let mut definition = Vec::new();
    let mut repetition = Vec::new();
    let mut ends = vec![0];
    while definition.len() < items.len() {
        let start = definition.len();
        let is_null = rng.random_bool(case.real(NULL_RATIO.name));
        match rng.random_range(0..=8) {
            len @ 1.. if !is_null => definition.extend(items[start..].iter().take(len).map(|level| ITEM + level)),
            _ => definition.push(u32::from(!is_null)),
        }
        repetition.extend((start..definition.len()).map(|entry| u32::from(entry > start)));
        if definition.len() >= ends[ends.len() - 1] + PAGE_ROWS || definition.len() == items.len() {
            ends.push(definition.len());
        }
    }
    let pages: Vec<_> = ends.windows(2).map(|page| &definition[page[0]..page[1]]).collect();
    let repetition =
        ends.windows(2).map(|page| hybrid(&repetition[page[0]..page[1]], 1, writer(case)).into()).collect();
    PageRun { chunk: chunk_of(case, value_type, (&pages, 3), rng), item_levels: vec![ITEM as u8], repetition }
}

/// Says whose baseline it is, where it is not Impala's.
pub(crate) fn baseline_note(chunk: &OwnedChunk) -> Option<String> {
    let page = chunk.view().pages.into_iter().find(|page| !lanebench_oracle::columns::is_direct(page))?;
    let name = lanebench_scan::file::page::encoding_name(page.encoding);
    Some(format!(
        "Impala's reader has no path for {name}, so the scalar variants decode it with lanebench's own plain loops"
    ))
}

/// Enough for the pages, the oracle's rows and the dictionary in all their forms.
pub(crate) fn memory(case: &Case) -> usize {
    let copies =
        if case.0.contains_key(ENCODING.name) && !matches!(encoding(case), Encoding::Dictionary | Encoding::Plain) {
            2
        } else {
            1
        };
    case.count(ROWS.name) * 72 * copies + case.0.get(DICT_BITS.name).map_or(0, |_| 80 << case.count(DICT_BITS.name))
}
