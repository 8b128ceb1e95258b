//! The measure on one input: the mass of a side, and how far from uniform it is there.
//!
//! On a side, let `t` be the position and `u` the share of the mass below it, both from 0 to 1.
//! Then `u` is uniform, and a plane in `t` is a plane in `u` up to the *bend* `t - u`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use fastrand::Rng;
use nnprove_core::{Activation, Interval, Law, Rational};

/// `libm` is good to about one unit in the last place. This allows hundreds.
const LIBM_ERROR: f64 = 1e-13;

const ANY_BEND: Interval = Interval::new(-1.0, 1.0);

#[derive(Clone, Debug)]
pub(super) enum Density {
    Uniform,
    Normal { mean: Interval, deviation: Interval },
    Histogram(Histogram),
}

#[derive(Clone, Debug)]
pub(super) struct Histogram {
    edges: Vec<Interval>,
    /// The mass below each edge.
    totals: Vec<Interval>,
    heights: Vec<Interval>,
}

/// The least and the greatest value that a law allows.
pub fn support(law: &Law) -> [Option<&Rational>; 2] {
    match law {
        Law::Uniform => [None; 2],
        Law::Normal { limits, .. } => limits.each_ref().map(Option::as_ref),
        Law::Histogram { edges, weights } => {
            let is_filled = |weight: &Rational| !weight.is_zero();
            let (first, last) =
                (weights.iter().position(is_filled), weights.iter().rposition(is_filled));
            [first.map(|bin| &edges[bin]), last.map(|bin| &edges[bin + 1])]
        }
    }
}

fn point(value: f64) -> Interval {
    Interval::point(value)
}

fn about(rounded: f64) -> Interval {
    Interval::new(rounded.next_down(), rounded.next_up())
}

impl Density {
    pub fn new(law: &Law) -> Self {
        match law {
            Law::Uniform => Self::Uniform,
            Law::Normal { mean, deviation, .. } => Self::Normal {
                mean: Interval::enclosing(mean),
                deviation: Interval::enclosing(deviation),
            },
            Law::Histogram { edges, weights } => {
                let whole = weights.iter().fold(Rational::ZERO, |sum, weight| sum + weight);
                let (mut total, mut totals, mut heights) =
                    (Rational::ZERO, vec![Interval::ZERO], Vec::new());
                for (ends, weight) in edges.windows(2).zip(weights) {
                    let mass = weight / &whole;
                    heights.push(Interval::enclosing(&(&mass / (&ends[1] - &ends[0]))));
                    total += mass;
                    totals.push(Interval::enclosing(&total));
                }
                let edges = edges.iter().map(Interval::enclosing).collect();
                Self::Histogram(Histogram { edges, totals, heights })
            }
        }
    }

    /// Encloses the mass of a side.
    #[inline]
    pub fn mass(&self, side: Interval) -> Interval {
        let width = point(side.upper) - point(side.lower);
        let mass = match self {
            Self::Uniform => return width,
            Self::Normal { mean, deviation } => {
                let [from, to] = [side.lower, side.upper].map(|x| (point(x) - *mean) / *deviation);
                let difference = match from.middle() + to.middle() > 0.0 {
                    true => upper_tail(from) - upper_tail(to),
                    false => upper_tail(-to) - upper_tail(-from),
                };
                difference.intersect(width / *deviation * bell(from.hull(to)))
            }
            Self::Histogram(histogram) => {
                let difference = histogram.below(side.upper) - histogram.below(side.lower);
                difference.intersect(width * histogram.heights_on(side))
            }
        };
        mass.intersect(Interval::NON_NEGATIVE)
    }

