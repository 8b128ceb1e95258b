//! Builds a [`Logic`]. Constants fold away, equal gates are shared, and unused ones are dropped.

use rustc_hash::FxHashMap;

use crate::builder::normalised;
use crate::{Builder, Gate, Literal, Logic};

pub(crate) const TRUE: Literal = Builder::TRUE;

/// Variable 0 is the truth, and the inputs follow. Its literals mean nothing in the finished circuit.
pub(crate) struct Wiring {
    inputs: usize,
    gates: Vec<Gate>,
    known: FxHashMap<Gate, Literal>,
    pub edges: usize,
}

pub(crate) fn constant(value: bool) -> Literal {
    if value { TRUE } else { !TRUE }
}

/// `literal`, with each variable replaced by its entry in `names`.
pub(crate) fn renamed(literal: Literal, names: &[Literal]) -> Literal {
    if literal.value() { names[literal.variable()] } else { !names[literal.variable()] }
}

impl Wiring {
    pub fn new(inputs: usize) -> Self {
        Self { inputs, gates: Vec::new(), known: FxHashMap::default(), edges: 0 }
    }

    pub fn input(&self, input: usize) -> Literal {
        Literal::new(1 + input, true)
    }

    /// Whether the weights of the literals that hold reach `threshold`. Their sizes must sum to less than `2^61`.
    pub fn gate(&mut self, terms: Vec<(Literal, i64)>, threshold: i64) -> Literal {
        let gate = normalised(terms, threshold);
        match gate.terms[..] {
            _ if gate.threshold <= 0 || gate.threshold > gate.total() => {
                constant(gate.threshold <= 0)
            }
            [(only, _)] => only,
            _ => *self.known.entry(gate).or_insert_with_key(|gate| {
                self.edges += gate.terms.len();
                self.gates.push(gate.clone());
                Literal::new(self.inputs + self.gates.len(), true)
            }),
        }
    }

    /// A gate of another circuit, whose variables are these literals here.
    pub fn copy(&mut self, gate: &Gate, names: &[Literal]) -> Literal {
        self.gate(
            gate.terms.iter().map(|&(literal, weight)| (renamed(literal, names), weight)).collect(),
            gate.threshold,
        )
    }

    pub fn any(&mut self, literals: impl IntoIterator<Item = Literal>) -> Literal {
        self.gate(literals.into_iter().map(|literal| (literal, 1)).collect(), 1)
    }

    pub fn all(&mut self, literals: impl IntoIterator<Item = Literal>) -> Literal {
        !self.any(literals.into_iter().map(|literal| !literal))
    }

    /// The circuit that `outputs` depend on. It changes them to its own literals.
    pub fn finish<'o>(self, outputs: impl IntoIterator<Item = &'o mut Literal>) -> Logic {
        let (outputs, first): (Vec<_>, _) = (outputs.into_iter().collect(), 1 + self.inputs);
        let mut is_needed = vec![false; first + self.gates.len()];
        outputs.iter().for_each(|output| is_needed[output.variable()] = true);
        for (position, gate) in self.gates.iter().enumerate().rev() {
            if is_needed[first + position] {
                gate.terms.iter().for_each(|term| is_needed[term.0.variable()] = true);
            }
        }
        let mut gates =
            Vec::from_iter(is_needed[0].then(|| Gate { terms: Vec::new(), threshold: 0 }));
        let variables = [self.inputs].into_iter().chain(0..self.inputs);
        let mut names: Vec<_> = variables.map(|variable| Literal::new(variable, true)).collect();
        for (mut gate, &is_needed) in self.gates.into_iter().zip(&is_needed[first..]) {
            names.push(Literal::new(self.inputs + gates.len(), true));
            if is_needed {
                gate.terms.iter_mut().for_each(|term| term.0 = renamed(term.0, &names));
                gates.push(gate);
            }
        }
        outputs.into_iter().for_each(|output| *output = renamed(*output, &names));
        Logic { inputs: self.inputs, gates }
    }
}
