//! The configuration and weights in an HDF5 file. Only this module knows the `hdf5-pure` crate.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hdf5_pure::DType;
use nnprove_core::Values;
use nnprove_core::shape::checked_size;

use super::{Fault, Imported, SAVE_AGAIN};

pub(super) struct Archive(hdf5_pure::File);

impl Archive {
    pub fn open(bytes: &[u8]) -> Imported<Self> {
        guarded(|| hdf5_pure::File::from_bytes(bytes.to_vec())).map(Self)
    }

    /// The JSON text that describes the layers.
    pub fn model_config(&self) -> Imported<String> {
        let attributes = guarded(|| self.0.root().attrs())?;
        if let Some(config) = attributes.get("model_config").and_then(|value| value.as_str()) {
            return Ok(config.to_owned());
        }
        let groups = guarded(|| self.0.root().groups())?;
        if attributes.contains_key("layer_names") || groups.iter().any(|name| name == "layers") {
            return Err(Fault::new(
                "it holds only weights, and does not say which layers and activations use them",
                "load them in Keras, and save the whole model with model.save(\"model.h5\")",
            ));
        }
        Err(Fault::new(
            "this HDF5 file is damaged or no Keras model: it has no `model_config`",
            SAVE_AGAIN,
        ))
    }

    /// A layer's weights, which must have these shapes. Like Keras, this goes by their order.
    pub fn weights(&self, layer: &str, shapes: &[Vec<usize>]) -> Imported<Vec<Values>> {
        let group = guarded(|| self.0.group(&format!("model_weights/{layer}")))?;
        let attributes = guarded(|| group.attrs())?;
        let names = attributes.get("weight_names").and_then(|names| names.as_strings());
        let names = names.unwrap_or_default();
        if names.len() != shapes.len() {
            let (needed, found) = (shapes.len(), names.len());
            return Err(format!("its weight tensors number {found}, not {needed}").into());
        }
        let read = |(name, shape): (&String, &Vec<usize>)| {
            let values = guarded(|| group.dataset(name)).and_then(|data| values(&data, shape));
            values.map_err(|fault| Fault { cause: format!("`{name}`: {}", fault.cause), ..fault })
        };
        names.iter().zip(shapes).map(read).collect()
    }
}

fn values(dataset: &hdf5_pure::Dataset, shape: &[usize]) -> Imported<Values> {
    // Checked before the read, which allocates whatever the file states.
    checked_size(shape)?;
    let stated = guarded(|| dataset.shape())?;
    if !stated.iter().copied().eq(shape.iter().map(|&length| length as u64)) {
        return Err(format!("its shape is {stated:?} where {shape:?} is needed").into());
    }
    let values = match guarded(|| dataset.dtype())? {
        DType::F32 => Values::F32(guarded(|| dataset.read_f32())?),
        DType::F64 => Values::F64(guarded(|| dataset.read_f64())?),
        other => {
            let remedy = "save the model with float32 or float64 weights";
            return Err(Fault::new(format!("its type ({other}) is unsupported"), remedy));
        }
    };
    match values.first_non_finite() {
        None => Ok(values),
        Some(index) => Err(Fault::new(
            format!("element {index} is {}", values.get(index)),
            "weights must be finite: check whether training diverged",
        )),
    }
}

/// Calls the library, which follows offsets that a damaged file may have made up.
fn guarded<T>(call: impl FnOnce() -> Result<T, hdf5_pure::Error>) -> Imported<T> {
    let detail = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "its structure is inconsistent".to_owned(),
    };
    Err(format!("the HDF5 file is truncated or damaged: {detail}").into())
}
