//! One round of the attack on one case.

use nnprove_bounds::{Network, PointBatch, PointNetwork};
use nnprove_core::{AtomId, Budget, Case, Conjunction, Interval, Problem};

use crate::findings::Findings;

/// Points in a batch: a whole number of the product kernel's tiles.
const BATCH: usize = 24;

/// A round samples this many batches, and then takes this many gradient steps.
const SAMPLE_BATCHES: usize = 16;
const STEPS: usize = 20;

/// Each step is this much shorter than the last.
const STRIDE_DECAY: f32 = 0.85;

/// A candidate is pushed this many steps further from the boundary before it is replayed.
const EXTRA_STEPS: usize = 3;

/// Points that no replay confirmed are tried only this often, unless their margin is a record.
const FREE_REPLAYS: u32 = 8;

/// A point's margin is how far the condition is from holding there: at most zero for a witness.
pub(crate) struct Attack<'a> {
    problem: &'a Problem,
    network: &'a Network,
    batch: PointBatch<'a>,
    rng: fastrand::Rng,
    /// The box of this round: least and greatest value of each input.
    sides: Vec<[f32; 2]>,
    /// The best sample so far in each place of the batch, and its margin.
    starts: Vec<(f64, Vec<f32>)>,
    momentum: Vec<Vec<f32>>,
    best: (f64, Vec<f64>),
    replays: u32,
    best_replayed: f64,
}

impl<'a> Attack<'a> {
    pub fn new(problem: &'a Problem, weights: &'a PointNetwork<'a>, seed: u64) -> Self {
        let zeros = vec![0.0; problem.graph().input_count()];
        Self {
            problem,
            network: weights.network(),
            batch: PointBatch::new(weights, BATCH),
            rng: fastrand::Rng::with_seed(seed),
            sides: Vec::new(),
            starts: vec![(0.0, zeros.clone()); BATCH],
            momentum: vec![zeros; BATCH],
            best: (0.0, Vec::new()),
            replays: 0,
            best_replayed: 0.0,
        }
    }

    /// Samples, then descends from the best samples and from `seeds`, and replays the best point
    /// if it looks like a witness. Returns the work done, in evaluations.
    pub fn round(
        &mut self,
        case: &Case,
        seeds: &[Vec<f64>],
        budget: &Budget,
        findings: &Findings,
    ) -> u64 {
        self.choose_box(case);
        self.best.0 = f64::INFINITY;
        self.starts.iter_mut().for_each(|start| start.0 = f64::INFINITY);
        let mut passes = 0;
        while passes < SAMPLE_BATCHES && self.best.0 >= 0.0 && budget.check().is_ok() {
            self.sample(case);
            passes += 1;
        }
        for (place, (_, start)) in self.starts.iter().enumerate() {
            let point = self.batch.point_mut(place);
            match seeds.get(place).filter(|_| place < BATCH / 2) {
                Some(seed) => point.iter_mut().zip(seed).for_each(|(x, &value)| *x = value as f32),
                None => point.copy_from_slice(start),
            }
        }
        passes += 2 * self.descend(case, seeds.len(), budget);

        let (margin, point) = &self.best;
        if *margin <= 0.0 && (self.replays < FREE_REPLAYS || *margin < 2.0 * self.best_replayed) {
            self.replays += 1;
            self.best_replayed = self.best_replayed.min(*margin);
            findings.replay(self.problem, case, point);
        }
        (passes * BATCH) as u64
    }

    /// Where the case has no bound, the round makes one up at a random scale.
    fn choose_box(&mut self, case: &Case) {
        let reach = 2f64.powi(self.rng.i32(0..8) * self.rng.i32(0..8));
        self.sides.clear();
        for (side, values) in case.region.iter().zip(&case.representable) {
            let anchor = 0f64.clamp(side.lower, side.upper);
            let reach = reach.max(anchor.abs());
            let lower = if side.lower.is_finite() { side.lower } else { anchor - reach };
            let upper = if side.upper.is_finite() { side.upper } else { anchor + reach };
            let Interval { lower: least, upper: greatest } = *values;
            let inside = |x: f64| (x.clamp(least, greatest) as f32).clamp(f32::MIN, f32::MAX);
            self.sides.push([inside(lower), inside(upper)]);
        }
    }

