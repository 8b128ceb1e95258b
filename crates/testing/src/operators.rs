//! Random graphs over every family of operations. They are defined at every input.

use fastrand::Rng;
use nnprove_core::{Activation, Binary, Conv, Graph, NodeId};

use crate::random::{Draw, Recipe};

/// One kind of layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// A convolution of any geometry, perhaps scaled, shifted and added to its input.
    Conv,
    /// A product of a matrix of several rows, or a batch of those, with constant weights.
    Rows,
    /// The maximum of two tensors, either of which may be constant or a broadcast.
    Max,
    /// Their product.
    Product,
    /// Their quotient.
    Quotient,
    /// A product of two computed matrices.
    MatMul,
    /// Softmax or its logarithm, over rows of up to this length.
    Softmax(usize),
    /// An element-wise function.
    Apply(Activation),
}

/// Those that are affine or made of ReLUs.
pub const PIECEWISE: &[Operator] =
    &[Operator::Conv, Operator::Rows, Operator::Max, Operator::Apply(Activation::Relu)];

/// Every operator, with each function that has code of its own.
pub fn all() -> Vec<Operator> {
    use Activation::*;
    use Operator::{Apply, MatMul, Product, Quotient, Softmax};
    let total = [
        Sigmoid,
        Tanh,
        Elu(0.7),
        Gelu,
        Erf,
        Softplus,
        Exp,
        Sin,
        Cos,
        Atan,
        Asinh,
        Activation::STEP,
        Floor,
        Activation::SIGN,
        Round([-1.0, 2.0]),
    ];
    let powers = [-2.0, -0.5, 0.0, 1.0, 1.5, 2.0, 3.0].map(Power);
    let functions = total.into_iter().chain([Log, Sqrt, Reciprocal]).chain(powers).map(Apply);
    let others = [Product, Quotient, MatMul, Softmax(2), Softmax(5), Softmax(42)];
    PIECEWISE.iter().copied().chain(others).chain(functions).collect()
}

/// A graph with these layers in this order, and three outputs. The recipe's depth is not used.
/// With `irrational`, some constants are transcendental subgraphs.
pub fn graph(rng: &mut Rng, recipe: Recipe, layers: &[Operator], irrational: bool) -> Graph {
    let (mut draw, input) = Draw::new(rng, recipe, irrational);
    let mut tensors = vec![input];
    for &operator in layers {
        let result = draw.layer(operator, &tensors).unwrap();
        tensors.push(draw.flat(result));
    }
    let mixed = draw.mix(&tensors);
    draw.finish(mixed)
}

type Built = Result<NodeId, String>;

