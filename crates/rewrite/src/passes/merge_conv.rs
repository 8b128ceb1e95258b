//! A 1 by 1 convolution that only scales each channel joins the convolution after it.

use std::sync::Arc;

use crate::{Convolution, Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let ((first, second), source) = layers.find::<(&Convolution, &Convolution)>(id)?;
    let own = second.geometry;
    let channels = own.in_channels;
    let is_pointwise =
        first.geometry == Convolution::pointwise(own.batch, [channels; 2], own.input);
    let is_diagonal =
        first.weights.iter().enumerate().all(|(i, &w)| w == 0.0 || i % (channels + 1) == 0);
    // The padding would have to hold the first bias.
    let pads = Convolution::pads(&own) != Some([[0; 2]; 2]);
    if !is_pointwise || !is_diagonal || pads && first.bias.iter().any(|&bias| bias != 0.0) {
        return None;
    }
    let (mut merged, mut bias) = (second.clone(), second.bias.clone());
    merged.for_each_kernel(|input, output, kernel| {
        bias[output] += first.bias[input] * kernel.iter().sum::<f64>();
        kernel.iter_mut().for_each(|weight| *weight *= first.weights[input * (channels + 1)]);
    });
    layers.instead(id, Layer::Conv(Arc::new(Convolution { bias, ..merged })), &[source])
}
