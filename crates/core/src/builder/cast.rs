//! Changes of element type.

use super::{Built, GraphBuilder, Labels};
use crate::{ElementType, NodeId, Op, Values};

impl GraphBuilder {
    /// The same elements as another type. A constant converts as ONNX has it: to the nearest float,
    /// or towards zero to an integer. Anything else keeps its real value, and rounds only in the
    /// model's floats.
    pub fn cast(&mut self, operand: NodeId, to: ElementType) -> Built {
        if self.node(operand).element_type == to {
            return Ok(operand);
        }
        if let Some(values) = self.values(operand) {
            return self.constant(self.shape(operand), convert(values, to)?);
        }
        if to == ElementType::Int && self.labels[operand.index()] != Labels::Only {
            return Err("it casts computed floats to integers".to_owned());
        }
        Ok(self.push(Op::Reshape, vec![operand], self.shape(operand), to))
    }
}

fn convert(values: &Values, to: ElementType) -> Result<Values, String> {
    let integers = i64::MIN as f64..-(i64::MIN as f64);
    if to == ElementType::Int
        && let Some(value) = values.iter().find(|x| !integers.contains(x))
    {
        return Err(format!("{value:e} does not fit an integer"));
    }
    Ok(match (values, to) {
        // Going through `f64` would round twice.
        (Values::Int(values), ElementType::F32) => {
            Values::F32(values.iter().map(|&x| x as f32).collect())
        }
        _ => Values::from_floats(to, values.iter()),
    })
}
