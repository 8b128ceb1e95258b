//! A growing formula, with constants that fold away.

use nnprove_core::{Budget, Stop};

/// A literal as in DIMACS, or a constant.
pub(super) type Lit = i32;

pub(super) const TRUE: Lit = Lit::MAX;
pub(super) const FALSE: Lit = -TRUE;

/// What a short clause costs in CaDiCaL, with its watches, its copy during collection and its share
/// of the variables.
const CLAUSE_BYTES: usize = 200;

/// `literal` if `value`, and else its negation.
pub(super) fn signed(literal: Lit, value: bool) -> Lit {
    if value { literal } else { -literal }
}

/// An error if time is up, or if so many clauses do not fit.
pub(super) fn afford(clauses: usize, budget: &Budget) -> Result<(), Stop> {
    budget.check()?;
    let fits = clauses.saturating_mul(CLAUSE_BYTES) <= budget.memory && clauses < 1 << 30;
    if fits { Ok(()) } else { Err(Stop::Memory) }
}

#[derive(Default)]
pub(super) struct Cnf {
    /// The highest variable.
    pub variables: Lit,
    /// The number of clauses in `literals`.
    pub clauses: usize,
    /// Each clause ends with 0.
    pub literals: Vec<Lit>,
}

impl Cnf {
    pub fn fresh(&mut self) -> Lit {
        self.variables += 1;
        self.variables
    }

    pub fn add(&mut self, clause: &[Lit]) {
        if !clause.contains(&TRUE) {
            self.literals.extend(clause.iter().filter(|&&literal| literal != FALSE));
            self.literals.push(0);
            self.clauses += 1;
        }
    }

    /// A literal that is the OR of these.
    pub fn any(&mut self, literals: &[Lit]) -> Lit {
        let mut open: Vec<_> = literals.iter().copied().filter(|&lit| lit != FALSE).collect();
        match open[..] {
            _ if open.contains(&TRUE) => TRUE,
            [] => FALSE,
            [only] => only,
            _ => {
                let result = self.fresh();
                open.iter().for_each(|&literal| self.add(&[-literal, result]));
                open.push(-result);
                self.add(&open);
                result
            }
        }
    }

    /// A literal that is `high` if `test` holds and else `low`, where `low` implies `high`.
    pub fn step(&mut self, test: Lit, low: Lit, high: Lit) -> Lit {
        plain_choice(test, low, high).unwrap_or_else(|| {
            let result = self.fresh();
            self.add(&[-low, result]);
            self.add(&[-test, -high, result]);
            self.add(&[-result, high]);
            self.add(&[-result, test, low]);
            result
        })
    }
}

/// `high` if `test` holds and else `low`, if that takes no new variable.
pub(super) fn plain_choice(test: Lit, low: Lit, high: Lit) -> Option<Lit> {
    match (test, low, high) {
        (TRUE, ..) => Some(high),
        (FALSE, ..) => Some(low),
        (_, FALSE, TRUE) => Some(test),
        (_, TRUE, FALSE) => Some(-test),
        _ => (low == high).then_some(low),
    }
}
