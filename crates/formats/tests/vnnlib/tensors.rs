//! Version 2: random queries against a direct evaluation, and the places of its refusals.

use std::path::Path;

use fastrand::Rng;
use nnprove_core::eval::{Exact, Native};
use nnprove_core::exact::{from_float, parse_decimal};
use nnprove_core::{Graph, NodeId, Rational};
use nnprove_formats::onnx::Tensors;
use nnprove_formats::vnnlib::Asserts;
use nnprove_formats::vnnlib::v2::{Posed, Query, Reading};
use nnprove_formats::{File, InputError, Place, Source};

use crate::graph;

/// Sums and products of these tie often, and round often.
const NUMBERS: [&str; 10] =
    ["0.0", "1.0", "-1.0", "0.1", "0.2", "0.3", "-0.7", "2.0", "3.0", "0.00000003"];

const VARIABLES: [&str; 8] = ["A[0]", "A[1]", "C[0]", "C[1]", "B[0]", "B[1]", "D[0]", "D[1]"];

/// Two copies of [`graph`], on four lines.
fn declarations(sort: &str) -> String {
    format!(
        "(vnnlib-version <2.0>)\n\
         (declare-network f (declare-input A {sort} [2]) (declare-output B {sort} [2]))\n\
         (declare-network g (equal-to f)\n(declare-input C {sort} [2]) (declare-output D {sort} [2]))\n"
    )
}

fn with_posed<T>(text: &str, rounds: bool, then: impl FnOnce(Posed) -> T) -> Result<T, InputError> {
    let (file, graph) = (File::from_bytes(Path::new("q.vnnlib"), text.into())?, graph());
    let source = Source { graph: &graph, operations: &[], tensors: &Tensors::default() };
    let query = Query::parse(&file)?;
    Ok(then(query.pose(&[(None, source)], Reading { asserts: Asserts::Unsafe, rounds })?))
}

/// A text, and what it is at one point: in float32, and over the reals.
fn term(rng: &mut Rng, point: &[f32; 8], depth: u32) -> (String, f32, Rational) {
    match rng.u8(..if depth == 0 { 2 } else { 5 }) {
        0 => {
            let text = NUMBERS[rng.usize(..NUMBERS.len())];
            (text.to_owned(), text.parse().unwrap(), parse_decimal(text).unwrap())
        }
        1 => variable(rng, point),
        kind => {
            let (sign, count) = (["+", "-", "*"][usize::from(kind - 2)], rng.usize(1..4));
            let (mut text, mut float, mut real) = term(rng, point, depth - 1);
            if (sign, count) == ("-", 1) {
                (float, real) = (-float, -real);
            }
            for (next, x, y) in (1..count).map(|_| term(rng, point, depth - 1)) {
                text = format!("{text} {next}");
                (float, real) = match sign {
                    "+" => (float + x, real + y),
                    "-" => (float - x, real - y),
                    _ => (float * x, real * y),
                };
            }
            (format!("({sign} {text})"), float, real)
        }
    }
}

fn variable(rng: &mut Rng, point: &[f32; 8]) -> (String, f32, Rational) {
    // Inputs come up more often, since they take other ways through the reader.
    let own = rng.usize(..8).min(rng.usize(..8));
    (VARIABLES[own].to_owned(), point[own], from_float(point[own].into()).unwrap())
}

/// A text, and its truth in float32 and over the reals.
fn comparison(rng: &mut Rng, point: &[f32; 8]) -> (String, [bool; 2]) {
    let left = term(rng, point, 2);
    let right = match rng.u8(..3) {
        0 => term(rng, point, 1),
        _ => {
            let near = [left.1.next_down(), left.1, left.1.next_up()][rng.usize(..3)].to_string();
            (near.clone(), near.parse().unwrap(), parse_decimal(&near).unwrap())
        }
    };
    if !left.0.contains('[') && !right.0.contains('[') {
        return comparison(rng, point);
    }
    let (left, right) = if rng.bool() { (left, right) } else { (right, left) };
    let orders = [left.1.partial_cmp(&right.1).unwrap(), left.2.cmp(&right.2)];
    let operator = ["<", "<=", "==", "!=", ">=", ">"][rng.usize(..6)];
    let holds = orders.map(|order| match operator {
        "!=" => order.is_ne(),
        _ => operator.contains(["<", "=", ">"][(order as i8 + 1) as usize]),
    });
    (format!("({operator} {} {})", left.0, right.0), holds)
}

