//! Affine forms whose coefficients are integers of any length, counted in a fixed unit.
//!
//! Every operation here keeps the real value within `radius` units of the form.

use dashu_base::BitTest;
use dashu_int::IBig;

use crate::{Interval, Rational};

/// `centre + Σ generators[i] * e[i] ± radius`, in units. Each `e[i]` lies between -1 and 1, and
/// is the same in all the forms of one evaluation.
#[derive(Clone, Debug, Default)]
pub struct Form {
    pub(super) centre: IBig,
    /// Those beyond the end are zero.
    pub(super) generators: Box<[IBig]>,
    /// Zero, or at least 1 so that nothing underflows. It may be infinite.
    pub(super) radius: f64,
}

/// Raises a radius above the rounding of the few hundred steps that may have computed it.
pub(super) fn up(radius: f64) -> f64 {
    if radius.is_nan() { f64::INFINITY } else { radius * (1.0 + 1e-13) }
}

/// `number * 2^exponent` rounded down, and the error of that: 0 or 1.
pub(super) fn shifted(number: IBig, exponent: isize) -> (IBig, f64) {
    let places = exponent.unsigned_abs();
    if exponent >= 0 {
        return (number << places, 0.0);
    }
    let is_inexact = number.trailing_zeros().is_some_and(|zeros| zeros < places);
    (number >> places, f64::from(is_inexact))
}

/// A finite float's absolute value, as an integer times a power of two.
#[inline]
pub(super) fn decompose(value: f64) -> (u64, isize) {
    let (fraction, exponent) = (value.to_bits() & ((1 << 52) - 1), value.abs().to_bits() >> 52);
    if exponent == 0 { (fraction, -1074) } else { (fraction | 1 << 52, exponent as isize - 1075) }
}

fn size(number: &IBig) -> f64 {
    number.to_f64().value().abs()
}

impl Form {
    /// A finite float, in units of `2^-bits`.
    pub(super) fn of_float(value: f64, bits: usize) -> Self {
        let (mantissa, exponent) = decompose(value);
        let (size, radius) = shifted(mantissa.into(), exponent + bits as isize);
        Self { centre: if value < 0.0 { -size } else { size }, radius, ..Self::default() }
    }

    pub(super) fn of_rational(value: &Rational, bits: usize) -> Self {
        let (scaled, divisor) =
            (value.numerator() << bits, IBig::from(value.denominator().clone()));
        let centre = &scaled / &divisor;
        Self { radius: f64::from(&centre * divisor != scaled), centre, ..Self::default() }
    }

    pub(super) fn is_zero(&self) -> bool {
        self.radius == 0.0 && self.centre.is_zero() && self.generators.is_empty()
    }

    /// The centre, then the generators.
    pub(super) fn terms(&self) -> impl Iterator<Item = &IBig> {
        std::iter::once(&self.centre).chain(&self.generators)
    }

    /// The furthest that the value can be from the centre, in units.
    pub(super) fn reach(&self) -> f64 {
        up(self.generators.iter().fold(self.radius, |sum, generator| sum + size(generator)))
    }

    /// Encloses the value, in units.
    pub(super) fn units(&self) -> Interval {
        let near = self.centre.to_f64().value();
        let centre = if near == 0.0 {
            Interval::ZERO
        } else {
            Interval::new(near.next_down(), near.next_up())
        };
        let reach = self.reach();
        centre + Interval::new(-reach, reach)
    }

    /// Roughly the memory that it takes.
    pub(super) fn bytes(&self) -> usize {
        let heap = |term: &IBig| if term.bit_len() > 128 { 32 + term.bit_len() / 8 } else { 0 };
        size_of::<Self>() + size_of_val(&*self.generators) + self.terms().map(heap).sum::<usize>()
    }

    fn zip_generators(&self, other: &Self, join: impl Fn(&IBig, &IBig) -> IBig) -> Box<[IBig]> {
        let (a, b, zero) = (&self.generators, &other.generators, &IBig::ZERO);
        let joined = |i| join(a.get(i).unwrap_or(zero), b.get(i).unwrap_or(zero));
        (0..a.len().max(b.len())).map(joined).collect()
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        let generators = self.zip_generators(other, |a, b| a + b);
        let radius = up(self.radius + other.radius);
        Self { centre: &self.centre + &other.centre, generators, radius }
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        let generators = self.zip_generators(other, |a, b| a - b);
        let radius = up(self.radius + other.radius);
        Self { centre: &self.centre - &other.centre, generators, radius }
    }

    /// The product, in units of `2^-bits`. What is not linear in the generators joins the radius.
    pub(super) fn times(&self, other: &Self, bits: usize) -> Self {
        if self.is_zero() || other.is_zero() {
            return Self::default();
        }
        let (a, b, unit) = (&self.centre, &other.centre, power_of_two(-(bits as isize)));
        let generators = self.zip_generators(other, |of_a, of_b| (of_a * b + of_b * a) >> bits);
        let rest = unit * size(a) * other.radius
            + unit * size(b) * self.radius
            + unit * self.reach() * other.reach();
        let radius = up(rest + (1 + generators.len()) as f64);
        Self { centre: (a * b) >> bits, generators, radius }
    }
}

/// Exact, for the exponent of a normal float.
pub(super) fn power_of_two(exponent: isize) -> f64 {
    debug_assert!((-1022..=1023).contains(&exponent));
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
