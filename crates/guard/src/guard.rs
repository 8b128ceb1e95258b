//! The guard and its queries.

use crate::lookup::Lookup;
use crate::{Damage, Rule, Tree, c_source, compile, envelope, file, rules};

/// What is known about a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The property is proved to hold there.
    Safe,
    /// The property is proved to fail there.
    Violating,
    /// Neither is proved, or the state has a NaN or the wrong length.
    Undecided,
    /// No part of the input region contains the state.
    Outside,
}

/// A [`Tree`] in compact form. It never claims a state that the tree does not.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub(crate) network: u64,
    pub(crate) property: u64,
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
    pub(crate) parts: Vec<Lookup>,
    pub(crate) rules: Vec<Rule>,
}

impl Guard {
    /// Compiles a tree. Whatever is malformed in it proves nothing.
    ///
    /// # Panics
    ///
    /// If there are 2³¹ or more inputs or outputs, or as many nodes or planes in one part.
    pub fn new(tree: &Tree) -> Self {
        let &Tree { network, property, inputs, outputs, .. } = tree;
        assert!(inputs.max(outputs) <= file::COUNT_LIMIT, "too many inputs or outputs");
        let parts = tree.parts.iter().filter_map(|part| compile::part(part, inputs)).collect();
        let rules = tree.rules.iter().map(|rule| rules::tidy(rule, inputs, outputs)).collect();
        Self { network, property, inputs, outputs, parts, rules }
    }

    /// The contents of a region file.
    pub fn to_bytes(&self) -> Vec<u8> {
        envelope::seal(|body| file::write(self, body))
    }

    /// Reads the contents of a region file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Damage> {
        file::read(envelope::open(bytes)?)
    }

    /// The hash of the network.
    pub fn network(&self) -> u64 {
        self.network
    }

    /// The hash of the property.
    pub fn property(&self) -> u64 {
        self.property
    }

    /// The length of a state.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of scores.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    /// The number of leaves that remain after merging.
    pub fn leaves(&self) -> usize {
        self.parts.iter().map(Lookup::leaves).sum()
    }

    /// What is proved about a state. The first part that decides it gives the answer.
    pub fn status(&self, state: &[f64]) -> Status {
        if state.len() != self.inputs || state.iter().any(|value| value.is_nan()) {
            return Status::Undecided;
        }
        let mut status = Status::Outside;
        for part in self.parts.iter().filter(|part| part.contains(state)) {
            status = part.status(state);
            if status != Status::Undecided {
                break;
            }
        }
        status
    }

    /// Whether each state in a box is proved safe, or else outside. The box has a side for each input.
    pub fn is_safe_within(&self, sides: &[[f64; 2]]) -> bool {
        sides.len() == self.inputs && self.parts.iter().all(|part| part.is_safe_within(sides))
    }

    /// The action with the best score among those that no rule forbids in this state.
    ///
    /// Only the rules are read, so it does not matter how the scores were rounded. The lowest
    /// index wins a tie, a NaN score never wins, and a NaN coordinate is within every side. There
    /// is no answer without rules, if they disagree on which score is best, if a length is wrong,
    /// or if nothing is allowed.
    pub fn best_action(&self, state: &[f64], scores: &[f64]) -> Option<usize> {
        if state.len() != self.inputs || scores.len() != self.outputs {
            return None;
        }
        rules::best_action(&self.rules, state, scores)
    }

    /// This guard as one C99 file, whose names all begin with `prefix`.
    ///
    /// Characters that a C name cannot have become `_`, and `guard` is put before a prefix that
    /// does not begin with a letter.
    pub fn to_c(&self, prefix: &str) -> String {
        c_source::write(self, prefix)
    }
}