    /// Encloses the bend on a side of this `mass`.
    #[inline]
    pub fn bend(&self, side: Interval, mass: Interval) -> Interval {
        let width = || point(side.upper) - point(side.lower);
        let bend = match self {
            Self::Uniform => return Interval::ZERO,
            Self::Normal { mean, deviation } => {
                // A function that is zero at both ends stays within an eighth of its curvature.
                let (z, width) = ((side - *mean) / *deviation, width() / *deviation);
                (-z * bell(z) * width * width / mass * point(0.125)).hull(Interval::ZERO)
            }
            Self::Histogram(histogram) => {
                let at_edge = |edge: usize| {
                    let position = (histogram.edges[edge] - point(side.lower)) / width();
                    position - (histogram.totals[edge] - histogram.below(side.lower)) / mass
                };
                histogram.edges_in(side).map(at_edge).fold(Interval::ZERO, Interval::hull)
            }
        };
        bend.intersect(ANY_BEND)
    }

    /// Where to split a side.
    #[inline]
    pub fn cut(&self, side: Interval) -> f64 {
        let middle = side.middle();
        match self {
            Self::Uniform => middle,
            Self::Normal { .. } => self.bulk(side).middle(),
            Self::Histogram(histogram) => {
                let edges = histogram.edges_in(side).map(|edge| histogram.edges[edge].lower);
                let inner = edges
                    .filter(|&edge| side.lower.next_up() < edge && edge < side.upper.next_down());
                inner
                    .min_by(|a, b| (a - middle).abs().total_cmp(&(b - middle).abs()))
                    .unwrap_or(middle)
            }
        }
    }

    /// The part of a side that holds all but a billionth of its mass.
    fn bulk(&self, side: Interval) -> Interval {
        let Self::Normal { mean, deviation } = self else { return side };
        let (mean, deviation) = (mean.middle(), deviation.middle());
        let peak = (mean.clamp(side.lower, side.upper) - mean) / deviation;
        let reach = deviation * (peak * peak + 40.0).sqrt();
        let ends = [mean - reach, mean + reach].map(|end| end.clamp(side.lower, side.upper));
        Interval::new(ends[0], ends[1])
    }

    /// A random value of a side.
    pub fn draw(&self, side: Interval, rng: &mut Rng) -> f64 {
        match self {
            Self::Uniform => side.lower + side.width() * rng.f64(),
            Self::Normal { mean, deviation } => {
                let (bulk, mean) = (self.bulk(side), mean.middle());
                let energy = |x: f64| 0.5 * ((x - mean) / deviation.middle()).powi(2);
                let least = energy(mean.clamp(side.lower, side.upper));
                let mut tries =
                    std::iter::repeat_with(|| (Self::Uniform.draw(bulk, rng), rng.f64()))
                        .take(1000);
                tries
                    .find(|&(x, chance)| chance < (least - energy(x)).exp())
                    .map_or(bulk.middle(), |pair| pair.0)
            }
            Self::Histogram(histogram) => {
                let Histogram { edges, totals, heights } = histogram;
                let [from, to] = [side.lower, side.upper].map(|x| histogram.below(x).middle());
                let total = from + (to - from) * rng.f64();
                let bin = totals[1..heights.len()].partition_point(|below| below.middle() <= total);
                let x =
                    edges[bin].middle() + (total - totals[bin].middle()) / heights[bin].middle();
                x.max(side.lower).min(side.upper)
            }
        }
    }
}

/// The standard normal density.
fn bell(z: Interval) -> Interval {
    let least = if z.lower > 0.0 { z.lower } else { (-z.upper).max(0.0) };
    let size = Interval::new(least, z.magnitude());
    let factor = about(FRAC_1_SQRT_2) * about(0.5 * FRAC_2_SQRT_PI);
    Activation::Exp.interval(size * size * point(-0.5)) * factor
}

/// The standard normal mass above `z`.
fn upper_tail(z: Interval) -> Interval {
    let scaled = z * about(FRAC_1_SQRT_2);
    Interval::new(
        0.5 * libm::erfc(scaled.upper) * (1.0 - LIBM_ERROR) - 1e-300,
        0.5 * libm::erfc(scaled.lower) * (1.0 + LIBM_ERROR) + 1e-300,
    )
}

