//! Enclosures of reals, between two integers that are each scaled by a power of two.

use std::ops::{Add, Mul, Neg, Sub};

/// The bits of a mantissa. A float has 53.
const BITS: i64 = 62;

/// `mantissa * 2^exponent`. Each operation rounds down.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dyadic {
    mantissa: i128,
    exponent: i64,
}

impl Dyadic {
    /// The mantissa gets exactly [`BITS`] bits, and zero the lowest exponent of all.
    pub fn new(mantissa: i128, exponent: i64) -> Self {
        let excess = 128 - i64::from(mantissa.unsigned_abs().leading_zeros()) - BITS;
        match mantissa {
            0 => Self { mantissa, exponent: i64::MIN / 4 },
            _ if excess > 0 => Self { mantissa: mantissa >> excess, exponent: exponent + excess },
            _ => Self { mantissa: mantissa << -excess, exponent: exponent + excess },
        }
    }

    fn negated(self) -> Self {
        Self { mantissa: -self.mantissa, ..self }
    }

    fn plus(self, other: Self) -> Self {
        let (a, b) = if self.exponent >= other.exponent { (self, other) } else { (other, self) };
        let gap = (a.exponent - b.exponent).min(127);
        Self::new((a.mantissa << BITS) + (b.mantissa << BITS >> gap), a.exponent - BITS)
    }

    fn times(self, other: Self) -> Self {
        Self::new(self.mantissa * other.mantissa, self.exponent + other.exponent)
    }

    fn least(self, other: Self) -> Self {
        if self.plus(other.negated()).mantissa < 0 { self } else { other }
    }

    /// A float at or below it, or `None` if it is too large for one.
    pub fn float(self) -> Option<f64> {
        let exponent = (self.exponent + BITS - 53).max(-1074);
        let mantissa = self.mantissa >> (exponent - self.exponent).min(127);
        let unit = match exponent {
            971.. => return None,
            -1022.. => ((exponent + 1023) as u64) << 52,
            _ => 1 << (exponent + 1074),
        };
        // Both factors and their product are floats, so nothing is rounded.
        Some(mantissa as f64 * f64::from_bits(unit))
    }
}

/// A number at or below a real, and one at or below its negation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span([Dyadic; 2]);

impl Span {
    pub fn whole(value: i32) -> Self {
        Self([value, -value].map(|end| Dyadic::new(end.into(), 0)))
    }

    pub fn pi() -> Self {
        const DIGITS: i128 = 0x3243_f6a8_885a_308d;
        Self([DIGITS, -DIGITS - 1].map(|end| Dyadic::new(end, -60)))
    }

    /// `None` unless it is finite.
    pub fn of(value: f64) -> Option<Self> {
        let (bits, sign) = (value.to_bits(), if value < 0.0 { -1 } else { 1 });
        let exponent = (bits >> 52 & 0x7ff) as i64;
        let size = i128::from(bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52);
        let own = Dyadic::new(sign * size, exponent.max(1) - 1075);
        value.is_finite().then_some(Self([own, own.negated()]))
    }

    pub fn lower(self) -> Option<f64> {
        self.0[0].float()
    }

    pub fn is_non_negative(self) -> bool {
        self.0[0].mantissa >= 0
    }

    /// Holds both.
    pub fn hull(self, other: Self) -> Self {
        Self([0, 1].map(|side| self.0[side].least(other.0[side])))
    }

    /// `None` if it may be zero.
    pub fn reciprocal(self) -> Option<Self> {
        let of = |sign: i128, end: Dyadic| {
            let quotient =
                ((sign * end.mantissa.signum()) << (2 * BITS)).div_euclid(end.mantissa.abs());
            Dyadic::new(quotient, -2 * BITS - end.exponent)
        };
        let [lower, negated_upper] = self.0;
        (lower.mantissa > 0 || negated_upper.mantissa > 0)
            .then(|| Self([of(-1, negated_upper), of(-1, lower)]))
    }
}

impl Neg for Span {
    type Output = Self;
    fn neg(self) -> Self {
        Self([self.0[1], self.0[0]])
    }
}

impl Add for Span {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self([0, 1].map(|side| self.0[side].plus(other.0[side])))
    }
}

impl Sub for Span {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Span {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        let ([a, b], [c, d]) = (self.0, other.0);
        if self.is_non_negative() && other.is_non_negative() {
            return Self([a.times(c), b.times(d.negated())]);
        }
        let corners = [(a, c), (a, d.negated()), (b.negated(), c), (b, d)];
        Self([false, true].map(|negates| {
            let [p, q, r, s] = corners.map(|(x, y)| x.times(if negates { y.negated() } else { y }));
            p.least(q).least(r.least(s))
        }))
    }
}

#[cfg(test)]
mod tests {
    use nnprove_core::{Rational, exact};

    use super::*;

    fn value(own: Dyadic) -> Rational {
        let exponent = if own.mantissa == 0 { 0 } else { own.exponent as isize };
        let power = Rational::from(dashu_int::IBig::ONE << exponent.unsigned_abs());
        let mantissa = Rational::from(own.mantissa);
        if exponent < 0 { mantissa / power } else { mantissa * power }
    }

    #[test]
    fn every_operation_encloses_the_exact_result_closely() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..5000 {
            let [x, y, z] = [(); 3].map(|()| match round % 3 {
                0 => f64::from_bits(rng.u64(..0x7fe << 52) | u64::from(rng.bool()) << 63),
                1 => f64::from(rng.i32(-3..4)),
                _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-70..70)),
            });
            let [a, b, c] = [x, y, z].map(|own| Span::of(own).unwrap());
            let [p, q, r] = [x, y, z].map(|own| exact::from_float(own).unwrap());
            let mut pairs =
                vec![(a - b, &p - &q), (a * b * c, &p * &q * &r), ((a + b) * c, (&p + &q) * &r)];
            pairs.extend((a * b).reciprocal().map(|own| (own, Rational::ONE / (&p * &q))));
            for (span, truth) in pairs {
                let (lower, upper) = (value(span.0[0]), -value(span.0[1]));
                assert!(lower <= truth && truth <= upper, "{x:e} {y:e} {z:e}");
                assert!(
                    (&upper - &lower) * Rational::from(1u64 << 57) <= truth.clone().max(-&truth)
                );
                let float = exact::enclose(&lower).0;
                assert!(span.lower().map_or(float.abs() > 1e307, |own| own == float), "{span:?}");
            }
            assert_eq!(a.hull(b).reciprocal().is_some(), x.min(y) > 0.0 || x.max(y) < 0.0);
        }
    }
}
