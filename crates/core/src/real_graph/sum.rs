//! A tensor as a sum of simpler ones, with one exact factor for all elements of each.

use std::collections::BTreeMap;

use dashu_base::BitTest;

use crate::{NodeId, Rational};

/// These keep the work for a node constant.
const MOST_TERMS: usize = 32;
const MOST_BITS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Term {
    One,
    Tensor(NodeId),
    /// 1 where the tensor is negative, and 0 elsewhere.
    Below(NodeId),
    /// 1 where the tensor is positive, and 0 elsewhere.
    Above(NodeId),
}

/// No factor is zero, so equal sums compare equal.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Sum(BTreeMap<Term, Rational>);

/// A function of the sign of one tensor, or without an argument a constant.
pub(super) struct Table {
    pub argument: Option<NodeId>,
    /// The values below zero, at zero and above zero.
    pub levels: [Rational; 3],
}

impl From<Table> for Sum {
    fn from(Table { argument, levels: [below, at, above] }: Table) -> Self {
        let steps =
            argument.map(|id| [(Term::Below(id), below - &at), (Term::Above(id), above - &at)]);
        Self::of(steps.into_iter().flatten().chain([(Term::One, at)]))
    }
}

impl Sum {
    fn of(terms: impl IntoIterator<Item = (Term, Rational)>) -> Self {
        let mut sum = BTreeMap::<Term, Rational>::new();
        terms.into_iter().for_each(|(term, factor)| *sum.entry(term).or_default() += factor);
        sum.retain(|_, factor| !factor.is_zero());
        Self(sum)
    }

    pub fn constant(value: Rational) -> Self {
        Self::of([(Term::One, value)])
    }

    pub fn tensor(id: NodeId) -> Self {
        Self::of([(Term::Tensor(id), Rational::ONE)])
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::of(self.0.clone().into_iter().chain(other.0.clone()))
    }

    pub fn times(&self, scale: &Rational) -> Self {
        Self::of(self.0.iter().map(|(&term, factor)| (term, factor * scale)))
    }

    pub fn is_small(&self) -> bool {
        let bits = |x: &Rational| x.numerator().bit_len() + x.denominator().bit_len();
        self.0.len() <= MOST_TERMS && self.0.values().all(|factor| bits(factor) <= MOST_BITS)
    }

    fn factor(&self, term: Term) -> Rational {
        self.0.get(&term).cloned().unwrap_or_default()
    }

    pub fn as_constant(&self) -> Option<Rational> {
        self.0.keys().all(|&term| term == Term::One).then(|| self.factor(Term::One))
    }

    pub fn as_multiple(&self) -> Option<(NodeId, &Rational)> {
        match self.0.first_key_value()? {
            (&Term::Tensor(id), factor) if self.0.len() == 1 => Some((id, factor)),
            _ => None,
        }
    }

    pub fn as_table(&self) -> Option<Table> {
        let mut argument = None;
        for &term in self.0.keys() {
            match term {
                Term::One => {}
                Term::Below(id) | Term::Above(id) if *argument.get_or_insert(id) == id => {}
                _ => return None,
            }
        }
        let at = self.factor(Term::One);
        let level = |side: fn(NodeId) -> Term| {
            argument.map(|id| self.factor(side(id))).unwrap_or_default() + &at
        };
        Some(Table { argument, levels: [level(Term::Below), at.clone(), level(Term::Above)] })
    }

    /// The factor that turns `other` into this sum, if there is one.
    pub fn ratio(&self, other: &Self) -> Option<Rational> {
        if !self.0.keys().eq(other.0.keys()) {
            return None;
        }
        let ratio = self.0.values().next()? / other.0.values().next()?;
        (other.times(&ratio) == *self).then_some(ratio)
    }
}
