//! `--mean` and `--std` on a property, and an NNET's raw units.

use serde_json::json;

use crate::fixtures::{DECLARATIONS, easy, hard};
use crate::plain::STANFORD;

/// It takes [10, 14] by [-1, 1] to the unit square.
const UNITS: &str = "--mean 10,-1 --std 4,2";

#[test]
fn a_property_of_any_format_is_converted() {
    let folder = easy();
    for (limit, verdict) in [("1.99", "sat"), ("2.01", "unsat")] {
        for property in [
            format!("[10, 14]\n[-1, 1]\n1\ny0 <= {limit}"),
            format!("x0 >= 10\nx0 <= 14\nx1 >= -1\nx1 <= 1\ny0 >= {limit}"),
            format!("input_area: [[10, 14], [-1, 1]]\noutput_range: {{0: [-1, {limit}]}}"),
            format!(
                "{DECLARATIONS}(assert (<= 10 X_0 18))(assert (<= -1 X_1 3))(assert (<= (+ X_0 (* 2 X_1)) 16))(assert (>= Y_0 {limit}))"
            ),
        ] {
            folder.write("raw", property);
            let output = folder.run(&format!("verify net.onnx raw {UNITS}"));
            output.answers(verdict).says("(x - mean) / std").says("units of the network");
        }
    }
    folder.write("point", "x0 = 12\nx1 = 1");
    let answer = folder.run(&format!("verify net.onnx point {UNITS} --json")).json();
    assert_eq!(answer["witness"]["inputs"], json!([0.5, 1.0]));
    folder.run("verify net.onnx point --std 0").refuses().says("not above zero");
    folder.run("verify net.onnx point --mean 1,2,3").refuses().says("do not fit");
    folder.run("verify net.onnx point --layout nchw").refuses().says("--layout needs");

    for (ends, verdict) in [("0.25, 0.75", "unsat"), ("0.25, 1", "sat")] {
        folder.write("steps", format!("[{ends}]\n[0, 0]\n1\ny0 <= 0"));
        folder.run("verify net.onnx steps --std 4 --grid 1").answers(verdict);
    }
}

#[test]
fn every_command_converts() {
    let folder = easy();
    folder.write("raw", "[10, 14]\n[-1, 1]\n1\ny0 <= 1");
    folder.write("region", format!("{DECLARATIONS}(assert (<= 10 X_0 14))(assert (<= -1 X_1 1))"));
    let run = |words: &str| {
        folder.run(&format!("{words} {UNITS} --json")).says("(x - mean) / std").json()
    };
    for region in ["raw", "region"] {
        let bound = run(&format!("bound net.onnx {region} --maximize Y_0+X_0"));
        assert!((16.0..16.1).contains(&bound["upper"].as_f64().unwrap()), "{bound}");
    }
    let rate = run("rate net.onnx raw");
    assert!(rate["lower"].as_f64() > Some(0.48) && rate["upper"].as_f64() < Some(0.52), "{rate}");
    let reach = run("reach net.onnx raw");
    assert!((2.0..2.01).contains(&reach["upper"][0].as_f64().unwrap()), "{reach}");
    folder.write("law", "default: uniform");
    folder.run("rate net.onnx raw --std 2 --distribution law").refuses().says("a distribution");
}

#[test]
fn saved_work_is_refused_under_other_units() {
    let folder = hard();
    folder.write("list.csv", "net.onnx,fails.vnnlib\n");
    folder.write("std", "2,2");
    for _ in 0..2 {
        folder.run("batch list.csv -o out --std std").answers("1 unsat");
    }
    folder.write("std", "1,1");
    for units in ["", "--std std", "--std 3"] {
        folder.run(&format!("batch list.csv -o out {units}")).refuses().says("made with `--std");
    }
    let words = "verify hard.onnx hard.vnnlib --checkpoint saved";
    folder.run(&format!("{words} --timeout 1")).answers("timed-out");
    folder.run(&format!("{words} --timeout 60 --std 0.5")).refuses().says("another network or");
}

#[test]
fn an_nnet_in_raw_units_clamps_normalises_and_scales_back() {
    let folder = easy();
    folder.write("net", STANFORD);
    for (inputs, output) in [([15.0, 0.0], 107.0), ([99.0, -5.0], 157.0), ([-9.0, 8.0], 457.0)] {
        folder.write("point", format!("x0 = {}\nx1 = {}", inputs[0], inputs[1]));
        let answer = folder.run("verify net point --units raw --json").says("raw units").json();
        assert_eq!(answer["witness"], json!({ "inputs": inputs, "outputs": [output] }));
    }
    for (property, verdict) in
        [("y0 >= 456", "sat"), ("y0 >= 458", "unsat"), ("+x0 +x1 >= 25", "unsat")]
    {
        folder.write("property", property);
        folder.run("verify net property --units raw").answers(verdict);
    }
    folder.write("property", "y0 >= 257");
    folder.run("rate net property --units raw --regions regions").exits(0).says("raw units");
    let guard = |network| nnprove::Guard::read(folder.path("regions"), &network);
    assert!(guard(nnprove::Network::read_raw(folder.path("net")).unwrap()).is_ok());
    assert!(guard(nnprove::Network::read(folder.path("net")).unwrap()).is_err());

    folder.run("verify net.onnx holds.vnnlib --units raw").refuses().says("no raw units");
    folder.write("short", STANFORD.replace("10,0,7,", "10,0,"));
    folder.run("verify short property --units raw").refuses().says("short:7:1: the list of means");
}
