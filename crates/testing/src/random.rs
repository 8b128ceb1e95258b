//! Random graphs, boxes and formulas, and exact values to compare against.

use std::sync::Arc;

use fastrand::Rng;
use nnprove_core::eval::{Arithmetic, Exact};
use nnprove_core::{
    Activation, Atom, AtomId, Binary, Conjunction, Conv, ElementType, Formula, Graph, GraphBuilder,
    Interval, NodeId, Problem, Rational, Relation, Values, Variable,
};

/// What kind of graph to draw.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// The number of scalar inputs.
    pub inputs: usize,
    /// The number of dense layers with a ReLU.
    pub depth: usize,
    /// The most neurons in a layer.
    pub width: usize,
    /// Constants are scaled by up to this power of two, either way.
    pub spread: i32,
    /// The type of all tensors.
    pub element_type: ElementType,
}

/// A value between -1 and 1, times a random power of two.
pub fn number(rng: &mut Rng, spread: i32) -> f64 {
    (2.0 * rng.f64() - 1.0) * 2f64.powi(rng.i32(-spread..=spread))
}

/// The exact value of a finite float.
pub fn real(value: f64) -> Rational {
    Exact.constant(value)
}

/// A graph with three outputs. Between its dense layers it scales, shifts, divides, rearranges,
/// multiplies without an activation, and reuses earlier tensors.
pub fn graph(rng: &mut Rng, recipe: Recipe) -> Graph {
    let (mut draw, input) = Draw::new(rng, recipe, false);
    let mut tensors = vec![input];
    for _ in 0..recipe.depth {
        let mixed = draw.mix(&tensors);
        let width = draw.rng.usize(recipe.width.div_ceil(2)..=recipe.width);
        let dense = draw.dense(mixed, width);
        let argument = if draw.rng.u8(..4) == 0 { draw.mix(&[dense]) } else { dense };
        tensors.push(draw.builder.activation(Activation::Relu, argument).unwrap());
    }
    let mixed = draw.mix(&tensors);
    draw.finish(mixed)
}

/// A plain chain of dense float32 layers with ReLUs between, initialised as for training.
pub fn chain(rng: &mut Rng, widths: &[usize]) -> Graph {
    let mut builder = GraphBuilder::default();
    let input = builder.input("x", vec![widths[0]], ElementType::F32).unwrap();
    let last = add_chain(&mut builder, input, widths, Activation::Relu, || number(rng, 0));
    builder.output("y", last);
    builder.finish()
}

/// One chain less another, whose weights differ by up to this share.
pub fn difference(rng: &mut Rng, widths: &[usize], function: Activation, change: f64) -> Graph {
    let (mut builder, seed) = (GraphBuilder::default(), rng.u64(..));
    let input = builder.input("x", vec![widths[0]], ElementType::F32).unwrap();
    let [first, second] = [0.0, change].map(|change| {
        let mut shared = Rng::with_seed(seed);
        let draw = || number(&mut shared, 0) * (1.0 + change * (2.0 * rng.f64() - 1.0));
        add_chain(&mut builder, input, widths, function, draw)
    });
    let last = builder.binary(Binary::Sub, second, first).unwrap();
    builder.output("y", last);
    builder.finish()
}

/// Two convolutions of a square image and two dense layers, with ReLUs between.
pub fn convolutional(rng: &mut Rng, side: usize, channels: usize) -> Graph {
    let mut builder = GraphBuilder::default();
    let mut last = builder.input("x", vec![1, 1, side, side], ElementType::F32).unwrap();
    for (in_channels, input, stride) in [(1, side, 1), (channels, side, 2)] {
        let conv = Conv {
            batch: 1,
            in_channels,
            out_channels: channels,
            groups: 1,
            input: [input; 2],
            output: [input / stride; 2],
            kernel: [3; 2],
            stride: [stride; 2],
            dilation: [1; 2],
            padding: [1; 2],
            transposed: false,
        };
        let reach = (6.0 / conv.fan_in() as f64).sqrt();
        let values = (0..channels * conv.fan_in()).map(|_| (reach * number(rng, 0)) as f32);
        let weights =
            builder.constant(vec![channels, in_channels, 3, 3], Values::F32(values.collect()));
        last = builder.conv(conv, last, weights.unwrap()).unwrap();
        last = builder.activation(Activation::Relu, last).unwrap();
    }
    let widths = [builder.node(last).size(), 32, 4];
    last = builder.reshape(last, vec![widths[0]]).unwrap();
    last = add_chain(&mut builder, last, &widths, Activation::Relu, || number(rng, 0));
    builder.output("y", last);
    builder.finish()
}

