//! Sums of floats that stay exact where they can, and weights as whole multiples of one unit.

use nnprove_core::Interval;

/// Weights that are not whole multiples of a unit are rounded to this many bits in all.
const ROUNDED_BITS: i32 = 40;

/// A running sum, and the sum of all its rounding errors.
#[derive(Clone, Copy, Default)]
pub(super) struct Total {
    sum: f64,
    error: f64,
}

/// A product, and a bound on its rounding error that is zero in the usual exact cases.
#[inline(always)]
pub(super) fn multiply(a: f64, b: f64) -> (f64, f64) {
    let is_short = |x: f64| f64::from(x as f32) == x;
    let is_exact =
        b.abs() == 1.0 || is_short(a) & is_short(b) | (a.abs() == 1.0) | (a == 0.0) | (b == 0.0);
    (a * b, if is_exact { 0.0 } else { (a * b).abs() * f64::EPSILON + f64::MIN_POSITIVE })
}

impl Total {
    #[inline(always)]
    pub fn add(&mut self, (term, error): (f64, f64)) {
        let sum = self.sum + term;
        let part = sum - self.sum;
        self.error += ((self.sum - (sum - part)) + (term - part)).abs() + error;
        self.sum = sum;
    }

    #[inline]
    pub fn add_interval(&mut self, term: Interval) {
        self.add(centred(term));
    }

    /// Twice the error also covers the rounding of the error itself.
    pub fn enclosure(self) -> Interval {
        match (self.sum + self.error).is_finite() {
            true => Interval::point(self.sum) + Interval::new(-2.0 * self.error, 2.0 * self.error),
            false => Interval::ALL,
        }
    }
}

/// A centre and a radius.
#[inline]
pub(super) fn centred(range: Interval) -> (f64, f64) {
    match range.lower == range.upper {
        true => (range.lower, 0.0),
        false => (range.middle(), range.radius_about(range.middle())),
    }
}

/// Weights as whole multiples of a positive unit.
pub(super) struct Multiples {
    pub counts: Vec<i64>,
    pub unit: f64,
    /// Whether no count was rounded. A rounded one is off by at most a half.
    pub are_exact: bool,
}

impl Multiples {
    /// `None` if the weights are of an extreme size. None of them may be zero.
    pub fn of(weights: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let total: f64 = weights.clone().map(f64::abs).sum();
        if !weights.clone().all(|weight| (1e-250..1e250).contains(&weight.abs())) {
            return None;
        }
        // The remainder of two floats is exact, so Euclid's algorithm works on them.
        let mut unit = 0.0;
        for mut weight in weights.clone().map(f64::abs) {
            while weight != unit && weight != 0.0 {
                (unit, weight) = (weight, unit % weight);
            }
            if total > unit * 2f64.powi(48) {
                break;
            }
        }
        let are_exact = total <= unit * 2f64.powi(48);
        if !are_exact {
            unit = 2f64.powi(total.log2() as i32 - ROUNDED_BITS);
        }
        let count =
            |weight: f64| if are_exact { weight / unit } else { (weight / unit).round() } as i64;
        Some(Self { counts: weights.map(count).collect(), unit, are_exact })
    }
}
