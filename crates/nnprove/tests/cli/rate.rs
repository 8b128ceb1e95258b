//! `nnprove rate` and `nnprove guard`.

use nnprove_testing::onnx::Model;
use serde_json::Value;

use crate::fixtures::{DECLARATIONS, adder, easy, hard, on_cube, on_square};
use crate::harness::{Folder, repository};

#[track_caller]
fn assert_around(answer: &Value, truth: f64, width: f64) {
    let [lower, estimate, upper] =
        ["lower", "estimate", "upper"].map(|key| answer[key].as_f64().unwrap());
    assert!(lower <= truth && truth <= upper && upper - lower <= width, "{answer}");
    assert!(lower <= estimate && estimate <= upper, "{answer}");
    assert!(
        answer["safe_lower"].as_f64().unwrap() <= 1.0 - truth
            && 1.0 - truth <= answer["safe_upper"].as_f64().unwrap()
    );
}

/// Holds `policy.onnx`, whose scores are `X_0`, `X_1` and 0.5.
fn with_policy() -> Folder {
    let (folder, mut model) = (easy(), Model::new(13));
    let input = model.input("x", &[1, 2]);
    let operands = [
        input,
        model.weights(&[2, 3], &[1., 0., 0., 0., 1., 0.]),
        model.weights(&[1, 3], &[0., 0., 0.5]),
    ];
    let scores = model.node("Gemm", &operands, &[]);
    model.output(scores);
    folder.write("policy.onnx", model.bytes());
    folder.write("never.yml", "input_area: [[0, 1], [0, 1]]\nnever: [0]\n");
    folder
}

#[test]
fn it_encloses_the_rate_and_the_safe_rate() {
    let folder = easy();
    assert_around(&folder.run("rate net.onnx fails.vnnlib --json").json(), 0.125, 0.01);
    assert_around(&folder.run("rate net.onnx fails.vnnlib --json --method interval --heuristic hybrid --width 0.005").json(), 0.125, 0.005);
    folder
        .run("rate net.onnx holds.vnnlib")
        .answers("violation rate  [0, 0]")
        .prints("safe rate       [1, 1]");
    folder
        .run("rate net.onnx fails.vnnlib --method interval --precision 0.25,0.5")
        .exits(0)
        .says("lower --precision");
    folder.run("rate net.onnx fails.vnnlib --width 0").exits(0).says("lost in rounding");
    folder.write("bins.yml", "X_0: {histogram: {edges: [0, 0.5, 1], weights: [1, 3]}}");
    assert_around(
        &folder
            .run("rate net.onnx fails.vnnlib --json --distribution bins.yml --width 1e-4")
            .json(),
        0.1875,
        1e-4,
    );
}

#[test]
fn the_region_of_a_safe_condition_is_its_premise() {
    let folder = easy();
    folder.write("safe.vnnlib", on_square("(assert (or (<= X_0 0.5) (<= Y_0 1.5)))"));
    assert_around(
        &folder.run("rate net.onnx safe.vnnlib --asserts safe --json").json(),
        0.125,
        0.01,
    );
}

#[test]
fn decision_properties_and_their_union() {
    let folder = with_policy();
    folder.write("lowest.yml", "input_area: [[0, 1], [0, 1]]\nnever: [2]\npolicy: argmin\n");
    folder.write("range.yml", "input_area: [[0, 1], [0, 1]]\noutput_range: {1: [0.25, 2]}\n");
    let answer =
        folder.run("rate policy.onnx never.yml lowest.yml range.yml --json --width 1e-3").json();
    for (own, truth) in answer["properties"].as_array().unwrap().iter().zip([0.375, 0.25, 0.25]) {
        assert_around(own, truth, 1e-3);
    }
    assert_around(&answer, 0.625, 1e-3);
    folder.run("rate policy.onnx never.yml range.yml").exits(0).prints("(union)");
    folder.run("verify policy.onnx never.yml").answers("sat");
    folder.run("inspect never.yml").exits(0);
}

