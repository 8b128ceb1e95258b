//! Copies nodes from other graphs, and merges those that compute the same.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::GraphBuilder;
use crate::{Node, NodeId, Op};

impl GraphBuilder {
    /// Adds a node of another graph, on operands like its own. An input cannot be copied.
    pub fn copy(&mut self, node: &Node, operands: Vec<NodeId>) -> Option<NodeId> {
        let Node { op, shape, element_type, .. } = node.clone();
        (!matches!(op, Op::Input)).then(|| self.push(op, operands, shape, element_type))
    }

    /// Like [`Self::copy`], unless an earlier call added the same operation on the same operands.
    /// So two networks on one input share their nodes up to the first weights that differ.
    pub fn share(&mut self, node: &Node, operands: Vec<NodeId>) -> Option<NodeId> {
        let key = key(node, &operands);
        let is_equal = |id: &&NodeId| {
            let earlier = self.node(**id);
            (&earlier.operands, &earlier.shape) == (&operands, &node.shape)
                && earlier.element_type == node.element_type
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
    (std::mem::discriminant(&node.op), operands, &node.shape).hash(&mut hasher);
    match &node.op {
        Op::Constant(values) => values.iter().for_each(|value| hasher.write_u64(value.to_bits())),
        Op::Select(indices) => indices.hash(&mut hasher),
        _ => {}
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
