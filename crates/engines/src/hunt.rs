//! A search's side of looking for a witness: replaying its own points, and running the attack.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use nnprove_core::{Case, Interval};

use crate::attack::{Attack, Seed};
use crate::run::{MILLISECOND, Run};

/// How many of the search's points the next round of the attack starts from.
const SEEDS: usize = 8;

/// Points that no replay confirmed are tried this often, and after that ever more rarely.
const FREE_REPLAYS: u64 = 32;

/// Up to this many cases, each gets the attack's full attention.
pub(crate) const FEW_CASES: usize = 8;

/// One thread's account of the work that it has done.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ledger {
    search: u64,
    attack: u64,
    rounds: u64,
}

pub(crate) struct Hunter<'a> {
    run: &'a Run<'a>,
    thread: usize,
    attack: Option<Attack<'a>>,
    /// The case that the attack will work on, its best points, and their margins.
    case: usize,
    seeds: Vec<Seed>,
    margins: [f64; SEEDS],
    suggestions: usize,
    candidates: u64,
    best_replayed: f64,
    /// The cases and disjuncts that have had a point replayed.
    replayed: BTreeSet<(usize, u32)>,
    ledger: Ledger,
    /// About the work of evaluating the network at one point.
    evaluation: u64,
}

impl<'a> Hunter<'a> {
    pub fn new(run: &'a Run<'a>, thread: usize) -> Self {
        Self {
            run,
            thread,
            attack: None,
            case: 0,
            seeds: vec![Seed::default(); SEEDS],
            margins: [f64::INFINITY; SEEDS],
            suggestions: 0,
            candidates: 0,
            best_replayed: 0.0,
            replayed: BTreeSet::new(),
            ledger: run.ledgers.lock().unwrap_or_else(PoisonError::into_inner)[thread],
            evaluation: 50 + run.network.cost() as u64 / 40,
        }
    }

    /// Remembers a point of an open subproblem, if it is among the best since the last round.
    pub fn suggest(&mut self, case: usize, disjunct: u32, point: &[f64], margin: f64) {
        if case != self.case {
            self.case = case;
            self.margins.fill(f64::INFINITY);
        }
        // The slots take turns, which keeps the seeds apart.
        self.suggestions += 1;
        let slot = self.suggestions / 4 % SEEDS;
        if margin < self.margins[slot] {
            self.margins[slot] = margin;
            self.seeds[slot].disjunct = disjunct as usize;
            self.seeds[slot].point.clear();
            self.seeds[slot].point.extend_from_slice(point);
        }
    }

    /// Replays a point whose margin is at most about zero. If that gives no sturdy witness, the
    /// attack tries to push the point inwards.
    pub fn replay(&mut self, case: usize, disjunct: u32, point: &[f64], margin: f64) {
        self.candidates += 1;
        let is_due = self
            .candidates
            .is_multiple_of(self.candidates.div_ceil(FREE_REPLAYS).next_power_of_two());
        let is_first = self.replayed.insert((case, disjunct));
        if !is_due && !is_first && margin >= 2.0 * self.best_replayed {
            return;
        }
        self.best_replayed = self.best_replayed.min(margin);
        let Run { problem, findings, attacks, budget, .. } = self.run;
        let is_sturdy = findings.replay(problem, &problem.cases()[case], point, budget);
        if !is_sturdy && *attacks && self.candidates.is_power_of_two() {
            self.run_attack(self.case);
        }
    }

    /// Counts the search's work, and lets the attack have its share: a third while a witness is
    /// still likely, and a twentieth of a long proof. An easy proof ends before its first round.
    /// Returns whether the search may end.
    pub fn after_work(&mut self, work: u64, is_open: bool) -> bool {
        self.ledger.search += work;
        // A round looks at one case only.
        let cases = self.run.problem.cases().len().div_ceil(FEW_CASES).max(1) as u64;
        let early = (100_000 * self.evaluation).min(1500 * MILLISECOND) / cases;
        let allowance = self.ledger.search.min(early) / 3 + self.ledger.search / 20;
        if self.run.attacks
            && is_open
            && self.ledger.attack + (400 * self.evaluation).min(MILLISECOND) < allowance
        {
            self.run_attack(self.case);
        }
        self.run.findings.suffice_after(work)
    }

    /// One round on a case, from the points suggested for it.
    pub fn run_attack(&mut self, case: usize) {
        let (run, mut count) = (self.run, 0);
        for slot in 0..SEEDS {
            if std::mem::replace(&mut self.margins[slot], f64::INFINITY) < f64::INFINITY
                && case == self.case
            {
                self.seeds.swap(count, slot);
                count += 1;
            }
        }
        let attack = self.attack.get_or_insert_with(|| Attack::new(run));
        let round = self.ledger.rounds * run.budget.threads as u64 + self.thread as u64;
        self.ledger.attack += attack.round(&run.problem.cases()[case], &self.seeds[..count], round);
        self.ledger.rounds += 1;
    }
}

impl Drop for Hunter<'_> {
    fn drop(&mut self) {
        self.run.ledgers.lock().unwrap_or_else(PoisonError::into_inner)[self.thread] = self.ledger;
    }
}

/// The nearest point whose coordinates have about `bits` binary digits, counted from the box's size.
pub(crate) fn snap(point: &[f64], case: &Case, bits: i32) -> Vec<f64> {
    let on_grid = |(&x, side): (&f64, &Interval)| {
        let step = (side.magnitude().log2().ceil() - f64::from(bits)).exp2();
        if step.is_normal() { (x / step).round() * step } else { x }
    };
    point.iter().zip(&case.region).map(on_grid).collect()
}
