//! Gradient ascent on a batch's parameters, in `f32`. Nothing here needs to be exact.
//!
//! A backward pass gives the bound. A forward pass through the same lines, from the corner where
//! the bound is attained, gives every gradient.

use nnprove_core::{Activation, Line};

use super::dual::{Detail, Dual, NO_DETAIL, Relaxation, Tuned};
use super::factors::{factor_details, factor_ends, split_factors};
use super::plan::Product;
use super::{Lanes, Plan, Stage};
use crate::kernels::BATCH;

/// Lines other than a ReLU's are fitted again after this many steps.
const REFIT_EVERY: usize = 4;

/// How to tune.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// The most gradient steps.
    pub steps: usize,
    /// The sizes of the first step and of the last.
    pub rates: [f32; 2],
    /// Whether a lane is done once its bound is above zero.
    pub stops_above_zero: bool,
}

/// One neuron in one lane, given other lines for one backward pass.
#[derive(Clone, Copy, Debug)]
pub(super) struct Trial {
    pub neuron: usize,
    pub lane: usize,
    pub lines: [Line; 2],
}

/// One step of Adam, for each lane.
struct Step {
    rates: Lanes,
    /// The weights of the newest gradient in its running mean and mean square.
    fresh: [f32; 2],
}

impl Step {
    #[inline(always)]
    fn change(&self, tuned: &mut Tuned, lane: usize, gradient: f32) -> f32 {
        tuned.mean[lane] += self.fresh[0] * (gradient - tuned.mean[lane]);
        tuned.square[lane] += self.fresh[1] * (gradient * gradient - tuned.square[lane]);
        self.rates[lane] * tuned.mean[lane] / (tuned.square[lane] + 1e-30).sqrt()
    }
}

/// Like `clamp`, but it vectorises well and turns a NaN into `lower`.
#[inline(always)]
pub(super) fn within(value: f32, lower: f32, upper: f32) -> f32 {
    let raised = if value > lower { value } else { lower };
    if raised < upper { raised } else { upper }
}

#[inline(always)]
pub(super) fn pick(coefficient: f32, below: f32, above: f32) -> f32 {
    if coefficient >= 0.0 { below } else { above }
}

impl Dual {
    /// The bounds of the last backward pass in `f32`. They prove nothing.
    pub fn estimates(&self) -> &[f32; BATCH] {
        &self.estimates
    }

    /// Improves the first `lanes` lanes. Returns the number of passes made.
    pub fn tune(
        &mut self,
        plan: &Plan,
        lanes: usize,
        schedule: Schedule,
        mut goes_on: impl FnMut() -> bool,
    ) -> u64 {
        let Schedule { steps, rates: [first, last], stops_above_zero } = schedule;
        self.corners.resize(plan.leaves.len(), [0.0; BATCH]);
        self.factor_means.resize(plan.factors.len(), [0.0; BATCH]);
        let mut rate = first;
        for count in 0.. {
            self.backward(plan, &[]);
            let is_done = |lane| lane >= lanes || stops_above_zero && self.estimates[lane] > 0.0;
            if count == steps || (0..BATCH).all(is_done) || count > 0 && !goes_on() {
                return 2 * count as u64 + 1;
            }
            let rates: Lanes = std::array::from_fn(|lane| if is_done(lane) { 0.0 } else { rate });
            let uniform = 1.0 / (count + 1) as f32;
            self.forward(
                plan,
                &Step { rates, fresh: [uniform.max(0.6), uniform.max(0.05)] },
                uniform.max(0.2),
            );
            self.reweigh_goals(&rates);
            self.reweigh_probes(&rates);
            if count % REFIT_EVERY == 0 && count + 1 < steps.max(2) {
                self.refit(plan, &rates, count == 0);
            }
            rate *= (last / first).powf(1.0 / steps as f32);
        }
        unreachable!("the steps are limited")
    }

