//! Compares an exact sum with zero by gates.

use std::collections::BTreeMap;

use dashu_base::{Gcd, Sign, UnsignedAbs};
use dashu_int::{IBig, UBig};
use nnprove_core::Rational;

use super::Derived;
use super::cnf::{Literal, TRUE, signed};
use super::gates::{Gates, Terms};
use super::sum::{MIXED_SCALES, Sum};

/// The bits under the first of two roots may have weights that add up to so many units.
const MOST_CASES: u32 = 1024;

impl Gates<'_> {
    /// Whether `sum` is above zero, or with `or_zero` at least zero.
    pub fn is_positive(&mut self, sum: &Sum, or_zero: bool) -> Derived<Literal> {
        let passes = |own: &Sum| own.sign_at_centre() as i8 >= i8::from(!or_zero);
        let mut varying = sum.0.iter().filter(|part| part.1.keys().any(|&bit| bit != TRUE));
        let Some((radicand, weights)) = varying.next() else {
            return Ok(signed(TRUE, passes(sum)));
        };
        let (unit, terms) = in_units(weights);
        let mut bits = weights.clone();
        bits.remove(&TRUE);
        let rest = sum.minus(&Sum(BTreeMap::from([(radicand.clone(), bits)])))?;
        let at = |units: &IBig| rest.plus(&Sum::root(radicand.clone(), &unit * units));
        let total = |sign| terms.iter().map(|term| &term.1).filter(|own| own.sign() == sign).sum();
        let (mut low, high): (IBig, IBig) = (total(Sign::Negative), total(Sign::Positive));
        let mut end = high + 1u8;
        match varying.count() {
            0 => {
                while low < end {
                    let middle = &low + (&end - &low) / 2u8;
                    if passes(&at(&middle)?) { end = middle } else { low = middle + 1u8 }
                }
                self.at_least(terms, low)
            }
            1 if &end - &low <= IBig::from(MOST_CASES + 1) => {
                let mut cases = Vec::new();
                while low < end {
                    let reaches = self.at_least(terms.clone(), low.clone())?;
                    let suffices = self.is_positive(&at(&low)?, or_zero)?;
                    cases.push(self.hold(2, &[reaches, suffices])?);
                    low += 1u8;
                }
                self.hold(1, &cases)
            }
            _ => Err(MIXED_SCALES),
        }
    }

    /// Whether at least `count` of the literals hold.
    pub fn hold(&mut self, count: i8, literals: &[Literal]) -> Derived<Literal> {
        let terms = literals.iter().map(|&literal| (literal, Rational::ONE));
        self.is_positive(&Sum::of_bits((-count).into(), terms), true)
    }
}

/// The greatest unit of which the weights of the bits are whole multiples, and those multiples.
fn in_units(weights: &BTreeMap<Literal, Rational>) -> (Rational, Terms) {
    let bits = || weights.iter().filter(|term| *term.0 != TRUE);
    let above = bits().fold(UBig::ZERO, |all, term| all.gcd(term.1.numerator().unsigned_abs()));
    let denominators = bits().map(|term| term.1.denominator());
    let below = denominators.fold(UBig::ONE, |all, own| own / own.gcd(&all) * all);
    let unit = Rational::from_parts(above.into(), below);
    let terms = bits().map(|(&bit, weight)| (bit, (weight / &unit).into_parts().0)).collect();
    (unit, terms)
}
