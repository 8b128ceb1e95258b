//! The settings and limits of a run.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Device};

use crate::cluster::{Cluster, Pool};
use crate::monitor::Partial;
use crate::{Error, Monitor, machine};

/// More threads than this would only wait for each other.
const MOST_THREADS: usize = 1024;

pub(crate) const DEFAULT_WIDTH: f64 = 1e-3;

/// The settings of a run. By default it has no time limit and uses all cores.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    timeout: Option<Duration>,
    threads: Option<NonZero<usize>>,
    memory: Option<usize>,
    pub(crate) seed: u64,
    width: Option<f64>,
    pub(crate) engine: Option<String>,
    /// Where other verifiers are declared, if not in the usual place.
    pub(crate) config: Option<PathBuf>,
    /// Where `verify` and `rate` do their work, if not here.
    pub(crate) cluster: Option<Arc<Cluster>>,
    pub(crate) device: Device,
    monitor: Option<Monitor>,
}

impl Options {
    /// Gives up this long after the call that runs.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Uses at most this many threads. Zero means one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads), ..self }
    }

    /// Lets the search hold at most this many bytes. The default is three quarters of the
    /// machine's memory.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Seeds every random choice. One thread and one seed reproduce a finished run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Chooses the engine: `auto`, which is the default, `input-split`, `neuron-split`, `attack`,
    /// `star-exact` or `star-approx`. [`crate::verify`] also takes another verifier, such as
    /// `marabou`; see [`crate::Answer::is_unchecked`].
    pub fn engine(self, name: &str) -> Self {
        Self { engine: Some(name.to_owned()), ..self }
    }

    /// Ends [`crate::radius`] and [`crate::bound`] once `upper - lower` is at most this share of the
    /// larger end, or its square if zero lies between them. The default is 0.001.
    ///
    /// Ends [`crate::rate`] once `upper - lower` is at most this. There the default is 0.01, or with
    /// a timeout `1e-6`.
    pub fn width(self, width: f64) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Lets another thread watch and cancel the run. Use a new monitor for each run.
    pub fn monitor(self, monitor: &Monitor) -> Self {
        Self { monitor: Some(monitor.clone()), ..self }
    }

    pub(crate) fn on(mut self, pool: impl Pool + 'static) -> Self {
        self.cluster = Some(Cluster::new(pool));
        self
    }

    pub(crate) fn relative_width(&self) -> Result<f64, Error> {
        match self.width.unwrap_or(DEFAULT_WIDTH) {
            width if width > 0.0 && width < 1.0 => Ok(width),
            width => Err(Error::request(
                &format!("--width: {width} is not between 0 and 1"),
                "give a share of the answer, like 0.01",
            )),
        }
    }

    pub(crate) fn absolute_width(&self) -> Result<Option<f64>, Error> {
        match self.width {
            Some(width) if !(0.0..=1.0).contains(&width) => Err(Error::request(
                &format!("--width: {width} is not from 0 to 1"),
                "give a fraction of 1, like 0.001",
            )),
            width => Ok(width),
        }
    }

    /// For one of many `verify` calls in a run: it is cancelled with the run, but counts afresh.
    pub(crate) fn for_step(&self) -> Self {
        Self { monitor: self.monitor.as_ref().map(Monitor::for_step), ..self.clone() }
    }

    /// Shows a partial result to the monitor, if there is one.
    pub(crate) fn publish(&self, update: impl FnOnce(&mut Partial)) {
        if let Some(monitor) = &self.monitor {
            update(&mut monitor.partial());
        }
    }

    pub(crate) fn memory_limit(&self) -> usize {
        self.memory.unwrap_or_else(|| machine::memory() / 4 * 3)
    }

    pub(crate) fn budget(&self, start: Instant) -> Budget {
        let Monitor { cancel, progress, .. } = self.monitor.clone().unwrap_or_default();
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok());
        Budget {
            deadline: self.timeout.and_then(|timeout| start.checked_add(timeout)),
            threads: threads.map_or(1, NonZero::get).min(MOST_THREADS),
            memory: self.memory_limit(),
            seed: self.seed,
            cancel,
            progress,
            device: self.device.for_run(start),
        }
    }
}

pub(crate) fn time_left(budget: &Budget) -> Duration {
    budget.deadline.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()))
}
