//! Decompression together with decoding, on TPC-DS `store_sales`: does it pay to decode a page while it is in cache?

use super::batch::{self, Batch, Expected, Read, Sink, is_set};
use crate::workloads::columns::synthetic::{BATCH_SIZE, ROWS};
use crate::workloads::columns::table_scan::{self, COLUMN, SAMPLE_BYTES};
use crate::workloads::columns::{StoreSales, store_sales};
use crate::{
    Axis, Case, Checked, Context, Discovered, InputError, Refusal, Result, Role, Runner, Trial, Variant, Workload,
};
use lanebench_kernels::column::{Chunk, Page, ValueType};
use lanebench_kernels::reader::{DENSE_VARIANTS, OpenDense};
use lanebench_oracle::columns::PageRun;
use lanebench_scan::file::codec::{Compressed, Decompressor};
use parquet::basic::Compression;
use std::cell::{OnceCell, RefCell};
use std::hint::black_box;

const CODEC: Axis = Axis::choice("codec", &["snappy", "lz4"], "how each page's values are compressed");

#[derive(Clone, Copy, PartialEq)]
enum Order {
    ByChunk,
    ByPage,
    OnlyDecode,
    OnlyDecompress,
}

/// A column's row groups, each with its pages' values compressed. Dictionaries and levels stay as they are.
struct Column {
    groups: Vec<PageRun>,
    compressed: Vec<Vec<Compressed>>,
}

fn compress(codec: Compression, values: &[u8]) -> Compressed {
    let bytes = match codec {
        Compression::SNAPPY => snap::raw::Encoder::new().compress_vec(values).expect("a page is far below 4 GiB"),
        _ => lz4_flex::compress(values),
    };
    Compressed { codec, bytes: bytes.into(), full_len: values.len() }
}

/// What a scanner keeps from page to page.
struct Scanner {
    open: OpenDense,
    decompressor: Decompressor,
    decompressed: Vec<u8>,
    batch_rows: usize,
    values: Vec<u64>,
    validity: Vec<u64>,
}

impl Scanner {
    /// Decompresses `compressed` into the scanner's memory, and decodes it as these `pages` of `chunk`.
    fn read(
        &mut self,
        order: Order,
        chunk: &Chunk<'_>,
        (pages, compressed): (&[Page<'_>], &[Compressed]),
        sink: Sink<'_>,
    ) -> Checked<()> {
        let mut rest = &mut self.decompressed[..];
        let mut full = Vec::new();
        for (&page, compressed) in pages.iter().zip(compressed) {
            if order == Order::OnlyDecode {
                full.push(page);
                continue;
            }
            let values = rest.split_off_mut(..compressed.full_len).expect("there is room for a whole chunk");
            self.decompressor.decompress_into(compressed, values).map_err(Refusal::wrong)?;
            full.push(Page { values, ..page });
        }
        if order == Order::OnlyDecompress {
            black_box(full);
            return Ok(());
        }
        let size = chunk.value_type.slot_size();
        let values = &mut bytemuck::cast_slice_mut(&mut self.values)[..self.batch_rows * size];
        // A reader borrows its pages, so `by-page` needs one for each. The others open as many, and pay the same.
        for page in full {
            let chunk = &Chunk { pages: vec![page], ..*chunk };
            let mut reader = (self.open)(chunk)?;
            for _ in 0..page.rows.div_ceil(self.batch_rows) {
                let rows = reader.read(values, &mut self.validity)?;
                sink(0, Batch::Values(rows, &|row| is_set(&self.validity, row).then(|| &values[row * size..][..size])));
            }
        }
        Ok(())
    }
}

fn read_all(columns: &[Column], order: Order, batch_rows: usize) -> Read<'_> {
    let chunk_bytes = |pages: &Vec<Compressed>| pages.iter().map(|page| page.full_len).sum();
    let scanner = RefCell::new(Scanner {
        open: DENSE_VARIANTS.iter().rev().find_map(|variant| variant.kernel()).expect("one tier is portable"),
        decompressor: Decompressor::LIBRARIES,
        decompressed: vec![0; columns.iter().flat_map(|column| &column.compressed).map(chunk_bytes).max().unwrap_or(0)],
        batch_rows,
        values: vec![0; batch_rows],
        validity: vec![0; batch_rows.div_ceil(64)],
    });
    Box::new(move |sink| {
        let scanner = &mut *scanner.borrow_mut();
        for (number, column) in columns.iter().enumerate() {
            for (group, compressed) in column.groups.iter().zip(&column.compressed) {
                let chunk = &group.chunk.view();
                let step = if matches!(order, Order::ByPage | Order::OnlyDecompress) { 1 } else { usize::MAX };
                for pages in chunk.pages.chunks(step).zip(compressed.chunks(step)) {
                    scanner.read(order, chunk, pages, &mut |_, batch| sink(number, batch))?;
                }
            }
        }
        Ok(())
    })
}

pub(crate) struct Overlap;

impl Workload for Overlap {
    fn name(&self) -> &'static str {
        "scan-overlap"
    }

