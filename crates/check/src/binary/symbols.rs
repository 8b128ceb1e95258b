//! Evaluates the source graph on sums of bits. Each step becomes gates, whose bits go on.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use nnprove_core::eval::Arithmetic;
use nnprove_core::{Activation, Binary, ElementType, Graph, NodeId, Rational, Variable};

use super::cnf::{Literal, TRUE};
use super::gates::Gates;
use super::sum::{Sum, real};
use super::{Derived, Obstacle};

/// A maximum of sums with at most so many values is a sum again.
const MOST_LEVELS: usize = 8;

#[derive(Clone)]
enum Value {
    Sum(Rc<Sum>),
    /// It waits for a step.
    Extreme {
        is_max: bool,
        of: Rc<[Value; 2]>,
    },
}

struct Symbols<'a, 'b>(RefCell<&'a mut Gates<'b>>);

/// The elements of `target`.
pub(super) fn evaluate(
    graph: &Graph,
    inputs: Vec<Sum>,
    target: NodeId,
    gates: &mut Gates,
) -> Derived<Vec<Sum>> {
    let inputs: Vec<_> = inputs.into_iter().map(|input| Ok(input.into())).collect();
    let values = graph.evaluate(&mut Symbols(gates.into()), &inputs, &[target]);
    values.tensor(target).iter().map(|value| value.clone()?.sum().cloned()).collect()
}

impl From<Sum> for Value {
    fn from(sum: Sum) -> Self {
        Self::Sum(Rc::new(sum))
    }
}

impl Value {
    fn sum(&self) -> Derived<&Sum> {
        match self {
            Self::Sum(sum) => Ok(sum),
            _ => {
                Err(Obstacle::Uncovered("a ReLU or a maximum of many values with no step after it"))
            }
        }
    }

    /// Applies an increasing or a decreasing map to each sum under the maxima.
    fn map(&self, increases: bool, map: &impl Fn(&Sum) -> Derived<Sum>) -> Derived<Self> {
        match self {
            Self::Sum(sum) => map(sum).map(Self::from),
            Self::Extreme { is_max, of } => Ok(Self::Extreme {
                is_max: *is_max == increases,
                of: Rc::new([of[0].map(increases, map)?, of[1].map(increases, map)?]),
            }),
        }
    }

    fn plus(&self, other: &Self) -> Derived<Self> {
        match (self, other) {
            (Self::Sum(shift), value) | (value, Self::Sum(shift)) => {
                value.map(true, &|sum| sum.plus(shift))
            }
            _ => Err(Obstacle::Uncovered("a sum of maxima of many values")),
        }
    }

    fn times(&self, other: &Self) -> Derived<Self> {
        match (self, other) {
            (Self::Sum(factor), value) | (value, Self::Sum(factor)) if factor.is_constant() => {
                value.map(factor.sign_at_centre().is_ge(), &|sum| sum.times(factor))
            }
            _ => Err(Obstacle::Uncovered("a product of computed values")),
        }
    }

    /// The value of a rational sum for each set of its bits, if there are few.
    fn levels(&self) -> Option<BTreeSet<Rational>> {
        let mut levels = BTreeSet::from([Rational::ZERO]);
        for (radicand, terms) in &self.sum().ok()?.0 {
            for (&bit, weight) in terms {
                let moved = levels.iter().map(|level| level + weight).collect();
                levels = if bit == TRUE { moved } else { &levels | &moved };
                (radicand.is_one() && levels.len() <= MOST_LEVELS).then_some(())?;
            }
        }
        Some(levels)
    }
}

fn constant(value: Rational) -> Value {
    Sum::constant(value).into()
}

impl Symbols<'_, '_> {
    /// Whether a value is above zero, or with `or_zero` at least zero.
    fn is_positive(&self, value: &Value, or_zero: bool) -> Derived<Literal> {
        match value {
            Value::Sum(sum) => self.0.borrow_mut().is_positive(sum, or_zero),
            Value::Extreme { is_max, of } => {
                let both = [self.is_positive(&of[0], or_zero)?, self.is_positive(&of[1], or_zero)?];
                self.0.borrow_mut().hold(if *is_max { 1 } else { 2 }, &both)
            }
        }
    }

