//! The attack: batched sampling that favours faces and corners, then projected gradient steps.
//!
//! It accepts every problem and proves nothing. It works in `f32` on the analysis graph, and what
//! it finds counts only once it has been replayed.

mod round;

use std::ops::ControlFlow;

use nnprove_bounds::{Isa, Network, PointNetwork};
use nnprove_check::Sink;
use nnprove_core::{Budget, Outcome, Problem, Reason, Statistics, Stop};

pub(crate) use round::Attack;

use crate::Engine;
use crate::driver::{self, Halt, Subproblem, Worker};
use crate::findings::Findings;

/// How many rounds the attack alone makes on each case when there is no deadline.
const ROUNDS_WITHOUT_DEADLINE: u32 = 1000;

/// Looks for a witness until the deadline. It never answers `unsat`.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttackEngine;

impl Engine for AttackEngine {
    fn name(&self) -> &'static str {
        "attack"
    }

    fn solve(&self, problem: &Problem, budget: &Budget, _: Option<&dyn Sink>) -> Outcome {
        let network = Network::new(problem, Isa::best());
        let findings = Findings::default();
        findings.leave_open(Reason::NoWitnessFound);
        let rounds = if budget.deadline.is_some() { u32::MAX } else { ROUNDS_WITHOUT_DEADLINE };
        let cases: Vec<usize> = (0..problem.cases().len()).collect();
        let stop =
            attack_cases(problem, &PointNetwork::new(&network), &cases, rounds, budget, &findings);
        findings.conclude(stop, Statistics::default())
    }
}

/// Makes up to `rounds` rounds on each of `cases`, on all threads. Returns why it stopped early.
pub(crate) fn attack_cases(
    problem: &Problem,
    weights: &PointNetwork,
    cases: &[usize],
    rounds: u32,
    budget: &Budget,
    findings: &Findings,
) -> Option<Stop> {
    let shares = if cases.is_empty() { 0 } else { budget.threads as u32 };
    let rounds = u64::from(rounds.div_ceil(shares.max(1))) * cases.len() as u64;
    let frontier = (0..shares).map(|share| Turns { next: share.into(), left: rounds }).collect();
    let new_worker = |index: usize| {
        let attack = Attack::new(problem, weights, budget.seed.wrapping_add(index as u64));
        Attacker { problem, cases, attack, budget, findings }
    };
    match driver::run(frontier, budget, new_worker).halt {
        Some(Halt::Stopped(stop)) => Some(stop),
        Some(Halt::Satisfied) | None => None,
    }
}

/// One thread's share of the rounds, which go through the cases in turn.
struct Turns {
    next: u64,
    left: u64,
}

impl Subproblem for Turns {
    fn priority(&self) -> f64 {
        self.next as f64
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }
}

struct Attacker<'a> {
    problem: &'a Problem,
    cases: &'a [usize],
    attack: Attack<'a>,
    budget: &'a Budget,
    findings: &'a Findings,
}

impl Worker for Attacker<'_> {
    type Subproblem = Turns;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(&mut self, batch: &mut Vec<Turns>, children: &mut Vec<Turns>) -> ControlFlow<Halt> {
        for Turns { next, left } in batch.drain(..) {
            let case = &self.problem.cases()[self.cases[next as usize % self.cases.len()]];
            let work = self.attack.round(case, &[], self.budget, self.findings);
            if self.findings.suffice_after(work) {
                return ControlFlow::Break(Halt::Satisfied);
            }
            children.extend((left > 1).then_some(Turns { next: next + 1, left: left - 1 }));
        }
        ControlFlow::Continue(())
    }
}
