//! Checks what `Dual` certifies on one box: plain, tuned, with fixed lines, under splits and with probes.

use std::sync::Arc;

use fastrand::Rng;
use nnprove_bounds::{
    BATCH, Dual, IntervalBounds, Network, NeuronRange, Plan, Schedule, Smooth, Split,
};
use nnprove_core::{Interval, Rational, exact};
use nnprove_testing::random::real;

use crate::trial::{SUMS, Sample, Trial, Weights, cut_value, lower_bound};

const SCHEDULE: Schedule = Schedule { steps: 5, rates: [0.5, 0.1], stops_above_zero: false };

pub struct Checker<'a> {
    trial: &'a Trial,
    network: &'a Network,
    plan: Plan,
    dual: Dual,
    rng: Rng,
    /// How many splits that a sample obeys have been checked.
    pub obeyed_splits: usize,
}

impl<'a> Checker<'a> {
    pub fn new(trial: &'a Trial, network: &'a Arc<Network>) -> Self {
        let (plan, dual, rng) = (Plan::new(network), Dual::default(), Rng::with_seed(1));
        Self { trial, network, plan, dual, rng, obeyed_splits: 0 }
    }

    /// `intervals` were propagated on `region`. Returns the widest gap of a plain or tuned bound.
    pub fn check(&mut self, intervals: &mut IntervalBounds, region: &[Interval]) -> f64 {
        let (samples, mut widest) = (self.trial.samples_in(region), 0f64);
        let ways = [
            (Smooth::Ranges, false),
            (Smooth::Fixed, true),
            (Smooth::Tuned, false),
            (Smooth::Tuned, true),
        ];
        for (smooth, is_tuned) in ways {
            self.plan.smooth = smooth;
            self.tighten(intervals, &samples, is_tuned);
            self.plan.build(self.network.observed(), Some(intervals));
            self.dual.reset(&self.plan, is_tuned);
            // These reach into every vector of a row.
            let lanes = [0, 9, 14, 20, BATCH - 1];
            lanes.into_iter().zip(SUMS).for_each(|(lane, weights)| self.aim(lane, weights));
            if is_tuned {
                self.dual.tune(&self.plan, BATCH, SCHEDULE, || true);
            }
            let bounds = self.dual.certify(&self.plan);
            for (lane, weights) in lanes.into_iter().zip(SUMS) {
                for sample in &samples {
                    let gap = self.check_lane(lane, weights, bounds[lane], sample);
                    widest = if smooth == Smooth::Ranges { widest } else { widest.max(gap) };
                }
            }
        }
        let halves = self.branch(&samples);
        if !halves.is_empty() {
            samples.chunks(BATCH / 3).for_each(|few| self.check_obeyed_splits(few, &halves));
            self.check_probes(&samples, &halves);
        }
        widest
    }

    fn tighten(&mut self, intervals: &mut IntervalBounds, samples: &[&Sample], is_tuned: bool) {
        let Self { trial, network, plan, dual, .. } = self;
        for layer in 1..network.depth() {
            intervals.open_layer(layer);
            for neurons in intervals.undecided(layer).chunks(BATCH / 2).take(2) {
                plan.build(neurons.iter().copied(), Some(intervals));
                dual.reset(plan, is_tuned);
                for lane in 0..2 * neurons.len() {
                    dual.aim_at_argument(plan, lane, neurons[lane / 2], [1.0, -1.0][lane % 2]);
                }
                if is_tuned {
                    dual.tune(plan, 2 * neurons.len(), SCHEDULE, || true);
                }
                for (&neuron, ends) in neurons.iter().zip(dual.certify(plan).chunks(2)) {
                    let found = NeuronRange { neuron, range: Interval::new(ends[0], -ends[1]) };
                    trial.check_range(network, samples, found);
                    intervals.narrow(found);
                }
            }
            _ = intervals.close_layer(layer);
            intervals.fit_lines(layer);
        }
    }

