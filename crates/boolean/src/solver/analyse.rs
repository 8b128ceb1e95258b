//! Turns a conflict into a clause, by resolving back to the first unique implication point.

use super::{Cause, Solver};
use crate::Literal;

impl Solver {
    /// Sets `reason` to literals that hold and imply `implied` through `cause`, or else violate it.
    fn explain(&mut self, cause: Cause, implied: Option<Literal>) {
        self.reason.clear();
        let position = match cause {
            Cause::Decision => {
                unreachable!("a decision is the last literal of its level to be met")
            }
            Cause::Gate(position) => position as usize,
            Cause::Clause(id) => {
                let clause = &mut self.clauses[id as usize];
                clause.last_used = self.conflicts;
                let others = clause.literals.iter().filter(|&&literal| Some(literal) != implied);
                return self.reason.extend(others.map(|&literal| !literal));
            }
        };
        let (gate, variable) =
            (&self.circuit.gates[position], self.circuit.sensors.len() + position);
        // The gate cannot have the value `is_on`, given the reason and the opposite of `implied`.
        let is_implied = implied.is_some_and(|literal| literal.variable() == variable);
        let is_on = self.holds[2 * variable] != is_implied;
        self.reason.extend((!is_implied).then_some(Literal::new(variable, is_on)));
        let before = implied.map_or(u32::MAX, |literal| self.assignments[literal.variable()].place);
        let mut slack = if is_on { gate.total() - gate.threshold } else { gate.threshold - 1 };
        let mut optional = Vec::new();
        for &(input, weight) in &gate.terms {
            let (against, known) =
                (if is_on { !input } else { input }, self.assignments[input.variable()]);
            if implied == Some(!against) {
                slack -= weight;
            } else if self.holds[against.index()] && known.place < before {
                slack -= weight;
                match self.seen[input.variable()] || known.level == 0 {
                    true => self.reason.push(against),
                    false => optional.push((known.place, weight, against)),
                }
            }
        }
        self.work += 6 * gate.terms.len() as u64;
        // Weight to spare lets the latest literals go.
        if slack < -1 {
            optional.sort_unstable_by_key(|spare| std::cmp::Reverse(spare.0));
        }
        for (_, weight, literal) in optional {
            if slack + weight < 0 { slack += weight } else { self.reason.push(literal) }
        }
    }

    pub(super) fn learn_from(&mut self, conflict: Cause) {
        self.conflicts += 1;
        self.explain(conflict, None);
        let level_of =
            |solver: &Self, literal: Literal| solver.assignments[literal.variable()].level;
        let level = self.reason.iter().map(|&literal| level_of(self, literal)).max().unwrap_or(0);
        if level == 0 {
            self.is_contradictory = true;
            return;
        }
        let (mut clause, mut open, mut place) = (Vec::new(), 0, self.trail.len());
        let last = loop {
            for &literal in &self.reason {
                let own = self.assignments[literal.variable()].level;
                if own > 0 && !std::mem::replace(&mut self.seen[literal.variable()], true) {
                    self.order.bump(literal.variable());
                    if own == level { open += 1 } else { clause.push(!literal) }
                }
            }
            let found =
                self.trail[..place].iter().rposition(|literal| self.seen[literal.variable()]);
            place = found.expect("a literal of the level is open");
            let literal = self.trail[place];
            self.seen[literal.variable()] = false;
            open -= 1;
            if open == 0 {
                break literal;
            }
            self.explain(self.assignments[literal.variable()].cause, Some(literal));
        };
        let mut learned = vec![!last];
        learned.extend(clause.iter().filter(|&&literal| !self.is_redundant(!literal)));
        clause.iter().for_each(|literal| self.seen[literal.variable()] = false);
        let mut levels: Vec<_> = learned.iter().map(|&literal| level_of(self, literal)).collect();
        levels.sort_unstable();
        levels.dedup();
        self.work += 500 + 60 * clause.len() as u64;
        self.order.decay();
        self.add(learned, levels.len() as u32);
    }

    /// Whether earlier literals of the clause imply this one.
    fn is_redundant(&mut self, literal: Literal) -> bool {
        let cause = self.assignments[literal.variable()].cause;
        if cause == Cause::Decision {
            return false;
        }
        self.explain(cause, Some(literal));
        let is_covered =
            |l: &Literal| self.seen[l.variable()] || self.assignments[l.variable()].level == 0;
        self.reason.iter().all(is_covered)
    }
}
