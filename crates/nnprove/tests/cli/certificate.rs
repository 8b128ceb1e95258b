//! `verify --certificate` and `check`.

use nnprove::{Asserts, Network, Options, Problem, Verdict, check};
use nnprove_testing::onnx::Model;

use crate::fixtures::{adder, easy, on_square};
use crate::harness::{Folder, repository};

/// The cruise control as `net.onnx`, with a property that holds and one that fails.
fn cruise() -> Folder {
    let folder = Folder::empty();
    for (from, to) in [
        ("examples/cruise.onnx", "net.onnx"),
        ("examples/brakes_when_close.vnnlib", "holds.vnnlib"),
        ("examples/never_brakes_hard.vnnlib", "fails.vnnlib"),
        ("crates/nnprove/tests/samples/brakes-v1.cert", "v1.cert"),
    ] {
        std::fs::copy(repository().join(from), folder.path(to)).unwrap();
    }
    folder
}

#[test]
fn both_verdicts_are_certified_and_checked() {
    let folder = cruise();
    for engine in ["auto", "input-split", "neuron-split", "star-exact"] {
        for (property, verdict) in [("holds", "unsat"), ("fails", "sat")] {
            let question = format!("net.onnx {property}.vnnlib");
            let answer = folder
                .run(&format!("verify {question} --engine {engine} --certificate c --json"))
                .json();
            assert!(answer["verdict"] == verdict && answer["certified"] == true, "{answer}");
            folder.run(&format!("check {question} c")).answers(&format!("valid {verdict}"));
        }
    }
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 5, "a draft is left");
}

#[test]
fn both_ends_of_a_rate_are_certified_and_checked() {
    let folder = cruise();
    let rate = folder.run("rate net.onnx fails.vnnlib --certificate c --json").json();
    let [lower, upper] = ["lower", "upper"].map(|key| rate[key].as_f64().unwrap());
    assert!(rate["certified"] == true && lower > 0.0 && upper - lower <= 0.01, "{rate}");
    let checked = folder.run("check net.onnx fails.vnnlib c --json").json();
    assert!(
        checked["rate"] == serde_json::json!([lower, upper]) && checked["verdict"].is_null(),
        "{checked}"
    );
    assert!(
        folder.run("check net.onnx fails.vnnlib c").exits(0).stdout.starts_with("valid rate [0.")
    );
    folder.run("check net.onnx holds.vnnlib c").exits(3);
    for (words, cause) in [
        ("holds.vnnlib", "about one rate"),
        ("--method interval", "no certificate covers the interval method"),
        ("--regions r", "cannot be used with"),
    ] {
        folder
            .run(&format!("rate net.onnx fails.vnnlib {words} --certificate other"))
            .refuses()
            .says(cause);
    }
    assert!(!folder.path("other").exists());
}

#[test]
fn a_certificate_of_version_1_still_checks() {
    let answer = cruise().run("check net.onnx holds.vnnlib v1.cert --json").json();
    assert!(answer["valid"] == true && answer["verdict"] == "unsat", "{answer}");
}

/// `join(first(a), second(b))`, for two linear functions of the inputs.
fn pair(first: &str, second: &str, join: &str) -> Vec<u8> {
    let mut model = Model::new(18);
    let input = model.input("x", &[1, 2]);
    let parts = [(first, [1.0, -2.0]), (second, [-1.0, 0.5])].map(|(function, weights)| {
        let weights = model.weights(&[2, 1], &weights);
        let sum = model.node("MatMul", &[input, weights], &[]);
        model.node(function, &[sum], &[])
    });
    let output = model.node(join, &parts, &[]);
    model.output(output);
    model.bytes()
}

#[test]
fn certificates_of_curves_signs_stars_ties_and_rates_of_version_1_still_check() {
    let folder = cruise();
    for (name, network, condition) in [
        ("curves", pair("Tanh", "Sigmoid", "Mul"), "(>= Y_0 0.22)"),
        ("signs", pair("Sign", "Sign", "Add"), "(and (>= Y_0 1.5) (>= X_0 0.1))"),
        ("stars", pair("Relu", "Relu", "Sub"), "(and (>= Y_0 0.2) (>= X_1 0.45))"),
        ("tie", pair("Relu", "Relu", "Add"), "(and (>= Y_0 0.9) (< X_0 0.9))"),
        ("rate", pair("Relu", "Tanh", "Add"), "(>= Y_0 0.1)"),
    ] {
        folder.write("pair.onnx", network);
        folder.write("p.vnnlib", on_square(&format!("(assert {condition})")));
        let sample = repository().join(format!("crates/nnprove/tests/samples/{name}-v1.cert"));
        std::fs::copy(sample, folder.path("c")).unwrap();
        let shown = if name == "rate" { "valid rate [0." } else { "valid unsat" };
        assert!(
            folder.run("check pair.onnx p.vnnlib c").exits(0).stdout.starts_with(shown),
            "{name}"
        );
    }
}

