//! The reachable set of a region, and the set of all counterexamples in it.

use std::sync::Arc;

use nnprove_core::{
    Atom, Budget, Case, Conjunction, Interval, Problem, Rational, Reason, Relation,
};
use nnprove_star::{Effort, Lost, OpenStar, Pass, Relaxation, Star};

use super::gather::{Gatherer, Limits, Piece, include};
use super::{Root, mentioned};
use crate::driver::{self, Halt};

/// Ends that differ by less than this share of a range's magnitude differ by rounding alone.
const ROUNDING: f64 = 1e-9;

/// What to compute.
#[derive(Clone, Copy, Debug)]
pub struct ReachableSets {
    /// Whether the stars hold the network's outputs. Without, they are just their predicates.
    pub has_outputs: bool,
    /// Whether to return the stars, and not only their number and their ranges.
    pub keeps_stars: bool,
    /// Give up after passing over this many bytes of stars.
    pub most_work: usize,
}

/// Stars that hold the outputs of every input that satisfies a problem's formula.
#[derive(Clone, Debug, Default)]
pub struct Reachable {
    /// Holds each output, however the search ended. `None` if no input satisfies the formula.
    pub ranges: Option<Vec<Interval>>,
    /// The number of stars that were found.
    pub count: u64,
    /// How many of them may be empty, as far as rounding tells.
    pub doubtful: u64,
    /// The stars, if they were asked for.
    pub stars: Vec<Star>,
    /// Whether no star is missing.
    pub is_complete: bool,
    /// Why the ranges may be wider than the true ones by more than rounding.
    pub doubt: Option<Reason>,
}

/// One star for each disjunct of each case. [`nnprove_star::obstacle`] must find nothing.
pub fn reach_approx(
    problem: &Problem,
    effort: Effort,
    budget: &Budget,
) -> Result<Reachable, Reason> {
    let pass = Pass { effort, relaxation: Relaxation::Hull, budget, journal: None };
    let mut reachable = Reachable { is_complete: true, ..Reachable::default() };
    for_each_start(problem, true, pass, |_, start| {
        let open = pass.settle(start)?;
        let star = open.to_star();
        let mut ranges = pass.ranges(open.clone())?;
        if effort == Effort::Full || open.is_exact() {
            for (range, by_lp) in
                ranges.iter_mut().zip(star.predicate.ranges(&star.coordinates, budget))
            {
                *range = range.intersect(by_lp.ok_or(Lost::Empty)?);
                budget.check()?;
            }
        }
        include(&mut reachable.ranges, &ranges);
        reachable.doubt = Some(Reason::Loose);
        reachable.count += 1;
        reachable.stars.push(star);
        Ok(())
    })?;
    Ok(reachable)
}

/// The exact stars of a piecewise-linear network. Within one disjunct of one case, they overlap
/// only where the branches of a choice do.
pub fn reach_exact(
    problem: &Problem,
    sets: ReachableSets,
    budget: &Budget,
) -> Result<Reachable, Reason> {
    reach_sampled(problem, sets, 0, budget)
}

