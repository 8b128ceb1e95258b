//! The description of a network.

use nnprove_core::{Graph, Op, Port};
use nnprove_formats::onnx::Model;
use serde_json::{Value, json};

use super::Description;
use crate::wording::{count, list};

pub(super) fn describe(model: &Model) -> Description {
    let Model { graph, opset, producer, operators, parameters, .. } = model;
    let activations = graph.nodes().iter().filter(|node| matches!(node.op, Op::Activation(_)));
    let widths: Vec<usize> = activations.map(|node| node.size()).collect();
    let neurons: usize = widths.iter().sum();

    let origin =
        if producer.is_empty() { String::new() } else { format!(", written by {producer}") };
    let mut lines = vec![match (opset, producer.as_str()) {
        (0, "Keras") => "A Keras network.".to_owned(),
        (0, "NNET" | "RLV" | "ERAN") => format!("An {producer} network."),
        _ => format!("An ONNX network (operator set {opset}{origin})."),
    }];
    let inputs = ports(graph, graph.inputs(), "Input", "X", &mut lines);
    let outputs = ports(graph, graph.outputs(), "Output", "Y", &mut lines);
    lines.push(match widths.len() {
        0 => format!("It is linear, with {}.", count(*parameters, "parameter")),
        layers => format!(
            "It has {} and {} in {} ({}).",
            count(*parameters, "parameter"),
            count(neurons, "neuron"),
            count(layers, "nonlinear layer"),
            list(widths.iter().map(usize::to_string)),
        ),
    });
    let tally: Vec<_> = operators.iter().map(|(name, times)| format!("{times} {name}")).collect();
    if !tally.is_empty() {
        lines.push(format!("Operators, all supported: {}.", tally.join(", ")));
    }
    let json = json!({
        "kind": "network",
        "opset": opset,
        "inputs": inputs,
        "outputs": outputs,
        "parameters": parameters,
        "neurons": neurons,
        "operators": operators,
    });
    Description { lines, json }
}

/// Adds a line for each port, and returns them as JSON.
fn ports(
    graph: &Graph,
    ports: &[Port],
    role: &str,
    stem: &str,
    lines: &mut Vec<String>,
) -> Vec<Value> {
    let mut first = 0;
    let describe = |Port { name, node }: &Port| {
        let node = graph.node(*node);
        let (shape, element_type) = (&node.shape, node.element_type.to_string());
        let names = match node.size() {
            0 => "no variable".to_owned(),
            1 => format!("{stem}_{first}"),
            size => format!("{stem}_{first} to {stem}_{}", first + size - 1),
        };
        first += node.size();
        lines
            .push(format!("{role} `{name}`: {element_type} of shape {shape:?}, which is {names}."));
        json!({ "name": name, "shape": shape, "type": element_type })
    };
    ports.iter().map(describe).collect()
}
