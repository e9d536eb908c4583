//! The contract of whole column readers: every type, and pages that change their encoding, width and writer.

use super::steps::{WRITERS, any_layout, describe};
use super::{Draw, Example, OVERFLOWS, Test, each_times, kernel, lengths, numbered, saved};
use crate::abi::reader::{ArrayReader, TupleReader};
use crate::abi::scan::{FileQuery, Scanner};
use crate::workloads::arrays::batch::{self, Batch, Expected, Read};
use crate::workloads::arrays::generated_file;
use crate::{Audit, Case, Checked, Code, Refusal, Turn};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_kernels::filter::{self, Constant, Term};
use lanebench_oracle::columns::encode::{hybrid, level_width, one_packed_run, pack};
use lanebench_oracle::columns::{self as oracle, OwnedChunk, OwnedPage, PageRun, TupleCheck};
use lanebench_oracle::guard::Border;
use lanebench_oracle::mismatch;

/// What each call asks for, in turn.
const CAPACITIES: [&[usize]; 5] = [&[1024], &[1024], &[7, 1, 64, 33], &[100], &[4099, 31]];

pub(super) fn examples() -> Vec<Example> {
    let ordinary = each_times(lengths(66, 4097), 8).chain([20_003; 16]).chain([140_003; 2]);
    let crowded = CROWDS.iter().flat_map(|crowd| OVERFLOWS.map(|count| crowd.rows(count)));
    let crowded = crowded.zip(FIRST_CROWDED..).map(|(size, number)| Example { number, size });
    numbered(ordinary).into_iter().chain(crowded).collect()
}

/// A thing of which an example has more than 8 or 16 bits can count. Rows and dictionary entries abound in all the long
/// examples.
#[derive(Clone, Copy, PartialEq)]
enum Crowd {
    Pages,
    /// Of a reader's `read`, each for one row.
    Calls,
    /// Of levels and of indices, in one page.
    Runs,
    /// Of eight values, in one bit-packed run.
    Groups,
    NullsInARow,
    /// In one string.
    Bytes,
    /// In a file, for the readers of whole ones.
    RowGroups,
}

const CROWDS: [Crowd; 7] =
    [Crowd::Pages, Crowd::Calls, Crowd::Runs, Crowd::Groups, Crowd::NullsInARow, Crowd::Bytes, Crowd::RowGroups];
/// The number of the first such example. It is a multiple of each period with which the types cycle.
const FIRST_CROWDED: usize = 1 << 20;

impl Crowd {
    fn of(number: usize) -> Option<Self> {
        CROWDS.get(number.checked_sub(FIRST_CROWDED)? / OVERFLOWS.len()).copied()
    }

    /// The rows that it takes to have so many.
    fn rows(self, count: usize) -> usize {
        match self {
            Self::Runs => 16 * count,
            Self::Groups => 8 * count,
            // Parquet numbers its row groups in 16 bits with a sign.
            Self::RowGroups => count.min(OVERFLOWS[0]),
            _ => count + 2,
        }
    }

    fn chunk(self, draw: &mut Draw, value_type: ValueType, rows: usize) -> OwnedChunk {
        let mut entries: Vec<Vec<u8>> = (0..3).map(|_| entry(draw, value_type)).collect();
        if self == Self::Bytes {
            entries[1] = [(rows as u32).to_le_bytes().into(), draw.bytes(rows)].concat();
        }
        let is_present = |row: usize| match self {
            Self::Runs => row % 16 < 8,
            Self::NullsInARow => row == 0 || row + 1 == rows,
            Self::Bytes => row < 6,
            _ => self == Self::Groups || row % 7 != 3,
        };
        let page = |rows: std::ops::Range<usize>| {
            let levels: Vec<u32> = rows.clone().map(|row| is_present(row).into()).collect();
            let present = rows.filter(|&row| is_present(row));
            let indices: Vec<u32> =
                present.map(|row| (if self == Self::Runs { row / 16 } else { row } % 3) as u32).collect();
            let encode = |values: &[u32], width| {
                if self == Self::Groups { one_packed_run(values, width) } else { hybrid(values, width, WRITERS[0]) }
            };
            let values = [vec![2], encode(&indices, 2)].concat();
            OwnedPage {
                rows: levels.len(),
                levels: encode(&levels, 1).into(),
                values: values.into(),
                encoding: Encoding::Dictionary,
            }
        };
        let page_rows = if self == Self::Pages { 1 } else { rows.max(1) };
        let pages = (0..rows).step_by(page_rows).map(|first| page(first..rows.min(first + page_rows))).collect();
        OwnedChunk {
            value_type,
            max_level: 1,
            dictionary: entries.concat().into(),
            dictionary_len: entries.len(),
            pages,
        }
    }
}

