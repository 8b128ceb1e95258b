//! The standard's command line, as its own conformance suite and ONNX judge it.

use nnprove_testing::python;

use crate::fixtures::easy;
use crate::harness::{Folder, NNPROVE, Process};

/// The cases that are refused. `docs/vnnlib2.md` gives the reasons.
const REFUSED: [&str; 3] =
    ["cast/cast07", "cast/cast08", "network_isomorphic/network_isomorphic01"];

#[test]
fn the_suite_passes_but_for_the_known_refusals() {
    let Some(python) = python::with("vnntest") else { return };
    let folder = Folder::empty();
    let suite = |words: &str| {
        let mut command = folder.command(&python, &format!("-m vnntest {words}"));
        Process::start(command.args(["--solver", NNPROVE]), None).finish().exits(0)
    };
    for check in ["opset", "vnnlib", "serialise-assignments"] {
        suite(&format!("compliance {check}")).prints("PASS");
    }
    suite("run --timeout 30");
    let report = folder.read(".vnnlib-satisfactory/report.json");
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    for case in report["results"].as_array().unwrap() {
        let is_refused = case["returncode"] == 2 && REFUSED.iter().any(|id| case["test_id"] == *id);
        assert!(case["outcome"] == "pass" || is_refused, "{case:#}");
    }
    let [total, passed, skipped] =
        ["total", "passed", "skipped"].map(|key| &report["summary"][key]);
    assert_eq!([total, passed, skipped], [178, 178 - REFUSED.len(), 0]);
}

#[test]
fn onnx_reads_a_serialised_assignment() {
    let Some(python) = python::with("onnx") else { return };
    let folder = easy();
    folder.write(
        "q.vnnlib",
        "(vnnlib-version <2.0>)(declare-network N (declare-input X real [1,2]) \
         (declare-output Y real [1,1]))(assert (and (== X[0,0] 0.5) (== X[0,1] 2.0)))",
    );
    folder.run("verify q.vnnlib --network N=net.onnx --serialise-assignments .").answers("sat");
    let script = "import onnx; t = onnx.load_tensor('X.pb'); x = onnx.numpy_helper.to_array(t); \
        print(t.name, x.dtype, x.tolist())";
    let read = Process::start(folder.command(python, "-c").arg(script), None).finish();
    read.answers("X float32 [[0.5, 2.0]]");
}

#[test]
fn it_says_what_it_is_and_what_it_supports() {
    let folder = Folder::empty();
    let lines = |words: &str| folder.run(words).exits(0).stdout;
    assert_eq!(lines("--name"), "nnprove\n");
    assert_eq!(lines("--version").lines().count(), 1);
    assert_eq!(lines("supports --vnnlib-versions"), "2.0\n2.1\n");
    assert_eq!(lines("supports --multiple-inputs-output-theories"), "SIO\nMIO\n");
    assert!(lines("supports --onnx-operators").lines().any(|line| line == "Gemm"));
    let types = lines("supports --onnx-element-types");
    assert!(types.starts_with("real\nfloat32\nfloat64\n") && !types.contains("float16"), "{types}");
    for words in ["", "supports", "supports --onnx-operators --vnnlib-versions", "--name engines"] {
        folder.run(words).refuses();
    }
}
