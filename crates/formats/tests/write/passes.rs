//! Each pass fires where it should, and only there.

use fastrand::Rng;
use nnprove_formats::onnx;
use nnprove_rewrite::{Accepts, Layers};
use nnprove_testing::onnx::{Model, int, ints};
use nnprove_testing::random::number;

use crate::{assert_alike, double_model, file, outputs, read, through_onnx};

/// Adds one of these layers on two channels of 4 by 4, or on 32 flat values.
fn add(model: &mut Model, x: &'static str, word: &str, rng: &mut Rng) -> &'static str {
    let mut weights = |shape: &[i64]| {
        let values: Vec<_> =
            (0..shape.iter().product()).map(|_| 0.1 + number(rng, 0).abs()).collect();
        let signed: Vec<_> =
            values.iter().enumerate().map(|(i, x)| if i % 3 == 2 { -x } else { *x }).collect();
        model.weights(shape, &signed)
    };
    let (operator, more, attributes) = match word {
        "Conv" => {
            ("Conv", vec![weights(&[2, 2, 3, 3]), weights(&[2])], vec![ints("pads", &[1; 4])])
        }
        "Valid" => ("Conv", vec![weights(&[2, 2, 3, 3]), weights(&[2])], vec![]),
        "Norm" => ("BatchNormalization", [(); 4].map(|()| weights(&[2])).to_vec(), vec![]),
        "Gemm" => ("Gemm", vec![weights(&[32, 32]), weights(&[32])], vec![int("transB", 1)]),
        "MatMul" => ("MatMul", vec![weights(&[32, 32])], vec![]),
        "Add" | "Sub" | "Mul" | "Div" => (word, vec![weights(&[32])], vec![]),
        "Pad" => ("Pad", vec![model.integers(&[0, 0, 1, 1, 0, 0, 1, 1])], vec![]),
        "MaxPool" => ("MaxPool", vec![], vec![ints("kernel_shape", &[3, 3])]),
        "Transpose" => ("Transpose", vec![], vec![ints("perm", &[0, 2, 3, 1])]),
        "Concat" => ("Concat", vec![], vec![int("axis", 1)]),
        "Skip" => ("Add", vec!["x"], vec![]),
        _ => (word, vec![], vec![]),
    };
    model.node(operator, &[vec![x], more].concat(), &attributes)
}

#[track_caller]
fn becomes(layers: &str, accepts: Accepts, expected: &str) {
    let (mut model, mut rng) = (double_model(), Rng::with_seed(1));
    let input = model.input("x", &[1, 2, 4, 4]);
    let output = layers.split(' ').fold(input, |x, word| add(&mut model, x, word, &mut rng));
    model.output(output);
    let graph = read("net.onnx", &model.bytes());
    let mut fitted = Layers::of(&graph);
    fitted.fit(&accepts).unwrap();
    let back = through_onnx(&fitted);
    assert_alike(&graph, |point| outputs(&back, point), layers);
    let operators =
        onnx::read(&file("net.onnx", &onnx::write(&fitted).unwrap())).unwrap().operators;
    let found: Vec<_> = operators.iter().map(|(name, count)| format!("{count} {name}")).collect();
    assert_eq!(found.join(", "), expected, "{layers}");
}

#[test]
fn simplifying_leaves_the_fewest_layers() {
    for (layers, expected) in [
        ("Conv Norm Relu", "1 Conv, 1 Relu"),
        ("Relu Norm Relu", "1 Conv, 2 Relu"),
        ("Norm Valid", "1 Conv"),
        // The padding is not normalised.
        ("Norm Conv", "2 Conv"),
        ("Flatten Sub Div MatMul Add Mul", "1 Flatten, 1 Gemm"),
        ("Flatten Gemm Gemm Relu", "1 Flatten, 1 Gemm, 1 Relu"),
        ("Pad Valid", "1 Conv"),
        ("Relu Pad MaxPool", "1 MaxPool, 1 Relu"),
        // Zeros may win over negative values.
        ("Pad MaxPool", "1 Concat, 1 Gather, 1 MaxPool, 1 Reshape"),
        ("Conv Transpose Flatten Relu Gemm", "1 Conv, 1 Flatten, 1 Gemm, 1 Relu"),
        ("Identity Dropout Concat Flatten Flatten Gemm", "1 Flatten, 1 Gemm"),
        ("Relu Relu Sigmoid Relu Softmax Relu", "1 Relu, 1 Sigmoid, 1 Softmax"),
        ("Tanh Relu", "1 Relu, 1 Tanh"),
    ] {
        becomes(layers, Accepts::ALL, expected);
    }
}

#[test]
fn the_optional_rewrites_remove_their_layers() {
    let [mut no_pool, mut no_conv, mut no_branch] = [Accepts::ALL; 3];
    no_pool.pool = |_| false;
    no_conv.convolution = |_| false;
    no_branch.branches = false;
    becomes("Conv MaxPool", no_pool, "6 Conv, 4 Relu");
    becomes("Conv Relu Valid Flatten", no_conv, "1 Flatten, 2 Gemm, 1 Relu");
    becomes(
        "Conv Relu Conv Skip Relu Conv",
        no_branch,
        "1 Conv, 1 Flatten, 2 Gemm, 2 Relu, 1 Reshape",
    );
}
