//! Boxes per second and GFLOP/s of linear bounds, on all cores and on each adapter.
//!
//! Every device bounds the same random boxes. Their planes must agree with the CPU's, and lie below
//! the network at each box's centre. An adapter also refines one box on its own frontier, as in a
//! search, to count the bytes that cross to the host.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nnprove_bounds::gpu::{self, BoxSearch, Gpu, Program, Task};
use nnprove_bounds::{IntervalBounds, Isa, LinearBounds, Network, Objective};
use nnprove_core::eval::Native;
use nnprove_core::{Budget, Graph, Interval, Piece, Relation};
use nnprove_testing::random::{self, Draft, real};

const RUN: Duration = Duration::from_secs(2);
const AXES: usize = 5;
const BOXES: usize = 256;
const CHECKED: usize = 32;

struct Workload {
    draft: Draft,
    network: Network,
    task: Task,
    /// Small boxes across the region, each with a side for each axis.
    boxes: Vec<Vec<Interval>>,
}

impl Workload {
    /// Where the first output is below its value at the centre.
    fn new(rng: &mut Rng, graph: Graph) -> Self {
        let side =
            |input| if input < AXES { Interval::new(0.0, 1.0) } else { Interval::point(0.5) };
        let region: Vec<_> = (0..graph.input_count()).map(side).collect();
        let mut draft = Draft::new(graph, &region);
        let level = output(&draft, &vec![0.5; region.len()]);
        let atom = draft.atom(&[(region.len(), real(1.0))], real(-level), Relation::AtMost);
        draft.formula.root.atoms.push(atom);
        let (network, mut program) =
            (Network::new(&draft.problem(), Isa::best()), Program::default());
        [true, false].into_iter().for_each(|holds| program.literal(0, holds));
        program.join(false, [0; 0], |_, _| {});
        let task = Task {
            region,
            axes: (0..AXES).collect(),
            goals: vec![network.objective(atom).clone()],
            program,
        };
        let mut side =
            || Some(f64::from(rng.u8(..8)) / 8.0).map(|lower| Interval::new(lower, lower + 0.125));
        let boxes = (0..BOXES).map(|_| (0..AXES).filter_map(|_| side()).collect()).collect();
        Self { draft, network, task, boxes }
    }

    fn region(&self, sides: &[Interval]) -> Vec<Interval> {
        [sides, &self.task.region[AXES..]].concat()
    }

    /// The lower plane at the centre of each box, from intervals up, and the operations that it took.
    fn on_a_core(&self) -> (Vec<f64>, f64) {
        let (mut intervals, mut bounds) =
            (IntervalBounds::new(&self.network), LinearBounds::new(&self.network));
        let (goal, mut operations): (&Objective, _) = (&self.task.goals[0], 0.0);
        let at_centre = |sides: &Vec<Interval>| {
            let (region, mut ranges, mut cut) = (self.region(sides), Vec::new(), Vec::new());
            _ = intervals.propagate(&region, |found, piece| {
                ranges.extend((piece != Piece::Zero).then_some(found))
            });
            bounds.propagate(&region, &mut ranges, &Budget::default(), None).unwrap();
            bounds.clear_lanes();
            bounds.load_lane(0, [(1.0, goal)].into_iter());
            bounds.load_lane(1, [(-1.0, goal)].into_iter());
            bounds.substitute_lanes(2);
            assert!(bounds.append_cut(0, &mut cut));
            // On average a layer carries half of the basis, beside three rows for the intervals.
            let rows = 5.0 + AXES as f64 + bounds.relaxed().len() as f64 / 2.0;
            operations += 2.0 * rows * self.draft.graph.operation_count() as f64;
            cut[0]
                + cut[1..].iter().zip(sides).map(|(slope, side)| slope * side.middle()).sum::<f64>()
        };
        (self.boxes.iter().map(at_centre).collect(), operations)
    }

