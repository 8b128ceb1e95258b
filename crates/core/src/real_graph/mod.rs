//! Rewrites the ways in which exporters spell a step, so that each is one neuron.
//!
//! Any element-wise function of the sign of one tensor becomes one [`Activation::Jump`], and
//! straight-through forms such as `x + (Sign(x) - x)` cancel, as does quantizing twice.
//! Every node keeps its place and its real value. Its value in floats may change.

mod sum;

use std::sync::Arc;

use self::sum::{Sum, Table};
use crate::{Activation, Binary, ElementType, Graph, Node, NodeId, Op, Rational, exact};

/// How many nodes are visited to see whether a tensor is rounded already.
const MOST_VISITS: usize = 1000;

/// The rewritten graph, or `source` itself if nothing changes. `targets` are the tensors in use.
pub(crate) fn derive(source: &Arc<Graph>, targets: &[NodeId]) -> Arc<Graph> {
    let is_step = |node: &Node| node.varies && matches!(node.op, Op::Activation(f) if f.is_step());
    if !source.nodes.iter().any(is_step) {
        return source.clone();
    }
    let mut reader = Reader { graph: source, sums: Vec::new() };
    let (mut graph, mut changed) = (None, Vec::new());
    for (id, node) in (0..).map(NodeId).zip(&source.nodes) {
        let sum = reader.read(node).filter(Sum::is_small).unwrap_or_else(|| reader.opaque(id));
        if let Some((op, operand)) = shortcut(node, &sum, &reader.sums)
            && source.node(operand).varies
            && keeps_domains(source, id, operand)
        {
            let graph = graph.get_or_insert_with(|| Graph::clone(source));
            graph.nodes[id.index()] = Node { op, operands: vec![operand], ..node.clone() };
            changed.push(id);
        }
        reader.sums.push(sum);
    }
    let Some(mut graph) = graph else { return source.clone() };
    // An affine function of a neuron that is needed anyway should not be a second neuron.
    let uses = graph.uses(targets);
    for id in changed {
        let node = source.node(id);
        let varying: Vec<_> = node.operands.iter().filter(|&&x| source.node(x).varies).collect();
        if matches!(node.op, Op::Binary(Binary::Add | Binary::Sub | Binary::Mul))
            && matches!(varying[..], [only] if uses[only.index()] > 0)
        {
            graph.nodes[id.index()] = node.clone();
        }
    }
    Arc::new(graph)
}

/// One operation on one operand that gives `sum`, if that is simpler than `node`.
fn shortcut(node: &Node, sum: &Sum, earlier: &[Sum]) -> Option<(Op, NodeId)> {
    if !node.varies || matches!(node.op, Op::Reshape) {
        return None;
    }
    if matches!(node.op, Op::Binary(Binary::Add | Binary::Sub))
        && let Some((tensor, factor)) = sum.as_multiple()
        && factor.is_one()
    {
        return Some((Op::Reshape, tensor));
    }
    if matches!(node.op, Op::Activation(Activation::Round(_)))
        && *sum == earlier[node.operands[0].index()]
    {
        return Some((Op::Reshape, node.operands[0]));
    }
    let Table { argument, levels } = sum.as_table()?;
    let [below, at, above] = levels.map(|level| {
        let narrow = exact::nearest(&level) as f32;
        (exact::from_float(narrow.into()) == Some(level)).then_some(narrow)
    });
    let (jump, argument) = (Activation::Jump([below?, at?, above?]), argument?);
    let is_same = matches!(node.op, Op::Activation(f) if f == jump) && node.operands == [argument];
    (!is_same).then_some((Op::Activation(jump), argument))
}

/// Whether `operand` is an earlier node that depends on every function with a domain that `id` does.
fn keeps_domains(graph: &Graph, id: NodeId, operand: NodeId) -> bool {
    let is_partial = |node: &Node| match node.op {
        Op::Binary(Binary::Div) => graph.node(node.operands[1]).varies,
        Op::Activation(function) => node.varies && !function.is_total(),
        _ => false,
    };
    let partial = |target| {
        let used = graph.nodes.iter().zip(graph.uses(&[target]));
        used.map(|(node, uses)| uses > 0 && is_partial(node)).collect::<Vec<_>>()
    };
    operand < id && partial(id) == partial(operand)
}

struct Reader<'a> {
    graph: &'a Graph,
    /// The value of each node read so far.
    sums: Vec<Sum>,
}

