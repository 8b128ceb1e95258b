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
    /// The number of weights in the gates.
    pub fn edge_count(&self) -> usize {
        self.gates.iter().map(|gate| gate.terms.len()).sum()
    }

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
    /// Adds a gate for whether one of `rivals` scores at least as high as `label`.
    pub fn add_failure(&mut self, label: usize, rivals: impl Iterator<Item = usize>) -> Literal {
        let mut literals: Vec<_> = rivals.map(|rival| self.reaches[rival][label]).collect();
        literals.sort_unstable();
        literals.dedup();
        let is_sure = literals.windows(2).any(|pair| pair[0] == !pair[1]);
        let terms = literals.into_iter().filter(|_| !is_sure).map(|literal| (literal, 1)).collect();
        self.logic.gates.push(Gate { terms, threshold: i64::from(!is_sure) });
        Literal::new(self.logic.inputs + self.logic.gates.len() - 1, true)
    }

    /// The class of an input, plainly computed.
    pub fn class_of(&self, input: &[bool]) -> usize {
        let values = self.logic.evaluate(input);
        self.classes.iter().position(|class| class.holds(&values)).expect("one class wins")
    }
}
