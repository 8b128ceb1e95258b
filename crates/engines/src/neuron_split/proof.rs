//! The proof steps of neuron splitting.

use nnprove_bounds::{Dual, Element, IntervalBounds, Plan, Split};
use nnprove_check::{Linear, Relaxed, Slopes, Step, TreeNode, TunedEnd};
use nnprove_core::{AtomId, Interval};

use super::subproblem::Subproblem;
use crate::proof::Proof;

impl Proof<'_> {
    /// The neurons of a plan whose slopes are tuned, in its order.
    pub(super) fn tuned(&self, plan: &Plan) -> Vec<u32> {
        plan.curved_neurons().map(|neuron| self.number(neuron)).collect()
    }

    /// Records a layer's ranges, and the lines that plans will give it.
    pub(super) fn narrow(&self, node: TreeNode, ranges: &IntervalBounds, layer: usize) {
        let relaxed =
            |(found, lines): (nnprove_bounds::NeuronRange, Option<[nnprove_core::Line; 2]>)| {
                Relaxed {
                    neuron: self.number(found.neuron),
                    range: found.range,
                    slopes: lines.map_or(Slopes::None, |own| {
                        Slopes::of(own.map(|line| line.slope), found.range)
                    }),
                }
            };
        if self.is_recorded() && ranges.relaxations(layer).next().is_some() {
            self.record(node, || Step::Narrow {
                neurons: ranges.relaxations(layer).map(relaxed).collect(),
            });
        }
    }

    /// Records the `bounds` of two lanes for each of `neurons`, which were tuned.
    pub(super) fn tighten(
        &self,
        node: TreeNode,
        (plan, dual): (&Plan, &Dual),
        neurons: &[Element],
        bounds: &[f64],
    ) {
        let end = |lane: usize| {
            let (neuron, is_upper) = (self.number(neurons[lane / 2]), lane % 2 == 1);
            let value = if is_upper { -bounds[lane] } else { bounds[lane] };
            TunedEnd { neuron, is_upper, value, below: dual.slopes(lane).collect() }
        };
        let lanes = (0..2 * neurons.len()).filter(|&lane| bounds[lane].is_finite());
        self.record(node, || Step::Tighten {
            tuned: self.tuned(plan),
            ends: lanes.map(end).collect(),
        });
    }

    /// The cut that a lane of `dual` has just shown for these atoms.
    pub(super) fn lagrangian(
        &self,
        id: u64,
        (plan, dual, lane): (&Plan, &Dual, usize),
        atoms: Vec<(AtomId, f64)>,
        splits: &[Split],
        claim: Linear,
    ) -> Step {
        let weighed =
            |split: &Split| (self.number(plan.neuron(split)), dual.multiplier(lane, split));
        Step::Lagrangian {
            id,
            atoms,
            below: dual.slopes(lane).collect(),
            ends: splits.iter().map(weighed).collect(),
            claim,
        }
    }

    /// Closes a subproblem whose lane has this `bound` above zero.
    pub(super) fn close_lane(
        &self,
        subproblem: &Subproblem,
        own @ (_, dual, lane): (&Plan, &Dual, usize),
        bound: f64,
    ) {
        self.record(subproblem.node, || {
            let atoms =
                subproblem.atoms.iter().map(|atom| atom.0).zip(dual.weights(lane)).collect();
            self.lagrangian(
                0,
                own,
                atoms,
                &subproblem.splits,
                Linear { constant: bound, terms: Vec::new() },
            )
        });
        self.close(subproblem.node, subproblem.disjunct, &[0]);
    }

    /// Names the two `halves` of a ReLU's split.
    pub(super) fn split(
        &self,
        node: TreeNode,
        plan: &Plan,
        splits: [Split; 2],
        halves: &mut [Subproblem],
    ) {
        halves.iter_mut().for_each(|half| half.node = self.name());
        self.record(node, || {
            let lower = usize::from(splits[1].range[0] < splits[0].range[0]);
            let (neuron, at) =
                (self.number(plan.neuron(&splits[0])), splits[lower].range[1].into());
            Step::SplitNeuron { neuron, at, children: [halves[lower].node, halves[1 - lower].node] }
        });
    }
}

/// A cut over a plan's leaves as one over the inputs. The other leaves are as good as constant.
pub(super) fn over_inputs(plan: &Plan, cut: &[f64]) -> Linear {
    let (mut constant, mut terms) = (Interval::point(cut[0]), Vec::new());
    for ((range, input), &coefficient) in plan.leaves().zip(&cut[1..]) {
        match input {
            Some(input) => terms.push((input, coefficient)),
            None => constant = constant + range * Interval::point(coefficient),
        }
    }
    Linear { constant: constant.lower, terms }
}
