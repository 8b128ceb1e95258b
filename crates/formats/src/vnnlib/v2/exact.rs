//! Reads a comparison over the reals: a linear atom, in which each product of variables is a step.

use nnprove_core::{Atom, Binary, ElementType, Rational, Relation, exact};

use super::Parsed;
use super::parser::{Comparison, Term};
use super::steps::{Steps, Value};
use crate::vnnlib::Fault;
use crate::vnnlib::chain::Chain;
use crate::vnnlib::term::Term as Linear;

pub(super) fn atom(comparison: &Comparison, steps: &mut Steps) -> Parsed<Atom<u32>> {
    let [left, right] =
        comparison.sides.each_ref().map(|side| linear(side, comparison.offset, steps));
    Ok(left?.compared_with(right?, comparison.relation))
}

fn linear(term: &Term, offset: usize, steps: &mut Steps) -> Parsed<Linear> {
    let (op, operands) = match term {
        Term::Number(number) => return Ok(Linear::number(number.clone())),
        Term::Scalar(scalar) => return Ok(Linear::variable(*scalar)),
        Term::Negated(operand) => return Ok(linear(operand, offset, steps)?.negated()),
        Term::Chain(op, operands) => (op, operands),
    };
    let operator = match op {
        Binary::Add => "+",
        Binary::Sub => "-",
        _ => "*",
    };
    let too_long = || {
        let cause = "a product of variables here holds a number that is too long or too large";
        Fault::new(offset, cause, "use at most 100 digits")
    };
    let mut chain = Chain::new(linear(&operands[0], offset, steps)?);
    let mut cancelled = Linear::default();
    for right in &operands[1..] {
        let right = linear(right, offset, steps)?;
        if operator != "*" || chain.is_number() || right.as_number().is_some() {
            chain = chain.then((offset, operator), right)?;
            continue;
        }
        let left = chain.finish()?;
        cancelled = cancelled.plus(left.cancelled()).plus(right.cancelled());
        let (a, x) = factor(left, steps).ok_or_else(too_long)?;
        let (b, y) = factor(right, steps).ok_or_else(too_long)?;
        let product = super::floats::linear(steps.times(a, b, ElementType::F64));
        chain = Chain::new(product).then((offset, "*"), Linear::number(x * y))?;
    }
    let result = chain.finish()?.plus(cancelled);
    if result.would_overgrow() { Err(Fault::overgrown(offset)) } else { Ok(result) }
}

/// A value that the graph can compute, and the number that it must be multiplied by to equal `sum`.
///
/// The graph's constants are doubles, and 0.1 is none. So the sum is scaled until its coefficients
/// are binary fractions. Multiplying the product out instead would lose that `(x - y)²` is a square.
fn factor(sum: Linear, steps: &mut Steps) -> Option<(Value, Rational)> {
    let mut sum = sum.compared_with(Linear::default(), Relation::AtMost);
    sum.normalise();
    let Some((_, leading)) = sum.terms.first() else {
        return Some((Value::Number(1.0), sum.constant));
    };
    let numbers = sum.terms.iter().map(|term| &term.1).chain([&sum.constant]);
    let whole = numbers
        .fold(Rational::ONE, |scale, number| (number / leading * &scale).denominator() * scale);
    let size = Some(exact::nearest(&whole)).filter(|size| size.is_finite())?;
    let scale = whole / Rational::from(2).pow(size.log2() as isize) / leading;

    let mut total = Value::Number(0.0);
    for (slot, coefficient) in &sum.terms {
        for part in doubles(coefficient * &scale)? {
            let product = steps.times(Value::of(*slot), Value::Number(part), ElementType::F64);
            total = steps.plus(total, product, ElementType::F64);
        }
    }
    for part in doubles(&sum.constant * &scale)? {
        total = steps.plus(total, Value::Number(part), ElementType::F64);
    }
    Some((total, Rational::ONE / scale))
}

/// Doubles whose sum is exactly this binary fraction, unless it is beyond their range.
fn doubles(mut rest: Rational) -> Option<Vec<f64>> {
    let mut parts = Vec::new();
    while !rest.is_zero() {
        let part = Some(exact::nearest(&rest)).filter(|&part| part != 0.0)?;
        rest -= exact::from_float(part)?;
        parts.push(part);
    }
    Some(parts)
}
