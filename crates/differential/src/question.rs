//! A whole test case: networks, an unsafe condition, and the options of the engines.

use std::fmt;
use std::sync::Arc;

use nnprove_core::{
    Atom, AtomId, Conjunction, Formula, Graph, Problem, Rational, Relation, Variable, exact,
};

use crate::Options;
use crate::model::{Function, Model};

/// An element of the input, which is tensor 0, or of a network's output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub tensor: usize,
    pub index: usize,
}

/// `Σ weight * element <= limit`, or `<`.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub terms: Vec<(Element, Rational)>,
    pub limit: Rational,
    pub is_strict: bool,
}

/// Holds if all comparisons of one of its branches do.
pub type Clause = Vec<Vec<Comparison>>;

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub model: Model,
    /// The unsafe condition is that all of them hold.
    pub clauses: Vec<Clause>,
    /// Points that may meet it.
    pub probes: Vec<Vec<Rational>>,
    pub options: Options,
}

impl Question {
    /// The problem that the engines get. `graph` is that of the model.
    pub fn problem(&self, graph: &Arc<Graph>) -> Problem {
        let ports = [graph.inputs(), graph.outputs()].concat();
        let mut atoms = Vec::new();
        let mut add = |Comparison { terms, limit, is_strict }: &Comparison| {
            let variable =
                |of: Element| Variable { node: ports[of.tensor].node, element: of.index as u32 };
            atoms.push(Atom {
                terms: terms.iter().map(|(of, weight)| (variable(*of), weight.clone())).collect(),
                constant: -limit,
                relation: if *is_strict { Relation::Below } else { Relation::AtMost },
            });
            AtomId(atoms.len() as u32 - 1)
        };
        let mut root = Conjunction::default();
        for (index, [lower, upper]) in self.model.sides.iter().enumerate() {
            for (weight, limit) in [(Rational::NEG_ONE, -lower), (Rational::ONE, upper.clone())] {
                let terms = vec![(Element { tensor: 0, index }, weight)];
                root.atoms.push(add(&Comparison { terms, limit, is_strict: false }));
            }
        }
        for clause in &self.clauses {
            root.and(Conjunction::any(clause.iter().map(|branch| Conjunction {
                atoms: branch.iter().map(&mut add).collect(),
                choices: Vec::new(),
            })));
        }
        Problem::on_grid(graph.clone(), Formula { atoms, root }, self.model.grid.clone())
    }
}

/// A float as the digits that read back as it, and any other number as a fraction.
fn number(value: &Rational) -> String {
    match exact::enclose(value) {
        (lower, upper) if lower == upper => format!("{lower:?}"),
        (near, _) => format!("{value} (about {near:e})"),
    }
}

fn joined<T>(items: &[T], separator: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(separator)
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sum = joined(&self.terms, " + ", |(of, weight)| match of.tensor {
            0 => format!("{} x[{}]", number(weight), of.index),
            network => format!("{} y{network}[{}]", number(weight), of.index),
        });
        let (sum, relation) = (if sum.is_empty() { "0" } else { &sum }, ["<=", "<"]);
        write!(f, "{sum} {} {}", relation[usize::from(self.is_strict)], number(&self.limit))
    }
}

impl fmt::Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Model { element_type, sides, grid, networks } = &self.model;
        let grid = grid.as_ref().map(|step| format!(", in steps of {step}")).unwrap_or_default();
        writeln!(f, "x of {element_type}{grid}")?;
        for (index, side) in sides.iter().enumerate() {
            writeln!(f, "  x[{index}] from {}", joined(side, " to ", number))?;
        }
        for (position, layers) in networks.iter().enumerate() {
            writeln!(f, "y{} is x after", position + 1)?;
            for layer in layers {
                match layer.function {
                    Function::Of(function) => write!(f, "  {function:?}")?,
                    other => write!(f, "  {other:?}")?,
                }
                let window = layer.window.map(|own| format!(" in a {own:?}")).unwrap_or_default();
                let skip = if layer.is_residual { ", plus its input," } else { "" };
                writeln!(f, "{window}{skip} of")?;
                for row in &layer.rows {
                    let sum = format!("{:?} + {:?}", row.weights, row.bias);
                    match (row.scale, layer.divides) {
                        (1.0, _) => writeln!(f, "    {sum}")?,
                        (scale, true) => writeln!(f, "    ({sum}) / {scale:?}")?,
                        (scale, false) => writeln!(f, "    ({sum}) * {scale:?}")?,
                    }
                }
            }
        }
        for (position, clause) in self.clauses.iter().enumerate() {
            let branch =
                |own: &Vec<_>| format!("({})", joined(own, " and ", Comparison::to_string));
            let lead = if position == 0 { "unsafe if" } else { "and" };
            writeln!(f, "{lead} {}", joined(clause, "\n  or ", branch))?;
        }
        for probe in &self.probes {
            writeln!(f, "probed at [{}]", joined(probe, ", ", number))?;
        }
        write!(f, "{:?}", self.options)
    }
}
