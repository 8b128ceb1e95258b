//! Networks, samples and problems.

use std::path::PathBuf;
use std::sync::Arc;

use nnprove::{Asserts, DataSet, Layout, Robustness, bridge};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::run::{guarded, watched};

#[pyclass(frozen, module = "nnprove._native")]
pub struct Network(pub nnprove::Network);

#[pymethods]
impl Network {
    #[staticmethod]
    fn read(
        py: Python<'_>,
        path: PathBuf,
        data: Option<PyBackedBytes>,
        duelling: bool,
        raw: bool,
    ) -> PyResult<Self> {
        let bytes = data.map(|own| own.to_vec());
        watched(py, move || bridge::network(&path, bytes, duelling, raw).map(Self))
    }

    #[staticmethod]
    fn named(networks: Vec<(String, PyRef<'_, Self>)>) -> PyResult<Self> {
        let networks = networks.iter().map(|(name, own)| (name, own.0.clone()));
        guarded(|| nnprove::Network::named(networks).map(Self))
    }

    fn on_grid(&self, step: &str) -> PyResult<Self> {
        guarded(|| Ok(Self(self.0.clone().on_grid(Some(step.parse()?)))))
    }

    fn in_arithmetic(&self, name: &str) -> PyResult<Self> {
        guarded(|| Ok(Self(self.0.clone().in_arithmetic(Some(name.parse()?)))))
    }

    fn normalised(&self, mean: &str, std: &str) -> PyResult<Self> {
        guarded(|| self.0.clone().normalised(mean, std).map(Self))
    }

    fn describe(&self) -> String {
        bridge::describe_network(&self.0)
    }

    fn operations(&self) -> String {
        bridge::operations(&self.0)
    }

    fn evaluate(
        &self,
        py: Python<'_>,
        inputs: Vec<usize>,
        values: Vec<f64>,
        output: usize,
    ) -> PyResult<Vec<f64>> {
        py.detach(|| guarded(|| bridge::evaluate(&self.0, &inputs, &values, output)))
    }
}

/// The attributes of the package's `Ball`. Numbers are text, so that they stay exact.
#[derive(FromPyObject)]
struct Ball {
    label: Option<usize>,
    target: Option<usize>,
    clip: Option<(String, String)>,
    mean: Option<String>,
    std: Option<String>,
    channels_last: Option<bool>,
}

impl Ball {
    fn robustness(&self) -> Robustness {
        let mut settings = self.label.into_iter().fold(Robustness::default(), Robustness::label);
        settings = self.target.into_iter().fold(settings, Robustness::target);
        settings = self.clip.iter().fold(settings, |settings, (lo, hi)| settings.clip(lo, hi));
        settings = self.mean.as_deref().into_iter().fold(settings, Robustness::mean);
        settings = self.std.as_deref().into_iter().fold(settings, Robustness::std);
        let layout = self
            .channels_last
            .map(|is_last| if is_last { Layout::ChannelsLast } else { Layout::ChannelsFirst });
        layout.into_iter().fold(settings, Robustness::layout)
    }
}

#[pyclass(frozen, module = "nnprove._native")]
pub struct Samples(pub Arc<DataSet>);

#[pymethods]
impl Samples {
    #[staticmethod]
    fn read(
        py: Python<'_>,
        network: &Network,
        path: PathBuf,
        data: Option<PyBackedBytes>,
        ball: Ball,
    ) -> PyResult<Self> {
        let (network, bytes) = (network.0.clone(), data.map(|own| own.to_vec()));
        watched(py, move || {
            Ok(Self(bridge::data_set(&network, &path, bytes, &ball.robustness())?.into()))
        })
    }
}

#[pyclass(frozen, module = "nnprove._native")]
pub struct Problem(pub Arc<nnprove::Problem>);

fn asserts(is_safe: bool) -> Asserts {
    if is_safe { Asserts::Safe } else { Asserts::Unsafe }
}

impl Problem {
    fn made(
        py: Python<'_>,
        make: impl FnOnce() -> Result<nnprove::Problem, nnprove::Error> + Send + 'static,
    ) -> PyResult<Self> {
        watched(py, || Ok(Self(make()?.into())))
    }
}

#[pymethods]
impl Problem {
    #[staticmethod]
    fn read(py: Python<'_>, network: &Network, paths: Vec<PathBuf>, safe: bool) -> PyResult<Self> {
        let network = network.0.clone();
        Self::made(py, move || bridge::problem(&network, &paths, asserts(safe)))
    }

    #[staticmethod]
    fn parse(py: Python<'_>, network: &Network, text: String, safe: bool) -> PyResult<Self> {
        let network = network.0.clone();
        Self::made(py, move || nnprove::Problem::parse(&network, &text, asserts(safe)))
    }

    #[staticmethod]
    fn program(
        py: Python<'_>,
        text: String,
        path: PathBuf,
        networks: Vec<PyRef<'_, Network>>,
    ) -> PyResult<Self> {
        let networks: Vec<_> = networks.iter().map(|own| own.0.clone()).collect();
        Self::made(py, move || bridge::program(&text, &path, &networks))
    }

    #[staticmethod]
    fn ball(py: Python<'_>, center: &Samples, epsilon: String) -> PyResult<Self> {
        let data = center.0.clone();
        Self::made(py, move || bridge::center(&data)?.ball(&epsilon))
    }

    #[staticmethod]
    fn union(py: Python<'_>, problems: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        let problems: Vec<_> = problems.iter().map(|own| own.0.clone()).collect();
        Self::made(py, move || {
            bridge::union(&problems.iter().map(AsRef::as_ref).collect::<Vec<_>>())
        })
    }

    fn describe(&self) -> String {
        bridge::describe_problem(&self.0)
    }
}
