//! Formulas over the atoms of one cell, and what is known of those atoms on a box.

use serde::{Deserialize, Serialize};

/// An atom, by its position in the cell, and the truth value that is asked of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Literal(u32);

impl Literal {
    pub fn new(atom: usize, value: bool) -> Self {
        Self(2 * atom as u32 + u32::from(value))
    }

    pub fn atom(self) -> usize {
        self.0 as usize / 2
    }

    pub fn value(self) -> bool {
        self.0 % 2 == 1
    }

    /// The literal itself if `value` is true, and otherwise its negation.
    pub fn is(self, value: bool) -> Self {
        Self(self.0 ^ u32::from(!value))
    }
}

/// For each literal, one bit that says it holds on a whole box.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Truths(pub Vec<u64>);

impl Truths {
    pub fn words(atoms: usize) -> usize {
        (2 * atoms).div_ceil(64)
    }

    pub fn set(&mut self, literal: Literal) {
        self.0[literal.0 as usize / 64] |= 1 << (literal.0 % 64);
    }

    pub fn of(&self, literal: Literal) -> Option<bool> {
        let holds = |literal: Literal| self.0[literal.0 as usize / 64] >> (literal.0 % 64) & 1 == 1;
        if holds(literal) { Some(true) } else { holds(literal.is(false)).then_some(false) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Condition {
    Literal(Literal),
    /// With `true` a conjunction, and with `false` a disjunction: the value of an empty one.
    Join(bool, Vec<Condition>),
}

impl Condition {
    pub const fn constant(value: bool) -> Self {
        Self::Join(value, Vec::new())
    }

    /// A flattened conjunction or disjunction, without constants.
    pub fn join(is_all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut flat = Vec::new();
        for part in parts {
            match part {
                Self::Join(same, nested) if same == is_all => flat.extend(nested),
                Self::Join(_, ref nested) if nested.is_empty() => return part,
                part => flat.push(part),
            }
        }
        match <[Self; 1]>::try_from(flat) {
            Ok([only]) => only,
            Err(flat) => Self::Join(is_all, flat),
        }
    }

    pub fn negated(&self) -> Self {
        match self {
            Self::Literal(literal) => Self::Literal(literal.is(false)),
            Self::Join(is_all, parts) => {
                Self::Join(!is_all, parts.iter().map(Self::negated).collect())
            }
        }
    }

    /// Its value, if the known literals give one. Otherwise it adds the atoms that matter to `open`.
    pub fn decide(
        &self,
        known: &impl Fn(Literal) -> Option<bool>,
        open: &mut Vec<usize>,
    ) -> Option<bool> {
        let start = open.len();
        match self {
            Self::Literal(literal) => known(*literal).or_else(|| {
                open.push(literal.atom());
                None
            }),
            Self::Join(is_all, parts) => {
                if parts.iter().any(|part| part.decide(known, open) == Some(!is_all)) {
                    open.truncate(start);
                    return Some(!is_all);
                }
                (open.len() == start).then_some(*is_all)
            }
        }
    }
}
