//! Encodes a region, and gates by how they deviate from their values at its centre.

use std::collections::BTreeMap;

use nnprove_core::{Budget, Stop};

use super::cnf::{Cnf, FALSE, Lit, TRUE, afford, signed};
use super::weighted::Inequality;
use super::{Encoding, unary};
use crate::circuit::gcd;
use crate::{Literal, Logic, Region};

/// Unary counts stop at this product of their literals and entries.
const MOST_CELLS: usize = 1 << 17;

/// The order in which variable `i + 1` is input `i`.
pub(super) fn natural_order(region: &Region) -> Vec<u32> {
    (0..region.centre.len() as u32).collect()
}

/// The clauses of a region but for its ball, and the value of each input: a constant if it is fixed.
/// The first variables are the inputs, in `order`.
pub(super) fn without_ball(region: &Region, order: &[u32]) -> (Cnf, Vec<Lit>) {
    let mut inputs = vec![0; order.len()];
    (1..).zip(order).for_each(|(variable, &input)| inputs[input as usize] = variable);
    let highest = region.clauses.iter().flatten().map(|literal| literal.abs());
    let mut cnf = Cnf { variables: highest.fold(order.len() as Lit, Lit::max), ..Cnf::default() };
    for clause in &region.clauses {
        cnf.add(&clause.iter().map(|&literal| renamed(literal, &inputs)).collect::<Vec<_>>());
    }
    for input in (0..inputs.len()).filter(|&input| !region.free[input]) {
        cnf.add(&[signed(inputs[input], region.centre[input])]);
        inputs[input] = signed(TRUE, region.centre[input]);
    }
    (cnf, inputs)
}

/// A literal of a region's clause, given the value of each input.
pub(super) fn renamed(literal: i32, inputs: &[Lit]) -> Lit {
    let input = inputs.get(literal.unsigned_abs() as usize - 1);
    input.map_or(literal, |&input| signed(input, literal > 0))
}

/// Inside the region, each variable that it adds is a function of the inputs.
pub(super) struct Encoder {
    pub cnf: Cnf,
    /// What [`Encoding::Native`] leaves to the propagator: each holds if its literal does.
    pub native: Vec<(Lit, Inequality)>,
    /// The value of each input.
    pub inputs: Vec<Lit>,
    encoding: Encoding,
    native_terms: usize,
    /// The greatest distance in the region.
    reach: usize,
    /// For each free input, whether it differs from the centre.
    flips: Vec<Lit>,
    /// The flips in unary, up to `reach + 1` unless that is too large.
    distance: Vec<Lit>,
    /// Whether the distance is at most the key, where `distance` does not say.
    wide_balls: BTreeMap<usize, Lit>,
}

impl Encoder {
    /// Every counter reads the inputs in `order`.
    pub fn new(
        region: &Region,
        order: &[u32],
        encoding: Encoding,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let (cnf, inputs) = without_ball(region, order);
        let flip = |input: usize| signed(inputs[input], !region.centre[input]);
        let mut flips: Vec<_> = region.free_inputs().map(flip).collect();
        flips.sort_by_key(|flip| flip.abs());
        let reach = region.reach();
        let top = (reach + 1).min(MOST_CELLS / flips.len().max(1));
        afford(cnf.clauses + 4 * flips.len() * top, budget)?;
        let (native, native_terms, distance, wide_balls) = Default::default();
        let mut this = Self {
            cnf,
            native,
            inputs,
            encoding,
            native_terms,
            reach,
            flips,
            distance,
            wide_balls,
        };
        this.distance = this.count(&this.flips.clone(), top);
        let ball = this.at_most(reach);
        this.cnf.add(&[ball]);
        Ok(this)
    }

    /// A literal that holds within `radius` of the centre.
    pub fn at_most(&mut self, radius: usize) -> Lit {
        if radius >= self.flips.len() || radius > self.reach {
            return TRUE;
        } else if let Some(&beyond) = self.distance.get(radius + 1) {
            return -beyond;
        }
        *self.wide_balls.entry(radius).or_insert_with(|| {
            let flips = self.flips.iter().map(|&flip| (flip, 1));
            -Inequality::new(flips, radius as i64 + 1).adders(&mut self.cnf)
        })
    }

    /// The flips in unary, which [`Self::at_most`] reads.
    pub fn distance(&self) -> &[Lit] {
        &self.distance
    }

    /// Encodes the gates that `outputs` depend on, and returns a literal for each.
    pub fn circuit(
        &mut self,
        logic: &Logic,
        outputs: &[Literal],
        centre: &[bool],
        budget: &Budget,
    ) -> Result<Vec<Lit>, Stop> {
        let usual = logic.evaluate(centre);
        let mut is_needed = vec![false; usual.len()];
        outputs.iter().for_each(|output| is_needed[output.variable()] = true);
        for (position, gate) in logic.gates.iter().enumerate().rev() {
            if is_needed[logic.inputs + position] {
                gate.terms.iter().for_each(|term| is_needed[term.0.variable()] = true);
            }
        }
        // For each variable, whether it differs from its usual value.
        let mut deviates: Vec<_> =
            self.inputs.iter().zip(centre).map(|(&input, &value)| signed(input, !value)).collect();
        deviates.resize(usual.len(), FALSE);
        for (variable, gate) in (logic.inputs..).zip(&logic.gates).filter(|g| is_needed[g.0]) {
            // Gates may have folded to one literal, so terms can meet.
            let (mut sum, mut pushes) = (0, BTreeMap::new());
            for &(literal, weight) in &gate.terms {
                let holds = literal.holds(&usual);
                sum += if holds { weight } else { 0 };
                *pushes.entry(deviates[literal.variable()]).or_insert(0) +=
                    if holds == usual[variable] { weight } else { -weight };
            }
            let mut pushes: Vec<_> =
                pushes.into_iter().filter(|&(lit, push)| lit != FALSE && push != 0).collect();
            // Counters that read their literals in one order make for short proofs.
            pushes.sort_by_key(|push| push.0.abs());
            let threshold = gate.threshold.clamp(0, gate.total() + 1);
            let need = if usual[variable] { sum + 1 - threshold } else { threshold - sum };
            deviates[variable] = self.gate(pushes, need, budget)?;
        }
        afford(self.size(), budget)?;
        Ok(outputs.iter().map(|o| signed(deviates[o.variable()], !o.holds(&usual))).collect())
    }

