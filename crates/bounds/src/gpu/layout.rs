//! A network as one table of words, which stays on the device.
//!
//! First come each layer's first neuron and its kind. Each neuron has its bias, the bias's magnitude,
//! and where its runs begin and end: first those that it reads, then those that read it. A *run* is
//! a first weight, a first neuron, the stride of each, and a count. So one loop serves dense, sparse
//! and convolutional maps, and a convolution's weights are stored once.

use nnprove_core::Activation;

use super::word;
use crate::Network;
use crate::network::{ConvMap, Kind, LinearMap};

/// Within these limits no product of the kernels overflows, and the error bounds hold.
const MOST_NEURONS: usize = 1 << 16;
const MOST_PRODUCTS: usize = 1 << 24;
const MOST_TERMS: usize = 1 << 13;
const MOST_ERROR: f64 = 0.004;
const MOST_WEIGHT: f64 = 1e9;

/// The largest magnitude: `LIMIT` in `bounds.wgsl`.
pub(super) const LIMIT: f64 = 1e12;

type Run = [usize; 5];

#[derive(Debug)]
pub(super) struct Layout {
    pub words: Vec<u32>,
    /// The first neuron of each layer, and at last the number of all.
    pub starts: Vec<usize>,
    pub neurons_at: usize,
    /// The relative error of a bound, but for the sums over its axes.
    pub error: f64,
    /// For each layer, the products of all maps into it and into those before it.
    pub products_up_to: Vec<usize>,
}

/// What in a network no kernel can bound, in plain words.
pub fn obstacle(network: &Network) -> Option<String> {
    network.layers.iter().find_map(|layer| kind(&layer.kind).err())
}

/// As `lines.wgsl` numbers them.
fn kind(kind: &Kind) -> Result<u32, String> {
    match kind {
        Kind::Linear { .. } => Ok(0),
        Kind::Activation(Activation::Relu) => Ok(1),
        Kind::Activation(Activation::Sigmoid) => Ok(2),
        Kind::Activation(Activation::Tanh) => Ok(3),
        Kind::Activation(other) => Err(other.name().to_owned()),
        Kind::Product { .. } => Err("product of two computed values".to_owned()),
    }
}

/// The weights, and for each neuron the runs that it reads and those that read it.
struct Maps {
    weights: Vec<f64>,
    runs: Vec<[Vec<Run>; 2]>,
}

impl Layout {
    /// Fails with the reason why the network's boxes cannot be bounded on a device.
    pub fn of(network: &Network) -> Result<Self, String> {
        let (layers, mut starts) = (&network.layers, vec![0]);
        layers.iter().for_each(|layer| starts.push(starts[starts.len() - 1] + layer.size()));
        let (count, too_large) = (starts[layers.len()], || "the network is too large".to_owned());
        let mut products_up_to = Vec::new();
        for layer in layers {
            let own: usize = layer.terms.iter().map(|term| term.map.product_count()).sum();
            products_up_to.push(products_up_to.last().unwrap_or(&0) + own);
        }
        if count > MOST_NEURONS || products_up_to[layers.len() - 1] > MOST_PRODUCTS {
            return Err(too_large());
        }
        let mut maps = Maps { weights: Vec::new(), runs: vec![Default::default(); count] };
        for (layer, &first) in layers.iter().zip(&starts) {
            layer.terms.iter().for_each(|term| maps.add(&term.map, [starts[term.from], first]));
        }
        let terms = |runs: &Vec<Run>| runs.iter().map(|run| run[4]).sum::<usize>();
        let most_terms = maps.runs.iter().flatten().map(terms).max().unwrap_or(0);
        // A thread adds two terms for each of its neurons, and the rest is the tree and the conversions.
        let roundings = most_terms + 2 * (count / 64 + layers.len()) + 32;
        let inherent = layers.iter().map(|layer| layer.error).fold(0.0, f64::max);
        let error = inherent + roundings as f64 * f64::from(f32::EPSILON);
        if most_terms > MOST_TERMS || error > MOST_ERROR {
            return Err(too_large());
        }
        let mut biases = layers.iter().flat_map(|layer| &layer.bias_magnitude);
        if !maps.weights.iter().all(|w| w.abs() <= MOST_WEIGHT) || !biases.all(|&b| b <= LIMIT) {
            return Err("a weight or a bias is too large for float32 bounds".to_owned());
        }

        let mut words = Vec::new();
        for (layer, &start) in layers.iter().zip(&starts) {
            words.extend([start as u32, kind(&layer.kind)?]);
        }
        words.push(count as u32);
        let (neurons_at, weights_at) = (words.len(), words.len() + 5 * count);
        let mut at = weights_at + maps.weights.len();
        let neurons = layers.iter().flat_map(|layer| layer.bias.iter().zip(&layer.bias_magnitude));
        for ((&bias, &magnitude), [read, readers]) in neurons.zip(&maps.runs) {
            let ends = [at, at + 5 * read.len(), at + 5 * (read.len() + readers.len())];
            words.extend(
                [word(bias), word(magnitude)].into_iter().chain(ends.map(|end| end as u32)),
            );
            at = ends[2];
        }
        words.extend(maps.weights.iter().map(|&weight| word(weight)));
        for &[weight, neuron, weight_stride, neuron_stride, count] in
            maps.runs.iter().flatten().flatten()
        {
            words.extend(
                [weights_at + weight, neuron, weight_stride, neuron_stride, count]
                    .map(|n| n as u32),
            );
        }
        Ok(Self { words, starts, neurons_at, error, products_up_to })
    }

