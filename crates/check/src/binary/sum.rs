//! Exact linear functions of bits. Batch norms put square roots into their coefficients.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use dashu_base::{SquareRoot, UnsignedAbs};
use nnprove_core::{Rational, exact};

use super::cnf::{FALSE, Literal, TRUE};
use super::{Derived, Obstacle};

/// With more, squaring would not bring [`Sum::sign_at_centre`] to an end.
const MOST_ROOTS: usize = 4;

pub(super) const MIXED_SCALES: Obstacle =
    Obstacle::Uncovered("a sum that mixes so many batch-norm scales or weights");

pub(super) fn real(value: f64) -> Derived<Rational> {
    exact::from_float(value).ok_or(Obstacle::Uncovered("a weight that is not finite"))
}

/// `Σ sqrt(radicand) * Σ weight * bit`, by radicand and bit. The constant is the weight of `TRUE`.
/// No weight is zero, no radicand is without one, and no radicand but 1 is a square.
#[derive(Clone, Debug, Default)]
pub(super) struct Sum(pub BTreeMap<Rational, BTreeMap<Literal, Rational>>);

impl Sum {
    /// `factor * sqrt(radicand)`, for a radicand that is not negative.
    pub fn root(radicand: Rational, factor: Rational) -> Self {
        let mut sum = Self::default();
        sum.add_terms(radicand, [(TRUE, factor)]);
        sum
    }

    pub fn constant(value: Rational) -> Self {
        Self::root(Rational::ONE, value)
    }

    /// The constant plus the weights of the literals that hold.
    pub fn of_bits(
        constant: Rational,
        terms: impl IntoIterator<Item = (Literal, Rational)>,
    ) -> Self {
        let mut sum = Self::constant(constant);
        for (literal, weight) in terms.into_iter().filter(|term| term.0 != FALSE) {
            match literal > 0 {
                true => sum.add_terms(Rational::ONE, [(literal, weight)]),
                false => sum.add_terms(Rational::ONE, [(-literal, -&weight), (TRUE, weight)]),
            }
        }
        sum
    }

    fn add_terms(
        &mut self,
        radicand: Rational,
        terms: impl IntoIterator<Item = (Literal, Rational)>,
    ) {
        let parts = [radicand.numerator().unsigned_abs(), radicand.denominator().clone()];
        let (radicand, factor) = match parts.map(|n| Some(n.sqrt()).filter(|own| own.sqr() == n)) {
            [Some(above), Some(below)] => {
                (Rational::ONE, Rational::from_parts(above.into(), below))
            }
            _ => (radicand, Rational::ONE),
        };
        let part = self.0.entry(radicand.clone()).or_default();
        for (bit, weight) in terms {
            let total = part.entry(bit).or_default();
            *total += weight * &factor;
            if total.is_zero() {
                part.remove(&bit);
            }
        }
        if part.is_empty() {
            self.0.remove(&radicand);
        }
    }

    /// Adds `sum` times the value of `factor` at the centre.
    fn add_scaled(&mut self, sum: &Self, factor: &Self) {
        for (radicand, scale) in factor.at_centre() {
            for (own, terms) in &sum.0 {
                self.add_terms(own * radicand, terms.iter().map(|(&bit, own)| (bit, own * scale)));
            }
        }
    }

    pub fn add_product(&mut self, a: &Self, b: &Self) -> Derived<()> {
        match (a.is_constant(), b.is_constant()) {
            (_, true) => self.add_scaled(a, b),
            (true, _) => self.add_scaled(b, a),
            _ => return Err(Obstacle::Uncovered("a product of computed values")),
        }
        if self.0.len() <= MOST_ROOTS { Ok(()) } else { Err(MIXED_SCALES) }
    }

    pub fn times(&self, other: &Self) -> Derived<Self> {
        let mut product = Self::default();
        product.add_product(self, other).map(|()| product)
    }

    pub fn plus(&self, other: &Self) -> Derived<Self> {
        let mut sum = self.clone();
        sum.add_product(other, &Self::constant(Rational::ONE)).map(|()| sum)
    }

    pub fn minus(&self, other: &Self) -> Derived<Self> {
        self.plus(&other.times(&Self::constant(Rational::NEG_ONE))?)
    }

    pub fn is_constant(&self) -> bool {
        self.0.values().all(|terms| terms.keys().all(|&bit| bit == TRUE))
    }

    /// The radicand and the factor of a constant that has one root at most.
    pub fn as_root(&self) -> Option<(Rational, Rational)> {
        let root = self.at_centre().next().map(|(own, factor)| (own.clone(), factor.clone()));
        (self.is_constant() && self.0.len() <= 1)
            .then(|| root.unwrap_or((Rational::ONE, Rational::ZERO)))
    }

    /// The radicands and factors of its value where all bits are false.
    fn at_centre(&self) -> impl Iterator<Item = (&Rational, &Rational)> {
        self.0.iter().filter_map(|(radicand, terms)| Some((radicand, terms.get(&TRUE)?)))
    }

    /// Of two halves with opposite signs, the one with the greater square wins.
    pub fn sign_at_centre(&self) -> Ordering {
        let roots: Vec<_> = self.at_centre().collect();
        if roots.len() <= 1 {
            return roots.first().map_or(Ordering::Equal, |root| root.1.cmp(&Rational::ZERO));
        }
        let [mut first, mut second, mut excess] = [(); 3].map(|()| Self::default());
        for (place, &(radicand, factor)) in roots.iter().enumerate() {
            let half = if place < roots.len() / 2 { &mut first } else { &mut second };
            half.add_terms(radicand.clone(), [(TRUE, factor.clone())]);
        }
        let (own, other) = (first.sign_at_centre(), second.sign_at_centre());
        if own != other.reverse() {
            return own.then(other);
        }
        let mut negated = Self::default();
        negated.add_scaled(&second, &Self::constant(Rational::NEG_ONE));
        excess.add_scaled(&first, &first);
        excess.add_scaled(&second, &negated);
        match excess.sign_at_centre() {
            Ordering::Greater => own,
            Ordering::Less => other,
            Ordering::Equal => Ordering::Equal,
        }
    }
}
