//! Enumerates exact stars on the shared driver, in the order of the network.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use nnprove_core::{Interval, Stop};
use nnprove_star::{Lost, Occupancy, OpenStar, Pass, Star};

use crate::driver::{Halt, Subproblem, Worker};

/// A search leaves this much of its time for each byte of the stars, which must still be written.
const WRITING_TIME: Duration = Duration::from_nanos(15);

/// A sample of stars takes at most this share of the memory.
const SAMPLE_SHARE: usize = 32;

pub(super) struct Piece {
    pub star: OpenStar,
    /// A box that lies within the region whatever its rounding.
    pub inner: Arc<[Interval]>,
    /// Holds the outputs.
    pub ranges: Vec<Interval>,
    pub share: f64,
}

impl Subproblem for Piece {
    /// The smallest piece goes first, which keeps the search depth first.
    fn priority(&self) -> f64 {
        self.share
    }

    fn bytes(&self) -> usize {
        self.star.bytes()
    }
}

/// What all threads of one enumeration share.
pub(super) struct Limits {
    pub keeps_stars: bool,
    /// Otherwise each thread keeps at most this many, evenly spaced.
    pub sample_size: usize,
    /// The bytes of the stars that were kept.
    pub kept: AtomicUsize,
    /// The bytes of the stars that were settled, and how many may be.
    pub work: AtomicUsize,
    pub most_work: usize,
}

pub(super) struct Gatherer<'a> {
    pass: Pass<'a>,
    limits: &'a Limits,
    pub count: u64,
    pub doubts: u64,
    pub stars: Vec<Star>,
    /// A sample has one in so many stars.
    stride: u64,
    /// The hull of the stars that surely hold a point, and that of the others.
    pub sure: Option<Vec<Interval>>,
    pub doubtful: Option<Vec<Interval>>,
    pub overflowed: bool,
}

/// Widens `hull` to hold `ranges`.
pub(super) fn include(hull: &mut Option<Vec<Interval>>, ranges: &[Interval]) {
    let hull = hull.get_or_insert_with(|| ranges.to_vec());
    hull.iter_mut().zip(ranges).for_each(|(all, &range)| *all = all.hull(range));
}

impl<'a> Gatherer<'a> {
    pub fn new(pass: Pass<'a>, limits: &'a Limits) -> Self {
        let (stars, sure, doubtful) = (Vec::new(), None, None);
        Self {
            pass,
            limits,
            count: 0,
            doubts: 0,
            stars,
            stride: 1,
            sure,
            doubtful,
            overflowed: false,
        }
    }

    /// Splits a piece, or keeps it. Returns whether it split.
    fn step(
        &mut self,
        piece: &Piece,
        star: OpenStar,
        children: &mut Vec<Piece>,
    ) -> Result<bool, Lost> {
        let star = self.pass.settle(star)?;
        let Some(split) = star.next_split() else { return self.keep(piece, &star).map(|()| false) };
        let estimates = star.outputs.iter().map(|form| form.range(star.bounds()));
        let ranges: Vec<_> = estimates.zip(&piece.ranges).map(|(a, &b)| a.intersect(b)).collect();
        let stars = star.split(split, None);
        let share = piece.share / stars.len() as f64;
        let child =
            |star| Piece { star, inner: piece.inner.clone(), ranges: ranges.clone(), share };
        children.extend(stars.into_iter().map(child));
        Ok(true)
    }

    fn keep(&mut self, piece: &Piece, star: &OpenStar) -> Result<(), Lost> {
        let star = star.to_star();
        let occupancy = star.predicate.occupancy(&piece.inner, self.pass.budget);
        if occupancy == Occupancy::Empty {
            return Err(Lost::Empty);
        }
        let ranges: Option<Vec<_>> =
            star.predicate.ranges(&star.coordinates, self.pass.budget).collect();
        let ranges = ranges.ok_or(Lost::Empty)?;
        let widens = |sure: &Vec<Interval>| sure.iter().zip(&ranges).any(|(a, &b)| a.hull(b) != *a);
        let is_sure = occupancy == Occupancy::Inhabited
            && (!self.sure.as_ref().is_none_or(widens)
                || star.predicate.attains(&star.coordinates, &ranges, self.pass.budget));
        // An LP that was cut short leaves a range wider than the star.
        self.pass.budget.check()?;
        include(if is_sure { &mut self.sure } else { &mut self.doubtful }, &ranges);
        self.count += 1;
        self.doubts += u64::from(occupancy == Occupancy::Doubtful);
        if self.limits.keeps_stars {
            self.limits.kept.fetch_add(star.bytes(), Relaxed);
            self.stars.push(star);
        } else if self.limits.sample_size > 0 && (self.count - 1).is_multiple_of(self.stride) {
            self.sample(star);
        }
        Ok(())
    }

    /// A full sample drops every other star, so it never makes the search stop.
    fn sample(&mut self, star: Star) {
        self.stars.push(star);
        let room = self.pass.budget.memory / SAMPLE_SHARE / self.pass.budget.threads.max(1);
        let bytes: usize = self.stars.iter().map(Star::bytes).sum();
        if self.stars.len() > self.limits.sample_size || bytes > room {
            self.stars = std::mem::take(&mut self.stars).into_iter().step_by(2).collect();
            self.stride = self.stride.saturating_mul(2);
        }
    }

    fn check_limits(&self, bytes: usize) -> ControlFlow<Halt> {
        let (budget, kept) = (self.pass.budget, self.limits.kept.load(Relaxed));
        let written = Instant::now() + WRITING_TIME.mul_f64(kept as f64);
        // Their text takes as much room again.
        if kept > budget.memory / 4 {
            ControlFlow::Break(Halt::Stopped(Stop::Memory))
        } else if budget.deadline.is_some_and(|deadline| written > deadline) {
            ControlFlow::Break(Halt::Stopped(Stop::Deadline))
        } else if self.limits.work.fetch_add(bytes, Relaxed) > self.limits.most_work {
            ControlFlow::Break(Halt::Paused)
        } else {
            ControlFlow::Continue(())
        }
    }
}

impl Worker for Gatherer<'_> {
    type Subproblem = Piece;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(&mut self, batch: &mut Vec<Piece>, children: &mut Vec<Piece>) -> ControlFlow<Halt> {
        let piece = &mut batch[0];
        self.check_limits(piece.bytes())?;
        // A piece that is left in the frontier only needs its ranges.
        let star = std::mem::take(&mut piece.star);
        let result = self.step(piece, star, children);
        match result {
            Err(Lost::Stopped(stop)) => return ControlFlow::Break(Halt::Stopped(stop)),
            Err(Lost::Overflow) => {
                self.overflowed = true;
                include(&mut self.doubtful, &piece.ranges);
            }
            Err(Lost::Empty) | Ok(_) => {}
        }
        self.pass.budget.progress.add(1, if result == Ok(true) { 0.0 } else { piece.share });
        batch.clear();
        ControlFlow::Continue(())
    }
}
