//! Turns the point that another verifier printed into a witness, if it is one or lies next to one.

use std::time::{Duration, Instant};

use nnprove_core::{
    Atom, AtomId, Budget, Case, Problem, Rational, Relation, Replay, Verdict, Witness, exact,
};
use nnprove_engines::{Engine, Search};

/// How far a point may be off, as a share of its size or of 1: for six decimals, and for three.
const SLACKS: [f64; 2] = [1e-5, 1e-3];

/// The search in so small a box is a matter of milliseconds, unless it only touches the boundary.
const PATIENCE: Duration = Duration::from_secs(2);

/// The boxes that are tried for one point.
const NEAREST_CASES: usize = 16;

/// The witness at the input nearest to `point`, in one of the nearest boxes.
pub(crate) fn replay(problem: &Problem, point: &[f64]) -> Option<Witness> {
    let distance = |case: &Case| {
        let gaps =
            case.region.iter().zip(point).map(|(side, x)| (side.lower - x).max(x - side.upper));
        gaps.fold(0.0, f64::max)
    };
    let mut cases: Vec<_> = problem.cases().iter().map(|case| (distance(case), case)).collect();
    cases.sort_by(|a, b| a.0.total_cmp(&b.0));
    cases.retain(|_| point.len() == problem.graph().input_count());
    cases.iter().take(NEAREST_CASES).find_map(|(_, case)| {
        match Witness::replay(problem, case, point) {
            Replay::Confirmed(witness) => Some(witness),
            _ => None,
        }
    })
}

/// A witness within the rounding of `point`. One that is clear of the boundary is preferred,
/// since a solver's vertex lies right on it.
pub(super) fn witness_near(problem: &Problem, point: &[f64], budget: &Budget) -> Option<Witness> {
    let direct = replay(problem, point).filter(|own| is_near(own, point));
    if direct.as_ref().is_some_and(Witness::is_sturdy) {
        return direct;
    }
    let mut best = direct;
    for slack in SLACKS {
        let deadline = Instant::now() + PATIENCE;
        let deadline = Some(budget.deadline.map_or(deadline, |own| own.min(deadline)));
        let budget = Budget { deadline, progress: Default::default(), ..budget.clone() };
        let near = around(problem, point, slack)?;
        if !near.cases().is_empty()
            && let Verdict::Sat(found) = Search::Auto.solve(&near, &budget, None).verdict
        {
            // Its formula is the problem's and more, so it is a witness of the problem.
            if found.is_sturdy() {
                return Some(found);
            }
            best = best.or(Some(found));
        }
    }
    best
}

/// Clamping must not carry a point that is far outside the region into it.
fn is_near(witness: &Witness, point: &[f64]) -> bool {
    let is_close = |(own, x): (&(f64, _), &f64)| (own.0 - x).abs() <= SLACKS[1] * x.abs().max(1.0);
    witness.inputs().iter().zip(point).all(is_close)
}

fn around(problem: &Problem, point: &[f64], slack: f64) -> Option<Problem> {
    let (graph, mut formula) = (problem.graph(), problem.formula().clone());
    // The tool knows no grid.
    let step = problem.grid().cloned().unwrap_or_default();
    for (variable, x) in graph.elements(graph.inputs()).zip(point) {
        for (sign, factor) in [(1.0, Rational::ONE), (-1.0, Rational::NEG_ONE)] {
            let constant = exact::from_float(-sign * x - slack * x.abs().max(1.0))? - &step;
            formula.root.atoms.push(AtomId(formula.atoms.len() as u32));
            formula.atoms.push(Atom {
                terms: vec![(variable, factor)],
                constant,
                relation: Relation::AtMost,
            });
        }
    }
    Some(problem.with_formula(formula))
}
