//! What products leave beyond their tangent planes, bounded for all of them together.
//!
//! That remainder is the product of how far each factor is from its centre. Substitution pays for
//! each on its own. But where the factors are nearly linear in the inputs, the remainders add up to
//! one quadratic form, in which most may cancel, as in the change of an energy over a short step.

use nnprove_core::Interval;

use super::LayerForms;
use crate::TINY;
use crate::kernels::{LANES, Matrix, Triangle};

/// A quadratic form in more free inputs would cost more than the rest of a box.
const MOST_INPUTS: usize = 16;

/// A product takes part if at most this share of each factor's radius is not linear in the inputs.
const MOST_REST: f64 = 0.5;

/// Covers the rounding of one quadratic form, apart from the sum over the products.
const FORM_ERROR: f64 = 1000.0 * f64::EPSILON;

/// How far a factor is from its centre: a sum of `terms` times numbers from -1 to 1, of which the
/// first is 1 and the others stand for the inputs, give or take `rest`.
pub(super) struct Deviation {
    terms: [f64; 1 + MOST_INPUTS],
    rest: f64,
}

impl Deviation {
    /// `None` if the factor is too far from linear.
    pub fn of(
        layer: &LayerForms,
        index: usize,
        triangle: &Triangle,
        substitution_error: f64,
    ) -> Option<Self> {
        (triangle.first <= 1 + MOST_INPUTS).then_some(())?;
        let (range, mut terms) = (layer.ranges[index], [0.0; 1 + MOST_INPUTS]);
        let size = layer.magnitudes.row(0)[index] + range.magnitude();
        let mut rest = (layer.error + 2.0 * substitution_error) * size;
        terms[0] = -range.middle();
        for (column, (factor, &values)) in
            layer.forms.column(index).zip(&triangle.ranges).enumerate()
        {
            terms[0] += factor * values.middle();
            let spread = factor * radius(values);
            match column {
                0 => {}
                _ if column < triangle.first => terms[column] = spread,
                _ => rest += spread.abs(),
            }
        }
        (rest <= MOST_REST * radius(range)).then_some(Self { terms, rest })
    }

    fn linear_size(&self) -> f64 {
        self.terms.iter().map(|term| term.abs()).sum()
    }
}

fn radius(range: Interval) -> f64 {
    range.radius_about(range.middle())
}

#[derive(Debug)]
struct Member {
    /// Its column in the triangle.
    column: usize,
    /// What substitution pays for its remainder.
    paid: f64,
    /// The part of its remainder that is not in the quadratic form, and the size of all of it.
    rest: f64,
    size: f64,
}

#[derive(Debug, Default)]
pub(super) struct Remainders {
    members: Vec<Member>,
    /// The numbers of a [`Deviation`] that are in use.
    count: usize,
    /// For each member, the coefficients of its quadratic form: the squares, then the other pairs.
    forms: Vec<f64>,
    sums: Vec<[f64; LANES]>,
    /// For each lane last substituted: what it paid too much, and the share that it had to pay.
    pub refunds: [f64; LANES],
    pub shares_due: [f64; LANES],
}

impl Remainders {
    pub fn reset(&mut self, triangle: &Triangle) {
        self.members.clear();
        self.forms.clear();
        self.count = triangle.first;
    }

    /// Adds the product in `column`, whose lines are `paid` away from its tangent plane.
    pub fn add(&mut self, column: usize, paid: f64, [x, y]: [Deviation; 2]) {
        let (a, b, count) = (&x.terms, &y.terms, self.count);
        self.forms.extend((0..count).map(|i| a[i] * b[i]));
        for i in 1..count {
            self.forms.extend((0..i).map(|j| a[i] * b[j] + a[j] * b[i]));
        }
        let (x_size, y_size) = (x.linear_size(), y.linear_size());
        let rest = x.rest * (y_size + y.rest) + y.rest * x_size;
        self.members.push(Member {
            column,
            paid,
            rest,
            size: x_size * y_size + rest + paid + TINY,
        });
    }

    /// Sets the refunds, from each column's `coefficients` when it was substituted.
    #[inline(always)]
    pub fn settle(&mut self, coefficients: &Matrix<f64>) {
        (self.refunds, self.shares_due) = ([0.0; LANES], [1.0; LANES]);
        if self.members.is_empty() {
            return;
        }
        let (width, rows) =
            (self.count * (self.count + 1) / 2, coefficients.padded().as_chunks::<LANES>().0);
        let error = FORM_ERROR + 4.0 * self.members.len() as f64 * f64::EPSILON;
        let (mut paid, mut due) = ([0.0; LANES], [TINY; LANES]);
        self.sums.clear();
        self.sums.resize(width, [0.0; LANES]);
        for (member, form) in self.members.iter().zip(self.forms.chunks_exact(width)) {
            let own = rows[member.column];
            for k in 0..LANES {
                paid[k] += own[k].abs() * member.paid;
                due[k] += own[k].abs() * (member.rest + error * member.size);
            }
            for (sum, entry) in self.sums.iter_mut().zip(form) {
                for k in 0..LANES {
                    sum[k] += own[k] * entry;
                }
            }
        }
        for (position, sum) in self.sums.iter().enumerate() {
            for k in 0..LANES {
                // A square is never below zero.
                due[k] += if position < self.count && sum[k] >= 0.0 { 0.0 } else { sum[k].abs() };
            }
        }
        for k in (0..LANES).filter(|&k| due[k] < paid[k] && paid[k].is_finite()) {
            (self.refunds[k], self.shares_due[k]) = (paid[k] - due[k], due[k] / paid[k]);
        }
    }
}
