//! An activation moves back past a rearrangement, next to the layer that feeds it.

use nnprove_core::Activation;

use crate::{Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let ((indices, function), source) = layers.find::<(&[u32], Activation)>(id)?;
    // Elements that are left out could be outside the function's domain, and would be new neurons.
    if indices.len() < layers.nodes[source].size() || !function.is_total() {
        return None;
    }
    let select = Layer::Select(indices.into());
    let moved = layers.push_activation(function, source);
    layers.instead(id, select, &[moved])
}
