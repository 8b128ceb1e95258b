//! Closed intervals of `f64` with outward rounding.

use std::ops::{Add, Div, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};

use crate::exact::{self, Rational};

/// A set of reals between two floats. An infinite end means that there is no bound on that side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// At or below every member. Never NaN or positive infinity.
    pub lower: f64,
    /// At or above every member. Never NaN or negative infinity.
    pub upper: f64,
}

impl Interval {
    /// Zero alone.
    pub const ZERO: Self = Self::point(0.0);
    /// Every real.
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    /// Zero and every real above it.
    pub const NON_NEGATIVE: Self = Self::new(0.0, f64::INFINITY);

    /// The reals from `lower` to `upper`.
    pub const fn new(lower: f64, upper: f64) -> Self {
        Self { lower, upper }
    }

    /// One finite value.
    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The narrowest interval that holds `value`.
    pub fn enclosing(value: &Rational) -> Self {
        let (lower, upper) = exact::enclose(value);
        Self::new(lower, upper)
    }

    /// The largest absolute value of a member.
    #[inline]
    pub fn magnitude(self) -> f64 {
        if -self.lower > self.upper { -self.lower } else { self.upper }
    }

    /// A value near the middle.
    #[inline]
    pub fn middle(self) -> f64 {
        0.5 * self.lower + 0.5 * self.upper
    }

    /// The distance between the ends, rounded to nearest.
    #[inline]
    pub fn width(self) -> f64 {
        self.upper - self.lower
    }

    /// An upper bound on the distance from `centre` to any member.
    pub fn radius_about(self, centre: f64) -> f64 {
        (self - Self::point(centre)).magnitude()
    }

    /// Whether both ends are finite.
    #[inline]
    pub fn is_bounded(self) -> bool {
        self.lower.is_finite() && self.upper.is_finite()
    }

    /// The smallest interval that holds both.
    #[inline]
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.lower.min(other.lower), self.upper.max(other.upper))
    }

    /// The common part. Its ends are reversed when there is none.
    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self::new(self.lower.max(other.lower), self.upper.min(other.upper))
    }

    /// Encloses a sum of products, paying for the rounding once instead of at every step.
    pub fn dot(pairs: impl Iterator<Item = (Self, Self)>) -> Self {
        let (mut sum, mut size, mut count) = (Self::ZERO, Self::ZERO, 0.0);
        let mut is_exact = true;
        for (a, b) in pairs {
            let product = rounded_product(a, b);
            is_exact = is_exact
                && (a == Self::ZERO || b == Self::ZERO || is_product(a, b, product))
                && sum + product == Self::point(sum.lower + product.lower);
            sum = Self::new(sum.lower + product.lower, sum.upper + product.upper);
            size = Self::new(size.lower + product.lower.abs(), size.upper + product.upper.abs());
            count += f64::from(a != Self::ZERO && b != Self::ZERO);
        }
        if is_exact {
            return sum;
        }
        // `EPSILON` is twice the unit roundoff, which also covers the rounding of these lines.
        let slack = |size: f64| (count + 2.0) * f64::EPSILON * size + f64::MIN_POSITIVE;
        Self::ALL.intersect(Self::new(sum.lower - slack(size.lower), sum.upper + slack(size.upper)))
    }
}

/// The extreme products of the ends, rounded to nearest. Zero times an infinite end is zero.
#[inline]
fn rounded_product(a: Interval, b: Interval) -> Interval {
    let times = |x: f64, y: f64| if x == 0.0 || y == 0.0 { 0.0 } else { x * y };
    let scaled = |y: f64| {
        let (p, q) = (times(a.lower, y), times(a.upper, y));
        if y < 0.0 { Interval::new(q, p) } else { Interval::new(p, q) }
    };
    if b.lower == b.upper { scaled(b.lower) } else { scaled(b.lower).hull(scaled(b.upper)) }
}

/// `a + b` rounded down. The two-sum recovers the rounding error, so an exact sum stays exact.
#[inline]
fn add_down(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let b_part = sum - a;
    let error = (a - (sum - b_part)) + (b - b_part);
    if error >= 0.0 && error.is_finite() { sum } else { sum.next_down() }
}

