//! One round of the attack on one case.

use nnprove_bounds::{BATCH, PointBatch};
use nnprove_core::{AtomId, Case, Conjunction, Interval, exact};

use crate::run::Run;

/// Up to this many free inputs, sampling pays, and a round takes this many batches of samples.
const FEW_INPUTS: usize = 16;
const SAMPLE_BATCHES: usize = 12;

/// The gradient steps of the first round. With many inputs, later rounds take up to eight times as many.
const STEPS: usize = 20;

/// The last step of a round is this share of the first.
const LAST_STRIDE: f32 = 0.04;

/// A candidate is pushed this many steps further from the boundary before it is replayed.
const EXTRA_STEPS: usize = 2;

/// Points that no replay confirmed are tried only this often, unless their margin is a record.
const FREE_REPLAYS: u32 = 8;

type Lanes = [f32; BATCH];

/// A point to start from, and the disjunct that it is near to satisfying.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seed {
    pub point: Vec<f64>,
    pub disjunct: usize,
}

/// An input that the round moves.
#[derive(Clone, Copy)]
struct Side {
    input: usize,
    lower: f32,
    upper: f32,
    /// For each lane: its best sample so far, and later its momentum.
    memory: Lanes,
}

/// A point's margin is how far the condition is from holding there: at most zero for a witness.
pub(crate) struct Attack<'a> {
    run: &'a Run<'a>,
    batch: PointBatch<'a>,
    pass_work: u64,
    rng: fastrand::Rng,
    sides: Vec<Side>,
    best: (f64, Vec<f64>),
    replays: u32,
    best_replayed: f64,
    /// The step of the grid, if there is one that `f32` can follow.
    grid: Option<f32>,
}

