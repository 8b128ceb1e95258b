//! What a lowering function sees: one node's operands and attributes, and the graph to add to.

use nnprove_core::shape::ELEMENT_LIMIT;
use nnprove_core::{GraphBuilder, NodeId, Values};
use onnx_rs::ast::{self, AttributeType, DataType};

use super::external::Storage;
use super::value::{Kind, Value};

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
    pub operands: Vec<Option<Value>>,
    pub opset: i64,
    pub storage: &'a Storage<'a>,
    /// What the results are. It starts as what the first operand is.
    pub result: Kind,
    /// The results after the one that the lowering returns.
    pub more_results: Vec<NodeId>,
    /// What those are, as far as they differ from the first.
    pub more_kinds: Vec<Kind>,
}

impl<'a> Lowering<'a> {
    pub fn optional(&self, position: usize) -> Option<NodeId> {
        self.operands.get(position).copied().flatten().map(|value| value.node)
    }

    /// Every operand of an operator that takes one or more.
    pub fn all_operands(&self) -> Lowered<Vec<NodeId>> {
        (0..self.operands.len().max(1)).map(|position| self.operand(position)).collect()
    }

    /// The type that the file gives an operand.
    pub fn data_type(&self, position: usize) -> DataType {
        match self.operands.get(position) {
            Some(&Some(Value { kind: Kind::Tensor(of), .. })) => of,
            _ => DataType::Undefined,
        }
    }

    /// Whether the node names a result after its first.
    pub fn wants_more_results(&self) -> bool {
        self.node.output.iter().skip(1).any(|name| !name.is_empty())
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

    /// A default is a float32 like the attribute, also in a float64 model.
    pub fn float_or(&self, name: &str, default: f32) -> Lowered<f64> {
        Ok(self.float(name)?.unwrap_or(default.into()))
    }

    pub fn floats(&self, name: &str) -> Lowered<Option<&'a [f32]>> {
        Ok(self.attribute(name, AttributeType::Floats)?.map(|attribute| &attribute.floats[..]))
    }

    /// The meaning of a text attribute. The first option is the default.
    pub fn choice<T: Copy>(&self, name: &str, options: &[(&str, T)]) -> Lowered<T> {
        match self.attribute(name, AttributeType::String)? {
            Some(attribute) => choose(name, attribute.s, options),
            None => Ok(options[0].1),
        }
    }

    /// An attribute that counts something.
    pub fn count(&self, name: &str) -> Lowered<Option<usize>> {
        self.int(name)?.map(|value| length(name, value, 1)).transpose()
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

    /// An optional operand that must be a constant.
    pub fn float_operand(&self, position: usize) -> Lowered<Option<Vec<f64>>> {
        let Some(operand) = self.optional(position) else { return Ok(None) };
        match self.graph.values(operand) {
            Some(values) => Ok(Some(values.iter().collect())),
            None => Err(format!("operand {position} is not a constant").into()),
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

pub(super) fn missing(name: &str) -> Fault {
    format!("the attribute `{name}` is missing").into()
}

/// The meaning of one value of the attribute `name`.
pub(super) fn choose<T: Copy>(name: &str, text: &[u8], options: &[(&str, T)]) -> Lowered<T> {
    let found = options.iter().find(|option| option.0.as_bytes() == text);
    found.map(|option| option.1).ok_or_else(|| {
        let known: Vec<_> = options.iter().map(|option| option.0).collect();
        let text = String::from_utf8_lossy(text);
        format!("the {name} `{text}` is unsupported, unlike {}", known.join(", ")).into()
    })
}

/// A length of at least `least`, small enough that the product of two does not overflow.
pub(super) fn length(name: &str, value: i64, least: usize) -> Lowered<usize> {
    usize::try_from(value)
        .ok()
        .filter(|length| (least..=ELEMENT_LIMIT).contains(length))
        .ok_or_else(|| format!("the value {value} of `{name}` is out of range").into())
}

pub(super) fn lengths(name: &str, list: &[i64], least: usize) -> Lowered<Vec<usize>> {
    list.iter().map(|&value| length(name, value, least)).collect()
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