impl Reader<'_> {
    fn read(&self, node: &Node) -> Option<Sum> {
        let operand = |position: usize| &self.sums[node.operands[position].index()];
        match &node.op {
            Op::Constant(values) => {
                let first = values.iter().next()?;
                // Large integers lose digits on the way.
                let is_exact = values.element_type() != ElementType::Int || first.abs() < 9e15;
                let is_uniform = is_exact && values.iter().all(|value| value == first);
                exact::from_float(first).filter(|_| is_uniform).map(Sum::constant)
            }
            Op::Reshape => Some(operand(0).clone()),
            Op::Select(_) if node.operands.len() == 1 => {
                operand(0).as_constant().map(Sum::constant)
            }
            Op::Binary(op) => binary(*op, operand(0), operand(1)),
            Op::Activation(Activation::Round(limits)) if self.is_rounded(operand(0), *limits) => {
                Some(operand(0).clone())
            }
            Op::Activation(function) => {
                let Table { argument, levels } = operand(0).as_table().or_else(|| {
                    let is_jump = matches!(function, Activation::Jump(_));
                    is_jump.then(|| self.sign(node.operands[0]))
                })?;
                let [below, at, above] = levels.map(|level| function.exact(&level));
                Some(Table { argument, levels: [below?, at?, above?] }.into())
            }
            _ => None,
        }
    }

    /// Whether every element of `sum` is a whole number within `limits`. Quantizers round again after
    /// each pooling or change of layout.
    fn is_rounded(&self, sum: &Sum, [least, greatest]: [f32; 2]) -> bool {
        let mut open = vec![sum.clone()];
        for _ in 0..MOST_VISITS {
            let Some(sum) = open.pop() else { return true };
            let Some((id, factor)) = sum.as_multiple() else { return false };
            let node = self.graph.node(id);
            match node.op {
                Op::Activation(Activation::Round([lower, upper]))
                    if factor.is_one() && least <= lower && upper <= greatest => {}
                // Each element of these is one of an operand.
                Op::Select(_) | Op::Binary(Binary::Max) => {
                    open.extend(node.operands.iter().map(|x| self.sums[x.index()].times(factor)));
                }
                _ => return false,
            }
        }
        false
    }

    /// A node that is no sum of earlier ones. It may still repeat one, as a second `clip(x)` does.
    fn opaque(&self, id: NodeId) -> Sum {
        let node = self.graph.node(id);
        let is_same = |other: &Node| {
            let is_same_op = match (&node.op, &other.op) {
                (Op::Binary(a), Op::Binary(b)) => a == b,
                (Op::Activation(a), Op::Activation(b)) => a == b,
                _ => false,
            };
            let mut pairs = node.operands.iter().zip(&other.operands);
            is_same_op
                && node.size() == other.size()
                && pairs.all(|(a, b)| self.sums[a.index()] == self.sums[b.index()])
        };
        let twin = self.graph.nodes[..id.index()].iter().position(is_same);
        twin.map_or_else(|| Sum::tensor(id), |twin| self.sums[twin].clone())
    }

    /// Numbers with the sign of a tensor, by the sign of the earliest tensor that decides it.
    fn sign(&self, mut id: NodeId) -> Table {
        // The sign of the tensor asked for, where that of `id` is -1, 0 and 1.
        let mut signs = [-1, 0, 1];
        loop {
            let sum = &self.sums[id.index()];
            // Two sums that are only constants have a ratio whatever their sizes.
            let is_alike = |node: &Node| node.varies && node.size() == self.graph.node(id).size();
            let mut earlier = (0..id.0).map(NodeId).filter(|&x| is_alike(self.graph.node(x)));
            if let Some((first, ratio)) =
                earlier.find_map(|x| Some((x, sum.ratio(&self.sums[x.index()])?)))
            {
                id = first;
                if ratio < Rational::ZERO {
                    signs.reverse();
                }
            }
            let node = self.graph.node(id);
            let is_negative = |position: usize| {
                let limit = self.sums[node.operands[position].index()].as_constant();
                limit.is_some_and(|limit| limit < Rational::ZERO)
            };
            id = match node.op {
                Op::Binary(Binary::Max) if is_negative(1) => node.operands[0],
                Op::Binary(Binary::Max) if is_negative(0) => node.operands[1],
                Op::Activation(Activation::Tanh) => node.operands[0],
                Op::Activation(Activation::Relu) => {
                    signs[0] = signs[1];
                    node.operands[0]
                }
                _ => return Table { argument: Some(id), levels: signs.map(Rational::from) },
            };
        }
    }
}

fn binary(op: Binary, left: &Sum, right: &Sum) -> Option<Sum> {
    match (op, left.as_constant(), right.as_constant()) {
        (Binary::Add, ..) => return Some(left.plus(right)),
        (Binary::Sub, ..) => return Some(left.plus(&right.times(&Rational::NEG_ONE))),
        (Binary::Mul, Some(factor), _) => return Some(right.times(&factor)),
        (Binary::Mul, _, Some(factor)) => return Some(left.times(&factor)),
        (Binary::Div, _, Some(divisor)) if !divisor.is_zero() => {
            return Some(left.times(&(Rational::ONE / divisor)));
        }
        _ => {}
    }
    let (left, right) = (left.as_table()?, right.as_table()?);
    if left.argument.zip(right.argument).is_some_and(|(a, b)| a != b) {
        return None;
    }
    let [below, at, above] = [0, 1, 2].map(|i| {
        let (a, b) = (&left.levels[i], &right.levels[i]);
        match op {
            Binary::Mul => Some(a * b),
            Binary::Max => Some(a.max(b).clone()),
            _ => (!b.is_zero()).then(|| a / b),
        }
    });
    Some(Table { argument: left.argument.or(right.argument), levels: [below?, at?, above?] }.into())
}
