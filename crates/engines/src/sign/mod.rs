//! The search on binary networks, where everything past the first Sign layer is discrete.
//!
//! Each case becomes a circuit of threshold gates. Three methods take turns on it, for ever longer:
//! an enumeration of the first layer's reachable patterns, which suits dense networks; a solver that
//! learns from conflicts, which suits sparse ones; and an attack. Each hands its unsafe patterns to
//! an LP, which finds an input behind one or names a few sensors that no input has together.
//!
//! It accepts bounded cases that have a circuit. It is complete, except for a pattern that inputs
//! reach with no room to spare and that no witness replays.

// An iterator adapter that is not inlined loses the instruction set of the loop around it.
#![allow(clippy::needless_range_loop)]

mod flips;
mod linear;
mod pairs;
mod proof;
mod realise;
mod rows;
mod soft;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use nnprove_boolean::derive;
use nnprove_bounds::Isa;
use nnprove_core::{OpenPart, Reason};

use self::flips::Flips;
pub(crate) use self::proof::PatternProof;
use self::rows::Rows;
use self::worker::{Model, Task, Worker, Workspace};
use crate::driver::{self, Halt};
use crate::frontier::Frontier;
use crate::hunt::Hunter;
use crate::portfolio::Strategy;
use crate::run::{MILLISECOND, Meter, Run};

/// The enumeration goes first up to this many sensors, and takes part up to that many.
const FEW_SENSORS: usize = 26;
const SOME_SENSORS: usize = 128;

/// From this many products on, the general attack has a round before a circuit is derived.
const LARGE_NETWORK: usize = 2_000_000;

const FIRST_TURN: u64 = MILLISECOND / 2;
const LONGEST_TURN: u64 = 200 * MILLISECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Attack,
    Enumeration,
    Solver,
}

pub(crate) struct SignSearch<'a> {
    run: &'a Run<'a>,
    meter: Meter,
    /// The cases that are open, the current one last.
    cases: Vec<usize>,
    current: Option<Current>,
    /// A method that gets all turns.
    only: Option<Method>,
}

/// The search on one case.
struct Current {
    model: Model,
    /// By method: what it has left to do, the work that it has done, and the share that it has proved.
    tasks: [Vec<Task>; 3],
    work: [u64; 3],
    proved: [f64; 3],
    spaces: Vec<Workspace>,
}

impl Current {
    /// The method that is furthest behind its share of the work.
    fn next_method(&self) -> Method {
        let (sensors, total) = (self.model.central.len(), self.work.iter().sum::<u64>());
        let attack: f64 = if total < 1000 * MILLISECOND { 3.0 } else { 0.4 };
        let shares = match sensors {
            ..=FEW_SENSORS if total < 4 * MILLISECOND => return Method::Enumeration,
            ..=SOME_SENSORS => [attack, 8.0, attack / 4.0],
            _ => [attack.max(1.0), 0.0, 2.0],
        };
        let is_open = |&method: &Method| {
            shares[method as usize] > 0.0 && !self.tasks[method as usize].is_empty()
        };
        let lag = |method: Method| {
            (self.work[method as usize] + method as u64 * MILLISECOND / 4) as f64
                / shares[method as usize]
        };
        let open =
            [Method::Attack, Method::Enumeration, Method::Solver].into_iter().filter(is_open);
        open.min_by(|&a, &b| lag(a).total_cmp(&lag(b))).unwrap_or(Method::Solver)
    }

    fn is_done(&self) -> bool {
        self.tasks[Method::Enumeration as usize].is_empty()
            || self.tasks[Method::Solver as usize].is_empty()
    }
}

impl<'a> SignSearch<'a> {
    pub fn new(run: &'a Run<'a>, cases: &[usize]) -> Self {
        Self {
            run,
            meter: Meter::default(),
            cases: cases.iter().rev().copied().collect(),
            current: None,
            only: None,
        }
    }

