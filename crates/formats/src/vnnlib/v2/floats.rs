//! Reads a comparison in its declared type: numbers are rounded to it, and so is every operation.

use nnprove_core::eval::{Arithmetic, Exact};
use nnprove_core::{Atom, Binary, ElementType, Rational, Relation, exact};

use super::Parsed;
use super::declarations::Sort;
use super::parser::{Comparison, Term};
use super::steps::{Operand, Step, Steps, Value};
use crate::vnnlib::Fault;
use crate::vnnlib::term::Term as Linear;

pub(super) fn atom(comparison: &Comparison, steps: &mut Steps) -> Parsed<Atom<u32>> {
    let Comparison { sides, relation, sort, offset } = comparison;
    let float = if let Sort::Onnx(of) = sort { of.float() } else { None };
    let Some(of) = float else {
        if *sort != Sort::Real && sides.iter().any(computes) {
            let cause = format!("arithmetic in {sort}, which may wrap around, is unsupported");
            let remedy = "compare with a plain number, or read the query with `--arithmetic real`";
            return Err(Fault::new(*offset, cause, remedy));
        }
        return super::exact::atom(comparison, steps);
    };
    let [left, right] = sides.each_ref().map(|side| value(side, of, steps));
    let (left, right) = left.zip(right).ok_or_else(|| {
        let remedy = format!("keep numbers within {:e}", of.largest());
        Fault::new(*offset, format!("a number here is too large for {of}"), remedy)
    })?;
    let unrounded = match (left, right) {
        (computed, Value::Number(limit)) => unrounded(computed, limit, *relation, steps),
        (Value::Number(limit), computed) => {
            unrounded(computed.negated_if(true), -limit, *relation, steps)
        }
        _ => None,
    };
    Ok(unrounded.unwrap_or_else(|| linear(left).compared_with(linear(right), *relation)))
}

fn computes(term: &Term) -> bool {
    match term {
        Term::Number(_) | Term::Scalar(_) => false,
        Term::Negated(operand) => !matches!(**operand, Term::Number(_)),
        Term::Chain(..) => true,
    }
}

/// `None` if a number overflows.
fn value(term: &Term, of: ElementType, steps: &mut Steps) -> Option<Value> {
    let finite = |own: Value| match own {
        Value::Number(number) if !number.is_finite() => None,
        _ => Some(own),
    };
    let (op, operands) = match term {
        Term::Number(number) => return finite(Value::Number(of.round_exact(number))),
        Term::Scalar(scalar) => return Some(Value::of(*scalar)),
        Term::Negated(operand) => return Some(value(operand, of, steps)?.negated_if(true)),
        Term::Chain(op, operands) => (*op, operands),
    };
    operands[1..].iter().try_fold(value(&operands[0], of, steps)?, |left, right| {
        let right = value(right, of, steps)?;
        finite(match op {
            Binary::Mul => steps.times(left, right, of),
            _ => steps.plus(left, right.negated_if(op == Binary::Sub), of),
        })
    })
}

pub(super) fn linear(value: Value) -> Linear {
    match value {
        Value::Number(number) => Linear::number(Exact.constant(number)),
        Value::Slot { slot, is_negated: false } => Linear::variable(slot),
        Value::Slot { slot, is_negated: true } => Linear::variable(slot).negated(),
    }
}

/// What a step would give without its rounding, unless that is a product of variables.
pub(super) fn before_rounding(Step { op, left, right, .. }: Step) -> Option<Linear> {
    let left = Linear::variable(left);
    Some(match (op, right) {
        (Binary::Mul, Operand::Slot(_)) => return None,
        (Binary::Mul, Operand::Number(factor)) => left.times(&Exact.constant(factor)),
        (_, Operand::Number(summand)) => left.plus(linear(Value::Number(summand))),
        (_, Operand::Slot(slot)) => {
            left.plus(linear(Value::of(slot).negated_if(op == Binary::Sub)))
        }
    })
}

/// An atom that means `computed RELATION limit` and does without the last step.
///
/// Rounding is monotone, so a result is at most a float just if its exact value is below the middle
/// between that float and the next. That keeps `2 * x <= 1` a bound, and `y - z <= 0` linear.
fn unrounded(computed: Value, limit: f64, relation: Relation, steps: &Steps) -> Option<Atom<u32>> {
    let Value::Slot { slot, is_negated } = computed else { return None };
    let step = steps.get(slot)?;
    let (sum, of) = (before_rounding(step)?, step.of);
    let sum = if is_negated { sum.negated() } else { sum };
    // A sum of two floats rounds to zero only if it is zero.
    let (threshold, relation) = if limit == 0.0 && step.op != Binary::Mul {
        (Rational::ZERO, relation)
    } else {
        let last = if relation.is_strict() { of.round_down(limit.next_down()) } else { limit };
        let next = of.round_up(last.next_up());
        let middle = (exact::from_float(last)? + exact::from_float(next)?) / Rational::from(2);
        let holds_there = of.round_exact(&middle) == last;
        (middle, if holds_there { Relation::AtMost } else { Relation::Below })
    };
    let atom = sum.compared_with(Linear::number(threshold), relation);
    Some(at_float(&atom, of).unwrap_or(atom))
}

/// Moves the limit on one variable to the last float that meets it. Otherwise a range that holds
/// no float would count as one for which the nearest float stands in.
fn at_float(atom: &Atom<u32>, of: ElementType) -> Option<Atom<u32>> {
    let mut atom = atom.clone();
    atom.normalise();
    let [(slot, factor)] = &atom.terms[..] else { return None };
    let (sign, size) = (factor.signum(), factor * factor.signum());
    let limit = -&atom.constant / size;
    let mut last = of.round_down(exact::enclose(&limit).0);
    if atom.relation.is_strict() && exact::from_float(last)? == limit {
        last = of.round_down(last.next_down());
    }
    let constant = -exact::from_float(last)?;
    Some(Atom { terms: vec![(*slot, sign)], constant, relation: Relation::AtMost })
}
