//! Rates that are known by formula.

use nnprove_core::exact::parse_decimal;
use nnprove_core::{Activation, Binary, Graph, GraphBuilder, Law, Reason};
use nnprove_engines::rate::Refusal;

use super::*;
use crate::build::{atom, network};

const UNIT: Interval = Interval::new(0.0, 1.0);

fn decimal(text: &str) -> Rational {
    parse_decimal(text).unwrap()
}

fn applying(function: Activation) -> Graph {
    let mut builder = GraphBuilder::default();
    let input = builder.input("x", vec![1], ElementType::F64).unwrap();
    let output = builder.activation(function, input).unwrap();
    builder.output("y", output);
    builder.finish()
}

fn sum_of(inputs: usize) -> Graph {
    network(&[vec![[vec![1.0; inputs], vec![0.0]].concat()]])
}

/// The problem whose unsafe condition is `Y_0 + constant RELATION 0`.
fn below(graph: Graph, region: &[Interval], constant: &str, relation: Relation) -> Draft {
    let mut draft = Draft::new(graph, region);
    let output = draft.variables.len() - 1;
    let condition = atom(&mut draft, &[(output, 1.0)], constant, relation);
    draft.formula.root.and(condition);
    draft
}

fn narrowed(draft: &Draft, settings: Settings, width: f64) -> (Interval, Pause, Option<Reason>) {
    let (problem, allowance) = (draft.problem(), Allowance::new(usize::MAX));
    let question = question(&problem, settings);
    let mut search = Search::new(&question, &allowance, 0);
    let pause = search.advance(&Budget::default(), width, 200_000).unwrap();
    (search.rate(), pause, question.obstacle().cloned())
}

/// `truth` is rounded to 15 digits.
#[track_caller]
fn assert_narrows_to(draft: &Draft, laws: Vec<Law>, truth: f64, width: f64) {
    let (rate, pause, _) = narrowed(draft, Settings { laws, ..Settings::default() }, width);
    assert!(
        rate.lower <= truth + 1e-15 && truth - 1e-15 <= rate.upper && pause == Pause::Narrow,
        "{rate:?} {pause:?}"
    );
}

#[test]
fn a_tie_that_fills_a_part_of_the_box_counts_as_the_comparison_says() {
    let side = [Interval::new(-1.0, 2.0)];
    assert_narrows_to(
        &below(applying(Activation::Relu), &side, "0", Relation::AtMost),
        Vec::new(),
        1.0 / 3.0,
        1e-9,
    );
    assert_narrows_to(
        &below(applying(Activation::Relu), &side, "0", Relation::Below),
        Vec::new(),
        0.0,
        1e-9,
    );
    assert_narrows_to(
        &below(applying(Activation::STEP), &side, "-1", Relation::Below),
        Vec::new(),
        1.0 / 3.0,
        1e-9,
    );
    // `relu(x) - relu(-x) - x`, which only exact arithmetic sees to be zero.
    let zero = network(&[
        vec![vec![1.0, 0.0], vec![-1.0, 0.0], vec![1.0, 5.0]],
        vec![vec![1.0, -1.0, -1.0, 5.0]],
    ]);
    assert_narrows_to(&below(zero, &side, "0", Relation::AtMost), Vec::new(), 1.0, 1e-6);
}

#[test]
fn a_step_that_stays_on_its_jump_is_decided() {
    let mut builder = GraphBuilder::default();
    let input = builder.input("x", vec![1], ElementType::F64).unwrap();
    let (rectified, factor) =
        (builder.activation(Activation::Relu, input), builder.scalar(-3.0, input));
    let scaled = builder.binary(Binary::Mul, rectified.unwrap(), factor.unwrap()).unwrap();
    let output = builder.activation(Activation::SIGN, scaled).unwrap();
    builder.output("y", output);
    let draft = below(builder.finish(), &[Interval::new(-1.0, 3.0)], "0.5", Relation::AtMost);
    for method in [Method::Linear, Method::Interval(Heuristic::BiggestFirst)] {
        let (rate, pause, _) = narrowed(&draft, Settings { method, ..Settings::default() }, 1e-6);
        assert_holds(rate, &decimal("0.75"), "sign");
        assert_eq!(pause, Pause::Narrow);
    }
}

#[test]
fn smooth_functions_and_many_dimensions() {
    assert_narrows_to(
        &below(applying(Activation::Exp), &[UNIT], "-2", Relation::AtMost),
        Vec::new(),
        2f64.ln(),
        1e-9,
    );
    assert_narrows_to(
        &below(applying(Activation::Log), &[UNIT], "1", Relation::AtMost),
        Vec::new(),
        (-1f64).exp(),
        1e-9,
    );
    assert_narrows_to(
        &below(sum_of(6), &[UNIT; 6], "-1", Relation::AtMost),
        Vec::new(),
        1.0 / 720.0,
        1e-5,
    );
    // The volume of this box is far below the least float.
    let tiny = [Interval::new(0.0, 1.0 / 1024.0); 512];
    assert_narrows_to(&below(sum_of(512), &tiny, "-0.25", Relation::AtMost), Vec::new(), 0.5, 1e-8);
}

