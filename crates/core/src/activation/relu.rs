//! `max(z, 0)`.

use super::{Line, Piece};
use crate::{Interval, Rational};

#[inline(always)]
pub(super) fn value(z: f64) -> f64 {
    // Unlike `f64::max`, this lets a NaN through.
    if z < 0.0 { 0.0 } else { z }
}

#[inline(always)]
pub(super) fn derivative(z: f64) -> f64 {
    if z > 0.0 { 1.0 } else { 0.0 }
}

pub(super) fn exact(z: &Rational) -> Rational {
    z.clone().max(Rational::ZERO)
}

#[inline(always)]
pub(super) fn interval(range: Interval) -> Interval {
    Interval::new(value(range.lower), value(range.upper))
}

#[inline(always)]
pub(super) fn piece(range: Interval) -> Piece {
    if range.upper <= 0.0 {
        Piece::Zero
    } else if range.lower >= 0.0 {
        Piece::Identity
    } else {
        Piece::Curved
    }
}

#[inline(always)]
pub(super) fn relax(range: Interval, near: Option<f64>) -> [Line; 2] {
    let Interval { lower, upper } = range;
    // Slope 0 leaves less area when `upper < -lower`. It also stops substitution from reaching
    // further relaxations, so it is the better choice a little beyond that.
    let below = Line { slope: derivative(near.unwrap_or(1.25 * lower + upper)), intercept: 0.0 };
    // The function is convex, so a line of any slope is above it if it is at both ends.
    // Each product has at most two roundings.
    let slope = upper / (upper - lower);
    let at_ends = (-slope * lower).max((1.0 - slope) * upper);
    let intercept = at_ends * (1.0 + 4.0 * f64::EPSILON) + f64::MIN_POSITIVE;
    match piece(range) {
        Piece::Zero => [Line::default(); 2],
        Piece::Identity => [Line { slope: 1.0, intercept: 0.0 }; 2],
        Piece::Curved => [below, Line { slope, intercept }],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::from_float;

    #[test]
    fn the_lines_enclose_the_function_exactly() {
        let real = |value: f64| from_float(value).unwrap();
        let mut rng = fastrand::Rng::with_seed(3);
        for round in 0..10_000 {
            let spread = [1, 40, 1000][round % 3];
            let mut draw = || (1.0 + rng.f64()) * 2f64.powi(rng.i32(-spread..=spread));
            let range = Interval::new(-draw(), draw());
            let lines = relax(range, [None, Some(-1.0)][round % 2]);
            for z in [range.lower, 0.0, range.upper].map(real) {
                let [below, above] = lines.map(|line| real(line.slope) * &z + real(line.intercept));
                assert!(below <= exact(&z) && exact(&z) <= above, "{range:?}");
            }
        }
    }
}
