//! Drops layers that change no value. The importer has done so for Identity, Dropout and shape arithmetic.

use nnprove_core::Activation;

use crate::{Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let node = &layers.nodes[id];
    let [operand] = node.operands[..] else { return None };
    let changes_nothing = match &node.layer {
        Layer::Reshape => true,
        Layer::Select(indices) => {
            indices.iter().copied().eq(0..layers.nodes[operand].size() as u32)
        }
        Layer::Scale(scale) => {
            scale.factors.iter().all(|&f| f == 1.0) && scale.offsets.iter().all(|&o| o == 0.0)
        }
        Layer::Activation(Activation::Relu) => layers.floor(operand) == Some(0.0),
        _ => false,
    };
    // A cast rounds in the model's floats.
    if !changes_nothing || node.element_type != layers.nodes[operand].element_type {
        return None;
    }
    // Layers read their operands flat, but pooling finds its geometry from the shape.
    let shape = node.shape.clone();
    let operand_node = &mut layers.nodes[operand];
    let needs_its_shape = matches!(operand_node.layer, Layer::Input | Layer::Softmax { .. });
    if shape.len() > 2 && operand_node.shape.len() <= 2 && !needs_its_shape {
        operand_node.shape = shape;
    }
    Some(operand)
}
