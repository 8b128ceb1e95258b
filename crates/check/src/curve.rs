//! The lines below and above a smooth function, from enclosures of its value and its slope.
//!
//! A range is cut into arcs. A concave arc is least at an end, and a convex one lies above each of
//! its tangents. Floats only suggest where to cut and which tangent to take.

use std::cell::RefCell;
use std::f64::consts::FRAC_PI_2;
use std::sync::LazyLock;

use nnprove_core::{Activation, Interval};

use crate::span::Span;

/// Beyond this, `exp` or its reciprocal is no float.
const FAR: f64 = 800.0;

/// Beyond this, a wave is only known to lie between -1 and 1.
const FAR_WAVE: f64 = 1e6;

/// The terms of a Taylor series. The next is below `2^-70` of the first, for arguments up to 0.25 in
/// `exp`, and for twice as many terms up to 4 in a wave.
const TERMS: usize = 20;

static RECIPROCALS: LazyLock<[Span; 2 * TERMS + 1]> = LazyLock::new(|| {
    std::array::from_fn(|n| Span::whole(n.max(1) as i32).reciprocal().expect("it is not zero"))
});

fn exponent(function: Activation) -> Option<i32> {
    match function {
        Activation::Reciprocal => Some(-1),
        Activation::Power(own) if own.fract() == 0.0 && own.abs() <= 16.0 => Some(own as i32),
        _ => None,
    }
}

pub(crate) fn knows(function: Activation) -> bool {
    use Activation::{Cos, Exp, Sigmoid, Sin, Tanh};
    matches!(function, Sigmoid | Tanh | Exp | Sin | Cos)
        || exponent(function).is_some_and(|own| !(0..=1).contains(&own))
}

/// An intercept that puts a line of `slope` below the function on `range`, or above it on side 1.
/// `None` outside its domain, or if that is too large.
pub(crate) fn intercept(
    (neuron, function): (usize, Activation),
    range: Interval,
    slope: f64,
    side: usize,
) -> Option<f64> {
    type Line = ((Activation, Interval, f64), Option<f64>);
    // Most steps use the lines of the step before.
    thread_local!(static LAST: RefCell<Vec<Option<Line>>> = RefCell::default());
    LAST.with_borrow_mut(|last| {
        let (at, key) = (2 * neuron + side, (function, range, slope));
        last.resize(last.len().max(at + 1), None);
        last[at].take_if(|own| own.0 != key);
        let sign = [1.0, -1.0][side];
        let find = || Some(sign * Curve { function, slope, sign }.least(range)?);
        last[at].get_or_insert_with(|| (key, find())).1
    })
}

/// `sign * (function(z) - slope * z)`.
struct Curve {
    function: Activation,
    slope: f64,
    sign: f64,
}

impl Curve {
    fn least(&self, Interval { mut lower, mut upper }: Interval) -> Option<f64> {
        let is_defined =
            exponent(self.function).is_none_or(|own| own > 0 || lower > 0.0 || upper < 0.0);
        (is_defined && lower <= upper).then_some(())?;
        let mut joints = vec![0.0];
        if matches!(self.function, Activation::Sin | Activation::Cos) {
            if lower.abs().max(upper.abs()) > FAR_WAVE {
                let line =
                    Span::of(self.sign * self.slope)? * Span::of(lower)?.hull(Span::of(upper)?);
                return (Span::whole(-1) - line).lower();
            }
            // The wave repeats, so the least is within a period of the end that the line favours.
            match self.sign * self.slope > 0.0 {
                true => lower = lower.max(upper - 7.0),
                false => upper = upper.min(lower + 7.0),
            }
            let turns = (0..7).map(|k| ((lower / FRAC_PI_2).floor() + f64::from(k)) * FRAC_PI_2);
            joints = turns.flat_map(|z| [z - 1e-15 * z.abs(), z + 1e-15 * z.abs()]).collect();
        }
        joints.retain(|&z| lower < z && z < upper);
        let knots = [&[lower][..], &joints, &[upper]].concat();
        knots.windows(2).try_fold(f64::INFINITY, |least, ends| {
            Some(least.min(self.least_on_arc(ends[0], ends[1])?.lower()?))
        })
    }

