//! Walks a model's graph: its inputs, its nodes in dependency order, and its outputs.

use std::collections::BTreeMap;

use nnprove_core::{ElementType, Graph, GraphBuilder};
use onnx_rs::ast;
use rustc_hash::{FxHashMap, FxHashSet};

use super::external::Storage;
use super::node::{Lowering, label};
use super::value::{self, Kind, Value};
use super::{EXPORT_AGAIN, Model, Operation, TensorType, Tensors, ops, tensor};
use crate::{File, InputError};

pub(super) fn import(file: &File, model: &ast::Model) -> Result<Model, InputError> {
    let graph = model.graph.as_ref().expect("the caller checked that there is a graph");
    refuse_unsupported_operators(file, graph)?;
    let standard = model.opset_import.iter().find(|set| ops::is_standard(set.domain));
    let needs_none = !graph.node.iter().any(|node| ops::is_standard(node.domain));
    let Some(opset) = standard.map(|set| set.version).or(needs_none.then_some(0)) else {
        return Err(file.error("the model imports no standard operator set", EXPORT_AGAIN));
    };
    let storage = &Storage::of(file);
    let mut importer = Importer {
        file,
        storage,
        opset,
        builder: GraphBuilder::default(),
        tensors: FxHashMap::default(),
    };
    let parameters = importer.initializers(graph)?;
    importer.inputs(graph)?;
    let order = dependency_order(file, graph, &importer.tensors)?;
    for &position in &order {
        importer.node(position, &graph.node[position])?;
    }
    importer.outputs(graph)?;
    importer.aliases(graph);

    let mut operators = BTreeMap::new();
    for node in &graph.node {
        *operators.entry(node.op_type.as_str().to_owned()).or_default() += 1;
    }
    let producer = format!("{} {}", model.producer_name, model.producer_version).trim().to_owned();
    let (tensors, built) = (importer.named(graph), importer.builder.finish());
    Ok(Model {
        tensors,
        operations: data_path(&built, order.iter().map(|&own| &graph.node[own]), &importer.tensors),
        graph: built,
        opset,
        producer,
        operators,
        parameters,
        fingerprint: storage.fingerprint(),
    })
}

fn data_path<'a>(
    graph: &Graph,
    nodes: impl Iterator<Item = &'a ast::Node<'a>>,
    tensors: &FxHashMap<&str, Value>,
) -> Vec<Operation> {
    let mut operations = Operation::inputs(graph);
    let mut places: FxHashMap<_, _> =
        graph.inputs().iter().map(|port| port.name.as_str()).zip(0..).collect();
    for node in nodes {
        let reads: Vec<_> =
            node.input.iter().filter_map(|name| places.get(name).copied()).collect();
        for name in &node.output {
            if let Some(value) = tensors.get(name).filter(|value| graph.node(value.node).varies) {
                places.insert(name, operations.len());
                let operator = node.op_type.as_str().to_owned();
                operations.push(Operation {
                    operator,
                    settings: settings(graph, node, tensors),
                    reads: reads.clone(),
                    node: value.node,
                    outputs: Vec::new(),
                });
            }
        }
    }
    for (position, port) in graph.outputs().iter().enumerate() {
        match places.get(port.name.as_str()) {
            Some(&place) => operations[place].outputs.push(position),
            None => operations.push(Operation::output(graph, position)),
        }
    }
    operations
}

/// The type that a Cast gives is left out, since isomorphic networks may differ in their types.
fn settings(graph: &Graph, node: &ast::Node, tensors: &FxHashMap<&str, Value>) -> String {
    let attributes = node.attribute.iter().filter(|own| own.name != "to");
    let attributes: BTreeMap<_, _> =
        attributes.map(|own| (own.name, (own.i, own.f, own.s, &own.ints, &own.floats))).collect();
    let shape = |name| tensors.get(name).map(|value| &graph.node(value.node).shape);
    format!("{attributes:?}{:?}", node.input.iter().map(shape).collect::<Vec<_>>())
}

fn refuse_unsupported_operators(file: &File, graph: &ast::Graph) -> Result<(), InputError> {
    const NODES_NAMED: usize = 3;
    let mut unsupported: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (position, node) in graph.node.iter().enumerate().filter(|n| ops::find(n.1).is_none()) {
        let operator = match ops::is_standard(node.domain) {
            true => node.op_type.to_string(),
            false => format!("{}::{}", node.domain, node.op_type),
        };
        unsupported.entry(operator).or_default().push(label(position, node));
    }
    if unsupported.is_empty() {
        return Ok(());
    }
    let mut cause = String::from("unsupported operators:");
    for (operator, nodes) in &unsupported {
        cause +=
            &format!("\n    {operator} at {}", nodes[..nodes.len().min(NODES_NAMED)].join(", "));
        if nodes.len() > NODES_NAMED {
            cause += &format!(" and {} more", nodes.len() - NODES_NAMED);
        }
    }
    if graph.node.iter().any(ops::computes_in_integers) {
        let remedy = "quantize with QuantFormat.QDQ: onnxruntime.quantization.quantize_static(..., \
                      quant_format=QuantFormat.QDQ)";
        return Err(file.error(cause, remedy));
    }
    let remedy = "export the network without them; `nnprove supports --onnx-operators` lists those that are read";
    Err(file.error(cause, remedy))
}

