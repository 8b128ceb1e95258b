//! What a pass found and why, for a proof.
//!
//! With a journal each neuron has one argument, so a maximum is a Relu of a difference, and a step
//! is not moved into a gap of its argument.

use std::sync::{Mutex, PoisonError};

use nnprove_core::{AtomId, Variable};

/// What a row says is at most zero.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Origin {
    /// This atom's left side.
    Atom(AtomId),
    /// How far a neuron's argument is beyond the end that a split gave it.
    End { neuron: Variable, is_upper: bool },
    /// How far a neuron is beyond a line of this slope.
    Line { neuron: Variable, slope: f64, is_upper: bool },
    /// Nothing that a proof expresses.
    Other,
}

/// One finding. It follows from weighted rows, with each undecided neuron taken by its range.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Entry {
    /// From here on, a Relu passes on its argument (1) or is taken by its range (0).
    Slope(Variable, f64),
    /// An end of a neuron's argument.
    End { neuron: Variable, is_upper: bool, value: f64, from: Vec<(Origin, f64)> },
    /// The star is empty.
    Empty(Vec<(Origin, f64)>),
}

/// The findings about one star, in order.
#[derive(Debug, Default)]
pub struct Journal(Mutex<Vec<Entry>>);

impl Journal {
    /// An end replaces the one just found for it, and nothing follows emptiness.
    pub(crate) fn add(&self, entry: Entry) {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Entry::Empty(_)) = entries.last() {
            return;
        }
        let side = |entry: &Entry| match *entry {
            Entry::End { neuron, is_upper, .. } => Some((neuron, is_upper)),
            _ => None,
        };
        let recent = entries.len().saturating_sub(2)..;
        entries
            .extract_if(recent, |old| side(old).is_some() && side(old) == side(&entry))
            .for_each(drop);
        entries.push(entry);
    }

    /// Empties it.
    pub fn take(&self) -> Vec<Entry> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
