//! Runs a tree search on all threads, by work stealing, within a budget.
//!
//! Each thread dives depth first, which keeps its caches warm and the frontier small. Between
//! dives it moves to its most promising subproblem, as long as the frontier is cheap to hold.
//! A thread without work steals the most promising or the oldest subproblem of another.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Stop};

/// The number of batches in one dive.
const DIVE: usize = 32;

/// A thread that holds more bytes than this finishes each dive before it starts another.
const BEST_FIRST_BYTES: usize = 1 << 20;

/// A search that ends sooner than this starts no thread.
const SOLO_TIME: Duration = Duration::from_micros(150);

pub(crate) trait Subproblem: Send {
    /// Lower goes first.
    fn priority(&self) -> f64;
    /// The memory that it holds.
    fn bytes(&self) -> usize;
}

/// Why a search ended with work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Halt {
    /// A worker has what the search was for.
    Satisfied,
    /// The search has had its share of the work for now.
    Paused,
    Stopped(Stop),
}

/// One thread's part of a search. What it gathers, it keeps until the driver hands it back.
pub(crate) trait Worker: Send {
    type Subproblem: Subproblem;

    /// The most subproblems that it wants at once.
    fn batch_size(&self) -> usize;

    /// Whether its rounds are so long that all other threads should start before the first.
    fn has_long_rounds(&self) -> bool {
        false
    }

    /// Takes subproblems from `batch` and adds what remains of them to `children`, the most
    /// promising last. Whatever it leaves in `batch` stays in the frontier.
    fn expand(
        &mut self,
        batch: &mut Vec<Self::Subproblem>,
        children: &mut Vec<Self::Subproblem>,
    ) -> ControlFlow<Halt>;
}

pub(crate) struct Finished<W: Worker> {
    pub workers: Vec<W>,
    /// Empty unless the search halted.
    pub frontier: Vec<W::Subproblem>,
    pub halt: Option<Halt>,
}

/// Expands `frontier` until nothing is left or the search halts.
pub(crate) fn run<W: Worker>(
    frontier: Vec<W::Subproblem>,
    budget: &Budget,
    new_worker: impl Fn(usize) -> W + Sync,
) -> Finished<W> {
    let pools = (0..budget.threads.max(1)).map(|_| Lane(Mutex::new(Pool::new()))).collect();
    let shared = Shared {
        pools,
        busy: AtomicUsize::new(1),
        halt: OnceLock::new(),
        ending: OnceLock::new(),
        budget,
    };
    shared.pool(0).extend(frontier.into_iter().rev());

    let (start, new_worker, shared_ref) = (Instant::now(), &new_worker, &shared);
    let workers = thread::scope(|scope| {
        let (mut helpers, mut can_spawn) = (Vec::new(), true);
        let first = shared.work(0, new_worker, |needs_all| {
            let wanted = if needs_all {
                shared.pools.len()
            } else {
                shared.pools.len().min(helpers.len() + 2)
            };
            for index in helpers.len() + 1..wanted {
                if !can_spawn || !needs_all && start.elapsed() <= SOLO_TIME {
                    break;
                }
                let work = move || shared_ref.work(index, new_worker, |_| {});
                // Where the system has no more threads to give, those that run do it all.
                let spawned = thread::Builder::new().spawn_scoped(scope, work);
                can_spawn = spawned.map(|helper| helpers.push(helper)).is_ok();
            }
        });
        let others = helpers
            .into_iter()
            .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [first].into_iter().chain(others).flatten().collect()
    });
    let frontier =
        (0..shared.pools.len()).flat_map(|index| shared.pool(index).take_all()).collect();
    Finished { workers, frontier, halt: shared.ending.get().or(shared.halt.get()).copied() }
}

/// Keeps each thread's lock on cache lines of its own.
#[repr(align(128))]
struct Lane<S>(Mutex<Pool<S>>);

