//! The source graph: a network's own operations, order, types and constants.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Activation, Conv, ElementType, Values, Variable};

/// A node's position in its graph. Operands always come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// The position as an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Element-wise arithmetic on two tensors of one shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Max,
}

/// `batch` products of a `rows` by `inner` matrix with an `inner` by `columns` matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the sizes are described above")]
pub struct MatMul {
    pub batch: usize,
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
    /// The right operand is stored as `columns` by `inner`.
    pub right_transposed: bool,
}

impl MatMul {
    /// The positions in the two operands of the factors whose products sum to `output`.
    #[inline]
    pub fn factors(
        self,
        output: usize,
    ) -> impl DoubleEndedIterator<Item = (usize, usize)> + ExactSizeIterator {
        let (row, column) = (output / self.columns, output % self.columns);
        let matrix = row / self.rows * self.inner * self.columns;
        let (start, step) =
            if self.right_transposed { (column * self.inner, 1) } else { (column, self.columns) };
        (0..self.inner).map(move |k| (row * self.inner + k, matrix + start + k * step))
    }
}

/// The closed set of operations to which every file format is lowered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Op {
    /// A tensor that the property ranges over.
    Input,
    /// Fixed values.
    Constant(Arc<Values>),
    /// The operand's elements, in their order, under another shape or float type. A narrower type
    /// rounds in the model's floats, and changes nothing over the reals.
    Reshape,
    /// Element `i` is element `indices[i]` of the operands laid end to end.
    Select(Vec<u32>),
    /// Element-wise arithmetic.
    Binary(Binary),
    /// Matrix products.
    MatMul(MatMul),
    /// A convolution of the first operand with the second, which depends on no input.
    Conv(Conv),
    /// An element-wise nonlinearity.
    Activation(Activation),
    /// Softmax along the last axis, or with `log` its logarithm.
    Softmax {
        /// Whether it is the logarithm.
        log: bool,
    },
    /// For each run along the operand's last axis, the label of its largest element. Only
    /// [`Op::Reshape`] and [`Op::Select`] may read the result.
    ArgMax {
        /// One for each position along that axis.
        labels: Vec<i64>,
        /// Whether the last of equal elements wins, and not the first.
        last_wins: bool,
    },
}

/// One operation and the tensor that it makes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// The tensors that it reads.
    pub operands: Vec<NodeId>,
    /// The shape of its result.
    pub shape: Vec<usize>,
    /// The type of its result.
    pub element_type: ElementType,
    /// Whether its result depends on an input.
    pub varies: bool,
    /// The operator of the file that it is a part of, if the file has such.
    pub operator: Option<Operator>,
}

/// An operator of a model file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operator {
    /// Its name there.
    pub name: Arc<str>,
    /// Whether runtimes round it as its nodes do. Otherwise those have only its real value.
    pub holds_in_floats: bool,
}

impl Node {
    /// The number of elements in its result.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The length of its result's last axis.
    pub fn row_length(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    /// Whether it is undefined for some values of its operands.
    pub fn is_partial(&self) -> bool {
        match self.op {
            Op::Activation(function) => !function.is_total(),
            ref other => matches!(other, Op::Binary(Binary::Div)),
        }
    }

    /// Roughly how many arithmetic operations it takes.
    pub fn operation_count(&self) -> usize {
        self.size()
            * match &self.op {
                Op::MatMul(product) => product.inner,
                Op::Conv(conv) => conv.fan_in(),
                Op::ArgMax { labels, .. } => labels.len(),
                Op::Binary(_) | Op::Activation(_) | Op::Softmax { .. } => 1,
                Op::Input | Op::Constant(_) | Op::Reshape | Op::Select(_) => 0,
            }
    }
}

/// A tensor under one of the names that the file gives it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    /// The name in the file.
    pub name: String,
    /// The node that makes the tensor.
    pub node: NodeId,
}

/// A network as a directed acyclic graph. Only a [`crate::GraphBuilder`] makes one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    pub(crate) aliases: Vec<Port>,
}

impl Graph {
    /// Every node, operands first.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// One node.
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    /// The input tensors, in the file's order.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The output tensors, in the file's order.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The same graph, with these tensors as further outputs under names of their own.
    #[must_use]
    pub fn with_outputs(&self, nodes: &[NodeId]) -> Self {
        let mut graph = self.clone();
        for &node in nodes {
            let mut name = format!("value_{}", graph.outputs.len());
            while graph.find(&name).is_some() {
                name.push('_');
            }
            graph.outputs.push(Port { name, node });
        }
        graph
    }

    /// The tensor that a name stands for. Inputs and outputs win over other names.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        let mut ports = self.inputs.iter().chain(&self.outputs).chain(&self.aliases);
        ports.find(|port| port.name == name).map(|port| port.node)
    }

    /// The name of a node's tensor, or of the next one that has a name, for messages.
    pub fn name_at(&self, id: NodeId) -> Option<&str> {
        let later = self.aliases.iter().chain(&self.outputs).filter(|port| port.node >= id);
        later.min_by_key(|port| port.node).map(|port| port.name.as_str())
    }

    /// The elements of `ports`, flattened and laid end to end.
    pub fn elements<'a>(&'a self, ports: &'a [Port]) -> impl Iterator<Item = Variable> + 'a {
        ports.iter().flat_map(|port| {
            (0..self.node(port.node).size() as u32)
                .map(|element| Variable { node: port.node, element })
        })
    }

    /// The number of scalar inputs.
    pub fn input_count(&self) -> usize {
        self.inputs.iter().map(|port| self.node(port.node).size()).sum()
    }

    /// The type of each scalar input.
    pub fn input_types(&self) -> impl Iterator<Item = ElementType> + '_ {
        self.elements(&self.inputs).map(|variable| self.node(variable.node).element_type)
    }

    /// The position of `variable` among the scalar inputs, if it is one.
    pub fn input_position(&self, variable: Variable) -> Option<usize> {
        let port = self.inputs.iter().position(|port| port.node == variable.node)?;
        let before: usize =
            self.inputs[..port].iter().map(|port| self.node(port.node).size()).sum();
        Some(before + variable.element as usize)
    }

    /// For each node, how often `targets` and the nodes that they depend on use it.
    pub fn uses(&self, targets: &[NodeId]) -> Vec<u32> {
        let mut uses = vec![0; self.nodes.len()];
        targets.iter().for_each(|target| uses[target.index()] += 1);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if uses[index] > 0 {
                node.operands.iter().for_each(|operand| uses[operand.index()] += 1);
            }
        }
        uses
    }

    /// Roughly how many arithmetic operations one evaluation takes.
    pub fn operation_count(&self) -> usize {
        self.nodes.iter().map(Node::operation_count).sum()
    }
}