#[test]
fn distributions_give_probabilities() {
    let normal = |limits| Law::Normal { mean: 0.into(), deviation: 1.into(), limits };
    let wide = [Interval::new(-50.0, 50.0); 2];
    // The sum of two standard normals is below 1 with probability `(1 + erf(1/2)) / 2`.
    let draft = below(sum_of(2), &wide, "-1", Relation::AtMost);
    assert_narrows_to(&draft, vec![normal([None, None]); 2], 0.760_249_938_906_523, 1e-4);
    // The limits of a law bound an input that the property leaves free. This is `erf(1/√2) / erf(√2)`.
    let draft = below(sum_of(1), &[], "-1", Relation::AtMost);
    assert_narrows_to(
        &draft,
        vec![normal([Some(0.into()), Some(2.into())])],
        0.715_232_772_010_906,
        1e-8,
    );

    let (edges, weights) =
        (["0.1", "0.3", "0.5", "0.9"].map(decimal).to_vec(), ["1", "0", "3"].map(decimal).to_vec());
    // The mean of `1 - x` under this histogram.
    let draft = below(sum_of(2), &[UNIT; 2], "-1", Relation::AtMost);
    assert_narrows_to(&draft, vec![Law::Histogram { edges, weights }, Law::Uniform], 0.425, 1e-5);
}

#[test]
fn a_thin_box_counts_only_outside_a_thick_one() {
    for (place, truth) in [("0.5", 0.5), ("2", 0.25)] {
        let mut draft = below(sum_of(2), &[], "-1", Relation::AtMost);
        let mut between = |sides: [[&str; 2]; 2]| {
            let mut walls = Conjunction::default();
            for (input, [lower, upper]) in sides.into_iter().enumerate() {
                walls.and(atom(&mut draft, &[(input, -1.0)], lower, Relation::AtMost));
                walls.and(atom(
                    &mut draft,
                    &[(input, 1.0)],
                    &format!("-{upper}"),
                    Relation::AtMost,
                ));
            }
            walls
        };
        let boxes = Conjunction::any([between([[place; 2], ["0", "1"]]), between([["0", "1"]; 2])]);
        draft.formula.root.and(boxes);
        assert_narrows_to(&draft, Vec::new(), truth, 1e-5);
    }
}

#[test]
fn precision_and_faults_end_the_search_with_a_sound_interval() {
    let method = Method::Interval(Heuristic::BiggestFirst);
    let draft = below(sum_of(1), &[UNIT], "-0.3", Relation::AtMost);
    let (rate, pause, obstacle) =
        narrowed(&draft, Settings { method, precision: vec![0.125], ..Settings::default() }, 0.0);
    assert!((rate.lower - 0.25).abs() < 1e-12 && (rate.upper - 0.375).abs() < 1e-12, "{rate:?}");
    assert_eq!((pause, obstacle), (Pause::Exhausted, None));

    let draft =
        below(applying(Activation::Log), &[Interval::new(-1.0, 1.0)], "0", Relation::AtMost);
    let (rate, pause, obstacle) = narrowed(&draft, Settings::default(), 0.0);
    assert!((0.45..=0.5).contains(&rate.lower) && rate.upper == 1.0, "{rate:?}");
    assert_eq!((pause, obstacle), (Pause::Exhausted, Some(Reason::Domain("Log".to_owned()))));
}

#[test]
fn a_region_without_a_measure_is_refused() {
    let refusal = |draft: &Draft, laws: Vec<Law>| {
        let problem = draft.problem();
        Question::new(
            &problem,
            &problem.region(),
            Settings { laws, ..Settings::default() },
            &Budget::default(),
        )
        .err()
    };
    let square = below(sum_of(2), &[UNIT; 2], "-1", Relation::AtMost);
    assert_eq!(
        refusal(&below(sum_of(2), &[UNIT], "-1", Relation::AtMost), Vec::new()),
        Some(Refusal::Unbounded(vec![1]))
    );
    let far = Law::Normal { mean: 100.into(), deviation: 1.into(), limits: [None, None] };
    assert_eq!(refusal(&square, vec![Law::Uniform, far]), Some(Refusal::NoMass(1)));
    let (mut diagonal, mut empty) = (square.clone(), square);
    for sign in [1.0, -1.0] {
        let half = atom(&mut diagonal, &[(0, sign), (1, -sign)], "0", Relation::AtMost);
        diagonal.formula.root.and(half);
    }
    assert_eq!(refusal(&diagonal, Vec::new()), Some(Refusal::NoVolume));
    let wall = atom(&mut empty, &[(0, 1.0)], "1", Relation::AtMost);
    empty.formula.root.and(wall);
    assert_eq!(refusal(&empty, Vec::new()), Some(Refusal::Empty));
}
