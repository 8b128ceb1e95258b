//! What an operator is, and the checks that all share. The list of them is in `table`.

mod activations;
mod arithmetic;
mod classical;
mod convert;
mod labels;
mod layout;
mod logic;
mod normalize;
mod quantize;
mod recurrent;
mod reduce;
mod resize;
mod spatial;
mod table;
mod values;
mod window;

use onnx_rs::ast::{self, DataType};

pub use self::table::OPSETS;
use super::node::{Fault, Lowered, Lowering};
use super::value::{Kind, USE_FINITE, Value, integer_range};

#[derive(Clone, Copy)]
pub(super) struct Operator {
    pub name: &'static str,
    most_operands: usize,
    /// Every attribute that the lowering honours. Any other is refused, never ignored.
    attributes: &'static [&'static str],
    lowering: fn(&mut Lowering) -> Lowered,
    reads: Reads,
}

/// What an operator may read, besides floats, truth values and constants of integers.
#[derive(Clone, Copy, PartialEq)]
enum Reads {
    NoMore,
    /// It does no arithmetic in integers, so it may read labels and other computed ones.
    Integers,
    /// Operands after the first may be infinite.
    Infinities,
}

pub(super) fn all() -> impl Iterator<Item = &'static Operator> {
    table::STANDARD.iter().chain(table::CLASSICAL).chain(table::QONNX)
}

pub(super) fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

pub(super) fn find(node: &ast::Node) -> Option<&'static Operator> {
    let table = match node.domain {
        "ai.onnx.ml" => table::CLASSICAL,
        "qonnx.custom_op.general" | "finn.custom_op.general" | "onnx.brevitas" => table::QONNX,
        // ONNX Runtime writes these two there for types that the model's operator set lacks.
        "com.microsoft"
            if matches!(node.op_type.as_str(), "QuantizeLinear" | "DequantizeLinear") =>
        {
            &table::STANDARD
        }
        domain if is_standard(domain) => &table::STANDARD,
        _ => return None,
    };
    let name = node.op_type.as_str();
    table.iter().find(|operator| operator.name == name)
}

/// Whether it is one of the fused operators of a quantized model that is not in QDQ form.
pub(super) fn computes_in_integers(node: &ast::Node) -> bool {
    let name = node.op_type.as_str();
    name.starts_with("QLinear") || name.contains("Integer") || name == "QGemm"
}

impl Operator {
    /// Returns the results in order. The last optional ones may be lacking.
    pub fn lower(&self, n: &mut Lowering) -> Lowered<Vec<Value>> {
        self.check_operands(n)?;
        for (position, ast::Attribute { name, .. }) in n.node.attribute.iter().enumerate() {
            if !self.attributes.contains(name) {
                return Err(format!("the attribute `{name}` is unsupported").into());
            }
            if n.node.attribute[..position].iter().any(|earlier| earlier.name == *name) {
                return Err(format!("the attribute `{name}` is given twice").into());
            }
        }
        let first = Value { node: (self.lowering)(n)?, kind: n.result };
        let kinds = n.more_kinds.iter().copied().chain(std::iter::repeat(n.result));
        let more = n.more_results.iter().zip(kinds).map(|(&node, kind)| Value { node, kind });
        [first].into_iter().chain(more).map(|value| value.checked(n.graph)).collect()
    }

    fn check_operands(&self, n: &Lowering) -> Lowered<()> {
        if n.operands.len() > self.most_operands {
            return Err(format!("it takes at most {} operands", self.most_operands).into());
        }
        for (position, operand) in n.operands.iter().enumerate() {
            let Some(Value { node, kind }) = *operand else { continue };
            let is_integer = |of| of != DataType::Bool && integer_range(of).is_some();
            let (what, remedy) = match kind {
                Kind::Map => ("a map", "export the model with the option zipmap=False"),
                Kind::Infinity if self.reads == Reads::Infinities && position > 0 => continue,
                Kind::Infinity => ("infinite", USE_FINITE),
                Kind::Tensor(_) if self.reads == Reads::Integers => continue,
                Kind::Tensor(_) if labels::holds_labels(n, node) => {
                    ("the result of an ArgMax", "export the model up to its ArgMax")
                }
                Kind::Tensor(of) if is_integer(of) && n.graph.values(node).is_none() => {
                    ("an integer that is not a constant", "cast it to a float first")
                }
                Kind::Tensor(_) => continue,
            };
            let cause = format!("its operand `{}` is {what}", n.node.input[position]);
            return Err(Fault { cause, remedy });
        }
        Ok(())
    }
}
