//! One layer's entry in `model_config`.

use nnprove_core::ElementType;
use serde_json::Value;

use super::{Fault, Imported, USE_ONNX};

pub(super) struct Layer<'a> {
    pub name: &'a str,
    pub class: &'a str,
    pub config: &'a Value,
    /// Its calls, in a Functional model.
    pub calls: &'a Value,
}

impl<'a> Layer<'a> {
    pub fn of(entry: &'a Value) -> Imported<Self> {
        let config = &entry["config"];
        let name = config["name"].as_str().or(entry["name"].as_str());
        let (Some(name), Some(class)) = (name, entry["class_name"].as_str()) else {
            return Err("a layer has no name or no class".to_owned().into());
        };
        Ok(Self { name, class, config, calls: &entry["inbound_nodes"] })
    }

    /// The refusal of a setting's value.
    pub fn unsupported(&self, key: &str) -> Fault {
        match self.config.get(key) {
            Some(value) => Fault::new(
                format!("the `{key}` {:.80} is unsupported", value.to_string()),
                USE_ONNX,
            ),
            None => format!("it has no `{key}`").into(),
        }
    }

    /// A setting, unless it is missing or null.
    pub fn optional<T>(&self, key: &str, read: fn(&'a Value) -> Option<T>) -> Imported<Option<T>> {
        match &self.config[key] {
            Value::Null => Ok(None),
            _ => self.required(key, read).map(Some),
        }
    }

    pub fn required<T>(&self, key: &str, read: fn(&'a Value) -> Option<T>) -> Imported<T> {
        read(&self.config[key]).ok_or_else(|| self.unsupported(key))
    }

    /// A switch that is on by default.
    pub fn is_on(&self, key: &str) -> Imported<bool> {
        Ok(self.optional(key, Value::as_bool)?.unwrap_or(true))
    }

    /// The type in which it computes: a name, or a policy that has one.
    pub fn element_type(&self) -> Imported<Option<ElementType>> {
        let name =
            self.optional("dtype", |dtype| dtype.as_str().or(dtype["config"]["name"].as_str()))?;
        match name {
            None => Ok(None),
            Some("float32") => Ok(Some(ElementType::F32)),
            Some("float64") => Ok(Some(ElementType::F64)),
            Some(other) => Err(Fault::new(
                format!("it computes in {other}"),
                "save the model with the dtype float32 or float64",
            )),
        }
    }

    /// Refuses an `axis` other than that of the features.
    pub fn check_axis(&self) -> Imported<()> {
        let axis = self.optional("axis", |axis| match axis.as_array().map(Vec::as_slice) {
            Some([only]) => only.as_i64(),
            _ => axis.as_i64(),
        })?;
        if matches!(axis, None | Some(-1 | 1)) { Ok(()) } else { Err(self.unsupported("axis")) }
    }
}

/// A positive whole number.
pub(super) fn length(value: &Value) -> Option<usize> {
    usize::try_from(value.as_u64()?).ok().filter(|&length| length > 0)
}
