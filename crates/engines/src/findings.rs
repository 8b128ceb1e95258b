//! What the threads of one run have found: witnesses, and the reasons why there may be none.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use nnprove_core::{
    Budget, Case, Outcome, Problem, Reason, Replay, Statistics, Verdict, Warning, Witness,
};

/// After a fragile witness, the search spends this much more work on finding a sturdy one.
const GRACE_WORK: u64 = 20 * crate::run::MILLISECOND;

#[derive(Default)]
pub(crate) struct Findings {
    sturdy: OnceLock<Witness>,
    fragile: OnceLock<Witness>,
    work_since_fragile: AtomicU64,
    float_only: OnceLock<Vec<f64>>,
    real_only: OnceLock<Vec<f64>>,
}

impl Findings {
    /// Replays a candidate and keeps what that shows. Returns whether it is a sturdy witness.
    pub fn replay(
        &self,
        problem: &Problem,
        case: &Case,
        candidate: &[f64],
        budget: &Budget,
    ) -> bool {
        match Witness::replay_within(problem, case, candidate, budget) {
            Replay::Confirmed(witness) if witness.is_sturdy() => drop(self.sturdy.set(witness)),
            Replay::Confirmed(witness) => drop(self.fragile.set(witness)),
            Replay::RealOnly(point) => self.note_real_only(point),
            Replay::FloatOnly(point) => self.note_float_only(point),
            Replay::Rejected => {}
        }
        self.sturdy.get().is_some()
    }

    fn note_float_only(&self, point: Vec<f64>) {
        self.float_only.get_or_init(|| point);
    }

    /// Keeps a point near which the condition is known to hold over the reals.
    pub fn note_real_only(&self, point: Vec<f64>) {
        self.real_only.get_or_init(|| point);
    }

    pub fn has_real_only(&self) -> bool {
        self.real_only.get().is_some()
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

    /// The answer of a search that proved the whole region, unless there is a reason why not.
    pub fn conclude(&self, open: Option<Reason>, statistics: Statistics) -> Outcome {
        let mut warnings = Vec::new();
        let verdict = if let Some(witness) = self.sturdy.get().cloned() {
            Verdict::Sat(witness)
        } else if let Some(witness) = self.fragile.get().cloned() {
            warnings.push(Warning::FragileWitness);
            Verdict::Sat(witness)
        } else {
            warnings.extend(self.float_only.get().cloned().map(Warning::FloatOnly));
            let real_only = self.real_only.get().cloned().map(Reason::RealOnly);
            real_only.or(open).map_or(Verdict::Unsat, Verdict::Undecided)
        };
        Outcome { verdict, warnings, statistics, open: None }
    }
}
