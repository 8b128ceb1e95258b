//! The value of every declared tensor at a witness, as text and as ONNX tensors.

use std::fmt;

use nnprove_core::eval::Native;
use nnprove_core::{Graph, NodeId};
use serde::Serialize;

use super::declarations::Sort;
use crate::onnx::TensorType;

/// A declared tensor, and the node of the problem's graph that holds it.
#[derive(Clone, Debug)]
pub struct Placed {
    pub(super) name: String,
    pub(super) sort: Sort,
    pub(super) shape: Vec<usize>,
    pub(super) node: NodeId,
    /// Its type in its model.
    pub(super) of: TensorType,
}

/// The value of a declared tensor. It displays as the standard's command line prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assigned {
    /// Its declared name.
    pub name: String,
    #[serde(rename = "type")]
    sort: String,
    shape: Vec<usize>,
    /// In row-major order, as the model's floats compute them.
    pub values: Vec<f64>,
    #[serde(skip)]
    of: TensorType,
}

/// Every tensor's value, given the graph's inputs.
pub fn assign(tensors: &[Placed], graph: &Graph, inputs: &[f64]) -> Vec<Assigned> {
    let nodes: Vec<_> = tensors.iter().map(|own| own.node).collect();
    let values = graph.evaluate(&mut Native::Documented, inputs, &nodes);
    let assigned = tensors.iter().cloned().map(|Placed { name, sort, shape, node, of }| {
        Assigned { name, sort: sort.to_string(), shape, values: values.tensor(node).to_vec(), of }
    });
    assigned.collect()
}

impl Assigned {
    /// An ONNX TensorProto of the model's type.
    pub fn to_proto(&self) -> Vec<u8> {
        self.of.encode(&self.name, &self.shape, &self.values)
    }
}

impl fmt::Display for Assigned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        writeln!(f, "{} {} [{}]", self.name, self.sort, shape.join(","))?;
        let is_integer = self.sort != "real" && self.of.integers().is_some();
        // The language has no exponents. These digits read back the same as float32 and as float64.
        self.values.iter().try_for_each(|&value| match value.fract() == 0.0 {
            true if is_integer => writeln!(f, "{}", value + 0.0),
            true => writeln!(f, "{value}.0"),
            false => writeln!(f, "{value}"),
        })
    }
}
