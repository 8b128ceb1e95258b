//! Imports a dense Keras model from an HDF5 file. Nothing in the file is ever run.

mod activations;
mod archive;
mod chain;
mod config;
mod layers;

use nnprove_core::{ElementType, Graph, GraphBuilder, NodeId};

use self::archive::Archive;
use self::chain::Chain;
use self::config::Layer;
use self::layers::Lowering;
use crate::{File, InputError, Kind};

const SAVE_AGAIN: &str = "copy the file again, or save it with model.save(\"model.h5\")";
const USE_ONNX: &str = "export the model to ONNX, for instance with tf2onnx";

/// Why a model cannot be imported.
struct Fault {
    cause: String,
    remedy: &'static str,
}

type Imported<T = NodeId> = Result<T, Fault>;

impl Fault {
    fn new(cause: impl Into<String>, remedy: &'static str) -> Self {
        Self { cause: cause.into(), remedy }
    }

    fn in_layer(self, layer: &Layer) -> Self {
        Self { cause: format!("layer `{}` ({}): {}", layer.name, layer.class, self.cause), ..self }
    }
}

/// The graph builder's refusals mean that the file contradicts itself.
impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::new(cause, SAVE_AGAIN)
    }
}

/// Reads a model. With `duelling`, its last layer must be a Lambda, which is taken to be
/// `a[0] + a[1:] - mean(a[1:])`.
pub fn read(file: &File, duelling: bool) -> Result<Graph, InputError> {
    match file.kind() {
        _ if file.is_keras() => {
            import(file, duelling).map_err(|fault| file.error(fault.cause, fault.remedy))
        }
        Kind::Property => Err(file.error(
            "this is a property, not a Keras model",
            "are the arguments swapped? The network comes first, then the property",
        )),
        _ => Err(file.error("this is not a Keras model in HDF5 format", SAVE_AGAIN)),
    }
}

fn import(file: &File, duelling: bool) -> Imported<Graph> {
    let archive = Archive::open(&file.bytes)?;
    let config = serde_json::from_str(&archive.model_config()?)
        .map_err(|error| format!("its `model_config` is not valid JSON: {error}"))?;
    let chain = Chain::of(&config)?;
    let (first, last) = (&chain.layers[0], &chain.layers[chain.layers.len() - 1]);
    if duelling && last.class != "Lambda" {
        let fault = Fault::new(
            "it is the last layer, and `--duelling` needs a Lambda there",
            "leave out `--duelling`",
        );
        return Err(fault.in_layer(last));
    }
    let mut graph = GraphBuilder::default();
    let mut x = input(&mut graph, &chain).map_err(|fault| fault.in_layer(first))?;
    for (position, layer) in chain.layers.iter().enumerate() {
        let is_head = duelling && position + 1 == chain.layers.len();
        let mut lowering = Lowering { graph: &mut graph, archive: &archive, layer };
        x = lowering.lower(x, is_head).map_err(|fault| fault.in_layer(layer))?;
        graph.alias(layer.name, x);
    }
    graph.output(last.name, x);
    Ok(graph.finish())
}

fn input(graph: &mut GraphBuilder, chain: &Chain) -> Imported {
    let first = &chain.layers[0];
    let name = if first.class == "InputLayer" { first.name } else { "input" };
    let element_type = first.element_type()?.unwrap_or(ElementType::F32);
    Ok(graph.input(name, vec![1, chain.input_count()?], element_type)?)
}
