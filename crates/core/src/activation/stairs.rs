//! The unit step and the floor: functions that are constant between jumps of height 1.

use super::function::{Function, flat};
use super::sample::Sample;
use super::{Line, Piece};
use crate::{Interval, Rational};

/// Below this, the neighbours of an integer are floats.
const WHOLE_LIMIT: f64 = (1u64 << 52) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stairs {
    Step,
    Floor,
}

impl Function for Stairs {
    fn sample(self, z: f64) -> Sample {
        let value = if self == Self::Floor || z.is_nan() { z.floor() } else { f64::from(z > 0.0) };
        Sample::exact(z, value, 0.0)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        let values @ Interval { lower: bottom, upper: top } = self.interval(range);
        if bottom == top {
            return flat(values);
        }
        if values.magnitude() >= WHOLE_LIMIT {
            return [-1.0, 0.0].map(|intercept| Line { slope: 1.0, intercept });
        }
        let (first_jump, last_jump) =
            if self == Self::Step { (0.0, 0.0) } else { (bottom + 1.0, top) };
        // These corners span the graph together with both ends of each jump.
        let (start, end) = ([range.lower, bottom], [range.upper, top]);
        let under = [start, [first_jump, bottom], [last_jump, top - 1.0], end];
        let over = [start, [first_jump, bottom + 1.0], [last_jump, top], end];
        let below = edge_slope(under, under[1..3].iter().filter(|corner| corner[0] < near).count());
        let above = edge_slope(over, over[1..3].iter().filter(|corner| corner[0] <= near).count());
        [
            Line { slope: below, intercept: intercepts(under, below).lower },
            Line { slope: above, intercept: intercepts(over, above).upper },
        ]
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        Some(match self {
            Self::Step => u8::from(*z > Rational::ZERO).into(),
            Self::Floor => z.floor().into(),
        })
    }

    fn interval(self, range: Interval) -> Interval {
        Interval::new(self.value(range.lower), self.value(range.upper))
    }

    fn piece(self, range: Interval) -> Piece {
        if self.interval(range) == Interval::ZERO { Piece::Zero } else { Piece::Curved }
    }

    // Even next to an end, a split at the jump leaves one side constant.
    fn split_point(self, range: Interval) -> f64 {
        let jump = if self == Self::Step { 0.0 } else { range.middle().round() };
        if range.lower < jump && jump < range.upper { jump } else { range.middle() }
    }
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
