//! What `verify` prints and writes.

use std::fs;

use serde_json::json;

use crate::fixtures::{self, adder, easy, gzip, hard, on_cube, on_square};
use crate::harness::{NNPROVE, Process};

#[test]
fn stdout_carries_only_the_answer() {
    let output = easy().run("verify net.onnx holds.vnnlib").exits(0).says("The property holds");
    assert_eq!(output.stdout, "unsat\n");
    assert!(!output.stderr.contains("warning"), "{output:?}");
    output.says("read as the unsafe condition");
}

#[test]
fn a_witness_follows_sat_in_the_competitions_form() {
    let folder = easy();
    let stdout = folder.run("verify net.onnx fails.vnnlib --result out").answers("sat").stdout;
    let words = stdout.split([' ', '\n', '(', ')']);
    let values: Vec<f64> = words.flat_map(str::parse).collect();
    let [a, b, y] = values[..] else { panic!("{stdout}") };
    assert_eq!(stdout, format!("sat\n((X_0 {a:?})\n (X_1 {b:?})\n (Y_0 {y:?}))\n"));
    fixtures::assert_breaks_the_adder(&[a, b], &[y]);
    assert_eq!(folder.read("out"), stdout);
}

#[test]
fn json_keeps_its_keys() {
    let folder = easy();
    let proof = folder.run("verify net.onnx holds.vnnlib --json").json();
    let expected = json!({
        "version": 1, "verdict": "unsat", "asserts": "unsafe", "arithmetic": "real",
        "engine": "auto", "proved_share": 1.0, "bound": null, "reason": null, "point": null,
        "open": null, "warnings": [], "witness": null,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(proof.get(key), Some(value), "{key}");
    }
    assert!(proof["seconds"].is_f64() && proof["subproblems"].is_u64());
    let failure = folder.run("verify net.onnx fails.vnnlib --json").json();
    assert_eq!(failure["verdict"], "sat");
    fixtures::assert_json_breaks_the_adder(&failure);
}

#[test]
fn the_result_file_is_replaced_and_leaves_no_draft() {
    let folder = easy();
    folder.run("verify net.onnx holds.vnnlib --result out").answers("unsat");
    assert_eq!(folder.read("out"), "unsat\n");
    folder.run("verify net.onnx missing.vnnlib --result out").refuses();
    assert_eq!(folder.read("out"), "error\n");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 4);
}

#[test]
fn a_result_sent_to_a_stream_joins_the_log_behind_it() {
    let folder = easy();
    let mut shell = folder.command("sh", "-c");
    shell.args(["\"$0\" verify net.onnx holds.vnnlib --result /dev/stderr 2>>log", NNPROVE]);
    folder.write("log", "earlier\n");
    Process::start(&mut shell, None).finish().answers("unsat");
    assert!(folder.read("log").starts_with("earlier\nunsat\n"));
}

#[test]
fn an_unwritable_result_is_found_before_the_search() {
    let folder = hard();
    for result in ["missing/out", "."] {
        let output = folder.run(&format!("verify hard.onnx hard.vnnlib --result {result}"));
        output.refuses().says(&format!("{result}: cannot be written"));
    }
    let property = folder.read("hard.vnnlib");
    folder.run("verify hard.onnx hard.vnnlib --result ./hard.vnnlib").refuses().says("overwritten");
    assert_eq!(folder.read("hard.vnnlib"), property);
}

#[test]
fn expect_fails_with_status_3_on_any_other_answer() {
    let folder = hard();
    folder.run("verify net.onnx holds.vnnlib --expect unsat").answers("unsat");
    folder.run("verify net.onnx fails.vnnlib --expect sat").answers("sat");
    let output = folder.run("verify net.onnx fails.vnnlib --expect unsat");
    output.exits(3).prints("X_0").says("expected unsat, but the answer is sat");
    folder.run("verify hard.onnx hard.vnnlib --timeout 0.05 --expect unsat").exits(3);
}

#[test]
fn asserts_safe_negates_the_conclusion_and_keeps_the_region() {
    let folder = easy();
    folder.write("p", on_square("(assert (<= Y_0 2.5))"));
    folder.run("verify net.onnx p").answers("sat");
    folder.run("verify net.onnx p --asserts safe").answers("unsat").says("as the safe condition");
    folder.write("p", on_square("(assert (>= Y_0 -1))\n(assert (< Y_0 1.5))"));
    let answer = folder.run("verify net.onnx p --asserts safe --json").json();
    assert_eq!(answer["asserts"], "safe");
    fixtures::assert_json_breaks_the_adder(&answer);
}

#[test]
fn one_thread_and_one_seed_reproduce_a_run() {
    let folder = hard();
    folder.write("p", on_cube("(assert (and (>= Y_0 0.5) (<= Y_0 0.6)))"));
    let run = |options: &str| {
        let mut answer =
            folder.run(&format!("verify hard.onnx p --json --threads 1 {options}")).json();
        answer["seconds"].take();
        assert_eq!(answer["verdict"], "sat");
        answer
    };
    assert_eq!(run("--seed 7"), run("--seed 7"));
    assert_eq!(run("--engine attack --seed 7"), run("--engine attack --seed 7"));
    assert_ne!(run("--engine attack --seed 7"), run("--engine attack --seed 8"));
}

#[test]
fn a_closed_stdout_is_no_error() {
    let folder = easy();
    let (_, writer) = std::io::pipe().unwrap();
    let mut command = folder.command(NNPROVE, "verify net.onnx fails.vnnlib --result out");
    Process::start(&mut command, Some(writer.into())).finish().exits(0).says("The property fails");
    assert!(folder.read("out").starts_with("sat\n"));
}

#[test]
fn gzipped_files_read_like_plain_ones() {
    let folder = easy();
    folder.write("n.onnx.gz", gzip(adder(1.0).bytes()));
    folder.write("p.vnnlib.gz", gzip(folder.read("holds.vnnlib")));
    folder.run("verify n.onnx.gz p.vnnlib.gz").answers("unsat");
    folder.run("verify n.onnx p.vnnlib.gz").refuses().says("did you mean n.onnx.gz?");
}
