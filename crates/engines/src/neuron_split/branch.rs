//! One thread of the search: bounds a batch of subproblems, and closes or splits each.

use std::ops::ControlFlow;

use nnprove_bounds::{BATCH, Candidate, Dual, Schedule, Smooth};
use nnprove_check::Step;
use nnprove_core::Reason;

use super::leaf::LeafSolver;
use super::narrow::{self, narrow};
use super::root::Root;
use super::settle::settle;
use super::subproblem::Subproblem;
use crate::driver::{Halt, Worker};
use crate::exact::Settled;
use crate::hunt::{Hunter, snap};
use crate::run::{Meter, Run};

const FROM_SCRATCH: Schedule = Schedule { steps: 40, rates: [0.5, 0.02], stops_above_zero: true };
const FROM_PARENT: Schedule = Schedule { steps: 8, rates: [0.4, 0.06], stops_above_zero: true };

/// How many splits of each subproblem are tried with one backward pass on each half.
const CANDIDATES: usize = 5;

/// After this many stalls, splitting smooth neurons further is of no use.
const MOST_STALLS: u8 = 8;

pub(super) struct Brancher<'a> {
    run: &'a Run<'a>,
    meter: &'a Meter,
    root: &'a Root<'a>,
    dual: Dual,
    leaves: LeafSolver,
    hunter: Hunter<'a>,
    point: Vec<f64>,
    pass_work: u64,
    pub stuck: Vec<(u32, Reason)>,
}

impl<'a> Brancher<'a> {
    pub fn new(run: &'a Run<'a>, meter: &'a Meter, root: &'a Root<'a>, thread: usize) -> Self {
        let point =
            run.problem.cases()[root.case].region.iter().map(|side| side.middle()).collect();
        let (dual, leaves, hunter) =
            (Dual::default(), LeafSolver::default(), Hunter::new(run, thread));
        Self {
            run,
            meter,
            root,
            dual,
            leaves,
            hunter,
            point,
            pass_work: root.plan.work(),
            stuck: Vec::new(),
        }
    }

    /// Tunes and certifies the batch, and saves the parameters of those that stay open.
    /// Returns their lanes, and the number of passes.
    fn bound(&mut self, batch: &mut [Subproblem]) -> (Vec<usize>, u64) {
        let (plan, dual) = (&self.root.plan, &mut self.dual);
        dual.reset(plan, true);
        for (lane, subproblem) in batch.iter().enumerate() {
            subproblem.load(self.run, plan, dual, lane);
        }
        let schedule =
            if batch.iter().any(Subproblem::is_root) { FROM_SCRATCH } else { FROM_PARENT };
        let passes = dual.tune(plan, batch.len(), schedule, || self.run.budget.check().is_ok());
        let (bounds, mut open) = (dual.certify(plan), Vec::new());
        for (lane, subproblem) in batch.iter_mut().enumerate() {
            if bounds[lane] > 0.0 {
                self.run.proof.close_lane(subproblem, (plan, dual, lane), bounds[lane]);
                continue;
            }
            if plan.smooth == Smooth::Fixed
                && subproblem.is_root()
                && dual.loses_most_to_fixed(plan, lane)
            {
                subproblem.stalls = MOST_STALLS;
            } else if bounds[lane] > subproblem.bound + 1e-4 * bounds[lane].abs() {
                subproblem.stalls = 0;
            }
            if subproblem.bound.is_finite() {
                subproblem.pace.observe((bounds[lane] - subproblem.bound).max(0.0));
            }
            subproblem.bound = subproblem.bound.max(bounds[lane]);
            dual.store(plan, lane, &mut subproblem.slopes, &mut subproblem.splits);
            subproblem
                .atoms
                .iter_mut()
                .zip(dual.weights(lane))
                .for_each(|(atom, weight)| atom.1 = weight);
            open.push(lane);
        }
        (open, passes + 2)
    }

    /// Sets `point` from a value for each of the plan's leaves.
    fn set_point(point: &mut [f64], root: &Root, values: impl Iterator<Item = f64>) {
        for ((_, input), value) in root.plan.leaves().zip(values) {
            input.into_iter().for_each(|input| point[input] = value);
        }
    }