    /// One batch of random points. Failures cluster on the faces of a box, so each point puts a
    /// share of its coordinates there: none, half, most or all.
    fn sample(&mut self, case: &Case) {
        for place in 0..BATCH {
            let on_faces = [0.0, 0.3, 0.5, 0.5, 0.7, 0.95][place % 6];
            let stretch = 1.0 / (1.0 - on_faces);
            for (x, &[lower, upper]) in self.batch.point_mut(place).iter_mut().zip(&self.sides) {
                let share = ((self.rng.f32() - 0.5) * stretch + 0.5).clamp(0.0, 1.0);
                *x = (lower * (1.0 - share) + upper * share).clamp(lower, upper);
            }
        }
        self.batch.forward(false);
        for place in 0..BATCH {
            let (margin, _) = self.assess(place, &case.disjuncts);
            if margin < self.starts[place].0 {
                self.starts[place].0 = margin;
                self.starts[place].1.copy_from_slice(self.batch.point(place));
            }
        }
    }

    /// A point's margin and the atom that decides it. The best point of the round is kept.
    fn assess(&mut self, place: usize, disjuncts: &[Conjunction]) -> (f64, Option<AtomId>) {
        let value = |atom| self.batch.value(place, self.network.objective(atom));
        let each = disjuncts.iter().map(|disjunct| disjunct.deciding_atom(&value));
        let least = each.fold((f64::INFINITY, None), |a, b| if b.0 < a.0 { b } else { a });
        if least.0 < self.best.0 {
            self.best.0 = least.0;
            self.best.1.clear();
            self.best.1.extend(self.batch.point(place).iter().map(|&x| f64::from(x)));
        }
        least
    }

    /// Signed gradient steps with momentum, of shrinking size. Returns the number of steps.
    fn descend(&mut self, case: &Case, seeded: usize, budget: &Budget) -> usize {
        // A seed is already near something. The others start with strides of any size.
        let mut strides: [f32; BATCH] = std::array::from_fn(|place| {
            let shift = if place < seeded.min(BATCH / 2) { 4.0 } else { 1.5 };
            0.5f32.powf(shift + 4.0 * self.rng.f32())
        });
        // Every third point keeps to one disjunct, so that the nearest cannot hide the others.
        let first = self.rng.usize(..case.disjuncts.len());
        let aim = |place: usize| match place % 3 {
            2 => std::slice::from_ref(&case.disjuncts[(first + place / 3) % case.disjuncts.len()]),
            _ => &case.disjuncts[..],
        };
        self.momentum.iter_mut().for_each(|momentum| momentum.fill(0.0));
        let (mut step, mut last) = (0, STEPS);
        while step < last && budget.check().is_ok() {
            self.batch.forward(true);
            for place in 0..BATCH {
                if let (_, Some(atom)) = self.assess(place, aim(place)) {
                    self.batch.seed(place, self.network.objective(atom), 1.0);
                }
            }
            step += 1;
            if self.best.0 < 0.0 {
                last = last.min(step + EXTRA_STEPS);
            }
            self.batch.backward();
            for (place, stride) in strides.iter_mut().enumerate() {
                let (point, gradient) = self.batch.point_and_gradient(place);
                move_point(point, gradient, &mut self.momentum[place], &self.sides, *stride);
                *stride *= STRIDE_DECAY;
            }
        }
        step
    }
}

fn move_point(
    point: &mut [f32],
    gradient: &[f32],
    momentum: &mut [f32],
    sides: &[[f32; 2]],
    stride: f32,
) {
    let coordinates = point.iter_mut().zip(gradient).zip(momentum).zip(sides);
    for (((x, &slope), momentum), &[lower, upper]) in coordinates {
        *momentum = 0.5 * *momentum + slope;
        let direction = f32::from(*momentum < 0.0) - f32::from(*momentum > 0.0);
        *x = (*x + direction * (stride * upper - stride * lower)).max(lower).min(upper);
    }
}
