//! A function's value and slope at one point, with error bounds, and the intercepts that follow.

use crate::Interval;

/// The relative error allowed for a few calls to `libm` and roundings that do not cancel: at least
/// 64 units in the last place, where each call is good to about one.
pub(super) const RELATIVE_ERROR: f64 = 64.0 * f64::EPSILON;

/// Covers a result that underflows and is then scaled by a function's parameter.
pub(super) const ABSOLUTE_ERROR: f64 = 1e-300;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub z: f64,
    pub value: f64,
    pub slope: f64,
    pub value_error: f64,
    pub slope_error: f64,
}

impl Sample {
    /// A value and a slope that were computed without cancellation.
    #[inline]
    pub fn new(z: f64, value: f64, slope: f64) -> Self {
        let error = |x: f64| x.abs() * RELATIVE_ERROR + ABSOLUTE_ERROR;
        Self { z, value, slope, value_error: error(value), slope_error: error(slope) }
    }

    #[inline]
    pub fn exact(z: f64, value: f64, slope: f64) -> Self {
        Self { z, value, slope, value_error: 0.0, slope_error: 0.0 }
    }

    /// The sample of `-f`.
    #[inline]
    pub fn negated(self) -> Self {
        Self { value: -self.value, slope: -self.slope, ..self }
    }

    /// The sample of `-f(-z)`.
    #[inline]
    pub fn rotated(self) -> Self {
        Self { z: -self.z, value: -self.value, ..self }
    }

    #[inline]
    pub fn enclosure(self) -> Interval {
        match self.value {
            f64::INFINITY => Interval::new(f64::MAX / 2.0, f64::INFINITY),
            f64::NEG_INFINITY => Interval::new(f64::NEG_INFINITY, f64::MIN / 2.0),
            value => Interval::new(value - self.value_error, value + self.value_error),
        }
    }

    /// The slope of the chord to `other`, as computed.
    #[inline]
    pub fn chord(self, other: Self) -> f64 {
        (other.value - self.value) / (other.z - self.z)
    }

    /// An intercept that puts a line of `slope` at or below the function at this point.
    #[inline]
    pub fn intercept(self, slope: f64) -> f64 {
        self.lowered(slope, self.value_error)
    }

    /// An intercept that puts a line of `slope` at or below the function from `start` to `end`,
    /// where it is convex and which includes this point. It lies above its true tangent there.
    #[inline]
    pub fn convex_intercept(self, slope: f64, start: f64, end: f64) -> f64 {
        let excess = self.slope - slope;
        let leftwards = (excess + self.slope_error) * (start - self.z);
        let rightwards = (excess - self.slope_error) * (end - self.z);
        self.lowered(slope, self.value_error - least(least(leftwards, rightwards), 0.0))
    }

    #[inline]
    fn lowered(self, slope: f64, slack: f64) -> f64 {
        let product = slope * self.z;
        let rounding = 4.0 * f64::EPSILON * (self.value.abs() + product.abs() + slack);
        (self.value - product) - (slack + rounding + ABSOLUTE_ERROR)
    }
}

/// Unlike `f64::min`, this lets a NaN through.
#[inline]
pub(super) fn least(a: f64, b: f64) -> f64 {
    if a < b || a.is_nan() { a } else { b }
}
