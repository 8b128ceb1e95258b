//! The tree search of the star engines. Each disjunct has its own tree, whose stars include its
//! rows, so a part is safe exactly when its star is empty.

use std::ops::ControlFlow;
use std::sync::Arc;

use nnprove_check::{Step, TreeNode};
use nnprove_core::{Conjunction, Interval, OpenPart, Problem, Reason};
use nnprove_star::{
    Effort, Form, Journal, Lost, Occupancy, OpenStar, Pass, Probe, Relaxation, Split,
};

use super::proof::is_lower_part;
use super::witness::Hunt;
use super::{Root, StarEngine, mentioned};
use crate::driver::{Halt, Subproblem, Worker};
use crate::exact::{self, Leaf, Settled};
use crate::run::{Meter, Run};

/// Up to this many inputs, a tie is settled in its star's own box and not in the whole one.
const FEW_INPUTS: usize = 64;

/// Roughly the nanoseconds that a pass and a probe take for each byte of a star.
const WORK_PER_BYTE: u64 = 10;

pub(super) enum Task {
    Case(usize),
    Part(Part),
}

#[derive(Clone)]
pub(super) struct Part {
    root: Arc<Root>,
    case: usize,
    disjunct: u32,
    /// In a proof: its name, and the disjunct with the branches that it has taken.
    node: TreeNode,
    taken: Option<Arc<Conjunction>>,
    /// `None` for the whole disjunct.
    star: Option<Box<OpenStar>>,
    share: f64,
    /// Its parent's excess.
    priority: f64,
    bytes: usize,
}

impl Subproblem for Task {
    fn priority(&self) -> f64 {
        if let Self::Part(part) = self { part.priority } else { f64::NEG_INFINITY }
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + if let Self::Part(part) = self { part.bytes } else { 0 }
    }
}

pub(super) fn worst_part(problem: &Problem, frontier: &[Task]) -> Option<OpenPart> {
    let (case, disjunct) =
        match frontier.iter().min_by(|a, b| a.priority().total_cmp(&b.priority()))? {
            Task::Case(case) => (*case, 0),
            Task::Part(part) => (part.case, part.disjunct as usize),
        };
    let (region, bound) = (problem.cases()[case].region.clone(), f64::NEG_INFINITY);
    Some(OpenPart { case, disjunct, region, bound, among: frontier.len() })
}

pub(super) struct Searcher<'a> {
    run: &'a Run<'a>,
    meter: &'a Meter,
    splits_neurons: bool,
    pass: Pass<'a>,
}

impl<'a> Searcher<'a> {
    pub fn new(engine: StarEngine, run: &'a Run<'a>, meter: &'a Meter) -> Self {
        let relaxation =
            if let StarEngine::Approx(kind) = engine { kind } else { Relaxation::Hull };
        let pass = Pass { effort: Effort::Inputs, relaxation, budget: run.budget, journal: None };
        Self { run, meter, splits_neurons: engine == StarEngine::Exact, pass }
    }

    /// The settings of a pass, which keeps a journal if a proof is recorded.
    fn pass<'j>(&'j self, journal: &'j Journal) -> Pass<'j> {
        Pass { journal: self.run.proof.is_recorded().then_some(journal), ..self.pass }
    }

    fn open_case(&self, number: usize, children: &mut Vec<Task>) -> Result<(), Lost> {
        let problem = self.run.problem;
        let case = &problem.cases()[number];
        let share = 1.0 / (problem.cases().len() * case.disjuncts.len()) as f64;
        let disjuncts = 0..case.disjuncts.len() as u32;
        let (proof, journal) = (&self.run.proof, Journal::default());
        let root =
            match Root::new(problem, &case.region, (mentioned(case), &[]), self.pass(&journal)) {
                Err(Lost::Overflow) => {
                    let unbounded: Vec<_> = case.unbounded_inputs().collect();
                    let reason = if unbounded.is_empty() {
                        Reason::Overflow
                    } else {
                        Reason::Unbounded(unbounded)
                    };
                    disjuncts
                        .for_each(|d| self.give_up(number, d, &case.region, share, reason.clone()));
                    return Ok(());
                }
                root => Arc::new(root?),
            };
        let (priority, bytes, whole) = (f64::NEG_INFINITY, 0, proof.name());
        proof.record(whole, || Step::Enter { case: number });
        proof.copy_journal(whole, &journal, None);
        children.extend(disjuncts.rev().map(|disjunct| {
            let (root, node, star, taken) = (root.clone(), proof.name(), None, None);
            proof.record(whole, || Step::Focus {
                disjunct: disjunct as usize,
                tuned: Vec::new(),
                child: node,
            });
            Task::Part(Part {
                root,
                case: number,
                disjunct,
                node,
                taken,
                star,
                share,
                priority,
                bytes,
            })
        }));
        Ok(())
    }

