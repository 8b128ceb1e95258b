//! Sparse affine functions of a star's variables, and constraints on them.

use std::sync::Arc;

use nnprove_core::Interval;

use crate::{HUGE, Origin, TINY};

/// One coordinate of a star. At each point of the variables' box, the true value less the sum of
/// the terms lies in `offset`. So that is a single number exactly when nothing was rounded.
#[derive(Clone, Debug, PartialEq)]
pub struct Form {
    terms: Arc<[(u32, f64)]>,
    /// The constant, widened by every error so far.
    pub offset: Interval,
    /// Bounds the sum of the terms' absolute values on the box.
    pub(crate) size: f64,
    /// The largest absolute coefficient.
    pub(crate) peak: f64,
    /// A power of two that divides every coefficient.
    pub(crate) grain: f64,
}

/// The largest power of two that divides a float other than zero.
#[inline]
pub(crate) fn grain(value: f64) -> f64 {
    let bits = value.abs().to_bits();
    let is_power = bits << 12 == 0;
    if is_power { value.abs() } else { value.abs() - f64::from_bits(bits & (bits - 1)) }
}

impl Form {
    /// The terms name variables of `bounds` in ascending order, with coefficients other than zero.
    pub fn new(terms: &[(u32, f64)], offset: Interval, bounds: &[Interval]) -> Self {
        let (mut size, mut peak, mut finest) = (TINY, 0.0, f64::INFINITY);
        for &(variable, coefficient) in terms {
            size += coefficient.abs() * bounds[variable as usize].magnitude();
            (peak, finest) = (coefficient.abs().max(peak), grain(coefficient).min(finest));
        }
        match size <= HUGE {
            _ if terms.is_empty() => Self::constant(offset),
            true => Self { terms: terms.into(), offset, size, peak, grain: finest },
            false => Self::constant(Interval::ALL),
        }
    }

    /// A value that depends on no variable.
    pub fn constant(offset: Interval) -> Self {
        Self { terms: Arc::default(), offset, size: 0.0, peak: 0.0, grain: f64::INFINITY }
    }

    /// One variable of `bounds`.
    pub fn variable(variable: u32, bounds: &[Interval]) -> Self {
        Self::new(&[(variable, 1.0)], Interval::ZERO, bounds)
    }

    /// The variables and their coefficients, in ascending order.
    #[inline]
    pub fn terms(&self) -> &[(u32, f64)] {
        &self.terms
    }

    /// Whether it mentions no variable from `count` on.
    pub fn is_within(&self, count: usize) -> bool {
        self.terms.last().is_none_or(|term| (term.0 as usize) < count)
    }

    /// The negation, which is exact.
    pub fn negated(&self) -> Self {
        let terms = self.terms.iter().map(|&(variable, factor)| (variable, -factor)).collect();
        Self { terms, offset: -self.offset, ..*self }
    }

    /// The sum with a constant.
    pub fn shifted(&self, by: Interval) -> Self {
        Self { offset: self.offset + by, ..self.clone() }
    }

    /// Roughly its value. This decides nothing.
    pub fn at(&self, point: &[f64]) -> f64 {
        let add = |sum, &(variable, factor): &(u32, f64)| sum + factor * point[variable as usize];
        self.terms.iter().fold(self.offset.middle(), add)
    }

    /// Holds its values on a box. This is the estimated range, which needs no LP.
    pub fn range(&self, bounds: &[Interval]) -> Interval {
        if self.terms.is_empty() {
            return self.offset;
        }
        let corners = self.terms.iter().map(|&(variable, factor)| {
            let Interval { lower, upper } = bounds[variable as usize];
            if factor > 0.0 { (factor, lower, upper) } else { (factor, upper, lower) }
        });
        let (mut least, mut most) = (0.0, 0.0);
        for (factor, low, high) in corners.clone() {
            (least, most) = (least + factor * low, most + factor * high);
        }
        let slack = (self.terms.len() + 3) as f64 * f64::EPSILON * self.size + TINY;
        let range = Interval::new(least - slack, most + slack) + self.offset;
        // Steps and ties lie at multiples of one half. Only there is an exact sum worth its price.
        let is_close = |end: f64| (2.0 * end - (2.0 * end).round()).abs() <= 8.0 * slack;
        if self.offset.width() != 0.0 || !is_close(range.lower) && !is_close(range.upper) {
            return range;
        }
        range.intersect(corners.fold(self.offset, |sum, (factor, low, high)| {
            let [low, high] = [low, high].map(|x| Interval::point(factor) * Interval::point(x));
            sum + Interval::new(low.lower, high.upper)
        }))
    }

    /// The memory that it holds, as if it shared none.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(self.terms())
    }
}

/// The constraint that the true value of a form is at most zero, or below it.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The left side.
    pub form: Form,
    /// Whether zero fails.
    pub is_strict: bool,
    /// Whether it comes from the unsafe condition, so that its slack is a margin of safety.
    pub is_goal: bool,
    /// What it says, for a proof.
    pub origin: Origin,
}

impl Row {
    /// A row that is no goal.
    pub fn new(form: Form, is_strict: bool) -> Self {
        Self { form, is_strict, is_goal: false, origin: Origin::Other }
    }

    /// The row that holds exactly where this one does not.
    pub fn negated(&self) -> Self {
        let origin = match self.origin {
            Origin::End { neuron, is_upper } => Origin::End { neuron, is_upper: !is_upper },
            _ => Origin::Other,
        };
        Self { origin, ..Self::new(self.form.negated(), !self.is_strict) }
    }

    /// Whether this value of the left side satisfies it.
    pub fn admits(&self, value: f64) -> bool {
        value < 0.0 || value == 0.0 && !self.is_strict
    }
}