    /// A literal for whether the pushes of the literals that hold reach `need`, which is positive.
    fn gate(
        &mut self,
        mut pushes: Vec<(Lit, i64)>,
        need: i64,
        budget: &Budget,
    ) -> Result<Lit, Stop> {
        let reads_flips = pushes.iter().all(|push| push.0.abs() <= self.inputs.len() as Lit);
        let at_once = if reads_flips { self.reach } else { pushes.len() };
        let mut helpful: Vec<_> = pushes.iter().map(|push| push.1.max(0)).collect();
        helpful.sort_unstable();
        if helpful.iter().rev().take(at_once).sum::<i64>() < need {
            return Ok(FALSE);
        }
        let unit = pushes.iter().fold(0, |unit, push| gcd(unit, push.1.abs()));
        pushes.iter_mut().for_each(|push| push.1 /= unit);
        let need = (need - 1) / unit + 1;

        let inequality = Inequality::new(pushes.iter().copied(), need);
        afford(self.size(), budget)?;
        if let Some(clause) = inequality.as_clause() {
            return Ok(self.cnf.any(&clause));
        } else if let Some(clause) = inequality.negated().as_clause() {
            return Ok(-self.cnf.any(&clause));
        }
        let is_unit = inequality.terms[0].1 == 1;
        if self.encoding == Encoding::Native {
            let gate = self.cnf.fresh();
            self.require(-gate, inequality.negated());
            self.require(gate, inequality);
            if is_unit && reads_flips {
                self.bound_waste(gate, &pushes, need);
            }
            return Ok(gate);
        }
        let small = match is_unit {
            true => self.difference(&pushes, need as usize, reads_flips),
            false => inequality.diagram(&mut self.cnf),
        };
        small.map(Ok).unwrap_or_else(|| {
            afford(self.cnf.clauses + inequality.adder_clauses(), budget)?;
            Ok(inequality.adders(&mut self.cnf))
        })
    }

    /// The same for pushes of 1 and -1, by a count of each kind, unless those are too large.
    fn difference(&mut self, pushes: &[(Lit, i64)], need: usize, reads_flips: bool) -> Option<Lit> {
        let [ups, downs] = [1, -1].map(|sign| {
            pushes.iter().filter(|push| push.1 == sign).map(|push| push.0).collect::<Vec<_>>()
        });
        // The most downs that the ups can make up for. Each takes two flips.
        let affordable = if reads_flips { (self.reach - need) / 2 } else { usize::MAX };
        let spare = downs.len().min(ups.len() - need).min(affordable);
        if ups.len() * (need + spare) + downs.len() * (spare + 1) > MOST_CELLS {
            return None;
        }
        let (up, down) = (self.count(&ups, need + spare), self.count(&downs, spare + 1));
        let gate = self.cnf.fresh();
        self.cnf.add(&[-gate, -down[spare + 1]]);
        for k in 0..=spare {
            self.cnf.add(&[-gate, -down[k], up[need + k]]);
            self.cnf.add(&[gate, down[k + 1], -up[need + k]]);
            // This is implied, but resolution takes long to see it.
            if let Some(&far) = self.distance.get(need + 2 * k).filter(|_| reads_flips) {
                self.cnf.add(&[-gate, -down[k], far]);
            }
        }
        Some(gate)
    }

    /// Adds what a gate and the ball imply together: a flip that pushes the wrong way wastes two of
    /// the radius, as another must make up for it.
    fn bound_waste(&mut self, gate: Lit, pushes: &[(Lit, i64)], need: i64) {
        if self.reach == self.flips.len() || self.distance.len() <= self.reach {
            return;
        }
        for (sign, need) in [(1, need), (-1, 1 - need)] {
            let waste = pushes.iter().map(|&(flip, push)| (flip, sign * push - 1));
            let distance = self.distance[1..=self.reach].iter().map(|&far| (far, 1));
            self.require(signed(gate, sign > 0), Inequality::new(waste.chain(distance), need));
        }
    }

    fn require(&mut self, condition: Lit, inequality: Inequality) {
        self.native_terms += inequality.terms.len();
        self.native.push((condition, inequality));
    }

    /// The memory that its pending clauses and its inequalities take, counted in clauses.
    pub fn size(&self) -> usize {
        self.cnf.clauses + self.native_terms / 4
    }

    fn count(&mut self, literals: &[Lit], top: usize) -> Vec<Lit> {
        match self.encoding {
            Encoding::Totalizer => unary::totalizer(&mut self.cnf, literals, top),
            _ => unary::counter(&mut self.cnf, literals, top),
        }
    }
}
