//! Conditions on which position wins an ArgMax.

use crate::{Atom, Conjunction, Graph, Op, Rational, Relation, Variable};

/// Holds when one of the allowed positions wins a row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Winners {
    /// The element of the ArgMax's result.
    pub row: Variable,
    pub allowed: Vec<bool>,
}

impl Winners {
    /// The positions that are allowed, or those that are not.
    pub fn positions(&self, allowed: bool) -> impl Iterator<Item = usize> + '_ {
        (0..self.allowed.len()).filter(move |&position| self.allowed[position] == allowed)
    }

    /// Combines this set with the one in `sets` for the same row, or else adds it.
    pub fn merge_into(&self, sets: &mut Vec<Self>, combine: impl Fn(bool, bool) -> bool) {
        match sets.iter_mut().find(|set| set.row == self.row) {
            Some(set) => {
                set.allowed.iter_mut().zip(&self.allowed).for_each(|(a, &b)| *a = combine(*a, b))
            }
            None => sets.push(self.clone()),
        }
    }

    /// The atom that says that ArgMax prefers `champion` to `rival`.
    pub fn beats(&self, graph: &Graph, champion: usize, rival: usize) -> Atom {
        let node = graph.node(self.row.node);
        let last_wins = matches!(node.op, Op::ArgMax { last_wins: true, .. });
        let first = self.row.element * self.allowed.len() as u32;
        let score =
            |position| Variable { node: node.operands[0], element: first + position as u32 };
        let wins_ties = (champion > rival) == last_wins;
        Atom {
            terms: vec![(score(rival), Rational::ONE), (score(champion), Rational::NEG_ONE)],
            constant: Rational::ZERO,
            relation: if wins_ties { Relation::AtMost } else { Relation::Below },
        }
    }
}

/// A conjunction whose sets of winners are not yet comparisons, so that they can still merge.
#[derive(Clone, Default)]
pub(super) struct Condition {
    pub winners: Vec<Winners>,
    pub rest: Conjunction,
}

impl Condition {
    pub fn and(&mut self, other: &Self) {
        other.winners.iter().for_each(|set| set.merge_into(&mut self.winners, |a, b| a && b));
        self.rest.atoms.extend(&other.rest.atoms);
        self.rest.choices.extend_from_slice(&other.rest.choices);
    }

    /// Its one set of winners, if it says nothing else.
    pub fn only_winners(&self) -> Option<&Winners> {
        self.winners
            .first()
            .filter(|_| self.winners.len() == 1 && self.rest == Conjunction::default())
    }
}

impl From<Conjunction> for Condition {
    fn from(rest: Conjunction) -> Self {
        Self { winners: Vec::new(), rest }
    }
}

impl From<Winners> for Condition {
    fn from(winners: Winners) -> Self {
        Self { winners: vec![winners], rest: Conjunction::default() }
    }
}
