//! The search's side of looking for a witness: replaying its own points, and running the attack.

use std::collections::BTreeSet;

use super::Shared;
use crate::attack::Attack;

/// How many of the search's points the next round of the attack starts from.
const SEEDS: usize = 8;

/// The attack gets a third of the search's work up to here, and a twentieth throughout.
const EARLY_WORK: u64 = 100_000;

/// The attack's allowance must reach this before it starts, so an easy proof never pays for it.
const HEAD_START: u64 = 400;

/// Points that no replay confirmed are tried this often, and after that ever more rarely.
const FREE_REPLAYS: u64 = 32;

pub(super) struct Hunter<'a> {
    shared: &'a Shared<'a>,
    attack: Option<Attack<'a>>,
    seed: u64,
    /// The case that the attack will work on, its best points, and their margins.
    case: usize,
    seeds: Vec<Vec<f64>>,
    margins: Vec<f64>,
    candidates: u64,
    best_replayed: f64,
    /// The cases and disjuncts that have had a point replayed.
    replayed: BTreeSet<(usize, u32)>,
    /// Both in evaluations of the network.
    search_work: u64,
    attack_work: u64,
}

impl<'a> Hunter<'a> {
    pub fn new(shared: &'a Shared<'a>, index: usize) -> Self {
        Self {
            shared,
            attack: None,
            seed: shared.budget.seed.wrapping_add(index as u64),
            case: 0,
            seeds: vec![Vec::new(); SEEDS],
            margins: vec![f64::INFINITY; SEEDS],
            candidates: 0,
            best_replayed: 0.0,
            replayed: BTreeSet::new(),
            search_work: 0,
            attack_work: 0,
        }
    }

    /// Remembers a point of an open box, if it is among the best since the last round.
    pub fn suggest(&mut self, case: usize, point: &[f64], margin: f64) {
        if case != self.case {
            self.case = case;
            self.margins.fill(f64::INFINITY);
        }
        // The slots take turns, which keeps the seeds apart.
        let slot = (self.search_work / 256) as usize % SEEDS;
        if margin < self.margins[slot] {
            self.margins[slot] = margin;
            self.seeds[slot].clear();
            self.seeds[slot].extend_from_slice(point);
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
        let Shared { problem, findings, options, .. } = self.shared;
        let is_sturdy = findings.replay(problem, &problem.cases()[case], point);
        if !is_sturdy && options.attack && self.candidates.is_power_of_two() {
            self.run_attack();
        }
    }

    /// Counts the work of one box, and lets the attack have its share: large while a witness is
    /// still likely, and small in a long proof. Returns whether the search may end.
    pub fn after_box(&mut self, work: u64, is_open: bool) -> bool {
        self.search_work += work;
        let allowance = self.search_work.min(EARLY_WORK) / 3 + self.search_work / 20;
        if self.shared.options.attack && is_open && self.attack_work + HEAD_START < allowance {
            self.run_attack();
        }
        self.shared.findings.suffice_after(work)
    }

    fn run_attack(&mut self) {
        let shared = self.shared;
        let new = || Attack::new(shared.problem, shared.point_network(), self.seed);
        let attack = self.attack.get_or_insert_with(new);
        let mut count = 0;
        for slot in 0..SEEDS {
            if std::mem::replace(&mut self.margins[slot], f64::INFINITY) < f64::INFINITY {
                self.seeds.swap(count, slot);
                count += 1;
            }
        }
        let case = &shared.problem.cases()[self.case];
        self.attack_work +=
            attack.round(case, &self.seeds[..count], shared.budget, &shared.findings);
    }
}
