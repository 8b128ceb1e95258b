//! Neuron splitting: tighten every neuron once on the whole box, then branch on neurons.
//!
//! Each subproblem is one disjunct under some splits. Its slopes and the multipliers of its splits
//! and atoms are tuned in batches, starting from its parent's. If that search does not end soon,
//! the neurons are tightened again with tuned slopes, and it starts afresh on what is still open.
//!
//! It accepts every bounded case and suits those with many free inputs. For piecewise-linear
//! networks it is complete, since a leaf with nothing left to split goes to an LP, and then to exact
//! arithmetic if that can afford it. It splits smooth neurons and the factors of products too.

mod branch;
mod leaf;
mod level;
mod narrow;
mod proof;
mod root;
mod settle;
mod subproblem;
mod tighten;

use std::collections::BTreeSet;

use nnprove_check::Step;
use nnprove_core::{OpenPart, Reason, Stop};

use self::branch::Brancher;
use self::level::LEVELS;
pub(crate) use self::level::{LAST_LEVEL, is_coarse};
use self::root::Root;
use self::subproblem::Subproblem;
use crate::driver::{self, Halt};
use crate::frontier::{Frontier, OpenBranch, OpenCase};
use crate::hunt::{FEW_CASES, Hunter};
use crate::portfolio::Strategy;
use crate::run::{Meter, Run};

pub(crate) struct NeuronSearch<'a> {
    run: &'a Run<'a>,
    meter: Meter,
    /// The cases that are not being searched, the next one last. It stays here while it is tightened.
    waiting: Vec<OpenCase>,
    /// Allocated when the first case is entered.
    root: Option<Root<'a>>,
    level: usize,
    /// The work at which the next level's turn comes, if it could help.
    next_level_due: Option<u64>,
    frontier: Vec<Subproblem>,
    /// Disjuncts with a leaf that this level could not settle.
    stuck: Vec<(u32, Reason)>,
}

/// Each of these disjuncts once, without splits.
fn wholes(disjuncts: impl Iterator<Item = u32>) -> Vec<OpenBranch> {
    disjuncts.collect::<BTreeSet<_>>().into_iter().map(OpenBranch::whole).collect()
}

impl<'a> NeuronSearch<'a> {
    pub fn new(run: &'a Run<'a>, cases: &[usize], saved: &Frontier) -> Self {
        let all =
            || cases.iter().rev().map(|&case| OpenCase { case, ..OpenCase::default() }).collect();
        let (waiting, meter) = (saved.cases.clone().unwrap_or_else(all), Meter::default());
        Self {
            run,
            meter,
            waiting,
            root: None,
            level: 0,
            next_level_due: None,
            frontier: Vec::new(),
            stuck: Vec::new(),
        }
    }

    /// Tightens the last waiting case at its level, and moves what stays open to the frontier.
    /// Unless the root `is_entered`, it first tries intervals and the attack.
    fn start(&mut self, is_entered: bool) -> Result<(), Halt> {
        let (run, others) = (self.run, self.waiting.len() - 1);
        let root = self.root.get_or_insert_with(|| Root::new(run));
        let open = &mut self.waiting[others];
        let case = &run.problem.cases()[open.case];
        if open.branches.is_empty() {
            open.branches = (0..case.disjuncts.len() as u32).map(OpenBranch::whole).collect();
        }
        if std::mem::replace(&mut open.layout, run.network.layout()) != open.layout {
            open.branches = wholes(open.branches.iter().map(|branch| branch.disjunct));
        }
        let mut branches = open.branches.clone();
        if !is_entered {
            (root.case, root.node) = (open.case, run.proof.name());
            run.proof.record(root.node, || Step::Enter { case: open.case });
            if root.ranges.propagate(&case.region, |_, _| {}).is_ok() {
                branches.retain(|branch| !root.refutes(run, branch.disjunct));
            }
            self.meter.add(run, run.network.cost() as u64 / 10, 1, 0.0);
            if !branches.is_empty() && run.attacks && run.problem.cases().len() <= FEW_CASES {
                Hunter::new(run, 0).run_attack(root.case);
            }
            if run.findings.suffice_after(0) {
                return Err(Halt::Satisfied);
            }
        }
        (self.level, self.next_level_due) = (open.level.clamp(level::first(run), LAST_LEVEL), None);
        if !branches.is_empty() {
            let (level, before) = (LEVELS[self.level], self.meter.work());
            root.plan.smooth = level.smooth();
            root.plan_for(run, &branches);
            let tightened = tighten::tighten(run, &self.meter, root, level)?;
            let now = self.meter.work();
            let next = LEVELS.get(self.level + 1).filter(|_| tightened.can_improve);
            self.next_level_due = next.map(|next| {
                let skipped = if next.is_coarse { 0 } else { tightened.skipped * root.plan.work() };
                let pass = (now - before) as f64 / level.passes() + skipped as f64;
                now + (next.share * pass * next.passes()) as u64
            });
            if let Err(function) = tightened.domain {
                let reason = Reason::Domain(function.name().to_owned());
                self.stuck
                    .extend(branches.drain(..).map(|branch| (branch.disjunct, reason.clone())));
            }
            branches.retain(|branch| !root.refutes(run, branch.disjunct));
            root.plan_for(run, &branches);
            if root.plan.bytes() > run.budget.memory / run.budget.threads {
                return Err(Halt::Stopped(Stop::Memory));
            }
        }
        self.frontier = branches.iter().map(|branch| root.subproblem(run, branch)).collect();
        self.waiting.pop();
        let here = self.frontier.iter().map(|open| open.share).sum::<f64>()
            + self.stuck.len() as f64 * root.disjunct_share(run);
        self.meter.set_proved_share(1.0 - here - others as f64 / run.problem.cases().len() as f64);
        Ok(())
    }

