//! A step with any three levels becomes signs that are 1 at zero: one of `x`, and one of `-x`.

use nnprove_core::Activation;

use crate::{Affine, Layers, Row};

pub(crate) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let (function @ Activation::Jump(levels), source) = layers.find(id)? else { return None };
    (function != Activation::BIPOLAR).then_some(())?;
    let ([below, zero, above], size) = (levels.map(f64::from), layers.nodes[id].size());
    let mut sides = vec![(1.0, (zero - below) / 2.0), (-1.0, (zero - above) / 2.0)];
    sides.truncate(if zero == above { 1 } else { 2 });
    let arguments = sides.iter().flat_map(|side| (0..size).map(|i| Row::of([(i, side.0)], 0.0)));
    let spread = layers.push_dense(id, Affine { inputs: size, rows: arguments.collect() }, source);
    let signs = layers.push_activation(Activation::BIPOLAR, spread);
    let row = |i: usize| {
        let terms = sides.iter().enumerate().map(|(k, side)| (k * size + i, side.1));
        Row::of(terms, (below + above) / 2.0)
    };
    let sum = Affine { inputs: size * sides.len(), rows: (0..size).map(row).collect() };
    Some(layers.push_dense(id, sum, signs))
}
