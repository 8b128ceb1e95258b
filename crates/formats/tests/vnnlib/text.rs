//! The forms in which a file may be saved, and the places at which a bad one is refused.

use nnprove_core::Formula;
use nnprove_formats::vnnlib::Asserts;
use nnprove_formats::{InputError, Place};

use crate::{DECLARATIONS, graph};

fn read(text: impl AsRef<[u8]>) -> Result<Formula, InputError> {
    crate::read(text, &graph(), Asserts::Unsafe)
}

fn sample() -> String {
    format!(
        "; ε = 0.1 (assert false)\n{DECLARATIONS}(assert (<= -0.5 X_0 1e-3)) ; a box\n\
        (assert (or\n (and (>= Y_1 Y_0))\n (not (< (- Y_0 (* 2 X_1)) -2))))\n"
    )
}

/// The text as other systems save it.
fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace(' ', "\t").into(),
        text.trim_end().into(),
        text.chars().map(|c| if c.is_ascii() { c as u8 } else { 0xe5 }).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        marked.into(),
    ]
}

#[test]
fn every_form_reads_like_the_clean_file() {
    let text = sample();
    let clean = read(&text).unwrap();
    assert_eq!((clean.root.atoms.len(), clean.root.choices[0].len()), (2, 2));
    let respelled = [
        text.replace("declare-const", "declare-fun").replace("Real", "() Real"),
        text.replace(" (", "(").replace("Real)\n", "Real)"),
        text.replace('(', "( ").replace(')', " )"),
        format!("(set-logic QF_LRA)(set-info :source |a ) b| \"(\"){text}(check-sat)(exit)"),
    ];
    for form in saved_forms(&text).into_iter().chain(respelled.map(Vec::from)) {
        assert_eq!(read(&form).as_ref(), Ok(&clean), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn a_fault_has_the_same_place_in_every_form() {
    for form in saved_forms(&format!("{}(set-info |é|) oops", sample())) {
        assert_eq!(read(form).unwrap_err().place, Some(Place { line: 10, column: 16 }));
    }
}

#[test]
fn each_refusal_points_at_its_cause() {
    // `^` marks the expected place.
    for (marked, cause) in [
        ("^", "asserts nothing"),
        ("(assert (<= ^X_2 1))", "`X_2` is not declared"),
        ("(assert (<= X_0 ^inf))", "`inf` is not declared"),
        ("(assert (<= X_0 ^0,5))", "`0,5` is neither a number"),
        ("(assert (<= ^-X_0 1))", "`-X_0` is neither a number"),
        ("(assert (<= X_0 ^\u{2212}1))", "is neither a number"),
        ("(assert (<= ^X_0\u{a0}1))", "`X_0\\u{a0}1`"),
        ("(assert (<= X_0 ^1e99999))", "too large"),
        ("(assert (<= ^(* X_0 Y_0) 1))", "not linear"),
        ("(assert (<= ^(/ 1 X_0) 1))", "not linear"),
        ("(assert (<= ^(/ X_0 (- 1 1)) 1))", "divides by zero"),
        ("(assert (<= ^(/ X_0) 1))", "no divisor"),
        ("(assert (<= (^abs X_0) 1))", "unknown operator `abs`"),
        ("(assert (^distinct X_0 1))", "unknown operator `distinct`"),
        ("(assert (<= X_0^))", "expected a term"),
        ("(assert ^X_0)", "expected a formula"),
        ("(assert (or^))", "expected a formula"),
        ("(assert ^(not true true))", "number of operands"),
        ("(assert ^(=> true))", "number of operands"),
        ("(assert (<= X_0 1) ^(<= X_1 1))", "expected `)`"),
        ("(assert true)^)", "expected `(`"),
        ("^(assert (and true\n", "ends inside this command"),
        ("(assert (<= ^|X_0 1))", "never closed"),
        ("(set-logic QF_LRA (^assert true))", "expected `)`"),
        ("(assert true)(check-sat)(^assert false)", "follows (check-sat)"),
        ("(^push 1)", "unknown command `push`"),
        ("(^vnnlib-version <2.0>)", "belongs to version 2"),
        ("(declare-const ^X_0 Real)", "declared twice"),
        ("(declare-const ^1e3 Real)", "is a number"),
        ("(declare-const Z ^Int)", "sort `Int`"),
        ("(declare-fun Z (^Real) Real)", "expected `)`"),
    ] {
        let error = read(format!("{DECLARATIONS}{}", marked.replace('^', ""))).unwrap_err();
        let place = Place { line: 5, column: marked.find('^').unwrap() + 1 };
        assert!(error.place == Some(place) && error.cause.contains(cause), "{marked}: {error}");
    }
}

#[test]
fn a_network_in_place_of_the_property_is_recognised() {
    let error = read(nnprove_testing::onnx::Model::new(13).bytes()).unwrap_err();
    assert!(error.remedy.contains("swapped"), "{error}");
}

#[test]
fn a_prefix_is_read_only_if_it_ends_between_assertions() {
    let text = sample();
    let between = text.find(" ; a box").unwrap()..=text.find("(assert (or").unwrap();
    for length in 0..text.len() - 1 {
        assert_eq!(read(&text.as_bytes()[..length]).is_ok(), between.contains(&length), "{length}");
    }
    for form in saved_forms(&text) {
        for error in (0..form.len()).filter_map(|length| read(&form[..length]).err()) {
            assert!(error.place.is_some_and(|place| place.line <= 9), "{error}");
        }
    }
}

/// Applying each factor to each variable would take minutes.
#[test]
fn a_long_sum_times_many_factors_is_read_at_once() {
    let (sum, factors) = ("X_0 ".repeat(40_000), "2.0 0.5 ".repeat(20_000));
    let plain = read(format!("{DECLARATIONS}(assert (<= (+ {sum}) 1))")).unwrap();
    for operator in ["*", "/"] {
        let text = format!("{DECLARATIONS}(assert (<= ({operator} (+ {sum}) {factors}) 1))");
        assert_eq!(read(text).unwrap(), plain);
    }
}
