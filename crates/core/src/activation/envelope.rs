//! Tangents of the convex and concave envelopes of a function made of arcs.
//!
//! The searches only choose slopes. Each intercept is rigorous whatever they return.

use super::Line;
use super::function::Function;
use super::sample::{Sample, least};
use crate::Interval;

/// The ends of a range, the point of interest, and up to five inflections.
const KNOT_LIMIT: usize = 8;

/// A search stops this near the best line, as a share of the spread of the values.
const TOLERANCE: f64 = 1e-7;

/// The most steps of one search.
const STEP_LIMIT: usize = 50;

/// Which way an arc bends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bend {
    Convex,
    Concave,
    Straight,
}

impl Bend {
    pub fn convex_if(condition: bool) -> Self {
        if condition { Self::Convex } else { Self::Concave }
    }
}

/// The lines for a function that bends one way on all of `range`: a tangent and the chord.
#[inline]
pub(super) fn one_arc(f: impl Function, range: Interval, near: f64, bend: Bend) -> [Line; 2] {
    let mut samples = [f.sample(range.lower), f.sample(near), f.sample(range.upper)];
    if bend == Bend::Concave {
        samples = samples.map(Sample::negated);
    }
    let [start, near, end] = samples;
    let intercept = near.convex_intercept(near.slope, start.z, end.z);
    let tangent = Line { slope: near.slope, intercept };
    // On a tiny range the quotient is noise, or NaN.
    let slope = -start.chord(end).max(start.slope).min(end.slope);
    let intercept = least(start.negated().intercept(slope), end.negated().intercept(slope));
    let chord = Line { slope, intercept };
    if bend == Bend::Concave { [chord, tangent.negated()] } else { [tangent, chord.negated()] }
}

/// The lines for a function whose arcs meet at `joints`, which ascend. `bend` describes the
/// function on a range that has no joint inside.
pub(super) fn arcs(
    f: impl Function,
    range: Interval,
    near: f64,
    joints: impl IntoIterator<Item = f64>,
    bend: impl Fn(Interval) -> Bend,
) -> [Line; 2] {
    let (mut places, mut count) = ([range.lower; KNOT_LIMIT], 1);
    for joint in joints.into_iter().filter(|&z| range.lower < z && z < range.upper) {
        places[count] = joint;
        count += 1;
    }
    if count == 1 {
        return one_arc(f, range, near, bend(range));
    }
    places[count..count + 2].copy_from_slice(&[near, range.upper]);
    let places = &mut places[..count + 2];
    places.sort_unstable_by(f64::total_cmp);
    let pivot = places.partition_point(|&z| z < near);

    let (mut knots, mut bends) = ([Sample::default(); KNOT_LIMIT], [Bend::Straight; KNOT_LIMIT]);
    places.iter().zip(&mut knots).for_each(|(&z, knot)| *knot = f.sample(z));
    for (ends, arc) in places.windows(2).zip(&mut bends) {
        *arc = bend(Interval::new(ends[0], ends[1]));
    }
    let below = Outline {
        sample: |z| f.sample(z),
        knots: &knots[..places.len()],
        is_convex: bends.map(|bend| bend == Bend::Convex),
    };
    let above = Outline {
        sample: |z| f.sample(z).negated(),
        knots: &knots.map(Sample::negated)[..places.len()],
        is_convex: bends.map(|bend| bend == Bend::Concave),
    };
    [below.line_under(pivot), above.line_under(pivot).negated()]
}

/// Where a line of some slope that rises from below first meets a part of the function.
#[derive(Clone, Copy)]
struct Contact {
    point: Sample,
    intercept: f64,
}

impl Contact {
    fn at(point: Sample, slope: f64) -> Self {
        Self { point, intercept: point.intercept(slope) }
    }

    fn lower(self, other: Self) -> Self {
        if self.intercept <= other.intercept || self.intercept.is_nan() { self } else { other }
    }
}

/// A function with one arc between each pair of neighbouring knots.
struct Outline<'a, F> {
    sample: F,
    knots: &'a [Sample],
    is_convex: [bool; KNOT_LIMIT],
}

impl<F: Fn(f64) -> Sample> Outline<'_, F> {
    /// The line below the function that is highest at the knot `pivot`. That line touches on both
    /// sides of the knot, so the chord between the two contacts is a Newton step towards it.
    fn line_under(&self, pivot: usize) -> Line {
        let near = self.knots[pivot];
        let spread = self.knots.iter().map(|k| (k.value - near.value).abs()).fold(0.0, f64::max);
        let tolerance = TOLERANCE * spread + 4.0 * near.value_error;
        let mut best = Line { slope: 0.0, intercept: f64::NEG_INFINITY };
        let (mut slope, mut slopes) = (near.slope, Interval::ALL);
        for _ in 0..STEP_LIMIT {
            let [left, right] = [0..pivot, pivot..self.knots.len() - 1].map(|arcs| {
                let contacts = arcs.map(|arc| self.contact(arc, slope, tolerance / 4.0));
                contacts.fold(Contact::at(near, slope), Contact::lower)
            });
            let line = Line { slope, intercept: least(left.intercept, right.intercept) };
            if line.at(near.z) > best.at(near.z) {
                best = line;
            }
            match left.intercept - right.intercept {
                gap if gap > tolerance => slopes.upper = slope,
                gap if gap < -tolerance => slopes.lower = slope,
                _ => break,
            }
            slope = inside_or_middle(left.point.chord(right.point), slopes);
        }
        best
    }

    fn contact(&self, arc: usize, slope: f64, tolerance: f64) -> Contact {
        let (start, end) = (self.knots[arc], self.knots[arc + 1]);
        if !self.is_convex[arc] {
            return Contact::at(start, slope).lower(Contact::at(end, slope));
        }
        let point = if start.slope >= slope {
            start
        } else if end.slope <= slope {
            end
        } else {
            self.where_slope_is(slope, start, end, tolerance / (end.z - start.z))
        };
        Contact { point, intercept: point.convex_intercept(slope, start.z, end.z) }
    }

    /// The secant method on a convex arc, with bisection when it strays.
    fn where_slope_is(&self, slope: f64, start: Sample, end: Sample, tolerance: f64) -> Sample {
        let (mut bracket, mut previous, mut last) = (Interval::new(start.z, end.z), start, end);
        for _ in 0..STEP_LIMIT {
            let step = (slope - last.slope) * (last.z - previous.z) / (last.slope - previous.slope);
            (previous, last) = (last, (self.sample)(inside_or_middle(last.z + step, bracket)));
            if (last.slope - slope).abs() <= tolerance + last.slope_error {
                break;
            }
            *(if last.slope < slope { &mut bracket.lower } else { &mut bracket.upper }) = last.z;
        }
        last
    }
}

fn inside_or_middle(guess: f64, bracket: Interval) -> f64 {
    let is_inside = bracket.lower < guess && guess < bracket.upper;
    // Halving a subnormal rounds, which can leave the bracket.
    if is_inside { guess } else { bracket.middle().max(bracket.lower).min(bracket.upper) }
}
