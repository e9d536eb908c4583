//! Whole scans of real files, through the public reader and beside the engines. Each variant opens the files, reads
//! their footers, prunes, reads and decompresses pages, and returns owned arrays.

use super::digest::{Digest, Digester};
use super::in_memory::{blame_statistics, describe, ordered_terms};
use super::query::BoundQuery;
use super::recode;
use super::variants::{self, KEPT, THREADS};
use crate::abi::scan::{RealQuery, Scanner};
use crate::engine::{Engine, EngineQuery, Running};
use crate::parquet_io::ParquetFile;
use crate::parquet_io::table::Part;
use crate::workloads::arrays::batch::{self, Batch, Sink};
use crate::workloads::arrays::from_arrow::hand_over_batch;
use crate::workloads::arrays::trial::ARROW_BATCH;
use crate::workloads::context::name_for;
use crate::{Audit, Case, Checked, Context, InputError, Refusal, Result, Runner, Trial, Turn, Variant, cores};
use lanebench_kernels::column::ValueType;
use lanebench_oracle::columns::{self as oracle, PageRun};
use lanebench_scan::arrow_array::RecordBatchReader;
use lanebench_scan::arrow_schema::DataType;
use lanebench_scan::predicate::{Form, Input, syntax};
use lanebench_scan::{Scan, form_for};
use std::cell::OnceCell;
use std::hint::black_box;
use std::ops::Range;

/// A query of all the rows of a table.
pub(super) struct WholeFiles<'a> {
    query: &'a BoundQuery<'a>,
    parts: Vec<Part>,
    scan: Scan,
    /// For each selected column, the form in which the oracle's values are those of its arrays, if there is one.
    forms: Vec<Option<Form>>,
    types: Vec<Option<ValueType>>,
    answer: OnceCell<Checked<Digest>>,
    context: &'a Context,
}

impl<'a> WholeFiles<'a> {
    pub(super) fn new(query: &'a BoundQuery<'a>, case: &Case, context: &'a Context) -> Result<Self> {
        let scan = Scan::new(&query.table.paths).select(query.selected_names()).threads(case.count(THREADS.name));
        let scan = query.predicate.into_iter().fold(scan, Scan::filter);
        let schema = scan.clone().threads(1).open()?.schema();
        let form = |(input, field): (&Input, &lanebench_scan::arrow_schema::FieldRef)| match field.data_type() {
            DataType::FixedSizeBinary(_) | DataType::Dictionary(..) => Some(Form::Compared)
                .filter(|form| form.value_type(&input.column).is_ok_and(|found| found == ValueType::String)),
            DataType::Float16 | DataType::Date64 => None,
            other => form_for(&input.column, other),
        };
        let forms: Vec<Option<Form>> = query.inputs.iter().zip(schema.fields()).map(form).collect();
        let types = forms
            .iter()
            .zip(&query.inputs)
            .map(|(form, input)| form.as_ref()?.value_type(&input.column).ok())
            .collect();
        Ok(Self { query, parts: query.table.whole_groups(), scan, forms, types, answer: OnceCell::new(), context })
    }

    fn rows(&self) -> usize {
        self.parts.iter().map(|part| part.rows).sum()
    }

    fn piece(&self, part: &Part, input: &Input) -> Result<PageRun> {
        recode::as_piece(self.query.table, self.query.table.file_of(part), (part.group, part.rows), input)
    }

    fn pieces(&self, part: &Part) -> Result<Vec<PageRun>> {
        self.query.inputs.iter().map(|input| self.piece(part, input)).collect()
    }

    /// The oracle looks at every row, whatever the statistics say.
    fn work_out_answer(&self) -> Result<Checked<Digest>> {
        let mut digester = Digester::new(&self.types);
        for part in &self.parts {
            let (file, pieces) = (self.query.table.file_of(part), self.pieces(part)?);
            let chunks: Vec<_> = pieces.iter().map(|piece| piece.chunk.view()).collect();
            let damaged = |number: usize| file.explain(&self.query.inputs[number].column.name, recode::undecodable());
            let first_damaged =
                || chunks.iter().position(|chunk| oracle::with_rows(chunk, 0, |_| ()).is_none()).unwrap_or(0);
            let kept = oracle::kept_rows(&chunks, &self.query.terms).ok_or_else(|| damaged(first_damaged()))?;
            if let Err(blame) = blame_statistics(&kept, &self.query.candidates(part), part.group) {
                return Ok(Err(blame));
            }
            for (number, (input, form)) in self.query.inputs.iter().zip(&self.forms).enumerate() {
                let converted = form
                    .filter(|form| *form != input.form)
                    .map(|form| self.piece(part, &Input { form, ..input.clone() }));
                let converted = converted.transpose()?;
                let chunk = converted.as_ref().unwrap_or(&pieces[number]).chunk.view();
                let add = |rows: &[oracle::Row<'_>]| {
                    for (row, _) in rows.iter().zip(&kept).filter(|(_, is_kept)| **is_kept) {
                        let value = row.map(|stored| oracle::in_array(chunk.value_type, stored));
                        digester.add(number, Batch::Values(1, &|_| value.as_deref()));
                    }
                };
                oracle::with_rows(&chunk, 0, add).ok_or_else(|| damaged(number))?;
            }
        }
        Ok(Ok(digester.finish()))
    }

