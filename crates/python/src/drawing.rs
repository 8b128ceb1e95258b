//! The pictures of results, for notebooks.

use nnprove::bridge;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::run::watched;

/// A result's JSON, and its pictures.
pub type Drawn = (String, Drawing);

/// Its `str` is HTML.
#[pyclass(frozen, module = "nnprove._native")]
pub struct Drawing(pub bridge::Drawing);

#[pymethods]
impl Drawing {
    #[staticmethod]
    fn of_batch(rows: Vec<([String; 4], Option<f64>)>) -> Self {
        Self(bridge::Drawing::of_batch(rows))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        let drawing = self.0.clone();
        watched(py, move || Ok(drawing.html()))
    }

    /// It is pickled as its HTML, so that a result can still be copied and stored.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (String,))> {
        Ok((py.get_type::<PyString>(), (self.__str__(py)?,)))
    }
}
