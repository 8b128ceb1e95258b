//! A product of a vector and a constant matrix becomes a dense layer.

use crate::{Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let Layer::MatMul(product) = layers.nodes[id].layer else { return None };
    let (_, _, operand) = layers.beside_constant(id)?;
    // A matrix that several rows share would be repeated for each.
    if layers.nodes[operand].size() != product.inner {
        return None;
    }
    let [(_, affine)] = layers.summands(id)?.try_into().ok()?;
    layers.instead(id, Layer::dense(affine), &[operand])
}