    fn enter(&self, case: usize) -> Result<Option<Current>, Halt> {
        let Run { problem, network, budget, findings, attacks, .. } = self.run;
        let whole = &problem.cases()[case];
        if *attacks && network.cost() > LARGE_NETWORK {
            Hunter::new(self.run, 0).run_attack(case);
        }
        if findings.suffice_after(0) {
            return Err(Halt::Satisfied);
        }
        let circuit = derive(problem, whole, budget);
        budget.check().map_err(Halt::Stopped)?;
        self.meter.add(self.run, 10 * network.cost() as u64, 1, 0.0);
        let Some(circuit) = circuit else { return Ok(None) };
        let rows = Rows::new(&circuit, Isa::best());
        let (central, goal) = (rows.central_pattern(), circuit.goal());
        let (root, free) = Flips::root(&rows, &central, 1.0);
        let target = |term: &(_, _)| Task::Target(term.0, 0, 1.0 / goal.terms.len() as f64);
        let rounds = if *attacks && !goal.terms.is_empty() { budget.threads as u64 } else { 0 };
        let mut tasks = [
            (0..rounds).map(Task::Round).collect(),
            vec![Task::Flips(root)],
            goal.terms.iter().map(target).collect(),
        ];
        if goal.threshold <= 0 {
            tasks[Method::Solver as usize] = vec![Task::Target(
                nnprove_boolean::Literal::new(circuit.variable_count() - 1, true),
                0,
                1.0,
            )];
        }
        let (packed, soft, pairs) = (OnceLock::new(), OnceLock::new(), OnceLock::new());
        let model =
            Model { case, circuit: Arc::new(circuit), rows, central, free, packed, soft, pairs };
        let spaces = (0..budget.threads.max(1)).map(|_| Workspace::default()).collect();
        Ok(Some(Current { model, tasks, work: [0; 3], proved: [0.0; 3], spaces }))
    }

    /// Gives one method a turn. Returns whether the case is worth more.
    fn take_turn(&self, current: &mut Current) -> Result<bool, Halt> {
        let (run, method, turn) =
            (self.run, self.only.unwrap_or_else(|| current.next_method()) as usize, Meter::quiet());
        turn.pause_at((current.work[method] / 2).clamp(FIRST_TURN, LONGEST_TURN));
        let Current { model, tasks, .. } = current;
        let spaces = Mutex::new(&mut current.spaces);
        let lock = || spaces.lock().unwrap_or_else(PoisonError::into_inner);
        let new_worker = |thread: usize| Worker {
            run,
            model,
            turn: &turn,
            thread,
            space: std::mem::take(&mut lock()[thread]),
            work: 0,
        };
        let finished = driver::run(std::mem::take(&mut tasks[method]), run.budget, new_worker);
        let has_given_up = finished.workers.iter().any(Worker::has_given_up);
        tasks[method] = finished.frontier;
        for mut worker in finished.workers {
            tasks[method].append(&mut worker.space.waiting);
            lock()[worker.thread] = worker.space;
        }
        current.work[method] += turn.work().max(FIRST_TURN / 10);
        let before = current.proved.into_iter().fold(0.0, f64::max);
        current.proved[method] += turn.proved_share();
        let gain = (current.proved[method] - before).max(0.0) / run.problem.cases().len() as f64;
        self.meter.add(run, turn.work(), 0, gain);
        if turn.left_open.get().is_some() {
            self.leave_open(model.case);
        }
        finished.halt.filter(|&halt| halt != Halt::Paused).map_or(Ok(!has_given_up), Err)
    }

    /// The general searches take over, and they can settle a tie exactly.
    fn leave_open(&self, case: usize) {
        self.meter.leave_part_open(Reason::Loose, case, 0, &self.run.problem.cases()[case].region);
    }

    fn search(&mut self) -> Result<(), Halt> {
        while let Some(&case) = self.cases.last() {
            self.run.budget.check().map_err(Halt::Stopped)?;
            if self.meter.work() >= self.meter.limit() {
                return Err(Halt::Paused);
            }
            let Some(mut current) =
                self.current.take().map_or_else(|| self.enter(case), |c| Ok(Some(c)))?
            else {
                self.leave_open(case);
                return Ok(());
            };
            let goes_on = if current.is_done() { Ok(false) } else { self.take_turn(&mut current) };
            self.current = Some(current);
            if !goes_on? {
                self.current = None;
                self.cases.pop();
            }
        }
        Ok(())
    }
}

impl Strategy for SignSearch<'_> {
    fn advance(&mut self) -> Option<Halt> {
        self.search().err()
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn decides_ties(&self) -> bool {
        true
    }

    fn worst_part(&self) -> Option<OpenPart> {
        last_case(self.run, &self.cases)
    }

    fn save(&self, _: &mut Frontier) {}
}

/// The last of the open `cases`, whole.
fn last_case(run: &Run, cases: &[usize]) -> Option<OpenPart> {
    let case = *cases.last()?;
    let (region, among) = (run.problem.cases()[case].region.clone(), cases.len());
    Some(OpenPart { case, disjunct: 0, region, bound: f64::NEG_INFINITY, among })
}
