//! Networks that are undefined or too large to bound, and budgets that run out.

use std::time::{Duration, Instant};

use fastrand::Rng;
use nnprove_core::{
    Activation, Binary, Budget, ElementType, GraphBuilder, Interval, NodeId, Problem, Reason,
    Relation, Stop, Verdict,
};
use nnprove_engines::{Engine, REGISTRY};
use nnprove_testing::random::{self, Draft};

use crate::budget;
use crate::build::atom;

type Built = Result<NodeId, String>;

/// Whether `Σ factor * output + constant <= 0` somewhere on a graph of one input.
fn problem(
    side: [f64; 2],
    terms: &[(usize, f64)],
    constant: &str,
    build: impl Fn(&mut GraphBuilder, NodeId) -> Built,
) -> Problem {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1], ElementType::F64).unwrap();
    let y = build(&mut builder, x).unwrap();
    builder.output("y", y);
    let mut draft = Draft::new(builder.finish(), &[Interval::new(side[0], side[1])]);
    let terms: Vec<_> = terms.iter().map(|&(output, factor)| (1 + output, factor)).collect();
    let condition = atom(&mut draft, &terms, constant, Relation::AtMost);
    draft.formula.root.and(condition);
    draft.problem()
}

fn scaled(builder: &mut GraphBuilder, x: NodeId, factor: f64) -> Built {
    let factor = builder.scalar(factor, x)?;
    builder.binary(Binary::Mul, x, factor)
}

fn joined(builder: &mut GraphBuilder, parts: &[NodeId]) -> Built {
    builder.select(parts, vec![parts.len()], (0..parts.len() as u32).collect())
}

/// The engines that accept a problem and search until it is decided.
fn provers(problem: &Problem) -> impl Iterator<Item = &'static dyn Engine> {
    let searches = |engine: &&dyn Engine| !["attack", "star-approx"].contains(&engine.name());
    REGISTRY.iter().copied().filter(searches).filter(|engine| engine.refusal(problem).is_none())
}

#[track_caller]
fn expect(problem: &Problem, is_right: impl Fn(&Verdict) -> bool) {
    for engine in provers(problem) {
        let verdict = engine.solve(problem, &budget(engine, 1), None).verdict;
        assert!(is_right(&verdict), "{}: {verdict:?}", engine.name());
    }
}

fn is_domain_fault(verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Undecided(Reason::Domain(_)))
}

#[test]
fn a_function_outside_its_domain_is_never_unsat_however_tame_the_output() {
    use Activation::*;
    for function in [Log, Sqrt, Reciprocal, Power(-2.0), Power(1.5)] {
        for (tamer, factor) in [(Tanh, 1.0), (Activation::STEP, 1.0), (Relu, 0.0)] {
            let build = |builder: &mut GraphBuilder, x| {
                let partial = builder.activation(function, x)?;
                let tame = builder.activation(tamer, partial)?;
                scaled(builder, tame, factor)
            };
            expect(&problem([-1e-9, 1.0], &[(0, -1.0)], "2", build), is_domain_fault);
            expect(&problem([1e-3, 1.0], &[(0, -1.0)], "2", build), |v| *v == Verdict::Unsat);
        }
    }
}

#[test]
fn a_domain_that_intervals_cannot_show_is_no_fault() {
    // The divisor is `relu(x) - x + 0.5`.
    let build = |builder: &mut GraphBuilder, x| {
        let (positive, half) = (builder.activation(Activation::Relu, x)?, builder.scalar(0.5, x)?);
        let negative = builder.binary(Binary::Sub, positive, x)?;
        let divisor = builder.binary(Binary::Add, negative, half)?;
        builder.binary(Binary::Div, half, divisor)
    };
    expect(&problem([-1.0, 2.0], &[(0, -1.0)], "1.01", build), |v| *v == Verdict::Unsat);
}

