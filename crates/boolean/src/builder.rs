//! Builds a circuit. Constants fold away, and so does all that the goal does not depend on.

use nnprove_core::Interval;

use crate::{Circuit, Gate, Literal, Sensor};

enum Node {
    True,
    Sensor(Sensor),
    Gate(Gate),
}

/// A circuit in the making. Its literals mean nothing in the finished one.
pub struct Builder {
    nodes: Vec<Node>,
    edges: usize,
}

impl Default for Builder {
    fn default() -> Self {
        Self { nodes: vec![Node::True], edges: 0 }
    }
}

impl Builder {
    /// The literal that always holds.
    pub const TRUE: Literal = Literal::new(0, true);
    /// The literal that never holds.
    pub(crate) const FALSE: Literal = Literal::new(0, false);

    /// The number of weights so far.
    pub fn edge_count(&self) -> usize {
        self.edges
    }

    fn push(&mut self, node: Node) -> Literal {
        self.nodes.push(node);
        Literal::new(self.nodes.len() - 1, true)
    }

    /// Adds a sensor.
    pub(crate) fn sensor(&mut self, sensor: Sensor) -> Literal {
        self.edges += sensor.terms.len();
        self.push(Node::Sensor(sensor))
    }

    /// A literal that may have either value at every input.
    pub fn unknown(&mut self) -> Literal {
        self.sensor(Sensor { terms: Vec::new(), on_from: 0.0, off_until: 0.0, tie: None })
    }

    /// Whether the weights of the literals that hold reach `threshold`. Weights may have any sign,
    /// and their absolute values must sum to less than `2^61`.
    pub fn gate(&mut self, terms: Vec<(Literal, i64)>, threshold: i64) -> Literal {
        let gate = normalised(terms, threshold);
        match gate.terms[..] {
            _ if gate.threshold <= 0 => Self::TRUE,
            _ if gate.threshold > gate.total() => Self::FALSE,
            [(only, _)] => only,
            _ => {
                self.edges += gate.terms.len();
                self.push(Node::Gate(gate))
            }
        }
    }

    /// The OR of `literals`.
    pub fn any(&mut self, literals: impl IntoIterator<Item = Literal>) -> Literal {
        self.gate(literals.into_iter().map(|literal| (literal, 1)).collect(), 1)
    }

    /// The AND of `literals`.
    pub fn all(&mut self, literals: impl IntoIterator<Item = Literal>) -> Literal {
        !self.any(literals.into_iter().map(|literal| !literal))
    }

    /// The circuit whose goal is the OR of `targets`.
    pub fn finish(
        mut self,
        targets: &[Literal],
        sides: Vec<Interval>,
        step: Option<f64>,
    ) -> Circuit {
        let mut goal = normalised(targets.iter().map(|&target| (target, 1)).collect(), 1);
        if goal.threshold <= 0 {
            goal.terms.clear();
        }
        self.push(Node::Gate(goal));
        let mut is_needed = vec![false; self.nodes.len()];
        is_needed[self.nodes.len() - 1] = true;
        let mut sensor_count = 0;
        for (variable, node) in self.nodes.iter().enumerate().rev() {
            match node {
                _ if !is_needed[variable] => {}
                Node::Gate(gate) => {
                    gate.terms.iter().for_each(|t| is_needed[t.0.variable()] = true)
                }
                _ => sensor_count += 1,
            }
        }
        let (mut sensors, mut gates, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for (node, is_needed) in self.nodes.into_iter().zip(is_needed) {
            let is_gate = matches!(node, Node::Gate(_));
            names.push(if is_gate { sensor_count + gates.len() } else { sensors.len() });
            match node {
                Node::Sensor(sensor) if is_needed => sensors.push(sensor),
                Node::Gate(mut gate) if is_needed => {
                    for (literal, _) in &mut gate.terms {
                        *literal = Literal::new(names[literal.variable()], literal.value());
                    }
                    gate.terms.sort_unstable();
                    gates.push(gate);
                }
                _ => {}
            }
        }
        Circuit { sides, step, sensors, gates }
    }
}

/// The same gate with positive weights on distinct variables, and no constant among them.
pub(crate) fn normalised(mut terms: Vec<(Literal, i64)>, threshold: i64) -> Gate {
    let mut threshold = threshold.clamp(-(1 << 61), 1 << 61);
    let mut negate = |(literal, weight): &mut (Literal, i64)| {
        threshold -= *weight;
        (*literal, *weight) = (!*literal, -*weight);
    };
    terms.iter_mut().filter(|term| !term.0.value()).for_each(&mut negate);
    terms.sort_unstable_by_key(|term| term.0);
    terms.dedup_by(|next, kept| {
        kept.1 += if next.0 == kept.0 { next.1 } else { 0 };
        next.0 == kept.0
    });
    terms.iter_mut().filter(|term| term.1 < 0).for_each(negate);
    threshold -= terms.iter().find(|term| term.0 == Builder::TRUE).map_or(0, |term| term.1);
    terms.retain(|term| term.1 != 0 && term.0.variable() != 0);
    Gate { terms, threshold }
}
