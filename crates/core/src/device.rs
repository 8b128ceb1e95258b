//! Which processor a run may use, and what it did on a GPU.

use std::any::Any;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

/// What the user asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// A real GPU joins a run that lasts.
    #[default]
    Auto,
    /// No GPU.
    Cpu,
    /// Any adapter, from the start.
    Gpu,
}

/// What one run did on a GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceUse {
    /// The adapter, if it did any work.
    pub adapter: Option<String>,
    /// The boxes that it bounded.
    pub boxes: u64,
    /// The batched products that it took.
    pub products: u64,
    /// Why it did less than was asked.
    pub warnings: Vec<String>,
}

impl DeviceUse {
    /// Adds what another run did.
    pub fn add(&mut self, other: &Self) {
        self.adapter = self.adapter.take().or_else(|| other.adapter.clone());
        (self.boxes, self.products) = (self.boxes + other.boxes, self.products + other.products);
        let fresh: Vec<_> =
            other.warnings.iter().filter(|own| !self.warnings.contains(own)).cloned().collect();
        self.warnings.extend(fresh);
    }
}

/// The one attempt to open a device. This crate does not know the device's type.
#[derive(Debug, Default)]
struct Slot {
    is_claimed: AtomicBool,
    opened: OnceLock<Result<Arc<dyn Any + Send + Sync>, String>>,
}

/// A handle on the device of a run. Its clones share the device and the record of its use.
#[derive(Clone, Debug)]
pub struct Device {
    /// What the user asked for.
    pub choice: DeviceChoice,
    /// When the run began.
    pub started: Instant,
    slot: Arc<Slot>,
    /// With whether the run has given up on the device.
    record: Arc<Mutex<(DeviceUse, bool)>>,
}

impl Default for Device {
    fn default() -> Self {
        Self::new(DeviceChoice::default())
    }
}

impl Device {
    /// Nothing is opened yet.
    pub fn new(choice: DeviceChoice) -> Self {
        Self { choice, started: Instant::now(), slot: Arc::default(), record: Arc::default() }
    }

    /// The same device for another run.
    pub fn for_run(&self, started: Instant) -> Self {
        Self { started, record: Arc::default(), ..self.clone() }
    }

    /// True for the first caller alone, which is then to open the device.
    pub fn claim(&self) -> bool {
        !self.slot.is_claimed.swap(true, Relaxed)
    }

    /// Whether it is open by now.
    pub fn is_open(&self) -> bool {
        self.slot.opened.get().is_some_and(Result::is_ok)
    }

    /// The result of the one attempt, which `open` makes if none was made.
    pub fn opened<T: Any + Send + Sync>(
        &self,
        open: impl FnOnce() -> Result<Arc<T>, String>,
    ) -> Result<Arc<T>, String> {
        let opened = self.slot.opened.get_or_init(|| Ok(open()?)).clone()?;
        Ok(opened.downcast().expect("there is one type of device"))
    }

    fn record(&self) -> MutexGuard<'_, (DeviceUse, bool)> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Counts work that an adapter has finished.
    pub fn count(&self, adapter: &str, boxes: u64, products: u64) {
        self.record().0.add(&DeviceUse {
            adapter: Some(adapter.to_owned()),
            boxes,
            products,
            warnings: Vec::new(),
        });
    }

    /// Adds a warning, once.
    pub fn warn(&self, warning: String) {
        self.record().0.add(&DeviceUse { warnings: vec![warning], ..DeviceUse::default() });
    }

    /// Tells a user who asked for a GPU why it gets no boxes.
    pub fn explain(&self, obstacle: &str) {
        if self.choice == DeviceChoice::Gpu {
            self.warn(format!("the CPU bounds the boxes, and not the GPU: {obstacle}; --device cpu saves starting it"));
        }
    }

    /// Goes on without the device, which has failed.
    pub fn dismiss(&self, fault: &str) {
        if !std::mem::replace(&mut self.record().1, true) {
            self.warn(format!("the GPU failed ({fault}), and the CPU took over its work"));
        }
    }

    /// Whether the run goes on without it.
    pub fn is_dismissed(&self) -> bool {
        self.record().1
    }

    /// What the run has done on it so far.
    pub fn used(&self) -> DeviceUse {
        self.record().0.clone()
    }
}
