//! Applies a run of operators from the left, in time that is linear in their operands.

use nnprove_core::Rational;

use super::term::Term;
use super::{Fault, Parsed};

/// The offset to blame for a fault, and one of `+`, `-`, `*` and `/`.
type Operator<'a> = (usize, &'a str);

/// A sum or a product, never a mixture.
pub(super) struct Chain {
    result: Term,
    /// The constant factors that are not yet applied. Each would otherwise visit every variable.
    scale: Option<(usize, Term)>,
}

impl Chain {
    pub fn new(first: Term) -> Self {
        Self { result: first, scale: None }
    }

    pub fn is_number(&self) -> bool {
        self.result.as_number().is_some()
    }

    pub fn then(self, operator: Operator, operand: Term) -> Parsed<Self> {
        let is_scaling =
            matches!(operator.1, "*" | "/") && operand.as_number().is_some() && !self.is_number();
        let Self { result, scale } = self;
        if !is_scaling {
            return Ok(Self { result: combine(operator, result, operand)?, scale });
        }
        let earlier = scale.map_or(Term::number(Rational::ONE), |own| own.1);
        Ok(Self { result, scale: Some((operator.0, combine(operator, earlier, operand)?)) })
    }

    pub fn finish(self) -> Parsed<Term> {
        match self.scale {
            Some((offset, scale)) => combine((offset, "*"), self.result, scale),
            None => Ok(self.result),
        }
    }
}

pub(super) fn combine((offset, operator): Operator, left: Term, right: Term) -> Parsed<Term> {
    let refuse = |cause| {
        Err(Fault::new(offset, cause, "multiply and divide only by constants other than zero"))
    };
    let result = match (operator, left.as_number().cloned(), right.as_number()) {
        ("+", ..) => left.plus(right),
        ("-", ..) => left.plus(right.negated()),
        ("*", _, Some(factor)) => left.times(factor),
        ("*", Some(factor), _) => right.times(&factor),
        ("/", _, Some(divisor)) if divisor.is_zero() => return refuse("this term divides by zero"),
        ("/", _, Some(divisor)) => left.times(&(Rational::ONE / divisor)),
        _ => return refuse("this term is not linear"),
    };
    match result.is_overgrown(matches!(operator, "+" | "-")) {
        true => Err(Fault::overgrown(offset)),
        false => Ok(result),
    }
}
