//! The limits that a caller sets on a run, and the progress that the run shows in return.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::{Device, DeviceChoice, Statistics};

/// Why a run had to end early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// The deadline passed.
    Deadline,
    /// The caller cancelled it.
    Cancelled,
    /// It would need more memory than it may have.
    Memory,
}

/// What a run may spend.
#[derive(Clone, Debug)]
pub struct Budget {
    /// When to give up, if ever.
    pub deadline: Option<Instant>,
    /// The most threads to use, at least 1.
    pub threads: usize,
    /// The most bytes that the search may hold.
    pub memory: usize,
    /// The seed of every random choice.
    pub seed: u64,
    /// The caller sets this to end the run.
    pub cancel: Arc<AtomicBool>,
    /// The run updates this as it goes.
    pub progress: Arc<Progress>,
    /// The GPU that it may use.
    pub device: Device,
}

impl Default for Budget {
    /// One thread, no GPU and no limits.
    fn default() -> Self {
        Self {
            deadline: None,
            threads: 1,
            memory: usize::MAX,
            seed: 0,
            cancel: Arc::default(),
            progress: Arc::default(),
            device: Device::new(DeviceChoice::Cpu),
        }
    }
}

impl Budget {
    /// An error once the run is cancelled or out of time.
    pub fn check(&self) -> Result<(), Stop> {
        if self.cancel.load(Relaxed) {
            Err(Stop::Cancelled)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Stop::Deadline)
        } else {
            Ok(())
        }
    }
}

/// Counters that any thread may read while a search runs.
#[derive(Debug, Default)]
pub struct Progress {
    subproblems: AtomicU64,
    /// In units of `1 / WHOLE`.
    proved: AtomicU64,
    follows_bound: AtomicBool,
    bound: Mutex<Option<f64>>,
}

const WHOLE: f64 = (1u64 << 60) as f64;

impl Progress {
    /// Counts more subproblems as bounded, and a further share of the region as proved.
    pub fn add(&self, subproblems: u64, proved_share: f64) {
        self.subproblems.fetch_add(subproblems, Relaxed);
        self.proved.fetch_add((proved_share * WHOLE) as u64, Relaxed);
    }

    /// Makes the proved share at least `share`.
    pub fn raise(&self, share: f64) {
        self.proved.fetch_max((share * WHOLE) as u64, Relaxed);
    }

    /// Makes the proved share `share`.
    pub fn set(&self, share: f64) {
        self.proved.store((share * WHOLE) as u64, Relaxed);
    }

    /// Asks the search to state its bound now and then, which costs it some pauses.
    pub fn follow_bound(&self) {
        self.follows_bound.store(true, Relaxed);
    }

    /// Whether that was asked.
    pub fn follows_bound(&self) -> bool {
        self.follows_bound.load(Relaxed)
    }

    /// States the latest [`Statistics::bound`].
    pub fn set_bound(&self, bound: Option<f64>) {
        *self.bound.lock().unwrap_or_else(PoisonError::into_inner) =
            bound.filter(|bound| bound.is_finite());
    }

    /// The totals so far.
    pub fn read(&self) -> Statistics {
        Statistics {
            subproblems: self.subproblems.load(Relaxed),
            proved_share: (self.proved.load(Relaxed) as f64 / WHOLE).min(1.0),
            bound: self.follows_bound().then(|| *self.bound.lock().ok()?).flatten(),
        }
    }
}
