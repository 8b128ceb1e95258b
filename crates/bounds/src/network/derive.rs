//! Walks the source graph and groups its operations into layers.
//!
//! Engines know linear maps, activations and products. A maximum, a quotient and a softmax are
//! rewritten into those here, by identities of the reals.
//!
//! In the model's floats, each term is blurred as it enters a chain, by all the roundings that it
//! can meet there. The rest of the chain is then exact.

use nnprove_core::{
    Activation, Binary, Chains, Conv, Graph, Interval, MatMul, Node, NodeId, Op, Variable,
};

use super::affine::Affine;
use super::constant::{Constant, Factors};
use super::{Kind, Layer};
use crate::TINY;

/// A sum of more terms becomes a layer, so that repeated sums cannot grow without end.
const MOST_TERMS: usize = 8;

/// A softmax up to this long is bounded through all differences of its scores, which is tighter.
const SHORT_SOFTMAX: usize = 40;

/// Weights that several rows share are kept as a convolution from this many on.
const SHARED_WEIGHTS: usize = 64;

const LINEAR: Kind = Kind::Linear { is_factor: false };

/// The layers that `targets` need. Each target gets one observed layer, in the same order.
pub(super) fn layers(
    graph: &Graph,
    chains: Option<&Chains>,
    targets: &[NodeId],
    merges: bool,
) -> Vec<Layer> {
    let (uses, pending) = (graph.uses(targets), vec![None; graph.nodes().len()]);
    let mut walk =
        Walk { graph, chains, merges, layers: Vec::new(), uses, pending, source: NodeId(0) };
    walk.push(Affine::zeros(graph.input_count()), LINEAR);
    for (id, node) in (0..).map(NodeId).zip(graph.nodes()) {
        let is_target = targets.binary_search(&id).is_ok();
        if walk.uses[id.index()] == 0 || !node.varies && !is_target {
            continue;
        }
        walk.source = id;
        let mut affine = if node.varies { walk.lower(id, node) } else { walk.take(id) };
        let is_shared = walk.uses[id.index()] > 1 && !affine.only_picks();
        if is_target || is_shared || affine.term_count() > MOST_TERMS {
            affine = walk.push(affine, LINEAR);
            walk.layers.last_mut().expect("one was just pushed").observed = is_target;
        }
        walk.pending[id.index()] = Some(affine);
    }
    walk.layers
}

struct Walk<'a> {
    graph: &'a Graph,
    /// Set if the layers are to hold the model's floats.
    chains: Option<&'a Chains>,
    /// Whether equal elements may share a neuron.
    merges: bool,
    layers: Vec<Layer>,
    uses: Vec<u32>,
    pending: Vec<Option<Affine>>,
    /// The node being lowered.
    source: NodeId,
}

