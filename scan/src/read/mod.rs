//! From a plan to batches. A row group is cut into slices, which are the unit of work and of memory.

mod arrays;
pub mod convert;
mod group;
mod library;
mod plan;
mod slice;
mod slice_reader;
mod strings;
mod task;
mod threads;
mod types;

pub use arrays::form_for;
pub use group::Group;
pub(crate) use plan::Plan;
pub use slice::Slice;

use crate::error::Result;
use crate::file::ParquetFile;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use std::ops::Range;
use std::sync::Arc;
use task::Task;

type Stream = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A scan's batches, none of which is empty. After an error there are no more.
pub struct Batches {
    schema: SchemaRef,
    stream: Option<Stream>,
}

impl Batches {
    pub(crate) fn new(plan: Plan, threads: usize) -> Self {
        let schema = plan.schema.clone();
        let mut tasks = task::all(plan.into());
        let first: Vec<Result<Task>> = tasks.by_ref().take(2).collect();
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads =
            if first.len() < 2 { 1 } else { Some(threads).filter(|&threads| threads > 0).unwrap_or_else(cores) };
        let tasks = first.into_iter().chain(tasks);
        let stream: Stream = match threads {
            1 => Box::new(tasks.flat_map(slice_reader::batches)),
            _ => Box::new(threads::in_order(tasks, threads, slice_reader::batches)),
        };
        Self { schema, stream: Some(stream) }
    }

    /// As [`Iterator::next`], with the error as it is.
    pub fn next_batch(&mut self) -> Option<Result<RecordBatch>> {
        let next = self.stream.as_mut()?.next();
        self.stream.take_if(|_| !matches!(next, Some(Ok(_))));
        next
    }
}

impl Iterator for Batches {
    type Item = std::result::Result<RecordBatch, ArrowError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())))
    }
}

impl RecordBatchReader for Batches {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

/// The rows of one row group that pass.
pub struct MatchingRows {
    /// Its file.
    pub file: Arc<ParquetFile>,
    /// Its number there.
    pub group: usize,
    /// In ascending order, and never none.
    pub runs: Vec<Range<usize>>,
}

pub(crate) fn matching_rows(plan: Plan) -> impl Iterator<Item = Result<MatchingRows>> {
    let mut found = Vec::new();
    task::all(plan.into()).filter_map(move |task| task.and_then(|task| task.add_matching_rows(&mut found)).transpose())
}
