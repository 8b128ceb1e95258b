//! Outward-rounded intervals.

use super::arithmetic::winner;
use super::{Arithmetic, Operand, Product, ball, softmax};
use crate::{Activation, Binary, ElementType, Interval, Variable};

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
    fn binary(&self, op: Binary, &a: &Interval, &b: &Interval, _: ElementType) -> Interval {
        match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => with_known_sign(a * b, a, b),
            Binary::Div if !Activation::Reciprocal.in_domain(b) => Interval::ALL,
            Binary::Div => with_known_sign(a / b, a, b),
            Binary::Max => Interval::new(a.lower.max(b.lower), a.upper.max(b.upper)),
        }
    }

    #[inline]
    fn dot(&self, pairs: impl Iterator<Item = (Interval, Interval)>, _: ElementType) -> Interval {
        Interval::dot(pairs)
    }

    #[inline]
    fn activation(&mut self, function: Activation, z: &Interval, _: Variable) -> Interval {
        function.interval(*z)
    }

    fn in_domain(&self, function: Activation, z: &Interval) -> bool {
        function.in_domain(*z)
    }

    fn product(
        &self,
        product: Product,
        left: Operand<Interval>,
        right: Operand<Interval>,
        of: ElementType,
    ) -> Vec<Interval> {
        let mut sums = ball::enclose(product, &left, &right)
            .unwrap_or_else(|| product.by_dots(self, &left, &right, of));
        // A sum of squares must stay in the domain of a square root.
        if is_non_negative(&left) && is_non_negative(&right) {
            sums.iter_mut().for_each(|sum| *sum = sum.intersect(Interval::NON_NEGATIVE));
        }
        sums
    }

    fn softmax(&self, row: &[Interval], log: bool, _: ElementType) -> Vec<Interval> {
        softmax::enclose(row, log)
    }

    fn arg_max(&self, row: &[Interval], labels: &[i64], last_wins: bool) -> Interval {
        let favourite = winner(&row.iter().map(|z| z.lower).collect::<Vec<_>>(), last_wins);
        let bar = row[favourite].lower;
        let may_win =
            |&i: &usize| row[i].upper > bar || row[i].upper == bar && (i > favourite) == last_wins;
        let label = |i: usize| Interval::point(labels[i] as f64);
        (0..row.len()).filter(may_win).map(label).fold(label(favourite), Interval::hull)
    }
}

/// Undoes outward rounding past zero in the product or quotient of `a` and `b`.
#[inline]
fn with_known_sign(result: Interval, a: Interval, b: Interval) -> Interval {
    let agree = a.lower >= 0.0 && b.lower >= 0.0 || a.upper <= 0.0 && b.upper <= 0.0;
    if agree { result.intersect(Interval::NON_NEGATIVE) } else { result }
}

pub(super) fn is_non_negative(operand: &Operand<Interval>) -> bool {
    match operand {
        Operand::Constant(values) => values.iter().all(|value| value >= 0.0),
        Operand::Computed(ranges) => ranges.iter().all(|range| range.lower >= 0.0),
    }
}
