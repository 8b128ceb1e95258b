//! Two dense layers in a row become one.

use crate::{Affine, Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let ((first, second), source) = layers.find::<(&Affine, &Affine)>(id)?;
    layers.instead(id, Layer::dense(second.after(first)), &[source])
}
