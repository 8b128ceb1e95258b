//! The question that every command starts from.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::cases::{self, Case};
use crate::eval::{Enclosure, Evaluation};
use crate::{
    AtomId, Cancelled, Chains, Conjunction, Formula, Graph, Interval, NodeId, Rational, grid,
    logits, real_graph,
};

/// A graph and an unsafe condition: is there an input for which the condition holds?
#[derive(Debug)]
pub struct Problem {
    graph: Arc<Graph>,
    real_graph: Arc<Graph>,
    formula: Formula,
    on_logits: Option<Conjunction>,
    cases: Vec<Case>,
    observed: Vec<NodeId>,
    grid: Option<Rational>,
    cancelled: Cancelled,
    /// Set if the question is about the model's own floats.
    chains: Option<Chains>,
}

/// A problem without its graph, for another process. It holds the cases themselves, since open
/// subproblems name them by position.
#[derive(Debug, Serialize, Deserialize)]
pub struct Statement<'a> {
    formula: Cow<'a, Formula>,
    on_logits: Cow<'a, Option<Conjunction>>,
    cases: Cow<'a, [Case]>,
    observed: Cow<'a, [NodeId]>,
    grid: Cow<'a, Option<Rational>>,
    cancelled: Cow<'a, Cancelled>,
    is_float: bool,
}

impl Statement<'_> {
    /// The problem again. `graph` must equal the one that it was taken from.
    pub fn about(self, graph: Arc<Graph>) -> Problem {
        let chains = self.is_float.then(|| Chains::new(&graph, &self.observed));
        Problem {
            real_graph: match chains {
                Some(_) => graph.clone(),
                None => real_graph::derive(&graph, &self.observed),
            },
            graph,
            formula: self.formula.into_owned(),
            on_logits: self.on_logits.into_owned(),
            cases: self.cases.into_owned(),
            observed: self.observed.into_owned(),
            grid: self.grid.into_owned(),
            cancelled: self.cancelled.into_owned(),
            chains,
        }
    }
}

impl Problem {
    /// Pairs a graph with a formula over its tensors. The formula includes the input region.
    pub fn new(graph: Arc<Graph>, formula: Formula) -> Self {
        Self::on_grid(graph, formula, None)
    }

    /// With a `step`, which must be positive, the inputs are its real multiples alone. Each bound
    /// on an input moves to the last grid point that it admits. A loose one is read by
    /// [`grid::intended`], which can only add a point.
    pub fn on_grid(graph: Arc<Graph>, formula: Formula, step: Option<Rational>) -> Self {
        Self::build(graph, formula, step, false, &[])
    }

    /// The question about the model's own floats: the inputs are finite values of their type, and
    /// the graph rounds in any of the ways that its [`Chains`] allow.
    pub fn in_floats(graph: Arc<Graph>, formula: Formula) -> Self {
        Self::build(graph, formula, None, true, &[])
    }

    fn build(
        graph: Arc<Graph>,
        mut formula: Formula,
        step: Option<Rational>,
        is_float: bool,
        parts: &[&Self],
    ) -> Self {
        let mut cancelled = match is_float {
            true => Cancelled::from_normalising(&mut formula, &graph),
            false => Cancelled::default(),
        };
        parts.iter().for_each(|part| cancelled.extend(&part.cancelled));
        for atom in &mut formula.atoms {
            atom.normalise();
            if let (Some(step), [(variable, _)]) = (&step, &atom.terms[..])
                && graph.input_position(*variable).is_some()
            {
                grid::align(step, atom);
            }
        }
        let types: Vec<_> = graph.input_types().collect();
        let mut on_logits = logits::rewrite(&graph, &mut formula, is_float);
        // The two roots share one table of atoms, so they take turns in the formula.
        let mut swap_roots = |formula: &mut Formula| {
            on_logits.iter_mut().for_each(|root| std::mem::swap(root, &mut formula.root));
        };
        swap_roots(&mut formula);
        let mut cases = match is_float {
            true => cases::split_floats(&formula, &graph),
            false => cases::split(&formula, &types, |variable| graph.input_position(variable)),
        };
        if let Some(step) = &step {
            // A side that other constraints imply is not on the grid yet.
            let shrink =
                |side: &mut _| grid::shrink(step, *side).map(|less| *side = less).is_some();
            cases.retain_mut(|case| case.region.iter_mut().all(shrink));
        }
        swap_roots(&mut formula);
        let ports = graph.inputs().iter().chain(graph.outputs()).map(|port| port.node);
        let named = formula.atoms.iter().flat_map(|atom| &atom.terms).map(|term| term.0.node);
        let named = named.chain(cancelled.values.iter().map(|value| value.node));
        let mut observed: Vec<NodeId> = ports.chain(named).collect();
        observed.dedup();
        observed.sort_unstable();
        observed.dedup();
        let statement = Statement {
            formula: Cow::Owned(formula),
            on_logits: Cow::Owned(on_logits),
            cases: Cow::Owned(cases),
            observed: Cow::Owned(observed),
            grid: Cow::Owned(step),
            cancelled: Cow::Owned(cancelled),
            is_float,
        };
        statement.about(graph)
    }

    /// The same question over the reals.
    pub fn over_reals(&self) -> Self {
        Self::on_grid(self.graph.clone(), self.formula.clone(), self.grid.clone())
    }

    /// Whether it is about the model's own floats.
    pub fn is_float(&self) -> bool {
        self.chains.is_some()
    }

