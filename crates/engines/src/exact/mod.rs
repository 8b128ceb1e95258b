//! Settles in exact rationals a leaf that rounding keeps open: a tie, a touching boundary, a huge
//! or tiny scale, or inputs without bounds.
//!
//! The network becomes exact affine forms in the inputs and in the neurons whose piece is still
//! open. A search splits those neurons, the choices and the gaps of a grid wherever an exact LP's
//! point breaks them. It is complete for piecewise-linear networks, but for its limit on work.
//! Other functions are only relaxed. No proof step expresses that search, so while steps are
//! recorded it is only the last resort, and [`proof`] repeats its refutation. A problem in
//! floats is settled by halving its box of floats instead.

mod affine;
mod floats;
mod form;
mod model;
mod outputs;
mod proof;
mod range;
mod search;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use nnprove_core::{Atom, Budget, Conjunction, Interval, Problem, Rational, exact};

pub(crate) use self::affine::{affine_left_side, decide_by_intervals};
pub use self::floats::cancelled_may_overflow;
pub(crate) use self::floats::overflowing_cases;
use self::model::Model;
pub(crate) use self::outputs::intervals_refute;
use self::search::{End, Goal, Search};
use crate::run::{MILLISECOND, Run};

/// The work for each of the two tries at turning a real violation into a witness.
const WITNESS_WORK: u64 = 30 * MILLISECOND;

/// A search is long after this much work, times the square of the number of neurons.
const PATIENCE: u64 = MILLISECOND / 10;

/// Up to this many disjuncts are each tried whole before the answer is `unknown`.
const FEW_DISJUNCTS: usize = 64;

/// A part of one case.
#[derive(Clone, Copy)]
pub(crate) struct Leaf<'a> {
    pub case: usize,
    /// What must hold beside the case's exact bounds: one of its disjuncts, or a branch of one.
    pub condition: &'a Conjunction,
    /// A box within the case's.
    pub region: &'a [Interval],
    /// Further atoms on the tensors of the problem's real graph, such as neurons' arguments.
    pub splits: &'a [Atom],
}

/// What is known about a leaf.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Settled {
    /// No input in it, or on a grid no grid point, meets the condition.
    Refuted,
    /// One does, at about this point. The findings now hold a witness, or else the point.
    Violated(Vec<f64>),
    /// It is not piecewise linear, or too much work.
    Open,
}

/// How much a leaf is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effort {
    /// Splitting may well close it, so even a refutation counts as waste.
    Spare,
    /// It holds a tie, but the caller can still split it.
    Early,
    /// Otherwise the answer is `unknown`.
    Last,
}

/// What a run remembers of its tries.
pub(crate) struct Tries {
    /// For each effort, the work that refuted nothing.
    waste: [AtomicU64; 3],
    /// For each case, what is known of each whole disjunct, once that was asked.
    wholes: Vec<OnceLock<Vec<OnceLock<Settled>>>>,
}

impl Tries {
    pub fn new(problem: &Problem) -> Self {
        Self { waste: Default::default(), wholes: vec![OnceLock::new(); problem.cases().len()] }
    }
}

