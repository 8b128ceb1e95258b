//! How often a property fails: a certified interval around the violation rate.

mod answer;
mod certified;
mod distribution;
mod guard;
mod schedule;

use std::path::{Path, PathBuf};

use nnprove_engines::rate::{self as engine, Method, Refusal, Settings};

pub use self::answer::Rate;
pub(crate) use self::answer::{Ending, outwards, printable};
pub use self::distribution::Distribution;
pub use self::guard::{Guard, Status};
pub(crate) use self::schedule::rate_all;
use crate::{Error, Options, Problem, wording};

/// How [`Rating::intervals`] picks the side of a box to halve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heuristic {
    /// The widest.
    BiggestFirst,
    /// Any.
    Random,
    /// The one that moves the first layer most.
    BestFirst,
    /// At random, by width and by the first layer's weights.
    Hybrid,
}

impl Heuristic {
    /// With their names on the command line and in ProVe's files.
    pub(crate) const ALL: [(&str, Self); 4] = [
        ("biggest_first", Self::BiggestFirst),
        ("random", Self::Random),
        ("best_first", Self::BestFirst),
        ("hybrid", Self::Hybrid),
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|pair| pair.0 == name).map(|pair| pair.1)
    }
}

/// The settings of [`rate`] and [`rank`]. By default inputs are uniform, and bounds are linear.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Rating {
    intervals: Option<Option<Heuristic>>,
    precision: Option<Vec<f64>>,
    distribution: Option<Distribution>,
    keeps_regions: bool,
    certificate: Option<PathBuf>,
}

impl Rating {
    /// Uses ProVe's method, which decides whole boxes by plain intervals and is far slower.
    /// With no heuristic it takes the property's, or else [`Heuristic::BiggestFirst`].
    pub fn intervals(self, heuristic: Option<Heuristic>) -> Self {
        Self { intervals: Some(heuristic), ..self }
    }

    /// Does not split a side that is at most this wide: one value for all inputs, or one for each.
    /// What is undecided at that size widens the interval.
    pub fn precision(self, widths: &[f64]) -> Self {
        Self { precision: Some(widths.to_vec()), ..self }
    }

    /// Makes the rate a probability under this distribution, given that the input is in the region.
    pub fn distribution(self, distribution: Distribution) -> Self {
        Self { distribution: Some(distribution), ..self }
    }

    /// Keeps the proved regions, for [`Rate::guard`].
    pub fn keep_regions(self) -> Self {
        Self { keeps_regions: true, ..self }
    }

    /// Writes a proof of both ends to this file, for [`crate::check`]. The search is then slower, and
    /// the default width is 0.01 even with a timeout. [`Rate::is_certified`] says whether it was saved.
    pub fn certificate(self, path: impl AsRef<Path>) -> Self {
        Self { certificate: Some(path.as_ref().to_owned()), ..self }
    }

    /// The sides that the search cuts its boxes to. There are none without a distribution.
    pub(crate) fn supports(&self) -> Vec<nnprove_core::Interval> {
        self.distribution.as_ref().map(Distribution::supports).unwrap_or_default()
    }

    pub(crate) fn method_name(&self) -> &'static str {
        if self.intervals.is_some() { "interval" } else { "linear" }
    }

    fn settings(&self, problem: &Problem, may_record: bool) -> Result<Settings, Error> {
        problem.demand_condition()?;
        let (inputs, hints) = (problem.inner.graph().input_count(), &problem.origin.hints);
        if problem.origin.is_existential {
            return Err(problem.refuse(
                "an `Exists` has examples, and no failures to rate",
                "state what must hold with `Forall`",
            ));
        }
        if problem.grid.is_some() {
            return Err(Error::request(
                "a rate is a volume, and a grid has none",
                "leave out the grid",
            ));
        }
        let method = self.intervals.map_or(Method::Linear, |heuristic| {
            Method::Interval(match heuristic.or(hints.heuristic) {
                None | Some(Heuristic::BiggestFirst) => engine::Heuristic::BiggestFirst,
                Some(Heuristic::Random) => engine::Heuristic::Random,
                Some(Heuristic::BestFirst) => engine::Heuristic::BestFirst,
                Some(Heuristic::Hybrid) => engine::Heuristic::Hybrid,
            })
        });
        let precision = match self.precision.as_deref() {
            Some(widths) if widths.iter().any(|width| !(*width >= 0.0 && width.is_finite())) => {
                return Err(Error::request(
                    "--precision: a width is negative or not finite",
                    "give widths like 0.01",
                ));
            }
            Some(&[width]) => vec![width; inputs],
            Some(widths) if widths.len() == inputs => widths.to_vec(),
            Some(widths) => {
                let cause = format!(
                    "--precision has {} values, but the network has {inputs} inputs",
                    widths.len()
                );
                return Err(Error::request(&cause, "give one value, or one for each input"));
            }
            None if self.intervals.is_some() => hints.precision.clone(),
            None => Vec::new(),
        };
        let laws =
            self.distribution.as_ref().map(|distribution| distribution.laws(inputs)).transpose()?;
        let (ranges, records) = (hints.ranges.clone(), self.keeps_regions && may_record);
        let (laws, certifies) = (laws.unwrap_or_default(), self.certificate.is_some());
        Ok(Settings { method, laws, precision, ranges, records, certifies })
    }
}

/// Encloses the share of a problem's region that meets its unsafe condition.
///
/// It ends once the interval is as narrow as [`Options::width`], or at the timeout.
///
/// ```
/// use nnprove::{Asserts, Network, Options, Problem, Rating, rate};
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
/// let network = Network::read("examples/cruise.onnx")?;
/// let problem = Problem::read(&network, "examples/never_brakes_hard.vnnlib", Asserts::Unsafe)?;
/// let answer = rate(&problem, &Rating::default(), &Options::default().width(0.001))?;
/// assert!(answer.lower() > 0.0 && answer.upper() - answer.lower() <= 0.001);
/// # Ok::<(), nnprove::Error>(())
/// ```
pub fn rate(problem: &Problem, rating: &Rating, options: &Options) -> Result<Rate, Error> {
    Ok(rate_all(&[(problem, false)], rating, options)?.remove(0))
}

/// The rate of each problem, in their order. Time goes to the intervals that overlap, and unless
/// [`Options::width`] is set, one that overlaps no other is not narrowed further.
pub fn rank(problems: &[Problem], rating: &Rating, options: &Options) -> Result<Vec<Rate>, Error> {
    rate_all(&problems.iter().map(|problem| (problem, true)).collect::<Vec<_>>(), rating, options)
}

pub(crate) fn refusal(problem: &Problem, refusal: Refusal) -> Error {
    let (cause, remedy) = match refusal {
        Refusal::Unbounded(inputs) => (
            format!(
                "there is no uniform volume without a lower and an upper bound, below 1e100, on {}",
                wording::list(inputs.iter().map(|input| format!("X_{input}")))
            ),
            "assert the bounds in the property, or give a distribution with limits",
        ),
        Refusal::NoMass(input) => (
            format!(
                "the distribution of X_{input} has no mass between the property's bounds on it"
            ),
            "check that both are in the units that the network receives",
        ),
        Refusal::Stopped(_) => unreachable!("a run that is stopped has an answer"),
        Refusal::Empty => {
            ("the region is empty, so it has no rate".to_owned(), "check the bounds on the inputs")
        }
        Refusal::NoVolume => (
            "the constraints on the inputs leave the region no volume, so it has no rate"
                .to_owned(),
            "relax an equality between inputs to a band, and check that the constraints can hold together",
        ),
    };
    problem.refuse(&cause, remedy)
}
