//! Input splitting: bound a box, shrink it, and halve it along the input that blurs the bounds most.
//!
//! Each atom gets linear lower bounds in the inputs, called cuts. A small LP weighs the cuts of a
//! disjunct against each other, and its solution tells where to fit the next slopes, where a
//! witness may be and which neurons are to blame. It accepts every bounded case and suits those
//! with few free inputs. On a grid it splits between grid points. What is within rounding error of
//! the boundary, or too large for floating point, is settled exactly where that can be done. The
//! rest of it stays open, as does what is outside a function's domain.

mod branch;
mod cuts;
mod device;
mod proof;
mod refute;
mod search;
mod subproblem;

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use nnprove_bounds::gpu;
use nnprove_core::{Budget, OpenPart};

use self::device::Lane;
use self::subproblem::Subproblem;
use crate::driver::{self, Halt};
use crate::frontier::Frontier;
use crate::offload::Offload;
use crate::portfolio::Strategy;
use crate::proof::Proof;
use crate::run::{Meter, Run};

/// A box of up to this many free inputs starts as tiles. Halving its sides about halves its unstable
/// neurons, whose cube is the cost of bounding it.
pub(crate) const TILED_INPUTS: usize = 2;

/// Each side is cut into one part for this many neurons, but into no more than that many.
const NEURONS_PER_TILE: usize = 500;
const MOST_TILES: usize = 24;

pub(crate) struct InputSearch<'a> {
    shared: Shared<'a>,
    frontier: Vec<Subproblem>,
    offload: Offload,
}

/// What the threads of the search share.
struct Shared<'a> {
    run: &'a Run<'a>,
    meter: Meter,
    proof: &'a Proof<'a>,
    begun: Instant,
}

impl Shared<'_> {
    /// Whether a GPU is ready to take part.
    fn can_join(&self) -> bool {
        gpu::join(self.run.budget).is_some()
    }
}

impl<'a> InputSearch<'a> {
    pub fn new(run: &'a Run<'a>, cases: &[usize], saved: &Frontier) -> Self {
        let (all, meter) = (run.problem.cases(), Meter::default());
        let frontier: Vec<_> = match &saved.boxes {
            Some(boxes) => boxes.iter().map(|open| Subproblem::restored(open, all)).collect(),
            None => {
                let roots =
                    cases.iter().map(|&case| Subproblem::root(case, 1.0 / all.len() as f64));
                let can_tile = !run.proof.is_recorded() && run.problem.grid().is_none();
                let parts = if can_tile {
                    run.network.nonlinear_count() / cases.len().max(1) / NEURONS_PER_TILE
                } else {
                    0
                };
                roots.flat_map(|root| root.tiles(all, parts.min(MOST_TILES))).collect()
            }
        };
        let open: f64 = frontier.iter().map(|open| open.share).sum();
        meter.set_proved_share(cases.len() as f64 / all.len() as f64 - open);
        // No proof step expresses the device's bounds, and it knows no grid.
        let suits_device = !run.proof.is_recorded() && run.problem.grid().is_none();
        if !suits_device {
            run.budget.device.explain("it knows no grids, and records no proofs");
        }
        let offload = if suits_device { Offload::Waiting } else { Offload::Declined };
        let shared = Shared { run, meter, proof: &run.proof, begun: Instant::now() };
        Self { shared, frontier, offload }
    }
}

impl Strategy for InputSearch<'_> {
    fn advance(&mut self) -> Option<Halt> {
        let (shared, frontier) = (&self.shared, std::mem::take(&mut self.frontier));
        let Run { network, budget, problem, .. } = shared.run;
        let tasks = (0..problem.cases().len()).map(|case| device::task(shared.run, case));
        let bounded =
            tasks.zip(problem.cases()).filter(|pair| pair.1.unbounded_inputs().next().is_none());
        self.offload.join(network, budget, bounded.map(|pair| pair.0));
        // The thread that drives the device mostly waits.
        let threads = budget.threads + usize::from(self.offload.most_roots().is_some());
        let device = Mutex::new(Some(&mut self.offload));
        let finished = driver::run(frontier, &Budget { threads, ..(*budget).clone() }, |index| {
            Lane::new(shared, index, device.lock().unwrap_or_else(PoisonError::into_inner).take())
        });
        finished.workers.into_iter().for_each(|mut lane| _ = lane.searcher.report_progress());
        self.frontier = finished.frontier;
        finished.halt
    }

    fn meter(&self) -> &Meter {
        &self.shared.meter
    }

    fn worst_part(&self) -> Option<OpenPart> {
        let worst = self.frontier.iter().min_by(|a, b| a.bound.total_cmp(&b.bound))?;
        let whole = &self.shared.run.problem.cases()[worst.case].region;
        let region = if worst.region.is_empty() { whole } else { &worst.region }.clone();
        let disjunct = worst.open.first().map_or(0, |&disjunct| disjunct as usize);
        Some(OpenPart {
            case: worst.case,
            disjunct,
            region,
            bound: worst.bound,
            among: self.frontier.len(),
        })
    }

    fn save(&self, frontier: &mut Frontier) {
        let cases = self.shared.run.problem.cases();
        frontier.boxes = Some(self.frontier.iter().map(|open| open.saved(cases)).collect());
    }
}
