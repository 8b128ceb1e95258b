//! `verify --center`.

use crate::classifiers::{floats, three_classes};
use crate::fixtures::adder;

const VERIFY: &str = "verify net.onnx --center x.csv";

#[test]
fn the_verdict_turns_at_the_known_radius() {
    let folder = three_classes();
    folder.write("e.npy", floats("2,", &[0.375, 0.0625]));
    for (options, verdict) in [
        ("--epsilon 0", "unsat"),
        ("--epsilon 0.249999", "unsat"),
        ("--epsilon 1/4", "sat"),
        ("--epsilon 0.62 --target 2", "unsat"),
        ("--epsilon 5/8 --target 2", "sat"),
        ("--epsilon 9 --target 2 --clip 0.13,1", "unsat"),
        ("--epsilon 0 --label 1", "sat"),
        ("--epsilon 0,0.49", "unsat"),
        ("--epsilon 0,0.5", "sat"),
        ("--epsilon 0.7,0 --label 1 --target 2", "unsat"),
        ("--epsilon 0,0.7 --label 1 --target 2", "sat"),
        ("--epsilon e.npy", "unsat"),
        // The third score is reached at x = 0.5 + 2/8.
        ("--epsilon 0 --mean 0.5 --std 2 --label 0", "sat"),
        ("--epsilon 0.124 --mean 0.5 --std 1", "unsat"),
        ("--epsilon 0.124 --mean 0.375 --std 2", "unsat"),
        ("--epsilon 0.125 --mean 0.375 --std 2", "sat"),
    ] {
        folder.run(&format!("{VERIFY} {options}")).answers(verdict);
    }
}

#[test]
fn the_summary_and_the_json_say_which_ball() {
    let output = three_classes()
        .run(&format!("{VERIFY} --epsilon 8/255 --clip -1,1 --mean 0,0.1 --std 2 --json"))
        .says("within 8/255 of x.csv")
        .says("clipped to [-1, 1]")
        .says("mean 0, 0.1 (for each input) and std 2")
        .says("Class 0 must score above every other");
    let answer = output.json();
    assert_eq!(answer["verdict"], "unsat");
    assert_eq!(
        (&answer["ball"]["label"], &answer["ball"]["epsilon"]),
        (&0.into(), &"8/255".into())
    );
}

#[test]
fn a_bad_request_is_refused() {
    let folder = three_classes();
    folder.write("e.csv", "0.1,-0.1");
    for (options, message) in [
        ("--epsilon -0.1", "--epsilon: at `-0.1`, the value is negative"),
        ("--epsilon e.csv", "e.csv:1:1: in field 2: the value is negative"),
        ("--epsilon nan", "`nan` is not a finite number"),
        ("--epsilon 1/0", "divides by zero"),
        ("--epsilon 1,2,3", "3 values do not fit"),
        ("--epsilon 1 --std 1,0", "--std: at `0`"),
        ("--epsilon 1 --label 3", "name a class from 0 to 2"),
        ("--epsilon 1 --target 3", "name a class from 0 to 2"),
        ("--epsilon 1 --target 0", "is the label of x.csv itself"),
        ("--epsilon 1 --clip 1,0", "1 is above 0"),
        ("--epsilon 1 --clip 0,0.5", "x.csv:1:1: in field 1: the value 0.75 lies outside"),
        ("--epsilon 1 --result x.csv", "would be overwritten"),
        ("--epsilon 1 --asserts safe", "cannot be used with"),
        ("--epsilon 1 p.vnnlib", "cannot be used with"),
        ("", "--epsilon"),
    ] {
        folder.run(&format!("{VERIFY} {options}")).refuses().says(message);
    }
    folder.run("verify net.onnx p.vnnlib --label 1").refuses().says("cannot be used with");
    folder.write("net.onnx", adder(1.0).bytes());
    folder.run(&format!("{VERIFY} --epsilon 1")).refuses().says("two or more classes");
}

#[test]
fn the_timeout_covers_the_search_and_the_reading() {
    let folder = three_classes();
    folder.make_fifo("silent");
    let run = |center| {
        folder.run(&format!("verify hard.onnx --center {center} --epsilon 1 --timeout 0.2"))
    };
    run("zeros.csv").answers("timed-out");
    run("silent").answers("timed-out").says("still being read");
}
