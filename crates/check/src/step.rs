//! A proof is a stream of steps, each about one node of a search tree.
//!
//! A step states a claim and the multipliers that show it. Later steps of that node and of its
//! descendants may use the claim. Steps of different nodes may interleave. Stored certificates
//! depend on the order of the variants and fields here, so new ones go last.

use std::sync::Mutex;

use dashu_int::IBig;
use nnprove_core::{AtomId, Interval, Rational};
use serde::{Deserialize, Serialize};

/// Names a node of the search tree.
pub type TreeNode = u64;

/// Names a cut: a linear function that is at or below a non-negative sum of atoms' left sides.
/// Wherever all those atoms hold, it is therefore at most zero.
pub type CutId = u64;

/// The slopes of the lines below and above a neuron. The checker finds their best intercepts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Slopes {
    /// It has no lines. It is taken exactly if it is stable, and else by its range.
    None,
    /// 0 below, and the chord above.
    ZeroAndChord,
    /// 1 below, and the chord above.
    OneAndChord,
    /// These two.
    Given([f64; 2]),
    /// 0 on both sides.
    Flat,
    /// This one on both sides, even where the other neurons with slopes are taken by their ranges.
    Firm(f64),
}

/// A neuron, a range that holds its argument, and its slopes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "described above")]
pub struct Relaxed {
    pub neuron: u32,
    pub range: Interval,
    pub slopes: Slopes,
}

/// One end of a neuron's argument, and a slope below for each tuned neuron with which it follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "described above")]
pub struct TunedEnd {
    pub neuron: u32,
    pub is_upper: bool,
    pub value: f64,
    pub below: Vec<f32>,
}

/// A linear function of the scalar inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Linear {
    /// Its value at the origin.
    pub constant: f64,
    /// Positions of inputs, and their coefficients.
    pub terms: Vec<(usize, f64)>,
}

/// What a [`Derivation`] shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Goal {
    /// `claim` is at or below the sum, and so a cut.
    Cut { id: CutId, claim: Linear },
    /// `value` is an end of the neuron's argument. The atoms must be of the only open disjunct.
    End { neuron: u32, is_upper: bool, value: f64 },
    /// The sum is above zero, which closes `disjuncts`. Each must have the atoms.
    Close { disjuncts: Vec<usize> },
}

/// A weighted sum of things that are at most zero within a node's splits, where its atoms hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    /// Atoms' left sides, with their weights.
    pub atoms: Vec<(AtomId, f64)>,
    /// For a neuron's argument `z` and a weight `m`: `m (z - upper)` if `m > 0`, and else `m (z - lower)`.
    pub ends: Vec<(u32, f64)>,
    /// For a neuron `y`, a slope and a weight `m`: `m (line - y)`, with the best line of that slope
    /// below the neuron if `m > 0`, and else above it.
    pub lines: Vec<(u32, f64, f64)>,
    /// The slopes with which the sum is bounded, in place of the node's own.
    pub slopes: Vec<(u32, Slopes)>,
}

/// An integer of any size, in two's complement with the lowest byte first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Whole(Vec<u8>);

impl Whole {
    /// Its bytes.
    pub fn of(value: &IBig) -> Self {
        Self(value.to_le_bytes().into())
    }

    pub(crate) fn value(&self) -> Rational {
        IBig::from_le_bytes(&self.0).into()
    }
}

