//! Finds an input that gives some sensors their values, or a few of them that no input has together.
//!
//! Dual ascent projects a point onto the constraints, with room to spare. Where that stalls, its
//! multipliers are a proof that there is no such point, or they show the LP where to look.

use nnprove_boolean::{Circuit, Literal};
use nnprove_core::Budget;

use super::linear::{Found, System, is_strict, room};
use super::rows::Rows;

/// The room that a witness is given at first, as a share of each sensor's reach.
const FIRST_PUSH: f32 = 0.004;

/// The sweeps over all constraints in each round.
const ROUNDS: [usize; 8] = [4, 6, 10, 20, 30, 40, 60, 100];

/// The most constraints in one of the small LPs, and the most of those in a round.
const CLUSTER: usize = 24;
const CLUSTERS: usize = 12;

const MOST_BRANCHES: usize = 200;

pub(super) enum Realised {
    /// The best point of the circuit's box that was found. It may fall short.
    Point(Vec<f64>),
    /// No input has all the literals of any one of these.
    Conflicts(Vec<Vec<Literal>>),
}

pub(super) struct Realiser<'a> {
    pub circuit: &'a Circuit,
    pub rows: &'a Rows,
    pub budget: &'a Budget,
    pub scratch: &'a mut [f32],
    pub work: &'a mut u64,
}

