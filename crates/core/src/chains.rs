//! Which operations a runtime may regroup, and how often that lets a term be rounded.
//!
//! A *chain* is a matrix product, a convolution or a product of two values, with the additions and
//! constant factors that follow it, or those alone. A runtime may add its terms in any order, fuse
//! products with sums, and fold the factors into the weights. The chain ends where its result must
//! be *stored*: where it is observed, read twice, or read by any other operation.

use crate::eval::{Evaluation, Float, Product, Rounded};
use crate::{Binary, ElementType, Graph, Interval, Node, NodeId, Op, Values};

/// The chains of one graph.
#[derive(Clone, Debug)]
pub struct Chains {
    /// For each node, the one that ends its chain.
    ends: Vec<NodeId>,
    /// For each node, the most roundings that a term meets in the chain that the node is part of.
    roundings: Vec<f64>,
    never_rounds: bool,
}

/// The most terms in an element, and the most multiplications that round one of them.
#[derive(Clone, Copy)]
struct Count {
    terms: f64,
    multiplications: f64,
}

impl Count {
    const STORED: Self = Self { terms: 1.0, multiplications: 0.0 };
}

impl Chains {
    /// The chains that lead to the outputs and to the `observed` tensors.
    pub fn new(graph: &Graph, observed: &[NodeId]) -> Self {
        let outputs = graph.outputs().iter().map(|port| port.node);
        let observed: Vec<NodeId> = outputs.chain(observed.iter().copied()).collect();
        let (nodes, uses) = (graph.nodes(), graph.uses(&observed));
        // For each node, the one that goes on with its chain.
        let mut next = vec![None; nodes.len()];
        for (index, node) in nodes.iter().enumerate().filter(|pair| uses[pair.0] > 0) {
            for (position, &operand) in node.operands.iter().enumerate() {
                let is_open = uses[operand.index()] == 1 && is_link(graph, graph.node(operand));
                if is_open && extends(graph, node, position) {
                    next[operand.index()] = Some(index);
                }
            }
        }
        let mut counts = vec![Count::STORED; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            if uses[index] > 0 && is_link(graph, node) {
                counts[index] = count(graph, node, |id| match &graph.node(id).op {
                    Op::Constant(values) if values.count_non_zero() == 0 => {
                        Count { terms: 0.0, ..Count::STORED }
                    }
                    _ if next[id.index()].is_none() => Count::STORED,
                    _ => counts[id.index()],
                });
            }
        }
        let own = |count: &Count| (count.terms - 1.0).max(0.0) + count.multiplications;
        let mut ends: Vec<NodeId> = (0..nodes.len() as u32).map(NodeId).collect();
        for index in (0..nodes.len()).rev() {
            ends[index] = ends[next[index].unwrap_or(index)];
        }
        let roundings: Vec<f64> = ends.iter().map(|end| own(&counts[end.index()])).collect();
        let is_exact = |(index, node): (usize, &Node)| {
            uses[index] == 0
                || match node.op {
                    Op::Input | Op::Constant(_) | Op::ArgMax { .. } => true,
                    Op::Binary(Binary::Max) => true,
                    Op::Activation(function) => function.float_error(node.element_type).is_none(),
                    Op::Softmax { .. } => false,
                    Op::Reshape => !graph.narrows(node),
                    Op::Select(_) => true,
                    _ => node.varies && roundings[index] == 0.0,
                }
        };
        let never_rounds = nodes.iter().enumerate().all(is_exact);
        Self { ends, roundings, never_rounds }
    }

    /// Whether a node's result is rounded to its type before anything reads it.
    pub fn is_stored(&self, id: NodeId) -> bool {
        self.end(id) == id
    }

    /// The stored node that ends a node's chain. One that is in no chain is its own end.
    pub fn end(&self, id: NodeId) -> NodeId {
        self.ends[id.index()]
    }

    /// The most roundings that a term meets in the chain of this node.
    pub fn roundings(&self, id: NodeId) -> f64 {
        self.roundings[id.index()]
    }

    /// Whether the model's floats have the real values wherever nothing overflows.
    pub fn never_rounds(&self) -> bool {
        self.never_rounds
    }

