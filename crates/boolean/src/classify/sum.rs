//! Exact linear functions of bits, whose coefficients may hold square roots.

use std::rc::Rc;

use nnprove_core::Rational;
use rustc_hash::FxHashMap;

use super::surd::root_ratio;
use crate::Literal;

/// A sum may mix this many different roots.
const MOST_ROOTS: usize = 4;

/// `scale * sqrt(radicand) * Σ weight * variable`. Variable 0 is always 1.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub radicand: Rational,
    pub scale: Rational,
    pub terms: Rc<[(usize, Rational)]>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sum(pub Vec<Part>);

impl Sum {
    pub fn root(radicand: Rational, scale: Rational) -> Self {
        Self(vec![Part { radicand, scale, terms: [(0, Rational::ONE)].into() }])
    }

    pub fn constant(value: Rational) -> Self {
        Self::root(Rational::ONE, value)
    }

    /// 1 where the literal holds, and otherwise 0.
    pub fn bit(literal: Literal) -> Self {
        let terms = match literal.value() {
            true => vec![(literal.variable(), Rational::ONE)],
            false => vec![(0, Rational::ONE), (literal.variable(), Rational::NEG_ONE)],
        };
        Self(vec![Part { radicand: Rational::ONE, scale: Rational::ONE, terms: terms.into() }])
    }

    pub fn is_constant(&self) -> bool {
        self.0.iter().all(|part| part.terms.iter().all(|term| term.0 == 0))
    }

    /// The radicand and the factor of a constant that has one root at most.
    pub fn as_root(&self) -> Option<(Rational, Rational)> {
        match &Total::of(self)?.0[..] {
            _ if !self.is_constant() => None,
            [] => Some((Rational::ONE, Rational::ZERO)),
            [Part { radicand, terms, .. }] => Some(match root_ratio(radicand, &Rational::ONE) {
                Some(root) => (Rational::ONE, root * &terms[0].1),
                None => (radicand.clone(), terms[0].1.clone()),
            }),
            _ => None,
        }
    }

    pub fn times(&self, radicand: &Rational, factor: &Rational) -> Self {
        let scaled = |part: &Part| Part {
            radicand: &part.radicand * radicand,
            scale: &part.scale * factor,
            terms: part.terms.clone(),
        };
        Self(self.0.iter().map(scaled).collect())
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        let joined = Self([&self.0[..], &other.0].concat());
        if joined.0.len() <= MOST_ROOTS { Some(joined) } else { Total::of(&joined) }
    }
}

/// A sum in the making: for each radicand, the weight of each variable.
#[derive(Default)]
pub(super) struct Total(Vec<(Rational, FxHashMap<usize, Rational>)>);

impl Total {
    /// The same sum with one part for each root, scales of 1, and no weight of zero.
    pub fn of(sum: &Sum) -> Option<Sum> {
        let mut total = Self::default();
        total.add(sum, &Rational::ONE)?;
        Some(total.finish())
    }

    /// `None` if it would mix too many roots.
    pub fn add(&mut self, sum: &Sum, weight: &Rational) -> Option<()> {
        for Part { radicand, scale, terms } in sum.0.iter().filter(|_| !weight.is_zero()) {
            let found = self
                .0
                .iter()
                .enumerate()
                .find_map(|(place, known)| Some((place, root_ratio(radicand, &known.0)?)));
            let (place, ratio) = found.unwrap_or_else(|| {
                self.0.push((radicand.clone(), FxHashMap::default()));
                (self.0.len() - 1, Rational::ONE)
            });
            let factor = ratio * scale * weight;
            for (variable, own) in terms.iter() {
                *self.0[place].1.entry(*variable).or_default() += own * &factor;
            }
        }
        (self.0.len() <= MOST_ROOTS).then_some(())
    }

    pub fn finish(self) -> Sum {
        let parts = self.0.into_iter().filter_map(|(radicand, weights)| {
            let mut terms: Vec<_> = weights.into_iter().filter(|term| !term.1.is_zero()).collect();
            terms.sort_unstable_by_key(|term| term.0);
            (!terms.is_empty()).then(|| Part {
                radicand,
                scale: Rational::ONE,
                terms: terms.into(),
            })
        });
        Sum(parts.collect())
    }
}
