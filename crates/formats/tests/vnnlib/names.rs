//! Which element of which tensor a name stands for.

use std::path::Path;

use nnprove_core::Graph;
use nnprove_formats::vnnlib::Asserts;
use nnprove_formats::{File, onnx};
use nnprove_testing::onnx::Model;

use crate::read;

/// The first input goes through the node `Relu0` to `t0`, and through `FC6` to the output `t1`.
fn network(inputs: &[(&str, &[i64])]) -> Graph {
    let mut m = Model::new(13);
    let inputs: Vec<_> = inputs.iter().map(|(name, shape)| m.input(name, shape)).collect();
    let hidden = m.node("Relu", &inputs[..1], &[]);
    let output = m.node("Neg", &[hidden], &[]);
    m.graph.node[1].name = "FC6";
    m.output(output);
    onnx::read(&File::from_bytes(Path::new("net.onnx"), m.bytes()).unwrap()).unwrap().graph
}

/// Checks each name's tensor and element, in both dialects.
fn check(graph: &Graph, table: &[(&str, &str, u32)]) {
    for &(name, tensor, element) in table {
        for declaration in [format!("const {name}"), format!("fun {name} ()")] {
            let text = format!("(declare-{declaration} Real)(assert (<= {name} 0))");
            let found = read(text, graph, Asserts::Unsafe).unwrap().atoms[0].terms[0].0;
            assert_eq!((Some(found.node), found.element), (graph.find(tensor), element), "{name}");
        }
    }
}

#[test]
fn flat_and_per_axis_indices_follow_generic_or_graph_names() {
    let table = [
        ("X_86", "in_1", 86),
        ("X_0-3-2", "in_1", 86),
        ("X_3-2", "in_1", 86),
        ("X_0-0-3-2", "in_1", 86),
        ("X_0_3_2", "in_1", 86),
        ("in_1_86", "in_1", 86),
        ("in_1_0_3_2", "in_1", 86),
        ("|in_1_3-2|", "in_1", 86),
        ("Y_559", "t1", 559),
        ("t1_1", "t1", 1),
        ("FC6_0", "t1", 0),
        ("t0_5", "t0", 5),
        ("Relu0_1-0", "t0", 28),
    ];
    check(&network(&[("in_1", &[-1, 20, 28])]), &table);
}

#[test]
fn x_runs_through_all_inputs_whatever_their_names() {
    let table = [("X_1", "Y", 1), ("X_2", "X", 0), ("Y_0", "t1", 0)];
    check(&network(&[("Y", &[2]), ("X", &[3])]), &table);
}

#[test]
fn an_input_named_like_an_element_keeps_its_name() {
    check(&network(&[("X_1", &[2, 3])]), &[("X_1_0", "X_1", 0), ("X_1-0", "X_1", 3)]);
    check(&network(&[("X_0", &[2]), ("X_1", &[2])]), &[("X_1_1", "X_1", 1), ("X_1", "X_0", 1)]);
}

#[test]
fn names_outside_the_network_are_refused_at_their_declaration() {
    let graph = network(&[("x", &[2, 3, 4])]);
    let out_of_range = ["X_24", "Y_24", "X_0-0-4", "X_1-1", "X_1-0-0-0", "X_99999999999999999999"];
    let unknown = ["X", "X_", "X_-1", "X_1a", "Z_0", "eps"];
    for (names, cause) in [(out_of_range, "has only 24 of"), (unknown, "names no element")] {
        for name in names {
            let text = format!("\n(declare-const {name} Real)(assert true)");
            let found = read(text, &graph, Asserts::Unsafe).unwrap_err().to_string();
            assert!(found.starts_with(&format!("p.vnnlib:2:16: `{name}`")), "{found}");
            assert!(found.contains(cause), "{found}");
        }
    }
}
