//! Drives the kernels through the steps of a task, and reads back what is left of it.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Interval, Stop};

use super::driver::{Bindings, Buffer, MOST_DISPATCHES, Pending};
use super::layout::Layout;
use super::task::{MOST_AXES, MOST_ROOTS, Task};
use super::{Dispatch, Gpu, Kernel, MOST_FUSED_NEURONS, Params, word};
use crate::Network;

/// One submission should take this long: far below any watchdog, and far above its own overhead.
const SUBMISSION: Duration = Duration::from_millis(20);

/// The most bytes for the boxes of one step, and the most boxes on the stack.
const MOST_BYTES: usize = 120 << 20;
const MOST_CAPACITY: usize = 1 << 18;

/// A task ends early once this many boxes wait for the CPU.
const MOST_RETURNED: u32 = 1024;

/// As in `frontier.wgsl`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Aim {
    Planes,
    Refute,
    Measure,
}

#[derive(Clone, Copy)]
enum Stage {
    Take,
    Fetch,
    Open,
    Tighten,
    Finish,
    Whole,
}

const TOP: usize = 0;
const RETURNED: usize = 1;
const TAKEN: usize = 2;
const BOUNDED: usize = 3;
const CANDIDATES: usize = 4;
const CLOSED: usize = 5;
const HALVED: usize = 6;
const TILES: usize = 7;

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

/// A task that is on the device.
struct Loaded {
    bindings: Bindings,
    params: Params,
    record: usize,
    /// The number of its roots, unless no box is judged.
    roots: Option<u32>,
}

impl Loaded {
    /// Some drivers drop work without a word, and zeros would read as a proof. So every box must be
    /// accounted for: each one made was taken or waits, and each one taken met its fate.
    fn balance(&self, counters: &[u32]) -> Result<(), String> {
        let sum = |at: &[usize]| at.iter().fold(0u32, |sum, &at| sum.wrapping_add(counters[at]));
        let is_whole = |roots: u32| {
            roots.wrapping_add(sum(&[HALVED, HALVED])) == sum(&[BOUNDED, TOP])
                && counters[BOUNDED] == sum(&[CLOSED, HALVED, RETURNED])
        };
        if self.roots.is_none_or(is_whole) {
            Ok(())
        } else {
            Err("it dropped some work".to_owned())
        }
    }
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

    fn load(
        &mut self,
        task: &Task,
        roots: &[(f32, Vec<Interval>)],
        aim: Aim,
        floor: f32,
    ) -> Result<Loaded, String> {
        let (axes, goals, context, layout) =
            (task.axes.len(), task.goals.len(), &self.gpu.context, &self.layout);
        assert!(task.obstacle().is_none() && axes <= self.room[0] && goals <= self.room[1]);
        assert!(roots.len() <= self.most_roots());
        let ((words, offsets), [network, counters, boxes, states, scratch]) =
            (task.encode(layout, roots), &self.buffers);
        let question = context.buffer(words.len())?;
        let mut zeros = vec![0; totals_at(layout) + 8 * roots.len()];
        zeros[TOP] = roots.len() as u32;
        let whole = [0.0, 1.0].map(word).repeat(axes);
        let stack: Vec<u32> =
            (0..roots.len()).flat_map(|root| [&[word(root as f64)], &whole[..]].concat()).collect();
        for (buffer, words) in [(&question, &words), (counters, &zeros), (boxes, &stack)] {
            context.write(buffer, words);
            self.bytes += 4 * words.len() as u64;
        }
        // The sums over the axes, and a hundredth for the rounding of the sizes themselves.
        let error = 1.01 * (layout.error + (3 * axes + 8) as f64 * f64::from(f32::EPSILON));
        #[rustfmt::skip]
        let params = [
            0, 0, 0, 0, layout.neuron_count(), layout.layer_count(), layout.neurons_at, word(error) as usize,
            aim as usize, axes, goals, offsets.goals, offsets.program, offsets.roots, self.capacity, floor.to_bits() as usize,
            work_at(layout), work_size(layout), self.capacity * (1 + 2 * self.room[0]), slot_size(self.room), self.teams, 2,
        ];
        let bindings = context.bind([network, &question, counters, boxes, states, scratch]);
        let roots = (aim != Aim::Planes).then_some(roots.len() as u32);
        Ok(Loaded {
            bindings,
            roots,
            params: params.map(|value| value as u32),
            record: 1 + 2 * axes,
        })
    }

    /// Submits steps until the task has to end, each while the one before still runs. Returns the counters.
    fn run(
        &mut self,
        loaded: &Loaded,
        roots: usize,
        budget: &Budget,
        pause: Instant,
    ) -> Result<Vec<u32>, Interrupt> {
        let submissions = self.script(loaded, 1).len().div_ceil(MOST_DISPATCHES);
        let (mut pace, aim) = (self.pace, SUBMISSION.as_secs_f64() * submissions as f64);
        let submit = |this: &Self, pace: usize, top: usize| {
            let width = pace.min(this.slots).min(16 * top.max(1));
            this.submit_steps(loaded, width, (pace / width).clamp(1, 16), budget)
        };
        let (mut current, mut top) = (Some(submit(self, pace, roots)?), roots);
        let (mut goes_on, mut bounded, mut since) = (Instant::now() < pause, 0, Instant::now());
        loop {
            let next = goes_on.then(|| submit(self, pace, top)).transpose()?;
            let pending = std::mem::replace(&mut current, next).expect("one is always in flight");
            let counters = self.gpu.context.wait(pending)?;
            loaded.balance(&counters)?;
            self.bytes += 4 * counters.len() as u64;
            let rate = f64::from(counters[BOUNDED] - bounded) / since.elapsed().as_secs_f64();
            if counters[BOUNDED] > bounded {
                pace = ((rate * aim) as usize).clamp(pace.div_ceil(2), 2 * pace);
                self.pace = pace;
            }
            if current.is_none() {
                self.count(&counters);
                return Ok(counters);
            }
            (top, bounded, since) = (counters[TOP] as usize, counters[BOUNDED], Instant::now());
            let needs_cpu = counters[CANDIDATES] > 0 || counters[RETURNED] > MOST_RETURNED;
            goes_on = top > 0 && counters[TAKEN] > 0 && !needs_cpu && since < pause;
        }
    }

