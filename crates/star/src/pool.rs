//! Maxima that wait for what reads them, so that a pooling window and its step are one neuron.

use nnprove_core::{Activation, Interval};

use crate::pass::Builder;
use crate::{Form, Lost};

/// One element of a tensor.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Plain(Form),
    /// `sign` times the largest part.
    Pool {
        sign: f64,
        parts: Vec<Form>,
    },
}

impl Value {
    pub fn forms(&self) -> &[Form] {
        match self {
            Self::Plain(form) => std::slice::from_ref(form),
            Self::Pool { parts, .. } => parts,
        }
    }
}

impl Builder<'_> {
    /// The value as one form, which costs a pool its variable.
    pub fn plain(&mut self, value: Value) -> Result<Form, Lost> {
        match value {
            Value::Plain(form) => Ok(form),
            Value::Pool { sign: 1.0, parts } => self.largest(parts),
            Value::Pool { parts, .. } => Ok(self.largest(parts)?.negated()),
        }
    }

    /// Forms whose largest is the value.
    fn parts(&mut self, value: Value) -> Result<Vec<Form>, Lost> {
        match value {
            Value::Pool { sign: 1.0, parts } => Ok(parts),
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
        Ok(Value::Pool { sign: 1.0, parts })
    }

    /// `factor * value + shift`.
    pub fn rescale(
        &mut self,
        value: Value,
        factor: Interval,
        shift: Interval,
    ) -> Result<Value, Lost> {
        let (turn, size) = if factor.upper < 0.0 { (-1.0, -factor) } else { (1.0, factor) };
        let map = |builder: &mut Self, factor, form: &Form, shift| match factor {
            Interval { lower: 1.0, upper: 1.0 } => form.shifted(shift),
            _ => builder.sum.add_about(factor, form).shift(shift).finish(&builder.star.bounds),
        };
        Ok(match value {
            Value::Pool { sign, parts } if size.lower > 0.0 => {
                let shift = if sign * turn > 0.0 { shift } else { -shift };
                let parts = parts.iter().map(|part| map(self, size, part, shift)).collect();
                Value::Pool { sign: sign * turn, parts }
            }
            other => {
                let form = self.plain(other)?;
                Value::Plain(map(self, factor, &form, shift))
            }
        })
    }

    pub fn activate(&mut self, function: Activation, value: Value) -> Result<Form, Lost> {
        match (function, value) {
            (Activation::Relu, Value::Pool { sign: 1.0, parts }) => self.apply(function, parts),
            // Mirrored or negated as need be, a monotone step rises with the largest part.
            (Activation::Jump([a, b, c]), Value::Pool { sign, parts })
                if [a, b, c].is_sorted() || [c, b, a].is_sorted() =>
            {
                let levels = if sign > 0.0 { [a, b, c] } else { [c, b, a] };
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
    fn largest(&mut self, parts: Vec<Form>) -> Result<Form, Lost> {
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
