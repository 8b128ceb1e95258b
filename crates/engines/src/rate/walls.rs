//! Atoms that bound one input. Boxes that overlap compare millions of them, so floats go first.

use std::cmp::Ordering;

use nnprove_core::{Atom, Interval, Problem, Rational};

pub(super) struct Wall {
    pub input: usize,
    /// Holds its place.
    pub enclosure: Interval,
    place: Rational,
    /// How the values that it admits compare with its place.
    inner: Ordering,
    is_strict: bool,
}

impl Wall {
    pub fn of(problem: &Problem, atom: &Atom) -> Option<Self> {
        let [(variable, factor)] = &atom.terms[..] else { return None };
        let input = problem.graph().input_position(*variable)?;
        let place = -&atom.constant / factor;
        Some(Self {
            input,
            enclosure: Interval::enclosing(&place),
            place,
            inner: Rational::ZERO.cmp(factor),
            is_strict: atom.relation.is_strict(),
        })
    }

    /// Whether it holds at `value`, which lies in `near`.
    pub fn admits(&self, value: &Rational, near: Interval) -> bool {
        let order = match self.enclosure {
            own if near.upper < own.lower => Ordering::Less,
            own if near.lower > own.upper => Ordering::Greater,
            _ if *value == self.place => return !self.is_strict,
            _ => value.cmp(&self.place),
        };
        order == self.inner
    }
}
