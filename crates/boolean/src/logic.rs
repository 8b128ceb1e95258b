//! A circuit of threshold gates on binary inputs, and a classifier made of one.

use crate::{Gate, Literal};

/// The inputs are the first variables, and the gates follow. A gate with no terms is a constant.
#[derive(Clone, Debug, Default)]
pub struct Logic {
    /// The number of inputs. One is true at its higher value.
    pub inputs: usize,
    /// Each reads only earlier variables.
    pub gates: Vec<Gate>,
}

impl Logic {
    /// The value of every variable, plainly computed.
    pub fn evaluate(&self, input: &[bool]) -> Vec<bool> {
        let mut values = input.to_vec();
        for gate in &self.gates {
            let holding = gate.terms.iter().filter(|term| term.0.holds(&values));
            values.push(holding.map(|term| term.1).sum::<i64>() >= gate.threshold);
        }
        values
    }
}

/// A network on binary inputs, exactly as it is over the reals.
#[derive(Clone, Debug)]
pub struct Classifier {
    /// Its gates.
    pub logic: Logic,
    /// For each class, whether it wins. Exactly one does: of equal scores, the first.
    pub classes: Vec<Literal>,
    /// For each class, whether its score is at least that of each other class.
    pub reaches: Vec<Vec<Literal>>,
    /// Whether two classes share the highest score.
    pub tie: Literal,
}

impl Classifier {
    /// The class of an input, plainly computed.
    pub fn class_of(&self, input: &[bool]) -> usize {
        let values = self.logic.evaluate(input);
        self.classes.iter().position(|class| class.holds(&values)).expect("one class wins")
    }
}
