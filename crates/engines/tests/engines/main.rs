//! Every registered engine against exact arithmetic, against sampling and against the others.

mod deep;
mod differential;
mod edges;
mod wrong_proofs;

use std::sync::Mutex;
use std::time::{Duration, Instant};

use nnprove_check::{Step, TreeNode};
use nnprove_core::{Budget, Outcome, Problem};
use nnprove_engines::Engine;

/// The outcome, and the steps that the engine recorded.
fn solve_with_proof(
    engine: &dyn Engine,
    problem: &Problem,
    threads: usize,
) -> (Outcome, Vec<(TreeNode, Step)>) {
    let steps = Mutex::new(Vec::new());
    // The deadline only ends the attack, which has no other end, and guards against a hang.
    let limit =
        if engine.name() == "attack" { Duration::from_millis(3) } else { Duration::from_secs(120) };
    let budget = Budget { threads, deadline: Some(Instant::now() + limit), ..Budget::default() };
    let sink = engine.can_record_proof(problem).then_some(&steps as _);
    (engine.solve(problem, &budget, sink), steps.into_inner().unwrap())
}
