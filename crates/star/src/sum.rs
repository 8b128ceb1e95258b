//! Weighted sums of forms, with their rounding error bounded beforehand.
//!
//! Binary networks are full of ties, so a sum that was exact must be known to be. It is when all
//! its products are multiples of one power of two and stay below 2^52 times that, or when no two
//! products meet and each has a power of two as a factor.

use nnprove_core::Interval;

use crate::TINY;
use crate::form::{Form, grain};

/// Products with a finer grain than this may underflow.
const FINEST_GRAIN: f64 = 1e-280;

/// A sum in progress. Finishing it leaves it ready for the next one.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    coefficients: Vec<f64>,
    /// One bit for each variable that was touched, so that sparse sums stay cheap.
    marks: Vec<u64>,
    terms: Vec<(u32, f64)>,
    tally: Tally,
}

#[derive(Clone, Copy, Debug)]
struct Tally {
    offset: Interval,
    parts: usize,
    products: usize,
    size: f64,
    peak: f64,
    grain: f64,
    products_are_exact: bool,
    /// What the weights' own uncertainty can add.
    doubt: f64,
}

impl Default for Tally {
    fn default() -> Self {
        let (offset, grain, products_are_exact) = (Interval::ZERO, f64::INFINITY, true);
        let [size, peak, doubt] = [0.0; 3];
        Self { offset, parts: 0, products: 0, size, peak, grain, products_are_exact, doubt }
    }
}

impl Sum {
    /// Adds `weight * form`.
    #[inline]
    pub fn add(&mut self, weight: f64, form: &Form) -> &mut Self {
        self.add_about(Interval::point(weight), form)
    }

    /// The same for a weight that is only known to lie in an interval.
    pub(crate) fn add_about(&mut self, weight: Interval, form: &Form) -> &mut Self {
        let tally = &mut self.tally;
        if form.offset != Interval::ZERO {
            tally.offset = tally.offset + weight * form.offset;
        }
        let Some(&(last, _)) = form.terms().last() else { return self };
        let mut factor = weight.lower;
        if weight.lower != weight.upper {
            factor = weight.middle();
            tally.doubt += weight.radius_about(factor) * form.size + TINY;
        }
        if factor == 0.0 {
            return self;
        }
        let own_grain = grain(factor);
        tally.parts += 1;
        tally.products += form.terms().len();
        tally.size += factor.abs() * form.size;
        tally.peak += factor.abs() * form.peak;
        tally.grain = tally.grain.min(own_grain * form.grain);
        tally.products_are_exact &= own_grain == factor.abs() || form.peak == form.grain;
        if self.coefficients.len() <= last as usize {
            self.marks.resize(last as usize / 64 + 1, 0);
            self.coefficients.resize(64 * self.marks.len(), 0.0);
        }
        let (coefficients, marks) = (&mut self.coefficients[..], &mut self.marks[..]);
        for &(variable, coefficient) in form.terms() {
            coefficients[variable as usize] += factor * coefficient;
            marks[variable as usize / 64] |= 1 << (variable % 64);
        }
        self
    }

    /// Adds a constant.
    pub(crate) fn shift(&mut self, by: Interval) -> &mut Self {
        self.tally.offset = self.tally.offset + by;
        self
    }

    /// Takes out the term of the last variable, unless that comes before `first`.
    pub(crate) fn pop(&mut self, first: usize) -> Option<(usize, f64)> {
        let word = self.marks.iter().rposition(|&word| word != 0)?;
        let variable = 64 * word + self.marks[word].ilog2() as usize;
        (variable >= first).then(|| {
            self.marks[word] ^= 1 << (variable % 64);
            (variable, std::mem::take(&mut self.coefficients[variable]))
        })
    }

    /// The sum, which holds on `bounds` and on every smaller box.
    pub fn finish(&mut self, bounds: &[Interval]) -> Form {
        let tally = std::mem::take(&mut self.tally);
        let mut touched = 0;
        self.terms.clear();
        for (word, marks) in self.marks.iter_mut().enumerate() {
            while *marks != 0 {
                let variable = 64 * word + marks.trailing_zeros() as usize;
                let coefficient = std::mem::take(&mut self.coefficients[variable]);
                if coefficient != 0.0 {
                    self.terms.push((variable as u32, coefficient));
                }
                *marks &= *marks - 1;
                touched += 1;
            }
        }
        let fits = tally.peak < tally.grain / f64::EPSILON;
        let is_exact = tally.grain >= FINEST_GRAIN
            && (fits || tally.products_are_exact && tally.products == touched);
        // Both errors are twice the true ones, which pays for the rounding of the sizes.
        let rounding = (tally.parts + 2) as f64 * f64::EPSILON * tally.size + TINY;
        let error = 2.0 * tally.doubt + if is_exact { 0.0 } else { rounding };
        if !(error.is_finite() && tally.peak.is_finite()) {
            return Form::constant(Interval::ALL);
        }
        Form::new(&self.terms, tally.offset + Interval::new(-error, error), bounds)
    }
}

#[cfg(test)]
mod tests {
    use nnprove_core::Rational;
    use nnprove_core::exact::from_float;

    use super::*;

    fn holds(range: Interval, value: &Rational) -> bool {
        from_float(range.lower).is_none_or(|end| end <= *value)
            && from_float(range.upper).is_none_or(|end| end >= *value)
    }

    #[test]
    fn nested_sums_and_their_ranges_hold_in_exact_arithmetic() {
        let real = |value| from_float(value).unwrap();
        let (mut rng, mut sum, mut exact) = (fastrand::Rng::with_seed(8), Sum::default(), 0);
        for round in 0..3000 {
            let (spread, bits) = ([2, 30, 300][round % 3], [1, 12, 26, 53][round / 3 % 4]);
            let mut draw = || {
                rng.i64(-1 << bits..=1 << bits) as f64 * 2f64.powi(rng.i32(-spread..=spread) - bits)
            };
            let point = [(); 3].map(|()| draw());
            let bounds = point.map(|x| Interval::point(x).hull(Interval::point(draw())));
            let mut layer: Vec<_> =
                (0..3).map(|i| (Form::variable(i, &bounds), real(point[i as usize]))).collect();
            for _ in 0..3 {
                let next = (1..=3).map(|count| {
                    let mut truth = Rational::ZERO;
                    for (form, value) in &layer[3 - count..] {
                        let weight = draw();
                        let other = if round % 5 == 0 { weight * 1.001 } else { weight };
                        sum.add_about(Interval::point(weight).hull(Interval::point(other)), form);
                        truth += real(weight) * value;
                    }
                    (sum.finish(&bounds), truth)
                });
                layer = next.collect();
                for (form, truth) in &layer {
                    let terms = form.terms().iter().map(|t| real(t.1) * real(point[t.0 as usize]));
                    assert!(holds(form.offset, &terms.fold(truth.clone(), |rest, t| rest - t)));
                    assert!(holds(form.range(&bounds), truth));
                    exact += usize::from(form.offset.width() == 0.0);
                }
            }
        }
        assert!(exact > 6000, "only {exact} sums were exact");
    }
}
