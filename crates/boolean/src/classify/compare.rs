//! Compares an exact sum with zero by integer gates.
//!
//! The sum becomes a few *counters*: whole-number sums of bits, each with a unit. Usually there is
//! one, and so one gate. Two roots, or weights beyond 60 bits, give more. Then the comparison splits
//! on the value of the coarsest, unless one gate is shown to agree with all of those cases.

use dashu_base::{BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};
use nnprove_core::Rational;

use super::sum::{Part, Sum, Total};
use super::surd::{Surd, size};
use crate::Literal;
use crate::wiring::{Wiring, constant};

/// The sizes of a counter's weights sum to less than two to this power.
const WEIGHT_BITS: usize = 59;

const MOST_CASES: i64 = 20_000;

struct Counter {
    radicand: Rational,
    /// Above zero.
    factor: Rational,
    terms: Vec<(Literal, i64)>,
    /// Its least and its greatest value.
    ends: [i64; 2],
}

/// Whether `sum` is above zero, or with `or_zero` at least zero. `None` if that takes too many gates.
pub(super) fn is_positive(wiring: &mut Wiring, sum: &Sum, or_zero: bool) -> Option<Literal> {
    let (mut counters, mut rest) = (Vec::new(), Surd::default());
    for Part { radicand, terms, .. } in Total::of(sum)?.0 {
        let (own, bits) = terms.split_at(usize::from(terms[0].0 == 0));
        own.iter().for_each(|term| rest.add(&radicand, term.1.clone()));
        add_counters(&radicand, bits, &mut counters);
    }
    counters.sort_by(|a, b| size(&b.radicand, &b.factor).total_cmp(&size(&a.radicand, &a.factor)));
    Comparison { wiring, least_sign: i8::from(!or_zero), cases: 0 }.literal(&counters, &rest)
}

fn add_counters(radicand: &Rational, terms: &[(usize, Rational)], counters: &mut Vec<Counter>) {
    let below = terms.iter().map(|term| term.1.denominator());
    let denominator = below.fold(UBig::ONE, |all, own| own / own.gcd(&all) * all);
    let mut weights: Vec<IBig> = terms
        .iter()
        .map(|term| term.1.numerator() * (&denominator / term.1.denominator()))
        .collect();
    while weights.iter().any(|weight| !weight.is_zero()) {
        let sizes = || {
            weights.iter().filter(|weight| !weight.is_zero()).map(|weight| weight.unsigned_abs())
        };
        let divisor = sizes().reduce(|a, b| a.gcd(&b)).unwrap_or(UBig::ONE);
        let excess = (sizes().sum::<UBig>() / &divisor).bit_len().saturating_sub(WEIGHT_BITS);
        let (unit, mut own) = (IBig::from(divisor << excess), Vec::new());
        for (term, weight) in terms.iter().zip(&mut weights) {
            let count = &*weight / &unit;
            *weight -= &count * &unit;
            own.push((
                Literal::new(term.0, true),
                i64::try_from(count).expect("the unit is large enough"),
            ));
        }
        let ends = [-1, 1].map(|sign| {
            own.iter().map(|term| term.1).filter(|weight| weight.signum() == sign).sum()
        });
        counters.push(Counter {
            radicand: radicand.clone(),
            factor: Rational::from_parts(unit, denominator.clone()),
            terms: own,
            ends,
        });
    }
}

impl Counter {
    fn added_to(&self, rest: &Surd, value: i64) -> Surd {
        let mut sum = rest.clone();
        sum.add(&self.radicand, &self.factor * Rational::from(value));
        sum
    }
}

struct Comparison<'w> {
    wiring: &'w mut Wiring,
    least_sign: i8,
    cases: i64,
}

impl Comparison<'_> {
    /// The least value of a counter that passes beside `rest`, or one more than its greatest.
    fn threshold(&self, counter: &Counter, rest: &Surd) -> i64 {
        let [mut low, mut high] = [counter.ends[0], counter.ends[1] + 1];
        while low < high {
            let middle = low + (high - low) / 2;
            match counter.added_to(rest, middle).sign() >= self.least_sign {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        low
    }

    fn literal(&mut self, counters: &[Counter], rest: &Surd) -> Option<Literal> {
        let Some((first, others)) = counters.split_first() else {
            return Some(constant(rest.sign() >= self.least_sign));
        };
        let beside = |end: usize| {
            others.iter().fold(rest.clone(), |sum, other| other.added_to(&sum, other.ends[end]))
        };
        let surely = self.threshold(first, &beside(0));
        let maybe = if others.is_empty() { surely } else { self.threshold(first, &beside(1)) };
        self.cases += surely - maybe;
        (self.cases <= MOST_CASES).then_some(())?;
        if let ([second], true) = (others, maybe < surely)
            && let Some(gate) = self.one_gate([first, second], maybe..surely, rest)
        {
            return Some(gate);
        }
        let mut cases = vec![self.wiring.gate(first.terms.clone(), surely)];
        for value in maybe..surely {
            let both = [
                self.wiring.gate(first.terms.clone(), value),
                self.literal(others, &first.added_to(rest, value))?,
            ];
            cases.push(self.wiring.all(both));
        }
        Some(self.wiring.any(cases))
    }

    /// A gate with whole weights for the two counters that puts every pair of their values on its
    /// side, if one is found. The second matters only while the first is in `open`.
    fn one_gate(
        &mut self,
        [first, second]: [&Counter; 2],
        open: std::ops::Range<i64>,
        rest: &Surd,
    ) -> Option<Literal> {
        let mut passing =
            Vec::from_iter((open.end <= first.ends[1]).then_some((open.end, second.ends[0])));
        let mut failing = Vec::from_iter(
            (open.start > first.ends[0]).then_some((open.start - 1, second.ends[1])),
        );
        for value in open {
            let threshold = self.threshold(second, &first.added_to(rest, value));
            passing.push((value, threshold));
            failing.push((value, threshold - 1));
        }
        let ratio =
            (size(&first.radicand, &first.factor) - size(&second.radicand, &second.factor)).exp2();
        let span = |counter: &Counter| (counter.ends[1] - counter.ends[0] + 2) as f64;
        let fitting = (0..40)
            .map(|bits| 1i64 << bits)
            .take_while(|&fine| fine as f64 * (ratio * span(first) + span(second)) < 5e17);
        fitting.into_iter().find_map(|fine| {
            let coarse = (ratio * fine as f64).round() as i64;
            let value = |pair: &(i64, i64)| coarse * pair.0 + fine * pair.1;
            let threshold = passing.iter().map(value).min()?;
            (failing.iter().map(value).max()? < threshold).then_some(())?;
            let scaled = [(first, coarse), (second, fine)]
                .map(|(counter, by)| counter.terms.iter().map(move |term| (term.0, term.1 * by)));
            Some(self.wiring.gate(scaled.into_iter().flatten().collect(), threshold))
        })
    }
}
