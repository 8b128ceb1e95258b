//! Checks that two models have the same graph, whatever their weights, types and order of nodes.

use nnprove_core::{Fingerprint, NodeId, Op};

use crate::Source;

/// What the first model has and the second lacks, or the other way round, if anything.
pub(super) fn difference(models: [Source; 2], names: [&str; 2]) -> Option<String> {
    // The file's own operators are compared where both have them: lowering may depend on weights.
    let by_operators = models.iter().all(|model| !model.tensors.by_name.is_empty());
    let outlines =
        models.map(|model| if by_operators { of_operations(model) } else { of_nodes(model) });
    if outlines[0].outputs == outlines[1].outputs {
        return None;
    }
    let lone = [0, 1].into_iter().find_map(|own| {
        let is_lone =
            |part: &&(u64, String)| outlines[1 - own].parts.iter().all(|other| other.0 != part.0);
        Some((own, &outlines[own].parts.iter().find(is_lone)?.1))
    });
    Some(lone.map_or("their outputs come from different operations".to_owned(), |(own, words)| {
        format!(
            "`{}` has {words}, and `{}` has none like it in that place",
            names[own],
            names[1 - own]
        )
    }))
}

#[derive(Default)]
struct Outline {
    /// For each part a hash of it with all that it depends on, and its description.
    parts: Vec<(u64, String)>,
    outputs: Vec<u64>,
}

impl Outline {
    fn add(&mut self, words: String, settings: &str, reads: impl Iterator<Item = u64>) -> u64 {
        let mut hash = Fingerprint::default();
        hash.add_text(format_args!("{words}{settings}"));
        reads.for_each(|read| hash.add(read));
        self.parts.push((hash.0, words));
        hash.0
    }
}

fn describe(model: Source, operator: &str, node: NodeId) -> String {
    format!("a {operator} node of shape {:?}", model.graph.node(node).shape)
}

fn of_operations(model: Source) -> Outline {
    let (mut outline, mut hashes) = (Outline::default(), Vec::new());
    outline.outputs = vec![0; model.graph.outputs().len()];
    for (position, own) in model.operations.iter().enumerate() {
        let rank = (position < model.graph.inputs().len()).then_some(position as u64);
        let reads = own.reads.iter().map(|&earlier| hashes[earlier]).chain(rank);
        let hash = outline.add(describe(model, &own.operator, own.node), &own.settings, reads);
        own.outputs.iter().for_each(|&output| outline.outputs[output] = hash);
        hashes.push(hash);
    }
    outline
}

fn of_nodes(model: Source) -> Outline {
    let (mut outline, mut hashes) = (Outline::default(), Vec::new());
    for (id, node) in (0..).map(NodeId).zip(model.graph.nodes()) {
        let operator = match &node.op {
            _ if !node.varies => None,
            Op::Reshape => None,
            Op::Activation(function) => Some(function.name().to_owned()),
            Op::Binary(op) => Some(format!("{op:?}")),
            Op::Input => Some("Input".to_owned()),
            Op::MatMul(_) | Op::Conv(_) => Some("linear".to_owned()),
            Op::Select(_) => Some("layout".to_owned()),
            _ => Some("Softmax or ArgMax".to_owned()),
        };
        let varying = node.operands.iter().filter(|&&own| model.graph.node(own).varies);
        let mut reads = varying.map(|own| hashes[own.index()]);
        // Formats differ in the batch axis, so only sizes count here.
        let hash = match operator {
            Some(operator) => {
                let size = model.graph.node(id).size();
                outline.add(format!("a {operator} node of {size} elements"), "", reads)
            }
            None => reads.next().unwrap_or_default(),
        };
        hashes.push(hash);
    }
    outline.outputs = model.graph.outputs().iter().map(|port| hashes[port.node.index()]).collect();
    outline
}