/// One step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// The node is the root of a case of the problem: its whole box, with all disjuncts open and each
    /// neuron's range from intervals.
    Enter { case: usize },
    /// On the box, each of `neurons` has its range. Each end follows with the slopes of the
    /// earlier ones. The node first forgets its earlier slopes and cuts.
    Relax { neurons: Vec<Relaxed> },
    /// On the box, `claim` is at or below the weighted sum of `atoms`, as follows with the node's
    /// slopes, but for these `slopes`.
    Cut { id: CutId, atoms: Vec<(AtomId, f64)>, slopes: Vec<(u32, Slopes)>, claim: Linear },
    /// On the box, `claim` is at or below the weighted sum of `cuts`.
    Combine { id: CutId, cuts: Vec<(CutId, f64)>, claim: Linear },
    /// No point of the box satisfies `disjunct`: whichever branches its choices take, clipping
    /// the box with those of `cuts` whose atoms then hold leaves nothing.
    Close { disjunct: usize, cuts: Vec<CutId> },
    /// For each open disjunct, clipping the box with its `cuts` leaves nothing outside the box that
    /// has these `sides`, each with its input, in place of its own.
    Shrink { sides: Vec<(usize, Interval)>, cuts: Vec<CutId> },
    /// The box is divided where input `axis` equals `at`. The lower part comes first.
    Split { axis: usize, at: f64, children: [TreeNode; 2] },
    /// Each neuron's range shrinks to what intervals make of the ranges before it.
    Refresh,
    /// Like `Relax`, but the node keeps its cuts and the slopes of other neurons.
    Narrow { neurons: Vec<Relaxed> },
    /// These `ends` hold, each with its own slopes below the `tuned` neurons.
    Tighten { tuned: Vec<u32>, ends: Vec<TunedEnd> },
    /// At a root: `child` is a copy that has only this `disjunct`, and starts a tree of its own. Any
    /// one tree that closes a disjunct proves it.
    Focus { disjunct: usize, tuned: Vec<u32>, child: TreeNode },
    /// The last choice of the only open disjunct is made, with one child for each branch.
    Branch { children: Vec<TreeNode> },
    /// The points are divided where the argument of `neuron` equals `at`. The lower part comes first.
    SplitNeuron { neuron: u32, at: f64, children: [TreeNode; 2] },
    /// Like `Cut`, with these slopes `below` the tuned neurons. For each of `ends`, the sum also has
    /// `m (z - upper)` if the multiplier `m` is above zero, and else `m (z - lower)`.
    Lagrangian {
        id: CutId,
        atoms: Vec<(AtomId, f64)>,
        below: Vec<f32>,
        ends: Vec<(u32, f32)>,
        claim: Linear,
    },
    /// Like `SplitNeuron`, but the points at the cut belong to one child alone.
    SplitStep { neuron: u32, at: f64, is_tie_upper: bool, children: [TreeNode; 2] },
    /// The `goal` follows `from` a sum.
    Derive { goal: Goal, from: Derivation },
    /// Intervals within the node's splits show that `disjuncts` fail, which closes them.
    Evaluate { disjuncts: Vec<usize> },
    /// For a rate: the node is one box of the region.
    Survey { part: usize },
    /// For a rate: `claim` is at or below the atom's left side or, if it `holds`, its negation. So
    /// the atom has that truth value wherever the claim is above zero.
    Side { atom: AtomId, holds: bool, claim: Linear },
    /// For a rate: the node is a leaf, and its sides are added to the totals.
    Measure,
    /// The last step of a rate, at any node: these two ends hold it.
    Rate { lower: f64, upper: f64 },
    /// Like `Derive` for a `Close`, with exact weights. The atoms may also be bounds of the case. No
    /// neuron has slopes, and a ReLU is its argument only if that is above zero.
    Contradict { disjunct: usize, atoms: Vec<(AtomId, Whole)>, ends: Vec<(u32, Whole)> },
}

impl Linear {
    pub(crate) fn demand_inputs(&self, count: usize) -> crate::Checked {
        crate::require(
            self.terms.len() <= count && self.terms.iter().all(|term| term.0 < count),
            "there is no such input",
        )
    }
}

impl Slopes {
    /// The shortest form of two slopes, for a neuron with this range.
    pub fn of(slopes: [f64; 2], range: Interval) -> Self {
        let short = [Self::Flat, Self::ZeroAndChord, Self::OneAndChord];
        short.into_iter().find(|own| own.on(range) == Some(slopes)).unwrap_or(Self::Given(slopes))
    }

    /// The same in place of `old` slopes, whose one above stands for the chord's.
    pub(crate) fn instead_of(self, old: Option<[f64; 2]>, range: Interval) -> Option<[f64; 2]> {
        match (self, old, self.on(range)) {
            (Self::ZeroAndChord | Self::OneAndChord, Some([_, above]), Some([below, _])) => {
                Some([below, above])
            }
            (.., new) => new,
        }
    }

    /// Any slope gives a true line, so the rounding of the chord's does not matter.
    pub(crate) fn on(self, Interval { lower, upper }: Interval) -> Option<[f64; 2]> {
        let chord =
            || Some(upper / (upper - lower)).filter(|slope| slope.is_finite()).unwrap_or(0.0);
        match self {
            Self::None => None,
            Self::ZeroAndChord => Some([0.0, chord()]),
            Self::OneAndChord => Some([1.0, chord()]),
            Self::Given(slopes) => Some(slopes),
            Self::Flat => Some([0.0; 2]),
            Self::Firm(slope) => Some([slope; 2]),
        }
    }
}

/// Receives the steps of a proof, from any thread.
pub trait Sink: Sync {
    /// Takes the next step of `node`.
    fn record(&self, node: TreeNode, step: Step);
}

impl Sink for Mutex<Vec<(TreeNode, Step)>> {
    fn record(&self, node: TreeNode, step: Step) {
        self.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push((node, step));
    }
}
