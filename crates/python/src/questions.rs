//! The questions about continuous inputs.

use std::path::PathBuf;
use std::time::Duration;

use nnprove::{Distribution, Method, Rating, Reachability, bridge};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::problem::{Network, Problem, Samples};
use crate::run::{Run, raise, watched};
use crate::sets::{Guard, Star};

#[pyfunction]
pub fn verify(py: Python<'_>, problem: &Problem, run: Run) -> PyResult<String> {
    let problem = problem.0.clone();
    run.watch(py, move |options| Ok(nnprove::verify(&problem, options)?.to_json()))
}

#[pyfunction]
pub fn certify(py: Python<'_>, problem: &Problem, path: PathBuf, run: Run) -> PyResult<String> {
    let problem = problem.0.clone();
    run.watch(py, move |options| Ok(nnprove::certify(&problem, path, options)?.to_json()))
}

#[pyfunction]
pub fn check(py: Python<'_>, problem: &Problem, path: PathBuf, run: Run) -> PyResult<String> {
    let problem = problem.0.clone();
    run.watch(py, move |options| Ok(nnprove::check(&problem, path, options)?.to_json()))
}

/// A list in which each error stands as its exception.
fn listed<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    results: impl IntoIterator<Item = Result<T, nnprove::Error>>,
) -> PyResult<Vec<Py<PyAny>>> {
    let convert = |result: Result<T, _>| match result {
        Ok(value) => value.into_py_any(py),
        Err(error) => Ok(raise(&error).into_value(py).into_any()),
    };
    results.into_iter().map(convert).collect()
}

#[pyfunction]
pub fn instances(py: Python<'_>, path: PathBuf) -> PyResult<Vec<Py<PyAny>>> {
    listed(py, watched(py, move || bridge::instances(&path))?)
}

#[pyfunction]
pub fn batch(
    py: Python<'_>,
    rows: Vec<(Py<Problem>, Option<f64>)>,
    run: Run,
) -> PyResult<Vec<Py<PyAny>>> {
    let limit = |seconds: Option<f64>| Duration::try_from_secs_f64(seconds?).ok();
    let rows = rows.iter().map(|row| (row.0.get().0.clone(), limit(row.1))).collect();
    let answers = run.watch(py, move |options| bridge::verify_all(rows, options))?;
    listed(py, answers.into_iter().map(|answer| Ok(answer?.to_json())))
}

#[pyfunction]
pub fn radius(py: Python<'_>, center: &Samples, run: Run) -> PyResult<String> {
    let data = center.0.clone();
    run.watch(py, move |options| Ok(nnprove::radius(&bridge::center(&data)?, options)?.to_json()))
}

#[pyfunction]
pub fn accuracy(py: Python<'_>, data: &Samples, epsilon: String, run: Run) -> PyResult<String> {
    let data = data.0.clone();
    run.watch(py, move |options| Ok(nnprove::accuracy(&data, &epsilon, options)?.to_json()))
}

type Stars = Option<Vec<Star>>;

/// The answer, the stars of the outputs, and those of the counterexamples.
#[pyfunction]
pub fn reach(
    py: Python<'_>,
    problem: &Problem,
    exact: Option<bool>,
    stars: bool,
    run: Run,
) -> PyResult<(String, Stars, Stars)> {
    let method = exact.map(|is_exact| if is_exact { Method::Exact } else { Method::Approx });
    let (problem, settings) =
        (problem.0.clone(), method.into_iter().fold(Reachability::default(), Reachability::method));
    let settings = if stars { settings.keep_stars() } else { settings };
    run.watch(py, move |options| {
        let answer = nnprove::reach(&problem, &settings, options)?;
        let wrap = |stars: &[nnprove::Star]| stars.iter().cloned().map(Star).collect();
        let sets = answer.stars();
        Ok((
            answer.to_json(),
            sets.map(|own| wrap(own.outputs())),
            sets.and_then(|own| own.counterexamples()).map(wrap),
        ))
    })
}

/// The attributes of the package's `Rating`. A distribution is a network with its text or its file.
#[derive(FromPyObject)]
pub struct Settings {
    intervals: bool,
    precision: Option<Vec<f64>>,
    distribution: Option<(Py<Network>, Option<String>, PathBuf)>,
    regions: bool,
    certificate: Option<PathBuf>,
}

#[pyfunction]
pub fn rate(
    py: Python<'_>,
    problem: &Problem,
    settings: Settings,
    run: Run,
) -> PyResult<(String, Option<Guard>)> {
    let (problem, Settings { intervals, precision, distribution, regions, certificate }) =
        (problem.0.clone(), settings);
    let distribution =
        distribution.map(|(network, text, path)| (network.get().0.clone(), text, path));
    run.watch(py, move |options| {
        let mut rating =
            precision.as_deref().into_iter().fold(Rating::default(), Rating::precision);
        if let Some((network, text, path)) = distribution {
            let read = text.map_or_else(
                || Distribution::read(&network, path),
                |text| Distribution::parse(&network, &text),
            );
            rating = rating.distribution(read?);
        }
        rating = certificate.into_iter().fold(rating, Rating::certificate);
        rating = if intervals { rating.intervals(None) } else { rating };
        let answer = nnprove::rate(
            &problem,
            &if regions { rating.keep_regions() } else { rating },
            options,
        )?;
        Ok((answer.to_json(), answer.guard().cloned().map(Guard)))
    })
}
