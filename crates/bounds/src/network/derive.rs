//! Walks the source graph and groups its operations into layers.

use nnprove_core::{Activation, Binary, Graph, Interval, Node, NodeId, Op, Variable};

use super::Layer;
use super::affine::{Affine, Constant, Factors};
use crate::TINY;

/// A sum of more terms becomes a layer, so that repeated sums cannot grow without end.
const MOST_TERMS: usize = 8;

/// The layers that `targets` need. Each target gets one observed layer, in the same order.
pub(super) fn layers(graph: &Graph, targets: &[NodeId]) -> Vec<Layer> {
    let mut walk = Walk {
        graph,
        layers: Vec::new(),
        uses: graph.uses(targets),
        pending: vec![None; graph.nodes().len()],
    };
    walk.push(Affine::constant(vec![Interval::ZERO; graph.input_count()]), None, NodeId(0));
    for (id, node) in (0..).map(NodeId).zip(graph.nodes()) {
        let is_target = targets.binary_search(&id).is_ok();
        if walk.uses[id.index()] == 0 || !node.varies && !is_target {
            continue;
        }
        let mut affine = if node.varies { walk.lower(id, node) } else { walk.take(id) };
        let is_shared = walk.uses[id.index()] > 1 && !affine.only_picks();
        if is_target || is_shared || affine.term_count() > MOST_TERMS {
            affine = walk.push(affine, None, id);
            walk.layers.last_mut().expect("one was just pushed").observed = is_target;
        }
        walk.pending[id.index()] = Some(affine);
    }
    walk.layers
}

struct Walk<'a> {
    graph: &'a Graph,
    layers: Vec<Layer>,
    uses: Vec<u32>,
    pending: Vec<Option<Affine>>,
}

impl Walk<'_> {
    /// Makes `affine` the argument of a new layer, and returns that layer's outputs.
    fn push(&mut self, affine: Affine, activation: Option<Activation>, source: NodeId) -> Affine {
        let (size, weight_error, enclosed) =
            (affine.size(), affine.weight_error, affine.bias.clone());
        let terms = affine.into_terms();
        let fan_in: usize = terms.iter().map(|term| term.map.fan_in()).sum();
        // Twice the true errors. The spare half pays for the rounding of the magnitudes.
        let error = 2.0 * weight_error + (fan_in + 4) as f64 * f64::EPSILON;
        let bias: Vec<f64> = enclosed.iter().map(|range| range.middle()).collect();
        let magnitude = |(range, &middle): (&Interval, &f64)| {
            middle.abs() + 2.0 * range.radius_about(middle) / error + TINY
        };
        let bias_magnitude = enclosed.iter().zip(&bias).map(magnitude).collect();
        let observed = false;
        self.layers.push(Layer {
            terms,
            bias,
            bias_magnitude,
            error,
            activation,
            source,
            observed,
        });
        Affine::outputs_of(self.layers.len() - 1, size, 0, size)
    }

    /// An operand's value. Its last user gets it without a copy.
    fn take(&mut self, id: NodeId) -> Affine {
        if !self.graph.node(id).varies {
            return Affine::constant(Constant::of(self.graph, id).intervals());
        }
        self.uses[id.index()] -= 1;
        let slot = &mut self.pending[id.index()];
        let affine = if self.uses[id.index()] == 0 { slot.take() } else { slot.clone() };
        affine.expect("operands come before their users")
    }

    /// An operand's value, made a layer of its own unless it `suits` the next operation.
    fn take_if(&mut self, id: NodeId, suits: impl Fn(&Affine) -> bool) -> Affine {
        let affine = self.take(id);
        if suits(&affine) { affine } else { self.push(affine, None, id) }
    }

    fn scaled(&mut self, id: NodeId, factors: &Factors) -> Affine {
        self.take_if(id, |affine| affine.can_fold(factors)).times(factors)
    }

    fn lower(&mut self, id: NodeId, node: &Node) -> Affine {
        let graph = self.graph;
        // The builder admits products only with a constant.
        let varying_and_constant = || match node.operands[..] {
            [left, right] if graph.node(left).varies => (left, Constant::of(graph, right), false),
            [left, right] => (right, Constant::of(graph, left), true),
            _ => unreachable!("a product has two operands"),
        };
        match &node.op {
            Op::Constant(_) => unreachable!("a constant does not vary"),
            Op::Input => {
                let start = graph.input_position(Variable { node: id, element: 0 }).unwrap_or(0);
                Affine::outputs_of(0, graph.input_count(), start, node.size())
            }
            Op::Reshape => self.take(node.operands[0]),
            Op::Select(indices) => {
                let (mut sum, mut start) =
                    (Affine::constant(vec![Interval::ZERO; indices.len()]), 0);
                for &operand in &node.operands {
                    sum =
                        sum.plus(self.take_if(operand, Affine::only_picks).select(indices, start));
                    start += graph.node(operand).size();
                }
                sum
            }
            Op::Binary(Binary::Add) => {
                self.take(node.operands[0]).plus(self.take(node.operands[1]))
            }
            Op::Binary(Binary::Sub) => {
                let left = self.take(node.operands[0]);
                left.plus(self.scaled(node.operands[1], &Factors::minus_one(node.size())))
            }
            Op::Binary(Binary::Mul) => {
                let (varying, constant, _) = varying_and_constant();
                self.scaled(varying, &Factors::of(&constant))
            }
            Op::Binary(Binary::Div) => {
                let divisor = Constant::of(graph, node.operands[1]);
                self.scaled(node.operands[0], &Factors::reciprocal_of(&divisor))
            }
            Op::MatMul(product) => {
                let (varying, weights, weights_first) = varying_and_constant();
                self.take_if(varying, Affine::can_multiply).multiply(
                    *product,
                    &weights,
                    weights_first,
                )
            }
            Op::Activation(function) => {
                let argument = self.take(node.operands[0]);
                self.push(argument, Some(*function), id)
            }
        }
    }
}
