//! Neuron splitting: tighten every neuron once on the whole box, then branch on neurons.
//!
//! Each subproblem is one disjunct under some splits. Its slopes and the multipliers of its splits
//! and atoms are tuned in batches, starting from its parent's. If that search does not end soon,
//! the neurons are tightened again with tuned slopes, and it starts afresh on what is still open.
//!
//! It accepts every bounded case and suits those with many free inputs. For piecewise-linear
//! networks it is complete up to rounding error, since a leaf with nothing left to split goes to
//! an LP. It splits smooth neurons too, but no products.

mod branch;
mod leaf;
mod subproblem;
mod tighten;

use std::collections::BTreeSet;

use nnprove_bounds::{IntervalBounds, Plan};
use nnprove_core::{Case, Reason, Stop};

use self::branch::Brancher;
use self::subproblem::Subproblem;
use crate::driver::{self, Halt};
use crate::hunt::Hunter;
use crate::portfolio::Strategy;
use crate::run::{Meter, Run};

/// The gradient steps with which each neuron is tightened, at each level of effort.
const LEVELS: [usize; 3] = [0, 10, 40];

pub(crate) struct NeuronSearch<'a> {
    run: &'a Run<'a>,
    meter: Meter,
    /// The cases that have not been started, the next one last.
    waiting: Vec<usize>,
    root: Option<Root<'a>>,
    frontier: Vec<Subproblem>,
    /// Disjuncts with a leaf that this level could not settle.
    stuck: Vec<(u32, Reason)>,
}

/// One case, and what holds on its whole box.
struct Root<'a> {
    case: usize,
    ranges: IntervalBounds<'a>,
    /// From the open disjuncts' atoms down.
    plan: Plan,
    /// The next level of tightening, and the work at which its turn comes.
    next_level: Option<(usize, u64)>,
}

impl<'a> NeuronSearch<'a> {
    pub fn new(run: &'a Run<'a>, cases: &[usize]) -> Self {
        let waiting = cases.iter().rev().copied().collect();
        Self {
            run,
            meter: Meter::default(),
            waiting,
            root: None,
            frontier: Vec::new(),
            stuck: Vec::new(),
        }
    }

