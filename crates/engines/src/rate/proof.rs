//! A rate with a proof, by the means that the checker follows.
//!
//! Each round splits, depth first, every box with more undecided mass than a floor, and the floor
//! halves until the interval is narrow. The last round is then run again, with its steps recorded.
//! So the checker holds one path of the tree at a time.

use std::ops::ControlFlow;
use std::time::Instant;

use nnprove_check::{Sink, Step, TreeNode};
use nnprove_core::{Budget, Interval, Stop};

use super::assess::Processor;
use super::piece::{Piece, Tally};
use super::{Pause, Question, Refusal};
use crate::driver::{self, Halt, Subproblem, Worker};
use crate::proof::Proof;

/// A further round starts only with time for this many of the last: its own and its recording.
const TIME_TO_SPARE: u32 = 8;

/// What [`certify`] found.
#[derive(Clone, Copy, Debug)]
pub struct Certified {
    /// Holds the true rate.
    pub rate: Interval,
    /// The boxes of its round.
    pub boxes: u64,
    /// Why it is no narrower. It is never a turn.
    pub pause: Pause,
    /// Whether the steps that were sent prove it.
    pub is_recorded: bool,
}

/// Narrows the rate of a question that `certifies` to `width`, and sends its proof to `sink`.
/// `show` hears each interval on the way.
pub fn certify(
    question: &Question,
    budget: &Budget,
    width: f64,
    sink: &dyn Sink,
    show: impl Fn(Interval),
) -> Result<Certified, Refusal> {
    let proof = |sink| Proof::new(sink, question.problem, &question.network);
    let (rate, pause) = (Interval::new(0.0, 1.0), Pause::Turn);
    let (mut found, mut floors) =
        (Certified { rate, boxes: 0, pause, is_recorded: false }, [f32::INFINITY; 2]);
    while found.pause == Pause::Turn {
        let start = Instant::now();
        let round = match Round::run(question, budget, floors[1], &proof(None)) {
            Ok(round) => round,
            Err(stop) => return Ok(Certified { pause: Pause::Stopped(stop), ..found }),
        };
        (found.rate, found.boxes) =
            (round.tally.rate(question.excess).ok_or(Refusal::NoVolume)?, round.boxes);
        floors = [floors[1], 0.5 * round.greatest];
        show(found.rate);
        found.pause = match budget.deadline {
            _ if found.rate.width() <= width => Pause::Narrow,
            _ if round.greatest == 0.0 => Pause::Exhausted,
            Some(end) if Instant::now() + TIME_TO_SPARE * start.elapsed() > end => {
                Pause::Stopped(Stop::Deadline)
            }
            _ => Pause::Turn,
        };
    }
    let proof = proof(Some(sink));
    if let Ok(round) = Round::run(question, budget, floors[0], &proof) {
        let rate @ Interval { lower, upper } =
            round.tally.rate(question.excess).ok_or(Refusal::NoVolume)?;
        // These lie within earlier parts, or are too light to matter.
        for part in (0..question.part_count)
            .filter(|&part| question.cells.binary_search_by_key(&part, |cell| cell.part).is_err())
        {
            let node = proof.name();
            [Step::Survey { part }, Step::Measure]
                .into_iter()
                .for_each(|step| sink.record(node, step));
        }
        sink.record(0, Step::Rate { lower, upper });
        (found.rate, found.is_recorded) = (rate, true);
    }
    Ok(found)
}

/// The leaves of one round.
#[derive(Default)]
struct Round {
    tally: Tally,
    boxes: u64,
    /// The most mass that splitting one of them may decide.
    greatest: f32,
}

impl Round {
    fn run(question: &Question, budget: &Budget, floor: f32, proof: &Proof) -> Result<Self, Stop> {
        let root = |cell: usize| {
            let node = proof.name();
            proof.record(node, || Step::Survey { part: question.cells[cell].part });
            Named { piece: question.whole(cell), node }
        };
        let new_worker = |_| Refiner {
            question,
            budget,
            floor,
            proof,
            processor: Processor::proving(question, proof),
            found: Self::default(),
        };
        let finished =
            driver::run((0..question.cells.len()).map(root).collect(), budget, new_worker);
        if let Some(Halt::Stopped(stop)) = finished.halt {
            return Err(stop);
        }
        let mut all = Self { tally: question.unweighed(), ..Self::default() };
        for Refiner { found, .. } in finished.workers {
            all.tally += found.tally;
            (all.boxes, all.greatest) = (all.boxes + found.boxes, all.greatest.max(found.greatest));
        }
        Ok(all)
    }
}

struct Named {
    piece: Piece,
    node: TreeNode,
}

impl Subproblem for Named {
    /// The deepest goes first.
    fn priority(&self) -> f64 {
        self.piece.priority.into()
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.piece.sides[..]) + size_of_val(&self.piece.phases[..])
    }
}

struct Refiner<'a> {
    question: &'a Question<'a>,
    budget: &'a Budget,
    floor: f32,
    proof: &'a Proof<'a>,
    processor: Processor<'a>,
    found: Round,
}

impl Worker for Refiner<'_> {
    type Subproblem = Named;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(&mut self, batch: &mut Vec<Named>, children: &mut Vec<Named>) -> ControlFlow<Halt> {
        let (Some(Named { mut piece, node }), proof) = (batch.pop(), self.proof) else {
            return ControlFlow::Continue(());
        };
        let sides = match self.processor.assess_at(node, &mut piece, self.budget) {
            Ok(sides) => sides,
            Err(stop) => return ControlFlow::Break(Halt::Stopped(stop)),
        };
        self.found.boxes += 1;
        if piece.priority <= self.floor {
            sides.into_iter().chain([Step::Measure]).for_each(|step| proof.record(node, || step));
            self.found.tally += piece.tally;
            self.found.greatest = self.found.greatest.max(piece.priority);
            return ControlFlow::Continue(());
        }
        let (axis, names) = (
            self.question.cells[piece.cell as usize].axes[piece.axis as usize],
            [proof.name(), proof.name()],
        );
        proof.record(node, || Step::Split { axis, at: piece.cut, children: names });
        children.extend(names.into_iter().enumerate().map(|(half, node)| {
            let mut own = Piece { priority: piece.priority, ..Piece::default() };
            own.become_half(&piece, half);
            Named { piece: own, node }
        }));
        ControlFlow::Continue(())
    }
}