/// Two matrix products in a row, with no bias.
pub fn linear(rng: &mut Rng, recipe: Recipe) -> Graph {
    let (mut draw, input) = Draw::new(rng, recipe, false);
    let shapes = [[recipe.inputs, recipe.width], [recipe.width, 3]];
    let last = shapes.iter().fold(input, |last, shape| {
        let weights = draw.constant(shape, 0.0);
        draw.builder.matmul(last, weights, false).unwrap()
    });
    draw.builder.output("y", last);
    draw.builder.finish()
}

fn add_chain(
    builder: &mut GraphBuilder,
    mut last: NodeId,
    widths: &[usize],
    function: Activation,
    mut draw: impl FnMut() -> f64,
) -> NodeId {
    for (position, pair) in widths.windows(2).enumerate() {
        if position > 0 {
            last = builder.activation(function, last).unwrap();
        }
        let reach = (6.0 / pair[0] as f64).sqrt();
        let [weights, bias] = [(pair, reach), (&pair[1..], 0.1)].map(|(shape, reach)| {
            let values = (0..shape.iter().product()).map(|_| (reach * draw()) as f32);
            builder.constant(shape.to_vec(), Values::F32(values.collect())).unwrap()
        });
        let product = builder.matmul(last, weights, false).unwrap();
        last = builder.binary(Binary::Add, product, bias).unwrap();
    }
    last
}

pub(crate) struct Draw<'a> {
    pub rng: &'a mut Rng,
    pub recipe: Recipe,
    pub builder: GraphBuilder,
    /// Whether constants may be transcendental.
    irrational: bool,
}

impl<'a> Draw<'a> {
    /// Starts a graph, and returns its input too.
    pub fn new(rng: &'a mut Rng, recipe: Recipe, irrational: bool) -> (Self, NodeId) {
        let mut builder = GraphBuilder::default();
        let input = builder.input("x", vec![recipe.inputs], recipe.element_type).unwrap();
        (Self { rng, recipe, builder, irrational }, input)
    }

    /// Ends the graph with a dense layer of three outputs.
    pub fn finish(mut self, last: NodeId) -> Graph {
        let output = self.dense(last, 3);
        self.builder.output("y", output);
        self.builder.finish()
    }

    /// One in four constants is a product that import cannot fold exactly.
    pub fn constant(&mut self, shape: &[usize], zeros: f64) -> NodeId {
        let Recipe { spread, element_type, .. } = self.recipe;
        let mut stored = |shape: &[usize], zeros: f64, spread: i32| {
            let draw = |_| {
                if self.rng.f64() < zeros {
                    0.0
                } else {
                    element_type.round(number(self.rng, spread))
                }
            };
            let values = Values::from_floats(element_type, (0..shape.iter().product()).map(draw));
            self.builder.constant(shape.to_vec(), values).unwrap()
        };
        let (values, factor) = (stored(shape, zeros, spread), stored(&[], 0.0, 0));
        if self.rng.u8(..4) == 0 {
            self.builder.binary(Binary::Mul, values, factor).unwrap()
        } else if self.irrational && self.rng.bool() {
            let function =
                [Activation::Exp, Activation::Cos, Activation::Softplus][self.rng.usize(..3)];
            let factor = self.builder.activation(function, factor).unwrap();
            let root = self.builder.activation(Activation::Sqrt, factor).unwrap();
            self.builder.binary(Binary::Div, values, root).unwrap()
        } else {
            values
        }
    }

    pub fn dense(&mut self, operand: NodeId, width: usize) -> NodeId {
        let inner = self.builder.node(operand).size();
        let (layout, zeros) = (self.rng.u8(..3), [0.0, 0.0, 0.0, 0.3, 0.95][self.rng.usize(..5)]);
        let weights =
            self.constant(&if layout == 0 { [inner, width] } else { [width, inner] }, zeros);
        let product = match layout {
            2 => self.builder.matmul(weights, operand, false),
            _ => self.builder.matmul(operand, weights, layout == 1),
        };
        let bias = self.constant(&[width], 0.2);
        self.builder.binary(Binary::Add, product.unwrap(), bias).unwrap()
    }

