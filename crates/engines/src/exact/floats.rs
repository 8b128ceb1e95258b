//! Settles a leaf of a problem in floats, and finds the cases in which a float may overflow.
//!
//! Both halve a box of representable values until intervals that follow the model's rounding decide
//! each part. A box of floats is finite, so that ends, at worst in single points.

use nnprove_core::{Budget, ElementType, Interval, Problem, Stop, violates_in_floats};

use super::{Fuel, Leaf, Settled};
use crate::run::{MILLISECOND, Run};

/// The work for showing that one case stays finite, and for all of them.
const CASE_WORK: u64 = 200 * MILLISECOND;
const ALL_CASES_WORK: u64 = 2000 * MILLISECOND;

/// Where one box takes more work, intervals are too loose to settle much, and get few tries.
const SMALL_NETWORK_WORK: u64 = MILLISECOND / 10;

/// A wider side is halved by the number of its floats, and not by their values.
const WIDE: f64 = 1e9;

/// For each case, whether a float may overflow or leave a domain in it. Over the reals none does.
pub(crate) fn overflowing_cases(problem: &Problem, budget: &Budget) -> Result<Vec<bool>, Stop> {
    overflowing(problem, problem.cases().iter().map(|case| &case.representable), budget)
}

/// Whether a value that cancelled out of the formula may be infinite or NaN. No search sees such a
/// value, so `unsat` holds only if this is false.
pub fn cancelled_may_overflow(problem: &Problem, budget: &Budget) -> Result<bool, Stop> {
    Ok(overflowing(problem, problem.cancelled().boxes.iter(), budget)?.contains(&true))
}

fn overflowing<'a>(
    problem: &Problem,
    boxes: impl ExactSizeIterator<Item = &'a Vec<Interval>> + Clone,
    budget: &Budget,
) -> Result<Vec<bool>, Stop> {
    let boxes = boxes.cloned();
    let hull = |a: Vec<Interval>, b: Vec<_>| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect();
    let is_finite = |region: &[Interval]| problem.enclose(region).is_some();
    if !problem.is_float() || boxes.clone().reduce(hull).is_none_or(|all| is_finite(&all)) {
        return Ok(vec![false; boxes.len()]);
    }
    let (halver, mut left) = (Halver::new(problem), ALL_CASES_WORK);
    let may_overflow = |region: Vec<Interval>| {
        let fuel = Fuel::new(budget, CASE_WORK.min(left));
        let mut open = vec![region];
        while let Some(region) = open.pop() {
            if !is_finite(&region) {
                let Some(halves) = halver.halves(region).filter(|_| fuel.spend(2 * halver.work))
                else {
                    left -= fuel.spent.get();
                    return budget.check().map(|()| true);
                };
                open.extend(halves);
            }
        }
        budget.check().map(|()| false)
    };
    boxes.map(may_overflow).collect()
}

impl Run<'_> {
    pub(super) fn settle_in_floats(&self, leaf: Leaf, fuel: &Fuel) -> Settled {
        let (problem, case) = (self.problem, &self.problem.cases()[leaf.case]);
        let mut halver = Halver::new(problem);
        let is_real = problem.chains().is_some_and(|chains| chains.never_rounds())
            && case.stand_ins.is_empty()
            && problem.enclose(leaf.region).is_some();
        let is_small = is_real || halver.work <= SMALL_NETWORK_WORK;
        let limit = fuel.limit.get() / if is_small { 1 } else { 50 };
        // Where the floats round, a real solution is still a good place to look for a witness.
        fuel.refill(if is_real { limit } else { limit / 8 });
        match self.settle_over_reals(leaf, fuel) {
            Settled::Refuted if is_real => return Settled::Refuted,
            Settled::Violated(point) => return Settled::Violated(point),
            _ => fuel.refill(limit),
        }
        if !fuel.could_spend(halver.work) {
            return Settled::Open;
        }
        halver.weights = self.network.input_weights();
        let floats = |((side, all), of): ((&Interval, &Interval), &ElementType)| {
            all.intersect(Interval::new(of.round_up(side.lower), of.round_down(side.upper)))
        };
        let root: Vec<_> =
            leaf.region.iter().zip(&case.representable).zip(&halver.types).map(floats).collect();
        let is_empty = root.iter().any(|side| side.lower > side.upper);
        let (mut open, mut is_stuck) = (Vec::from_iter((!is_empty).then_some(root)), false);
        while let Some(region) = open.pop() {
            if !fuel.spend(halver.work) {
                return Settled::Open;
            }
            let ranges = problem.enclose(&region);
            let may_hold = ranges.as_ref().is_none_or(|ranges| {
                let decide = |id| problem.formula().atom(id).decide(|v| *ranges.get(v));
                leaf.condition.holds(&mut |id| decide(id) != Some(false))
            });
            if !may_hold {
                continue;
            }
            let centre: Vec<f64> = region.iter().map(|side| side.middle()).collect();
            if let Some(point) = violates_in_floats(problem, case, &centre) {
                self.findings.replay(problem, case, &point, self.budget);
                if self.findings.has_witness() {
                    return Settled::Violated(point);
                }
            }
            // Once a proof is lost, a box that may overflow is no place to look for a witness.
            match halver.halves(region).filter(|_| !is_stuck || ranges.is_some()) {
                Some(halves) => open.extend(halves),
                None => is_stuck = true,
            }
        }
        if is_stuck { Settled::Open } else { Settled::Refuted }
    }
}

struct Halver {
    types: Vec<ElementType>,
    /// How much each input matters.
    weights: Vec<f64>,
    /// The work of enclosing one box.
    work: u64,
}

impl Halver {
    fn new(problem: &Problem) -> Self {
        let (graph, types) = (problem.graph(), problem.graph().input_types().collect::<Vec<_>>());
        let elements: usize = graph.nodes().iter().filter(|n| n.varies).map(|n| n.size()).sum();
        let work = 2000
            + 150 * elements
            + 20 * graph.operation_count()
            + 300 * problem.formula().atoms.len();
        Self { weights: vec![1.0; types.len()], types, work: work as u64 }
    }

    /// Two boxes that share out the floats of `region`, the one nearer to zero last. `None` if no
    /// input that matters has two values left.
    fn halves(&self, region: Vec<Interval>) -> Option<[Vec<Interval>; 2]> {
        let spread = |&input: &usize| region[input].width().min(f64::MAX) * self.weights[input];
        let free = (0..region.len()).filter(|&i| region[i].width() > 0.0 && self.weights[i] != 0.0);
        let axis = free.max_by(|a, b| spread(a).total_cmp(&spread(b)))?;
        let (side, of) = (region[axis], self.types[axis]);
        let middle = match side {
            _ if side.width() < WIDE => side.middle(),
            Interval { lower, upper } if lower < 0.0 && upper > 0.0 => 0.0,
            Interval { lower, upper } => {
                let [a, b] = [lower, upper].map(|end| end.abs().max(1.0).sqrt());
                (a * b).copysign(lower + upper)
            }
        };
        let last = of.round_down(middle.clamp(side.lower, side.upper.next_down()));
        let mut halves = [region.clone(), region];
        (halves[0][axis].upper, halves[1][axis].lower) = (last, of.round_up(last.next_up()));
        if last >= 0.0 {
            halves.reverse();
        }
        Some(halves)
    }
}
