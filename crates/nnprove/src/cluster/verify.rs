//! One `verify`, in slices of time. What outlasts its slice is parted again.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nnprove_core::{
    Budget, OpenPart, Outcome, Problem, Reason, Statistics, Stop, Verdict, Warning,
};
use nnprove_engines::{Frontier, Search};

use super::session::{Cluster, Session};
use super::task::{Job, Open, Report, Task};
use super::worker::search_named;
use crate::Error;

/// It lets `auto` try both of its strategies before one is chosen.
const FIRST_SLICE: Duration = Duration::from_millis(if cfg!(test) { 2 } else { 700 });

/// Later slices are the time so far divided by these. Neurons are tightened anew in each.
const BOX_SLICES: u32 = 8;
const NEURON_SLICES: u32 = 2;

/// Something open, which no other holds.
struct Lot {
    open: Open,
    share: f64,
    /// It doubles while no progress can be saved.
    slice: Duration,
    worst: Option<OpenPart>,
}

impl Lot {
    fn whole(open: Open) -> Self {
        Self { open, share: 1.0, slice: FIRST_SLICE, worst: None }
    }

    fn is_of_neurons(&self) -> bool {
        self.open.frontier().is_some_and(Frontier::is_of_neurons)
    }
}

/// The problem is proved only once no lot is left, and none was given up.
struct Books<'a> {
    problem: &'a Problem,
    waiting: VecDeque<Lot>,
    running: HashMap<u64, Lot>,
    /// Why the first lot was given up, and the share of all those.
    given_up: Option<(Reason, Option<OpenPart>)>,
    lost_share: f64,
    /// Whether `auto` may yet succeed as a whole where one strategy gave up on a part.
    can_start_over: bool,
    warnings: Vec<Warning>,
}

/// The outcome, and a warning if it lacked workers.
pub(crate) fn solve(
    cluster: &Arc<Cluster>,
    problem: &Problem,
    engine: &str,
    budget: &Budget,
) -> Result<(Outcome, Option<String>), Error> {
    let mut session = Session::new(cluster);
    let search = search_named(engine).filter(|search| search.can_part(problem));
    let first = search.map_or(Open::All, |_| Open::Rest(Frontier::default()));
    let mut books = Books {
        problem,
        waiting: [Lot::whole(first)].into(),
        running: HashMap::new(),
        given_up: None,
        lost_share: 0.0,
        can_start_over: false,
        warnings: Vec::new(),
    };
    session.connect(budget)?;
    let (mut needs, mut begun, mut seed) = (None, None, budget.seed);
    while !books.is_finished() {
        if let Err(stop) = budget.check() {
            return Ok((books.conclude(Some(stop), budget), session.lack_of_workers()));
        }
        while books.running.len() < session.slots()
            && let Some(mut lot) = books.waiting.pop_front()
        {
            let slices = if lot.is_of_neurons() { NEURON_SLICES } else { BOX_SLICES };
            lot.slice = lot.slice.max(begun.get_or_insert_with(Instant::now).elapsed() / slices);
            let limit = lot.open.frontier().map(|_| lot.slice);
            let job = Job::Verify { engine: engine.to_owned(), open: lot.open.clone() };
            let needs = match needs {
                Some(keys) => keys,
                None => *needs.insert(session.share_problem(problem)?),
            };
            let ticket = session.submit(&Task { statement: None, seed, limit, job }, &needs)?;
            books.running.insert(ticket, lot);
            // Each attack tries other points.
            seed = seed.wrapping_add(1);
        }
        let Some((ticket, report)) = session.wait::<Report>()? else { continue };
        let lot = books.running.remove(&ticket).expect("a ticket comes back once");
        let (left, outcome) = match report {
            Ok(mut report) => (report.left.take(), report.confirm(problem, budget)),
            Err(reason) => (None, Verdict::Undecided(reason).into()),
        };
        budget.progress.add(outcome.statistics.subproblems, 0.0);
        match outcome.verdict {
            Verdict::Sat(_) => {
                return Ok((Outcome { statistics: budget.progress.read(), ..outcome }, None));
            }
            Verdict::Unsat => {}
            Verdict::Undecided(reason) => {
                let lot = Lot { worst: outcome.open, ..lot };
                let is_weak = matches!(
                    reason,
                    Reason::Loose | Reason::OffGrid | Reason::Domain(_) | Reason::Overflow
                );
                books.can_start_over |= is_weak
                    && left.is_none()
                    && search == Some(Search::Auto)
                    && matches!(lot.open, Open::Part(_));
                books.keep_open(lot, reason, left, session.slots());
            }
        }
        if books.warnings.is_empty() {
            books.warnings = outcome.warnings;
        }
        let open: f64 = books.lots().map(|lot| lot.share).sum();
        budget.progress.set((1.0 - open - books.lost_share).max(0.0));
    }
    Ok((books.conclude(None, budget), None))
}

