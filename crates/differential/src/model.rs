//! Networks and their inputs as plain data, which is easy to draw, enumerate, shrink and print.

use nnprove_core::{
    Activation, Binary, Conv, ElementType, Graph, GraphBuilder, NodeId, Rational, Values,
};

/// Networks that read the same input.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub element_type: ElementType,
    /// The least and the greatest value of each input.
    pub sides: Vec<[Rational; 2]>,
    /// The step of which the inputs are multiples, if any. Then so are the ends of the sides.
    pub grid: Option<Rational>,
    pub networks: Vec<Vec<Layer>>,
}

/// `function((weights * v + bias) * scale)`, and perhaps `+ v`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// One for each neuron, or with a `window` for each channel.
    pub rows: Vec<Row>,
    pub window: Option<Window>,
    /// Whether the scales are divisors.
    pub divides: bool,
    pub function: Function,
    /// Whether it adds its own input, repeated or cut to fit.
    pub is_residual: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub weights: Vec<f64>,
    pub bias: f64,
    pub scale: f64,
}

/// A convolution along one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub in_channels: usize,
    pub taps: usize,
    pub stride: usize,
    pub padding: usize,
}

/// What becomes of a neuron's argument `z`, given the argument `next` of its cyclic successor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Identity,
    Of(Activation),
    /// `max(z, next)`.
    Max,
    /// `next` where `z > 0`, and else zero.
    Gate,
    /// `z * next`.
    Product,
}

impl Function {
    pub(crate) fn is_piecewise_linear(self) -> bool {
        match self {
            Self::Of(function) => function == Activation::Relu || function.is_step(),
            other => other != Self::Product,
        }
    }
}

impl Window {
    /// The length of a channel of the result, unless the window does not fit so many inputs.
    pub(crate) fn length(self, inputs: usize) -> Option<usize> {
        let room = (inputs / self.in_channels + 2 * self.padding).checked_sub(self.taps)?;
        inputs.is_multiple_of(self.in_channels).then_some(room / self.stride + 1)
    }
}

impl Layer {
    pub fn dense(rows: Vec<Row>, function: Function) -> Self {
        Self { rows, window: None, divides: false, function, is_residual: false }
    }

    /// The number of neurons that each row makes.
    fn repeats(&self, inputs: usize) -> usize {
        self.window.map_or(1, |window| window.length(inputs).expect("the window fits"))
    }

    pub fn width(&self, inputs: usize) -> usize {
        self.rows.len() * self.repeats(inputs)
    }

    /// The rows of the dense layer that does the same.
    pub(crate) fn unrolled(&self, inputs: usize) -> Vec<Row> {
        let Some(Window { in_channels, taps, stride, padding }) = self.window else {
            return self.rows.clone();
        };
        let length = inputs / in_channels;
        let at = |row: &Row, position: usize| {
            let weight = |input: usize| {
                let tap = (input % length + padding).checked_sub(position * stride);
                tap.filter(|&tap| tap < taps)
                    .map_or(0.0, |tap| row.weights[input / length * taps + tap])
            };
            Row { weights: (0..inputs).map(weight).collect(), ..*row }
        };
        let positions = 0..self.repeats(inputs);
        self.rows.iter().flat_map(|row| positions.clone().map(|p| at(row, p))).collect()
    }

    fn add_to(&self, builder: &mut GraphBuilder, operand: NodeId) -> Result<NodeId, String> {
        let (inputs, of) = (builder.node(operand).size(), builder.node(operand).element_type);
        let (repeats, width) = (self.repeats(inputs), self.width(inputs));
        let weights = self.rows.iter().flat_map(|row| row.weights.iter().copied());
        let shape = vec![self.rows.len(), self.rows[0].weights.len()];
        let weights = builder.constant(shape, Values::from_floats(of, weights))?;
        let mut z = match self.window {
            None => builder.matmul(weights, operand, false)?,
            Some(Window { in_channels, taps, stride, padding }) => {
                let conv = Conv {
                    batch: 1,
                    in_channels,
                    out_channels: self.rows.len(),
                    groups: 1,
                    input: [1, inputs / in_channels],
                    output: [1, repeats],
                    kernel: [1, taps],
                    stride: [1, stride],
                    dilation: [1, 1],
                    padding: [0, padding as isize],
                    transposed: false,
                };
                let image = builder.conv(conv, operand, weights)?;
                builder.reshape(image, vec![width])?
            }
        };
        let rows = (0..width).map(|neuron| &self.rows[neuron / repeats]);
        let biases = Values::from_floats(of, rows.clone().map(|row| row.bias));
        let biases = builder.constant(vec![width], biases)?;
        z = builder.binary(Binary::Add, z, biases)?;
        if self.rows.iter().any(|row| row.scale != 1.0) {
            let scales = Values::from_floats(of, rows.map(|row| row.scale));
            let scales = builder.constant(vec![width], scales)?;
            z = builder.binary(if self.divides { Binary::Div } else { Binary::Mul }, z, scales)?;
        }
        let cycled = |builder: &mut GraphBuilder, node: NodeId, first: usize| {
            let size = builder.node(node).size();
            let indices = (first..first + width).map(|index| (index % size) as u32);
            builder.select(&[node], vec![width], indices.collect())
        };
        let mut with_next = |op: Binary, function: Option<Activation>| {
            let left = function.map_or(Ok(z), |function| builder.activation(function, z))?;
            let next = cycled(builder, z, 1)?;
            builder.binary(op, left, next)
        };
        let result = match self.function {
            Function::Identity => z,
            Function::Max => with_next(Binary::Max, None)?,
            Function::Gate => with_next(Binary::Mul, Some(Activation::STEP))?,
            Function::Product => with_next(Binary::Mul, None)?,
            Function::Of(function) => builder.activation(function, z)?,
        };
        if !self.is_residual {
            return Ok(result);
        }
        let skip = cycled(builder, operand, 0)?;
        builder.binary(Binary::Add, result, skip)
    }
}

impl Model {
    pub(crate) fn is_piecewise_linear(&self) -> bool {
        self.networks.iter().flatten().all(|layer| layer.function.is_piecewise_linear())
    }

    /// The size of the input, and then of each network's output.
    pub(crate) fn sizes(&self) -> Vec<usize> {
        let inputs = self.sides.len();
        let outputs = |layers: &Vec<Layer>| layers.iter().fold(inputs, |n, layer| layer.width(n));
        [inputs].into_iter().chain(self.networks.iter().map(outputs)).collect()
    }

    /// The source graph, with an output for each network.
    pub fn graph(&self) -> Graph {
        let mut builder = GraphBuilder::default();
        let input = builder.input("x", vec![self.sides.len()], self.element_type).unwrap();
        for (number, layers) in self.networks.iter().enumerate() {
            let last =
                layers.iter().try_fold(input, |last, layer| layer.add_to(&mut builder, last));
            builder.output(&format!("y{}", number + 1), last.expect("the layers fit"));
        }
        builder.finish()
    }
}
