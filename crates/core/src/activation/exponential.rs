//! The exponential, the logarithm, and the two smooth rectifiers made from them.

use super::envelope::{self, Bend};
use super::function::Function;
use super::sample::Sample;
use super::{Line, Piece, relu};
use crate::{Interval, Rational};

#[derive(Clone, Copy)]
pub(super) struct Exp;

impl Function for Exp {
    #[inline]
    fn sample(self, z: f64) -> Sample {
        let value = libm::exp(z);
        Sample::new(z, value, value)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        envelope::one_arc(self, range, near, Bend::Convex)
    }

    fn codomain(self) -> Interval {
        Interval::NON_NEGATIVE
    }

    fn anchor(self) -> Option<[f64; 2]> {
        Some([0.0, 1.0])
    }

    fn split_point(self, range: Interval) -> f64 {
        range.middle()
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub(super) struct Log;

impl Function for Log {
    fn sample(self, z: f64) -> Sample {
        Sample::new(z, libm::log(z), 1.0 / z)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        envelope::one_arc(self, range, near, Bend::Concave)
    }

    fn anchor(self) -> Option<[f64; 2]> {
        Some([1.0, 0.0])
    }

    fn in_domain(self, range: Interval) -> bool {
        range.lower > 0.0
    }
}

#[derive(Clone, Copy)]
pub(super) struct Softplus;

impl Function for Softplus {
    fn sample(self, z: f64) -> Sample {
        let decay = libm::exp(-z.abs());
        let slope = if z < 0.0 { decay } else { 1.0 } / (1.0 + decay);
        Sample::new(z, relu::value(z) + libm::log1p(decay), slope)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        envelope::one_arc(self, range, near, Bend::Convex)
    }

    fn codomain(self) -> Interval {
        Interval::NON_NEGATIVE
    }

    fn anchor(self) -> Option<[f64; 2]> {
        None
    }

    fn slopes(self, range: Interval) -> Option<Interval> {
        Some(self.slopes_at_ends_and_zero(range))
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub(super) struct Elu {
    pub alpha: f64,
}

impl Function for Elu {
    // The slope at zero is that of the curved side, whose tangents need it.
    fn sample(self, z: f64) -> Sample {
        if z > 0.0 {
            return Sample::exact(z, z, 1.0);
        }
        Sample::new(z, self.alpha * libm::expm1(z), self.alpha * libm::exp(z))
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        // A larger `alpha` makes the kink concave.
        let kink = (self.alpha > 1.0).then_some(0.0);
        let is_curved = |arc: Interval| arc.lower < 0.0;
        envelope::arcs(self, range, near, kink, |arc| {
            if is_curved(arc) { Bend::Convex } else { Bend::Straight }
        })
    }

    fn codomain(self) -> Interval {
        Interval::new(-self.alpha, f64::INFINITY)
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        (*z >= Rational::ZERO).then(|| z.clone())
    }

    fn piece(self, range: Interval) -> Piece {
        if range.lower >= 0.0 { Piece::Identity } else { Piece::Curved }
    }

    fn slopes(self, range: Interval) -> Option<Interval> {
        let slopes = self.slopes_at_ends_and_zero(range);
        // At zero, the sample has the slope of the curved side.
        Some(if range.lower <= 0.0 && range.upper >= 0.0 {
            slopes.hull(Interval::point(1.0))
        } else {
            slopes
        })
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}
