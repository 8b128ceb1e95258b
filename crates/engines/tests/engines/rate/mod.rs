//! The violation rate against exact areas and closed forms, and its guard against exact values.

mod closed_forms;
mod polygons;
mod proofs;

use fastrand::Rng;
use nnprove_core::{Budget, Conjunction, ElementType, Interval, Problem, Rational, Relation};
use nnprove_engines::rate::{Allowance, Heuristic, Method, Pause, Question, Search, Settings};
use nnprove_guard::{Guard, Status};
use nnprove_testing::operators;
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::truth::Truth;

use crate::rounds;

fn question(problem: &Problem, settings: Settings) -> Question<'_> {
    Question::new(problem, &problem.region(), settings, &Budget::default()).unwrap()
}

#[track_caller]
fn assert_holds(rate: Interval, truth: &Rational, context: &str) {
    assert!(
        real(rate.lower) <= *truth && *truth <= real(rate.upper),
        "{context}: {rate:?} misses {truth}"
    );
}

/// A condition on up to four atoms, each of which passes through a random point.
fn condition(
    rng: &mut Rng,
    draft: &mut Draft,
    left_side: impl Fn(&mut Rng, &Draft, usize) -> Rational,
    inputs: usize,
) -> Conjunction {
    let mut atom = |rng: &mut Rng| {
        let (output, sign) =
            (rng.usize(inputs..draft.variables.len()), Rational::from([-1, 1][rng.usize(..2)]));
        let relation = [Relation::AtMost, Relation::Below][rng.usize(..2)];
        let constant = -left_side(rng, draft, output) * &sign;
        Conjunction::of(draft.atom(&[(output, sign)], constant, relation))
    };
    let branches = (0..rng.usize(1..3)).map(|_| {
        let mut branch = atom(rng);
        (0..rng.usize(..2)).for_each(|_| branch.and(atom(rng)));
        branch
    });
    Conjunction::any(branches.collect::<Vec<_>>())
}

#[test]
fn no_state_that_a_guard_decides_is_otherwise_and_the_methods_agree() {
    let (mut decided, mut states) = (0, 0);
    for seed in 0..rounds(120) {
        let rng = &mut Rng::with_seed(seed);
        let recipe = Recipe {
            inputs: rng.usize(1..13),
            depth: 2,
            width: 6,
            spread: 0,
            element_type: ElementType::F32,
        };
        let (region, all) = (random::region(rng, recipe), operators::all());
        let graph = match seed % 2 {
            0 => random::graph(rng, recipe),
            _ => {
                let layers = [all[rng.usize(..all.len())]];
                operators::graph(rng, recipe, &layers, false)
            }
        };
        let mut draft = Draft::new(graph, &region);
        let through = |rng: &mut Rng, draft: &Draft, output: usize| {
            let point = random::point(rng, &region, ElementType::F32);
            let variable = draft.variables[output];
            let values = draft.graph.evaluate(
                &mut nnprove_core::eval::Native::Documented,
                &point,
                &[variable.node],
            );
            nnprove_core::exact::from_float(*values.get(variable)).unwrap_or_default()
        };
        let unsafe_part = condition(rng, &mut draft, through, recipe.inputs);
        draft.formula.root.and(unsafe_part);
        let (problem, allowance) = (draft.problem(), Allowance::new(usize::MAX));
        let heuristic =
            [Heuristic::BiggestFirst, Heuristic::Random, Heuristic::BestFirst, Heuristic::Hybrid]
                [seed as usize / 2 % 4];
        let rates = [Method::Linear, Method::Interval(heuristic)].map(|method| {
            let question =
                question(&problem, Settings { method, records: true, ..Settings::default() });
            let mut search = Search::new(&question, &allowance, seed);
            search.advance(&Budget::default(), 1e-4, 150).unwrap();
            let rate = search.rate();
            let guard = Guard::new(&search.into_tree().unwrap().0);
            for _ in 0..40 {
                let state = random::point(rng, &region, ElementType::F32);
                let (status, truth) = (guard.status(&state), Truth::at(&draft.graph, &state));
                // An atom in doubt counts against the guard's claim only if both of its values do.
                let may_hold = |in_doubt: bool| {
                    draft.formula.root.holds(&mut |id| {
                        let atom = draft.formula.atom(id);
                        let holds = |end: &Rational| {
                            *end < Rational::ZERO || end.is_zero() && !atom.relation.is_strict()
                        };
                        truth
                            .left_side(atom)
                            .map_or(in_doubt, |ends| holds(&ends[usize::from(!in_doubt)]))
                    })
                };
                match status {
                    Status::Safe => assert!(!may_hold(false), "seed {seed}: {state:?} violates"),
                    Status::Violating => assert!(may_hold(true), "seed {seed}: {state:?} is safe"),
                    Status::Undecided => {}
                    Status::Outside => panic!("seed {seed}: {state:?} is in the region"),
                }
                states += usize::from(method == Method::Linear);
                decided += usize::from(method == Method::Linear && status != Status::Undecided);
            }
            rate
        });
        assert!(
            rates[0].lower <= rates[1].upper && rates[1].lower <= rates[0].upper,
            "seed {seed}: {rates:?}"
        );
    }
    assert!(decided * 10 > states * 6, "{decided} of {states}");
}

