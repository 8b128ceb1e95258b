//! Copies networks into one graph, for the properties that compute with them or relate several.

use nnprove_core::{Chains, Graph, GraphBuilder, NodeId};

use crate::onnx::{Operation, Tensors};

/// A network, with what its file says beside the graph.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// Its source graph.
    pub graph: &'a Graph,
    /// Its operations, inputs first.
    pub operations: &'a [Operation],
    /// Its named tensors.
    pub tensors: &'a Tensors,
}

/// One network on one set of arguments.
pub(crate) struct Copied<'a> {
    graph: &'a Graph,
    /// For each node of the network, its copy.
    pub nodes: Vec<Option<NodeId>>,
}

impl<'a> Copied<'a> {
    /// `arguments` pairs nodes of the network with those that stand in for them.
    pub fn new(
        builder: &mut GraphBuilder,
        graph: &'a Graph,
        arguments: &[(NodeId, NodeId)],
    ) -> Result<Self, String> {
        let mut nodes = vec![None; graph.nodes().len()];
        for &(own, argument) in arguments {
            let replaced = graph.node(own);
            let typed = builder.cast(argument, replaced.element_type)?;
            nodes[own.index()] = Some(builder.reshape(typed, replaced.shape.clone())?);
        }
        Ok(Self { graph, nodes })
    }

    /// Copies what `targets` need, in the network's own order, and returns their copies.
    pub fn reach(
        &mut self,
        builder: &mut GraphBuilder,
        targets: &[NodeId],
    ) -> Result<Vec<NodeId>, String> {
        let all = self.graph.nodes();
        let mut is_needed = vec![false; all.len()];
        targets.iter().for_each(|target| is_needed[target.index()] = true);
        for (index, node) in all.iter().enumerate().rev() {
            is_needed[index] &= self.nodes[index].is_none();
            if is_needed[index] {
                node.operands.iter().for_each(|operand| is_needed[operand.index()] = true);
            }
        }
        let chains = Chains::new(self.graph, targets);
        let mut needed: Vec<_> =
            (0..all.len() as u32).map(NodeId).filter(|id| is_needed[id.index()]).collect();
        needed.sort_by_key(|&id| chains.end(id));
        for chain in needed.chunk_by(|&a, &b| chains.end(a) == chains.end(b)) {
            let shared = builder.share(self.graph, chain, &mut self.nodes);
            shared.ok_or("a slice of a network needs a tensor from before its start")?;
        }
        Ok(targets.iter().filter_map(|target| self.nodes[target.index()]).collect())
    }
}
