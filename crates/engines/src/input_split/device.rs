//! The GPU's part in input splitting: one more worker, which takes many boxes at once.
//!
//! It keeps them on the device for a slice of time, and gets back those that are still open. A box
//! that holds a violation, or that `f32` cannot close, is bounded here like any other.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use nnprove_bounds::gpu::{Part, Program, Task};
use nnprove_core::{AtomId, Conjunction, Interval};

use super::Shared;
use super::search::Searcher;
use super::subproblem::Subproblem;
use crate::driver::{Halt, Worker};
use crate::offload::{Offload, suited};
use crate::run::Run;

/// A slice is an eighth of the time so far, up to this. The boxes that come back feed the CPU.
const LONGEST_SLICE: Duration = Duration::from_millis(500);

/// The device's thread bounds this many boxes itself after a slice, and leaves the rest to be stolen.
const OWN_BOXES: usize = 8;

/// What the device is asked about the boxes of a case.
pub(super) fn task(run: &Run, case: usize) -> Result<Task, String> {
    let (whole, mut atoms) = (&run.problem.cases()[case], Vec::new());
    whole
        .disjuncts
        .iter()
        .for_each(|disjunct| disjunct.for_each_atom(&mut |atom| atoms.push(atom)));
    atoms.sort_unstable();
    atoms.dedup();
    let mut program = Program::default();
    program.join(false, &whole.disjuncts, |program, disjunct| add(program, disjunct, &atoms));
    let is_free = |&input: &usize| whole.region[input].upper > whole.region[input].lower.next_up();
    let axes = (0..whole.region.len()).filter(is_free).collect();
    let goals = atoms.iter().map(|&atom| run.network.objective(atom).clone()).collect();
    suited(Task { region: whole.region.clone(), axes, goals, program })
}

fn add(program: &mut Program, conjunction: &Conjunction, atoms: &[AtomId]) {
    let parts = conjunction.atoms.iter().map(Ok).chain(conjunction.choices.iter().map(Err));
    program.join(true, parts, |program, part| match part {
        Ok(atom) => program.literal(atoms.partition_point(|other| other < atom), true),
        Err(choice) => {
            program.join(false, choice.iter(), |program, branch| add(program, branch, atoms))
        }
    });
}

/// A thread of the search. The first has the device, if there is one.
pub(super) struct Lane<'s, 'a> {
    pub searcher: Searcher<'s>,
    shared: &'s Shared<'a>,
    device: Option<&'s mut Offload>,
    /// How many boxes to take next. It leaves about as many for the other threads.
    appetite: usize,
}

impl<'s, 'a: 's> Lane<'s, 'a> {
    pub fn new(shared: &'s Shared<'a>, index: usize, device: Option<&'s mut Offload>) -> Self {
        Self { searcher: Searcher::new(shared, index), shared, device, appetite: 1 }
    }

    /// Replaces the boxes of the last one's case by what the device leaves of them.
    fn offload(
        &mut self,
        batch: &mut Vec<Subproblem>,
        children: &mut Vec<Subproblem>,
    ) -> ControlFlow<Halt> {
        let (Shared { run, meter, .. }, case) = (self.shared, batch[batch.len() - 1].case);
        let appetite = std::mem::replace(&mut self.appetite, 1);
        let (Some(device), Ok(task)) = (&mut self.device, task(run, case)) else {
            return ControlFlow::Continue(());
        };
        // What the CPU has struck is within rounding of a tie even in `f64`.
        let suits = |own: &mut Subproblem| {
            own.case == case && !own.needs_cpu && own.strikes == 0 && own.blind_splits == 0
        };
        let roots: Vec<_> = batch.extract_if(.., suits).collect();
        if roots.is_empty() {
            return ControlFlow::Continue(());
        }
        let region = |own: &Subproblem| {
            if own.region.is_empty() { &task.region } else { &own.region }.clone()
        };
        let sides = |region: Vec<Interval>| task.axes.iter().map(|&input| region[input]).collect();
        let (boxes, start): (Vec<_>, _) =
            (roots.iter().map(region).map(sides).collect(), Instant::now());
        let pause = start + (self.shared.begun.elapsed() / 8).min(LONGEST_SLICE);
        let (left, count) =
            match device.run(run.budget, |own| own.refute(&task, &boxes, run.budget, pause)) {
                Ok(Some(result)) => result,
                Ok(None) => {
                    children.extend(roots);
                    return ControlFlow::Continue(());
                }
                Err(stop) => {
                    batch.extend(roots);
                    return ControlFlow::Break(Halt::Stopped(stop));
                }
            };
        let mut proved: f64 = roots.iter().map(|root| root.share).sum();
        let mut subproblem = |part: Part| {
            let root = &roots[part.root];
            let mut own = Subproblem {
                open: root.open.clone(),
                region: region(root),
                ..Subproblem::root(case, root.share * part.share)
            };
            (own.bound, own.margin) = (root.bound, root.margin);
            task.axes.iter().zip(part.sides).for_each(|(&input, side)| own.region[input] = side);
            proved -= own.share;
            own
        };
        self.appetite = (left.open.len() / 2).max(appetite / 2 + 1);
        children.extend(left.open.into_iter().map(&mut subproblem));
        batch.extend(
            left.for_cpu.into_iter().map(|part| Subproblem { needs_cpu: true, ..subproblem(part) }),
        );
        let pauses = meter.add(run, start.elapsed().as_nanos() as u64, count, proved);
        if pauses { ControlFlow::Break(Halt::Paused) } else { ControlFlow::Continue(()) }
    }
}

impl<'s, 'a: 's> Worker for Lane<'s, 'a> {
    type Subproblem = Subproblem;

    fn batch_size(&self) -> usize {
        let most = self.device.as_ref().and_then(|device| device.most_roots());
        most.map_or(self.searcher.batch_size(), |most| most.min(self.appetite))
    }

    fn has_long_rounds(&self) -> bool {
        matches!(self.device, Some(Offload::Ready(_)))
    }

    fn expand(
        &mut self,
        batch: &mut Vec<Subproblem>,
        children: &mut Vec<Subproblem>,
    ) -> ControlFlow<Halt> {
        match &self.device {
            // The search starts again with one more thread.
            Some(Offload::Waiting)
                if self.searcher.has_just_reported() && self.shared.can_join() =>
            {
                return ControlFlow::Break(Halt::Paused);
            }
            Some(Offload::Ready(_)) => {
                self.offload(batch, children)?;
                let mut own = batch.split_off(batch.len().saturating_sub(OWN_BOXES));
                let flow = self.searcher.expand(&mut own, children);
                batch.append(&mut own);
                return flow;
            }
            _ => {}
        }
        self.searcher.expand(batch, children)
    }
}