/// The positions of the nodes, each after those that it reads. Sorted files keep their order.
fn dependency_order(
    file: &File,
    graph: &ast::Graph,
    known: &FxHashMap<&str, Value>,
) -> Result<Vec<usize>, InputError> {
    let mut defined: FxHashSet<&str> = known.keys().copied().chain([""]).collect();
    let mut waiting: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    let mut order = Vec::new();
    let mut ready: Vec<usize> = (0..graph.node.len()).rev().collect();
    while let Some(position) = ready.pop() {
        let node = &graph.node[position];
        if let Some(missing) = node.input.iter().find(|name| !defined.contains(*name)) {
            waiting.entry(missing).or_default().push(position);
            continue;
        }
        order.push(position);
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            if !defined.insert(name) {
                return Err(
                    file.error(format!("the tensor `{name}` is defined twice"), EXPORT_AGAIN)
                );
            }
            ready.extend(waiting.remove(name).unwrap_or_default());
        }
    }
    let stuck = waiting.iter().map(|(name, nodes)| (nodes[0], name)).min();
    stuck.map_or(Ok(order), |(position, name)| {
        let reader = label(position, &graph.node[position]);
        let cause = format!("{reader} reads `{name}`, which is undefined or part of a cycle");
        Err(file.error(cause, EXPORT_AGAIN))
    })
}

struct Importer<'a> {
    file: &'a File,
    storage: &'a Storage<'a>,
    opset: i64,
    builder: GraphBuilder,
    tensors: FxHashMap<&'a str, Value>,
}

impl<'a> Importer<'a> {
    fn define(&mut self, name: &'a str, value: Value) -> Result<(), InputError> {
        // An empty name marks an operand that is left out, so it must not find a tensor.
        if name.is_empty() {
            return Err(self.file.error("a tensor has no name", EXPORT_AGAIN));
        }
        match self.tensors.insert(name, value) {
            None => Ok(()),
            Some(_) => Err(self.file.error(format!("`{name}` is defined twice"), EXPORT_AGAIN)),
        }
    }

    /// Returns the number of floats stored.
    fn initializers(&mut self, graph: &ast::Graph<'a>) -> Result<usize, InputError> {
        if !graph.sparse_initializer.is_empty() {
            return Err(self
                .file
                .error("sparse initializers are unsupported", "store them densely"));
        }
        let mut parameters = 0;
        for proto in &graph.initializer {
            let value =
                tensor::constant(&mut self.builder, proto, self.storage).map_err(|fault| {
                    self.file.error(
                        format!("the weights `{}`: {}", proto.name(), fault.cause),
                        fault.remedy,
                    )
                })?;
            self.define(proto.name(), value)?;
            let node = self.builder.node(value.node);
            parameters += if node.element_type == ElementType::Int { 0 } else { node.size() };
        }
        Ok(parameters)
    }

    fn inputs(&mut self, graph: &ast::Graph<'a>) -> Result<(), InputError> {
        // Old exporters list every initializer as an input too.
        let stored: FxHashSet<&str> = self.tensors.keys().copied().collect();
        let mut count = 0;
        for input in graph.input.iter().filter(|input| !stored.contains(input.name)) {
            let file = self.file;
            let refuse = |cause: String, remedy: &str| {
                file.error(format!("the input `{}`: {cause}", input.name), remedy)
            };
            let (of, element_type) = match input.tensor_elem_type() {
                Some(of @ ast::DataType::Float) => (of, ElementType::F32),
                Some(of @ ast::DataType::Double) => (of, ElementType::F64),
                other => {
                    let found = other.map_or("no tensor".to_owned(), |kind| format!("{kind:?}"));
                    let remedy = "export the model with float32 or float64 inputs";
                    return Err(refuse(format!("its type ({found}) is unsupported"), remedy));
                }
            };
            let fix = "export the model with a fixed size on every axis but the batch, or fix the \
                       size with python -m onnxruntime.tools.make_dynamic_shape_fixed";
            let shape = input_shape(input).map_err(|cause| refuse(cause, fix))?;
            let node = self.builder.input(input.name, shape, element_type);
            let node = node.map_err(|cause| refuse(cause, fix))?;
            self.define(input.name, Value { node, kind: Kind::Tensor(of) })?;
            count += 1;
        }
        if count == 0 {
            return Err(self.file.error("the model has no input", EXPORT_AGAIN));
        }
        Ok(())
    }

