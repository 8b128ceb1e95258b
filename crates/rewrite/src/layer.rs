//! What one node of [`crate::Layers`] computes.

use std::sync::Arc;

use nnprove_core::{Activation, Binary, Conv, MatMul};

use crate::{Affine, Pool, Row};

/// An operation. Each reads its operands flattened, in row-major order.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Layer {
    /// A tensor that the property ranges over.
    Input,
    /// Fixed values.
    Constant(Arc<[f64]>),
    /// The operand under another shape or type.
    Reshape,
    /// Element `i` is element `indices[i]` of the operands laid end to end.
    Select(Arc<[u32]>),
    /// Element-wise arithmetic on two operands.
    Binary(Binary),
    /// Matrix products of two operands.
    MatMul(MatMul),
    /// A factor and an offset for each element, as in batch normalisation.
    Scale(Arc<Scale>),
    /// A fully connected layer.
    Dense(Arc<Affine>),
    /// A convolution with its bias.
    Conv(Arc<Convolution>),
    /// The maximum of each window.
    MaxPool(Arc<Pool>),
    /// An element-wise nonlinearity.
    Activation(Activation),
    /// Softmax along the last axis of the node's shape.
    Softmax {
        /// Whether it is the logarithm.
        log: bool,
    },
    /// For each run of as many elements as there are labels, the label of the largest.
    ArgMax {
        /// One for each position in a run.
        labels: Arc<[i64]>,
        /// Whether the last of equal elements wins, and not the first.
        last_wins: bool,
    },
}

impl Layer {
    /// The ReLU.
    pub const RELU: Self = Self::Activation(Activation::Relu);

    pub(crate) fn dense(affine: Affine) -> Self {
        Self::Dense(Arc::new(affine))
    }

    pub(crate) fn scale(factors: Vec<f64>, offsets: Vec<f64>) -> Self {
        Self::Scale(Arc::new(Scale { factors, offsets }))
    }

    /// Its kind, for messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Constant(_) => "constant",
            Self::Reshape | Self::Select(_) => "rearrangement",
            Self::Binary(Binary::Add | Binary::Sub) => "sum",
            Self::Binary(Binary::Mul) | Self::MatMul(_) => "product",
            Self::Binary(Binary::Div) => "quotient",
            Self::Binary(Binary::Max) | Self::MaxPool(_) => "maximum",
            Self::Scale(_) | Self::Dense(_) => "dense layer",
            Self::Conv(_) => "convolution",
            Self::Activation(function) => function.name(),
            Self::Softmax { log: false } => "Softmax",
            Self::Softmax { log: true } => "LogSoftmax",
            Self::ArgMax { .. } => "ArgMax",
        }
    }
}

/// `x * factor + offset`, element by element.
#[derive(Clone, Debug)]
pub struct Scale {
    /// One for each element.
    pub factors: Vec<f64>,
    /// Likewise.
    pub offsets: Vec<f64>,
}

impl Scale {
    pub(crate) fn affine(&self) -> Affine {
        let row = |i: usize| Row::of([(i, self.factors[i])], self.offsets[i]);
        Affine { inputs: self.factors.len(), rows: (0..self.factors.len()).map(row).collect() }
    }

    /// The factor and the offset of each channel, if all of its elements share them.
    pub(crate) fn by_channel(&self, channels: usize, area: usize) -> Option<Vec<[f64; 2]>> {
        let pair = |i: usize| [self.factors[i], self.offsets[i]];
        let is_shared =
            (0..self.factors.len()).all(|i| pair(i) == pair(i / area % channels * area));
        is_shared.then(|| (0..channels).map(|channel| pair(channel * area)).collect())
    }
}

/// A convolution on feature maps that have the channel first.
#[derive(Clone, Debug)]
pub struct Convolution {
    /// Its sizes, strides and padding.
    pub geometry: Conv,
    /// In the layout of ONNX.
    pub weights: Vec<f64>,
    /// One for each output channel.
    pub bias: Vec<f64>,
}

impl Convolution {
    /// The same map, row by row.
    pub fn affine(&self) -> Affine {
        let conv = &self.geometry;
        let row = |output: usize| {
            let terms = conv.factors(output).map(|(input, weight)| (input, self.weights[weight]));
            Row::of(terms, self.bias[output / conv.output_area() % conv.out_channels])
        };
        let outputs = conv.batch * conv.out_channels * conv.output_area();
        let inputs = conv.batch * conv.in_channels * conv.input_area();
        Affine { inputs, rows: (0..outputs).map(row).collect() }
    }

    /// Calls `visit` with the input channel, the output channel and the weights between them.
    pub(crate) fn for_each_kernel(&mut self, mut visit: impl FnMut(usize, usize, &mut [f64])) {
        let (conv, [inputs, outputs]) = (self.geometry, self.geometry.group_channels());
        for group in 0..conv.groups {
            let (offset, steps) = conv.weight_layout(group);
            for (i, o) in (0..inputs).flat_map(|i| (0..outputs).map(move |o| (i, o))) {
                let kernel = &mut self.weights[offset + i * steps[0] + o * steps[1]..];
                visit(group * inputs + i, group * outputs + o, &mut kernel[..conv.tap_count()]);
            }
        }
    }

    /// The geometry that mixes the channels at each position.
    pub(crate) fn pointwise(batch: usize, channels: [usize; 2], plane: [usize; 2]) -> Conv {
        Conv {
            batch,
            in_channels: channels[0],
            out_channels: channels[1],
            groups: 1,
            input: plane,
            output: plane,
            kernel: [1; 2],
            stride: [1; 2],
            dilation: [1; 2],
            padding: [0; 2],
            transposed: false,
        }
    }

    /// For each axis, the padding before the first element and after the last. `None` for a
    /// transposed convolution, and for one that crops.
    pub fn pads(conv: &Conv) -> Option<[[usize; 2]; 2]> {
        let along = |axis: usize| {
            let before = usize::try_from(conv.padding[axis]).ok().filter(|_| !conv.transposed)?;
            let span = (conv.kernel[axis] - 1) * conv.dilation[axis] + 1;
            let reach = (conv.output[axis] - 1) * conv.stride[axis] + span;
            let crops = before + conv.input[axis] >= reach + conv.stride[axis];
            (!crops).then(|| [before, reach.saturating_sub(before + conv.input[axis])])
        };
        Some([along(0)?, along(1)?])
    }

    /// Whether it has one image and one group, and is neither dilated, transposed nor cropping.
    pub fn is_ordinary(conv: &Conv) -> bool {
        (conv.batch, conv.groups, conv.dilation) == (1, 1, [1; 2]) && Self::pads(conv).is_some()
    }
}
