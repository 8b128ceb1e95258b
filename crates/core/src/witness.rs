//! Replays a candidate input on the source graph. Nothing else can make a [`Witness`].

use std::borrow::Cow;
use std::cell::OnceCell;

use crate::eval::{Arithmetic, Enclosure, Evaluation, Exact, Native};
use crate::{
    AtomId, Budget, Case, ElementType, Interval, Problem, Rational, Variable, exact, grid,
    thresholds,
};

/// A sturdy witness survives this many times the rounding error that its replay showed.
const STURDINESS: f64 = 8.0;

/// An input that satisfies the unsafe condition in the model's floats and, unless the problem is
/// about those alone, over the reals.
#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    inputs: Vec<(f64, ElementType)>,
    outputs: Vec<(f64, ElementType)>,
    stand_ins: Vec<(usize, Rational)>,
    sturdy: bool,
}

/// In which arithmetics a candidate satisfies the unsafe condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Replay {
    /// In both.
    Confirmed(Witness),
    /// Over the reals alone, at this input.
    RealOnly(Vec<f64>),
    /// In the model's floats alone, at this input.
    FloatOnly(Vec<f64>),
    /// In neither, or the reals could not be decided, or a function may be outside its domain.
    Rejected,
}

impl Witness {
    /// Moves `candidate` to the nearest input of the model's type in `case`, and evaluates the
    /// whole formula there, in floats and over the reals. On a grid, the real point is the
    /// nearest grid point in `case`, and the model receives the value nearest to that.
    pub fn replay(problem: &Problem, case: &Case, candidate: &[f64]) -> Replay {
        Self::replay_within(problem, case, candidate, &Budget::default())
    }

    /// Like [`Self::replay`], but rejects the candidate if `budget` ends during the long
    /// arithmetic that a deep network needs.
    pub fn replay_within(
        problem: &Problem,
        case: &Case,
        candidate: &[f64],
        budget: &Budget,
    ) -> Replay {
        let Some(point) = Point::nearest(problem, case, candidate) else { return Replay::Rejected };
        let (graph, observed) = (problem.graph(), problem.observed());
        let floats = graph.evaluate(&mut Native::Documented, &point.floats, observed);
        let mut reals =
            problem.real_graph().evaluate(&mut Enclosure, &point.enclosures(), observed);
        let (in_floats, suffice) = (point.violates_in_floats(&floats), |r: &_| point.is_decided(r));
        let typed = |v: Variable| (*floats.get(v), graph.node(v.node).element_type);
        let outputs: Vec<_> = graph.elements(graph.outputs()).map(typed).collect();
        let inputs = graph.elements(graph.inputs()).map(typed).collect();
        if problem.is_float() {
            if !in_floats || outputs.iter().any(|(value, _)| value.is_nan()) {
                return Replay::Rejected;
            }
            let sturdy = point.is_sturdy(&floats, &reals) || point.violates_in_every_order();
            return Replay::Confirmed(Self { inputs, outputs, stand_ins: Vec::new(), sturdy });
        }
        // Only a candidate that can still become a witness is worth more digits.
        let needs_digits = in_floats && problem.is_deep() && !suffice(&reals);
        if needs_digits && problem.narrow(&mut reals, |i| point.real(i), suffice, budget).is_err() {
            return Replay::Rejected;
        }
        match (in_floats, point.violates_over_reals(&reals)) {
            (true, Some(true)) => {}
            (false, Some(true)) => return Replay::RealOnly(point.floats),
            (true, Some(false)) => return Replay::FloatOnly(point.floats),
            _ => return Replay::Rejected,
        }
        if outputs.iter().any(|(value, _)| !value.is_finite()) {
            return Replay::RealOnly(point.floats);
        }
        let sturdy = point.is_sturdy(&floats, &reals);
        Replay::Confirmed(Self { inputs, outputs, stand_ins: point.stand_ins.into_owned(), sturdy })
    }

    /// The scalar inputs, each a value of its type.
    pub fn inputs(&self) -> &[(f64, ElementType)] {
        &self.inputs
    }

    /// The scalar outputs, as the model's floats compute them.
    pub fn outputs(&self) -> &[(f64, ElementType)] {
        &self.outputs
    }

