//! Narrows the loosest neurons of a subproblem to the part of it where its atoms and splits hold.
//!
//! It costs about as much as thirty subproblems, so it is done only above a large subtree.

use nnprove_bounds::{BATCH, Dual, Plan, Schedule, Split};

use super::subproblem::Subproblem;
use crate::run::Run;

/// The neurons that one narrowing probes.
pub(super) const NEURONS: usize = 32;

const PROBING: Schedule = Schedule { steps: 6, rates: [0.4, 0.06], stops_above_zero: false };

/// An end is kept if it moves by this share of the range.
const LEAST_MOVE: f64 = 0.03;

/// A subtree is large if, at its pace, it is this many splits deep.
const LARGE_DEPTH: f64 = 4.0;

/// The fewest splits between two narrowings.
const FIRST_WAIT: u8 = 2;

/// A narrowing that gains less than this share of what a split does doubles the wait.
const WORTHWHILE: f64 = 0.1;

/// How the bound has risen on the way to a subproblem.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    /// A running mean of what each split has gained.
    gain: f64,
    /// Since the last narrowing.
    splits: u8,
    /// The narrowings in a row that were not worthwhile.
    failures: u8,
}

impl Pace {
    pub fn count_split(&mut self) {
        self.splits = self.splits.saturating_add(1);
    }

    /// Takes note of what the last split or narrowing has gained.
    pub fn observe(&mut self, gain: f64) {
        if self.splits == 0 {
            self.failures =
                if gain > WORTHWHILE * self.gain { 0 } else { (self.failures + 1).min(6) };
        } else {
            self.gain += if self.gain == 0.0 { 1.0 } else { 0.3 } * (gain - self.gain);
        }
    }

    pub fn calls_for_narrowing(&self, bound: f64) -> bool {
        self.splits >= FIRST_WAIT << self.failures
            && bound.is_finite()
            && -bound > LARGE_DEPTH * self.gain
    }
}

/// Confines `subproblem` by what probing each end of `loosest` shows. Returns the number of passes.
pub(super) fn narrow(
    run: &Run,
    (plan, dual): (&Plan, &mut Dual),
    subproblem: &mut Subproblem,
    loosest: &[Split],
) -> u64 {
    let mut passes = 0;
    subproblem.pace.splits = 0;
    for neurons in loosest.chunks(BATCH / 2) {
        dual.reset(plan, true);
        for lane in 0..2 * neurons.len() {
            subproblem.load(run, plan, dual, lane);
            dual.probe(plan, lane, &neurons[lane / 2], lane % 2 == 1, -subproblem.bound);
        }
        passes += 2 + dual.tune(plan, 2 * neurons.len(), PROBING, || run.budget.check().is_ok());
        let (bounds, mut narrowed) = (dual.certify(plan), neurons.to_vec());
        for (lane, (end, size)) in dual.probed_ends(&bounds).enumerate() {
            let (split, side) = (&mut narrowed[lane / 2], lane % 2);
            let (old, value) = (plan.range_of(split), f64::from(end));
            // An end beyond the other would leave no point, which the next bound shows anyway.
            let moves = [value - old.lower, old.upper - value];
            if moves[side] > LEAST_MOVE * old.width() && moves[1 - side] > 0.0 {
                split.range[side] = end;
                run.proof.probe(subproblem, (plan, dual, lane), split, size);
            }
        }
        let moved = narrowed.into_iter().zip(neurons).filter(|(new, old)| new != *old);
        let moved: Vec<_> = moved.map(|pair| pair.0).collect();
        run.proof.move_lines(subproblem.node, plan, &moved);
        moved.into_iter().for_each(|split| _ = subproblem.narrow(split));
    }
    passes
}