    /// Adds the children of an open subproblem, or gives up on it. Returns false if the LP closes it.
    fn divide(
        &mut self,
        mut parent: Subproblem,
        candidate: Option<Candidate>,
        children: &mut Vec<Subproblem>,
    ) -> bool {
        let (case, disjunct) = (self.root.case, parent.disjunct);
        match self.run.settled(case, disjunct, self.meter.work()) {
            Settled::Refuted => return false,
            Settled::Violated(point) if self.root.plan.has_products() => {
                self.stuck.push((disjunct, Reason::Tie(point.clone())));
                return true;
            }
            _ => {}
        }
        if let Some(choice) = parent.choices.pop() {
            parent.share /= choice.len() as f64;
            let (proof, first) = (&self.run.proof, children.len());
            children.extend(
                choice
                    .iter()
                    .map(|branch| Subproblem { node: proof.name(), ..parent.clone() }.and(branch)),
            );
            proof.record(parent.node, || Step::Branch {
                children: children[first..].iter().map(|own| own.node).collect(),
            });
            return true;
        }
        if parent.bound == f64::NEG_INFINITY {
            return self.give_up(&parent, Reason::Overflow);
        }
        let has_stalled = parent.stalls >= MOST_STALLS;
        if self.root.plan.smooth == Smooth::Fixed
            && (has_stalled || candidate.is_none_or(|own| !own.is_promising))
        {
            self.stuck.push((disjunct, Reason::Loose));
            return true;
        }
        let candidate = candidate.filter(|_| !has_stalled);
        if candidate.is_none_or(|candidate| !candidate.is_promising) {
            if self.leaves.refutes(self.run, &self.root.plan, &mut self.dual, &parent) {
                return false;
            }
            Self::set_point(&mut self.point, self.root, self.leaves.point.iter().copied());
            self.hunter.suggest(case, disjunct, &self.point, parent.bound);
            self.hunter.replay(case, disjunct, &self.point, 0.0);
            if candidate.is_none() {
                let Run { problem, findings, budget, .. } = self.run;
                let whole = &problem.cases()[case];
                findings.replay(problem, whole, &self.point, budget);
                // The LP meets a piece that is one point only up to rounding.
                if parent.splits.iter().any(|split| split.range[0] == split.range[1]) {
                    for bits in [24, 8] {
                        findings.replay(problem, whole, &snap(&self.point, whole, bits), budget);
                    }
                }
            }
        }
        match candidate {
            Some(candidate) => {
                if self.root.plan.has_pieces(&candidate.halves[0]) {
                    parent.stalls = 0;
                }
                parent.share /= candidate.pieces().count() as f64;
                let first = children.len();
                children.extend(candidate.pieces().map(|piece| parent.clone().confined(piece)));
                self.run.proof.split(
                    parent.node,
                    &self.root.plan,
                    &candidate,
                    &mut children[first..],
                );
            }
            None if has_stalled
                || self.root.plan.has_products()
                || !self.leaves.was_conclusive() =>
            {
                return self.give_up(&parent, Reason::Loose);
            }
            None => return self.give_up(&parent, Reason::Tie(self.point.clone())),
        }
        true
    }

    /// Returns false if exact arithmetic closes the leaf after all.
    fn give_up(&mut self, leaf: &Subproblem, reason: Reason) -> bool {
        let reason = settle(self.run, self.meter, self.root, leaf, reason);
        reason.map(|reason| self.stuck.push((leaf.disjunct, reason))).is_some()
    }
}

impl Worker for Brancher<'_> {
    type Subproblem = Subproblem;

    fn batch_size(&self) -> usize {
        BATCH
    }

    fn expand(
        &mut self,
        batch: &mut Vec<Subproblem>,
        children: &mut Vec<Subproblem>,
    ) -> ControlFlow<Halt> {
        let count = batch.len() as u64;
        let (open, mut passes) = self.bound(batch);
        let mut chosen = [None; BATCH];
        let is_due = |lane: &usize| batch[*lane].pace.calls_for_narrowing(batch[*lane].bound);
        let due: Vec<_> = open.iter().copied().filter(is_due).collect();
        let loosest = self.dual.loosest(&self.root.plan, &due, narrow::NEURONS);
        if let Some(&worst) =
            open.iter().min_by(|&&a, &&b| batch[a].bound.total_cmp(&batch[b].bound))
        {
            Self::set_point(&mut self.point, self.root, self.dual.corner(worst));
            self.hunter.suggest(
                self.root.case,
                batch[worst].disjunct,
                &self.point,
                batch[worst].bound,
            );
        }
        let to_split: Vec<_> =
            open.iter().copied().filter(|&lane| loosest[lane].is_empty()).collect();
        if !to_split.is_empty() {
            chosen = self.dual.choose_splits(&self.root.plan, &to_split, CANDIDATES);
            passes += 2 * CANDIDATES as u64;
        }
        let mut proved = 0.0;
        for (lane, mut subproblem) in batch.drain(..).enumerate().rev() {
            let share = subproblem.share;
            if !loosest[lane].is_empty() {
                passes += narrow(
                    self.run,
                    (&self.root.plan, &mut self.dual),
                    &mut subproblem,
                    &loosest[lane],
                );
                children.push(subproblem);
            } else if !open.contains(&lane) || !self.divide(subproblem, chosen[lane], children) {
                proved += share;
            }
        }
        let work = (passes + self.leaves.take_passes()) * self.pass_work;
        let pauses = self.meter.add(self.run, work, count, proved);
        if self.hunter.after_work(work, !open.is_empty()) {
            return ControlFlow::Break(Halt::Satisfied);
        }
        if pauses { ControlFlow::Break(Halt::Paused) } else { ControlFlow::Continue(()) }
    }
}
