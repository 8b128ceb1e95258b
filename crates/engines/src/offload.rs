//! What input splitting and the rate share in using a GPU.

use nnprove_bounds::gpu::{self, BoxSearch, Interrupt, Task};
use nnprove_bounds::{Isa, Network};
use nnprove_core::{Budget, Problem, Stop};

/// What in a problem's network the GPU's kernels cannot bound, if anything.
pub fn gpu_obstacle(problem: &Problem) -> Option<String> {
    gpu::obstacle(&Network::new(problem, Isa::best()))
}

/// A search's place on the device.
#[derive(Debug, Default)]
pub(crate) enum Offload {
    /// No device has joined so far.
    #[default]
    Waiting,
    Ready(Box<BoxSearch>),
    /// The kernels do not suit the search, or the device has failed.
    Declined,
}

impl Offload {
    /// Moves the network to the device once that has joined, if any of `tasks` suits the kernels.
    pub fn join(
        &mut self,
        network: &Network,
        budget: &Budget,
        tasks: impl Iterator<Item = Result<Task, String>>,
    ) {
        let Some(gpu) = matches!(self, Self::Waiting).then(|| gpu::join(budget)).flatten() else {
            return;
        };
        *self = Self::Declined;
        let (mut room, mut obstacle) = ([0; 2], None);
        for task in tasks {
            match task {
                Ok(task) => room = [room[0].max(task.axes.len()), room[1].max(task.goals.len())],
                Err(why) => obstacle = Some(why),
            }
        }
        if room[0] == 0 {
            return obstacle.iter().for_each(|why| budget.device.explain(why));
        }
        match BoxSearch::new(gpu, network, room, budget.memory / (budget.threads + 1) / 4) {
            Ok(Ok(search)) => *self = Self::Ready(Box::new(search)),
            Ok(Err(fault)) => budget.device.dismiss(&fault),
            Err(obstacle) => budget.device.explain(&obstacle),
        }
    }

    /// The most roots of one task, if the device is ready.
    pub fn most_roots(&self) -> Option<usize> {
        if let Self::Ready(search) = self { Some(search.most_roots()) } else { None }
    }

    /// Runs a task, and returns its result with the boxes that it took. After a fault of the device
    /// there is none, and the roots are the CPU's.
    pub fn run<T>(
        &mut self,
        budget: &Budget,
        task: impl FnOnce(&mut BoxSearch) -> Result<T, Interrupt>,
    ) -> Result<Option<(T, u64)>, Stop> {
        let Self::Ready(search) = self else { return Ok(None) };
        let before = search.boxes;
        match task(search) {
            Ok(result) => {
                budget.device.count(&search.gpu().adapter().name, search.boxes - before, 0);
                Ok(Some((result, search.boxes - before)))
            }
            Err(Interrupt::Stopped(stop)) => Err(stop),
            Err(Interrupt::Fault(fault)) => {
                budget.device.dismiss(&fault);
                *self = Self::Declined;
                Ok(None)
            }
        }
    }
}

/// The task, unless the kernels cannot take it.
pub(crate) fn suited(task: Task) -> Result<Task, String> {
    task.obstacle().map_or(Ok(task), Err)
}
