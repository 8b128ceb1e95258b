//! What travels between the client and a worker. Floats keep their bits, and rationals are exact.

use std::time::Duration;

use nnprove_core::{
    Budget, Conjunction, OpenPart, Outcome, Problem, Reason, Replay, Statistics, Verdict, Warning,
    Witness, exact,
};
use nnprove_engines::Frontier;
use nnprove_engines::rate::{Parcel, Settings};
use serde::{Deserialize, Serialize};

/// Every task opens with it, in every release.
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every sequence has a length")
}

/// The first blob of a task is a graph. Its problem's statement is the second, or else in the task.
#[derive(Serialize, Deserialize)]
pub(super) struct Task {
    pub statement: Option<Vec<u8>>,
    pub seed: u64,
    /// Counted on the worker.
    pub limit: Option<Duration>,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    /// Returns a [`Report`].
    Verify { engine: String, open: Open },
    /// Returns a [`nnprove_engines::rate::Refined`], or why it was stopped.
    Rate { region: Conjunction, settings: Settings, parcel: Parcel },
}

/// What a task of `verify` is about.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Open {
    /// The problem, in one go.
    All,
    /// All that is left of it, with the lists of every strategy.
    Rest(Frontier),
    /// A part of one list.
    Part(Frontier),
}

impl Open {
    pub fn frontier(&self) -> Option<&Frontier> {
        match self {
            Self::All => None,
            Self::Rest(frontier) | Self::Part(frontier) => Some(frontier),
        }
    }
}

/// A worker's verdict. Only a replay makes a witness of its point.
#[derive(Serialize, Deserialize)]
pub(super) enum Claim {
    Sat(Vec<f64>),
    Unsat,
    Undecided(Reason),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub claim: Claim,
    /// What is still open, if the time ran out.
    pub left: Option<Open>,
    pub warnings: Vec<Warning>,
    pub statistics: Statistics,
    pub worst: Option<OpenPart>,
    pub elapsed: Duration,
}

impl Report {
    pub fn of(outcome: Outcome, left: Option<Open>, elapsed: Duration) -> Self {
        let Outcome { verdict, warnings, statistics, open: worst } = outcome;
        let claim = match verdict {
            Verdict::Sat(own) => Claim::Sat(own.real_inputs().iter().map(exact::nearest).collect()),
            Verdict::Unsat => Claim::Unsat,
            Verdict::Undecided(reason) => Claim::Undecided(reason),
        };
        Self { claim, left, warnings, statistics, worst, elapsed }
    }

    /// Replays its point, if it has one, on the client's own problem.
    pub fn confirm(self, problem: &Problem, budget: &Budget) -> Outcome {
        let verdict = match self.claim {
            Claim::Sat(point) => replay(problem, &point, budget),
            Claim::Unsat => Verdict::Unsat,
            Claim::Undecided(reason) => Verdict::Undecided(reason),
        };
        Outcome { verdict, warnings: self.warnings, statistics: self.statistics, open: self.worst }
    }
}

fn replay(problem: &Problem, point: &[f64], budget: &Budget) -> Verdict {
    for case in problem.cases() {
        let mut sides = case.region.iter().zip(point);
        if sides.all(|(side, x)| (side.lower..=side.upper).contains(x))
            && let Replay::Confirmed(witness) = Witness::replay_within(problem, case, point, budget)
        {
            return Verdict::Sat(witness);
        }
    }
    let doubt = "a worker's counterexample does not replay here; run this without the cluster";
    let stop = budget.check().err();
    Verdict::Undecided(stop.map_or_else(|| Reason::Cluster(doubt.to_owned()), Reason::Stopped))
}
