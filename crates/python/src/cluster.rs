//! Both ends of a cluster: the client's pool, and a worker's task.

use std::sync::Arc;
use std::time::Duration;

use nnprove::bridge::{self, Event, Key};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::run::Run;

/// The package's `Pool`.
#[derive(Debug)]
pub struct Pool(pub Py<PyAny>);

impl Pool {
    fn call(&self, name: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Result<(), String> {
        attached(|py| self.0.call_method1(py, name, arguments).map(drop))
    }
}

/// A run that was left behind may outlive the interpreter.
fn attached<T>(job: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, String> {
    let result = Python::try_attach(|py| job(py).map_err(|error| error.value(py).to_string()));
    result.unwrap_or_else(|| Err("Python has ended".to_owned()))
}

impl bridge::Pool for Pool {
    fn share(&self, key: Key, blob: &[u8]) -> Result<(), String> {
        self.call("share", (key, blob))
    }

    fn submit(&self, key: Key, task: &[u8], needs: &[Key]) -> Result<(), String> {
        self.call("submit", (key, task, needs))
    }

    fn release(&self, key: Key) -> Result<(), String> {
        self.call("release", (key,))
    }

    fn wait(&self, limit: Duration) -> Result<Option<Event>, String> {
        let event: Option<(u8, u64, PyBackedBytes)> =
            attached(|py| self.0.call_method1(py, "wait", (limit.as_secs_f64(),))?.extract(py))?;
        event.map(|(kind, number, bytes)| Event::decode(kind, number, bytes.to_vec())).transpose()
    }
}

#[pyclass(frozen, module = "nnprove._native")]
pub struct Blob(Arc<bridge::Blob>);

#[pymethods]
impl Blob {
    #[new]
    fn new(data: &[u8]) -> Self {
        Self(bridge::Blob::new(data.to_vec()).into())
    }

    fn __getnewargs__(&self) -> (&[u8],) {
        (self.0.bytes(),)
    }

    fn __sizeof__(&self) -> usize {
        self.0.bytes().len()
    }
}

#[pyfunction]
pub fn work(
    py: Python<'_>,
    task: &[u8],
    blobs: Vec<PyRef<'_, Blob>>,
    run: Run,
) -> PyResult<Vec<u8>> {
    let (task, blobs) = (task.to_vec(), Vec::from_iter(blobs.iter().map(|own| own.0.clone())));
    run.watch(py, move |options| {
        bridge::work(&task, &Vec::from_iter(blobs.iter().map(AsRef::as_ref)), options)
    })
}