    /// A proof makes all choices first, the last one first.
    fn branch(&self, part: &Part, condition: &Conjunction, children: &mut Vec<Task>) {
        let Some((step, branches)) = self.run.proof.branch(condition.clone()) else { return };
        self.run.proof.record(part.node, || step);
        let share = part.share / branches.len() as f64;
        children.extend(branches.into_iter().map(|(node, taken)| {
            Task::Part(Part { node, taken: Some(Arc::new(taken)), share, ..part.clone() })
        }));
    }

    fn bound(
        &self,
        part: &Part,
        star: Option<OpenStar>,
        pass: Pass,
        children: &mut Vec<Task>,
    ) -> Result<(), Lost> {
        let problem = self.run.problem;
        let case = &problem.cases()[part.case];
        let disjunct = part.taken.as_deref().unwrap_or(&case.disjuncts[part.disjunct as usize]);
        if let (Some(journal), false) = (pass.journal, disjunct.choices.is_empty()) {
            let atoms = Conjunction { atoms: disjunct.atoms.clone(), choices: Vec::new() };
            pass.settle(part.root.meeting(part.root.condition(problem, &atoms)))?.probe(pass)?;
            // The branches start from the root again.
            journal.take();
            self.branch(part, disjunct, children);
            return Ok(());
        }
        let goal = part.root.condition(problem, disjunct);
        let hunt = Hunt { run: self.run, case, root: &part.root.star, goal: &goal };
        let is_whole = star.is_none();
        let mut star = match star {
            Some(star) => pass.settle(star)?,
            None if pass.journal.is_none() && part.root.star.rules_out(&goal) => {
                return Err(Lost::Empty);
            }
            None => pass.settle(part.root.meeting(goal.clone()))?,
        };
        let glance = if self.splits_neurons { star.glance(pass)? } else { None };
        // Only the full LP gives inputs to try, and its first point is often a witness.
        if let Some((probe, split)) = glance.filter(|_| !is_whole) {
            self.divide(part, (star, pass), split, &probe, children);
            return Ok(());
        }
        let mut probe = star.probe(pass)?;
        hunt.try_point(&probe.point);
        if !self.splits_neurons && !star.is_exact() && !self.run.findings.has_witness() {
            if star.condition.rows.iter().any(|row| row.form.is_within(case.region.len())) {
                star = Pass { effort: Effort::Full, ..pass }.settle(star)?;
            } else if is_whole {
                let root = part.root.narrowed(pass)?;
                star = pass.settle(root.meeting(root.condition(problem, disjunct)))?;
            }
            probe = star.probe(pass)?;
            hunt.try_point(&probe.point);
        }
        let split = match self.splits_neurons {
            true => star.best_split(&probe),
            false => star.missed_choice(&probe, |row| row.is_goal),
        };
        let Some(split) = split else { return self.end_at(part, &star, &hunt, &probe.point) };
        self.divide(part, (star, pass), split, &probe, children);
        Ok(())
    }

