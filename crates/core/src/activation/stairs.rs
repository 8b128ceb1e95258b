//! The floor: a staircase with jumps of height 1.

use super::function::{Function, flat};
use super::sample::Sample;
use super::{Line, Piece};
use crate::{Interval, Rational};

/// Below this, the neighbours of an integer are floats.
const WHOLE_LIMIT: f64 = (1u64 << 52) as f64;

#[derive(Clone, Copy)]
pub(super) struct Floor;

impl Function for Floor {
    fn sample(self, z: f64) -> Sample {
        Sample::exact(z, z.floor(), 0.0)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        let values @ Interval { lower: bottom, upper: top } = self.interval(range);
        if bottom == top {
            return flat(values);
        }
        if values.magnitude() >= WHOLE_LIMIT {
            return [-1.0, 0.0].map(|intercept| Line { slope: 1.0, intercept });
        }
        let (first_jump, last_jump) = (bottom + 1.0, top);
        // These corners span the graph together with both ends of each jump.
        let (start, end) = ([range.lower, bottom], [range.upper, top]);
        let under = [start, [first_jump, bottom], [last_jump, top - 1.0], end];
        let over = [start, [first_jump, bottom + 1.0], [last_jump, top], end];
        let below = under[1..3].iter().filter(|corner| corner[0] < near).count();
        let above = over[1..3].iter().filter(|corner| corner[0] <= near).count();
        hull_lines([under, over], [below, above])
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        Some(z.floor().into())
    }

    fn interval(self, range: Interval) -> Interval {
        Interval::new(self.value(range.lower), self.value(range.upper))
    }

    fn piece(self, range: Interval) -> Piece {
        if self.interval(range) == Interval::ZERO { Piece::Zero } else { Piece::Curved }
    }

    // Even next to an end, a split at the jump leaves one side constant.
    fn split_point(self, range: Interval) -> f64 {
        let jump = range.middle().round();
        if range.lower < jump && jump < range.upper { jump } else { range.middle() }
    }
}

/// A line at or below the first corners and one at or above the second, each along one of `edges`.
pub(super) fn hull_lines([under, over]: [[[f64; 2]; 4]; 2], edges: [usize; 2]) -> [Line; 2] {
    let (below, above) = (edge_slope(under, edges[0]), edge_slope(over, edges[1]));
    [
        Line { slope: below, intercept: intercepts(under, below).lower },
        Line { slope: above, intercept: intercepts(over, above).upper },
    ]
}

/// The slope from one corner to the next, or zero if that overflows.
fn edge_slope(corners: [[f64; 2]; 4], edge: usize) -> f64 {
    let ([from_z, from_value], [to_z, to_value]) = (corners[edge], corners[edge + 1]);
    Some((to_value - from_value) / (to_z - from_z)).filter(|slope| slope.is_finite()).unwrap_or(0.0)
}

/// Encloses the intercepts of the lines of `slope` through the corners.
fn intercepts(corners: [[f64; 2]; 4], slope: f64) -> Interval {
    let through = corners
        .map(|[z, value]| Interval::point(value) - Interval::point(slope) * Interval::point(z));
    through.into_iter().fold(through[0], Interval::hull)
}
