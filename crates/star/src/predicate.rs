//! The polytope of a star's variables: emptiness, interior points and samples.

use fastrand::Rng;
use nnprove_core::{Budget, Interval, Rational, exact as rational};
use nnprove_lp::exact::{self, Solution};

use crate::solver::Solver;
use crate::{Form, Row, Sum};

/// A scaled slack below this counts as none.
pub(crate) const FLAT: f64 = 1e-9;

/// The search for an interior point sets flat rows aside at most this often.
const MOST_FLATS: usize = 8;

/// The exact LP gives up after this many steps.
const EXACT_STEPS: usize = 2000;

/// Samples move between at most this many vertices.
const VERTICES: usize = 6;

/// A box of variables, and rows over them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predicate {
    /// Each lies within [`crate::HUGE`].
    pub bounds: Vec<Interval>,
    /// The constraints.
    pub rows: Vec<Row>,
}

/// Whether a predicate holds anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occupancy {
    /// Nowhere, whatever the rounding errors were.
    Empty,
    /// Somewhere, whatever they were.
    Inhabited,
    /// That depends on them.
    Doubtful,
}

impl Predicate {
    /// Whether points that hold up to rounding come near both ends of each range. An LP's safe
    /// bound can be far from them where the rows are badly scaled.
    pub fn attains(&self, forms: &[Form], ranges: &[Interval], budget: &Budget) -> bool {
        let mut solver = Solver::new(self.clone(), budget);
        let noise = |form: &Form, point: &[f64]| {
            let here: f64 = form.terms().iter().map(|t| (t.1 * point[t.0 as usize]).abs()).sum();
            FLAT * (here + form.offset.magnitude())
                + form.offset.width()
                + 16.0 * f64::EPSILON * form.size
        };
        forms.iter().zip(ranges).filter(|pair| !pair.0.terms().is_empty()).all(|(form, range)| {
            [(form.clone(), range.lower), (form.negated(), -range.upper)].iter().all(
                |(side, end)| {
                    solver.lower(side);
                    let point = &solver.point;
                    side.at(point) - end <= noise(side, point) + FLAT * range.magnitude()
                        && self.rows.iter().all(|row| row.form.at(point) <= noise(&row.form, point))
                },
            )
        })
    }

    /// A point with slack in every row that has any. `None` proves that there is no point.
    pub fn interior(&self, budget: &Budget) -> Option<Vec<f64>> {
        let mut solver = Solver::new(self.clone(), budget);
        let mut is_soft = vec![true; self.rows.len()];
        for _ in 0..MOST_FLATS {
            solver.soften(|row, _| is_soft[row]);
            if solver.least_excess()? < -FLAT {
                break;
            }
            // The rows that keep the slack at zero are equalities, so the others try alone.
            let flat = solver.multipliers().filter(|&(row, _)| std::mem::take(&mut is_soft[row]));
            if flat.count() == 0 {
                break;
            }
        }
        Some(solver.point)
    }

    /// Decides in floats where that is clear, and else in rationals. Only points of `inner`, a box
    /// within the bounds, count as inhabitants.
    pub fn occupancy(&self, inner: &[Interval], budget: &Budget) -> Occupancy {
        let Some(point) = self.interior(budget) else { return Occupancy::Empty };
        let inside =
            |(x, side): (&f64, &Interval)| Interval::point(x.clamp(side.lower, side.upper));
        let point: Vec<_> = point.iter().zip(inner).map(inside).collect();
        if self.rows.iter().all(|row| row.admits(row.form.range(&point).upper)) {
            Occupancy::Inhabited
        } else if self.solve_exactly(&self.bounds, |offset| offset.lower, budget) == Some(false) {
            Occupancy::Empty
        } else if self.solve_exactly(inner, |offset| offset.upper, budget) == Some(true) {
            Occupancy::Inhabited
        } else {
            Occupancy::Doubtful
        }
    }

