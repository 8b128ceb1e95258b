//! Exact arithmetic on linear terms.

use nnprove_core::{Atom, Rational, Relation};
use rustc_hash::FxHashMap;

/// The most bytes in a computed numerator or denominator: twice what a written decimal can take.
/// Without it, each factor of a long product would cost more than the last.
const NUMBER_LIMIT: usize = 8192;

/// `Σ coefficient * variable + constant`. A variable that cancels stays listed, so that
/// `--asserts safe` still sees which assertions mention it.
#[derive(Clone, Debug, Default)]
pub(super) struct Term {
    variables: Vec<(u32, Rational)>,
    constant: Rational,
}

impl Term {
    pub fn variable(index: u32) -> Self {
        Self { variables: vec![(index, Rational::ONE)], constant: Rational::ZERO }
    }

    pub fn number(constant: Rational) -> Self {
        Self { variables: Vec::new(), constant }
    }

    pub fn as_number(&self) -> Option<&Rational> {
        self.variables.is_empty().then_some(&self.constant)
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.variables.extend(other.variables);
        if self.constant.is_zero() {
            self.constant = other.constant;
        } else if !other.constant.is_zero() {
            self.constant += other.constant;
        }
        self
    }

    pub fn negated(self) -> Self {
        let variables = self.variables.into_iter().map(|(index, factor)| (index, -factor));
        Self { variables: variables.collect(), constant: -self.constant }
    }

    pub fn times(mut self, factor: &Rational) -> Self {
        self.variables.iter_mut().for_each(|(_, coefficient)| *coefficient *= factor);
        self.constant *= factor;
        self
    }

    /// Whether a number has outgrown the limit. A sum changes only the constant.
    pub fn is_overgrown(&self, is_sum: bool) -> bool {
        let factors = self.variables.iter().take_while(|_| !is_sum).map(|own| &own.1);
        factors.chain([&self.constant]).any(is_too_long)
    }

    /// Whether one would, once the coefficients of each variable are added up.
    pub fn would_overgrow(&self) -> bool {
        let lengths = self.variables.iter().map(|own| size_of_val(own.1.denominator().as_words()));
        let mut sums = FxHashMap::<u32, Rational>::default();
        lengths.sum::<usize>() > NUMBER_LIMIT
            && self.variables.iter().any(|(index, coefficient)| {
                let sum = sums.entry(*index).or_default();
                *sum += coefficient;
                is_too_long(sum)
            })
    }

    /// Zero, as a term that lists the variables that cancel in this one.
    pub fn cancelled(&self) -> Self {
        let mut atom = self.clone().compared_with(Self::default(), Relation::AtMost);
        atom.normalise_keeping(|_| true);
        atom.terms.retain(|term| term.1.is_zero());
        Self { variables: atom.terms, constant: Rational::ZERO }
    }

    /// The atom `self - right RELATION 0`.
    pub fn compared_with(self, right: Self, relation: Relation) -> Atom<u32> {
        let Self { variables, constant } = self.plus(right.negated());
        Atom { terms: variables, constant, relation }
    }
}

fn is_too_long(number: &Rational) -> bool {
    let parts = [number.numerator().as_sign_words().1, number.denominator().as_words()];
    parts.into_iter().any(|words| size_of_val(words) > NUMBER_LIMIT)
}
