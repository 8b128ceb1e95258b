//! What can be settled about tensors that depend on no input.

use super::GraphBuilder;
use crate::eval::{Arithmetic, Enclosure, Exact, Native};
use crate::{Activation, Binary, Interval, NodeId, Values, exact};

impl GraphBuilder {
    /// Whether `argument` depends on no input and is not provably in the domain of `function`.
    pub(super) fn constant_may_leave_domain(&self, function: Activation, argument: NodeId) -> bool {
        if function.is_total() || self.node(argument).varies {
            return false;
        }
        let ranges = self.graph.evaluate(&mut Enclosure, &[], &[argument]);
        if ranges.tensor(argument).iter().all(|&range| function.in_domain(range)) {
            return false;
        }
        if !self.graph.is_exact_affordable(argument) {
            return true;
        }
        // Every domain is told by the sign alone.
        let values = self.graph.evaluate(&mut Exact, &[], &[argument]);
        let mut signs = values.tensor(argument).iter().map(|value| exact::nearest(&value.signum()));
        !signs.all(|sign| function.in_domain(Interval::point(sign)))
    }
}

/// The result on a constant, unless rounding or overflow would change it.
pub(super) fn fold_activation(function: Activation, arguments: &Values) -> Option<Values> {
    let element_type = arguments.element_type();
    let never_rounds = function == Activation::Relu || function.is_step();
    let results = arguments.iter().map(|z| {
        let rounded = element_type.round(function.value(z));
        let is_exact =
            never_rounds || exact::from_float(rounded)? == function.exact(&Exact.constant(z))?;
        is_exact.then_some(rounded)
    });
    Some(Values::from_floats(element_type, results.collect::<Option<Vec<_>>>()?.into_iter()))
}

/// The result on two constants, unless rounding or overflow would change it.
pub(super) fn fold_binary(op: Binary, left: &Values, right: &Values) -> Option<Values> {
    if let (Values::Int(left), Values::Int(right)) = (left, right) {
        let results = left.iter().zip(right).map(|(&a, &b)| match op {
            Binary::Add => a.checked_add(b),
            Binary::Sub => a.checked_sub(b),
            Binary::Mul => a.checked_mul(b),
            Binary::Div => a.checked_div(b),
            Binary::Max => Some(a.max(b)),
        });
        return results.collect::<Option<_>>().map(Values::Int);
    }
    let element_type = left.element_type();
    let results = left.iter().zip(right.iter()).map(|(a, b)| {
        let rounded = Native::Documented.binary(op, &a, &b, element_type);
        if op == Binary::Max {
            return Some(rounded);
        }
        let real = Exact.binary(op, &Exact.constant(a), &Exact.constant(b), element_type);
        (exact::from_float(rounded) == Some(real)).then_some(rounded)
    });
    Some(Values::from_floats(element_type, results.collect::<Option<Vec<_>>>()?.into_iter()))
}
