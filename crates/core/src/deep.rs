//! Decides when a network is too deep for `f64` intervals, and how many bits it takes instead.
//!
//! These choices affect only time and strength: [`Precise`] is sound at every precision.

use crate::eval::{Enclosure, Evaluation, Form, Precise};
use crate::{Budget, Case, Interval, Problem, Rational, Stop, Variable, exact};

/// With fewer products in a row than this, rounding errors do not grow enough to matter.
const DEEP: usize = 8;

/// Intervals at a point are of no use once they are this wide, relative to their values.
const USELESS: f64 = 1.0 / 64.0;

/// A radius below this, relative to the values, is not what keeps a comparison open.
const NARROW: f64 = 1e-9;

/// Intervals that end with a width of 1 at about 48 good bits end narrow with this many.
const BITS_AT_UNIT_WIDTH: f64 = 84.0;

/// A number of binary places that should make up for a network's growth of rounding errors.
#[derive(Clone, Copy, Debug)]
pub struct Precision(usize);

impl Problem {
    /// Whether the network has enough layers for `f64` intervals to fail at a single point.
    pub fn is_deep(&self) -> bool {
        self.graph().depth() >= DEEP
    }

    /// The precision to use instead, if `f64` intervals at `point` are too wide to be of use.
    pub fn precision_needed(&self, point: &[f64]) -> Option<Precision> {
        let inputs: Vec<_> = point.iter().map(|&x| Interval::point(x)).collect();
        self.precision_beyond(
            &self.graph().evaluate(&mut Enclosure, &inputs, self.observed()),
            USELESS,
        )
    }

    /// For each disjunct of `case`, whether affine forms in the free inputs refute it. That takes
    /// a box so small that few ReLUs change their phase in it.
    pub fn forms_refute(
        &self,
        case: &Case,
        precision: Precision,
        budget: &Budget,
    ) -> Result<Vec<bool>, Stop> {
        let mut refuted = vec![false; case.disjuncts.len()];
        let Some(sides) = self.exact_box(case) else { return Ok(refuted) };
        let inputs = |precise: &Precise| sides.iter().map(|[l, u]| precise.between(l, u)).collect();
        self.refine(precision, budget, inputs, |precise, values| {
            for (refuted, disjunct) in refuted.iter_mut().zip(&case.disjuncts) {
                *refuted |= values.outside_domain().is_none()
                    && !disjunct.holds(&mut |id| !precise.refutes(self.formula().atom(id), values));
            }
            !refuted.contains(&false)
        })?;
        Ok(refuted)
    }

    /// Replaces the `ranges` at a point, if they are wide, with narrower ones until they `suffice`.
    pub(crate) fn narrow(
        &self,
        ranges: &mut Evaluation<Interval>,
        input: impl Fn(usize) -> Rational,
        suffice: impl Fn(&Evaluation<Interval>) -> bool,
        budget: &Budget,
    ) -> Result<(), Stop> {
        let Some(precision) = self.precision_beyond(ranges, NARROW) else { return Ok(()) };
        let count = self.graph().input_count();
        let inputs = |precise: &Precise| (0..count).map(|i| precise.point(&input(i))).collect();
        self.refine(precision, budget, inputs, |precise, values| {
            *ranges = values.map(|form| precise.range(form));
            suffice(ranges)
        })
    }

    /// Evaluates with ever more bits, until that `settles` the question or stops helping.
    fn refine(
        &self,
        Precision(mut bits): Precision,
        budget: &Budget,
        inputs: impl Fn(&Precise) -> Vec<Form>,
        mut settles: impl FnMut(&Precise, &Evaluation<Form>) -> bool,
    ) -> Result<(), Stop> {
        let mut last_radius = f64::INFINITY;
        loop {
            let mut precise = Precise::new(bits, budget);
            let inputs = inputs(&precise);
            let values = precise.evaluate(self.graph(), &inputs, self.observed())?;
            let radius = self.largest(|variable| precise.radius(values.get(variable)));
            let size = self.largest(|variable| precise.range(values.get(variable)).magnitude());
            let may_improve = radius > NARROW * size && radius < last_radius / 2.0;
            let is_last = precise.is_saturated() || bits >= Precise::MOST_BITS;
            if settles(&precise, &values) || !may_improve || is_last {
                return Ok(());
            }
            (bits, last_radius) = (2 * bits, radius);
        }
    }

    /// `None` if the ranges at a point are within `tolerance`, relative to their values.
    fn precision_beyond(&self, ranges: &Evaluation<Interval>, tolerance: f64) -> Option<Precision> {
        let width = self.largest(|variable| ranges.get(variable).width());
        let size = self.largest(|variable| ranges.get(variable).magnitude());
        let bits = (BITS_AT_UNIT_WIDTH + width.log2().max(0.0)).min(Precise::MOST_BITS as f64);
        (width > 0.0 && width >= tolerance * size).then_some(Precision(bits as usize))
    }

    /// The largest measure of a computed value that the real condition compares.
    fn largest(&self, measure: impl Fn(Variable) -> f64) -> f64 {
        let mut largest = 0f64;
        self.real_condition().for_each_atom(&mut |id| {
            let variables = self.formula().atom(id).terms.iter().map(|term| term.0);
            let computed = variables.filter(|&v| self.graph().input_position(v).is_none());
            largest = computed.map(&measure).fold(largest, f64::max);
        });
        largest
    }

    /// The box without its rounding, which would grow like any other. `None` if it is unbounded.
    fn exact_box(&self, case: &Case) -> Option<Vec<[Rational; 2]>> {
        let ends = |side: &Interval| {
            Some([exact::from_float(side.lower)?, exact::from_float(side.upper)?])
        };
        let mut sides: Vec<_> = case.region.iter().map(ends).collect::<Option<_>>()?;
        for atom in case.bounds.iter().map(|&id| self.formula().atom(id)) {
            let [(variable, factor)] = &atom.terms[..] else { continue };
            let [lower, upper] = &mut sides[self.graph().input_position(*variable)?];
            let end = -&atom.constant / factor;
            if *factor > Rational::ZERO {
                *upper = end.min(upper.clone());
            } else {
                *lower = end.max(lower.clone());
            }
        }
        Some(sides)
    }
}
