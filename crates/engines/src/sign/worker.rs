//! One thread of the search on a circuit. It keeps its workspaces from one turn to the next.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, OnceLock};

use nnprove_boolean::{Batch, Circuit, FREE_BITS, Literal, Packed, Solver, Status};
use nnprove_core::Reason;

use super::flips::Flips;
use super::pairs;
use super::realise::{Realised, Realiser};
use super::rows::Rows;
use super::soft::{Ascent, LANES, SoftGates};
use crate::driver::{self, Halt};
use crate::run::{MILLISECOND, Meter, Run};

/// After this many patterns that are neither refuted nor a witness, a thread gives up.
const MOST_FAILURES: u32 = 200;

/// The enumeration remembers this many conflicts.
const MOST_CONFLICTS: usize = 256;

/// The solver works this long on one target before it turns to the next.
const SOLVER_TURN: u64 = 20 * MILLISECOND;

/// One case's circuit, in all the forms that the threads share.
pub(super) struct Model {
    pub case: usize,
    pub circuit: Arc<Circuit>,
    pub rows: Rows,
    pub central: Vec<bool>,
    /// The sensors that each batch of the enumeration varies.
    pub free: Vec<u32>,
    pub packed: OnceLock<Arc<Packed>>,
    pub soft: OnceLock<SoftGates>,
    pub pairs: OnceLock<(Vec<[Literal; 2]>, u64)>,
}

#[derive(Debug)]
pub(super) enum Task {
    Flips(Flips),
    /// A way to be unsafe, how often the solver has had a turn on it, and its share.
    Target(Literal, u32, f64),
    /// The number of a round of the attack.
    Round(u64),
}

impl driver::Subproblem for Task {
    fn priority(&self) -> f64 {
        match self {
            Self::Flips(flips) => flips.flipped.len() as f64,
            Self::Target(_, turns, _) => f64::from(*turns),
            Self::Round(number) => *number as f64,
        }
    }

    fn bytes(&self) -> usize {
        let own =
            |flips: &Flips| size_of_val(&flips.flipped[..]) + size_of_val(&flips.candidates[..]);
        size_of::<Self>() + if let Self::Flips(flips) = self { own(flips) } else { 0 }
    }
}

#[derive(Default)]
pub(super) struct Workspace {
    batch: Option<Batch>,
    solver: Option<Solver>,
    ascent: Option<Ascent>,
    buffers: [Vec<f32>; 3],
    children: Vec<Flips>,
    /// Sets of literals that need no further look, the most recently useful first.
    conflicts: Vec<Vec<Literal>>,
    failures: u32,
    /// Targets whose turn is over.
    pub waiting: Vec<Task>,
}

pub(super) struct Worker<'a> {
    pub run: &'a Run<'a>,
    pub model: &'a Model,
    /// Counts this turn's work, and says when the turn ends.
    pub turn: &'a Meter,
    pub thread: usize,
    pub space: Workspace,
    pub work: u64,
}

impl driver::Worker for Worker<'_> {
    type Subproblem = Task;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(&mut self, batch: &mut Vec<Task>, children: &mut Vec<Task>) -> ControlFlow<Halt> {
        let Some(task) = batch.pop() else { return Continue(()) };
        self.space.buffers.iter_mut().for_each(|buffer| buffer.resize(self.model.rows.width, 0.0));
        let (mut proved, mut count) = (0.0, 1);
        let flow = match task {
            Task::Flips(flips) => {
                let flow = self.enumerate(&flips);
                proved = if self.space.children.is_empty() && flow.is_continue() {
                    flips.share
                } else {
                    0.0
                };
                children.extend(self.space.children.drain(..).map(Task::Flips));
                batch.extend(flow.is_break().then_some(Task::Flips(flips)));
                flow
            }
            Task::Target(target, turns, share) => {
                let before = self.space.solver.as_ref().map_or(0, Solver::conflicts);
                let flow = self.solve(target);
                count += self.space.solver.as_ref().map_or(0, Solver::conflicts) - before;
                match flow {
                    Continue(true) => proved = share,
                    _ => self.space.waiting.push(Task::Target(target, turns + 1, share)),
                }
                flow.map_continue(drop)
            }
            Task::Round(number) => {
                children.push(Task::Round(number + self.run.budget.threads as u64));
                self.attack(number)
            }
        };
        let work = std::mem::take(&mut self.work);
        let pauses = self.turn.add(self.run, work, count, proved);
        match flow {
            _ if self.run.findings.suffice_after(work) => Break(Halt::Satisfied),
            Continue(()) if pauses => Break(Halt::Paused),
            _ => flow,
        }
    }
}