    /// Gives up the current tree, and starts on its open disjuncts at the next level.
    fn raise_level(&mut self, case: usize) -> Result<(), Halt> {
        let open = self
            .frontier
            .drain(..)
            .map(|open| open.disjunct)
            .chain(self.stuck.drain(..).map(|stuck| stuck.0));
        let branches = wholes(open);
        self.waiting.push(OpenCase { case, level: self.level + 1, layout: 0, branches });
        self.start(true)
    }

    /// Leaves the stuck disjuncts open, unless intervals refute them.
    fn give_up(&mut self, case: usize) {
        let (run, region) = (self.run, &self.run.problem.cases()[case].region);
        for (disjunct, reason) in self.stuck.drain(..) {
            if !run.intervals_refute(case, disjunct) {
                self.meter.leave_part_open(reason, case, disjunct, region);
            }
        }
    }

    fn search(&mut self, limit: u64) -> Result<(), Halt> {
        let run = self.run;
        loop {
            let is_open = !self.frontier.is_empty() || !self.stuck.is_empty();
            if !is_open && self.waiting.is_empty() {
                return Ok(());
            }
            run.budget.check().map_err(Halt::Stopped)?;
            if self.meter.work() >= limit {
                return Err(Halt::Paused);
            }
            let Some(root) = self.root.as_ref().filter(|_| is_open) else {
                self.start(false)?;
                continue;
            };
            let has_branched = !self.frontier.iter().all(Subproblem::is_root);
            if self.next_level_due.is_some_and(|due| {
                self.frontier.is_empty() || has_branched && self.meter.work() > due
            }) {
                self.raise_level(root.case)?;
            } else if self.frontier.is_empty() {
                self.give_up(root.case);
            } else {
                self.meter.pause_at(self.next_level_due.map_or(limit, |due| due.min(limit)));
                let new_worker = |thread| Brancher::new(run, &self.meter, root, thread);
                let finished =
                    driver::run(std::mem::take(&mut self.frontier), run.budget, new_worker);
                self.stuck.extend(finished.workers.into_iter().flat_map(|worker| worker.stuck));
                self.frontier = finished.frontier;
                finished.halt.filter(|&halt| halt != Halt::Paused).map_or(Ok(()), Err)?;
            }
        }
    }
}

impl Strategy for NeuronSearch<'_> {
    fn advance(&mut self) -> Option<Halt> {
        self.search(self.meter.limit()).err()
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn worst_part(&self) -> Option<OpenPart> {
        let worst = self.frontier.iter().min_by(|a, b| a.bound.total_cmp(&b.bound));
        let (case, disjunct, bound) = match (worst, &self.root) {
            (Some(worst), Some(root)) => (root.case, worst.disjunct, worst.bound),
            _ => {
                let next = self.waiting.last()?;
                (
                    next.case,
                    next.branches.first().map_or(0, |branch| branch.disjunct),
                    f64::NEG_INFINITY,
                )
            }
        };
        let (region, among) = (
            self.run.problem.cases()[case].region.clone(),
            self.frontier.len() + self.waiting.len(),
        );
        Some(OpenPart { case, disjunct: disjunct as usize, region, bound, among })
    }

    fn save(&self, frontier: &mut Frontier) {
        let mut cases = self.waiting.clone();
        if let Some(root) = &self.root {
            // A branch forgets its choices, so all those of one disjunct would overlap.
            let disjuncts = &self.run.problem.cases()[root.case].disjuncts;
            let open = self.frontier.iter().map(|open| open.disjunct);
            let chosen = open.filter(|&open| !disjuncts[open as usize].choices.is_empty());
            let afresh: BTreeSet<_> =
                chosen.chain(self.stuck.iter().map(|stuck| stuck.0)).collect();
            let kept = self.frontier.iter().filter(|open| !afresh.contains(&open.disjunct));
            let kept = kept.map(|open| root.branch(self.run, open));
            let branches: Vec<_> =
                kept.chain(afresh.iter().copied().map(OpenBranch::whole)).collect();
            let (case, level, layout) = (root.case, self.level, self.run.network.layout());
            cases.extend((!branches.is_empty()).then_some(OpenCase {
                case,
                level,
                layout,
                branches,
            }));
        }
        frontier.cases = Some(cases);
    }
}
