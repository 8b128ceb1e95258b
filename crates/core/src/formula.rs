//! Formulas over the elements of tensors, with exact coefficients and no negation.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Interval, NodeId, Rational};

/// One element of one tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Variable {
    /// The node that makes the tensor.
    pub node: NodeId,
    /// The row-major position in it.
    pub element: u32,
}

/// How the left side of an atom compares with zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Relation {
    /// `< 0`.
    Below,
    /// `<= 0`.
    AtMost,
    /// `<= 0`, and conjoined with its mirror image, so it never holds with room to spare.
    HalfOfEquality,
}

impl Relation {
    /// Whether a left side of exactly zero fails.
    pub fn is_strict(self) -> bool {
        self == Self::Below
    }
}

/// The comparison of `Σ coefficient * variable + constant` with zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Atom<V = Variable> {
    /// The variables and their coefficients.
    pub terms: Vec<(V, Rational)>,
    /// The constant summand.
    pub constant: Rational,
    /// The comparison.
    pub relation: Relation,
}

impl<V: Copy> Atom<V> {
    /// The atom that holds exactly where this one does not.
    pub fn negated(&self) -> Self {
        Self {
            terms: self.terms.iter().map(|(variable, factor)| (*variable, -factor)).collect(),
            constant: -&self.constant,
            relation: if self.relation.is_strict() { Relation::AtMost } else { Relation::Below },
        }
    }

    /// Sorts the terms, merges those of one variable and drops those that cancel.
    pub fn normalise(&mut self)
    where
        V: Ord,
    {
        self.normalise_keeping(|_| false);
    }

    /// The same, but a variable that `is_kept` stays if it cancels, with a coefficient of zero.
    pub fn normalise_keeping(&mut self, is_kept: impl Fn(V) -> bool)
    where
        V: Ord,
    {
        self.terms.sort_by_key(|term| term.0);
        self.terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += &next.1;
            }
            same
        });
        self.terms.retain(|term| !term.1.is_zero() || is_kept(term.0));
    }

    /// Whether the atom holds for these exact values.
    pub fn holds(&self, value: impl Fn(V) -> Rational) -> bool {
        let products = self.terms.iter().map(|(variable, factor)| value(*variable) * factor);
        let side = products.fold(self.constant.clone(), |sum, product| sum + product);
        side < Rational::ZERO || side.is_zero() && !self.relation.is_strict()
    }

    /// Whether the atom holds for all values in these ranges, or for none, if rounding can tell.
    pub fn decide(&self, range: impl Fn(V) -> Interval) -> Option<bool> {
        let products = self.terms.iter().map(|(v, factor)| range(*v) * Interval::enclosing(factor));
        let side = products.fold(Interval::enclosing(&self.constant), |sum, product| sum + product);
        let satisfies = |end: f64| end < 0.0 || end == 0.0 && !self.relation.is_strict();
        (satisfies(side.upper) || !satisfies(side.lower)).then(|| satisfies(side.upper))
    }
}

/// An atom's position in its formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AtomId(pub u32);

impl AtomId {
    /// The position as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A disjunction: it holds when one of its branches does, so an empty one is false.
pub type Choice = Arc<[Conjunction]>;

/// Holds when all its atoms and choices do, so an empty one is true.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conjunction {
    /// The comparisons.
    pub atoms: Vec<AtomId>,
    /// The disjunctions, not expanded.
    pub choices: Vec<Choice>,
}

impl Conjunction {
    /// One atom alone.
    pub fn of(atom: AtomId) -> Self {
        Self { atoms: vec![atom], choices: Vec::new() }
    }

    /// The disjunction of `branches`, flattened.
    pub fn any(branches: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for branch in branches {
            match (&branch.atoms[..], &branch.choices[..]) {
                ([], [nested]) => flat.extend(nested.iter().cloned()),
                _ => flat.push(branch),
            }
        }
        match <[Self; 1]>::try_from(flat) {
            Ok([only]) => only,
            Err(flat) => Self { atoms: Vec::new(), choices: vec![flat.into()] },
        }
    }

    /// Conjoins `other`.
    pub fn and(&mut self, other: Self) {
        self.atoms.extend(other.atoms);
        self.choices.extend(other.choices);
    }

    /// The negation, given the way to negate one atom.
    pub fn negated(&self, negate: &mut impl FnMut(AtomId) -> AtomId) -> Self {
        let mut branches: Vec<Self> = self.atoms.iter().map(|&id| Self::of(negate(id))).collect();
        for choice in &self.choices {
            let mut none = Self::default();
            choice.iter().for_each(|branch| none.and(branch.negated(negate)));
            branches.push(none);
        }
        Self::any(branches)
    }

    /// The same formula with each atom that is not kept replaced by truth.
    pub fn keeping(&self, is_kept: &impl Fn(AtomId) -> bool) -> Self {
        let choices = self.choices.iter().map(|c| c.iter().map(|b| b.keeping(is_kept)).collect());
        Self {
            atoms: self.atoms.iter().copied().filter(|&id| is_kept(id)).collect(),
            choices: choices.filter(|choice: &Choice| !choice.contains(&Self::default())).collect(),
        }
    }

    /// The truth value, given those of the atoms.
    pub fn holds(&self, atom: &mut impl FnMut(AtomId) -> bool) -> bool {
        self.atoms.iter().all(|&id| atom(id))
            && self.choices.iter().all(|choice| choice.iter().any(|branch| branch.holds(atom)))
    }

    /// Calls `visit` on each mention of an atom, at any depth.
    pub fn for_each_atom(&self, visit: &mut impl FnMut(AtomId)) {
        self.atoms.iter().for_each(|&id| visit(id));
        self.choices.iter().flat_map(|choice| choice.iter()).for_each(|b| b.for_each_atom(visit));
    }

    /// The atom whose score decides, when `and` takes the highest score and `or` the lowest.
    /// Truth scores minus infinity and falsehood plus infinity, with no atom.
    #[inline]
    pub fn deciding_atom(&self, score: &impl Fn(AtomId) -> f64) -> (f64, Option<AtomId>) {
        let mut highest = (f64::NEG_INFINITY, None);
        for &id in &self.atoms {
            let value = score(id);
            if value > highest.0 {
                highest = (value, Some(id));
            }
        }
        for choice in &self.choices {
            let branches = choice.iter().map(|branch| branch.deciding_atom(score));
            let lowest = branches.fold((f64::INFINITY, None), |a, b| if b.0 < a.0 { b } else { a });
            if lowest.0 > highest.0 {
                highest = lowest;
            }
        }
        highest
    }
}

/// A table of atoms, and the way in which they combine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula<V = Variable> {
    /// The atoms, by [`AtomId`].
    pub atoms: Vec<Atom<V>>,
    /// The whole formula.
    pub root: Conjunction,
}

impl<V> Formula<V> {
    /// One atom.
    pub fn atom(&self, id: AtomId) -> &Atom<V> {
        &self.atoms[id.index()]
    }
}
