//! Which problems the checker follows, and how their neurons are numbered.

use nnprove_core::{Activation, Binary, Graph, Interval, Node, NodeId, Op, Problem};

use crate::bound::Root;
use crate::tape::{Lowered, Tape};
use crate::{curve, spelling};

fn is_activation(node: &Node) -> bool {
    node.varies && matches!(node.op, Op::Activation(_) | Op::Binary(Binary::Max))
}

/// What a node does beyond weighted sums, other than an activation or a maximum.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Product {
    Square,
    /// Of a constant and a computed value.
    Reciprocal,
    Quotient,
    /// Of two computed values, or a sum of so many such products.
    Pairs(usize),
}

impl Product {
    pub fn of(graph: &Graph, node: &Node) -> Option<Self> {
        let varies = |position: usize| graph.node(node.operands[position]).varies;
        Some(match node.op {
            Op::Binary(Binary::Div) if varies(1) && varies(0) => Self::Quotient,
            Op::Binary(Binary::Div) if varies(1) => Self::Reciprocal,
            Op::Binary(Binary::Mul) if node.varies && node.operands[0] == node.operands[1] => {
                Self::Square
            }
            Op::Binary(Binary::Mul) if varies(0) && varies(1) => Self::Pairs(1),
            Op::MatMul(product) if varies(0) && varies(1) => Self::Pairs(product.inner),
            _ => return None,
        })
    }

    /// The node's neurons come in runs: functions, left factors, right factors, and two for each product.
    pub fn runs(self, graph: &Graph, node: &Node) -> [usize; 4] {
        let (size, [left, right]) = (node.size(), [0, 1].map(|at| graph.node(node.operands[at])));
        match self {
            Self::Square | Self::Reciprocal => [size, 0, 0, 0],
            Self::Quotient => [size, size, size, 2 * size],
            Self::Pairs(count) => [0, left.size(), right.size(), 2 * size * count],
        }
    }
}

/// For each node, the number of its first neuron, and at last the number of all. The activations and
/// maxima of the source graph come first, and then respelled steps and products.
pub fn first_neurons(problem: &Problem) -> Vec<u32> {
    let (source, graph) = (problem.graph().nodes(), problem.real_graph());
    let (mut firsts, mut count) = (vec![0; source.len()], 0);
    for is_first_kind in [true, false] {
        for (index, node) in graph.nodes().iter().enumerate() {
            if is_activation(&source[index]) == is_first_kind {
                firsts[index] = count as u32;
                count += match Product::of(graph, node) {
                    _ if is_first_kind || is_activation(node) => node.size(),
                    product => product.map_or(0, |own| own.runs(graph, node).iter().sum()),
                };
            }
        }
    }
    firsts.push(count as u32);
    firsts
}

/// Why no certificate of `unsat` can be checked for this problem, in plain words.
pub fn obstacle(problem: &Problem) -> Option<String> {
    let find = || {
        let needed = needed(problem)?;
        let graph = problem.real_graph();
        let nodes = || needed.iter().zip(graph.nodes());
        let may_escape = |node: &Node| {
            use Activation::{Exp, Floor, Power, Reciprocal, Round};
            let grows = |own| matches!(own, Exp | Power(_) | Reciprocal | Floor | Round(_));
            Product::of(graph, node).is_some() || matches!(node.op, Op::Activation(f) if grows(f))
        };
        if !nodes().any(|(&own, node)| own && node.varies && may_escape(node)) {
            // The sums are always possible, and on a large network they take long.
            let constants: Vec<_> = nodes().map(|(&own, node)| own && !node.varies).collect();
            return Tape::of_nodes(problem, &constants).map(drop);
        }
        let tape = Tape::of_nodes(problem, &needed)?;
        let regions = || problem.cases().iter().map(|case| case.region.clone());
        let is_tame = |region: Vec<Interval>| Root::of(&tape, &region).is_ok();
        let hull = regions().reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect());
        match hull.is_none_or(is_tame) || problem.cases().len() > 1 && regions().all(is_tame) {
            true => Ok(()),
            false => {
                Err("a value that plain intervals do not show to be defined and finite".to_owned())
            }
        }
    };
    find().err()
}

/// The nodes that the cases depend on.
pub(crate) fn needed(problem: &Problem) -> Lowered<Vec<bool>> {
    let (graph, formula) = (problem.real_graph(), problem.formula());
    let mut named = Vec::new();
    for case in problem.cases() {
        if case.unbounded_inputs().next().is_some() {
            return Err("an input without bounds".to_owned());
        }
        for disjunct in &case.disjuncts {
            disjunct.for_each_atom(&mut |id| {
                named.extend(formula.atom(id).terms.iter().map(|term| term.0.node))
            });
            named.dedup();
        }
    }
    if problem.is_float() || problem.grid().is_some() {
        return Err(if problem.is_float() { "float arithmetic" } else { "a grid" }.to_owned());
    }
    let (uses, observed) = (graph.uses(&named), problem.graph().uses(problem.observed()));
    for (id, node) in (0..).map(NodeId).zip(graph.nodes()) {
        let source = problem.graph().node(id);
        let has_domain = source.is_partial()
            && source.operands.last().is_some_and(|&last| graph.node(last).varies);
        return Err(match node.op {
            // Comparing logits may pass over a function that has a domain, which still counts.
            _ if uses[id.index()] == 0 && observed[id.index()] > 0 && has_domain => {
                "an output that may be undefined, and that the property does not read"
            }
            _ if uses[id.index()] == 0 => continue,
            _ if !spelling::is_faithful(problem.graph(), id, node) => {
                "a step that is spelled this way"
            }
            _ if !node.varies => continue,
            Op::Activation(own)
                if own != Activation::Relu && !own.is_step() && !curve::knows(own) =>
            {
                own.name()
            }
            Op::Softmax { .. } | Op::ArgMax { .. } => "Softmax or ArgMax",
            _ => continue,
        }
        .to_owned());
    }
    Ok(uses.iter().map(|&count| count > 0).collect())
}
