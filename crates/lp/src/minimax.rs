//! Finds the point of a box where the highest of some linear functions is lowest.
//!
//! Functions are slices as in [`crate::safe`]. Where that height is above zero, the multipliers
//! weigh the functions into one that is positive on the whole box.

use nnprove_core::Interval;

use crate::{Simplex, Status};

/// The LP, whose columns are the sides of the box, scaled to [-1, 1], and the height.
#[derive(Clone, Debug, Default)]
pub struct Minimax {
    simplex: Simplex,
    region: Vec<Interval>,
    /// The factor that scales the functions to about 1.
    scale: f64,
    /// What each function was multiplied by beyond that.
    boosts: Vec<f64>,
}

impl Minimax {
    /// Starts a problem whose functions will be of the size of `typical`.
    pub fn reset<'a>(&mut self, region: &[Interval], typical: impl Iterator<Item = &'a [f64]>) {
        let sides = region.iter().map(|_| (Interval::new(-1.0, 1.0), 0.0));
        self.simplex.reset(sides.chain([(Interval::new(-2.0, f64::INFINITY), 1.0)]));
        self.region.clear();
        self.region.extend(region);
        self.boosts.clear();
        // A function that is far below zero on the whole box must not set the scale for the others.
        let (mut binding, mut any) = (0f64, f64::MIN_POSITIVE);
        for (centre, spread) in typical.map(|function| centre_and_spread(function, region)) {
            any = any.max(centre.abs() + spread);
            binding = binding.max(if centre + spread > 0.0 { centre.abs() + spread } else { 0.0 });
        }
        self.scale = 1.0 / if binding.is_normal() { binding } else { any };
    }

    /// Adds `function <= softness * height`. With no softness, it only has to be at most zero.
    pub fn add(&mut self, function: &[f64], softness: f64) {
        let (centre, spread) = centre_and_spread(function, &self.region);
        let own = 1.0 / ((centre.abs() + spread) * self.scale);
        let boost = if softness == 0.0 && own.is_normal() { own } else { 1.0 };
        let (scale, sides) = (self.scale * boost, self.region.iter());
        let slopes =
            function[1..].iter().zip(sides).map(|(slope, side)| 0.5 * scale * slope * side.width());
        self.simplex.add_row(slopes.chain([-softness]), -scale * centre);
        self.boosts.push(boost);
    }

    /// Pivots a large problem in small steps, while it `goes_on`. Returns whether it is solved.
    pub fn pivot_while(&mut self, mut goes_on: impl FnMut() -> bool) -> bool {
        let steps = (0..2 + self.boosts.len() / 2).take_while(|_| goes_on());
        steps.map(|_| self.simplex.solve(16)).any(|status| status != Status::Unfinished)
    }

    /// Solves on from the last solution. Sets `point`, and the positions and multipliers of the
    /// functions that matter. The multipliers are positive and sum to at most about 1.
    pub fn solve(&mut self, point: &mut Vec<f64>, multipliers: &mut Vec<(usize, f64)>) {
        let status = self.simplex.solve(20 + 4 * self.boosts.len());
        point.clear();
        point.extend(self.region.iter().enumerate().map(|(column, side)| {
            let share = 0.5 + 0.5 * self.simplex.value(column).max(-1.0);
            (side.lower * (1.0 - share) + side.upper * share).max(side.lower).min(side.upper)
        }));
        multipliers.clear();
        let all = self
            .boosts
            .iter()
            .enumerate()
            .map(|(row, boost)| (row, boost * self.simplex.multiplier(row)));
        multipliers.extend(all.filter(|part| part.1 > 0.0 && part.1.is_finite()));
        let total: f64 = multipliers.iter().map(|part| part.1).sum();
        if status != Status::Optimal || total > 1.0 {
            multipliers.iter_mut().for_each(|part| part.1 /= total);
        }
    }
}

/// A function's value in the middle of a box, and how far it moves from there.
#[inline]
fn centre_and_spread(function: &[f64], region: &[Interval]) -> (f64, f64) {
    function[1..].iter().zip(region).fold((function[0], 0.0), |(centre, spread), (slope, side)| {
        (centre + slope * side.middle(), spread + 0.5 * slope.abs() * side.width())
    })
}
