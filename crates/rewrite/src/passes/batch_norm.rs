//! A scaling, such as a batch norm, folds into the layer before it or the dense layer after it.

use std::sync::Arc;

use crate::{Affine, Convolution, Layer, Layers, Scale};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let (layer, source) = if let Some(((dense, scale), x)) = layers.find::<(&Affine, &Scale)>(id) {
        (Layer::dense(scale.affine().after(dense)), x)
    } else if let Some(((scale, dense), x)) = layers.find::<(&Scale, &Affine)>(id) {
        (Layer::dense(dense.after(&scale.affine())), x)
    } else if let Some(((first, second), x)) = layers.find::<(&Scale, &Scale)>(id) {
        let both = |i: usize| {
            let factor = second.factors[i];
            (first.factors[i] * factor, first.offsets[i] * factor + second.offsets[i])
        };
        let (factors, offsets) = (0..first.factors.len()).map(both).unzip();
        (Layer::scale(factors, offsets), x)
    } else {
        let ((conv, scale), x) = layers.find::<(&Convolution, &Scale)>(id)?;
        let pairs = scale.by_channel(conv.bias.len(), conv.geometry.output_area())?;
        let mut conv = conv.clone();
        conv.for_each_kernel(|_, out, kernel| kernel.iter_mut().for_each(|w| *w *= pairs[out][0]));
        conv.bias.iter_mut().zip(pairs).for_each(|(bias, [a, b])| *bias = *bias * a + b);
        (Layer::Conv(Arc::new(conv)), x)
    };
    layers.instead(id, layer, &[source])
}
