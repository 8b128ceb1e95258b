//! The quantizers that the ONNX node cases leave out, against values worked out from their definitions.

use nnprove_core::eval::Exact;
use nnprove_core::exact::from_float;
use nnprove_testing::onnx::ast::{Attribute, TensorProto};
use nnprove_testing::onnx::int;

use crate::{Name, evaluate, graph, model, store, text};

const INPUTS: [f64; 6] = [-9.0, -0.75, 0.0, 0.25, 0.75, 9.0];

fn qonnx(domain: Name, operator: Name, rest: &[f32], with: &[Attribute<'static>]) -> Vec<f64> {
    let model = model(13, &[6], |m| {
        let mut operands = vec!["x"];
        operands.extend(rest.iter().map(|&value| m.weights(&[], &[value.into()])));
        let result = m.node(operator, &operands, with);
        m.graph.node[0].domain = domain;
        result
    });
    evaluate(&graph(&model), &INPUTS).remove(0).1
}

#[test]
fn bipolar_quant_is_positive_at_zero_in_each_domain() {
    for domain in ["qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas"] {
        assert_eq!(qonnx(domain, "BipolarQuant", &[0.5], &[]), [-0.5, -0.5, 0.5, 0.5, 0.5, 0.5]);
    }
}

#[test]
fn int_quant_follows_its_width_and_its_attributes() {
    for ([zero_point, bits], attributes, expected) in [
        ([0.0, 3.0], vec![], [-2.0, -1.0, 0.0, 0.0, 1.0, 1.5]),
        ([0.0, 3.0], vec![int("narrow", 1)], [-1.5, -1.0, 0.0, 0.0, 1.0, 1.5]),
        ([1.0, 3.0], vec![int("signed", 0)], [-0.5, -0.5, 0.0, 0.5, 0.5, 3.0]),
        ([0.0, 2.0], vec![int("signed", 0), int("narrow", 1)], [0.0, 0.0, 0.0, 0.0, 1.0, 1.0]),
        ([0.0, 3.0], vec![text("rounding_mode", "floor")], [-2.0, -1.0, 0.0, 0.0, 0.5, 1.5]),
        ([0.0, 3.0], vec![text("rounding_mode", "CEIL")], [-2.0, -0.5, 0.0, 0.5, 1.0, 1.5]),
        ([0.0, 1.0], vec![], [-0.5, -0.5, 0.5, 0.5, 0.5, 0.5]),
    ] {
        for name in ["Quant", "IntQuant"] {
            let found = qonnx("onnx.brevitas", name, &[0.5, zero_point, bits], &attributes);
            assert_eq!(found, expected, "{bits} bits, {attributes:?}");
        }
    }
}

#[test]
fn a_wide_bias_is_rounded_in_floats_alone() {
    const WIDE: i32 = -(1 << 25) - 1;
    let graph = graph(&model(13, &[1], |m| {
        let bias = store(m, TensorProto::from_i32("bias", vec![1], vec![WIDE]));
        let scale = m.weights(&[], &[0.5]);
        m.node("DequantizeLinear", &[bias, scale], &[])
    }));
    assert_eq!(evaluate(&graph, &[0.0])[0].1, [f64::from(WIDE as f32) / 2.0]);
    let output = graph.outputs()[0].node;
    let real = graph.evaluate(&mut Exact, &[], &[output]).tensor(output)[0].clone();
    assert_eq!(Some(real), from_float(f64::from(WIDE) / 2.0));
}