/// Like [`reach_exact`]. If the stars are not kept, each thread returns up to `sample_size` of them.
pub fn reach_sampled(
    problem: &Problem,
    sets: ReachableSets,
    sample_size: usize,
    budget: &Budget,
) -> Result<Reachable, Reason> {
    let pass = Pass { effort: Effort::Order, relaxation: Relaxation::Hull, budget, journal: None };
    let disjuncts: usize = problem.cases().iter().map(|case| case.disjuncts.len()).sum();
    let mut pieces = Vec::new();
    // Substitution decides more neurons at the root, once for all stars.
    for_each_start(
        problem,
        sets.has_outputs,
        Pass { effort: Effort::Inputs, ..pass },
        |case, star| {
            let (ranges, share) = (vec![Interval::ALL; star.outputs.len()], 1.0 / disjuncts as f64);
            pieces.push(Piece { star, inner: inner_box(problem, case), ranges, share });
            Ok(())
        },
    )?;
    let ReachableSets { keeps_stars, most_work, .. } = sets;
    let limits = Limits { keeps_stars, sample_size, kept: 0.into(), work: 0.into(), most_work };
    let finished = driver::run(pieces, budget, |_| Gatherer::new(pass, &limits));

    let (mut all, mut sure) = (Reachable::default(), None);
    all.doubt = finished.halt.map(|halt| match halt {
        Halt::Stopped(stop) => Reason::Stopped(stop),
        Halt::Paused | Halt::Satisfied => Reason::Loose,
    });
    finished.frontier.iter().for_each(|piece| include(&mut all.ranges, &piece.ranges));
    for worker in finished.workers {
        worker.sure.iter().for_each(|ranges| include(&mut sure, ranges));
        worker
            .sure
            .iter()
            .chain(&worker.doubtful)
            .for_each(|ranges| include(&mut all.ranges, ranges));
        all.doubt = all.doubt.or(worker.overflowed.then_some(Reason::Overflow));
        (all.count, all.doubtful) = (all.count + worker.count, all.doubtful + worker.doubts);
        all.stars.extend(worker.stars);
    }
    all.is_complete = all.doubt.is_none();
    let is_attained = |(all, sure): (&Interval, &Interval)| {
        (sure.lower - all.lower).max(all.upper - sure.upper) <= ROUNDING * all.magnitude()
    };
    let doubt = match (&all.ranges, &sure) {
        (Some(all), _) if !all.iter().all(|range| range.is_bounded()) => Some(Reason::Overflow),
        (Some(all), Some(sure)) if all.iter().zip(sure).all(is_attained) => None,
        (all, _) => all.as_ref().map(|_| Reason::Tie(Vec::new())),
    };
    all.doubt = all.doubt.or(doubt);
    Ok(all)
}

/// Visits the star of each disjunct of each case, but for those that turn out to be empty.
fn for_each_start(
    problem: &Problem,
    has_outputs: bool,
    pass: Pass,
    mut visit: impl FnMut(&Case, OpenStar) -> Result<(), Lost>,
) -> Result<(), Reason> {
    let graph = problem.graph();
    let outputs = graph.elements(graph.outputs()).filter(|_| has_outputs).map(|output| {
        let terms = vec![(output, Rational::ONE)];
        Atom { terms, constant: Rational::ZERO, relation: Relation::AtMost }
    });
    let outputs: Vec<_> = outputs.collect();
    let survive = |lost| match lost {
        Lost::Empty => Ok(()),
        Lost::Overflow => Err(Reason::Overflow),
        Lost::Stopped(stop) => Err(Reason::Stopped(stop)),
    };
    for case in problem.cases() {
        // The box is closed, so its strict sides are rows too.
        let is_strict = |id: &_| problem.formula().atom(*id).relation.is_strict();
        let walls: Vec<_> = case.bounds.iter().copied().filter(is_strict).collect();
        let mut atoms = [mentioned(case), walls.clone()].concat();
        atoms.sort_unstable();
        let root = match Root::new(problem, &case.region, (atoms, &outputs), pass) {
            Ok(root) => root,
            Err(lost) => {
                survive(lost)?;
                continue;
            }
        };
        for disjunct in &case.disjuncts {
            let atoms = [&disjunct.atoms[..], &walls].concat();
            let condition = root.condition(problem, &Conjunction { atoms, ..disjunct.clone() });
            if !root.star.rules_out(&condition) {
                visit(case, root.meeting(condition)).or_else(survive)?;
            }
        }
    }
    Ok(())
}

/// The box without the ends that were rounded outwards, where anything is left of it.
fn inner_box(problem: &Problem, case: &Case) -> Arc<[Interval]> {
    let mut inner = case.region.clone();
    for atom in case.bounds.iter().map(|&id| problem.formula().atom(id)) {
        let (variable, factor) = &atom.terms[0];
        let Some(input) = problem.graph().input_position(*variable) else { continue };
        let end = Interval::enclosing(&(-&atom.constant / factor));
        let side = &mut inner[input];
        match *factor > Rational::ZERO {
            true => side.upper = side.upper.min(end.lower).max(side.lower),
            false => side.lower = side.lower.max(end.upper).min(side.upper),
        }
    }
    inner.into()
}
