//! Any bytes as a page, through every reader. None may panic, and those that accept it must agree.

use lanebench_kernels::column::{Chunk, Collection, DecodeError, Encoding, Layout, Page, Tuples, ValueType, WINDOW};
use lanebench_kernels::filter::{self, Batch, Constant, Query, Term, Test};
use lanebench_kernels::nesting::{self, Lists};
use lanebench_kernels::reader::{self, Options};

type Rows = Vec<Option<Vec<u8>>>;

fn read_tuples(open: reader::Open, chunk: &Chunk<'_>, options: Options<'_>) -> Result<Rows, DecodeError> {
    let size = chunk.value_type.slot_size();
    let mut reader = open(chunk, options)?;
    let layout = Layout::new(size + 1, 0..size, size * 8)?;
    let mut rows = Vec::new();
    loop {
        let mut batch = vec![0; 100 * (size + 1)];
        let filled = reader.read(&mut Tuples::new(&mut batch, layout))?;
        for (slot, null_byte) in batch.chunks(size + 1).take(filled).map(|tuple| tuple.split_at(size)) {
            // Only strings have slots of 12 bytes, and their addresses differ between readers.
            let value = || match size {
                12 => {
                    reader.string(slot).or_else(|| chunk.string(slot)).expect("a string is within its page or reader")
                }
                _ => slot,
            };
            rows.push((null_byte == [0]).then(|| value().to_vec()));
        }
        if filled == 0 {
            return Ok(rows);
        }
    }
}

fn read_arrays(
    open: reader::OpenDense,
    chunk: &Chunk<'_>,
    collection: Option<&Collection<'_>>,
) -> Result<(), DecodeError> {
    let mut reader = open(chunk)?;
    let mut words = [0_u8; 16 * 65];
    collection.map_or(Ok(()), |collection| reader.flatten(collection))?;
    let aligned = words.as_ptr().align_offset(16);
    while reader.read(&mut words[aligned..][..16 * 64], &mut [0; 4])? > 0 {}
    Ok(())
}

fn read_lists(open: nesting::Open, chunk: &Chunk<'_>, collection: &Collection<'_>) -> Result<Vec<Lists>, DecodeError> {
    let mut lists = vec![Lists::default(); collection.item_levels().len()];
    open(chunk, collection)?.read(usize::MAX, &mut lists)?;
    Ok(lists)
}

/// The rows that pass, into tuples.
fn count_passing(open: filter::Open, chunk: &Chunk<'_>, high: u8) -> Result<usize, DecodeError> {
    let test = match chunk.value_type {
        ValueType::String => Test::Between(Constant::Text(Vec::new()), Constant::Text(vec![high])),
        _ => Test::Between(Constant::Number(0), Constant::Number(1 << (high % 63))),
    };
    let size = chunk.value_type.slot_size();
    let layouts = [Layout::new(size + 1, 0..size, size * 8)?];
    let query = Query {
        chunks: std::slice::from_ref(chunk),
        selected: 1,
        terms: &[Term { column: 0, test }],
        layouts: Some(&layouts),
    };
    open(query)?.read(Batch::Tuples(&mut vec![0; WINDOW * (size + 1)]))
}

/// Six bytes say what the page is, and its levels and values follow. Returns how many readers accepted it.
pub fn decode(bytes: &[u8]) -> usize {
    use {Encoding::*, ValueType::*};
    let Some((header, body)) = bytes.split_first_chunk::<6>() else { return 0 };
    let [value_type, encoding, depth, rows, repetition_len, levels_len] = header.map(usize::from);
    let Some((repetition, rest)) = body.split_at_checked(repetition_len % 16) else { return 0 };
    let Some((levels, values)) = rest.split_at_checked(levels_len % 16) else { return 0 };
    let value_type = [Bits32, Bits64, String, Fixed(3), Fixed(20), Date, Instant(6), Boolean][value_type % 8];
    let encoding = [Delta, DeltaLength, DeltaString, ByteStreamSplit, Plain, Dictionary, Rle][encoding % 7];
    let (max_level, item_levels) = [(0, vec![]), (1, vec![]), (3, vec![2]), (3, vec![1, 3])][depth % 4].clone();

    let pages = vec![Page { rows, levels, values, encoding }];
    let chunk = Chunk { value_type, max_level, dictionary: &[0; 40], dictionary_len: 2, pages };
    let collection = Collection::new(item_levels, vec![repetition]).ok();
    let mut options = Options::default();
    options.collection = collection.as_ref();

    let tuples: Vec<_> =
        reader::VARIANTS.iter().filter_map(|variant| read_tuples(variant.kernel()?, &chunk, options).ok()).collect();
    assert!(tuples.windows(2).all(|pair| pair[0] == pair[1]), "readers disagree");
    let lists: Vec<_> = nesting::VARIANTS
        .iter()
        .filter_map(|variant| read_lists(variant.kernel()?, &chunk, options.collection?).ok())
        .collect();
    assert!(lists.windows(2).all(|pair| pair[0] == pair[1]), "list readers disagree");
    let scans = filter::VARIANTS.iter().chain(filter::DECODE_THEN_FILTER);
    let passing: Vec<usize> =
        scans.filter_map(|variant| count_passing(variant.kernel()?, &chunk, header[5]).ok()).collect();
    assert!(passing.windows(2).all(|pair| pair[0] == pair[1]), "filters disagree");
    let arrays = reader::DENSE_VARIANTS
        .iter()
        .filter_map(|variant| read_arrays(variant.kernel()?, &chunk, options.collection).ok());
    tuples.len() + lists.len() + arrays.count()
}
