//! Arrow's arrays as batches that an audit can read.

use super::batch::{self, Batch, Expected, Read, Sink, truth};
use crate::engine::{Engine, EngineQuery, Running};
use crate::{Audit, Checked, Context, Refusal, Runner};
use lanebench_scan::arrow_array::cast::AsArray;
use lanebench_scan::arrow_array::{Array, RecordBatch};
use lanebench_scan::arrow_schema::DataType;
use lanebench_scan::predicate::syntax;

/// What a report says where an engine runs beside kernels in isolation.
pub(crate) const ENGINES_DO_MORE: &str =
    "an engine also plans a query and reads the file, which the other variants have in memory";

/// Each row's bytes, whether it is NULL or not.
fn values<'a>(array: &'a dyn Array) -> Box<dyn Fn(usize) -> &'a [u8] + 'a> {
    match array.data_type() {
        DataType::Boolean => Box::new(|row| truth(array.as_boolean().value(row))),
        DataType::Utf8View => Box::new(|row| array.as_string_view().value(row).as_bytes()),
        DataType::BinaryView => Box::new(|row| array.as_binary_view().value(row)),
        DataType::Utf8 => Box::new(|row| array.as_string::<i32>().value(row).as_bytes()),
        DataType::LargeUtf8 => Box::new(|row| array.as_string::<i64>().value(row).as_bytes()),
        DataType::Binary => Box::new(|row| array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => Box::new(|row| array.as_binary::<i64>().value(row)),
        DataType::FixedSizeBinary(_) => Box::new(|row| array.as_fixed_size_binary().value(row)),
        DataType::Dictionary(..) if !array.as_any_dictionary().values().is_empty() => {
            let (keys, entry) =
                (array.as_any_dictionary().normalized_keys(), values(array.as_any_dictionary().values()));
            Box::new(move |row| entry(keys[row]))
        }
        _ => Box::new(|_| &[]),
    }
}

fn hand_over(column: usize, array: &dyn Array, sink: Sink<'_>) {
    let (data, nulls) = (array.to_data(), array.logical_nulls());
    let is_valid = |row: usize| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
    if let Some(lists) = array.as_list_opt::<i32>() {
        sink(column, Batch::Lists(lists.len(), &|row| is_valid(row).then(|| lists.value_length(row) as usize)));
        let [first, end] = [0, lists.len()].map(|row| lists.offsets()[row] as usize);
        return hand_over(column, &lists.values().slice(first, end - first), sink);
    }
    let Some(width) = array.data_type().primitive_width() else {
        let value = values(array);
        return sink(column, Batch::Values(array.len(), &|row| is_valid(row).then(|| value(row))));
    };
    let bytes = &data.buffers()[0][data.offset() * width..];
    // An audit extends a short number by its sign.
    let zero_extended = || bytes.chunks(width).flat_map(|value| value.iter().copied().chain([0])).collect::<Vec<u8>>();
    let extended = (array.data_type().is_unsigned_integer() && width < 4).then(zero_extended);
    let (bytes, width) = extended.as_ref().map_or((bytes, width), |bytes| (bytes, width + 1));
    sink(column, Batch::Values(array.len(), &|row| is_valid(row).then(|| &bytes[row * width..][..width])));
}

pub(crate) fn hand_over_batch(batch: &RecordBatch, sink: Sink<'_>) {
    batch.columns().iter().enumerate().for_each(|(column, array)| hand_over(column, array, sink));
}

/// An engine's query of a generated file's first columns, under a predicate.
pub(crate) fn engine_runner<'a>(
    engine: Engine,
    (file, selected, predicate): (&[u8], usize, Option<&str>),
    context: &Context,
    expected: impl Fn() -> &'a Checked<Vec<Expected>> + 'a,
) -> Checked<Runner<'a>> {
    let skipped = |cause: &dyn std::fmt::Display| Refusal::Skipped(cause.to_string());
    let name = crate::workloads::context::name_for(file);
    let path = context
        .cached_file(&name, |path| std::fs::write(path, file).map_err(|error| crate::InputError(error.to_string())));
    let query = EngineQuery {
        paths: &[path.map_err(|error| skipped(&error))?],
        select: (0..selected).map(|column| vec![format!("c{column}")]).collect(),
        condition: predicate.map(syntax::parse).transpose().map_err(|error| skipped(&error))?,
        threads: 1,
    };
    let mut running = Running::start(engine, &query, context)?;
    Ok(Box::new(move |turn| {
        if turn.audit != Audit::Whole {
            // Its timed result stays in its process.
            return running.run(turn).inspect(|()| turn.has_verified = true);
        }
        let batches = running.result()?;
        let read: Read<'_> = Box::new(|sink| {
            batches.iter().for_each(|batch| hand_over_batch(batch, sink));
            Ok(())
        });
        batch::run(turn, &read, &expected)
    }))
}
