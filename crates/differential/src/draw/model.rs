//! Random networks and boxes. At any scale, most neurons have a kink or a jump inside the box.

use fastrand::Rng;
use nnprove_core::{Activation, ElementType, Rational, exact};
use nnprove_testing::random::{self, real};

use super::{one_in, pick};
use crate::model::Function::{self, Gate, Identity, Max, Of, Product};
use crate::model::{Layer, Model, Row, Window};

const RELU: Function = Of(Activation::Relu);
const SIGN: Function = Of(Activation::SIGN);
const BIPOLAR: Function = Of(Activation::BIPOLAR);
const STEP: Function = Of(Activation::STEP);
const QUANTIZER: Function = Of(Activation::Round([-1.0, 2.0]));

/// The functions from which the hidden layers of one model choose.
const FAMILIES: [&[Function]; 8] = [
    &[RELU],
    &[RELU],
    &[RELU],
    &[RELU, RELU, Max, Identity],
    &[RELU, Max],
    &[SIGN, BIPOLAR, STEP],
    &[RELU, Max, SIGN, BIPOLAR, Gate, QUANTIZER, Of(Activation::Floor)],
    &[RELU, Of(Activation::Sigmoid), Of(Activation::Tanh), Product],
];

struct Draw<'a> {
    rng: &'a mut Rng,
    of: ElementType,
    /// Whether all numbers are small halves, which makes kinks coincide.
    is_coarse: bool,
    /// Each weight is scaled by up to this power of two, either way, and each layer by that one.
    spread: i32,
    layer_spread: i32,
    /// Whether neurons come as near copies, which the next layer subtracts.
    cancels: bool,
}

pub fn draw(rng: &mut Rng) -> Model {
    let of = pick(rng, &[ElementType::F32, ElementType::F64]);
    let (is_coarse, far) = (one_in(rng, 3), if of == ElementType::F32 { 30 } else { 200 });
    let spread = if is_coarse { 0 } else { pick(rng, &[0, 0, 0, 1, 3, 10, 25]) };
    let layer_spread = pick(rng, &[0, 0, 0, 0, 0, 4, 20, far]);
    let (cancels, functions) = (one_in(rng, 5), pick(rng, &FAMILIES));
    let is_linear = functions.iter().all(|function| function.is_piecewise_linear());
    // Above 12 free inputs `auto` leads with neuron splitting.
    let (inputs, depth, widest) = match rng.u32(..100) {
        0 => (rng.usize(13..16), rng.usize(1..=2), 5),
        1 => (2, rng.usize(2..=3), 9),
        2..=5 => (rng.usize(4..=6), 2, 3),
        6..=11 => (1, rng.usize(3..=5), 3),
        _ => (pick(rng, &[1, 1, 2, 2, 2, 3]), pick(rng, &[1, 1, 2, 2, 2]), 4),
    };
    let grid = (is_linear && inputs <= 3 && one_in(rng, 16))
        .then(|| Rational::ONE / Rational::from(pick(rng, &[1, 2, 3, 10])));
    let mut draw = Draw { rng, of, is_coarse, spread, layer_spread, cancels };
    let mut sides: Vec<_> = (0..inputs).map(|_| draw.side(grid.as_ref(), is_linear)).collect();
    if (4..=6).contains(&inputs) {
        sides[3..].iter_mut().for_each(|side| side[1] = side[0].clone());
    }
    let mut samples: Vec<Vec<f64>> = (0..3)
        .map(|_| {
            let ends = sides.iter().map(|side| side.each_ref().map(exact::nearest));
            ends.map(|[lower, upper]| lower + draw.rng.f64() * (upper - lower)).collect()
        })
        .collect();
    let mut layers = Vec::new();
    for _ in 0..depth {
        let (width, function) = (draw.rng.usize(widest / 2..=widest), pick(draw.rng, functions));
        layers.push(draw.layer(width, function, &mut samples));
    }
    let last = if one_in(draw.rng, 10) { pick(draw.rng, functions) } else { Identity };
    let outputs = draw.rng.usize(1..=2);
    layers.push(draw.layer(outputs, last, &mut samples));
    let twin = (inputs <= 2 && depth <= 2 && widest <= 4 && one_in(draw.rng, 12))
        .then(|| draw.twin(&layers));
    Model { element_type: of, sides, grid, networks: [layers].into_iter().chain(twin).collect() }
}