    fn aim(&mut self, lane: usize, weights: Weights) {
        for (weight, objective) in self.trial.objectives(self.network, weights) {
            self.dual.add_objective(&self.plan, lane, objective, weight);
        }
    }

    /// A lane's cut at a sample. A leaf that is no input counts at its lower side.
    fn cut_at(&self, lane: usize, bound: f64, sample: &Sample) -> Option<Rational> {
        let mut cut = Vec::new();
        self.dual.append_cut(&self.plan, lane, &mut cut);
        let point = self.plan.leaves().zip(&cut[1..]).map(|((range, input), &slope)| match input {
            Some(input) => sample.point[input],
            None if slope >= 0.0 => range.lower,
            None => range.upper,
        });
        bound.is_finite().then(|| cut_value(&cut, point))
    }

    /// Checks the bound and the cut with the weights that tuning left. Returns the bound's gap.
    #[track_caller]
    fn check_lane(&self, lane: usize, mut weights: Weights, bound: f64, sample: &Sample) -> f64 {
        let used = weights.iter_mut().filter(|weight| **weight > 0.0);
        used.zip(self.dual.weights(lane)).for_each(|(weight, tuned)| *weight = tuned);
        self.trial.check_bound(sample, weights, self.cut_at(lane, bound, sample));
        self.trial.check_bound(sample, weights, lower_bound(bound))
    }

    /// Grows a tree as the search does, and checks that some leaf answers for each sample.
    /// Returns the splits that it met, one for each neuron.
    fn branch(&mut self, samples: &[&Sample]) -> Vec<Split> {
        let (mut leaves, mut met) = (vec![(Vec::new(), Vec::<Split>::new())], Vec::new());
        let weights = SUMS[self.rng.usize(..4)];
        for _ in 0..4 {
            self.dual.reset(&self.plan, true);
            for (lane, (slopes, splits)) in leaves.iter().enumerate() {
                self.dual.load(&self.plan, lane, slopes, splits);
                self.aim(lane, weights);
            }
            self.dual.tune(&self.plan, leaves.len(), SCHEDULE, || true);
            let (bounds, lanes) = (self.dual.certify(&self.plan), Vec::from_iter(0..leaves.len()));
            for sample in samples {
                let cuts = lanes.iter().map(|&lane| self.cut_at(lane, bounds[lane], sample));
                self.trial.check_bound(sample, weights, cuts.min().flatten());
            }
            for (lane, (slopes, splits)) in leaves.iter_mut().enumerate() {
                self.dual.store(&self.plan, lane, slopes, splits);
            }
            let chosen = self.dual.choose_splits(&self.plan, &lanes, 2);
            for ((slopes, splits), candidate) in std::mem::take(&mut leaves).into_iter().zip(chosen)
            {
                let Some(candidate) = candidate else {
                    leaves.push((slopes, splits));
                    continue;
                };
                for half in candidate.pieces() {
                    let others = splits.iter().filter(|split| split.neuron != half.neuron);
                    leaves.push((slopes.clone(), others.copied().chain([half]).collect()));
                }
                met.push(candidate.halves[0]);
            }
        }
        met.sort_by_key(|split| split.neuron);
        met.dedup_by_key(|split| split.neuron);
        met
    }

    /// For each sample, a range around the argument of each of these neurons. A lane without an
    /// objective bounds `multiplier * (argument - end)`.
    fn arguments(&mut self, samples: &[&Sample], splits: &[Split]) -> Vec<Vec<Interval>> {
        self.dual.reset(&self.plan, true);
        for lane in 0..2 * splits.len() {
            let (range, multiplier) =
                [([f32::NEG_INFINITY, 0.0], 1.0), ([0.0, f32::INFINITY], -1.0)][lane % 2];
            self.dual.load(
                &self.plan,
                lane,
                &[],
                &[Split { range, multiplier, ..splits[lane / 2] }],
            );
        }
        let bounds = self.dual.certify(&self.plan);
        let ranges = |sample: &&Sample| {
            let least = |lane: usize| {
                let cut = self.cut_at(lane, bounds[lane], sample);
                cut.map_or(f64::NEG_INFINITY, |cut| exact::enclose(&cut).0)
            };
            (0..splits.len()).map(|i| Interval::new(least(2 * i), -least(2 * i + 1))).collect()
        };
        samples.iter().map(ranges).collect()
    }

