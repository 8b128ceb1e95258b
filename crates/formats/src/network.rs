//! Reads a network in any format, told apart by content.

use nnprove_core::{Fingerprint, Formula, Graph, Op, Rational};

use crate::onnx::{self, Model, Operation};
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
    /// The unsafe condition, if the file holds one too.
    pub query: Option<Formula>,
}

/// `duelling` is for [`keras::read`]. Other formats spell out their head, so there it changes nothing.
pub fn read_network(file: &File, duelling: bool) -> Result<Network, InputError> {
    Ok(match Format::of(file) {
        _ if file.is_keras() => named(file, "Keras", keras::read(file, duelling)?),
        Some(Format::Nnet) => {
            let nnet::Nnet { graph, limits } = nnet::read(file)?;
            let units = (!limits.is_empty())
                .then(|| "The network takes and gives the NNET's normalised units.".to_owned());
            Network { limits, units, ..named(file, "NNET", graph) }
        }
        Some(Format::Eran) => {
            let eran::Eran { graph, normalisation } = eran::read(file)?;
            let units = normalisation.map(|own| format!("The network takes normalised inputs: its file's {own} is not applied, unless you give it as --mean and --std."));
            Network { units, ..named(file, "ERAN", graph) }
        }
        Some(Format::Rlv) => {
            let (graph, query) = rlv::read(file)?;
            Network { query: Some(query), ..named(file, "RLV", graph) }
        }
        Some(format @ (Format::Marabou | Format::EranProperty)) => {
            let whose = if format == Format::Marabou { "a Marabou" } else { "an ERAN" };
            return Err(file.error(
                format!("this is {whose} property, not a network"),
                "are the arguments swapped? The network comes first",
            ));
        }
        None => {
            alone(onnx::read(file).map_err(|error| Format::refuse_title(file).unwrap_or(error))?)
        }
    })
}

/// Reads Stanford's NNET in raw units: the graph clamps, normalises, and scales its outputs back.
pub fn read_raw_network(file: &File) -> Result<Network, InputError> {
    let nnet = (Format::of(file) == Some(Format::Nnet)).then(|| nnet::read_in(file, true));
    let Some(nnet::Nnet { graph, limits }) = nnet.transpose()?.filter(|own| !own.limits.is_empty())
    else {
        return Err(file.error(
            "this file has no raw units: only Stanford's NNET states them",
            "leave out `--units raw`; --mean and --std convert a property's inputs",
        ));
    };
    let units = "The network takes and gives the NNET's raw units: it clamps and normalises its inputs, and scales its outputs back.";
    let mut network =
        Network { limits, units: Some(units.to_owned()), ..named(file, "NNET", graph) };
    // Users' files store this hash, so it must never change.
    let mut hash = Fingerprint(network.model.fingerprint);
    hash.add_text(format_args!("raw"));
    network.model.fingerprint = hash.0;
    Ok(network)
}

fn alone(model: Model) -> Network {
    Network { model, limits: Vec::new(), units: None, query: None }
}

fn named(file: &File, format: &str, graph: Graph) -> Network {
    let constants = graph.nodes().iter().filter(|node| matches!(node.op, Op::Constant(_)));
    let parameters = constants.map(|node| node.size()).sum();
    let (producer, fingerprint) = (format.to_owned(), file.fingerprint());
    let mut operations = Operation::inputs(&graph);
    operations
        .extend((0..graph.outputs().len()).map(|position| Operation::output(&graph, position)));
    alone(Model {
        operations,
        tensors: Default::default(),
        graph,
        opset: 0,
        producer,
        operators: Default::default(),
        parameters,
        fingerprint,
    })
}
