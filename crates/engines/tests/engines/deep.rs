//! The long affine forms against exact rationals, and networks that are too deep without them.

use std::time::Instant;

use fastrand::Rng;
use nnprove_core::eval::Enclosure;
use nnprove_core::eval::{Exact, Precise};
use nnprove_core::{
    Activation, Binary, Budget, Conjunction, ElementType, Graph, GraphBuilder, Interval, NodeId,
    Problem, Rational, Reason, Relation, Replay, Stop, Values, Verdict, Witness, exact,
};
use nnprove_engines::{Engine, Search};
use nnprove_testing::operators::{self, Operator};
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::truth::Truth;

/// At points of a random box, each form must hold the true value, given the inputs' symbols.
fn check_forms(rng: &mut Rng, graph: &Graph, recipe: Recipe) {
    let (region, budget) =
        (random::region(rng, recipe), Budget { threads: rng.usize(1..3), ..Budget::default() });
    let mut precise = Precise::new([32, 60, 150, 400, 900][rng.usize(..5)], &budget);
    let inputs: Vec<_> =
        region.iter().map(|x| precise.between(&real(x.lower), &real(x.upper))).collect();
    let all: Vec<_> = (0..graph.nodes().len() as u32).map(NodeId).collect();
    let forms = precise.evaluate(graph, &inputs, &all).unwrap();
    for _ in 0..if forms.outside_domain().is_none() { 3 } else { 0 } {
        let point = random::point(rng, &region, recipe.element_type);
        let symbols: Vec<_> = (region.iter().zip(&point).filter(|(side, _)| side.width() > 0.0))
            .map(|(side, &x)| (real(side.lower), real(side.upper), real(x)))
            .map(|(lower, upper, x)| (&x + &x - &lower - &upper) / (upper - lower))
            .collect();
        let truth = Truth::at(graph, &point);
        for &node in &all {
            for (form, element) in forms.tensor(node).iter().zip(0..) {
                let Some([least, greatest]) = truth.ends(nnprove_core::Variable { node, element })
                else {
                    continue;
                };
                let ends = precise.ends_at(form, &symbols);
                assert!(ends.is_none_or(|[l, u]| l <= greatest && least <= u), "{node:?} {form:?}");
                let Interval { lower, upper } = precise.range(form);
                assert!(exact::from_float(lower).map_or(lower < 0.0, |end| end <= greatest));
                assert!(exact::from_float(upper).map_or(upper > 0.0, |end| end >= least));
            }
        }
    }
}

fn rounds(default: u64) -> u64 {
    std::env::var("NNPROVE_TEST_ROUNDS").map_or(default, |text| text.parse().unwrap())
}

#[test]
fn forms_hold_the_exact_values_at_every_scale() {
    for seed in 0..rounds(300) {
        let rng = &mut Rng::with_seed(seed);
        let (element_type, spread) = [
            (ElementType::F32, 0),
            (ElementType::F32, 30),
            (ElementType::F64, 3),
            (ElementType::F64, 300),
        ][seed as usize % 4];
        let recipe = Recipe {
            inputs: rng.usize(1..5),
            depth: 3,
            width: [3, 6, 20][rng.usize(..3)],
            spread,
            element_type,
        };
        let kinds = [operators::PIECEWISE, &[Operator::Product, Operator::MatMul]].concat();
        let layers: Vec<_> = (0..3).map(|_| kinds[rng.usize(..kinds.len())]).collect();
        let graph = if rng.bool() {
            random::graph(rng, recipe)
        } else {
            operators::graph(rng, recipe, &layers, false)
        };
        check_forms(rng, &graph, recipe);
    }
}

#[test]
fn forms_agree_with_intervals_on_every_operator() {
    for (seed, operator) in (0..rounds(120)).zip(operators::all().into_iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let recipe =
            Recipe { inputs: 2, depth: 0, width: 4, spread: 0, element_type: ElementType::F32 };
        let graph = operators::graph(rng, recipe, &[operator, Operator::Conv], true);
        check_forms(rng, &graph, recipe);
    }
}

#[test]
fn roots_and_reciprocals_keep_their_digits() {
    let (rng, budget) = (&mut Rng::with_seed(1), Budget::default());
    for (exponent, power) in [(0.5, 2), (-0.5, -2), (-1.0, -1)].repeat(100) {
        let mut builder = GraphBuilder::default();
        let x = builder.input("x", vec![1], ElementType::F64).unwrap();
        let y = builder.activation(Activation::Power(exponent), x).unwrap();
        let lower = real(random::number(rng, 30).abs()) / real(3.0);
        let upper = &lower * (Rational::ONE + real([0.0, 1e-70][rng.usize(..2)]));
        let mut precise = Precise::new(300, &budget);
        let input = precise.between(&lower, &upper);
        let values = precise.evaluate(&builder.finish(), &[input], &[y]).unwrap();
        let ends = precise.ends_at(&values.tensor(y)[0], &[]).unwrap();
        assert!((&ends[1] - &ends[0]) / &ends[0] < real(1e-60));
        let mut undone = ends.map(|end| Activation::Power(power.into()).exact(&end).unwrap());
        undone.sort();
        assert!(undone[0] <= lower && upper <= undone[1]);
    }
}

