//! From a source graph to layers, and between several ports and one.

use std::sync::Arc;

use nnprove_core::eval::{Enclosure, Exact};
use nnprove_core::{Graph, NodeId, Op, Variable, exact};

use crate::{Convolution, Layer, Layers, Node, Port};

/// An enclosure that is wider than this share of its size may hide a step.
const NARROW: f64 = 1e-13;

const COMPUTED: &str = "constants computed";

impl Layers {
    /// Whether it still has the inputs, the outputs and the layers of its file.
    pub fn is_as_read(&self) -> bool {
        self.steps.iter().all(|&step| step == COMPUTED)
    }

    /// The same network. Tensors that depend on no input are computed, which may round them.
    #[doc(hidden)]
    pub fn of(graph: &Graph) -> Self {
        let mut layers = Self::lift(graph, graph.outputs());
        layers.prune();
        layers.tidy();
        layers
    }

    /// The network from one input, which holds all inputs, to one output of these elements.
    pub(crate) fn computing(graph: &Graph, elements: &[Variable]) -> Self {
        let mut targets: Vec<_> = elements.iter().map(|variable| variable.node).collect();
        targets.dedup();
        let port = |&node| nnprove_core::Port { name: String::new(), node };
        let mut layers = Self::lift(graph, &targets.iter().map(port).collect::<Vec<_>>());
        let (mut indices, mut start) = (Vec::new(), 0);
        for run in elements.chunk_by(|a, b| a.node == b.node) {
            indices.extend(run.iter().map(|variable| start + variable.element));
            start += graph.node(run[0].node).size() as u32;
        }
        layers.join_ports(indices);
        layers
    }

    /// Makes one input of all inputs, and one output of these elements of all outputs.
    pub(crate) fn join_ports(&mut self, indices: Vec<u32>) {
        let parts: Vec<_> = self.outputs.iter().map(|port| port.node).collect();
        let shape = vec![1, indices.len()];
        let joined = self.push(parts[0], Layer::Select(indices.into()), &parts, shape);
        self.set_output(joined);
        if let [only] = &mut self.inputs[..] {
            only.name = "X".to_owned();
        } else {
            let (ports, first) = (self.inputs.clone(), self.nodes[self.inputs[0].node].clone());
            self.put_in_front(Node { shape: vec![1, self.input_count()], ..first });
            let mut start = 0;
            for Port { node, .. } in ports {
                let (node, first) = (&mut self.nodes[node + 1], start);
                start += node.size() as u32;
                (node.layer, node.operands) = (Layer::Select((first..start).collect()), vec![0]);
            }
            self.record("inputs joined");
        }
        self.prune();
        self.tidy();
    }

    /// Makes `input` the first node and the only input.
    pub(crate) fn put_in_front(&mut self, input: Node) {
        self.nodes.iter_mut().flat_map(|node| &mut node.operands).for_each(|id| *id += 1);
        self.outputs.iter_mut().for_each(|port| port.node += 1);
        self.nodes.insert(0, input);
        self.inputs = vec![self.port("X", 0)];
    }

    /// Gives each port the shape that the layer next to it has anyway, or else a flat one.
    pub fn plain_ports(&mut self) {
        for port in &mut self.inputs {
            let reader = self.nodes.iter().find(|node| node.operands.contains(&port.node));
            port.shape = match reader.map(|node| &node.layer) {
                Some(Layer::MaxPool(_)) => continue,
                Some(Layer::Conv(conv)) => {
                    let own = conv.geometry;
                    vec![own.batch, own.in_channels, own.input[0], own.input[1]]
                }
                _ => vec![1, self.nodes[port.node].size()],
            };
            self.nodes[port.node].shape.clone_from(&port.shape);
        }
        self.outputs.iter_mut().for_each(|port| port.shape = vec![1, self.nodes[port.node].size()]);
    }

    pub(crate) fn set_output(&mut self, node: usize) {
        self.outputs = vec![self.port("Y", node)];
    }

    fn port(&self, name: &str, node: usize) -> Port {
        let Node { shape, element_type, .. } = self.nodes[node].clone();
        Port { name: name.to_owned(), node, shape, element_type }
    }

    /// One node for each of the graph's. Those that no target needs are placeholders.
    fn lift(graph: &Graph, outputs: &[nnprove_core::Port]) -> Self {
        let targets: Vec<_> = outputs.iter().map(|port| port.node).collect();
        let mut is_read = vec![false; graph.nodes().len()];
        targets.iter().for_each(|target| is_read[target.index()] = true);
        for (node, uses) in graph.nodes().iter().zip(graph.uses(&targets)) {
            let read = node.operands.iter().filter(|_| node.varies && uses > 0);
            read.for_each(|operand| is_read[operand.index()] = true);
        }
        let mut layers =
            Self { nodes: Vec::new(), inputs: Vec::new(), outputs: Vec::new(), steps: Vec::new() };
        for (source, node) in (0..).map(NodeId).zip(graph.nodes()) {
            let mut operands: Vec<_> = node.operands.iter().map(|id| id.index()).collect();
            let layer = match &node.op {
                Op::Input => Layer::Input,
                _ if !is_read[source.index()] => Layer::Reshape,
                Op::Constant(values) => Layer::Constant(values.iter().collect()),
                _ if !node.varies => {
                    operands.clear();
                    layers.record(COMPUTED);
                    Layer::Constant(computed(graph, source))
                }
                Op::Reshape => Layer::Reshape,
                Op::Select(indices) => Layer::Select(indices[..].into()),
                Op::Binary(op) => Layer::Binary(*op),
                Op::MatMul(product) => Layer::MatMul(*product),
                Op::Conv(geometry) => {
                    let weights = layers.constant(operands.remove(1)).expect("they do not vary");
                    let (weights, bias) = (weights.to_vec(), vec![0.0; geometry.out_channels]);
                    Layer::Conv(Arc::new(Convolution { geometry: *geometry, weights, bias }))
                }
                Op::Activation(function) => Layer::Activation(*function),
                Op::Softmax { log } => Layer::Softmax { log: *log },
                Op::ArgMax { labels, last_wins } => {
                    Layer::ArgMax { labels: labels[..].into(), last_wins: *last_wins }
                }
            };
            let (shape, element_type) = (node.shape.clone(), node.element_type);
            let name = graph.name_at(source).unwrap_or_default().into();
            layers.nodes.push(Node { layer, operands, shape, element_type, name, readers: 0 });
        }
        [layers.inputs, layers.outputs] = [graph.inputs(), outputs]
            .map(|ports| ports.iter().map(|p| layers.port(&p.name, p.node.index())).collect());
        layers
    }
}

/// The real values of a tensor that depends on no input.
fn computed(graph: &Graph, id: NodeId) -> Arc<[f64]> {
    let enclosed = graph.evaluate(&mut Enclosure, &[], &[id]);
    let ranges = enclosed.tensor(id);
    if ranges.iter().any(|r| r.width() > NARROW * r.magnitude()) && graph.is_rational(&[id]) {
        return graph
            .evaluate(&mut Exact, &[], &[id])
            .tensor(id)
            .iter()
            .map(exact::nearest)
            .collect();
    }
    ranges.iter().map(|range| range.middle()).collect()
}
