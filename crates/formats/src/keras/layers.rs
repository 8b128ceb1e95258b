//! Lowers each class of layer to graph operations, exactly over the reals.

use nnprove_core::{Activation, Binary, GraphBuilder, NodeId, Values};
use serde_json::Value;

use super::archive::Archive;
use super::config::{Layer, length};
use super::{Fault, Imported};

/// What it takes to lower one layer. Every tensor has the shape `[1, n]`.
pub(super) struct Lowering<'a> {
    pub graph: &'a mut GraphBuilder,
    pub archive: &'a Archive,
    pub layer: &'a Layer<'a>,
}

impl Lowering<'_> {
    pub fn lower(&mut self, x: NodeId, is_duelling_head: bool) -> Imported {
        let layer = self.layer;
        let x = match layer.element_type()? {
            Some(element_type) => self.graph.cast(x, element_type)?,
            None => x,
        };
        match layer.class {
            "InputLayer" | "Flatten" | "Dropout" | "AlphaDropout" | "GaussianDropout"
            | "GaussianNoise" => Ok(x),
            "Dense" => self.dense(x),
            "BatchNormalization" => self.batch_normalization(x),
            "Activation" => self.named_activation(x),
            "ReLU" => self.relu_layer(x),
            "LeakyReLU" => self.leaky_relu_layer(x),
            "ELU" => self.elu(x, layer.required("alpha", Value::as_f64)?),
            "Softmax" => layer.check_axis().and_then(|()| Ok(self.graph.softmax(x, false)?)),
            "Lambda" if is_duelling_head => self.duelling_head(x),
            "Lambda" => Err(Fault::new(
                "it holds Python code, which is never run",
                "`--duelling` reads a last Lambda as `a[0] + a[1:] - mean(a[1:])`. For any other, \
                 export the model to ONNX",
            )),
            _ => Err(Fault::new(
                "this class of layer is unsupported",
                "export the model to ONNX, or use only Dense, Activation, ReLU, LeakyReLU, ELU, \
                 Softmax, BatchNormalization, Dropout and Flatten",
            )),
        }
    }

    /// `x` combined with a setting, which is rounded to the layer's type as Keras rounds it.
    pub fn with_scalar(&mut self, op: Binary, x: NodeId, value: f64) -> Imported {
        let scalar = self.graph.scalar(value, x)?;
        Ok(self.graph.binary(op, x, scalar)?)
    }

    fn width(&self, x: NodeId) -> usize {
        self.graph.node(x).size()
    }

    fn weights(&mut self, shapes: Vec<Vec<usize>>) -> Imported<Vec<NodeId>> {
        let tensors = self.archive.weights(self.layer.name, &shapes)?.into_iter().zip(shapes);
        tensors.map(|(values, shape)| Ok(self.graph.constant(shape, values)?)).collect()
    }

    fn dense(&mut self, x: NodeId) -> Imported {
        let units = self.layer.required("units", length)?;
        let mut shapes = vec![vec![self.width(x), units]];
        shapes.extend(self.layer.is_on("use_bias")?.then(|| vec![units]));
        let weights = self.weights(shapes)?;
        let mut y = self.graph.matmul(x, weights[0], false)?;
        if let Some(&bias) = weights.get(1) {
            y = self.graph.binary(Binary::Add, y, bias)?;
        }
        self.named_activation(y)
    }

    fn batch_normalization(&mut self, x: NodeId) -> Imported {
        self.layer.check_axis()?;
        let (scales, centres) = (self.layer.is_on("scale")?, self.layer.is_on("center")?);
        let learned = usize::from(scales) + usize::from(centres);
        let weights = self.weights(vec![vec![self.width(x)]; learned + 2])?;
        let (mean, variance) = (weights[learned], weights[learned + 1]);
        let epsilon = self.layer.required("epsilon", Value::as_f64)?;
        let widened = self.with_scalar(Binary::Add, variance, epsilon)?;
        let mut factor = self
            .graph
            .activation(Activation::Power(-0.5), widened)
            .map_err(|_| "a variance plus epsilon is not positive".to_owned())?;
        if scales {
            factor = self.graph.binary(Binary::Mul, weights[0], factor)?;
        }
        let centred = self.graph.binary(Binary::Sub, x, mean)?;
        let mut y = self.graph.binary(Binary::Mul, centred, factor)?;
        if centres {
            y = self.graph.binary(Binary::Add, y, weights[learned - 1])?;
        }
        Ok(y)
    }

    /// `a[0] + a[1:] - mean(a[1:])`. The mean divides, since the reciprocal would be rounded.
    fn duelling_head(&mut self, a: NodeId) -> Imported {
        let (actions, element_type) = (self.width(a) - 1, self.graph.node(a).element_type);
        let refuse =
            |cause| Err(Fault::new(cause, "it is no duelling head: export the model to ONNX"));
        if actions == 0 || element_type.round(actions as f64) != actions as f64 {
            return refuse(format!("a duelling head cannot have {actions} actions"));
        }
        let stated = &self.layer.config["output_shape"];
        // Keras 3 wraps a tuple. A shape that is itself code ends in no number.
        let axes = stated.as_array().or(stated["config"]["value"].as_array());
        if let Some(width) = axes.and_then(|axes| length(axes.last()?)).filter(|&n| n != actions) {
            return refuse(format!("its width is {width}, where a duelling head gives {actions}"));
        }
        let value = self.graph.select(&[a], vec![1, 1], vec![0])?;
        let advantages =
            self.graph.select(&[a], vec![1, actions], (1..=actions as u32).collect())?;
        let ones = Values::from_floats(element_type, std::iter::repeat_n(1.0, actions));
        let ones = self.graph.constant(vec![actions, 1], ones)?;
        let sum = self.graph.matmul(advantages, ones, false)?;
        let mean = self.with_scalar(Binary::Div, sum, actions as f64)?;
        let raised = self.graph.binary(Binary::Add, value, advantages)?;
        Ok(self.graph.binary(Binary::Sub, raised, mean)?)
    }
}
