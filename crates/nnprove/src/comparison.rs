//! The results of several engines on one problem, and the one answer that they come to.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Answer, Error, Verdict, engines};

/// The words for a result, in the order of a table's columns.
pub(crate) const RESULTS: [&str; 6] =
    ["sat", "unsat", "unknown", "timed-out", "cannot-express", "error"];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Comparison {
    pub engines: Vec<Entry>,
    /// Who says `unsat` although there is a witness, in plain words.
    pub disagreement: Option<String>,
}

/// One engine's result. The results of a batch store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub engine: String,
    /// One of [`RESULTS`].
    pub verdict: String,
    pub translation_seconds: f64,
    pub solving_seconds: f64,
    /// The reason, the error, or what another verifier's answer rests on.
    pub detail: Option<String>,
}

impl Entry {
    fn new(engine: &str, result: &Result<Answer, Error>, elapsed: Duration) -> Self {
        let outside = result.as_ref().ok().and_then(|answer| answer.outside.as_ref());
        let (verdict, detail) = match result {
            Ok(answer) => {
                let statement = outside.map(|own| own.statement.clone());
                (answer.verdict().to_string(), answer.reason().or(statement))
            }
            Err(error) if error.is_inexpressible() => {
                (RESULTS[4].to_owned(), Some(error.to_string()))
            }
            Err(error) => (RESULTS[5].to_owned(), Some(error.to_string())),
        };
        let whole = elapsed.as_secs_f64();
        let (translation_seconds, solving_seconds) = match outside {
            Some(own) => (own.translation_seconds, own.solving_seconds),
            None if verdict == RESULTS[4] => (whole, 0.0),
            None => (0.0, whole),
        };
        Self { engine: engine.to_owned(), verdict, translation_seconds, solving_seconds, detail }
    }
}

impl Comparison {
    /// Whether one of our own engines says `unsat` although there is a witness.
    pub fn refutes_us(&self) -> bool {
        let is_wrong = |entry: &Entry| entry.verdict == "unsat" && engines::is_own(&entry.engine);
        self.disagreement.is_some() && self.engines.iter().any(is_wrong)
    }
}

/// The best answer, with all results attached: a witness, or our proof, or another verifier's word.
/// If no engine answered, it is their errors.
pub(crate) fn combine(
    results: Vec<(&str, Result<Answer, Error>, Duration)>,
) -> Result<Answer, Error> {
    let engines: Vec<_> =
        results.iter().map(|(name, result, elapsed)| Entry::new(name, result, *elapsed)).collect();
    let rank = |answer: &Answer| match answer.verdict() {
        Verdict::Sat => 0,
        Verdict::Unsat => 1 + u8::from(answer.is_unchecked()),
        Verdict::TimedOut => 3,
        Verdict::Unknown => 4,
    };
    let Some(mut best) = results.into_iter().filter_map(|own| own.1.ok()).min_by_key(rank) else {
        let errors = engines.iter().filter_map(|entry| entry.detail.as_ref());
        let cause =
            errors.fold("no engine answered".to_owned(), |text, error| format!("{text}\n{error}"));
        return Err(Error::request(&cause, "add --engine auto"));
    };
    let deniers =
        engines.iter().filter(|entry| entry.verdict == "unsat" && best.witness().is_some());
    let deniers: Vec<_> = deniers.map(|entry| entry.engine.as_str()).collect();
    let disagreement = (!deniers.is_empty()).then(|| {
        format!(
            "the engines disagree: the `unsat` of {} is wrong, since the witness of {} replays on the original problem",
            deniers.join(" and "),
            best.engine
        )
    });
    best.warnings.extend(disagreement.clone());
    best.compared = Some(Comparison { engines, disagreement });
    Ok(best)
}
