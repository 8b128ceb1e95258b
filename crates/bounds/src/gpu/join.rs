//! Decides when a run gets a GPU.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Device, DeviceChoice};

use super::Gpu;

/// About what opening a device and compiling the kernels takes. A GPU joins a run that has lasted
/// this long, if the run has twice as long left.
const START_UP: Duration = Duration::from_millis(500);

/// Opens any adapter, or gives the one that is open.
pub fn demand(device: &Device) -> Result<Arc<Gpu>, String> {
    device.opened(|| Gpu::open(|_| true))
}

/// The GPU, if the run should use one by now. The first caller that is due opens it, and until then
/// the others go on without.
pub fn join(budget: &Budget) -> Option<Arc<Gpu>> {
    let device = &budget.device;
    let is_due = || {
        device.started.elapsed() > START_UP
            && budget.deadline.is_none_or(|end| end > Instant::now() + 2 * START_UP)
            && device.claim()
    };
    let gpu: Arc<Gpu> = match device.choice {
        DeviceChoice::Cpu => return None,
        DeviceChoice::Gpu => demand(device).ok()?,
        DeviceChoice::Auto if !device.is_settled() && !is_due() => return None,
        DeviceChoice::Auto => device.opened(|| open_hardware(device)).ok()?,
    };
    gpu.context.check().unwrap_or_else(|fault| device.dismiss(&fault));
    (!device.is_dismissed()).then_some(gpu)
}

fn open_hardware(device: &Device) -> Result<Arc<Gpu>, String> {
    // Loading a software driver only to pass it over would cost a tenth of a second.
    let nodes = ["/dev/dri", "/dev/nvidiactl", "/dev/dxg"];
    if cfg!(target_os = "linux") && !nodes.iter().any(|node| Path::new(node).exists()) {
        return Err(String::new());
    }
    let is_there = std::cell::Cell::new(false);
    let opened = Gpu::open(|adapter| {
        is_there.set(!adapter.is_software);
        is_there.get()
    });
    opened.inspect_err(|fault| {
        if is_there.get() {
            device.warn(format!("{fault}; the CPU works alone"));
        }
    })
}
