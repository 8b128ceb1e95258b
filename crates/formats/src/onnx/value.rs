//! What a name in the file stands for. The graph has fewer types than ONNX, so they are kept here.

use std::ops::RangeInclusive;

use nnprove_core::{GraphBuilder, NodeId, Values};
use onnx_rs::ast::DataType;

use super::node::{Fault, Lowered};

pub(super) const USE_FINITE: &str = "only a limit of Clip may be infinite. In a mask or a pad \
    value use a large finite number, such as -1e4; in weights, check whether training diverged";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// 16-bit floats are held as float32. Computed truth values and integers are held as floats,
    /// but for the labels of an ArgMax.
    Tensor(DataType),
    /// A single infinite number. The node holds its sign.
    Infinity,
    /// The result of ZipMap, which nothing can read.
    Map,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub node: NodeId,
    pub kind: Kind,
}

/// The values of an integer or truth type, as far as an `i64` holds them.
pub(super) fn integer_range(of: DataType) -> Option<RangeInclusive<i64>> {
    Some(match of {
        DataType::Bool => 0..=1,
        DataType::Int4 => -8..=7,
        DataType::Uint4 => 0..=15,
        DataType::Int8 => i8::MIN.into()..=i8::MAX.into(),
        DataType::Int16 => i16::MIN.into()..=i16::MAX.into(),
        DataType::Int32 => i32::MIN.into()..=i32::MAX.into(),
        DataType::Int64 => i64::MIN..=i64::MAX,
        DataType::Uint8 => 0..=u8::MAX.into(),
        DataType::Uint16 => 0..=u16::MAX.into(),
        DataType::Uint32 => 0..=u32::MAX.into(),
        DataType::Uint64 => 0..=i64::MAX,
        _ => return None,
    })
}

impl Value {
    /// Refuses a result that the file's type would wrap or round, unlike the wider one that holds it.
    pub fn checked(self, graph: &GraphBuilder) -> Lowered<Self> {
        let Kind::Tensor(of) = self.kind else { return Ok(self) };
        let values = graph.values(self.node).map(AsRef::as_ref);
        if let (Some(range), Some(Values::Int(values))) = (integer_range(of), values)
            && let Some(value) = values.iter().find(|value| !range.contains(value))
        {
            return Err(format!("the result {value} overflows {of:?}").into());
        }
        let fits = match of {
            DataType::Float16 => is_float16,
            DataType::Bfloat16 => |value| (value as f32).to_bits() & 0xffff == 0,
            _ => return Ok(self),
        };
        if !values.is_some_and(|values| values.iter().all(fits)) {
            let cause = format!("it computes in {of:?}, which is supported only to store weights");
            return Err(Fault { cause, remedy: "export the model in float32 (model.float())" });
        }
        Ok(self)
    }
}

/// For a value of float32.
fn is_float16(value: f64) -> bool {
    let is_short = (value as f32).to_bits() & 0x1fff == 0;
    is_short && value.abs() <= 65504.0 && (value * f64::from(1 << 24)).fract() == 0.0
}