/// The column of an example, in its row groups, and what each call asks for. `ordinary` makes those without a crowd.
fn column(
    Example { number, size }: Example,
    draw: &mut Draw,
    ordinary: impl FnOnce(&mut Draw) -> OwnedChunk,
) -> (Vec<OwnedChunk>, &'static [usize]) {
    let Some(crowd) = Crowd::of(number) else { return (vec![ordinary(draw)], draw.pick(&CAPACITIES)) };
    let value_type = if crowd == Crowd::Bytes { ValueType::String } else { ValueType::Bits32 };
    let groups = match crowd {
        Crowd::RowGroups => (0..size.max(1)).map(|_| crowd.chunk(draw, value_type, 5)).collect(),
        _ => vec![crowd.chunk(draw, value_type, size)],
    };
    (groups, if crowd == Crowd::Calls { &[1] } else { &[1024] })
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
    if chunk.pages.len() > 4 {
        test.remark = format!("{} pages", chunk.pages.len());
        return test;
    }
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
    let max_level = draw.pick(&[0, 1, 1, 1, 2, 3, 9, 255]);
    let (mut groups, capacities) =
        column(Example { number, size }, draw, |draw| chunk(draw, value_type, max_level, size, false));
    let chunk = groups.swap_remove(0);
    let (size, layout) = (chunk.rows(), any_layout(draw, chunk.value_type.slot_size()));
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
    let max_level = draw.pick(&[0, 1, 1, 1]);
    let (groups, capacities) =
        column(Example { number, size }, draw, |draw| chunk(draw, value_type, max_level, size, true));
    let value_type = groups[0].value_type;
    let groups: Vec<PageRun> = groups.into_iter().map(PageRun::from).collect();
    // A reader of one column gets only the first row group.
    let expected = [&groups[..1], &groups[..]].map(|groups| Expected::of(groups, |_| true).map(|column| vec![column]));
    let mut test = outline(&groups[0].chunk);
    test.run = Box::new(move |code: &Code| {
        let expected = &expected[usize::from(code.is::<Scanner>())];
        let audit = |read: Read<'_>| batch::run(&mut Turn::new(0, 0, Audit::Whole, &mut ()), &read, || expected);
        if let Some(scanner) = code.downcast_ref::<Scanner>() {
            let file = generated_file::write(&[(value_type, if size == 0 { &[] } else { &groups })])
                .expect("it is written to memory");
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
    let pieces = |place: usize| -> Vec<PageRun> {
        let max_level = draw.pick(&[0, 1, 1, 1]);
        let ordinary = |draw: &mut Draw| chunk(draw, types[place % 4], max_level, size.max(1), true);
        column(Example { number, size: size.max(1) }, draw, ordinary).0.into_iter().map(PageRun::from).collect()
    };
    let columns: Vec<Vec<PageRun>> = (number..number + 2).map(pieces).collect();
    let terms: Vec<Term> =
        (draw.below(2)..2).map(|column| Term { column, test: any_test(draw, &columns[column][0].chunk) }).collect();
    let selected = 1 + draw.below(2);
    let batch_rows = if Crowd::of(number) == Some(Crowd::Calls) { 1 } else { draw.pick(&[1024, 100]) };
    let in_group = |(first, second): (&PageRun, &PageRun)| {
        oracle::kept_rows(&[first.chunk.view(), second.chunk.view()], &terms).expect("generated pages are sound")
    };
    let kept: Vec<bool> = columns[0].iter().zip(&columns[1]).flat_map(in_group).collect();
    let expected: Checked<Vec<Expected>> =
        columns[..selected].iter().map(|groups| Expected::of(groups, |row| kept[row])).collect();
    let typed: Vec<(ValueType, &[PageRun])> =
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
