//! A hash that tells problems apart, so that saved work is never applied to another one.

use std::fmt::{self, Write};

use crate::{Op, Problem};

/// A 64-bit hash that is the same on every platform. It guards against mistakes, not forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// Mixes in one word.
    #[inline]
    pub fn add(&mut self, word: u64) {
        let mixed = (self.0 ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.0 = mixed ^ (mixed >> 29);
    }

    /// Mixes in formatted text.
    pub fn add_text(&mut self, text: fmt::Arguments) {
        // Writing to a hash cannot fail.
        let _ = self.write_fmt(text);
    }

    /// Of the graph with its weights, of the cases in their order, of the grid and the arithmetic.
    pub fn of(problem: &Problem) -> Self {
        let mut hash = Self::default();
        for node in problem.graph().nodes() {
            hash.add_text(format_args!("{:?}{:?}{}", node.operands, node.shape, node.element_type));
            match &node.op {
                Op::Constant(values) => values.iter().for_each(|value| hash.add(value.to_bits())),
                Op::Select(indices) => indices.iter().for_each(|&index| hash.add(index.into())),
                other => hash.add_text(format_args!("{other:?}")),
            }
        }
        for atom in &problem.formula().atoms {
            hash.add_text(format_args!("{}{:?}", atom.constant, atom.relation));
            for (variable, factor) in &atom.terms {
                hash.add_text(format_args!("{}:{}*{factor}", variable.node.0, variable.element));
            }
        }
        for case in problem.cases() {
            case.bounds.iter().for_each(|atom| hash.add(atom.0.into()));
            hash.add_text(format_args!("{:?}", case.disjuncts));
        }
        if let Some(step) = problem.grid() {
            hash.add_text(format_args!("grid {step}"));
        }
        if problem.is_float() {
            hash.add_text(format_args!("float"));
        }
        hash
    }
}

impl Write for Fingerprint {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.bytes().for_each(|byte| self.add(byte.into()));
        Ok(())
    }
}
