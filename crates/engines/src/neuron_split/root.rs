//! One case, and what holds on its whole box.

use std::collections::BTreeSet;

use nnprove_bounds::{IntervalBounds, Plan, Split};
use nnprove_check::{Step, TreeNode};
use nnprove_core::Case;

use super::subproblem::Subproblem;
use crate::frontier::OpenBranch;
use crate::run::Run;

pub(super) struct Root<'a> {
    pub case: usize,
    /// Its name in the proof.
    pub node: TreeNode,
    pub ranges: IntervalBounds<'a>,
    /// From the open disjuncts' atoms down.
    pub plan: Plan,
}

impl<'a> Root<'a> {
    pub fn new(run: &Run<'a>) -> Self {
        Self {
            case: 0,
            node: 0,
            ranges: IntervalBounds::new(run.network),
            plan: Plan::new(run.network),
        }
    }

    fn case<'r>(&self, run: &Run<'r>) -> &'r Case {
        &run.problem.cases()[self.case]
    }

    /// Whether the ranges alone refute a disjunct. Every function must be within its domain.
    pub fn refutes(&self, run: &Run, disjunct: u32) -> bool {
        let mut false_atoms = Vec::new();
        let is_refuted = !self.case(run).disjuncts[disjunct as usize].holds(&mut |atom| {
            let least = self.ranges.range(run.network.objective(atom)).lower;
            let is_false = least > 0.0;
            false_atoms.extend((is_false && run.proof.is_recorded()).then_some((atom, least)));
            !is_false
        });
        if is_refuted {
            run.proof.close_by_intervals(self.node, disjunct, &false_atoms);
        }
        is_refuted
    }

    pub fn plan_for(&mut self, run: &Run, branches: &[OpenBranch]) {
        let mut seeds = Vec::new();
        for disjunct in branches.iter().map(|branch| branch.disjunct).collect::<BTreeSet<_>>() {
            let condition = &self.case(run).disjuncts[disjunct as usize];
            condition
                .for_each_atom(&mut |atom| seeds.extend(run.network.objective(atom).neurons()));
        }
        self.plan.build(seeds.into_iter(), Some(&self.ranges));
    }

    /// The part of the whole problem that one disjunct stands for.
    pub fn disjunct_share(&self, run: &Run) -> f64 {
        1.0 / (self.case(run).disjuncts.len() * run.problem.cases().len()) as f64
    }

    /// A branch on the current plan. Splits that it has no use for are dropped, which only widens it.
    pub fn subproblem(&self, run: &Run, branch: &OpenBranch) -> Subproblem {
        let condition = &self.case(run).disjuncts[branch.disjunct as usize];
        let mut root =
            Subproblem::root(branch.disjunct, condition, branch.share * self.disjunct_share(run));
        root.node = run.proof.name();
        let (disjunct, child) = (branch.disjunct as usize, root.node);
        run.proof.record(self.node, || Step::Focus {
            disjunct,
            tuned: run.proof.tuned(&self.plan),
            child,
        });
        let splits = branch.splits.iter().filter_map(|&(neuron, [lower, upper])| {
            self.plan
                .split(neuron, [lower.unwrap_or(f32::NEG_INFINITY), upper.unwrap_or(f32::INFINITY)])
        });
        splits.fold(root, Subproblem::confined)
    }

    /// A subproblem without its caches, and without the branches that it took in its choices.
    pub fn branch(&self, run: &Run, subproblem: &Subproblem) -> OpenBranch {
        let plain = |split: &Split| {
            (self.plan.name(split), split.range.map(|end| end.is_finite().then_some(end)))
        };
        let (splits, share) = (
            subproblem.splits.iter().map(plain).collect(),
            subproblem.share / self.disjunct_share(run),
        );
        OpenBranch { disjunct: subproblem.disjunct, splits, share }
    }
}
