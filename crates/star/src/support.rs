//! Which networks a star can pass through.

use nnprove_core::{Activation, Binary, Graph, NodeId, Op};

/// What the caller does with the neurons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// It splits each into linear pieces.
    Pieces,
    /// It only relaxes them, so any function that is defined everywhere will do.
    Hulls,
}

/// In plain words, the first node on the way to `targets` that a star cannot pass.
pub fn obstacle(graph: &Graph, targets: &[NodeId], needs: Needs) -> Option<String> {
    let uses = graph.uses(targets);
    let nodes = (0..).map(NodeId).zip(graph.nodes());
    nodes.filter(|(id, node)| node.varies && uses[id.index()] > 0).find_map(|(id, node)| {
        let varies = |position: usize| graph.node(node.operands[position]).varies;
        let what = match node.op {
            Op::Binary(Binary::Mul) | Op::MatMul(_) if varies(0) && varies(1) => {
                "product of two computed tensors"
            }
            Op::Binary(Binary::Div) if varies(1) => "division by a computed tensor",
            Op::Activation(function) if function == Activation::Relu || function.is_step() => {
                return None;
            }
            Op::Activation(function) if needs == Needs::Pieces || !function.is_total() => {
                function.name()
            }
            Op::Softmax { log: false } => "Softmax",
            Op::Softmax { log: true } => "LogSoftmax",
            Op::ArgMax { .. } => "ArgMax",
            _ => return None,
        };
        Some(match graph.name_at(id) {
            Some(name) => format!("the {what} in the node that makes `{name}`"),
            None => format!("the {what} at node {}", id.0),
        })
    })
}
