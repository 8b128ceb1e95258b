//! Writes small ONNX models.

pub use onnx_rs::ast;
use onnx_rs::ast::{Attribute, AttributeType, DataType, TensorProto};

/// A model under construction. Its names are leaked, which a test can afford.
#[derive(Clone, Debug)]
pub struct Model {
    /// The graph so far, for changes that no method makes.
    pub graph: ast::Graph<'static>,
    /// The version of the standard operator set.
    pub opset: i64,
    /// The type of the inputs, outputs and weights that are added from now on.
    pub element_type: DataType,
}

/// A copy that lives for the rest of the test.
pub fn leak(text: &str) -> &'static str {
    text.to_owned().leak()
}

/// An attribute of one integer.
pub fn int(name: &'static str, i: i64) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::Int, i, ..Attribute::default() }
}

/// An attribute of several integers.
pub fn ints(name: &'static str, ints: &[i64]) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::Ints, ints: ints.to_vec(), ..Attribute::default() }
}

/// An attribute of one float.
pub fn float(name: &'static str, f: f32) -> Attribute<'static> {
    Attribute { name, r#type: AttributeType::Float, f, ..Attribute::default() }
}

impl Model {
    /// An empty float32 model.
    pub fn new(opset: i64) -> Self {
        Self {
            graph: ast::Graph { name: "test", ..Default::default() },
            opset,
            element_type: DataType::Float,
        }
    }

    /// Adds an input. A negative length is a dynamic axis.
    pub fn input(&mut self, name: &str, shape: &[i64]) -> &'static str {
        let dimension = |&length: &i64| ast::TensorShapeDimension {
            value: if length < 0 {
                ast::Dimension::Param("n")
            } else {
                ast::Dimension::Value(length)
            },
            ..Default::default()
        };
        let shape = ast::TensorShape { dim: shape.iter().map(dimension).collect() };
        self.graph.input.push(self.value_info(name, Some(shape)));
        leak(name)
    }

    /// Adds an initializer of floats, and returns its name.
    pub fn weights(&mut self, shape: &[i64], values: &[f64]) -> &'static str {
        let name = leak(&format!("w{}", self.graph.initializer.len()));
        self.graph.initializer.push(match self.element_type {
            DataType::Double => TensorProto::from_f64(name, shape.to_vec(), values.to_vec()),
            _ => TensorProto::from_f32(
                name,
                shape.to_vec(),
                values.iter().map(|&x| x as f32).collect(),
            ),
        });
        name
    }

    /// Adds an initializer that is a list of integers, and returns its name.
    pub fn integers(&mut self, values: &[i64]) -> &'static str {
        let name = leak(&format!("w{}", self.graph.initializer.len()));
        self.graph.initializer.push(TensorProto::from_i64(
            name,
            vec![values.len() as i64],
            values.to_vec(),
        ));
        name
    }

    /// Adds a node named like `Gemm3`, and returns the name of its output, like `t3`.
    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[&'static str],
        attributes: &[Attribute<'static>],
    ) -> &'static str {
        let position = self.graph.node.len();
        let output = leak(&format!("t{position}"));
        self.graph.node.push(ast::Node {
            name: leak(&format!("{operator}{position}")),
            op_type: leak(operator).into(),
            input: inputs.to_vec(),
            output: vec![output],
            attribute: attributes.to_vec(),
            ..Default::default()
        });
        output
    }

    /// Makes a tensor an output.
    pub fn output(&mut self, name: &str) {
        self.graph.output.push(self.value_info(name, None));
    }

    /// The content of the file.
    pub fn bytes(&self) -> Vec<u8> {
        onnx_rs::encode(&ast::Model {
            ir_version: 8,
            opset_import: vec![ast::OperatorSetId { domain: "", version: self.opset }],
            graph: Some(self.graph.clone()),
            ..Default::default()
        })
    }

    fn value_info(
        &self,
        name: &str,
        shape: Option<ast::TensorShape<'static>>,
    ) -> ast::ValueInfo<'static> {
        let tensor = ast::TensorTypeProto { elem_type: self.element_type, shape };
        let r#type =
            ast::TypeProto { value: Some(ast::TypeValue::Tensor(tensor)), ..Default::default() };
        ast::ValueInfo { name: leak(name), r#type: Some(r#type), ..Default::default() }
    }
}
