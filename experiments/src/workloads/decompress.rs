//! Snappy by itself, on the pages of TPC-H's and TPC-DS's tables.

use super::arena::Arena;
use super::columns::store_sales;
use super::floor;
use super::tpch::{self, Table, WRITER};
use crate::abi::{Interface, steps};
use crate::parquet_io::ParquetTable;
use crate::{Axis, Case, Context, InputError, Refusal, Result, Role, Runner, Trial, Variant, Workload};
use lanebench_kernels::column::{DecodeError, Encoding, ValueType};
use lanebench_kernels::decompress::{self, Decompress};
use lanebench_oracle::{mismatch, snappy};
use lanebench_scan::file::codec::Compressed;
use parquet::basic::Compression;
use std::cell::OnceCell;
use std::hint::black_box;

const TABLE: Axis =
    Axis::choice("table", &["lineitem", "orders", "part", "store_sales"], "the last is TPC-DS's, as Impala writes it");
const PAGES: Axis = Axis::choice(
    "pages",
    &["all", "text", "numbers", "indices"],
    "text and numbers are PLAIN pages and dictionaries, and indices are bit-packed",
);
const ROWS: Axis = Axis::count(tpch::ROWS.name, (1, 2_000_000), "500k", "the table's first rows").sizing();

pub(crate) struct Decompression;

fn with_snap(block: &[u8], out: &mut [u8]) -> std::result::Result<(), DecodeError> {
    snap::raw::Decoder::new().decompress(block, out).map(drop).map_err(|_| DecodeError::BadBlock)
}

/// The table's compressed pages of one kind, in the order of the file.
fn blocks(table: &ParquetTable, kind: &str) -> Result<Vec<Compressed>> {
    let mut blocks = Vec::new();
    for part in table.choose_whole(&[], (usize::MAX / 4, usize::MAX), |_| true) {
        for place in 0..table.columns().len() {
            let chunk = crate::parquet_io::stored::StoredChunk::read(table.file_of(&part), part.group, place)
                .map_err(|cause| InputError(cause.to_string()))?;
            let values = if chunk.value_type == ValueType::String { "text" } else { "numbers" };
            let pages = chunk
                .pages
                .into_iter()
                .map(|page| (if page.encoding == Encoding::Dictionary { "indices" } else { values }, page.body));
            let wanted =
                [(values, chunk.dictionary)].into_iter().chain(pages).filter(|(own, _)| [*own, "all"].contains(&kind));
            blocks.extend(wanted.map(|(_, block)| block).filter(|block| block.codec == Compression::SNAPPY));
        }
    }
    Ok(blocks)
}

impl Workload for Decompression {
    fn name(&self) -> &'static str {
        "decompress"
    }

    fn item(&self) -> &'static str {
        "byte"
    }

    fn axes(&self) -> Vec<Axis> {
        vec![TABLE, PAGES, WRITER, ROWS]
    }

    fn variants(&self) -> Vec<Variant> {
        let snap = Variant::portable(
            "snap",
            Role::Peer,
            "the snap crate, which arrow-rs and Polars use",
            with_snap as Decompress,
        );
        let floor = floor::variant("only loads each block and stores as many bytes as it holds");
        [vec![snap], Variant::from_registry(decompress::VARIANTS), vec![floor]].concat()
    }

    fn interface(&self) -> Option<Interface> {
        Some(Interface::Decompress)
    }

    fn starter_axes(&self) -> &'static [&'static str] {
        &["pages = [\"text\", \"numbers\"]", "rows = \"100k\""]
    }

    fn memory(&self, case: &Case, _variants: usize) -> usize {
        tpch::memory(case)
    }

    fn prepare(&self, case: &Case, context: &Context, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let table = match case.pick(&TABLE, &[Some(Table::Lineitem), Some(Table::Orders), Some(Table::Part), None]) {
            Some(table) => tpch::parquet(table, "snappy", case, context)?,
            None => store_sales::written("snappy", case, context)?,
        };
        let Some(table) = table else { return Trial::skip(super::written::NO_WRITER, visit) };
        let blocks = blocks(&table, case.name(PAGES.name))?;
        let Some(longest) = blocks.iter().map(|block| block.full_len).max() else {
            return Trial::skip("the table has no such pages", visit);
        };
        let answers = vec![OnceCell::new(); blocks.len()];
        let expected = |number: usize| -> &Vec<u8> {
            let Compressed { bytes, full_len, .. } = &blocks[number];
            answers[number].get_or_init(|| snappy::decompress(bytes, *full_len).expect("the table was written here"))
        };
        let (arena, blocks) = (&Arena::new(longest), &blocks);
        let open = |variant: &Variant| -> std::result::Result<Runner<'_>, Refusal> {
            if variant.is_floor {
                return Ok(Box::new(move |turn| {
                    let mut memory = arena.place(turn.placement);
                    for block in blocks {
                        floor::load(&block.bytes);
                        floor::store(&mut memory[..block.full_len]);
                    }
                    Ok(())
                }));
            }
            let (built_in, loaded) = (variant.code_as::<Decompress>(), variant.code_as::<steps::Decompress>());
            Ok(Box::new(move |turn| {
                let mut memory = arena.place(turn.placement);
                let audited = turn.audited(blocks.len());
                for (number, block) in blocks.iter().enumerate() {
                    let out = &mut memory[..block.full_len];
                    if audited.contains(&number) {
                        turn.untimed(|| out.iter_mut().zip(expected(number)).for_each(|(out, right)| *out = !right));
                    }
                    match built_in {
                        Some(kernel) => kernel(&block.bytes, out)?,
                        // SAFETY: the table was written here, so its blocks are sound.
                        None => unsafe { loaded.expect("it is one or the other").call(&block.bytes, out) },
                    }
                    if audited.contains(&number) {
                        turn.verify(|| mismatch::compare("byte", expected(number), out))?;
                    }
                    black_box(out);
                }
                Ok(())
            }))
        };
        let bytes = blocks.iter().map(|block| block.full_len).sum();
        visit(Trial { bytes: Some(bytes), ..Trial::new(bytes, &open).sharing_all_memory() });
        Ok(())
    }
}
