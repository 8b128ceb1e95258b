//! Inputs that are the real multiples of a positive step.
//!
//! The model receives the value of its type that is nearest to such a point. Everything here is
//! exact, and an interval that it returns holds every grid point of the one that it was given.

use crate::{Atom, ElementType, Interval, Rational, Relation, exact};

/// The grid point nearest to `value`.
fn round(step: &Rational, value: &Rational) -> Rational {
    step * (value / step).round()
}

/// The grid point that `value` was rounded from, or else `value`. Files hold 1/255 as a float32 or
/// as its digits, so a number stands for a grid point that is no float32 and rounds to the same.
pub fn intended(step: &Rational, value: &Rational) -> Rational {
    let point = round(step, value);
    let float = ElementType::F32.round_exact(&point);
    let was_rounded = exact::from_float(float).is_some_and(|float| float != point);
    if was_rounded && ElementType::F32.round_exact(value) == float { point } else { value.clone() }
}

/// Moves an atom that bounds one input to the last grid point that it admits.
pub(crate) fn align(step: &Rational, bound: &mut Atom) {
    let factor = std::mem::take(&mut bound.terms[0].1);
    // The atom is `sign * input <= limit`, and the grid is its own mirror image.
    let sign = factor.signum();
    let limit = -&bound.constant / (factor * &sign);
    // Reading a strict bound as the point beside it could lose that point, and give a false proof.
    let last = match bound.relation.is_strict() {
        true => (limit / step).ceil() - 1,
        false => (intended(step, &limit) / step).floor(),
    };
    (bound.terms[0].1, bound.constant, bound.relation) = (sign, -(step * last), Relation::AtMost);
}

/// The grid point that a loose bound on one input excludes by less than a thousandth of a step.
pub fn barely_excluded(step: &Rational, bound: &Atom) -> Option<Rational> {
    let factor = Some(&bound.terms[0].1).filter(|f| !f.is_zero() && !bound.relation.is_strict())?;
    let limit = intended(step, &(-&bound.constant / factor));
    let point = round(step, &limit);
    let excess = (&point - limit) * factor.signum();
    (excess > Rational::ZERO && excess * Rational::from(1000) < *step).then_some(point)
}

/// The first and the last grid point of `range`, where it has ends. They cross if it holds none.
pub fn ends(step: &Rational, range: Interval) -> [Option<Rational>; 2] {
    [
        exact::from_float(range.lower).map(|lower| step * (lower / step).ceil()),
        exact::from_float(range.upper).map(|upper| step * (upper / step).floor()),
    ]
}

/// The least interval around the grid points of `range`, or `None` if there are none.
pub fn shrink(step: &Rational, range: Interval) -> Option<Interval> {
    match ends(step, range) {
        [Some(first), Some(last)] if first > last => None,
        [first, last] => Some(Interval::new(
            first.map_or(range.lower, |first| exact::enclose(&first).0),
            last.map_or(range.upper, |last| exact::enclose(&last).1),
        )),
    }
}

/// The parts of `range` on either side of the gap that follows its middle. Its ends must be
/// those of [`shrink`], with a float between them.
pub fn halve(step: &Rational, range: Interval) -> [Interval; 2] {
    let middle = exact::from_float(range.middle()).expect("the range is bounded");
    let below = step * (middle / step).floor();
    [
        Interval::new(range.lower, exact::enclose(&below).1),
        Interval::new(exact::enclose(&(below + step)).0, range.upper),
    ]
}

/// The grid point of `range` that is nearest to `value`, if that is finite and there is one.
pub fn nearest(step: &Rational, range: Interval, value: f64) -> Option<Rational> {
    let point = round(step, &exact::from_float(value.clamp(range.lower, range.upper))?);
    let around = Interval::enclosing(&point);
    if range.lower <= around.lower && around.upper <= range.upper {
        return Some(point);
    }
    match ends(step, range) {
        [Some(first), Some(last)] if first > last => None,
        [first, _] if around.lower < range.lower => first,
        [_, last] => last,
    }
}
