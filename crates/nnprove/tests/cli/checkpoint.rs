//! `verify --checkpoint`.

use std::fs;

use serde_json::Value;

use crate::fixtures::{adder, easy, hard, on_cube};
use crate::harness::{Folder, repository};

const HARD: &str = "verify hard.onnx hard.vnnlib --checkpoint saved";

/// A property of `hard.onnx` that frees three inputs. From 0.1 to 0.9, the maximum is -0.0515.
fn on_slice(range: &str, threshold: f64) -> String {
    let (lower, upper) = range.split_once(' ').unwrap();
    let side = |i| match i {
        0..3 => format!("(assert (<= {lower} X_{i} {upper}))"),
        _ => format!("(assert (= X_{i} 0.5))"),
    };
    on_cube(&format!("{}(assert (>= Y_0 {threshold}))", (0..30).map(side).collect::<String>()))
}

/// Also holds `saved`, a checkpoint of the hard problem.
fn stopped() -> Folder {
    let folder = hard();
    folder.run(&format!("{HARD} --timeout 0.5")).answers("timed-out").says("saved in saved");
    folder
}

/// Stops a search again and again, a little later each time, and returns its verdict.
fn verdict_in_slices(engine: &str, property: String) -> Value {
    let folder = hard();
    folder.write("p", property);
    let command = format!("verify hard.onnx p --engine {engine} --checkpoint saved --json");
    for round in 0..45 {
        let is_resumed = folder.path("saved").exists();
        let timeout = 1e-9 + 2e-3 * (1.25f64.powi(round) - 1.0);
        let output = folder.run(&format!("{command} --timeout {timeout}"));
        let has_resumed = output.stderr.contains("Resuming from saved");
        let mut answer = output.json();
        if answer["verdict"] != "timed-out" {
            assert!(is_resumed && has_resumed, "{engine}: {answer}");
            return answer["verdict"].take();
        }
    }
    panic!("{engine} gets no further");
}

#[test]
fn a_search_in_slices_reaches_the_right_verdict() {
    for (engine, holds) in [
        ("input-split", on_slice("0.1 0.9", 0.0)),
        ("neuron-split", on_slice("0.3 0.7", 0.5)),
        ("auto", on_slice("0.1 0.9", 0.0)),
    ] {
        assert_eq!(verdict_in_slices(engine, holds), "unsat", "{engine}");
        assert_eq!(verdict_in_slices(engine, on_slice("0.1 0.9", -0.0516)), "sat", "{engine}");
    }
}

#[test]
fn a_signal_writes_it() {
    let folder = stopped();
    for signal in ["INT", "TERM"] {
        let process = folder.start(HARD).after_saying("Resuming from saved");
        fs::remove_file(folder.path("saved")).unwrap();
        process.signal(signal).finish().answers("unknown").says("interrupted").says("saved in");
    }
    folder.run(&format!("{HARD} --timeout 0.5")).answers("timed-out").says("Resuming");
}

#[test]
fn a_verdict_writes_none_and_an_empty_file_starts_afresh() {
    let folder = easy();
    folder.run("verify net.onnx holds.vnnlib --checkpoint saved").answers("unsat");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
    folder.write("saved", "");
    folder.run("verify net.onnx fails.vnnlib --checkpoint saved").answers("sat");
}

#[test]
fn one_of_another_problem_is_refused_and_left_untouched() {
    let folder = easy();
    let command = "verify net.onnx holds.vnnlib --checkpoint saved";
    folder.run(&format!("{command} --timeout 1e-9")).answers("timed-out");
    let before = folder.read("saved");
    folder.write("other.onnx", adder(2.0).bytes());
    for other in [
        command.replace("holds", "fails"),
        command.replace("net.", "other."),
        format!("{command} --asserts safe"),
    ] {
        let output = folder.run(&other).refuses();
        output.says("saved: this checkpoint belongs to another").says("help: name another file");
        assert_eq!(folder.read("saved"), before);
    }
    folder.run(command).answers("unsat");
}

#[test]
fn a_bad_file_is_refused_and_left_untouched() {
    let folder = stopped();
    let ours = folder.read("saved");
    let (later, afresh) = ("a later version of nnprove", "delete this one to start afresh");
    for (content, cause, remedy) in [
        (&ours[..ours.len() / 2], "this checkpoint is cut short", afresh),
        (&ours[..ours.len() - 2], "this checkpoint is cut short", afresh),
        (&ours.replace("\"share\":", "\"share\":-"), "this checkpoint is damaged", afresh),
        (&ours.replace("\"checkpoint\":1", "\"checkpoint\":2"), later, "upgrade nnprove"),
        ("{\"checkpoint\": 2, \"tree\": []}", later, "upgrade nnprove"),
        ("my notes", "this is not a checkpoint", "name another file"),
    ] {
        folder.write("saved", content);
        let output = folder.run(&format!("{HARD} --timeout 60")).refuses();
        output.says(&format!("error: saved: {cause}")).says(remedy);
        assert_eq!(folder.read("saved"), content);
    }
}

#[test]
fn a_path_or_an_engine_that_cannot_serve_is_refused_before_the_search() {
    let folder = hard();
    for (options, message) in [
        ("./hard.vnnlib", "another use"),
        ("new --result ./new", "another use"),
        (".", "not a regular file"),
        ("missing/saved", "cannot be written"),
        ("saved --engine attack", "the attack never proves"),
    ] {
        let output = folder.run(&format!("verify hard.onnx hard.vnnlib --checkpoint {options}"));
        output.refuses().says(message);
    }
}

/// Users keep such files. Never regenerate the sample or change its problem: add one for a new
/// version. It holds the open parts of both ways of splitting.
#[test]
fn version_1_still_resumes_also_after_an_editor_saved_it() {
    let path = repository().join("crates/nnprove/tests/samples/checkpoint-v1.json");
    let (folder, sample) = (hard(), fs::read_to_string(path).unwrap());
    folder.write("p", on_slice("0.1 0.9", 0.0));
    let command = "verify hard.onnx p --threads 1 --json";
    let work = |options: &str| {
        let answer = folder.run(&format!("{command} --engine input-split {options}")).json();
        assert_eq!(answer["verdict"], "unsat");
        answer["subproblems"].as_u64().unwrap()
    };
    let afresh = work("");
    for content in [format!("\u{feff}{}", sample.replace(',', ",\r\n\t")), sample] {
        folder.write("saved", &content);
        assert!(work("--checkpoint saved") < afresh);
        assert_eq!(folder.read("saved"), content);
    }
    let options = "--engine neuron-split --checkpoint saved --timeout 0.5";
    assert_ne!(folder.run(&format!("{command} {options}")).json()["verdict"], "sat");
}