    /// A step of many dispatches goes in several submissions, and the budget is checked between them.
    fn submit_steps(
        &self,
        loaded: &Loaded,
        width: usize,
        steps: usize,
        budget: &Budget,
    ) -> Result<Pending, Interrupt> {
        let (context, script) = (&self.gpu.context, self.script(loaded, width));
        let kernel = (self.gpu.pipeline(self.kernel)?, &loaded.bindings);
        let repeats = if script.len() <= MOST_DISPATCHES { steps } else { 1 };
        let (reads, mut last) = ([(&self.buffers[1], 0..totals_at(&self.layout))], None);
        for dispatches in script.chunks(MOST_DISPATCHES) {
            budget.check().map_err(Interrupt::Stopped)?;
            let pending = context.submit(kernel, (dispatches, repeats), &reads)?;
            last.replace(pending).map(|earlier| context.wait(earlier)).transpose()?;
        }
        Ok(last.expect("a step has dispatches"))
    }

    /// The dispatches of one step.
    fn script(&self, loaded: &Loaded, width: usize) -> Vec<Dispatch> {
        let dispatch = |stage: Stage, layer: usize, tile: usize, teams: usize| {
            let mut params = loaded.params;
            params[..4].copy_from_slice(&[stage as usize, layer, tile, width].map(|n| n as u32));
            (params, [if matches!(stage, Stage::Take) { 1 } else { width as u32 }, teams as u32])
        };
        let mut script = vec![dispatch(Stage::Take, 0, 0, 1), dispatch(Stage::Fetch, 0, 0, 1)];
        if self.kernel == Kernel::Fused {
            script.push(dispatch(Stage::Whole, 1, 0, 1));
            return script;
        }
        let Layout { starts, words, .. } = &self.layout;
        for layer in 1..starts.len() {
            script.push(dispatch(Stage::Open, layer, 0, 1));
            let rows = match starts.get(layer + 1) {
                Some(_) if words[2 * layer + 1] == 0 => 0,
                Some(end) => end - starts[layer],
                None => self.room[1],
            };
            let firsts = (0..rows.div_ceil(4)).step_by(self.teams);
            script.extend(firsts.map(|tile| dispatch(Stage::Tighten, layer, tile, self.teams)));
        }
        script.push(dispatch(Stage::Finish, 1, 0, 1));
        script
    }

    fn read(
        &mut self,
        loaded: &Loaded,
        buffer: usize,
        words: Range<usize>,
    ) -> Result<Vec<u32>, String> {
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let (context, length) = (&self.gpu.context, words.len());
        let kernel = (self.gpu.pipeline(self.kernel)?, &loaded.bindings);
        // The counters come last, to show that the copy was made.
        let reads = [(&self.buffers[buffer], words), (&self.buffers[1], 0..TILES)];
        let mut read = context.wait(context.submit(kernel, (&[], 0), &reads)?)?;
        loaded.balance(&read[length..])?;
        read.truncate(length);
        self.bytes += 4 * length as u64;
        Ok(read)
    }

    /// Adds up a finished task. A tile multiplies 8 rows, and the intervals 3.
    fn count(&mut self, counters: &[u32]) {
        let products = &self.layout.products_up_to;
        let all = products[products.len() - 1];
        let tiles = counters[TILES..].iter().zip(products.iter().chain([&all]));
        let substituted: f64 =
            tiles.map(|(&tiles, &products)| f64::from(tiles) * products as f64).sum();
        self.operations += 16.0 * substituted + 6.0 * f64::from(counters[BOUNDED]) * all as f64;
        self.boxes += u64::from(counters[BOUNDED]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_dispatch_is_never_taken_for_a_proof() {
        let Some(gpu) = nnprove_testing::with_adapter(Gpu::open(|_| true)) else { return };
        let (network, task) = super::super::probe::example();
        for kernel in [Kernel::Fused, Kernel::Staged] {
            let own = (Layout::of(&network).unwrap(), kernel);
            let mut search = BoxSearch::with_kernel(gpu.clone(), own, [2, 1], 1 << 20).unwrap();
            // The first round drops nothing, and leaves its planes behind for the others.
            for round in 0.. {
                let loaded =
                    search.load(&task, &[(0.0, task.region.clone())], Aim::Refute, 0.0).unwrap();
                let mut script = search.script(&loaded, 1);
                if round > script.len() {
                    break;
                }
                let dropped = round.checked_sub(1).map(|position| script.remove(position).0);
                let own = (gpu.pipeline(kernel).unwrap(), &loaded.bindings);
                let pending =
                    gpu.context.submit(own, (&script, 1), &[(&search.buffers[1], 0..TILES)]);
                let counters = gpu.context.wait(pending.unwrap()).unwrap();
                // Without a step the box still waits, and without tightening it is only bounded worse.
                let is_harmless = dropped.is_none_or(|own| {
                    own[0] == Stage::Take as u32 || own[0] == Stage::Tighten as u32 && own[1] == 1
                });
                assert_eq!(
                    loaded.balance(&counters).is_ok(),
                    is_harmless,
                    "{kernel:?} {dropped:?}"
                );
                assert!(loaded.balance(&[0; TILES]).is_err());
            }
        }
    }
}