    /// The first worker works it out for all.
    fn load_answer(&self) -> Result<&Checked<Digest>> {
        let name =
            name_for(&format!("{:?}", (&self.query.table.paths, self.query.selected_names(), self.query.predicate)));
        let work_out = || self.work_out_answer().map(|answer| serde_json::to_vec(&answer).expect("it is plain data"));
        let answer = serde_json::from_slice(&self.context.cached(&name, work_out)?)
            .map_err(|error| InputError(error.to_string()))?;
        Ok(self.answer.get_or_init(|| answer))
    }

    fn expected(&self) -> Checked<&Digest> {
        self.answer.get().expect("it is loaded before any variant is opened").as_ref().map_err(Refusal::clone)
    }

    /// Verifies the rows that `read` hands over, with the clock stopped.
    fn verify(&self, turn: &mut Turn<'_>, read: impl FnOnce(Sink<'_>) -> Checked<()>) -> Checked<()> {
        turn.metrics.insert(KEPT.into(), self.expected()?.rows as f64 / self.rows() as f64);
        turn.verify(|| {
            let mut digester = Digester::new(&self.types);
            read(&mut |column, batch| digester.add(column, batch))?;
            self.expected()?.compare(&digester.finish(), &self.query.selected_names())
        })
    }

    /// A timed run has its rows counted. `run` returns their number, and `read` hands them over.
    fn runner(
        &'a self,
        run: impl Fn(&mut Turn<'_>) -> Checked<usize> + 'a,
        read: impl Fn(Sink<'_>) -> Checked<()> + 'a,
    ) -> Runner<'a> {
        Box::new(move |turn| match turn.audit {
            Audit::Whole => self.verify(turn, &read),
            _ => {
                let rows = run(turn)?;
                turn.has_verified = true;
                lanebench_oracle::mismatch::compare_count("row", self.expected()?.rows, rows)
            }
        })
    }

    fn open_built_in(&'a self, variant: &Variant, threads: usize) -> Checked<Runner<'a>> {
        let (open, decompressor) = variants::kernels(variant, self.context)?;
        let scan = self.scan.clone().kernels(open, decompressor);
        let for_batches = move |visit: &mut dyn FnMut(lanebench_scan::arrow_array::RecordBatch)| {
            cores::for_threads(threads, &self.context.cores, || {
                scan.open()
                    .map_err(Refusal::wrong)?
                    .try_for_each(|batch| batch.map(&mut *visit))
                    .map_err(Refusal::wrong)
            })
        };
        let read = for_batches.clone();
        let run = move |_: &mut Turn<'_>| {
            let mut rows = 0;
            for_batches(&mut |batch| rows += black_box(batch).num_rows()).map(|()| rows)
        };
        Ok(self.runner(run, move |sink| read(&mut |batch| hand_over_batch(&batch, sink))))
    }

    fn open_engine(&'a self, engine: Engine, threads: usize) -> Checked<Runner<'a>> {
        let query = EngineQuery {
            paths: &self.query.table.paths,
            select: self.query.inputs[..self.query.selected].iter().map(|input| input.column.path.clone()).collect(),
            condition: self.query.predicate.map(syntax::parse).transpose().map_err(Refusal::wrong)?,
            threads,
        };
        let mut running = Running::start(engine, &query, self.context)?;
        Ok(Box::new(move |turn| match turn.audit {
            Audit::Whole => {
                let batches = running.result()?;
                self.verify(turn, |sink| {
                    batches.iter().for_each(|batch| hand_over_batch(batch, sink));
                    Ok(())
                })
            }
            // Its timed result stays in its process.
            _ => running.run(turn).inspect(|()| turn.has_verified = true),
        }))
    }

    /// The places in a file of the query's columns, if it has them all as the table does.
    fn places(&self, file: &ParquetFile) -> Option<Vec<usize>> {
        let place = |Input { column, .. }: &Input| {
            self.query
                .table
                .place_in(file, column)
                .filter(|&place| column.path.len() == 1 && file.columns[place].signature() == column.signature())
        };
        self.query.inputs.iter().map(place).collect()
    }

    /// arrow-rs has no planner, so it is handed the open rows and the best order of the terms.
    fn open_library(&'a self, scanner: Scanner, case: &Case) -> Checked<Runner<'a>> {
        let BoundQuery { table, inputs, terms, selected, .. } = self.query;
        let mut tested = terms.iter().flat_map(|term| term.columns()).map(|column| &inputs[column]);
        if case.count(THREADS.name) > 1 || tested.any(|input| !input.form.is_as_stored(&input.column)) {
            return Err(Refusal::Skipped(
                "it runs on one thread, and tests only numbers and strings as they are stored".into(),
            ));
        }
        let open_file = |parts: &[Part]| {
            let file = table.file_of(&parts[0]);
            let columns = self
                .places(file)
                .ok_or(Refusal::Skipped("it needs every column in every file, and none in a struct".into()))?;
            let candidates: Vec<Vec<Range<usize>>> = parts.iter().map(|part| self.query.candidates(part)).collect();
            let part = &parts[candidates.iter().position(|ranges| !ranges.is_empty()).unwrap_or(0)];
            let stored_len =
                |column: usize| file.metadata.row_group(part.group).column(columns[column]).compressed_size();
            let terms = &ordered_terms(
                terms,
                &self.pieces(part).map_err(Refusal::wrong)?.iter().collect::<Vec<_>>(),
                stored_len,
            );
            let candidates = parts.iter().map(|part| part.group).zip(candidates).collect();
            let query = RealQuery {
                path: &file.path,
                columns,
                selected: *selected,
                terms,
                candidates,
                batch_rows: case.count(ARROW_BATCH.name),
            };
            scanner.open_real(query).map(batch::read_delivered)
        };
        let by_file = self.parts.chunk_by(|a, b| std::ptr::eq(table.file_of(a), table.file_of(b)));
        let reads = std::rc::Rc::new(by_file.map(open_file).collect::<Checked<Vec<_>>>()?);
        let read = move |sink: Sink<'_>| reads.iter().try_for_each(|read| read(sink));
        let counted = read.clone();
        let run = move |_: &mut Turn<'_>| {
            let mut rows = 0;
            counted(&mut |column, batch| rows += if let (0, Batch::Values(len, _)) = (column, batch) { len } else { 0 })
                .map(|()| rows)
        };
        Ok(self.runner(run, read))
    }

    fn open_floor(&'a self) -> Checked<Runner<'a>> {
        let BoundQuery { table, inputs, terms, selected, .. } = self.query;
        let kept = self.expected()?.rows;
        let mut chunks = Vec::new();
        for part in &self.parts {
            let (file, open_rows) =
                (table.file_of(part), self.query.candidates(part).iter().map(Range::len).sum::<usize>());
            for (number, input) in inputs.iter().enumerate() {
                let is_tested = terms.iter().any(|term| term.columns().contains(&number));
                let share =
                    if is_tested { open_rows as f64 / part.rows as f64 } else { kept as f64 / self.rows() as f64 };
                chunks.extend(table.place_in(file, &input.column).map(|place| (file, part.group, place, share)));
            }
        }
        let slot = |value_type: &Option<ValueType>| {
            value_type.map_or(0, |found| if let ValueType::Fixed(_) = found { 16 } else { found.slot_size() })
        };
        Ok(variants::floor(chunks, kept * self.types[..*selected].iter().map(slot).sum::<usize>()))
    }

    pub(super) fn visit(&'a self, mut notes: Vec<String>, case: &Case, visit: &mut dyn FnMut(Trial<'_>)) -> Result<()> {
        let threads = case.count(THREADS.name);
        if threads > self.context.cores.len().max(1) {
            return Trial::skip(&format!("it needs {threads} cores"), visit);
        }
        let kept = match self.load_answer()? {
            Ok(answer) => answer.rows,
            Err(refusal) => return Trial::skip(&refusal.to_string(), visit),
        };
        if self.context.pass == 0 && !self.context.input.is_empty() {
            let open_rows =
                self.parts.iter().flat_map(|part| self.query.candidates(part)).map(|range| range.len()).sum();
            notes.push(describe(kept, open_rows, self.rows()));
        }
        let open = |variant: &Variant| -> Checked<Runner<'_>> {
            match (variant.code_as::<Engine>(), variant.code_as::<Scanner>()) {
                (Some(engine), _) => self.open_engine(engine, threads),
                (_, Some(scanner)) => self.open_library(scanner, case),
                _ if variant.is_floor => self.open_floor(),
                _ => self.open_built_in(variant, threads),
            }
        };
        // Only the wall clock sees another process, so beside an engine it times every variant.
        let is_threaded = threads > 1 || self.context.python.is_some();
        visit(Trial {
            notes,
            is_threaded,
            period: self.rows() * self.query.inputs.len(),
            ..Trial::new(self.rows(), &open)
        });
        Ok(())
    }
}
