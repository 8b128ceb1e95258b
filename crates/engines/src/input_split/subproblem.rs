//! What the search has still to decide, as plain data.

use nnprove_bounds::NeuronRange;
use nnprove_check::TreeNode;
use nnprove_core::Interval;

use crate::driver;

/// A box and the disjuncts that may still hold in it.
#[derive(Clone, Debug, Default)]
pub(super) struct Subproblem {
    pub case: usize,
    /// Empty, like `open`, until a root is first bounded.
    pub region: Vec<Interval>,
    pub open: Vec<u32>,
    /// A cache: ranges that held on an enclosing box.
    pub ranges: Vec<NeuronRange>,
    pub node: TreeNode,
    /// The part of the whole region that it stands for.
    pub share: f64,
    /// The parent's estimate of the least margin, and the least margin that it saw.
    pub bound: f64,
    pub margin: f64,
    pub strikes: u8,
    /// How often it was halved blindly, because it could not be bounded.
    pub blind_splits: u8,
}

impl Subproblem {
    pub fn root(case: usize, share: f64) -> Self {
        Self { case, share, bound: f64::NEG_INFINITY, margin: f64::NEG_INFINITY, ..Self::default() }
    }

    /// Like `clone`, but in the memory of a subproblem that is done with.
    pub fn copy_into(&self, mut spare: Self) -> Self {
        spare.region.clone_from(&self.region);
        spare.open.clone_from(&self.open);
        spare.ranges.clone_from(&self.ranges);
        Self { region: spare.region, open: spare.open, ranges: spare.ranges, ..*self }
    }
}

impl driver::Subproblem for Subproblem {
    fn priority(&self) -> f64 {
        self.margin
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.region.capacity() * size_of::<Interval>()
            + self.open.capacity() * size_of::<u32>()
            + self.ranges.capacity() * size_of::<NeuronRange>()
    }
}