struct Shared<'a, S> {
    pools: Vec<Lane<S>>,
    /// The threads that hold a subproblem, in their pool or in their hands.
    busy: AtomicUsize,
    halt: OnceLock<Halt>,
    ending: OnceLock<Halt>,
    budget: &'a Budget,
}

/// Halts the other threads if this one panics, since they would wait for it for ever.
struct PanicGuard<'a>(&'a OnceLock<Halt>);

impl Drop for PanicGuard<'_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.get_or_init(|| Halt::Stopped(Stop::Cancelled));
        }
    }
}

impl<S: Subproblem> Shared<'_, S> {
    fn pool(&self, index: usize) -> MutexGuard<'_, Pool<S>> {
        self.pools[index].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// One thread's loop. It calls `on_surplus` whenever it has work to spare, or needs all threads.
    fn work<W: Worker<Subproblem = S>>(
        &self,
        index: usize,
        new_worker: impl Fn(usize) -> W,
        mut on_surplus: impl FnMut(bool),
    ) -> Option<W> {
        let _guard = PanicGuard(&self.halt);
        let (mut batch, mut children) = (Vec::new(), Vec::new());
        if index > 0 {
            children.push(self.steal(index)?);
        }
        let mut worker = new_worker(index);
        let memory = self.budget.memory / self.pools.len();
        for round in 1.. {
            let mut pool = self.pool(index);
            pool.extend(batch.drain(..).chain(children.drain(..)));
            if self.halt.get().is_some() {
                break;
            }
            if round % DIVE == 0 && pool.bytes < BEST_FIRST_BYTES.min(memory / 4) {
                pool.end_dive();
            }
            let fits = if pool.bytes <= memory { Ok(()) } else { Err(Stop::Memory) };
            batch.extend(std::iter::from_fn(|| pool.pop()).take(worker.batch_size()));
            let has_surplus = pool.bytes > 0;
            drop(pool);

            if batch.is_empty() {
                self.busy.fetch_sub(1, SeqCst);
                let Some(stolen) = self.steal(index) else { break };
                children.push(stolen);
                continue;
            }
            if has_surplus || worker.has_long_rounds() {
                on_surplus(worker.has_long_rounds());
            }
            let flow = match fits.and_then(|()| self.budget.check()) {
                Ok(()) => worker.expand(&mut batch, &mut children),
                Err(stop) => ControlFlow::Break(Halt::Stopped(stop)),
            };
            if let ControlFlow::Break(halt) = flow {
                self.halt.get_or_init(|| halt);
                // A pause must not hide that another thread needs the search to end.
                if halt != Halt::Paused {
                    self.ending.get_or_init(|| halt);
                }
            }
        }
        Some(worker)
    }

    /// Waits for a subproblem of another thread, unless the search ends first.
    fn steal(&self, thief: usize) -> Option<S> {
        for attempt in 0.. {
            if self.busy.load(SeqCst) == 0 || self.halt.get().is_some() {
                break;
            }
            for victim in (thief + 1..self.pools.len()).chain(0..thief) {
                let mut pool = self.pool(victim);
                if let Some(stolen) = pool.steal() {
                    // Under the victim's lock, so that the count cannot touch zero in between.
                    self.busy.fetch_add(1, SeqCst);
                    return Some(stolen);
                }
            }
            if attempt < 1000 {
                thread::yield_now()
            } else {
                thread::sleep(Duration::from_micros(50))
            }
        }
        None
    }
}

struct Pool<S> {
    dive: VecDeque<S>,
    waiting: BinaryHeap<Ranked<S>>,
    bytes: usize,
}

impl<S: Subproblem> Pool<S> {
    fn new() -> Self {
        Self { dive: VecDeque::new(), waiting: BinaryHeap::new(), bytes: 0 }
    }

    fn extend(&mut self, subproblems: impl Iterator<Item = S>) {
        self.dive.extend(subproblems.inspect(|subproblem| self.bytes += subproblem.bytes()));
    }

