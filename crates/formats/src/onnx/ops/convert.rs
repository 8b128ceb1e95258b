//! Changes of type. One between computed floats is the identity over the reals.

use nnprove_core::{ElementType, NodeId, Values};
use onnx_rs::ast::DataType;

use super::{labels, logic};
use crate::onnx::node::{Lowered, Lowering, missing};
use crate::onnx::value::{Kind, integer_range};

pub(super) fn cast(n: &mut Lowering) -> Lowered {
    let code = n.int("to")?.ok_or_else(|| missing("to"))?;
    let to = i32::try_from(code).ok().and_then(|code| DataType::try_from(code).ok());
    cast_to(n, to.ok_or_else(|| format!("a cast to type {code} is unsupported"))?)
}

pub(super) fn cast_like(n: &mut Lowering) -> Lowered {
    n.operand(1)?;
    cast_to(n, n.data_type(1))
}

fn cast_to(n: &mut Lowering, to: DataType) -> Lowered {
    let (x, from) = (n.operand(0)?, n.data_type(0));
    n.result = Kind::Tensor(to);
    let held_as = match to {
        _ if to == from => return Ok(x),
        DataType::Float | DataType::Float16 | DataType::Bfloat16 => ElementType::F32,
        DataType::Double => ElementType::F64,
        _ if integer_range(to).is_some() => ElementType::Int,
        _ => return Err(format!("a cast to {to:?} is unsupported").into()),
    };
    if labels::is_label(n, x) {
        return labels::relabel(n, x, held_as, &|label| match integer_range(to) {
            _ if to == DataType::Bool => Ok((label != 0).into()),
            Some(range) if range.contains(&label) => Ok(label),
            None if held_as.round(label as f64) as i128 == label.into() => Ok(label),
            _ => Err(format!("the label {label} is no {to:?} value").into()),
        });
    }
    match to {
        _ if labels::holds_labels(n, x) => {
            Err("it casts the result of an ArgMax among other values".into())
        }
        _ if held_as != ElementType::Int => to_float(n, x, held_as),
        DataType::Bool => {
            let zero = n.scalar(0.0, x)?;
            logic::differs(n, x, zero)
        }
        _ if from == DataType::Bool || n.element_type(x) == ElementType::Int => Ok(x),
        _ => to_integer(n, x, to),
    }
}

/// The same numbers in a float type. A constant is rounded, as the standard says.
pub(super) fn to_float(n: &mut Lowering, x: NodeId, of: ElementType) -> Lowered {
    if let Some(Values::Int(integers)) = n.graph.values(x).map(AsRef::as_ref)
        && let Some(large) = integers.iter().find(|&&i| i as f64 as i128 != i.into())
    {
        return Err(format!("the integer {large} is too large to become a float").into());
    }
    Ok(n.graph.cast(x, of)?)
}

fn to_integer(n: &mut Lowering, x: NodeId, to: DataType) -> Lowered {
    match n.graph.values(x) {
        Some(values) if values.iter().all(|value| value.abs() < i64::MAX as f64) => {
            let integers = Values::from_floats(ElementType::Int, values.iter());
            Ok(n.graph.constant(n.graph.shape(x), integers)?)
        }
        Some(_) => Err(format!("a value overflows {to:?}").into()),
        None if !matches!(to, DataType::Int32 | DataType::Int64) => {
            Err(format!("a cast of computed values to {to:?} is unsupported").into())
        }
        None if to == DataType::Int64 && integer_range(n.data_type(0)).is_some() => Ok(x),
        None if integer_range(n.data_type(0)).is_some() => {
            Err(format!("a cast of computed integers to {to:?} may wrap around").into())
        }
        None => n.truncate(x),
    }
}
