//! The check of a certificate, and what it found.

use std::fmt;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;
use std::time::{Duration, Instant};

use nnprove_check::file::{Reader, Record};
use nnprove_check::{Allowance, OUT_OF_MEMORY, Step};
use nnprove_core::{Budget, Interval, Replay};
use nnprove_formats::InputError;
use serde_json::json;

use super::demand_coverage;
use crate::rate::{outwards, printable};
use crate::{Error, JSON_VERSION, Options, Problem, Verdict};

#[derive(Clone, Copy, Debug)]
pub(super) enum Shown {
    Verdict(Verdict),
    Rate(f64, f64),
}

/// What the check of a certificate found. It displays as the line that the command prints.
#[derive(Clone, Debug)]
pub struct Checked {
    pub(super) result: Result<Shown, String>,
    pub(crate) steps: usize,
    pub(crate) elapsed: Duration,
}

impl Checked {
    #[cfg(feature = "cli")]
    pub(crate) fn unfinished(reason: &str, elapsed: Duration) -> Self {
        Self { result: Err(reason.to_owned()), steps: 0, elapsed }
    }

    /// The verdict that the certificate shows, or `None` if it is invalid or about a rate.
    pub fn verdict(&self) -> Option<Verdict> {
        if let Ok(Shown::Verdict(verdict)) = self.result { Some(verdict) } else { None }
    }

    /// The ends that it shows to hold the violation rate, or `None` if it is invalid or about a verdict.
    pub fn rate(&self) -> Option<(f64, f64)> {
        if let Ok(Shown::Rate(lower, upper)) = self.result { Some((lower, upper)) } else { None }
    }

    /// Why it is invalid, if it is.
    pub fn reason(&self) -> Option<&str> {
        self.result.as_ref().err().map(String::as_str)
    }

    /// The object that `nnprove check --json` prints, on one line.
    pub fn to_json(&self) -> String {
        json!({
            "version": JSON_VERSION,
            "valid": self.result.is_ok(),
            "verdict": self.verdict().map(|verdict| verdict.to_string()),
            "rate": self.rate(),
            "reason": self.reason(),
            "steps": self.steps,
            "seconds": self.elapsed.as_secs_f64(),
        })
        .to_string()
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.result {
            Ok(Shown::Verdict(verdict)) => write!(f, "valid {verdict}"),
            Ok(Shown::Rate(lower, upper)) => {
                write!(f, "valid rate [{}]", outwards((lower, upper)).join(", "))
            }
            Err(_) => f.write_str("invalid"),
        }
    }
}

/// Checks a certificate that [`crate::certify`] or [`crate::rate`] wrote, without trusting the search. Of the options, only
/// the threads and the memory count. It fails if the file is no whole certificate.
pub fn check(
    problem: &Problem,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Checked, Error> {
    let (start, path) = (Instant::now(), path.as_ref());
    let refuse = |cause| refusal(path, cause);
    problem.demand_condition()?;
    let mut reader = open(path)?;
    let (mut next, mut steps) = (reader.read(), 0);
    let result = if let Ok(Record::Witness(inputs)) = &next {
        let is_witness = is_witness(&problem.inner, inputs);
        next = reader.read();
        is_witness
            .then_some(Shown::Verdict(Verdict::Sat))
            .ok_or("the witness does not meet the unsafe condition".to_owned())
    } else {
        let is_rate = matches!(next, Ok(Record::Step(_, Step::Survey { .. })));
        // A rate is about the reals, whatever arithmetic the model suggests.
        let real = problem.over_reals().filter(|_| is_rate);
        let problem = real.as_ref().unwrap_or(problem);
        demand_coverage(problem)?;
        let cores = Options::default().budget(start).threads;
        let stream = std::iter::from_fn(|| match std::mem::replace(&mut next, Ok(Record::End)) {
            Ok(Record::Step(node, step)) => {
                (next, steps) = (reader.read(), steps + 1);
                Some((node, step))
            }
            other => {
                next = other;
                None
            }
        });
        let Budget { threads, memory, .. } = options.budget(start);
        let allowance = Allowance { threads: threads.min(cores), memory };
        let result = if is_rate {
            problem.demand_linear_region()?;
            let ends =
                nnprove_check::check_rate(&problem.inner, &problem.region(), stream, allowance);
            ends.map(|[lower, upper]| printable(Interval::new(lower, upper)))
                .map(|(a, b)| Shown::Rate(a, b))
        } else {
            nnprove_check::check(&problem.inner, stream, allowance)
                .map(|()| Shown::Verdict(Verdict::Unsat))
        };
        if result.as_ref().is_err_and(|own| own.cause == OUT_OF_MEMORY) {
            return Err(InputError::new(path, OUT_OF_MEMORY, "allow more with --memory").into());
        }
        result.map_err(|own| match own.step < steps {
            true => format!("at step {}, {}", own.step + 1, own.cause),
            false => format!("at its end, {}", own.cause),
        })
    };
    if next.map_err(refuse)? != Record::End && result.is_ok() {
        return Err(refuse("it holds both a witness and other records".to_owned()));
    }
    Ok(Checked { result, steps, elapsed: start.elapsed() })
}

pub(super) fn refusal(path: &Path, cause: String) -> Error {
    InputError::new(path, cause, "write it again with `nnprove verify --certificate`").into()
}

pub(super) fn open(path: &Path) -> Result<Reader<BufReader<File>>, Error> {
    let file = File::open(path).map_err(|error| format!("it cannot be read: {error}"));
    file.and_then(|file| Reader::new(BufReader::new(file))).map_err(|cause| refusal(path, cause))
}

pub(super) fn is_witness(problem: &nnprove_core::Problem, inputs: &[f64]) -> bool {
    let replay = |case| nnprove_core::Witness::replay(problem, case, inputs);
    // A replay moves its point into the case's box, which would hide a wrong one.
    let is_own = |replay| matches!(replay, Replay::Confirmed(own) if own.inputs().iter().map(|x| &x.0).eq(inputs));
    problem.cases().iter().map(replay).any(is_own)
}
