//! Intervals that hold the model's floats, however a runtime orders and fuses its sums.
//!
//! Inside a [chain](crate::Chains) a value is a sum that is not yet rounded. Where the chain ends, a
//! sum of few terms is followed through every order, and a longer one gets an error bound.
//! `docs/arithmetic.md` states what is assumed of the runtime.

mod sum;

use std::cell::Cell;
use std::rc::Rc;

use self::sum::{Sum, rounded};
use super::enclosure::is_non_negative;
use super::product::Order;
use super::{Arithmetic, Enclosure, Operand, Product};
use crate::chains::scales_exactly;
use crate::{Activation, Binary, Chains, ElementType, Graph, Interval, NodeId, Variable};

/// A product of up to this many operations is followed term by term.
const SMALL_PRODUCT: usize = 1 << 12;

/// One scalar in all executions.
#[derive(Clone, Debug)]
pub(crate) enum Float {
    Stored(Interval),
    Open(Rc<Sum>),
}

impl Float {
    /// The range of a value that ends its chain.
    pub fn range(&self) -> Interval {
        match self {
            Self::Stored(range) => *range,
            Self::Open(_) => unreachable!("only a link of its chain reads an open sum"),
        }
    }

    fn sum(&self) -> Rc<Sum> {
        match self {
            Self::Stored(range) => Rc::new(one_term(*range, 0.0, *range)),
            Self::Open(sum) => sum.clone(),
        }
    }
}

fn one_term(exact: Interval, multiplications: f64, rounded: Interval) -> Sum {
    let mut sum = Sum::EMPTY;
    sum.push(exact, multiplications, rounded);
    sum
}

pub(crate) struct Rounded<'a> {
    graph: &'a Graph,
    chains: &'a Chains,
    may_overflow: Cell<bool>,
}

impl<'a> Rounded<'a> {
    pub fn new(graph: &'a Graph, chains: &'a Chains) -> Self {
        Self { graph, chains, may_overflow: Cell::new(false) }
    }

    /// Whether some step may have overflowed. The values then mean nothing.
    pub fn may_overflow(&self) -> bool {
        self.may_overflow.get()
    }

    fn finite(&self, range: Option<Interval>) -> Interval {
        range.filter(|range| range.is_bounded()).unwrap_or_else(|| {
            self.may_overflow.set(true);
            Interval::ZERO
        })
    }

    /// Holds the real reciprocal and the rounded one, which must be a normal float.
    fn reciprocal(&self, divisor: Interval, of: ElementType) -> Interval {
        let real = Interval::point(1.0) / divisor;
        let is_normal = real.lower.abs().min(real.upper.abs()) >= of.least_normal();
        self.finite(is_normal.then(|| real.hull(rounded(real, of))))
    }
}

