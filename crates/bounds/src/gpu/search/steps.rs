//! Drives the kernels through the steps of a task, and accounts for every box.

use std::ops::Range;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Interval};

use super::{BoxSearch, Interrupt, slot_size, totals_at, work_at, work_size};
use crate::gpu::driver::{Bindings, MOST_DISPATCHES, Pending};
use crate::gpu::layout::Layout;
use crate::gpu::{Dispatch, Kernel, Params, Task, word};

/// One submission should take this long: far below any watchdog, and far above its own overhead.
const SUBMISSION: Duration = Duration::from_millis(20);

/// A task ends early once this many boxes wait for the CPU.
const MOST_RETURNED: u32 = 1024;

/// As in `frontier.wgsl`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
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

pub(super) const TOP: usize = 0;
pub(super) const RETURNED: usize = 1;
const TAKEN: usize = 2;
const BOUNDED: usize = 3;
const CANDIDATES: usize = 4;
const CLOSED: usize = 5;
const HALVED: usize = 6;
pub(super) const TILES: usize = 7;

/// A task that is on the device.
pub(super) struct Loaded {
    bindings: Bindings,
    params: Params,
    pub record: usize,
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
    pub(super) fn load(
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
    pub(super) fn run(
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
    pub(super) fn submit_steps(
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

    pub(super) fn read(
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
    pub(super) fn count(&mut self, counters: &[u32]) {
        let products = &self.layout.products_up_to;
        let all = products[products.len() - 1];
        let tiles = counters[TILES..].iter().zip(products.iter().chain([&all]));
        let substituted: f64 =
            tiles.map(|(&tiles, &products)| f64::from(tiles) * products as f64).sum();
        self.operations += 16.0 * substituted + 6.0 * f64::from(counters[BOUNDED]) * all as f64;
        self.boxes += u64::from(counters[BOUNDED]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{Gpu, probe};

    #[test]
    fn a_dropped_dispatch_is_never_taken_for_a_proof() {
        let Some(gpu) = nnprove_testing::with_adapter(Gpu::open(|_| true)) else { return };
        let (network, task) = probe::example();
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
