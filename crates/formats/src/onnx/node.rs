//! What a lowering function sees: one node's operands and attributes, and the graph to add to.

use std::path::Path;

use nnprove_core::{GraphBuilder, NodeId, Values};
use onnx_rs::ast::{self, AttributeType};

/// Why a node or a tensor cannot be imported.
#[derive(Debug)]
pub(super) struct Fault {
    pub cause: String,
    pub remedy: &'static str,
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self { cause, remedy: "check the model with onnx.checker, and export it without this form" }
    }
}

impl From<&str> for Fault {
    fn from(cause: &str) -> Self {
        cause.to_owned().into()
    }
}

pub(super) type Lowered<T = NodeId> = Result<T, Fault>;

/// How a message refers to a node, which need not have a name.
pub(super) fn label(position: usize, node: &ast::Node) -> String {
    match (node.name, node.output.first()) {
        ("", Some(output)) => format!("node {position} (output `{output}`)"),
        ("", None) => format!("node {position}"),
        (name, _) => format!("node `{name}`"),
    }
}

pub(super) struct Lowering<'a> {
    pub graph: &'a mut GraphBuilder,
    pub node: &'a ast::Node<'a>,
    /// `None` stands for an optional operand that is left out.
    pub operands: Vec<Option<NodeId>>,
    pub opset: i64,
    pub model_path: &'a Path,
}

impl<'a> Lowering<'a> {
    pub fn optional(&self, position: usize) -> Option<NodeId> {
        self.operands.get(position).copied().flatten()
    }

    pub fn operand(&self, position: usize) -> Lowered {
        self.optional(position).ok_or_else(|| format!("operand {position} is missing").into())
    }

    pub fn attribute(
        &self,
        name: &str,
        kind: AttributeType,
    ) -> Lowered<Option<&'a ast::Attribute<'a>>> {
        match self.node.attribute.iter().find(|attribute| attribute.name == name) {
            Some(found) if found.r#type != kind => {
                Err(format!("the attribute `{name}` is {:?}, not {kind:?}", found.r#type).into())
            }
            found => Ok(found),
        }
    }

    pub fn int(&self, name: &str) -> Lowered<Option<i64>> {
        Ok(self.attribute(name, AttributeType::Int)?.map(|attribute| attribute.i))
    }

    pub fn flag(&self, name: &str) -> Lowered<bool> {
        Ok(self.int(name)?.is_some_and(|value| value != 0))
    }

    pub fn float(&self, name: &str) -> Lowered<Option<f64>> {
        Ok(self.attribute(name, AttributeType::Float)?.map(|attribute| f64::from(attribute.f)))
    }

    pub fn ints(&self, name: &str) -> Lowered<Option<Vec<i64>>> {
        Ok(self.attribute(name, AttributeType::Ints)?.map(|attribute| attribute.ints.clone()))
    }

    /// An optional operand that must be a constant of integers.
    pub fn int_operand(&self, position: usize) -> Lowered<Option<Vec<i64>>> {
        let Some(operand) = self.optional(position) else { return Ok(None) };
        match self.graph.values(operand).map(AsRef::as_ref) {
            Some(Values::Int(values)) => Ok(Some(values.clone())),
            _ => Err(format!("operand {position} is not a constant of integers").into()),
        }
    }

    /// A list that is an attribute in old operator sets and an operand in new ones.
    pub fn int_list(&self, name: &str, position: usize) -> Lowered<Option<Vec<i64>>> {
        match (self.ints(name)?, self.int_operand(position)?) {
            (Some(_), Some(_)) => {
                Err(format!("`{name}` is both an attribute and an operand").into())
            }
            (attribute, operand) => Ok(attribute.or(operand)),
        }
    }

    pub fn required_int_list(&self, name: &str, position: usize) -> Lowered<Vec<i64>> {
        self.int_list(name, position)?.ok_or_else(|| format!("`{name}` is missing").into())
    }
}

/// An axis that may count from the end.
pub(super) fn axis(axis: i64, rank: usize) -> Lowered<usize> {
    let counted = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(counted)
        .ok()
        .filter(|&counted| counted < rank)
        .ok_or_else(|| format!("axis {axis} is out of range for rank {rank}").into())
}

/// Several distinct axes.
pub(super) fn axes(list: &[i64], rank: usize) -> Lowered<Vec<usize>> {
    let mut axes = Vec::new();
    for &entry in list {
        let next = axis(entry, rank)?;
        if axes.contains(&next) {
            return Err(format!("axis {next} is listed twice").into());
        }
        axes.push(next);
    }
    Ok(axes)
}
