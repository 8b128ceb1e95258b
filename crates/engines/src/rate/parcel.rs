//! Pieces that another process refines, and what comes back.

use std::time::Instant;

use nnprove_bounds::BATCH;
use nnprove_core::{Budget, Fingerprint, Reason, Stop};
use serde::{Deserialize, Serialize};

use super::Question;
use super::assess::Processor;
use super::estimate::{Sample, Sampler};
use super::piece::{Piece, Tally};

/// Pieces to split until none of their parts has a priority above the floor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub(super) signature: u64,
    pub(super) floor: f32,
    /// Each with the number of the root that it lies in.
    pub(super) pieces: Vec<(usize, Piece)>,
}

/// What became of a parcel.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Refined {
    /// In the parcel's order. Pieces that were not reached have none.
    pub(super) parts: Vec<Parts>,
    pub(super) sample: Sample,
    pub(super) boxes: u64,
    pub(super) obstacle: Option<Reason>,
}

/// The parts of one piece, which cover it without overlap.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Parts {
    /// The sum of those that reached the floor, and their greatest priority.
    pub finished: Tally,
    pub greatest: f32,
    pub open: Vec<Piece>,
}

impl Question<'_> {
    /// Two processes read a piece alike only if they agree on this.
    pub(super) fn signature(&self) -> u64 {
        let mut hash = Fingerprint(self.network.layout());
        hash.add_text(format_args!("{:?}", self.layout));
        for cell in &self.cells {
            for ends in cell.region.iter().chain([&cell.mass]) {
                [ends.lower, ends.upper].iter().for_each(|end| hash.add(end.to_bits()));
            }
            cell.axes.iter().for_each(|&axis| hash.add(axis as u64));
            cell.atoms.iter().for_each(|atom| hash.add(atom.0.0.into()));
        }
        hash.0
    }
}

impl Parcel {
    /// Whether it was made for this question. Only then may it be refined.
    pub fn fits(&self, question: &Question) -> bool {
        self.signature == question.signature()
    }

    /// Works depth first on one thread, and leaves open what it has not finished at `pause`.
    pub fn refine(
        self,
        question: &Question,
        budget: &Budget,
        pause: Instant,
    ) -> Result<Refined, Stop> {
        let mut processor = Processor::new(question, !budget.seed);
        let (mut sampler, mut refined) = (Sampler::new(question, budget.seed), Refined::default());
        let (mut spares, mut sampled) = (Vec::<Piece>::new(), 0);
        // The first split is always made, so that every parcel makes progress.
        let has_time = |boxes: u64| boxes == 0 || Instant::now() < pause;
        for (_, piece) in self.pieces {
            if !has_time(refined.boxes) {
                break;
            }
            let mut parts = Parts { open: vec![piece], ..Parts::default() };
            while let Some(piece) =
                parts.open.pop_if(|next| next.priority <= self.floor || has_time(refined.boxes))
            {
                if piece.priority > self.floor {
                    budget.check()?;
                    let first = parts.open.len();
                    for half in 0..piece.child_count() {
                        let mut child = spares.pop().unwrap_or_default();
                        child.become_half(&piece, half);
                        parts.open.push(child);
                    }
                    processor.assess(&mut parts.open[first..], budget)?;
                    refined.boxes += piece.child_count() as u64;
                } else {
                    parts.finished += piece.tally;
                    parts.greatest = parts.greatest.max(piece.priority);
                }
                spares.push(piece);
                if refined.boxes >= sampled + BATCH as u64 {
                    sampled += BATCH as u64;
                    sampler.draw(&mut refined.sample);
                }
            }
            refined.parts.push(parts);
        }
        Ok(Refined { obstacle: question.obstacle().cloned(), ..refined })
    }
}