impl Walk<'_> {
    /// Makes `affine` the argument of a new layer, and returns that layer's outputs.
    fn push(&mut self, affine: Affine, kind: Kind) -> Affine {
        let (size, weight_error, enclosed) =
            (affine.size(), affine.weight_error, affine.bias.clone());
        let terms = affine.into_terms();
        let fan_in: usize = terms.iter().map(|term| term.map.fan_in() + 1).sum();
        // What exceeds the true errors pays for the rounding of the magnitudes.
        let spare = if self.chains.is_some() { 1.001 } else { 2.0 };
        let own_error = (fan_in + 4) as f64 * f64::EPSILON;
        let error = spare * weight_error + own_error;
        let bias: Vec<f64> = enclosed.iter().map(|range| range.middle()).collect();
        let magnitude = |(range, &middle): (&Interval, &f64)| {
            let (size, radius) = (middle.abs(), range.radius_about(middle));
            (size + radius).max((own_error * size + spare * radius) / error) + TINY
        };
        let bias_magnitude = enclosed.iter().zip(&bias).map(magnitude).collect();
        let (known, source, observed) = (Interval::ALL, self.source, false);
        self.layers.push(Layer {
            terms,
            bias,
            bias_magnitude,
            error,
            kind,
            known,
            source,
            observed,
            twin: None,
        });
        Affine::outputs_of(self.layers.len() - 1, size, 0, size)
    }

    /// `affine`, made a layer of its own unless it `suits` the next operation.
    fn fit(&mut self, affine: Affine, suits: impl Fn(&Affine) -> bool) -> Affine {
        if suits(&affine) { affine } else { self.push(affine, LINEAR) }
    }

    /// An operand's value. Its last user gets it without a copy.
    fn take(&mut self, id: NodeId) -> Affine {
        if !self.graph.node(id).varies {
            return Affine::constant(self.constant(id).intervals());
        }
        self.uses[id.index()] -= 1;
        let slot = &mut self.pending[id.index()];
        let affine = if self.uses[id.index()] == 0 { slot.take() } else { slot.clone() };
        affine.expect("operands come before their users")
    }

    fn constant(&self, id: NodeId) -> Constant {
        Constant::of(self.graph, self.chains, id)
    }

    /// The errors of the chain of the node being lowered: of a term that enters it, and of the
    /// underflow in one multiplication of all its terms.
    fn chain_errors(&self) -> [f64; 2] {
        let roundings = self.chains.map_or(0.0, |chains| chains.roundings(self.source));
        let of = self.graph.node(self.source).element_type;
        [of.relative_error(roundings), 2.0 * roundings * of.least()]
    }

    /// An operand whose chain the node being lowered goes on with.
    fn take_terms(&mut self, id: NodeId) -> Affine {
        let enters = self.chains.is_some_and(|chains| chains.is_stored(id));
        let relative = if enters { self.chain_errors()[0] } else { 0.0 };
        self.take(id).blurred([relative, 0.0])
    }

    /// The product of an operand with constant weights, which starts a chain.
    fn weighted(&mut self, id: NodeId, product: MatMul, weights: &Constant, first: bool) -> Affine {
        let [relative, underflow] = self.chain_errors();
        let operand = self.take_if(id, Affine::can_multiply).blurred([relative, 0.0]);
        operand.multiply(product, weights, first).blurred([0.0, underflow])
    }

    fn take_if(&mut self, id: NodeId, suits: impl Fn(&Affine) -> bool) -> Affine {
        let affine = self.take(id);
        self.fit(affine, suits)
    }

    fn scaled(&mut self, affine: Affine, factors: &Factors) -> Affine {
        self.fit(affine, |affine| affine.can_fold(factors)).times(factors)
    }

    fn minus(&mut self, left: Affine, right: Affine) -> Affine {
        let factors = Factors::minus_one(right.size());
        left.plus(self.scaled(right, &factors))
    }

    /// A layer for the distinct elements of `affine`, which may be a broadcast, and for each
    /// element its position in that layer.
    fn push_distinct(&mut self, affine: Affine, kind: Kind) -> (Affine, Vec<u32>) {
        let all = 0..affine.size() as u32;
        let (distinct, positions) =
            if self.merges { affine.distinct() } else { (affine, all.collect()) };
        (self.push(distinct, kind), positions)
    }

    fn apply(&mut self, function: Activation, argument: Affine) -> Affine {
        let (outputs, positions) = self.push_distinct(argument, Kind::Activation(function));
        outputs.select(&positions, 0)
    }

    /// The products of these pairs of elements.
    fn products(
        &mut self,
        factors: [Affine; 2],
        pairs: impl Iterator<Item = (usize, usize)>,
    ) -> Affine {
        let [(_, left), (_, right)] =
            factors.map(|f| self.push_distinct(f, Kind::Linear { is_factor: true }));
        let pairs: Vec<_> = pairs.map(|(l, r)| [left[l], right[r]]).collect();
        let factors = [self.layers.len() - 2, self.layers.len() - 1];
        self.push(Affine::zeros(pairs.len()), Kind::Product { factors, pairs })
    }

    fn times(&mut self, left: Affine, right: Affine) -> Affine {
        let size = left.size();
        self.products([left, right], (0..size).map(|i| (i, i)))
    }

    fn lower(&mut self, id: NodeId, node: &Node) -> Affine {
        let (graph, of, is_float) = (self.graph, node.element_type, self.chains.is_some());
        match &node.op {
            Op::Constant(_) => unreachable!("a constant does not vary"),
            Op::ArgMax { .. } => unreachable!("cases compare the scores, never their arg max"),
            Op::Input => {
                let start = graph.input_position(Variable { node: id, element: 0 }).unwrap_or(0);
                Affine::outputs_of(0, graph.input_count(), start, node.size())
            }
            Op::Reshape if is_float && graph.narrows(node) => {
                self.take(node.operands[0]).blurred([of.relative_error(1.0), of.least()])
            }
            Op::Reshape => self.take_terms(node.operands[0]),
            Op::Select(indices) => {
                let (mut sum, mut start) = (Affine::zeros(indices.len()), 0);
                for &operand in &node.operands {
                    let part = self.take_terms(operand);
                    sum = sum.plus(self.fit(part, Affine::only_picks).select(indices, start));
                    start += graph.node(operand).size();
                }
                sum
            }
            Op::Binary(op) => self.binary(*op, node.operands[0], node.operands[1]),
            Op::MatMul(product) => self.matmul(*product, node.operands[0], node.operands[1]),
            Op::Conv(conv) => {
                let weights = self.constant(node.operands[1]);
                let image = self.take_if(node.operands[0], Affine::is_plain);
                image.convolve(*conv, &weights, |i| i).blurred(self.chain_errors())
            }
            Op::Activation(function) => {
                let argument = self.take(node.operands[0]);
                let errors = function.float_error(of).filter(|_| is_float).unwrap_or_default();
                self.push(argument, Kind::Activation(*function)).blurred(errors)
            }
            Op::Softmax { log } => {
                let error = if is_float { of.softmax_error(node.row_length()) } else { 0.0 };
                self.softmax(node.operands[0], *log).blurred([error; 2])
            }
        }
    }

    fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> Affine {
        let graph = self.graph;
        // A constant goes second where the order is free.
        let commutes = !matches!(op, Binary::Sub | Binary::Div);
        let (a, b) = if commutes && !graph.node(a).varies { (b, a) } else { (a, b) };
        let errors @ [_, underflow] = self.chain_errors();
        match op {
            Binary::Mul | Binary::Div if !graph.node(b).varies => {
                let of = if op == Binary::Mul { Factors::of } else { Factors::reciprocal_of };
                let (terms, factors) = (self.take_terms(a), of(&self.constant(b)));
                return self.scaled(terms, &factors).blurred([0.0, underflow]);
            }
            Binary::Add | Binary::Sub => {
                let (left, right) = (self.take_terms(a), self.take_terms(b));
                return if op == Binary::Add { left.plus(right) } else { self.minus(left, right) };
            }
            _ => {}
        }
        let (left, right) = (self.take(a), self.take(b));
        match op {
            Binary::Mul if a == b => self.apply(Activation::Power(2.0), left).blurred(errors),
            Binary::Mul => self.times(left, right).blurred(errors),
            Binary::Div => {
                let reciprocal = self.apply(Activation::Reciprocal, right);
                let quotient = match graph.node(a).varies {
                    true => self.times(left, reciprocal),
                    false => self.scaled(reciprocal, &Factors::of(&self.constant(a))),
                };
                quotient.blurred(errors)
            }
            _ => {
                let right = self.fit(right, |right| right.only_picks() && right.term_count() <= 1);
                let excess = self.minus(left, right.clone());
                self.push(excess, Kind::Activation(Activation::Relu)).plus(right)
            }
        }
    }

    fn matmul(&mut self, product: MatMul, a: NodeId, b: NodeId) -> Affine {
        let graph = self.graph;
        let MatMul { batch, rows, inner, columns, right_transposed } = product;
        if !graph.node(a).varies {
            return self.weighted(b, product, &self.constant(a), true);
        }
        if graph.node(b).varies {
            let (factors, size) = ([self.take(a), self.take(b)], batch * rows * columns);
            return self
                .products(factors, (0..size).flat_map(|j| product.factors(j)))
                .sum_runs(size, inner)
                .blurred(self.chain_errors());
        }
        let weights = self.constant(b);
        if batch > 1 || rows < 2 || columns < 8 || inner * columns < SHARED_WEIGHTS {
            return self.weighted(a, product, &weights, false);
        }
        let position =
            |i: usize| if right_transposed { i } else { i % inner * columns + i / inner };
        self.take_if(a, Affine::is_plain)
            .convolve(pointwise(rows, inner, columns), &weights, position)
            .blurred(self.chain_errors())
    }

    fn softmax(&mut self, operand: NodeId, log: bool) -> Affine {
        let length = self.graph.node(operand).shape.last().copied().unwrap_or(1);
        let scores = self.take_if(operand, Affine::only_picks);
        let size = scores.size();
        let finish = if log { Activation::Log } else { Activation::Reciprocal };
        if length <= SHORT_SOFTMAX {
            // p_i = 1 / (1 + Σ exp(s_j - s_i)) over the other j.
            let others = |i: usize| {
                (0..length).map(move |j| i / length * length + j).filter(move |&j| j != i)
            };
            let (own, other): (Vec<_>, Vec<_>) =
                (0..size).flat_map(|i| others(i).map(move |j| (i as u32, j as u32))).unzip();
            let differences = self.minus(scores.clone().select(&other, 0), scores.select(&own, 0));
            let sums = self
                .push(differences, Kind::Activation(Activation::Exp))
                .sum_runs(size, length - 1);
            let result = self.push(
                sums.plus(Affine::constant(vec![Interval::point(1.0); size])),
                Kind::Activation(finish),
            );
            // The rounding error of a large sum would otherwise reach out of the domain.
            self.layers.last_mut().expect("one was just pushed").known.lower = 1.0;
            return if log { self.minus(Affine::zeros(size), result) } else { result };
        }
        let powers = self.push(scores.clone(), Kind::Activation(Activation::Exp));
        let totals =
            self.push(powers.clone().sum_runs(size / length, length), Kind::Activation(finish));
        let totals = totals.select(&(0..size).map(|i| (i / length) as u32).collect::<Vec<_>>(), 0);
        if log { self.minus(scores, totals) } else { self.times(powers, totals) }
    }
}

/// The convolution that multiplies each of `rows` vectors by one matrix.
fn pointwise(rows: usize, in_channels: usize, out_channels: usize) -> Conv {
    let [input, output, kernel, stride, dilation] = [[1, 1]; 5];
    let (groups, padding, transposed) = (1, [0, 0], false);
    Conv {
        batch: rows,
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
