//! Evaluates a source graph in any arithmetic: the model's floats, intervals, or exact rationals.

mod arithmetic;

pub use arithmetic::{Enclosure, Exact, Native};

use crate::{Activation, Binary, ElementType, Graph, Node, NodeId, Op, Variable};

/// A way to compute with scalars.
pub trait Arithmetic {
    /// One scalar.
    type Value: Clone;

    /// A finite constant of the graph.
    fn constant(&self, value: f64) -> Self::Value;

    /// One step of arithmetic in a tensor of type `of`.
    fn binary(&self, op: Binary, a: &Self::Value, b: &Self::Value, of: ElementType) -> Self::Value;

    /// A sum of products in a tensor of type `of`.
    fn dot(
        &self,
        pairs: impl DoubleEndedIterator<Item = (Self::Value, Self::Value)>,
        of: ElementType,
    ) -> Self::Value;

    /// The nonlinearity that makes the element `result`.
    fn activation(
        &mut self,
        function: Activation,
        z: &Self::Value,
        result: Variable,
    ) -> Self::Value;

    /// A value as a tensor of type `of` stores it.
    fn round(&self, value: Self::Value, _of: ElementType) -> Self::Value {
        value
    }
    /// Softmax of one row.
    fn softmax(&self, _row: &[Self::Value], _log: bool, _of: ElementType) -> Vec<Self::Value> {
        panic!("this arithmetic has no Softmax")
    }
    /// The label of the largest of one row.
    fn arg_max(&self, _row: &[Self::Value], _labels: &[i64], _last_wins: bool) -> Self::Value {
        panic!("this arithmetic has no ArgMax")
    }
}

/// The tensors that an evaluation was asked for.
#[derive(Debug)]
pub struct Evaluation<V>(Vec<Vec<V>>);

impl<V> Evaluation<V> {
    /// The elements of one of the targets.
    pub fn tensor(&self, node: NodeId) -> &[V] {
        &self.0[node.index()]
    }

    /// One element of one of the targets.
    pub fn get(&self, variable: Variable) -> &V {
        &self.tensor(variable.node)[variable.element as usize]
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
        let mut tensors = vec![Vec::new(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            let id = NodeId(index as u32);
            // Weights are read where they lie, so that none is copied into a wider type.
            if uses[index] == 0 || matches!(node.op, Op::Constant(_)) && !targets.contains(&id) {
                continue;
            }
            tensors[index] = self.evaluate_node(id, node, arithmetic, inputs, &tensors);
            for operand in &node.operands {
                uses[operand.index()] -= 1;
                if uses[operand.index()] == 0 {
                    tensors[operand.index()] = Vec::new();
                }
            }
        }
        Evaluation(tensors)
    }

    fn evaluate_node<A: Arithmetic>(
        &self,
        id: NodeId,
        node: &Node,
        arithmetic: &mut A,
        inputs: &[A::Value],
        tensors: &[Vec<A::Value>],
    ) -> Vec<A::Value> {
        let reader = |operand: usize| {
            let id = node.operands[operand];
            let (op, computed) = (&self.node(id).op, &tensors[id.index()]);
            move |arithmetic: &A, element: usize| match op {
                Op::Constant(values) => arithmetic.constant(values.get(element)),
                _ => computed[element].clone(),
            }
        };
        let (elements, of) = (0..node.size(), node.element_type);
        match &node.op {
            Op::Input => {
                let start = self.input_position(Variable { node: id, element: 0 });
                inputs[start.expect("every input node has a port")..][elements].to_vec()
            }
            Op::Constant(values) => values.iter().map(|x| arithmetic.constant(x)).collect(),
            Op::Reshape => {
                elements.map(|i| arithmetic.round(reader(0)(arithmetic, i), of)).collect()
            }
            Op::Conv(conv) => {
                let (left, right, a) = (reader(0), reader(1), &*arithmetic);
                let pairs = |i| conv.factors(i).map(|(l, r)| (left(a, l), right(a, r)));
                elements.map(|i| a.dot(pairs(i), of)).collect()
            }
            Op::Softmax { log } => {
                let all: Vec<_> = elements.map(|i| reader(0)(arithmetic, i)).collect();
                all.chunks(*node.shape.last().unwrap())
                    .flat_map(|row| arithmetic.softmax(row, *log, of))
                    .collect()
            }
            Op::ArgMax { labels, last_wins } => {
                let all: Vec<_> =
                    (0..node.size() * labels.len()).map(|i| reader(0)(arithmetic, i)).collect();
                all.chunks(labels.len())
                    .map(|row| arithmetic.arg_max(row, labels, *last_wins))
                    .collect()
            }
            Op::Select(indices) => {
                let mut all = Vec::new();
                for (operand, &id) in node.operands.iter().enumerate() {
                    all.extend((0..self.node(id).size()).map(|i| reader(operand)(arithmetic, i)));
                }
                indices.iter().map(|&index| all[index as usize].clone()).collect()
            }
            Op::Binary(op) => {
                let (left, right, a) = (reader(0), reader(1), &*arithmetic);
                elements.map(|i| a.binary(*op, &left(a, i), &right(a, i), of)).collect()
            }
            Op::MatMul(product) => {
                let (left, right, a) = (reader(0), reader(1), &*arithmetic);
                let pairs = |i| product.factors(i).map(|(l, r)| (left(a, l), right(a, r)));
                elements.map(|i| a.dot(pairs(i), of)).collect()
            }
            Op::Activation(function) => {
                let read = reader(0);
                let apply = |i| {
                    let z = read(arithmetic, i);
                    let value = arithmetic.activation(
                        *function,
                        &z,
                        Variable { node: id, element: i as u32 },
                    );
                    arithmetic.round(value, of)
                };
                elements.map(apply).collect()
            }
        }
    }
}