impl<'a> Attack<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        let plan = run.attack_plan();
        let (batch, rng) = (PointBatch::new(plan), fastrand::Rng::with_seed(0));
        Self {
            run,
            batch,
            pass_work: plan.work(),
            rng,
            sides: Vec::new(),
            best: (0.0, Vec::new()),
            replays: 0,
            best_replayed: 0.0,
            grid: run
                .problem
                .grid()
                .map(|step| exact::nearest(step) as f32)
                .filter(|step| step.is_normal()),
        }
    }

    /// Samples, then descends from the best samples and from `seeds`, and replays the best point
    /// if it looks like a witness. `number` counts the rounds of the run. Returns the work done.
    pub fn round(&mut self, case: &Case, seeds: &[Seed], number: u64) -> u64 {
        self.rng.seed(self.run.budget.seed ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.choose_box(case);
        self.best.0 = f64::INFINITY;
        let is_small = self.sides.len() <= FEW_INPUTS;
        let mut passes = self.sample(case, if is_small { SAMPLE_BATCHES } else { 0 });
        let sampled = if self.grid.is_some() { self.best.clone() } else { Default::default() };
        for (lane, seed) in seeds.iter().enumerate() {
            self.sides.iter().for_each(|side| {
                self.batch.inputs[side.input][lane] = seed.point[side.input] as f32
            });
        }
        passes += 2 * self.descend(
            case,
            seeds,
            if is_small { STEPS } else { STEPS << (number / 2).min(3) },
        );

        if self.grid.is_some() {
            // The descent needs the room between grid points, but only they count.
            self.best = sampled;
            self.round_to_grid();
            self.batch.forward(false);
            (0..BATCH).for_each(|lane| _ = self.assess(lane, &case.disjuncts));
            passes += 1;
        }

        let (margin, point) = &self.best;
        if *margin <= 0.0 && (self.replays < FREE_REPLAYS || *margin < 2.0 * self.best_replayed) {
            self.replays += 1;
            self.best_replayed = self.best_replayed.min(*margin);
            self.run.findings.replay(self.run.problem, case, point, self.run.budget);
        }
        passes as u64 * (self.pass_work + 10 * (BATCH * case.disjuncts.len()) as u64)
    }

    fn round_to_grid(&mut self) {
        let Some(step) = self.grid else { return };
        for side in &self.sides {
            for x in &mut self.batch.inputs[side.input] {
                *x = ((*x / step).round() * step).clamp(side.lower, side.upper);
            }
        }
    }

    /// Where the case has no bound, the round makes one up at a random scale.
    fn choose_box(&mut self, case: &Case) {
        let reach = 2f64.powi(self.rng.i32(0..8) * self.rng.i32(0..8));
        self.sides.clear();
        for (input, (side, values)) in case.region.iter().zip(&case.representable).enumerate() {
            let anchor = 0f64.clamp(side.lower, side.upper);
            let reach = reach.max(anchor.abs());
            let lower = if side.lower.is_finite() { side.lower } else { anchor - reach };
            let upper = if side.upper.is_finite() { side.upper } else { anchor + reach };
            let Interval { lower: least, upper: greatest } = *values;
            let [lower, upper] =
                [lower, upper].map(|x| (x.clamp(least, greatest) as f32).clamp(f32::MIN, f32::MAX));
            self.batch.inputs[input] = [lower; BATCH];
            self.sides.extend((lower < upper).then_some(Side {
                input,
                lower,
                upper,
                memory: [0.0; BATCH],
            }));
        }
    }

    /// Leaves in each lane the best of `batches` random points, or with none any one. Failures
    /// cluster on the faces of a box, so each lane puts a share of its coordinates there.
    fn sample(&mut self, case: &Case, batches: usize) -> usize {
        let stretches: Lanes =
            std::array::from_fn(|lane| [0.3, 1.0, 1.4, 2.0, 2.0, 2.0, 3.3, 20.0][lane % 8]);
        let (mut margins, mut passes) = ([f64::INFINITY; BATCH], 0);
        loop {
            for side in &self.sides {
                for (x, stretch) in self.batch.inputs[side.input].iter_mut().zip(stretches) {
                    let share = ((self.rng.f32() - 0.5) * stretch + 0.5).clamp(0.0, 1.0);
                    *x = (side.lower * (1.0 - share) + side.upper * share)
                        .clamp(side.lower, side.upper);
                }
            }
            if batches == 0 {
                return 0;
            }
            self.round_to_grid();
            self.batch.forward(false);
            passes += 1;
            for (lane, best) in margins.iter_mut().enumerate() {
                let (margin, _) = self.assess(lane, &case.disjuncts);
                if margin < *best || passes == 1 {
                    *best = margin.min(f64::MAX);
                    self.sides
                        .iter_mut()
                        .for_each(|side| side.memory[lane] = self.batch.inputs[side.input][lane]);
                }
            }
            if passes == batches || self.best.0 < 0.0 || self.run.budget.check().is_err() {
                self.sides.iter_mut().for_each(|side| {
                    self.batch.inputs[side.input] = std::mem::take(&mut side.memory)
                });
                return passes;
            }
        }
    }

    /// A point's margin and the atom that decides it. The best witness of the round is kept.
    fn assess(&mut self, lane: usize, disjuncts: &[Conjunction]) -> (f64, Option<AtomId>) {
        // A point at which the network is undefined is no witness.
        let value = |atom| self.batch.value(lane, self.run.network.objective(atom)).min(f64::MAX);
        let each = disjuncts.iter().map(|disjunct| disjunct.deciding_atom(&value));
        let least = each.fold((f64::INFINITY, None), |a, b| if b.0 < a.0 { b } else { a });
        if least.0 <= 0.0 && least.0 < self.best.0 {
            self.best.0 = least.0;
            self.best.1.clear();
            self.best.1.extend(self.batch.inputs.iter().map(|lanes| f64::from(lanes[lane])));
        }
        least
    }

    /// Signed gradient steps with momentum, of shrinking size. Returns the number of steps.
    fn descend(&mut self, case: &Case, seeds: &[Seed], steps: usize) -> usize {
        // A seed is already near something. The others start with strides of any size.
        let longest = if self.sides.len() <= FEW_INPUTS { 1.5 } else { 1.0 };
        let mut strides: Lanes = std::array::from_fn(|lane| {
            0.5f32.powf(longest + if lane < seeds.len() { 2.5 } else { 0.0 } + 3.5 * self.rng.f32())
        });
        // Most points keep to one disjunct, so that the nearest cannot hide the others.
        let first = self.rng.usize(..case.disjuncts.len());
        let aim = |lane: usize| match seeds
            .get(lane % (BATCH / 2))
            .filter(|_| lane % 4 != 3 || lane < seeds.len())
        {
            Some(seed) => std::slice::from_ref(&case.disjuncts[seed.disjunct]),
            None if lane % 4 == 3 => &case.disjuncts[..],
            None => std::slice::from_ref(
                &case.disjuncts[(first + lane - lane / 4) % case.disjuncts.len()],
            ),
        };
        let (mut step, mut last, decay) = (0, steps, LAST_STRIDE.powf(1.0 / steps as f32));
        while self.run.budget.check().is_ok() {
            self.batch.forward(true);
            for lane in 0..BATCH {
                if let (_, Some(atom)) = self.assess(lane, aim(lane)) {
                    self.batch.seed(lane, self.run.network.objective(atom), 1.0);
                }
            }
            step += 1;
            last = if self.best.0 < 0.0 && self.grid.is_none() {
                last.min(step + EXTRA_STEPS)
            } else {
                last
            };
            if step >= last {
                break;
            }
            self.batch.backward();
            let PointBatch { inputs, gradients, .. } = &mut self.batch;
            self.sides.iter_mut().for_each(|side| {
                side.step(&mut inputs[side.input], &gradients[side.input], &strides)
            });
            strides.iter_mut().for_each(|stride| *stride *= decay);
        }
        step
    }
}

impl Side {
    #[inline]
    fn step(&mut self, values: &mut Lanes, gradients: &Lanes, strides: &Lanes) {
        let (lower, upper) = (self.lower, self.upper);
        for (((x, momentum), gradient), stride) in
            values.iter_mut().zip(&mut self.memory).zip(gradients).zip(strides)
        {
            *momentum = 0.5 * *momentum + gradient;
            let length = stride * upper - stride * lower;
            let moved = if *momentum < 0.0 {
                *x + length
            } else if *momentum > 0.0 {
                *x - length
            } else {
                *x
            };
            *x = if moved < lower {
                lower
            } else if moved > upper {
                upper
            } else {
                moved
            };
        }
    }
}