/// Whether all three are points, and the third is exactly the product of the others.
#[inline]
fn is_product(a: Interval, b: Interval, product: Interval) -> bool {
    // Below this size, the error of a product may underflow.
    [a, b, product].iter().all(|x| x.lower == x.upper)
        && product.lower.abs() > 1e-280
        && a.lower.mul_add(b.lower, -product.lower) == 0.0
}

impl Neg for Interval {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self::new(-self.upper, -self.lower)
    }
}

impl Add for Interval {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self::new(add_down(self.lower, other.lower), -add_down(-self.upper, -other.upper))
    }
}

impl Sub for Interval {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;
    #[inline]
    fn mul(self, other: Self) -> Self {
        let product = rounded_product(self, other);
        let is_trivial = |x: Self| x.lower == x.upper && (x.lower == 0.0 || x.lower.abs() == 1.0);
        if is_trivial(self) || is_trivial(other) || is_product(self, other, product) {
            return product;
        }
        Self::new(product.lower.next_down(), product.upper.next_up())
    }
}

impl Div for Interval {
    type Output = Self;
    fn div(self, divisor: Self) -> Self {
        if divisor.lower <= 0.0 && divisor.upper >= 0.0 {
            return Self::ALL;
        }
        let quotient = Self::point(self.lower / divisor.lower);
        if is_product(quotient, divisor, self) {
            return quotient;
        }
        let reciprocal =
            Self::new((1.0 / divisor.upper).next_down(), (1.0 / divisor.lower).next_up());
        Mul::mul(self, reciprocal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exact::from_float;

    fn holds(interval: Interval, value: &Rational) -> bool {
        from_float(interval.lower).map_or(interval.lower < 0.0, |end| end <= *value)
            && from_float(interval.upper).map_or(interval.upper > 0.0, |end| end >= *value)
    }

    /// An interval and one member, of any scale from underflow to overflow.
    fn sample(rng: &mut fastrand::Rng, spread: i32) -> (Interval, Rational) {
        let mut draw = || match rng.u8(..10) {
            0 => 0.0,
            1 => -1.0,
            _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-spread..=spread)),
        };
        let (member, other) = (draw(), draw());
        let interval = match rng.u8(..6) {
            0 => Interval::new(f64::NEG_INFINITY, member),
            1 | 2 => Interval::point(member).hull(Interval::point(other)),
            _ => Interval::point(member),
        };
        (interval, from_float(member).unwrap())
    }

    #[test]
    fn operations_hold_the_exact_result() {
        let mut rng = fastrand::Rng::with_seed(2);
        for round in 0..20_000 {
            let spread = [2, 60, 1023][round % 3];
            let ((a, x), (b, y)) = (sample(&mut rng, spread), sample(&mut rng, spread));
            assert!(holds(a + b, &(&x + &y)), "{a:?} + {b:?}");
            assert!(holds(a - b, &(&x - &y)), "{a:?} - {b:?}");
            assert!(holds(a * b, &(&x * &y)), "{a:?} * {b:?}");
            assert!(y.is_zero() || holds(a / b, &(&x / &y)), "{a:?} / {b:?}");
            let ((c, z), (d, w)) = (sample(&mut rng, spread), sample(&mut rng, spread));
            let dot = Interval::dot([(a, b), (c, d), (-a, d)].into_iter());
            assert!(holds(dot, &(&x * &y + z * &w - x * w)), "{a:?} {b:?} {c:?} {d:?}");
        }
    }

    #[test]
    fn exact_sums_stay_points() {
        assert_eq!(Interval::point(0.5) + Interval::point(0.25), Interval::point(0.75));
        let pairs =
            [(3.0, 0.5), (0.75, -2.0)].map(|(a, b)| (Interval::point(a), Interval::point(b)));
        assert_eq!(Interval::dot(pairs.into_iter()), Interval::ZERO);
        assert_eq!(Interval::ALL * Interval::ZERO, Interval::ZERO);
    }
}
