//! Tests of reading YAML properties, distributions and Keras models.

mod corpus;
mod decision;
mod distribution;
mod files;
mod keras;
mod yaml;

use std::fmt::Debug;
use std::path::Path;

use nnprove_core::eval::Native;
use nnprove_core::{Activation, ElementType, Formula, Graph, GraphBuilder, Rational, exact};
use nnprove_formats::{File, InputError};

fn file(content: impl AsRef<[u8]>) -> File {
    File::from_bytes(Path::new("f"), content.as_ref().to_vec()).unwrap()
}

fn number(text: &str) -> Rational {
    exact::parse_decimal(text).unwrap()
}

/// Two inputs and four outputs.
fn graph() -> Graph {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1, 2], ElementType::F32).unwrap();
    let twice = builder.select(&[x], vec![1, 4], vec![0, 1, 0, 1]).unwrap();
    let y = builder.activation(Activation::Relu, twice).unwrap();
    builder.output("y", y);
    builder.finish()
}

fn evaluate(graph: &Graph, inputs: &[f64]) -> Vec<f64> {
    let output = graph.outputs()[0].node;
    graph.evaluate(&mut Native::Documented, inputs, &[output]).tensor(output).to_vec()
}

/// Whether the formula holds for these values, be they the network's or not.
fn holds(formula: &Formula, graph: &Graph, inputs: &[Rational], outputs: &[Rational]) -> bool {
    let value = |variable| match graph.input_position(variable) {
        Some(position) => inputs[position].clone(),
        None => outputs[variable.element as usize].clone(),
    };
    formula.root.holds(&mut |id| formula.atom(id).holds(value))
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, InputError>, expected: &str) {
    let message = result.expect_err(expected).to_string();
    assert!(message.contains(expected), "{message}\nlacks: {expected}");
}
