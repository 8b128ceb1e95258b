//! What a tool says about a problem.

use nnprove_core::Stop;

/// A tool's answer, unchecked.
#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// There is no counterexample.
    Unsat,
    /// There is one. Its inputs are here if the tool gave one finite number for each.
    Sat(Option<Vec<f64>>),
    /// The tool gave up, for this reason.
    Unknown(String),
    /// The budget ran out, by our count or by the tool's own clock.
    Stopped(Stop),
}