impl Realiser<'_> {
    /// `point` is where to start, in scaled coordinates.
    pub fn realise(&mut self, literals: &[Literal], mut point: Vec<f32>) -> Realised {
        let rows = self.rows;
        let mut parts: Vec<_> = literals.iter().map(|&literal| (literal, 0.0)).collect();
        let mut pushes: Vec<_> =
            literals.iter().map(|&l| FIRST_PUSH.min(0.5 - 0.5 * rows.demand(l)).max(0.0)).collect();
        let is_dense = literals.iter().all(|literal| rows.rows[literal.variable()].is_dense());
        for sweeps in ROUNDS.into_iter().take_while(|_| self.budget.check().is_ok()) {
            let (is_met, growth) = self.sweep(&mut parts, &pushes, &mut point, sweeps);
            if is_met {
                let found = self.snapped(&point);
                let broken = self.broken(literals, &found);
                if broken.is_empty() {
                    return Realised::Point(found);
                }
                // Rounding to the grid has undone these, so they need more room.
                for at in broken.into_iter().filter(|_| self.circuit.step.is_some()) {
                    pushes[at] += 0.5 / rows.rows[literals[at].variable()].reach as f32;
                }
                continue;
            }
            let conflicts =
                if is_dense { Vec::new() } else { self.local_conflicts(literals, &growth) };
            if !conflicts.is_empty() {
                return Realised::Conflicts(conflicts);
            }
            if let Some(conflict) = self.conflict(parts.clone()) {
                return Realised::Conflicts(vec![conflict]);
            }
            let most = growth.iter().copied().fold(0.0, f32::max);
            for (push, _) in pushes.iter_mut().zip(growth).filter(|pair| pair.1 > 0.05 * most) {
                *push *= if sweeps < 10 { 1.0 } else { 0.3 };
            }
        }
        let mut found = self.snapped(&point);
        let mut active: Vec<_> =
            parts.iter().filter(|part| part.1 > 0.0).map(|part| part.0).collect();
        loop {
            if let Some(Found::Conflict(conflict)) = self.solve(&active, &mut found, MOST_BRANCHES)
            {
                return Realised::Conflicts(vec![conflict]);
            }
            let mut broken: Vec<_> =
                self.broken(literals, &found).into_iter().map(|at| literals[at]).collect();
            broken.retain(|literal| !active.contains(literal));
            if broken.is_empty() || self.budget.check().is_err() {
                return Realised::Point(found);
            }
            active.extend(broken);
        }
    }

    /// Returns whether all constraints came to hold, and how each multiplier grew in the later half.
    fn sweep(
        &mut self,
        parts: &mut [(Literal, f32)],
        pushes: &[f32],
        point: &mut [f32],
        sweeps: usize,
    ) -> (bool, Vec<f32>) {
        let (rows, mut growth) = (self.rows, vec![0.0; parts.len()]);
        let row = |literal: Literal| &rows.rows[literal.variable()];
        let cost = |literal| {
            10 + row(literal).weights.len() / if row(literal).is_dense() { 12 } else { 1 }
        };
        let sweep_work: usize = parts.iter().map(|part| cost(part.0)).sum();
        let is_met = rows.isa.vectorise(
            #[inline(always)]
            || {
                for sweep in 0..sweeps {
                    *self.work += sweep_work as u64;
                    let mut is_met = true;
                    for at in 0..parts.len() {
                        let (literal, before) = parts[at];
                        let shortfall = row(literal).ascend(
                            point,
                            &mut parts[at],
                            rows.demand(literal) + pushes[at],
                        );
                        is_met &= shortfall <= 0.25 * pushes[at] + 2e-6;
                        growth[at] += if 2 * sweep >= sweeps {
                            (parts[at].1 - before) * row(literal).square
                        } else {
                            0.0
                        };
                    }
                    if is_met {
                        return true;
                    }
                }
                false
            },
        );
        (is_met, growth)
    }

    fn snapped(&self, scaled: &[f32]) -> Vec<f64> {
        let mut point = self.rows.point(self.circuit, scaled);
        point.iter_mut().filter(|_| self.circuit.step.is_some()).for_each(|x| *x = x.round());
        point
    }

    /// The positions of the literals that do not hold at `point`.
    fn broken(&mut self, literals: &[Literal], point: &[f64]) -> Vec<usize> {
        let is_broken = |&at: &usize| {
            let sensor = &self.circuit.sensors[literals[at].variable()];
            let room = room(sensor, literals[at], point);
            *self.work += sensor.terms.len() as u64;
            room < 0.0 || room == 0.0 && is_strict(sensor, literals[at])
        };
        (0..literals.len()).filter(is_broken).collect()
    }

    /// The literals of a sum that refutes them, without the light ones that it does not need.
    fn conflict(&mut self, mut parts: Vec<(Literal, f32)>) -> Option<Vec<Literal>> {
        parts.retain(|part| part.1 > 0.0);
        parts.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut refutes = |count: usize| {
            *self.work += 30 * count as u64;
            self.rows.isa.vectorise(
                #[inline(always)]
                || self.rows.refute(&parts[..count], self.scratch),
            )
        };
        let (mut too_few, mut enough) = (0, Some(parts.len()).filter(|&all| refutes(all))?);
        while enough > too_few + 1 {
            let middle = too_few.midpoint(enough);
            *(if refutes(middle) { &mut enough } else { &mut too_few }) = middle;
        }
        Some(parts[..enough].iter().map(|part| part.0).collect())
    }

    /// Gives the LP clusters of neighbouring constraints whose multipliers keep growing.
    fn local_conflicts(&mut self, literals: &[Literal], growth: &[f32]) -> Vec<Vec<Literal>> {
        let mut ranked: Vec<_> = (0..literals.len()).filter(|&at| growth[at] > 0.0).collect();
        ranked.sort_by(|&a, &b| growth[b].total_cmp(&growth[a]));
        ranked.truncate(CLUSTER * CLUSTERS);
        let (circuit, mut conflicts) = (self.circuit, Vec::new());
        let (mut is_read, mut point) =
            (vec![false; circuit.sides.len()], vec![0.0; circuit.sides.len()]);
        for attempt in 0..CLUSTERS {
            let mut cluster = Vec::new();
            is_read.fill(false);
            ranked.retain(|&at| {
                let mut inputs = circuit.sensors[literals[at].variable()]
                    .terms
                    .iter()
                    .map(|term| term.0 as usize);
                let joins = cluster.is_empty()
                    || cluster.len() < CLUSTER && inputs.clone().any(|input| is_read[input]);
                if joins {
                    inputs.by_ref().for_each(|input| is_read[input] = true);
                    cluster.push(literals[at]);
                }
                !joins
            });
            if let Some(Found::Conflict(conflict)) = self.solve(&cluster, &mut point, 4) {
                conflicts.push(conflict);
            }
            if ranked.is_empty() || attempt > 2 * conflicts.len() {
                break;
            }
        }
        conflicts
    }

    fn solve(&mut self, literals: &[Literal], point: &mut [f64], branches: usize) -> Option<Found> {
        let mut system =
            System::new(self.circuit, self.budget, literals).filter(|_| !literals.is_empty())?;
        let found = system.solve(point, branches);
        *self.work += system.work;
        Some(found)
    }
}
