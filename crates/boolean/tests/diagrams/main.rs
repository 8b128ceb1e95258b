//! Exact circuits, counts, both compilers, all queries and certificates, against plain enumeration.

mod certificates;
mod derivation;
mod methods;
mod queries;

use fastrand::Rng;
use nnprove_boolean::{Classifier, Region};
use nnprove_core::{Activation, Binary, Budget, ElementType, Graph, GraphBuilder, NodeId, Values};

fn all_inputs(count: usize) -> impl Iterator<Item = Vec<bool>> {
    (0..1u32 << count).map(move |bits| (0..count).map(|input| bits >> input & 1 == 1).collect())
}

fn distance(a: &[bool], b: &[bool]) -> usize {
    a.iter().zip(b).filter(|pair| pair.0 != pair.1).count()
}

struct Layers<'a> {
    builder: GraphBuilder,
    rng: &'a mut Rng,
    last: NodeId,
    width: usize,
}

impl<'a> Layers<'a> {
    fn new(rng: &'a mut Rng, inputs: usize) -> Self {
        let mut builder = GraphBuilder::default();
        let last = builder.input("x", vec![inputs], ElementType::F32).unwrap();
        Self { builder, rng, last, width: inputs }
    }

    fn constant(&mut self, shape: &[usize], draw: impl Fn(&mut Rng) -> f32) -> NodeId {
        let values = (0..shape.iter().product()).map(|_| draw(self.rng)).collect();
        self.builder.constant(shape.to_vec(), Values::F32(values)).unwrap()
    }

    fn dense(&mut self, width: usize, weight: impl Fn(&mut Rng) -> f32) {
        let weights = self.constant(&[self.width, width], weight);
        (self.last, self.width) = (self.builder.matmul(self.last, weights, false).unwrap(), width);
    }

    fn combine(&mut self, op: Binary, draw: impl Fn(&mut Rng) -> f32) {
        let operand = self.constant(&[self.width], draw);
        self.last = self.builder.binary(op, self.last, operand).unwrap();
    }

    /// Whole means and shifts put thresholds exactly on sums, and some scales are negative or zero.
    fn batch_norm(&mut self, variances: &[f32]) {
        self.combine(Binary::Sub, |rng| f32::from(rng.i8(-2..3)));
        let variance = self.constant(&[self.width], |rng| variances[rng.usize(..variances.len())]);
        let root = self.builder.activation(Activation::Sqrt, variance).unwrap();
        self.last = self.builder.binary(Binary::Div, self.last, root).unwrap();
        self.combine(Binary::Mul, |rng| [-2.0, -1.0, 0.0, 0.5, 1.0, 1.0, 3.0][rng.usize(..7)]);
        self.combine(Binary::Add, |rng| [0.0, 0.0, 1.0, -0.5, 0.3][rng.usize(..5)]);
    }

    fn apply(&mut self, function: Activation) {
        self.last = self.builder.activation(function, self.last).unwrap();
    }

    fn finish(mut self) -> (Graph, NodeId) {
        self.builder.output("y", self.last);
        (self.builder.finish(), self.last)
    }
}

fn ternary(rng: &mut Rng) -> f32 {
    [-1.0, -1.0, 0.0, 1.0, 1.0][rng.usize(..5)]
}

/// A classifier of one or two blocks, a region with every kind of condition, and its members.
fn example(seed: u64, most_inputs: usize) -> (Classifier, Region, Vec<Vec<bool>>) {
    let rng = &mut Rng::with_seed(seed);
    let (inputs, blocks, classes) = (rng.usize(1..=most_inputs), rng.usize(1..3), rng.usize(2..5));
    let mut layers = Layers::new(rng, inputs);
    for block in 0..blocks {
        let width = layers.rng.usize(2..if seed.is_multiple_of(7) { 24 } else { 7 });
        layers.dense(width, |rng| {
            if (seed + block as u64).is_multiple_of(5) { rng.f32() - 0.5 } else { ternary(rng) }
        });
        layers.batch_norm(&[1.0, 2.0, 4.0]);
        layers.apply(Activation::SIGN);
    }
    layers
        .dense(classes, |rng| if seed.is_multiple_of(2) { rng.f32() - 0.5 } else { ternary(rng) });
    let (graph, scores) = layers.finish();
    let classifier = Classifier::derive(&graph, scores, [-1.0, 1.0], &Budget::default()).unwrap();
    let (region, members) = region(rng, seed, inputs);
    (classifier, region, members)
}

fn region(rng: &mut Rng, seed: u64, inputs: usize) -> (Region, Vec<Vec<bool>>) {
    let mut region =
        Region::ball((0..inputs).map(|_| rng.bool()).collect(), rng.usize(..inputs + 2));
    region.free.iter_mut().for_each(|free| *free = !seed.is_multiple_of(3) || rng.u8(..4) > 0);
    let literal = |rng: &mut Rng| rng.i32(1..inputs as i32 + 3) * if rng.bool() { 1 } else { -1 };
    region.clauses = (0..if seed.is_multiple_of(4) { rng.usize(1..9) } else { 0 })
        .map(|_| (0..rng.usize(1..4)).map(|_| literal(rng)).collect())
        .collect();
    let is_member = |input: &Vec<bool>| {
        let satisfies = |auxiliary: Vec<bool>| {
            let values = [&input[..], &auxiliary].concat();
            region.clauses.iter().all(|clause| {
                clause.iter().any(|&own| values[own.unsigned_abs() as usize - 1] == (own > 0))
            })
        };
        distance(input, &region.centre) <= region.radius
            && (0..inputs).all(|i| region.free[i] || input[i] == region.centre[i])
            && all_inputs(2).any(satisfies)
    };
    let members = all_inputs(inputs).filter(is_member).collect();
    (region, members)
}