#[test]
fn networks_are_ranked_safest_first() {
    let folder = easy();
    for (name, weight) in [("worse.onnx", 2.0), ("best.onnx", 0.25), ("twin.onnx", 1.0)] {
        folder.write(name, adder(weight).bytes());
    }
    let words = "rate worse.onnx net.onnx best.onnx twin.onnx fails.vnnlib";
    let ranking = folder.run(&format!("{words} --json")).json()["ranking"].take();
    let column = |key: &str| {
        ranking
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[key].to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        (column("rank").as_str(), column("overlaps").as_str()),
        ("1 2 2 4", "false true true false")
    );
    assert_eq!([&ranking[0]["network"], &ranking[3]["network"]], ["best.onnx", "worse.onnx"]);
    assert_around(&ranking[3], 0.5, 1.0);
    folder
        .run(&format!("{words} --csv"))
        .exits(0)
        .prints("\n1,best.onnx,fails.vnnlib,0.0,0.0,0.0,");
    folder.run(words).exits(0).prints("2*");
}

#[test]
fn a_stopped_run_answers_with_what_it_has() {
    let folder = hard();
    folder.write("half.vnnlib", on_cube("(assert (>= Y_0 0))"));
    for timeout in ["0.000001", "0.3"] {
        let answer =
            folder.run(&format!("rate hard.onnx half.vnnlib --json --timeout {timeout}")).json();
        assert!(answer["reason"].as_str().unwrap().contains("time ran out"));
        assert_around(&answer, answer["estimate"].as_f64().unwrap(), 1.0);
    }
}

#[test]
fn a_guard_knows_its_network_its_property_and_the_allowed_actions() {
    let folder = with_policy();
    folder.run("rate policy.onnx never.yml --regions r.bin").exits(0).says("Saved the regions");
    folder.run("guard policy.onnx r.bin --state 0.2,0.9").answers("safe").prints("action 1");
    folder
        .run("guard policy.onnx r.bin --state 0.9,0.2 --property never.yml")
        .answers("violating")
        .prints("action 2");
    folder.run("guard policy.onnx r.bin --state 1.5,0.2").answers("outside").prints("action 0");
    folder.run("guard policy.onnx r.bin --c guard.c --prefix robot").exits(0);
    assert!(folder.read("guard.c").contains("robot_best_action"));

    folder.run("guard net.onnx r.bin").refuses().says("r.bin").says("another network");
    folder.write("other.yml", "input_area: [[0, 1], [0, 1]]\nnever: [1]\n");
    folder.run("guard policy.onnx r.bin --property other.yml").refuses().says("another property");
    folder.write("log.csv", "a,b\n0.2,0.9\n1.5,0.2\n");
    let log = folder.run("guard policy.onnx r.bin --states log.csv").says("Of 2 states: 1 safe");
    assert_eq!(log.stdout, "safe action 1\noutside action 0\n");
    folder.run("guard policy.onnx r.bin --state 0.5").refuses().says("2 finite numbers");
    let bytes = std::fs::read(folder.path("r.bin")).unwrap();
    folder.write("short.bin", &bytes[..bytes.len() - 9]);
    folder.run("guard policy.onnx short.bin").refuses().says("short.bin").says("cut short");
}

#[test]
fn a_fixed_input_is_also_proved_at_its_nearest_float() {
    let folder = with_policy();
    folder.write("fixed.yml", "input_area: [[0.7, 0.7], [0, 1]]\nnever: [0]\n");
    assert_around(
        &folder.run("rate policy.onnx fixed.yml --regions r.bin --json").json(),
        0.7,
        0.01,
    );
    folder
        .run(&format!("guard policy.onnx r.bin --state {},0.9", f64::from(0.7f32)))
        .answers("safe");
}

/// A property of `policy.onnx` with `X_1` from 0 to 1.
fn of_policy(assertions: &str) -> String {
    let declarations =
        ["X_0", "X_1", "Y_0", "Y_1", "Y_2"].map(|name| format!("(declare-const {name} Real)"));
    format!("{}(assert (>= X_1 0))(assert (<= X_1 1)){assertions}", declarations.concat())
}

#[test]
fn a_fixed_input_does_not_stand_for_a_float_that_another_box_holds() {
    let (folder, float) = (with_policy(), "0.699999988079071044921875");
    for other in [format!("(= X_0 {float})"), "(>= X_0 0) (< X_0 0.7)".to_owned()] {
        let boxes =
            format!("(assert (or (and (= X_0 0.7) (>= Y_1 2)) (and {other} (>= Y_1 0.5))))");
        folder.write("p.vnnlib", of_policy(&boxes));
        folder.run("rate policy.onnx p.vnnlib --regions r.bin").exits(0);
        folder.run(&format!("guard policy.onnx r.bin --state {float},0.9")).answers("violating");
        folder.run(&format!("guard policy.onnx r.bin --state {float},0.5")).answers("undecided");
    }
}

