//! Add, Sub, Mul and Div with a constant become one kind of layer, a scaling.

use nnprove_core::Binary;

use crate::{Layer, Layers};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let Layer::Binary(op) = layers.nodes[id].layer else { return None };
    let (values, side, operand) = layers.beside_constant(id)?;
    let factor_and_offset: fn(f64) -> (f64, f64) = match (op, side) {
        (Binary::Add, _) => |c| (1.0, c),
        (Binary::Sub, 0) => |c| (-1.0, c),
        (Binary::Sub, _) => |c| (1.0, -c),
        (Binary::Mul, _) => |c| (c, 0.0),
        (Binary::Div, 1) => |c| (1.0 / c, 0.0),
        _ => return None,
    };
    let (factors, offsets) = values.iter().copied().map(factor_and_offset).unzip();
    layers.instead(id, Layer::scale(factors, offsets), &[operand])
}
