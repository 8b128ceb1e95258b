//! Exact arithmetic on linear terms.

use nnprove_core::{Atom, Rational, Relation};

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