    fn item(&self) -> &'static str {
        "value"
    }

    fn axes(&self) -> Vec<Axis> {
        let shared = StoreSales.axes().into_iter().filter(|axis| axis.name == ROWS.name);
        let column = Axis { summary: "the column; `all` reads the 23 in turn", ..COLUMN };
        [column, CODEC, BATCH_SIZE].into_iter().chain(shared).collect()
    }

    fn variants(&self) -> Vec<Variant> {
        vec![
            Variant::portable(
                "by-chunk",
                Role::Candidate,
                "decompresses a column chunk, then decodes it",
                Order::ByChunk,
            ),
            Variant::portable("by-page", Role::Candidate, "decodes each page while it is in cache", Order::ByPage),
            Variant::portable(
                "only-decode",
                Role::Bound,
                "decodes pages that are decompressed already",
                Order::OnlyDecode,
            ),
            Variant::portable(
                "only-decompress",
                Role::Bound,
                "decompresses each page into one buffer",
                Order::OnlyDecompress,
            ),
        ]
    }

    fn discover(&self, axis: &str, context: &Context) -> Result<Discovered> {
        StoreSales.discover(axis, context)
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        (300 << 20) + 1500 * case.count(ROWS.name)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let table = &store_sales::table(case, context)?;
        let (chosen, _) = store_sales::columns(table, case);
        let parts = table.choose(&chosen, case.count(ROWS.name), SAMPLE_BYTES);
        let codec = case.pick(&CODEC, &[Compression::SNAPPY, Compression::LZ4_RAW]);
        let mut columns = Vec::new();
        for column in chosen {
            // Decimals are read as four plain bytes, so that opening a reader does not convert a dictionary.
            let stored = if matches!(column.stored_type(), Ok(ValueType::Bits64)) {
                ValueType::Bits64
            } else {
                ValueType::Bits32
            };
            let sample = table_scan::sample(table, (column, stored), &parts, case, false);
            let groups = sample.map_err(|cause| InputError(cause.to_string()))?.pieces;
            let pages = |group: &PageRun| group.chunk.pages.iter().map(|page| compress(codec, &page.values)).collect();
            columns.push(Column { compressed: groups.iter().map(pages).collect(), groups });
        }
        let answer = OnceCell::new();
        let expected =
            || answer.get_or_init(|| columns.iter().map(|column| Expected::of(&column.groups, |_| true)).collect());
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            let read = read_all(&columns, variant.kernel(), case.count(BATCH_SIZE.name));
            Ok(match variant.kernel() {
                Order::OnlyDecompress => Box::new(move |_| read(&mut |_, _| {})),
                _ => Box::new(move |turn| batch::run(turn, &read, expected)),
            })
        };
        let values = columns.iter().flat_map(|column| &column.groups).map(|group| group.chunk.rows()).sum();
        visit(Trial::new(values, &open));
        Ok(())
    }
}
