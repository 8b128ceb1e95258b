//! Many problems at once, each in one task.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nnprove_core::Verdict;

use super::pool::Key;
use super::session::{Cluster, Session};
use super::task::{Job, Open, Report, Task, encode};
use crate::{Answer, Error, Options, Problem, engines};

/// The rows that are under way. Its own errors are the cluster's, and end the batch.
pub(crate) struct Rows {
    session: Session,
    options: Options,
    running: HashMap<Key, Row>,
}

struct Row {
    number: usize,
    problem: Arc<Problem>,
    timeout: Option<Duration>,
}

impl Rows {
    pub fn new(cluster: &Arc<Cluster>, options: &Options) -> Result<Self, Error> {
        engines::find(options)?;
        let (session, options) = (Session::new(cluster), options.clone());
        Ok(Self { session, options, running: HashMap::new() })
    }

    pub fn has_room(&self) -> bool {
        self.session.room() > 0
    }

    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Starts a row, or returns why it is refused. Its timeout counts from when a worker takes it.
    pub fn submit(
        &mut self,
        number: usize,
        problem: Arc<Problem>,
        timeout: Option<Duration>,
    ) -> Result<Option<Error>, Error> {
        let engine = match engines::accepting(&problem, &self.options) {
            Ok(engine) => engine.name().to_owned(),
            Err(refusal) => return Ok(Some(refusal)),
        };
        let (graph, statement) = problem.inner.parts();
        let needs = [self.session.share_graph(graph)?];
        let task = Task {
            statement: Some(encode(&statement)),
            seed: self.options.seed,
            limit: timeout,
            job: Job::Verify { engine, open: Open::All },
        };
        self.running.insert(self.session.submit(&task, &needs)?, Row { number, problem, timeout });
        Ok(None)
    }

    /// Waits for a moment, and returns a row that has ended, if one has.
    pub fn wait(&mut self) -> Result<Option<(usize, Answer)>, Error> {
        let Some((ticket, report)) = self.session.wait::<Report>()? else { return Ok(None) };
        let Row { number, problem, timeout } =
            self.running.remove(&ticket).expect("a ticket comes back once");
        let options = timeout.into_iter().fold(self.options.for_step(), Options::timeout);
        let budget = options.budget(Instant::now());
        let (elapsed, outcome) = match report {
            Ok(report) => (report.elapsed, report.confirm(&problem.inner, &budget)),
            Err(reason) => (Duration::ZERO, Verdict::Undecided(reason).into()),
        };
        let mut answer = engines::answer(&problem, outcome, engines::name(&options), &budget);
        answer.elapsed = elapsed;
        Ok(Some((number, answer)))
    }
}
