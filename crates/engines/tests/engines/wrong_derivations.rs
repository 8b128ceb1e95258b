//! The rules for steps, stars and curves, each with a case that holds and one that must fail.

use nnprove_check::{
    Allowance, Derivation, Goal, OUT_OF_MEMORY, Relaxed, Slopes, Step, TreeNode, Whole, check,
};
use nnprove_core::{
    Activation, AtomId, Binary, Conjunction, ElementType, GraphBuilder, Interval, Problem,
    Relation, Verdict,
};
use nnprove_engines::{Engine, Search, StarEngine};
use nnprove_testing::random::Draft;

use crate::build::atom;
use crate::solve_with_proof;
use crate::wrong_proofs::{below, cause};

const ENTER: (TreeNode, Step) = (0, Step::Enter { case: 0 });
const NO_CONTRADICTION: Option<&str> = Some("the sum is no contradiction");
const NO_BOUND: Option<&str> = Some("the bound does not follow");
const IS_OPEN: Option<&str> = Some("a leaf is left open");

fn close(node: TreeNode, from: Derivation) -> (TreeNode, Step) {
    (node, Step::Derive { goal: Goal::Close { disjuncts: vec![0] }, from })
}

fn of_atoms(atoms: &[(u32, f64)]) -> Derivation {
    Derivation {
        atoms: atoms.iter().map(|own| (AtomId(own.0), own.1)).collect(),
        ..Derivation::default()
    }
}

/// An atom's terms, its constant and its relation.
type Written<'a> = (&'a [(usize, f64)], &'a str, Relation);

/// `function(x)` between -1 and 1, where atoms 2 and on are these, about `x` (0) and the result (1).
fn about(function: Activation, atoms: &[Written]) -> Problem {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1], ElementType::F32).unwrap();
    let y = builder.activation(function, x).unwrap();
    builder.output("y", y);
    let mut draft = Draft::new(builder.finish(), &[Interval::new(-1.0, 1.0)]);
    for &(terms, constant, relation) in atoms {
        let own = atom(&mut draft, terms, constant, relation);
        draft.formula.root.and(own);
    }
    draft.problem()
}

#[test]
fn only_a_strict_comparison_is_refuted_by_a_tie() {
    for step in [close(0, of_atoms(&[(2, 1.0)])), (0, Step::Evaluate { disjuncts: vec![0] })] {
        assert_eq!(cause(&below(1.0, "0", Relation::Below), &[ENTER, step.clone()]), None);
        assert!(cause(&below(1.0, "0", Relation::AtMost), &[ENTER, step]).is_some());
    }
    let unweighted = [ENTER, close(0, of_atoms(&[(2, 0.0)]))];
    assert_eq!(cause(&below(1.0, "0", Relation::Below), &unweighted), NO_CONTRADICTION);
}

#[test]
fn the_point_of_a_jump_belongs_to_one_side() {
    // `y >= 0.5` and `x + y <= 1` meet only at zero, and only if the step is 1 there.
    let atoms: [(&[_], _, _); 2] =
        [(&[(1, -1.0)], "0.5", Relation::AtMost), (&[(0, 1.0), (1, 1.0)], "-1", Relation::AtMost)];
    let proof = |function, split| {
        let above = Derivation { ends: vec![(0, -1.0)], ..of_atoms(&[(3, 1.0)]) };
        let steps =
            [ENTER, (0, split), (1, Step::Evaluate { disjuncts: vec![0] }), close(2, above)];
        cause(&about(function, &atoms), &steps)
    };
    let cut = |is_tie_upper| Step::SplitStep { neuron: 0, at: 0.0, is_tie_upper, children: [1, 2] };
    let has_room = Some("intervals leave room for the disjunct");
    assert_eq!(proof(Activation::STEP, cut(false)), None);
    assert_eq!(proof(Activation::STEP, cut(true)), NO_CONTRADICTION);
    assert_eq!(
        proof(Activation::STEP, Step::SplitNeuron { neuron: 0, at: 0.0, children: [1, 2] }),
        NO_CONTRADICTION
    );
    for function in [Activation::BIPOLAR, Activation::Jump([0.0, 1.0, 1.0])] {
        assert_eq!(
            [proof(function, cut(false)), proof(function, cut(true))],
            [has_room, NO_CONTRADICTION]
        );
    }
}

#[test]
fn a_line_has_the_intercept_that_its_slope_allows() {
    // The most by which each function rises above `x / 2` or falls below it, by hand.
    let cases = [
        (Activation::Relu, -1.0, 0.5),
        (Activation::Relu, 1.0, 0.0),
        (Activation::SIGN, -1.0, 1.0),
        (Activation::Floor, 1.0, 1.0),
        (Activation::ROUND, -1.0, 0.75),
        (Activation::Power(2.0), 1.0, 0.0625),
        (Activation::Tanh, -1.0, 0.5f64.sqrt() - 0.5 * 0.5f64.sqrt().atanh()),
        (Activation::Sigmoid, 1.0, 0.5 - 1.0 / (1.0 + (-1f64).exp())),
    ];
    for (function, side, most) in cases {
        let proof = |limit: f64| {
            let terms = [(0, -0.5 * side), (1, side)];
            let problem = about(function, &[(&terms, &format!("{limit:e}"), Relation::AtMost)]);
            cause(
                &problem,
                &[
                    ENTER,
                    close(0, Derivation { lines: vec![(0, 0.5, side)], ..of_atoms(&[(2, 1.0)]) }),
                ],
            )
        };
        assert_eq!(
            [proof(most + 1e-14), proof(most - 1e-14)],
            [None, NO_CONTRADICTION],
            "{function:?}"
        );
    }
}