    /// The value and the slope.
    fn at(&self, z: f64) -> Option<[Span; 2]> {
        let ([value, derivative], slope) = (sample(self.function, z)?, Span::of(self.slope)?);
        let both = [value - slope * Span::of(z)?, derivative - slope];
        Some(both.map(|own| if self.sign < 0.0 { -own } else { own }))
    }

    /// Its lower end is at or below the curve from `start` to `end`, which have no joint between them.
    fn least_on_arc(&self, start: f64, end: f64) -> Option<Span> {
        let bend = bend(self.function, start, end)?;
        let bend = if self.sign < 0.0 { -bend } else { bend };
        if (-bend).is_non_negative() {
            return Some(self.at(start)?[0].hull(self.at(end)?[0]));
        }
        let rises = |z: f64| self.sign * (self.function.derivative(z) - self.slope) >= 0.0;
        let (mut before, mut near) = (start, if rises(start) { start } else { end });
        // An arc lies on one side of zero, so its floats are in the order of their bits.
        while rises(near) {
            let bits = before.abs().to_bits().midpoint(near.abs().to_bits());
            let middle = f64::from_bits(bits).copysign(start + end).clamp(before, near);
            if middle == before || middle == near {
                break;
            }
            *(if rises(middle) { &mut near } else { &mut before }) = middle;
        }
        let ([value, slope], near) = (self.at(near)?, Span::of(near)?);
        let offset = (Span::of(start)? - near).hull(Span::of(end)? - near);
        let tangent = value + slope * offset;
        Some(if bend.is_non_negative() { tangent } else { tangent + bend * offset * offset })
    }
}

/// Has the sign of the second derivative on an arc. If that is open, it holds the second derivative.
fn bend(function: Activation, start: f64, end: f64) -> Option<Span> {
    let is_convex = match function {
        Activation::Sin | Activation::Cos => {
            // A wave is its own second derivative, negated. Its zeros are further apart than an arc is long.
            let ends = -sample(function, start)?[0].hull(sample(function, end)?[0]);
            let has_sign =
                end - start < 3.0 && (ends.is_non_negative() || (-ends).is_non_negative());
            return Some(if has_sign { ends } else { Span::whole(-1).hull(Span::whole(1)) });
        }
        Activation::Sigmoid | Activation::Tanh => end <= 0.0,
        Activation::Exp => true,
        _ => start >= 0.0 || exponent(function)? % 2 == 0,
    };
    Some(Span::whole(if is_convex { 1 } else { -1 }))
}

/// The value and the derivative at `z`.
fn sample(function: Activation, z: f64) -> Option<[Span; 2]> {
    let ([one, two], negated) =
        ([1, 2].map(Span::whole), |own: Span| if z < 0.0 { -own } else { own });
    // `1 / (exp(x) + offset)`, which falls towards zero.
    let decay = |x: f64, offset: i32| {
        let growth = exp_less_one(x.min(FAR))?;
        let own = (growth + Span::whole(1 + offset)).reciprocal()?;
        Some((growth, if x > FAR { own.hull(Span::whole(0)) } else { own }))
    };
    Some(match function {
        Activation::Sigmoid => {
            let small = decay(z.abs(), 1)?.1;
            [if z < 0.0 { small } else { one - small }, small * (one - small)]
        }
        Activation::Tanh => {
            let (growth, small) = decay(2.0 * z.abs(), 1)?;
            let size = if z.abs() < 1.0 { growth * small } else { one - two * small };
            [negated(size), two * two * small * (one - small)]
        }
        Activation::Exp if z < 0.0 => [decay(-z, 0)?.1; 2],
        Activation::Exp => [exp_less_one(Some(z).filter(|&own| own <= FAR)?)? + one; 2],
        Activation::Sin => wave(z)?,
        Activation::Cos => wave(z).map(|[sin, cos]| [cos, -sin])?,
        _ => {
            let (exponent, z) = (exponent(function)?, Span::of(z)?);
            let base = if exponent > 0 { z } else { z.reciprocal()? };
            let lower_power = (0..(exponent - 1).abs()).fold(one, |own, _| own * base);
            [lower_power * z, Span::whole(exponent) * lower_power]
        }
    })
}

