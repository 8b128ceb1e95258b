//! A network as a graph of whole layers, and the walk that rewrites it.

use std::sync::Arc;

use nnprove_core::{Activation, Binary, ElementType, MatMul};

use crate::{Affine, Layer, Row};

/// One layer and the tensor that it makes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node {
    /// What it computes.
    pub layer: Layer,
    /// The positions of the nodes that it reads, which come before it.
    pub operands: Vec<usize>,
    /// The shape of its result.
    pub shape: Vec<usize>,
    /// The type of its result.
    pub element_type: ElementType,
    /// The name in the network's file of the tensor that it comes from, or of the next named one.
    pub name: Arc<str>,
    /// How many nodes and outputs read it. During a pass this is an estimate, which only decides
    /// whether a rewrite pays.
    pub(crate) readers: usize,
}

impl Node {
    /// The number of elements in its result.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }
}

/// An input or an output.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Port {
    /// Its name in the file.
    pub name: String,
    /// The position of its node.
    pub node: usize,
    /// Its shape, which for an output may differ from that of its node.
    pub shape: Vec<usize>,
    /// Likewise its type.
    pub element_type: ElementType,
}

/// A network as a directed acyclic graph of layers. Clones share the weights.
#[derive(Clone, Debug)]
pub struct Layers {
    pub(crate) nodes: Vec<Node>,
    pub(crate) inputs: Vec<Port>,
    pub(crate) outputs: Vec<Port>,
    /// What has been done to it, in plain words.
    pub(crate) steps: Vec<&'static str>,
}

impl Layers {
    /// Every node, operands first.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The input tensors.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The output tensors.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The rewrites that have changed it, in plain words.
    pub fn steps(&self) -> &[&'static str] {
        &self.steps
    }

    /// The number of scalar inputs.
    pub fn input_count(&self) -> usize {
        self.inputs.iter().map(|port| self.nodes[port.node].size()).sum()
    }

    /// The number of scalar outputs.
    pub fn output_count(&self) -> usize {
        self.outputs.iter().map(|port| self.nodes[port.node].size()).sum()
    }

    /// Stores every float tensor in this type.
    pub fn set_type(&mut self, of: ElementType) {
        let ports = self.inputs.iter_mut().chain(&mut self.outputs).map(|p| &mut p.element_type);
        let types = self.nodes.iter_mut().map(|node| &mut node.element_type).chain(ports);
        let mut narrows = false;
        for own in types.filter(|own| **own != ElementType::Int) {
            narrows |= std::mem::replace(own, of) == ElementType::F64 && of == ElementType::F32;
        }
        if narrows {
            self.record("weights rounded to float32");
        }
    }

    /// The map from a node's operands, laid end to end, to its result, if that is affine.
    pub fn affine(&self, id: usize) -> Option<Affine> {
        let node = &self.nodes[id];
        let inputs = node.operands.iter().map(|&operand| self.nodes[operand].size()).sum();
        let size = node.size();
        let rows = match &node.layer {
            Layer::Constant(values) => values.iter().map(|&value| Row::of([], value)).collect(),
            Layer::Reshape => return Some(Affine::identity(size)),
            Layer::Select(indices) => indices.iter().map(|&i| Row::pick(i as usize)).collect(),
            Layer::Binary(op @ (Binary::Add | Binary::Sub)) => {
                let sign = if *op == Binary::Add { 1.0 } else { -1.0 };
                (0..size).map(|i| Row::of([(i, 1.0), (size + i, sign)], 0.0)).collect()
            }
            Layer::MatMul(product) => self.product_rows(*product, node)?,
            Layer::Scale(scale) => return Some(scale.affine()),
            Layer::Dense(affine) => affine.rows.clone(),
            Layer::Conv(conv) => return Some(conv.affine()),
            _ => return None,
        };
        Some(Affine { inputs, rows })
    }

    fn product_rows(&self, product: MatMul, node: &Node) -> Option<Vec<Row>> {
        let [left, right] = [0, 1].map(|side| self.constant(node.operands[side]));
        let start = self.nodes[node.operands[0]].size();
        let term = |(l, r): (usize, usize)| match (left, right) {
            (_, Some(weights)) => Some((l, weights[r])),
            (weights, None) => Some((start + r, weights?[l])),
        };
        let row = |output| Row::of(product.factors(output).filter_map(term), 0.0);
        left.or(right).map(|_| (0..node.size()).map(row).collect())
    }

