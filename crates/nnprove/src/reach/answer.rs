//! The ranges that `reach` found, and how good they are.

use std::fmt;
use std::time::Duration;

use nnprove_core::{Interval, Reason, Stop};
use serde_json::json;

use super::Method;
use crate::bracket::{decimal, printable_below};
use crate::{JSON_VERSION, StarSets, wording};

/// A range for each output that holds on the whole region. It displays as the command prints it.
#[derive(Clone, Debug)]
pub struct Reach {
    /// `None` if the region is empty.
    pub(super) ranges: Option<Vec<Interval>>,
    /// `None` where the ranges come from splitting, or from intervals alone.
    pub(super) method: Option<Method>,
    pub(super) count: u64,
    /// Their number, and whether that is all of them.
    pub(crate) counterexamples: Option<(u64, bool)>,
    pub(super) stars: Option<StarSets>,
    pub(crate) doubt: Option<Reason>,
    /// Why stars could not do it.
    pub(super) obstacle: Option<String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) elapsed: Duration,
}

impl Reach {
    /// An answer that knows nothing yet.
    pub(crate) fn open(outputs: usize) -> Self {
        Self {
            ranges: Some(vec![Interval::ALL; outputs]),
            method: None,
            count: 0,
            counterexamples: None,
            stars: None,
            doubt: Some(Reason::Stopped(Stop::Cancelled)),
            obstacle: None,
            warnings: Vec::new(),
            elapsed: Duration::ZERO,
        }
    }

    /// At or below each output, or minus infinity. An empty region gives no values.
    pub fn lower(&self) -> Vec<f64> {
        self.ranges.iter().flatten().map(|range| printable_below(range.lower)).collect()
    }

    /// At or above each output, or infinity. An empty region gives no values.
    pub fn upper(&self) -> Vec<f64> {
        self.ranges.iter().flatten().map(|range| 0.0 - printable_below(-range.upper)).collect()
    }

    /// Whether the region is proved to hold no input.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_none()
    }

    /// Whether the outputs come within rounding error of both ends of every range.
    pub fn is_exact(&self) -> bool {
        self.is_empty() || self.method == Some(Method::Exact) && self.doubt.is_none()
    }

    /// The number of stars that were found.
    pub fn star_count(&self) -> u64 {
        self.count
    }

    /// The stars and the counterexamples, after [`crate::Reachability::keep_stars`].
    pub fn stars(&self) -> Option<&StarSets> {
        self.stars.as_ref()
    }

    /// Why the ranges are not exact and what to try, in plain words.
    pub fn reason(&self) -> Option<String> {
        let doubt = self.doubt.as_ref().map(|doubt| match doubt {
            Reason::Stopped(Stop::Deadline) => "the time ran out; allow more with --timeout".into(),
            Reason::Loose if self.obstacle.is_none() => {
                "each undecided neuron was relaxed; --method exact splits them instead".into()
            }
            Reason::Tie(_) if self.obstacle.is_none() => {
                "rounding cannot tell whether the end of a range is reached".into()
            }
            Reason::Tie(_) | Reason::RealOnly(_) => "rounding decides what is left of one".into(),
            other => wording::reason(other),
        });
        let reason = match (&self.obstacle, doubt) {
            (None, doubt) => doubt,
            (Some(obstacle), None) => {
                Some(format!("{obstacle}, so splitting narrowed each end as far as --width asks"))
            }
            (Some(obstacle), Some(doubt)) => {
                Some(format!("{obstacle}, so splitting narrowed the ranges, but {doubt}"))
            }
        };
        reason.filter(|_| !self.is_empty())
    }

    pub(crate) fn method_name(&self) -> &'static str {
        match self.method {
            Some(Method::Exact) => "exact",
            Some(Method::Approx) => "approx",
            None if self.obstacle.is_some() => "splitting",
            None => "partial",
        }
    }

    /// The object that `nnprove reach --json` prints, on one line.
    pub fn to_json(&self) -> String {
        let status = match &self.doubt {
            _ if self.is_empty() => "empty",
            Some(Reason::Stopped(Stop::Deadline)) => "timed-out",
            Some(Reason::Stopped(_)) => "stopped",
            _ => "finished",
        };
        let json = json!({
            "version": JSON_VERSION,
            "arithmetic": "real",
            "lower": self.lower(),
            "upper": self.upper(),
            "stars": self.count,
            "exact": self.is_exact(),
            "method": self.method_name(),
            "status": status,
            "reason": self.reason(),
            "counterexamples": self.counterexamples.map(|found| found.0),
            "counterexamples_complete": self.counterexamples.map(|found| found.1),
            "warnings": self.warnings,
            "seconds": self.elapsed.as_secs_f64(),
        });
        json.to_string()
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |end: f64| if end.is_finite() { decimal(end) } else { "none".to_owned() };
        for (output, (lower, upper)) in self.lower().into_iter().zip(self.upper()).enumerate() {
            writeln!(f, "Y_{output} {} {}", text(lower), text(upper))?;
        }
        if self.is_empty() { writeln!(f, "empty") } else { Ok(()) }
    }
}
