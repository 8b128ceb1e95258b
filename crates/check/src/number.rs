//! The checker's numbers: fixed-point integers that always round down, or else exact rationals.

use dashu_int::IBig;
use nnprove_core::{Rational, exact};

use crate::span::Dyadic;

/// Each operation gives a result at or below the true one, by less than [`Number::unit`]. `None` is
/// an overflow, or an operand that is not finite.
pub(crate) trait Number: Clone + Ord {
    const ZERO: Self;
    const IS_EXACT: bool;

    fn unit() -> Rational;
    fn below(value: &Rational) -> Option<Self>;
    fn value(&self) -> Rational;
    fn times(&self, factor: f64) -> Option<Self>;
    /// A float at or below it, which may be infinite.
    fn float(&self) -> f64;
    /// These two are exact.
    fn plus(&self, other: &Self) -> Option<Self>;
    fn negated(&self) -> Option<Self>;
}

/// A multiple of `2^-POINT`. That is far finer than the rounding for which the engines pay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fixed(i128);

const POINT: usize = 96;

impl Number for Fixed {
    const ZERO: Self = Self(0);
    const IS_EXACT: bool = false;

    fn unit() -> Rational {
        Self(1).value()
    }

    fn below(value: &Rational) -> Option<Self> {
        (value * Rational::from(IBig::ONE << POINT)).floor().try_into().ok().map(Self)
    }

    fn value(&self) -> Rational {
        Rational::from_parts(self.0.into(), (1u128 << POINT).into())
    }

    fn float(&self) -> f64 {
        Dyadic::new(self.0, -(POINT as i64)).float().expect("it is below 2^32")
    }

    #[inline]
    fn times(&self, factor: f64) -> Option<Self> {
        // Most weights are whole multiples of `2^-60`, which need no shift of their own.
        let (scaled, top) = (factor * (1u64 << 60) as f64, (self.0 >> 60) as i64);
        let whole = scaled as i64;
        if whole as f64 == scaled && whole != i64::MAX && i128::from(top) == self.0 >> 60 {
            let times = |part: i64| i128::from(part) * i128::from(whole);
            return Some(Self(times(top) + (times(self.0 as i64 & ((1 << 60) - 1)) >> 60)));
        }
        // The factor is `mantissa / 2^shift`, and the product `(high * 2^64 + low) / 2^shift`.
        let bits = factor.to_bits();
        let exponent = (bits >> 52 & 0x7ff) as u32;
        let size = (bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52) as i64;
        let mantissa = i128::from(if bits >> 63 == 1 { -size } else { size });
        let shift = 1075u32.checked_sub(exponent.max(1))?;
        let (high, low) =
            (i128::from((self.0 >> 64) as i64) * mantissa, i128::from(self.0 as u64) * mantissa);
        if shift >= 64 {
            return Some(Self((high + (low >> 64)) >> (shift - 64).min(127)));
        }
        let raised = high << (64 - shift);
        (raised >> (64 - shift) == high).then_some(raised)?.checked_add(low >> shift).map(Self)
    }

    #[inline]
    fn plus(&self, other: &Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    #[inline]
    fn negated(&self) -> Option<Self> {
        self.0.checked_neg().map(Self)
    }
}

impl Number for Rational {
    const ZERO: Self = Self::ZERO;
    const IS_EXACT: bool = true;

    fn unit() -> Rational {
        Self::ZERO
    }

    fn below(value: &Rational) -> Option<Self> {
        Some(value.clone())
    }

    fn value(&self) -> Rational {
        self.clone()
    }

    fn float(&self) -> f64 {
        exact::enclose(self).0
    }

    fn times(&self, factor: f64) -> Option<Self> {
        Some(self * exact::from_float(factor)?)
    }

    fn plus(&self, other: &Self) -> Option<Self> {
        Some(self + other)
    }

    fn negated(&self) -> Option<Self> {
        Some(-self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_the_exact_one_rounded_down_or_an_overflow() {
        let (mut rng, mut fitting) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..20_000 {
            let number = Fixed(rng.i128(..) >> rng.u32(..127));
            let factor = match round % 6 {
                4 => f64::from(rng.f32() - 0.5) * 2f64.powi(rng.i32(-45..6)),
                5 => [8.0, -8.0, 8f64.next_down(), 0.0][rng.usize(..4)],
                0 => f64::from_bits(rng.u64(..)),
                1 => f64::from_bits(rng.u64(..1 << 53)),
                _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-70..70)),
            };
            let exact = number.value().times(factor).and_then(|exact| Fixed::below(&exact));
            let found = number.times(factor);
            assert!(found.is_none() || found == exact, "{number:?} {factor:e}");
            fitting += usize::from(found.is_some());
        }
        assert!(fitting > 14_000, "{fitting}");
    }
}
