//! Answers that come with a certificate, and the check of one.

pub(crate) mod binary;
mod draft;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

use nnprove_check::file::{Reader, Record};
use nnprove_check::{Allowance, OUT_OF_MEMORY, Step};
use nnprove_core::{Budget, Interval, Outcome, Replay};
use nnprove_formats::InputError;
use serde_json::json;

pub(crate) use self::draft::Draft;
use crate::rate::{outwards, printable};
use crate::{Answer, Error, JSON_VERSION, Options, Problem, Verdict, cluster, engines};

/// Like [`crate::verify`], and writes to `path` a certificate of `sat` or `unsat` that [`check`]
/// confirms. For any other answer it writes nothing. It refuses a problem whose proof could not be
/// checked before the search starts. If the file fails later, the answer has a warning, and
/// [`Answer::is_certified`] is false.
///
/// ```
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("brakes.cert");
/// use nnprove::{Asserts, Network, Options, Problem, Verdict, certify, check};
/// let network = Network::read("examples/cruise.onnx")?;
/// let problem = Problem::read(&network, "examples/brakes_when_close.vnnlib", Asserts::Unsafe)?;
/// assert!(certify(&problem, &path, &Options::default())?.is_certified());
/// assert_eq!(check(&problem, &path, &Options::default())?.verdict(), Some(Verdict::Unsat));
/// # Ok::<(), nnprove::Error>(())
/// ```
pub fn certify(
    problem: &Problem,
    path: impl AsRef<Path>,
    options: &Options,
) -> Result<Answer, Error> {
    let (start, path) = (Instant::now(), path.as_ref());
    demand_one_machine(options)?;
    let (engine, budget) = (engines::accepting(problem, options)?, options.budget(start));
    if !engine.can_record_proof(&problem.inner) {
        demand_coverage(problem)?;
        let cause = format!("the engine {} writes no certificate", engine.name());
        return Err(Error::inexpressible(
            &cause,
            "choose --engine auto, input-split, neuron-split or star-exact",
        ));
    }
    let draft = Draft::create(path)?;
    let outcome = match problem.inner.cases() {
        [] => Outcome::from(nnprove_core::Verdict::Unsat),
        _ => engine.solve(&problem.inner, &budget, Some(draft.writer())),
    };
    let mut answer = engines::answer(problem, outcome, engine.name(), &budget);
    if let Some(witness) = answer.witness() {
        let inputs = witness.replayed.inputs().iter().map(|input| input.0).collect();
        note_saving(&mut answer, draft.finish_with_only(&Record::Witness(inputs)));
    } else if answer.verdict() == Verdict::Unsat {
        note_saving(&mut answer, draft.finish());
    }
    answer.elapsed = start.elapsed();
    Ok(answer)
}

pub(crate) fn note_saving(answer: &mut Answer, saved: io::Result<()>) {
    answer.is_certified = saved.is_ok();
    answer.warnings.extend(saved.err().map(not_saved));
}

pub(crate) fn not_saved(cause: impl std::fmt::Display) -> String {
    format!("the certificate was not saved: {cause}")
}

pub(crate) fn demand_one_machine(options: &Options) -> Result<(), Error> {
    options.exclude_gpu("a search with a certificate")?;
    options
        .cluster
        .as_ref()
        .map_or(Ok(()), |_| Err(cluster::refusal("a search with a certificate")))
}

pub(crate) fn demand_coverage(problem: &Problem) -> Result<(), Error> {
    nnprove_check::obstacle(&problem.inner).map_or(Ok(()), |obstacle| {
        Err(Error::inexpressible(
            &format!("no certificate covers {obstacle}"),
            "ask without one; certificates cover piecewise-linear functions, steps, Sigmoid, Tanh, Exp, Sin, Cos, whole powers and products, on bounded regions over the reals",
        ))
    })
}

#[derive(Clone, Copy, Debug)]
enum Shown {
    Verdict(Verdict),
    Rate(f64, f64),
}

/// What the check of a certificate found. It displays as the line that the command prints.
#[derive(Clone, Debug)]
pub struct Checked {
    result: Result<Shown, String>,
    pub(crate) steps: usize,
    pub(crate) elapsed: Duration,
}

impl Checked {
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

/// Checks a certificate that [`certify`] or [`crate::rate`] wrote, without trusting the search. Of the options, only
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

fn refusal(path: &Path, cause: String) -> Error {
    InputError::new(path, cause, "write it again with `nnprove verify --certificate`").into()
}

fn open(path: &Path) -> Result<Reader<BufReader<File>>, Error> {
    let file = File::open(path).map_err(|error| format!("it cannot be read: {error}"));
    file.and_then(|file| Reader::new(BufReader::new(file))).map_err(|cause| refusal(path, cause))
}

fn is_witness(problem: &nnprove_core::Problem, inputs: &[f64]) -> bool {
    let replay = |case| nnprove_core::Witness::replay(problem, case, inputs);
    // A replay moves its point into the case's box, which would hide a wrong one.
    let is_own = |replay| matches!(replay, Replay::Confirmed(own) if own.inputs().iter().map(|x| &x.0).eq(inputs));
    problem.cases().iter().map(replay).any(is_own)
}
