//! Reads a network in any format, told apart by content.

use nnprove_core::{Op, Rational};

use crate::onnx::{self, Model};
use crate::plain::{Format, nnet, rlv};
use crate::{File, InputError, keras};

/// A network, with what its format says beside the graph.
#[derive(Debug)]
pub struct Network {
    /// In a format other than ONNX, its operator set is 0 and its producer names the format.
    pub model: Model,
    /// For each input, the ends that hold where a property gives none. Most formats have none.
    pub limits: Vec<[Rational; 2]>,
}

/// `duelling` is for [`keras::read`]. Other formats spell out their head, so there it changes nothing.
pub fn read_network(file: &File, duelling: bool) -> Result<Network, InputError> {
    let (graph, limits, producer) = match Format::of(file) {
        _ if file.is_keras() => (keras::read(file, duelling)?, Vec::new(), "Keras"),
        Some(Format::Nnet) => nnet::read(file).map(|own| (own.graph, own.limits, "NNET"))?,
        Some(Format::Rlv) => (rlv::read(file)?.0, Vec::new(), "RLV"),
        Some(Format::Marabou) => {
            return Err(file.error(
                "this is a Marabou property, not a network",
                "are the arguments swapped? The network comes first",
            ));
        }
        None => return Ok(Network { model: onnx::read(file)?, limits: Vec::new() }),
    };
    let constants = graph.nodes().iter().filter(|node| matches!(node.op, Op::Constant(_)));
    let parameters = constants.map(|node| node.size()).sum();
    let (producer, fingerprint) = (producer.to_owned(), file.fingerprint());
    Ok(Network {
        model: Model {
            graph,
            opset: 0,
            producer,
            operators: Default::default(),
            parameters,
            fingerprint,
        },
        limits,
    })
}
