//! Splits the most undecided boxes first, on all threads.
//!
//! Once the store is full, a box is refined by a *dive*: depth first, down to an eighth of its
//! priority. Only the sum of the parts is kept, so the next dive repeats this one and goes deeper.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

use nnprove_bounds::BATCH;
use nnprove_core::{Budget, Interval, Stop};
use nnprove_guard::Tree;

use super::assess::Processor;
use super::device::{Diver, FOR_CPU};
use super::estimate::{Sample, Sampler};
use super::piece::{FRESH, Piece, Tally, UNRECORDED};
use super::record::Recording;
use super::rounds::Rounds;
use super::store::{Allowance, Store};
use super::{Question, Refusal};

const DIVE_DEPTH: f32 = 8.0;

/// Threads start once this many boxes wait.
const SURPLUS: usize = 8;

/// A search starts with a sample of about this many multiplications, and then adds a point per box.
const FIRST_SAMPLE_COST: usize = 1 << 27;
const FIRST_SAMPLE: usize = 8192;

/// Why [`Search::advance`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// The interval is as narrow as was asked.
    Narrow,
    /// It has bounded its share of boxes.
    Turn,
    /// No box is left that splitting could help.
    Exhausted,
    /// The budget ran out.
    Stopped(Stop),
}

/// The search for one question. Its interval holds at every moment.
pub struct Search<'a> {
    question: &'a Question<'a>,
    state: Mutex<State<'a>>,
    workers: Vec<Worker<'a>>,
    diver: Diver,
}

struct State<'a> {
    store: Store<'a>,
    totals: Tally,
    rate: Interval,
    boxes: u64,
    sample: Sample,
    recording: Option<Recording>,
    /// The threads that hold boxes.
    busy: usize,
    /// Whether a GPU holds some. The turn lasts until it is done.
    is_diving: bool,
    pause: Option<Pause>,
}

/// What one call of [`Search::advance`] aims at.
#[derive(Clone, Copy)]
struct Turn<'t, 'a> {
    state: &'t Mutex<State<'a>>,
    budget: &'t Budget,
    width: f64,
    until_boxes: u64,
}

impl<'a> Search<'a> {
    /// Samples a little, and bounds nothing yet.
    pub fn new(question: &'a Question<'a>, allowance: &'a Allowance, seed: u64) -> Self {
        let (mut totals, mut store) =
            (question.unweighed(), Store::new(question.layout, allowance));
        for root in (0..question.cells.len()).map(|cell| question.whole(cell)) {
            totals += root.tally;
            store.push(&root);
        }
        let (mut worker, mut sample) = (Worker::new(question, seed, 0), Sample::default());
        let points = (FIRST_SAMPLE_COST / (question.network.cost() + 1)).clamp(1, FIRST_SAMPLE);
        (0..points.div_ceil(BATCH)).for_each(|_| worker.sampler.draw(&mut sample));
        let recording = question.settings.records.then(|| Recording::new(question));
        let state = State {
            store,
            totals,
            rate: Interval::new(0.0, 1.0),
            boxes: 0,
            sample,
            recording,
            busy: 0,
            is_diving: false,
            pause: None,
        };
        Self { question, state: Mutex::new(state), workers: vec![worker], diver: Diver::default() }
    }

    /// Goes on for about `boxes` boxes, or until the interval is at most `width` wide.
    pub fn advance(&mut self, budget: &Budget, width: f64, boxes: u64) -> Result<Pause, Refusal> {
        let appetite = self.diver.appetite(self.question, budget);
        let mut state = lock(&self.state);
        state.pause = None;
        let turn = Turn {
            state: &self.state,
            budget,
            width,
            until_boxes: state.boxes.saturating_add(boxes),
        };
        let threads = if state.store.count() < SURPLUS { 1 } else { budget.threads.max(1) };
        let taken =
            appetite.map(|wanted| state.lend(self.question, wanted)).filter(|own| !own.is_empty());
        drop(state);
        let added = (self.workers.len()..threads)
            .map(|index| Worker::new(self.question, budget.seed, index));
        self.workers.extend(added.collect::<Vec<_>>());
        let (first, others) = self.workers[..threads].split_first_mut().expect("there is a thread");
        thread::scope(|scope| {
            for worker in others {
                // Where the system has no more threads to give, those that run do it all.
                _ = thread::Builder::new().spawn_scoped(scope, move || worker.work(turn));
            }
            let (diver, question) = (&mut self.diver, self.question);
            match taken {
                // The thread that drives the device mostly waits.
                Some(taken) => {
                    _ = thread::Builder::new().spawn_scoped(scope, move || first.work(turn));
                    turn.dive_on(diver, question, taken);
                }
                None => first.work(turn),
            }
        });
        let state = lock(&self.state);
        state.totals.rate(0.0).ok_or(Refusal::NoVolume)?;
        Ok(state.pause.unwrap_or(if state.store.count() == 0 {
            Pause::Exhausted
        } else {
            Pause::Turn
        }))
    }

