//! Element-wise steps that many lowerings share. Each is exact over the reals.

use nnprove_core::{Activation, Binary, ElementType, NodeId, Values};

use super::node::{Lowered, Lowering};

impl Lowering<'_> {
    pub fn element_type(&self, x: NodeId) -> ElementType {
        self.graph.node(x).element_type
    }

    /// `value` must be a float32, as attributes are.
    pub fn scalar(&mut self, value: f64, like: NodeId) -> Lowered {
        if self.element_type(like).round(value) != value || !value.is_finite() {
            return Err(format!("{value} is no finite {} value", self.element_type(like)).into());
        }
        Ok(self.graph.scalar(value, like)?)
    }

    pub fn filled(&mut self, shape: &[usize], value: f64, like: NodeId) -> Lowered {
        let scalar = self.scalar(value, like)?;
        Ok(self.graph.broadcast_to(scalar, shape)?)
    }

    /// A constant of the type of `like`, which must hold the numbers exactly.
    pub fn whole_numbers(
        &mut self,
        shape: Vec<usize>,
        numbers: Vec<usize>,
        like: NodeId,
    ) -> Lowered {
        let of = self.element_type(like);
        if let Some(number) = numbers.iter().find(|&&n| of.round(n as f64) != n as f64) {
            return Err(format!("the count {number} is no {of} value").into());
        }
        let values = Values::from_floats(of, numbers.into_iter().map(|number| number as f64));
        Ok(self.graph.constant(shape, values)?)
    }

    pub fn add(&mut self, a: NodeId, b: NodeId) -> Lowered {
        Ok(self.graph.binary(Binary::Add, a, b)?)
    }

    pub fn sub(&mut self, a: NodeId, b: NodeId) -> Lowered {
        Ok(self.graph.binary(Binary::Sub, a, b)?)
    }

    pub fn mul(&mut self, a: NodeId, b: NodeId) -> Lowered {
        Ok(self.graph.binary(Binary::Mul, a, b)?)
    }

    pub fn div(&mut self, a: NodeId, b: NodeId) -> Lowered {
        Ok(self.graph.binary(Binary::Div, a, b)?)
    }

    pub fn apply(&mut self, function: Activation, x: NodeId) -> Lowered {
        Ok(self.graph.activation(function, x)?)
    }

    pub fn add_optional(&mut self, x: NodeId, term: Option<NodeId>) -> Lowered {
        term.map_or(Ok(x), |term| self.add(x, term))
    }

    pub fn shift(&mut self, x: NodeId, term: f64) -> Lowered {
        if term == 0.0 {
            return Ok(x);
        }
        let term = self.scalar(term, x)?;
        self.add(x, term)
    }

    pub fn scale(&mut self, x: NodeId, factor: f64) -> Lowered {
        if factor == 1.0 {
            return Ok(x);
        }
        let factor = self.scalar(factor, x)?;
        self.mul(x, factor)
    }

    /// A division, since the reciprocal would be rounded.
    pub fn div_count(&mut self, x: NodeId, count: usize) -> Lowered {
        if count == 1 {
            return Ok(x);
        }
        let count = self.whole_numbers(Vec::new(), vec![count], x)?;
        self.div(x, count)
    }

    pub fn neg(&mut self, x: NodeId) -> Lowered {
        self.scale(x, -1.0)
    }

    /// `1 - x`, which also negates a truth value.
    pub fn complement(&mut self, x: NodeId) -> Lowered {
        let one = self.scalar(1.0, x)?;
        self.sub(one, x)
    }

    pub fn square(&mut self, x: NodeId) -> Lowered {
        if self.graph.node(x).varies { self.power(x, 2.0) } else { self.mul(x, x) }
    }

    pub fn power(&mut self, x: NodeId, exponent: f64) -> Lowered {
        match exponent {
            0.0 => self.filled(&self.graph.shape(x), 1.0, x),
            1.0 => Ok(x),
            0.5 => self.apply(Activation::Sqrt, x),
            -1.0 => self.apply(Activation::Reciprocal, x),
            _ => self.apply(Activation::Power(exponent), x),
        }
    }

    pub fn max(&mut self, a: NodeId, b: NodeId) -> Lowered {
        let is_zero = |x| self.graph.values(x).is_some_and(|values| values.count_non_zero() == 0);
        let rectified = [(a, b), (b, a)].into_iter().position(|(x, limit)| {
            self.graph.node(x).varies
                && is_zero(limit)
                && self.element_type(x) == self.element_type(limit)
        });
        let operands = self.broadcast([a, b])?;
        match rectified {
            Some(side) => self.apply(Activation::Relu, operands[side]),
            None => Ok(self.graph.binary(Binary::Max, operands[0], operands[1])?),
        }
    }

    pub fn min(&mut self, a: NodeId, b: NodeId) -> Lowered {
        if self.element_type(a) == ElementType::Int {
            return self.fold_integers(a, b, |a, b| Some(a.min(b)));
        }
        let (a, b) = (self.neg(a)?, self.neg(b)?);
        let largest = self.max(a, b)?;
        self.neg(largest)
    }

    pub fn clamp(&mut self, x: NodeId, low: f64, high: f64) -> Lowered {
        let (low, high) = (self.scalar(low, x)?, self.scalar(high, x)?);
        let raised = self.max(x, low)?;
        self.min(raised, high)
    }

    /// `max(x, 0)` and `min(x, 0)`, through one Relu. Neither is rounded in floats.
    pub fn parts(&mut self, x: NodeId) -> Lowered<[NodeId; 2]> {
        let zero = self.scalar(0.0, x)?;
        let positive = self.max(x, zero)?;
        Ok([positive, self.sub(x, positive)?])
    }

    pub fn abs(&mut self, x: NodeId) -> Lowered {
        let [positive, negative] = self.parts(x)?;
        self.sub(positive, negative)
    }

    /// Constants fold, since shapes are computed this way.
    pub fn floor(&mut self, x: NodeId) -> Lowered {
        match self.graph.values(x) {
            Some(values) if values.element_type() != ElementType::Int => {
                let floors =
                    Values::from_floats(values.element_type(), values.iter().map(f64::floor));
                Ok(self.graph.constant(self.graph.shape(x), floors)?)
            }
            _ => self.apply(Activation::Floor, x),
        }
    }

    pub fn ceil(&mut self, x: NodeId) -> Lowered {
        let negated = self.neg(x)?;
        let floor = self.floor(negated)?;
        self.neg(floor)
    }

    /// Rounds towards zero. On either side of it one half is exactly zero, with no cancellation
    /// whose rounding error could put a floor in doubt.
    pub fn truncate(&mut self, x: NodeId) -> Lowered {
        let (zero, negated) = (self.scalar(0.0, x)?, self.neg(x)?);
        let (above, below) = (self.max(x, zero)?, self.max(negated, zero)?);
        let (above, below) = (self.floor(above)?, self.floor(below)?);
        self.sub(above, below)
    }

    /// Combines two constants of integers. `combine` returns `None` where it has no result.
    pub fn fold_integers(
        &mut self,
        a: NodeId,
        b: NodeId,
        combine: impl Fn(i64, i64) -> Option<i64>,
    ) -> Lowered {
        let operands = self.broadcast([a, b])?;
        let values = operands.map(|x| self.graph.values(x).map(AsRef::as_ref));
        let [Some(Values::Int(a)), Some(Values::Int(b))] = values else {
            return Err("it mixes integers with other operands".into());
        };
        let results: Option<_> = a.iter().zip(b).map(|(&a, &b)| combine(a, b)).collect();
        let results = results.ok_or("the integer result overflows or is undefined")?;
        Ok(self.graph.constant(self.graph.shape(operands[0]), Values::Int(results))?)
    }
}
