//! Every registered engine against exact arithmetic, against sampling and against the others.

mod build;
mod complete;
mod deep;
mod differential;
mod edges;
mod faults;
mod floats;
mod gpu;
mod levels;
mod operators;
mod products;
mod proofs;
mod rate;
mod resume;
mod stars;
mod steps;
mod ties;
mod wrong_derivations;
mod wrong_proofs;

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use nnprove_check::{Step, TreeNode};
use nnprove_core::{Budget, Outcome, Problem};
use nnprove_engines::{Engine, Frontier};

/// How many problems to draw. `NNPROVE_TEST_ROUNDS` counts those of a test that usually draws 300.
fn rounds(usual: u64) -> u64 {
    let asked = std::env::var("NNPROVE_TEST_ROUNDS").map_or(300, |rounds| rounds.parse().unwrap());
    (usual * asked).div_ceil(300)
}

/// The deadline only ends the attack, which has no other end, and guards against a hang.
fn budget(engine: &dyn Engine, threads: usize) -> Budget {
    let limit =
        if engine.name() == "attack" { Duration::from_millis(3) } else { Duration::from_secs(120) };
    Budget { threads, deadline: Some(Instant::now() + limit), ..Budget::default() }
}

/// Cancels the run soon after this many subproblems. Unlike a deadline, that suits a busy machine.
fn solve_within(
    engine: &dyn Engine,
    problem: &Problem,
    budget: &Budget,
    subproblems: u64,
    frontier: &mut Frontier,
) -> Outcome {
    thread::scope(|scope| {
        let run = scope.spawn(|| engine.resume(problem, budget, frontier));
        while !run.is_finished() && budget.progress.read().subproblems < subproblems {
            thread::sleep(Duration::from_micros(50));
        }
        budget.cancel.store(true, Relaxed);
        run.join().unwrap()
    })
}

/// The outcome, and the steps that the engine recorded.
fn solve_with_proof(
    engine: &dyn Engine,
    problem: &Problem,
    threads: usize,
) -> (Outcome, Vec<(TreeNode, Step)>) {
    let steps = Mutex::new(Vec::new());
    let sink = engine.can_record_proof(problem).then_some(&steps as _);
    (engine.solve(problem, &budget(engine, threads), sink), steps.into_inner().unwrap())
}
