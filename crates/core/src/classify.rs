//! Which arithmetics can evaluate a part of a graph.

use crate::{Activation, Binary, Graph, Node, NodeId, Op};

/// Beyond this many operations, exact evaluation would take seconds.
const EXACT_OPERATION_LIMIT: usize = 2_000_000;

/// The most floats that may multiply into one exact value. Each squaring doubles the count.
const EXACT_FACTOR_LIMIT: usize = 4096;

impl Graph {
    /// Whether [`crate::eval::Exact`] can evaluate `targets` at every input.
    pub fn is_rational(&self, targets: &[NodeId]) -> bool {
        // The builder has checked that whatever does not vary is in its domain.
        self.needed(targets).all(|node| match node.op {
            Op::Binary(Binary::Div) => !self.node(node.operands[1]).varies,
            Op::Activation(function) => {
                function.is_rational() && (function.is_total() || !node.varies)
            }
            Op::Softmax { .. } => false,
            _ => true,
        })
    }

    /// Whether exact evaluation of `target` is possible, and quick.
    pub(crate) fn is_exact_affordable(&self, target: NodeId) -> bool {
        let operations: usize = self.needed(&[target]).map(Node::operation_count).sum();
        operations <= EXACT_OPERATION_LIMIT
            && self.is_rational(&[target])
            && self.factor_count(target) <= EXACT_FACTOR_LIMIT
    }

    /// The most matrix products and convolutions on one path from an input.
    pub(crate) fn depth(&self) -> usize {
        let mut depths: Vec<usize> = Vec::new();
        for node in &self.nodes {
            let before = node.operands.iter().map(|id| depths[id.index()]).max().unwrap_or(0);
            let is_layer = node.varies && matches!(node.op, Op::MatMul(_) | Op::Conv(_));
            depths.push(before + usize::from(is_layer));
        }
        depths.into_iter().max().unwrap_or(0)
    }

    fn factor_count(&self, target: NodeId) -> usize {
        let mut counts: Vec<usize> = Vec::new();
        for node in &self.nodes[..=target.index()] {
            let operands = node.operands.iter().map(|id| counts[id.index()]);
            let most = operands.clone().max().unwrap_or(1);
            counts.push(match node.op {
                Op::Binary(Binary::Mul | Binary::Div) | Op::MatMul(_) | Op::Conv(_) => {
                    operands.fold(0, usize::saturating_add)
                }
                Op::Activation(Activation::Power(exponent)) => {
                    most.saturating_mul((exponent.abs() as usize).max(1))
                }
                _ => most,
            });
        }
        counts[target.index()]
    }

    /// The nodes that `targets` depend on, themselves included.
    fn needed(&self, targets: &[NodeId]) -> impl Iterator<Item = &Node> + use<'_> {
        let uses = self.nodes.iter().zip(self.uses(targets));
        uses.filter_map(|(node, uses)| (uses > 0).then_some(node))
    }
}
