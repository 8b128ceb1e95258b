//! The attack: batched sampling that favours faces and corners, then projected gradient steps.
//!
//! It accepts every problem and proves nothing. It works in `f32` on the analysis graph, and what
//! it finds counts only once it has been replayed.

mod round;

use std::ops::{ControlFlow, Range};

use std::sync::Arc;

use nnprove_bounds::{Isa, Network};
use nnprove_check::Sink;
use nnprove_core::{Budget, Outcome, Problem, Reason, Statistics, Stop};

pub(crate) use round::{Attack, Seed};

use crate::Engine;
use crate::driver::{self, Halt, Subproblem, Worker};
use crate::run::Run;

/// How many rounds the attack alone makes on each case when there is no deadline.
const ROUNDS_WITHOUT_DEADLINE: u32 = 1000;

/// Looks for a witness until the deadline. It never answers `unsat`.
#[derive(Clone, Copy, Debug, Default)]
pub struct AttackEngine;

impl Engine for AttackEngine {
    fn name(&self) -> &'static str {
        "attack"
    }

    fn accepts(&self) -> &'static str {
        "Any problem. It only looks for a witness."
    }

    fn can_use_gpu(&self) -> bool {
        true
    }

    fn solve(&self, problem: &Problem, budget: &Budget, _: Option<&dyn Sink>) -> Outcome {
        let network = Arc::new(Network::new(problem, Isa::best()).offloading(budget));
        let run = Run::new(problem, &network, budget);
        let rounds = if budget.deadline.is_some() { u32::MAX } else { ROUNDS_WITHOUT_DEADLINE };
        let stop = attack_cases(&run, &(0..problem.cases().len()).collect::<Vec<_>>(), rounds);
        run.findings.conclude(
            Some(stop.map_or(Reason::NoWitnessFound, Reason::Stopped)),
            Statistics::default(),
        )
    }
}

/// Makes up to `rounds` rounds on each of `cases`, on all threads. Returns why it stopped early.
pub(crate) fn attack_cases(run: &Run, cases: &[usize], rounds: u32) -> Option<Stop> {
    if cases.is_empty() {
        return None;
    }
    let (total, threads) = (u64::from(rounds) * cases.len() as u64, run.budget.threads as u64);
    let frontier = (0..threads.min(total)).map(|first| Turns(first..total)).collect();
    match driver::run(frontier, run.budget, |_| Attacker { run, cases, attack: Attack::new(run) })
        .halt
    {
        Some(Halt::Stopped(stop)) => Some(stop),
        _ => None,
    }
}

/// One thread's share of the rounds: every n-th of these, where n is the number of threads.
struct Turns(Range<u64>);

impl Subproblem for Turns {
    fn priority(&self) -> f64 {
        self.0.start as f64
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
    }
}

struct Attacker<'a> {
    run: &'a Run<'a>,
    cases: &'a [usize],
    attack: Attack<'a>,
}

impl Worker for Attacker<'_> {
    type Subproblem = Turns;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(&mut self, batch: &mut Vec<Turns>, children: &mut Vec<Turns>) -> ControlFlow<Halt> {
        for Turns(Range { start, end }) in batch.drain(..) {
            let count = self.cases.len() as u64;
            let case = &self.run.problem.cases()[self.cases[(start % count) as usize]];
            if self.run.findings.suffice_after(self.attack.round(case, &[], start / count)) {
                return ControlFlow::Break(Halt::Satisfied);
            }
            let rest = start + self.run.budget.threads as u64..end;
            children.extend((!rest.is_empty()).then_some(Turns(rest)));
        }
        ControlFlow::Continue(())
    }
}
