//! The question that every command starts from.

use std::sync::Arc;

use crate::cases::{self, Case};
use crate::elimination::is_contradictory;
use crate::eval::Enclosure;
use crate::{AtomId, Conjunction, Formula, Graph, NodeId};

/// A graph and an unsafe condition: is there an input for which the condition holds?
#[derive(Debug)]
pub struct Problem {
    graph: Arc<Graph>,
    formula: Formula,
    cases: Vec<Case>,
    observed: Vec<NodeId>,
}

impl Problem {
    /// Pairs a graph with a formula over its tensors. The formula includes the input region.
    pub fn new(graph: Arc<Graph>, mut formula: Formula) -> Self {
        formula.atoms.iter_mut().for_each(|atom| atom.normalise());
        let types: Vec<_> = graph.input_types().collect();
        let cases = cases::split(&formula, &types, |variable| graph.input_position(variable));
        let ports = graph.inputs().iter().chain(graph.outputs()).map(|port| port.node);
        let named = formula.atoms.iter().flat_map(|atom| &atom.terms).map(|term| term.0.node);
        let mut observed: Vec<NodeId> = ports.chain(named).collect();
        observed.dedup();
        observed.sort_unstable();
        observed.dedup();
        Self { graph, formula, cases, observed }
    }

    /// The source graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The unsafe condition as parsed.
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// The formula as a union of boxes, each with its own condition.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// The inputs, the outputs, and every other tensor that the formula names.
    pub fn observed(&self) -> &[NodeId] {
        &self.observed
    }

    /// The problem with every atom about the network taken as true, so that it is unsatisfiable
    /// only if the region is empty. `None` if the boxes of the cases already tell that.
    pub fn region_alone(&self) -> Option<Self> {
        let is_about_inputs = |id: AtomId| {
            self.formula
                .atom(id)
                .terms
                .iter()
                .all(|term| self.graph.input_position(term.0).is_some())
        };
        let mut goes_beyond_boxes = false;
        for disjunct in self.cases.iter().flat_map(|case| &case.disjuncts) {
            disjunct.for_each_atom(&mut |id| goes_beyond_boxes |= is_about_inputs(id));
        }
        goes_beyond_boxes.then(|| {
            let root = self.formula.root.keeping(&is_about_inputs);
            Self::new(self.graph.clone(), Formula { atoms: self.formula.atoms.clone(), root })
        })
    }

    /// For each disjunct of `case`, whether exact reasoning about its atoms refutes it, given plain
    /// intervals on the source graph. Those are loose, but they take unbounded inputs, and they
    /// keep exact zeros exact.
    pub fn intervals_refute(&self, case: &Case) -> Vec<bool> {
        let ranges = self.graph.evaluate(&mut Enclosure, &case.region, &self.observed);
        let (range, atom) =
            (|variable| *ranges.get(variable), |id: &AtomId| self.formula.atom(*id));
        let is_refuted = |disjunct: &Conjunction| {
            !disjunct.holds(&mut |id| atom(&id).decide(range) != Some(false))
                || is_contradictory(
                    disjunct.atoms.iter().map(atom),
                    case.bounds.iter().map(atom),
                    range,
                )
        };
        case.disjuncts.iter().map(is_refuted).collect()
    }
}