    /// Whether the rows can hold in a box, with this `end` of each offset.
    fn solve_exactly(
        &self,
        bounds: &[Interval],
        end: fn(Interval) -> f64,
        budget: &Budget,
    ) -> Option<bool> {
        let (mut rows, mut is_used) = (Vec::new(), vec![false; bounds.len()]);
        for Row { form, is_strict, .. } in &self.rows {
            let term =
                |&(v, factor): &(u32, f64)| Some((v as usize, rational::from_float(factor)?));
            let terms: Vec<_> = form.terms().iter().map(term).collect::<Option<_>>()?;
            terms.iter().for_each(|term| is_used[term.0] = true);
            let constant = rational::from_float(end(form.offset))?;
            rows.push(exact::Row { terms, constant, strict: *is_strict });
        }
        for (variable, side) in bounds.iter().enumerate().filter(|pair| is_used[pair.0]) {
            for (factor, end) in [(Rational::NEG_ONE, side.lower), (Rational::ONE, -side.upper)] {
                let (terms, constant) = (vec![(variable, factor)], rational::from_float(end)?);
                rows.push(exact::Row { terms, constant, strict: false });
            }
        }
        let mut steps = 0..EXACT_STEPS;
        match exact::solve(bounds.len(), &rows, || steps.next().is_some() && budget.check().is_ok())
        {
            Solution::Unfinished => None,
            Solution::Feasible(_) => Some(true),
            Solution::Infeasible(_) => Some(false),
        }
    }

    /// Holds the values of each form, by LP. `None` proves that the predicate is empty.
    pub fn ranges<'a>(
        &'a self,
        forms: &'a [Form],
        budget: &Budget,
    ) -> impl Iterator<Item = Option<Interval>> + use<'a> {
        let mut solver = Solver::new(self.clone(), budget);
        forms.iter().map(move |form| {
            let mut range = form.range(&self.bounds);
            if !form.terms().is_empty() && !self.rows.is_empty() {
                let [lower, upper] = [solver.lower(form), -solver.lower(&form.negated())];
                range = range.intersect(Interval::new(lower, upper));
            }
            (range.lower <= range.upper).then_some(range)
        })
    }

    /// Vertices that are extreme in random directions. Like samples, they prove nothing.
    pub fn vertices(&self, budget: &Budget) -> impl Iterator<Item = Vec<f64>> {
        let (mut solver, mut sum) = (Solver::new(self.clone(), budget), Sum::default());
        let mut rng = Rng::with_seed(budget.seed);
        std::iter::from_fn(move || {
            for (variable, side) in (0..).zip(&self.bounds).filter(|pair| pair.1.width() > 0.0) {
                let weight = ((rng.f64() - 0.5) / side.width()).clamp(f64::MIN, f64::MAX);
                sum.add(weight, &Form::variable(variable, &self.bounds));
            }
            (solver.lower(&sum.finish(&self.bounds)) < f64::INFINITY).then(|| solver.point.clone())
        })
    }

    /// A random walk from the interior, up to rounding inside the predicate. It is not uniform.
    pub fn samples(&self, budget: &Budget) -> impl Iterator<Item = Vec<f64>> {
        let (mut rng, mut point) = (Rng::with_seed(budget.seed), self.interior(budget));
        let (mut vertices, mut known) = (self.vertices(budget).take(VERTICES), Vec::new());
        std::iter::from_fn(move || {
            let point = point.as_mut()?;
            let anywhere = |side: &Interval| side.lower + rng.f64() * side.width();
            let mut target: Vec<f64> = self.bounds.iter().map(anywhere).collect();
            let room = |row: &Row| match [row.form.at(point), row.form.at(&target)] {
                [here, there] if there > 0.0 => (here.min(0.0) / (here.min(0.0) - there)).min(1.0),
                _ => 1.0,
            };
            let mut reach = self.rows.iter().map(room).fold(1.0, f64::min);
            // In a thin polytope, only the way to a vertex leads anywhere.
            if reach < 0.01 {
                known.extend(vertices.next());
                (target, reach) = (rng.choice(&known).unwrap_or(point).clone(), 1.0);
            }
            let step = reach * rng.f64().sqrt();
            point.iter_mut().zip(target).for_each(|(x, goal)| *x += step * (goal - *x));
            Some(point.clone())
        })
    }
}
