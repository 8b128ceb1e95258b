//! The questions about binary inputs.

use std::path::PathBuf;
use std::sync::Arc;

use nnprove::{BinaryRegion, Coding, Compilation, Oracle, bridge};
use pyo3::prelude::*;

use crate::drawing::{Drawing, Drawn};
use crate::problem::Network;
use crate::run::{Run, guarded, watched};

#[pyclass(frozen, module = "nnprove._native")]
pub struct Region(BinaryRegion);

#[pymethods]
impl Region {
    #[staticmethod]
    fn around(center: Vec<f64>, bits: Option<bool>) -> PyResult<Self> {
        let coding = bits.map(|bits| if bits { Coding::Bits } else { Coding::Signs });
        guarded(|| {
            Ok(Self(coding.into_iter().fold(BinaryRegion::around(&center)?, BinaryRegion::coding)))
        })
    }

    fn narrowed(
        &self,
        radius: Option<usize>,
        label: Option<usize>,
        fixed: Vec<usize>,
    ) -> PyResult<Self> {
        let region = radius.into_iter().fold(self.0.clone(), BinaryRegion::radius);
        guarded(|| label.into_iter().fold(region, BinaryRegion::label).fix(&fixed).map(Self))
    }
}

#[pyfunction]
pub fn verify_binary(
    py: Python<'_>,
    network: &Network,
    region: &Region,
    certificate: Option<PathBuf>,
    run: Run,
) -> PyResult<Drawn> {
    let (network, region) = (network.0.clone(), region.0.clone());
    run.watch(py, move |options| {
        let answer = match certificate {
            Some(path) => nnprove::certify_binary(&network, &region, path, options)?,
            None => nnprove::verify_binary(&network, &region, options)?,
        };
        Ok((answer.to_json(), Drawing(bridge::Drawing::of_binary(&network, &region, &answer))))
    })
}

#[pyfunction]
pub fn check_binary(
    py: Python<'_>,
    network: &Network,
    region: &Region,
    path: PathBuf,
    run: Run,
) -> PyResult<String> {
    let (network, region) = (network.0.clone(), region.0.clone());
    run.watch(py, move |options| {
        Ok(nnprove::check_binary(&network, &region, path, options)?.to_json())
    })
}

#[pyfunction]
pub fn count(py: Python<'_>, network: &Network, region: &Region, run: Run) -> PyResult<Drawn> {
    let (network, region) = (network.0.clone(), region.0.clone());
    run.watch(py, move |options| Ok(counted(nnprove::count(&network, &region, options)?)))
}

fn counted(count: nnprove::Count) -> Drawn {
    (count.to_json(), Drawing(bridge::Drawing::of_count(count)))
}

#[pyfunction]
pub fn compile(
    py: Python<'_>,
    network: &Network,
    region: &Region,
    learn: bool,
    run: Run,
) -> PyResult<(String, Option<Diagram>)> {
    let (network, region) = (network.0.clone(), region.0.clone());
    let settings =
        if learn { Compilation::default().learn(Oracle::Auto) } else { Compilation::default() };
    run.watch(py, move |options| {
        let compiled = nnprove::compile(&network, &region, &settings, options)?;
        Ok((compiled.to_json(), compiled.diagram().cloned().map(Diagram)))
    })
}

#[pyclass(frozen, module = "nnprove._native")]
pub struct Diagram(nnprove::Diagram);

#[pymethods]
impl Diagram {
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        watched(py, || nnprove::Diagram::read(path).map(Self))
    }

    fn radius(&self) -> usize {
        self.0.radius()
    }

    fn nodes(&self) -> usize {
        self.0.node_count()
    }

    fn center(&self) -> Vec<f64> {
        bridge::diagram_center(&self.0)
    }

    fn region(&self) -> Region {
        Region(self.0.region().clone())
    }

    fn export(&self, py: Python<'_>, format: String) -> PyResult<String> {
        let diagram = self.0.clone();
        Run::default().watch(py, move |options| match format.as_str() {
            "dot" => Ok(diagram.to_dot()),
            "dimacs" => Ok(diagram.to_dimacs()),
            "dddmp" => diagram.to_dddmp(options),
            _ => Ok(diagram.to_json()),
        })
    }

    fn failures(&self, py: Python<'_>, region: &Region) -> PyResult<Failures> {
        let (diagram, region) = (self.0.clone(), region.0.clone());
        Run::default()
            .watch(py, move |options| Ok(Failures(diagram.failures(&region, options)?.into())))
    }
}

#[pyclass(frozen, module = "nnprove._native")]
pub struct Failures(Arc<nnprove::Failures>);

impl Failures {
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        job: impl FnOnce(&nnprove::Failures) -> T + Send + 'static,
    ) -> PyResult<T> {
        let failures = self.0.clone();
        watched(py, move || Ok(job(&failures)))
    }
}

#[pymethods]
impl Failures {
    fn count(&self, py: Python<'_>) -> PyResult<Drawn> {
        self.ask(py, |own| counted(own.count()))
    }

    fn drawing(&self) -> Drawing {
        Drawing(bridge::Drawing::of_failures(self.0.clone()))
    }

    fn probability(&self, py: Python<'_>, flip: Vec<f64>) -> PyResult<(f64, f64)> {
        let answer = self.ask(py, move |own| own.probability(&flip))?;
        guarded(|| answer)
    }

    fn first(&self, py: Python<'_>, count: usize) -> PyResult<Vec<Vec<f64>>> {
        self.ask(py, move |own| own.list().take(count).collect())
    }

    fn sample(&self, py: Python<'_>, count: usize, seed: u64) -> PyResult<Vec<Vec<f64>>> {
        self.ask(py, move |own| own.sample(seed).take(count).collect())
    }

    fn nearest(&self, py: Python<'_>) -> PyResult<Option<Vec<f64>>> {
        self.ask(py, nnprove::Failures::nearest)
    }

    fn flip_shares(&self, py: Python<'_>) -> PyResult<Vec<f64>> {
        self.ask(py, |own| own.shared().into_iter().map(|pair| pair.0).collect())
    }

    fn class_of(&self, input: Vec<f64>) -> PyResult<Option<usize>> {
        guarded(|| Ok(self.0.class_of(&input)))
    }

    fn explain(
        &self,
        py: Python<'_>,
        input: Vec<f64>,
        shortest: bool,
        run: Run,
    ) -> PyResult<Drawn> {
        let failures = self.0.clone();
        run.watch(py, move |options| {
            let found = failures.explain(&input, shortest, options)?;
            Ok((found.to_json(), Drawing(bridge::Drawing::of_explanation(found))))
        })
    }
}
