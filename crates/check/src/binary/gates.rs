//! Clauses for a ball, and for whole-number sums of bits against a threshold.
//!
//! A *bit* is a flip or a gate's variable. Each is false at the centre, so a sum starts from zero
//! there, and a sum of flips cannot get far within the ball. That keeps the counters short.

use std::collections::HashMap;

use dashu_base::UnsignedAbs;
use dashu_int::{IBig, UBig};
use nnprove_core::{Budget, Stop};

use super::cnf::{Cnf, FALSE, Literal};
use super::{Derived, Obstacle};

/// Counters with more cells give way to adders.
const MOST_CELLS: usize = 1 << 17;

/// About what a clause takes here and in a solver together.
const CLAUSE_BYTES: usize = 256;

/// So the variables fit their type.
const MOST_CLAUSES: usize = 1 << 30;

/// Distinct bits, and weights other than zero.
pub(super) type Terms = Vec<(Literal, IBig)>;

pub(super) struct Gates<'a> {
    pub cnf: Cnf,
    budget: &'a Budget,
    inputs: Literal,
    radius: usize,
    /// For each `k` as far as it goes, whether at least `k` inputs flip.
    distance: Vec<Literal>,
    known: HashMap<(Terms, IBig), Literal>,
}

impl<'a> Gates<'a> {
    /// Adds the clauses that at most `radius` of the flips hold. Those of fixed inputs are false.
    pub fn within_ball(mut cnf: Cnf, flips: &[Literal], radius: usize, budget: &'a Budget) -> Self {
        let free = flips.iter().filter(|&&flip| flip != FALSE);
        let (free, mut distance) = (Vec::from_iter(free.map(|&own| (own, UBig::ONE))), Vec::new());
        if radius < free.len() {
            distance = cnf.counter(&free, (radius + 1).min(MOST_CELLS / free.len()));
            let beyond = distance.get(radius + 1).copied();
            let beyond = beyond.unwrap_or_else(|| cnf.adders(&free, &UBig::from(radius + 1)));
            cnf.add(&[-beyond]);
        }
        let inputs = flips.len() as Literal;
        Self { cnf, budget, inputs, radius, distance, known: HashMap::new() }
    }

    pub fn afford(&self) -> Derived<()> {
        let fits = self.cnf.clauses.len() <= MOST_CLAUSES.min(self.budget.memory / CLAUSE_BYTES);
        self.budget.check().and(fits.then_some(()).ok_or(Stop::Memory)).map_err(Obstacle::Stopped)
    }

    /// A constant, a bit or the negation of one, which within the ball says whether the weights of
    /// the bits that hold reach `need`.
    pub fn at_least(&mut self, terms: Terms, need: IBig) -> Derived<Literal> {
        if need <= IBig::ZERO {
            let negated = terms.into_iter().map(|(bit, weight)| (bit, -weight)).collect();
            return Ok(-self.at_least(negated, IBig::ONE - need)?);
        }
        self.afford()?;
        let key = (terms, need);
        let known = self.known.get(&key).copied();
        let gate = known.unwrap_or_else(|| self.gate(&key.0, (&key.1).unsigned_abs()));
        self.known.insert(key, gate);
        Ok(gate)
    }

    fn gate(&mut self, terms: &Terms, need: UBig) -> Literal {
        let [ups, downs] = [true, false].map(|is_up| {
            let own = terms.iter().filter(|term| (term.1 > IBig::ZERO) == is_up);
            Vec::from_iter(own.map(|(bit, weight)| (*bit, weight.unsigned_abs())))
        });
        let reads_flips = terms.iter().all(|term| term.0 <= self.inputs);
        let most_bits = if reads_flips { self.radius } else { terms.len() };
        let (up_sums, down_sums) = (heaviest_sums(&ups), heaviest_sums(&downs));
        // The fewest bits that turn the gate on while its downs reach `k`, if so many can hold.
        let fewest = |k: usize| {
            let take = |sums: &[UBig], goal: UBig| {
                Some(sums.partition_point(|sum| *sum < goal)).filter(|&count| count < sums.len())
            };
            let count = take(&up_sums, &need + k)? + take(&down_sums, k.into())?;
            (count <= most_bits).then_some(count)
        };
        if fewest(0).is_none() {
            return FALSE;
        } else if let [(only, _)] = terms[..] {
            return only;
        }
        let fits = |k: usize| (&need + k) * ups.len() + (k + 1) * downs.len() <= MOST_CELLS.into();
        let gate = self.cnf.fresh();
        // The most that the downs can weigh while the gate is on.
        match (0..).take_while(|&k| fits(k)).find(|&k| fewest(k + 1).is_none()) {
            Some(spare) => {
                let need = usize::try_from(&need).expect("the counters fit");
                let up = self.cnf.counter(&ups, need + spare);
                let down = self.cnf.counter(&downs, spare + 1);
                self.cnf.add(&[-gate, -down[spare + 1]]);
                for k in 0..=spare {
                    self.cnf.add(&[-gate, -down[k], up[need + k]]);
                    self.cnf.add(&[gate, down[k + 1], -up[need + k]]);
                    // This is implied, but resolution takes long to see it.
                    let far = fewest(k).and_then(|flips| self.distance.get(flips));
                    if let Some(&far) = far.filter(|_| reads_flips) {
                        self.cnf.add(&[-gate, -down[k], far]);
                    }
                }
            }
            None => {
                let bound = &need + &down_sums[downs.len()];
                let negated = downs.into_iter().map(|(bit, weight)| (-bit, weight));
                let reaches =
                    self.cnf.adders(&Vec::from_iter(ups.into_iter().chain(negated)), &bound);
                self.cnf.add(&[-gate, reaches]);
                self.cnf.add(&[gate, -reaches]);
            }
        }
        gate
    }
}

/// Entry `n` is the sum of the `n` heaviest weights.
fn heaviest_sums(terms: &[(Literal, UBig)]) -> Vec<UBig> {
    let mut weights: Vec<_> = terms.iter().map(|term| &term.1).collect();
    weights.sort_unstable();
    let mut sums = vec![UBig::ZERO];
    weights.into_iter().rev().for_each(|weight| sums.push(&sums[sums.len() - 1] + weight));
    sums
}
