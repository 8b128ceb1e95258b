//! Reads a network in any format, told apart by content.

use nnprove_core::{Op, Rational};

use crate::onnx::{self, Model};
use crate::plain::{Format, eran, nnet, rlv};
use crate::{File, InputError, keras};

/// A network, with what its format says beside the graph.
#[derive(Debug)]
pub struct Network {
    /// In a format other than ONNX, its operator set is 0 and its producer names the format.
    pub model: Model,
    /// For each input, the ends that hold where a property gives none. Most formats have none.
    pub limits: Vec<[Rational; 2]>,
    /// A sentence on the units, where the file knows two kinds.
    pub units: Option<String>,
}

/// `duelling` is for [`keras::read`]. Other formats spell out their head, so there it changes nothing.
pub fn read_network(file: &File, duelling: bool) -> Result<Network, InputError> {
    let mut units = None;
    let (graph, limits, producer) = match Format::of(file) {
        _ if file.is_keras() => (keras::read(file, duelling)?, Vec::new(), "Keras"),
        Some(Format::Nnet) => {
            let nnet::Nnet { graph, limits } = nnet::read(file)?;
            units = (!limits.is_empty())
                .then(|| "Inputs and outputs are in the NNET's normalised units.".to_owned());
            (graph, limits, "NNET")
        }
        Some(Format::Eran) => {
            let eran::Eran { graph, normalisation } = eran::read(file)?;
            units = normalisation.map(|own| format!("The network takes normalised inputs: its file's {own} is not applied. With --center, give it as --mean and --std."));
            (graph, Vec::new(), "ERAN")
        }
        Some(Format::Rlv) => (rlv::read(file)?.0, Vec::new(), "RLV"),
        Some(Format::Marabou) => {
            return Err(file.error(
                "this is a Marabou property, not a network",
                "are the arguments swapped? The network comes first",
            ));
        }
        None => return Ok(Network { model: onnx::read(file)?, limits: Vec::new(), units }),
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
        units,
    })
}