    fn node(&mut self, position: usize, node: &ast::Node<'a>) -> Result<(), InputError> {
        let file = self.file;
        let refuse = |cause: &str, remedy: &str| {
            file.error(format!("{} ({}): {cause}", label(position, node), node.op_type), remedy)
        };
        let mut operands = Vec::new();
        for name in &node.input {
            operands.push(self.tensors.get(name).copied());
            if !name.is_empty() && !self.tensors.contains_key(name) {
                let cause = format!("it reads `{name}`, an optional output that is unsupported");
                return Err(refuse(&cause, "export the model without it, in inference mode"));
            }
        }
        let operator = ops::find(node).expect("unsupported operators were refused");
        if node.output.iter().all(|name| name.is_empty()) {
            return Err(refuse("it has no output", EXPORT_AGAIN));
        }
        let first = operands.first().copied().flatten();
        self.builder.begin_operator(&node.op_type.to_string());
        let mut lowering = Lowering {
            graph: &mut self.builder,
            node,
            operands,
            opset: self.opset,
            storage: self.storage,
            result: first.map_or(Kind::Tensor(ast::DataType::Undefined), |value| value.kind),
            more_results: Vec::new(),
            more_kinds: Vec::new(),
        };
        let results = operator.lower(&mut lowering).map_err(|f| refuse(&f.cause, f.remedy))?;
        let mut named = node.output.iter().zip(results).filter(|(name, _)| !name.is_empty());
        named.try_for_each(|(name, value)| self.define(name, value))
    }

    fn outputs(&mut self, graph: &ast::Graph<'a>) -> Result<(), InputError> {
        let mut count = 0;
        for &ast::ValueInfo { name, .. } in &graph.output {
            let Some(value) = self.tensors.get(name) else {
                let cause = format!("no supported node computes the output `{name}`");
                return Err(self.file.error(cause, "export the model without that output"));
            };
            if let Some(nnprove_core::Values::Int(all)) =
                self.builder.values(value.node).map(AsRef::as_ref)
                && let Some(long) = all.iter().find(|own| own.unsigned_abs() > 1 << 53)
            {
                let cause = format!("the output `{name}` holds {long}, which a double would round");
                return Err(self.file.error(cause, "export the model without that output"));
            }
            match value.kind {
                Kind::Tensor(_) => self.builder.output(name, value.node),
                Kind::Map => continue,
                Kind::Infinity => {
                    let cause = format!("the output `{name}` is infinite");
                    return Err(self.file.error(cause, value::USE_FINITE));
                }
            }
            count += 1;
        }
        if count == 0 {
            return Err(self.file.error("the model has no output that is a tensor", EXPORT_AGAIN));
        }
        Ok(())
    }

    fn named(&self, graph: &ast::Graph<'a>) -> Tensors {
        let typed = self.tensors.iter().filter_map(|(&name, value)| match value.kind {
            Kind::Tensor(of) => Some((name.to_owned(), (value.node, TensorType::of(of)?))),
            Kind::Infinity | Kind::Map => None,
        });
        let is_stored = |name: &&str| !self.builder.node(self.tensors[name].node).varies;
        let inputs = || graph.input.iter().map(|input| input.name);
        let given = inputs().chain(graph.initializer.iter().map(|proto| proto.name()));
        Tensors {
            by_name: typed.collect(),
            initialized: inputs().filter(is_stored).map(str::to_owned).collect(),
            inputs: inputs().map(str::to_owned).collect(),
            given: given.map(str::to_owned).collect(),
        }
    }

    /// Names that a property may use: the last nodes first, then tensors, then the other nodes.
    fn aliases(&mut self, graph: &ast::Graph<'a>) {
        let is_last = |node: &&ast::Node| graph.output.iter().any(|o| o.name == node.output[0]);
        let by_node = |node: &ast::Node<'a>| (node.name, node.output[0]);
        let last = graph.node.iter().filter(is_last).map(by_node);
        let tensors = graph.node.iter().flat_map(|node| &node.output).map(|&name| (name, name));
        for (name, tensor) in last.chain(tensors).chain(graph.node.iter().map(by_node)) {
            if let Some(&Value { node, kind: Kind::Tensor(_) }) = self.tensors.get(tensor)
                && !name.is_empty()
            {
                self.builder.alias(name, node);
            }
        }
    }
}

/// The declared shape, with a dynamic batch axis set to 1.
fn input_shape(input: &ast::ValueInfo) -> Result<Vec<usize>, String> {
    let shape = input.tensor_shape().ok_or("it has no declared shape")?;
    let length = |(axis, dimension): (usize, &ast::TensorShapeDimension)| match dimension.value {
        ast::Dimension::Value(length) if length > 0 => Ok(length as usize),
        _ if axis == 0 => Ok(1),
        ast::Dimension::Param(name) if name.to_lowercase().contains("batch") => Ok(1),
        _ => Err(format!("axis {axis} is dynamic, and it is not the batch axis")),
    };
    shape.dim.iter().enumerate().map(length).collect()
}
