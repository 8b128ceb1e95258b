//! Exact rationals.

use dashu_ratio::Relaxed;

use super::Arithmetic;
use super::arithmetic::winner;
use crate::{Activation, Binary, ElementType, Rational, Variable, exact};

/// The values over the reals, exactly. It may panic unless [`crate::Graph::is_rational`] holds.
#[derive(Clone, Copy, Debug)]
pub struct Exact;

impl Arithmetic for Exact {
    type Value = Rational;

    fn constant(&self, value: f64) -> Rational {
        exact::from_float(value).expect("the builder admits only finite constants")
    }

    fn binary(&self, op: Binary, a: &Rational, b: &Rational, _: ElementType) -> Rational {
        match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Max => a.max(b).clone(),
        }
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

    fn arg_max(&self, row: &[Rational], labels: &[i64], last_wins: bool) -> Rational {
        labels[winner(row, last_wins)].into()
    }
}
