//! The value of every declared tensor at a witness, as text and as ONNX tensors.

use std::fmt;

use nnprove_core::eval::Native;
use nnprove_core::{Graph, NodeId};
use serde::{Serialize, Serializer};

use super::declarations::{Sort, Tensor};
use crate::onnx::TensorType;

/// A declared tensor, and the node of the problem's graph that holds it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Placed {
    name: String,
    role: &'static str,
    #[serde(skip)]
    sort: Sort,
    shape: Vec<usize>,
    #[serde(skip)]
    node: NodeId,
    /// The type of its values in its model.
    #[serde(rename = "type", serialize_with = "by_name")]
    of: TensorType,
}

impl Placed {
    pub(super) fn new(tensor: &Tensor, node: NodeId, of: TensorType) -> Self {
        let Tensor { name, role, sort, shape, .. } = tensor.clone();
        Self { name, role: role.word(), sort, shape, node, of: of.held() }
    }

    /// Its declared name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is declared with its model's type, and not as `real`.
    pub fn is_typed(&self) -> bool {
        self.sort != Sort::Real
    }
}

fn by_name<S: Serializer>(of: &TensorType, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(of)
}

/// The value of a declared tensor. It displays as the standard's command line prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assigned {
    #[serde(flatten)]
    tensor: Placed,
    /// In row-major order, as the model's floats compute them.
    pub values: Vec<f64>,
}

/// Every tensor's value, given the graph's inputs.
pub fn assign(tensors: &[Placed], graph: &Graph, inputs: &[f64]) -> Vec<Assigned> {
    let nodes: Vec<_> = tensors.iter().map(|own| own.node).collect();
    let values = graph.evaluate(&mut Native::Documented, inputs, &nodes);
    let assigned =
        |own: &Placed| Assigned { tensor: own.clone(), values: values.tensor(own.node).to_vec() };
    tensors.iter().map(assigned).collect()
}

impl Assigned {
    /// Its declared name.
    pub fn name(&self) -> &str {
        &self.tensor.name
    }

    /// An ONNX TensorProto of the model's type.
    pub fn to_proto(&self) -> Vec<u8> {
        self.tensor.of.encode(self.name(), &self.tensor.shape, &self.values)
    }
}

impl fmt::Display for Assigned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Placed { name, sort, shape, of, .. } = &self.tensor;
        let shape: Vec<_> = shape.iter().map(usize::to_string).collect();
        writeln!(f, "{name} {sort} [{}]", shape.join(","))?;
        let is_integer = *sort != Sort::Real && of.integers().is_some();
        // The language has no exponents. These digits read back the same as float32 and as float64.
        self.values.iter().try_for_each(|&value| match value.fract() == 0.0 {
            true if is_integer => writeln!(f, "{}", value + 0.0),
            true => writeln!(f, "{value}.0"),
            false => writeln!(f, "{value}"),
        })
    }
}