/// Whether the posed formula holds at a point, which gives the dropped inputs their leaders' values.
fn holds(posed: &Posed, point: &[f32; 8], rounds: bool) -> bool {
    let graph: &Graph = posed.graph.as_ref().expect("two networks are joined");
    let value = |name: String| point[VARIABLES.iter().position(|own| *own == name).unwrap()];
    let inputs: Vec<f64> = posed.input_names().map(|name| value(name).into()).collect();
    let all: Vec<_> = (0..graph.nodes().len() as u32).map(NodeId).collect();
    let exactly = |value: f64| from_float(value).unwrap();
    let floats = graph.evaluate(&mut Native::Documented, &inputs, &all);
    let reals =
        graph.evaluate(&mut Exact, &Vec::from_iter(inputs.iter().map(|&x| exactly(x))), &all);
    let value = |own| if rounds { exactly(*floats.get(own)) } else { reals.get(own).clone() };
    posed.formula.root.holds(&mut |id| posed.formula.atom(id).holds(value))
}

#[test]
fn random_queries_mean_what_they_say_in_both_arithmetics() {
    let (mut rng, mut truths) = (Rng::with_seed(1), [0, 0]);
    for _ in 0..6000 {
        let mut input = || NUMBERS[rng.usize(..NUMBERS.len())].parse::<f32>().unwrap();
        let (mut inputs, mut text) =
            ([input(), input(), input(), input()], declarations("float32"));
        if rng.bool() {
            inputs[3] = inputs[1];
            text += "(assert (== A[1] C[1]))\n";
        }
        for name in &VARIABLES[..rng.usize(3..=4)] {
            text += &format!("(assert (and (>= {name} -1.0) (<= {name} 3.0)))\n");
        }
        let point = std::array::from_fn(|i| if i < 4 { inputs[i] } else { inputs[i - 4].max(0.0) });
        let [first, second] = [(); 2].map(|()| comparison(&mut rng, &point));
        // An equality outside `or` may tie inputs that differ at this point.
        text += &format!("(assert (or {} {}))\n", first.0, second.0);
        for (arithmetic, rounds) in [true, false].into_iter().enumerate() {
            let expected = first.1[arithmetic] || second.1[arithmetic];
            let found = with_posed(&text, rounds, |posed| holds(&posed, &point, rounds));
            assert_eq!(found, Ok(expected), "rounds: {rounds}, at {point:?}\n{text}");
            truths[usize::from(expected)] += 1;
        }
    }
    assert!(truths.iter().all(|&count| count > 2000), "{truths:?}");
}

#[test]
fn copies_on_one_input_share_every_node() {
    let nodes = |assertions: &str| {
        let text = declarations("real") + assertions;
        with_posed(&text, false, |posed| {
            posed.graph.map(|own| (own.input_count(), own.nodes().len()))
        })
    };
    for same in [
        "(assert (and (== A[0] C[0]) (== C[1] A[1])))",
        "(assert (and (== A[0] C[0]) (<= A[1] C[1]) (<= (* 2.0 C[1]) (* 2.0 A[1]))))",
        "(assert (and (== A[0] C[0]) (== A[1] 0.1) (== C[1] 0.1)))",
    ] {
        assert_eq!(nodes(same), Ok(Some((2, graph().nodes().len()))), "{same}");
    }
    for apart in [
        "(assert (or (== A[0] C[0]) (== A[1] C[1])))",
        "(assert (and (== A[0] (* 2.0 C[0])) (== A[1] (+ C[1] 1.0))))",
        "(assert (and (<= A[0] C[0]) (< C[0] A[0]) (== A[1] 0.1) (== C[1] 0.2)))",
    ] {
        assert_eq!(nodes(apart).unwrap().unwrap().0, 4, "{apart}");
    }
}

