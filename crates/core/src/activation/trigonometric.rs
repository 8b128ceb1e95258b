//! The sine, the cosine and the arc tangent.

use std::f64::consts::{FRAC_PI_2, PI};

use super::Line;
use super::envelope::{self, Bend};
use super::function::{Function, flat, well_inside};
use super::sample::Sample;
use crate::Interval;

/// Up to here, a computed multiple of π is within 1e-9 of the true one.
const JOINT_LIMIT: f64 = 1e6;

/// A joint that is off by `d` moves the curve by less than `d` cubed.
const JOINT_ERROR: f64 = 1e-25;

/// A little more than one period.
const PERIOD: f64 = 6.3;

/// A little less than the distance between two turns.
const HALF_PERIOD: f64 = PI - 1e-9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wave {
    Sin,
    Cos,
}

impl Wave {
    /// The inflections are at `(k + phase) * π`.
    fn phase(self) -> f64 {
        if self == Self::Sin { 0.0 } else { 0.5 }
    }

    /// The values on a range that holds at most one turn. The signs of the slopes find it, so
    /// this relies on the exact argument reduction of `libm` and not on a rounded π.
    fn short_interval(self, range: Interval) -> Interval {
        let (start, end) = (self.sample(range.lower), self.sample(range.upper));
        let mut values = start.enclosure().hull(end.enclosure());
        if start.slope >= 0.0 && end.slope <= 0.0 {
            values.upper = 1.0;
        }
        if start.slope <= 0.0 && end.slope >= 0.0 {
            values.lower = -1.0;
        }
        values
    }
}

impl Function for Wave {
    fn sample(self, z: f64) -> Sample {
        let (sin, cos) = libm::sincos(z);
        if self == Self::Sin { Sample::new(z, sin, cos) } else { Sample::new(z, cos, -sin) }
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        if near.abs() > JOINT_LIMIT {
            return flat(self.interval(range));
        }
        let window = range.intersect(Interval::new(near - PERIOD, near + PERIOD));
        let first = (window.lower / PI - self.phase()).floor() + self.phase();
        let joints = (0..7).map(|k| (first + f64::from(k)) * PI);
        let bend = |arc: Interval| Bend::convex_if(self.value(arc.middle()) < 0.0);
        let [below, above] = envelope::arcs(self, window, near, joints, bend);
        // A line that holds for a whole period holds further on if it leads away from the wave.
        let extend = |line: Line| {
            let comes_back = line.slope > 0.0 && window.upper < range.upper
                || line.slope < 0.0 && window.lower > range.lower;
            match comes_back {
                true => Line { slope: 0.0, intercept: -1.0 },
                false => Line { intercept: (line.intercept - JOINT_ERROR).next_down(), ..line },
            }
        };
        [extend(below), extend(above.negated()).negated()]
    }

    fn codomain(self) -> Interval {
        Interval::new(-1.0, 1.0)
    }

    fn anchor(self) -> Option<[f64; 2]> {
        Some([0.0, self.value(0.0)])
    }

    fn interval(self, range: Interval) -> Interval {
        if range == Interval::ZERO {
            return Interval::point(self.value(0.0));
        }
        let middle = range.middle().max(range.lower).min(range.upper);
        let halves = [Interval::new(range.lower, middle), Interval::new(middle, range.upper)];
        let values = if range.lower == range.upper {
            self.at_ends(range)
        } else if range.width() < HALF_PERIOD {
            self.short_interval(range)
        } else if halves.iter().all(|half| half.width() < HALF_PERIOD) {
            self.short_interval(halves[0]).hull(self.short_interval(halves[1]))
        } else {
            Interval::ALL
        };
        values.intersect(self.codomain())
    }

    fn split_point(self, range: Interval) -> f64 {
        well_inside(((range.middle() / PI - self.phase()).round() + self.phase()) * PI, range)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Atan;

impl Function for Atan {
    fn sample(self, z: f64) -> Sample {
        Sample::new(z, libm::atan(z), 1.0 / (1.0 + z * z))
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        envelope::arcs(self, range, near, [0.0], |arc| Bend::convex_if(arc.upper <= 0.0))
    }

    fn codomain(self) -> Interval {
        Interval::new(-FRAC_PI_2.next_up(), FRAC_PI_2.next_up())
    }

    fn slopes(self, range: Interval) -> Option<Interval> {
        Some(self.slopes_at_ends_and_zero(range))
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}
