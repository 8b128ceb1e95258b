//! One element of a tensor as maxima and minima of exact linear forms, so that a comparison of it
//! becomes plain `and` and `or`. That keeps `abs(x - c) <= r` a box.

use nnprove_core::{Atom, AtomId, Conjunction, Rational, Relation, Variable};

use super::program::Test;

/// A sum of two extremes has a form for each pair, up to this many.
const MOST_PAIRS: usize = 64;

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Form { terms: Vec<(Variable, Rational)>, constant: Rational },
    Extreme { is_max: bool, parts: Vec<Piece> },
}

impl Piece {
    pub fn variable(variable: Variable) -> Self {
        Self::Form { terms: vec![(variable, Rational::ONE)], constant: Rational::ZERO }
    }

    pub fn number(constant: Rational) -> Self {
        Self::Form { terms: Vec::new(), constant }
    }

    fn forms(&self) -> usize {
        match self {
            Self::Form { .. } => 1,
            Self::Extreme { parts, .. } => parts.iter().map(Self::forms).sum(),
        }
    }

    pub fn times(&self, factor: &Rational) -> Self {
        match self {
            Self::Form { terms, constant } => Self::Form {
                terms: terms.iter().map(|(variable, own)| (*variable, own * factor)).collect(),
                constant: constant * factor,
            },
            Self::Extreme { is_max, parts } => Self::Extreme {
                is_max: *is_max != (*factor < Rational::ZERO),
                parts: parts.iter().map(|part| part.times(factor)).collect(),
            },
        }
    }

    /// `None` if the sum would have too many forms.
    pub fn plus(mut self, other: &Self) -> Option<Self> {
        let counts = [self.forms(), other.forms()];
        (counts.contains(&1) || counts[0] * counts[1] <= MOST_PAIRS).then(|| {
            self.add(other);
            self
        })
    }

    fn add(&mut self, other: &Self) {
        match (&mut *self, other) {
            (Self::Form { terms, constant }, Self::Form { terms: more, constant: added }) => {
                terms.extend_from_slice(more);
                *constant += added;
            }
            (Self::Extreme { parts, .. }, _) => parts.iter_mut().for_each(|part| part.add(other)),
            _ => {
                let form = std::mem::replace(self, other.clone());
                self.add(&form);
            }
        }
    }

    /// Where it compares so with zero. The comparisons join `atoms`.
    pub fn test(&self, test: Test, atoms: &mut Vec<Atom>) -> Conjunction {
        let negated = || self.times(&Rational::NEG_ONE);
        match test {
            Test::Below => self.below(Relation::Below, atoms),
            Test::AtMost => self.below(Relation::AtMost, atoms),
            Test::NotZero => {
                Conjunction::any([self, &negated()].map(|own| own.below(Relation::Below, atoms)))
            }
            Test::Zero => {
                let relation =
                    if self.forms() == 1 { Relation::HalfOfEquality } else { Relation::AtMost };
                let mut both = self.below(relation, atoms);
                both.and(negated().below(relation, atoms));
                both
            }
        }
    }

    fn below(&self, relation: Relation, atoms: &mut Vec<Atom>) -> Conjunction {
        match self {
            Self::Form { terms, constant } => {
                let mut atom = Atom { terms: terms.clone(), constant: constant.clone(), relation };
                atom.normalise();
                if atom.terms.is_empty() {
                    return join(atom.holds(|_| Rational::ZERO), Vec::new());
                }
                atoms.push(atom);
                Conjunction::of(AtomId(atoms.len() as u32 - 1))
            }
            Self::Extreme { is_max, parts } => {
                join(*is_max, parts.iter().map(|part| part.below(relation, atoms)).collect())
            }
        }
    }
}

/// The conjunction or the disjunction of `parts`.
pub(super) fn join(is_all: bool, parts: Vec<Conjunction>) -> Conjunction {
    let mut all = Conjunction::default();
    match is_all {
        true => parts.into_iter().for_each(|part| all.and(part)),
        false if parts.contains(&all) => {}
        false => return Conjunction::any(parts),
    }
    all
}