    /// A few linear operations on the last of `tensors`.
    pub fn mix(&mut self, tensors: &[NodeId]) -> NodeId {
        let mut last = tensors[tensors.len() - 1];
        for _ in 0..self.rng.usize(..3) {
            let (size, earlier) =
                (self.builder.node(last).size(), tensors[self.rng.usize(..tensors.len())]);
            let constant = self.constant(&[size], 0.0);
            last = match self.rng.u8(..8) {
                0 => self.builder.binary(Binary::Mul, constant, last),
                1 => self.builder.binary(Binary::Div, last, constant),
                2 => self.builder.binary(Binary::Sub, constant, last),
                3 => {
                    let total = 2 * size + self.builder.node(earlier).size();
                    let indices = (0..=size).map(|_| self.rng.u32(..total as u32)).collect();
                    self.builder.select(&[last, constant, earlier], vec![size + 1], indices)
                }
                4 => {
                    let mut order: Vec<u32> = (0..size as u32).collect();
                    self.rng.shuffle(&mut order);
                    self.builder.select(&[last], vec![size], order)
                }
                5 => {
                    let skip = self.dense(earlier, size);
                    self.builder.binary(Binary::Sub, last, skip)
                }
                6 => {
                    let column = self.builder.reshape(last, vec![size, 1]).unwrap();
                    let row = self.constant(&[1, 2], 0.0);
                    let matrix = self.builder.matmul(column, row, false).unwrap();
                    self.builder.reshape(matrix, vec![2 * size])
                }
                _ => Ok(self.dense(last, size)),
            }
            .unwrap();
        }
        last
    }
}

/// A box whose sides are wide, narrow, or a single value of the type.
pub fn region(rng: &mut Rng, recipe: Recipe) -> Vec<Interval> {
    let side = |_| {
        let lower = number(rng, recipe.spread / 2);
        let width = [0.0, 1e-6, 0.1, 1.0, 2.0, 3.0][rng.usize(..6)] * lower.abs().max(0.5);
        let [lower, upper] = [lower, lower + width].map(|end| recipe.element_type.round(end));
        Interval::new(lower, upper)
    };
    (0..recipe.inputs).map(side).collect()
}

/// A point of the box: a corner, a point on a face, or one inside.
pub fn point(rng: &mut Rng, region: &[Interval], of: ElementType) -> Vec<f64> {
    let on_faces = [0.0, 0.5, 1.0][rng.usize(..3)];
    let coordinate = |side: &Interval| match rng.f64() < on_faces {
        true => {
            if rng.bool() {
                side.lower
            } else {
                side.upper
            }
        }
        false => of.round(side.lower + rng.f64() * side.width()).clamp(side.lower, side.upper),
    };
    region.iter().map(coordinate).collect()
}

/// Builds a formula over a graph's inputs and outputs, starting from a box.
#[derive(Clone, Debug)]
pub struct Draft {
    /// The graph.
    pub graph: Arc<Graph>,
    /// The formula so far.
    pub formula: Formula,
    /// The inputs, then the outputs.
    pub variables: Vec<Variable>,
}

impl Draft {
    /// The formula that says only that the inputs are in `region`.
    pub fn new(graph: Graph, region: &[Interval]) -> Self {
        let variables =
            graph.elements(graph.inputs()).chain(graph.elements(graph.outputs())).collect();
        let formula = Formula { atoms: Vec::new(), root: Conjunction::default() };
        let mut draft = Self { graph: Arc::new(graph), formula, variables };
        for (input, side) in region.iter().enumerate() {
            for (sign, end) in [(-1.0, side.lower), (1.0, side.upper)] {
                let atom = draft.atom(&[(input, real(sign))], real(-sign * end), Relation::AtMost);
                draft.formula.root.atoms.push(atom);
            }
        }
        draft
    }

    /// Adds an atom over positions in `variables` to the table, but not to the formula.
    pub fn atom(
        &mut self,
        terms: &[(usize, Rational)],
        constant: Rational,
        relation: Relation,
    ) -> AtomId {
        let terms =
            terms.iter().map(|(position, factor)| (self.variables[*position], factor.clone()));
        self.formula.atoms.push(Atom { terms: terms.collect(), constant, relation });
        AtomId(self.formula.atoms.len() as u32 - 1)
    }

    /// The exact value of each of `variables` at a point.
    pub fn values(&self, point: &[f64]) -> Vec<Rational> {
        let inputs: Vec<Rational> = point.iter().map(|&x| real(x)).collect();
        let targets: Vec<NodeId> = self.variables.iter().map(|variable| variable.node).collect();
        let values = self.graph.evaluate(&mut Exact, &inputs, &targets);
        self.variables.iter().map(|&variable| values.get(variable).clone()).collect()
    }

    /// The exact left side of an atom, given the exact `values`.
    pub fn left_side(&self, atom: AtomId, values: &[Rational]) -> Rational {
        let atom = self.formula.atom(atom);
        atom.terms.iter().fold(atom.constant.clone(), |sum, (variable, factor)| {
            sum + factor
                * &values[self.variables.iter().position(|known| known == variable).unwrap()]
        })
    }

    /// The finished problem.
    pub fn problem(&self) -> Problem {
        Problem::new(self.graph.clone(), self.formula.clone())
    }

    /// The same, about the model's floats.
    pub fn problem_in_floats(&self) -> Problem {
        Problem::in_floats(self.graph.clone(), self.formula.clone())
    }
}
