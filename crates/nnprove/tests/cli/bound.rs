//! `bound`, against extrema that are known in closed form.

use std::io::Write;

use nnprove_testing::onnx::Model;

use crate::fixtures::{DECLARATIONS, easy, hard, on_square};
use crate::harness::{Folder, NNPROVE, Output, Process};
use crate::radius::assert_brackets;

fn run(folder: &Folder, region: &str, direction: &str, expression: &str) -> Output {
    folder.write("region", region);
    let mut command =
        folder.command(NNPROVE, &format!("bound net.onnx region --json --{direction}"));
    Process::start(command.arg(expression), None).finish()
}

#[test]
fn known_extrema_are_bracketed() {
    let folder = easy();
    let boxes = "(assert (or (and (<= X_0 0.25) (<= X_1 0.5) (>= Y_0 9)) (<= X_1 0.125)))";
    for (rest, expression, least, greatest) in [
        ("", "Y_0", 0.0, 2.0),
        ("", "Y_0-2*X_1", -1.0, 1.0),
        ("", "(- Y_0 (* 2 X_1) -3)", 2.0, 4.0),
        ("", "-(Y_0 - X_0)/4 + 1e+1", 9.75, 10.0),
        ("", "(- Y_0 + X_0)", -1.0, 0.0),
        ("", "Y_0 - X_0 - X_1", 0.0, 0.0),
        ("", "Y_0 - Y_0 + 1.5", 1.5, 1.5),
        ("(assert (<= (+ X_0 (* 2 X_1)) 1.5))", "Y_0", 0.0, 1.25),
        ("(assert (< X_0 0.5)) (assert (> X_1 0.5))", "Y_0", 0.5, 1.5),
        (boxes, "Y_0 + X_1", 0.0, 1.25),
    ] {
        assert_brackets(&run(&folder, &on_square(rest), "minimize", expression).json(), least);
        assert_brackets(&run(&folder, &on_square(rest), "maximize", expression).json(), greatest);
    }
}

/// The float32 nearest to 0.1 is above it, and no point of the region.
#[test]
fn the_witnessed_value_holds_over_the_reals() {
    let answer = run(&easy(), &on_square("(assert (= X_0 0.1))"), "maximize", "X_0").json();
    assert_brackets(&answer, 0.1);
    assert!(answer["lower"].as_f64().unwrap() < 0.1);
}

#[test]
fn assertions_about_outputs_are_ignored_even_if_an_output_is_an_input() {
    let (folder, mut model) = (Folder::empty(), Model::new(13));
    let input = model.input("x", &[1, 2]);
    let output = model.node("Identity", &[input], &[]);
    model.output(output);
    folder.write("net.onnx", model.bytes());
    let output = run(&folder, &on_square("(assert (<= Y_0 0.5))"), "maximize", "Y_0");
    assert_brackets(&output.says("were ignored").json(), 1.0);
}

#[test]
fn an_empty_region_is_said_to_be_so() {
    for rest in ["(assert (>= X_0 2))", "(assert (>= (+ X_0 X_1) 3))"] {
        let answer = run(&easy(), &on_square(rest), "maximize", "Y_0").says("is empty").json();
        assert!(answer["lower"].is_null() && answer["upper"].is_null(), "{answer}");
        assert_eq!(answer["status"], "empty");
    }
}

#[test]
fn an_unbounded_region_may_leave_an_end_open() {
    let region = format!("{DECLARATIONS}(assert (>= X_0 1)) (assert (<= 0 X_1 1))");
    let answer = run(&easy(), &region, "maximize", "Y_0").json();
    assert!(answer["upper"].is_null() && answer["lower"].as_f64().unwrap() >= 1.0, "{answer}");
}

#[test]
fn a_stopped_search_still_brackets() {
    let folder = hard();
    let answer = folder.run("bound hard.onnx hard.vnnlib --maximize Y_0 --timeout 1 --json").json();
    assert!(answer["lower"].as_f64().unwrap() < answer["upper"].as_f64().unwrap());
    assert_eq!(answer["status"], "timed-out");
    folder.make_fifo("gate");
    let process = folder.start("bound hard.onnx gate --minimize Y_0 --json");
    folder.open_fifo("gate").write_all(folder.read("hard.vnnlib").as_bytes()).unwrap();
    assert!(process.signal("INT").finish().says("interrupted").json()["lower"].is_f64());
}

#[test]
fn a_bad_expression_is_refused_with_its_column() {
    for (expression, message) in [
        ("Y_0 * X_0", ":1:5: this term is not linear"),
        ("Y_0 / 0", ":1:5: this term divides by zero"),
        ("1 + Y_1", ":1:5: `Y_1` is out of range"),
        ("2 Y_0", ":1:3: expected an operator"),
        ("Y_0 >= 1", ":1:5: expected an operator"),
        ("(+ Y_0 X_0", ":1:11: expected a number or a variable but found the end"),
        ("Y_0 − é", ":1:5: expected an operator"),
        ("", ":1:1: expected a number"),
        (&"(".repeat(5000), "nests over"),
    ] {
        run(&easy(), &on_square(""), "maximize", expression).refuses().says(message);
    }
}