#[test]
fn comparing_logits_hides_no_domain_fault() {
    // Where the last score is undefined, so are the first two probabilities.
    let build = |builder: &mut GraphBuilder, x| {
        let one = builder.scalar(1.0, x)?;
        let above = builder.binary(Binary::Add, x, one)?;
        let [high, low] = [above, x].map(|z| builder.activation(Activation::Tanh, z));
        let logarithm = builder.activation(Activation::Log, x)?;
        let scores = joined(builder, &[high?, low?, logarithm])?;
        builder.softmax(scores, false)
    };
    let terms = [(0, 1.0), (1, -1.0)];
    expect(&problem([0.5, 1.0], &terms, "0", build), |v| *v == Verdict::Unsat);
    expect(&problem([-1.0, 1.0], &terms, "0", build), is_domain_fault);
}

#[test]
fn scores_far_apart_are_no_domain_fault() {
    // The first probability less itself, which plain intervals cannot bound.
    let build = |builder: &mut GraphBuilder, x| {
        let (steep, flat) = (scaled(builder, x, 50.0)?, scaled(builder, x, 0.0)?);
        let scores = joined(builder, &[steep, flat])?;
        let shares = builder.softmax(scores, false)?;
        let above = builder.binary(Binary::Add, shares, x)?;
        builder.binary(Binary::Sub, above, x)
    };
    expect(&problem([-1.0, 1.0], &[(0, -1.0)], "1.5", build), |v| *v == Verdict::Unsat);
}

#[test]
fn a_label_among_the_outputs_does_not_disturb_the_others() {
    let build = |builder: &mut GraphBuilder, x| {
        let negated = scaled(builder, x, -1.0)?;
        let scores = joined(builder, &[x, negated])?;
        let label = builder.arg_max(scores, vec![0, 1], false, ElementType::F64)?;
        let share = builder.activation(Activation::Sigmoid, x)?;
        joined(builder, &[label, negated, share])
    };
    for output in [1, 2] {
        expect(&problem([-1.0, 1.0], &[(output, -1.0)], "1.1", build), |v| *v == Verdict::Unsat);
        let is_sat = |verdict: &Verdict| matches!(verdict, Verdict::Sat(_));
        expect(&problem([-1.0, 1.0], &[(output, -1.0)], "0.7", build), is_sat);
    }
}

#[test]
fn a_violation_behind_an_overflow_is_never_unsat() {
    // `exp(x) * exp(-x)` is 1, but its factors leave the range of `f32`, of the bounds, and of `f64`.
    let build = |builder: &mut GraphBuilder, x| {
        let negated = scaled(builder, x, -1.0)?;
        let [large, small] = [x, negated].map(|z| builder.activation(Activation::Exp, z));
        builder.binary(Binary::Mul, large?, small?)
    };
    for x in [100.0, 300.0, 800.0] {
        for (factor, constant) in [(-1.0, "0.5"), (1.0, "-2")] {
            let problem = problem([x, x + 1.0], &[(0, factor)], constant, build);
            expect(&problem, |verdict| *verdict != Verdict::Unsat);
        }
    }
}

#[test]
fn a_hard_problem_ends_with_its_budget_and_names_an_open_part() {
    const INPUTS: usize = 30;
    let graph = random::chain(&mut Rng::with_seed(1), &[INPUTS, 60, 60, 60, 60, 1]);
    let mut draft = Draft::new(graph, &[Interval::new(-1.0, 1.0); INPUTS]);
    let condition = atom(&mut draft, &[(INPUTS, -1.0)], "20", Relation::AtMost);
    draft.formula.root.and(condition);
    let problem = draft.problem();
    for engine in provers(&problem) {
        let deadline = Instant::now() + Duration::from_millis(50);
        let hurried = Budget { deadline: Some(deadline), ..budget(engine, 2) };
        let cramped = Budget { memory: 10_000, ..budget(engine, 2) };
        for (budget, stop) in [(hurried, Stop::Deadline), (cramped, Stop::Memory)] {
            let outcome = engine.solve(&problem, &budget, None);
            assert_eq!(outcome.verdict, Verdict::Undecided(Reason::Stopped(stop)));
            assert!(outcome.open.is_some() && outcome.statistics.proved_share < 1.0);
        }
        assert!(deadline.elapsed() < Duration::from_secs(1), "{}", engine.name());
    }
}
