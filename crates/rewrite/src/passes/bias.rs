//! A constant that is added to a layer without a bias becomes that bias.

use std::sync::Arc;

use nnprove_core::Binary;

use crate::{Affine, Convolution, Layer, Layers, Scale};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let Layer::Binary(Binary::Add) = layers.nodes[id].layer else { return None };
    let (bias, _, operand) = layers.beside_constant(id)?;
    if layers.nodes[operand].readers > 1 {
        return None;
    }
    let (layer, source) = match layers.find::<&Affine>(operand) {
        Some((dense, source)) if dense.rows.iter().all(|row| row.bias == 0.0) => {
            let rows = dense.rows.iter().zip(bias).map(|(row, &bias)| row.scaled(1.0, bias));
            (Layer::dense(Affine { inputs: dense.inputs, rows: rows.collect() }), source)
        }
        _ => {
            let (conv, source) = layers.find::<&Convolution>(operand)?;
            conv.bias.iter().all(|&bias| bias == 0.0).then_some(())?;
            let shift = Scale { factors: vec![1.0; bias.len()], offsets: bias.to_vec() };
            let pairs = shift.by_channel(conv.bias.len(), conv.geometry.output_area())?;
            let bias = pairs.iter().map(|pair| pair[1]).collect();
            (Layer::Conv(Arc::new(Convolution { bias, ..conv.clone() })), source)
        }
    };
    layers.instead(id, layer, &[source])
}
