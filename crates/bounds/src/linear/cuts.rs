//! Linear lower bounds on objectives over the box last propagated, and the slopes that give them.

use super::{LinearBounds, Relaxed};
use crate::kernels::{LANES, Rows};
use crate::network::Kind;
use crate::{Element, HUGE, Objective, TINY};

impl LinearBounds<'_> {
    /// Empties all [`LANES`] lanes.
    #[inline]
    pub fn clear_lanes(&mut self) {
        self.rows.reset(self.triangle.ranges.len());
    }

    /// Puts a sum of objectives into an empty lane. The weights are at most 1 in size.
    #[inline]
    pub fn load_lane<'o>(&mut self, lane: usize, sum: impl Iterator<Item = (f64, &'o Objective)>) {
        let forms = self.rows.forms.padded_mut().as_chunks_mut::<LANES>().0;
        let (mut magnitude, mut inherited, mut count) = (TINY, 0.0f64, 4);
        for (weight, objective) in sum {
            forms[0][lane] += weight * objective.constant;
            magnitude += (weight * objective.constant).abs();
            for &(Element { layer, index }, factor) in &objective.terms {
                let (layer, factor) = (&self.layers[layer as usize], weight * factor);
                for (lanes, coefficient) in forms.iter_mut().zip(layer.forms.column(index as usize))
                {
                    lanes[lane] += factor * coefficient;
                }
                magnitude += factor.abs() * layer.magnitudes.row(0)[index as usize];
                inherited = inherited.max(layer.error);
            }
            count += objective.terms.len() + 1;
        }
        let error = inherited + count as f64 * f64::EPSILON + self.substitution_error;
        self.row_slack[lane] = if magnitude <= HUGE { error * magnitude } else { f64::INFINITY };
    }

    /// Substitutes the first `lanes` lanes with the current lines.
    #[inline]
    pub fn substitute_lanes(&mut self, lanes: usize) {
        self.rows.substitute::<1>(
            self.network.isa,
            &self.triangle,
            self.triangle.ranges.len(),
            lanes,
        );
        if let Some(remainders) = &mut self.remainders {
            self.network.isa.vectorise(
                #[inline(always)]
                || remainders.settle(&self.rows.coefficients[0]),
            );
        }
    }

    /// Appends a constant and a coefficient for each free input: a linear function that is at or
    /// below the lane's exact value on the whole box. Returns false, having appended nothing, if
    /// substitution overflowed.
    #[inline]
    pub fn append_cut(&self, lane: usize, cut: &mut Vec<f64>) -> bool {
        let (totals, start) = (&self.rows.totals[0], cut.len());
        let is_finite = (totals.row(Rows::SUBSTITUTED)[lane] - self.row_slack[lane]).is_finite();
        if is_finite {
            cut.extend(self.rows.coefficients[0].column(lane).take(self.triangle.first));
            cut[start] += totals.row(Rows::INTERCEPTS)[lane] - self.row_slack[lane];
            if let Some(own) = self.remainders.as_ref().filter(|own| own.refunds[lane] > 0.0) {
                cut[start] = (cut[start] + own.refunds[lane]).next_down();
            }
        }
        is_finite
    }

    /// The coefficient that each relaxed neuron had in the lane when it was substituted.
    #[inline]
    pub fn sensitivities(&self, lane: usize) -> impl Iterator<Item = f64> + '_ {
        self.rows.coefficients[0].column(lane).skip(self.triangle.first).take(self.relaxed.len())
    }

    /// For each relaxed neuron, the share of its gap that the lane's cut has paid for.
    #[inline]
    pub fn paid_shares(&self, lane: usize) -> impl Iterator<Item = f64> + '_ {
        let share = self.remainders.as_ref().map_or(1.0, |own| own.shares_due[lane]);
        self.relaxed.iter().map(move |own| if own.is_joined { share } else { 1.0 })
    }

    /// About how much of the lane's cut was given up for rounding.
    #[inline]
    pub fn slack(&self, lane: usize) -> f64 {
        let neurons = self.sensitivities(lane).zip(&self.relaxed);
        neurons
            .fold(self.row_slack[lane], |sum, (factor, neuron)| sum + factor.abs() * neuron.slack)
    }

    /// Evaluates the network at a point of the free inputs, for [`Self::value`] and
    /// [`Self::fit_lines`]. The results are rounded, and prove nothing.
    pub fn evaluate(&mut self, point: &[f64]) {
        let Self { network, values, triangle, relaxed, layers, .. } = self;
        values.resize(triangle.ranges.len(), 0.0);
        values[0] = 1.0;
        values[1..triangle.first].copy_from_slice(point);
        network.isa.vectorise(
            #[inline(always)]
            || {
                triangle.evaluate(values, |number, argument, known| {
                    let Relaxed { neuron, function, twin, .. } = relaxed[number];
                    relaxed[number].argument = argument;
                    match (function, &network.layers[neuron.layer as usize].kind) {
                        (Some(function), _) => {
                            match twin.map(|twin| relaxed[twin.relaxed].argument) {
                                Some(base) => {
                                    function.value(base + argument) - function.value(base)
                                }
                                None => function.value(argument),
                            }
                        }
                        (None, Kind::Product { factors, pairs }) => {
                            let forms = factors
                                .iter()
                                .zip(pairs[neuron.index as usize])
                                .map(|(&layer, index)| layers[layer].forms.column(index as usize));
                            forms
                                .map(|form| form.zip(known).map(|(a, b)| a * b).sum::<f64>())
                                .product()
                        }
                        (None, _) => argument,
                    }
                });
                for layer in layers.iter_mut().filter(|layer| !layer.values.is_empty()) {
                    layer.values.fill(0.0);
                    for (column, value) in values.iter().enumerate().take(layer.forms.rows()) {
                        let pairs = layer.values.iter_mut().zip(layer.forms.row(column));
                        pairs.for_each(|(sum, coefficient)| *sum += value * coefficient);
                    }
                }
            },
        );
    }

    /// An objective's value at the point last evaluated.
    #[inline]
    pub fn value(&self, objective: &Objective) -> f64 {
        objective.terms.iter().fold(
            objective.constant,
            |sum, &(Element { layer, index }, factor)| {
                sum + factor * self.layers[layer as usize].values[index as usize]
            },
        )
    }

    /// Chooses the lines that are closest at the point last evaluated.
    pub fn fit_lines(&mut self) {
        for (neuron, lines) in self.relaxed.iter().zip(&mut self.triangle.lines) {
            *lines = neuron.lines(Some(neuron.argument), self.substitution_error);
        }
    }
}