    fn case(&self, case: usize) -> &'a Case {
        &self.run.problem.cases()[case]
    }

    /// Starts on a case with intervals, and unless they settle it, with the attack and level 0.
    fn enter(&mut self, case: usize) -> Result<(), Halt> {
        let network = self.run.network;
        let (mut ranges, plan) = match self.root.take() {
            Some(earlier) => (earlier.ranges, earlier.plan),
            None => (IntervalBounds::new(network), Plan::new(network)),
        };
        let is_defined = ranges.propagate(&self.case(case).region, |_, _| {}).is_ok();
        self.meter.add(self.run, network.cost() as u64 / 10, 1, 0.0);
        self.root = Some(Root { case, ranges, plan, next_level: None });
        let open =
            self.undecided((0..self.case(case).disjuncts.len() as u32).collect(), is_defined);
        if !open.is_empty() && self.run.attacks && self.run.problem.cases().len() <= 8 {
            Hunter::new(self.run, 0).run_attack(case);
        }
        if self.run.findings.suffice_after(0) {
            return Err(Halt::Satisfied);
        }
        self.restart(open, 0)
    }

    /// Those of `open` that the root's ranges do not refute. The meter counts all others as proved.
    fn undecided(&self, mut open: BTreeSet<u32>, is_defined: bool) -> BTreeSet<u32> {
        let (root, problem) = (self.root.as_ref().expect("a case was entered"), self.run.problem);
        let disjuncts = &self.case(root.case).disjuncts;
        let mut may_hold = |atom| root.ranges.range(self.run.network.objective(atom)).lower <= 0.0;
        open.retain(|&disjunct| !is_defined || disjuncts[disjunct as usize].holds(&mut may_hold));
        let unproved = self.waiting.len() as f64 + open.len() as f64 / disjuncts.len() as f64;
        self.meter.set_proved_share(1.0 - unproved / problem.cases().len() as f64);
        open
    }

    /// Tightens the root at a level, and puts the disjuncts that stay open on the frontier.
    fn restart(&mut self, open: BTreeSet<u32>, level: usize) -> Result<(), Halt> {
        (self.frontier, self.stuck) = (Vec::new(), Vec::new());
        if open.is_empty() {
            return Ok(());
        }
        let (run, before) = (self.run, self.meter.work());
        let root = self.root.as_mut().expect("a case was entered");
        let case = &run.problem.cases()[root.case];
        root.plan_for(run, &open);
        let tightened =
            tighten::tighten(run, &self.meter, &mut root.ranges, &root.plan, LEVELS[level])?;
        let (spent, now) = (self.meter.work() - before, self.meter.work());
        root.next_level = LEVELS.get(level + 1).filter(|_| tightened.can_improve).map(|&steps| {
            // The search gets a share of what the next level would cost, before that is tried.
            let cost = spent * (2 * steps as u64 + 3) / (2 * LEVELS[level] as u64 + 3);
            (
                level + 1,
                now + (cost as f64
                    * if level == 0 {
                        nnprove_core::tune!("Q0", 0.3)
                    } else {
                        nnprove_core::tune!("Q1", 1.0)
                    }) as u64,
            )
        });
        if let Err(function) = tightened.domain {
            self.stuck =
                open.iter().map(|&d| (d, Reason::Domain(function.name().to_owned()))).collect();
            return Ok(());
        }
        let open = self.undecided(open, true);
        let root = self.root.as_mut().expect("a case was entered");
        root.plan_for(run, &open);
        if root.plan.bytes() > run.budget.memory / run.budget.threads {
            return Err(Halt::Stopped(Stop::Memory));
        }
        let share = 1.0 / (case.disjuncts.len() * run.problem.cases().len()) as f64;
        self.frontier =
            open.iter().map(|&d| Subproblem::root(d, &case.disjuncts[d as usize], share)).collect();
        Ok(())
    }

    fn search(&mut self, limit: u64) -> Result<(), Halt> {
        loop {
            let next_level = self.root.as_ref().and_then(|root| root.next_level);
            let is_open = !self.frontier.is_empty() || !self.stuck.is_empty();
            self.run.budget.check().map_err(Halt::Stopped)?;
            match (next_level, &self.root) {
                _ if !is_open && self.waiting.is_empty() => return Ok(()),
                _ if self.meter.work() >= limit => return Err(Halt::Paused),
                (Some((level, due)), _)
                    if is_open
                        && (self.frontier.is_empty()
                            || self.meter.work() > due
                                && !self.frontier.iter().all(Subproblem::is_root)) =>
                {
                    let open = self
                        .frontier
                        .iter()
                        .map(|open| open.disjunct)
                        .chain(self.stuck.iter().map(|s| s.0));
                    self.restart(open.collect(), level)?;
                }
                (_, Some(root)) if !self.frontier.is_empty() => {
                    self.meter.pause_at(next_level.map_or(limit, |next| next.1.min(limit)));
                    let new_worker = |thread| Brancher::new(self.run, &self.meter, root, thread);
                    let finished = driver::run(
                        std::mem::take(&mut self.frontier),
                        self.run.budget,
                        new_worker,
                    );
                    self.stuck.extend(finished.workers.into_iter().flat_map(|worker| worker.stuck));
                    self.frontier = finished.frontier;
                    finished.halt.filter(|&halt| halt != Halt::Paused).map_or(Ok(()), Err)?;
                }
                (_, Some(root)) if is_open => {
                    let unsettled = self
                        .stuck
                        .drain(..)
                        .find(|stuck| !self.run.intervals_refute(root.case, stuck.0));
                    unsettled.into_iter().for_each(|(_, reason)| self.meter.leave_open(reason));
                }
                _ => {
                    let case = self.waiting.pop().expect("the first arm saw one");
                    self.enter(case)?;
                }
            }
        }
    }
}

impl Root<'_> {
    fn plan_for(&mut self, run: &Run, open: &BTreeSet<u32>) {
        let (mut seeds, disjuncts) = (Vec::new(), &run.problem.cases()[self.case].disjuncts);
        for &disjunct in open {
            disjuncts[disjunct as usize]
                .for_each_atom(&mut |atom| seeds.extend(run.network.objective(atom).neurons()));
        }
        self.plan.build(seeds.into_iter(), Some(&self.ranges));
    }
}

impl Strategy for NeuronSearch<'_> {
    // After any halt but a pause, a case may be half entered, and the search is not resumed.
    fn advance(&mut self) -> Option<Halt> {
        self.search(self.meter.limit()).err()
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn bound(&self) -> Option<f64> {
        self.frontier.iter().map(|open| open.bound).reduce(f64::min)
    }
}
