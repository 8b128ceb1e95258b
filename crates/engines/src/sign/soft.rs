//! The attack on a circuit: gradient ascent on its mean field, which hardens as it cools.
//!
//! Each variable is a coin with some bias, and each gate's sum is taken as normal. Gradients use
//! heavier tails than that, so that distant thresholds still pull. Nothing here needs to be exact.

use nnprove_boolean::{Circuit, Literal};

use super::rows::{Rows, clipped, sign};

pub(super) const LANES: usize = 16;
type Lanes = [f32; LANES];

/// A circuit's gates in `f32`, on variables from -1 to 1.
#[derive(Debug)]
pub(super) struct SoftGates {
    /// A variable and its weight, which is at most 1 in size.
    edges: Vec<(u32, f32)>,
    /// For each gate, where its edges end, and its sum where all its inputs are zero.
    gates: Vec<(usize, f32)>,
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
            gates.push((edges.len(), (gate.total() - 2 * gate.threshold + 1) as f32 / heaviest));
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

/// The workspace for one point in each lane.
pub(super) struct Ascent {
    points: Vec<Aligned>,
    momenta: Vec<Aligned>,
    states: Vec<State>,
    slopes: Vec<Slope>,
    adjoints: Vec<Aligned>,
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
            work: 0,
        }
    }

    /// One run from random points. Returns a lane whose point turns the goal on, if one comes to.
    pub fn climb(
        &mut self,
        circuit: &Circuit,
        rows: &Rows,
        gates: &SoftGates,
        steps: usize,
        rng: &mut fastrand::Rng,
        goes_on: impl Fn() -> bool,
    ) -> Option<usize> {
        // With few sensors on many inputs, each can move by many deviations of a random point.
        let room = (rows.width as f32 / rows.rows.len() as f32).sqrt().max(1.0);
        let mut heat: Lanes = std::array::from_fn(|_| room * 2f32.powf(HOT - 2.0 * rng.f32()));
        let mut stride: Lanes = std::array::from_fn(|_| STRIDE * 2f32.powf(-2.0 * rng.f32()));
        let [cooling, slowing] = [COOL, SLOW].map(|ratio: f32| ratio.powf(1.0 / steps as f32));
        self.momenta.fill(Aligned::default());
        self.points
            .iter_mut()
            .flat_map(|point| &mut point.0)
            .for_each(|x| *x = 0.6 * (rng.f32() - 0.5));
        let mut targets = None;
        for _ in (0..steps).take_while(|_| goes_on()) {
            rows.isa.vectorise(
                #[inline(always)]
                || self.forward(rows, gates, &heat, room),
            );
            let hit = self.states[self.states.len() - 1].hard.iter().position(|&value| value > 0.0);
            if hit.is_some() {
                return hit;
            }
            let targets = *targets.get_or_insert_with(|| self.choose_targets(circuit, rng));
            rows.isa.vectorise(
                #[inline(always)]
                || self.backward(rows, gates, &targets, &stride),
            );
            (heat, stride) =
                (heat.map(|heat| heat * cooling), stride.map(|stride| stride * slowing));
        }
        None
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

    /// The sensors whose flip would help a lane most, for how near they are to their thresholds.
    pub fn best_flips(&self, lane: usize, sensors: usize, count: usize) -> Vec<u32> {
        let gain = |&sensor: &u32| {
            let (state, slope) = (&self.states[sensor as usize], &self.slopes[sensor as usize]);
            let pull = self.adjoints[sensor as usize].0[lane] * slope.derivative[lane];
            pull.abs() - 0.5 * pull * state.hard[lane]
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
        let (state, slope) = (&mut self.states[variable], &mut self.slopes[variable]);
        for k in 0..LANES {
            let score = sum[k] / deviation[k];
            // A polynomial that is close to the normal distribution function.
            let x = clipped(0.4 * score);
            state.mean[k] = 0.125 * x * (15.0 + x * x * (3.0 * x * x - 10.0));
            state.variance[k] = 1.0 - state.mean[k] * state.mean[k];
            state.hard[k] = if hard[k] > 0.0 { 1.0 } else { -1.0 };
            slope.score[k] = score;
            let tail = 1.0 + TAIL * score * score;
            slope.derivative[k] = 1.0 / (deviation[k] * tail * tail);
        }
    }

    #[inline(always)]
    fn forward(
        &mut self,
        rows: &Rows,
        SoftGates { edges, gates }: &SoftGates,
        heat: &Lanes,
        room: f32,
    ) {
        for (sensor, row) in rows.rows.iter().enumerate() {
            let threshold = 0.5
                * (rows.demand(Literal::new(sensor, true))
                    - rows.demand(Literal::new(sensor, false)));
            let (mut sums, mut deviation) = ([[0f32; LANES]; 4], [0f32; LANES]);
            for (position, &weight) in row.weights.iter().enumerate() {
                let (x, mut sum) = (&self.points[row.column(position)].0, sums[0]);
                for k in 0..LANES {
                    sum[k] += weight * x[k];
                }
                // Four sums in turn hide the latency of adding.
                sums = [sums[1], sums[2], sums[3], sum];
            }
            for k in 0..LANES {
                sums[0][k] += sums[1][k] + sums[2][k] + sums[3][k] - threshold;
                deviation[k] = heat[k] * row.square.sqrt() + 1e-10;
            }
            self.set(sensor, sums[0], deviation, sums[0]);
            self.work += 10 + row.weights.len() as u64;
        }
        let mut start = 0;
        for (position, &(end, offset)) in gates.iter().enumerate() {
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
                variance[k] = (variance[k].abs() + FLOOR * (0.1 + heat[k] / room)).sqrt();
            }
            self.set(rows.rows.len() + position, sum, variance, hard);
            start = end;
        }
        self.work += (2 * edges.len() + 20 * gates.len()) as u64;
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
                for k in 0..LANES {
                    adjoints[variable as usize].0[k] += weight * pull[k];
                }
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
            for (position, &weight) in row.weights.iter().enumerate() {
                let momentum = &mut momenta[row.column(position)].0;
                for k in 0..LANES {
                    momentum[k] += weight * pull[k];
                }
            }
        }
        for (Aligned(point), Aligned(momentum)) in points.iter_mut().zip(momenta) {
            for k in 0..LANES {
                point[k] = clipped(point[k] + stride[k] * momentum[k] / (SOFT + momentum[k].abs()));
                momentum[k] *= MOMENTUM;
            }
        }
    }
}

const HOT: f32 = 0.0;
const STRIDE: f32 = 1.0;
const COOL: f32 = 0.15;
const SLOW: f32 = 0.2;
const TAIL: f32 = 0.25;
const FLOOR: f32 = 1.0;
const SOFT: f32 = 1.0;
const MOMENTUM: f32 = 0.6;