    /// Sets the estimates. `trials` are in the order of their neurons.
    pub(super) fn backward(&mut self, plan: &Plan, mut trials: &[Trial]) {
        let Self { rough, relaxations, details, detail_of, probes, .. } = self;
        let (mut total, mut loss) = ([0f32; BATCH], [0f32; BATCH]);
        rough.reset(plan.row_count as usize);
        for goal in &self.goals {
            total[goal.lane] += (goal.weight * goal.constant) as f32;
            for &(row, factor) in &self.terms[goal.terms.clone()] {
                rough.lanes_mut()[row as usize][goal.lane] += (goal.weight * factor) as f32;
            }
        }
        for (probe, factor) in probes.iter().filter_map(|own| Some((own, own.factor(plan)?))) {
            rough.lanes_mut()[factor.row as usize][probe.lane] += probe.weight;
        }
        for (factor, at) in split_factors(plan, detail_of) {
            for (k, c) in rough.lanes_mut()[factor.row as usize].iter_mut().enumerate() {
                *c += details[at].multiplier.value[k];
                total[k] -= details[at].multiplier.value[k] * details[at].weighed_end(k);
            }
        }
        plan.network.isa.vectorise(
            #[inline(always)]
            || {
                for stage in &plan.stages {
                    let rows = rough.lanes_mut();
                    match stage {
                        Stage::Inlined(run) => {
                            for neuron in &plan.inlined[run.clone()] {
                                let (row, bias) = (&rows[neuron.row as usize], neuron.bias as f32);
                                for k in 0..BATCH {
                                    total[k] += row[k] * bias;
                                }
                            }
                        }
                        Stage::Curved(run) => {
                            for position in run.clone() {
                                let (neuron, state) =
                                    (&plan.curved[position], &mut relaxations[position]);
                                let (row, bias) =
                                    (&mut rows[neuron.row as usize], neuron.bias as f32);
                                state.coefficient = *row;
                                let mut own = [0f32; BATCH];
                                if detail_of[position] == NO_DETAIL {
                                    let Line { slope, intercept } = neuron.lines[1];
                                    for k in 0..BATCH {
                                        own[k] = row[k] * pick(row[k], 0.0, intercept as f32);
                                        row[k] *= pick(row[k], state.slope.value[k], slope as f32);
                                    }
                                } else {
                                    details[detail_of[position] as usize]
                                        .substitute(state, row, &mut own);
                                }
                                while let [Trial { neuron, lane, lines }, rest @ ..] = trials
                                    && *neuron == position
                                {
                                    let c = state.coefficient[*lane];
                                    let line = lines[usize::from(c < 0.0)];
                                    (row[*lane], own[*lane]) =
                                        (c * line.slope as f32, c * line.intercept as f32);
                                    trials = rest;
                                }
                                for k in 0..BATCH {
                                    total[k] += own[k] + row[k] * bias;
                                }
                            }
                            for probe in probes.iter().filter(|own| run.contains(&own.neuron)) {
                                let neuron = &plan.curved[probe.neuron];
                                rows[neuron.row as usize][probe.lane] += probe.weight;
                                total[probe.lane] += probe.weight * neuron.bias as f32;
                            }
                        }
                        Stage::Products(run) => {
                            for position in run.clone() {
                                let state = &mut relaxations[plan.curved.len() + position];
                                let product = &plan.products[position];
                                let ends = factor_ends(
                                    product,
                                    factor_details(plan, product, details, detail_of),
                                );
                                substitute_product(product, &ends, state, rows, &mut total);
                            }
                        }
                        Stage::FixedCurved(run) => {
                            for neuron in &plan.fixed_curved[run.clone()] {
                                neuron.substitute_fixed(rows, &mut total, &mut loss);
                            }
                        }
                        Stage::FixedProducts(run) => {
                            for product in &plan.fixed_products[run.clone()] {
                                product.substitute_fixed(rows, &mut total, &mut loss);
                            }
                        }
                        Stage::Blocks(..) | Stage::Links(_) => plan.carry(stage, 0, rough),
                    }
                }
                for leaf in &plan.leaves {
                    let (row, ends) = (
                        &rough.lanes_mut()[leaf.row as usize],
                        [leaf.range.lower as f32, leaf.range.upper as f32],
                    );
                    for k in 0..BATCH {
                        total[k] += row[k] * pick(row[k], ends[0], ends[1]);
                    }
                }
            },
        );
        (self.estimates, self.fixed_losses) = (total, loss);
    }

