//! The GPU back end: bounds in `f32` on many boxes at once, with the frontier kept on the device.
//!
//! It accepts networks of linear maps, ReLUs, Sigmoid and Tanh. Its error bounds hold for any order
//! of summation, with or without fusing, in either rounding direction, and with subnormals flushed.
//! A task either completes or changes nothing, so a lost device loses no box. `docs/gpu.md` has the
//! design and the error analysis.

#[cfg_attr(not(feature = "gpu"), path = "absent.rs")]
mod driver;
mod join;
mod layout;
mod probe;
mod products;
mod search;
mod task;

use std::sync::{Arc, OnceLock};

use self::driver::{Context, Pipeline};
pub use self::join::{demand, join};
pub use self::layout::obstacle;
pub(crate) use self::products::{Blocks, Products};
pub use self::search::{BoxSearch, Interrupt, Measure, Part, Refuted};
pub use self::task::{MOST_AXES, Program, Task};

/// A device that `wgpu` can use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adapter {
    /// As its driver has it.
    pub name: String,
    /// Vulkan, Metal or DX12.
    pub interface: String,
    /// Whether it is a program on the CPU.
    pub is_software: bool,
}

/// Every adapter, the most promising first.
pub fn adapters() -> Vec<Adapter> {
    driver::adapters()
}

/// An open adapter that has passed the self-test.
#[derive(Debug)]
pub struct Gpu {
    context: Context,
    adapter: Adapter,
    /// By [`Kernel`], each compiled when it is first needed.
    pipelines: [OnceLock<Result<Pipeline, String>>; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kernel {
    Probe,
    Products,
    Fused,
    Staged,
}

/// The words of `Params` in `common.wgsl`.
type Params = [u32; 22];

/// One dispatch: its parameters, and its workgroups along two axes.
type Dispatch = (Params, [u32; 2]);

/// The fused kernel keeps the coefficients of this many neurons in a workgroup's 16 KiB.
const MOST_FUSED_NEURONS: usize = 352;

impl Gpu {
    /// Opens the first adapter that `suits`, and tests it.
    pub fn open(suits: impl Fn(&Adapter) -> bool) -> Result<Arc<Self>, String> {
        let (context, adapter) = Context::open(&suits)?;
        let gpu = Arc::new(Self { context, adapter, pipelines: Default::default() });
        let name = &gpu.adapter.name;
        probe::run(&gpu)
            .map_err(|fault| format!("the adapter `{name}` failed its self-test: {fault}"))?;
        Ok(gpu)
    }

    /// What it is.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// Ends the device, as a driver's reset would. All further work on it fails.
    pub fn destroy(&self) {
        self.context.destroy();
    }

    fn pipeline(&self, kernel: Kernel) -> Result<&Pipeline, String> {
        let compile = || self.context.compile(&kernel.source());
        self.pipelines[kernel as usize].get_or_init(compile).as_ref().map_err(String::clone)
    }
}

impl Kernel {
    fn source(self) -> String {
        let search = concat!(
            include_str!("shaders/lines.wgsl"),
            include_str!("shaders/bounds.wgsl"),
            include_str!("shaders/shares.wgsl"),
            include_str!("shaders/frontier.wgsl"),
        );
        let own = match self {
            Self::Probe => include_str!("shaders/probe.wgsl").to_owned(),
            Self::Products => include_str!("shaders/products.wgsl").to_owned(),
            Self::Fused => format!(
                "const THREADS: u32 = 64u; const IS_FUSED: bool = true;\n\
                 var<workgroup> coefficients: array<vec4f, {}>;\n{search}",
                2 * MOST_FUSED_NEURONS
            ),
            Self::Staged => format!(
                "const THREADS: u32 = 128u; const IS_FUSED: bool = false;\n{}",
                search.replace("coefficients[", "scratch[")
            ),
        };
        [include_str!("shaders/common.wgsl"), &own].concat()
    }
}

/// A number as a word of the device's tables.
fn word(value: f64) -> u32 {
    (value as f32).to_bits()
}
