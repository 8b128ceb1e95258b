//! The one backward pass that counts: in `f64`, with rounding-safe lines and all rounding paid.
//!
//! Beside each lane's sum goes its *size*, the sum of the absolute values of all that went into
//! it. A coefficient is charged the magnitude of the neuron that it multiplies, which also covers
//! the products with that neuron's weights.

use nnprove_core::{Activation, Interval, Line};

use super::dual::{Detail, Dual, NO_DETAIL};
use super::factors::{factor_details, split_factors};
use super::plan::{Curved, Product};
use super::{Lanes, Plan, Stage};
use crate::kernels::BATCH;
use crate::{Element, HUGE, TINY};

struct Sums {
    total: Lanes<f64>,
    size: Lanes<f64>,
}

#[inline(always)]
fn pick(coefficient: f64, below: f64, above: f64) -> f64 {
    if coefficient >= 0.0 { below } else { above }
}

impl Dual {
    /// For each lane, a number at or below its objective wherever its splits hold in the box.
    pub fn certify(&mut self, plan: &Plan) -> [f64; BATCH] {
        let Self { precise, relaxations, details, detail_of, probes, .. } = self;
        let mut sums = Sums { total: [0.0; BATCH], size: [TINY; BATCH] };
        precise.reset(plan.row_count as usize);
        for goal in &self.goals {
            sums.total[goal.lane] += goal.weight * goal.constant;
            sums.size[goal.lane] += (goal.weight * goal.constant).abs();
            for &(row, factor) in &self.terms[goal.terms.clone()] {
                precise.lanes_mut()[row as usize][goal.lane] += goal.weight * factor;
                sums.size[goal.lane] +=
                    (goal.weight * factor).abs() * plan.seed_magnitudes[row as usize];
            }
        }
        for (probe, factor) in probes.iter().filter_map(|own| Some((own, own.factor(plan)?))) {
            precise.lanes_mut()[factor.row as usize][probe.lane] += f64::from(probe.weight);
            sums.size[probe.lane] += f64::from(probe.weight.abs()) * factor.range.magnitude();
        }
        // Where the split holds, `multiplier * (factor - end)` is at most zero.
        for (factor, at) in split_factors(plan, detail_of) {
            for (k, c) in precise.lanes_mut()[factor.row as usize].iter_mut().enumerate() {
                let multiplier = f64::from(details[at].multiplier.value[k]);
                let offset = multiplier * f64::from(details[at].weighed_end(k));
                *c += multiplier;
                sums.total[k] -= offset;
                sums.size[k] += multiplier.abs() * factor.range.magnitude() + offset.abs();
            }
        }
        let mut extent = [0.0; BATCH];
        plan.network.isa.vectorise(
            #[inline(always)]
            || {
                for stage in &plan.stages {
                    let rows = precise.lanes_mut();
                    match stage {
                        Stage::Inlined(run) => {
                            for neuron in &plan.inlined[run.clone()] {
                                let row = &rows[neuron.row as usize];
                                for (k, c) in row.iter().enumerate() {
                                    sums.total[k] += c * neuron.bias;
                                    sums.size[k] += c.abs() * neuron.magnitude;
                                }
                            }
                        }
                        Stage::Curved(run) => {
                            for position in run.clone() {
                                let neuron = &plan.curved[position];
                                let (row, [below, above]) =
                                    (&mut rows[neuron.row as usize], neuron.lines);
                                let Some(state) = relaxations.get(position) else {
                                    sums.substitute(
                                        neuron,
                                        row,
                                        #[inline(always)]
                                        |_| [below, above],
                                    );
                                    continue;
                                };
                                let tuned =
                                    |k: usize| Line { slope: state.slope.value[k].into(), ..below };
                                match detail_of[position] {
                                    NO_DETAIL => sums.substitute(
                                        neuron,
                                        row,
                                        #[inline(always)]
                                        |k| [tuned(k), above],
                                    ),
                                    found => sums.substitute_in_detail(
                                        neuron,
                                        &details[found as usize],
                                        row,
                                        tuned,
                                    ),
                                }
                            }
                            for probe in probes.iter().filter(|own| run.contains(&own.neuron)) {
                                let (neuron, weight) =
                                    (&plan.curved[probe.neuron], f64::from(probe.weight));
                                rows[neuron.row as usize][probe.lane] += weight;
                                sums.total[probe.lane] += weight * neuron.bias;
                                sums.size[probe.lane] += weight.abs() * neuron.magnitude;
                            }
                        }
                        Stage::Products(run) => {
                            for position in run.clone() {
                                let state = relaxations.get(plan.curved.len() + position);
                                let mixes = state.map_or(&[0.5; BATCH], |state| &state.slope.value);
                                let product = &plan.products[position];
                                let splits = factor_details(plan, product, details, detail_of);
                                sums.substitute_product(product, splits, mixes, rows);
                            }
                        }
                        Stage::FixedCurved(run) => {
                            for neuron in &plan.fixed_curved[run.clone()] {
                                let row = &mut rows[neuron.row as usize];
                                sums.substitute(
                                    neuron,
                                    row,
                                    #[inline(always)]
                                    |_| neuron.lines,
                                );
                            }
                        }
                        Stage::FixedProducts(run) => {
                            for product in &plan.fixed_products[run.clone()] {
                                sums.substitute_product(product, [None; 2], &[0.5; BATCH], rows);
                            }
                        }
                        Stage::Blocks(..) | Stage::Links(_) => plan.carry(stage, 0, precise),
                    }
                }
                for leaf in &plan.leaves {
                    let magnitude = if leaf.range.magnitude() <= HUGE {
                        leaf.range.magnitude()
                    } else {
                        f64::NAN
                    };
                    for (k, &c) in precise.lanes_mut()[leaf.row as usize].iter().enumerate() {
                        extent[k] += c * pick(c, leaf.range.lower, leaf.range.upper);
                        sums.size[k] += c.abs() * magnitude;
                    }
                }
            },
        );
        let error = plan.network.substitution_error
            + (3 * self.terms.len() + 2 * (self.details.len() + self.probes.len())) as f64
                * f64::EPSILON;
        self.cut_constants = std::array::from_fn(|k| sums.total[k] - error * sums.size[k]);
        std::array::from_fn(|k| {
            Some(self.cut_constants[k] + extent[k])
                .filter(|b| b.is_finite())
                .unwrap_or(f64::NEG_INFINITY)
        })
    }