    /// Follows the last backward pass, and moves every parameter along its gradient.
    fn forward(&mut self, plan: &Plan, step: &Step, fresh: f32) {
        let Self { rough, relaxations, details, detail_of, corners, factor_means, probes, .. } =
            self;
        plan.network.isa.vectorise(
            #[inline(always)]
            || {
                let rows = rough.lanes_mut();
                for (leaf, corner) in plan.leaves.iter().zip(corners) {
                    let (row, ends) = (
                        &mut rows[leaf.row as usize],
                        [leaf.range.lower as f32, leaf.range.upper as f32],
                    );
                    for k in 0..BATCH {
                        row[k] = pick(row[k], ends[0], ends[1]);
                        corner[k] = (1.0 - fresh) * corner[k] + fresh * row[k];
                    }
                }
                for neuron in &plan.inlined {
                    rows[neuron.row as usize] = [neuron.bias as f32; BATCH];
                }
                for neuron in plan.curved.iter().chain(&plan.fixed_curved) {
                    rows[neuron.row as usize] = [neuron.bias as f32; BATCH];
                }
                for stage in plan.stages.iter().rev() {
                    let rows = rough.lanes_mut();
                    match stage {
                        Stage::Inlined(_) => {}
                        Stage::Curved(run) => {
                            for probe in probes.iter_mut().filter(|own| run.contains(&own.neuron)) {
                                let row = plan.curved[probe.neuron].row;
                                probe.argument = rows[row as usize][probe.lane];
                            }
                            for position in run.clone() {
                                let (neuron, state) =
                                    (&plan.curved[position], &mut relaxations[position]);
                                let row = &mut rows[neuron.row as usize];
                                let z = *row;
                                for k in 0..BATCH {
                                    state.argument[k] += fresh * (z[k] - state.argument[k]);
                                }
                                if detail_of[position] == NO_DETAIL {
                                    let Line { slope, intercept } = neuron.lines[1];
                                    for k in 0..BATCH {
                                        let above = slope as f32 * z[k] + intercept as f32;
                                        row[k] = pick(
                                            state.coefficient[k],
                                            state.slope.value[k] * z[k],
                                            above,
                                        );
                                    }
                                } else {
                                    details[detail_of[position] as usize].advance(state, row, step);
                                }
                                if neuron.function == Activation::Relu {
                                    for (k, z) in z.into_iter().enumerate() {
                                        let c = state.coefficient[k];
                                        let change =
                                            step.change(&mut state.slope, k, pick(c, c * z, 0.0));
                                        state.slope.value[k] =
                                            within(state.slope.value[k] + change, 0.0, 1.0);
                                    }
                                }
                            }
                        }
                        Stage::Products(run) => {
                            for position in run.clone() {
                                let state = &mut relaxations[plan.curved.len() + position];
                                let product = &plan.products[position];
                                let ends = factor_ends(
                                    product,
                                    factor_details(plan, product, details, detail_of),
                                );
                                advance_product(product, &ends, state, rows, step);
                            }
                        }
                        Stage::FixedCurved(run) => {
                            for neuron in &plan.fixed_curved[run.clone()] {
                                neuron.advance_fixed(rows);
                            }
                        }
                        Stage::FixedProducts(run) => {
                            for product in &plan.fixed_products[run.clone()] {
                                product.advance_fixed(rows);
                            }
                        }
                        Stage::Blocks(..) | Stage::Links(_) => plan.carry(stage, 1, rough),
                    }
                }
                let rows = rough.lanes_mut();
                for (factor, mean) in plan.factors.iter().zip(factor_means) {
                    for k in 0..BATCH {
                        mean[k] += fresh * (rows[factor.row as usize][k] - mean[k]);
                    }
                }
                for probe in probes {
                    if let Some(factor) = probe.factor(plan) {
                        probe.argument = rows[factor.row as usize][probe.lane];
                    }
                }
                for (factor, at) in split_factors(plan, detail_of) {
                    details[at].move_multipliers(&rows[factor.row as usize], step);
                }
            },
        );
    }

    /// Shifts each lane's weight towards the objectives that are highest where the sum is least.
    fn reweigh_goals(&mut self, rates: &Lanes) {
        let rows = self.rough.lanes_mut();
        for goals in
            self.goals.chunk_by_mut(|a, b| a.lane == b.lane).filter(|goals| goals.len() > 1)
        {
            for goal in goals.iter_mut() {
                let terms = self.terms[goal.terms.clone()].iter();
                goal.value = terms.fold(goal.constant, |sum, t| {
                    sum + t.1 * f64::from(rows[t.0 as usize][goal.lane])
                });
            }
            let mean: f64 = goals.iter().map(|goal| goal.weight * goal.value).sum();
            let spread = goals
                .iter()
                .map(|goal| goal.weight.sqrt() * (goal.value - mean).abs())
                .fold(0.0, f64::max);
            let rate = 2.0 * f64::from(rates[goals[0].lane]);
            if spread.is_normal() && mean.is_finite() && rate > 0.0 {
                let factor = |value: f64| (rate * ((value - mean) / spread).clamp(-4.0, 4.0)).exp();
                goals
                    .iter_mut()
                    .for_each(|goal| goal.weight = (goal.weight * factor(goal.value)).max(1e-6));
                let total: f64 = goals.iter().map(|goal| goal.weight).sum();
                goals.iter_mut().for_each(|goal| goal.weight /= total);
            }
        }
    }

