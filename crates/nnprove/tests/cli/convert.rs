//! `nnprove convert`.

use fastrand::Rng;
use nnprove_testing::images;
use nnprove_testing::onnx::Model;

use crate::fixtures::{adder, easy, on_square};
use crate::harness::Folder;

/// Writes `net.onnx` and `p.vnnlib`: two boxes, and a condition that is met in about half the cases.
pub fn random_problem(folder: &Folder, seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    folder.write("net.onnx", images::network(rng, Model::new(13), 1 + seed as usize % 4).bytes());
    let shape = folder.run("inspect net.onnx --json").json()["inputs"][0]["shape"].clone();
    let inputs =
        shape.as_array().unwrap().iter().map(|axis| axis.as_u64().unwrap()).product::<u64>();
    let mut text: String = (0..3).map(|i| format!("(declare-const Y_{i} Real)\n")).collect();
    for i in 0..inputs {
        let (lower, width) = (f64::from(rng.i8(-90..90)) / 100.0, if i < 4 { 0.5 } else { 0.0 });
        text += &format!(
            "(declare-const X_{i} Real)(assert (>= X_{i} {lower:.2}))(assert (<= X_{i} {:.2}))\n",
            lower + width
        );
    }
    folder.write("region.vnnlib", &text);
    let top = folder.run("bound net.onnx region.vnnlib --maximize Y_0-Y_1 --json").json();
    let bar = top["lower"].as_f64().unwrap() + [0.02, -0.02][seed as usize % 2];
    text += "(assert (or (<= X_0 0.0) (>= X_0 0.0)))\n";
    text +=
        &format!("(assert (or (and (>= (- Y_0 Y_1) {bar}) (<= Y_2 1000)) (>= (+ Y_2 X_1) 1000)))");
    folder.write("p.vnnlib", text);
}

/// Converts, and gives the verdict on all the sets of files together.
fn verdict_after(folder: &Folder, options: &str) -> &'static str {
    let report = folder.run(&format!("convert net.onnx p.vnnlib --json -o {options}")).json();
    assert!(report["largest_difference"].as_f64().unwrap() < 1e-3, "{report}");
    let files: Vec<_> =
        report["files"].as_array().unwrap().iter().map(|own| own.as_str().unwrap()).collect();
    let sets = files.chunks(files.len() / report["queries"].as_u64().unwrap() as usize);
    let verdicts = sets.map(|set| {
        folder.run(&format!("verify {} --json", set.join(" "))).json()["verdict"].clone()
    });
    let verdicts: Vec<_> = verdicts.collect();
    if verdicts.iter().any(|own| own == "sat") {
        return "sat";
    }
    assert!(verdicts.iter().all(|own| own == "unsat"), "{options}: {verdicts:?}");
    "unsat"
}

#[test]
fn each_format_and_reduction_keeps_the_verdict() {
    for seed in 0..8 {
        let (folder, expected) = (Folder::empty(), ["unsat", "sat"][seed as usize % 2]);
        random_problem(&folder, seed);
        folder.run("verify net.onnx p.vnnlib").answers(expected);
        for options in [
            "a.onnx",
            "b.onnx --simplify --normal-form cnf",
            "c.onnx --chain --dense --relu-pools --normal-form dnf",
            "d.onnx --reduce split,margins",
            "e.onnx --reduce robustness,unit-ball",
            "f.nnet",
            "g.nnet --to neurify --reduce boxes",
            "h.rlv",
            "i.tf",
            "j.pyt",
        ] {
            assert_eq!(verdict_after(&folder, options), expected, "seed {seed}: {options}");
        }
    }
}

#[test]
fn vnnlib_keeps_strictness_and_exact_decimals() {
    let folder = easy();
    folder.write(
        "edge.vnnlib",
        on_square("(assert (> (* 3 Y_0) 6))(assert (<= (+ X_0 (* 0.1 Y_0)) 1e3))"),
    );
    folder.run("convert net.onnx edge.vnnlib -o out.vnnlib").answers("out.vnnlib");
    assert!(folder.read("out.vnnlib").contains("(> Y_0 2.0)"));
    folder.run("verify net.onnx out.vnnlib").answers("unsat");
    folder.run("convert net.onnx edge.vnnlib -o two.vnnlib --to vnnlib2").exits(0);
    for part in ["(declare-input X real [1,2])", "(<= (+ (* 1.0 X[0,0]) (* 0.1 Y[0,0])) 1000.0)"] {
        assert!(folder.read("two.vnnlib").contains(part), "{}", folder.read("two.vnnlib"));
    }
}

#[test]
fn a_hidden_value_becomes_an_output_or_is_refused() {
    let folder = Folder::empty();
    let network = "Input a\nReLU h 0.0 1.0 a\nLinear y 0.0 -1.0 h\n";
    folder.write(
        "q.rlv",
        format!("{network}Assert <= 0.0 1.0 a\nAssert >= 1.0 1.0 a\nAssert <= 0.5 1.0 h\n"),
    );
    folder.run("convert q.rlv -o out.vnnlib").refuses().says("h[0] >= 0.5");
    folder.run("convert q.rlv -o out.onnx").prints("out.vnnlib");
    folder.run("verify out.onnx out.vnnlib").answers("sat");
}

#[test]
fn what_cannot_be_expressed_is_named_and_nothing_is_written() {
    let folder = easy();
    let mut model = adder(1.0);
    model.graph.output.clear();
    let output = model.node("Tanh", &["t1"], &[]);
    model.output(output);
    folder.write("tanh.onnx", model.bytes());
    for ending in ["nnet", "rlv", "mat"] {
        folder
            .run(&format!("convert tanh.onnx holds.vnnlib -o out.{ending}"))
            .refuses()
            .says("`Tanh2`")
            .says("Tanh");
        assert!(!folder.path(&format!("out.{ending}")).exists());
    }
    assert!(!folder.path("out.vnnlib").exists());
    folder.run("convert net.onnx -o out.txt").refuses().says("--to");
    folder.run("convert net.onnx -o out.vnnlib").refuses().says("<PROPERTY>");
    folder.run("convert net.onnx holds.vnnlib -o holds.onnx").refuses().says("replaced");
    assert!(!folder.path("holds.onnx").exists());
}

#[test]
fn files_that_were_not_named_are_left_alone() {
    let folder = easy();
    folder.run("convert net.onnx holds.vnnlib -o fails.nnet").refuses().says("fails.vnnlib");
    folder.run("convert net.onnx --to tf -o w.pyt").refuses().says("ending");
    let either = |count: usize| {
        on_square(&format!(
            "(assert (or {}))",
            (0..count).map(|i| format!("(>= Y_0 {i})")).collect::<String>()
        ))
    };
    folder.write("three.vnnlib", either(3));
    folder.write("two.vnnlib", either(2));
    for _ in 0..2 {
        folder.run("convert net.onnx three.vnnlib -o q.rlv").prints("q_2.rlv");
    }
    folder.run("convert net.onnx two.vnnlib -o q.rlv").refuses().says("q_2.rlv");
}

#[test]
fn a_reduced_property_keeps_only_the_tightest_bound() {
    let folder = easy();
    folder.write(
        "twice.vnnlib",
        on_square("(assert (>= (* 2 Y_0) 5))(assert (>= Y_0 1))(assert (<= Y_0 7))"),
    );
    folder.run("convert net.onnx twice.vnnlib -o out.onnx --reduce boxes").exits(0);
    assert!(folder.read("out.vnnlib").ends_with("(assert (>= Y_0 2.5))\n(assert (<= Y_0 7.0))\n"));
}