#[test]
fn an_end_cannot_rest_on_itself_or_on_an_atom_that_need_not_hold() {
    let end = |value, from| {
        (0, Step::Derive { goal: Goal::End { neuron: 0, is_upper: false, value }, from })
    };
    let problem = about(Activation::Relu, &[(&[(0, -1.0), (1, -1.0)], "0.5", Relation::AtMost)]);
    let by_chord = Derivation { lines: vec![(0, 0.5, -0.5)], ..of_atoms(&[(2, 0.5)]) };
    assert_eq!(cause(&problem, &[ENTER, end(-0.25, by_chord.clone())]), IS_OPEN);
    assert_eq!(cause(&problem, &[ENTER, end(0.3, by_chord)]), NO_BOUND);
    let itself = Derivation { ends: vec![(0, -1.0)], ..Derivation::default() };
    assert_eq!(
        cause(&problem, &[ENTER, end(2.0, itself), close(0, Derivation::default())]),
        NO_BOUND
    );

    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1], ElementType::F32).unwrap();
    let y = builder.binary(Binary::Mul, x, x).unwrap();
    builder.output("y", y);
    let mut draft = Draft::new(builder.finish(), &[Interval::new(-1.0, 1.0)]);
    let either =
        ["5", "-0.5"].map(|constant| atom(&mut draft, &[(1, 1.0)], constant, Relation::AtMost));
    draft.formula.root.and(Conjunction::any(either));
    let (problem, need_not) = (draft.problem(), Some("an atom need not hold there"));
    assert_eq!(cause(&problem, &[ENTER, end(2.0, of_atoms(&[(2, 1.0)]))]), need_not);
    let both =
        Step::Derive { goal: Goal::Close { disjuncts: vec![0, 1] }, from: of_atoms(&[(2, 1.0)]) };
    assert_eq!(cause(&problem, &[ENTER, (0, both)]), need_not);
    assert_eq!(cause(&problem, &[ENTER, (0, Step::Measure)]), Some("the step is one of a rate"));
}

#[test]
fn a_tie_is_proved_exactly_and_only_with_its_own_weights_and_strictness() {
    // `relu(x) >= 0.1` and `3 x < 0.3`, which no float separates.
    let tie = |relation| {
        about(
            Activation::Relu,
            &[(&[(1, -1.0)], "0.1", Relation::AtMost), (&[(0, 3.0)], "-0.3", relation)],
        )
    };
    for engine in [&Search::Auto as &dyn Engine, &Search::NeuronSplit, &StarEngine::Exact] {
        let (outcome, steps) = solve_with_proof(engine, &tie(Relation::Below), 1);
        assert_eq!((outcome.verdict, cause(&tie(Relation::Below), &steps)), (Verdict::Unsat, None));
        assert_eq!(cause(&tie(Relation::AtMost), &steps), NO_CONTRADICTION);
        let with_weight = |atom: u32, weight: i32| {
            let mut steps = steps.clone();
            let Step::Contradict { atoms, .. } = &mut steps.last_mut().unwrap().1 else {
                panic!("{steps:?}")
            };
            atoms.push((AtomId(atom), Whole::of(&weight.into())));
            cause(&tie(Relation::Below), &steps)
        };
        assert_eq!(with_weight(2, 0), None);
        assert_eq!(with_weight(2, -1), Some("a multiplier is negative"));
        assert_eq!(with_weight(9, 1), Some("an atom need not hold there"));
    }
}

#[test]
fn a_range_does_not_prove_itself() {
    let range = Interval::new(2.0, -2.0);
    let neurons = (0..2).map(|neuron| Relaxed { neuron, range, slopes: Slopes::Flat }).collect();
    let steps = [ENTER, (0, Step::Narrow { neurons }), close(0, Derivation::default())];
    assert_eq!(cause(&below(1.0, "0", Relation::AtMost), &steps), NO_BOUND);
}

#[test]
fn a_long_chain_of_splits_runs_into_the_limit_on_memory() {
    let split = |n: u64| {
        (2 * n, Step::SplitNeuron { neuron: 0, at: 0.0, children: [2 * n + 1, 2 * n + 2] })
    };
    let steps = [ENTER].into_iter().chain((0..).map(split));
    let found =
        check(&below(1.0, "0", Relation::AtMost), steps, Allowance { threads: 1, memory: 1 << 20 });
    assert_eq!(found.unwrap_err().cause, OUT_OF_MEMORY);
}
