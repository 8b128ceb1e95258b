//! The differential tester. A seed gives a small problem on the edge of being satisfiable. Every
//! engine answers it, and must agree with the others, with exact enumeration and with the checker.
//! A problem on which they do not is shrunk. `docs/testing.md` has the method.

mod draw;
mod judge;
mod model;
mod oracle;
mod question;
mod shrink;
mod tally;

use std::fmt;

pub use judge::{Disagreement, Fault, Judge, Options, Patience};
pub use tally::{Answers, Tally};

use oracle::Oracle;
use question::Question;

/// A disagreement, and a problem that shows it.
#[derive(Debug)]
pub struct Failure {
    /// What went wrong.
    pub disagreement: Disagreement,
    seed: u64,
    question: Question,
    patience: Patience,
}

impl Failure {
    /// The same kind of disagreement on the smallest problem that can be found.
    #[must_use]
    pub fn shrunk(self) -> Self {
        let Self { mut disagreement, seed, question, patience } = self;
        // An engine that was only just in time must not make a smaller problem look harmless.
        let longer = Patience { time: 10 * patience.time, ..patience };
        let question = shrink::shrink(question, |smaller| {
            let found =
                examine(smaller, &Oracle::new(&smaller.model), longer, &mut Tally::default());
            let same = found.err().filter(|found| found.is_like(&disagreement));
            same.map(|same| disagreement = same).is_some()
        });
        Self { disagreement, seed, question, patience }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "seed {}: {}\n{}", self.seed, self.disagreement, self.question)
    }
}

/// Tests the problem of one seed, and counts it.
pub fn test(seed: u64, patience: Patience, tally: &mut Tally) -> Result<(), Box<Failure>> {
    let (question, oracle) = draw::question(seed);
    examine(&question, &oracle, patience, tally).map_err(|disagreement| {
        tally.disagreements += 1;
        Box::new(Failure { disagreement, seed, question, patience })
    })
}

fn examine(
    question: &Question,
    oracle: &Oracle,
    patience: Patience,
    tally: &mut Tally,
) -> Result<(), Disagreement> {
    let judge = Judge {
        truth: oracle.is_satisfiable(question),
        is_witness: &|witness| oracle.is_witness(question, witness),
        options: question.options,
        patience,
    };
    judge.compare(&judge::unless_it_panics("core", || question.problem(oracle.graph()))?, tally)
}
