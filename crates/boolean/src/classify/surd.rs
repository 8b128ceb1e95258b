//! Sums of rational multiples of square roots, which is what batch norms make of rationals.

use dashu_base::{BitTest, SquareRoot};
use nnprove_core::{Interval, Rational, exact};

/// `Σ factor * sqrt(radicand)`, as pairs of a radicand and a factor. No two radicands are a square
/// apart, so it is zero only if every factor is.
#[derive(Clone, Debug, Default)]
pub(super) struct Surd(pub Vec<(Rational, Rational)>);

/// `sqrt(own / other)`, if that is rational.
pub(super) fn root_ratio(own: &Rational, other: &Rational) -> Option<Rational> {
    if own == other {
        return Some(Rational::ONE);
    }
    let (numerator, denominator) = (own / other).into_parts();
    let [above, below] = [numerator.into_parts().1, denominator]
        .map(|whole| Some(whole.sqrt()).filter(|root| root.sqr() == whole));
    Some(Rational::from_parts(above?.into(), below?))
}

impl Surd {
    pub fn add(&mut self, radicand: &Rational, factor: Rational) {
        match self.0.iter_mut().find_map(|(known, sum)| Some((root_ratio(radicand, known)?, sum))) {
            Some((ratio, sum)) => *sum += factor * ratio,
            None => self.0.push((radicand.clone(), factor)),
        }
    }

    /// -1, 0 or 1.
    pub fn sign(&self) -> i8 {
        let rounded = self.0.iter().fold(Interval::ZERO, |sum, (radicand, factor)| {
            let square = Interval::enclosing(radicand);
            let root =
                Interval::new(square.lower.sqrt().next_down(), square.upper.sqrt().next_up());
            sum + root * Interval::enclosing(factor)
        });
        if rounded.lower > 0.0 || rounded.upper < 0.0 || self.0.iter().all(|term| term.1.is_zero())
        {
            return i8::from(rounded.lower > 0.0) - i8::from(rounded.upper < 0.0);
        }
        (7..).find_map(|doublings| self.sign_to(1 << doublings)).expect("it is not zero")
    }

    /// The sign, if roots with this many more bits show it.
    fn sign_to(&self, bits: usize) -> Option<i8> {
        let (mut sum, mut error) = (Rational::ZERO, Rational::ZERO);
        for (radicand, factor) in &self.0 {
            let whole = radicand.numerator().clone().into_parts().1 * radicand.denominator();
            let unit = factor / Rational::from(radicand.denominator() << bits);
            sum += &unit * Rational::from((whole << (2 * bits)).sqrt());
            error += unit.clone().max(-unit);
        }
        (sum > error || sum < -&error).then(|| if sum > error { 1 } else { -1 })
    }
}

/// Roughly the binary logarithm of `factor * sqrt(radicand)`, and whatever its size.
pub(super) fn size(radicand: &Rational, factor: &Rational) -> f64 {
    let logarithm = |value: &Rational| match exact::nearest(value).abs() {
        float if float.is_normal() => float.log2(),
        _ => value.numerator().bit_len() as f64 - value.denominator().bit_len() as f64,
    };
    logarithm(factor) + 0.5 * logarithm(radicand)
}
