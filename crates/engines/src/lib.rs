//! The engines that answer a [`Problem`], and the search driver that they share.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

mod attack;
mod deep;
mod driver;
mod exact;
mod findings;
mod frontier;
mod hunt;
mod input_split;
mod neuron_split;
mod offload;
mod parting;
mod portfolio;
mod proof;
pub mod rate;
mod run;
mod sign;
pub mod star;

use nnprove_check::Sink;
use nnprove_core::{Budget, Outcome, Problem};
use nnprove_star::Relaxation;

pub use attack::AttackEngine;
pub use exact::cancelled_may_overflow;
pub use frontier::Frontier;
pub use nnprove_bounds::gpu;
pub use offload::gpu_obstacle;
pub use portfolio::Search;
pub use star::StarEngine;

/// Every engine. Listing one here offers it to users and enrols it in the differential tests.
pub const REGISTRY: &[&dyn Engine] = &[
    &Search::Auto,
    &Search::InputSplit,
    &Search::NeuronSplit,
    &AttackEngine,
    &StarEngine::Exact,
    &StarEngine::Approx(Relaxation::Hull),
];

/// A way to answer a problem.
pub trait Engine: Sync {
    /// Its name on the command line.
    fn name(&self) -> &'static str;

    /// The problems that it takes or suits, in a sentence.
    fn accepts(&self) -> &'static str;

    /// Why it cannot work on `problem`, in plain words, if that is so.
    fn refusal(&self, _problem: &Problem) -> Option<String> {
        None
    }

    /// Whether it hands work to the budget's device.
    fn can_use_gpu(&self) -> bool {
        false
    }

    /// Whether it can be given a `proof` for this problem.
    fn can_record_proof(&self, _problem: &Problem) -> bool {
        false
    }

    /// Answers a problem that it does not refuse. If it answers `unsat` and there is a `proof`,
    /// the steps sent there prove it.
    fn solve(&self, problem: &Problem, budget: &Budget, proof: Option<&dyn Sink>) -> Outcome;

    /// Goes on from a `frontier` that an earlier run left of this problem, or from the default one.
    /// If it is stopped, it leaves there what is still open.
    fn resume(&self, problem: &Problem, budget: &Budget, _frontier: &mut Frontier) -> Outcome {
        self.solve(problem, budget, None)
    }
}