/// For `x` from 0 to [`FAR`]: the series at a small share of it, which is then doubled.
fn exp_less_one(x: f64) -> Option<Span> {
    let ([one, two], mut small, mut doublings) = ([1, 2].map(Span::whole), x, 0);
    while small > 0.25 {
        (small, doublings) = (0.5 * small, doublings + 1);
    }
    let small = Span::of(small)?;
    // The rest of the series, over its first term, is between 1 and 2.
    let series =
        (2..=TERMS).rev().fold(one.hull(two), |rest, n| one + rest * small * RECIPROCALS[n]);
    Some((0..doublings).fold(small * series, |own, _| own * (own + two)))
}

/// The sine and the cosine.
fn wave(z: f64) -> Option<[Span; 2]> {
    let turns = Span::of(2.0 * (z / (4.0 * FRAC_PI_2)).round())?;
    let (one, angle) = (Span::whole(1), Span::of(z)? - turns * Span::pi());
    // Each derivative lies between -1 and 1, so the rest of a series is at most its first term.
    let series = |odd: usize| {
        let ratios =
            (1..TERMS).rev().map(|k| RECIPROCALS[2 * k + odd - 1] * RECIPROCALS[2 * k + odd]);
        ratios.fold(one.hull(-one), |rest, ratio| one - rest * (angle * angle) * ratio)
    };
    Some([angle * series(1), series(0)])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The oracle is the platform's own library, which is good to a few units.
    #[test]
    fn each_line_touches_the_function_and_never_crosses_it() {
        use Activation::*;
        type Truth = fn(f64) -> f64;
        let functions: [(_, Truth); 9] = [
            (Sigmoid, |z| 1.0 / (1.0 + (-z).exp())),
            (Tanh, f64::tanh),
            (Exp, f64::exp),
            (Sin, f64::sin),
            (Cos, f64::cos),
            (Reciprocal, f64::recip),
            (Power(2.0), |z| z * z),
            (Power(3.0), |z| z * z * z),
            (Power(-2.0), |z| 1.0 / (z * z)),
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for (function, truth) in functions.into_iter().cycle().take(2700) {
            let mut number = || (rng.f64() - 0.5) * 2f64.powi(rng.i32(-8..6));
            let (lower, width, slope, side) = (number(), number().abs(), number(), rng.usize(..2));
            let range = Interval::new(lower, lower + if rng.u8(..4) == 0 { 0.0 } else { width });
            let Some(found) = intercept((0, function), range, slope, side) else {
                assert!(!function.in_domain(range), "{function:?} {range:?}");
                continue;
            };
            let points =
                (0..=2000).map(|i| (lower + range.width() * f64::from(i) / 2e3).min(range.upper));
            let size = |z: f64| truth(z).abs() + (slope * z).abs() + 0.01 * z.abs().min(9.0);
            let room = |z: f64| [1.0, -1.0][side] * (truth(z) - slope * z - found);
            let near = size(lower).max(size(range.upper))
                * if range.width() == 0.0 { 1e-14 } else { 1e-3 };
            let context = format!("{function:?} {range:?} {slope} {side}");
            assert!(points.clone().all(|z| room(z) >= -1e-15 * size(z)), "{context}");
            assert!(points.clone().any(|z| room(z) <= near), "{context}");
        }
        let far = Interval::new(-1e300, 1e300);
        assert_eq!(
            [0, 1].map(|side| intercept((0, Sigmoid), far, 0.0, side)),
            [Some(0.0), Some(1f64.next_up())]
        );
        assert_eq!(intercept((0, Exp), far, 0.0, 1), None);
    }
}
