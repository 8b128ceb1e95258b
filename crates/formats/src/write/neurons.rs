//! A network as a list of single neurons, for the formats that have no layers.

use nnprove_core::Activation;
use nnprove_rewrite::{Affine, Layer, Layers, Row};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Input,
    /// Its row.
    Linear,
    /// A function of its row.
    Apply(Activation),
    /// The greatest of the neurons in its row.
    Max,
}

pub(super) struct Neuron {
    pub kind: Kind,
    /// Over earlier neurons.
    pub row: Row,
}

/// The inputs, the neurons that the outputs need, and the outputs, each of which is linear. An
/// affine layer with one reader has no neurons of its own.
pub(super) fn list(layers: &Layers) -> Option<Vec<Neuron>> {
    let mut readers = vec![0; layers.nodes().len()];
    layers
        .nodes()
        .iter()
        .flat_map(|node| &node.operands)
        .for_each(|&operand| readers[operand] += 1);
    let (mut neurons, mut tensors): (_, Vec<Vec<Row>>) = (Vec::new(), Vec::new());
    for (id, node) in layers.nodes().iter().enumerate() {
        let rows = node.operands.iter().flat_map(|&operand| tensors[operand].clone()).collect();
        let operands = Affine { inputs: neurons.len(), rows };
        let mut add = |kind, row| {
            neurons.push(Neuron { kind, row });
            Row::pick(neurons.len() - 1)
        };
        let named = |row: Row| match row.terms[..] {
            [(_, 1.0)] if row.bias == 0.0 => row,
            _ => add(Kind::Linear, row),
        };
        tensors.push(match &node.layer {
            Layer::Input => (0..node.size()).map(|_| add(Kind::Input, Row::default())).collect(),
            Layer::Activation(function) => {
                operands.rows.into_iter().map(|row| add(Kind::Apply(*function), row)).collect()
            }
            Layer::MaxPool(pool) => {
                let sources: Vec<_> = operands.rows.into_iter().map(named).collect();
                let row = |window: &Vec<usize>| Row {
                    terms: window.iter().map(|&at| sources[at].terms[0]).collect(),
                    bias: 0.0,
                };
                pool.windows.iter().map(|window| add(Kind::Max, row(window))).collect()
            }
            _ if readers[id] > 1 => {
                layers.affine(id)?.after(&operands).rows.into_iter().map(named).collect()
            }
            _ => layers.affine(id)?.after(&operands).rows,
        });
    }
    let outputs = tensors.swap_remove(layers.outputs()[0].node);
    neurons.extend(outputs.into_iter().map(|row| Neuron { kind: Kind::Linear, row }));
    Some(needed(neurons, layers.output_count()))
}

fn needed(neurons: Vec<Neuron>, outputs: usize) -> Vec<Neuron> {
    let mut is_needed: Vec<_> = neurons.iter().map(|own| own.kind == Kind::Input).collect();
    is_needed[neurons.len() - outputs..].fill(true);
    for (number, neuron) in neurons.iter().enumerate().rev() {
        if is_needed[number] {
            neuron.row.terms.iter().for_each(|term| is_needed[term.0] = true);
        }
    }
    let (mut kept, mut moved) = (Vec::new(), Vec::new());
    for (mut neuron, is_needed) in neurons.into_iter().zip(is_needed) {
        moved.push(kept.len());
        neuron.row.terms.iter_mut().for_each(|term| term.0 = moved[term.0]);
        kept.extend(is_needed.then_some(neuron));
    }
    kept
}
