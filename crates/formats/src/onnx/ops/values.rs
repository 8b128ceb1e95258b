//! Operators that state a value or pass one on.

use nnprove_core::shape::checked_size;
use nnprove_core::{ElementType, Rational, Values, exact};
use onnx_rs::ast::{AttributeType, DataType};

use crate::onnx::node::{Fault, Lowered, Lowering, lengths};
use crate::onnx::tensor;
use crate::onnx::value::{Kind, USE_FINITE};

pub(super) fn constant(n: &mut Lowering) -> Lowered {
    let [value] = &n.node.attribute[..] else { return Err("it needs exactly one value".into()) };
    let (float, int) = (DataType::Float, DataType::Int64);
    let mut add = |shape, values, of| tensor::admit(n.graph, shape, values, of);
    let value = match (value.r#type, &value.t) {
        (AttributeType::Tensor, Some(proto)) => tensor::constant(n.graph, proto, n.storage),
        (AttributeType::Float, _) => add(vec![], Values::F32(vec![value.f]), float),
        (AttributeType::Floats, _) => {
            add(vec![value.floats.len()], Values::F32(value.floats.clone()), float)
        }
        (AttributeType::Int, _) => add(vec![], Values::Int(vec![value.i]), int),
        (AttributeType::Ints, _) => {
            add(vec![value.ints.len()], Values::Int(value.ints.clone()), int)
        }
        (other, _) => Err(format!("a value of kind {other:?} is unsupported").into()),
    }?;
    n.result = value.kind;
    Ok(value.node)
}

pub(super) fn constant_of_shape(n: &mut Lowering) -> Lowered {
    let shape = lengths("shape", &n.required_int_list("shape", 0)?, 0)?;
    let value = match n.attribute("value", AttributeType::Tensor)?.and_then(|a| a.t.as_ref()) {
        Some(proto) => tensor::constant(n.graph, proto, n.storage)?,
        None => tensor::admit(n.graph, vec![], Values::F32(vec![0.0]), DataType::Float)?,
    };
    if value.kind == Kind::Infinity {
        return Err(Fault { cause: "its value is infinite".to_owned(), remedy: USE_FINITE });
    }
    n.result = value.kind;
    let scalar = n.graph.reshape(value.node, Vec::new())?;
    Ok(n.graph.broadcast_to(scalar, &shape)?)
}

pub(super) fn shape(n: &mut Lowering) -> Lowered {
    let shape = n.graph.shape(n.operand(0)?);
    let rank = shape.len() as i64;
    let [start, end] = [n.int("start")?.unwrap_or(0), n.int("end")?.unwrap_or(rank)]
        .map(|axis| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize);
    let part: Vec<_> = shape[start..end.max(start)].iter().map(|&length| length as i64).collect();
    n.result = Kind::Tensor(DataType::Int64);
    Ok(n.graph.constant(vec![part.len()], Values::Int(part))?)
}

pub(super) fn size(n: &mut Lowering) -> Lowered {
    let size = n.graph.node(n.operand(0)?).size();
    n.result = Kind::Tensor(DataType::Int64);
    Ok(n.graph.constant(Vec::new(), Values::Int(vec![size as i64]))?)
}

pub(super) fn range(n: &mut Lowering) -> Lowered {
    let read = |position| -> Lowered<(Rational, f64)> {
        match n.graph.values(n.operand(position)?).map(AsRef::as_ref) {
            Some(Values::Int(list)) if list.len() == 1 => Ok((list[0].into(), list[0] as f64)),
            Some(list) if list.count() == 1 => {
                Ok((exact::from_float(list.get(0)).expect("constants are finite"), list.get(0)))
            }
            _ => Err(format!("operand {position} is not a single constant").into()),
        }
    };
    let ([start, limit, delta], first) = ([read(0)?, read(1)?, read(2)?], n.operand(0)?);
    if delta.0.is_zero() {
        return Err("its step is zero".into());
    }
    let count = exact::nearest(&((limit.0 - start.0) / delta.0).ceil().into()).max(0.0);
    let of = n.element_type(first);
    if of != ElementType::Int
        && count != of.round(of.round(limit.1 - start.1) / delta.1).ceil().max(0.0)
    {
        let cause = "its length depends on rounding".to_owned();
        return Err(Fault { cause, remedy: "move its limit away from a multiple of its step" });
    }
    let count = checked_size(&[count as usize])?;
    let steps = n.whole_numbers(vec![count], (0..count).collect(), first)?;
    let offsets = n.mul(steps, n.operand(2)?)?;
    n.add(first, offsets)
}

/// In inference, dropout passes its operand on.
pub(super) fn dropout(n: &mut Lowering) -> Lowered {
    let by_operand = n.int_operand(2)?.is_some_and(|mode| mode.iter().any(|&on| on != 0));
    if by_operand || n.opset < 7 && !n.flag("is_test")? {
        let cause = "it is in training mode, so its result is random".to_owned();
        return Err(Fault { cause, remedy: "export the model in inference mode (model.eval())" });
    }
    n.operand(0)
}
