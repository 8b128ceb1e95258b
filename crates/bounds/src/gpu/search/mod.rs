//! The tasks that a device can do on boxes, and what is left of each.

mod steps;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use nnprove_core::{Budget, Interval, Stop};

use self::steps::{Aim, RETURNED, TILES, TOP};
use super::driver::Buffer;
use super::layout::Layout;
use super::task::{MOST_AXES, MOST_ROOTS, Task};
use super::{Gpu, Kernel, MOST_FUSED_NEURONS};
use crate::Network;

/// The most bytes for the boxes of one step, and the most boxes on the stack.
const MOST_BYTES: usize = 120 << 20;
const MOST_CAPACITY: usize = 1 << 18;

/// Why a task came to nothing. Its roots are as open as they were.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interrupt {
    /// The budget ran out.
    Stopped(Stop),
    /// The device failed, as this says.
    Fault(String),
}

impl From<String> for Interrupt {
    fn from(fault: String) -> Self {
        Self::Fault(fault)
    }
}

/// A box within a root.
#[derive(Clone, Debug)]
pub struct Part {
    /// The root's position in the task.
    pub root: usize,
    /// One for each axis.
    pub sides: Vec<Interval>,
    /// Its share of the root.
    pub share: f64,
}

/// All that is left of the roots where the condition may hold.
#[derive(Debug)]
pub struct Refuted {
    /// Boxes that were still to be bounded.
    pub open: Vec<Part>,
    /// Boxes that hold a violation, or that halving in `f32` does not help.
    pub for_cpu: Vec<Part>,
}

/// What became of one root.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    /// For each of three conditions, at most the share on which it holds.
    pub shares: [f64; 3],
    /// The most undecided mass in one of its parts. `None` if some are still above the floor, for
    /// lack of time or because `f32` is too coarse.
    pub greatest: Option<f32>,
}

/// One network on one device, with room for its tasks.
#[derive(Debug)]
pub struct BoxSearch {
    gpu: Arc<Gpu>,
    layout: Layout,
    kernel: Kernel,
    /// `network`, `counters`, `boxes`, `states` and `scratch`.
    buffers: [Buffer; 5],
    /// The most boxes in one step, the workgroups for each, and the room on the stack.
    slots: usize,
    teams: usize,
    capacity: usize,
    /// The boxes that one step takes, as the last ones found it.
    pace: usize,
    /// The most axes and goals of a task.
    room: [usize; 2],
    /// The boxes bounded so far, their floating-point operations, and the bytes to and from the host.
    pub boxes: u64,
    #[allow(missing_docs, reason = "described above")]
    pub operations: f64,
    #[allow(missing_docs, reason = "described above")]
    pub bytes: u64,
}

impl BoxSearch {
    /// `room` has the most axes and goals of any task. The outer error says why the kernels do not
    /// cover the network, and the inner one is a fault of the device.
    pub fn new(
        gpu: Arc<Gpu>,
        network: &Network,
        room: [usize; 2],
        memory: usize,
    ) -> Result<Result<Self, String>, String> {
        let layout = Layout::of(network)?;
        let kernel = if layout.neuron_count() <= MOST_FUSED_NEURONS {
            Kernel::Fused
        } else {
            Kernel::Staged
        };
        Ok(Self::with_kernel(gpu, (layout, kernel), room, memory))
    }

    pub(super) fn with_kernel(
        gpu: Arc<Gpu>,
        (layout, kernel): (Layout, Kernel),
        room: [usize; 2],
        memory: usize,
    ) -> Result<Self, String> {
        let (neurons, is_software) = (layout.neuron_count(), gpu.adapter.is_software);
        let (slot_bytes, bytes) = (52 * neurons + 4 * slot_size(room), MOST_BYTES.min(memory / 4));
        let (slots, teams) = match (kernel, is_software) {
            (Kernel::Fused, _) => {
                ((bytes / slot_bytes).clamp(1, if is_software { 64 } else { MOST_ROOTS }), 0)
            }
            (_, true) => (2, 4),
            (_, false) => ((bytes / (slot_bytes + 32 * 32 * neurons)).clamp(1, 512), 32),
        };
        // On the host, a box that spills holds every input.
        let capacity = (memory / (1024 + 16 * layout.starts[1])).clamp(8, MOST_CAPACITY);
        let words = [
            layout.words.len(),
            work_at(&layout) + slots * work_size(&layout),
            capacity * (1 + 2 * room[0]) + slots * slot_size(room),
            12 * slots * neurons,
            8 * slots * teams * neurons,
        ];
        let allocate = || {
            gpu.pipeline(kernel)?;
            let [a, b, c, d, e] = words.map(|words| gpu.context.buffer(words));
            Ok([a?, b?, c?, d?, e?])
        };
        allocate().map(|buffers: [Buffer; 5]| {
            gpu.context.write(&buffers[0], &layout.words);
            let (boxes, operations, bytes) = Default::default();
            Self {
                gpu,
                layout,
                kernel,
                buffers,
                slots,
                teams,
                capacity,
                pace: 1,
                room,
                boxes,
                operations,
                bytes,
            }
        })
    }

    /// Its device.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The most roots of one task. The rest of the stack is for their parts.
    pub fn most_roots(&self) -> usize {
        MOST_ROOTS.min(self.capacity / 4)
    }