    pub fn neuron_count(&self) -> usize {
        self.starts[self.layer_count()]
    }

    pub fn layer_count(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Maps {
    /// Maps come in the order of their layers, so a neuron's readers are in that order too.
    fn add(&mut self, map: &LinearMap, [from, to]: [usize; 2]) {
        let first = self.weights.len();
        match map {
            // Stored by output, so that neighbouring threads read neighbouring weights going backwards.
            LinearMap::Dense(matrix) => {
                let (inputs, outputs) = (matrix.rows(), matrix.columns());
                for output in 0..outputs {
                    self.weights.extend(matrix.column(output).take(inputs));
                    self.runs[to + output][0].push([first + output * inputs, from, 1, 1, inputs]);
                }
                (0..inputs)
                    .for_each(|i| self.runs[from + i][1].push([first + i, to, inputs, 1, outputs]));
            }
            LinearMap::Sparse { by_input, .. } => {
                for input in 0..by_input.row_count() {
                    for &(output, weight) in by_input.row(input) {
                        let ends = [from + input, to + output as usize];
                        self.runs[ends[1]][0].push([self.weights.len(), ends[0], 0, 0, 1]);
                        self.runs[ends[0]][1].push([self.weights.len(), ends[1], 0, 0, 1]);
                        self.weights.push(weight);
                    }
                }
            }
            LinearMap::Conv(map) => self.add_convolution(map, [from, to]),
        }
    }

    /// Each tap of each position is one run across the channels of a group.
    fn add_convolution(&mut self, map: &ConvMap, [from, to]: [usize; 2]) {
        let (conv, first) = (&map.conv, self.weights.len());
        let ([inputs, outputs], taps) = (conv.group_channels(), conv.tap_count());
        let (in_area, out_area) = (conv.input_area(), conv.output_area());
        self.weights.extend(&map.weights);
        for group in 0..conv.batch * conv.groups {
            let weights = first + group % conv.groups * inputs * taps * outputs;
            let (read, written) =
                (from + group * inputs * in_area, to + group * outputs * out_area);
            for source in 0..in_area {
                for &(tap, target) in map.fan_out(source) {
                    let (weights, target) = (weights + tap as usize * outputs, target as usize);
                    for input in 0..inputs {
                        let run = [
                            weights + input * taps * outputs,
                            written + target,
                            1,
                            out_area,
                            outputs,
                        ];
                        self.runs[read + input * in_area + source][1].push(run);
                    }
                    for output in 0..outputs {
                        let run =
                            [weights + output, read + source, taps * outputs, in_area, inputs];
                        self.runs[written + output * out_area + target][0].push(run);
                    }
                }
            }
        }
    }
}
