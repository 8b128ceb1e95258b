//! What the threads of one run have found: witnesses, and the reasons why there may be none.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use nnprove_core::{
    Case, Outcome, Problem, Reason, Replay, Statistics, Stop, Verdict, Warning, Witness,
};

/// After a fragile witness, the search spends this much more work on finding a sturdy one.
/// Work is counted in evaluations of the network, so that a run can be repeated.
const GRACE_WORK: u64 = 20_000;

#[derive(Default)]
pub(crate) struct Findings {
    sturdy: OnceLock<Witness>,
    fragile: OnceLock<Witness>,
    work_since_fragile: AtomicU64,
    float_only: OnceLock<Vec<f64>>,
    real_only: OnceLock<Vec<f64>>,
    /// Why the first leaf was left open.
    left_open: OnceLock<Reason>,
}

impl Findings {
    /// Replays a candidate and keeps what that shows. Returns whether it is a sturdy witness.
    pub fn replay(&self, problem: &Problem, case: &Case, candidate: &[f64]) -> bool {
        match Witness::replay(problem, case, candidate) {
            Replay::Confirmed(witness) if witness.is_sturdy() => drop(self.sturdy.set(witness)),
            Replay::Confirmed(witness) => drop(self.fragile.set(witness)),
            Replay::RealOnly(point) => drop(self.real_only.set(point)),
            Replay::FloatOnly(point) => self.note_float_only(point),
            Replay::Rejected => {}
        }
        self.sturdy.get().is_some()
    }

    pub fn note_float_only(&self, point: Vec<f64>) {
        self.float_only.get_or_init(|| point);
    }

    /// Records that a part of the region is neither proved nor searched any further.
    pub fn leave_open(&self, reason: Reason) {
        self.left_open.get_or_init(|| reason);
    }

    pub fn has_witness(&self) -> bool {
        self.sturdy.get().or(self.fragile.get()).is_some()
    }

    /// Counts more work, and tells whether the witness in hand is the one to answer with.
    pub fn suffice_after(&self, work: u64) -> bool {
        self.sturdy.get().is_some()
            || self.fragile.get().is_some()
                && self.work_since_fragile.fetch_add(work, Relaxed) + work >= GRACE_WORK
    }

    /// The answer of a search that covered the whole region unless it was stopped.
    pub fn conclude(&self, stop: Option<Stop>, statistics: Statistics) -> Outcome {
        let mut warnings = Vec::new();
        let verdict = if let Some(witness) = self.sturdy.get().cloned() {
            Verdict::Sat(witness)
        } else if let Some(witness) = self.fragile.get().cloned() {
            warnings.push(Warning::FragileWitness);
            Verdict::Sat(witness)
        } else {
            warnings.extend(self.float_only.get().cloned().map(Warning::FloatOnly));
            let real_only = self.real_only.get().cloned().map(Reason::RealOnly);
            real_only
                .or(stop.map(Reason::Stopped))
                .or(self.left_open.get().cloned())
                .map_or(Verdict::Unsat, Verdict::Undecided)
        };
        Outcome { verdict, warnings, statistics }
    }
}
