//! Constant powers, among them the square root and the reciprocal.

use dashu_base::{SquareRoot, UnsignedAbs};

use super::envelope::{self, Bend};
use super::function::{Function, well_inside};
use super::sample::Sample;
use super::{Line, Piece};
use crate::{Interval, Rational};

/// Higher powers of a rational are too long to write out.
pub(super) const EXACT_EXPONENT_LIMIT: f64 = 1024.0;

#[derive(Clone, Copy)]
pub(super) struct Power {
    pub exponent: f64,
}

impl Power {
    #[inline]
    pub fn is_whole(self) -> bool {
        self.exponent as i64 as f64 == self.exponent
    }

    #[inline]
    pub fn is_odd(self) -> bool {
        self.is_whole() && self.exponent as i64 % 2 != 0
    }

    fn general_sample(self, z: f64) -> Sample {
        let sign = if z < 0.0 && !self.is_odd() { -1.0 } else { 1.0 };
        let slope = sign * self.exponent * libm::pow(z.abs(), self.exponent - 1.0);
        let mut sample = Sample::new(z, libm::pow(z, self.exponent), slope);
        // The rounding of `exponent - 1` is multiplied by the slope's logarithm, up to 745.
        sample.slope_error *= 16.0;
        sample
    }
}

impl Function for Power {
    #[inline]
    fn sample(self, z: f64) -> Sample {
        match self.exponent {
            2.0 => Sample::new(z, z * z, 2.0 * z),
            -1.0 => Sample::new(z, 1.0 / z, -(1.0 / z) * (1.0 / z)),
            0.5 => Sample::new(z, z.sqrt(), 0.5 / z.abs().sqrt()),
            1.0 => Sample::exact(z, z, 1.0),
            0.0 => Sample::exact(z, if z.is_nan() { z } else { 1.0 }, 0.0),
            _ => self.general_sample(z),
        }
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        if 0.0 < self.exponent && self.exponent < 1.0 {
            // The tangent at zero is vertical.
            let near = if near == 0.0 { range.upper * 1e-12 } else { near };
            envelope::one_arc(self, range, near, Bend::Concave)
        } else if range.lower < 0.0 && self.is_odd() {
            envelope::arcs(self, range, near, [0.0], |arc| Bend::convex_if(arc.lower >= 0.0))
        } else {
            envelope::one_arc(self, range, near, Bend::Convex)
        }
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        let (mut base, mut power) = (z.clone(), self);
        while !power.is_whole() && power.exponent.abs() <= EXACT_EXPONENT_LIMIT {
            (base, power.exponent) = (exact_root(&base)?, 2.0 * power.exponent);
        }
        if !power.is_whole() || power.exponent.abs() > EXACT_EXPONENT_LIMIT {
            return None;
        }
        let raised = base.pow(power.exponent.abs() as _);
        if power.exponent >= 0.0 {
            Some(raised)
        } else {
            (!raised.is_zero()).then(|| Rational::ONE / raised)
        }
    }

    fn in_domain(self, range: Interval) -> bool {
        match (self.is_whole(), self.exponent >= 0.0) {
            (true, true) => true,
            (true, false) => range.lower > 0.0 || range.upper < 0.0,
            (false, true) => range.lower >= 0.0,
            (false, false) => range.lower > 0.0,
        }
    }

    // The function is monotone on each side of zero.
    fn interval(self, range: Interval) -> Interval {
        let mut values = self.at_ends(range);
        if self.exponent > 0.0 && range.lower <= 0.0 && range.upper >= 0.0 {
            if range == Interval::ZERO {
                return range;
            }
            values = values.hull(Interval::ZERO);
        }
        if range.lower >= 0.0 || !self.is_odd() {
            values.lower = values.lower.max(0.0);
        } else if range.upper <= 0.0 {
            values.upper = values.upper.min(0.0);
        }
        values
    }

    fn piece(self, _: Interval) -> Piece {
        if self.exponent == 1.0 { Piece::Identity } else { Piece::Curved }
    }

    fn split_point(self, range: Interval) -> f64 {
        if self.exponent == 2.0 { range.middle() } else { well_inside(0.0, range) }
    }

    fn is_strictly_increasing(self) -> bool {
        self.exponent > 0.0 && self.is_odd()
    }
}

/// The square root, if it is rational.
fn exact_root(value: &Rational) -> Option<Rational> {
    let numerator = value.numerator().unsigned_abs().sqrt();
    let root = Rational::from_parts(numerator.into(), value.denominator().sqrt());
    (&root * &root == *value).then_some(root)
}