    /// Holds the true rate.
    pub fn rate(&self) -> Interval {
        lock(&self.state).rate
    }

    /// The points drawn so far.
    pub fn sample(&self) -> Sample {
        lock(&self.state).sample
    }

    /// The number of boxes bounded so far.
    pub fn boxes(&self) -> u64 {
        lock(&self.state).boxes
    }

    /// The number of boxes that wait to be split.
    pub fn open_count(&self) -> usize {
        lock(&self.state).store.count()
    }

    /// Gives up all of those, to be refined elsewhere.
    pub fn hand_over(&mut self) -> Rounds<'a> {
        let (mut state, mut piece) = (lock(&self.state), Piece::default());
        let axes = |cell: u32| self.question.cells[cell as usize].axes.len();
        let next = || state.store.pop(&mut piece, axes).map(|()| piece.clone());
        let pieces = std::iter::from_fn(next).collect();
        Rounds::new(self.question, pieces, state.totals, state.rate, state.sample, state.boxes)
    }

    /// If the question records: the tree, with no hashes and no rules, and if the search outgrew it,
    /// the interval at that moment.
    pub fn into_tree(self) -> Option<(Tree, Option<Interval>)> {
        Some(lock(&self.state).recording.take()?.finish())
    }
}

fn lock<'s, 'a>(state: &'s Mutex<State<'a>>) -> MutexGuard<'s, State<'a>> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the other threads if this one panics, since they would wait for its boxes for ever.
struct PanicGuard<'t, 'a>(&'t Mutex<State<'a>>);

impl Drop for PanicGuard<'_, '_> {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(self.0).pause = Some(Pause::Stopped(Stop::Cancelled));
        }
    }
}

struct Worker<'a> {
    question: &'a Question<'a>,
    processor: Processor<'a>,
    sampler: Sampler<'a>,
    /// The points that its boxes have earned.
    credit: usize,
    parents: Vec<Piece>,
    children: Vec<Piece>,
}

impl<'a> Worker<'a> {
    fn new(question: &'a Question<'a>, seed: u64, index: usize) -> Self {
        let seed = seed.wrapping_add((index as u64) << 32);
        let processor = Processor::new(question, !seed);
        let children = vec![Piece::default(); processor.batch_size()];
        let parents = children[..children.len() / 2].to_vec();
        Self {
            question,
            processor,
            sampler: Sampler::new(question, seed),
            credit: 0,
            parents,
            children,
        }
    }

    fn work(&mut self, turn: Turn<'_, 'a>) {
        let _guard = PanicGuard(turn.state);
        let axes = |cell: u32| self.question.cells[cell as usize].axes.len();
        loop {
            let mut state = lock(turn.state);
            state.pause = state.pause.or_else(|| turn.pause(&state));
            if state.pause.is_some() {
                return;
            }
            let dives = state.store.is_full();
            // Taking more of a short list would leave its order, and the other threads, behind.
            let wanted =
                (state.store.count() / 16).clamp(1, if dives { 1 } else { self.parents.len() });
            let taken = self.parents[..wanted]
                .iter_mut()
                .map_while(|parent| state.store.pop(parent, axes))
                .count();
            let records = state.recording.as_ref().is_some_and(Recording::has_room);
            state.busy += usize::from(taken > 0);
            drop(state);
            match taken {
                0 => thread::yield_now(),
                _ if dives && self.parents[0].axis != FRESH => self.dive(turn),
                _ => self.split(taken, records, turn),
            }
        }
    }

    /// Replaces the first `taken` parents by their children.
    fn split(&mut self, taken: usize, records: bool, turn: Turn<'_, 'a>) {
        let (parents, mut count) = (&mut self.parents[..taken], 0);
        for parent in parents.iter_mut() {
            if !records && parent.axis != FRESH {
                parent.node = UNRECORDED;
            }
            for half in 0..parent.child_count() {
                self.children[count].become_half(parent, half);
                count += 1;
            }
        }
        let result = self.processor.assess(&mut self.children[..count], turn.budget);
        let mut state = self.report(count, turn);
        let (parents, mut children) = (&self.parents[..taken], &mut self.children[..count]);
        for parent in parents {
            let own = children.split_off_mut(..parent.child_count()).expect("they were counted");
            if let Err(stop) = result {
                state.store.push(parent);
                state.pause = Some(Pause::Stopped(stop));
                continue;
            }
            let rate = state.rate;
            if let Some(recording) = state.recording.as_mut().filter(|_| parent.node != UNRECORDED)
            {
                recording.add(parent, own, rate);
            }
            state.totals -= parent.tally;
            for child in own {
                state.totals += child.tally;
                state.store.push(child);
            }
        }
        state.narrow(self.question);
    }

