//! One thread of the search: bounds a box, and closes, shrinks or splits it.

mod divide;

use std::ops::{ControlFlow, Range};

use nnprove_bounds::{Failure, IntervalBounds, NeuronRange};
use nnprove_check::Step;
use nnprove_core::{Interval, Piece, Reason};

use super::Shared;
use super::branch::Blame;
use super::refute::{Open, Refuter};
use super::subproblem::Subproblem;
use crate::driver::{Halt, Worker};
use crate::exact::{Effort, Leaf, Settled};
use crate::hunt::Hunter;
use crate::run::{MILLISECOND, Run};

/// A box that holds a violation with no witness is split this often before it is left open.
const MOST_STRIKES: u8 = 8;

/// After splitting this many boxes that hold a tie, a thread leaves further ones open at once.
const MOST_TIES: u32 = 50_000;

/// A box that cannot be bounded is halved this often before the search gives up on such boxes.
const MOST_BLIND_SPLITS: u8 = 60;

/// With up to this many open neurons, exact arithmetic may be quicker than splitting.
const FEW_NEURONS: usize = 32;

/// Progress is reported after about this much work.
const REPORT_WORK: u64 = 2 * MILLISECOND;

pub(super) struct Searcher<'a> {
    shared: &'a Shared<'a>,
    intervals: Option<IntervalBounds<'a>>,
    refuter: Refuter<'a>,
    hunter: Hunter<'a>,
    blame: Blame,
    spares: Vec<Subproblem>,
    /// For each disjunct that is open on the current box, its part of `obeyed`.
    open: Vec<(u32, Range<usize>)>,
    /// Cuts that the solutions of an open disjunct obey.
    obeyed: Vec<usize>,
    /// For a proof: the ranges that were tightened on the current box.
    tightened: Vec<NeuronRange>,
    point: Vec<f64>,
    clipped: Vec<Interval>,
    hull: Vec<Interval>,
    /// That of one evaluation, and its part in convolutions.
    costs: [u64; 2],
    ties: u32,
    /// Boxes, work and proved share that the budget's progress does not show yet.
    unreported: (u64, u64, f64),
}

impl Worker for Searcher<'_> {
    type Subproblem = Subproblem;

    // The kernels fill their vectors from one box, so a larger batch would gain nothing.
    fn batch_size(&self) -> usize {
        1
    }

    fn expand(
        &mut self,
        batch: &mut Vec<Subproblem>,
        children: &mut Vec<Subproblem>,
    ) -> ControlFlow<Halt> {
        while let Some(mut subproblem) = batch.pop() {
            let before = children.len();
            match self.bound(&mut subproblem) {
                Ok(()) => self.divide(subproblem, children),
                Err(Failure::Overflow) => {
                    self.halve_blindly(subproblem, Reason::Overflow, children)
                }
                Err(Failure::Domain(function)) => {
                    self.halve_blindly(
                        subproblem,
                        Reason::Domain(function.name().to_owned()),
                        children,
                    );
                }
                Err(Failure::Stopped(stop)) => {
                    batch.push(subproblem);
                    return ControlFlow::Break(Halt::Stopped(stop));
                }
            }
            let relaxed = self.refuter.bounds.relaxed().len() as u64;
            let evaluations = 8 + self.refuter.region.len() as u64 + relaxed;
            let substitution = (relaxed.pow(3) as f64 * self.refuter.bounds.density()) as u64 / 2;
            // A relaxed neuron reaches only a small patch of a convolution.
            let forms = evaluations * self.costs[0] - (relaxed - relaxed / 32) * self.costs[1];
            let work = 1500 + (forms + substitution) / 40;
            self.unreported.0 += 1;
            self.unreported.1 += work;
            let pauses = self.unreported.1 > REPORT_WORK && self.report_progress();
            if self.hunter.after_work(work, children.len() > before) {
                return ControlFlow::Break(Halt::Satisfied);
            }
            if pauses {
                return ControlFlow::Break(Halt::Paused);
            }
        }
        ControlFlow::Continue(())
    }
}

impl<'a> Searcher<'a> {
    pub fn new(shared: &'a Shared<'a>, index: usize) -> Self {
        Self {
            shared,
            intervals: None,
            refuter: Refuter::new(shared),
            hunter: Hunter::new(shared.run, index),
            blame: Blame::default(),
            spares: Vec::new(),
            open: Vec::new(),
            obeyed: Vec::new(),
            tightened: Vec::new(),
            point: Vec::new(),
            clipped: Vec::new(),
            hull: Vec::new(),
            costs: [shared.run.network.cost(), shared.run.network.convolution_cost()]
                .map(|own| own as u64),
            ties: 0,
            unreported: (0, 0, 0.0),
        }
    }

