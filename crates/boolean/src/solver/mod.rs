//! Conflict-driven search for values of the sensors that turn a literal on.
//!
//! Gates propagate natively, by counting, and explain themselves as clauses only when a conflict
//! asks. The caller adds clauses for the patterns that no input reaches.

mod analyse;
mod order;
mod propagate;

use std::sync::Arc;

use self::order::Order;
use crate::{Circuit, Literal};

/// The conflicts in the shortest run between two restarts.
const RESTART_UNIT: u64 = 128;

/// Half of the learned clauses go when there are this many, which then grows.
const FIRST_CLAUSE_LIMIT: usize = 3000;

/// How a search ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// [`Solver::values`] turn the literal on, and obey all clauses.
    Satisfied,
    /// No values do.
    Refuted,
    /// The work ran out. The next call goes on.
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Decision,
    Clause(u32),
    Gate(u32),
}

#[derive(Clone, Copy, Debug)]
struct Assignment {
    level: u32,
    /// Its place on the trail.
    place: u32,
    cause: Cause,
}

#[derive(Clone, Debug)]
struct Clause {
    /// The first two are watched.
    literals: Vec<Literal>,
    /// The number of levels that it spanned when learned. Zero if it must be kept.
    glue: u32,
    last_used: u64,
}

/// How much weight may yet fail before a gate must be off, and may yet hold before it must be on.
#[derive(Clone, Copy, Debug)]
struct Slack {
    of: [i64; 2],
    heaviest: i64,
}

/// A search on one circuit. It keeps what it learns from one call to the next.
#[derive(Debug)]
pub struct Solver {
    circuit: Arc<Circuit>,
    /// By variable: the gates that read it, each as a literal with the sign of the term.
    readers: Vec<Vec<(Literal, i64)>>,
    slacks: Vec<Slack>,
    clauses: Vec<Clause>,
    /// By literal: the clauses to visit when it fails, each with a literal that may satisfy it.
    watches: Vec<Vec<(u32, Literal)>>,
    /// By literal.
    holds: Vec<bool>,
    assignments: Vec<Assignment>,
    /// The value that each variable last had.
    phases: Vec<bool>,
    trail: Vec<Literal>,
    /// Where each level after the first begins on the trail.
    levels: Vec<usize>,
    /// The literals before this place have been propagated.
    head: usize,
    order: Order,
    seen: Vec<bool>,
    reason: Vec<Literal>,
    is_contradictory: bool,
    conflicts: u64,
    restarts: u64,
    next_restart: u64,
    learned_room: usize,
    work: u64,
}

impl Solver {
    /// Starts a search that first tries `phases`, one for each variable.
    pub fn new(circuit: Arc<Circuit>, phases: Vec<bool>) -> Self {
        let count = circuit.variable_count();
        let (mut readers, mut slacks) = (vec![Vec::new(); count], Vec::new());
        for (position, gate) in circuit.gates.iter().enumerate() {
            for &(literal, weight) in &gate.terms {
                readers[literal.variable()].push((Literal::new(position, literal.value()), weight));
            }
            let heaviest = gate.terms.iter().map(|term| term.1).max().unwrap_or(0);
            slacks
                .push(Slack { of: [gate.total() - gate.threshold, gate.threshold - 1], heaviest });
        }
        let mut solver = Self {
            circuit: circuit.clone(),
            readers,
            slacks,
            clauses: Vec::new(),
            watches: vec![Vec::new(); 2 * count],
            holds: vec![false; 2 * count],
            assignments: vec![Assignment { level: 0, place: 0, cause: Cause::Decision }; count],
            phases,
            trail: Vec::new(),
            levels: Vec::new(),
            head: 0,
            order: Order::new(count),
            seen: vec![false; count],
            reason: Vec::new(),
            is_contradictory: false,
            conflicts: 0,
            restarts: 0,
            next_restart: RESTART_UNIT,
            learned_room: FIRST_CLAUSE_LIMIT,
            work: 4 * circuit.edge_count() as u64,
        };
        solver.is_contradictory =
            (0..circuit.gates.len()).any(|gate| solver.examine(gate).is_err());
        solver
    }

