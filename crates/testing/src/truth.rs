//! The values of a graph at one point over the reals: exact where possible, and else enclosed.

use nnprove_core::eval::{Enclosure, Evaluation, Exact};
use nnprove_core::{Atom, Formula, Graph, Interval, NodeId, Rational, Variable, exact};

use crate::random::real;
use crate::runtime::Terms;

/// The least and the greatest that a value can be.
pub type Ends = [Rational; 2];

/// Every tensor of a graph at one point.
#[derive(Debug)]
pub enum Truth {
    /// The graph is rational.
    Exact(Evaluation<Rational>),
    /// It is not.
    Enclosed(Evaluation<Interval>),
    /// One runtime computed these, in place of the reals.
    Floats(Evaluation<Terms>),
}

impl Truth {
    /// Evaluates the graph, which must be defined at `point`.
    pub fn at(graph: &Graph, point: &[f64]) -> Self {
        let all: Vec<_> = (0..graph.nodes().len() as u32).map(NodeId).collect();
        if graph.is_rational(&all) {
            let inputs: Vec<_> = point.iter().map(|&x| real(x)).collect();
            return Self::Exact(graph.evaluate(&mut Exact, &inputs, &all));
        }
        let inputs: Vec<_> = point.iter().map(|&x| Interval::point(x)).collect();
        let ranges = graph.evaluate(&mut Enclosure, &inputs, &all);
        assert_eq!(ranges.outside_domain(), None);
        Self::Enclosed(ranges)
    }

    /// One element, unless its enclosure overflowed.
    pub fn ends(&self, variable: Variable) -> Option<Ends> {
        Some(match self {
            Self::Exact(values) => [values.get(variable).clone(), values.get(variable).clone()],
            Self::Floats(values) => [0; 2].map(|_| real(values.get(variable).value())),
            Self::Enclosed(ranges) => {
                let Interval { lower, upper } = *ranges.get(variable);
                [exact::from_float(lower)?, exact::from_float(upper)?]
            }
        })
    }

    /// The left side of an atom, unless an enclosure overflowed.
    pub fn left_side(&self, atom: &Atom) -> Option<Ends> {
        let start = [atom.constant.clone(), atom.constant.clone()];
        atom.terms.iter().try_fold(start, |[least, greatest], (variable, factor)| {
            let mut ends = self.ends(*variable)?.map(|end| end * factor);
            ends.sort();
            Some([least + &ends[0], greatest + &ends[1]])
        })
    }

    /// Whether the formula holds, unless the enclosures are too wide to tell.
    pub fn decide(&self, formula: &Formula) -> Option<bool> {
        let [possibly, surely] = [0, 1].map(|end| {
            formula.root.holds(&mut |id| {
                let atom = formula.atom(id);
                self.left_side(atom).map_or(end == 0, |ends| {
                    ends[end] < Rational::ZERO || ends[end].is_zero() && !atom.relation.is_strict()
                })
            })
        });
        (possibly == surely).then_some(surely)
    }
}
