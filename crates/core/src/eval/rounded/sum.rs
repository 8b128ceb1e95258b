//! A sum whose order is still open, and the floats that it can round to.

use crate::chains::scales_exactly;
use crate::{ElementType, Interval};

/// Up to this many terms, every order of summation is followed.
const FEW_TERMS: usize = 6;

/// The terms of a chain so far.
#[derive(Clone, Debug)]
pub struct Sum {
    /// Holds the real sum.
    exact: Interval,
    /// The sum of the magnitudes of the terms, and the most that it was before a factor.
    size: f64,
    peak: f64,
    count: f64,
    /// The most multiplications that round one term.
    multiplications: f64,
    /// How often the least float above zero may have been lost to underflow.
    underflows: f64,
    /// Whether a term may be below zero, and whether one may be above.
    signs: [bool; 2],
    /// A power of two that divides every term, or zero.
    grain: f64,
    /// Each term, rounded or not, while they are few and no factor can be folded into them.
    terms: Option<Vec<Interval>>,
}

impl Sum {
    pub const EMPTY: Self = Self {
        exact: Interval::ZERO,
        size: 0.0,
        peak: 0.0,
        count: 0.0,
        multiplications: 0.0,
        underflows: 0.0,
        signs: [false; 2],
        grain: f64::INFINITY,
        terms: Some(Vec::new()),
    };

    /// A sum of `count` products, of which only these totals are known.
    pub fn of_many(exact: Interval, size: f64, count: usize, is_non_negative: bool) -> Self {
        if size == 0.0 {
            return Self::EMPTY;
        }
        let (count, signs) = (count as f64, [!is_non_negative, true]);
        let (peak, underflows, grain) = (size, count, 0.0);
        Self {
            exact,
            size,
            peak,
            count,
            multiplications: 1.0,
            underflows,
            signs,
            grain,
            terms: None,
        }
    }

    /// Adds a term with this real value, which so many multiplications round to one in `rounded`.
    pub fn push(&mut self, exact: Interval, multiplications: f64, rounded: Interval) {
        if exact == Interval::ZERO {
            return;
        }
        let is_exact = exact.lower == exact.upper && exact == rounded;
        self.exact = self.exact + exact;
        self.size = (self.size + exact.magnitude()).next_up();
        self.peak = self.peak.max(self.size);
        self.count += 1.0;
        self.multiplications = self.multiplications.max(multiplications);
        self.underflows += multiplications.min(1.0);
        self.signs = [self.signs[0] | (exact.lower < 0.0), self.signs[1] | (exact.upper > 0.0)];
        self.grain = self.grain.min(if is_exact { lowest_bit(exact.lower) } else { 0.0 });
        self.terms.take_if(|terms| terms.len() == FEW_TERMS);
        self.terms.iter_mut().for_each(|terms| terms.push(exact.hull(rounded)));
    }

    pub fn plus(&self, other: &Self) -> Self {
        let size = (self.size + other.size).next_up();
        let terms = self.terms.as_ref().zip(other.terms.as_ref());
        Self {
            exact: self.exact + other.exact,
            size,
            peak: (self.peak + other.peak).next_up(),
            count: self.count + other.count,
            multiplications: self.multiplications.max(other.multiplications),
            underflows: self.underflows + other.underflows,
            signs: [0, 1].map(|side| self.signs[side] | other.signs[side]),
            grain: self.grain.min(other.grain),
            terms: terms.map(|(a, b)| [&a[..], b].concat()).filter(|all| all.len() <= FEW_TERMS),
        }
    }

    /// Its product with a constant, which may round each term so many more times.
    pub fn times(&self, factor: Interval, multiplications: f64) -> Self {
        if factor == Interval::ZERO || self.count == 0.0 {
            return Self { peak: self.peak, terms: None, ..Self::EMPTY };
        }
        let is_point = factor.lower == factor.upper;
        let is_unit = is_point && factor.magnitude() == 1.0;
        let rounds = !(is_point && scales_exactly(factor.lower));
        let size = (self.size * factor.magnitude()).next_up();
        let ([below, above], keeps, flips) = (self.signs, factor.upper > 0.0, factor.lower < 0.0);
        let scaled = |terms: &Vec<Interval>| terms.iter().map(|&term| term * factor).collect();
        Self {
            exact: self.exact * factor,
            size,
            peak: self.peak.max(size),
            count: self.count,
            multiplications: self.multiplications + f64::from(rounds) * multiplications,
            underflows: self.underflows * factor.magnitude() + f64::from(rounds) * self.count,
            signs: [below & keeps | above & flips, above & keeps | below & flips],
            grain: if rounds { 0.0 } else { self.grain * factor.magnitude() },
            terms: self.terms.as_ref().filter(|_| is_unit).map(scaled),
        }
    }

    /// Holds the real sum.
    pub fn real(&self) -> Interval {
        self.exact
    }

    /// Holds the result of every order. `None` if a step may overflow.
    pub fn stored(&self, of: ElementType) -> Option<Interval> {
        if let Some(terms) = &self.terms {
            return in_every_order(terms, of);
        }
        let error = of.relative_error((self.count - 1.0).max(0.0) + self.multiplications);
        if !(error < 0.5 && 2.0 * self.peak <= of.largest()) {
            return None;
        }
        // Every partial sum is then a float.
        if self.grain >= of.least() && self.size * of.relative_error(1.0) < self.grain {
            return Some(rounded(self.exact, of));
        }
        let slack = (error * self.size + self.underflows * of.least()).next_up();
        let [lower, upper] = self.signs.map(|is_taken| if is_taken { f64::INFINITY } else { 0.0 });
        let range =
            (self.exact + Interval::new(-slack, slack)).intersect(Interval::new(-lower, upper));
        Some(rounded(range, of))
    }
}

/// Rounding is monotone, so the ends suffice.
pub(super) fn rounded(range: Interval, of: ElementType) -> Interval {
    Interval::new(of.round(range.lower), of.round(range.upper))
}

/// Each subset of the terms is the sum of two smaller ones, kept wide or rounded.
fn in_every_order(terms: &[Interval], of: ElementType) -> Option<Interval> {
    let mut sums = [Interval::ZERO; 1 << FEW_TERMS];
    for set in 1..1usize << terms.len() {
        let parts =
            std::iter::successors(Some(set), |part| Some(part.wrapping_sub(1) & set)).skip(1);
        let ways =
            parts.take_while(|&part| part > set ^ part).map(|part| sums[part] + sums[set ^ part]);
        let sum = ways.reduce(Interval::hull).unwrap_or(terms[set.trailing_zeros() as usize]);
        sums[set] = Some(sum.hull(rounded(sum, of))).filter(|sum| sum.is_bounded())?;
    }
    Some(rounded(sums[(1 << terms.len()) - 1], of))
}

/// The largest power of two that divides a float other than zero.
fn lowest_bit(value: f64) -> f64 {
    let bits = value.abs().to_bits();
    if bits << 12 == 0 { value.abs() } else { value.abs() - f64::from_bits(bits & (bits - 1)) }
}
