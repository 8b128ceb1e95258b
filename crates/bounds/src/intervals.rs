//! Interval bounds: a centre and a radius for each neuron, at the price of two evaluations.

use nnprove_core::{Interval, Piece};

use crate::kernels::Matrix;
use crate::{Element, HUGE, Network, NeuronRange, Objective, TINY};

/// The workspace for interval bounds on one network.
#[derive(Debug)]
pub struct IntervalBounds<'a> {
    network: &'a Network,
    layers: Vec<LayerIntervals>,
}

#[derive(Debug)]
struct LayerIntervals {
    centres: Matrix<f64>,
    /// Row 0 has the radii and row 1 the magnitudes.
    sizes: Matrix<f64>,
    outputs: Vec<Interval>,
    non_zero: Vec<u32>,
}

impl<'a> IntervalBounds<'a> {
    /// Allocates the workspace.
    pub fn new(network: &'a Network) -> Self {
        let layers = network.layers.iter().map(|layer| LayerIntervals {
            centres: Matrix::zeros(1, layer.size()),
            sizes: Matrix::zeros(2, layer.size()),
            outputs: vec![Interval::ALL; layer.size()],
            non_zero: Vec::with_capacity(layer.size()),
        });
        Self { network, layers: layers.collect() }
    }

    /// Bounds every neuron on `region`, and tells `found` the range of each activation's argument.
    /// A range that is too large to bound is the whole line.
    pub fn propagate(&mut self, region: &[Interval], mut found: impl FnMut(NeuronRange, Piece)) {
        let isa = self.network.isa;
        for (number, layer) in self.network.layers.iter().enumerate() {
            let (earlier, rest) = self.layers.split_at_mut(number);
            let LayerIntervals { centres, sizes, outputs, non_zero } = &mut rest[0];
            centres.row_mut(0).copy_from_slice(&layer.bias);
            sizes.row_mut(0).fill(0.0);
            sizes.row_mut(1).copy_from_slice(&layer.bias_magnitude);
            for term in &layer.terms {
                let from = &earlier[term.from];
                term.map.accumulate(isa, &from.centres, &from.non_zero, centres);
                term.map.accumulate_absolute(isa, &from.sizes, &from.non_zero, sizes);
            }
            non_zero.clear();
            for (index, output) in outputs.iter_mut().enumerate() {
                let (centre, magnitude) = (centres.row(0)[index], sizes.row(1)[index]);
                // The centre and the radius are each one rounded sum.
                let radius = sizes.row(0)[index] + 2.0 * layer.error * magnitude;
                *output = match magnitude <= HUGE {
                    _ if number == 0 => region[index],
                    true => Interval::new(centre - radius, centre + radius),
                    false => Interval::ALL,
                };
                if let Some(activation) = layer.activation {
                    let neuron = Element { layer: number as u32, index: index as u32 };
                    found(NeuronRange { neuron, range: *output }, activation.piece(*output));
                    *output = activation.interval(*output);
                }
                let (centre, magnitude) = (output.middle(), output.magnitude());
                centres.row_mut(0)[index] = centre;
                sizes.row_mut(0)[index] = output.radius_about(centre);
                sizes.row_mut(1)[index] =
                    if magnitude <= HUGE { magnitude + TINY } else { f64::NAN };
                if *output != Interval::ZERO {
                    non_zero.push(index as u32);
                }
            }
        }
    }

    /// Holds the objective's exact value on the region last propagated.
    pub fn range(&self, objective: &Objective) -> Interval {
        let about = |rounded: f64| Interval::new(rounded.next_down(), rounded.next_up());
        let pairs = objective.terms.iter().map(|&(Element { layer, index }, factor)| {
            (self.layers[layer as usize].outputs[index as usize], about(factor))
        });
        Interval::dot(pairs) + about(objective.constant)
    }
}
