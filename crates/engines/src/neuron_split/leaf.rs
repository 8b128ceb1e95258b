//! Settles a subproblem by an LP over the inputs, with one cut for each atom and each split.
//!
//! Where every neuron is split the cuts are exact, so the LP refutes it or shows a violation.

use nnprove_bounds::{BATCH, Dual, Plan, Split};
use nnprove_check::{Linear, Step};
use nnprove_core::{AtomId, Interval, Relation};
use nnprove_lp::{Minimax, safe};

use super::proof::over_inputs;
use super::subproblem::Subproblem;
use crate::run::Run;

/// A larger tableau is not attempted.
const MOST_CELLS: usize = 1 << 22;

#[derive(Clone, Copy)]
enum Constraint {
    Atom(AtomId),
    /// The position of a split, and the sign of the multiplier that weighs one of its ends.
    End(usize, f32),
}

#[derive(Default)]
pub(super) struct LeafSolver {
    lp: Minimax,
    cuts: Vec<f64>,
    softness: Vec<f64>,
    /// If a proof is recorded: the step that derives each cut.
    steps: Vec<Step>,
    multipliers: Vec<(usize, f64)>,
    /// The LP's point, over the plan's leaves.
    pub point: Vec<f64>,
    passes: u64,
    was_conclusive: bool,
}

impl LeafSolver {
    /// The number of passes through the plan since the last call.
    pub fn take_passes(&mut self) -> u64 {
        std::mem::take(&mut self.passes)
    }

    /// Whether the last LP had all its rows and was solved, so that its point is the best there is.
    pub fn was_conclusive(&self) -> bool {
        self.was_conclusive
    }

    pub fn refutes(
        &mut self,
        run: &Run,
        plan: &Plan,
        dual: &mut Dual,
        subproblem: &Subproblem,
    ) -> bool {
        let region: Vec<Interval> = plan.leaves().map(|leaf| leaf.0).collect();
        let mut constraints: Vec<_> =
            subproblem.atoms.iter().map(|atom| Constraint::Atom(atom.0)).collect();
        for (position, split) in subproblem.splits.iter().enumerate() {
            let ends = split.range.iter().zip([-1.0, 1.0]).filter(|(end, _)| end.is_finite());
            constraints.extend(ends.map(|(_, sign)| Constraint::End(position, sign)));
        }
        let most_rows = MOST_CELLS / (region.len() + 1);
        self.was_conclusive = constraints.len() <= most_rows;
        constraints.truncate(most_rows);
        self.cuts.clear();
        self.softness.clear();
        self.steps.clear();
        constraints
            .chunks(BATCH)
            .for_each(|batch| self.add_cuts(run, plan, dual, subproblem, batch));

        let cuts = self.cuts.chunks_exact(region.len() + 1);
        let has_steps = subproblem.splits.iter().any(|split| plan.is_step(split));
        let typical = if has_steps { usize::MAX } else { subproblem.atoms.len() };
        self.lp.reset(&region, cuts.clone().take(typical));
        cuts.zip(&self.softness).for_each(|(cut, &softness)| self.lp.add(cut, softness));
        if !self.lp.pivot_while(|| run.budget.check().is_ok()) {
            self.was_conclusive = false;
            self.point = region.iter().map(|side| side.middle()).collect();
            return false;
        }
        self.lp.solve(&mut self.point, &mut self.multipliers);
        let mut sum = vec![0.0; region.len() + 1];
        let width = sum.len();
        let parts = self
            .multipliers
            .iter()
            .map(|&(cut, weight)| (weight, &self.cuts[cut * width..][..width]));
        safe::combine(parts, &region, &mut sum);
        let least = safe::minimum(&sum, &region);
        if least > 0.0 && run.proof.is_recorded() {
            let (node, id) = (subproblem.node, self.steps.len());
            self.multipliers
                .iter()
                .for_each(|part| run.proof.record(node, || self.steps[part.0].clone()));
            let cuts = self.multipliers.iter().map(|&(cut, weight)| (cut as u64, weight)).collect();
            // Half of it pays for the leaves that are no inputs.
            let claim = Linear { constant: 0.5 * least, terms: Vec::new() };
            run.proof.record(node, || Step::Combine { id: id as u64, cuts, claim });
            run.proof.close(node, subproblem.disjunct, &[id]);
        }
        least > 0.0
    }

    fn add_cuts(
        &mut self,
        run: &Run,
        plan: &Plan,
        dual: &mut Dual,
        subproblem: &Subproblem,
        batch: &[Constraint],
    ) {
        let mut splits: Vec<_> =
            subproblem.splits.iter().map(|&split| Split { multiplier: 0.0, ..split }).collect();
        dual.reset(plan, true);
        for (lane, &constraint) in batch.iter().enumerate() {
            match constraint {
                Constraint::Atom(atom) => {
                    dual.add_objective(plan, lane, run.network.objective(atom), 1.0)
                }
                Constraint::End(position, sign) => splits[position].multiplier = sign,
            }
            dual.load(plan, lane, &subproblem.slopes, &splits);
            splits.iter_mut().for_each(|split| split.multiplier = 0.0);
        }
        let bounds = dual.certify(plan);
        for (lane, constraint) in
            batch.iter().enumerate().filter(|(lane, _)| bounds[*lane].is_finite())
        {
            let slopes = self.cuts.len() + 1..;
            dual.append_cut(plan, lane, &mut self.cuts);
            if run.proof.is_recorded() {
                let atoms = if let Constraint::Atom(atom) = *constraint {
                    vec![(atom, 1.0)]
                } else {
                    Vec::new()
                };
                let (id, claim) =
                    (self.steps.len() as u64, over_inputs(plan, &self.cuts[slopes.start - 1..]));
                self.steps.push(run.proof.lagrangian(
                    id,
                    (plan, dual, lane),
                    atoms,
                    &splits,
                    claim,
                ));
            }
            // The point should keep away from the jumps, even where the atoms are a constant tie.
            let is_soft = match *constraint {
                Constraint::Atom(atom) => {
                    let mut moves = plan.leaves().zip(&self.cuts[slopes]);
                    run.problem.formula().atom(atom).relation != Relation::HalfOfEquality
                        && (!splits.iter().any(|split| plan.is_step(split))
                            || moves.any(|((side, _), slope)| slope * side.width() != 0.0))
                }
                Constraint::End(at, _) => {
                    plan.is_step(&splits[at]) && splits[at].range[0] < splits[at].range[1]
                }
            };
            self.softness.push(f64::from(is_soft));
        }
        self.passes += 4;
    }
}