    /// Looks for a witness in a star that will not be split, and else for an exact refutation.
    fn end_at(&self, part: &Part, star: &OpenStar, hunt: &Hunt, near: &[f64]) -> Result<(), Lost> {
        let (mut region, predicate) = (hunt.case.region.clone(), star.predicate());
        hunt.search(&predicate, star.is_exact())?;
        if self.run.findings.has_witness() {
            return Ok(());
        }
        if !star.is_exact() {
            self.meter.leave_part_open(Reason::Loose, part.case, part.disjunct, &region);
            return Ok(());
        }
        // No proof step expresses the last two resorts.
        let is_free = !self.run.proof.is_recorded();
        if is_free && predicate.occupancy(&predicate.bounds, self.run.budget) == Occupancy::Empty {
            return Err(Lost::Empty);
        }
        if is_free && region.len() <= FEW_INPUTS {
            let inputs: Vec<_> =
                (0..region.len() as u32).map(|v| Form::variable(v, &region)).collect();
            region = predicate
                .ranges(&inputs, self.run.budget)
                .collect::<Option<_>>()
                .ok_or(Lost::Empty)?;
        }
        let reason = Reason::Tie(near[..region.len()].to_vec());
        self.give_up(part.case, part.disjunct, &region, part.share, reason);
        Ok(())
    }

    /// Leaves a disjunct open in a box, unless exact arithmetic settles it there.
    fn give_up(&self, case: usize, disjunct: u32, region: &[Interval], share: f64, reason: Reason) {
        let condition = &self.run.problem.cases()[case].disjuncts[disjunct as usize];
        let leaf = Leaf { case, condition, region, splits: &[] };
        if self.run.intervals_refute(case, disjunct)
            || self.run.settle(leaf, exact::Effort::Last, self.meter.work()) == Settled::Refuted
        {
            self.meter.add(self.run, 0, 0, share);
        } else {
            self.meter.leave_part_open(reason, case, disjunct, region);
        }
    }

    fn divide(
        &self,
        part: &Part,
        (star, pass): (OpenStar, Pass),
        split: Split,
        probe: &Probe,
        children: &mut Vec<Task>,
    ) {
        let (bytes, priority, proof) = (star.bytes(), probe.excess, &self.run.proof);
        let names = pass.journal.map(|journal| proof.split_star(part.node, journal, &star, split));
        let stars = star.split(split, Some(&probe.point));
        let share = part.share / stars.len() as f64;
        children.extend(stars.into_iter().map(|star| {
            let node = names.map_or(0, |both| both[usize::from(!is_lower_part(&star))]);
            Task::Part(Part {
                star: Some(Box::new(star)),
                node,
                share,
                priority,
                bytes,
                ..part.clone()
            })
        }));
    }
}

impl Worker for Searcher<'_> {
    type Subproblem = Task;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(&mut self, batch: &mut Vec<Task>, children: &mut Vec<Task>) -> ControlFlow<Halt> {
        let (mut proved, mut work) = (0.0, 0);
        let result = match &mut batch[0] {
            Task::Case(case) => self.open_case(*case, children),
            // The task stays in the frontier if the run stops, but only to be named there.
            Task::Part(part) => {
                let star = part.star.take().map(|star| *star);
                let journal = Journal::default();
                let result = self.bound(part, star, self.pass(&journal), children);
                if result == Err(Lost::Empty) {
                    self.run.proof.copy_journal(part.node, &journal, Some(part.disjunct));
                    proved = part.share;
                } else if result == Err(Lost::Overflow) {
                    let region = &self.run.problem.cases()[part.case].region;
                    self.give_up(part.case, part.disjunct, region, part.share, Reason::Overflow);
                }
                work = WORK_PER_BYTE * part.bytes.max(1000) as u64;
                result
            }
        };
        self.meter.add(self.run, work, 1, proved);
        // A last resort that the deadline cut short must not pass for a tie.
        let is_cut = self.meter.left_open.get().and_then(|_| self.run.budget.check().err());
        if let Some(stop) = if let Err(Lost::Stopped(stop)) = result { Some(stop) } else { is_cut }
        {
            return ControlFlow::Break(Halt::Stopped(stop));
        }
        batch.clear();
        match self.run.findings.suffice_after(work) {
            true => ControlFlow::Break(Halt::Satisfied),
            false => ControlFlow::Continue(()),
        }
    }
}
