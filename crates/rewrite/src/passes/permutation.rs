//! A transpose, or any other rearrangement, folds into the weights of a dense layer beside it.

use crate::{Affine, Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let picking =
        |indices: &[u32], size| Affine::picking(size, indices.iter().map(|&i| i as usize));
    let (affine, source) = match layers.find::<(&[u32], &Affine)>(id) {
        Some(((indices, dense), x)) => (dense.after(&picking(indices, layers.nodes[x].size())), x),
        None => {
            let ((dense, indices), x) = layers.find::<(&Affine, &[u32])>(id)?;
            // A broadcast would repeat the rows.
            (indices.len() <= dense.rows.len()).then_some(())?;
            (picking(indices, dense.rows.len()).after(dense), x)
        }
    };
    layers.instead(id, Layer::dense(affine), &[source])
}
