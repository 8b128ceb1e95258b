//! The books of a search whose boxes are bounded elsewhere.
//!
//! It keeps the pieces that a local search left, as *roots*. A round has each refined down to one
//! floor of priority, and keeps only the sum of its parts, so the next round repeats that work.

use nnprove_core::Interval;

use super::estimate::Sample;
use super::parcel::{Parcel, Refined};
use super::piece::{Piece, Tally};
use super::store::LEAST_PRIORITY;
use super::{Question, Refusal};

/// More pieces than this would mostly travel back untouched.
const MOST_PIECES: usize = 1024;

/// Its interval holds at every moment, whichever parcels have come back.
pub struct Rounds<'a> {
    question: &'a Question<'a>,
    signature: u64,
    roots: Vec<Root>,
    floor: f32,
    /// The pieces of this round that are in no parcel, each with the number of its root.
    waiting: Vec<(usize, Piece)>,
    totals: Tally,
    rate: Interval,
    sample: Sample,
    boxes: u64,
}

struct Root {
    /// With the best tally of all rounds.
    piece: Piece,
    /// The sum of its parts in this round, finished or not.
    sum: Tally,
    /// The greatest priority among those that are finished.
    greatest: f32,
}

impl<'a> Rounds<'a> {
    /// `totals` includes the tallies of `pieces`.
    pub(super) fn new(
        question: &'a Question<'a>,
        pieces: Vec<Piece>,
        totals: Tally,
        rate: Interval,
        sample: Sample,
        boxes: u64,
    ) -> Self {
        let root = |piece: Piece| Root { sum: piece.tally, greatest: piece.priority, piece };
        let (roots, signature) = (pieces.into_iter().map(root).collect(), question.signature());
        let (floor, waiting) = Default::default();
        Self { question, signature, roots, floor, waiting, totals, rate, sample, boxes }
    }

    /// Begins a round whose floor is `depth` times lower than the greatest priority left, unless
    /// splitting cannot help any more. No parcel of an earlier round may be settled after this.
    pub fn begin(&mut self, depth: f32) -> bool {
        let greatest = self.roots.iter().map(|root| root.greatest).fold(0.0, f32::max);
        self.floor = (greatest / depth).max(LEAST_PRIORITY);
        self.waiting.clear();
        for (number, root) in self.roots.iter_mut().enumerate() {
            if root.greatest > self.floor {
                let priority = std::mem::take(&mut root.greatest);
                root.sum = root.piece.tally;
                self.waiting.push((number, Piece { priority, ..root.piece.clone() }));
            }
        }
        !self.waiting.is_empty()
    }

    /// Deals waiting pieces into at most `count` parcels of about equal work.
    pub fn deal(&mut self, count: usize) -> Vec<Parcel> {
        let count = count.min(self.waiting.len());
        let empty = Parcel { signature: self.signature, floor: self.floor, pieces: Vec::new() };
        let mut parcels = vec![empty; count];
        let kept = self.waiting.len().saturating_sub(count * MOST_PIECES);
        for (position, piece) in self.waiting.drain(kept..).enumerate() {
            parcels[position % count].pieces.push(piece);
        }
        parcels
    }

    /// Whether no piece of this round waits for a parcel.
    pub fn is_dealt(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Replaces the pieces of a parcel by their parts.
    pub fn settle(&mut self, parcel: Parcel, refined: Refined) -> Result<(), Refusal> {
        let mut pieces = parcel.pieces.into_iter();
        for (parts, (number, piece)) in refined.parts.into_iter().zip(&mut pieces) {
            let root = &mut self.roots[number];
            root.sum -= piece.tally;
            root.sum += parts.finished;
            root.greatest = root.greatest.max(parts.greatest);
            for open in parts.open {
                root.sum += open.tally;
                self.waiting.push((number, open));
            }
            self.totals -= root.piece.tally;
            root.piece.tally = root.piece.tally.meet(root.sum);
            self.totals += root.piece.tally;
        }
        self.waiting.extend(pieces);
        self.sample.points += refined.sample.points;
        self.sample.violations += refined.sample.violations;
        self.boxes += refined.boxes;
        refined.obstacle.into_iter().for_each(|reason| _ = self.question.obstacle.set(reason));
        let rate = self.totals.rate(self.question.excess).ok_or(Refusal::NoVolume)?;
        self.rate = rate.intersect(self.rate);
        Ok(())
    }

    /// An interval that holds the true rate, the points drawn, and the number of boxes bounded.
    pub fn standing(&self) -> (Interval, Sample, u64) {
        (self.rate, self.sample, self.boxes)
    }
}
