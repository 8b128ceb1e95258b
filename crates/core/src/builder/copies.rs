//! Copies nodes from other graphs, and merges those that compute the same.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::GraphBuilder;
use crate::{Graph, Node, NodeId, Op};

impl GraphBuilder {
    /// Adds a node of another graph, on operands like its own. An input cannot be copied.
    pub fn copy(&mut self, node: &Node, operands: Vec<NodeId>) -> Option<NodeId> {
        let Node { op, shape, element_type, operator, .. } = node.clone();
        let id =
            (!matches!(op, Op::Input)).then(|| self.push(op, operands, shape, element_type))?;
        self.graph.nodes[id.index()].operator = operator;
        Some(id)
    }

    /// Copies one whole [chain](crate::Chains) of `graph`, in order, and notes the copies in `nodes`,
    /// which has those of its operands. If an earlier call added the same chain on the same operands,
    /// that is used again. So two networks on one input share their layers up to the first that
    /// differs. Half a chain is never shared, nor one that the files spell with different operators,
    /// since a runtime may round it differently in each.
    pub fn share(
        &mut self,
        graph: &Graph,
        chain: &[NodeId],
        nodes: &mut [Option<NodeId>],
    ) -> Option<()> {
        let mut whole = DefaultHasher::new();
        for node in chain.iter().map(|&id| graph.node(id)) {
            whole.write_u64(key(node, &[]));
            for operand in &node.operands {
                (nodes[operand.index()], chain.binary_search(operand).ok()).hash(&mut whole);
            }
        }
        for &id in chain {
            let operands = graph.node(id).operands.iter().map(|operand| nodes[operand.index()]);
            let operands = operands.collect::<Option<_>>()?;
            nodes[id.index()] = Some(self.share_node(graph.node(id), operands, whole.finish())?);
        }
        Some(())
    }

    fn share_node(&mut self, node: &Node, operands: Vec<NodeId>, chain: u64) -> Option<NodeId> {
        let key = key(node, &operands) ^ chain.rotate_left(17);
        let is_equal = |id: &&NodeId| {
            let earlier = self.node(**id);
            (&earlier.operands, &earlier.shape) == (&operands, &node.shape)
                && (earlier.element_type, &earlier.operator) == (node.element_type, &node.operator)
                && is_same(&earlier.op, &node.op)
        };
        if let Some(&earlier) = self.copies.get(&key).into_iter().flatten().find(is_equal) {
            return Some(earlier);
        }
        let id = self.copy(node, operands)?;
        self.copies.entry(key).or_default().push(id);
        Some(id)
    }
}

/// A hash that equal nodes share.
fn key(node: &Node, operands: &[NodeId]) -> u64 {
    let mut hasher = FxHasher::default();
    (operands, &node.shape, &node.operator).hash(&mut hasher);
    match &node.op {
        Op::Constant(values) => values.iter().for_each(|value| hasher.write_u64(value.to_bits())),
        Op::Select(indices) => indices.hash(&mut hasher),
        other => format!("{other:?}").hash(&mut hasher),
    }
    hasher.finish()
}

fn is_same(a: &Op, b: &Op) -> bool {
    match (a, b) {
        (Op::Constant(a), Op::Constant(b)) => Arc::ptr_eq(a, b) || a == b,
        (Op::Reshape, Op::Reshape) => true,
        (Op::Select(a), Op::Select(b)) => a == b,
        (Op::Binary(a), Op::Binary(b)) => a == b,
        (Op::MatMul(a), Op::MatMul(b)) => a == b,
        (Op::Conv(a), Op::Conv(b)) => a == b,
        (Op::Activation(a), Op::Activation(b)) => a == b,
        (Op::Softmax { log: a }, Op::Softmax { log: b }) => a == b,
        (Op::ArgMax { labels: a, last_wins: x }, Op::ArgMax { labels: b, last_wins: y }) => {
            (a, x) == (b, y)
        }
        _ => false,
    }
}