    /// Moves the point at which each smooth neuron's lines are fitted towards its argument.
    fn refit(&mut self, plan: &Plan, rates: &Lanes, is_first: bool) {
        for (position, neuron) in
            plan.curved.iter().enumerate().filter(|n| n.1.function != Activation::Relu)
        {
            for lane in (0..BATCH).filter(|&lane| rates[lane] > 0.0) {
                let (state, detail) = (
                    &self.relaxations[position],
                    &mut self.details[self.detail_of[position] as usize],
                );
                if state.coefficient[lane] == 0.0 {
                    continue;
                }
                let range = neuron.range_within([detail.ends[0][lane], detail.ends[1][lane]]);
                let target = within(state.argument[lane], range.lower as f32, range.upper as f32);
                let from = if detail.near[lane].is_nan() {
                    range.middle() as f32
                } else {
                    detail.near[lane]
                };
                detail.near[lane] = from + (target - from) * if is_first { 0.5 } else { 0.7 };
                self.fit(plan, position, lane);
            }
        }
    }
}

impl Detail {
    /// The end of the range that a multiplier weighs, or zero where there is none.
    #[inline(always)]
    pub fn weighed_end(&self, k: usize) -> f32 {
        let multiplier = self.multiplier.value[k];
        if multiplier == 0.0 { 0.0 } else { pick(multiplier, self.ends[1][k], self.ends[0][k]) }
    }

    #[inline(always)]
    fn substitute(&self, state: &Relaxation, row: &mut Lanes, own: &mut Lanes) {
        for k in 0..BATCH {
            let (c, multiplier) = (row[k], self.multiplier.value[k]);
            own[k] = c * pick(c, self.below_intercept[k], self.above_intercept[k])
                - multiplier * self.weighed_end(k);
            row[k] = c * pick(c, state.slope.value[k], self.above_slope[k]) + multiplier;
        }
    }

    #[inline(always)]
    fn advance(&mut self, state: &Relaxation, row: &mut Lanes, step: &Step) {
        self.move_multipliers(row, step);
        for k in 0..BATCH {
            let below = state.slope.value[k] * row[k] + self.below_intercept[k];
            let above = self.above_slope[k] * row[k] + self.above_intercept[k];
            row[k] = pick(state.coefficient[k], below, above);
        }
    }

    #[inline(always)]
    fn move_multipliers(&mut self, arguments: &Lanes, step: &Step) {
        for k in 0..BATCH {
            let (z, multiplier, [lower, upper]) =
                (arguments[k], self.multiplier.value[k], [self.ends[0][k], self.ends[1][k]]);
            let end = if multiplier == 0.0 { within(z, lower, upper) } else { self.weighed_end(k) };
            let scale = self.scale[k] + 0.5 * multiplier.abs();
            let moved = multiplier + scale * step.change(&mut self.multiplier, k, z - end);
            let least = if lower > f32::NEG_INFINITY { -1e30 } else { 0.0 };
            self.multiplier.value[k] =
                within(moved, least, if upper < f32::INFINITY { 1e30 } else { 0.0 });
        }
    }
}

/// The corners at which a product's two planes touch it: those below it, or with `c < 0` above.
#[inline(always)]
fn product_corners([x, y]: &[[Lanes; 2]; 2], k: usize, c: f32) -> [[f32; 2]; 2] {
    [[x[0][k], pick(c, y[0][k], y[1][k])], [x[1][k], pick(c, y[1][k], y[0][k])]]
}

#[inline(always)]
fn substitute_product(
    product: &Product,
    ends: &[[Lanes; 2]; 2],
    state: &mut Relaxation,
    rows: &mut [Lanes],
    total: &mut Lanes,
) {
    state.coefficient = rows[product.row as usize];
    let (mut left, mut right) =
        (rows[product.factors[0] as usize], rows[product.factors[1] as usize]);
    for k in 0..BATCH {
        let (c, mix) = (state.coefficient[k], state.slope.value[k]);
        let ([[x0, y0], [x1, y1]], [c0, c1]) =
            (product_corners(ends, k, c), [c - c * mix, c * mix]);
        left[k] += c0 * y0 + c1 * y1;
        right[k] += c0 * x0 + c1 * x1;
        total[k] -= c0 * x0 * y0 + c1 * x1 * y1;
    }
    (rows[product.factors[0] as usize], rows[product.factors[1] as usize]) = (left, right);
}

#[inline(always)]
fn advance_product(
    product: &Product,
    ends: &[[Lanes; 2]; 2],
    state: &mut Relaxation,
    rows: &mut [Lanes],
    step: &Step,
) {
    let (x, y) = (rows[product.factors[0] as usize], rows[product.factors[1] as usize]);
    let row = &mut rows[product.row as usize];
    for k in 0..BATCH {
        let (c, mix) = (state.coefficient[k], state.slope.value[k]);
        let [[x0, y0], [x1, y1]] = product_corners(ends, k, c);
        let (first, second) = (y0 * x[k] + x0 * (y[k] - y0), y1 * x[k] + x1 * (y[k] - y1));
        row[k] = first + mix * (second - first);
        state.slope.value[k] =
            within(mix + step.change(&mut state.slope, k, c * (second - first)), 0.0, 1.0);
    }
}
