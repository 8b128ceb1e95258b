//! Input splitting: bound a box, shrink it, and halve it along the input that blurs the bounds most.
//!
//! Each atom gets linear lower bounds in the inputs, called cuts. A small LP weighs the cuts of a
//! disjunct against each other, and its solution tells where to fit the next slopes, where a
//! witness may be and which neurons are to blame. It accepts every bounded case and suits those
//! with few free inputs. It leaves open only what is within rounding error of the boundary,
//! outside a function's domain, or too large for floating point.

mod branch;
mod cuts;
mod proof;
mod refute;
mod search;
mod subproblem;

use nnprove_check::Sink;

use self::proof::Proof;
use self::search::Searcher;
use self::subproblem::Subproblem;
use crate::driver::{self, Halt};
use crate::portfolio::Strategy;
use crate::run::{Meter, Run};

pub(crate) struct InputSearch<'a> {
    shared: Shared<'a>,
    frontier: Vec<Subproblem>,
}

/// What the threads of the search share.
struct Shared<'a> {
    run: &'a Run<'a>,
    meter: Meter,
    proof: Proof<'a>,
}

impl<'a> InputSearch<'a> {
    pub fn new(run: &'a Run<'a>, cases: &[usize], sink: Option<&'a dyn Sink>) -> Self {
        let share = 1.0 / run.problem.cases().len() as f64;
        let frontier = cases.iter().map(|&case| Subproblem::root(case, share)).collect();
        Self {
            shared: Shared { run, meter: Meter::default(), proof: Proof::new(sink, run.network) },
            frontier,
        }
    }
}

impl Strategy for InputSearch<'_> {
    fn advance(&mut self) -> Option<Halt> {
        let (shared, frontier) = (&self.shared, std::mem::take(&mut self.frontier));
        let finished =
            driver::run(frontier, shared.run.budget, |index| Searcher::new(shared, index));
        finished.workers.into_iter().for_each(|mut searcher| _ = searcher.report_progress());
        self.frontier = finished.frontier;
        finished.halt
    }

    fn meter(&self) -> &Meter {
        &self.shared.meter
    }

    fn bound(&self) -> Option<f64> {
        self.frontier.iter().map(|open| open.bound).reduce(f64::min)
    }
}
