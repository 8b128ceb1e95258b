//! One `rate`, in rounds that each refine every open piece further than the last.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Interval, Reason, Stop};
use nnprove_engines::rate::{Pause, Question, Refined, Rounds, Search};

use super::pool::Key;
use super::session::Session;
use super::task::{Job, Task};
use crate::options::time_left;
use crate::{Error, Problem};

/// The client searches alone until it holds this many pieces, or for this long.
const ROOTS: usize = if cfg!(test) { 8 } else { 2048 };
const TIME_ALONE: Duration = Duration::from_millis(200);

/// A slice is the time so far divided by `SLICES`, within these ends.
const SLICE: [Duration; 2] =
    [Duration::from_micros(if cfg!(test) { 100 } else { 150_000 }), Duration::from_secs(4)];
const SLICES: u32 = 16;

/// A round lowers the floor by a factor between these. It repeats the work of the round before, so
/// small steps waste time, and a large one that is cut short leaves some pieces unimproved.
const DEPTH: [f64; 2] = [2.0, 32.0];

/// It aims a little beyond the width, since falling short costs a whole round.
const AIM: f64 = 0.85;

/// A search that has moved to the cluster.
pub(crate) struct Spread<'a> {
    problem: &'a Problem,
    question: &'a Question<'a>,
    pub rounds: Rounds<'a>,
    /// Why it gave up, if the cluster is to blame.
    pub failure: Option<Reason>,
    needs: [Key; 2],
    start: Instant,
    tasks: u64,
    /// The width goes as the floor to this power, and so the work to this power less one.
    exponent: f64,
    last_round: Duration,
}

impl<'a> Spread<'a> {
    /// Whether a search that has run for `elapsed` should move.
    pub fn is_due(search: &Search, elapsed: Duration) -> bool {
        search.open_count() >= ROOTS || elapsed > TIME_ALONE
    }

    pub fn new(
        session: &mut Session,
        problem: &'a Problem,
        question: &'a Question<'a>,
        search: &mut Search<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            problem,
            question,
            rounds: search.hand_over(),
            failure: None,
            needs: session.share_problem(&problem.inner)?,
            start: Instant::now(),
            tasks: 0,
            exponent: 0.5,
            last_round: Duration::ZERO,
        })
    }

    /// The factor of the next round, in even steps to where the width or the deadline is expected.
    fn depth(&self, width: f64, budget: &Budget) -> f64 {
        let to_width = (self.rounds.standing().0.width() / (AIM * width)).ln() / self.exponent;
        let to_deadline = time_left(budget).div_duration_f64(self.last_round).ln();
        let distance = to_width.min((to_deadline + AIM.ln()) / (1.0 - self.exponent)).min(100.0);
        let steps = (distance / DEPTH[1].ln()).ceil().max(1.0);
        (distance / steps).exp().clamp(DEPTH[0], DEPTH[1])
    }

    /// Runs one round, and shows each gain to `on_gain`. After any pause but a turn, it is over.
    pub fn advance(
        &mut self,
        session: &mut Session,
        budget: &Budget,
        width: f64,
        mut on_gain: impl FnMut(Interval),
    ) -> Result<Pause, Error> {
        let (depth, begun) = (self.depth(width, budget), Instant::now());
        let (before, mut running) = (self.rounds.standing().0.width(), HashMap::new());
        if !self.rounds.begin(depth as f32) {
            return Ok(Pause::Exhausted);
        }
        let pause = loop {
            if self.rounds.standing().0.width() <= width {
                break Pause::Narrow;
            }
            if let Err(stop) = budget.check() {
                break Pause::Stopped(stop);
            }
            for parcel in self.rounds.deal(session.room()) {
                // What is under way at the deadline is lost.
                let slice = (self.start.elapsed() / SLICES).min(time_left(budget) / 3);
                let (region, settings) = (self.problem.region(), self.question.settings().clone());
                // The client's threads have the seeds with small multiples of 2^32.
                self.tasks += 1;
                let task = Task {
                    statement: None,
                    seed: budget.seed.wrapping_add(self.tasks),
                    limit: Some(slice.clamp(SLICE[0], SLICE[1])),
                    job: Job::Rate { region, settings, parcel: parcel.clone() },
                };
                running.insert(session.submit(&task, &self.needs)?, parcel);
            }
            if running.is_empty() && self.rounds.is_dealt() {
                break Pause::Turn;
            }
            match session.wait::<Result<Refined, Stop>>()? {
                None => {}
                Some((_, Ok(Err(stop)))) => break Pause::Stopped(stop),
                Some((ticket, Ok(Ok(refined)))) => {
                    let parcel = running.remove(&ticket).expect("a ticket comes back once");
                    let boxes = self.rounds.standing().2;
                    let settled = self.rounds.settle(parcel, refined);
                    settled.map_err(|why| crate::rate::refusal(self.problem, why))?;
                    budget.progress.add(self.rounds.standing().2 - boxes, 0.0);
                    on_gain(self.rounds.standing().0);
                }
                Some((_, Err(reason))) => {
                    self.failure = Some(reason);
                    break Pause::Exhausted;
                }
            }
        };
        session.cancel();
        let gain = before / self.rounds.standing().0.width();
        (self.exponent, self.last_round) =
            ((gain.ln() / depth.ln()).clamp(0.1, 0.9), begun.elapsed());
        Ok(pause)
    }
}