impl Draw<'_> {
    /// The nearest value of the type that is far from overflow.
    fn typed(&self, value: f64) -> f64 {
        let limit = self.of.largest() / 1024.0;
        if value.is_nan() { 0.0 } else { self.of.round(value.clamp(-limit, limit)) }
    }

    fn number(&mut self) -> f64 {
        match self.is_coarse {
            true => pick(self.rng, &[0.0, 1.0, -1.0, 1.0, -1.0, 2.0, -3.0, 0.5]),
            false if one_in(self.rng, 12) => 0.0,
            false => self.of.round(random::number(self.rng, self.spread)),
        }
    }

    /// The value, or one that differs by about `2^-bits` of it.
    fn nudged(&mut self, value: f64, bits: i32) -> f64 {
        let change = f64::from(self.rng.i32(-1..=1)) * 2f64.powi(-bits);
        self.typed(value * (1.0 + change))
    }

    fn digits(&self) -> i32 {
        if self.of == ElementType::F32 { 23 } else { 52 }
    }

    fn side(&mut self, grid: Option<&Rational>, may_be_decimal: bool) -> [Rational; 2] {
        let first = self.rng.i32(-3..=0);
        if let Some(step) = grid {
            return [first, first + self.rng.i32(1..=3)].map(|k| step * Rational::from(k));
        }
        if may_be_decimal && one_in(self.rng, 8) {
            let ends = [3 * first + 1, 3 * first + pick(self.rng, &[1, 2, 7, 13, 22])];
            return ends.map(|tenths| Rational::from(tenths) / Rational::from(10));
        }
        if self.is_coarse {
            return [first, first + self.rng.i32(1..=4)].map(|k| real(f64::from(k) / 2.0));
        }
        let size = 2f64.powi(self.rng.i32(-self.spread..=self.spread));
        // Far from zero, the first layer's sums cancel.
        let offset =
            if one_in(self.rng, 8) { 2f64.powi(self.rng.i32(4..self.digits())) } else { 0.0 };
        let lower = size * (offset + 0.5 - 2.0 * self.rng.f64());
        let width =
            size * pick(self.rng, &[0.0, 1e-6, 0.1, 1.0, 1.0, 2.0, 2.0, 2.0, 3.0, 3.0, 5.0]);
        [lower, lower + width].map(|end| real(self.typed(end)))
    }

    /// A layer on `samples` of its input, which it replaces by about its results.
    fn layer(&mut self, width: usize, function: Function, samples: &mut [Vec<f64>]) -> Layer {
        let inputs = samples[0].len();
        let window = Window {
            in_channels: self.rng.usize(1..=2),
            taps: self.rng.usize(1..=3),
            stride: self.rng.usize(1..=2),
            padding: self.rng.usize(..=1),
        };
        let length = window.length(inputs).filter(|&n| n <= width + 1 && one_in(self.rng, 3));
        let mut layer = Layer {
            rows: Vec::new(),
            window: length.map(|_| window),
            divides: self.rng.bool(),
            function,
            is_residual: one_in(self.rng, 7),
        };
        let (count, fan_in) = length
            .map_or((width, inputs), |n| ((width / n).max(1), window.in_channels * window.taps));
        let is_scale_free = !matches!(function, Of(Activation::Floor | Activation::Round(_)));
        let spread = if is_scale_free { self.layer_spread } else { 0 };
        let (size, is_scaled) = (2f64.powi(self.rng.i32(-spread..=spread)), one_in(self.rng, 6));
        for position in 0..count {
            let row = match layer.rows.last() {
                Some(previous) if self.cancels && position % 2 == 1 => self.near_copy(previous),
                _ => self.row(fan_in, size, is_scaled),
            };
            layer.rows.push(row);
            if !(self.cancels && position % 2 == 1) {
                let sample = &samples[self.rng.usize(..samples.len())];
                let unrolled = layer.unrolled(inputs);
                let centred = -dot(&unrolled[unrolled.len() - 1].weights, sample);
                layer.rows[position].bias = match self.is_coarse {
                    true => self.typed((2.0 * centred / size).round() / 2.0 * size),
                    false if one_in(self.rng, 6) => self.number(),
                    false => self.typed(centred),
                };
            }
        }
        samples.iter_mut().for_each(|sample| *sample = estimate(&layer, sample));
        layer
    }

    fn row(&mut self, fan_in: usize, size: f64, is_scaled: bool) -> Row {
        let mut weights: Vec<f64> = (0..fan_in).map(|_| size * self.number()).collect();
        if self.cancels && fan_in >= 2 && self.rng.bool() {
            weights[0] *= 2f64.powi(self.rng.i32(0..self.digits()));
            weights[1] = -weights[0];
        }
        let scale = if is_scaled { pick(self.rng, &[3.0, -3.0, 0.1, -1.0, 0.7]) } else { 1.0 };
        let weights = weights.into_iter().map(|weight| self.typed(weight)).collect();
        Row { weights, bias: 0.0, scale: self.typed(scale) }
    }

    /// With the mirror image, a maximum is an absolute value, and with a small factor a leaky ReLU.
    fn near_copy(&mut self, row: &Row) -> Row {
        let (factor, bits) = (pick(self.rng, &[1.0, 1.0, 1.0, -1.0, 0.125]), self.digits());
        let weights = row.weights.iter().map(|weight| self.nudged(factor * weight, bits)).collect();
        Row { weights, bias: self.nudged(factor * row.bias, bits), scale: row.scale }
    }

    /// The same network with some weights changed a little.
    fn twin(&mut self, layers: &[Layer]) -> Vec<Layer> {
        let (mut twin, bits) = (layers.to_vec(), self.rng.i32(4..=self.digits()));
        let rows = twin.iter_mut().flat_map(|layer| &mut layer.rows);
        rows.flat_map(|row| &mut row.weights).for_each(|own| *own = self.nudged(*own, bits));
        twin
    }
}

fn dot(weights: &[f64], values: &[f64]) -> f64 {
    weights.iter().zip(values).map(|(weight, value)| weight * value).sum()
}

/// About the layer's results. They only steer the biases.
fn estimate(layer: &Layer, values: &[f64]) -> Vec<f64> {
    let argument = |row: &Row| {
        (dot(&row.weights, values) + row.bias) * row.scale.powi(if layer.divides { -1 } else { 1 })
    };
    let arguments: Vec<_> = layer.unrolled(values.len()).iter().map(argument).collect();
    let result = |neuron: usize| {
        let (z, next) = (arguments[neuron], arguments[(neuron + 1) % arguments.len()]);
        let skip = if layer.is_residual { values[neuron % values.len()] } else { 0.0 };
        skip + match layer.function {
            Identity => z,
            Of(function) => function.value(z),
            Max => z.max(next),
            Gate => f64::from(z > 0.0) * next,
            Product => z * next,
        }
    };
    (0..arguments.len()).map(result).collect()
}
