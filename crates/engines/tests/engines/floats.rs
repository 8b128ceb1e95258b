//! Problems in float arithmetic, against an enumeration of every input in every runtime.

use fastrand::Rng;
use nnprove_core::{ElementType, Graph, Interval, Problem, Reason, Relation, Verdict};
use nnprove_engines::{Engine, Search};
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::runtime::Summation;

use crate::build::{atom, network};
use crate::{budget, rounds};

const SEARCHES: [Search; 3] = [Search::Auto, Search::InputSplit, Search::NeuronSplit];

fn verdict(search: Search, problem: &Problem) -> Verdict {
    search.solve(problem, &budget(&search, 1), None).verdict
}

/// Whether `sign * output + constant` can be below zero, or with `AtMost` at zero.
fn asking(graph: Graph, side: Interval, sign: f64, constant: &str, relation: Relation) -> Draft {
    let mut draft = Draft::new(graph, &[side]);
    let condition = atom(&mut draft, &[(1, sign)], constant, relation);
    draft.formula.root.and(condition);
    draft
}

#[test]
fn cancellation_parts_the_floats_from_the_reals() {
    let big = 2f32.powi(24);
    let (graph, side) =
        (network(&[vec![vec![1.0, big]], vec![vec![1.0, -big]]]), Interval::new(0.25, 0.75));
    let high = asking(graph.clone(), side, -1.0, "0.5", Relation::AtMost);
    let low = asking(graph, side, 1.0, "-0.125", Relation::AtMost);
    for search in SEARCHES {
        assert!(matches!(
            verdict(search, &high.problem()),
            Verdict::Undecided(Reason::RealOnly(_))
        ));
        assert_eq!(verdict(search, &high.problem_in_floats()), Verdict::Unsat);
        assert_eq!(verdict(search, &low.problem()), Verdict::Unsat);
        let found = verdict(search, &low.problem_in_floats());
        assert!(matches!(&found, Verdict::Sat(witness) if witness.is_sturdy()), "{found:?}");
    }
}

#[test]
fn an_overflow_is_never_proved_away() {
    let graph = network(&[vec![vec![1e30, 0.0]], vec![vec![1e-30, 0.0]]]);
    let side = Interval::new(0.0, 2f64.powi(30));
    let reached = asking(graph.clone(), side, -1.0, "1e12", Relation::AtMost);
    // An infinity could become a NaN, about which a proof would say nothing.
    let missed = asking(graph, side, 1.0, "1", Relation::AtMost);
    assert_eq!(verdict(Search::Auto, &reached.problem()), Verdict::Unsat);
    let Verdict::Sat(witness) = verdict(Search::Auto, &reached.problem_in_floats()) else {
        panic!()
    };
    assert_eq!(witness.outputs()[0].0, f64::INFINITY);
    let open = verdict(Search::Auto, &missed.problem_in_floats());
    assert_eq!(open, Verdict::Undecided(Reason::FloatOverflow));
}

#[test]
fn an_underflow_reaches_zero() {
    let graph = network(&[vec![vec![1e-30, 0.0]], vec![vec![1e30, 0.0]]]);
    let side = Interval::new(2f64.powi(-70), 2f64.powi(-40));
    let draft = asking(graph, side, 1.0, "0", Relation::AtMost);
    for search in SEARCHES {
        assert_eq!(verdict(search, &draft.problem()), Verdict::Unsat);
        assert!(matches!(verdict(search, &draft.problem_in_floats()), Verdict::Sat(_)));
    }
}

#[test]
fn a_network_that_never_rounds_keeps_its_ties() {
    let graph = network(&[vec![vec![2.0, 0.0]], vec![vec![1.0, 0.0]]]);
    let mut draft = Draft::new(graph, &[Interval::new(-1e3, 1e3)]);
    let below = atom(&mut draft, &[(1, 1.0), (0, -2.0)], "0", Relation::Below);
    draft.formula.root.and(below);
    assert_eq!(verdict(Search::Auto, &draft.problem_in_floats()), Verdict::Unsat);
}

#[test]
fn verdicts_agree_with_every_float_of_a_small_box() {
    let mut tally = [0; 3];
    for seed in 0..rounds(90) {
        let rng = &mut Rng::with_seed(seed);
        let (spread, element_type) = ([0, 6, 14][seed as usize % 3], ElementType::F32);
        let recipe = Recipe { inputs: 1, depth: rng.usize(..3), width: 3, spread, element_type };
        let first = random::number(rng, 2) as f32;
        let floats = std::iter::successors(Some(first), |x| Some(x.next_up()));
        let floats: Vec<f64> = floats.take(40).map(f64::from).collect();
        let mut draft =
            Draft::new(random::graph(rng, recipe), &[Interval::new(first.into(), floats[39])]);
        let runs = floats.iter().flat_map(|&x| Summation::ALL.map(|order| (x, order)));
        let output = |(x, order): (f64, Summation)| {
            order.run(&draft.graph, &[x], seed).get(draft.variables[1]).value()
        };
        let most = runs.map(output).fold(f64::MIN, f64::max);
        // The threshold is reached, or just missed, or missed by much.
        let (relation, is_reached) =
            if rng.bool() { (Relation::AtMost, true) } else { (Relation::Below, false) };
        let room = if is_reached { 0.0 } else { [0.0, 1e-3][rng.usize(..2)] * most.abs() };
        let reaches = draft.atom(&[(1, real(-1.0))], real(most + room), relation);
        draft.formula.root.atoms.push(reaches);
        match verdict(SEARCHES[seed as usize / 3 % 3], &draft.problem_in_floats()) {
            Verdict::Unsat => {
                assert!(!is_reached, "seed {seed}");
                tally[usize::from(room == 0.0)] += 1;
            }
            Verdict::Sat(witness) => {
                assert!(floats.contains(&witness.inputs()[0].0), "seed {seed}");
                assert!(witness.outputs()[0].0 >= most + room, "seed {seed}");
                tally[2] += 1;
            }
            Verdict::Undecided(_) => {}
        }
    }
    assert!(tally.iter().all(|&count| 20 * count > rounds(90)), "{tally:?}");
}
