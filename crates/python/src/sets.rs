//! Stars and guards.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::problem::Network;
use crate::run::{guarded, watched};

#[pyclass(frozen, module = "nnprove._native")]
pub struct Star(pub nnprove::Star);

impl Star {
    /// For what solves an LP.
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&nnprove::Star) -> T + Send + 'static,
    ) -> PyResult<T> {
        let star = self.0.clone();
        watched(py, move || Ok(job(&star)))
    }
}

#[pymethods]
impl Star {
    #[staticmethod]
    fn from_box(lower: Vec<f64>, upper: Vec<f64>) -> PyResult<Self> {
        guarded(|| nnprove::Star::from_box(&lower, &upper).map(Self))
    }

    fn center(&self) -> Vec<f64> {
        self.0.center()
    }

    fn generators(&self) -> Vec<Vec<f64>> {
        (0..self.0.variable_count()).map(|variable| self.0.generator(variable)).collect()
    }

    fn affine(&self, py: Python<'_>, matrix: Vec<Vec<f64>>, offset: Vec<f64>) -> PyResult<Self> {
        py.detach(|| guarded(|| self.0.affine(&matrix, &offset).map(Self)))
    }

    fn intersect(&self, normal: Vec<f64>, limit: f64, strict: bool) -> PyResult<Self> {
        let intersect =
            if strict { nnprove::Star::intersect_strictly } else { nnprove::Star::intersect };
        guarded(|| intersect(&self.0, &normal, limit).map(Self))
    }

    fn is_empty(&self, py: Python<'_>) -> PyResult<bool> {
        self.ask(py, nnprove::Star::is_empty)
    }

    fn range(&self, py: Python<'_>, index: usize) -> PyResult<Option<(f64, f64)>> {
        self.ask(py, move |star| star.range(index))
    }

    fn contains(&self, py: Python<'_>, point: Vec<f64>) -> PyResult<bool> {
        let answer = self.ask(py, move |star| star.contains(&point))?;
        guarded(|| answer)
    }

    fn sample(&self, py: Python<'_>, count: usize, seed: u64) -> PyResult<Vec<Vec<f64>>> {
        self.ask(py, move |star| star.sample(count, seed))
    }

    fn sign(&self, py: Python<'_>, index: usize, exact: bool) -> PyResult<Vec<Self>> {
        let stars =
            self.ask(
                py,
                move |star| if exact { star.sign(index) } else { vec![star.sign_approx(index)] },
            )?;
        Ok(stars.into_iter().map(Self).collect())
    }
}

#[pyclass(frozen, module = "nnprove._native")]
pub struct Guard(pub nnprove::Guard);

#[pymethods]
impl Guard {
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, network: &Network) -> PyResult<Self> {
        let network = network.0.clone();
        watched(py, move || nnprove::Guard::read(path, &network).map(Self))
    }

    fn inputs(&self) -> usize {
        nnprove::bridge::guard_inputs(&self.0)
    }

    fn describe(&self) -> String {
        format!("{:?}", self.0)
    }

    fn status(&self, state: Vec<f64>) -> PyResult<String> {
        guarded(|| Ok(self.0.status(&state).to_string()))
    }

    fn best_action(&self, state: Vec<f64>, scores: Vec<f64>) -> PyResult<Option<usize>> {
        guarded(|| Ok(self.0.best_action(&state, &scores)))
    }

    fn to_bytes(&self) -> PyResult<Vec<u8>> {
        guarded(|| Ok(self.0.to_bytes()))
    }

    fn to_c(&self, prefix: &str) -> PyResult<String> {
        guarded(|| Ok(self.0.to_c(prefix)))
    }
}