    fn end_dive(&mut self) {
        self.waiting.extend(self.dive.drain(..).map(Ranked));
    }

    fn pop(&mut self) -> Option<S> {
        let next = self.dive.pop_back().or_else(|| Some(self.waiting.pop()?.0));
        next.inspect(|subproblem| self.bytes -= subproblem.bytes())
    }

    fn steal(&mut self) -> Option<S> {
        let next = self.waiting.pop().map(|ranked| ranked.0).or_else(|| self.dive.pop_front());
        next.inspect(|subproblem| self.bytes -= subproblem.bytes())
    }

    fn take_all(&mut self) -> Vec<S> {
        std::iter::from_fn(|| self.pop()).collect()
    }
}

/// Orders a heap so that the lowest priority value is on top.
struct Ranked<S>(S);

impl<S: Subproblem> Ord for Ranked<S> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.priority().total_cmp(&self.0.priority())
    }
}

impl<S: Subproblem> PartialOrd for Ranked<S> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<S: Subproblem> PartialEq for Ranked<S> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<S: Subproblem> Eq for Ranked<S> {}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    impl Subproblem for Range<u32> {
        fn priority(&self) -> f64 {
            f64::from(self.start.wrapping_mul(2_654_435_761))
        }
        fn bytes(&self) -> usize {
            100
        }
    }

    /// Halves ranges down to single numbers, which it gathers.
    struct Gatherer {
        leaves: Vec<u32>,
        at_leaf: fn(u32) -> ControlFlow<Halt>,
    }

    impl Worker for Gatherer {
        type Subproblem = Range<u32>;
        fn batch_size(&self) -> usize {
            3
        }
        fn expand(
            &mut self,
            batch: &mut Vec<Range<u32>>,
            children: &mut Vec<Range<u32>>,
        ) -> ControlFlow<Halt> {
            while let Some(Range { start, end }) = batch.pop() {
                if end - start > 1 {
                    children.extend([start..start.midpoint(end), start.midpoint(end)..end]);
                } else {
                    self.leaves.push(start);
                    (self.at_leaf)(start)?;
                }
            }
            ControlFlow::Continue(())
        }
    }

    fn gather(budget: Budget, at_leaf: fn(u32) -> ControlFlow<Halt>) -> Option<Halt> {
        let run = run(vec![0..7, 7..50_000], &budget, |_| Gatherer { leaves: Vec::new(), at_leaf });
        assert_eq!(run.halt.is_none(), run.frontier.is_empty());
        let leaves = run.workers.into_iter().flat_map(|worker| worker.leaves);
        let mut all: Vec<u32> = leaves.chain(run.frontier.into_iter().flatten()).collect();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..50_000), "a leaf was lost or repeated");
        run.halt
    }

    #[test]
    fn no_leaf_is_lost_or_repeated_however_the_search_ends() {
        let go_on = |_| ControlFlow::Continue(());
        for threads in [1, 2, 7] {
            let budget = || Budget { threads, ..Budget::default() };
            assert_eq!(gather(budget(), go_on), None);
            let halts = |n| {
                if n % 9000 == 8999 {
                    ControlFlow::Break(Halt::Satisfied)
                } else {
                    ControlFlow::Continue(())
                }
            };
            assert_eq!(gather(budget(), halts), Some(Halt::Satisfied));
            let late = Budget { deadline: Some(Instant::now()), ..budget() };
            assert_eq!(gather(late, go_on), Some(Halt::Stopped(Stop::Deadline)));
            assert_eq!(
                gather(Budget { memory: 500, ..budget() }, go_on),
                Some(Halt::Stopped(Stop::Memory))
            );
        }
    }

    #[test]
    #[should_panic = "planted"]
    fn a_panic_in_any_thread_ends_the_search() {
        let panics = |n| if n == 31_337 { panic!("planted") } else { ControlFlow::Continue(()) };
        gather(Budget { threads: 3, ..Budget::default() }, panics);
    }
}
