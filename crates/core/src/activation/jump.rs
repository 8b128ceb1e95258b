//! A function with one value below zero, one at zero and one above: Sign and the steps.

use super::function::{Function, flat};
use super::sample::Sample;
use super::stairs::hull_lines;
use super::{Line, Piece};
use crate::{Interval, Rational, exact};

#[derive(Clone, Copy)]
pub(super) struct Jump(pub [f32; 3]);

impl Jump {
    /// The values that it takes on `range`, from left to right, with repeats.
    fn levels(self, range: Interval) -> [f64; 3] {
        [range.lower, range.upper.min(range.lower.max(0.0)), range.upper].map(|z| self.value(z))
    }
}

impl Function for Jump {
    fn sample(self, z: f64) -> Sample {
        let level = self.0[usize::from(z >= 0.0) + usize::from(z > 0.0)];
        Sample::exact(z, if z.is_nan() { z } else { level.into() }, 0.0)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        let values = self.interval(range);
        if values.lower == values.upper {
            return flat(values);
        }
        // The closure of the graph has all these values at zero.
        let [first, _, last] = self.levels(range);
        let corners =
            |level| [[range.lower, first], [0.0, level], [0.0, level], [range.upper, last]];
        let side = if range.lower == 0.0 || near >= 0.0 && range.upper > 0.0 { 2 } else { 0 };
        hull_lines([corners(values.lower), corners(values.upper)], [side; 2])
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        exact::from_float(self.value(exact::nearest(&z.signum())))
    }

    fn interval(self, range: Interval) -> Interval {
        let [first, middle, last] = self.levels(range).map(Interval::point);
        first.hull(middle).hull(last)
    }

    fn piece(self, range: Interval) -> Piece {
        if self.interval(range) == Interval::ZERO { Piece::Zero } else { Piece::Curved }
    }

    // Even next to an end, a split at the jump leaves one side constant.
    fn split_point(self, range: Interval) -> f64 {
        if range.lower < 0.0 && 0.0 < range.upper { 0.0 } else { range.middle() }
    }
}
