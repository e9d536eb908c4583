//! Snappy and zstd by themselves, on the pages of TPC-H's and TPC-DS's tables, or of the user's.

mod pages;
mod snappy;
mod zstd;
mod zstd_stages;

pub(crate) use zstd_stages::ZstdStage;

use super::columns::store_sales;
use super::columns::table_scan::SAMPLE_BYTES;
use super::tpch::{self, Table, WRITER};
use crate::abi::Interface;
use crate::parquet_io::ParquetTable;
use crate::parquet_io::stored::CompressedChunk;
use crate::{Axis, Case, Context, InputError, Reads, Result, Trial, Variant, Workload};
use lanebench_kernels::column::{Encoding, ValueType};
use lanebench_scan::file::codec::{Compressed, Decompressor};
use pages::Pages;
use parquet::basic::Compression;

const TABLE: Axis =
    Axis::choice("table", &["lineitem", "orders", "part", "store_sales"], "the last is TPC-DS's, as Impala writes it");
const PAGES: Axis = Axis::choice(
    "pages",
    &["all", "text", "numbers", "indices"],
    "text and numbers are PLAIN pages and dictionaries, and indices are bit-packed",
);
const ROWS: Axis = Axis::count(tpch::ROWS.name, (1, 2_000_000), "500k", "the table's first rows").sizing();
/// What Iceberg, Polars, DuckDB and ClickHouse write.
const USUAL_ZSTD_LEVEL: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Codec {
    Snappy,
    Zstd,
}

impl Codec {
    fn name(self) -> &'static str {
        if self == Self::Snappy { "snappy" } else { "zstd" }
    }

    fn is_that_of(self, page: &Compressed) -> bool {
        matches!((self, page.codec), (Self::Snappy, Compression::SNAPPY) | (Self::Zstd, Compression::ZSTD(_)))
    }

    fn compress(self, bytes: &[u8]) -> std::io::Result<Vec<u8>> {
        match self {
            Self::Snappy => Ok(snap::raw::Encoder::new().compress_vec(bytes)?),
            Self::Zstd => ::zstd::bulk::compress(bytes, USUAL_ZSTD_LEVEL),
        }
    }
}

pub(crate) struct Decompression {
    pub(crate) codec: Codec,
    pub(crate) reads_input: bool,
}

/// The pages of one kind in the table's flat columns, in the order of the file.
fn pages_of(table: &ParquetTable, kind: &str, rows: usize) -> Result<Vec<Compressed>> {
    let mut found = Vec::new();
    let columns = Vec::from_iter(table.columns());
    for part in table.choose_whole(&columns, (rows, SAMPLE_BYTES), |_| true) {
        let file = table.file_of(&part);
        for (place, column) in file.columns.iter().enumerate().filter(|(_, column)| column.item_levels.is_empty()) {
            let chunk =
                CompressedChunk::read(file, part.group, place).map_err(|cause| file.explain(&column.name, cause))?;
            let values = if chunk.value_type == ValueType::String { "text" } else { "numbers" };
            let data = chunk
                .pages
                .into_iter()
                .map(|page| (if page.encoding == Encoding::Dictionary { "indices" } else { values }, page.body));
            let all = [(values, chunk.dictionary)].into_iter().chain(data);
            found.extend(
                all.filter(|(of, page)| [*of, "all"].contains(&kind) && page.full_len > 0).map(|(_, page)| page),
            );
        }
    }
    Ok(found)
}

