//! Operators that state a value or pass one on.

use nnprove_core::Values;
use onnx_rs::ast::AttributeType;

use crate::onnx::node::{Fault, Lowered, Lowering};
use crate::onnx::tensor;

pub(super) fn constant(n: &mut Lowering) -> Lowered {
    let [value] = &n.node.attribute[..] else { return Err("it needs exactly one value".into()) };
    let (shape, values) = match (value.r#type, &value.t) {
        (AttributeType::Tensor, Some(proto)) => {
            return tensor::constant(n.graph, proto, n.model_path);
        }
        (AttributeType::Float, _) => (vec![], Values::F32(vec![value.f])),
        (AttributeType::Floats, _) => (vec![value.floats.len()], Values::F32(value.floats.clone())),
        (AttributeType::Int, _) => (vec![], Values::Int(vec![value.i])),
        (AttributeType::Ints, _) => (vec![value.ints.len()], Values::Int(value.ints.clone())),
        (other, _) => return Err(format!("a value of kind {other:?} is unsupported").into()),
    };
    Ok(n.graph.constant(shape, values)?)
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
