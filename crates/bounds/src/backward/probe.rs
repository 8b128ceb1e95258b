//! Bounds on a neuron where a lane's objective is at most zero.
//!
//! If `objective + m z` is at least `b`, then `z` is at least `b / m` there. That part of the box is
//! small once the objective's own bound is near zero, so the neuron's lines come much closer.

use nnprove_core::{Interval, Line};

use super::dual::{Dual, Split};
use super::plan::Factor;
use super::{Lanes, Plan};

/// The first weight of a probe lets the objective's gap cost this share of the neuron's range.
const FIRST_SHARE: f64 = 0.25;

/// A multiple of the argument of a curved neuron, or of a factor, which one lane adds to its objective.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    /// As in [`Split::neuron`].
    pub neuron: usize,
    pub lane: usize,
    pub weight: f32,
    /// The argument where the relaxation is least.
    pub argument: f32,
}

impl Dual {
    /// Makes a lane, whose own bound is `-gap`, look for an end of the neuron of `split`.
    pub fn probe(&mut self, plan: &Plan, lane: usize, split: &Split, is_upper: bool, gap: f64) {
        let size = gap / (FIRST_SHARE * plan.range_of(split).width());
        let weight = if is_upper { -size } else { size } as f32;
        self.probes.push(Probe { neuron: split.neuron as usize, lane, weight, argument: 0.0 });
    }

    /// For each probe: the end that it has shown with these certified `bounds`, which may be
    /// infinite or NaN, and the size of its weight.
    pub fn probed_ends<'s>(
        &'s self,
        bounds: &'s Lanes<f64>,
    ) -> impl Iterator<Item = (f32, f64)> + 's {
        self.probes.iter().map(|probe| {
            let size = f64::from(probe.weight.abs());
            // One step in `f32` covers the rounding of the quotient, and its narrowing.
            let least = ((bounds[probe.lane] / size) as f32).next_down();
            (if size > 0.0 { least * probe.weight.signum() } else { f32::NAN }, size)
        })
    }

    /// Moves each weight towards the one at which the objective is zero where the sum is least.
    pub(super) fn reweigh_probes(&mut self, rates: &Lanes) {
        for Probe { lane, weight, argument, .. } in &mut self.probes {
            let rate = 1.5 * rates[*lane];
            *weight *= if *weight * *argument > self.estimates[*lane] { rate } else { -rate }.exp();
        }
    }
}

impl Probe {
    /// Its factor, if it is none of the curved neurons.
    #[inline(always)]
    pub(super) fn factor<'p>(&self, plan: &'p Plan) -> Option<&'p Factor> {
        plan.factors.get(self.neuron.checked_sub(plan.curved.len())?)
    }
}

impl Plan {
    /// The lines of a curved neuron under `split`, if they are not tuned.
    pub fn lines_of(&self, split: &Split) -> [Line; 2] {
        self.curved[split.neuron as usize].lines_within(split.range, None)
    }

    /// The range that an argument or a factor has under `split`.
    pub fn range_of(&self, &Split { neuron, range: [lower, upper], .. }: &Split) -> Interval {
        let whole = match self.curved.get(neuron as usize) {
            Some(curved) => curved.range,
            None => self.factors[neuron as usize - self.curved.len()].range,
        };
        whole.intersect(Interval::new(lower.into(), upper.into()))
    }
}
