//! Decides when a run gets a GPU.

use std::path::Path;
use std::sync::{Arc, LazyLock};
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

/// The GPU, if the run should use one by now. Under `Auto` it opens on a thread of its own, and until
/// then the run goes on without.
pub fn join(budget: &Budget) -> Option<Arc<Gpu>> {
    let device = &budget.device;
    let is_due = || {
        device.started.elapsed() > START_UP
            && budget.deadline.is_none_or(|end| end > Instant::now() + 2 * START_UP)
    };
    let gpu: Arc<Gpu> = match device.choice {
        DeviceChoice::Gpu => demand(device).ok()?,
        DeviceChoice::Auto if is_due() && may_have_hardware() => {
            if device.claim() {
                // A run may end long before a slow driver has started, and need not wait for it.
                let own = device.clone();
                _ = std::thread::Builder::new()
                    .spawn(move || drop(own.opened(|| open_hardware(&own))));
            }
            device.is_open().then(|| demand(device).ok())??
        }
        _ => return None,
    };
    gpu.context.check().unwrap_or_else(|fault| device.dismiss(&fault));
    (!device.is_dismissed()).then_some(gpu)
}

/// Loading a software driver only to pass it over would cost a tenth of a second.
fn may_have_hardware() -> bool {
    static HAS_NODE: LazyLock<bool> = LazyLock::new(|| {
        ["/dev/dri", "/dev/nvidiactl", "/dev/dxg"].iter().any(|node| Path::new(node).exists())
    });
    !cfg!(target_os = "linux") || *HAS_NODE
}

fn open_hardware(device: &Device) -> Result<Arc<Gpu>, String> {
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