/// Layers of 16 neurons, each divided by a constant that is computed from a root, so that exact
/// evaluation is no way out. The divisor equals 2, which `is_rational` puts in its place.
fn tower(depth: usize, is_rational: bool) -> Graph {
    let (rng, mut builder) = (&mut Rng::with_seed(7), GraphBuilder::default());
    let mut last = builder.input("x", vec![16], ElementType::F32).unwrap();
    let [two, three] = [2.0, 3.0].map(|value| builder.scalar(value, last).unwrap());
    let mut divisor = two;
    if !is_rational {
        let root = builder.activation(Activation::Sqrt, three).unwrap();
        let square = builder.binary(Binary::Mul, root, root).unwrap();
        let half = builder.binary(Binary::Div, square, three).unwrap();
        divisor = builder.binary(Binary::Add, half, half).unwrap();
    }
    for _ in 0..depth {
        let [weights, bias] = [vec![16, 16], vec![16]].map(|shape| {
            let values = (0..shape.iter().product()).map(|_| random::number(rng, 0) as f32);
            builder.constant(shape, Values::F32(values.collect())).unwrap()
        });
        last = builder.activation(Activation::Relu, last).unwrap();
        last = builder.matmul(last, weights, false).unwrap();
        last = builder.binary(Binary::Div, last, divisor).unwrap();
        last = builder.binary(Binary::Add, last, bias).unwrap();
    }
    builder.output("y", last);
    builder.finish()
}

/// Whether the first output can exceed its value at the centre by `rise`. Three inputs are free
/// by `reach`, and one is pinned to a number that is no float.
fn rises(depth: usize, reach: f64, rise: f64) -> Problem {
    let mut centre = vec![real(0.5); 16];
    centre[15] = Rational::ONE / real(3.0);
    let exact = tower(depth, true);
    let output = exact.outputs()[0].node;
    let value = exact.evaluate(&mut Exact, &centre, &[output]).tensor(output)[0].clone();
    let mut draft = Draft::new(tower(depth, false), &[]);
    for (input, x) in centre.iter().enumerate() {
        for sign in [-1.0, 1.0].map(real) {
            let constant = -(&sign * x) - real(if input < 3 { reach } else { 0.0 });
            let atom = draft.atom(&[(input, sign)], constant, Relation::AtMost);
            draft.formula.root.atoms.push(atom);
        }
    }
    let atom = draft.atom(&[(16, real(-1.0))], value + real(rise), Relation::AtMost);
    draft.formula.root.and(Conjunction::of(atom));
    draft.problem()
}

#[test]
fn a_deep_network_gets_both_verdicts() {
    // The second has too many neurons for the searches to be tried.
    for depth in [100, 400] {
        let (safe, unsafe_) = (rises(depth, 1e-5, 0.01), rises(depth, 1e-5, -0.01));
        assert!(safe.precision_needed(&[0.5; 16]).is_some());
        let ranges =
            safe.graph().evaluate(&mut Enclosure, &safe.cases()[0].region, safe.observed());
        let mut atom = |id| safe.formula().atom(id).decide(|v| *ranges.get(v)) != Some(false);
        assert!(safe.cases()[0].disjuncts[0].holds(&mut atom), "plain intervals must not suffice");
        let replay = Witness::replay(&unsafe_, &unsafe_.cases()[0], &[0.5; 16]);
        assert!(matches!(replay, Replay::Confirmed(_)), "{replay:?}");
        let solve = |problem| Search::Auto.solve(problem, &Budget::default(), None).verdict;
        assert_eq!(solve(&safe), Verdict::Unsat);
        assert!(matches!(solve(&unsafe_), Verdict::Sat(_)));
    }
}

#[test]
fn a_box_that_is_too_wide_is_left_open() {
    let verdict = Search::Auto.solve(&rises(400, 10.0, 1e6), &Budget::default(), None).verdict;
    assert_eq!(verdict, Verdict::Undecided(Reason::Loose));
}

#[test]
fn forms_keep_to_the_budget() {
    let (safe, unsafe_) = (rises(100, 1e-5, 0.01), rises(100, 1e-5, -0.01));
    let precision = safe.precision_needed(&[0.5; 16]).unwrap();
    let late = Budget { deadline: Some(Instant::now()), ..Budget::default() };
    let small = Budget { memory: 100, ..Budget::default() };
    for (budget, stop) in [(late, Stop::Deadline), (small, Stop::Memory)] {
        assert_eq!(safe.forms_refute(&safe.cases()[0], precision, &budget), Err(stop));
        let replay = Witness::replay_within(&unsafe_, &unsafe_.cases()[0], &[0.5; 16], &budget);
        assert_eq!(replay, Replay::Rejected);
    }
}

#[test]
fn a_witness_away_from_the_centre_is_found() {
    let problem = rises(400, 1e-5, -0.01);
    let mut draft = Draft::new(problem.graph().clone(), &[]);
    draft.formula = problem.formula().clone();
    let corner = draft.atom(&[(0, real(-1.0)), (1, real(1.0))], real(1.5e-5), Relation::AtMost);
    draft.formula.root.atoms.push(corner);
    let verdict = Search::Auto.solve(&draft.problem(), &Budget::default(), None).verdict;
    assert!(matches!(verdict, Verdict::Sat(_)), "{verdict:?}");
}
