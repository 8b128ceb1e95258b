//! Builds a source graph: checks types, infers shapes, and folds constants where that is exact.

mod cast;
mod constants;
mod copies;
mod elementwise;
mod layout;
mod products;
mod rows;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::shape::checked_size;
use crate::{ElementType, Graph, Node, NodeId, Op, Operator, Port, Values};

/// A new node, or in plain words why its operands do not fit.
type Built = Result<NodeId, String>;

/// How many of the tensors from which a tensor is picked are results of ArgMax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Labels {
    Absent,
    Mixed,
    Only,
}

/// Adds nodes to a graph, one checked operation at a time.
#[derive(Debug, Default)]
pub struct GraphBuilder {
    graph: Graph,
    labels: Vec<Labels>,
    /// The nodes that [`Self::share`] has added, by their hash.
    copies: FxHashMap<u64, Vec<NodeId>>,
    /// What the next nodes are part of.
    operator: Option<Operator>,
}

impl GraphBuilder {
    /// A node added earlier.
    pub fn node(&self, id: NodeId) -> &Node {
        self.graph.node(id)
    }

    /// The shape of a node added earlier.
    pub fn shape(&self, id: NodeId) -> Vec<usize> {
        self.node(id).shape.clone()
    }

    /// The values of a node, if it is a constant.
    pub fn values(&self, id: NodeId) -> Option<&Arc<Values>> {
        match &self.node(id).op {
            Op::Constant(values) => Some(values),
            _ => None,
        }
    }

    /// Makes the next nodes parts of a file's operator.
    pub fn begin_operator(&mut self, name: &str) {
        self.operator = Some(Operator { name: name.into(), holds_in_floats: true });
    }

    /// Notes that runtimes round the current operator differently from its next nodes.
    pub fn depart_from_floats(&mut self) {
        self.operator.iter_mut().for_each(|operator| operator.holds_in_floats = false);
    }

    /// Adds the next input tensor.
    pub fn input(&mut self, name: &str, shape: Vec<usize>, element_type: ElementType) -> Built {
        checked_size(&shape)?;
        let node = self.push(Op::Input, Vec::new(), shape, element_type);
        self.graph.inputs.push(Port { name: name.to_owned(), node });
        Ok(node)
    }

    /// Adds a constant, which must be finite.
    pub fn constant(&mut self, shape: Vec<usize>, values: Values) -> Built {
        let size = checked_size(&shape)?;
        if size != values.count() {
            return Err(format!("shape {shape:?} needs {size} values, not {}", values.count()));
        }
        if let Some(index) = values.first_non_finite() {
            return Err(format!("element {index} is {}", values.get(index)));
        }
        Ok(self.push_constant(shape, Arc::new(values)))
    }

    /// Adds a constant without axes, of the same type as `like`.
    pub fn scalar(&mut self, value: f64, like: NodeId) -> Built {
        let element_type = self.node(like).element_type;
        self.constant(Vec::new(), Values::from_floats(element_type, [value].into_iter()))
    }

    /// Lets properties call a tensor by another name. The earliest of equal names wins.
    pub fn alias(&mut self, name: &str, node: NodeId) {
        self.graph.aliases.push(Port { name: name.to_owned(), node });
    }

    /// Declares the next output tensor.
    pub fn output(&mut self, name: &str, node: NodeId) {
        self.graph.outputs.push(Port { name: name.to_owned(), node });
    }

    /// The finished graph.
    pub fn finish(self) -> Graph {
        self.graph
    }

    fn push(
        &mut self,
        op: Op,
        operands: Vec<NodeId>,
        shape: Vec<usize>,
        of: ElementType,
    ) -> NodeId {
        let varies = matches!(op, Op::Input) || operands.iter().any(|&id| self.node(id).varies);
        let mut inherited = operands.iter().map(|id| self.labels[id.index()]);
        self.labels.push(match op {
            Op::ArgMax { .. } => Labels::Only,
            _ if inherited.clone().all(|labels| labels == Labels::Absent) => Labels::Absent,
            _ if inherited.all(|labels| labels == Labels::Only) => Labels::Only,
            _ => Labels::Mixed,
        });
        let operator = self.operator.clone().filter(|_| !matches!(op, Op::Constant(_)));
        self.graph.nodes.push(Node { op, operands, shape, element_type: of, varies, operator });
        NodeId(self.graph.nodes.len() as u32 - 1)
    }

    fn push_constant(&mut self, shape: Vec<usize>, values: Arc<Values>) -> NodeId {
        let element_type = values.element_type();
        self.push(Op::Constant(values), Vec::new(), shape, element_type)
    }

    fn common_type(&self, operands: &[NodeId]) -> Result<ElementType, String> {
        let mut types = operands.iter().map(|&id| self.node(id).element_type);
        let first = types.next().ok_or("it has no operands")?;
        match types.find(|&other| other != first) {
            Some(other) => Err(format!("it mixes {first} and {other} operands")),
            None => Ok(first),
        }
    }

    /// The common type of operands that may be computed with.
    fn arithmetic_type(&self, operands: &[NodeId]) -> Result<ElementType, String> {
        if operands.iter().any(|id| self.labels[id.index()] != Labels::Absent) {
            return Err("it computes with the result of ArgMax or ArgMin, which can only be rearranged or cast".to_owned());
        }
        self.common_type(operands)
    }

    fn float_type(&self, operands: &[NodeId]) -> Result<ElementType, String> {
        match self.arithmetic_type(operands)? {
            ElementType::Int => Err("its operands are integers, not floats".to_owned()),
            float => Ok(float),
        }
    }
}