#[test]
fn a_state_that_breaks_a_constraint_of_the_region_is_not_safe() {
    let folder = with_policy();
    let triangle = "(assert (and (>= X_0 0) (<= X_0 1) (<= (+ X_0 X_1) 1) (>= Y_0 0.2)))";
    folder.write("p.vnnlib", of_policy(triangle));
    folder.run("rate policy.onnx p.vnnlib --regions r.bin").exits(0);
    for (state, status) in [("0.9,0.9", "undecided"), ("0.1,0.5", "safe"), ("0.5,0.2", "violating")]
    {
        folder.run(&format!("guard policy.onnx r.bin --state {state}")).answers(status);
    }
}

#[test]
fn a_box_too_light_to_weigh_still_counts() {
    let folder = with_policy();
    let boxes = "(and (>= X_0 -5e-251) (<= X_0 0) (>= Y_1 -1)) (and (>= X_0 0) (<= X_0 15e-251) (>= Y_1 2))";
    folder.write("p.vnnlib", of_policy(&format!("(assert (or {boxes}))")));
    assert_around(&folder.run("rate policy.onnx p.vnnlib --json").json(), 0.25, 0.26);
}

#[test]
fn the_timeout_is_kept_while_many_overlapping_boxes_are_sorted() {
    let folder = with_policy();
    let boxes = (0..8000).map(|i| format!("(and (>= X_0 {i}) (<= X_0 {}) (>= Y_1 0.5))", i + 8000));
    folder.write("p.vnnlib", of_policy(&format!("(assert (or {}))", boxes.collect::<String>())));
    let answer =
        folder.run("rate policy.onnx p.vnnlib --regions r.bin --timeout 0.3 --json").json();
    assert!(answer["seconds"].as_f64().unwrap() < 5.0, "{answer}");
    assert_around(&answer, 0.5, 1.0);
}

#[test]
fn regions_of_the_first_format_still_open() {
    let folder = Folder::empty();
    let sample = repository().join("crates/nnprove/tests/samples");
    let words = format!(
        "guard {0}/policy.onnx {0}/regions-v1.bin --property {0}/never.yml --state 0.9,0.2",
        sample.display()
    );
    folder.run(&words).answers("violating");
}

#[test]
fn the_navigation_example_ranks_its_checkpoints() {
    let example = repository().join("examples/navigation").display().to_string();
    let words = format!(
        "rate {example}/checkpoints/seed2.onnx {example}/checkpoints/seed3.onnx {example}/right.yml {example}/left.yml --width 0.05 --json"
    );
    let ranking = Folder::empty().run(&words).json()["ranking"].take();
    assert!(
        ranking[0]["network"].as_str().unwrap().ends_with("seed3.onnx") && ranking[1]["rank"] == 2,
        "{ranking}"
    );
}

#[test]
fn bad_requests_are_refused() {
    let folder = easy();
    folder.write(
        "free.vnnlib",
        format!("{DECLARATIONS}(assert (>= X_0 0))(assert (<= X_0 1))(assert (>= Y_0 1))"),
    );
    folder.write("far.yml", "1: {histogram: {edges: [5, 6], weights: [1]}}");
    for (words, message) in [
        ("free.vnnlib", "free.vnnlib: there is no uniform volume"),
        ("free.vnnlib", "X_1"),
        ("fails.vnnlib --distribution far.yml", "X_1 has no mass"),
        ("fails.vnnlib --precision 1,2,3", "has 3 values"),
        ("fails.vnnlib --precision -1", "negative"),
        ("fails.vnnlib --width 2", "--width"),
        ("fails.vnnlib --heuristic random", "--method interval"),
        ("fails.vnnlib --label 1", "--center"),
        ("fails.vnnlib --regions net.onnx", "overwritten"),
        ("net.onnx fails.vnnlib --regions r.bin", "one network"),
        ("", "no property"),
    ] {
        folder.run(&format!("rate net.onnx {words}")).refuses().says(message);
    }
}
