//! What happens to a point's values if a step near its threshold falls the other way.
//!
//! Each step is held at the value that the documented floats give it, and another order of
//! summation and the reals then sample the rounding error of its argument. A step whose argument
//! shows no error stays put, even on its threshold.

use crate::eval::{Arithmetic, Enclosure, Evaluation, Native, Operand, Product};
use crate::{Activation, Binary, ElementType, Graph, Interval, NodeId, Op, Variable};

/// Encloses `targets` with every step held, and again with each argument moved by up to `multiple`
/// times its error. `None` if that moves no step.
pub(crate) fn shake(
    graph: &Graph,
    inputs: &[f64],
    targets: &[NodeId],
    multiple: f64,
) -> Option<[Evaluation<Interval>; 2]> {
    graph.nodes().iter().find(|n| n.varies && matches!(n.op, Op::Activation(f) if f.is_step()))?;
    let mut steps: Vec<(Activation, f64)> = Vec::new();
    let record = |_, function: Activation, z: &f64| {
        steps.push((function, *z));
        function.value(*z)
    };
    graph.evaluate(&mut Steps(Native::Documented, 0, record), inputs, targets);
    let mut errors = Vec::new();
    let compare = |step: usize, function: Activation, z: &f64| {
        errors.push((z - steps[step].1).abs());
        function.value(steps[step].1)
    };
    graph.evaluate(&mut Steps(Native::Reversed, 0, compare), inputs, targets);

    let points: Vec<_> = inputs.iter().map(|&x| Interval::point(x)).collect();
    let mut reals = Vec::new();
    let compare = |step: usize, function: Activation, z: &Interval| {
        let float = steps[step].1;
        errors[step] = errors[step].max(z.lower - float).max(float - z.upper);
        reals.push(*z);
        Interval::point(function.value(float))
    };
    let held = graph.evaluate(&mut Steps(Enclosure, 0, compare), &points, targets);
    let reach = |step: usize, function: Activation, z: Interval| {
        let error = multiple * errors[step];
        function.interval(z.hull(Interval::point(steps[step].1)) + Interval::new(-error, error))
    };
    let mut all = steps.iter().enumerate();
    all.find(|&(step, &(function, z))| reach(step, function, Interval::point(z)).width() != 0.0)?;
    // The width of an enclosure that nothing has moved is our own rounding, not the model's.
    let loosen = |step: usize, function, z: &Interval| {
        reach(step, function, if *z == reals[step] { Interval::point(steps[step].1) } else { *z })
    };
    Some([held, graph.evaluate(&mut Steps(Enclosure, 0, loosen), &points, targets)])
}

/// An arithmetic, a count of the steps so far, and what replaces each of them.
struct Steps<A, F>(A, usize, F);

impl<A: Arithmetic, F: FnMut(usize, Activation, &A::Value) -> A::Value> Arithmetic for Steps<A, F> {
    type Value = A::Value;

    fn activation(&mut self, function: Activation, z: &A::Value, result: Variable) -> A::Value {
        if !function.is_step() {
            return self.0.activation(function, z, result);
        }
        self.1 += 1;
        (self.2)(self.1 - 1, function, z)
    }

    fn constant(&self, value: f64) -> A::Value {
        self.0.constant(value)
    }

    fn binary(&self, op: Binary, a: &A::Value, b: &A::Value, of: ElementType) -> A::Value {
        self.0.binary(op, a, b, of)
    }

    fn dot(
        &self,
        pairs: impl DoubleEndedIterator<Item = (A::Value, A::Value)>,
        of: ElementType,
    ) -> A::Value {
        self.0.dot(pairs, of)
    }

    fn round(&self, value: A::Value, of: ElementType) -> A::Value {
        self.0.round(value, of)
    }

    fn in_domain(&self, function: Activation, z: &A::Value) -> bool {
        self.0.in_domain(function, z)
    }

    fn product(
        &self,
        product: Product,
        left: Operand<A::Value>,
        right: Operand<A::Value>,
        of: ElementType,
    ) -> Vec<A::Value> {
        self.0.product(product, left, right, of)
    }

    fn softmax(&self, row: &[A::Value], log: bool, of: ElementType) -> Vec<A::Value> {
        self.0.softmax(row, log, of)
    }

    fn arg_max(&self, row: &[A::Value], labels: &[i64], last_wins: bool) -> A::Value {
        self.0.arg_max(row, labels, last_wins)
    }
}
