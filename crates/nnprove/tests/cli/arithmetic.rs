//! Float arithmetic on real model files, and the examples of relational properties.

use nnprove_testing::onnx::{Model, int};

use crate::fixtures::{easy, on_square};
use crate::harness::{Folder, repository};

/// A model of two inputs, whose output `last` makes of them.
fn model(last: impl Fn(&mut Model, &'static str) -> &'static str) -> Vec<u8> {
    let mut model = Model::new(18);
    let input = model.input("x", &[1, 2]);
    let output = last(&mut model, input);
    model.output(output);
    model.bytes()
}

/// The verdict on two networks at one float32 point.
fn at_a_point(models: [Vec<u8>; 2], width: usize, point: [f32; 2], condition: &str) -> String {
    let (folder, mut query) = (Folder::empty(), "(vnnlib-version <2.0>)".to_owned());
    for (name, bytes) in ["f", "g"].into_iter().zip(models) {
        folder.write(&format!("{name}.onnx"), bytes);
        query += &format!(
            "(declare-network {name} (declare-input X_{name} float32 [1, 2]) \
             (declare-output Y_{name} float32 [1, {width}]))"
        );
    }
    for (i, x) in point.into_iter().enumerate() {
        query += &format!("(assert (and (== X_f[0,{i}] {x:?}) (== X_g[0,{i}] X_f[0,{i}])))");
    }
    folder.write("q.vnnlib", format!("{query}(assert {condition})"));
    let answer = folder.run("verify q.vnnlib --network f=f.onnx --network g=g.onnx --json");
    answer.json()["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn two_networks_never_share_half_a_chain() {
    let weight = 1.0 + 2f32.powi(-12);
    let models = [false, true].map(|is_swapped| {
        model(|model, x| {
            let [factor, square] =
                [weight, weight * weight].map(|c| model.weights(&[1], &[c.into()]));
            let product = model.node("Mul", &[x, factor], &[]);
            model.node("Sub", &if is_swapped { [square, product] } else { [product, square] }, &[])
        })
    });
    // It is zero unless the product is fused with the difference.
    assert_eq!(at_a_point(models, 2, [weight; 2], "(!= Y_f[0,0] 0.0)"), "unknown");
}

#[test]
fn only_the_same_operators_are_known_to_round_alike() {
    let product = |operator: &'static str| {
        model(move |model, x| {
            let weights = model.weights(&[2, 1], &[0.3, 0.7]);
            model.node(operator, &[x, weights], &[])
        })
    };
    let verdict = |operators: [_; 2]| {
        at_a_point(operators.map(product), 1, [0.1, 0.9], "(!= Y_f[0,0] Y_g[0,0])")
    };
    assert_eq!([verdict(["Gemm", "Gemm"]), verdict(["Gemm", "MatMul"])], ["unsat", "unknown"]);
}

#[test]
fn an_operator_that_runtimes_round_differently_is_refused() {
    let (folder, remainder) = (Folder::empty(), |model: &mut Model, x| {
        let (ones, tenth) = (model.weights(&[2, 1], &[1.0; 2]), model.weights(&[1], &[0.1]));
        let sum = model.node("MatMul", &[x, ones], &[]);
        model.node("Mod", &[sum, tenth], &[int("fmod", 1)])
    });
    folder.write("net.onnx", model(remainder));
    folder.write("p.vnnlib", on_square("(assert (<= Y_0 0.05))"));
    folder.run("verify net.onnx p.vnnlib").answers("sat");
    for command in
        ["verify net.onnx p.vnnlib --engine attack", "bound net.onnx p.vnnlib --maximize Y_0"]
    {
        let answer = folder.run(&format!("{command} --arithmetic float"));
        answer.refuses().says("Mod").says("--arithmetic real");
    }
}

#[test]
fn a_pinned_input_limits_another_by_its_float() {
    let folder = easy();
    let property = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)\
        (assert (and (>= X_0 0.1) (<= X_0 0.1) (>= X_1 0) (<= X_1 X_0) (>= Y_0 (* 2 X_0))))";
    folder.write("p.vnnlib", property);
    folder.run("verify net.onnx p.vnnlib --arithmetic float").answers("sat");
}

#[test]
fn the_relational_examples_have_their_documented_answers() {
    let folder = Folder::empty();
    for path in std::fs::read_dir(repository().join("examples/relational")).unwrap() {
        let path = path.unwrap().path();
        _ = std::fs::copy(&path, folder.path(path.file_name().unwrap().to_str().unwrap()));
    }
    std::fs::copy(repository().join("examples/cruise.onnx"), folder.path("cruise.onnx")).unwrap();
    let both =
        "equivalence.vnnlib --network original=cruise.onnx --network small=cruise_float16.onnx";
    for (question, verdict) in [
        (both, "unsat"),
        ("cruise.onnx monotonicity.vnnlib", "unsat"),
        ("lender.onnx fairness.vnnlib", "sat"),
        ("fair_lender.onnx fairness.vnnlib", "unsat"),
    ] {
        for arithmetic in ["real", "float"] {
            let answer =
                folder.run(&format!("verify {question} --arithmetic {arithmetic} --json")).json();
            assert_eq!(
                [&answer["verdict"], &answer["arithmetic"]],
                [verdict, arithmetic],
                "{question}"
            );
        }
    }
    let most = folder.run(&format!("bound {both} --maximize Y_small[0]-Y[0] --json")).json();
    assert!((0.0030..0.0032).contains(&most["upper"].as_f64().unwrap()), "{most}");
}
