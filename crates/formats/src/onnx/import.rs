//! Walks a model's graph: its inputs, its nodes in dependency order, and its outputs.

use std::collections::BTreeMap;

use nnprove_core::{ElementType, GraphBuilder, NodeId};
use onnx_rs::ast;
use rustc_hash::{FxHashMap, FxHashSet};

use super::node::{Lowering, label};
use super::{EXPORT_AGAIN, Model, ops, tensor};
use crate::{File, InputError};

pub(super) fn import(file: &File, model: &ast::Model) -> Result<Model, InputError> {
    let graph = model.graph.as_ref().expect("the caller checked that there is a graph");
    refuse_unsupported_operators(file, graph)?;
    let standard = model.opset_import.iter().find(|set| ops::is_standard(set.domain));
    let Some(opset) = standard.map(|set| set.version) else {
        return Err(file.error("the model imports no standard operator set", EXPORT_AGAIN));
    };
    let mut importer =
        Importer { file, opset, builder: GraphBuilder::default(), tensors: FxHashMap::default() };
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
    Ok(Model { graph: importer.builder.finish(), opset, producer, operators, parameters })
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
    let supported = super::operators().collect::<Vec<_>>().join(", ");
    Err(file.error(cause, format!("export the network with only these operators: {supported}")))
}

/// The positions of the nodes, each after those that it reads. Sorted files keep their order.
fn dependency_order(
    file: &File,
    graph: &ast::Graph,
    known: &FxHashMap<&str, NodeId>,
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
    opset: i64,
    builder: GraphBuilder,
    tensors: FxHashMap<&'a str, NodeId>,
}

impl<'a> Importer<'a> {
    fn define(&mut self, name: &'a str, node: NodeId) -> Result<(), InputError> {
        // An empty name marks an operand that is left out, so it must not find a tensor.
        if name.is_empty() {
            return Err(self.file.error("a tensor has no name", EXPORT_AGAIN));
        }
        match self.tensors.insert(name, node) {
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
            let id =
                tensor::constant(&mut self.builder, proto, self.file.path()).map_err(|fault| {
                    self.file.error(
                        format!("the weights `{}`: {}", proto.name(), fault.cause),
                        fault.remedy,
                    )
                })?;
            self.define(proto.name(), id)?;
            let node = self.builder.node(id);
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
            let element_type = match input.tensor_elem_type() {
                Some(ast::DataType::Float) => ElementType::F32,
                Some(ast::DataType::Double) => ElementType::F64,
                other => {
                    let found = other.map_or("no tensor".to_owned(), |kind| format!("{kind:?}"));
                    let remedy = "export the model with float32 or float64 inputs";
                    return Err(refuse(format!("its type ({found}) is unsupported"), remedy));
                }
            };
            let fix = "export the model with a fixed size on every axis but the batch";
            let shape = input_shape(input).map_err(|cause| refuse(cause, fix))?;
            let node = self.builder.input(input.name, shape, element_type);
            self.define(input.name, node.map_err(|cause| refuse(cause, fix))?)?;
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
                return Err(refuse(&cause, "export the model in inference mode"));
            }
        }
        let operator = ops::find(node).expect("unsupported operators were refused");
        let (graph, model_path) = (&mut self.builder, file.path());
        let mut lowering = Lowering { graph, node, operands, opset: self.opset, model_path };
        let result = operator.lower(&mut lowering).map_err(|f| refuse(&f.cause, f.remedy))?;
        match node.output.first() {
            Some(name) if !name.is_empty() => self.define(name, result),
            _ => Err(refuse("it has no output", EXPORT_AGAIN)),
        }
    }

    fn outputs(&mut self, graph: &ast::Graph<'a>) -> Result<(), InputError> {
        if graph.output.is_empty() {
            return Err(self.file.error("the model has no output", EXPORT_AGAIN));
        }
        for output in &graph.output {
            let cause = || format!("no supported node computes the output `{}`", output.name);
            let node = self.tensors.get(output.name);
            self.builder
                .output(output.name, *node.ok_or_else(|| self.file.error(cause(), EXPORT_AGAIN))?);
        }
        Ok(())
    }

    /// Names that a property may use: the last nodes first, then tensors, then the other nodes.
    fn aliases(&mut self, graph: &ast::Graph<'a>) {
        let is_last = |node: &&ast::Node| graph.output.iter().any(|o| o.name == node.output[0]);
        let by_node = |node: &ast::Node<'a>| (node.name, node.output[0]);
        let last = graph.node.iter().filter(is_last).map(by_node);
        let tensors = graph.node.iter().map(|node| (node.output[0], node.output[0]));
        for (name, tensor) in last.chain(tensors).chain(graph.node.iter().map(by_node)) {
            if !name.is_empty() {
                self.builder.alias(name, self.tensors[tensor]);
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