impl Histogram {
    /// The edges that may lie in a side.
    fn edges_in(&self, side: Interval) -> std::ops::Range<usize> {
        self.edges.partition_point(|edge| edge.upper < side.lower)
            ..self.edges.partition_point(|edge| edge.lower <= side.upper)
    }

    /// Encloses the density on a side.
    fn heights_on(&self, side: Interval) -> Interval {
        let edges = self.edges_in(side);
        let height = |after: usize| after.checked_sub(1).and_then(|bin| self.heights.get(bin));
        let heights =
            (edges.start..=edges.end).map(|edge| *height(edge).unwrap_or(&Interval::ZERO));
        heights.reduce(Interval::hull).unwrap_or(Interval::ZERO)
    }

    /// Encloses the mass below `x`.
    fn below(&self, x: f64) -> Interval {
        let near = self.edges_in(point(x));
        // The density counts between `x` and an edge that is beside it, or else the last one below.
        let (edge, stretch) = match near.start {
            edge if !near.is_empty() => (edge, self.edges[edge]),
            next => (next.saturating_sub(1), point(x)),
        };
        self.totals[edge] + (point(x) - self.edges[edge]) * self.heights_on(stretch)
    }
}

#[cfg(test)]
mod tests {
    use nnprove_core::exact;

    use super::*;

    fn decimals(texts: &[&str]) -> Vec<Rational> {
        texts.iter().map(|text| exact::parse_decimal(text).unwrap()).collect()
    }

    /// Each density, its value by a plain formula, and a range to draw sides from.
    #[allow(clippy::type_complexity)]
    fn examples() -> [(Density, fn(f64) -> f64, Interval); 2] {
        let normal = Law::Normal { mean: 1.into(), deviation: 2.into(), limits: [None, None] };
        let (edges, weights) =
            (decimals(&["0.1", "0.3", "0.5", "0.9"]), decimals(&["1", "0", "3"]));
        let bins = |x: f64| match x {
            0.1..0.3 => 1.25,
            0.5..0.9 => 1.875,
            _ => 0.0,
        };
        let bell = |x: f64| (-(x - 1.0).powi(2) / 8.0).exp() / (8.0 * std::f64::consts::PI).sqrt();
        [
            (Density::new(&normal), bell, Interval::new(-30.0, 30.0)),
            (Density::new(&Law::Histogram { edges, weights }), bins, Interval::new(0.0, 1.0)),
        ]
    }

    #[test]
    fn masses_bends_and_samples_match_numerical_integration() {
        let mut rng = Rng::with_seed(5);
        for (density, value, range) in examples() {
            for round in 0..150 {
                let lower = [Density::Uniform.draw(range, &mut rng), 0.1, 0.5][round % 3];
                let side =
                    Interval::new(lower, lower + 0.3 * range.width() * rng.f64().powi(4) + 1e-9);
                let step = side.width() / 20_000.0;
                let mut sums = vec![0.0];
                for i in 0..20_000 {
                    sums.push(sums[i] + step * value(lower + step * (i as f64 + 0.5)));
                }
                let (mass, whole) = (density.mass(side), sums[20_000]);
                assert!(
                    (mass.middle() - whole).abs() <= 1e-3 * whole + 1e-15,
                    "{side:?}: {mass:?}"
                );
                assert!(mass.width() <= 1e-5 * whole + 1e-15, "{side:?}: {mass:?}");
                if whole > 1e-200 {
                    let bend = density.bend(side, mass);
                    for (i, sum) in sums.iter().enumerate() {
                        let actual = i as f64 / 20_000.0 - sum / whole;
                        assert!(
                            bend.lower - 1e-3 <= actual && actual <= bend.upper + 1e-3,
                            "{side:?}"
                        );
                    }
                    let low = (0..2000).filter(|_| density.draw(side, &mut rng) < side.middle());
                    assert!(
                        (low.count() as f64 / 2000.0 - sums[10_000] / whole).abs() < 0.06,
                        "{side:?}"
                    );
                }
            }
        }
    }
}