#[test]
fn refusals_name_the_place_and_the_cause() {
    let deep = format!("(assert {}^(and", "(and ".repeat(499));
    let network = |rest: &str| format!("(declare-network h {rest})(assert (< A[0] 0.0))");
    let ports = "(declare-input E float32 [2]) (declare-output F float32 [2])";
    for (marked, cause) in [
        ("(assert (<= ^A[2] 1.0))".to_owned(), "`A[2]` is out of range"),
        ("(assert (<= ^A[99999999999999999999999] 1.0))".into(), "out of range"),
        ("(assert (<= ^A[0, 0] 1.0))".into(), "takes 1 index, not 2"),
        ("(assert (<= ^A 1.0))".into(), "takes 1 index, not 0"),
        ("(assert (<= A[^-1] 1.0))".into(), "a whole number"),
        ("(assert (<= ^A_0 1.0))".into(), "`A_0` is not declared"),
        ("(assert (^<= 0.0 1.0))".into(), "has no variable"),
        ("(assert (^<= A[0] 1e39))".into(), "too large for float32"),
        ("(assert (<= A[0] 1^,5))".into(), "expected `)`"),
        ("(assert (^A[0] < 1.0))".into(), "infix"),
        ("(assert (^= A[0] 1.0))".into(), "unknown operator `=`"),
        ("(assert (<= (^/ A[0] 2.0) 1.0))".into(), "unknown operator `/`"),
        ("^(assert (<= A[0] 1.0)".into(), "ends inside"),
        ("(^declare-const X_0 Real)".into(), "belongs to version 1"),
        (deep, "nests over"),
        (network("(declare-input ^A float32 [2])"), "declared twice"),
        (network("(declare-input E ^real [2])"), "but `A` is float32"),
        (network("(declare-input E ^float [2])"), "unknown type"),
        (network("(declare-input ^E float32 [65536, 65536])"), "2^28"),
        (network(&format!("(equal-to ^k) {ports}")), "no earlier network"),
        (network(&format!("(equal-to ^g) {ports}")), "itself"),
        (
            network(&format!("(equal-to f) {}", ports.replace("F float32 [2]", "^F float32 [3]"))),
            "but `F`",
        ),
        (
            network(&format!("(equal-to f) {ports} (declare-hidden ^H float32 [2] \"z\")")),
            "named `z`",
        ),
        (network(ports).replace(" h ", " ^h "), "no model is given"),
        (
            "(declare-network h (declare-input E float64 [2]) (declare-output F float64 [2]))\
             (assert (< A[0] ^E[0]))"
                .into(),
            "mixes `A`, which is float32",
        ),
        (
            "(declare-network h (declare-input E float32 [2]) (declare-output F int8 [2]))\
             (assert (^< F[0] 0.5))"
                .into(),
            "a number is not",
        ),
    ] {
        let text = declarations("float32") + &marked.replace('^', "");
        let error = with_posed(&text, true, |_| ()).unwrap_err();
        let place = Place { line: 5, column: marked.find('^').unwrap() + 1 };
        assert!(error.place == Some(place) && error.cause.contains(cause), "{marked}: {error}");
    }
}

#[test]
fn no_prefix_and_no_lost_character_panics() {
    let text = declarations("float32") + "(assert (or (!= (* A[0] (- C[1])) 0.5) (< B[0] D[1])))";
    assert_eq!(with_posed(&text, true, |_| ()), Ok(()));
    for at in 0..text.len() {
        assert!(with_posed(&text[..at], true, |_| ()).unwrap_err().place.is_some(), "{at}");
        let shorter = format!("{}{}", &text[..at], &text[at + 1..]);
        assert!(with_posed(&shorter, true, |_| ()).err().is_none_or(|error| error.place.is_some()));
    }
}

/// Applying each factor to each variable would take minutes.
#[test]
fn a_long_sum_times_many_factors_is_read_at_once() {
    let formula = |term: String| {
        let text = format!("{}(assert (<= {term} B[0]))", declarations("real"));
        with_posed(&text, false, |posed| posed.formula).unwrap()
    };
    let (sum, factors) = ("A[0] ".repeat(40_000), "2.0 0.5 ".repeat(20_000));
    assert_eq!(formula(format!("(* (+ {sum}) {factors})")), formula(format!("(+ {sum})")));
}