    fn time_cpu(&self) {
        let (cores, start) = (std::thread::available_parallelism().unwrap().get(), Instant::now());
        let work =
            || std::iter::from_fn(|| (start.elapsed() < RUN).then(|| self.on_a_core().1)).collect();
        let rounds: Vec<f64> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            threads.into_iter().flat_map(|thread| -> Vec<f64> { thread.join().unwrap() }).collect()
        });
        report(
            &format!("CPU, {cores} cores"),
            (BOXES * rounds.len()) as f64,
            rounds.iter().sum(),
            start,
        );
    }

    /// Returns the mean gap below the network of the device's planes, and of the CPU's.
    fn check(&self, search: &mut BoxSearch) -> [f64; 2] {
        let (planes, mut gaps) =
            (search.planes(&self.task, &self.boxes[..CHECKED]).unwrap(), [0.0; 2]);
        let level = output(&self.draft, &vec![0.5; self.task.region.len()]);
        for ((sides, planes), on_cpu) in self.boxes.iter().zip(planes).zip(self.on_a_core().0) {
            let plane = &planes.expect("the box is bounded")[0];
            let centre: Vec<_> = self.region(sides).iter().map(|side| side.middle()).collect();
            let value = output(&self.draft, &centre) - level;
            for (gap, bound) in
                gaps.iter_mut().zip([plane[0] + 0.5 * plane[1..].iter().sum::<f64>(), on_cpu])
            {
                assert!(bound <= value + 1e-5, "a plane is above the network");
                *gap += (value - bound) / CHECKED as f64;
            }
        }
        assert!(gaps[0] < 1.5 * gaps[1] + 0.05, "the planes are {gaps:?} below the network");
        gaps
    }

    fn time_gpu(&self, gpu: &Arc<Gpu>) {
        let mut search =
            BoxSearch::new(gpu.clone(), &self.network, [AXES, 1], usize::MAX).unwrap().unwrap();
        let [own, cpu] = self.check(&mut search);
        let (before, start, budget) =
            ((search.boxes, search.operations), Instant::now(), Budget::default());
        let mut count = 1;
        while start.elapsed() < RUN {
            let roots: Vec<_> =
                self.boxes.iter().cycle().take(count).map(|sides| (1.0, sides.clone())).collect();
            // No box is above this floor, so none is halved.
            search.measure(&self.task, &roots, 2.0, (&budget, start + RUN)).unwrap();
            count = search.most_roots().min(2 * count);
        }
        report(
            &gpu.adapter().name,
            (search.boxes - before.0) as f64,
            search.operations - before.1,
            start,
        );
        let (before, whole) =
            ((search.boxes, search.bytes), [(1.0, self.task.region[..AXES].to_vec())]);
        search.measure(&self.task, &whole, 1e-12, (&budget, Instant::now() + 2 * RUN)).unwrap();
        let bytes = (search.bytes - before.1) as f64 / (search.boxes - before.0) as f64;
        println!(
            "    {bytes:.1} bytes a box to and from the host; planes {own:.4} below the network, the CPU's {cpu:.4}"
        );
    }
}

fn output(draft: &Draft, point: &[f64]) -> f64 {
    let variable = draft.variables[point.len()];
    *draft.graph.evaluate(&mut Native::Documented, point, &[variable.node]).get(variable)
}

fn report(device: &str, boxes: f64, operations: f64, start: Instant) {
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "  {device:40} {:12.0} boxes/s {:10.1} GFLOP/s",
        boxes / seconds,
        operations / seconds / 1e9
    );
}

fn main() {
    let open = |adapter: &gpu::Adapter| {
        Gpu::open(|own| own == adapter).inspect_err(|why| println!("{why}"))
    };
    let (gpus, rng): (Vec<_>, _) =
        (gpu::adapters().iter().flat_map(open).collect(), &mut Rng::with_seed(1));
    let control = random::chain(rng, &[AXES, 50, 50, 50, 50, 50, 50, 5]);
    for (name, graph) in [
        ("Control network, 6 layers of 50", control),
        ("Convolutional network, 12 by 12 by 8", random::convolutional(rng, 12, 8)),
    ] {
        println!("{name}");
        let workload = Workload::new(rng, graph);
        workload.time_cpu();
        gpus.iter().for_each(|gpu| workload.time_gpu(gpu));
    }
}
