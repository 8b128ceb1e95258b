//! Exact affine forms: integers over one denominator, so that sums need no gcd.

use std::rc::Rc;

use dashu_base::{BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};
use nnprove_core::{Interval, Rational};
use nnprove_lp::exact::Row;

/// `(Σ factor * column + constant) / denominator`, with ascending columns and no factor of zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub terms: Rc<[(usize, IBig)]>,
    pub constant: IBig,
    pub denominator: UBig,
}

impl From<Rational> for Form {
    fn from(value: Rational) -> Self {
        let (constant, denominator) = value.into_parts();
        Self { terms: Rc::default(), constant, denominator }
    }
}

impl Form {
    pub fn column(column: usize) -> Self {
        Self { terms: [(column, IBig::ONE)].into(), constant: IBig::ZERO, denominator: UBig::ONE }
    }

    /// The sum of products whose first factors are constant.
    pub fn dot(pairs: &[(Self, Self)]) -> Self {
        let below: Vec<_> = pairs.iter().map(|(a, b)| &a.denominator * &b.denominator).collect();
        let mut denominator = below.iter().max().cloned().unwrap_or(UBig::ONE);
        for own in &below {
            if !(&denominator % own).is_zero() {
                denominator *= own / own.gcd(&denominator);
            }
        }
        let ends = pairs.iter().filter_map(|(_, b)| Some((b.terms.first()?.0, b.terms.last()?.0)));
        let (first, last) = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1, 0));
        let (mut sums, mut constant) = (vec![IBig::ZERO; last + 1 - first], IBig::ZERO);
        for ((weight, form), own) in pairs.iter().zip(&below) {
            let weight = &weight.constant * (&denominator / own);
            form.terms.iter().for_each(|(column, factor)| sums[column - first] += &weight * factor);
            constant += weight * &form.constant;
        }
        let terms = (first..).zip(sums).filter(|term| !term.1.is_zero()).collect();
        Self { terms, constant, denominator }
    }

    pub fn times(&self, factor: Rational) -> Self {
        Self::dot(&[(factor.into(), self.clone())])
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::dot(&[self, other].map(|form| (Rational::ONE.into(), form.clone())))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    pub fn negated(&self) -> Self {
        self.times(Rational::NEG_ONE)
    }

    /// A positive scale, and the one form that all positive multiples of this one share. Its
    /// largest factor is near 1. This form must not be constant.
    pub fn normalised(&self) -> (Rational, Self) {
        let divide = |all: UBig, term: &(usize, IBig)| all.gcd((&term.1).unsigned_abs());
        let common = self.terms.iter().fold((&self.constant).unsigned_abs(), divide);
        let terms: Rc<[_]> = self.terms.iter().map(|(j, factor)| (*j, factor / &common)).collect();
        let bits = terms.iter().map(|term| (&term.1).unsigned_abs().bit_len()).max().unwrap_or(1);
        let (constant, denominator) = (&self.constant / &common, UBig::ONE << (bits - 1));
        let scale = Rational::from_parts((common * &denominator).into(), self.denominator.clone());
        (scale, Self { terms, constant, denominator })
    }

    /// Its value, if it is constant.
    pub fn value(&self) -> Option<Rational> {
        self.terms.is_empty().then(|| self.at(&[]))
    }

    pub fn at(&self, point: &[Rational]) -> Rational {
        let products = self.terms.iter().map(|(column, factor)| &point[*column] * factor);
        products.fold(Rational::from(self.constant.clone()), |sum, x| sum + x) / &self.denominator
    }

    /// The row that says that it is at most zero, or below.
    pub fn row(&self, strict: bool) -> Row {
        let terms = self.terms.iter().map(|(column, factor)| (*column, factor.clone().into()));
        Row { terms: terms.collect(), constant: self.constant.clone().into(), strict }
    }

    /// Encloses one of its numerators over the denominator.
    pub fn enclose(&self, numerator: &IBig) -> Interval {
        if numerator.is_zero() || numerator.bit_len().max(self.denominator.bit_len()) > 1000 {
            let exact = Rational::from_parts(numerator.clone(), self.denominator.clone());
            return Interval::enclosing(&exact);
        }
        let around = |nearest: f64| Interval::new(nearest.next_down(), nearest.next_up());
        around(numerator.to_f64().value()) / around(self.denominator.to_f64().value())
    }

    /// About the work of multiplying it by a weight.
    pub fn work(&self) -> u64 {
        let bits = self.terms.first().map_or(&self.constant, |term| &term.1).bit_len();
        let words = bits.max(self.denominator.bit_len()) / 64;
        ((self.terms.len() + 6) * (50 + 4 * words + words * words / 8)) as u64
    }
}