impl Run<'_> {
    /// Settles a leaf, unless earlier tries have wasted too much beside the caller's own `work`.
    pub fn settle(&self, leaf: Leaf, effort: Effort, work: u64) -> Settled {
        if self.proof.is_recorded() {
            Settled::Open
        } else {
            self.settle_silently(leaf, effort, work)
        }
    }

    fn settle_silently(&self, leaf: Leaf, effort: Effort, work: u64) -> Settled {
        let limit = MILLISECOND * if effort == Effort::Last { 2000 } else { 100 };
        let waste = &self.tries.waste[effort as usize];
        if waste.load(Relaxed) > limit + work / 8 {
            return Settled::Open;
        }
        let fuel = Fuel::new(self.budget, limit);
        let settled = match self.problem.is_float() {
            true => self.settle_in_floats(leaf, &fuel),
            false => self.settle_over_reals(leaf, &fuel),
        };
        // Splitting ends on a grid, and mostly sooner than this.
        let was_needed =
            effort == Effort::Last || effort == Effort::Early && self.problem.grid().is_none();
        if settled != Settled::Refuted || !was_needed {
            waste.fetch_add(fuel.spent.get(), Relaxed);
        }
        settled
    }

    /// Settles a disjunct on the whole box of its case.
    pub fn settle_whole(&self, case: usize, disjunct: u32, effort: Effort, work: u64) -> Settled {
        self.settle(self.whole(case, disjunct), effort, work)
    }

    fn whole(&self, case: usize, disjunct: u32) -> Leaf<'_> {
        let whole = &self.problem.cases()[case];
        Leaf {
            case,
            condition: &whole.disjuncts[disjunct as usize],
            region: &whole.region,
            splits: &[],
        }
    }

    /// The last resort of a search that gave up, if `cases` have few disjuncts. It may find a witness.
    pub fn refutes_all(&self, cases: &[usize]) -> bool {
        let own = |&case: &usize| {
            (0..self.problem.cases()[case].disjuncts.len() as u32).map(move |d| (case, d))
        };
        let all = cases.iter().flat_map(own);
        let is_open = |&(case, disjunct): &(usize, u32)| {
            self.findings.has_witness()
                || self.settle_silently(self.whole(case, disjunct), Effort::Last, 0)
                    != Settled::Refuted
        };
        all.clone().count() <= FEW_DISJUNCTS
            && all.filter(is_open).count() == 0
            && (!self.proof.is_recorded() || self.prove_exactly())
    }

    /// Settles a whole disjunct with little effort, and only the first time that it is asked.
    pub fn settle_once(&self, case: usize, disjunct: u32, work: u64) -> &Settled {
        let all = || vec![OnceLock::new(); self.problem.cases()[case].disjuncts.len()];
        self.tries.wholes[case].get_or_init(all)[disjunct as usize].get_or_init(|| {
            match self.intervals_refute(case, disjunct) {
                true => Settled::Refuted,
                false => self.settle_whole(case, disjunct, Effort::Early, work),
            }
        })
    }

    /// Whether a search that has done this much work is long for the size of its network.
    pub fn is_long(&self, work: u64) -> bool {
        work / PATIENCE > (self.network.nonlinear_count() as u64).pow(2)
    }

    /// What is known of a whole disjunct. Splitting across a jump or a product may never reach the
    /// tie that keeps it open, so a long search asks without one.
    pub fn settled(&self, case: usize, disjunct: u32, work: u64) -> &Settled {
        if self.is_long(work) && !self.findings.has_witness() {
            return self.settle_once(case, disjunct, work);
        }
        let known = self.tries.wholes[case].get().and_then(|all| all[disjunct as usize].get());
        known.unwrap_or(&Settled::Open)
    }

    fn settle_over_reals(&self, leaf: Leaf, fuel: &Fuel) -> Settled {
        let (problem, graph) = (self.problem, self.problem.real_graph());
        let may_be_undefined = || problem.enclose(leaf.region).is_none();
        let is_total = !graph.nodes().iter().any(|node| node.varies && node.is_partial());
        if !fuel.could_spend(Model::least_work(graph)) || !is_total && may_be_undefined() {
            return Settled::Open;
        }
        let Some(model) = Model::new(problem, leaf, fuel) else { return Settled::Open };
        let point = match Search::new(&model, Goal::Any, fuel, &mut |_| true).run() {
            Ok(()) => return Settled::Refuted,
            Err(End::GaveUp) => return Settled::Open,
            Err(End::Found(point)) => point,
        };
        let mut is_witness = |point: &[Rational]| {
            fuel.spend(20 * graph.operation_count() as u64);
            self.findings.replay(
                problem,
                &problem.cases()[leaf.case],
                &rounded(point),
                self.budget,
            );
            self.findings.has_witness()
        };
        for goal in [Goal::Inside, Goal::Representable] {
            fuel.refill(WITNESS_WORK);
            let end = Search::new(&model, goal, fuel, &mut is_witness).run();
            if matches!(end, Err(End::Found(_))) || is_witness(&point) {
                return Settled::Violated(rounded(&point));
            }
        }
        if problem.is_float() {
            return Settled::Open;
        }
        self.findings.note_real_only(rounded(&point));
        Settled::Violated(rounded(&point))
    }
}

fn rounded(point: &[Rational]) -> Vec<f64> {
    point.iter().map(exact::nearest).collect()
}

/// The work of one try, which also ends with the budget.
struct Fuel<'a> {
    budget: &'a Budget,
    spent: Cell<u64>,
    limit: Cell<u64>,
}

impl<'a> Fuel<'a> {
    fn new(budget: &'a Budget, limit: u64) -> Self {
        Self { budget, spent: Cell::new(0), limit: Cell::new(limit) }
    }

    fn could_spend(&self, work: u64) -> bool {
        self.spent.get().saturating_add(work) < self.limit.get()
    }

    /// Counts work that is about to be done. Once it has said no, it always does until a refill.
    fn spend(&self, work: u64) -> bool {
        let goes_on = self.could_spend(work) && self.budget.check().is_ok();
        if goes_on {
            self.spent.set(self.spent.get() + work)
        } else {
            self.limit.set(0)
        }
        goes_on
    }

    fn refill(&self, work: u64) {
        self.limit.set(self.spent.get() + work);
    }
}