    /// The point at which it was checked over the reals. It differs from the inputs on a grid, and
    /// where an input's range holds no value of its type.
    pub fn real_inputs(&self) -> Vec<Rational> {
        let mut point: Vec<_> = self.inputs.iter().map(|input| Exact.constant(input.0)).collect();
        self.stand_ins.iter().for_each(|(input, x)| point[*input] = x.clone());
        point
    }

    /// Whether it is far enough from the boundary, and from the thresholds of the steps that matter,
    /// to survive another order of summation.
    pub fn is_sturdy(&self) -> bool {
        self.sturdy
    }
}

/// The input nearest to `candidate`, if the model's floats satisfy the unsafe condition there.
pub fn violates_in_floats(problem: &Problem, case: &Case, candidate: &[f64]) -> Option<Vec<f64>> {
    let point = Point::nearest(problem, case, candidate)?;
    let floats =
        problem.graph().evaluate(&mut Native::Documented, &point.floats, problem.observed());
    point.violates_in_floats(&floats).then_some(point.floats)
}

/// An input as the model receives it, and the real point that it stands for.
struct Point<'a> {
    problem: &'a Problem,
    floats: Vec<f64>,
    stand_ins: Cow<'a, [(usize, Rational)]>,
}

impl<'a> Point<'a> {
    fn nearest(problem: &'a Problem, case: &'a Case, candidate: &[f64]) -> Option<Self> {
        let types = problem.graph().input_types();
        let mut stand_ins = Cow::Borrowed(&case.stand_ins[..]);
        let floats: Vec<f64> = if let Some(step) = problem.grid() {
            let points = (candidate.iter().zip(&case.region).enumerate())
                .map(|(input, (&x, &range))| Some((input, grid::nearest(step, range, x)?)));
            stand_ins = points.collect::<Option<_>>()?;
            stand_ins.iter().zip(types).map(|((_, x), of)| of.round_exact(x) + 0.0).collect()
        } else {
            (candidate.iter().zip(&case.representable).zip(types))
                .map(|((x, range), of)| of.round(x.clamp(range.lower, range.upper)) + 0.0)
                .collect()
        };
        let usable = floats.len() == case.region.len() && floats.iter().all(|x| x.is_finite());
        usable.then_some(Self { problem, floats, stand_ins })
    }

    fn enclosures(&self) -> Vec<Interval> {
        let mut ranges: Vec<_> = self.floats.iter().map(|&x| Interval::point(x)).collect();
        self.stand_ins.iter().for_each(|(input, x)| ranges[*input] = Interval::enclosing(x));
        ranges
    }

    fn real(&self, input: usize) -> Rational {
        match self.stand_ins.binary_search_by_key(&input, |stand_in| stand_in.0) {
            Ok(found) => self.stand_ins[found].1.clone(),
            Err(_) => Exact.constant(self.floats[input]),
        }
    }

    /// The truth of an atom that bounds one input, which is judged at the real point.
    fn bound_holds(&self, id: AtomId) -> Option<bool> {
        let atom = self.problem.formula().atom(id);
        let [(variable, factor)] = &atom.terms[..] else { return None };
        let real = self.real(self.problem.graph().input_position(*variable)?);
        // An image has thousands of these, and comparing needs no gcd.
        let negated = match factor {
            _ if factor.is_one() => -real,
            _ if *factor == Rational::NEG_ONE => real,
            _ => -real * factor,
        };
        Some(if atom.relation.is_strict() {
            atom.constant < negated
        } else {
            atom.constant <= negated
        })
    }

    fn real_condition_holds(&self, mut other_atom: impl FnMut(AtomId) -> bool) -> bool {
        let root = self.problem.real_condition();
        root.holds(&mut |id| self.bound_holds(id).unwrap_or_else(|| other_atom(id)))
    }

    fn float_atom_holds(&self, id: AtomId, floats: &Evaluation<f64>) -> bool {
        let atom = self.problem.formula().atom(id);
        let mut infinite = atom.terms.iter().filter(|term| !floats.get(term.0).is_finite());
        if infinite.clone().next().is_none() {
            return atom.holds(|variable| Exact.constant(*floats.get(variable)));
        }
        let sinks =
            |(v, factor): &(Variable, Rational)| floats.get(*v) * exact::nearest(factor) < 0.0;
        self.problem.is_float() && infinite.all(sinks)
    }

