//! Checks an LRAT proof in which every lemma follows by unit propagation along its hints.

use serde::{Deserialize, Serialize};

use super::cnf::{Cnf, Literal};
use crate::{Checked, require};

/// A clause that follows from earlier ones. It gets the next number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lemma {
    /// The clauses that are not used from here on.
    pub forgotten: Vec<u64>,
    /// None, in the last lemma.
    pub literals: Vec<Literal>,
    /// If all its literals are false, these clauses each force a literal, until one is false.
    pub hints: Vec<u64>,
}

/// Confirms that the clauses have no model. It reads up to the empty clause, or the lemma at fault.
pub fn check_refutation(cnf: Cnf, lemmas: impl IntoIterator<Item = Lemma>) -> Checked {
    let variables = cnf.variables.unsigned_abs();
    let place = |literal: Literal| 2 * literal.unsigned_abs() as usize + usize::from(literal < 0);
    let index = |number: u64| usize::try_from(number).ok()?.checked_sub(1);
    let mut clauses: Vec<_> = cnf.clauses.into_iter().map(Some).collect();
    // For each literal, the last round in which it was false. So nothing has to be undone.
    let mut false_in = vec![0u64; 2 * (variables as usize + 1)];
    for (round, Lemma { forgotten, mut literals, hints }) in (1..).zip(lemmas) {
        for number in forgotten {
            let clause = index(number).and_then(|index| clauses.get_mut(index)?.take());
            require(clause.is_some(), "a clause is forgotten that is not there")?;
        }
        for &literal in &literals {
            require((1..=variables).contains(&literal.unsigned_abs()), "a variable is unknown")?;
            false_in[place(literal)] = round;
        }
        let mut hints = hints.into_iter();
        loop {
            let hint = hints.next().ok_or("the hints end without a conflict")?;
            let clause = index(hint).and_then(|index| clauses.get(index)?.as_deref());
            let clause = clause.ok_or("a hint names a clause that is not there")?;
            let mut open = clause.iter().filter(|&&literal| false_in[place(literal)] != round);
            let Some(&unit) = open.next() else { break };
            require(open.all(|&other| other == unit), "a hint leaves two literals open")?;
            false_in[place(-unit)] = round;
        }
        if literals.is_empty() {
            return Ok(());
        }
        literals.sort_unstable();
        literals.dedup();
        clauses.push(Some(literals.into()));
    }
    Err("the proof ends without the empty clause")
}
