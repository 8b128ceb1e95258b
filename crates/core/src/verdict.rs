//! What an engine answers.

use serde::{Deserialize, Serialize};

use crate::{Interval, Stop, Witness};

/// The answer to a [`crate::Problem`].
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// This input satisfies the unsafe condition.
    Sat(Witness),
    /// No input satisfies it.
    Unsat,
    /// Neither was shown.
    Undecided(Reason),
}

/// Why a problem is left open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    /// The budget ran out.
    Stopped(Stop),
    /// The inputs at these positions lack a bound.
    Unbounded(Vec<usize>),
    /// The condition holds at this input over the reals, but not in the model's floats.
    RealOnly(Vec<f64>),
    /// Near this input the condition is within rounding error of holding.
    Tie(Vec<f64>),
    /// The function of this name may be applied outside its domain.
    Domain(String),
    /// The network's values are too large to bound in floating point.
    Overflow,
    /// The model's floats may overflow, or leave a function's domain.
    FloatOverflow,
    /// The bounds are too loose, and the engine has nothing left that it can split.
    Loose,
    /// The condition may hold between grid points, which the engine cannot split off.
    OffGrid,
    /// The engine only looks for witnesses, and it found none.
    NoWitnessFound,
    /// Another verifier gave no answer that stands, as this sentence says.
    Outside(String),
    /// A cluster gave no result that stands for some part, as this sentence says.
    Cluster(String),
}

/// Something that the user should know beside the verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Warning {
    /// The region is empty, so `unsat` says nothing about the network.
    Vacuous,
    /// The condition holds at this input in the model's floats, but not over the reals.
    FloatOnly(Vec<f64>),
    /// The witness is so near the boundary that another order of summation may miss it.
    FragileWitness,
}

/// How far a search got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The number of subproblems bounded.
    pub subproblems: u64,
    /// The share of the region that is proved safe, from 0 to 1. Each box counts equally.
    pub proved_share: f64,
    /// The lowest estimate of the safety margin in the open part. A proof needs it above zero.
    pub bound: Option<f64>,
}

/// The open subproblem that is furthest from a proof.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenPart {
    /// Its case of the problem.
    pub case: usize,
    /// Its disjunct of that case.
    pub disjunct: usize,
    /// Its box.
    pub region: Vec<Interval>,
    /// The estimate of its safety margin, or minus infinity.
    pub bound: f64,
    /// The number of open subproblems.
    pub among: usize,
}

/// A verdict, with all that was learned on the way.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The answer.
    pub verdict: Verdict,
    /// What else the user should know.
    pub warnings: Vec<Warning>,
    /// How far the search got.
    pub statistics: Statistics,
    /// Where it was stopped or gave up, if it did.
    pub open: Option<OpenPart>,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, warnings: Vec::new(), statistics: Statistics::default(), open: None }
    }
}
