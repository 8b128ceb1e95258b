//! ONNX's element types under the names that VNN-LIB gives them, and the types of a model's tensors.

use std::fmt;
use std::ops::RangeInclusive;

use nnprove_core::{ElementType, NodeId};
use onnx_rs::ast::DataType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::integer_range;

/// An element type as a file states it. The graph has fewer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorType {
    name: &'static str,
    of: DataType,
}

const TYPES: [(&str, DataType); 20] = [
    ("float32", DataType::Float),
    ("float64", DataType::Double),
    ("float16", DataType::Float16),
    ("bfloat16", DataType::Bfloat16),
    ("float8e4m3fn", DataType::Float8e4m3fn),
    ("float8e4m3fnuz", DataType::Float8e4m3fnuz),
    ("float8e5m2", DataType::Float8e5m2),
    ("float8e5m2fnuz", DataType::Float8e5m2fnuz),
    ("float4e2m1", DataType::Float4e2m1),
    ("int8", DataType::Int8),
    ("int16", DataType::Int16),
    ("int32", DataType::Int32),
    ("int64", DataType::Int64),
    ("uint8", DataType::Uint8),
    ("uint16", DataType::Uint16),
    ("uint32", DataType::Uint32),
    ("uint64", DataType::Uint64),
    ("bool", DataType::Bool),
    ("complex64", DataType::Complex64),
    ("complex128", DataType::Complex128),
];

impl TensorType {
    fn all() -> impl Iterator<Item = Self> {
        TYPES.into_iter().map(|(name, of)| Self { name, of })
    }

    /// The types that the graph's values mean exactly. Only floats can be inputs.
    pub fn supported() -> impl Iterator<Item = Self> {
        Self::all().filter(|own| own.is_supported())
    }

    pub(crate) fn named(word: &str) -> Option<Self> {
        Self::all().find(|own| own.name.eq_ignore_ascii_case(word))
    }

    pub(super) fn of(of: DataType) -> Option<Self> {
        Self::all().find(|own| own.of == of)
    }

    /// The type of a tensor whose file states none.
    pub(crate) fn holding(of: ElementType) -> Self {
        let of = match of {
            ElementType::F32 => DataType::Float,
            ElementType::F64 => DataType::Double,
            ElementType::Int => DataType::Int64,
        };
        Self::of(of).expect("these three are listed")
    }

    pub(crate) fn is_supported(self) -> bool {
        self.float().is_some() || self.integers().is_some()
    }

    /// The graph's type, if it computes in this one.
    pub(crate) fn float(self) -> Option<ElementType> {
        match self.of {
            DataType::Float => Some(ElementType::F32),
            DataType::Double => Some(ElementType::F64),
            _ => None,
        }
    }

    pub(crate) fn integers(self) -> Option<RangeInclusive<i64>> {
        integer_range(self.of)
    }

    /// A type that is only stored, such as float16, is held as float32.
    pub(crate) fn held(self) -> Self {
        if self.is_supported() { self } else { Self::holding(ElementType::F32) }
    }

    /// A TensorProto of a supported type.
    pub(crate) fn encode(self, name: &str, shape: &[usize], values: &[f64]) -> Vec<u8> {
        let of = self.of;
        let width = super::tensor::width(of).unwrap_or_default();
        let mut data = Vec::new();
        for &value in values {
            let bits = match of {
                DataType::Float => (value as f32).to_bits().into(),
                DataType::Double => value.to_bits(),
                _ => value as i64 as u64,
            };
            data.extend(&bits.to_le_bytes()[..width]);
        }
        // `onnx-rs` encodes only whole models. These are the tags of dims, data_type, name and raw_data.
        let mut message = Vec::new();
        shape.iter().for_each(|&length| field(&mut message, 0x08, length));
        field(&mut message, 0x10, of as usize);
        for (tag, bytes) in [(0x42, name.as_bytes()), (0x4a, &data)] {
            field(&mut message, tag, bytes.len());
            message.extend(bytes);
        }
        message
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// Appends a protobuf tag and a varint.
fn field(message: &mut Vec<u8>, tag: u8, mut number: usize) {
    message.push(tag);
    while number >= 0x80 {
        message.push(number as u8 | 0x80);
        number >>= 7;
    }
    message.push(number as u8);
}

/// The tensors that an ONNX file names. It is empty for other formats.
#[derive(Debug, Default)]
pub struct Tensors {
    pub(crate) by_name: FxHashMap<String, (NodeId, TensorType)>,
    /// The inputs that have an initializer, in the file's order. The graph holds them as weights.
    pub(crate) initialized: Vec<String>,
    /// The inputs of both kinds, in the file's order.
    pub(crate) inputs: Vec<String>,
    /// The tensors that no node makes: the inputs and the initializers.
    pub(crate) given: FxHashSet<String>,
}