    fn violates_in_every_order(&self) -> bool {
        let region: Vec<_> = self.floats.iter().map(|&x| Interval::point(x)).collect();
        self.problem.enclose(&region).is_some_and(|ranges| {
            let decide = |id| self.problem.formula().atom(id).decide(|v| *ranges.get(v));
            self.real_condition_holds(|id| decide(id) == Some(true))
        })
    }

    fn violates_in_floats(&self, floats: &Evaluation<f64>) -> bool {
        let formula = self.problem.formula();
        let mut cancelled = self.problem.cancelled().values.iter();
        if floats.outside_domain().is_some() || cancelled.any(|&v| !floats.get(v).is_finite()) {
            return false;
        }
        formula.root.holds(&mut |id| match self.bound_holds(id) {
            // Readers of a witness allow a bound's nearest float, but not on a strict bound.
            Some(truth) if !formula.atom(id).relation.is_strict() => truth,
            _ => self.float_atom_holds(id, floats),
        })
    }

    /// Whether the condition has one truth value, whichever way the open atoms fall.
    fn is_decided(&self, reals: &Evaluation<Interval>) -> bool {
        let decide = |id| self.problem.formula().atom(id).decide(|variable| *reals.get(variable));
        let holds = |open| self.real_condition_holds(|id| decide(id).unwrap_or(open));
        reals.outside_domain().is_none() && holds(true) == holds(false)
    }

    /// Intervals decide where they can, and exact evaluation settles ties.
    fn violates_over_reals(&self, reals: &Evaluation<Interval>) -> Option<bool> {
        let (graph, formula) = (self.problem.real_graph(), self.problem.formula());
        if reals.outside_domain().is_some() {
            return None;
        }
        let (targets, values, mut undecided) = (OnceCell::new(), OnceCell::new(), false);
        let holds = self.real_condition_holds(|id| {
            let atom = formula.atom(id);
            if let Some(truth) = atom.decide(|variable| *reals.get(variable)) {
                return truth;
            }
            let input = |variable| graph.input_position(variable);
            if atom.terms.iter().all(|term| input(term.0).is_some()) {
                return atom.holds(|variable| self.real(input(variable).unwrap_or_default()));
            }
            let targets: &Vec<_> = targets.get_or_init(|| {
                let observed = self.problem.observed().iter().copied();
                observed.filter(|&node| graph.is_exact_affordable(node)).collect()
            });
            if !atom.terms.iter().all(|term| targets.contains(&term.0.node)) {
                undecided = true;
                return false;
            }
            let values = values.get_or_init(|| {
                let inputs: Vec<_> = (0..self.floats.len()).map(|i| self.real(i)).collect();
                graph.evaluate(&mut Exact, &inputs, targets)
            });
            atom.holds(|variable| values.get(variable).clone())
        });
        (holds || !undecided).then_some(holds)
    }

    /// Two orders of summation sample the rounding error, and the atoms must absorb much more.
    fn is_sturdy(&self, floats: &Evaluation<f64>, reals: &Evaluation<Interval>) -> bool {
        let (graph, observed) = (self.problem.graph(), self.problem.observed());
        let reversed = graph.evaluate(&mut Native::Reversed, &self.floats, observed);
        // Logits that are well apart can still tie once a Softmax has rounded them.
        if !self.violates_in_floats(&reversed) {
            return false;
        }
        let shaken = thresholds::shake(graph, &self.floats, observed, STURDINESS);
        self.real_condition_holds(|id| {
            let atom = self.problem.formula().atom(id);
            if let Some([held, moved]) = &shaken
                && atom.terms.iter().any(|term| held.get(term.0) != moved.get(term.0))
                && atom.decide(|variable| *moved.get(variable)) != Some(true)
            {
                return false;
            }
            let (mut side, mut error) = (exact::nearest(&atom.constant), 0.0);
            for (variable, factor) in &atom.terms {
                let (float, real) = (*floats.get(*variable), *reals.get(*variable));
                let from_real = (real.lower - float).max(float - real.upper).max(0.0);
                let spread = from_real.max((reversed.get(*variable) - float).abs());
                let factor = exact::nearest(factor);
                side += factor * float;
                error += factor.abs() * spread;
            }
            self.float_atom_holds(id, floats) && (error == 0.0 || side + STURDINESS * error < 0.0)
        })
    }
}
