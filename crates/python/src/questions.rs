//! The questions about continuous inputs.

use std::path::PathBuf;
use std::time::Duration;

use nnprove::{Answer, Distribution, Method, Options, Rating, Reachability, bridge};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::drawing::{Drawing, Drawn};
use crate::problem::{Network, Problem, Samples};
use crate::run::{Run, raise, watched};
use crate::sets::{Guard, Star};

fn drawn(problem: &nnprove::Problem, answer: &Answer, options: &Options) -> Drawn {
    (answer.to_json(), Drawing(bridge::Drawing::of_answer(problem, answer, options)))
}

#[pyfunction]
pub fn verify(
    py: Python<'_>,
    problem: &Problem,
    certificate: Option<PathBuf>,
    run: Run,
) -> PyResult<Drawn> {
    let problem = problem.0.clone();
    run.watch(py, move |options| {
        let answer = match certificate {
            Some(path) => nnprove::certify(&problem, path, options)?,
            None => nnprove::verify(&problem, options)?,
        };
        Ok(drawn(&problem, &answer, options))
    })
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
    let rows: Vec<_> = rows.iter().map(|row| (row.0.get().0.clone(), limit(row.1))).collect();
    let answers = run.watch(py, move |options| {
        let answers = bridge::verify_all(rows.clone(), options)?.into_iter().zip(rows);
        Ok(Vec::from_iter(
            answers.map(|(answer, row)| Ok(drawn(&row.0, &answer?, &Options::default()))),
        ))
    })?;
    listed(py, answers)
}

#[pyfunction]
pub fn radius(py: Python<'_>, center: &Samples, run: Run) -> PyResult<Drawn> {
    let data = center.0.clone();
    run.watch(py, move |options| {
        let center = bridge::center(&data)?;
        let bracket = nnprove::radius(&center, options)?;
        Ok((bracket.to_json(), Drawing(bridge::Drawing::of_radius(&center, &bracket))))
    })
}

#[pyfunction]
pub fn accuracy(py: Python<'_>, data: &Samples, epsilon: String, run: Run) -> PyResult<Drawn> {
    let data = data.0.clone();
    run.watch(py, move |options| {
        let answer = nnprove::accuracy(&data, &epsilon, options)?;
        Ok((answer.to_json(), Drawing(bridge::Drawing::of_accuracy(answer))))
    })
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
) -> PyResult<(Drawn, Stars, Stars)> {
    let method = exact.map(|is_exact| if is_exact { Method::Exact } else { Method::Approx });
    let (problem, settings) =
        (problem.0.clone(), method.into_iter().fold(Reachability::default(), Reachability::method));
    let settings = if stars { settings.keep_stars() } else { settings };
    run.watch(py, move |options| {
        let answer = nnprove::reach(&problem, &settings, options)?;
        let wrap = |stars: &[nnprove::Star]| stars.iter().cloned().map(Star).collect();
        let sets = answer.stars();
        Ok((
            (answer.to_json(), Drawing(bridge::Drawing::of_reach(&problem, &answer))),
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
) -> PyResult<(Drawn, Option<Guard>)> {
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
        let guard = answer.guard().cloned().map(Guard);
        Ok(((answer.to_json(), Drawing(bridge::Drawing::of_rate(&problem, answer))), guard))
    })
}
