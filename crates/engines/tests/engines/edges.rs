//! Small problems on the edge: ties, needles, disagreeing arithmetics and huge formulas.

use nnprove_core::{
    Budget, Conjunction, Interval, Outcome, Rational, Reason, Relation, Verdict, Warning,
};
use nnprove_engines::REGISTRY;
use nnprove_testing::random::{Draft, real};

use crate::build::{atom, network};

fn solve(draft: &Draft, condition: Conjunction) -> Outcome {
    let mut draft = draft.clone();
    draft.formula.root.and(condition);
    REGISTRY[0].solve(&draft.problem(), &Budget::default(), None)
}

fn solve_atom(
    draft: &mut Draft,
    terms: &[(usize, f64)],
    constant: &str,
    relation: Relation,
) -> Outcome {
    let condition = atom(draft, terms, constant, relation);
    solve(draft, condition)
}

fn witness(outcome: Outcome) -> Vec<f64> {
    let Verdict::Sat(witness) = outcome.verdict else { panic!("{outcome:?}") };
    witness.inputs().iter().map(|pair| pair.0).collect()
}

#[test]
fn a_maximum_that_touches_the_limit_violates_only_a_loose_comparison() {
    let graph = network(&[vec![vec![1.0, 0.0]], vec![vec![3.0, 0.0]]]);
    let draft = &mut Draft::new(graph, &[Interval::new(-1.0, 0.5)]);
    assert_eq!(witness(solve_atom(draft, &[(1, -1.0)], "1.5", Relation::AtMost)), [0.5]);
    let strict = solve_atom(draft, &[(1, -1.0)], "1.5", Relation::Below).verdict;
    assert_eq!(strict, Verdict::Unsat);
    assert_eq!(
        solve_atom(draft, &[(1, -1.0)], "1.500000001", Relation::AtMost).verdict,
        Verdict::Unsat
    );
    // This decimal rounds to 1.5 in every float type.
    let beyond =
        solve_atom(draft, &[(1, -1.0)], "1.50000000000000000001", Relation::AtMost).verdict;
    assert_eq!(beyond, Verdict::Unsat);
}

#[test]
fn a_needle_is_found_on_a_plateau_of_ties() {
    let centre = [0.3125, 0.71875, 0.109375, 0.5625];
    let side = |i: usize, sign: f32| {
        (0..5)
            .map(|j| {
                if j == i {
                    sign
                } else if j == 4 {
                    -sign * centre[i]
                } else {
                    0.0
                }
            })
            .collect()
    };
    let distances = (0..4).flat_map(|i| [side(i, 1.0), side(i, -1.0)]).collect();
    let peak = vec![[vec![-4096.0; 8], vec![1.0]].concat()];
    let draft = &mut Draft::new(
        network(&[distances, peak, vec![vec![1.0, 0.0]]]),
        &[Interval::new(0.0, 1.0); 4],
    );
    let found = witness(solve_atom(draft, &[(4, -1.0)], "0", Relation::Below));
    assert!(found.iter().zip(centre).all(|(x, c)| (x - f64::from(c)).abs() < 1e-3), "{found:?}");
}

#[test]
fn a_violation_in_one_arithmetic_alone_is_never_sat() {
    // Over the reals this is the identity, and in float32 it is zero on the box.
    let graph = network(&[vec![vec![1.0, 33_554_432.0]], vec![vec![1.0, -33_554_432.0]]]);
    let draft = &mut Draft::new(graph, &[Interval::new(0.5, 1.5)]);
    let real_only = solve_atom(draft, &[(1, -1.0)], "1", Relation::AtMost).verdict;
    assert!(matches!(real_only, Verdict::Undecided(Reason::RealOnly(_))), "{real_only:?}");
    let float_only = solve_atom(draft, &[(1, 1.0)], "-0.25", Relation::AtMost);
    assert_eq!(
        (float_only.verdict, float_only.warnings),
        (Verdict::Unsat, vec![Warning::FloatOnly(vec![1.0])])
    );
}

#[test]
fn an_input_pinned_between_two_floats_is_judged_at_its_real_value() {
    let draft = &mut Draft::new(network(&[vec![vec![1.0, 0.0]]]), &[Interval::new(0.0, 1.0)]);
    for (sign, constant) in [(1.0, "-0.1"), (-1.0, "0.1")] {
        let half = atom(draft, &[(0, sign)], constant, Relation::HalfOfEquality);
        draft.formula.root.and(half);
    }
    assert_eq!(
        witness(solve_atom(draft, &[(1, -1.0)], "0.1", Relation::AtMost)),
        [f64::from(0.1f32)]
    );
    // The nearest float32 is above 0.1000000001, but the real input is not.
    assert_eq!(
        solve_atom(draft, &[(1, -1.0)], "0.1000000001", Relation::AtMost).verdict,
        Verdict::Unsat
    );
}

#[test]
fn forty_choices_are_not_expanded() {
    const COUNT: usize = 40;
    let identity = (0..COUNT).map(|i| (0..=COUNT).map(|j| f32::from(i == j)).collect()).collect();
    let draft = &mut Draft::new(network(&[identity]), &[Interval::new(-1.0, 1.0); COUNT]);
    let mut outside = Conjunction::default();
    for output in COUNT..2 * COUNT {
        outside.and(Conjunction::any(
            [1.0, -1.0].map(|sign| atom(draft, &[(output, sign)], "0.9", Relation::AtMost)),
        ));
    }
    assert!(witness(solve(draft, outside.clone())).iter().all(|x| x.abs() >= 0.9));
    outside.and(Conjunction::any(
        [1.0, -1.0].map(|sign| atom(draft, &[(2 * COUNT - 1, sign)], "2", Relation::AtMost)),
    ));
    assert_eq!(solve(draft, outside).verdict, Verdict::Unsat);
}

