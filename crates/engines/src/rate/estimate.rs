//! The sampled estimate. It evaluates the network in `f32` at random points, and proves nothing.

use fastrand::Rng;
use nnprove_bounds::{BATCH, PointBatch};
use nnprove_core::Interval;
use serde::{Deserialize, Serialize};

use super::Question;
use super::cells::Subject;
use super::condition::Literal;

/// The chance that a confidence interval holds the true rate.
pub const CONFIDENCE: f64 = 0.99;

/// Independent points of the region.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// Their number.
    pub points: u64,
    /// The number of those that violate.
    pub violations: u64,
}

impl Sample {
    /// The interval of Clopper and Pearson, at [`CONFIDENCE`].
    pub fn confidence_interval(self) -> Interval {
        let Self { points, violations } = self;
        Interval::new(least_rate(violations, points), 1.0 - least_rate(points - violations, points))
    }
}

/// The rate at which `hits` or more would be as rare as the confidence allows.
fn least_rate(hits: u64, points: u64) -> f64 {
    let (k, n) = (hits as f64, points as f64);
    let ways = libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
    let tail = |rate: f64| {
        let mut term = (ways + k * rate.ln() + (n - k) * (-rate).ln_1p()).exp();
        let (mut sum, mut count) = (0.0, k);
        while term > 1e-12 * sum && count <= n {
            sum += term;
            term *= (n - count) / (count + 1.0) * rate / (1.0 - rate);
            count += 1.0;
        }
        sum
    };
    let mut range = Interval::new(0.0, k / n.max(1.0));
    for _ in 0..if hits == 0 { 0 } else { 40 } {
        let middle = range.middle();
        *if tail(middle) < 0.5 * (1.0 - CONFIDENCE) {
            &mut range.lower
        } else {
            &mut range.upper
        } = middle;
    }
    range.lower
}

pub(super) struct Sampler<'a> {
    question: &'a Question<'a>,
    points: PointBatch<'a>,
    rng: Rng,
    /// For each lane, its values on the axes of its cell.
    values: [Vec<f64>; BATCH],
}

impl<'a> Sampler<'a> {
    pub fn new(question: &'a Question<'a>, seed: u64) -> Self {
        Self {
            question,
            points: PointBatch::new(&question.plan),
            rng: Rng::with_seed(seed),
            values: Default::default(),
        }
    }

    /// Draws one batch from the cells, and counts the points that are in the region.
    pub fn draw(&mut self, sample: &mut Sample) {
        let Question { cells, masses_up_to, densities, problem, network, .. } = self.question;
        let chosen: [_; BATCH] = std::array::from_fn(|lane| {
            let mass = self.rng.f64() * masses_up_to[cells.len() - 1];
            let cell =
                &cells[masses_up_to[..cells.len() - 1].partition_point(|&total| total <= mass)];
            for (input, side) in self.points.inputs.iter_mut().zip(&cell.region) {
                input[lane] = side.lower as f32;
            }
            self.values[lane].clear();
            for &input in &cell.axes {
                let value = densities[input].draw(cell.region[input], &mut self.rng);
                self.points.inputs[input][lane] = value as f32;
                self.values[lane].push(value);
            }
            cell
        });
        self.points.forward(false);
        for (lane, cell) in chosen.iter().enumerate() {
            let known = |literal: Literal| {
                let (id, subject) = &cell.atoms[literal.atom()];
                let left = match subject {
                    Subject::Network => self.points.value(lane, network.objective(*id)),
                    Subject::Inputs(left) => {
                        let terms = left[1..].iter().zip(&self.values[lane]);
                        terms.fold(left[0].lower, |sum, (factor, x)| sum + factor.lower * x)
                    }
                };
                let holds =
                    left < 0.0 || left == 0.0 && !problem.formula().atom(*id).relation.is_strict();
                Some(holds == literal.value())
            };
            if cell.inside.decide(&known, &mut Vec::new()) == Some(true) {
                sample.points += 1;
                sample.violations +=
                    u64::from(cell.violates.decide(&known, &mut Vec::new()) == Some(true));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_has_its_closed_forms_at_the_ends_and_is_nearly_normal_between() {
        let interval = |violations, points| Sample { points, violations }.confidence_interval();
        assert_eq!(interval(0, 0), Interval::new(0.0, 1.0));
        let none = interval(0, 1000);
        assert!(none.lower == 0.0 && (none.upper - (1.0 - 0.005f64.powf(0.001))).abs() < 1e-9);
        assert!((interval(1, 50).lower - (1.0 - 0.995f64.powf(0.02))).abs() < 1e-9);
        let half = interval(500_000, 1_000_000);
        assert!((half.width() / 2.0 - 2.5758 * 0.0005).abs() < 2e-6, "{half:?}");
    }
}