    fn maximum(&self, a: Value, b: Value) -> Derived<Value> {
        let levels = a.levels().zip(b.levels()).map(|(own, other)| Vec::from_iter(&own | &other));
        let extreme = Value::Extreme { is_max: true, of: Rc::new([a, b]) };
        let Some(levels) = levels.filter(|own| own.len() <= MOST_LEVELS) else {
            return Ok(extreme);
        };
        let rise = |pair: &[Rational]| {
            let reaches = self.is_positive(&extreme.plus(&constant(-&pair[1]))?, true)?;
            Ok((reaches, &pair[1] - &pair[0]))
        };
        let rises = levels.windows(2).map(rise).collect::<Derived<Vec<_>>>()?;
        Ok(Sum::of_bits(levels[0].clone(), rises).into())
    }

    fn apply(&self, function: Activation, z: Value) -> Derived<Value> {
        match function {
            Activation::Relu => self.maximum(z, constant(Rational::ZERO)),
            Activation::Jump(levels) => {
                let [below, at, above] = levels.map(|level| real(level.into()));
                let (below, at, mut rises) = (below?, at?, Vec::new());
                for (or_zero, rise) in [(true, &at - &below), (false, above? - at)] {
                    if !rise.is_zero() {
                        rises.push((self.is_positive(&z, or_zero)?, rise));
                    }
                }
                Ok(Sum::of_bits(below, rises).into())
            }
            _ => {
                let result = z.sum()?.as_root().and_then(|root| of_constant(function, root));
                result.map(Value::from).ok_or(Obstacle::Uncovered(function.name()))
            }
        }
    }
}

/// `None` outside the function's domain, or if the result is no multiple of a root.
fn of_constant(function: Activation, (radicand, factor): (Rational, Rational)) -> Option<Sum> {
    match function {
        Activation::Reciprocal | Activation::Power(-1.0) => (!factor.is_zero())
            .then(|| Sum::root(radicand.clone(), Rational::ONE / (factor * radicand))),
        _ if !radicand.is_one() => None,
        Activation::Sqrt | Activation::Power(0.5) => {
            (factor >= Rational::ZERO).then(|| Sum::root(factor, Rational::ONE))
        }
        Activation::Power(-0.5) => {
            (factor > Rational::ZERO).then(|| Sum::root(factor.clone(), Rational::ONE / factor))
        }
        _ => function.exact(&factor).map(Sum::constant),
    }
}

impl Arithmetic for Symbols<'_, '_> {
    type Value = Derived<Value>;

    fn constant(&self, value: f64) -> Self::Value {
        real(value).map(constant)
    }

    fn binary(&self, op: Binary, a: &Self::Value, b: &Self::Value, _: ElementType) -> Self::Value {
        self.0.borrow().afford()?;
        let (a, b) = (a.clone()?, b.clone()?);
        match op {
            Binary::Add => a.plus(&b),
            Binary::Sub => a.plus(&b.times(&constant(Rational::NEG_ONE))?),
            Binary::Mul => a.times(&b),
            Binary::Div => a.times(&self.apply(Activation::Reciprocal, b)?),
            Binary::Max => self.maximum(a, b),
        }
    }

    fn dot(
        &self,
        pairs: impl Iterator<Item = (Self::Value, Self::Value)>,
        _: ElementType,
    ) -> Self::Value {
        self.0.borrow().afford()?;
        let mut total = Sum::default();
        for (a, b) in pairs {
            total.add_product(a?.sum()?, b?.sum()?)?;
        }
        Ok(total.into())
    }

    fn activation(&mut self, function: Activation, z: &Self::Value, _: Variable) -> Self::Value {
        self.apply(function, z.clone()?)
    }

    fn softmax(&self, row: &[Self::Value], _: bool, _: ElementType) -> Vec<Self::Value> {
        vec![Err(Obstacle::Uncovered("a Softmax within the network")); row.len()]
    }

    fn arg_max(&self, _: &[Self::Value], _: &[i64], _: bool) -> Self::Value {
        Err(Obstacle::Uncovered("an ArgMax within the network"))
    }
}
