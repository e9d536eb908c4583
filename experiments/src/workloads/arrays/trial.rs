//! The variants that write arrays: their check and their timed loop.

use super::batch::{self, Batch, Expected, Read};
use super::from_arrow::{ENGINES_DO_MORE, engine_runner};
use super::{generated_file, kernels};
use crate::abi::scan::{FileQuery, Scanner};
use crate::engine::Engine;
use crate::parquet_io::ParquetFile;
use crate::workloads::columns::synthetic::BATCH_SIZE;
use crate::workloads::peers;
use crate::{Axis, Case, Checked, Context, InputError, Refusal, Result, Runner, Trial, Variant};
use bytes::Bytes;
use lanebench_kernels::column::ValueType;
use lanebench_kernels::nesting;
use lanebench_kernels::reader::DENSE_VARIANTS;
use lanebench_oracle::columns::PageRun;
use std::cell::OnceCell;
use std::hint::black_box;
use std::rc::Rc;

pub(crate) const ARROW_BATCH: Axis =
    Axis::count("arrow_batch", (1, 1 << 24), "65536", "rows per batch for a reader of whole files, such as arrow-rs");

/// The code of the variant `copy`.
#[derive(Clone, Copy)]
struct CopyBound;

/// Each tier's reader of values, with its reader of lists.
fn built_in() -> impl Iterator<Item = Variant> {
    Variant::from_registry(DENSE_VARIANTS).into_iter().map(|variant| {
        let lists =
            nesting::VARIANTS.iter().find(|lists| lists.name() == variant.name).and_then(|lists| lists.kernel());
        Variant {
            code: variant.code_as().zip(lists).map(|(values, lists)| Rc::new(kernels::BuiltIn(values, lists)) as _),
            ..variant
        }
    })
}

pub(super) fn variants() -> Vec<Variant> {
    let peers = [peers::ARROW_RS.variant(), peers::POLARS.variant()];
    let bound = Variant::floor("copy", "only copies the finished arrays, with nothing decoded", CopyBound);
    peers.into_iter().chain(built_in()).chain([bound]).collect()
}

/// One column: its row groups, and a file of them.
pub(super) struct Input {
    groups: Vec<PageRun>,
    bytes: Bytes,
    file: ParquetFile,
}

impl Input {
    pub(super) fn new(value_type: ValueType, groups: Vec<PageRun>) -> Result<Self> {
        let bytes = generated_file::write(&[(value_type, &groups)]).map_err(|error| InputError(error.to_string()))?;
        Ok(Self { file: ParquetFile::over(bytes.clone(), "the generated file")?, groups, bytes })
    }

    fn rows(&self) -> usize {
        self.groups.iter().map(|group| group.chunk.rows()).sum()
    }

    fn read_built_in(&self, code: kernels::BuiltIn, batch_rows: usize) -> Read<'_> {
        Box::new(move |sink| {
            kernels::for_pieces(&self.file, |piece| kernels::read_built_in(piece, code, batch_rows, sink))
        })
    }

    /// Copies what the portable reader wrote.
    fn copy_output(&self, batch_rows: usize) -> Checked<Read<'_>> {
        let portable = built_in().next().expect("there is a portable reader");
        let mut buffers = Vec::new();
        self.read_built_in(portable.kernel(), batch_rows)(&mut |_, batch| {
            if let Batch::Buffer(words) = batch {
                buffers.push(words.to_vec());
            }
        })?;
        Ok(Box::new(move |sink| {
            buffers.iter().for_each(|words| sink(0, Batch::Buffer(&words.clone())));
            Ok(())
        }))
    }

    fn open(&self, variant: &Variant, case: &Case) -> Checked<Read<'_>> {
        let batch_rows = case.count(BATCH_SIZE.name);
        if let Some(scanner) = variant.code_as::<Scanner>() {
            // SAFETY: the file was written here, from pages that the oracle has read.
            return unsafe { scanner.open(FileQuery::of(&self.bytes, 1, case.count(ARROW_BATCH.name))) }
                .map(batch::read_delivered);
        }
        match variant.code_as() {
            _ if variant.code_as::<CopyBound>().is_some() => self.copy_output(batch_rows),
            Some(code) => Ok(Box::new(move |sink| {
                kernels::for_pieces(&self.file, |piece| kernels::read_loaded(&piece.chunk, code, batch_rows, sink))
            })),
            None => Ok(self.read_built_in(variant.kernel(), batch_rows)),
        }
    }
}

/// Times reading the columns one after another.
pub(super) fn visit(
    columns: &[Input],
    mut notes: Vec<String>,
    case: &Case,
    context: &Context,
    visit: &mut dyn FnMut(Trial<'_>),
) {
    let answer = OnceCell::new();
    let expected =
        || answer.get_or_init(|| columns.iter().map(|column| Expected::of(&column.groups, |_| true)).collect());
    let open = |variant: &Variant| -> Checked<Runner<'_>> {
        match (variant.code_as::<Engine>(), columns) {
            (Some(engine), [only]) => return engine_runner(engine, (&only.bytes, 1, None), context, expected),
            (Some(_), _) => return Err(Refusal::Skipped("it reads one column's file at a time".into())),
            _ => {}
        }
        let reads = columns.iter().map(|column| column.open(variant, case)).collect::<Checked<Vec<_>>>()?;
        let read: Read<'_> = Box::new(move |sink| {
            reads.iter().enumerate().try_for_each(|(column, read)| read(&mut |_, batch| sink(column, batch)))
        });
        Ok(match variant.code_as::<CopyBound>() {
            Some(_) => Box::new(move |_| read(&mut |_, batch| _ = black_box(batch))),
            None => Box::new(move |turn| batch::run(turn, &read, expected)),
        })
    };
    notes.extend(context.python.as_ref().map(|_| ENGINES_DO_MORE.into()));
    visit(Trial {
        notes,
        is_threaded: context.python.is_some(),
        consult_oracle: &|| _ = expected(),
        ..Trial::new(columns.iter().map(Input::rows).sum(), &open)
    });
}