    /// Appends the linear function of the plan's leaves, constant first, whose least value a lane's
    /// finite bound is. It is at or below the lane's objective too.
    pub fn append_cut(&self, plan: &Plan, lane: usize, cut: &mut Vec<f64>) {
        cut.push(self.cut_constants[lane]);
        cut.extend(plan.leaves.iter().map(|leaf| self.precise.row(leaf.row as usize)[lane]));
    }

    /// The slopes below and above with which [`Self::certify`] took each curved neuron in a lane. It
    /// must have been reset as tunable.
    pub fn neuron_slopes<'s>(
        &'s self,
        plan: &'s Plan,
        lane: usize,
    ) -> impl Iterator<Item = (Element, [f64; 2])> + 's {
        plan.curved.iter().zip(&self.relaxations).zip(&self.detail_of).map(
            move |((neuron, state), &at)| {
                let tuned = Line { slope: state.slope.value[lane].into(), ..neuron.lines[0] };
                let lines = match self.details.get(at as usize) {
                    Some(detail) if neuron.function == Activation::Relu => {
                        [tuned, detail.relu_above(neuron, lane)]
                    }
                    Some(detail) => detail.lines(neuron, lane),
                    None => [tuned, neuron.lines[1]],
                };
                (neuron.element, lines.map(|line| line.slope))
            },
        )
    }

    /// The same for each factor of each product.
    pub fn factor_slopes<'s>(
        &'s self,
        plan: &'s Plan,
        lane: usize,
    ) -> impl Iterator<Item = (Element, [[f64; 2]; 2])> + 's {
        plan.products.iter().zip(&self.relaxations[plan.curved.len()..]).map(
            move |(product, state)| {
                let splits = factor_details(plan, product, &self.details, &self.detail_of);
                let [x, y] = [0, 1].map(|side| product.range_within(side, splits[side], lane));
                let mix = f64::from(state.slope.value[lane]);
                let between = |a: f64, b: f64| (1.0 - mix) * a + mix * b;
                (
                    product.element,
                    [
                        [between(y.lower, y.upper), between(y.upper, y.lower)],
                        [between(x.lower, x.upper); 2],
                    ],
                )
            },
        )
    }
}

impl Product {
    #[inline(always)]
    fn range_within(&self, side: usize, split: Option<&Detail>, lane: usize) -> Interval {
        let ends = |own: &Detail| Interval::new(own.ends[0][lane].into(), own.ends[1][lane].into());
        split.map_or(self.ranges[side], |own| self.ranges[side].intersect(ends(own)))
    }
}