    /// Returns whether the search should pause.
    pub fn report_progress(&mut self) -> bool {
        let (boxes, work, proved) = std::mem::take(&mut self.unreported);
        self.shared.meter.add(self.shared.run, work, boxes, proved)
    }

    /// Whether it has bounded no box since its last report.
    pub fn has_just_reported(&self) -> bool {
        self.unreported.0 == 0
    }

    /// Fills in a root, with the disjuncts and neurons that intervals leave open.
    fn enter(&mut self, root: &mut Subproblem) {
        let (Run { problem, network, .. }, proof) = (self.shared.run, &self.shared.proof);
        let case = &problem.cases()[root.case];
        if root.region.is_empty() {
            root.region.clone_from(&case.region);
        }
        if root.open.is_empty() {
            root.open.extend(0..case.disjuncts.len() as u32);
        }
        root.is_entered = true;
        root.node = proof.name();
        proof.record(root.node, || Step::Enter { case: root.case });
        let intervals = self.intervals.get_or_insert_with(|| IntervalBounds::new(network));
        let domain = intervals.propagate(&root.region, |found, piece| {
            root.ranges.extend((piece != Piece::Zero).then_some(found));
        });
        root.open.retain(|&disjunct| {
            let least = |&atom| (atom, intervals.range(network.objective(atom)).lower);
            let mut atoms = case.disjuncts[disjunct as usize].atoms.iter().map(least);
            let refuted = atoms.find(|pair| pair.1 > 0.0 && domain.is_ok());
            refuted.inspect(|&own| proof.close_by_intervals(root.node, disjunct, &[own])).is_none()
        });
    }

    /// Sets `self.open` to the disjuncts that survive on the box and are worth searching further.
    fn bound(&mut self, subproblem: &mut Subproblem) -> Result<(), Failure> {
        let (Run { problem, budget, refuted_by_intervals, .. }, proof) =
            (self.shared.run, &self.shared.proof);
        self.open.clear();
        self.obeyed.clear();
        if !subproblem.is_entered {
            self.enter(subproblem);
        }
        if let Some(refuted) = refuted_by_intervals[subproblem.case].get() {
            subproblem.open.retain(|&disjunct| !refuted[disjunct as usize]);
        }
        if subproblem.open.is_empty() {
            return Ok(());
        }
        let Subproblem { region, ranges, node, .. } = subproblem;
        self.tightened.clear();
        let mut observer = |found| self.tightened.push(found);
        let observer = proof.is_recorded().then_some(&mut observer as _);
        let result = self.refuter.bounds.propagate(region, ranges, budget, observer);
        // The ranges stay even after a failure.
        proof.relax_for_cuts(
            *node,
            &self.tightened,
            (&self.refuter.bounds, result.is_ok()),
            &mut self.refuter.cuts,
        );
        result?;

        let disjuncts = &problem.cases()[subproblem.case].disjuncts;
        self.refuter.enter(*node, region, subproblem.open.iter().map(|&d| &disjuncts[d as usize]));
        self.blame.reset(&self.refuter.bounds);
        let (mut bound, mut margin, mut strike) = (f64::INFINITY, f64::INFINITY, false);
        for position in 0..subproblem.open.len() {
            if position % 64 == 63 {
                budget.check().map_err(Failure::Stopped)?;
            }
            let disjunct = subproblem.open[position];
            let has_choices = !disjuncts[disjunct as usize].choices.is_empty();
            let Some(open) = self.refuter.refute(&disjuncts[disjunct as usize]) else {
                proof.close(subproblem.node, disjunct, &self.refuter.used);
                continue;
            };
            if self.is_worth_splitting(subproblem, disjunct, open, has_choices, &mut strike) {
                (bound, margin) = (bound.min(open.bound), margin.min(open.margin));
                open.lane.inspect(|&lane| self.blame.charge(&self.refuter.bounds, lane));
                let start = self.obeyed.len();
                self.obeyed.extend(&self.refuter.used);
                self.open.push((disjunct, start..self.obeyed.len()));
            }
        }
        (subproblem.bound, subproblem.margin) = (bound, margin);
        subproblem.strikes = subproblem.strikes.saturating_add(strike.into());
        Ok(())
    }

