//! Arithmetic, element by element and on matrices.

use nnprove_core::{Activation, Binary, ElementType, NodeId};

use super::convert;
use crate::onnx::node::{Fault, Lowered, Lowering};

pub(super) fn binary(n: &mut Lowering, op: Binary) -> Lowered {
    let (left, right) = (n.operand(0)?, n.operand(1)?);
    if op == Binary::Mul && left == right {
        return n.square(left);
    }
    Ok(n.graph.binary(op, left, right)?)
}

pub(super) fn sum(n: &mut Lowering) -> Lowered {
    let operands = n.all_operands()?;
    operands[1..].iter().try_fold(operands[0], |sum, &next| n.add(sum, next))
}

pub(super) fn mean(n: &mut Lowering) -> Lowered {
    let total = sum(n)?;
    n.div_count(total, n.operands.len())
}

pub(super) fn max(n: &mut Lowering) -> Lowered {
    balanced(n, &n.all_operands()?, |n, a, b| n.max(a, b))
}

pub(super) fn min(n: &mut Lowering) -> Lowered {
    balanced(n, &n.all_operands()?, |n, a, b| n.min(a, b))
}

fn balanced(
    n: &mut Lowering,
    operands: &[NodeId],
    combine: fn(&mut Lowering, NodeId, NodeId) -> Lowered,
) -> Lowered {
    if let [only] = operands {
        return Ok(*only);
    }
    let (front, back) = operands.split_at(operands.len() / 2);
    let (front, back) = (balanced(n, front, combine)?, balanced(n, back, combine)?);
    combine(n, front, back)
}

pub(super) fn modulo(n: &mut Lowering) -> Lowered {
    let (a, b, truncates) = (n.operand(0)?, n.operand(1)?, n.flag("fmod")?);
    if n.element_type(a) == ElementType::Int {
        return n.fold_integers(a, b, |a, b| {
            let rest = a.checked_rem(b)?;
            Some(if !truncates && rest != 0 && (rest < 0) != (b < 0) { rest + b } else { rest })
        });
    }
    // A runtime's remainder is exact.
    n.graph.depart_from_floats();
    let ratio = n.div(a, b)?;
    let whole = if truncates { n.truncate(ratio)? } else { n.floor(ratio)? };
    let multiple = n.mul(whole, b)?;
    n.sub(a, multiple)
}

pub(super) fn pow(n: &mut Lowering) -> Lowered {
    let (base, exponent) = (n.operand(0)?, n.operand(1)?);
    if n.element_type(base) == ElementType::Int {
        return n.fold_integers(base, exponent, |a, b| a.checked_pow(b.try_into().ok()?));
    }
    if n.graph.values(exponent).is_some() {
        return constant_powers(n, base, exponent);
    }
    if !n.graph.values(base).is_some_and(|values| values.iter().all(|value| value > 0.0)) {
        let cause = "the exponent is not a constant, nor the base a positive one".to_owned();
        return Err(Fault { cause, remedy: "if the base is positive, write exp(y * log(x))" });
    }
    let exponent = convert::to_float(n, exponent, n.element_type(base))?;
    let logarithm = n.apply(Activation::Log, base)?;
    let product = n.mul(exponent, logarithm)?;
    n.apply(Activation::Exp, product)
}

/// One power for each distinct exponent, of just the elements that have it.
fn constant_powers(n: &mut Lowering, base: NodeId, exponent: NodeId) -> Lowered {
    let exponent = convert::to_float(n, exponent, ElementType::F64)?;
    let [base, exponent] = n.broadcast([base, exponent])?;
    let exponents: Vec<f64> =
        n.graph.values(exponent).ok_or("the exponent is inexact")?.iter().collect();
    let mut order: Vec<u32> = (0..exponents.len() as u32).collect();
    let of = |element: &u32| exponents[*element as usize];
    order.sort_by(|a, b| of(a).total_cmp(&of(b)));
    let mut parts = Vec::new();
    for run in order.chunk_by(|a, b| of(a) == of(b)) {
        if run.len() == order.len() {
            return n.power(base, of(&run[0]));
        }
        let part = n.graph.select(&[base], vec![run.len()], run.to_vec())?;
        parts.push(n.power(part, of(&run[0]))?);
    }
    let mut places = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&element, place)| places[element as usize] = place);
    Ok(n.graph.select(&parts, n.graph.shape(base), places)?)
}

pub(super) fn matmul(n: &mut Lowering) -> Lowered {
    let (left, right) = (n.operand(0)?, n.operand(1)?);
    Ok(n.graph.matmul(left, right, false)?)
}

/// `alpha * A' B' + beta * C`. The factors stay apart from the weights, which they would round.
pub(super) fn gemm(n: &mut Lowering) -> Lowered {
    let (mut a, b) = (n.operand(0)?, n.operand(1)?);
    let (a_shape, b_shape) = (n.graph.shape(a), n.graph.shape(b));
    let rank = a_shape.len();
    if b_shape.len() != 2 || rank != 2 && n.opset < 29 {
        return Err(
            format!("its operands have shapes {a_shape:?} and {b_shape:?}, not matrices").into()
        );
    }
    if n.flag("transA")? && rank >= 2 {
        a = n.axes_last(a, &[rank - 2])?;
    }
    let transposed = n.flag("transB")?;
    let product = n.graph.matmul(a, b, transposed)?;
    let product = n.scale(product, n.float("alpha")?.unwrap_or(1.0))?;
    let Some(c) = n.optional(2) else { return Ok(product) };
    let c = n.scale(c, n.float("beta")?.unwrap_or(1.0))?;
    let c = n.graph.broadcast_to(c, &n.graph.shape(product))?;
    Ok(n.graph.binary(Binary::Add, product, c)?)
}
