//! The operator table. An operator is one row here and one lowering function.

mod arithmetic;
mod layout;
mod values;

use nnprove_core::{Activation, Binary};
use onnx_rs::ast;

use super::node::{Lowered, Lowering};

pub(super) struct Operator {
    pub name: &'static str,
    most_operands: usize,
    /// Every attribute that the lowering honours. Any other is refused, never ignored.
    attributes: &'static [&'static str],
    lowering: fn(&mut Lowering) -> Lowered,
}

const fn row(
    name: &'static str,
    most_operands: usize,
    attributes: &'static [&'static str],
    lowering: fn(&mut Lowering) -> Lowered,
) -> Operator {
    Operator { name, most_operands, attributes, lowering }
}

const CONSTANT_FORMS: &[&str] =
    &["value", "value_float", "value_floats", "value_int", "value_ints"];

pub(super) const OPERATORS: &[Operator] = &[
    row("Add", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Add)),
    row("Concat", usize::MAX, &["axis"], layout::concat),
    row("Constant", 0, CONSTANT_FORMS, values::constant),
    row("Div", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Div)),
    row("Dropout", 3, &["is_test", "ratio", "seed"], values::dropout),
    row("Flatten", 1, &["axis"], layout::flatten),
    row("Gemm", 3, &["alpha", "beta", "broadcast", "transA", "transB"], arithmetic::gemm),
    row("Identity", 1, &[], |n| n.operand(0)),
    row("MatMul", 2, &[], arithmetic::matmul),
    row("Mul", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Mul)),
    row("Neg", 1, &[], arithmetic::neg),
    row("Relu", 1, &[], |n| arithmetic::activation(n, Activation::Relu)),
    row("Reshape", 2, &["allowzero", "shape"], layout::reshape),
    row("Slice", 5, &["axes", "ends", "starts"], layout::slice),
    row("Squeeze", 2, &["axes"], layout::squeeze),
    row("Sub", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Sub)),
    row("Transpose", 1, &["perm"], layout::transpose),
    row("Unsqueeze", 2, &["axes"], layout::unsqueeze),
];

pub(super) fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

pub(super) fn find(node: &ast::Node) -> Option<&'static Operator> {
    let name = node.op_type.as_str();
    OPERATORS.iter().find(|operator| operator.name == name && is_standard(node.domain))
}

impl Operator {
    pub fn lower(&self, n: &mut Lowering) -> Lowered {
        if n.operands.len() > self.most_operands {
            return Err(format!("it takes at most {} operands", self.most_operands).into());
        }
        for (position, ast::Attribute { name, .. }) in n.node.attribute.iter().enumerate() {
            if !self.attributes.contains(name) {
                return Err(format!("the attribute `{name}` is unsupported").into());
            }
            if n.node.attribute[..position].iter().any(|earlier| earlier.name == *name) {
                return Err(format!("the attribute `{name}` is given twice").into());
            }
        }
        (self.lowering)(n)
    }
}
