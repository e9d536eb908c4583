//! The contract of whole column readers: every type, and pages that change their encoding, width and writer.

use super::steps::{WRITERS, any_layout, describe};
use super::{Draw, Example, Test, each_times, kernel, lengths, numbered, saved};
use crate::abi::reader::{ArrayReader, TupleReader};
use crate::abi::scan::{FileQuery, Scanner};
use crate::workloads::arrays::batch::{self, Batch, Expected, Read};
use crate::workloads::arrays::generated_file;
use crate::{Audit, Case, Checked, Code, Refusal, Turn};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_kernels::filter::{self, Constant, Term};
use lanebench_oracle::columns::encode::{hybrid, level_width, pack};
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage, Piece, TupleCheck};
use lanebench_oracle::guard::Border;
use lanebench_oracle::mismatch;

/// What each call asks for, in turn.
const CAPACITIES: [&[usize]; 5] = [&[1024], &[1024], &[7, 1, 64, 33], &[100], &[4099, 31]];

pub(super) fn examples() -> Vec<Example> {
    numbered(each_times(lengths(66, 4097), 8).chain([20_003; 16]).chain([140_003; 2]))
}

fn entry(draw: &mut Draw, value_type: ValueType) -> Vec<u8> {
    match value_type {
        ValueType::String => {
            let len = if draw.chance(0.02) { 300 } else { draw.below(20) };
            [(len as u32).to_le_bytes().into(), draw.bytes(len)].concat()
        }
        ValueType::Bits64 => draw.bytes(8),
        ValueType::Int96 => draw.bytes(12),
        ValueType::Fixed(len) => draw.bytes(len),
        _ => draw.bytes(4),
    }
}

/// With `is_regular`, as writers make it: PLAIN pages only follow those of the dictionary.
fn chunk(draw: &mut Draw, value_type: ValueType, max_level: u8, rows: usize, is_regular: bool) -> OwnedChunk {
    let is_boolean = value_type == ValueType::Boolean;
    let len = if rows > 100_000 { 70_000 } else { draw.pick(&[1, 2, 3, 16, 17, 256, 257, 1500]).min(4 * rows + 1) };
    let entries: Vec<Vec<u8>> = (0..if is_boolean { 2 } else { len }).map(|_| entry(draw, value_type)).collect();
    let mut ends: Vec<usize> = (0..draw.below(4)).map(|_| draw.below(rows + 1)).chain([0, rows]).collect();
    ends.sort_unstable();
    ends.dedup();
    let indexed_pages = draw.below(ends.len() + 1);
    let mut pages = Vec::new();
    for (number, page) in ends.windows(2).enumerate() {
        let writer = draw.pick(&WRITERS);
        let null_share = if max_level == 0 { 0.0 } else { draw.pick(&[0.0, 0.04, 0.04, 0.5, 0.96, 1.0]) };
        let level = |draw: &mut Draw| {
            if draw.chance(null_share) { draw.below(max_level.into()) as u32 } else { max_level.into() }
        };
        let levels = draw.runs(page[1] - page[0], level);
        let present = levels.iter().filter(|&&level| level == u32::from(max_level)).count();
        let indices = draw
            .runs(present, |draw| if draw.chance(0.1) { entries.len() - 1 } else { draw.below(entries.len()) } as u32);
        // A writer widens its indices as the dictionary grows, and need not use the least width.
        let least = (u32::BITS - indices.iter().max().unwrap_or(&0).leading_zeros()) as usize;
        let width = if draw.chance(0.6) { least } else { least + draw.below(33 - least) };
        let is_indexed = if is_regular { number < indexed_pages } else { draw.chance(0.65) };
        let (encoding, values) = match (is_boolean, is_indexed) {
            (true, true) => {
                let runs = hybrid(&indices, 1, writer);
                (Encoding::Rle, [&(runs.len() as u32).to_le_bytes()[..], &runs].concat())
            }
            (true, false) => (Encoding::Plain, pack(indices, 1)),
            (false, true) => (Encoding::Dictionary, [vec![width as u8], hybrid(&indices, width, writer)].concat()),
            (false, false) => {
                (Encoding::Plain, indices.iter().flat_map(|&index| &entries[index as usize]).copied().collect())
            }
        };
        let runs = if max_level == 0 { Vec::new() } else { hybrid(&levels, level_width(max_level), writer) };
        pages.push(OwnedPage { rows: levels.len(), levels: runs.into(), values: values.into(), encoding });
    }
    let dictionary = if pages.iter().any(|page| page.encoding == Encoding::Dictionary) { &entries[..] } else { &[] };
    OwnedChunk {
        value_type,
        max_level,
        dictionary: dictionary.concat().into(),
        dictionary_len: dictionary.len(),
        pages,
    }
}

