//! A batch norm on feature maps that could not be folded becomes a 1 by 1 convolution.

use std::sync::Arc;

use crate::{Convolution, Layer, Layers, Scale};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let (scale, source) = layers.find::<&Scale>(id)?;
    let [batch, channels, height, width] = layers.nodes[id].shape[..] else { return None };
    let pairs = scale.by_channel(channels, Some(height * width).filter(|&area| area > 1)?)?;
    let mut weights = vec![0.0; channels * channels];
    pairs.iter().enumerate().for_each(|(i, pair)| weights[i * channels + i] = pair[0]);
    let geometry = Convolution::pointwise(batch, [channels; 2], [height, width]);
    let conv = Convolution { geometry, weights, bias: pairs.iter().map(|pair| pair[1]).collect() };
    layers.instead(id, Layer::Conv(Arc::new(conv)), &[source])
}
