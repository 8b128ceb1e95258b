//! Turns the verdict lines of a run into one claim, or refuses to.

use nnprove_core::Stop;

use crate::Claim;
use crate::session::Halt;

/// What one line of output says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Sat,
    Unsat,
    Unknown,
    Timeout,
    Error,
}

impl Verdict {
    /// A word of the competition, in any year, or of the standard.
    pub fn from_word(word: &str) -> Option<Self> {
        match word {
            "sat" | "violated" => Some(Self::Sat),
            "unsat" | "holds" => Some(Self::Unsat),
            "unknown" => Some(Self::Unknown),
            "timeout" | "timed-out" => Some(Self::Timeout),
            "error" => Some(Self::Error),
            _ => None,
        }
    }

    /// The first line of a result file or of the standard's reply. Only a witness may follow it.
    pub fn heading(text: &str) -> Result<Self, Halt> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines.next().ok_or("gave no verdict")?;
        let first = Self::from_word(without_seconds(first).unwrap_or(first))
            .ok_or("did not start its answer with a verdict")?;
        let mut rest = lines.peekable();
        if first == Self::Unsat && rest.peek().is_some() {
            return Err("contradicted itself: more text follows its `unsat`".into());
        }
        Self::agreed([first].into_iter().chain(rest.filter_map(Self::from_word)))
    }

    /// The one thing that all the lines say.
    pub fn agreed(lines: impl IntoIterator<Item = Self>) -> Result<Self, Halt> {
        let mut agreed = None;
        for verdict in lines {
            if verdict == Self::Error {
                return Err("reported an error".into());
            } else if *agreed.get_or_insert(verdict) != verdict {
                return Err("contradicted itself: it gave two verdicts".into());
            }
        }
        agreed.ok_or_else(|| "gave no verdict".into())
    }

    pub fn claim(self, witness: impl FnOnce() -> Option<Vec<f64>>) -> Result<Claim, Halt> {
        match self {
            Self::Sat => Ok(Claim::Sat(witness())),
            Self::Unsat => Ok(Claim::Unsat),
            Self::Unknown => Ok(Claim::Unknown("it could not decide".into())),
            Self::Timeout => Ok(Claim::Stopped(Stop::Deadline)),
            Self::Error => Err("reported an error".into()),
        }
    }
}

/// The status in NeuralSAT's `STATUS,SECONDS`.
pub(crate) fn without_seconds(line: &str) -> Option<&str> {
    let (status, seconds) = line.split_once(',')?;
    seconds.parse::<f64>().is_ok().then_some(status)
}