impl Worker<'_> {
    fn enumerate(&mut self, flips: &Flips) -> ControlFlow<Halt> {
        let Model { rows, central, free, .. } = self.model;
        let mut pattern = central.clone();
        flips.flipped.iter().for_each(|(literal, _)| pattern[literal.variable()] = literal.value());
        self.try_around(&pattern, free, None, usize::MAX)?;
        let Workspace { buffers, children, .. } = &mut self.space;
        self.work += rows.isa.vectorise(
            #[inline(always)]
            || flips.branch(rows, buffers, children),
        );
        Continue(())
    }

    /// Examines up to `most` of the unsafe patterns that differ from `pattern` in `free` alone.
    fn try_around(
        &mut self,
        pattern: &[bool],
        free: &[u32],
        start: Option<&[f32]>,
        most: usize,
    ) -> ControlFlow<Halt> {
        let Model { circuit, rows, packed, .. } = self.model;
        let packed = packed.get_or_init(|| Arc::new(Packed::new(circuit, rows.isa)));
        let batch = self.space.batch.get_or_insert_with(|| Batch::new(packed.clone()));
        let mut hits: Vec<usize> = batch.hits(pattern, free).collect();
        self.work += batch.take_work();
        hits.sort_by_key(|lane| lane.count_ones());
        let (mut values, mut examined) = (Vec::new(), 0);
        for lane in hits {
            values.clear();
            values.extend(pattern);
            (0..free.len()).for_each(|bit| values[free[bit] as usize] ^= lane >> bit & 1 == 1);
            let holds = |literal: &Literal| values[literal.variable()] == literal.value();
            let known = self.space.conflicts.iter().position(|conflict| conflict.iter().all(holds));
            self.work += 50 + 5 * known.unwrap_or(self.space.conflicts.len()) as u64;
            if let Some(known) = known {
                self.space.conflicts[..=known].rotate_right(1);
                continue;
            }
            circuit.evaluate(&mut values);
            let conflicts = self.examine(&values, start)?;
            self.space.conflicts.splice(0..0, conflicts);
            self.space.conflicts.truncate(MOST_CONFLICTS);
            examined += 1;
            if examined == most {
                break;
            }
        }
        Continue(())
    }

    /// Looks for an input behind values that turn the goal on. Returns sets of their literals that
    /// the search may pass over: either no input has them, or the case was left open.
    fn examine(
        &mut self,
        values: &[bool],
        start: Option<&[f32]>,
    ) -> ControlFlow<Halt, Vec<Vec<Literal>>> {
        let (Model { circuit, rows, case, .. }, Run { problem, budget, findings, .. }) =
            (self.model, self.run);
        let literals = circuit.justify(values, |literal| rows.demand(literal));
        self.work += 4 * circuit.edge_count() as u64;
        let (scratch, work) = (&mut self.space.buffers[2], &mut self.work);
        let start = start.map_or_else(|| vec![0.0; rows.width], <[f32]>::to_vec);
        let mut point =
            match (Realiser { circuit, rows, budget, scratch, work }).realise(&literals, start) {
                Realised::Conflicts(conflicts) => {
                    return budget
                        .check()
                        .map_or_else(|stop| Break(Halt::Stopped(stop)), |()| Continue(conflicts));
                }
                Realised::Point(point) => point,
            };
        point.iter_mut().for_each(|x| *x *= circuit.step.unwrap_or(1.0));
        self.work += 3 * self.run.network.cost() as u64;
        if findings.replay(problem, &problem.cases()[*case], &point, budget)
            || findings.suffice_after(self.work)
        {
            return Break(Halt::Satisfied);
        }
        if let Err(stop) = budget.check() {
            return Break(Halt::Stopped(stop));
        }
        self.turn.leave_open(Reason::Tie(point));
        self.space.failures += 1;
        if self.has_given_up() { Break(Halt::Paused) } else { Continue(vec![literals]) }
    }

    pub fn has_given_up(&self) -> bool {
        self.space.failures >= MOST_FAILURES
    }

    /// Gives the solver a turn on a target. Returns whether it is done with it.
    fn solve(&mut self, target: Literal) -> ControlFlow<Halt, bool> {
        let Model { circuit, rows, central, pairs, .. } = self.model;
        let limit = SOLVER_TURN.min(self.turn.limit() / 8);
        let mut solver = self.space.solver.take().unwrap_or_else(|| {
            let mut phases = central.clone();
            circuit.evaluate(&mut phases);
            let (mut solver, (pairs, work)) = (
                Solver::new(circuit.clone(), phases),
                pairs.get_or_init(|| pairs::conflicts(rows)),
            );
            pairs.iter().for_each(|pair| solver.forbid(pair));
            self.work += work;
            solver
        });
        let end = self.work + solver.take_work() + limit;
        let flow = loop {
            let status = solver.solve(target, end.saturating_sub(self.work));
            self.work += solver.take_work();
            if status != Status::Satisfied {
                break Continue(status == Status::Refuted);
            }
            match self.examine(&solver.values(), None) {
                Continue(conflicts) => {
                    conflicts.iter().for_each(|conflict| solver.forbid(conflict))
                }
                Break(halt) => break Break(halt),
            }
        };
        self.space.solver = Some(solver);
        flow
    }

    /// Climbs, and then tries all combinations of the best flips around some of the lanes' points.
    fn attack(&mut self, number: u64) -> ControlFlow<Halt> {
        let (Model { circuit, rows, soft, .. }, budget) = (self.model, self.run.budget);
        let mut rng =
            fastrand::Rng::with_seed(budget.seed ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut ascent = self.space.ascent.take().unwrap_or_else(|| Ascent::new(circuit, rows));
        let steps = 12 << (number / budget.threads as u64).min(2 + number % 3);
        let goes_on = || budget.check().is_ok() && !self.run.findings.has_witness();
        let hit = ascent.climb(
            circuit,
            rows,
            soft.get_or_init(|| SoftGates::new(circuit)),
            steps,
            &mut rng,
            goes_on,
        );
        self.work += 1000 + std::mem::take(&mut ascent.work);
        let sensors = circuit.sensors.len();
        let flow =
            (hit.unwrap_or(0)..LANES).take_while(|_| budget.check().is_ok()).try_for_each(|lane| {
                let free = if hit == Some(lane) {
                    Vec::new()
                } else {
                    ascent.best_flips(lane, sensors, FREE_BITS)
                };
                self.try_around(&ascent.pattern(lane, sensors), &free, Some(&ascent.point(lane)), 2)
            });
        self.space.ascent = Some(ascent);
        flow
    }
}
