//! The error function, and Gelu, which is made from it.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::Line;
use super::envelope::{self, Bend};
use super::function::Function;
use super::sample::{ABSOLUTE_ERROR, RELATIVE_ERROR, Sample};
use crate::Interval;

/// Beyond this the Gaussian has underflowed.
const TAIL: f64 = 40.0;

/// Holds the one point where Gelu stops falling and starts to rise.
const GELU_TURN: Interval = Interval::new(-0.751_791_53, -0.751_791_52);

/// Just below Gelu's value there.
const GELU_LEAST: f64 = -0.169_971_207_48;

/// The Gaussian multiplies the rounding error of its argument by about `z * z`.
fn tail_amplification(z: f64) -> f64 {
    1.0 + z * z / 8.0
}

#[derive(Clone, Copy)]
pub(super) struct Erf;

impl Function for Erf {
    fn sample(self, z: f64) -> Sample {
        let mut sample = Sample::new(z, libm::erf(z), FRAC_2_SQRT_PI * libm::exp(-z * z));
        sample.slope_error *= tail_amplification(z.clamp(-TAIL, TAIL));
        sample
    }

    fn value(self, z: f64) -> f64 {
        libm::erf(z)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        envelope::arcs(self, range, near, [0.0], |arc| Bend::convex_if(arc.upper <= 0.0))
    }

    fn codomain(self) -> Interval {
        Interval::new(-1.0, 1.0)
    }

    fn slopes(self, range: Interval) -> Option<Interval> {
        Some(self.slopes_at_ends_and_zero(range))
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub(super) struct Gelu;

impl Function for Gelu {
    fn sample(self, z: f64) -> Sample {
        let inner = z.clamp(-TAIL, TAIL);
        // Unlike `1 + erf`, the complement does not cancel in the left tail.
        let share = 0.5 * libm::erfc(-inner * FRAC_1_SQRT_2);
        let density = 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * libm::exp(-0.5 * inner * inner);
        let value = if z < 0.0 { inner * share } else { z * share };
        let error = |size: f64| size * RELATIVE_ERROR * tail_amplification(inner) + ABSOLUTE_ERROR;
        Sample {
            z,
            value,
            slope: share + inner * density,
            value_error: error(value.abs()),
            slope_error: error(share + inner.abs() * density),
        }
    }

    // The rounding of the joints changes the curve by far less than a sample's error.
    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        let bend = |arc: Interval| Bend::convex_if(arc.magnitude() <= SQRT_2);
        envelope::arcs(self, range, near, [-SQRT_2, SQRT_2], bend)
    }

    fn interval(self, range: Interval) -> Interval {
        let mut values = self.at_ends(range);
        if range.lower <= GELU_TURN.upper && range.upper >= GELU_TURN.lower {
            values.lower = GELU_LEAST;
        }
        if range.lower >= 0.0 {
            values.lower = values.lower.max(0.0);
        }
        if range.upper <= 0.0 {
            values.upper = values.upper.min(0.0);
        }
        values
    }

    fn slopes(self, _: Interval) -> Option<Interval> {
        Some(Interval::new(-0.13, 1.13))
    }
}
