//! Activations, by name and as layers of their own.

use nnprove_core::{Activation, Binary, NodeId};
use serde_json::Value;

use super::Imported;
use super::layers::Lowering;

const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;
const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

impl Lowering<'_> {
    /// Applies the layer's `activation`. `hard_sigmoid` is absent: Keras 3 changed its slope.
    pub fn named_activation(&mut self, x: NodeId) -> Imported {
        match self.layer.required("activation", Value::as_str)? {
            "linear" => Ok(x),
            "relu" => self.apply(Activation::Relu, x),
            "relu6" => self.rectifier(x, 0.0, Some(6.0)),
            "leaky_relu" => self.rectifier(x, 0.2, None),
            "sigmoid" => self.apply(Activation::Sigmoid, x),
            "tanh" => self.apply(Activation::Tanh, x),
            "gelu" => self.apply(Activation::Gelu, x),
            "softplus" => self.apply(Activation::Softplus, x),
            "exponential" => self.apply(Activation::Exp, x),
            "elu" => self.elu(x, 1.0),
            "selu" => {
                let unscaled = self.elu(x, SELU_ALPHA)?;
                self.with_scalar(Binary::Mul, unscaled, SELU_SCALE)
            }
            "softsign" => {
                let magnitude = self.rectifier(x, -1.0, None)?;
                let divisor = self.with_scalar(Binary::Add, magnitude, 1.0)?;
                Ok(self.graph.binary(Binary::Div, x, divisor)?)
            }
            "swish" | "silu" => self.gated(x, &[Activation::Sigmoid]),
            "mish" => self.gated(x, &[Activation::Softplus, Activation::Tanh]),
            "softmax" => Ok(self.graph.softmax(x, false)?),
            "log_softmax" => Ok(self.graph.softmax(x, true)?),
            _ => Err(self.layer.unsupported("activation")),
        }
    }

    pub fn relu_layer(&mut self, x: NodeId) -> Imported {
        let setting = |key| self.layer.optional(key, Value::as_f64);
        if setting("threshold")?.is_some_and(|threshold| threshold != 0.0) {
            return Err(self.layer.unsupported("threshold"));
        }
        let (slope, ceiling) = (setting("negative_slope")?, setting("max_value")?);
        self.rectifier(x, slope.unwrap_or(0.0), ceiling)
    }

    pub fn leaky_relu_layer(&mut self, x: NodeId) -> Imported {
        // Keras 3 renamed the slope.
        let key = if self.layer.config["alpha"].is_null() { "negative_slope" } else { "alpha" };
        self.rectifier(x, self.layer.required(key, Value::as_f64)?, None)
    }

    pub fn elu(&mut self, x: NodeId, alpha: f64) -> Imported {
        let alpha = self.graph.node(x).element_type.round(alpha);
        self.apply(Activation::Elu(alpha), x).map_err(|_| self.layer.unsupported("alpha"))
    }

    fn apply(&mut self, function: Activation, x: NodeId) -> Imported {
        Ok(self.graph.activation(function, x)?)
    }

    /// `x` times the result of applying `gate` to it, step by step.
    fn gated(&mut self, x: NodeId, gate: &[Activation]) -> Imported {
        let factor = gate.iter().try_fold(x, |y, &function| self.apply(function, y))?;
        Ok(self.graph.binary(Binary::Mul, x, factor)?)
    }

    /// `slope * x` below zero, and `x` up to `ceiling` above.
    fn rectifier(&mut self, x: NodeId, slope: f64, ceiling: Option<f64>) -> Imported {
        let positive = self.apply(Activation::Relu, x)?;
        let mut y = positive;
        if let Some(ceiling) = ceiling {
            let negated = self.with_scalar(Binary::Mul, y, -1.0)?;
            let limited = self.with_scalar(Binary::Max, negated, -ceiling)?;
            y = self.with_scalar(Binary::Mul, limited, -1.0)?;
        }
        if slope != 0.0 {
            let negative = self.graph.binary(Binary::Sub, x, positive)?;
            let leak = self.with_scalar(Binary::Mul, negative, slope)?;
            y = self.graph.binary(Binary::Add, y, leak)?;
        }
        Ok(y)
    }
}
