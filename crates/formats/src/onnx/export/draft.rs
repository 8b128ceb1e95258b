//! An ONNX graph under construction, whose tensors are converted as their readers need them.

use nnprove_core::ElementType;
use onnx_rs::ast::{self, Attribute, AttributeType, DataType, TensorProto};

/// A position in [`Draft::tensors`].
pub(super) type Id = usize;

pub(super) struct Tensor {
    pub name: String,
    pub shape: Vec<usize>,
    pub of: ElementType,
    values: Option<Vec<f64>>,
}

#[derive(Default)]
pub(super) struct Draft {
    pub tensors: Vec<Tensor>,
    nodes: Vec<(&'static str, Vec<Id>, Vec<Attribute<'static>>, Id)>,
}

pub(super) fn int(name: &'static str, value: usize) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::Int, i: value as i64, ..Attribute::default() }
}

pub(super) fn ints(name: &'static str, values: &[usize]) -> Attribute<'static> {
    let ints = values.iter().map(|&value| value as i64).collect();
    Attribute { name, r#type: AttributeType::Ints, ints, ..Attribute::default() }
}

pub(super) fn float(name: &'static str, value: f64) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::Float, f: value as f32, ..Attribute::default() }
}

fn data_type(of: ElementType) -> DataType {
    match of {
        ElementType::F32 => DataType::Float,
        ElementType::F64 => DataType::Double,
        ElementType::Int => DataType::Int64,
    }
}

impl Draft {
    pub fn tensor(&mut self, stem: &str, shape: &[usize], of: ElementType) -> Id {
        let name = format!("{stem}_{}", self.tensors.len());
        self.tensors.push(Tensor { name, shape: shape.to_vec(), of, values: None });
        self.tensors.len() - 1
    }

    pub fn constant(&mut self, shape: &[usize], values: Vec<f64>, of: ElementType) -> Id {
        let id = self.tensor("constant", shape, of);
        self.tensors[id].values = Some(values);
        id
    }

    /// A constant of the type of `like`. It has that one's shape, or none if all values are equal.
    pub fn beside(&mut self, like: Id, values: &[f64]) -> Id {
        let Tensor { ref shape, of, .. } = self.tensors[like];
        match values {
            [first, rest @ ..] if rest.iter().all(|x| x == first) => {
                self.constant(&[], vec![*first], of)
            }
            _ => self.constant(&shape.clone(), values.to_vec(), of),
        }
    }

    pub fn integers(&mut self, shape: &[usize], values: impl Iterator<Item = usize>) -> Id {
        self.constant(shape, values.map(|value| value as f64).collect(), ElementType::Int)
    }

    /// A node whose result has the type of its first operand.
    pub fn node(
        &mut self,
        operator: &'static str,
        operands: &[Id],
        attributes: Vec<Attribute<'static>>,
        shape: &[usize],
    ) -> Id {
        let result = self.tensor(operator, shape, self.tensors[operands[0]].of);
        self.nodes.push((operator, operands.to_vec(), attributes, result));
        result
    }

    /// A node whose result is like its first operand.
    pub fn map(&mut self, operator: &'static str, operands: &[Id]) -> Id {
        self.node(operator, operands, Vec::new(), &self.tensors[operands[0]].shape.clone())
    }

    pub fn shaped(&mut self, id: Id, shape: &[usize]) -> Id {
        let own = &self.tensors[id];
        match (&own.values, &own.shape[..], shape) {
            _ if own.shape == shape => id,
            (Some(values), ..) => self.constant(shape, values.clone(), own.of),
            (_, [1, _, ..], [1, _]) => self.node("Flatten", &[id], vec![int("axis", 1)], shape),
            _ => {
                let lengths = self.integers(&[shape.len()], shape.iter().copied());
                self.node("Reshape", &[id, lengths], Vec::new(), shape)
            }
        }
    }

    pub fn typed(&mut self, id: Id, of: ElementType) -> Id {
        if self.tensors[id].of == of {
            return id;
        }
        let (to, shape) = (int("to", data_type(of) as usize), self.tensors[id].shape.clone());
        let cast = self.node("Cast", &[id], vec![to], &shape);
        self.tensors[cast].of = of;
        cast
    }

    /// Whether a node makes the tensor.
    pub fn is_computed(&self, id: Id) -> bool {
        self.nodes.iter().any(|node| node.3 == id)
    }

    /// Gives a tensor this name. Any other that has it gets another.
    pub fn rename(&mut self, id: Id, name: &str) {
        for (other, tensor) in self.tensors.iter_mut().enumerate() {
            if other != id && tensor.name == name {
                tensor.name = format!("{name}_{other}_renamed");
            }
        }
        name.clone_into(&mut self.tensors[id].name);
    }

    /// The bytes of the model, unless a constant overflows its type.
    pub fn encode(&self, inputs: &[Id], outputs: &[Id]) -> Option<Vec<u8>> {
        let name = |&id: &Id| self.tensors[id].name.as_str();
        let mut graph = ast::Graph { name: "network", ..ast::Graph::default() };
        let mut is_read = vec![false; self.tensors.len()];
        for (operator, operands, attributes, result) in &self.nodes {
            operands.iter().for_each(|&id| is_read[id] = true);
            graph.node.push(ast::Node {
                name: name(result),
                op_type: (*operator).into(),
                input: operands.iter().map(name).collect(),
                output: vec![name(result)],
                attribute: attributes.clone(),
                ..ast::Node::default()
            });
        }
        for (Tensor { name, shape, of, values }, is_read) in self.tensors.iter().zip(is_read) {
            let Some(values) = values.as_ref().filter(|_| is_read) else { continue };
            values.iter().all(|&x| of.round(x).is_finite()).then_some(())?;
            let shape = shape.iter().map(|&length| length as i64).collect();
            graph.initializer.push(match of {
                ElementType::F32 => {
                    TensorProto::from_f32(name, shape, values.iter().map(|&x| x as f32).collect())
                }
                ElementType::F64 => TensorProto::from_f64(name, shape, values.clone()),
                ElementType::Int => {
                    TensorProto::from_i64(name, shape, values.iter().map(|&x| x as i64).collect())
                }
            });
        }
        [graph.input, graph.output] =
            [inputs, outputs].map(|ids| ids.iter().map(|&id| self.tensors[id].port()).collect());
        let version = if self.nodes.iter().any(|node| node.0 == "Gelu") { 20 } else { 13 };
        Some(onnx_rs::encode(&ast::Model {
            ir_version: if version > 13 { 9 } else { 7 },
            producer_name: "nnprove",
            opset_import: vec![ast::OperatorSetId { domain: "", version }],
            graph: Some(graph),
            ..ast::Model::default()
        }))
    }
}

impl Tensor {
    fn port(&self) -> ast::ValueInfo<'_> {
        let dimension = |&length: &usize| ast::TensorShapeDimension {
            value: ast::Dimension::Value(length as i64),
            ..Default::default()
        };
        let shape = Some(ast::TensorShape { dim: self.shape.iter().map(dimension).collect() });
        let tensor = ast::TensorTypeProto { elem_type: data_type(self.of), shape };
        let r#type =
            ast::TypeProto { value: Some(ast::TypeValue::Tensor(tensor)), ..Default::default() };
        ast::ValueInfo { name: &self.name, r#type: Some(r#type), ..Default::default() }
    }
}
