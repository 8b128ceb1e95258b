//! Input splitting: bound a box, shrink it, and halve it along the input that blurs the bounds most.
//!
//! Each atom gets linear lower bounds in the inputs, called cuts. A small LP weighs the cuts of a
//! disjunct against each other, and its solution tells where to fit the next slopes, where a
//! witness may be and which neurons are to blame. The engine accepts every problem and suits those
//! with few free inputs. Its `unsat` holds over the reals. It leaves open only what is within
//! rounding error of the boundary, unbounded, or too large for floating point.

mod branch;
mod cuts;
mod hunt;
mod proof;
mod refute;
mod search;
mod subproblem;

use std::sync::OnceLock;

use nnprove_bounds::{Isa, Network, PointNetwork};
use nnprove_check::Sink;
use nnprove_core::{
    Budget, Outcome, Problem, Reason, Statistics, Verdict, Warning, violates_in_floats,
};

use self::proof::Proof;
use self::search::Searcher;
use self::subproblem::Subproblem;
use crate::Engine;
use crate::attack::attack_cases;
use crate::driver::{self, Halt};
use crate::findings::Findings;

/// The rounds of attack that all unbounded cases get together, since no box can cover them.
const UNBOUNDED_ROUNDS: u32 = 400;

/// Branch and bound on the input box.
#[derive(Clone, Copy, Debug)]
pub struct InputSplit {
    /// Whether the attack runs alongside. Without it, witnesses come from the LP alone.
    pub attack: bool,
}

/// What the threads of one run share.
struct Shared<'a> {
    problem: &'a Problem,
    network: &'a Network,
    budget: &'a Budget,
    options: InputSplit,
    /// Converted only when the attack first runs, which an easy proof never lets it.
    point_network: OnceLock<PointNetwork<'a>>,
    /// For each case, which disjuncts intervals on the source graph refute, once that was asked.
    refuted_by_intervals: Vec<OnceLock<Vec<bool>>>,
    findings: Findings,
    proof: Proof<'a>,
}

impl<'a> Shared<'a> {
    fn point_network(&self) -> &PointNetwork<'a> {
        self.point_network.get_or_init(|| PointNetwork::new(self.network))
    }

    /// The last resort for a disjunct that boxes cannot settle. No proof step expresses it.
    fn intervals_refute(&self, case: usize, disjunct: u32) -> bool {
        let refute = || self.problem.intervals_refute(&self.problem.cases()[case]);
        !self.proof.is_recorded()
            && self.refuted_by_intervals[case].get_or_init(refute)[disjunct as usize]
    }
}

impl Engine for InputSplit {
    fn name(&self) -> &'static str {
        if self.attack { "auto" } else { "input-split" }
    }

    fn solve(&self, problem: &Problem, budget: &Budget, proof: Option<&dyn Sink>) -> Outcome {
        let (network, cases) = (Network::new(problem, Isa::best()), problem.cases());
        let shared = Shared {
            problem,
            network: &network,
            budget,
            options: *self,
            point_network: OnceLock::new(),
            refuted_by_intervals: vec![OnceLock::new(); cases.len()],
            findings: Findings::default(),
            proof: Proof::new(proof, &network),
        };
        let (bounded, mut unbounded): (Vec<_>, Vec<_>) =
            (0..cases.len()).partition(|&case| cases[case].unbounded_inputs().next().is_none());
        unbounded.retain(|&case| {
            !(0..cases[case].disjuncts.len() as u32).all(|d| shared.intervals_refute(case, d))
        });
        let mut stop = None;
        if let Some(&first) = unbounded.first() {
            shared
                .findings
                .leave_open(Reason::Unbounded(cases[first].unbounded_inputs().collect()));
            let (weights, rounds) =
                (shared.point_network(), UNBOUNDED_ROUNDS.div_ceil(unbounded.len() as u32));
            stop = attack_cases(problem, weights, &unbounded, rounds, budget, &shared.findings);
        }

        let share = 1.0 / cases.len() as f64;
        let roots = bounded.into_iter().map(|case| Subproblem::root(case, share)).collect();
        let finished = driver::run(roots, budget, |index| Searcher::new(&shared, index));
        finished.workers.into_iter().for_each(|mut searcher| searcher.report_progress());
        if let Some(Halt::Stopped(reason)) = finished.halt {
            stop = Some(reason);
        }
        let bound = finished.frontier.iter().map(|open| open.bound).reduce(f64::min);
        let statistics =
            Statistics { bound: bound.filter(|b| b.is_finite()), ..budget.progress.read() };

        let mut outcome = shared.findings.conclude(stop, statistics);
        if outcome.verdict == Verdict::Unsat {
            outcome.statistics.proved_share = 1.0;
            // One evaluation is enough to catch a model whose floats are far from its reals.
            if let (Some(case), true) = (cases.first(), outcome.warnings.is_empty()) {
                let centre: Vec<f64> = case.region.iter().map(|side| side.middle()).collect();
                let point = violates_in_floats(problem, case, &centre);
                outcome.warnings.extend(point.map(Warning::FloatOnly));
            }
        }
        outcome
    }
}
