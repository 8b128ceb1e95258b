//! The three arithmetics in which a witness is replayed.

use std::ops::{Add, Div, Mul, Sub};

use dashu_ratio::Relaxed;

use super::Arithmetic;
use crate::{Activation, Binary, ElementType, Interval, Rational, Variable, exact};

fn apply<T, R>(op: Binary, a: T, b: T) -> R
where
    T: Add<Output = R> + Sub<Output = R> + Mul<Output = R> + Div<Output = R>,
{
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Max => unreachable!(),
    }
}

/// The model's own floating point: each operation rounds to its tensor's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Native {
    /// Sums run in ascending order, and every product is rounded before it is added.
    Documented,
    /// Sums run in descending order, and float32 products are not rounded: another runtime.
    Reversed,
}

impl Arithmetic for Native {
    type Value = f64;

    #[inline]
    fn constant(&self, value: f64) -> f64 {
        value
    }

    // Rounding an `f64` result again gives the correctly rounded `f32` result of these four.
    #[inline]
    fn binary(&self, op: Binary, a: &f64, b: &f64, of: ElementType) -> f64 {
        if op == Binary::Max {
            return if a > b || a.is_nan() { *a } else { *b };
        }
        of.round(apply(op, a, b))
    }

    #[inline]
    fn dot(&self, pairs: impl DoubleEndedIterator<Item = (f64, f64)>, of: ElementType) -> f64 {
        match (self, of) {
            (Self::Documented, ElementType::F32) => {
                f64::from(pairs.fold(0.0, |sum, (a, b)| sum + a as f32 * b as f32))
            }
            (Self::Documented, _) => pairs.fold(0.0, |sum, (a, b)| sum + a * b),
            (Self::Reversed, _) => pairs.rfold(0.0, |sum, (a, b)| of.round(sum + a * b)),
        }
    }

    #[inline]
    fn activation(&mut self, function: Activation, z: &f64, _: Variable) -> f64 {
        function.value(*z)
    }
    fn round(&self, value: f64, of: ElementType) -> f64 {
        of.round(value)
    }
    fn softmax(&self, row: &[f64], log: bool, of: ElementType) -> Vec<f64> {
        let top = row.iter().fold(f64::NEG_INFINITY, |a, b| a.max(*b));
        let sum: f64 = row.iter().map(|z| (z - top).exp()).sum();
        row.iter()
            .map(|z| of.round(if log { z - top - sum.ln() } else { (z - top).exp() / sum }))
            .collect()
    }
    fn arg_max(&self, row: &[f64], labels: &[i64], last_wins: bool) -> f64 {
        labels[(0..row.len()).fold(0, |best, i| {
            if row[i] > row[best] || last_wins && row[i] == row[best] { i } else { best }
        })] as f64
    }
}

/// Intervals that hold the values over the reals.
#[derive(Clone, Copy, Debug)]
pub struct Enclosure;

impl Arithmetic for Enclosure {
    type Value = Interval;

    #[inline]
    fn constant(&self, value: f64) -> Interval {
        Interval::point(value)
    }

    #[inline]
    fn binary(&self, op: Binary, a: &Interval, b: &Interval, _: ElementType) -> Interval {
        if op == Binary::Max {
            return Interval::new(a.lower.max(b.lower), a.upper.max(b.upper));
        }
        apply(op, *a, *b)
    }

    #[inline]
    fn dot(&self, pairs: impl Iterator<Item = (Interval, Interval)>, _: ElementType) -> Interval {
        Interval::dot(pairs)
    }

    #[inline]
    fn activation(&mut self, function: Activation, z: &Interval, _: Variable) -> Interval {
        function.interval(*z)
    }
    fn softmax(&self, row: &[Interval], _: bool, _: ElementType) -> Vec<Interval> {
        vec![Interval::ALL; row.len()]
    }
    fn arg_max(&self, _: &[Interval], _: &[i64], _: bool) -> Interval {
        Interval::ALL
    }
}

/// The values over the reals, exactly.
#[derive(Clone, Copy, Debug)]
pub struct Exact;

impl Arithmetic for Exact {
    type Value = Rational;

    fn constant(&self, value: f64) -> Rational {
        exact::from_float(value).expect("the builder admits only finite constants")
    }

    fn binary(&self, op: Binary, a: &Rational, b: &Rational, _: ElementType) -> Rational {
        if op == Binary::Max {
            return a.max(b).clone();
        }
        apply(op, a, b)
    }

    fn dot(&self, pairs: impl Iterator<Item = (Rational, Rational)>, _: ElementType) -> Rational {
        // A relaxed rational cancels only powers of two, which is all that floats need.
        let (mut dyadic, mut rest) = (Relaxed::ZERO, Rational::ZERO);
        let is_dyadic = |x: &Rational| x.denominator().count_ones() == 1;
        for (a, b) in pairs.filter(|(a, b)| !a.is_zero() && !b.is_zero()) {
            if is_dyadic(&a) && is_dyadic(&b) {
                dyadic += a.relax() * b.relax();
            } else {
                rest += a * b;
            }
        }
        dyadic.canonicalize() + rest
    }

    fn activation(&mut self, function: Activation, z: &Rational, _: Variable) -> Rational {
        function.exact(z).expect("the graph is rational")
    }
}
