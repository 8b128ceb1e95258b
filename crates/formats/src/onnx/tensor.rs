//! Decodes a stored tensor, wherever its bytes are.

use std::borrow::Cow;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use nnprove_core::shape::checked_size;
use nnprove_core::{GraphBuilder, Values};
use onnx_rs::ast::{DataLocation, DataType, TensorProto};

use super::node::{Fault, Lowered};

/// Adds the tensor to the graph as a constant.
pub(super) fn constant(graph: &mut GraphBuilder, proto: &TensorProto, model: &Path) -> Lowered {
    let shape: Result<Vec<usize>, _> = proto.dims().iter().map(|&n| usize::try_from(n)).collect();
    let shape = shape.map_err(|_| "an axis has a negative length")?;
    let width = match proto.data_type() {
        DataType::Bool => 1,
        DataType::Float | DataType::Int32 => 4,
        DataType::Double | DataType::Int64 => 8,
        other => {
            let cause = format!("the element type {other:?} is unsupported");
            return Err(Fault {
                cause,
                remedy: "export the model with float32 or float64 weights",
            });
        }
    };
    let length = checked_size(&shape)? * width;
    let raw = match proto.data_location() {
        DataLocation::External => Some(Cow::Owned(external_bytes(proto, model, length)?)),
        DataLocation::Default => proto.as_raw().map(Cow::Borrowed),
    };
    let values = match raw {
        Some(bytes) if bytes.len() != length => {
            return Err(format!("shape {shape:?} needs {length} bytes, not {}", bytes.len()).into());
        }
        Some(bytes) => from_bytes(proto.data_type(), &bytes),
        None => from_fields(proto),
    };
    let is_finite = values.first_non_finite().is_none();
    graph.constant(shape, values).map_err(|cause| match is_finite {
        true => cause.into(),
        false => Fault { cause, remedy: "weights must be finite: check whether training diverged" },
    })
}

fn from_bytes(data_type: DataType, bytes: &[u8]) -> Values {
    fn decode<T, const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().map(|&chunk| read(chunk)).collect()
    }
    match data_type {
        DataType::Float => Values::F32(decode(bytes, f32::from_le_bytes)),
        DataType::Double => Values::F64(decode(bytes, f64::from_le_bytes)),
        DataType::Int64 => Values::Int(decode(bytes, i64::from_le_bytes)),
        DataType::Int32 => Values::Int(decode(bytes, |chunk| i32::from_le_bytes(chunk).into())),
        _ => Values::Int(decode(bytes, |[byte]| byte.into())),
    }
}

fn from_fields(proto: &TensorProto) -> Values {
    match proto.data_type() {
        DataType::Float => Values::F32(proto.as_f32().unwrap_or_default().into_owned()),
        DataType::Double => Values::F64(proto.as_f64().unwrap_or_default().into_owned()),
        DataType::Int64 => Values::Int(proto.as_i64().unwrap_or_default().into_owned()),
        _ => Values::Int(proto.as_i32().unwrap_or_default().iter().map(|&n| n.into()).collect()),
    }
}

fn external_bytes(proto: &TensorProto, model: &Path, length: usize) -> Lowered<Vec<u8>> {
    let entry = |key| proto.external_data().iter().find(|e| e.key == key).map(|e| e.value);
    let number = |key| {
        let parse = |text: &str| text.parse::<u64>().map_err(|_| format!("the {key} is `{text}`"));
        entry(key).map(parse).transpose()
    };
    let location = Path::new(entry("location").ok_or("the external data has no location")?);
    if !location.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        let cause = format!("the data path {} leaves the model's folder", location.display());
        return Err(Fault { cause, remedy: "save the model with its data file beside it" });
    }
    if number("length")?.is_some_and(|stated| stated != length as u64) {
        return Err(
            format!("the external data is not the {length} bytes that its shape needs").into()
        );
    }
    let (path, offset) = (model.with_file_name(location), number("offset")?.unwrap_or(0));
    let read = || {
        let (mut file, mut bytes) = (std::fs::File::open(&path)?, Vec::new());
        file.seek(SeekFrom::Start(offset))?;
        file.take(length as u64).read_to_end(&mut bytes)?;
        if bytes.len() == length {
            Ok(bytes)
        } else {
            Err(std::io::Error::other("it is truncated"))
        }
    };
    read().map_err(|error| Fault {
        cause: format!("the data file {} cannot be read: {error}", path.display()),
        remedy: "keep the whole data file beside the model, under the name it was exported with",
    })
}
