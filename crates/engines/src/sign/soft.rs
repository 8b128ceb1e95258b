//! The attack on a circuit: gradient ascent on its mean field, which hardens as it cools.
//!
//! Each variable is a coin with some bias, and each gate's sum is taken as normal. Gradients use
//! heavier tails than that, so that distant thresholds still pull. Nothing here needs to be exact.

// This keeps the compiler from vectorising a loop across its rounds, with gathers.
use std::hint::black_box as opaque;

use nnprove_boolean::{Circuit, Literal};

use super::rows::{Row, Rows, clipped, sign};

pub(super) const LANES: usize = 16;
type Lanes = [f32; LANES];

const MOMENTUM: f32 = 0.6;

/// A circuit's gates in `f32`, on variables from -1 to 1.
#[derive(Debug)]
pub(super) struct SoftGates {
    /// A variable and its weight, which is at most 1 in size.
    edges: Vec<(u32, f32)>,
    /// For each gate, where its edges end, its sum where all its inputs are zero, and the sum of
    /// the squares of its weights.
    gates: Vec<(usize, f32, f32)>,
}

impl SoftGates {
    pub fn new(circuit: &Circuit) -> Self {
        let (mut edges, mut gates) = (Vec::with_capacity(circuit.edge_count()), Vec::new());
        for gate in &circuit.gates {
            let heaviest = gate.terms.iter().map(|term| term.1).max().unwrap_or(1) as f32;
            edges.extend(
                gate.terms
                    .iter()
                    .map(|&(l, weight)| (l.variable() as u32, sign(l) * weight as f32 / heaviest)),
            );
            let squares =
                edges[edges.len() - gate.terms.len()..].iter().map(|edge| edge.1 * edge.1).sum();
            gates.push((
                edges.len(),
                (gate.total() - 2 * gate.threshold + 1) as f32 / heaviest,
                squares,
            ));
        }
        Self { edges, gates }
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct State {
    mean: Lanes,
    variance: Lanes,
    /// Its value at the point itself.
    hard: Lanes,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Slope {
    /// The distance from its threshold, in deviations.
    score: Lanes,
    derivative: Lanes,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Aligned(Lanes);

#[derive(Default)]
struct Schedule {
    /// A sensor's deviation, against that of its sum at a random corner.
    heat: Lanes,
    /// Added to the variance of each input of a gate.
    noise: Lanes,
    stride: Lanes,
    /// The factor of those three in each step.
    cooling: Lanes,
    targets: Option<[Literal; LANES]>,
}

/// The workspace for one point in each lane.
pub(super) struct Ascent {
    points: Vec<Aligned>,
    momenta: Vec<Aligned>,
    states: Vec<State>,
    slopes: Vec<Slope>,
    adjoints: Vec<Aligned>,
    schedule: Schedule,
    pub work: u64,
}

impl Ascent {
    pub fn new(circuit: &Circuit, rows: &Rows) -> Self {
        let (count, lanes) = (circuit.variable_count(), |count| vec![Aligned::default(); count]);
        let (states, slopes) = (vec![State::default(); count], vec![Slope::default(); count]);
        Self {
            points: lanes(rows.width),
            momenta: lanes(rows.width),
            states,
            slopes,
            adjoints: lanes(count),
            schedule: Schedule::default(),
            work: 0,
        }
    }

    /// Starts a run of so many steps from random points, each lane on a schedule of its own.
    pub fn start(&mut self, rows: &Rows, steps: usize, rng: &mut fastrand::Rng) {
        let mut draw = |least: f32, most: f32| -> Lanes {
            std::array::from_fn(|_| least * (most / least).powf(rng.f32()))
        };
        // With few sensors on many inputs, each can move by many deviations of a random point.
        let room = (rows.width as f32 / rows.rows.len() as f32).sqrt().max(1.0);
        self.schedule = Schedule {
            heat: draw(0.7 * room, 5.0 * room),
            noise: draw(0.05, 1.2),
            stride: draw(0.25, 1.2),
            cooling: draw(0.3, 0.9).map(|ratio| ratio.powf(1.0 / steps as f32)),
            targets: None,
        };
        self.momenta.fill(Aligned::default());
        self.points
            .iter_mut()
            .flat_map(|point| &mut point.0)
            .for_each(|x| *x = 0.6 * (rng.f32() - 0.5));
    }

    /// Evaluates the points. Returns a lane whose point turns the goal on, if there is one.
    pub fn evaluate(&mut self, rows: &Rows, gates: &SoftGates) -> Option<usize> {
        rows.isa.vectorise(
            #[inline(always)]
            || self.forward(rows, gates),
        );
        self.states[self.states.len() - 1].hard.iter().position(|&value| value > 0.0)
    }

    /// Moves the points that were just evaluated.
    pub fn step(
        &mut self,
        circuit: &Circuit,
        rows: &Rows,
        gates: &SoftGates,
        rng: &mut fastrand::Rng,
    ) {
        let targets = self.schedule.targets.unwrap_or_else(|| self.choose_targets(circuit, rng));
        let stride = self.schedule.stride;
        rows.isa.vectorise(
            #[inline(always)]
            || self.backward(rows, gates, &targets, &stride),
        );
        let Schedule { heat, noise, stride, cooling, .. } = &mut self.schedule;
        for values in [heat, noise, stride] {
            values.iter_mut().zip(&*cooling).for_each(|(value, ratio)| *value *= ratio);
        }
        self.schedule.targets = Some(targets);
    }

    /// Each lane keeps to one way of being unsafe, and the nearer ones get more lanes.
    fn choose_targets(&self, circuit: &Circuit, rng: &mut fastrand::Rng) -> [Literal; LANES] {
        let mut ranked: Vec<_> = circuit.goal().terms.iter().map(|term| term.0).collect();
        let score = |literal: Literal| {
            sign(literal) * self.slopes[literal.variable()].score.iter().sum::<f32>()
        };
        ranked.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        std::array::from_fn(|_| {
            ranked[((ranked.len() as f32 + 1.0).powf(rng.f32().powf(1.5)) as usize - 1)
                .min(ranked.len() - 1)]
        })
    }

    /// A lane's point, in scaled coordinates.
    pub fn point(&self, lane: usize) -> Vec<f32> {
        self.points.iter().map(|point| point.0[lane]).collect()
    }

    /// The values of a lane's first `sensors` variables.
    pub fn pattern(&self, lane: usize, sensors: usize) -> Vec<bool> {
        self.states[..sensors].iter().map(|state| state.hard[lane] > 0.0).collect()
    }

    /// The sensors that are nearest to their thresholds in a lane, for how much they matter.
    pub fn cheapest_flips(&self, lane: usize, sensors: usize, count: usize) -> Vec<u32> {
        let gain = |&sensor: &u32| {
            let pull = self.adjoints[sensor as usize].0[lane].abs();
            pull.sqrt() / (self.slopes[sensor as usize].score[lane].abs() + 1e-3)
        };
        let mut all: Vec<u32> = (0..sensors as u32).collect();
        if count < sensors {
            all.select_nth_unstable_by(count, |a, b| gain(b).total_cmp(&gain(a)));
        }
        all.truncate(count);
        all
    }

    #[inline(always)]
    fn set(&mut self, variable: usize, sum: Lanes, deviation: Lanes, hard: Lanes) {
        let (mut state, mut slope) = (State::default(), Slope::default());
        for k in 0..LANES {
            let score = sum[k] / deviation[k];
            // A polynomial that is close to the normal distribution function.
            let x = clipped(0.4 * score);
            state.mean[k] = 0.125 * x * (15.0 + x * x * (3.0 * x * x - 10.0));
            state.variance[k] = 1.0 - state.mean[k] * state.mean[k];
            state.hard[k] = if hard[k] > 0.0 { 1.0 } else { -1.0 };
            slope.score[k] = score;
            let tail = 1.0 + 0.2 * score * score;
            slope.derivative[k] = 1.0 / (deviation[k] * tail * tail);
        }
        (self.states[variable], self.slopes[variable]) = (state, slope);
    }

    #[inline(always)]
    fn forward(&mut self, rows: &Rows, SoftGates { edges, gates }: &SoftGates) {
        let Schedule { heat, noise, .. } = self.schedule;
        for (sensor, row) in rows.rows.iter().enumerate() {
            let threshold = 0.5
                * (rows.demand(Literal::new(sensor, true))
                    - rows.demand(Literal::new(sensor, false)));
            let (mut sum, mut deviation) = (weighted_sum(row, &self.points), [0f32; LANES]);
            for k in 0..LANES {
                sum[k] -= threshold;
                deviation[k] = heat[k] * row.square.sqrt() + 1e-10;
            }
            self.set(sensor, sum, deviation, sum);
            self.work += 20 + 2 * row.weights.len() as u64;
        }
        let mut start = 0;
        for (position, &(end, offset, squares)) in gates.iter().enumerate() {
            let (mut sum, mut variance, mut hard) =
                ([offset; LANES], [0f32; LANES], [offset; LANES]);
            for &(variable, weight) in &edges[start..end] {
                let state = &self.states[variable as usize];
                for k in 0..LANES {
                    sum[k] += weight * state.mean[k];
                    variance[k] += weight * weight * state.variance[k];
                    hard[k] += weight * state.hard[k];
                }
            }
            for k in 0..LANES {
                variance[k] = (variance[k].abs() + noise[k] * squares + 0.1).sqrt();
            }
            self.set(rows.rows.len() + position, sum, variance, hard);
            start = end;
        }
        self.work += (3 * edges.len() + 30 * gates.len()) as u64;
    }

    #[inline(always)]
    fn backward(
        &mut self,
        rows: &Rows,
        SoftGates { edges, gates }: &SoftGates,
        targets: &[Literal; LANES],
        stride: &Lanes,
    ) {
        let Self { points, momenta, slopes, adjoints, .. } = self;
        let (adjoints, momenta) = (&mut adjoints[..], &mut momenta[..]);
        adjoints.fill(Aligned::default());
        for (lane, &target) in targets.iter().enumerate() {
            adjoints[target.variable()].0[lane] =
                sign(target) / (slopes[target.variable()].derivative[lane] + 1e-20);
        }
        let pull = |adjoints: &[Aligned], variable: usize| {
            let mut pull = adjoints[variable].0;
            for k in 0..LANES {
                pull[k] *= slopes[variable].derivative[k];
            }
            pull
        };
        for position in (0..gates.len()).rev() {
            let (pull, start) = (
                pull(adjoints, rows.rows.len() + position),
                position.checked_sub(1).map_or(0, |p| gates[p].0),
            );
            for &(variable, weight) in &edges[start..gates[position].0] {
                add_multiple(&mut adjoints[variable as usize].0, weight, &pull);
            }
        }
        // The gradient is scaled to unit size in each lane before it joins the momentum.
        let mut size = [1e-30f32; LANES];
        for (sensor, row) in rows.rows.iter().enumerate() {
            let pull = pull(adjoints, sensor);
            for k in 0..LANES {
                size[k] += pull[k] * pull[k] * row.square;
            }
        }
        for k in 0..LANES {
            size[k] = (rows.width as f32 / size[k]).sqrt();
        }
        for (sensor, row) in rows.rows.iter().enumerate() {
            let mut pull = pull(adjoints, sensor);
            for k in 0..LANES {
                pull[k] *= size[k];
            }
            for (momentum, &weight) in momenta.iter_mut().zip(row.dense_weights()) {
                add_multiple(&mut opaque(momentum).0, weight, &pull);
            }
            for (&column, &weight) in row.columns.iter().zip(&row.weights) {
                add_multiple(&mut momenta[column as usize].0, weight, &pull);
            }
        }
        for (Aligned(point), Aligned(momentum)) in points.iter_mut().zip(momenta) {
            for k in 0..LANES {
                point[k] = clipped(point[k] + stride[k] * momentum[k] / (1.0 + momentum[k].abs()));
                momentum[k] *= MOMENTUM;
            }
        }
    }
}

#[inline(always)]
fn add_multiple(sum: &mut Lanes, factor: f32, term: &Lanes) {
    let mut result = *sum;
    for k in 0..LANES {
        result[k] += factor * term[k];
    }
    *sum = result;
}

#[inline(always)]
fn weighted_sum(row: &Row, points: &[Aligned]) -> Lanes {
    // Four sums side by side hide the latency of adding.
    let [mut a, mut b, mut c, mut d] = [[0f32; LANES]; 4];
    for (w, x) in row.dense_weights().as_chunks::<4>().0.iter().zip(points.as_chunks::<4>().0) {
        let x = opaque(x);
        add_multiple(&mut a, w[0], &x[0].0);
        add_multiple(&mut b, w[1], &x[1].0);
        add_multiple(&mut c, w[2], &x[2].0);
        add_multiple(&mut d, w[3], &x[3].0);
    }
    for (&column, &weight) in row.columns.iter().zip(&row.weights) {
        add_multiple(&mut a, weight, &points[column as usize].0);
    }
    for other in [b, c, d] {
        add_multiple(&mut a, 1.0, &other);
    }
    a
}