#[test]
fn an_input_that_acts_only_through_earlier_neurons_is_split_too() {
    for seed in 0..40 {
        // Sparse whole weights leave many neurons with no slope along an input that moves them.
        let rng = &mut Rng::with_seed(seed);
        let mut layer = |inputs: usize, size: usize| -> Vec<Vec<f32>> {
            let mut row = || {
                let mut row: Vec<_> =
                    (0..inputs).map(|_| [-1.0, 0.0, 0.0, 1.0][rng.usize(..4)]).collect();
                row.push(0.25 * f32::from(rng.i8(-2..3)));
                row
            };
            (0..size).map(|_| row()).collect()
        };
        let graph = crate::build::network(&[layer(3, 6), layer(6, 6), layer(6, 6), layer(6, 1)]);
        let mut draft = Draft::new(graph, &[Interval::new(-1.0, 1.0); 3]);
        let level = real(0.003) - &draft.values(&[0.3, -0.6, 0.7])[3];
        let atom = draft.atom(&[(3, Rational::ONE)], level, Relation::AtMost);
        draft.formula.root.atoms.push(atom);
        let (problem, allowance) = (draft.problem(), Allowance::new(usize::MAX));
        let question = question(&problem, Settings::default());
        let pause = Search::new(&question, &allowance, 0).advance(&Budget::default(), 0.01, 30_000);
        assert_eq!(pause, Ok(Pause::Narrow), "seed {seed}");
    }
}

#[test]
fn a_full_store_slows_the_search_but_does_not_stop_it() {
    let rng = &mut Rng::with_seed(7);
    let mut draft = Draft::new(random::chain(rng, &[3, 12, 12, 1]), &[Interval::new(-1.0, 1.0); 3]);
    let level = -draft.values(&[0.3, 0.2, 0.1])[3].clone();
    let atom = draft.atom(&[(3, Rational::ONE)], level, Relation::AtMost);
    draft.formula.root.atoms.push(atom);
    let problem = draft.problem();
    let question = question(&problem, Settings::default());
    let [roomy, cramped] = [usize::MAX, 0].map(|memory| {
        let allowance = Allowance::new(memory);
        let mut search = Search::new(&question, &allowance, 0);
        assert_eq!(search.advance(&Budget::default(), 1e-3, u64::MAX), Ok(Pause::Narrow));
        (search.rate(), search.boxes())
    });
    assert!(roomy.0.lower <= cramped.0.upper && cramped.0.lower <= roomy.0.upper);
    assert!(roomy.1 < cramped.1 && cramped.1 < 10 * roomy.1, "{roomy:?} {cramped:?}");
}
