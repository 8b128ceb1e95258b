//! A maximum becomes ReLUs, by `max(a, b) = relu(a - b) + relu(b) - relu(-b)`.

use std::sync::Arc;

use nnprove_core::{Activation, Binary, Conv};

use crate::{Affine, Convolution, Layer, Layers, Pool, Row};

/// A pooling for which `stays` holds is left as it is.
pub(crate) fn pass(
    layers: &mut Layers,
    id: usize,
    stays: impl Fn(Option<&Conv>) -> bool,
) -> Option<usize> {
    if let Layer::Binary(Binary::Max) = layers.nodes[id].layer {
        return Some(element_wise(layers, id));
    }
    let (pool, source) = layers.find::<&Pool>(id)?;
    let geometry = pool.geometry(&layers.nodes[source].shape);
    if stays(geometry.as_ref()) {
        return None;
    }
    let is_signed = layers.floor(source) != Some(0.0);
    // A convolution pads with zeros, which may win only if nothing is below them.
    let geometry = geometry.filter(|own| !is_signed || Convolution::pads(own) == Some([[0; 2]; 2]));
    let rounds = match geometry {
        Some(own) => tournament(own.tap_count(), &[(0..own.tap_count()).collect()], is_signed),
        None => tournament(layers.nodes[source].size(), &pool.windows, is_signed),
    };
    let mut last = source;
    for (round, affine) in rounds.into_iter().enumerate() {
        if round > 0 {
            last = layers.push_activation(Activation::Relu, last);
        }
        last = match geometry {
            Some(geometry) => {
                let conv = for_each_channel(&affine, geometry, round == 0);
                let shape = vec![1, conv.bias.len(), geometry.output[0], geometry.output[1]];
                layers.push(id, Layer::Conv(Arc::new(conv)), &[last], shape)
            }
            None => layers.push_dense(id, affine, last),
        };
    }
    Some(last)
}

/// `relu(a - b) + b`.
fn element_wise(layers: &mut Layers, id: usize) -> usize {
    let (operands, shape) = (layers.nodes[id].operands.clone(), layers.nodes[id].shape.clone());
    let swaps = usize::from(layers.constant(operands[0]).is_some());
    let [a, b] = [operands[swaps], operands[1 - swaps]];
    let difference = layers.push(id, Layer::Binary(Binary::Sub), &[a, b], shape.clone());
    let excess = layers.push_activation(Activation::Relu, difference);
    layers.push(id, Layer::Binary(Binary::Add), &[excess, b], shape)
}

/// The maps which, with ReLUs between them, halve each window until its maximum is left.
fn tournament(mut inputs: usize, windows: &[Vec<usize>], is_signed: bool) -> Vec<Affine> {
    let picks = |window: &Vec<usize>| window.iter().map(|&at| Row::pick(at)).collect();
    let (mut players, mut rounds): (Vec<Vec<Row>>, _) =
        (windows.iter().map(picks).collect(), vec![]);
    while players.iter().any(|window| window.len() > 1) {
        let mut rows = Vec::new();
        let mut winner = |pair: &[Row]| {
            let b = &pair[pair.len() - 1];
            let excess = (pair.len() == 2).then(|| (pair[0].minus(b), 1.0));
            let below_zero = is_signed.then(|| (b.scaled(-1.0, 0.0), -1.0));
            let parts = [excess, Some((b.clone(), 1.0)), below_zero].into_iter().flatten();
            let terms = parts.map(|(row, sign)| {
                rows.push(row);
                (rows.len() - 1, sign)
            });
            Row::of(terms, 0.0)
        };
        players =
            players.iter().map(|window| window.chunks(2).map(&mut winner).collect()).collect();
        let inputs = std::mem::replace(&mut inputs, rows.len());
        rounds.push(Affine { inputs, rows });
    }
    rounds.push(Affine { inputs, rows: players.concat() });
    rounds
}

/// The convolution that applies `affine` to each window, or after the first round to each group of channels.
fn for_each_channel(affine: &Affine, pool: Conv, is_first: bool) -> Convolution {
    let (channels, width) = (pool.in_channels, affine.inputs);
    let out_channels = channels * affine.rows.len();
    let geometry = match is_first {
        true => Conv { out_channels, ..pool },
        false => Convolution::pointwise(1, [channels * width, out_channels], pool.output),
    };
    let mut weights = vec![0.0; out_channels * channels * width];
    for (output, kernel) in weights.chunks_mut(channels * width).enumerate() {
        let (channel, row) = (output / affine.rows.len(), &affine.rows[output % affine.rows.len()]);
        kernel[channel * width..][..width].copy_from_slice(&row.weights(width));
    }
    Convolution { geometry, weights, bias: vec![0.0; out_channels] }
}
