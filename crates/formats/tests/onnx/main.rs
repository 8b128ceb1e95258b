//! Tests of ONNX import, in one binary because tract is slow to link.

mod case;
mod corpus;
mod import;
mod layers;
mod node_cases;
mod operators;
mod quantize;
mod refusals;
mod standard;

use std::io::Write;
use std::path::{Path, PathBuf};

use nnprove_core::Graph;
use nnprove_core::eval::Native;
use nnprove_formats::{File, InputError, onnx};
use nnprove_testing::onnx::ast::{Attribute, AttributeType, TensorProto};
use nnprove_testing::onnx::{Model, float, int, ints};

type Name = &'static str;

/// A shape and its elements.
type Tensor = (Vec<usize>, Vec<f64>);

fn read(bytes: &[u8]) -> Result<onnx::Model, InputError> {
    onnx::read(&File::from_bytes(Path::new("net.onnx"), bytes.to_vec())?)
}

fn graph(model: &Model) -> Graph {
    read(&model.bytes()).unwrap_or_else(|error| panic!("{error}\n{model:?}")).graph
}

fn evaluate(graph: &Graph, inputs: &[f64]) -> Vec<Tensor> {
    let targets: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
    let values = graph.evaluate(&mut Native::Documented, inputs, &targets);
    targets.iter().map(|&id| (graph.node(id).shape.clone(), values.tensor(id).to_vec())).collect()
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Says that a test did not run. Unlike `eprintln!`, this is shown when the test passes.
fn skip(reason: &str) {
    std::io::stderr().write_all(format!("\nSKIPPED: {reason}\n").as_bytes()).unwrap();
}

fn text(name: Name, value: Name) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::String, s: value.as_bytes(), ..Default::default() }
}

fn floats(name: Name, values: &[f32]) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::Floats, floats: values.to_vec(), ..Default::default() }
}

/// A model from the input `x` to the tensor that `build` returns.
fn model(opset: i64, shape: &[i64], build: impl FnOnce(&mut Model) -> Name) -> Model {
    let mut model = Model::new(opset);
    model.input("x", shape);
    let output = build(&mut model);
    model.output(output);
    model
}

fn store(model: &mut Model, tensor: TensorProto<'static>) -> Name {
    let name = tensor.name();
    model.graph.initializer.push(tensor);
    name
}

fn constant_node(model: &mut Model, tensor: TensorProto<'static>) -> Name {
    let (r#type, t) = (AttributeType::Tensor, Some(tensor));
    model.node("Constant", &[], &[Attribute { name: "value", r#type, t, ..Default::default() }])
}

/// A valid model with an input of shape `[1, 4]` that uses the operators of a plain perceptron.
fn sample() -> Model {
    model(13, &[-1, 4], |m| {
        let (w, b) = (m.weights(&[4, 4], &[0.5; 16]), m.weights(&[4], &[1.0, -2.0, 3.0, 0.1]));
        let mut t = m.node("Gemm", &["x", w, b], &[int("transB", 1), float("alpha", 0.5)]);
        let two = constant_node(m, TensorProto::from_f32("", vec![], vec![2.0]));
        for (operator, operand) in
            [("MatMul", w), ("Add", "x"), ("Sub", b), ("Mul", b), ("Div", two)]
        {
            t = m.node(operator, &[t, operand], &[]);
        }
        for operator in ["Neg", "Relu", "Dropout", "Identity", "Flatten"] {
            t = m.node(operator, &[t], &[]);
        }
        t = m.node("Concat", &[t, "x"], &[int("axis", 1)]);
        for (operator, list) in [("Reshape", &[2, -1][..]), ("Unsqueeze", &[0]), ("Squeeze", &[0])]
        {
            let list = m.integers(list);
            t = m.node(operator, &[t, list], &[]);
        }
        t = m.node("Transpose", &[t], &[ints("perm", &[1, 0])]);
        let [starts, ends, axes, steps] = [3, 0, 0, -2].map(|n| m.integers(&[n]));
        m.node("Slice", &[t, starts, ends, axes, steps], &[])
    })
}