impl Draw<'_> {
    fn layer(&mut self, operator: Operator, tensors: &[NodeId]) -> Built {
        let (last, earlier) =
            (tensors[tensors.len() - 1], tensors[self.rng.usize(..tensors.len())]);
        let width = self.rng.usize(self.recipe.width.div_ceil(2)..=self.recipe.width);
        match operator {
            Operator::Conv => self.convolve(last),
            Operator::Rows => self.multiply_matrices(last, None),
            Operator::MatMul => self.multiply_matrices(last, Some(earlier)),
            Operator::Max => self.combine(Binary::Max, [last, earlier], width),
            Operator::Product => self.combine(Binary::Mul, [last, earlier], width),
            Operator::Quotient => self.combine(Binary::Div, [last, earlier], width),
            Operator::Softmax(longest) => {
                let shape = [self.rng.usize(1..3), longest - self.rng.usize(..2)];
                let scores = self.shaped(last, &shape)?;
                let scores = self.with_scalar(Binary::Mul, scores, 0.3)?;
                self.builder.softmax(scores, self.rng.bool())
            }
            Operator::Apply(function) => {
                let mut argument = self.dense(last, width);
                match function {
                    // A zero bias must not put the argument exactly on a jump.
                    _ if function.is_step() => {
                        argument = self.with_scalar(Binary::Add, argument, 0.123)?
                    }
                    Activation::Exp | Activation::Power(3.0) => {
                        argument = self.with_scalar(Binary::Mul, argument, 0.3)?
                    }
                    _ if !function.is_total() => argument = self.in_domain(function, argument)?,
                    _ => {}
                }
                self.builder.activation(function, argument)
            }
        }
    }

    fn flat(&mut self, operand: NodeId) -> NodeId {
        self.builder.reshape(operand, vec![self.builder.node(operand).size()]).unwrap()
    }

    fn with_scalar(&mut self, op: Binary, operand: NodeId, value: f64) -> Built {
        let scalar = self.builder.scalar(value, operand)?;
        self.builder.binary(op, operand, scalar)
    }

    /// A tensor of this shape, by each of the ways in which an operand can arrive: as a layer's
    /// plain outputs, as picks with repeats, or as a pending matrix.
    fn shaped(&mut self, from: NodeId, shape: &[usize]) -> Built {
        let (size, available) = (shape.iter().product(), self.builder.node(from).size());
        let vector = match self.rng.u8(..4) {
            _ if size == available => from,
            0 => {
                let indices = (0..size).map(|_| self.rng.u32(..available as u32)).collect();
                self.builder.select(&[from], vec![size], indices)?
            }
            1 if size <= 2 * self.recipe.width => {
                let dense = self.dense(from, size);
                self.builder.activation(Activation::Relu, dense)?
            }
            _ => self.dense(from, size),
        };
        self.builder.reshape(vector, shape.to_vec())
    }

    /// A function of `operand` that keeps away from zero, on a side where `function` is defined.
    fn in_domain(&mut self, function: Activation, operand: NodeId) -> Built {
        let floors = [Activation::Relu, Activation::Sigmoid, Activation::Power(2.0)];
        let floored = self.builder.activation(floors[self.rng.usize(..3)], operand)?;
        let positive = self.with_scalar(Binary::Add, floored, 0.5)?;
        let is_negated = function.value(-1.0).is_finite() && self.rng.bool();
        self.with_scalar(Binary::Mul, positive, if is_negated { -1.0 } else { 1.0 })
    }

    fn combine(&mut self, op: Binary, [last, earlier]: [NodeId; 2], width: usize) -> Built {
        let shape = [self.rng.usize(1..3), width.div_ceil(2)];
        let other_shape = [shape, [1, shape[1]], [shape[0], 1]][self.rng.usize(..3)];
        let own = self.shaped(last, &shape)?;
        let other = match self.rng.u8(..6) {
            0 => own,
            1 => self.constant(&other_shape, 0.2),
            _ => self.shaped(earlier, &other_shape)?,
        };
        let [left, mut right] = if self.rng.bool() { [own, other] } else { [other, own] };
        if op == Binary::Div {
            right = self.in_domain(Activation::Reciprocal, right)?;
        }
        self.builder.binary(op, left, right)
    }

    /// The other matrix is computed from `other`, or else constant.
    fn multiply_matrices(&mut self, last: NodeId, other: Option<NodeId>) -> Built {
        let [batch, mut rows] = [(); 2].map(|()| self.rng.usize(1..3));
        let [mut inner, mut columns] = [(); 2].map(|()| self.rng.usize(1..4));
        // Only weights of this size are shared as a convolution.
        let is_large = other.is_none() && self.rng.bool();
        if is_large {
            (rows, inner, columns) = (2, self.rng.usize(8..10), self.rng.usize(8..10));
        }
        let (transposed, last_is_left) = (self.rng.bool(), is_large || self.rng.bool());
        let left = [batch, rows, inner];
        let right_batch = if is_large || self.rng.bool() { 1 } else { batch };
        let right =
            if transposed { [right_batch, columns, inner] } else { [right_batch, inner, columns] };
        let [own_shape, other_shape] = if last_is_left { [left, right] } else { [right, left] };
        let own = self.shaped(last, &own_shape)?;
        let other = match other {
            Some(from) => self.shaped(from, &other_shape)?,
            None => self.constant(&other_shape, 0.1),
        };
        let [left, right] = if last_is_left { [own, other] } else { [other, own] };
        let product = self.builder.matmul(left, right, transposed)?;
        self.scale_and_shift(product, &[columns])
    }

    fn convolve(&mut self, last: NodeId) -> Built {
        let conv = std::iter::repeat_with(|| geometry(self.rng))
            .find(|conv| {
                let sizes =
                    [conv.in_channels * conv.input_area(), conv.out_channels * conv.output_area()];
                sizes.iter().all(|size| (1..=8 * self.recipe.width).contains(&(conv.batch * size)))
            })
            .expect("the draws never end");
        let image = self.shaped(last, &[conv.batch, conv.in_channels, conv.input_area()])?;
        let weights =
            self.constant(&[conv.out_channels, conv.group_channels()[0], conv.tap_count()], 0.1);
        let result = self.builder.conv(conv, image, weights)?;
        let mut result = self.scale_and_shift(result, &[conv.out_channels, 1, 1])?;
        if self.rng.u8(..4) == 0 {
            let image = self.flat(image);
            let skip = self.shaped(image, &self.builder.shape(result))?;
            result = self.builder.binary(Binary::Add, result, skip)?;
        }
        if self.rng.bool() { self.builder.activation(Activation::Relu, result) } else { Ok(result) }
    }

    /// Factors per channel fold into shared weights, and factors per element must not.
    fn scale_and_shift(&mut self, mut last: NodeId, per_channel: &[usize]) -> Built {
        for _ in 0..self.rng.usize(..4) {
            let all = self.builder.shape(last);
            let shape = if self.rng.u8(..4) == 0 { &all } else { per_channel };
            let constant = self.constant(shape, 0.0);
            last = match self.rng.u8(..4) {
                0 => self.builder.binary(Binary::Add, last, constant),
                1 => self.builder.binary(Binary::Sub, constant, last),
                2 => self.builder.binary(Binary::Mul, constant, last),
                _ => {
                    let divisor = self.builder.activation(Activation::Power(2.0), constant)?;
                    let divisor = self.with_scalar(Binary::Add, divisor, 0.5)?;
                    self.builder.binary(Binary::Div, last, divisor)
                }
            }?;
        }
        Ok(last)
    }
}

/// Its output may be empty.
fn geometry(rng: &mut Rng) -> Conv {
    let (groups, batch, transposed) = (rng.usize(1..3), rng.usize(1..3), rng.u8(..3) == 0);
    let [[inputs, outputs], input, kernel, stride, dilation] =
        [3, 4, 3, 2, 2].map(|most| [(); 2].map(|()| rng.usize(1..=most)));
    let padding = [(); 2].map(|()| rng.isize(-1..3));
    let output = [0, 1].map(|axis| {
        let (reach, pads) = ((kernel[axis] - 1) * dilation[axis], padding[axis] + rng.isize(0..2));
        match transposed {
            true => ((input[axis] - 1) * stride[axis] + reach + 1).saturating_add_signed(-pads),
            false => {
                input[axis].saturating_add_signed(pads).saturating_sub(reach).div_ceil(stride[axis])
            }
        }
    });
    let (in_channels, out_channels) = (groups * inputs, groups * outputs);
    Conv {
        batch,
        in_channels,
        out_channels,
        groups,
        input,
        output,
        kernel,
        stride,
        dilation,
        padding,
        transposed,
    }
}
