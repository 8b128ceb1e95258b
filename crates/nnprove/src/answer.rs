//! The answer to a problem, and the forms in which it is written.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use nnprove_core::{Outcome, Reason, Statistics, Stop, Warning};
use nnprove_formats::competition;
use nnprove_formats::vnnlib::v2::{self, Assigned};
use serde::Serialize;

use crate::comparison::Comparison;
use crate::outside::Outside;
use crate::robustness::Ball;
use crate::{Arithmetic, Asserts, Grid, JSON_VERSION, Problem, wording};

/// Whether the unsafe condition can be met.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It can: the property fails, and there is a [`Witness`].
    Sat,
    /// No input meets it: the property holds.
    Unsat,
    /// Neither was shown. [`Answer::reason`] says why.
    Unknown,
    /// The time ran out first.
    TimedOut,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Sat => "sat",
            Self::Unsat => "unsat",
            Self::Unknown => "unknown",
            Self::TimedOut => "timed-out",
        })
    }
}

/// An input that breaks the property, in the model's floats and, unless the question is about
/// those alone, over the reals.
///
/// It displays in the form of VNN-COMP: `((X_0 0.25) (Y_0 3.5))`, with one pair on each line.
/// For a VNN-LIB 2.0 query, it displays as that standard's assignment.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Witness {
    inputs: Vec<f64>,
    outputs: Vec<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) assignment: Vec<Assigned>,
    #[serde(skip)]
    pub(crate) replayed: nnprove_core::Witness,
}

impl Witness {
    pub(crate) fn of(replayed: nnprove_core::Witness) -> Self {
        let [inputs, outputs] = [replayed.inputs(), replayed.outputs()]
            .map(|typed| typed.iter().map(|pair| pair.0).collect());
        Self { inputs, outputs, assignment: Vec::new(), replayed }
    }

    /// Adds the values of the tensors that the problem's query declares.
    pub(crate) fn of_query(self, problem: &Problem) -> Self {
        let Some(declared) = &problem.origin.declared else { return self };
        Self { assignment: v2::assign(declared, problem.inner.graph(), &self.inputs), ..self }
    }

    /// The flattened values of the tensor that a VNN-LIB 2.0 query declares under this name.
    pub fn tensor(&self, name: &str) -> Option<&[f64]> {
        Some(&self.assignment.iter().find(|own| own.name() == name)?.values)
    }

    /// The flattened inputs. Each is exactly a value of the model's input type.
    pub fn inputs(&self) -> &[f64] {
        &self.inputs
    }

    /// The flattened outputs, as the model's floats compute them.
    pub fn outputs(&self) -> &[f64] {
        &self.outputs
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.assignment[..] {
            [] => f.write_str(&competition::witness_text(&self.replayed)),
            tensors => tensors.iter().try_for_each(|tensor| tensor.fmt(f)),
        }
    }
}

/// A verdict, with its witness or its reason, and how far the search got.
#[derive(Clone, Debug)]
pub struct Answer {
    verdict: Verdict,
    pub(crate) witness: Option<Witness>,
    pub(crate) reason: Option<Reason>,
    pub(crate) warnings: Vec<String>,
    statistics: Statistics,
    pub(crate) engine: String,
    /// Whether a witness shows that the property holds.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) is_existential: bool,
    /// Set if another verifier answered.
    pub(crate) outside: Option<Outside>,
    /// Every engine's result, if several ran.
    pub(crate) compared: Option<Comparison>,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) asserts: Asserts,
    pub(crate) elapsed: Duration,
    pub(crate) ball: Option<Arc<Ball>>,
    pub(crate) grid: Option<Grid>,
    pub(crate) units: Option<String>,
    /// Which part is furthest from a proof, in plain words.
    pub(crate) open: Option<String>,
    /// The floats of the model were seen to violate the property where the reals do not.
    pub(crate) floats_disagree: bool,
    pub(crate) gpu: nnprove_core::DeviceUse,
    pub(crate) is_certified: bool,
}

/// The JSON form of an answer.
#[derive(Serialize)]
pub(crate) struct Json<'a> {
    version: u32,
    verdict: String,
    asserts: String,
    arithmetic: &'static str,
    engine: &'a str,
    certified: bool,
    seconds: f64,
    subproblems: u64,
    proved_share: f64,
    bound: Option<f64>,
    reason: Option<String>,
    open: Option<&'a str>,
    point: Option<&'a [f64]>,
    warnings: &'a [String],
    witness: Option<&'a Witness>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ball: Option<&'a serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grid: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    units: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outside: Option<&'a Outside>,
    #[serde(flatten)]
    gpu: serde_json::Value,
    #[serde(flatten)]
    compared: Option<&'a Comparison>,
}