    fn dive(&mut self, turn: Turn<'_, 'a>) {
        let mut root = self.parents[0].clone();
        (root.node, root.dives) = (UNRECORDED, (root.dives % FOR_CPU + 1).min(FOR_CPU - 1));
        // Halves can be less decided than their whole, so the floor alone does not end a dive soon.
        let most = 8u64 << (3 * root.dives);
        let (floor, mut stack) = (root.priority / DIVE_DEPTH, vec![root.clone()]);
        let (mut sum, mut greatest, mut count, mut result) = (Tally::default(), 0.0f32, 0, Ok(()));
        while let Some(piece) = stack.pop() {
            if piece.priority > floor && (count as u64) < most && result.is_ok() {
                let halves = &mut self.children[..2];
                (0..2).for_each(|half| halves[half].become_half(&piece, half));
                result =
                    turn.budget.check().and_then(|()| self.processor.assess(halves, turn.budget));
                if result.is_ok() {
                    stack.extend_from_slice(halves);
                    count += 2;
                    continue;
                }
            }
            sum += piece.tally;
            greatest = greatest.max(piece.priority);
        }
        let mut state = self.report(count, turn);
        state.totals -= root.tally;
        (root.tally, root.priority) = (root.tally.meet(sum), greatest.min(root.priority));
        state.totals += root.tally;
        state.store.push(&root);
        state.narrow(self.question);
    }

    /// Samples in proportion to `boxes`, counts both, and hands back the state.
    fn report<'t>(&mut self, boxes: usize, turn: Turn<'t, 'a>) -> MutexGuard<'t, State<'a>> {
        let mut sample = Sample::default();
        self.credit += boxes;
        while self.credit >= BATCH {
            self.credit -= BATCH;
            self.sampler.draw(&mut sample);
        }
        turn.budget.progress.add(boxes as u64, 0.0);
        let mut state = lock(turn.state);
        state.sample.points += sample.points;
        state.sample.violations += sample.violations;
        state.boxes += boxes as u64;
        state.busy -= 1;
        state
    }
}

impl State<'_> {
    /// Takes the most undecided pieces for the device: at most half of all, or else the very first.
    fn lend(&mut self, question: &Question, wanted: usize) -> Vec<Piece> {
        let count = wanted.min(self.store.count() / 2).max(usize::from(self.boxes == 0));
        let axes = |cell: u32| question.cells[cell as usize].axes.len();
        let (mut pieces, mut passed, mut piece) = (Vec::new(), Vec::new(), Piece::default());
        while pieces.len() + passed.len() < count && self.store.pop(&mut piece, axes).is_some() {
            let suits = Diver::suits(&piece, pieces.first());
            if suits { &mut pieces } else { &mut passed }.push(piece.clone());
        }
        passed.iter().for_each(|piece| self.store.push(piece));
        self.is_diving = !pieces.is_empty();
        self.busy += usize::from(self.is_diving);
        pieces
    }

    fn narrow(&mut self, question: &Question) {
        self.rate =
            self.totals.rate(question.excess).map_or(self.rate, |rate| rate.intersect(self.rate));
    }
}

impl Turn<'_, '_> {
    /// Has the device refine the pieces that were lent to it, and takes them back.
    fn dive_on(self, diver: &mut Diver, question: &Question, mut pieces: Vec<Piece>) {
        let _guard = PanicGuard(self.state);
        let before: Vec<_> = pieces.iter().map(|piece| piece.tally).collect();
        let boxes = diver.dive(question, &mut pieces, self.budget).unwrap_or(0);
        self.budget.progress.add(boxes, 0.0);
        let mut state = lock(self.state);
        for (piece, before) in pieces.iter().zip(before) {
            state.totals -= before;
            state.totals += piece.tally;
            state.store.push(piece);
        }
        (state.boxes, state.busy, state.is_diving) = (state.boxes + boxes, state.busy - 1, false);
        state.narrow(question);
    }

    fn pause(&self, state: &State) -> Option<Pause> {
        match self.budget.check() {
            _ if state.rate.width() <= self.width => Some(Pause::Narrow),
            _ if state.store.count() == 0 && state.busy == 0 => Some(Pause::Exhausted),
            Err(stop) => Some(Pause::Stopped(stop)),
            Ok(()) => (state.boxes >= self.until_boxes && !state.is_diving).then_some(Pause::Turn),
        }
    }
}