impl Decompression {
    /// The user's pages in this codec. Each is decompressed first, so that no variant is blamed for a damaged one.
    fn users_pages(&self, case: &Case, context: &Context, notes: &mut Vec<String>) -> Result<Vec<Compressed>> {
        let stored = pages_of(&ParquetTable::open(&context.input)?, case.name(PAGES.name), case.count(ROWS.name))?;
        let others = stored.iter().filter(|page| !self.codec.is_that_of(page)).count();
        if others > 0 {
            notes.push(format!(
                "{others} of {} pages were not stored with {}, and were compressed here",
                stored.len(),
                self.codec.name()
            ));
        }
        let in_codec = |page: Compressed| {
            let full = Decompressor::LIBRARIES.decompress(&page).map_err(|cause| InputError(cause.to_string()))?;
            if self.codec.is_that_of(&page) {
                return Ok(page);
            }
            Ok(Compressed {
                bytes: self.codec.compress(&full).map_err(|cause| InputError(cause.to_string()))?.into(),
                ..page
            })
        };
        stored.into_iter().map(in_codec).collect()
    }

    fn generated_pages(&self, case: &Case, context: &Context) -> Result<Option<Vec<Compressed>>> {
        let table = match case.pick(&TABLE, &[Some(Table::Lineitem), Some(Table::Orders), Some(Table::Part), None]) {
            Some(table) => tpch::parquet(table, self.codec.name(), case, context)?,
            None => store_sales::written(self.codec.name(), case, context)?,
        };
        let all = table.map(|table| pages_of(&table, case.name(PAGES.name), usize::MAX / 4)).transpose()?;
        Ok(all.map(|all| all.into_iter().filter(|page| self.codec.is_that_of(page)).collect()))
    }

    /// The case's pages, or the reason why it has none.
    fn pages(
        &self,
        case: &Case,
        context: &Context,
        notes: &mut Vec<String>,
    ) -> Result<std::result::Result<Vec<Compressed>, &'static str>> {
        let pages = match self.reads_input {
            true => Some(self.users_pages(case, context, notes)?),
            false => self.generated_pages(case, context)?,
        };
        Ok(match pages {
            None => Err(super::written::NO_WRITER),
            Some(pages) if pages.is_empty() => Err("the table has no such pages"),
            Some(pages) => Ok(pages),
        })
    }
}

impl Workload for Decompression {
    fn name(&self) -> &'static str {
        match (self.codec, self.reads_input) {
            (Codec::Snappy, false) => "decompress",
            (Codec::Snappy, true) => "decompress-file",
            (Codec::Zstd, false) => "decompress-zstd",
            (Codec::Zstd, true) => "decompress-zstd-file",
        }
    }

    fn item(&self) -> &'static str {
        "byte"
    }

    fn axes(&self) -> Vec<Axis> {
        if self.reads_input { vec![PAGES, ROWS] } else { vec![TABLE, PAGES, WRITER, ROWS] }
    }

    fn reads(&self) -> Reads {
        if self.reads_input { Reads::Table } else { Reads::Nothing }
    }

    fn variants(&self) -> Vec<Variant> {
        let floor = super::floor::variant("only loads each page and stores as many bytes as it holds");
        [if self.codec == Codec::Snappy { snappy::variants() } else { zstd::variants() }, vec![floor]].concat()
    }

    fn interface(&self) -> Option<Interface> {
        Some(if self.codec == Codec::Snappy { Interface::Decompress } else { Interface::DecompressZstd })
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["pages = [\"text\", \"numbers\"]", "rows = \"100k\""]
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        tpch::memory(case) + usize::from(self.reads_input) * 4 * SAMPLE_BYTES
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let mut notes = Vec::new();
        let pages = match self.pages(case, context, &mut notes)? {
            Ok(pages) => pages,
            Err(reason) => return Trial::skip(reason, visit),
        };
        let pages = &Pages::new(&pages);
        let open = |variant: &Variant| {
            Ok(match self.codec {
                _ if variant.is_floor => pages.floor(),
                Codec::Snappy => snappy::runner(pages, variant),
                Codec::Zstd => zstd::runner(pages, variant),
            })
        };
        let bytes = pages.stored.iter().map(|page| page.full_len).sum();
        visit(Trial { notes, bytes: Some(bytes), ..Trial::new(bytes, &open).sharing_all_memory() });
        Ok(())
    }
}