impl Books<'_> {
    fn lots(&self) -> impl Iterator<Item = &Lot> {
        self.waiting.iter().chain(self.running.values())
    }

    fn is_finished(&mut self) -> bool {
        if self.lots().next().is_none() && std::mem::take(&mut self.can_start_over) {
            self.given_up.take_if(|own| !is_evidence(&own.0));
            self.lost_share = 0.0;
            self.waiting.push_back(Lot::whole(Open::All));
        }
        self.lots().next().is_none()
    }

    /// Takes back a lot that is not proved, with what is `left` of it if its time ran out.
    fn keep_open(&mut self, lot: Lot, reason: Reason, left: Option<Open>, slots: usize) {
        let is_first = self.given_up.as_ref().is_none_or(|own| !is_evidence(&own.0));
        if is_evidence(&reason) && is_first || left.is_none() && self.given_up.is_none() {
            self.given_up = Some((reason, lot.worst.clone()));
        }
        let Some(left) = left else { return self.lost_share += lot.share };
        let slice = if left == lot.open { 2 * lot.slice } else { FIRST_SLICE };
        let lot = Lot { open: left, slice, ..lot };
        // Spare parts keep a worker busy whose own is soon proved, but neurons make them costly.
        let wanted = if slots < 2 || lot.is_of_neurons() { slots } else { 2 * slots };
        let count = wanted.saturating_sub(self.lots().count());
        let opens = match lot.open.frontier().and_then(|own| own.part(self.problem, count)) {
            Some(parts) => parts.into_iter().map(Open::Part).collect(),
            None => vec![lot.open],
        };
        for open in opens {
            let share = open.frontier().map_or(1.0, |own| own.open_share(self.problem));
            self.waiting.push_back(Lot { open, share, slice, worst: lot.worst.clone() });
        }
    }

    fn conclude(self, stop: Option<Stop>, budget: &Budget) -> Outcome {
        let worst =
            self.lots().flat_map(|lot| &lot.worst).min_by(|a, b| a.bound.total_cmp(&b.bound));
        let (verdict, open) = match (self.given_up.clone(), stop) {
            (Some((reason, part)), _) if is_evidence(&reason) => (Verdict::Undecided(reason), part),
            (_, Some(stop)) => (Verdict::Undecided(Reason::Stopped(stop)), worst.cloned()),
            (Some((reason, part)), None) => (Verdict::Undecided(reason), part),
            (None, None) => (Verdict::Unsat, None),
        };
        let bound = open.as_ref().map(|part| part.bound).filter(|bound| bound.is_finite());
        let statistics = Statistics { bound, ..budget.progress.read() };
        Outcome { verdict, warnings: self.warnings, statistics, open }
    }
}

/// Whether no later proof may overrule it.
fn is_evidence(reason: &Reason) -> bool {
    matches!(reason, Reason::RealOnly(_) | Reason::Cluster(_))
}
