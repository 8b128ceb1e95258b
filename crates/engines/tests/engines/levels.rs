//! What neuron splitting does only on hard or large problems: narrowing, and the coarse levels.

use fastrand::Rng;
use nnprove_check::{Goal, Step, check};
use nnprove_core::{
    Activation, Binary, ElementType, GraphBuilder, Interval, Problem, Relation, Values, Verdict,
};
use nnprove_engines::{Engine, Search};
use nnprove_testing::random::{Draft, real};

use crate::build::reaching;
use crate::{budget, rounds, solve_with_proof};

#[test]
fn narrowed_trees_agree_with_input_splitting_and_are_confirmed() {
    let (mut narrowings, mut witnesses) = (0, 0);
    for seed in 0..rounds(12) {
        let widths: &[usize] = if seed % 4 < 2 { &[4, 32, 1] } else { &[3, 12, 12, 1] };
        let (problem, _) = reaching(seed, widths, [0.02, 0.1, 0.4][seed as usize % 3]);
        let (outcome, steps) = solve_with_proof(&Search::NeuronSplit, &problem, 1);
        let other = Search::InputSplit.solve(&problem, &budget(&Search::InputSplit, 1), None);
        assert_eq!(outcome.verdict == Verdict::Unsat, other.verdict == Verdict::Unsat, "{seed}");
        if outcome.verdict == Verdict::Unsat {
            let narrows = |step: &Step| matches!(step, Step::Derive { goal: Goal::End { .. }, .. });
            narrowings += steps.iter().filter(|own| narrows(&own.1)).count();
            assert_eq!(check(&problem, steps, 1), Ok(()), "{seed}");
        } else {
            witnesses += usize::from(matches!(outcome.verdict, Verdict::Sat(_)));
        }
    }
    assert!(narrowings > 20 && witnesses > 0, "{narrowings} {witnesses}");
}

/// Whether `relu(x) - relu(x - 1/2)`, plus `share` times the mean of very many `tanh(w x)` and as
/// many `tanh(-w x)`, reaches `limit`. That mean is zero, and so the maximum is 1/2.
fn beside_many_curves(share: f32, limit: f64) -> Problem {
    const PAIRS: usize = 10_000;
    let (mut graph, rng) = (GraphBuilder::default(), &mut Rng::with_seed(0));
    let x = graph.input("x", vec![1], ElementType::F32).unwrap();
    let mut branch = |function, weights: Vec<f32>, biases: Vec<f32>, sums: Vec<f32>| {
        let size = weights.len();
        let weights = graph.constant(vec![size, 1], Values::F32(weights)).unwrap();
        let biases = graph.constant(vec![size], Values::F32(biases)).unwrap();
        let sums = graph.constant(vec![1, size], Values::F32(sums)).unwrap();
        let product = graph.matmul(weights, x, false).unwrap();
        let argument = graph.binary(Binary::Add, product, biases).unwrap();
        let outputs = graph.activation(function, argument).unwrap();
        graph.matmul(sums, outputs, false).unwrap()
    };
    let weights = (0..PAIRS).map(|_| 0.5 * rng.f32()).flat_map(|w| [w, -w]).collect();
    let sums = vec![share / (2 * PAIRS) as f32; 2 * PAIRS];
    let curves = branch(Activation::Tanh, weights, vec![0.0; 2 * PAIRS], sums);
    let ramp = branch(Activation::Relu, vec![1.0; 2], vec![0.0, -0.5], vec![1.0, -1.0]);
    let y = graph.binary(Binary::Add, curves, ramp).unwrap();
    graph.output("y", y);
    let mut draft = Draft::new(graph.finish(), &[Interval::new(-1.0, 1.0)]);
    let reaches = draft.atom(&[(1, real(-1.0))], real(limit), Relation::AtMost);
    draft.formula.root.atoms.push(reaches);
    draft.problem()
}

#[test]
fn very_many_curves_change_no_verdict() {
    let solve = |share, limit| {
        let engine = Search::NeuronSplit;
        engine.solve(&beside_many_curves(share, limit), &budget(&engine, 1), None).verdict
    };
    assert_eq!(solve(0.1, 0.51), Verdict::Unsat);
    assert!(matches!(solve(0.1, 0.49), Verdict::Sat(_)));
}
