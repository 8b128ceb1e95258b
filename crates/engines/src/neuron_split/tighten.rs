//! Tightens the neurons of a box layer by layer, each with slopes of its own, on all threads.

use std::ops::ControlFlow;

use nnprove_bounds::{BATCH, Dual, Element, IntervalBounds, NeuronRange, Plan, Schedule, Smooth};
use nnprove_check::{Step, TreeNode};
use nnprove_core::{Activation, Interval, Stop};

use super::level::Level;
use super::root::Root;
use crate::driver::{self, Halt, Subproblem, Worker};
use crate::run::{Meter, Run};

pub(super) struct Tightened {
    /// A function that may leave its domain.
    pub domain: Result<(), Activation>,
    /// Whether some bound went through a relaxation, so that tuning could improve it.
    pub can_improve: bool,
    /// The batches that a coarse level left out or cut short.
    pub skipped: u64,
}

/// Tightens the undecided neurons that the root's plan reaches, with the effort of `level`.
pub(super) fn tighten<'a>(
    run: &Run<'a>,
    meter: &Meter,
    Root { node, ranges, plan: needed, .. }: &mut Root<'a>,
    level: Level,
) -> Result<Tightened, Halt> {
    let (mut tightened, mut has_changed) =
        (Tightened { domain: Ok(()), can_improve: level.is_coarse, skipped: 0 }, false);
    for layer in 1..run.network.depth() {
        if has_changed {
            ranges.open_layer(layer);
            run.proof.record(*node, || Step::Refresh);
        }
        let mut neurons = ranges.undecided(layer);
        neurons.retain(|&neuron| needed.contains(neuron) || !ranges.is_in_domain(neuron));
        let (mut smooth, mut steps) = (level.smooth(), level.steps);
        if level.is_coarse && (run.network.is_smooth(layer) || run.network.is_factor(layer)) {
            tightened.skipped += neurons.len().div_ceil(BATCH / 2) as u64;
            (smooth, steps) = (Smooth::Ranges, 0);
            if run.network.is_smooth(layer) {
                neurons.retain(|&neuron| !ranges.is_in_domain(neuron));
            }
        }
        let new_worker = |_| {
            let (mut plan, dual) = (Plan::new(run.network), Dual::default());
            plan.smooth = smooth;
            Tightener {
                run,
                meter,
                node: *node,
                ranges,
                plan,
                dual,
                steps,
                found: Vec::new(),
                met_relaxations: false,
            }
        };
        if !neurons.is_empty() {
            let finished = driver::run(neurons.chunks(BATCH / 2).collect(), run.budget, new_worker);
            finished.halt.map_or(Ok(()), Err)?;
            tightened.can_improve |= finished.workers.iter().any(|worker| worker.met_relaxations);
            let found: Vec<_> =
                finished.workers.into_iter().flat_map(|worker| worker.found).collect();
            has_changed |= !found.is_empty();
            found.into_iter().for_each(|range| ranges.narrow(range));
        }
        run.proof.narrow(*node, ranges, layer);
        tightened.domain = tightened.domain.and(ranges.close_layer(layer));
        ranges.fit_lines(layer);
    }
    Ok(tightened)
}

impl Subproblem for &[Element] {
    fn priority(&self) -> f64 {
        0.0
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }
}

struct Tightener<'r, 'a> {
    run: &'r Run<'a>,
    meter: &'r Meter,
    node: TreeNode,
    ranges: &'r IntervalBounds<'a>,
    plan: Plan,
    dual: Dual,
    steps: usize,
    found: Vec<NeuronRange>,
    met_relaxations: bool,
}

impl<'r> Worker for Tightener<'r, '_> {
    type Subproblem = &'r [Element];

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(
        &mut self,
        batch: &mut Vec<&'r [Element]>,
        _: &mut Vec<&'r [Element]>,
    ) -> ControlFlow<Halt> {
        let Self { run, plan, dual, steps, .. } = self;
        for neurons in batch.drain(..) {
            plan.build(neurons.iter().copied(), Some(self.ranges));
            if plan.bytes() > run.budget.memory / run.budget.threads {
                return ControlFlow::Break(Halt::Stopped(Stop::Memory));
            }
            self.met_relaxations |= plan.relaxed_count() > 0;
            if *steps > 0 && plan.relaxed_count() == 0 {
                continue;
            }
            dual.reset(plan, *steps > 0);
            for (position, &neuron) in neurons.iter().enumerate() {
                dual.aim_at_argument(plan, 2 * position, neuron, 1.0);
                dual.aim_at_argument(plan, 2 * position + 1, neuron, -1.0);
            }
            let schedule = Schedule { steps: *steps, rates: [0.5, 0.08], stops_above_zero: false };
            let passes = if *steps > 0 {
                dual.tune(plan, 2 * neurons.len(), schedule, || run.budget.check().is_ok())
            } else {
                0
            };
            let bounds = dual.certify(plan);
            if *steps > 0 {
                run.proof.tighten(self.node, (plan, dual), neurons, &bounds);
            }
            let ranges = bounds
                .as_chunks()
                .0
                .iter()
                .map(|&[lower, negated_upper]| Interval::new(lower, -negated_upper));
            self.found.extend(
                neurons.iter().zip(ranges).map(|(&neuron, range)| NeuronRange { neuron, range }),
            );
            self.meter.add(run, (passes + 3) * plan.work(), 0, 0.0);
        }
        ControlFlow::Continue(())
    }
}
