//! Runs one task.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use nnprove_core::{Graph, Outcome, Problem, Statement, Verdict};
use nnprove_engines::Search;
use nnprove_engines::rate::Question;
use serde::de::DeserializeOwned;

use super::task::{Job, Open, Report, Task, VERSION, encode};
use crate::{Error, Options, engines};

/// A slice of `rate` lasts at least this many times as long as preparing its question did.
const WORK_PER_SETUP: u32 = 8;

/// Shared bytes on a worker, which the first task that needs them decodes.
#[derive(Debug, Default)]
pub struct Blob {
    bytes: Vec<u8>,
    graph: OnceLock<Result<Arc<Graph>, Error>>,
    problem: OnceLock<Result<Arc<Problem>, Error>>,
}

impl Blob {
    /// As the client shared them.
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// The same again, for another worker.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

fn mismatch(cause: &str) -> Error {
    Error::request(cause, "install the same release of nnprove on the client and on every worker")
}

fn unreadable() -> Error {
    mismatch("a worker cannot read its task")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|_| unreadable())
}

/// Runs a task on the threads and in the memory of `options`. An error means that this worker does
/// not suit the client.
pub fn work(task: &[u8], blobs: &[&Blob], options: &Options) -> Result<Vec<u8>, Error> {
    // Workers that share a machine would fight over its GPU.
    let (start, options) = (Instant::now(), &options.clone().device(crate::Device::Cpu));
    let (version, task) = postcard::take_from_bytes::<&str>(task).map_err(|_| unreadable())?;
    if version != VERSION {
        return Err(mismatch(&format!("a worker has nnprove {VERSION}, and the client {version}")));
    }
    let Task { statement, seed, limit, job } = decode(task)?;
    let first = blobs.first().ok_or_else(unreadable)?;
    let graph = first.graph.get_or_init(|| decode(&first.bytes)).clone()?;
    let pose = |bytes: &[u8]| Ok(Arc::new(decode::<Statement>(bytes)?.about(graph)));
    let problem = match (statement, blobs.get(1)) {
        (Some(bytes), _) => pose(&bytes),
        (None, Some(blob)) => blob.problem.get_or_init(|| pose(&blob.bytes)).clone(),
        (None, None) => Err(unreadable()),
    }?;
    let options = options.clone().seed(seed);
    match job {
        Job::Verify { engine, open } => {
            let options = limit.into_iter().fold(options.engine(&engine), Options::timeout);
            Ok(encode(&verify(&problem, open, &options, start)?))
        }
        Job::Rate { region, settings, parcel } => {
            let budget = options.budget(start);
            let question = Question::new(&problem, &region, settings, &budget).ok();
            let question = question.filter(|own| parcel.fits(own)).ok_or_else(|| {
                mismatch("a worker divides the region differently from the client")
            })?;
            let slice = limit.unwrap_or(Duration::ZERO).max(WORK_PER_SETUP * start.elapsed());
            Ok(encode(&parcel.refine(&question, &budget, Instant::now() + slice)))
        }
    }
}

/// The engine of this name, if its work can be parted.
pub(super) fn search_named(name: &str) -> Option<Search> {
    let all = [Search::Auto, Search::InputSplit, Search::NeuronSplit];
    all.into_iter().find(|search| nnprove_engines::Engine::name(search) == name)
}

fn verify(
    problem: &Problem,
    mut open: Open,
    options: &Options,
    start: Instant,
) -> Result<Report, Error> {
    let (engine, budget) = (engines::find(options)?, options.budget(start));
    if open.frontier().is_some_and(|frontier| !frontier.fits(problem)) {
        return Err(unreadable());
    }
    let outcome = match &mut open {
        _ if problem.cases().is_empty() => Outcome::from(Verdict::Unsat),
        Open::All => engine.solve(problem, &budget, None),
        Open::Rest(frontier) => engine.resume(problem, &budget, frontier),
        Open::Part(part) => {
            search_named(engine.name()).ok_or_else(unreadable)?.resume_part(problem, &budget, part)
        }
    };
    // A violation over the reals alone is named as the reason even where the search was stopped.
    let is_cut_short = matches!(outcome.verdict, Verdict::Undecided(_)) && budget.check().is_err();
    Ok(Report::of(outcome, is_cut_short.then_some(open), start.elapsed()))
}
