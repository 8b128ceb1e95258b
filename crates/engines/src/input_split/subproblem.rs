//! What the search has still to decide, as plain data.

use nnprove_bounds::NeuronRange;
use nnprove_check::TreeNode;
use nnprove_core::{Case, Interval};

use super::TILED_INPUTS;
use super::branch::can_halve;
use crate::driver;
use crate::frontier::OpenBox;

/// A box and the disjuncts that may still hold in it.
#[derive(Clone, Debug, Default)]
pub(super) struct Subproblem {
    pub case: usize,
    /// Until a root is entered, this and `open` may be empty, which stands for the whole case.
    pub region: Vec<Interval>,
    pub open: Vec<u32>,
    /// A cache: ranges that held on an enclosing box.
    pub ranges: Vec<NeuronRange>,
    pub is_entered: bool,
    pub node: TreeNode,
    /// The part of the whole region that it stands for.
    pub share: f64,
    /// The parent's estimate of the least margin, and the least margin that it saw.
    pub bound: f64,
    pub margin: f64,
    pub strikes: u8,
    /// How often it was halved blindly, because it could not be bounded.
    pub blind_splits: u8,
    /// Whether a GPU has handed it or an ancestor back.
    pub needs_cpu: bool,
}

impl Subproblem {
    pub fn root(case: usize, share: f64) -> Self {
        Self { case, share, bound: f64::NEG_INFINITY, margin: f64::NEG_INFINITY, ..Self::default() }
    }

    /// A root with each free side cut into `parts`, if it has few enough of them.
    pub fn tiles(self, cases: &[Case], parts: usize) -> Vec<Self> {
        let whole = &cases[self.case].region;
        let free = (0..whole.len()).filter(|&input| can_halve(whole[input]));
        if parts < 2 || free.clone().count() > TILED_INPUTS {
            return vec![self];
        }
        let mut tiles = vec![Self { region: whole.clone(), ..self }];
        for input in free {
            let Interval { lower, upper } = whole[input];
            // Neighbours share an end, and the outer ends are exact, so the tiles cover the side.
            let cut = |part: usize| {
                let share = part as f64 / parts as f64;
                (lower * (1.0 - share) + upper * share).clamp(lower, upper)
            };
            let narrowed = |tile: &Self, part: usize| {
                let mut tile = Self { share: tile.share / parts as f64, ..tile.clone() };
                tile.region[input] =
                    Interval::point(cut(part)).hull(Interval::point(cut(part + 1)));
                tile
            };
            tiles =
                tiles.iter().flat_map(|tile| (0..parts).map(|part| narrowed(tile, part))).collect();
        }
        tiles
    }

    pub fn restored(open: &OpenBox, cases: &[Case]) -> Self {
        let mut region =
            if open.sides.is_empty() { Vec::new() } else { cases[open.case].region.clone() };
        open.sides
            .iter()
            .for_each(|&(input, lower, upper)| region[input] = Interval::new(lower, upper));
        Self { region, open: open.disjuncts.clone(), ..Self::root(open.case, open.share) }
    }

    pub fn saved(&self, cases: &[Case]) -> OpenBox {
        let sides = self.region.iter().zip(&cases[self.case].region).enumerate();
        let sides = sides
            .filter(|(_, (own, whole))| own != whole)
            .map(|(i, (own, _))| (i, own.lower, own.upper));
        OpenBox {
            case: self.case,
            disjuncts: self.open.clone(),
            sides: sides.collect(),
            share: self.share,
        }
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