/// A test without its code.
fn outline(chunk: &OwnedChunk) -> Test<'static> {
    let type_name = format!("{:?}", chunk.value_type).to_lowercase();
    let axes = [
        ("value_type", type_name[..].into()),
        ("max_level", usize::from(chunk.max_level).into()),
        ("rows", chunk.rows().into()),
    ];
    let mut test = Test::new(Case::of(axes), |_| Ok(()));
    test.saved.push(saved("dictionary", &chunk.dictionary));
    for page in &chunk.pages {
        test.remark += &format!(
            "{} {:?} page of {} rows",
            if test.remark.is_empty() { "a" } else { ", a" },
            page.encoding,
            page.rows
        );
        test.saved.extend([saved("a page's levels", &page.levels), saved("its values", &page.values)]);
    }
    test
}

pub(super) fn tuples(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    use ValueType::{Bits32, Bits64, Boolean, Fixed, Int96, String};
    let value_type = [Bits32, Bits64, String, Fixed(1 + draw.below(16)), Bits32, Bits64, Boolean, Int96][number % 8];
    let layout = any_layout(draw, value_type.slot_size());
    let capacities = draw.pick(&CAPACITIES);
    let max_level = draw.pick(&[0, 1, 1, 1, 2, 3, 9, 255]);
    let chunk = chunk(draw, value_type, max_level, size, false);
    let rows = oracle::rows(&chunk.view()).expect("generated pages are sound");
    let rows: Vec<Option<Vec<u8>>> = rows.into_iter().map(|row| row.map(<[u8]>::to_vec)).collect();
    let mut test = outline(&chunk);
    test.remark = format!("{}, {}", test.remark, describe(layout)).trim_start_matches(", ").into();
    test.run = Box::new(move |code| {
        // Two readers are open at once and take turns, as a scanner's are.
        let borders = [Border::End, Border::Start];
        let copies = borders.map(|border| OwnedChunk::guarded(&chunk.view(), border));
        let views = [copies[0].view(), copies[1].view()];
        // SAFETY: the oracle has read these pages.
        let mut readers =
            views.iter().map(|view| unsafe { kernel::<TupleReader>(code).open(view) }).collect::<Checked<Vec<_>>>()?;
        let mut checks: Vec<_> = capacities
            .iter()
            .map(|&capacity| borders.map(|border| TupleCheck::new(layout, capacity.min(size + 1), border)))
            .collect();
        let mut done = 0;
        for call in 0.. {
            let pair = &mut checks[call % capacities.len()];
            let numbers: Vec<usize> = (done..size.min(done + pair[0].capacity())).collect();
            for ((reader, view), check) in readers.iter_mut().zip(&views).zip(pair) {
                mismatch::compare_count(
                    "row",
                    done + numbers.len(),
                    done.saturating_add(reader.read(check.blank(), layout)),
                )?;
                check.compare(
                    &numbers,
                    |row| rows[row].as_deref(),
                    |slot, stored| oracle::slot_holds(view, slot, stored),
                )?;
            }
            done += numbers.len();
            if numbers.is_empty() {
                break;
            }
        }
        Ok(())
    });
    test
}

/// Reads arrays until the reader says that it has ended.
fn read_arrays<'a>(code: ArrayReader, chunk: &'a OwnedChunk, capacities: &'a [usize], border: Border) -> Read<'a> {
    Box::new(move |sink| {
        let copy = OwnedChunk::guarded(&chunk.view(), border);
        let size = chunk.value_type.slot_size();
        // SAFETY: the oracle has read these pages.
        let mut reader = unsafe { code.open(&copy.view()) }?;
        for &capacity in capacities.iter().cycle().take(chunk.rows() + 1) {
            let (values, validity) = reader.read(capacity);
            if values.len() / size > capacity {
                return Err(Refusal::Wrong(format!(
                    "it gave {} rows for a capacity of {capacity}",
                    values.len() / size
                )));
            }
            let is_valid = |row: usize| validity.is_none_or(|bits| bits[row / 8] >> (row % 8) & 1 == 1);
            sink(0, Batch::Values(values.len() / size, &|row| is_valid(row).then(|| &values[row * size..][..size])));
            if values.is_empty() {
                break;
            }
        }
        Ok(())
    })
}