#[test]
fn a_certificate_shows_nothing_about_another_network_or_property() {
    let folder = easy();
    folder.write("other.onnx", adder(3.0).bytes());
    folder.run("verify net.onnx holds.vnnlib --certificate proof").answers("unsat");
    folder.run("verify net.onnx fails.vnnlib --certificate witness").answers("sat");
    for question in [
        "net.onnx fails.vnnlib proof",
        "other.onnx holds.vnnlib proof",
        "net.onnx holds.vnnlib witness",
    ] {
        assert_eq!(folder.run(&format!("check {question}")).exits(3).stdout, "invalid\n");
    }
}

#[test]
fn a_file_that_is_no_whole_certificate_is_refused() {
    let folder = cruise();
    let whole = std::fs::read(folder.path("v1.cert")).unwrap();
    for (bytes, cause) in [
        (whole[..whole.len() - 5].to_vec(), "breaks off"),
        (whole[..whole.len() / 2].to_vec(), "breaks off"),
        ([&whole[..], b"x"].concat(), "goes on after its end"),
        ([&whole[..12], &[9], &whole[13..]].concat(), "version 9"),
        (b"unsat\n".to_vec(), "no certificate"),
    ] {
        folder.write("c", bytes);
        folder.run("check net.onnx holds.vnnlib c").refuses().says(cause);
    }
}

#[test]
fn no_change_of_bytes_makes_a_certificate_of_a_false_claim() {
    let (folder, mut rng) = (cruise(), fastrand::Rng::with_seed(3));
    // The same atoms and nearly the same limit, but the property fails.
    folder.write("false.vnnlib", folder.read("holds.vnnlib").replace("Y_0 -1.0", "Y_0 -1.4"));
    folder.run("verify net.onnx false.vnnlib").answers("sat");
    let network = Network::read(folder.path("net.onnx")).unwrap();
    let problem = Problem::read(&network, folder.path("false.vnnlib"), Asserts::Unsafe).unwrap();
    let (whole, mut read) = (std::fs::read(folder.path("v1.cert")).unwrap(), 0);
    for _ in 0..300 {
        let mut bytes = whole.clone();
        (0..rng.usize(1..4)).for_each(|_| bytes[rng.usize(16..whole.len())] = rng.u8(..));
        folder.write("c", bytes);
        if let Ok(checked) = check(&problem, folder.path("c"), &Options::default().threads(1)) {
            assert_ne!(checked.verdict(), Some(Verdict::Unsat));
            read += 1;
        }
    }
    assert!(read > 100, "{read}");
}

#[test]
fn what_cannot_be_certified_is_refused_before_the_search() {
    let (folder, mut model) = (easy(), Model::new(18));
    let (input, weights) = (model.input("x", &[1, 2]), model.weights(&[2, 1], &[1.0, 1.0]));
    let sum = model.node("MatMul", &[input, weights], &[]);
    let output = model.node("Erf", &[sum], &[]);
    model.output(output);
    folder.write("erf.onnx", model.bytes());
    folder.write("p.vnnlib", on_square("(assert (>= Y_0 2))"));
    for (words, cause) in [
        ("erf.onnx p.vnnlib --certificate c", "no certificate covers Erf"),
        ("net.onnx holds.vnnlib --certificate c --arithmetic float", "float arithmetic"),
        ("net.onnx holds.vnnlib --certificate c --engine star-approx", "writes no certificate"),
        ("net.onnx holds.vnnlib --certificate missing/c", "cannot be written"),
        ("net.onnx holds.vnnlib --certificate c --result ./c", "would be overwritten"),
        ("net.onnx holds.vnnlib --certificate net.onnx", "would be overwritten"),
    ] {
        folder.run(&format!("verify {words}")).refuses().says(cause);
    }
    assert!(!folder.path("c").exists());
}

#[test]
fn a_check_takes_its_certificate_after_a_centre_and_keeps_to_a_timeout() {
    let folder = crate::classifiers::three_classes();
    let ball = "net.onnx --center x.csv --epsilon 0.1";
    folder.run(&format!("verify {ball} --certificate c.cert")).answers("unsat");
    folder.run(&format!("check {ball} c.cert --timeout 100")).answers("valid unsat");
    folder.run(&format!("check {ball} x.csv c.cert")).refuses().says("both a property");
    folder.make_fifo("slow.cert");
    let late = folder.run(&format!("check {ball} slow.cert --timeout 0.1"));
    assert_eq!(late.exits(3).says("not finished").stdout, "timed-out\n");
}
