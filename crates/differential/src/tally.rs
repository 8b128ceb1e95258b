//! Counts of problems and answers. They show that agreement was not for want of answers.

use std::fmt;

use nnprove_engines::REGISTRY;

/// What one engine answered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Answers {
    /// `sat`, with a witness that was confirmed.
    pub sat: u64,
    /// `sat`, so near the boundary of a curved network that the oracle cannot tell.
    pub unconfirmed: u64,
    /// `unsat`.
    pub unsat: u64,
    /// A solution over the reals, with no witness in floats.
    pub real_only: u64,
    /// It gave up.
    pub unknown: u64,
    /// It ran out of time or memory.
    pub stopped: u64,
    /// It does not take the problem.
    pub refused: u64,
    /// Proofs that went to the checker.
    pub checked: u64,
    /// Those of them that split.
    pub checked_splits: u64,
}

impl Answers {
    fn columns(&mut self) -> [(&'static str, &mut u64); 9] {
        [
            ("sat", &mut self.sat),
            ("unconfirmed", &mut self.unconfirmed),
            ("unsat", &mut self.unsat),
            ("real only", &mut self.real_only),
            ("unknown", &mut self.unknown),
            ("stopped", &mut self.stopped),
            ("refused", &mut self.refused),
            ("checked", &mut self.checked),
            ("with splits", &mut self.checked_splits),
        ]
    }
}

/// The counts of a run.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The problems for which the oracle finds a solution, finds none, and cannot tell.
    pub problems: [u64; 3],
    /// The problems that ended in a disagreement.
    pub disagreements: u64,
    /// In the order of the registry.
    pub engines: [Answers; REGISTRY.len()],
}

impl Tally {
    /// Adds the counts of another run.
    pub fn add(&mut self, mut other: Self) {
        self.problems.iter_mut().zip(other.problems).for_each(|(sum, more)| *sum += more);
        self.disagreements += other.disagreements;
        let more = other.engines.iter_mut().flat_map(Answers::columns);
        let sums = self.engines.iter_mut().flat_map(Answers::columns);
        sums.zip(more).for_each(|(sum, more)| *sum.1 += *more.1);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [sat, unsat, open] = self.problems;
        let all = sat + unsat + open;
        writeln!(f, "{all} problems, {} with a disagreement", self.disagreements)?;
        writeln!(f, "By the oracle {sat} sat, {unsat} unsat, {open} not known")?;
        write!(f, "{:12}", "")?;
        Answers::default().columns().iter().try_for_each(|column| write!(f, "{:>12}", column.0))?;
        for (engine, mut answers) in REGISTRY.iter().zip(self.engines) {
            write!(f, "\n{:12}", engine.name())?;
            answers.columns().iter().try_for_each(|column| write!(f, "{:12}", column.1))?;
        }
        Ok(())
    }
}
