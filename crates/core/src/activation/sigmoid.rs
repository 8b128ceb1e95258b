//! The logistic function and the hyperbolic tangent, which differ only in scale.

use std::sync::LazyLock;

use super::Line;
use super::envelope::{self, Bend};
use super::function::Function;
use super::sample::{Sample, least};
use crate::Interval;

#[derive(Clone, Copy)]
pub(super) struct Sigmoid;

impl Function for Sigmoid {
    #[inline]
    fn sample(self, z: f64) -> Sample {
        let decay = libm::exp(-z.abs());
        let larger = 1.0 / (1.0 + decay);
        let smaller = decay * larger;
        Sample::new(z, if z < 0.0 { smaller } else { larger }, smaller * larger)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        relax(self, 2.0, range, near)
    }

    fn codomain(self) -> Interval {
        Interval::new(0.0, 1.0)
    }

    fn anchor(self) -> Option<[f64; 2]> {
        Some([0.0, 0.5])
    }

    fn slopes(self, range: Interval) -> Option<Interval> {
        Some(self.slopes_at_ends_and_zero(range))
    }

    fn is_strictly_increasing(self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tanh;

impl Function for Tanh {
    #[inline]
    fn sample(self, z: f64) -> Sample {
        // Whichever of the two is small is computed directly, so that nothing cancels.
        let (decay, rest) = if z.abs() < 0.25 {
            let rest = -libm::expm1(-2.0 * z.abs());
            (1.0 - rest, rest)
        } else {
            let decay = libm::exp(-2.0 * z.abs());
            (decay, 1.0 - decay)
        };
        let scale = 1.0 / (1.0 + decay);
        Sample::new(z, (rest * scale).copysign(z), 4.0 * decay * scale * scale)
    }

    fn relax(self, range: Interval, near: f64) -> [Line; 2] {
        relax(self, 1.0, range, near)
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

/// The lines for an increasing affine function of `tanh(z / stretch)`.
#[inline]
fn relax(f: impl Function, stretch: f64, range: Interval, near: f64) -> [Line; 2] {
    if range.upper <= 0.0 || range.lower >= 0.0 {
        return envelope::one_arc(f, range, near, Bend::convex_if(range.upper <= 0.0));
    }
    let (start, end) = (f.sample(range.lower), f.sample(range.upper));
    let below = line_under(|z| f.sample(z), stretch, start, end, near);
    let rotated =
        line_under(|z| f.sample(-z).rotated(), stretch, end.rotated(), start.rotated(), -near);
    [below, Line { intercept: -rotated.intercept, ..rotated }]
}

/// The function is convex up to zero, and beyond it a line that is below at both ends stays below.
#[inline]
fn line_under(
    sample: impl Fn(f64) -> Sample,
    stretch: f64,
    start: Sample,
    end: Sample,
    near: f64,
) -> Line {
    let last_tangent = -stretch * contact(end.z / stretch);
    let (point, slope) = if last_tangent >= start.z {
        let point = sample(near.min(last_tangent));
        (point, point.slope)
    } else {
        (start, start.chord(end).min(start.slope).max(end.slope))
    };
    Line {
        slope,
        intercept: least(point.convex_intercept(slope, start.z, 0.0), end.intercept(slope)),
    }
}

/// About the `t >= 0` for which the tangent of tanh at `-t` meets the curve again at `end`.
#[inline]
fn contact(end: f64) -> f64 {
    const STEPS_PER_UNIT: f64 = 32.0;
    static TABLE: LazyLock<[f64; 513]> =
        LazyLock::new(|| std::array::from_fn(|i| solve_contact(i as f64 / STEPS_PER_UNIT)));
    let position = end * STEPS_PER_UNIT;
    let index = position as u32 as usize;
    match TABLE.get(index..) {
        Some([before, after, ..]) => before + (after - before) * (position - index as f64),
        _ => solve_contact(end),
    }
}

/// Moves twice to where the slope equals that of the chord. Each move squares the error.
fn solve_contact(end: f64) -> f64 {
    let (height, guess) = (Tanh.value(end), libm::asinh(end) / 2.0);
    let improve = |t: f64| libm::acosh(((end + t) / (height + Tanh.value(t))).max(1.0).sqrt());
    improve(improve(guess))
}
