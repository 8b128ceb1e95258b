//! Comparisons and truth values. Those of constants fold; computed ones are the floats 0 and 1.

use nnprove_core::{Activation, ElementType, NodeId, Values};
use onnx_rs::ast::DataType;

use super::convert::to_float;
use crate::onnx::node::{Lowered, Lowering};
use crate::onnx::value::Kind;

/// Whether `a > b`.
pub(super) fn greater(n: &mut Lowering, a: NodeId, b: NodeId) -> Lowered {
    if n.element_type(a) == ElementType::Int || n.element_type(b) == ElementType::Int {
        return n.fold_integers(a, b, |a, b| Some((a > b).into()));
    }
    let [a, b] = n.broadcast([a, b])?;
    if let (Some(left), Some(right)) = (n.graph.values(a), n.graph.values(b)) {
        let truths = left.iter().zip(right.iter()).map(|(a, b)| (a > b).into()).collect();
        return Ok(n.graph.constant(n.graph.shape(a), Values::Int(truths))?);
    }
    let difference = n.sub(a, b)?;
    n.apply(Activation::STEP, difference)
}

/// Whether `x > threshold`, in the type of `x`.
pub(super) fn exceeds(n: &mut Lowering, x: NodeId, threshold: NodeId) -> Lowered {
    let truth = greater(n, x, threshold)?;
    to_float(n, truth, n.element_type(x))
}

pub(super) fn differs(n: &mut Lowering, a: NodeId, b: NodeId) -> Lowered {
    let (above, below) = (greater(n, a, b)?, greater(n, b, a)?);
    n.add(above, below)
}

/// Whether the operand at `larger` exceeds the other, or unless `strict` equals it.
pub(super) fn compare(n: &mut Lowering, larger: usize, strict: bool) -> Lowered {
    let (a, b) = (n.operand(larger)?, n.operand(1 - larger)?);
    n.result = Kind::Tensor(DataType::Bool);
    if strict {
        return greater(n, a, b);
    }
    let less = greater(n, b, a)?;
    n.complement(less)
}

pub(super) fn equal(n: &mut Lowering) -> Lowered {
    let different = match n.data_type(0) {
        DataType::Bool => xor(n)?,
        _ => differs(n, n.operand(0)?, n.operand(1)?)?,
    };
    n.result = Kind::Tensor(DataType::Bool);
    n.complement(different)
}

pub(super) fn not(n: &mut Lowering) -> Lowered {
    let truth = truth(n, 0)?;
    n.complement(truth)
}

pub(super) fn and(n: &mut Lowering) -> Lowered {
    let [a, b] = truths(n)?;
    let sum = n.add(a, b)?;
    let excess = n.shift(sum, -1.0)?;
    Ok(n.parts(excess)?[0])
}

pub(super) fn or(n: &mut Lowering) -> Lowered {
    let [a, b] = truths(n)?;
    n.max(a, b)
}

pub(super) fn xor(n: &mut Lowering) -> Lowered {
    let [a, b] = truths(n)?;
    let difference = n.sub(a, b)?;
    n.abs(difference)
}

pub(super) fn select(n: &mut Lowering) -> Lowered {
    let (condition, a, b) = (truth(n, 0)?, n.operand(1)?, n.operand(2)?);
    n.result = Kind::Tensor(n.data_type(1));
    if n.graph.values(condition).is_some() {
        return n.pick(condition, a, b);
    }
    // Float64 holds any integer that `to_float` admits.
    let of = match [a, b].map(|x| n.element_type(x)) {
        [ElementType::F32, ElementType::F32] => ElementType::F32,
        _ => ElementType::F64,
    };
    let [on, a, b] = [condition, a, b].map(|x| to_float(n, x, of));
    let (on, a, b) = (on?, a?, b?);
    // Unlike `b + on * (a - b)`, this rounds nothing.
    let off = n.complement(on)?;
    let (a, b) = (n.mul(on, a)?, n.mul(off, b)?);
    n.add(a, b)
}

fn truth(n: &Lowering, position: usize) -> Lowered {
    let operand = n.operand(position)?;
    match n.data_type(position) {
        DataType::Bool => Ok(operand),
        other => Err(format!("operand {position} is {other:?}, not Bool").into()),
    }
}

/// Both operands, in one type.
fn truths(n: &mut Lowering) -> Lowered<[NodeId; 2]> {
    let [a, b] = [truth(n, 0)?, truth(n, 1)?];
    match [a, b].map(|x| n.element_type(x)).into_iter().find(|&of| of != ElementType::Int) {
        Some(of) => Ok([to_float(n, a, of)?, to_float(n, b, of)?]),
        None => Ok([a, b]),
    }
}
