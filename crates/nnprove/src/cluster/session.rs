//! One run's use of a pool: it sends each graph once, and has failed tasks done again.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use nnprove_core::{Budget, Graph, Problem, Reason};
use serde::de::DeserializeOwned;

use super::pool::{Event, Key, Pool};
use super::task::{Task, VERSION, encode};
use crate::Error;

/// How long a wait lasts, between two looks at the clock and at Ctrl-C.
const TICK: Duration = Duration::from_millis(50);

/// A task is given up after this many failures.
const MOST_FAILURES: u32 = 4;

/// A pool, and what outlasts a session on it. It serves one session at a time.
#[derive(Debug)]
pub(crate) struct Cluster {
    pool: Box<dyn Pool>,
    keys: AtomicU64,
    /// `None` until the scheduler has answered.
    slots: Mutex<Option<usize>>,
}

impl Cluster {
    pub fn new(pool: impl Pool + 'static) -> Arc<Self> {
        Arc::new(Self { pool: Box::new(pool), keys: AtomicU64::new(0), slots: Mutex::default() })
    }

    fn new_key(&self) -> Key {
        self.keys.fetch_add(1, Relaxed)
    }
}

/// Dropping it cancels its tasks and forgets its blobs.
pub(crate) struct Session {
    cluster: Arc<Cluster>,
    /// By the key of the current attempt.
    running: HashMap<Key, Running>,
    graphs: Vec<(Weak<Graph>, Key)>,
    statements: Vec<Key>,
}

struct Running {
    /// The key of the first attempt, by which the caller knows it.
    ticket: Key,
    bytes: Vec<u8>,
    needs: Vec<Key>,
    failures: u32,
}

/// A task's ticket, with its result or the reason why it has none.
pub(super) type Returned<T> = (Key, Result<T, Reason>);

impl Session {
    pub fn new(cluster: &Arc<Cluster>) -> Self {
        let (running, graphs, statements) = Default::default();
        Self { cluster: cluster.clone(), running, graphs, statements }
    }

    fn known_slots(&self) -> Option<usize> {
        *self.cluster.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the scheduler, so that a wrong address is refused however easy the question is.
    pub fn connect(&mut self, budget: &Budget) -> Result<(), Error> {
        while self.known_slots().is_none() && budget.check().is_ok() {
            self.wait::<()>()?;
        }
        Ok(())
    }

    /// How many tasks can run at once.
    pub(super) fn slots(&self) -> usize {
        self.known_slots().unwrap_or(0)
    }

    /// How many more tasks to submit. Each slot has a second one ready, which hides the latency.
    pub(super) fn room(&self) -> usize {
        (2 * self.slots()).saturating_sub(self.running.len())
    }

    /// A warning for a run that ends undecided, if it may have been waiting all along.
    pub fn lack_of_workers(&self) -> Option<String> {
        match self.known_slots() {
            None => Some("the scheduler has not answered".to_owned()),
            Some(0) => Some("the cluster has no workers".to_owned()),
            Some(_) => None,
        }
    }

    fn share(&self, blob: &[u8]) -> Result<Key, Error> {
        let key = self.cluster.new_key();
        self.cluster.pool.share(key, blob).map_err(Error::verbatim)?;
        Ok(key)
    }

    /// Shares a graph unless that was done, and forgets those that the client has dropped.
    pub(super) fn share_graph(&mut self, graph: &Arc<Graph>) -> Result<Key, Error> {
        for (_, key) in self.graphs.extract_if(.., |own| own.0.strong_count() == 0) {
            self.cluster.pool.release(key).map_err(Error::verbatim)?;
        }
        if let Some((_, key)) = self.graphs.iter().find(|own| own.0.as_ptr() == Arc::as_ptr(graph))
        {
            return Ok(*key);
        }
        let key = self.share(&encode(graph))?;
        self.graphs.push((Arc::downgrade(graph), key));
        Ok(key)
    }

    /// The blobs that the tasks about a problem need.
    pub(super) fn share_problem(&mut self, problem: &Problem) -> Result<[Key; 2], Error> {
        let (graph, statement) = problem.parts();
        let keys = [self.share_graph(graph)?, self.share(&encode(&statement))?];
        self.statements.push(keys[1]);
        Ok(keys)
    }

    /// Returns its ticket.
    pub(super) fn submit(&mut self, task: &Task, needs: &[Key]) -> Result<Key, Error> {
        let (ticket, bytes) = (self.cluster.new_key(), encode(&(VERSION, task)));
        self.attempt(ticket, Running { ticket, bytes, needs: needs.to_vec(), failures: 0 })?;
        Ok(ticket)
    }

    fn attempt(&mut self, key: Key, task: Running) -> Result<(), Error> {
        self.cluster.pool.submit(key, &task.bytes, &task.needs).map_err(Error::verbatim)?;
        self.running.insert(key, task);
        Ok(())
    }

    /// Waits for a moment. Each ticket comes back at most once.
    pub(super) fn wait<T: DeserializeOwned>(&mut self) -> Result<Option<Returned<T>>, Error> {
        let (key, result) = match self.cluster.pool.wait(TICK).map_err(Error::verbatim)? {
            None => return Ok(None),
            Some(Event::Slots(slots)) => {
                *self.cluster.slots.lock().unwrap_or_else(PoisonError::into_inner) = Some(slots);
                return Ok(None);
            }
            Some(Event::Done(key, bytes)) => {
                (key, postcard::from_bytes(&bytes).map_err(|_| "its result is damaged".to_owned()))
            }
            Some(Event::Failed(key, why)) => (key, Err(why)),
        };
        let Some(mut task) = self.running.remove(&key) else { return Ok(None) };
        task.failures += 1;
        match result {
            Ok(result) => Ok(Some((task.ticket, Ok(result)))),
            Err(why) if task.failures == MOST_FAILURES => {
                let sentence = format!(
                    "a task failed {MOST_FAILURES} times on the cluster ({why}); see the workers' logs"
                );
                Ok(Some((task.ticket, Err(Reason::Cluster(sentence)))))
            }
            Err(_) => self.attempt(self.cluster.new_key(), task).map(|()| None),
        }
    }

    /// No ticket given so far will come back.
    pub(super) fn cancel(&mut self) {
        // A pool that has broken down holds nothing any more.
        self.running.drain().for_each(|(key, _)| _ = self.cluster.pool.release(key));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.cancel();
        let blobs = self.statements.iter().chain(self.graphs.iter().map(|own| &own.1));
        blobs.for_each(|&key| _ = self.cluster.pool.release(key));
    }
}