    /// Encloses the `targets`, which must be observed, in every execution on inputs in `region`.
    /// `None` if a value may overflow or leave a function's domain.
    pub fn enclose(
        &self,
        graph: &Graph,
        region: &[Interval],
        targets: &[NodeId],
    ) -> Option<Evaluation<Interval>> {
        let finite = |(side, of): (&Interval, ElementType)| {
            Float::Stored(side.intersect(Interval::new(-of.largest(), of.largest())))
        };
        let inputs: Vec<_> = region.iter().zip(graph.input_types()).map(finite).collect();
        let mut arithmetic = Rounded::new(graph, self);
        let values = graph.evaluate(&mut arithmetic, &inputs, targets);
        (!arithmetic.may_overflow() && values.outside_domain().is_none())
            .then(|| values.map(Float::range))
    }
}

impl Graph {
    /// Whether a node is a cast that may round.
    pub fn narrows(&self, node: &Node) -> bool {
        matches!(node.op, Op::Reshape)
            && node.element_type == ElementType::F32
            && self.node(node.operands[0]).element_type == ElementType::F64
    }
}

/// Whether a node's result can be part of a chain.
fn is_link(graph: &Graph, node: &Node) -> bool {
    node.varies
        && match node.op {
            Op::Binary(op) => op != Binary::Max,
            Op::MatMul(_) | Op::Conv(_) => true,
            _ => extends(graph, node, 0),
        }
}

/// Whether a node goes on with the chain of one of its operands.
fn extends(graph: &Graph, node: &Node, position: usize) -> bool {
    let operand = |position: usize| graph.node(node.operands[position]);
    match &node.op {
        Op::Binary(Binary::Add | Binary::Sub) => true,
        Op::Binary(Binary::Mul) => !operand(1 - position).varies,
        Op::Binary(Binary::Div) => position == 0 && !operand(1).varies,
        Op::Reshape => operand(0).element_type == node.element_type,
        Op::Select(indices) => {
            let total = node.operands.iter().map(|&id| graph.node(id).size()).sum();
            let mut is_taken = vec![false; total];
            // Padding repeats a constant, which is stored anyway.
            let mut varies = Vec::with_capacity(total);
            for part in node.operands.iter().map(|&id| graph.node(id)) {
                varies.resize(varies.len() + part.size(), part.varies);
            }
            let is_fresh =
                |&i: &u32| !std::mem::replace(&mut is_taken[i as usize], varies[i as usize]);
            indices.iter().all(is_fresh)
        }
        _ => false,
    }
}

fn count(graph: &Graph, node: &Node, of: impl Fn(NodeId) -> Count) -> Count {
    let operands = node.operands.iter().map(|&id| of(id));
    let multiplications = operands.clone().map(|own| own.multiplications).fold(0.0, f64::max);
    let terms = operands.clone().map(|own| own.terms).fold(0.0, f64::max);
    let constant = node.operands.iter().enumerate().find_map(|(position, &id)| {
        if let Op::Constant(values) = &graph.node(id).op {
            Some((position, &**values))
        } else {
            None
        }
    });
    let by_factor =
        f64::from(!constant.is_some_and(|(_, values)| values.iter().all(scales_exactly)));
    let sum = |product: Product| Count {
        terms: constant.map_or(product.fan_in(), |known| non_zero_terms(product, known)) as f64,
        multiplications: by_factor,
    };
    match &node.op {
        Op::Binary(Binary::Add | Binary::Sub) => {
            Count { terms: operands.map(|own| own.terms).sum(), multiplications }
        }
        Op::Binary(Binary::Mul) => Count { terms, multiplications: multiplications + by_factor },
        // A runtime may multiply by a rounded reciprocal.
        Op::Binary(_) => Count { terms, multiplications: multiplications + 2.0 },
        Op::MatMul(matmul) => sum(Product::MatMul(*matmul)),
        Op::Conv(conv) => sum(Product::Conv(*conv)),
        _ => Count { terms, multiplications },
    }
}

/// Whether a product with this factor is exact unless it overflows.
pub(crate) fn scales_exactly(factor: f64) -> bool {
    factor == 0.0 || factor.abs() >= 1.0 && factor.to_bits() << 12 == 0
}

/// The most terms other than zero in one sum, given the constant operand and its position.
fn non_zero_terms(product: Product, (position, values): (usize, &Values)) -> usize {
    let non_zeros = values.count_non_zero();
    let Product::MatMul(matmul) = product else { return product.fan_in().min(non_zeros) };
    if non_zeros == values.count() {
        return matmul.inner;
    }
    let counts = |pair: &(usize, usize)| values.get([pair.0, pair.1][position]) != 0.0;
    (0..product.size()).map(|sum| matmul.factors(sum).filter(counts).count()).max().unwrap_or(0)
}
