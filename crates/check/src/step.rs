//! A proof is a stream of steps, each about one node of a search tree.
//!
//! A step states a claim and the multipliers that show it. Later steps of that node and of its
//! descendants may use the claim. Steps of different nodes may interleave.

use std::sync::Mutex;

use nnprove_core::{AtomId, Interval, Variable};

/// Names a node of the search tree.
pub type TreeNode = u64;

/// Names a cut: a linear function that is at or below a non-negative sum of atoms' left sides.
/// Wherever all those atoms hold, it is therefore at most zero.
pub type CutId = u64;

/// The slopes of the lines that replace a neuron. The checker finds their best intercepts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slopes {
    /// The neuron's output in the source graph.
    pub neuron: Variable,
    /// The slope of the line below it.
    pub below: f64,
    /// The slope of the line above it.
    pub above: f64,
}

/// A linear function of the scalar inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Linear {
    /// Its value at the origin.
    pub constant: f64,
    /// Positions of inputs, and their coefficients.
    pub terms: Vec<(usize, f64)>,
}

/// One step. A neuron without listed slopes is taken exactly if it is stable, and else by its range.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Step {
    /// The node is the root of a case of the problem: its whole box, with all disjuncts open.
    Enter { case: usize },
    /// On the box, the argument of `neuron` lies in `range`. Each end follows either with
    /// `slopes` or with all of them zero.
    Tighten { neuron: Variable, range: Interval, slopes: Vec<Slopes> },
    /// On the box, `claim` is at or below the weighted sum of `atoms`, as follows with `slopes`.
    Cut { id: CutId, atoms: Vec<(AtomId, f64)>, slopes: Vec<Slopes>, claim: Linear },
    /// On the box, `claim` is at or below the weighted sum of `cuts`.
    Combine { id: CutId, cuts: Vec<(CutId, f64)>, claim: Linear },
    /// No point of the box satisfies `disjunct`: whichever branches its choices take, clipping
    /// the box with those of `cuts` whose atoms then hold leaves nothing.
    Close { disjunct: usize, cuts: Vec<CutId> },
    /// For each open disjunct, clipping the box with its `cuts` leaves nothing outside `region`.
    Shrink { region: Vec<Interval>, cuts: Vec<CutId> },
    /// The box is divided where input `axis` equals `at`. The lower part comes first.
    Split { axis: usize, at: f64, children: [TreeNode; 2] },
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
