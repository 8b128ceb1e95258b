//! Values and gradients at a batch of points, in `f32`. They guide the attack and prove nothing.

use crate::kernels::Matrix;
use crate::network::LinearMap;
use crate::{Element, Network, Objective};

/// A network's weights in `f32`, both ways round.
#[derive(Debug)]
pub struct PointNetwork<'a> {
    network: &'a Network,
    /// For each layer and each of its terms, the map and its transpose.
    maps: Vec<Vec<[LinearMap<f32>; 2]>>,
    biases: Vec<Vec<f32>>,
}

impl<'a> PointNetwork<'a> {
    /// Converts the weights.
    pub fn new(network: &'a Network) -> Self {
        let layers = network.layers.iter();
        let maps =
            layers.clone().map(|layer| layer.terms.iter().map(|t| t.map.narrowed()).collect());
        let biases = layers.map(|layer| layer.bias.iter().map(|&bias| bias as f32).collect());
        Self { network, maps: maps.collect(), biases: biases.collect() }
    }

    /// The network that the weights come from.
    pub fn network(&self) -> &'a Network {
        self.network
    }
}

/// The workspace for one batch. Each matrix has a row for each point.
#[derive(Debug)]
pub struct PointBatch<'a> {
    weights: &'a PointNetwork<'a>,
    outputs: Vec<Matrix<f32>>,
    derivatives: Vec<Matrix<f32>>,
    gradients: Vec<Matrix<f32>>,
    /// For each layer, the neurons that are not zero at every point.
    non_zero: Vec<Vec<u32>>,
    any_bits: Vec<u32>,
}

impl<'a> PointBatch<'a> {
    /// Allocates the workspace for `count` points.
    pub fn new(weights: &'a PointNetwork<'a>, count: usize) -> Self {
        let layers = &weights.network.layers;
        let matrices = || layers.iter().map(|layer| Matrix::zeros(count, layer.size())).collect();
        let (non_zero, any_bits) = (vec![Vec::new(); layers.len()], Vec::new());
        let (outputs, derivatives, gradients) = (matrices(), matrices(), matrices());
        Self { weights, outputs, derivatives, gradients, non_zero, any_bits }
    }

    /// The inputs of one point.
    #[inline]
    pub fn point(&self, point: usize) -> &[f32] {
        self.outputs[0].row(point)
    }

    /// The inputs of one point, to be set before [`Self::forward`].
    #[inline]
    pub fn point_mut(&mut self, point: usize) -> &mut [f32] {
        self.outputs[0].row_mut(point)
    }

    /// Evaluates all points. [`Self::backward`] may follow only `with_derivatives`.
    pub fn forward(&mut self, with_derivatives: bool) {
        let (network, isa) = (self.weights.network, self.weights.network.isa);
        for (number, layer) in network.layers.iter().enumerate() {
            let (earlier, rest) = self.outputs.split_at_mut(number);
            let outputs = &mut rest[0];
            for point in 0..if number == 0 { 0 } else { outputs.rows() } {
                outputs.row_mut(point).copy_from_slice(&self.weights.biases[number]);
            }
            for (term, [map, _]) in layer.terms.iter().zip(&self.weights.maps[number]) {
                map.accumulate(isa, &earlier[term.from], &self.non_zero[term.from], outputs);
            }
            isa.vectorise(
                #[inline(always)]
                || {
                    if let Some(function) = layer.activation {
                        if with_derivatives {
                            let cells = self.derivatives[number].padded_mut().iter_mut();
                            for (cell, &z) in cells.zip(outputs.padded()) {
                                *cell = function.derivative(z.into()) as f32;
                            }
                        }
                        for z in outputs.padded_mut() {
                            *z = function.value((*z).into()) as f32;
                        }
                    }
                    list_non_zero(outputs, &mut self.any_bits, &mut self.non_zero[number]);
                },
            );
            if with_derivatives {
                self.gradients[number].padded_mut().fill(0.0);
            }
        }
    }

    /// The objective's value at one point.
    #[inline]
    pub fn value(&self, point: usize, objective: &Objective) -> f64 {
        objective.terms.iter().fold(
            objective.constant,
            |sum, &(Element { layer, index }, factor)| {
                sum + factor * f64::from(self.outputs[layer as usize].row(point)[index as usize])
            },
        )
    }

    /// Adds `weight` times the objective to the function whose gradient one point will get.
    #[inline]
    pub fn seed(&mut self, point: usize, objective: &Objective, weight: f64) {
        for &(Element { layer, index }, factor) in &objective.terms {
            self.gradients[layer as usize].row_mut(point)[index as usize] +=
                (weight * factor) as f32;
        }
    }

    /// Carries the seeds back to the inputs.
    pub fn backward(&mut self) {
        let (network, isa) = (self.weights.network, self.weights.network.isa);
        for (number, layer) in network.layers.iter().enumerate().skip(1).rev() {
            let (earlier, rest) = self.gradients.split_at_mut(number);
            let (gradients, picks) = (&mut rest[0], &mut self.non_zero[number]);
            isa.vectorise(
                #[inline(always)]
                || {
                    if layer.activation.is_some() {
                        let cells = gradients.padded_mut().iter_mut();
                        cells.zip(self.derivatives[number].padded()).for_each(|(g, d)| *g *= d);
                    }
                    list_non_zero(gradients, &mut self.any_bits, picks);
                },
            );
            for (term, [_, transpose]) in layer.terms.iter().zip(&self.weights.maps[number]) {
                transpose.accumulate(isa, gradients, picks, &mut earlier[term.from]);
            }
        }
    }

    /// One point's inputs, to be moved, and its gradient.
    #[inline]
    pub fn point_and_gradient(&mut self, point: usize) -> (&mut [f32], &[f32]) {
        (self.outputs[0].row_mut(point), self.gradients[0].row(point))
    }
}

#[inline(always)]
fn list_non_zero(matrix: &Matrix<f32>, any_bits: &mut Vec<u32>, columns: &mut Vec<u32>) {
    any_bits.clear();
    any_bits.resize(matrix.stride(), 0);
    for row in matrix.padded().chunks_exact(matrix.stride()) {
        any_bits.iter_mut().zip(row).for_each(|(bits, value)| *bits |= value.to_bits());
    }
    columns.clear();
    // The shift drops the sign of a negative zero.
    columns.extend((0..matrix.columns() as u32).filter(|&j| any_bits[j as usize] << 1 != 0));
}
