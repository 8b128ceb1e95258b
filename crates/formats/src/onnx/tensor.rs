//! Decodes a stored tensor, wherever its bytes are.

use std::borrow::Cow;

use nnprove_core::shape::checked_size;
use nnprove_core::{GraphBuilder, Values};
use onnx_rs::ast::{DataLocation, DataType, TensorProto};

use super::external::Storage;
use super::node::{Fault, Lowered};
use super::value::{Kind, USE_FINITE, Value};

/// Adds the tensor to the graph as a constant.
pub(super) fn constant(
    graph: &mut GraphBuilder,
    proto: &TensorProto,
    storage: &Storage,
) -> Lowered<Value> {
    let shape: Result<Vec<usize>, _> = proto.dims().iter().map(|&n| usize::try_from(n)).collect();
    let (shape, of) = (shape.map_err(|_| "an axis has a negative length")?, proto.data_type());
    let (size, is_packed) = (checked_size(&shape)?, matches!(of, DataType::Int4 | DataType::Uint4));
    let length = if is_packed { size.div_ceil(2) } else { size * width(of)? };
    let raw = match proto.data_location() {
        DataLocation::External => Some(Cow::Owned(storage.bytes(proto, length)?)),
        DataLocation::Default => proto.as_raw().map(Cow::Borrowed),
    };
    let values = match raw {
        Some(bytes) if bytes.len() != length => {
            return Err(format!("shape {shape:?} needs {length} bytes, not {}", bytes.len()).into());
        }
        Some(bytes) => from_bytes(of, &bytes),
        None => from_fields(proto),
    };
    let values = if is_packed { unpack(&values, size, of == DataType::Int4) } else { values };
    if of == DataType::Uint64 && values.iter().any(|value| value < 0.0) {
        return Err("an integer is 2^63 or more".into());
    }
    admit(graph, shape, values, of)
}

/// Adds decoded values. A single infinity is set aside, for Clip to read.
pub(super) fn admit(
    graph: &mut GraphBuilder,
    shape: Vec<usize>,
    values: Values,
    of: DataType,
) -> Lowered<Value> {
    let Some(index) = values.first_non_finite() else {
        return Ok(Value { node: graph.constant(shape, values)?, kind: Kind::Tensor(of) });
    };
    let value = values.get(index);
    if value.is_infinite() && values.count() == 1 {
        let sign = graph.constant(shape, Values::F64(vec![value.signum()]))?;
        return Ok(Value { node: sign, kind: Kind::Infinity });
    }
    let remedy = match value.is_nan() {
        true => "weights must be finite: check whether training diverged",
        false => USE_FINITE,
    };
    Err(Fault { cause: format!("element {index} is {value}"), remedy })
}

pub(super) fn width(of: DataType) -> Lowered<usize> {
    use DataType::*;
    let remedy = match of {
        Bool | Int8 | Uint8 => return Ok(1),
        Float16 | Bfloat16 | Int16 | Uint16 => return Ok(2),
        Float | Int32 | Uint32 => return Ok(4),
        Double | Int64 | Uint64 => return Ok(8),
        String => "if these are class labels, train the model with integer labels",
        _ => "export the model with float32 or float64 weights",
    };
    Err(Fault { cause: format!("the element type {of:?} is unsupported"), remedy })
}

fn from_bytes(of: DataType, bytes: &[u8]) -> Values {
    fn decode<T, const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().map(|&chunk| read(chunk)).collect()
    }
    match of {
        DataType::Float => Values::F32(decode(bytes, f32::from_le_bytes)),
        DataType::Double => Values::F64(decode(bytes, f64::from_le_bytes)),
        DataType::Float16 => Values::F32(decode(bytes, |b| float16(u16::from_le_bytes(b)))),
        DataType::Bfloat16 => Values::F32(decode(bytes, |b| bfloat16(u16::from_le_bytes(b)))),
        DataType::Int64 | DataType::Uint64 => Values::Int(decode(bytes, i64::from_le_bytes)),
        DataType::Int32 => Values::Int(decode(bytes, |b| i32::from_le_bytes(b).into())),
        DataType::Uint32 => Values::Int(decode(bytes, |b| u32::from_le_bytes(b).into())),
        DataType::Int16 => Values::Int(decode(bytes, |b| i16::from_le_bytes(b).into())),
        DataType::Uint16 => Values::Int(decode(bytes, |b| u16::from_le_bytes(b).into())),
        DataType::Int8 => Values::Int(decode(bytes, |b| i8::from_le_bytes(b).into())),
        DataType::Bool => Values::Int(decode(bytes, |[byte]| (byte != 0).into())),
        _ => Values::Int(decode(bytes, |[byte]| byte.into())),
    }
}

fn from_fields(proto: &TensorProto) -> Values {
    let narrow = proto.as_i32().unwrap_or_default();
    match proto.data_type() {
        DataType::Float => Values::F32(proto.as_f32().unwrap_or_default().into_owned()),
        DataType::Double => Values::F64(proto.as_f64().unwrap_or_default().into_owned()),
        DataType::Float16 => Values::F32(narrow.iter().map(|&n| float16(n as u16)).collect()),
        DataType::Bfloat16 => Values::F32(narrow.iter().map(|&n| bfloat16(n as u16)).collect()),
        DataType::Int64 => Values::Int(proto.as_i64().unwrap_or_default().into_owned()),
        DataType::Uint32 | DataType::Uint64 => {
            Values::Int(proto.as_u64().unwrap_or_default().iter().map(|&n| n as i64).collect())
        }
        DataType::Bool => Values::Int(narrow.iter().map(|&n| (n != 0).into()).collect()),
        _ => Values::Int(narrow.iter().map(|&n| n.into()).collect()),
    }
}

/// Each byte holds two integers of 4 bits, the low one first.
fn unpack(bytes: &Values, size: usize, is_signed: bool) -> Values {
    let halves = bytes.iter().flat_map(|byte| [byte as i64 & 15, byte as i64 >> 4 & 15]);
    Values::Int(halves.take(size).map(|n| if is_signed && n > 7 { n - 16 } else { n }).collect())
}

fn float16(bits: u16) -> f32 {
    let (exponent, fraction) = (u32::from(bits >> 10 & 0x1f), bits & 0x3ff);
    let magnitude = match exponent {
        0 => f32::from(fraction) / 16_777_216.0,
        0x1f => f32::from_bits(0xff << 23 | u32::from(fraction) << 13),
        _ => f32::from_bits((exponent + 127 - 15) << 23 | u32::from(fraction) << 13),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

fn bfloat16(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}
