//! What a YAML property means, and which ones are refused.

use nnprove_core::Rational;
use nnprove_formats::InputError;
use nnprove_formats::decision::{self, Property, Rule};

use crate::{assert_refused, file, graph, holds, number};

const AREA: &str = "input_area: [[0.1, 0.3], [-1, -1]]\n";

fn read(rest: &str) -> Result<Property, InputError> {
    decision::read(&file(format!("{AREA}{rest}")), &graph())
}

/// Compares with a definition on all outputs from 0 to 3, which include every kind of tie.
fn assert_violates_when(text: &str, definition: impl Fn([u8; 4]) -> bool) {
    let (formula, graph) = (read(text).unwrap().formula, graph());
    for code in 0..=u8::MAX {
        let y = [0, 2, 4, 6].map(|shift| code >> shift & 3);
        let found = holds(&formula, &graph, &["0.2", "-1"].map(number), &y.map(Rational::from));
        assert_eq!(found, definition(y), "{text} at {y:?}");
    }
}

#[test]
fn each_form_means_its_definition() {
    let prove = |mode| format!("condition_a: [0, 3]\ncondition_b: [2, 1]\nproperty_mode: {mode}");
    assert_violates_when(&prove("0"), |y| y[0].max(y[3]) >= y[1].max(y[2]));
    assert_violates_when(&prove("1"), |y| y[0].min(y[3]) >= y[1].min(y[2]));
    assert_violates_when(&prove(""), |y| y[0].min(y[3]) >= y[1].min(y[2]));
    assert_violates_when("condition_a: [0]\ncondition_b: [3]", |y| y[0] >= y[3]);
    assert_violates_when("never: [2, 1.0, 2]", |y| y[1].max(y[2]) >= y[0].max(y[3]));
    assert_violates_when("never: [1]\npolicy: argmin", |y| y.iter().all(|&v| y[1] <= v));
    assert_violates_when("output_range: {0: [1, 2]}", |y| !(1..=2).contains(&y[0]));
    assert_violates_when("output_range: {Y_1: [-.inf, 2], '3': [1, null]}", |y| {
        y[1] > 2 || y[3] < 1
    });
    assert_violates_when("never: [0]\noutput_range: {2: [1, .inf]}", |y| {
        y.iter().all(|&v| y[0] >= v) || y[2] < 1
    });
}

#[test]
fn the_box_is_closed_and_exact() {
    let property = read("never: [0]").unwrap();
    assert_eq!(property.region, [["0.1", "0.3"].map(number), ["-1", "-1"].map(number)]);
    let outputs = [Rational::ZERO; 4];
    let is_inside = |x: [&str; 2]| holds(&property.formula, &graph(), &x.map(number), &outputs);
    assert!(is_inside(["0.1", "-1"]) && is_inside(["0.3", "-1"]));
    assert!(!is_inside(["0.09999999999999999999999", "-1"]));
    assert!(!is_inside(["0.30000000000000000000001", "-1"]) && !is_inside(["0.2", "-1.1"]));
}

#[test]
fn the_rule_follows_the_mode() {
    let rule = |forbidden: &[usize], prefers_lowest| {
        Some(Rule { forbidden: forbidden.to_vec(), prefers_lowest })
    };
    let conditions = "condition_a: [3, 0]\ncondition_b: [1, 2]\n";
    for (mode, expected, warnings) in [
        ("property_mode: 0", rule(&[0, 3], false), 0),
        ("property_mode: 1", rule(&[1, 2], true), 0),
        ("property_mode:", rule(&[1, 2], true), 1),
        ("", rule(&[1, 2], true), 1),
    ] {
        let property = read(&format!("{conditions}{mode}")).unwrap();
        assert_eq!((property.rule, property.warnings.len()), (expected, warnings), "{mode}");
    }
    assert_eq!(read("output_range: {0: [0, 1]}").unwrap().rule, None);
    let partial = read("condition_a: [0]\ncondition_b: [1, 3]\nproperty_mode: 0").unwrap();
    assert!(partial.warnings[0].contains("output 2 is in neither"));
}

#[test]
fn settings_are_passed_on() {
    let empty = read("never: [0]\njob_name:\nround:\nheuristic: ~\ninput_ranges:").unwrap();
    assert_eq!(
        (empty.name, empty.heuristic, empty.precision, empty.ranges),
        (None, None, None, None)
    );
    let full = read(
        "never: [0]\njob_name: demo\nround: [1, 3]\ninput_ranges: [3, 2]\nheuristic: hybrid\n\
         analysis_mode: semiformal\ngpu_memory_pool: 4e9",
    )
    .unwrap();
    assert_eq!((full.name.unwrap(), full.heuristic.unwrap()), ("demo".into(), "hybrid".into()));
    assert_eq!((full.precision, full.ranges), (Some(vec![0.3, 0.002]), Some(vec![3.0, 2.0])));
    assert!(full.warnings[0].contains("unsound"));
    assert_eq!(read("never: [0]\nround: 2").unwrap().precision, Some(vec![0.01; 2]));
}

