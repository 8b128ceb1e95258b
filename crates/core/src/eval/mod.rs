//! Evaluates a source graph in any arithmetic: the model's floats, intervals, long affine forms,
//! or exact rationals.

mod arithmetic;
mod ball;
mod enclosure;
mod native;
mod precise;
mod product;
mod rational;
mod rounded;
mod softmax;

pub use arithmetic::{Arithmetic, Operand};
pub use enclosure::Enclosure;
pub use native::Native;
pub use precise::{Form, Precise};
pub use product::Product;
pub use rational::Exact;
pub(crate) use rounded::{Float, Rounded};

use crate::{Activation, Binary, Graph, Node, NodeId, Op, Variable};

/// The tensors that an evaluation was asked for.
#[derive(Debug)]
pub struct Evaluation<V> {
    tensors: Vec<Vec<V>>,
    outside_domain: Option<&'static str>,
}

impl<V> Evaluation<V> {
    /// The elements of one of the targets.
    pub fn tensor(&self, node: NodeId) -> &[V] {
        &self.tensors[node.index()]
    }

    /// One element of one of the targets.
    pub fn get(&self, variable: Variable) -> &V {
        &self.tensor(variable.node)[variable.element as usize]
    }

    /// The name of the first function that may have left its domain, if any did. The values then
    /// mean nothing, however tame a later operation made them.
    pub fn outside_domain(&self) -> Option<&'static str> {
        self.outside_domain
    }

    pub(crate) fn map<W>(&self, convert: impl Fn(&V) -> W) -> Evaluation<W> {
        let tensors = self.tensors.iter().map(|tensor| tensor.iter().map(&convert).collect());
        Evaluation { tensors: tensors.collect(), outside_domain: self.outside_domain }
    }
}

impl Graph {
    /// Computes `targets` from the scalar `inputs`, which may be empty if no target varies.
    pub fn evaluate<A: Arithmetic>(
        &self,
        arithmetic: &mut A,
        inputs: &[A::Value],
        targets: &[NodeId],
    ) -> Evaluation<A::Value> {
        let mut uses = self.uses(targets);
        let (mut tensors, mut outside_domain) = (vec![Vec::new(); self.nodes.len()], None);
        for (index, node) in self.nodes.iter().enumerate() {
            let id = NodeId(index as u32);
            // Weights are read where they lie, so that none is copied into a wider type.
            if uses[index] == 0 || matches!(node.op, Op::Constant(_)) && !targets.contains(&id) {
                continue;
            }
            if !arithmetic.may_go_on(node, &tensors) {
                break;
            }
            outside_domain =
                outside_domain.or_else(|| self.left_domain(node, arithmetic, &tensors));
            tensors[index] = self.evaluate_node(id, node, arithmetic, inputs, &tensors);
            arithmetic.store(id, &mut tensors[index]);
            for operand in &node.operands {
                uses[operand.index()] -= 1;
                if uses[operand.index()] == 0 {
                    tensors[operand.index()] = Vec::new();
                }
            }
        }
        Evaluation { tensors, outside_domain }
    }

    fn left_domain<A: Arithmetic>(
        &self,
        node: &Node,
        arithmetic: &A,
        tensors: &[Vec<A::Value>],
    ) -> Option<&'static str> {
        let (function, name, argument) = match node.op {
            Op::Binary(Binary::Div) => (Activation::Reciprocal, "Div", node.operands[1]),
            Op::Activation(function) => (function, function.name(), node.operands[0]),
            _ => return None,
        };
        // The builder has checked the arguments that do not vary.
        let is_safe = function.is_total()
            || !self.node(argument).varies
            || tensors[argument.index()].iter().all(|z| arithmetic.in_domain(function, z));
        (!is_safe).then_some(name)
    }

    fn evaluate_node<A: Arithmetic>(
        &self,
        id: NodeId,
        node: &Node,
        arithmetic: &mut A,
        inputs: &[A::Value],
        tensors: &[Vec<A::Value>],
    ) -> Vec<A::Value> {
        let operand = |position: usize| match &self.node(node.operands[position]).op {
            Op::Constant(values) => Operand::Constant(values),
            _ => Operand::Computed(&tensors[node.operands[position].index()]),
        };
        let (elements, of) = (0..node.size(), node.element_type);
        match &node.op {
            Op::Input => {
                let start = self.input_position(Variable { node: id, element: 0 });
                inputs[start.expect("every input node has a port")..][elements].to_vec()
            }
            Op::Constant(values) => values.iter().map(|x| arithmetic.constant(x)).collect(),
            Op::Reshape => {
                let all = operand(0).elements(arithmetic).into_owned();
                if self.node(node.operands[0]).element_type == of {
                    return all;
                }
                all.into_iter().map(|value| arithmetic.round(value, of)).collect()
            }
            Op::Select(indices) => {
                let mut all = operand(0).elements(arithmetic);
                for position in 1..node.operands.len() {
                    all.to_mut().extend_from_slice(&operand(position).elements(arithmetic));
                }
                indices.iter().map(|&index| all[index as usize].clone()).collect()
            }
            Op::Binary(op) => {
                let (left, right, a) = (operand(0), operand(1), &*arithmetic);
                elements.map(|i| a.binary(*op, &left.get(a, i), &right.get(a, i), of)).collect()
            }
            Op::MatMul(matmul) => {
                arithmetic.product(Product::MatMul(*matmul), operand(0), operand(1), of)
            }
            Op::Conv(conv) => arithmetic.product(Product::Conv(*conv), operand(0), operand(1), of),
            Op::Activation(function) => {
                let arguments = operand(0).elements(arithmetic);
                let apply = |(z, element)| {
                    let value = arithmetic.activation(*function, z, Variable { node: id, element });
                    arithmetic.round(value, of)
                };
                arguments.iter().zip(0..).map(apply).collect()
            }
            Op::Softmax { log } => {
                let scores = operand(0).elements(arithmetic);
                let rows = scores.chunks(node.row_length());
                rows.flat_map(|row| arithmetic.softmax(row, *log, of)).collect()
            }
            Op::ArgMax { labels, last_wins } => {
                let scores = operand(0).elements(arithmetic);
                let label = |row| arithmetic.round(arithmetic.arg_max(row, labels, *last_wins), of);
                scores.chunks(labels.len()).map(label).collect()
            }
        }
    }
}
