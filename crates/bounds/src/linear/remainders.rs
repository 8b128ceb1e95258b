//! What products leave beyond their tangent planes, bounded for all of them together.
//!
//! That remainder is the product of how far each factor is from its centre. Substitution pays for
//! each on its own. But where the factors are nearly linear in the inputs, the remainders add up to
//! one quadratic form, in which most may cancel, as in the change of an energy over a short step.

use nnprove_core::{Interval, Line};

use super::quadratic::{FORM_ERROR, depth};
use super::{LayerForms, Relaxed};
use crate::kernels::{LANES, Matrix, Triangle};
use crate::{HUGE, TINY};

/// A quadratic form in more free inputs would cost more than the rest of a box.
const MOST_INPUTS: usize = 15;

/// A product takes part if at most this share of each factor's radius is not linear in the inputs.
const MOST_REST: f64 = 0.5;

/// A sum of `terms` times numbers from -1 to 1, of which the first is 1 and the others stand for the
/// inputs, give or take `rest`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Zonotope {
    terms: [f64; 1 + MOST_INPUTS],
    rest: f64,
}

impl Zonotope {
    fn of_range(range: Interval) -> Self {
        let mut own = Self { rest: radius(range), ..Self::default() };
        own.terms[0] = range.middle();
        own
    }

    fn linear_size(&self) -> f64 {
        self.terms.iter().map(|term| term.abs()).sum()
    }

    /// The output of a neuron that lies between two lines in this argument, which is in `range`.
    fn between(mut self, [below, above]: [Line; 2], range: Interval) -> Self {
        let (rise, offset) = (above.slope - below.slope, above.intercept - below.intercept);
        let gap = (rise * range.lower).max(rise * range.upper) + offset;
        let size = above.slope.abs() * (self.linear_size() + self.rest)
            + rise.abs() * range.magnitude()
            + above.intercept.abs()
            + below.intercept.abs();
        self.terms.iter_mut().for_each(|term| *term *= above.slope);
        self.terms[0] += above.intercept - 0.5 * gap;
        self.rest = above.slope.abs() * self.rest + 0.5 * gap.abs() + FORM_ERROR * size + TINY;
        self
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
    /// Each column of the triangle so far, and its size.
    columns: Vec<(Zonotope, f64)>,
    /// The terms of each that are in use.
    count: usize,
    /// For each member, the coefficients of its quadratic form, as [`depth`] takes them.
    forms: Vec<f64>,
    sums: Vec<[f64; LANES]>,
    copy: Vec<[f64; LANES]>,
    /// For each lane last substituted: what it paid too much, and the share that it had to pay.
    pub refunds: [f64; LANES],
    pub shares_due: [f64; LANES],
}

impl Remainders {
    /// Starts on a box, unless it has too many free inputs.
    pub fn reset(&mut self, triangle: &Triangle) {
        self.members.clear();
        self.forms.clear();
        self.columns.clear();
        self.count = triangle.first;
        for (column, &range) in
            triangle.ranges.iter().enumerate().filter(|_| self.count <= 1 + MOST_INPUTS)
        {
            let mut own = Zonotope::of_range(range);
            own.terms[column] = if column == 0 { 1.0 } else { own.rest };
            self.columns.push((Zonotope { rest: 0.0, ..own }, own.linear_size()));
        }
    }

    /// Takes in the columns that the triangle has gained.
    pub fn follow(&mut self, layers: &[LayerForms], triangle: &Triangle, relaxed: &[Relaxed]) {
        let first = if self.columns.is_empty() { usize::MAX } else { self.columns.len() };
        for column in first..triangle.ranges.len() {
            let position = column - triangle.first;
            let Relaxed { neuron, range, slack, twin, .. } = relaxed[position];
            let argument = self.sum(&layers[neuron.layer as usize], neuron.index as usize);
            let own =
                argument.between(triangle.lines[position], range + Interval::new(-slack, slack));
            let whole = Zonotope::of_range(triangle.ranges[column]);
            // A twin's argument is not its layer's form.
            let own = if twin.is_none() && own.rest < whole.rest { own } else { whole };
            self.columns.push((own, own.linear_size() + own.rest));
        }
    }

    /// A neuron's form as it was computed.
    #[inline]
    fn sum(&self, layer: &LayerForms, index: usize) -> Zonotope {
        let (mut sum, mut size) = (Zonotope::default(), TINY);
        for (factor, (column, own_size)) in layer.forms.column(index).zip(&self.columns) {
            if factor != 0.0 {
                sum.terms
                    .iter_mut()
                    .zip(&column.terms)
                    .for_each(|(sum, term)| *sum += factor * term);
                sum.rest += factor.abs() * column.rest;
                size += factor.abs() * own_size;
            }
        }
        sum.rest += (FORM_ERROR + self.columns.len() as f64 * f64::EPSILON) * size;
        sum
    }

    /// How far a factor is from its centre, unless that is too far from linear.
    pub fn deviation(&self, layer: &LayerForms, index: usize) -> Option<Zonotope> {
        (!self.columns.is_empty()).then_some(())?;
        let (mut own, range) = (self.sum(layer, index), layer.ranges[index]);
        own.terms[0] -= range.middle();
        own.rest += layer.error * layer.magnitudes.row(0)[index] + FORM_ERROR * range.magnitude();
        (own.rest <= MOST_REST * radius(range)).then_some(own)
    }

    /// Adds the product in `column`, whose lines are `paid` away from its tangent plane.
    pub fn add(&mut self, column: usize, paid: f64, [x, y]: [Zonotope; 2]) {
        let (a, b, count) = (&x.terms, &y.terms, self.count);
        for i in 0..count {
            self.forms.extend((0..i).map(|j| a[i] * b[j] + a[j] * b[i]));
            self.forms.push(a[i] * b[i]);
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
        self.copy.clone_from(&self.sums);
        let (plain, squared) =
            (depth::<false>(&mut self.copy, self.count), depth::<true>(&mut self.sums, self.count));
        for k in 0..LANES {
            due[k] += plain[k].min(squared[k]);
        }
        for k in (0..LANES).filter(|&k| due[k] < paid[k] && paid[k] <= HUGE) {
            (self.refunds[k], self.shares_due[k]) = (paid[k] - due[k], due[k] / paid[k]);
        }
    }
}
