//! Imports an ONNX model as a source graph, and writes one. Only this module knows the `onnx-rs` crate.

mod algebra;
mod export;
mod external;
mod import;
mod nesting;
mod node;
mod ops;
mod rearrange;
mod tensor;
mod types;
mod value;

use std::collections::BTreeMap;

use nnprove_core::{Graph, NodeId, Port};
use onnx_rs::Error;

pub use self::export::write;
pub use self::ops::OPSETS;
pub use self::types::{TensorType, Tensors};
use crate::{File, InputError, Kind};

/// An imported model, with the facts about its file that the graph does not keep.
#[derive(Debug)]
pub struct Model {
    /// The network.
    pub graph: Graph,
    /// The version of the standard operator set, or 0 if it uses none.
    pub opset: i64,
    /// The program that wrote the file.
    pub producer: String,
    /// How often each operator occurs.
    pub operators: BTreeMap<String, usize>,
    /// The number of stored floating-point values.
    pub parameters: usize,
    /// The file's fingerprint, with any external weights mixed in.
    pub fingerprint: u64,
    /// The inputs, and then the file's operations along the data path.
    pub operations: Vec<Operation>,
    /// Its tensors by name.
    pub tensors: Tensors,
}

/// An input, or one result of an operation that depends on one. DNNV's slices count these.
#[derive(Clone, Debug)]
pub struct Operation {
    /// Its operator in the file, or `Input`. It is empty for an output that stands for a whole network.
    pub operator: String,
    /// Its attributes and the shapes of its operands, as a text that only serves to compare.
    pub(crate) settings: String,
    /// The earlier operations that it reads.
    pub reads: Vec<usize>,
    /// The node that it became.
    pub node: NodeId,
    /// The positions among the network's outputs at which it stands.
    pub outputs: Vec<usize>,
}

impl Operation {
    /// The inputs of a graph.
    pub(crate) fn inputs(graph: &Graph) -> Vec<Self> {
        let input = |port: &Port| Self {
            operator: "Input".to_owned(),
            settings: String::new(),
            reads: Vec::new(),
            node: port.node,
            outputs: Vec::new(),
        };
        graph.inputs().iter().map(input).collect()
    }

    /// An output that is not known to be any operation's result.
    pub(crate) fn output(graph: &Graph, position: usize) -> Self {
        let (reads, node) = ((0..graph.inputs().len()).collect(), graph.outputs()[position].node);
        Self {
            operator: String::new(),
            settings: String::new(),
            reads,
            node,
            outputs: vec![position],
        }
    }
}

const EXPORT_AGAIN: &str = "copy or export the model again";

/// Reads a model. External data is looked for in the file's folder.
pub fn read(file: &File) -> Result<Model, InputError> {
    if nesting::is_too_deep(&file.bytes) {
        return Err(file.error("its graphs or types nest over 100 deep", EXPORT_AGAIN));
    }
    let model = onnx_rs::parse(&file.bytes);
    let is_whole = |model: &onnx_rs::Model| model.graph.is_some() && !model.opset_import.is_empty();
    match (model, file.kind()) {
        (Ok(model), _) if is_whole(&model) => import::import(file, &model),
        _ if file.is_keras() => Err(file.error(
            "this is a Keras model, not an ONNX model",
            "export the network to ONNX, for instance with tf2onnx",
        )),
        (_, Kind::Property) => Err(file.error(
            format!(
                "this is a {} property, not an ONNX model",
                if file.is_yaml() { "YAML" } else { "VNN-LIB" }
            ),
            "are the arguments swapped? The network comes first, then the property",
        )),
        (_, Kind::Other) if file.bytes.is_empty() => Err(file.error("it is empty", EXPORT_AGAIN)),
        (_, Kind::Other) => Err(file.error(
            "this is not an ONNX model",
            "export the network to ONNX, for instance with torch.onnx.export",
        )),
        (Ok(_), Kind::Network) => Err(file.error(
            "the ONNX model is truncated: it lacks its graph or operator set",
            EXPORT_AGAIN,
        )),
        (Err(Error::InvalidEnumValue { enum_name: "DataType", value }), Kind::Network) => Err(file
            .error(
                format!("the element type {value} is unsupported, or the model is damaged"),
                "export the model with float32 or float64 weights",
            )),
        (Err(error), Kind::Network) => {
            Err(file
                .error(format!("the ONNX model is truncated or damaged: {error}"), EXPORT_AGAIN))
        }
    }
}

/// The names of the operators that can be imported.
pub fn operators() -> impl Iterator<Item = &'static str> {
    ops::all().map(|operator| operator.name)
}
