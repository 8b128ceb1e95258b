//! The proof steps of neuron splitting.

use nnprove_bounds::{Candidate, Dual, Element, IntervalBounds, Plan, Split};
use nnprove_check::{Derivation, Goal, Linear, Relaxed, Slopes, Step, TreeNode, TunedEnd};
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
        if self.is_recorded() {
            let products = ranges.products(layer).flat_map(|own| self.tangent(own, true));
            let neurons: Vec<_> = ranges.relaxations(layer).map(relaxed).chain(products).collect();
            if !neurons.is_empty() {
                self.record(node, || Step::Narrow { neurons });
            }
        }
    }

    /// A sum with all the slopes of a lane.
    fn derivation(&self, (plan, dual, lane): (&Plan, &Dual, usize)) -> Derivation {
        let neurons =
            dual.neuron_slopes(plan, lane).map(|(own, slopes)| (self.number(own), slopes));
        let factors =
            dual.factor_slopes(plan, lane).flat_map(|(own, both)| (self.number(own)..).zip(both));
        // An undecided ReLU's slope above is the one that its node has.
        let has_chords = plan.has_only_relus();
        let short = |(neuron, own @ [below, above]): (u32, [f64; 2])| {
            let is_chord = has_chords && 0.0 < above && above < 1.0;
            match own {
                [0.0, 0.0] => (neuron, Slopes::Flat),
                _ if is_chord && below == 0.0 => (neuron, Slopes::ZeroAndChord),
                _ if is_chord && below == 1.0 => (neuron, Slopes::OneAndChord),
                _ => (neuron, Slopes::Given(own)),
            }
        };
        Derivation { slopes: neurons.chain(factors).map(short).collect(), ..Derivation::default() }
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
        if self.is_recorded() && !plan.has_only_relus() {
            return lanes.for_each(|lane| {
                let TunedEnd { neuron, is_upper, value, .. } = end(lane);
                let goal = Goal::End { neuron, is_upper, value };
                self.record(node, || Step::Derive {
                    goal,
                    from: self.derivation((plan, dual, lane)),
                });
            });
        }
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
        if !plan.has_only_relus() {
            let ends = splits
                .iter()
                .map(weighed)
                .map(|(neuron, weight)| (neuron, weight.into()))
                .collect();
            let from = Derivation { atoms, ends, ..self.derivation((plan, dual, lane)) };
            return Step::Derive { goal: Goal::Cut { id, claim }, from };
        }
        Step::Lagrangian {
            id,
            atoms,
            below: dual.slopes(lane).collect(),
            ends: splits.iter().map(weighed).collect(),
            claim,
        }
    }

    /// Records the end of `split` that a lane has shown with a probe of this `size`. An odd lane
    /// shows the upper end.
    pub(super) fn probe(
        &self,
        subproblem: &Subproblem,
        own @ (plan, dual, lane): (&Plan, &Dual, usize),
        split: &Split,
        size: f64,
    ) {
        self.record(subproblem.node, || {
            let atoms = subproblem.atoms.iter().zip(dual.weights(lane));
            let atoms = atoms.map(|(atom, weight)| (atom.0, weight / size)).collect();
            let weighed = |split: &Split| {
                (self.number(plan.neuron(split)), f64::from(dual.multiplier(lane, split)) / size)
            };
            let ends = subproblem.splits.iter().map(weighed).filter(|end| end.1 != 0.0).collect();
            let (neuron, value) = (self.number(plan.neuron(split)), split.range[lane % 2].into());
            let goal = Goal::End { neuron, is_upper: lane % 2 == 1, value };
            Step::Derive { goal, from: Derivation { atoms, ends, ..self.derivation(own) } }
        });
    }

    /// Gives ReLUs the lines of their probed ranges, which later steps then need not repeat.
    pub(super) fn move_lines(&self, node: TreeNode, plan: &Plan, narrowed: &[Split]) {
        let relaxed = |split: &Split| {
            let (range, slopes) = (plan.range_of(split), plan.lines_of(split).map(|own| own.slope));
            Relaxed {
                neuron: self.number(plan.neuron(split)),
                range,
                slopes: Slopes::of(slopes, range),
            }
        };
        if self.is_recorded() && !narrowed.is_empty() && plan.has_only_relus() {
            self.record(node, || Step::Narrow { neurons: narrowed.iter().map(relaxed).collect() });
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

    /// Names the `pieces` of a split, which are in the candidate's order.
    pub(super) fn split(
        &self,
        node: TreeNode,
        plan: &Plan,
        candidate: &Candidate,
        pieces: &mut [Subproblem],
    ) {
        if !self.is_recorded() {
            return;
        }
        pieces.iter_mut().for_each(|piece| piece.node = self.name());
        let (lower, children) =
            (&candidate.halves[0], [2, 1].map(|back| pieces[pieces.len() - back].node));
        let (neuron, at) = (self.number(plan.neuron(lower)), lower.range[1].into());
        let cut = |node, is_tie_upper, children| {
            self.record(node, || Step::SplitStep { neuron, at, is_tie_upper, children })
        };
        if candidate.middle.is_some() {
            let rest = self.name();
            cut(node, true, [children[0], rest]);
            cut(rest, false, [pieces[0].node, children[1]]);
        } else if plan.is_step(lower) {
            cut(node, plan.is_tie_upper(lower), children);
        } else {
            self.record(node, || Step::SplitNeuron { neuron, at, children });
        }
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
