//! Input that is refused, and odd input that is not.

use nnprove_testing::onnx::Model;

use crate::fixtures::{DECLARATIONS, adder, easy, gzip, on_square};
use crate::harness::Output;

fn with_network(bytes: impl AsRef<[u8]>) -> Output {
    let folder = easy();
    folder.write("n.onnx", bytes);
    folder.run("verify n.onnx holds.vnnlib")
}

fn with_property(text: impl AsRef<[u8]>) -> Output {
    let folder = easy();
    folder.write("p.vnnlib", text);
    folder.run("verify net.onnx p.vnnlib")
}

#[test]
fn a_truncated_or_foreign_network_is_refused() {
    let (whole, packed) = (adder(1.0).bytes(), gzip(adder(1.0).bytes()));
    for (bytes, cause) in [
        (&whole[..whole.len() / 2], "truncated"),
        (&whole[..whole.len() - 1], "truncated"),
        (&packed[..packed.len() / 2], "truncated"),
        (b"<html>Not found</html>", "not an ONNX model"),
        (b"", "empty"),
    ] {
        with_network(bytes).refuses().says("error: n.onnx: ").says(cause).says("help: ");
    }
}

#[test]
fn every_unsupported_operator_is_named_with_its_node() {
    let mut model = adder(1.0);
    let first = model.node("Det", &["t1"], &[]);
    let second = model.node("NonZero", &[first], &[]);
    model.output(second);
    let output = with_network(model.bytes()).refuses().says("n.onnx: unsupported operators");
    let output = output.says("Det at node `Det2`").says("NonZero at node `NonZero3`");
    output.says("`nnprove supports --onnx-operators`");
}

#[test]
fn a_weight_that_is_not_finite_is_refused() {
    for weight in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        with_network(adder(weight).bytes()).refuses().says("n.onnx: ").says("`w0`");
    }
}

#[test]
fn a_fault_in_a_property_has_its_line_and_column() {
    for (rest, message) in [
        ("(assert (<= Y_1 0))", "6:13: the variable `Y_1` is not declared"),
        ("(declare-const X_2 Real)", "6:16: `X_2` is out of range"),
        ("(declare-const Y_1 Real)", "6:16: `Y_1` is out of range"),
        ("\n  (assert (<= Y_0 0)", "7:3: the file ends inside"),
    ] {
        for text in [on_square(rest), format!("\u{feff}{}", on_square(rest).replace('\n', "\r\n"))]
        {
            with_property(text).refuses().says(&format!("error: p.vnnlib:{message}"));
        }
    }
}

#[test]
fn swapped_or_missing_files_are_refused() {
    let folder = easy();
    folder.run("verify holds.vnnlib net.onnx").refuses().says("holds.vnnlib: ").says("swapped");
    folder.run("verify net.onnx net.onnx").refuses().says("net.onnx: ").says("swapped");
    folder.run("verify absent.onnx holds.vnnlib").refuses().says("absent.onnx: cannot be read");
}

#[test]
fn a_bad_option_is_refused_by_name() {
    let folder = easy();
    for option in ["--timeout -1", "--timeout nan", "--threads 0", "--memory 4Q", "--engine x"] {
        let output = folder.run(&format!("verify net.onnx holds.vnnlib {option}"));
        output.refuses().says(option.split_once(' ').unwrap().0);
    }
    folder.run("").refuses().says("Usage");
    folder.run("verify --help").exits(0).prints("Exit status");
}

#[test]
fn a_bom_crlf_tabs_and_no_final_newline_read_like_a_clean_file() {
    for (rest, verdict) in [("(assert (>= Y_0 2.5))", "unsat"), ("(assert (>= Y_0 1.5))", "sat")] {
        let text = on_square(rest).trim_end().replace('\n', " ; note\r\n").replace(' ', "\t");
        with_property(format!("\u{feff}{text}")).answers(verdict);
    }
}

#[test]
fn an_empty_region_is_unsat_with_a_warning() {
    for rest in [
        "(assert (>= X_0 2))",
        "(assert (>= (+ X_0 X_1) 3))",
        "(assert (>= (- X_0 X_1) 0.01)) (assert (>= (- X_1 X_0) 0.01))",
    ] {
        let output = with_property(on_square(&format!("{rest} (assert (>= Y_0 0.5))")));
        output.answers("unsat").says("warning: the proof is vacuous");
    }
    let text = on_square("(assert (<= (+ X_0 X_1) 1)) (assert (>= Y_0 1.5))");
    assert!(!with_property(text).answers("unsat").stderr.contains("vacuous"));
}

#[test]
fn an_unbounded_input_gets_a_right_answer_or_is_named() {
    let open = |rest| format!("{DECLARATIONS}(assert (and (>= X_0 0) (<= X_0 1)))\n{rest}");
    with_property(open("(assert (>= Y_0 1000))")).answers("sat");
    let output = with_property(open("(assert (<= Y_0 (- X_1 1)))"));
    if output.stdout != "unsat\n" {
        output.answers("unknown").says("bound on X_1;");
    }
}

#[test]
fn a_function_that_may_leave_its_domain_is_named_and_never_unsat() {
    let folder = easy();
    folder.write("p", on_square("(assert (>= Y_0 1e50))"));
    for (operator, fault) in [("Log", "a Log may be"), ("Sqrt", "a Sqrt may be"), ("Div", "a Div")]
    {
        let mut model = Model::new(13);
        let operands = [model.input("x", &[1, 2]), model.weights(&[2, 1], &[1.0, -1.0])];
        let operands = [model.weights(&[1], &[1.0]), model.node("MatMul", &operands, &[])];
        let output = model.node(operator, &operands[usize::from(operator != "Div")..], &[]);
        model.output(output);
        folder.write("n.onnx", model.bytes());
        for engine in ["auto", "input-split", "neuron-split"] {
            let output = folder.run(&format!("verify n.onnx p --engine {engine}"));
            output.answers("unknown").says(fault).says("narrow the region");
        }
    }
}
