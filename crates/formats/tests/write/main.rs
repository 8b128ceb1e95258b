//! Tests of the rewrites and the writers. The oracle is the source graph's own evaluation.

mod passes;
mod properties;
mod round_trips;

use std::path::Path;

use fastrand::Rng;
use nnprove_core::Graph;
use nnprove_core::eval::Native;
use nnprove_formats::{File, onnx, read_network};
use nnprove_rewrite::Layers;
use nnprove_testing::onnx::{Model, ast};
use nnprove_testing::random::number;

fn file(name: &str, bytes: &[u8]) -> File {
    File::from_bytes(Path::new(name), bytes.to_vec()).unwrap()
}

fn read(name: &str, bytes: &[u8]) -> Graph {
    read_network(&file(name, bytes), false).unwrap_or_else(|error| panic!("{error}")).model.graph
}

fn through_onnx(layers: &Layers) -> Graph {
    read("net.onnx", &onnx::write(layers).unwrap())
}

/// In doubles, folding is a million times finer than any mistake.
fn double_model() -> Model {
    Model { element_type: ast::DataType::Double, ..Model::new(13) }
}

fn outputs(graph: &Graph, point: &[f64]) -> Vec<f64> {
    let targets: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
    let values = graph.evaluate(&mut Native::Documented, point, &targets);
    graph.elements(graph.outputs()).map(|own| *values.get(own)).collect()
}

#[track_caller]
fn assert_alike(graph: &Graph, other: impl Fn(&[f64]) -> Vec<f64>, context: &str) {
    let mut rng = Rng::with_seed(1);
    for _ in 0..8 {
        let point: Vec<_> = (0..graph.input_count()).map(|_| 2.0 * number(&mut rng, 0)).collect();
        let (expected, found) = (outputs(graph, &point), other(&point));
        let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * (1.0 + a.abs());
        let is_alike = expected.len() == found.len() && expected.iter().zip(&found).all(is_close);
        assert!(is_alike, "{context}: {expected:?} became {found:?}");
    }
}
