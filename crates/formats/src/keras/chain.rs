//! Finds the layers of a model, and checks that each reads only the one before it.

use nnprove_core::shape::checked_size;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::config::{Layer, length};
use super::{Fault, Imported, USE_ONNX};

pub(super) struct Chain<'a> {
    /// From the input to the output. There is at least one.
    pub layers: Vec<Layer<'a>>,
    config: &'a Value,
}

impl<'a> Chain<'a> {
    pub fn of(model: &'a Value) -> Imported<Self> {
        let is_functional = match model["class_name"].as_str().unwrap_or_default() {
            "Sequential" => false,
            "Functional" | "Model" => true,
            other => {
                let cause =
                    format!("the model's class `{other}` is neither Sequential nor Functional");
                return Err(Fault::new(cause, USE_ONNX));
            }
        };
        let config = &model["config"];
        // Before Keras 2.2.3, a Sequential model's configuration was just the list.
        let entries = config["layers"].as_array().or(config.as_array());
        let layers = entries.into_iter().flatten().map(Layer::of).collect::<Imported<Vec<_>>>()?;
        if layers.is_empty() {
            return Err("the model has no layers".to_owned().into());
        }
        let mut names = FxHashSet::default();
        if let Some(layer) = layers.iter().find(|layer| !names.insert(layer.name)) {
            return Err(format!("two layers are named `{}`", layer.name).into());
        }
        let chain = Self { layers, config };
        if is_functional {
            chain.check_links()?;
        }
        Ok(chain)
    }

    /// The number of scalar inputs. Several axes are allowed if they are flattened at once.
    pub fn input_count(&self) -> Imported<usize> {
        let first = self.layers[0].config;
        let stated =
            [&first["batch_shape"], &first["batch_input_shape"], &self.config["build_input_shape"]];
        let Some(shape) = stated.into_iter().find(|shape| shape.is_array()) else {
            let remedy = "start the model with keras.Input(shape=(n,)), and save it again";
            return Err(Fault::new("it has no input shape", remedy));
        };
        let axes = shape.as_array().into_iter().flatten().skip(1);
        let next = self.layers.iter().find(|layer| layer.class != "InputLayer");
        let is_flattened = next.is_some_and(|layer| {
            layer.class == "Flatten" && layer.config["data_format"] != "channels_first"
        });
        match axes.map(length).collect::<Option<Vec<_>>>() {
            Some(axes) if axes.len() == 1 || is_flattened => Ok(checked_size(&axes)?),
            _ => Err(Fault::new(format!("the input shape {shape} is not [batch, n]"), USE_ONNX)),
        }
    }

    fn check_links(&self) -> Imported<()> {
        for [before, layer] in self.layers.array_windows() {
            check_call(layer, before).map_err(|fault| fault.in_layer(layer))?;
        }
        let ends = [("input_layers", self.layers.first()), ("output_layers", self.layers.last())];
        for (key, layer) in ends {
            let listed = &self.config[key];
            if source(only(listed).unwrap_or(listed)) != layer.map(|layer| layer.name) {
                let cause = format!("the `{key}` {listed} are not the one end of a chain");
                return Err(Fault::new(cause, USE_ONNX));
            }
        }
        Ok(())
    }
}

fn check_call(layer: &Layer, before: &Layer) -> Imported<()> {
    let call = only(layer.calls).and_then(|call| match call {
        // Keras 3.
        Value::Object(_) => {
            Some((&only(&call["args"])?["config"]["keras_history"], &call["kwargs"]))
        }
        _ => only(call).map(|tensor| (tensor, &tensor[3])),
    });
    let Some((_, keywords)) = call.filter(|call| source(call.0) == Some(before.name)) else {
        let cause =
            format!("only chains are supported, and it does not read just `{}`, once", before.name);
        return Err(Fault::new(cause, USE_ONNX));
    };
    let mut keywords = keywords.as_object().into_iter().flatten();
    match keywords.find(|(_, value)| !matches!(value, Value::Null | Value::Bool(false))) {
        None => Ok(()),
        Some((key, _)) => Err(Fault::new(
            format!("it is called with `{key}` set"),
            "build the model for inference, without that argument",
        )),
    }
}

/// The layer that `[name, call, output]` refers to, if that is its first call and output.
fn source(tensor: &Value) -> Option<&str> {
    tensor[0].as_str().filter(|_| tensor[1] == 0 && tensor[2] == 0)
}

/// The element of a list of one, or the value in a map of one.
fn only(collection: &Value) -> Option<&Value> {
    match collection {
        Value::Array(items) if items.len() == 1 => items.first(),
        Value::Object(entries) if entries.len() == 1 => entries.values().next(),
        _ => None,
    }
}
