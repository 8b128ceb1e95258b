//! What a node knows of one neuron, and the corners of a piecewise-linear function on that.

use nnprove_core::{Activation, Interval};

/// Beyond this, the floats next to a jump of a staircase are other jumps.
const WIDEST_STAIRS: f64 = (1u64 << 50) as f64;

/// A set of arguments: an interval, perhaps without its lower or its upper end.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub ends: Interval,
    pub is_open: [bool; 2],
}

#[derive(Clone, Copy)]
pub(crate) struct Neuron {
    /// Holds its argument.
    pub range: Range,
    pub slopes: Option<[f64; 2]>,
    /// Whether it keeps them where other neurons with slopes are taken by their ranges.
    pub is_firm: bool,
}

impl Range {
    pub fn closed(lower: f64, upper: f64) -> Self {
        Self { ends: Interval { lower, upper }, is_open: [false; 2] }
    }

    /// Keeps what is also in `other`. False if that changes nothing.
    pub fn confine(&mut self, other: Self) -> bool {
        let (before, Interval { lower, upper }) = (*self, other.ends);
        if lower > self.ends.lower || lower == self.ends.lower && other.is_open[0] {
            (self.ends.lower, self.is_open[0]) = (lower, other.is_open[0]);
        }
        if upper < self.ends.upper || upper == self.ends.upper && other.is_open[1] {
            (self.ends.upper, self.is_open[1]) = (upper, other.is_open[1]);
        }
        (self.ends, self.is_open) != (before.ends, before.is_open)
    }

    pub fn is_empty(self) -> bool {
        let Interval { lower, upper } = self.ends;
        lower > upper || lower == upper && self.is_open != [false; 2]
    }

    /// Points whose convex hull holds the graph of a ReLU or a step. `None` if they are too large.
    pub fn corners(self, function: Activation) -> Option<Vec<[f64; 2]>> {
        let Interval { lower, upper } = self.ends;
        let mut knots = vec![lower, upper, 0.0];
        if let Activation::Floor | Activation::Round(_) = function {
            // The jumps between the first few and the last few lie on one line.
            let (half, [least, greatest]) = match function {
                Activation::Round(limits) => (0.5, limits.map(f64::from)),
                _ => (0.0, [lower, upper]),
            };
            let (first, last) =
                (lower.max(least).floor() + half, upper.min(greatest).ceil() - half);
            (first > -WIDEST_STAIRS && last < WIDEST_STAIRS).then_some(())?;
            knots.extend([0.0, 1.0, 2.0].into_iter().flat_map(|step| [first + step, last - step]));
        }
        let mut corners = Vec::with_capacity(8);
        for z in knots.into_iter().filter(|z| (lower..=upper).contains(z)) {
            let is_in = !(z == lower && self.is_open[0] || z == upper && self.is_open[1]);
            for (side, counts) in [(-1.0, z > lower), (0.0, is_in), (1.0, z < upper)] {
                corners.extend(counts.then(|| [z, beside(function, z, side)]));
            }
        }
        Some(corners)
    }
}

/// The value just below `z`, at it or just above it, for a `side` of -1, 0 or 1. Nothing here rounds.
fn beside(function: Activation, z: f64, side: f64) -> f64 {
    match function {
        Activation::Jump(levels) => {
            let z = if z == 0.0 { side } else { z };
            levels[usize::from(z >= 0.0) + usize::from(z > 0.0)].into()
        }
        Activation::Floor if side < 0.0 => z.ceil() - 1.0,
        Activation::Floor => z.floor(),
        Activation::Round([least, greatest]) => {
            let is_beside_tie = z.fract().abs() == 0.5 && side != 0.0;
            let whole = if is_beside_tie { z + 0.5 * side } else { z.round_ties_even() };
            whole.max(least.into()).min(greatest.into())
        }
        _ => z.max(0.0),
    }
}