    /// The value of each variable, after [`Status::Satisfied`].
    pub fn values(&self) -> Vec<bool> {
        self.holds.iter().step_by(2).copied().collect()
    }

    /// The number of conflicts so far.
    pub fn conflicts(&self) -> u64 {
        self.conflicts
    }

    /// About how many nanoseconds it has spent since the last call.
    pub fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.work)
    }

    /// Searches for values that turn `target` on, until its work since it was last taken is `work`.
    pub fn solve(&mut self, target: Literal, work: u64) -> Status {
        if self.levels.first().is_some_and(|&start| self.trail[start] != target) {
            self.backtrack(0);
        }
        while !self.is_contradictory {
            if let Err(cause) = self.propagate() {
                self.learn_from(cause);
            } else if self.holds[(!target).index()] {
                return Status::Refuted;
            } else if self.work >= work {
                return Status::Paused;
            } else if self.conflicts >= self.next_restart {
                self.restart();
            } else {
                let holds = &self.holds;
                let mut next =
                    || self.order.pop(|variable| !holds[2 * variable] && !holds[2 * variable + 1]);
                let decision = match holds[target.index()] {
                    false => Some(target),
                    true => next().map(|variable| Literal::new(variable, self.phases[variable])),
                };
                let Some(decision) = decision else { return Status::Satisfied };
                self.levels.push(self.trail.len());
                self.assign(decision, Cause::Decision);
            }
        }
        Status::Refuted
    }

    /// Rules out that all of `literals`, which are of distinct variables, hold together.
    pub fn forbid(&mut self, literals: &[Literal]) {
        let clause: Vec<_> = literals.iter().map(|&literal| !literal).collect();
        self.add(clause, 0);
    }

    /// Adds a clause, and backtracks as far as its watches need.
    fn add(&mut self, mut literals: Vec<Literal>, glue: u32) {
        let failed_at = |solver: &Self, literal: Literal| match solver.holds[(!literal).index()] {
            true => solver.assignments[literal.variable()].level,
            false => u32::MAX,
        };
        literals.sort_by_key(|&literal| std::cmp::Reverse(failed_at(self, literal)));
        let [first, second] = [0, 1].map(|at| literals.get(at).map_or(0, |&l| failed_at(self, l)));
        if first == 0 {
            self.is_contradictory = true;
            return;
        }
        if second < u32::MAX {
            self.backtrack(second.min(first - 1) as usize);
        }
        let (id, implied) = (self.clauses.len() as u32, literals[0]);
        let cause = if literals.len() > 1 { Cause::Clause(id) } else { Cause::Decision };
        if literals.len() > 1 {
            self.clauses.push(Clause { literals, glue, last_used: self.conflicts });
            self.watch(id);
        }
        if second < first && !self.holds[implied.index()] {
            self.assign(implied, cause);
        }
    }

    fn watch(&mut self, id: u32) {
        let literals = &self.clauses[id as usize].literals;
        self.watches[literals[0].index()].push((id, literals[1]));
        self.watches[literals[1].index()].push((id, literals[0]));
    }

    /// Restarts, in Luby's rhythm, and now and then forgets the least useful clauses.
    fn restart(&mut self) {
        self.backtrack(0);
        self.restarts += 1;
        let mut place = self.restarts + 1;
        while !(place + 1).is_power_of_two() {
            place -= (1 << place.ilog2()) - 1;
        }
        self.next_restart = self.conflicts + RESTART_UNIT * place.div_ceil(2);
        let mut uses: Vec<_> =
            self.clauses.iter().filter(|c| c.glue > 2).map(|c| c.last_used).collect();
        if uses.len() > self.learned_room {
            let middle = uses.len() / 2;
            let cutoff = *uses.select_nth_unstable(middle).1;
            // Nothing asks for the causes of the first level, so clauses may move.
            self.clauses.retain(|clause| clause.glue <= 2 || clause.last_used > cutoff);
            self.watches.iter_mut().for_each(Vec::clear);
            (0..self.clauses.len() as u32).for_each(|id| self.watch(id));
            self.learned_room =
                (self.learned_room + FIRST_CLAUSE_LIMIT / 10).min(10 * FIRST_CLAUSE_LIMIT);
        }
    }
}
