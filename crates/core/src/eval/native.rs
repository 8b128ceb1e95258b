//! The model's own floating point.

use std::borrow::Cow;

use super::arithmetic::winner;
use super::product::Order;
use super::{Arithmetic, Operand, Product};
use crate::{Activation, Binary, ElementType, Interval, Values, Variable};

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

    // Rounding an `f64` result again gives the correctly rounded `f32` result of these.
    #[inline]
    fn binary(&self, op: Binary, &a: &f64, &b: &f64, of: ElementType) -> f64 {
        of.round(match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Max if a > b || a.is_nan() => a,
            Binary::Max => b,
        })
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

    #[inline]
    fn round(&self, value: f64, of: ElementType) -> f64 {
        of.round(value)
    }

    fn in_domain(&self, function: Activation, z: &f64) -> bool {
        function.in_domain(Interval::point(*z))
    }

    fn product(
        &self,
        product: Product,
        left: Operand<f64>,
        right: Operand<f64>,
        of: ElementType,
    ) -> Vec<f64> {
        let order = if *self == Self::Documented { Order::Ascending } else { Order::Descending };
        if of != ElementType::F32 {
            return product
                .fold(&doubles(left), &doubles(right), order, |sum: f64, a, b| sum + a * b);
        }
        let (left, right) = (singles(left), singles(right));
        let sums = match self {
            Self::Documented => product.fold(&left, &right, order, |sum: f32, a, b| sum + a * b),
            Self::Reversed => product.fold(&left, &right, order, |sum: f32, a, b| {
                (f64::from(sum) + f64::from(a) * f64::from(b)) as f32
            }),
        };
        sums.into_iter().map(f64::from).collect()
    }

    fn softmax(&self, row: &[f64], log: bool, of: ElementType) -> Vec<f64> {
        let top = row[winner(row, false)];
        let shifted = row.iter().map(|z| of.round(z - top));
        let terms: Vec<f64> = shifted.clone().map(|z| of.round(libm::exp(z))).collect();
        let sum = self.dot(terms.iter().map(|&term| (term, 1.0)), of);
        if log {
            let log_sum = of.round(libm::log(sum));
            return shifted.map(|z| of.round(z - log_sum)).collect();
        }
        terms.into_iter().map(|term| of.round(term / sum)).collect()
    }

    fn arg_max(&self, row: &[f64], labels: &[i64], last_wins: bool) -> f64 {
        if row.iter().any(|z| z.is_nan()) {
            f64::NAN
        } else {
            labels[winner(row, last_wins)] as f64
        }
    }
}

fn singles(operand: Operand<'_, f64>) -> Cow<'_, [f32]> {
    match operand {
        Operand::Constant(Values::F32(values)) => Cow::Borrowed(values),
        _ => doubles(operand).iter().map(|&x| x as f32).collect(),
    }
}

fn doubles(operand: Operand<'_, f64>) -> Cow<'_, [f64]> {
    match operand {
        Operand::Constant(Values::F64(values)) => Cow::Borrowed(values),
        _ => operand.elements(&Native::Documented),
    }
}
