//! `inspect` on networks and properties.

use serde_json::json;

use crate::fixtures::{DECLARATIONS, easy, gzip, on_square};

#[test]
fn it_describes_a_network() {
    let folder = easy();
    let output = folder.run("inspect net.onnx").exits(0).prints("An ONNX network (operator set 13");
    let output = output.prints("Input `x`: float32 of shape [1, 2], which is X_0 to X_1.");
    output.prints("2 parameters and 1 neuron in").prints("1 MatMul, 1 Relu");
    let expected = json!({
        "version": 1, "kind": "network", "opset": 13, "parameters": 2, "neurons": 1,
        "inputs": [{"name": "x", "shape": [1, 2], "type": "float32"}],
        "outputs": [{"name": "t1", "shape": [1, 1], "type": "float32"}],
        "operators": {"MatMul": 1, "Relu": 1},
    });
    assert_eq!(folder.run("inspect net.onnx --json").json(), expected);
}

#[test]
fn it_describes_a_property_whatever_the_file_is_called() {
    let folder = easy();
    let rest = "(assert (= X_1 0.1)) (assert (or (> Y_0 2) (<= Y_0 X_0)))";
    folder.write("p.onnx", gzip(on_square(rest)));
    let output =
        folder.run("inspect p.onnx").answers("A VNN-LIB property over 2 inputs and 1 output.");
    let output = output.prints("1 free input and 1 fixed input").prints("X_0 from 0.0 to 1.0");
    output.prints("X_1 is 0.1\n").prints("Y_0 > 2.0\n    or Y_0 <= X_0\n");
    let expected = json!({
        "version": 1, "kind": "property", "inputs": 2, "outputs": 1, "boxes": 1, "disjuncts": 2,
    });
    assert_eq!(folder.run("inspect p.onnx --json").json(), expected);
}

#[test]
fn it_points_out_empty_and_unbounded_regions() {
    let folder = easy();
    folder.write("p", on_square("(assert (>= X_0 2))"));
    folder.run("inspect p").exits(0).prints("vacuous");
    folder.write("p", format!("{DECLARATIONS}(assert (>= X_0 2)) (assert (>= Y_0 0))"));
    let output = folder.run("inspect p").exits(0).prints("X_0 from 2.0, with no upper bound");
    output.prints("X_1 has no bounds");
}

#[test]
fn it_refuses_anything_else() {
    let folder = easy();
    folder.write("notes", "a shopping list\n");
    folder.run("inspect notes").refuses().says("notes: this is neither");
    folder.write("p", on_square("(assert (<= Z 0))"));
    folder.run("inspect p").refuses().says("p:6:13: ");
}

#[test]
fn other_files_are_named_with_what_takes_them() {
    let folder = crate::fixtures::easy();
    folder.run("rate net.onnx fails.vnnlib --regions regions").exits(0);
    folder.run("verify net.onnx holds.vnnlib --certificate proof").exits(0);
    let array = crate::classifiers::floats("1,", &[0.0]);
    folder.write("archive", crate::classifiers::npz(&[("x", array.clone())]));
    folder.write("array", array);
    folder.write("model", b"PK\x03\x04\0\0model/data.pkl");
    for (name, remedy) in [
        ("regions", "nnprove guard"),
        ("proof", "nnprove check"),
        ("array", "--center"),
        ("archive", "--center"),
        ("model", "torch.onnx.export"),
    ] {
        folder.run(&format!("inspect {name}")).refuses().says(remedy);
    }
}