impl Arithmetic for Rounded<'_> {
    type Value = Float;

    fn constant(&self, value: f64) -> Float {
        Float::Stored(Interval::point(value))
    }

    fn binary(&self, op: Binary, a: &Float, b: &Float, of: ElementType) -> Float {
        let real = |op, a, b| Enclosure.binary(op, &a, &b, of);
        Float::Open(Rc::new(match (op, a, b) {
            (Binary::Max, ..) => return Float::Stored(real(op, a.range(), b.range())),
            (Binary::Add, ..) => a.sum().plus(&b.sum()),
            (Binary::Sub, ..) => a.sum().plus(&b.sum().times(Interval::point(-1.0), 0.0)),
            (Binary::Mul, Float::Open(sum), factor) | (Binary::Mul, factor, Float::Open(sum)) => {
                sum.times(factor.range(), 1.0)
            }
            (Binary::Mul, ..) => return self.dot([(a.clone(), b.clone())].into_iter(), of),
            (Binary::Div, Float::Open(sum), _) => {
                self.reciprocal(b.range(), of);
                sum.times(Interval::point(1.0) / b.range(), 2.0)
            }
            (Binary::Div, ..) => {
                let quotient = real(op, a.range(), b.range());
                let product = real(Binary::Mul, a.range(), self.reciprocal(b.range(), of));
                let either = quotient.hull(product);
                one_term(quotient, 2.0, either.hull(rounded(either, of)))
            }
        }))
    }

    fn dot(&self, pairs: impl Iterator<Item = (Float, Float)>, of: ElementType) -> Float {
        let is_exact = |x: Interval| x.lower == x.upper && scales_exactly(x.lower);
        let mut sum = Sum::EMPTY;
        for (a, b) in pairs.map(|(a, b)| (a.range(), b.range())) {
            let product = Enclosure.binary(Binary::Mul, &a, &b, of);
            sum.push(product, f64::from(!is_exact(a) && !is_exact(b)), rounded(product, of));
        }
        Float::Open(Rc::new(sum))
    }

    fn product(
        &self,
        product: Product,
        left: Operand<Float>,
        right: Operand<Float>,
        of: ElementType,
    ) -> Vec<Float> {
        if product.size() * product.fan_in() <= SMALL_PRODUCT {
            return product.by_dots(self, &left, &right, of);
        }
        let ranges = [&left, &right].map(|operand| match operand {
            Operand::Constant(_) => Vec::new(),
            Operand::Computed(values) => values.iter().map(Float::range).collect(),
        });
        let [left, right] = [(left, &ranges[0]), (right, &ranges[1])].map(|pair| match pair {
            (Operand::Constant(values), _) => Operand::Constant(values),
            (Operand::Computed(_), ranges) => Operand::Computed(ranges),
        });
        // The floor keeps a product of magnitudes from vanishing.
        let magnitude =
            |x: &Interval| if *x == Interval::ZERO { 0.0 } else { x.magnitude().max(1e-150) };
        let [l, r] = [&left, &right]
            .map(|operand| operand.elements(&Enclosure).iter().map(magnitude).collect::<Vec<_>>());
        let sizes = product.fold(&l, &r, Order::Ascending, |size: f64, a, b| size + a * b);
        let room = 1.0 + ElementType::F64.relative_error(product.fan_in() as f64 + 2.0);
        let has_one_sign = is_non_negative(&left) && is_non_negative(&right);
        let sum = |(exact, size): (Interval, f64)| {
            Float::Open(Rc::new(Sum::of_many(exact, size * room, product.fan_in(), has_one_sign)))
        };
        Enclosure.product(product, left, right, of).into_iter().zip(sizes).map(sum).collect()
    }

    fn activation(&mut self, function: Activation, z: &Float, result: Variable) -> Float {
        let real = function.interval(z.range());
        let Some(error) = function.float_error(self.graph.node(result.node).element_type) else {
            return Float::Stored(real);
        };
        let mut range = widened(real, error);
        if function.keeps_sign_in_floats() {
            range.lower = if real.lower >= 0.0 { range.lower.max(0.0) } else { range.lower };
            range.upper = if real.upper <= 0.0 { range.upper.min(0.0) } else { range.upper };
        }
        Float::Stored(range)
    }

    fn round(&self, value: Float, of: ElementType) -> Float {
        Float::Stored(self.finite(Some(rounded(value.range(), of))))
    }

    fn in_domain(&self, function: Activation, z: &Float) -> bool {
        function.in_domain(z.range())
    }

    fn softmax(&self, row: &[Float], log: bool, of: ElementType) -> Vec<Float> {
        let scores: Vec<_> = row.iter().map(Float::range).collect();
        let spread = scores.iter().copied().reduce(Interval::hull).unwrap_or(Interval::ZERO);
        self.finite(Some(rounded(spread + -spread, of)));
        let signs = if log { Interval::ALL } else { Interval::NON_NEGATIVE };
        let share = |real| widened(real, [of.softmax_error(row.len()); 2]).intersect(signs);
        let shares = Enclosure.softmax(&scores, log, of).into_iter().map(share);
        shares.map(|range| self.round(Float::Stored(range), of)).collect()
    }

    fn arg_max(&self, row: &[Float], labels: &[i64], last_wins: bool) -> Float {
        let scores: Vec<_> = row.iter().map(Float::range).collect();
        Float::Stored(Enclosure.arg_max(&scores, labels, last_wins))
    }

    fn store(&self, id: NodeId, tensor: &mut [Float]) {
        let node = self.graph.node(id);
        for value in tensor.iter_mut().filter(|_| self.chains.is_stored(id)) {
            if let Float::Open(sum) = value {
                let stored = sum.stored(node.element_type);
                // A runtime may work out a constant in a wider type.
                let wide =
                    |range: Interval| if node.varies { range } else { range.hull(sum.real()) };
                *value = Float::Stored(self.finite(stored.map(wide)));
            }
        }
    }
}

/// Every value within a relative and an absolute error of one in `range`.
fn widened(range: Interval, [relative, absolute]: [f64; 2]) -> Interval {
    range * (Interval::point(1.0) + Interval::new(-relative, relative))
        + Interval::new(-absolute, absolute)
}