impl Detail {
    #[inline(always)]
    fn relu_above(&self, neuron: &Curved, lane: usize) -> Line {
        let ends = [self.ends[0][lane], self.ends[1][lane]];
        match ends {
            [lower, _] if lower >= 0.0 => Line { slope: 1.0, intercept: 0.0 },
            [_, upper] if upper <= 0.0 => Line::default(),
            [f32::NEG_INFINITY, f32::INFINITY] => neuron.lines[1],
            _ => neuron.lines_within(ends, None)[1],
        }
    }
}

impl Sums {
    #[inline(always)]
    fn substitute(
        &mut self,
        neuron: &Curved,
        row: &mut Lanes<f64>,
        lines: impl Fn(usize) -> [Line; 2],
    ) {
        for (k, c) in row.iter_mut().enumerate() {
            let [below, above] = lines(k);
            let offset = *c * pick(*c, below.intercept, above.intercept);
            *c *= pick(*c, below.slope, above.slope);
            self.total[k] += offset + *c * neuron.bias;
            self.size[k] += offset.abs() + c.abs() * neuron.magnitude;
        }
    }

    /// `tuned` gives a ReLU's line below, which holds on the whole line for any slope from 0 to 1.
    #[inline(always)]
    fn substitute_in_detail(
        &mut self,
        neuron: &Curved,
        detail: &Detail,
        row: &mut Lanes<f64>,
        tuned: impl Fn(usize) -> Line,
    ) {
        if neuron.function == Activation::Relu {
            self.substitute(
                neuron,
                row,
                #[inline(always)]
                |k| [tuned(k), detail.relu_above(neuron, k)],
            );
        } else {
            let coefficients = *row;
            self.substitute(neuron, row, |k| {
                if coefficients[k] == 0.0 { neuron.lines } else { detail.lines(neuron, k) }
            });
        }
        // Where the split holds, `multiplier * (argument - end)` is at most zero.
        for (k, c) in row.iter_mut().enumerate() {
            let multiplier = f64::from(detail.multiplier.value[k]);
            let offset = multiplier * f64::from(detail.weighed_end(k));
            *c += multiplier;
            self.total[k] += multiplier * neuron.bias - offset;
            self.size[k] += multiplier.abs() * neuron.magnitude + offset.abs();
        }
    }

    /// A mix from 0 to 1 of the two McCormick planes on the coefficient's side.
    #[inline(always)]
    fn substitute_product(
        &mut self,
        product: &Product,
        splits: [Option<&Detail>; 2],
        mixes: &Lanes,
        rows: &mut [Lanes<f64>],
    ) {
        match splits {
            [None, None] => self.substitute_planes(
                product,
                #[inline(always)]
                |side, _| product.ranges[side],
                mixes,
                rows,
            ),
            _ => self.substitute_planes(
                product,
                #[inline(always)]
                |side, k| product.range_within(side, splits[side], k),
                mixes,
                rows,
            ),
        }
    }

    /// `range` gives that of a factor in a lane.
    #[inline(always)]
    fn substitute_planes(
        &mut self,
        product: &Product,
        range: impl Fn(usize, usize) -> Interval,
        mixes: &Lanes,
        rows: &mut [Lanes<f64>],
    ) {
        let coefficients = rows[product.row as usize];
        let magnitude = |range: Interval| {
            if range.magnitude() <= HUGE { range.magnitude() + TINY } else { f64::NAN }
        };
        let size = 4.0 * magnitude(product.ranges[0]) * magnitude(product.ranges[1]) + TINY;
        let (mut left, mut right) =
            (rows[product.factors[0] as usize], rows[product.factors[1] as usize]);
        for (k, &c) in coefficients.iter().enumerate() {
            let (x, y) = (range(0, k), range(1, k));
            let (mix, y0, y1) =
                (f64::from(mixes[k]), pick(c, y.lower, y.upper), pick(c, y.upper, y.lower));
            left[k] += c * ((1.0 - mix) * y0 + mix * y1);
            right[k] += c * ((1.0 - mix) * x.lower + mix * x.upper);
            self.total[k] -= c * ((1.0 - mix) * (x.lower * y0) + mix * (x.upper * y1));
            self.size[k] += c.abs() * size;
        }
        (rows[product.factors[0] as usize], rows[product.factors[1] as usize]) = (left, right);
    }
}