    /// For each root, unless its values are too large: for each goal and then for its negation, a
    /// function at or below it. That is a constant, and a step for each side from its lower end.
    pub fn planes(
        &mut self,
        task: &Task,
        roots: &[Vec<Interval>],
    ) -> Result<Vec<Option<Vec<Vec<f64>>>>, Interrupt> {
        let (mut all, size, work) = (Vec::new(), slot_size(self.room), work_size(&self.layout));
        for batch in roots.chunks(self.slots.min(self.most_roots())) {
            let batch: Vec<_> = batch.iter().map(|sides| (0.0, sides.clone())).collect();
            let loaded = self.load(task, &batch, Aim::Planes, 0.0)?;
            let pending = self.submit_steps(&loaded, batch.len(), 1, &Budget::default())?;
            let counters = self.gpu.context.wait(pending)?;
            self.count(&counters);
            let (slots_at, work_at) =
                (self.capacity * (1 + 2 * self.room[0]), work_at(&self.layout));
            let slots = self.read(&loaded, 2, slots_at..slots_at + batch.len() * size)?;
            let works = self.read(&loaded, 1, work_at..work_at + batch.len() * work)?;
            all.extend(slots.chunks(size).zip(works.chunks(work)).map(|(slot, work)| {
                let planes =
                    slot[loaded.record..].chunks(3 + task.axes.len()).take(2 * task.goals.len());
                let plane =
                    |words: &[u32]| words[..1].iter().chain(&words[3..]).map(number).collect();
                (work[0] == 0).then(|| planes.map(plane).collect())
            }));
        }
        Ok(all)
    }

    /// Clips, halves and drops boxes where the task's one condition cannot hold, until none is left,
    /// the CPU is needed, the stack is full or it is `pause`.
    pub fn refute(
        &mut self,
        task: &Task,
        roots: &[Vec<Interval>],
        budget: &Budget,
        pause: Instant,
    ) -> Result<Refuted, Interrupt> {
        let weighed: Vec<_> = roots.iter().map(|sides| (0.0, sides.clone())).collect();
        let loaded = self.load(task, &weighed, Aim::Refute, 0.0)?;
        let counters = self.run(&loaded, roots.len(), budget, pause)?;
        let ranges =
            [0..counters[TOP] as usize, self.capacity - counters[RETURNED] as usize..self.capacity];
        let [open, for_cpu] = ranges.map(|Range { start, end }| {
            let records = self.read(&loaded, 2, start * loaded.record..end * loaded.record)?;
            let parts = records.chunks(loaded.record).map(|record| part(record, roots));
            parts
                .collect::<Option<Vec<_>>>()
                .ok_or_else(|| "it returned a box that is none".to_owned())
        });
        Ok(Refuted { open: open?, for_cpu: for_cpu? })
    }

    /// Halves boxes until none has more undecided mass than `floor`, and sums the shares on which
    /// the task's three conditions hold. Those must exclude each other. No box comes back.
    pub fn measure(
        &mut self,
        task: &Task,
        roots: &[(f32, Vec<Interval>)],
        floor: f32,
        (budget, pause): (&Budget, Instant),
    ) -> Result<Vec<Measure>, Interrupt> {
        let loaded = self.load(task, roots, Aim::Measure, floor)?;
        let top = self.run(&loaded, roots.len(), budget, pause)?[TOP] as usize;
        let first = totals_at(&self.layout);
        let totals = self.read(&loaded, 1, first..first + 8 * roots.len())?;
        let mut is_finished = vec![true; roots.len()];
        for record in self.read(&loaded, 2, 0..top * loaded.record)?.chunks(loaded.record) {
            is_finished
                .get_mut(number(&record[0]) as usize)
                .into_iter()
                .for_each(|own| *own = false);
        }
        let measure = |(own, is_finished): (&[u32], bool)| Measure {
            shares: [0, 2, 4].map(|at| {
                let units = u64::from(own[at + 1]) << 32 | u64::from(own[at]);
                (units >> 10) as f64 / (1u64 << 53) as f64
            }),
            greatest: (is_finished && own[7] == 0).then(|| f32::from_bits(own[6])),
        };
        Ok(totals.chunks(8).zip(is_finished).map(measure).collect())
    }
}

fn totals_at(layout: &Layout) -> usize {
    TILES + layout.layer_count() + 1
}

fn work_at(layout: &Layout) -> usize {
    totals_at(layout) + 8 * MOST_ROOTS
}

fn work_size(layout: &Layout) -> usize {
    3 + MOST_AXES
        + layout.starts.windows(2).skip(1).map(|ends| ends[1] - ends[0]).max().unwrap_or(0)
}

/// A slot's box and its planes.
fn slot_size([axes, goals]: [usize; 2]) -> usize {
    1 + 2 * axes + 2 * goals * (3 + axes)
}

fn number(word: &u32) -> f64 {
    f32::from_bits(*word).into()
}

/// Neighbours share a rounded end, and the outer ends are exact. The kernels' slack covers that rounding.
fn part(record: &[u32], roots: &[Vec<Interval>]) -> Option<Part> {
    let root = number(&record[0]) as usize;
    let (mut sides, mut share) = (Vec::new(), 1.0);
    for (whole, ends) in roots.get(root)?.iter().zip(record[1..].chunks(2)) {
        let (first, last) = (number(&ends[0]), number(&ends[1]));
        let at = |t: f64| {
            if t == 1.0 { whole.upper } else { (whole.lower + t * whole.width()).min(whole.upper) }
        };
        (0.0 <= first && first <= last && last <= 1.0).then_some(())?;
        sides.push(Interval::new(at(first), at(last)));
        share *= last - first;
    }
    Some(Part { root, sides, share })
}