    /// How the graph may round, if it is about the model's own floats.
    pub fn chains(&self) -> Option<&Chains> {
        self.chains.as_ref()
    }

    /// Why nothing can be said of it in floats, in plain words, if that is so.
    pub fn float_obstacle(&self) -> Option<String> {
        self.chains.as_ref()?;
        let used = self.graph.nodes().iter().zip(self.graph.uses(&self.named()));
        let mut operators =
            used.filter_map(|(node, uses)| node.operator.as_ref().filter(|_| uses > 0));
        if let Some(operator) = operators.find(|operator| !operator.holds_in_floats) {
            return Some(format!(
                "runtimes round this model's {} in ways of their own",
                operator.name
            ));
        }
        logits::may_round_labels(&self.graph)
            .then(|| "the labels of an ArgMax may be rounded".to_owned())
    }

    /// The values that cancelled out of a formula in floats. Its cases hold only where these are finite.
    pub fn cancelled(&self) -> &Cancelled {
        &self.cancelled
    }

    /// The tensors that the formula names, or named before they cancelled.
    fn named(&self) -> Vec<NodeId> {
        let terms = self.formula.atoms.iter().flat_map(|atom| &atom.terms);
        let values = terms.map(|term| &term.0).chain(&self.cancelled.values);
        let mut named: Vec<NodeId> = values.map(|value| value.node).collect();
        named.dedup();
        named
    }

    /// Encloses the tensors that the formula names, on a box and in the problem's arithmetic.
    /// `None` if a function may leave its domain, or a float overflow.
    pub fn enclose(&self, region: &[Interval]) -> Option<Evaluation<Interval>> {
        let Some(chains) = &self.chains else {
            let ranges = self.real_graph.evaluate(&mut Enclosure, region, &self.observed);
            return ranges.outside_domain().is_none().then_some(ranges);
        };
        chains.enclose(&self.graph, region, &self.named())
    }

    /// Another question about the same graph, in the same arithmetic.
    pub fn with_formula(&self, formula: Formula) -> Self {
        Self::made_of(&[self], formula)
    }

    /// A question whose formula is made of those of `parts`, which share a graph and an arithmetic.
    /// What cancelled in one of them must be finite here too.
    pub fn made_of(parts: &[&Self], formula: Formula) -> Self {
        let first = parts[0];
        Self::build(first.graph.clone(), formula, first.grid.clone(), first.is_float(), parts)
    }

    /// Its graph, which other problems may share, and all the rest.
    pub fn parts(&self) -> (&Arc<Graph>, Statement<'_>) {
        let statement = Statement {
            formula: Cow::Borrowed(&self.formula),
            on_logits: Cow::Borrowed(&self.on_logits),
            cases: Cow::Borrowed(&self.cases),
            observed: Cow::Borrowed(&self.observed),
            grid: Cow::Borrowed(&self.grid),
            cancelled: Cow::Borrowed(&self.cancelled),
            is_float: self.is_float(),
        };
        (&self.graph, statement)
    }

    /// Moves the ends of each input inwards to the exact bounds of a case.
    pub fn narrow_to_bounds(&self, case: &Case, sides: &mut [[Option<Rational>; 2]]) {
        for atom in case.bounds.iter().map(|&id| self.formula.atom(id)) {
            let (variable, factor) = &atom.terms[0];
            let input = self.graph.input_position(*variable).expect("it bounds an input");
            let (is_upper, value) = (*factor > Rational::ZERO, -&atom.constant / factor);
            let end = &mut sides[input][usize::from(is_upper)];
            if end.as_ref().is_none_or(|end| (value < *end) == is_upper) {
                *end = Some(value);
            }
        }
    }

    /// The condition as parsed, with every atom about the network taken as true.
    pub fn region(&self) -> Conjunction {
        self.formula.root.keeping(&|id| self.is_about_inputs(id))
    }

    /// Whether an atom names nothing but inputs.
    pub fn is_about_inputs(&self, id: AtomId) -> bool {
        self.formula.atom(id).terms.iter().all(|term| self.graph.input_position(term.0).is_some())
    }

    /// The step of which every input is a multiple, if there is one.
    pub fn grid(&self) -> Option<&Rational> {
        self.grid.as_ref()
    }

    /// The source graph.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// A graph whose nodes have the same positions and the same real values, with each step as one
    /// neuron however the file spells it. It rounds differently, so a question about the
    /// model's floats has the source graph here.
    pub fn real_graph(&self) -> &Graph {
        &self.real_graph
    }

    /// The unsafe condition as parsed. Its table also holds the atoms of [`Self::real_condition`].
    pub fn formula(&self) -> &Formula {
        &self.formula
    }

    /// A condition that is exactly equivalent in the problem's arithmetic. It compares logits in place of the
    /// results of Softmax or an increasing function where it can, and it mentions no ArgMax.
    pub fn real_condition(&self) -> &Conjunction {
        self.on_logits.as_ref().unwrap_or(&self.formula.root)
    }

    /// The real condition as a union of boxes, each with its own condition.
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
        // Rewriting may empty the cases of a region that is not empty.
        let mut goes_beyond_boxes = self.cases.is_empty() && self.on_logits.is_some();
        for disjunct in self.cases.iter().flat_map(|case| &case.disjuncts) {
            disjunct.for_each_atom(&mut |id| goes_beyond_boxes |= self.is_about_inputs(id));
        }
        goes_beyond_boxes.then(|| {
            self.with_formula(Formula { atoms: self.formula.atoms.clone(), root: self.region() })
        })
    }
}
