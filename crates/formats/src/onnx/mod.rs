//! Imports an ONNX model as a source graph, and writes one. Only this module knows the `onnx-rs` crate.

mod algebra;
mod export;
mod external;
mod import;
mod node;
mod ops;
mod rearrange;
mod tensor;
mod value;

use std::collections::BTreeMap;

use nnprove_core::Graph;
use onnx_rs::Error;

pub use self::export::write;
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
}

const EXPORT_AGAIN: &str = "copy or export the model again";

/// Reads a model. External data is looked for in the file's folder.
pub fn read(file: &File) -> Result<Model, InputError> {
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