pub(super) fn arrays(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    use ValueType::{Bits32, Bits64, Boolean, Fixed, String};
    let value_type = [Bits32, Bits64, String, Bits32, Fixed(1 + draw.below(16)), Bits64, Boolean, Bits32][number % 8];
    let capacities = draw.pick(&CAPACITIES);
    let max_level = draw.pick(&[0, 1, 1, 1]);
    let groups = [Piece::from(chunk(draw, value_type, max_level, size, true))];
    let expected = Expected::of(&groups, |_| true).map(|column| vec![column]);
    let mut test = outline(&groups[0].chunk);
    test.run = Box::new(move |code: &Code| {
        let audit = |read: Read<'_>| batch::run(&mut Turn::new(0, 0, Audit::Whole, &mut ()), &read, || &expected);
        if let Some(scanner) = code.downcast_ref::<Scanner>() {
            let file = generated_file::write(&[(value_type, &groups[..size.min(1)])]).expect("it is written to memory");
            // SAFETY: the file was written here, from pages that the oracle has read.
            return audit(batch::read_delivered(unsafe { scanner.open(FileQuery::of(&file, 1, capacities[0])) }?));
        }
        // The header has only these for arrays.
        let borders = if matches!(value_type, Bits32 | Bits64) { Border::for_items(size) } else { &[] };
        borders.iter().try_for_each(|&border| audit(read_arrays(kernel(code), &groups[0].chunk, capacities, border)))
    });
    test
}

/// A test whose constants are values of the chunk, or where it has none, a test for NULL.
fn any_test(draw: &mut Draw, chunk: &OwnedChunk) -> filter::Test {
    let constant = |stored: &&[u8]| match chunk.value_type {
        ValueType::String => Constant::Text(stored.to_vec()),
        other => Constant::Number(oracle::number(other, stored)),
    };
    let known: Vec<Constant> = oracle::rows(&chunk.view()).unwrap_or_default().iter().flatten().map(constant).collect();
    let kind = draw.below(if known.is_empty() { 2 } else { 8 });
    let mut constants: Vec<Constant> = (1..kind).map(|_| known[draw.below(known.len())].clone()).collect();
    constants.sort();
    match (kind, &constants[..]) {
        (0, _) => filter::Test::IsNull,
        (1, _) => filter::Test::IsNotNull,
        (5.., [low, .., high]) => filter::Test::Between(low.clone(), high.clone()),
        _ => filter::Test::In(constants),
    }
}

pub(super) fn queries(Example { number, size }: Example, draw: &mut Draw) -> Test<'static> {
    use ValueType::{Bits32, Bits64, Fixed, String};
    let types = [Bits32, String, Bits64, Fixed(1 + draw.below(7))];
    let columns: Vec<[Piece; 1]> = (number..number + 2)
        .map(|place| {
            let max_level = draw.pick(&[0, 1, 1, 1]);
            [chunk(draw, types[place % 4], max_level, size.max(1), true).into()]
        })
        .collect();
    let terms: Vec<Term> =
        (draw.below(2)..2).map(|column| Term { column, test: any_test(draw, &columns[column][0].chunk) }).collect();
    let selected = 1 + draw.below(2);
    let batch_rows = draw.pick(&[1024, 100]);
    let kept = oracle::kept_rows(&[columns[0][0].chunk.view(), columns[1][0].chunk.view()], &terms)
        .expect("generated pages are sound");
    let expected: Checked<Vec<Expected>> =
        columns[..selected].iter().map(|groups| Expected::of(groups, |row| kept[row])).collect();
    let typed: Vec<(ValueType, &[Piece])> =
        columns.iter().map(|groups| (groups[0].chunk.value_type, &groups[..])).collect();
    let file = generated_file::write(&typed).expect("it is written to memory");
    let mut test = outline(&columns[1][0].chunk);
    test.remark =
        terms.iter().map(|term| format!("c{} {:?}", term.column, term.test)).collect::<Vec<_>>().join(" and ");
    test.saved = vec![saved("the file", &file)];
    test.run = Box::new(move |code: &Code| {
        let query = FileQuery { terms: &terms, ..FileQuery::of(&file, selected, batch_rows) };
        // SAFETY: the file was written here, from pages that the oracle has read.
        let read = batch::read_delivered(unsafe { kernel::<Scanner>(code).open(query) }?);
        batch::run(&mut Turn::new(0, 0, Audit::Whole, &mut ()), &read, || &expected)
    });
    test
}
