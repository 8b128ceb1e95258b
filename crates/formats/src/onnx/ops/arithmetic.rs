//! Operators that compute.

use nnprove_core::{Activation, Binary, NodeId};

use crate::onnx::node::{Lowered, Lowering};

pub(super) fn binary(n: &mut Lowering, op: Binary) -> Lowered {
    let (left, right) = (n.operand(0)?, n.operand(1)?);
    Ok(n.graph.binary(op, left, right)?)
}

pub(super) fn activation(n: &mut Lowering, function: Activation) -> Lowered {
    let operand = n.operand(0)?;
    Ok(n.graph.activation(function, operand)?)
}

pub(super) fn neg(n: &mut Lowering) -> Lowered {
    scaled(n, n.operand(0)?, -1.0)
}

pub(super) fn matmul(n: &mut Lowering) -> Lowered {
    let (left, right) = (n.operand(0)?, n.operand(1)?);
    Ok(n.graph.matmul(left, right, false)?)
}

/// `alpha * A' B' + beta * C`. The factors stay apart from the weights, which they would round.
pub(super) fn gemm(n: &mut Lowering) -> Lowered {
    let (mut a, b) = (n.operand(0)?, n.operand(1)?);
    let (a_shape, b_shape) = (n.graph.shape(a), n.graph.shape(b));
    if a_shape.len() != 2 || b_shape.len() != 2 {
        return Err(
            format!("its operands have shapes {a_shape:?} and {b_shape:?}, not matrices").into()
        );
    }
    if n.flag("transA")? {
        a = n.graph.transpose(a, &[1, 0])?;
    }
    let transposed = n.flag("transB")?;
    let product = n.graph.matmul(a, b, transposed)?;
    let product = scaled(n, product, n.float("alpha")?.unwrap_or(1.0))?;
    let Some(c) = n.optional(2) else { return Ok(product) };
    let c = scaled(n, c, n.float("beta")?.unwrap_or(1.0))?;
    let c = n.graph.broadcast_to(c, &n.graph.shape(product))?;
    Ok(n.graph.binary(Binary::Add, product, c)?)
}

fn scaled(n: &mut Lowering, operand: NodeId, factor: f64) -> Lowered {
    if factor == 1.0 {
        return Ok(operand);
    }
    let factor = n.graph.scalar(factor, operand)?;
    Ok(n.graph.binary(Binary::Mul, operand, factor)?)
}
