//! The GPU's part in a rate: dives, as in `search.rs`, below many pieces at once.
//!
//! The parts of a piece never leave the device. It sums their sure shares, and only those come back.

use std::time::{Duration, Instant};

use nnprove_bounds::Objective;
use nnprove_bounds::gpu::{Measure, Program, Task};
use nnprove_core::{Budget, Interval, Stop};

use super::cells::{Cell, Subject};
use super::condition::Condition;
use super::density::Density;
use super::piece::{FRESH, Piece, Tally};
use super::{Method, Question};
use crate::offload::{Offload, suited};

/// A round of dives should take about this long, and is cut short at several times that.
const ROUND: Duration = Duration::from_millis(100);

/// Each round lowers the greatest priority by this factor.
const DEPTH: f32 = 8.0;

/// In place of a count of dives: the CPU has to split the piece first.
pub(super) const FOR_CPU: u8 = 15;

#[derive(Debug, Default)]
pub(super) struct Diver {
    offload: Offload,
    /// How many pieces one round takes.
    appetite: usize,
}

impl Question<'_> {
    /// Its conditions are: inside and violating, inside and safe, and outside.
    fn task(&self, cell: &Cell) -> Result<Task, String> {
        let is_uniform = self.densities.iter().all(|density| matches!(density, Density::Uniform));
        if !is_uniform
            || self.settings.method != Method::Linear
            || self.settings.records
            || self.has_precision()
        {
            return Err(
                "it knows uniform inputs and linear bounds alone, and keeps no regions".to_owned()
            );
        }
        let goal = |(atom, subject): &(_, Subject)| match subject {
            Subject::Network => self.network.objective(*atom).clone(),
            Subject::Inputs(left) => {
                let factors = left[1..].iter().map(|factor| factor.middle());
                Objective::of_inputs(cell.axes.iter().copied().zip(factors), left[0].middle())
            }
        };
        let within = |part: Condition| Condition::join(true, [cell.inside.clone(), part]);
        let mut program = Program::default();
        for condition in
            [within(cell.violates.clone()), within(cell.violates.negated()), cell.inside.negated()]
        {
            add(&mut program, &condition);
        }
        let (region, axes) = (cell.region.clone(), cell.axes.clone());
        suited(Task { region, axes, goals: cell.atoms.iter().map(goal).collect(), program })
    }
}

fn add(program: &mut Program, condition: &Condition) {
    match condition {
        Condition::Literal(literal) => program.literal(literal.atom(), literal.value()),
        Condition::Join(is_all, parts) => program.join(*is_all, parts, add),
    }
}

impl Diver {
    /// How many pieces it wants, if a device has joined by now.
    pub fn appetite(&mut self, question: &Question, budget: &Budget) -> Option<usize> {
        self.offload.join(
            &question.network,
            budget,
            question.cells.iter().map(|cell| question.task(cell)),
        );
        Some(self.appetite.clamp(1, self.offload.most_roots()?))
    }

    /// Whether it may take a piece beside the `first` of a round.
    pub fn suits(piece: &Piece, first: Option<&Piece>) -> bool {
        piece.dives != FOR_CPU && first.is_none_or(|first| first.cell == piece.cell)
    }

    /// Improves the tallies and lowers the priorities of pieces that suit it, the most undecided
    /// first. Returns the number of boxes that this took.
    pub fn dive(
        &mut self,
        question: &Question,
        pieces: &mut [Piece],
        budget: &Budget,
    ) -> Result<u64, Stop> {
        let (cell, floor) = (&question.cells[pieces[0].cell as usize], pieces[0].priority / DEPTH);
        let Ok(task) = question.task(cell) else {
            pieces.iter_mut().for_each(|piece| piece.dives = FOR_CPU);
            return Ok(0);
        };
        let masses: Vec<_> =
            pieces.iter().map(|piece| question.mass(cell, &piece.sides, |_, _, _| {})).collect();
        let roots: Vec<_> = pieces
            .iter()
            .zip(&masses)
            .map(|(piece, mass)| (mass.upper as f32, piece.sides.clone()))
            .collect();
        let start = Instant::now();
        let run = self
            .offload
            .run(budget, |own| own.measure(&task, &roots, floor, (budget, start + 4 * ROUND)));
        let Some((measures, boxes)) = run? else { return Ok(0) };
        let speed = ROUND.div_duration_f64(start.elapsed()).clamp(0.25, 2.0);
        self.appetite = (pieces.len() as f64 * speed).ceil() as usize;
        for ((piece, mass), measure) in pieces.iter_mut().zip(masses).zip(measures) {
            improve(piece, mass, measure);
        }
        Ok(boxes)
    }
}

fn improve(piece: &mut Piece, mass: Interval, Measure { shares, greatest }: Measure) {
    // The shares are multiples of 2^-53, so these differences are exact.
    let [violating, safe, outside] = shares;
    let [violating, safe] = [(violating, safe), (safe, violating)]
        .map(|(own, other)| Interval::new(own, (1.0 - other - outside).max(own)));
    piece.tally = piece.tally.meet(Tally::new(mass, violating, safe));
    match greatest {
        // A piece must not leave the store before the CPU has seen it, and met its obstacles.
        Some(greatest) if piece.axis != FRESH => piece.priority = piece.priority.min(greatest),
        _ => piece.dives = FOR_CPU,
    }
}
