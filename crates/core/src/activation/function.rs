//! What each nonlinearity other than Relu provides, and the defaults for an increasing one.

use super::sample::Sample;
use super::{Line, Piece};
use crate::{Interval, Rational, exact};

/// The methods mean what those of [`super::Activation`] do.
pub(super) trait Function: Copy {
    /// The value and slope at `z`. At an infinite `z`, the value is the limit.
    fn sample(self, z: f64) -> Sample;

    /// `near` lies in `range`, which is bounded and in the domain.
    fn relax(self, range: Interval, near: f64) -> [Line; 2];

    /// Holds every value.
    fn codomain(self) -> Interval {
        Interval::ALL
    }

    /// An argument and its value, both exact.
    fn anchor(self) -> Option<[f64; 2]> {
        Some([0.0, 0.0])
    }

    fn value(self, z: f64) -> f64 {
        self.sample(z).value
    }

    fn exact(self, z: &Rational) -> Option<Rational> {
        let [argument, value] = self.anchor()?.map(exact::from_float);
        value.filter(|_| argument.as_ref() == Some(z))
    }

    fn in_domain(self, _: Interval) -> bool {
        true
    }

    /// `range` is in the domain. The default is for an increasing function.
    fn interval(self, range: Interval) -> Interval {
        let mut values = self.at_ends(range);
        if let Some([argument, value]) = self.anchor() {
            if range.lower >= argument {
                values.lower = values.lower.max(value);
            }
            if range.upper <= argument {
                values.upper = values.upper.min(value);
            }
        }
        values
    }

    fn piece(self, _: Interval) -> Piece {
        Piece::Curved
    }

    fn split_point(self, range: Interval) -> f64 {
        well_inside(0.0, range)
    }

    fn slopes(self, _: Interval) -> Option<Interval> {
        None
    }

    fn is_strictly_increasing(self) -> bool {
        false
    }

    /// The slopes on `range`, if they are monotone on each side of zero.
    fn slopes_at_ends_and_zero(self, range: Interval) -> Interval {
        let at = |z: f64| Interval::point(self.sample(z).slope);
        at(range.lower).hull(at(range.upper)).hull(at(0f64.max(range.lower).min(range.upper)))
    }

    /// Encloses the values at both ends of `range`.
    fn at_ends(self, range: Interval) -> Interval {
        let mut values = self.sample(range.lower).enclosure();
        if range.upper != range.lower {
            values = values.hull(self.sample(range.upper).enclosure());
        }
        values.intersect(self.codomain())
    }
}

/// `point`, or the middle if a split at `point` would take only a sliver off `range`.
pub(super) fn well_inside(point: f64, range: Interval) -> f64 {
    let middle = range.middle();
    if (point - middle).abs() < 0.8 * (range.upper - middle) { point } else { middle }
}

/// The horizontal lines at the ends of `values`.
pub(super) fn flat(values: Interval) -> [Line; 2] {
    [values.lower, values.upper].map(|intercept| Line { slope: 0.0, intercept })
}