#[test]
fn bad_demands_are_refused_in_place() {
    for (text, expected) in [
        ("", "1:1: it says nothing about the outputs"),
        ("never: [0, 4]", "2:12: there is no output 4: the network has 4"),
        ("never: [-1]", "2:9: an action of `never` must be a whole number"),
        ("never: [1.5]", "must be a whole number"),
        ("never: 1", "2:8: `never` must be a list"),
        ("never: []", "2:8: `never` is empty"),
        ("never:\noutput_range: {0: [0, 1]}", "2:1: `never` is empty"),
        ("never: [0, 1, 2, 3]", "2:8: every action is forbidden"),
        ("never: [0]\npolicy:", "3:1: `policy` is empty"),
        ("policy: argmin", "`never` is missing"),
        ("never: [0]\npolicy: argmn", "did you mean `argmin`?"),
        ("never: [0]\nproperty_mode: 1", "2:1: `never` cannot be combined with `property_mode`"),
        ("condition_a: [0]\ncondition_b: [1, 0]", "3:18: output 0 is in both"),
        ("condition_a: [0]", "`condition_b` is missing"),
        ("condition_a:\ncondition_b:", "2:1: `condition_a` is empty"),
        (
            "condition_a: [0]\ncondition_b: [1]\nproperty_mode: 2",
            "4:16: `property_mode` must be 0 or 1",
        ),
        ("condition_a: [0]\ncondition_b: [1]\nproperty_mode: '0'", "must be 0 or 1"),
        ("output_range: {}", "`output_range` is empty"),
        ("output_range: [0, 1]", "must be a map"),
        ("output_range: {4: [0, 1]}", "2:16: there is no output 4"),
        ("output_range: {1: [0, 1], Y_1: [0, 2]}", "2:27: the key `Y_1` repeats"),
        ("output_range: {1: [2, 1]}", "the low end of output 1 is above"),
        ("output_range: {1: [.inf, 1]}", "the low end of output 1 must be finite"),
        ("output_range: {1: [~, .inf]}", "open at both ends"),
        ("nevr: [0]", "2:1: unknown key `nevr`\n  help: did you mean `never`?"),
        ("never: [0]\nnever: [1]", "3:1: the key `never` repeats the one on line 2"),
        ("never: [0]\nround: [1]", "`round` must be a list of 2"),
        ("never: [0]\nround: [1, 400]", "`round` of input 1 must be at most 100"),
        ("never: [0]\ninput_ranges: [1, 0]", "`input_ranges` of input 1 must be at least"),
        ("never: [0]\nheuristic: best", "`heuristic` must be one of"),
        ("never: [0]\nmodel_name:\n  policy: argmin", "`model_name` must be a single value"),
    ] {
        assert_refused(read(text), expected);
    }
}

#[test]
fn bad_boxes_are_refused_in_place() {
    for (area, expected) in [
        ("", "2:1: `input_area` is empty"),
        ("[[0, 1]]", "2:13: `input_area` is a list of 1, but the network's inputs number 2"),
        ("[0, 1]", "the range of input 0 must be [low, high]"),
        ("[[0, 1], [0,5, 1]]", "2:22: the range of input 1 must be [low, high]"),
        ("[[0, 1], [1, 0]]", "2:22: the low end of input 1 is above its high end"),
        ("[[0, 1], [0, .inf]]", "2:26: the high end of input 1 must be finite"),
        ("[[.NaN, 1], [0, 1]]", "the low end of input 0 must be finite"),
        ("[[0, 1e400], [0, 1]]", "the high end of input 0 must be finite"),
        ("[[0, 1e99999], [0, 1]]", "an exponent beyond"),
        ("[[null, 1], [0, 1]]", "must be a number, but it is empty"),
        ("[[0, '1'], [0, 1]]", "must be a number, but it is \"1\""),
        ("[[0, 010], [0, 1]]", "octal"),
    ] {
        let text = format!("never: [0]\ninput_area: {area}");
        assert_refused(decision::read(&file(text), &graph()), expected);
    }
}

#[test]
fn a_description_needs_no_network() {
    let text = format!("{AREA}job_name: demo\nnever: [5, 70]\noutput_range: {{9: [0.5, ~]}}");
    let expected = "A YAML property named \"demo\" over a box of 2 inputs: 1 free and 1 fixed.\n\
        It is a violation if output 5 or 70 is at least as high as every other output.\n\
        Output 9 must be at least 0.5.";
    assert_eq!(decision::describe(&file(text)).unwrap(), expected);
    assert_refused(decision::describe(&file(AREA)), "nothing about the outputs");
}
