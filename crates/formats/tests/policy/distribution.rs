//! The laws of inputs, and their invariants.

use nnprove_core::Law;
use nnprove_formats::distribution;

use crate::{assert_refused, file, number};

#[test]
fn each_input_gets_its_law() {
    let yaml = "default: {normal: {mean: 0.1, std: 2e-1, low: -1, high: .inf}}\n2: uniform\n\
        X_0:\n  histogram: {edges: [0, 0.1, 1], weights: [0, 2.5]}";
    let json = r#"{"0": {"histogram": {"edges": [0, 0.1, 1], "weights": [0, 2.5]}}, "X_2": "uniform",
        "default": {"normal": {"mean": 0.1, "std": 0.2, "low": -1, "high": null}}}"#;
    let limits = [Some(number("-1")), None];
    let normal = Law::Normal { mean: number("0.1"), deviation: number("0.2"), limits };
    let histogram = Law::Histogram {
        edges: ["0", "0.1", "1"].map(number).into(),
        weights: ["0", "2.5"].map(number).into(),
    };
    let expected = [histogram, normal.clone(), Law::Uniform, normal];
    for text in [yaml, json] {
        assert_eq!(distribution::read(&file(text), 4).unwrap(), expected);
    }
    let sparse = distribution::read(&file("1: {normal: {mean: 0, std: 1}}"), 2).unwrap();
    assert!(matches!(sparse[..], [Law::Uniform, Law::Normal { limits: [None, None], .. }]));
}

#[test]
fn broken_invariants_are_refused() {
    for (text, expected) in [
        ("", "it is empty"),
        ("X_2: uniform", "1:1: there is no input 2"),
        ("Y_0: uniform", "unknown key `Y_0`"),
        ("1: uniform\nX_1: uniform", "2:1: the key `X_1` repeats the one on line 1"),
        ("default: uniform\ndefault: uniform", "repeats"),
        ("0: normal", "1:4: the distribution of `0` must be one law"),
        ("0:", "must be one law"),
        ("0: {normal: {mean: 0, std: 1}, low: 0}", "must be one law"),
        ("0: {normel: {}}", "did you mean `normal`?"),
        ("0: {uniform: [0, 1]}", "takes no parameters"),
        ("0: {normal: {mean: 0}}", "`std` is missing"),
        ("0: {normal: {mean: 0, sd: 1}}", "did you mean `std`?"),
        ("0: {normal: {mean: 0, std: 0}}", "1:28: `std` must be above 1e-100"),
        ("0: {normal: {mean: 0, std: -1}}", "`std` must be above"),
        ("0: {normal: {mean: 0, std: 1e-101}}", "`std` must be above"),
        ("0: {normal: {mean: -1e100, std: 1}}", "`mean` must be below 1e100"),
        ("0: {normal: {mean: .nan, std: 1}}", "`mean` must be finite"),
        ("0: {normal: {mean: 0, std: 1, low: 1, high: 1}}", "`high` must be above `low`"),
        ("0: {normal: {mean: 0, std: 1, low: .inf}}", "`low` must be finite"),
        ("0: {normal: {mean: 0, std: 1, high: 1e200}}", "`high` must be below"),
        ("0: {histogram: {edges: [0], weights: []}}", "a list of 2 or more"),
        ("0: {histogram: {edges: [0, 1, 1], weights: [1, 1]}}", "1:31: an edge must be above"),
        ("0: {histogram: {edges: [0, 1e-200], weights: [1]}}", "an edge must be above"),
        ("0: {histogram: {edges: [0, 1], weights: [1, 1]}}", "`weights` must be a list of 1"),
        ("0: {histogram: {edges: [0, 1], weights: [-1]}}", "a weight must be 0 or above"),
        ("0: {histogram: {edges: [0, 1], weights: [0]}}", "all weights are zero"),
    ] {
        assert_refused(distribution::read(&file(text), 2), expected);
    }
}