#[test]
fn linear_constraints_bound_inputs_that_have_no_box() {
    let draft = &mut Draft::new(network(&[vec![vec![1.0, 2.0, 0.0]]]), &[]);
    for input in 0..2 {
        let positive = draft.atom(&[(input, real(-1.0))], Rational::ZERO, Relation::AtMost);
        draft.formula.root.atoms.push(positive);
    }
    assert!(
        witness(solve_atom(draft, &[(2, -1.0)], "1e6", Relation::AtMost)).iter().any(|&x| x > 1e5)
    );
    assert_eq!(solve_atom(draft, &[(2, 1.0)], "1", Relation::AtMost).verdict, Verdict::Unsat);
    let dependent = solve_atom(draft, &[(2, 1.0), (0, -1.0)], "1", Relation::AtMost).verdict;
    assert_eq!(dependent, Verdict::Unsat);

    let simplex = atom(draft, &[(0, 1.0), (1, 1.0)], "-1", Relation::AtMost);
    draft.formula.root.and(simplex);
    assert_eq!(solve_atom(draft, &[(2, -1.0)], "2.001", Relation::AtMost).verdict, Verdict::Unsat);
    let found = witness(solve_atom(draft, &[(2, -1.0)], "1.999", Relation::AtMost));
    assert!(found[0] + found[1] <= 1.0 && found[1] > 0.99, "{found:?}");
}

#[test]
fn what_is_violated_but_has_no_witness_is_never_unsat() {
    let third = &mut Draft::new(network(&[vec![vec![3.0, 0.0]]]), &[Interval::new(0.0, 1.0)]);
    let mut equality = atom(third, &[(1, 1.0)], "-0.1", Relation::HalfOfEquality);
    equality.and(atom(third, &[(1, -1.0)], "0.1", Relation::HalfOfEquality));
    let verdict = solve(third, equality.clone()).verdict;
    assert!(matches!(verdict, Verdict::Undecided(Reason::RealOnly(_))), "{verdict:?}");

    third.formula.root.and(equality);
    let late = Budget { deadline: Some(std::time::Instant::now()), ..Budget::default() };
    for engine in REGISTRY {
        let verdict = engine.solve(&third.problem(), &late, None).verdict;
        assert_eq!(verdict, Verdict::Undecided(Reason::Stopped(nnprove_core::Stop::Deadline)));
    }

    // No float32 lies in these boxes. The first cannot be bounded, and the second cannot be split.
    let huge = &mut Draft::new(network(&[vec![vec![1.0, 0.0]]]), &[Interval::new(1e120, 1e121)]);
    let verdict = solve_atom(huge, &[(1, -1.0)], "0", Relation::AtMost).verdict;
    assert!(matches!(verdict, Verdict::Undecided(Reason::RealOnly(_))), "{verdict:?}");
    let pinned = &mut Draft::new(network(&[vec![vec![1.0, 0.0]]]), &[Interval::point(1e50)]);
    let verdict = solve_atom(pinned, &[(1, -1.0)], "0", Relation::AtMost).verdict;
    assert!(matches!(verdict, Verdict::Undecided(_)), "{verdict:?}");
}

#[test]
fn contradictions_with_no_room_to_spare_are_refuted_one_disjunct_at_a_time() {
    let relus = vec![vec![1.0, 1.0, -1.0], vec![1.0, 1.0, 0.0]];
    let graph = network(&[relus, vec![vec![1.0, 0.0, 0.0], vec![0.0, 1.0, 0.0]]]);
    let draft = &mut Draft::new(graph, &[Interval::new(0.0, 1.0); 2]);
    let mut cycle = atom(draft, &[(0, 1.0), (1, -1.0)], "0", Relation::Below);
    cycle.and(atom(draft, &[(0, -3.0), (1, 3.0)], "0", Relation::AtMost));
    let mut band = atom(draft, &[(2, 1.0)], "-0.1", Relation::AtMost);
    band.and(atom(draft, &[(2, -1.0)], "0.1", Relation::Below));
    let needs_cuts = atom(draft, &[(3, -1.0), (0, 1.0), (1, 1.0)], "0.5", Relation::Below);
    assert_eq!(solve(draft, Conjunction::any([cycle, band, needs_cuts])).verdict, Verdict::Unsat);
}

#[test]
fn many_ties_do_not_hide_the_one_that_is_a_witness() {
    let draft = &mut Draft::new(network(&[vec![vec![3.0, 0.0]]]), &[]);
    let branches: Vec<_> = (0..40)
        .map(|i| {
            let relation = if i == 34 { Relation::AtMost } else { Relation::Below };
            let mut branch = atom(draft, &[(1, -1.0)], &format!("{}", 3 * i), relation);
            branch.and(atom(draft, &[(0, 1.0)], &format!("-{i}"), Relation::AtMost));
            branch.and(atom(draft, &[(0, -1.0)], &format!("{i}"), Relation::AtMost));
            branch
        })
        .collect();
    assert_eq!(witness(solve(draft, Conjunction::any(branches))), [34.0]);
}

#[test]
fn a_loose_atom_does_not_drown_the_others() {
    let draft =
        &mut Draft::new(network(&[vec![vec![1.0, 1.0, 1.0, 0.0]]]), &[Interval::new(0.0, 1.0); 3]);
    for (factor, constant) in [(-1.0, "1.2"), (1.0, "-1.1999"), (1.0, "-1e30")] {
        let part = atom(draft, &[(3, factor)], constant, Relation::AtMost);
        draft.formula.root.and(part);
    }
    let outcome = solve(draft, Conjunction::default());
    assert_eq!((outcome.verdict, outcome.statistics.subproblems), (Verdict::Unsat, 1));
}
