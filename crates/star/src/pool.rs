//! Maxima that wait for what reads them, so that a pooling window and its step are one neuron.

use std::cell::OnceCell;
use std::rc::Rc;

use nnprove_core::{Activation, Interval};

use crate::pass::Builder;
use crate::{Form, Lost};

/// One element of a tensor.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Plain(Form),
    Pool(Rc<Pool>),
}

/// The largest of some forms, or its negation.
#[derive(Debug)]
pub(crate) struct Pool {
    is_negated: bool,
    parts: Vec<Form>,
    /// Made for the first reader that needs one form, and shared with all others.
    plain: OnceCell<Form>,
}

impl Value {
    fn pool(is_negated: bool, parts: Vec<Form>) -> Self {
        Self::Pool(Rc::new(Pool { is_negated, parts, plain: OnceCell::new() }))
    }

    pub fn forms(&self) -> &[Form] {
        match self {
            Self::Plain(form) => std::slice::from_ref(form),
            Self::Pool(pool) => &pool.parts,
        }
    }
}

impl Builder<'_> {
    /// The value as one form, which costs a pool its variable.
    pub fn plain(&mut self, value: Value) -> Result<Form, Lost> {
        let pool = match value {
            Value::Plain(form) => return Ok(form),
            Value::Pool(pool) => pool,
        };
        if let Some(form) = pool.plain.get() {
            return Ok(form.clone());
        }
        let largest = self.largest(&pool.parts)?;
        Ok(pool
            .plain
            .get_or_init(|| if pool.is_negated { largest.negated() } else { largest })
            .clone())
    }

    /// Forms whose largest is the value.
    fn parts(&mut self, value: Value) -> Result<Vec<Form>, Lost> {
        match value {
            Value::Pool(pool) if !pool.is_negated => Ok(pool.parts.clone()),
            other => Ok(vec![self.plain(other)?]),
        }
    }

    pub fn max(&mut self, left: Value, right: Value) -> Result<Value, Lost> {
        let mut parts = self.parts(left)?;
        for part in self.parts(right)? {
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        Ok(Value::pool(false, parts))
    }

    /// `other + relu(own - other)`, which is how a proof names a maximum.
    pub fn max_of_two(&mut self, own: Value, other: Value) -> Result<Value, Lost> {
        let (own, other) = (self.plain(own)?, self.plain(other)?);
        let excess = self.sum.add(1.0, &own).add(-1.0, &other).finish(&self.star.bounds);
        let excess = self.apply(Activation::Relu, vec![excess])?;
        Ok(Value::Plain(self.sum.add(1.0, &excess).add(1.0, &other).finish(&self.star.bounds)))
    }

    /// `factor * value + shift`.
    pub fn rescale(
        &mut self,
        value: Value,
        factor: Interval,
        shift: Interval,
    ) -> Result<Value, Lost> {
        let map = |builder: &mut Self, factor, form: &Form, shift| match factor {
            Interval { lower: 1.0, upper: 1.0 } => form.shifted(shift),
            _ => builder.sum.add_about(factor, form).shift(shift).finish(&builder.star.bounds),
        };
        let turns = factor.upper < 0.0;
        Ok(match value {
            Value::Pool(pool) if (turns || factor.lower > 0.0) && pool.plain.get().is_none() => {
                let is_negated = pool.is_negated != turns;
                let size = if turns { -factor } else { factor };
                let shift = if is_negated { -shift } else { shift };
                Value::pool(
                    is_negated,
                    pool.parts.iter().map(|p| map(self, size, p, shift)).collect(),
                )
            }
            other => {
                let form = self.plain(other)?;
                Value::Plain(map(self, factor, &form, shift))
            }
        })
    }

    pub fn activate(&mut self, function: Activation, value: Value) -> Result<Form, Lost> {
        match (function, value) {
            (Activation::Relu, value) => {
                let parts = self.parts(value)?;
                self.apply(function, parts)
            }
            // Mirrored or negated as need be, a monotone step rises with the largest part.
            (Activation::Jump([a, b, c]), Value::Pool(pool))
                if [a, b, c].is_sorted() || [c, b, a].is_sorted() =>
            {
                let levels = if pool.is_negated { [c, b, a] } else { [a, b, c] };
                let parts = pool.parts.clone();
                match levels.is_sorted() {
                    true => self.apply(Activation::Jump(levels), parts),
                    false => Ok(self.apply(Activation::Jump(levels.map(|y| -y)), parts)?.negated()),
                }
            }
            (_, value) => {
                let argument = self.plain(value)?;
                self.apply(function, vec![argument])
            }
        }
    }

    /// The largest part, as a floor that it cannot fall below plus a Relu of what exceeds that.
    fn largest(&mut self, parts: &[Form]) -> Result<Form, Lost> {
        let range = |form: &Form| form.range(&self.star.bounds);
        let leader = parts.iter().max_by(|a, b| range(a).lower.total_cmp(&range(b).lower));
        let leader = leader.expect("a pool has parts");
        let mut floor = Interval::point(range(leader).lower);
        if parts.iter().all(|part| part == leader || range(part).upper <= floor.lower) {
            return Ok(leader.clone());
        }
        if !floor.is_bounded() {
            return Err(Lost::Overflow);
        }
        let (constants, others): (Vec<_>, Vec<_>) =
            parts.iter().partition(|p| p.terms().is_empty());
        floor.upper = constants.iter().map(|part| part.offset.upper).fold(floor.upper, f64::max);
        if others.is_empty() {
            return Ok(Form::constant(floor));
        }
        let excesses = others.iter().map(|part| part.shifted(-floor)).collect();
        Ok(self.apply(Activation::Relu, excesses)?.shifted(floor))
    }
}
