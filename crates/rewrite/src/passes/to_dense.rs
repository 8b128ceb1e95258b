//! Any affine layer, such as a convolution, becomes a dense layer or a sum of dense layers.

use nnprove_core::{Binary, Conv};

use crate::{Affine, Layer, Layers, Row};

/// A convolution for which `stays` holds is left as it is.
pub(crate) fn pass(layers: &mut Layers, id: usize, stays: fn(&Conv) -> bool) -> Option<usize> {
    let node = &layers.nodes[id];
    match &node.layer {
        Layer::Constant(_) | Layer::Dense(_) => return None,
        Layer::Conv(conv) if stays(&conv.geometry) => return None,
        Layer::Binary(Binary::Add) if node.operands[0] != node.operands[1] => return None,
        _ => {}
    }
    let mut sum = None;
    for (operand, affine) in layers.summands(id)? {
        let term =
            if affine.is_identity() { operand } else { layers.push_dense(id, affine, operand) };
        let add = |earlier| layers.instead(id, Layer::Binary(Binary::Add), &[earlier, term]);
        sum = sum.and_then(add).or(Some(term));
    }
    sum
}

impl Layers {
    /// An affine node as a sum of one map for each operand that varies. If none does, it is a map
    /// of the first input, with no weights.
    pub(crate) fn summands(&self, id: usize) -> Option<Vec<(usize, Affine)>> {
        let (affine, operands) = (self.affine(id)?, &self.nodes[id].operands);
        let mut varying: Vec<_> =
            operands.iter().filter(|&&x| self.constant(x).is_none()).collect();
        varying.sort_unstable();
        varying.dedup();
        varying.extend(varying.is_empty().then_some(&self.inputs[0].node));
        let mut starts = vec![0];
        operands.iter().for_each(|&x| starts.push(starts[starts.len() - 1] + self.nodes[x].size()));
        let place = |column: usize| {
            let rank = starts.partition_point(|&start| start <= column) - 1;
            (operands[rank], column - starts[rank])
        };
        let summand = |&&own: &&usize| {
            let row = |row: &Row| {
                let terms = row.terms.iter().map(|&(column, weight)| (place(column), weight));
                let fixed = terms.clone().filter_map(|((x, i), w)| Some(self.constant(x)?[i] * w));
                let bias =
                    if own == *varying[0] { fixed.fold(row.bias, |a, b| a + b) } else { 0.0 };
                Row::of(terms.filter(|term| term.0.0 == own).map(|((_, i), w)| (i, w)), bias)
            };
            let rows = affine.rows.iter().map(row).collect();
            (own, Affine { inputs: self.nodes[own].size(), rows })
        };
        Some(varying.iter().map(summand).collect())
    }
}
