//! Rounding to the nearest integer, with ties to even, between two limits: a quantizer's staircase.

use super::function::{Function, flat};
use super::sample::Sample;
use super::stairs::hull_lines;
use super::{Line, Piece};
use crate::{Interval, Rational, exact};

/// Below this, the point halfway between two integers is a float.
const HALF_LIMIT: f64 = (1u64 << 51) as f64;

#[derive(Clone, Copy)]
pub(super) struct Round(pub [f32; 2]);

impl Function for Round {
    fn sample(self, z: f64) -> Sample {
        Sample::exact(z, z.round_ties_even().clamp(self.0[0].into(), self.0[1].into()), 0.0)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        let values @ Interval { lower: bottom, upper: top } = self.interval(range);
        if bottom == top || values.magnitude() >= HALF_LIMIT {
            return flat(values);
        }
        // These corners span the graph together with both ends of each jump.
        let (first_jump, last_jump) = (bottom + 0.5, top - 0.5);
        let (start, end) = ([range.lower, bottom], [range.upper, top]);
        let mut under = [start, [first_jump, bottom], [last_jump, top - 1.0], end];
        let mut over = [start, [first_jump, bottom + 1.0], [last_jump, top], end];
        // Beside a saturated stretch, the nearest jump is inside the hull.
        if range.upper - last_jump > 1.0 {
            under[2] = under[1];
        }
        if first_jump - range.lower > 1.0 {
            over[1] = over[2];
        }
        let below = under[1..3].iter().filter(|corner| corner[0] < near).count();
        let above = over[1..3].iter().filter(|corner| corner[0] <= near).count();
        hull_lines([under, over], [below, above])
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        let raised = z + exact::from_float(0.5)?;
        let whole = raised.floor();
        let is_odd_tie = raised.is_int() && &whole % 2 != 0;
        let nearest = Rational::from(whole - i32::from(is_odd_tie));
        let [least, greatest] = self.0.map(|limit| exact::from_float(limit.into()));
        let raised = least.into_iter().fold(nearest, Rational::max);
        Some(greatest.into_iter().fold(raised, Rational::min))
    }

    fn interval(self, range: Interval) -> Interval {
        Interval::new(self.value(range.lower), self.value(range.upper))
    }

    fn piece(self, range: Interval) -> Piece {
        if self.interval(range) == Interval::ZERO { Piece::Zero } else { Piece::Curved }
    }

    fn split_point(self, range: Interval) -> f64 {
        let jump = self.interval(range).middle().floor() + 0.5;
        if range.lower < jump && jump < range.upper { jump } else { range.middle() }
    }
}
