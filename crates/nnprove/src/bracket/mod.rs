//! Brackets a number between a proof and a witness, by verifying at many thresholds.

mod bound;
mod radius;
mod schedule;
mod search;

use std::fmt;
use std::time::Duration;

use nnprove_core::{Reason, Stop, exact};
use serde_json::{Value, json};

pub(crate) use bound::bound_from;
pub use bound::{Objective, bound};
pub use radius::radius;

use crate::trail::Trail;
use crate::{JSON_VERSION, Witness, wording};

/// Why a search ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    /// The bracket is as narrow as was asked.
    Converged,
    /// No threshold has a witness: the region is empty, or nothing in it fails.
    Empty,
    /// One end is still missing at the largest threshold that is tried.
    OutOfRange,
    Undecided(Reason),
}

/// Two numbers with the true one between them, however early the search was stopped.
///
/// One is proved, and an input attains the other. It displays as the two lines that the command
/// prints.
#[derive(Clone, Debug)]
pub struct Bracket {
    /// The ends for a least value. Each is infinite while there is none.
    proved: f64,
    witnessed: f64,
    /// The search was for the least value of the negation.
    is_maximum: bool,
    witness: Option<Witness>,
    pub(crate) ending: Ending,
    pub(crate) warnings: Vec<String>,
    gpu: nnprove_core::DeviceUse,
    pub(crate) probes: u64,
    pub(crate) trail: Trail,
    pub(crate) elapsed: Duration,
    /// The keys that tell the question.
    question: Value,
}

/// The shortest text that reads back as `value`, as in the JSON.
pub(crate) fn decimal(value: f64) -> String {
    Value::from(value).to_string()
}

/// A float that is at most `value` both as it is and as the decimal that is printed for it.
pub(crate) fn printable_below(value: f64) -> f64 {
    match (exact::parse_decimal(&decimal(value)), exact::from_float(value)) {
        (Ok(printed), Some(own)) if printed > own => value.next_down(),
        _ => value + 0.0,
    }
}

impl Bracket {
    /// A bracket that knows nothing yet.
    pub(crate) fn open() -> Self {
        Self {
            proved: f64::NEG_INFINITY,
            witnessed: f64::INFINITY,
            is_maximum: false,
            witness: None,
            ending: Ending::Undecided(Reason::Stopped(Stop::Cancelled)),
            warnings: Vec::new(),
            gpu: Default::default(),
            probes: 0,
            trail: Trail::default(),
            elapsed: Duration::ZERO,
            question: json!({}),
        }
    }

    /// The lower and the upper end, infinite while there is none.
    fn ends(&self) -> [f64; 2] {
        if self.is_maximum {
            [-self.witnessed, -self.proved]
        } else {
            [self.proved, self.witnessed]
        }
    }

    /// At or below the true number, if any such bound is known.
    pub fn lower(&self) -> Option<f64> {
        Some(printable_below(self.ends()[0])).filter(|end| end.is_finite())
    }

    /// At or above the true number, if any such bound is known.
    pub fn upper(&self) -> Option<f64> {
        Some(0.0 - printable_below(-self.ends()[1])).filter(|end| end.is_finite())
    }

    /// The input that gives the witnessed end.
    pub fn witness(&self) -> Option<&Witness> {
        self.witness.as_ref()
    }

    /// Whether it is proved that there is no such number: the region of [`bound`] is empty, or
    /// nothing in the clip range of [`radius`] fails.
    pub fn is_empty(&self) -> bool {
        self.ending == Ending::Empty
    }

    /// Why the bracket is wider than was asked and what to try, in plain words.
    pub fn reason(&self) -> Option<String> {
        Some(match &self.ending {
            Ending::Converged | Ending::Empty => return None,
            Ending::OutOfRange if self.witness.is_some() => {
                "the witnessed values grow without a limit in sight; bound every input".to_owned()
            }
            Ending::OutOfRange => {
                "no failure was found at any distance that was tried; limit the inputs with --clip"
                    .to_owned()
            }
            Ending::Undecided(Reason::Tie(_) | Reason::RealOnly(_)) => {
                "what is left is decided by rounding or by the spacing of the model's floats; ask \
                 for a larger --width"
                    .to_owned()
            }
            Ending::Undecided(Reason::Stopped(Stop::Deadline)) => {
                "the time ran out; allow more with --timeout".to_owned()
            }
            Ending::Undecided(reason) => wording::reason(reason),
        })
    }

    /// The object that `nnprove radius --json` and `nnprove bound --json` print, on one line.
    pub fn to_json(&self) -> String {
        let status = match self.ending {
            Ending::Converged => "converged",
            Ending::Empty => "empty",
            Ending::Undecided(Reason::Stopped(Stop::Deadline)) => "timed-out",
            Ending::OutOfRange | Ending::Undecided(_) => "unknown",
        };
        let mut json = json!({
            "version": JSON_VERSION,
            "lower": self.lower(),
            "upper": self.upper(),
            "status": status,
            "reason": self.reason(),
            "witness": self.witness,
            "warnings": self.warnings,
            "probes": self.probes,
            "seconds": self.elapsed.as_secs_f64(),
        });
        for (key, value) in self.question.as_object().into_iter().flatten() {
            json[key] = value.clone();
        }
        crate::device::with_keys(json, &self.gpu).to_string()
    }
}

impl fmt::Display for Bracket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [lower, upper] =
            [self.lower(), self.upper()].map(|end| end.map_or("none".to_owned(), decimal));
        writeln!(f, "lower {lower}\nupper {upper}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_ends_hold_as_floats_and_as_decimals() {
        for value in (-500..500).map(|step| f64::from(step) / 70.0) {
            let bracket = Bracket { proved: value, witnessed: value, ..Bracket::open() };
            let [lower, upper] = [bracket.lower(), bracket.upper()].map(Option::unwrap);
            let printed = |end| exact::parse_decimal(&decimal(end)).unwrap();
            let own = exact::from_float(value).unwrap();
            assert!(lower <= value && value <= upper && upper <= lower.next_up());
            assert!(printed(lower) <= own && own <= printed(upper), "{value}");
        }
    }
}
