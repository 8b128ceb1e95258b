//! Whether a run uses a GPU, and what its answer says of that.

use std::str::FromStr;

use nnprove_core::{DeviceChoice, DeviceUse};
use nnprove_engines::{gpu, gpu_obstacle};
use serde_json::{Value, json};

use crate::{Error, Options, Problem, cluster};

/// Where the work is done. The CPU always takes part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// A real GPU joins a run that outlasts the cost of starting it.
    #[default]
    Auto,
    /// The CPU alone.
    Cpu,
    /// Any adapter from the start, a software one too. Without one, the run is refused.
    Gpu,
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu),
            _ => Err(Error::request(
                &format!("`{text}` is no device"),
                "choose `auto`, `cpu` or `gpu`",
            )),
        }
    }
}

impl Options {
    /// Chooses whether a GPU takes part. These options and their clones open it at most once.
    pub fn device(mut self, device: Device) -> Self {
        self.device = nnprove_core::Device::new(match device {
            Device::Auto => DeviceChoice::Auto,
            Device::Cpu => DeviceChoice::Cpu,
            Device::Gpu => DeviceChoice::Gpu,
        });
        self
    }

    /// Refuses `what`, which runs on the CPU alone, if a GPU was asked for.
    pub(crate) fn exclude_gpu(&self, what: &str) -> Result<(), Error> {
        if self.device.choice != DeviceChoice::Gpu {
            return Ok(());
        }
        Err(Error::request(&format!("{what} runs on the CPU alone"), "leave out --device gpu"))
    }

    /// If a GPU was asked for: opens it, and checks that its kernels cover the problem.
    pub(crate) fn prepare_gpu(&self, problem: &Problem) -> Result<(), Error> {
        if self.device.choice != DeviceChoice::Gpu {
            return Ok(());
        }
        if self.cluster.is_some() {
            return Err(cluster::refusal("--device gpu"));
        }
        if let Some(obstacle) = gpu_obstacle(&problem.inner) {
            return Err(Error::inexpressible(
                &format!("the GPU's kernels do not cover the network's {obstacle}"),
                "leave out --device gpu; they cover linear layers, piecewise-linear activations, Sigmoid and Tanh",
            ));
        }
        // One that fails in a long series of runs leaves the rest to the CPU.
        if self.device.is_open() {
            return Ok(());
        }
        gpu::demand(&self.device).map(drop).map_err(|cause| {
            Error::request(
                &format!("--device gpu: {cause}"),
                "install the card's Vulkan, Metal or DirectX 12 driver, or leave out --device gpu",
            )
        })
    }
}

/// The keys of a JSON answer.
pub(crate) fn json(used: &DeviceUse) -> Value {
    json!({ "gpu_adapter": used.adapter, "gpu_boxes": used.boxes, "gpu_products": used.products })
}

/// Adds those keys to an object.
pub(crate) fn with_keys(mut object: Value, used: &DeviceUse) -> Value {
    json(used)
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| object[key] = value.clone());
    object
}

/// What a summary says of the GPU, with a space before it.
#[cfg(feature = "cli")]
pub(crate) fn sentence(used: &DeviceUse) -> String {
    let DeviceUse { adapter, boxes, products, .. } = used;
    let work =
        |name| format!(" The GPU ({name}) bounded {boxes} boxes and took {products} products.");
    adapter.as_ref().map(work).unwrap_or_default()
}
