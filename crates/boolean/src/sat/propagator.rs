//! Propagates inequalities inside CaDiCaL by their slack, and gives clauses only as reasons.

use cadical_sys::ExternalPropagator;

use super::cnf::Lit;
use super::weighted::Inequality;

const OPEN: u32 = u32::MAX;

/// A literal's position in a table with two entries for each variable.
fn index(literal: Lit) -> usize {
    2 * literal.unsigned_abs() as usize + usize::from(literal < 0)
}

struct Row {
    /// The heaviest come first.
    terms: Vec<(Lit, i64)>,
    /// The weight that may be false.
    allowance: i64,
}

#[derive(Default)]
pub(super) struct Propagator {
    rows: Vec<Row>,
    /// For each row, its allowance less the weight that is false.
    slack: Vec<i64>,
    /// For each literal, the rows that it is in, with its weight.
    uses: Vec<Vec<(u32, i64)>>,
    /// The false literals, in the order of their assignment.
    trail: Vec<Lit>,
    /// Where each decision level starts on the trail.
    levels: Vec<usize>,
    /// For each literal, its place on the trail, or `OPEN`.
    place: Vec<u32>,
    /// The rows that may force something.
    queue: Vec<u32>,
    is_queued: Vec<bool>,
    /// The next term to look at in the last row of the queue.
    cursor: (u32, usize),
    /// For each literal, the row that last forced it and the length of the trail then.
    reasons: Vec<(u32, u32)>,
    /// What is left of the clause that the solver is reading.
    clause: Vec<Lit>,
}

impl Propagator {
    /// Each inequality must hold if its literal does.
    pub fn new(conditional: Vec<(Lit, Inequality)>, variables: Lit) -> Self {
        let size = index(-variables) + 1;
        let mut this = Self {
            uses: vec![Vec::new(); size],
            place: vec![OPEN; size],
            reasons: vec![(0, 0); size],
            ..Self::default()
        };
        for (condition, inequality) in conditional.into_iter().filter(|row| row.1.bound > 0) {
            let (allowance, row) = (inequality.total(), this.rows.len() as u32);
            let mut terms = inequality.terms;
            terms.push((-condition, inequality.bound));
            terms.sort_by_key(|term| -term.1);
            terms.iter().for_each(|&(lit, weight)| this.uses[index(lit)].push((row, weight)));
            this.rows.push(Row { terms, allowance });
            this.slack.push(allowance);
            this.queue.push(row);
            this.is_queued.push(true);
        }
        this
    }

    /// The variables in its rows.
    pub fn variables(&self) -> Vec<Lit> {
        let is_used = |literal| !self.uses[index(literal)].is_empty();
        (1..self.uses.len() as Lit / 2).filter(|&v| is_used(v) || is_used(-v)).collect()
    }

    /// The next literal that a row forces. In a conflict it is the one that became false last.
    fn forced(&mut self, row: u32) -> Option<Lit> {
        let (terms, slack) = (&self.rows[row as usize].terms, self.slack[row as usize]);
        let place = |literal: Lit| self.place[index(literal)];
        let start = if self.cursor.0 == row { self.cursor.1 } else { 0 };
        if slack < 0 {
            self.cursor = (row, usize::MAX);
            let fallen = terms.iter().map(|term| term.0).filter(|&lit| place(lit) != OPEN);
            return fallen.max_by_key(|&lit| place(lit)).filter(|_| start != usize::MAX);
        }
        let mut heavy = terms.iter().enumerate().skip(start).take_while(|(_, t)| t.1 > slack);
        let (at, term) = heavy.find(|(_, t)| place(t.0) == OPEN && place(-t.0) == OPEN)?;
        self.cursor = (row, at + 1);
        Some(term.0)
    }

    /// Starts a clause that a row implies: enough of the literals that `is_false` to break it.
    fn explain(&mut self, row: usize, first: Lit, is_false: impl Fn(&Self, Lit) -> bool) {
        let Row { terms, allowance } = &self.rows[row];
        let mut slack = allowance - terms.iter().find(|t| t.0 == first).map_or(0, |t| t.1);
        self.clause.push(0);
        for &(literal, weight) in terms {
            if slack >= 0 && literal != first && is_false(self, literal) {
                self.clause.push(literal);
                slack -= weight;
            }
        }
        assert!(slack < 0, "a reason follows from its row");
        self.clause.extend((first != 0).then_some(first));
    }
}

impl ExternalPropagator for Propagator {
    fn are_reasons_forgettable(&mut self) -> bool {
        true
    }

    fn notify_assignment(&mut self, literals: &[Lit]) {
        for &literal in literals {
            let fallen = index(-literal);
            if self.place[fallen] != OPEN {
                continue;
            }
            self.place[fallen] = self.trail.len() as u32;
            self.trail.push(-literal);
            for &(row, weight) in &self.uses[fallen] {
                let at = row as usize;
                self.slack[at] -= weight;
                if !self.is_queued[at] && self.slack[at] < self.rows[at].terms[0].1 {
                    self.is_queued[at] = true;
                    self.queue.push(row);
                }
            }
        }
    }

    fn notify_new_decision_level(&mut self) {
        self.levels.push(self.trail.len());
    }

    fn notify_backtrack(&mut self, level: usize) {
        let kept = self.levels.get(level).copied().unwrap_or(self.trail.len());
        self.levels.truncate(level);
        for literal in self.trail.drain(kept..) {
            self.place[index(literal)] = OPEN;
            for &(row, weight) in &self.uses[index(literal)] {
                self.slack[row as usize] += weight;
            }
        }
        self.cursor.1 = 0;
    }

    fn cb_propagate(&mut self) -> Lit {
        while let Some(&row) = self.queue.last() {
            if let Some(literal) = self.forced(row) {
                self.reasons[index(literal)] = (row, self.trail.len() as u32);
                return literal;
            }
            self.queue.pop();
            self.is_queued[row as usize] = false;
            self.cursor.1 = 0;
        }
        0
    }

    fn cb_add_reason_clause_lit(&mut self, literal: Lit) -> Lit {
        if self.clause.is_empty() {
            let (row, then) = self.reasons[index(literal)];
            self.explain(row as usize, literal, |this, other| this.place[index(other)] < then);
        }
        self.cb_add_external_clause_lit()
    }

    /// Reads only the model, so a missed propagation costs time and nothing else.
    fn cb_check_found_model(&mut self, model: &[Lit]) -> bool {
        let mut holds = vec![false; self.place.len()];
        model.iter().for_each(|&literal| holds[index(literal)] = true);
        let lost = |row: &Row| -> i64 {
            row.terms.iter().filter(|term| !holds[index(term.0)]).map(|term| term.1).sum()
        };
        let broken = self.rows.iter().position(|row| lost(row) > row.allowance);
        self.clause.clear();
        if let Some(row) = broken {
            self.explain(row, 0, |_, literal| !holds[index(literal)]);
        }
        broken.is_none()
    }

    fn cb_has_external_clause(&mut self, is_forgettable: &mut bool) -> bool {
        *is_forgettable = true;
        !self.clause.is_empty()
    }

    fn cb_add_external_clause_lit(&mut self) -> Lit {
        self.clause.pop().unwrap_or(0)
    }
}
