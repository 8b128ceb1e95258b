//! The networks and properties that the tests share.

use std::io::Write;

use nnprove_testing::onnx::Model;

use crate::harness::Folder;

pub const DECLARATIONS: &str =
    "(declare-const X_0 Real)\n(declare-const X_1 Real)\n(declare-const Y_0 Real)\n";

/// Holds `net.onnx` with `holds.vnnlib` and `fails.vnnlib`.
pub fn easy() -> Folder {
    let folder = Folder::empty();
    folder.write("net.onnx", adder(1.0).bytes());
    folder.write("holds.vnnlib", on_square("(assert (>= Y_0 2.5))"));
    folder.write("fails.vnnlib", on_square("(assert (>= Y_0 1.5))"));
    folder
}

/// Also holds `hard.onnx` and `hard.vnnlib`, which no search finishes.
pub fn hard() -> Folder {
    let folder = easy();
    folder.write("hard.onnx", deep_network(&[]).bytes());
    folder.write("hard.vnnlib", on_cube("(assert (>= Y_0 50.0))"));
    folder
}

/// `Y_0 = relu(X_0 + weight X_1)`.
pub fn adder(weight: f64) -> Model {
    let mut model = Model::new(13);
    let operands = [model.input("x", &[1, 2]), model.weights(&[2, 1], &[1.0, weight])];
    let sum = model.node("MatMul", &operands, &[]);
    let output = model.node("Relu", &[sum], &[]);
    model.output(output);
    model
}

/// A property of the adder on the unit square. `rest` begins on line 6.
pub fn on_square(rest: &str) -> String {
    let side = |input| format!("(assert (and (>= X_{input} 0) (<= X_{input} 1)))\n");
    format!("{DECLARATIONS}{}{}{rest}\n", side(0), side(1))
}

/// A property of `hard.onnx`, with all 30 inputs from -1 to 1.
pub fn on_cube(rest: &str) -> String {
    let side = |i| format!("(declare-const X_{i} Real)(assert (and (>= X_{i} -1) (<= X_{i} 1)))\n");
    format!("{}(declare-const Y_0 Real)\n{rest}\n", (0..30).map(side).collect::<String>())
}

/// Its outputs stay near 1, while bounds on them grow with each of its layers. With
/// `offsets` it is a classifier, whose scores are that output plus an offset, and the other offsets.
pub fn deep_network(offsets: &[f64]) -> Model {
    let mut state = 1u64;
    let mut uniform = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 40) as f64 / f64::from(1 << 23) - 1.0
    };
    let mut model = Model::new(13);
    let (mut tensor, mut rows) = (model.input("x", &[1, 30]), 30);
    for columns in [40; 14].into_iter().chain([1]) {
        let scale = (6.0 / rows as f64).sqrt();
        let values: Vec<f64> = (0..rows * columns).map(|_| scale * uniform()).collect();
        let weights = model.weights(&[rows, columns], &values);
        tensor = model.node("MatMul", &[tensor, weights], &[]);
        if columns > 1 {
            tensor = model.node("Relu", &[tensor], &[]);
        }
        rows = columns;
    }
    if !offsets.is_empty() {
        let first: Vec<f64> = (0..offsets.len()).map(|class| f64::from(class == 0)).collect();
        let shape = [1, offsets.len() as i64];
        let operands = [tensor, model.weights(&shape, &first), model.weights(&shape, offsets)];
        tensor = model.node("Gemm", &operands, &[]);
    }
    model.output(tensor);
    model
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Checks a witness for `fails.vnnlib` without the verifier's help.
#[track_caller]
pub fn assert_breaks_the_adder(inputs: &[f64], outputs: &[f64]) {
    let &[a, b] = inputs else { panic!("the inputs are {inputs:?}") };
    assert!(inputs.iter().all(|&x| (0.0..=1.0).contains(&x) && f64::from(x as f32) == x));
    assert!(a + b >= 1.5, "{inputs:?}");
    assert_eq!(outputs, [f64::from(a as f32 + b as f32)]);
}

#[track_caller]
pub fn assert_json_breaks_the_adder(answer: &serde_json::Value) {
    let [inputs, outputs] = ["inputs", "outputs"]
        .map(|key| serde_json::from_value::<Vec<f64>>(answer["witness"][key].clone()).unwrap());
    assert_breaks_the_adder(&inputs, &outputs);
}