impl Answer {
    pub(crate) fn new(outcome: Outcome, engine: &str, asserts: Asserts, elapsed: Duration) -> Self {
        let (verdict, witness, reason) = match outcome.verdict {
            nnprove_core::Verdict::Sat(replayed) => {
                (Verdict::Sat, Some(Witness::of(replayed)), None)
            }
            nnprove_core::Verdict::Unsat => (Verdict::Unsat, None, None),
            nnprove_core::Verdict::Undecided(reason @ Reason::Stopped(Stop::Deadline)) => {
                (Verdict::TimedOut, None, Some(reason))
            }
            nnprove_core::Verdict::Undecided(reason) => (Verdict::Unknown, None, Some(reason)),
        };
        let warnings = outcome.warnings.iter().map(wording::warning).collect();
        Self {
            verdict,
            witness,
            reason,
            warnings,
            statistics: outcome.statistics,
            engine: engine.to_owned(),
            is_existential: false,
            outside: None,
            compared: None,
            arithmetic: Arithmetic::Real,
            asserts,
            elapsed,
            ball: None,
            grid: None,
            units: None,
            open: None,
            gpu: Default::default(),
            is_certified: false,
            floats_disagree: outcome.warnings.iter().any(|w| matches!(w, Warning::FloatOnly(_))),
        }
    }

    /// Whether the unsafe condition can be met.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Whether [`crate::certify`] wrote a certificate of it.
    pub fn is_certified(&self) -> bool {
        self.is_certified
    }

    /// What the verdict is about.
    pub fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }

    /// Whether it is an `unsat` that rests on another verifier's word.
    pub fn is_unchecked(&self) -> bool {
        self.verdict == Verdict::Unsat && self.outside.is_some()
    }

    /// The input that breaks the property, if the verdict is [`Verdict::Sat`].
    pub fn witness(&self) -> Option<&Witness> {
        self.witness.as_ref()
    }

    /// Why the problem is left open and what to try, in plain words.
    pub fn reason(&self) -> Option<String> {
        self.reason.as_ref().map(wording::reason)
    }

    /// Which part was furthest from a proof when the search was stopped or gave up, in plain words.
    pub fn open_part(&self) -> Option<&str> {
        self.open.as_deref()
    }

    /// What the user should know beside the verdict, such as that a proof is vacuous.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The number of subproblems that were bounded.
    pub fn subproblems(&self) -> u64 {
        self.statistics.subproblems
    }

    /// The share of the region that is proved safe, from 0 to 1. Each of its boxes counts equally.
    pub fn proved_share(&self) -> f64 {
        self.statistics.proved_share
    }

    /// The lowest estimate of the safety margin in what is still open. A proof needs it above zero.
    pub fn bound(&self) -> Option<f64> {
        self.statistics.bound.filter(|_| self.reason.is_some())
    }

    /// The object that `nnprove verify --json` prints, on one line.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.json()).expect("the keys are strings")
    }

    pub(crate) fn json(&self) -> Json<'_> {
        Json {
            version: JSON_VERSION,
            verdict: self.verdict.to_string(),
            asserts: self.asserts.to_string(),
            arithmetic: if self.is_unchecked() { "unchecked" } else { self.arithmetic.name() },
            engine: &self.engine,
            certified: self.is_certified,
            seconds: self.elapsed.as_secs_f64(),
            subproblems: self.subproblems(),
            proved_share: self.proved_share(),
            bound: self.bound(),
            reason: self.reason(),
            open: self.open_part(),
            point: match &self.reason {
                Some(Reason::RealOnly(point) | Reason::Tie(point)) => Some(point),
                _ => None,
            },
            warnings: &self.warnings,
            witness: self.witness(),
            ball: self.ball.as_ref().map(|ball| &ball.json),
            grid: self.grid.as_ref().map(Grid::to_string),
            units: self.units.as_deref(),
            outside: self.outside.as_ref(),
            gpu: crate::device::json(&self.gpu),
            compared: self.compared.as_ref(),
        }
    }
}
