//! `radius`, against distances that are known in closed form.

use std::time::Instant;

use nnprove::{Center, Network, Options, Robustness, Verdict, radius, verify};
use serde_json::Value;

use crate::classifiers::{linear, three_classes};
use crate::harness::Folder;

#[track_caller]
pub fn assert_brackets(answer: &Value, truth: f64) {
    let [lower, upper] = ["lower", "upper"].map(|end| answer[end].as_f64().unwrap());
    assert!(lower <= truth && truth <= upper, "{truth} is outside {answer}");
    assert!(upper - lower <= 1.01e-3 * truth.abs().max(1e-3), "{answer}");
    assert_eq!(answer["status"], "converged");
}

#[test]
fn the_known_radius_is_bracketed() {
    let folder = three_classes();
    for (options, truth) in [
        ("", 0.25),
        ("--target 2", 0.625),
        ("--clip 0,0.75 --target 2", 0.625),
        ("--mean 0.375 --std 2", 0.125),
        ("--std 1e-6 --target 1", 0.25),
        ("--mean -1000 --target 2", 1000.625),
        ("--label 1", 0.0),
    ] {
        let output = folder.run(&format!("radius net.onnx --center x.csv --json {options}"));
        assert_brackets(&output.json(), truth);
    }
}

/// The radius of a linear classifier is the least margin over the 1-norm of its gradient.
#[test]
fn linear_classifiers_agree_with_the_dual_norm() {
    let (folder, mut state) = (Folder::empty(), 7u32);
    let mut draw = |count: usize| -> Vec<f64> {
        let step = |_| {
            state = state.wrapping_mul(1664525).wrapping_add(1013904223);
            f64::from(state >> 22) / 512.0 - 1.0
        };
        (0..count).map(step).collect()
    };
    for _ in 0..12 {
        let (weights, biases, x) = (draw(6 * 4), draw(4), draw(6));
        folder.write("net.onnx", linear(&[1, 6], &weights, &biases));
        let network = Network::read(folder.path("net.onnx")).unwrap();
        let center = Center::new(&network, &x, &Robustness::default()).unwrap();
        let (label, options) = (center.label(), Options::default().threads(1).width(1e-4));
        let distance_to = |rival: usize| {
            let slopes = || weights.chunks(4).map(|row| row[label] - row[rival]);
            let margin =
                slopes().zip(&x).map(|(w, x)| w * x).sum::<f64>() + biases[label] - biases[rival];
            margin / slopes().map(f64::abs).sum::<f64>()
        };
        let truth = (0..4).filter(|&c| c != label).map(distance_to).fold(f64::INFINITY, f64::min);
        let bracket = radius(&center, &options).unwrap();
        let (lower, upper) = (bracket.lower().unwrap(), bracket.upper().unwrap());
        assert!(
            lower <= truth && truth <= upper && upper - lower <= 1e-4 * upper,
            "{truth} {bracket}"
        );
        let witness = bracket.witness().unwrap().inputs();
        let distance = witness.iter().zip(&x).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(distance <= upper && upper <= distance.next_up());
        let proved = center.ball(&lower.to_string()).unwrap();
        assert_eq!(verify(&proved, &options).unwrap().verdict(), Verdict::Unsat);
    }
}

#[test]
fn a_class_that_never_fails_has_no_upper_end() {
    let folder = three_classes();
    let output = folder.run("radius net.onnx --center x.csv --target 2 --clip 0.25,1");
    assert_eq!(output.exits(0).says("whole clip range").stdout, "lower 0.75\nupper none\n");
    folder.write("net.onnx", linear(&[1, 2], &[0.0; 4], &[1.0, 0.0]));
    let answer = folder.run("radius net.onnx --center x.csv --json").says("--clip").json();
    assert!(answer["upper"].is_null() && answer["lower"].as_f64().unwrap() > 1e9, "{answer}");
}

#[test]
fn a_hard_search_keeps_its_timeout_and_what_it_proved() {
    let (folder, start) = (three_classes(), Instant::now());
    let answer =
        folder.run("radius hard.onnx --center zeros.csv --clip -1,1 --timeout 2 --json").json();
    assert!(start.elapsed().as_secs() < 10);
    assert!(answer["status"] == "timed-out" && answer["lower"].as_f64().unwrap() > 0.0, "{answer}");
    folder.make_fifo("silent");
    let output = folder.run("radius silent --center zeros.csv --timeout 0.1");
    output.answers("lower none").says("still being read").says("--timeout");
    folder.run("radius net.onnx --center x.csv --width 0").refuses().says("--width");
}
