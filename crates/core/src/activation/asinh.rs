//! The inverse hyperbolic sine.

use super::Line;
use super::envelope::{self, Bend};
use super::function::Function;
use super::sample::Sample;
use crate::Interval;

#[derive(Clone, Copy)]
pub(super) struct Asinh;

impl Function for Asinh {
    fn sample(self, z: f64) -> Sample {
        Sample::new(z, libm::asinh(z), 1.0 / libm::hypot(1.0, z))
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        envelope::arcs(self, range, near, [0.0], |arc| Bend::convex_if(arc.upper <= 0.0))
    }

    fn slopes(self, range: Interval) -> Option<Interval> {
        Some(self.slopes_at_ends_and_zero(range))
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}