    /// A probe's end can be passed only where the objective is above zero, and by so much.
    fn check_probes(&mut self, samples: &[&Sample], halves: &[Split]) {
        let (arguments, weights) = (self.arguments(samples, halves), SUMS[0]);
        self.dual.reset(&self.plan, true);
        for lane in 0..2 * halves.len() {
            let whole = Split { range: [f32::NEG_INFINITY, f32::INFINITY], ..halves[lane / 2] };
            self.aim(lane, weights);
            self.dual.probe(&self.plan, lane, &whole, lane % 2 == 1, self.rng.f64());
        }
        self.dual.tune(&self.plan, 2 * halves.len(), SCHEDULE, || true);
        let bounds = self.dual.certify(&self.plan);
        for (lane, (end, size)) in self.dual.probed_ends(&bounds).enumerate() {
            for (sample, arguments) in samples.iter().zip(&arguments) {
                let Interval { lower, upper } = arguments[lane / 2];
                let (sign, nearest) = [(1.0, upper), (-1.0, lower)][lane % 2];
                if end.is_finite() && size.is_finite() && nearest.is_finite() {
                    let beyond = real(sign * size) * (real(end.into()) - real(nearest));
                    let mut tuned = weights;
                    let used = tuned.iter_mut().filter(|weight| **weight > 0.0);
                    used.zip(self.dual.weights(lane)).for_each(|(weight, new)| *weight = new);
                    self.trial.check_bound(sample, tuned, Some(beyond));
                }
            }
        }
    }

    /// Any slopes and multipliers must give a true bound at a sample that obeys the splits.
    fn check_obeyed_splits(&mut self, samples: &[&Sample], halves: &[Split]) {
        let (arguments, lanes) = (self.arguments(samples, halves), 0..3 * samples.len());
        self.dual.reset(&self.plan, true);
        for lane in lanes.clone() {
            let pairs = halves.iter().zip(&arguments[lane / 3]);
            let splits: Vec<_> = pairs.map(|(&half, &z)| obeyed(&mut self.rng, half, z)).collect();
            let slopes: Vec<_> = (0..self.plan.relaxed_count()).map(|_| self.rng.u8(..)).collect();
            self.obeyed_splits += splits.iter().filter(|split| split.multiplier != 0.0).count();
            self.dual.load(&self.plan, lane, &slopes, &splits);
            self.aim(lane, SUMS[lane % SUMS.len()]);
        }
        for steps in [0, SCHEDULE.steps] {
            self.dual.tune(&self.plan, lanes.len(), Schedule { steps, ..SCHEDULE }, || true);
            let bounds = self.dual.certify(&self.plan);
            for lane in lanes.clone() {
                self.check_lane(lane, SUMS[lane % SUMS.len()], bounds[lane], samples[lane / 3]);
            }
        }
    }
}

/// A split that holds all of `argument`: at the end of the lower `half`, or close around it.
fn obeyed(rng: &mut Rng, half: Split, argument: Interval) -> Split {
    let (lower, upper) = ((argument.lower as f32).next_down(), (argument.upper as f32).next_up());
    let at = half.range[1];
    let range = match rng.bool() {
        true if upper <= at => [f32::NEG_INFINITY, at],
        true if lower >= at => [at, f32::INFINITY],
        _ => [lower, upper],
    };
    let end = rng.usize(..2);
    let is_weighed = range[end].is_finite() && rng.bool();
    Split { range, multiplier: f32::from(is_weighed) * [-1.0, 1.0][end] * rng.f32(), ..half }
}
