//! One atom on a box, without rounding: for a measure, a tie that fills a box must be decided.

use nnprove_core::{AtomId, Budget, Conjunction, Interval, Problem, Rational};

use super::model::{Model, Source};
use super::{Fuel, Leaf};
use crate::rate::Affine;
use crate::run::MILLISECOND;

/// Whether an atom holds on all of a box or on none, if intervals that keep exact zeros can tell.
pub(crate) fn decide_by_intervals(
    problem: &Problem,
    region: &[Interval],
    atom: AtomId,
) -> Option<bool> {
    let ranges = problem.enclose(region)?;
    problem.formula().atom(atom).decide(|variable| *ranges.get(variable))
}

/// The left side of an atom, if it is affine on the box and that is quickly shown. Every function
/// must be defined on the box.
pub(crate) fn affine_left_side(
    problem: &Problem,
    ends: &[[Rational; 2]],
    atom: AtomId,
    budget: &Budget,
) -> Option<Affine> {
    let fuel = Fuel::new(budget, 100 * MILLISECOND);
    let enclose = |[lower, upper]: &[Rational; 2]| {
        Interval::enclosing(lower).hull(Interval::enclosing(upper))
    };
    let region: Vec<_> = ends.iter().map(enclose).collect();
    let leaf = Leaf { case: 0, condition: &Conjunction::of(atom), region: &region, splits: &[] };
    let sides = ends.iter().map(|ends| ends.clone().map(Some)).collect();
    fuel.could_spend(Model::least_work(problem.real_graph())).then_some(())?;
    let model = Model::on_sides(problem, leaf, sides, &fuel)?;
    let form = &model.atoms[&atom];
    let term = |(column, factor): &(usize, dashu_int::IBig)| match model.columns[*column].source {
        Source::Input(input) => Some((input, factor.clone().into())),
        _ => None,
    };
    // The common denominator is positive, so it does not matter to a comparison with zero.
    Some(Affine {
        terms: form.terms.iter().map(term).collect::<Option<_>>()?,
        constant: form.constant.clone().into(),
    })
}