    /// Hands an open disjunct's point to the hunter. No bound closes a box that holds a violation or
    /// a tie, so it is settled exactly, or split only while that may help.
    fn is_worth_splitting(
        &mut self,
        subproblem: &mut Subproblem,
        disjunct: u32,
        open: Open,
        has_choices: bool,
        strike: &mut bool,
    ) -> bool {
        self.point.clear();
        self.point.extend(subproblem.region.iter().map(|side| side.lower));
        for (&input, &x) in self.refuter.bounds.free_inputs().iter().zip(&self.refuter.point) {
            self.point[input as usize] = x;
        }
        self.hunter.suggest(subproblem.case, disjunct, &self.point, open.margin);
        let Shared { run, meter, .. } = self.shared;
        let is_float = run.problem.is_float();
        let noise = if is_float { open.slack } else { 4.0 * open.slack };
        // Where nothing is relaxed, the halves would get the same cuts again.
        let is_linear = open.lane.is_none() && !has_choices;
        if run.is_long(meter.work())
            && *run.settled(subproblem.case, disjunct, meter.work()) == Settled::Refuted
        {
            return false;
        }
        if open.margin > noise && !is_linear {
            return !run.is_long(meter.work())
                || self.is_worth_splitting_across(subproblem, disjunct);
        }
        self.hunter.replay(subproblem.case, disjunct, &self.point, open.margin);
        if self.shared.run.findings.has_witness() {
            return true;
        }
        if self.shared.run.intervals_refute(subproblem.case, disjunct) {
            return false;
        }
        let has_room = open.bound < -2.0 * noise;
        *strike |= is_linear || open.margin < -noise || !has_room;

        let Run { problem, findings, .. } = self.shared.run;
        let goes_on = match problem.grid() {
            // Splitting ends at single points, so only a search for a witness is ever cut short.
            Some(_) => !findings.has_real_only() || self.ties < MOST_TIES,
            None => subproblem.strikes < MOST_STRIKES && self.ties < MOST_TIES,
        };
        // The halves of a box with nothing to gain would all need the same.
        let is_stuck = !goes_on || is_linear && problem.grid().is_none() && !is_float;
        if self.settles(subproblem, disjunct, if is_stuck { Effort::Last } else { Effort::Early }) {
            return false;
        }
        self.ties += u32::from(problem.grid().is_none() || findings.has_real_only());
        if !goes_on {
            self.leave_open(subproblem, disjunct, Reason::Tie(self.point.clone()));
        }
        goes_on
    }

    /// Bounds do not converge across a jump, so a box with few open neurons is settled if one is a step.
    fn is_worth_splitting_across(&mut self, subproblem: &mut Subproblem, disjunct: u32) -> bool {
        let (Run { problem, findings, .. }, relaxed) =
            (self.shared.run, self.refuter.bounds.relaxed());
        let has_jump = || relaxed.iter().any(|neuron| neuron.function.is_some_and(|f| f.is_step()));
        if problem.grid().is_some() || relaxed.len() > FEW_NEURONS || !has_jump() {
            return true;
        }
        self.ties += u32::from(findings.has_real_only());
        if findings.has_real_only() && self.ties >= MOST_TIES {
            self.leave_open(subproblem, disjunct, Reason::Loose);
            return false;
        }
        !self.settles(subproblem, disjunct, Effort::Spare)
    }

    /// Whether exact arithmetic refutes a disjunct on a box. It may find a witness instead.
    fn settles(&self, subproblem: &Subproblem, disjunct: u32, effort: Effort) -> bool {
        let (Shared { run, meter, .. }, case) = (self.shared, subproblem.case);
        let condition = &run.problem.cases()[case].disjuncts[disjunct as usize];
        let leaf = Leaf { case, condition, region: &subproblem.region, splits: &[] };
        // Once no proof is left to find, only a witness is worth something.
        let is_lost = meter.left_open.get().is_some() || run.findings.has_real_only();
        let effort = if is_lost { Effort::Spare } else { effort };
        !run.findings.has_witness() && run.settle(leaf, effort, meter.work()) == Settled::Refuted
    }

    fn leave_open(&self, subproblem: &mut Subproblem, disjunct: u32, reason: Reason) {
        self.shared.meter.leave_part_open(reason, subproblem.case, disjunct, &subproblem.region);
        subproblem.share = 0.0;
    }

    /// Leaves the disjuncts of a box open, unless exact arithmetic refutes them.
    fn give_up(&self, subproblem: &mut Subproblem, reason: Reason) {
        for disjunct in subproblem.open.clone() {
            if !self.shared.run.intervals_refute(subproblem.case, disjunct)
                && !self.settles(subproblem, disjunct, Effort::Last)
            {
                self.leave_open(subproblem, disjunct, reason.clone());
            }
        }
    }
}
