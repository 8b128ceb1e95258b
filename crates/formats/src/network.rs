//! Reads a network in any format, told apart by content.

use nnprove_core::Op;

use crate::onnx::{self, Model};
use crate::{File, InputError, keras};

/// `duelling` is for [`keras::read`]. An ONNX file spells out its head, so there it changes nothing.
pub fn read_network(file: &File, duelling: bool) -> Result<Model, InputError> {
    if !file.is_keras() {
        return onnx::read(file);
    }
    let graph = keras::read(file, duelling)?;
    let constants = graph.nodes().iter().filter(|node| matches!(node.op, Op::Constant(_)));
    let parameters = constants.map(|node| node.size()).sum();
    let (producer, fingerprint) = ("Keras".to_owned(), file.fingerprint());
    Ok(Model { graph, opset: 0, producer, operators: Default::default(), parameters, fingerprint })
}
