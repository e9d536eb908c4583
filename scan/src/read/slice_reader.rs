//! The batches of one slice: the kernels' arrays, beside those of the library.

use super::Stream;
use super::arrays::{Slots, slot_size};
use super::library;
use super::plan::FilePlan;
use super::task::{BATCH_ROWS, OpenGroup, OpenSlice, Origin, Task};
use super::types::conform;
use crate::error::{Result, Unreadable};
use crate::memory::Block;
use arrow_array::{Array as _, ArrayRef, RecordBatch, RecordBatchOptions, new_null_array};
use lanebench_kernels::column::WINDOW;
use lanebench_kernels::filter::{self, Array, Batch};
use std::ops::Range;
use std::sync::Arc;

type KernelScan<'s> = Option<filter::Scan<'s>>;

self_cell::self_cell!(
    /// A slice with the kernels' place in it, unless they read no output.
    struct Scanning {
        owner: OpenSlice,
        #[not_covariant]
        dependent: KernelScan,
    }
);

struct SliceReader {
    plan: Arc<FilePlan>,
    scanning: Scanning,
    /// For each output that the library reads.
    readers: Vec<library::Reader>,
    /// The kernels' last arrays, as far as they are not returned yet, and their rows. If the kernels read no output,
    /// those are all the rows that are left.
    pending: (Vec<ArrayRef>, usize),
    validity: Vec<u64>,
}

impl SliceReader {
    fn new(task: &Task, mut slice: OpenSlice) -> Result<Self> {
        slice.stop_at_last_row()?;
        let FilePlan { plan, file, fields, placed, .. } = &*task.plan;
        let OpenGroup { origins, selected, .. } = &*slice.open.clone();
        let runs = if *selected == 0 || origins.contains(&Origin::Library) { slice.runs()? } else { Vec::new() };
        let mut readers = Vec::new();
        for ((output, placed), _) in plan
            .outputs
            .iter()
            .zip(placed)
            .zip(origins)
            .filter(|(_, origin)| **origin == Origin::Library && !runs.is_empty())
        {
            let leaves = placed.as_ref().map_or(&[][..], |placed| &placed.leaves);
            let reader =
                library::Reader::new(&task.row_group(), Some(fields), (leaves, output.depth), &runs, BATCH_ROWS);
            readers.push(reader.map_err(|cause| file.explain(&output.name, cause))?);
        }
        let scanning = Scanning::try_new(slice, |slice| {
            (*selected > 0).then(|| slice.scan()).transpose().map_err(|error| slice.slice.explain(error, slice.kernels))
        })?;
        let rows = if *selected == 0 { runs.iter().map(Range::len).sum() } else { 0 };
        Ok(Self {
            plan: task.plan.clone(),
            scanning,
            readers,
            pending: (Vec::new(), rows),
            validity: vec![0; selected * BATCH_ROWS / 64],
        })
    }

    /// The kernels' next arrays, and their rows.
    fn read_kernels(&mut self) -> Result<(Vec<ArrayRef>, usize)> {
        let (FilePlan { plan, file, placed, .. }, validity) = (&*self.plan, &mut self.validity);
        self.scanning.with_dependent_mut(|OpenSlice { open, slice, candidates, kernels }, scan| {
            let Some(scan) =
                scan.as_mut().filter(|scan| candidates.last().is_some_and(|last| scan.position() < last.end))
            else {
                return Ok((Vec::new(), 0));
            };
            let chunks = &open.group.chunks[..open.selected];
            let capacity = BATCH_ROWS.min(candidates.iter().map(Range::len).sum::<usize>().next_multiple_of(WINDOW));
            let mut blocks: Vec<Block> =
                chunks.iter().map(|chunk| Block::new(capacity * slot_size(chunk.value_type))).collect();
            let buffers = blocks.iter_mut().zip(validity.chunks_mut(BATCH_ROWS / 64));
            let mut arrays: Vec<Array<'_>> =
                buffers.map(|(block, validity)| Array { values: block.as_mut(), validity }).collect();
            let first_row = scan.position();
            let rows = scan.read(Batch::Arrays(&mut arrays)).map_err(|error| slice.explain(error, *kernels))?;
            let outputs = plan.outputs.iter().zip(placed).zip(&open.origins);
            let read = outputs.filter(|(_, origin)| matches!(origin, Origin::Kernels(_)) && rows > 0);
            let read =
                read.filter_map(|((output, placed), _)| Some((&output.name, placed.as_ref()?.field.data_type())));
            let slots = blocks.into_iter().zip(validity.chunks(BATCH_ROWS / 64)).enumerate();
            let arrays = read.zip(slots).map(|((name, data_type), (number, (block, validity)))| {
                let buffers = || slice.buffers_for(number, &(first_row..scan.position()));
                let slots = Slots { block, validity, rows, value_type: chunks[number].value_type };
                slots.into_array(data_type, buffers).map_err(|cause| file.explain(name, cause))
            });
            Ok((arrays.collect::<Result<_>>()?, rows))
        })
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        if self.pending.1 == 0 {
            self.pending = self.read_kernels()?;
        }
        let (FilePlan { plan, file, .. }, (arrays, left)) = (&*self.plan, &mut self.pending);
        if *left == 0 {
            return Ok(None);
        }
        let origins = &self.scanning.borrow_owner().open.origins;
        let from_library = plan.outputs.iter().zip(origins).filter(|(_, origin)| **origin == Origin::Library);
        let mut rows = BATCH_ROWS.min(*left);
        for (reader, (output, _)) in self.readers.iter_mut().zip(from_library) {
            rows = rows.min(reader.peek().map_err(|cause| file.explain(&output.name, cause))?.len());
        }
        let mut readers = self.readers.iter_mut();
        let column = |(origin, field): (&Origin, &arrow_schema::FieldRef)| {
            let array = match *origin {
                Origin::Kernels(number) if arrays[number].len() == rows => Ok(arrays[number].clone()),
                Origin::Kernels(number) => Ok(arrays[number].slice(arrays[number].len() - *left, rows)),
                Origin::Library => readers.next().expect("each has a reader").take(rows),
                Origin::Nulls => Ok(new_null_array(field.data_type(), rows)),
            };
            let conformed = array.and_then(|array| {
                conform(array, field.data_type()).map_err(|error| Unreadable::Damaged(error.to_string()))
            });
            conformed.map_err(|cause| file.explain(field.name(), cause))
        };
        let columns: Vec<ArrayRef> = origins.iter().zip(plan.schema.fields()).map(column).collect::<Result<_>>()?;
        *left -= rows;
        arrays.truncate(if *left == 0 { 0 } else { usize::MAX });
        let batch = RecordBatch::try_new_with_options(
            plan.schema.clone(),
            columns,
            &RecordBatchOptions::new().with_row_count(Some(rows)),
        );
        batch.map(Some).map_err(|error| crate::Error::Footer { file: file.path.clone(), cause: error.to_string() })
    }
}

pub(super) fn batches(task: Result<Task>) -> Stream {
    match task.and_then(|task| task.open_slice()?.map(|slice| SliceReader::new(&task, slice)).transpose()) {
        Ok(Some(reader)) => Box::new(std::iter::repeat(()).scan(Some(reader), |reader, ()| {
            let batch = reader.as_mut()?.next_batch().transpose();
            reader.take_if(|_| matches!(batch, Some(Err(_))));
            batch
        })),
        other => Box::new(other.err().map(Err).into_iter()),
    }
}
