//! What all threads and strategies of one run share.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

use nnprove_bounds::{Network, Plan};
use nnprove_core::{Budget, Interval, OpenPart, Problem, Progress, Reason};

use crate::exact::{self, Tries};
use crate::findings::Findings;
use crate::hunt::Ledger;
use crate::proof::Proof;

/// Work is an estimate of nanoseconds. It is counted and not timed, so that a run can be repeated.
pub(crate) const MILLISECOND: u64 = 1_000_000;

pub(crate) struct Run<'a> {
    pub problem: &'a Problem,
    pub network: &'a Arc<Network>,
    pub budget: &'a Budget,
    /// Whether the attack runs alongside the search.
    pub attacks: bool,
    pub proof: Proof<'a>,
    pub findings: Findings,
    /// For each thread and the one that drives a GPU, kept while its strategy pauses.
    pub ledgers: Mutex<Vec<Ledger>>,
    /// Built only when the attack first runs, which an easy proof never lets it.
    attack_plan: OnceLock<Plan>,
    /// For each case, which disjuncts intervals on the source graph refute, once that was asked.
    pub refuted_by_intervals: Vec<OnceLock<Vec<bool>>>,
    pub tries: Tries,
}

impl<'a> Run<'a> {
    pub fn new(problem: &'a Problem, network: &'a Arc<Network>, budget: &'a Budget) -> Self {
        Self {
            problem,
            network,
            budget,
            attacks: true,
            proof: Proof::new(None, problem, network),
            findings: Findings::default(),
            ledgers: Mutex::new(vec![Ledger::default(); budget.threads.max(1) + 1]),
            attack_plan: OnceLock::new(),
            refuted_by_intervals: vec![OnceLock::new(); problem.cases().len()],
            tries: Tries::new(problem),
        }
    }

    pub fn attack_plan(&self) -> &Plan {
        self.attack_plan.get_or_init(|| {
            let mut plan = Plan::new(self.network);
            plan.build(self.network.observed(), None);
            plan
        })
    }

    /// The first resort for a disjunct that a search cannot settle. No proof step expresses it.
    pub fn intervals_refute(&self, case: usize, disjunct: u32) -> bool {
        let refute = || exact::intervals_refute(self.problem, &self.problem.cases()[case]);
        !self.proof.is_recorded()
            && self.refuted_by_intervals[case].get_or_init(refute)[disjunct as usize]
    }
}

/// How far one strategy has got, and how far it may go before it pauses.
#[derive(Default)]
pub(crate) struct Meter {
    work: AtomicU64,
    limit: AtomicU64,
    progress: Progress,
    /// Whether its proved share is of a part only, and so not for the user to see.
    is_quiet: bool,
    /// Why it first left a part of the region neither proved nor searched any further.
    pub left_open: OnceLock<Reason>,
    /// That part, and the number of all such parts.
    first_part: OnceLock<OpenPart>,
    parts: AtomicU64,
}

impl Meter {
    pub fn quiet() -> Self {
        Self { is_quiet: true, ..Self::default() }
    }

    pub fn work(&self) -> u64 {
        self.work.load(Relaxed)
    }

    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn pause_at(&self, work: u64) {
        self.limit.store(work, Relaxed);
    }

    pub fn proved_share(&self) -> f64 {
        self.progress.read().proved_share
    }

    /// Counts work, subproblems and a further share as proved. Returns whether to pause.
    pub fn add(&self, run: &Run, work: u64, subproblems: u64, proved_share: f64) -> bool {
        self.progress.add(0, proved_share);
        run.budget.progress.add(subproblems, 0.0);
        run.budget.progress.raise(if self.is_quiet { 0.0 } else { self.proved_share() });
        self.work.fetch_add(work, Relaxed) + work >= self.limit()
    }

    /// Takes back a share that will be searched again.
    pub fn set_proved_share(&self, share: f64) {
        self.progress.set(share);
    }

    pub fn leave_open(&self, reason: Reason) {
        self.left_open.get_or_init(|| reason);
    }

    /// The same, for a part that the answer can name.
    pub fn leave_part_open(&self, reason: Reason, case: usize, disjunct: u32, region: &[Interval]) {
        self.parts.fetch_add(1, Relaxed);
        if self.left_open.get().is_none() {
            self.leave_open(reason);
            let (disjunct, region) = (disjunct as usize, region.to_vec());
            _ = self.first_part.set(OpenPart {
                case,
                disjunct,
                region,
                bound: f64::NEG_INFINITY,
                among: 1,
            });
        }
    }

    pub fn part_left_open(&self) -> Option<OpenPart> {
        Some(OpenPart {
            among: self.parts.load(Relaxed) as usize,
            ..self.first_part.get()?.clone()
        })
    }
}
