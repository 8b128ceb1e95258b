//! Encloses a row of Softmax through score differences, so that nothing overflows.
//!
//! Element `i` is the sigmoid of its lead `z[i] - log Σ exp(z[j])`, where `j` runs over the
//! others. The lead rises with `z[i]` and falls with every other score, so its ends are attained.

use super::arithmetic::winner;
use crate::{Activation, Interval};

pub(super) fn enclose(row: &[Interval], log: bool) -> Vec<Interval> {
    if row.len() == 1 {
        return vec![Interval::point(if log { 0.0 } else { 1.0 })];
    }
    let (lowers, uppers): (Vec<f64>, Vec<f64>) = row.iter().map(|z| (z.lower, z.upper)).unzip();
    let share = |(least, most): (Interval, Interval)| {
        let lead = Interval::new(least.lower, most.upper);
        if log { -Activation::Softplus.interval(-lead) } else { Activation::Sigmoid.interval(lead) }
    };
    leads(&lowers, &uppers).into_iter().zip(leads(&uppers, &lowers)).map(share).collect()
}

/// Encloses the lead of each of `own` over the other positions of `rivals`.
fn leads(own: &[f64], rivals: &[f64]) -> Vec<Interval> {
    let top = winner(rivals, false);
    let mut others = rivals.to_vec();
    others[top] = f64::NEG_INFINITY;
    let second = others[winner(&others, false)];
    let terms: Vec<_> = rivals.iter().map(|&z| shifted_exp(z, rivals[top])).collect();
    let total = terms.iter().fold(Interval::ZERO, |sum, &term| sum + term);
    let lead = |(i, &score): (usize, &f64)| {
        // The sum always keeps a term of 1, so the subtraction cancels little.
        let (shift, sum) = match i == top {
            true => {
                (second, others.iter().fold(Interval::ZERO, |sum, &z| sum + shifted_exp(z, second)))
            }
            false => (rivals[top], total - terms[i]),
        };
        if score.is_infinite() || shift.is_infinite() {
            return Interval::ALL;
        }
        Interval::point(score) - Interval::point(shift) - Activation::Log.interval(sum)
    };
    own.iter().enumerate().map(lead).collect()
}

/// Encloses `exp(z - shift)` for a finite `shift` at or above `z`.
fn shifted_exp(z: f64, shift: f64) -> Interval {
    if z.is_infinite() || shift.is_infinite() {
        return Interval::ZERO;
    }
    Activation::Exp.interval(Interval::point(z) - Interval::point(shift))
}