    /// The values of a node, if it is a constant.
    pub fn constant(&self, id: usize) -> Option<&[f64]> {
        if let Layer::Constant(values) = &self.nodes[id].layer { Some(values) } else { None }
    }

    /// A whole number below which a node's values never lie, if its kind tells.
    pub(crate) fn floor(&self, id: usize) -> Option<f64> {
        let node = &self.nodes[id];
        match node.layer {
            Layer::Activation(Activation::Relu | Activation::Sigmoid) => Some(0.0),
            Layer::Activation(Activation::Tanh) => Some(-1.0),
            Layer::Softmax { log: false } => Some(0.0),
            Layer::MaxPool(_) => self.floor(node.operands[0]),
            _ => None,
        }
    }

    pub(crate) fn record(&mut self, step: &'static str) {
        if !self.steps.contains(&step) {
            self.steps.push(step);
        }
    }

    /// Adds a node with the type and the name of the node `like`.
    pub(crate) fn push(
        &mut self,
        like: usize,
        layer: Layer,
        operands: &[usize],
        shape: Vec<usize>,
    ) -> usize {
        let (element_type, name) = (self.nodes[like].element_type, self.nodes[like].name.clone());
        let operands = operands.to_vec();
        self.nodes.push(Node { layer, operands, shape, element_type, name, readers: 1 });
        self.nodes.len() - 1
    }

    /// Adds a node that stands in for the node `id`.
    pub(crate) fn instead(&mut self, id: usize, layer: Layer, operands: &[usize]) -> Option<usize> {
        Some(self.push(id, layer, operands, self.nodes[id].shape.clone()))
    }

    /// Adds a dense layer with a flat result.
    pub(crate) fn push_dense(&mut self, like: usize, affine: Affine, operand: usize) -> usize {
        let shape = vec![1, affine.rows.len()];
        self.push(like, Layer::dense(affine), &[operand], shape)
    }

    pub(crate) fn push_activation(&mut self, function: Activation, operand: usize) -> usize {
        let shape = self.nodes[operand].shape.clone();
        self.push(operand, Layer::Activation(function), &[operand], shape)
    }

    /// Shows each node to `replace`, after its operands have been replaced. That may add nodes, and
    /// return one with the same values. Returns whether it ever did.
    pub(crate) fn rewrite(
        &mut self,
        step: &'static str,
        mut replace: impl FnMut(&mut Self, usize) -> Option<usize>,
    ) -> bool {
        let (mut moved, mut changed) = (Vec::new(), false);
        for mut node in std::mem::take(&mut self.nodes) {
            node.operands.iter_mut().for_each(|operand| *operand = moved[*operand]);
            let (id, readers) = (self.nodes.len(), node.readers);
            self.nodes.push(node);
            let replacement = replace(self, id);
            if let Some(other) = replacement {
                // Pooling finds its geometry from the shape.
                if other > id {
                    self.nodes[other].shape = self.nodes[id].shape.clone();
                }
                let count = &mut self.nodes[other].readers;
                (*count, changed) = ((*count + readers).saturating_sub(1), true);
            }
            moved.push(replacement.unwrap_or(id));
        }
        self.ports().for_each(|port| port.node = moved[port.node]);
        if changed {
            self.record(step);
            self.prune();
        }
        changed
    }

    fn ports(&mut self) -> impl Iterator<Item = &mut Port> {
        self.inputs.iter_mut().chain(&mut self.outputs)
    }

    /// Drops the nodes that no output needs, and counts the readers of the rest.
    pub(crate) fn prune(&mut self) {
        let mut readers = vec![0; self.nodes.len()];
        self.outputs.iter().for_each(|port| readers[port.node] += 1);
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if readers[id] > 0 {
                node.operands.iter().for_each(|&operand| readers[operand] += 1);
            }
        }
        let mut moved = Vec::new();
        for (mut node, readers) in std::mem::take(&mut self.nodes).into_iter().zip(readers) {
            moved.push(self.nodes.len());
            if readers > 0 || matches!(node.layer, Layer::Input) {
                node.operands.iter_mut().for_each(|operand| *operand = moved[*operand]);
                self.nodes.push(Node { readers, ..node });
            }
        }
        self.ports().for_each(|port| port.node = moved[port.node]);
    }
}
