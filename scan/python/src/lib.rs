//! `lanebench.scan`, whose result speaks Arrow's PyCapsule interface.

use arrow_array::RecordBatchReader;
use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use lanebench_scan::arrow_schema::SchemaRef;
use lanebench_scan::{Batches, Error};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use std::path::PathBuf;
use std::sync::Mutex;

#[derive(FromPyObject)]
enum Paths {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

#[derive(FromPyObject)]
enum Columns {
    One(String),
    Several(Vec<String>),
}

/// Rows that any consumer of Arrow streams can read, as often as it likes.
#[pyclass(frozen, module = "lanebench")]
struct Scan {
    scan: lanebench_scan::Scan,
    schema: SchemaRef,
    /// The reader that checked the query, until the first consumer takes it.
    opened: Mutex<Option<Batches>>,
}

fn open(python: Python<'_>, scan: &lanebench_scan::Scan) -> PyResult<Batches> {
    python.detach(|| scan.open()).map_err(|error| match &error {
        Error::Io { cause, .. } => std::io::Error::new(cause.kind(), error.to_string()).into(),
        _ => PyValueError::new_err(error.to_string()),
    })
}

#[pymethods]
impl Scan {
    /// The consumer casts, if it wants other types.
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        python: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let opened = self.opened.lock().ok().and_then(|mut opened| opened.take());
        let batches = opened.map_or_else(|| open(python, &self.scan), Ok)?;
        if batches.schema() != self.schema {
            return Err(PyValueError::new_err("the table's columns have changed since lanebench.scan was called"));
        }
        PyCapsule::new_with_value(python, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
    }

    fn __arrow_c_schema__<'py>(&self, python: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema =
            FFI_ArrowSchema::try_from(&*self.schema).map_err(|error| PyValueError::new_err(error.to_string()))?;
        PyCapsule::new_with_value(python, schema, c"arrow_schema")
    }
}

/// Reads the footers of a table's files, and checks the selection and the WHERE clause against them.
#[pyfunction]
#[pyo3(signature = (paths, *, select = None, r#where = None, threads = None, statistics = true))]
fn scan(
    python: Python<'_>,
    paths: Paths,
    select: Option<Columns>,
    r#where: Option<String>,
    threads: Option<usize>,
    statistics: bool,
) -> PyResult<Scan> {
    let scan = match paths {
        Paths::One(path) => lanebench_scan::Scan::new([path]),
        Paths::Several(paths) => lanebench_scan::Scan::new(paths),
    };
    let scan = match select {
        Some(Columns::One(column)) => scan.select([column]),
        Some(Columns::Several(columns)) => scan.select(columns),
        None => scan,
    };
    let scan = r#where
        .into_iter()
        .fold(scan, lanebench_scan::Scan::filter)
        .threads(threads.unwrap_or(0))
        .statistics(statistics);
    let batches = open(python, &scan)?;
    Ok(Scan { scan, schema: batches.schema(), opened: Mutex::new(Some(batches)) })
}

#[pymodule]
fn lanebench(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // This hook is the module's own. A damaged file's error says all that there is to say.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !lanebench_scan::is_guarded() {
            report(panic);
        }
    }));
    module.add_class::<Scan>()?;
    module.add_function(wrap_pyfunction!(scan, module)?)
}
