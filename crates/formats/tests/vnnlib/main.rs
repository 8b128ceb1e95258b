//! Tests of reading VNN-LIB.

mod meaning;
mod names;
mod tensors;
mod text;

use std::path::Path;

use nnprove_core::{Activation, ElementType, Formula, Graph, GraphBuilder};
use nnprove_formats::vnnlib::{self, Asserts};
use nnprove_formats::{File, InputError};

/// Four lines that declare the variables of [`graph`].
const DECLARATIONS: &str = "(declare-const X_0 Real)\n(declare-const X_1 Real)\n\
    (declare-const Y_0 Real)\n(declare-const Y_1 Real)\n";

/// Two inputs in node 0, and two outputs in node 1.
fn graph() -> Graph {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1, 2], ElementType::F32).unwrap();
    let y = builder.activation(Activation::Relu, x).unwrap();
    builder.output("y", y);
    builder.finish()
}

fn read(text: impl AsRef<[u8]>, graph: &Graph, asserts: Asserts) -> Result<Formula, InputError> {
    let file = File::from_bytes(Path::new("p.vnnlib"), text.as_ref().to_vec())?;
    vnnlib::read(&file, graph, asserts)
}
