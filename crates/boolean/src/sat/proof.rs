//! What a certificate needs of CaDiCaL: an LRAT proof of the checker's clauses, or a whole model.

use cadical_sys::{CaDiCal, ProofTracer, Status};
use nnprove_check::binary::{Cnf, Lemma};
use nnprove_core::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::cnf::{afford, signed};
use super::instance::{Alarm, CONFLICTS_AT_ONCE};
use crate::Region;

/// Whether the clauses have no model. If so, the lemmas that went to `record` prove it.
pub fn refute(
    cnf: &Cnf,
    record: impl FnMut(Lemma) + 'static,
    budget: &Budget,
) -> Result<bool, Stop> {
    let mut solver = CaDiCal::new();
    solver.set("seed", (budget.seed % 2_000_000_000) as i32);
    // The environment may turn it on, and its new variables do not follow by propagation.
    solver.set("factor", 0);
    let (numbers, forgotten, last) = (FxHashMap::default(), Vec::new(), cnf.clauses.len() as u64);
    let tracer = Tracer { record: Some(record), numbers, forgotten, originals: 0, last };
    solver.connect_proof_tracer1(tracer, true, false);
    for batch in cnf.clauses.chunks(1 << 14) {
        budget.check()?;
        batch.iter().flat_map(|own| own.iter().chain(&[0])).for_each(|&own| solver.add(own));
    }
    Ok(!is_satisfiable(&mut solver, budget)?)
}

/// The inputs of a member, and then values of the region's auxiliary variables that suit them.
pub fn with_auxiliaries(
    region: &Region,
    member: &[bool],
    budget: &Budget,
) -> Result<Vec<bool>, Stop> {
    let mut solver = CaDiCal::new();
    region.clauses.iter().flat_map(|own| own.iter().chain(&[0])).for_each(|&own| solver.add(own));
    (1..).zip(member).for_each(|(input, &value)| solver.clause1(signed(input, value)));
    assert!(is_satisfiable(&mut solver, budget)?, "a member satisfies the clauses");
    Ok((1..=solver.vars()).map(|variable| solver.val(variable) > 0).collect())
}

fn is_satisfiable(solver: &mut CaDiCal, budget: &Budget) -> Result<bool, Stop> {
    solver.connect_terminator(Alarm(budget.clone()));
    loop {
        solver.limit("conflicts", CONFLICTS_AT_ONCE);
        match solver.solve() {
            Status::UNKNOWN => {
                afford((solver.irredundant() + 2 * solver.redundant()) as usize, budget)?
            }
            status => return Ok(status == Status::SATISFIABLE),
        }
    }
}

/// CaDiCaL derives clauses while it is still given some, so its numbers are not the proof's.
struct Tracer<R> {
    /// `None` once the proof is whole.
    record: Option<R>,
    numbers: FxHashMap<i64, u64>,
    forgotten: Vec<u64>,
    originals: u64,
    last: u64,
}

impl<R: FnMut(Lemma)> Tracer<R> {
    fn derive(&mut self, clause: &[i32], antecedents: &[i64]) {
        // A panic cannot pass through the solver. No clause has the number 0, so the check fails.
        let hints = antecedents.iter().map(|id| self.numbers.get(id).copied().unwrap_or(0));
        let forgotten = std::mem::take(&mut self.forgotten);
        if let Some(record) = &mut self.record {
            record(Lemma { forgotten, literals: clause.to_vec(), hints: hints.collect() });
        }
        self.record.take_if(|_| clause.is_empty());
    }
}

impl<R: FnMut(Lemma)> ProofTracer for Tracer<R> {
    fn add_original_clause(&mut self, id: i64, _: bool, clause: &[i32], _: bool) {
        self.originals += 1;
        self.numbers.insert(id, self.originals);
        if clause.is_empty() {
            self.derive(clause, &[id]);
        }
    }

    fn add_derived_clause(&mut self, id: i64, _: bool, _: i32, clause: &[i32], hints: &[i64]) {
        self.derive(clause, hints);
        self.last += 1;
        self.numbers.insert(id, self.last);
    }

    fn delete_clause(&mut self, id: i64, _: bool, _: &[i32]) {
        self.forgotten.extend(self.numbers.remove(&id));
    }

    // The rest is for incremental proofs and other formats.
    fn weaken_minus(&mut self, _: i64, _: &[i32]) {}
    fn strengthen(&mut self, _: i64) {}
    fn finalize_clause(&mut self, _: i64, _: &[i32]) {}
    fn add_assumption(&mut self, _: i32) {}
    fn add_constraint(&mut self, _: &[i32]) {}
    fn reset_assumptions(&mut self) {}
    fn add_assumption_clause(&mut self, _: i64, _: &[i32], _: &[i64]) {}
    fn conclude_sat(&mut self, _: i32, _: &[i32]) {}
    fn conclude_unsat(&mut self, _: i32, _: &[i64]) {}
    fn conclude_unknown(&mut self, _: &[i32]) {}
}
