//! How a run is watched and stopped.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use nnprove_core::Progress;

use crate::{Accuracy, Bracket, Rate, Reach};

/// A handle on a run in progress. Its clones share that run.
#[derive(Clone, Debug, Default)]
pub struct Monitor {
    pub(crate) cancel: Arc<AtomicBool>,
    pub(crate) progress: Arc<Progress>,
    partial: Arc<Mutex<Partial>>,
}

/// The result so far of a run of many steps. It is all there is if a step does not end in time.
#[derive(Debug, Default)]
pub(crate) struct Partial {
    pub bracket: Option<Bracket>,
    pub accuracy: Option<Accuracy>,
    pub reach: Option<Reach>,
    pub rates: Vec<Rate>,
    #[cfg(feature = "cli")]
    pub history: crate::trail::History,
    /// The rows of a batch that are done, and all of them.
    pub rows: Option<(usize, usize)>,
}

impl Monitor {
    /// It shares all but the counters.
    pub(crate) fn for_step(&self) -> Self {
        Self { progress: Arc::default(), ..self.clone() }
    }

    pub(crate) fn partial(&self) -> MutexGuard<'_, Partial> {
        self.partial.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the run soon, with the best sound answer that it has.
    pub fn cancel(&self) {
        self.cancel.store(true, Ordering::Relaxed);
    }

    /// The number of subproblems bounded so far.
    pub fn subproblems(&self) -> u64 {
        self.progress.read().subproblems
    }

    /// The share of the region that is proved safe so far, from 0 to 1.
    pub fn proved_share(&self) -> f64 {
        self.progress.read().proved_share
    }
}
