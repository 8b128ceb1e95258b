//! Turns a network on binary inputs into a [`Classifier`], with no rounding at all.
//!
//! The graph is evaluated on exact sums of bits. It may hold linear maps, batch norms, steps such as
//! Sign, and maxima that come before a step or take few values. Each step and each comparison of two
//! scores becomes an integer gate that agrees with real arithmetic on every input, ties included.

mod compare;
mod sum;
mod surd;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use nnprove_core::eval::Arithmetic;
use nnprove_core::{
    Activation, Binary, Budget, ElementType, Graph, Node, NodeId, Op, Rational, Stop, Variable,
    exact,
};

use self::sum::{Sum, Total};
use crate::wiring::{TRUE, Wiring};
use crate::{Classifier, Literal};

/// A maximum that is summed may take this many values.
const MOST_LEVELS: usize = 8;

/// About what one weight of a gate takes while the circuit is built.
const EDGE_BYTES: usize = 64;

/// Why a network has no circuit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// This node is the first whose result is neither linear in bits nor made of few values.
    NotBinary(NodeId),
    /// This node compares a sum that mixes too many irrational scales.
    Irrational(NodeId),
    /// The budget ran out.
    Stopped(Stop),
}

#[derive(Clone)]
enum Value {
    Float(f64),
    Sum(Rc<Sum>),
    Extreme(Rc<Extreme>),
}

struct Extreme {
    is_max: bool,
    of: [Value; 2],
    source: NodeId,
    /// The same value as a sum of bits, once that was needed.
    levelled: OnceCell<Rc<Sum>>,
}

/// After an obstacle, its results mean nothing.
struct Symbols<'a> {
    graph: &'a Graph,
    budget: &'a Budget,
    wiring: RefCell<Wiring>,
    node: Cell<NodeId>,
    obstacle: OnceCell<Obstacle>,
}

impl Classifier {
    /// The circuit for the elements of `scores`, where each input is one of two `values`, the lower first.
    pub fn derive(
        graph: &Graph,
        scores: NodeId,
        values: [f64; 2],
        budget: &Budget,
    ) -> Result<Self, Obstacle> {
        let (scores, wiring) = (behind_monotone(graph, scores), Wiring::new(graph.input_count()));
        let [low, high] = values.map(real);
        let input = |input| {
            Sum::bit(wiring.input(input))
                .times(&Rational::ONE, &(&high - &low))
                .plus(&Sum::constant(low.clone()))
        };
        let inputs: Vec<_> =
            (0..graph.input_count()).filter_map(|i| Total::of(&input(i)?)).map(Value::of).collect();
        let mut symbols = Symbols {
            graph,
            budget,
            wiring: wiring.into(),
            node: scores.into(),
            obstacle: OnceCell::new(),
        };
        let evaluation = graph.evaluate(&mut symbols, &inputs, &[scores]);
        let mut classifier = symbols
            .obstacle
            .get()
            .is_none()
            .then(|| symbols.rank(evaluation.tensor(scores)))
            .flatten();
        match (symbols.obstacle.get(), classifier.take()) {
            (None, Some(Classifier { mut classes, mut reaches, mut tie, .. })) => {
                let outputs =
                    classes.iter_mut().chain(reaches.iter_mut().flatten()).chain([&mut tie]);
                let logic = symbols.wiring.into_inner().finish(outputs);
                Ok(Self { logic, classes, reaches, tie })
            }
            (obstacle, _) => Err(obstacle.copied().unwrap_or(Obstacle::NotBinary(scores))),
        }
    }
}

/// The earliest tensor whose elements are in the same order.
fn behind_monotone(graph: &Graph, scores: NodeId) -> NodeId {
    let node = graph.node(scores);
    match node.op {
        Op::Reshape | Op::Activation(Activation::Sigmoid | Activation::Tanh) => {
            behind_monotone(graph, node.operands[0])
        }
        Op::Softmax { .. } if node.row_length() == node.size() => {
            behind_monotone(graph, node.operands[0])
        }
        _ => scores,
    }
}

fn real(value: f64) -> Rational {
    exact::from_float(value).expect("constants are finite")
}

impl Value {
    fn of(sum: Sum) -> Self {
        Self::Sum(Rc::new(sum))
    }

    fn as_root(&self) -> Option<(Rational, Rational)> {
        match self {
            Self::Float(value) => Some((Rational::ONE, real(*value))),
            Self::Sum(sum) if sum.is_constant() => sum.as_root(),
            _ => None,
        }
    }

    /// The rational values that it may take, if they are few.
    fn levels(&self, levels: &mut Vec<Rational>) -> Option<()> {
        match self {
            Self::Float(value) => levels.push(real(*value)),
            Self::Extreme(extreme) => extreme.of.iter().try_for_each(|part| part.levels(levels))?,
            Self::Sum(sum) => {
                let mut own = vec![Rational::ZERO];
                for part in Total::of(sum)?.0 {
                    let root = surd::root_ratio(&part.radicand, &Rational::ONE)?;
                    for (variable, weight) in part.terms.iter() {
                        let moved: Vec<_> =
                            own.iter().map(|level| level + weight * &root).collect();
                        own = if *variable == 0 { moved } else { [own, moved].concat() };
                        (own.len() <= MOST_LEVELS).then_some(())?;
                    }
                }
                levels.extend(own);
            }
        }
        levels.sort();
        levels.dedup();
        (levels.len() <= MOST_LEVELS).then_some(())
    }
}

impl Symbols<'_> {
    /// Passes on a result. Without one, it notes the obstacle unless there is an earlier one.
    fn or_note<T>(&self, result: Option<T>, obstacle: Obstacle) -> Option<T> {
        if result.is_none() {
            self.obstacle.get_or_init(|| obstacle);
        }
        result
    }

    fn or_not_binary(&self, result: Option<Value>) -> Value {
        self.or_note(result, Obstacle::NotBinary(self.node.get())).unwrap_or(Value::Float(0.0))
    }

    fn goes_on(&self) -> Option<()> {
        let fits = self.wiring.borrow().edges <= self.budget.memory / EDGE_BYTES;
        if let Err(stop) = self.budget.check().and(if fits { Ok(()) } else { Err(Stop::Memory) }) {
            self.obstacle.get_or_init(|| Obstacle::Stopped(stop));
        }
        self.obstacle.get().is_none().then_some(())
    }

    fn as_sum(&self, value: &Value) -> Option<Rc<Sum>> {
        let extreme = match value {
            Value::Float(value) => return Some(Rc::new(Sum::constant(real(*value)))),
            Value::Sum(sum) => return Some(sum.clone()),
            Value::Extreme(extreme) => extreme,
        };
        if extreme.levelled.get().is_none() {
            let (mut levels, mut total) = (Vec::new(), Total::default());
            self.or_note(value.levels(&mut levels), Obstacle::NotBinary(extreme.source))?;
            total.add(&Sum::bit(TRUE), &levels[0])?;
            for pair in levels.windows(2) {
                let excess = self.shifted(value, &Sum::constant(-&pair[1]))?;
                total.add(&Sum::bit(self.is_positive(&excess, true)?), &(&pair[1] - &pair[0]))?;
            }
            extreme.levelled.get_or_init(|| Rc::new(total.finish()));
        }
        extreme.levelled.get().cloned()
    }

    /// Applies an increasing or a decreasing map to each sum under the maxima.
    fn mapped(
        &self,
        value: &Value,
        increases: bool,
        map: &impl Fn(&Sum) -> Option<Sum>,
    ) -> Option<Value> {
        let Value::Extreme(extreme) = value else {
            return Some(Value::of(map(&*self.as_sum(value)?)?));
        };
        let [a, b] = extreme.of.each_ref().map(|part| self.mapped(part, increases, map));
        let (is_max, levelled) = (extreme.is_max == increases, OnceCell::new());
        Some(Value::Extreme(Rc::new(Extreme {
            is_max,
            of: [a?, b?],
            source: extreme.source,
            levelled,
        })))
    }

    fn shifted(&self, value: &Value, shift: &Sum) -> Option<Value> {
        self.mapped(value, true, &|sum| {
            self.or_note(sum.plus(shift), Obstacle::Irrational(self.node.get()))
        })
    }

    fn scaled(&self, value: &Value, (radicand, factor): (Rational, Rational)) -> Option<Value> {
        self.mapped(value, factor >= Rational::ZERO, &|sum| Some(sum.times(&radicand, &factor)))
    }

    fn add(&self, a: &Value, b: &Value) -> Option<Value> {
        match (a, b) {
            (Value::Extreme(_), Value::Extreme(_)) => self.shifted(a, &*self.as_sum(b)?),
            (_, Value::Extreme(_)) => self.shifted(b, &*self.as_sum(a)?),
            _ => self.shifted(a, &*self.as_sum(b)?),
        }
    }

    fn subtract(&self, a: &Value, b: &Value) -> Option<Value> {
        self.add(a, &self.scaled(b, (Rational::ONE, Rational::NEG_ONE))?)
    }

    fn multiply(&self, a: &Value, b: &Value) -> Option<Value> {
        b.as_root().map_or_else(|| self.scaled(b, a.as_root()?), |root| self.scaled(a, root))
    }

    fn maximum(&self, a: &Value, b: &Value) -> Value {
        if let (Some((one, a)), Some((same, b))) = (a.as_root(), b.as_root())
            && one == same
        {
            return Value::of(Sum::root(one, a.max(b)));
        }
        let of = [a.clone(), b.clone()];
        Value::Extreme(Rc::new(Extreme {
            is_max: true,
            of,
            source: self.node.get(),
            levelled: OnceCell::new(),
        }))
    }

    /// Whether a value is above zero, or with `or_zero` at least zero.
    fn is_positive(&self, value: &Value, or_zero: bool) -> Option<Literal> {
        self.goes_on()?;
        let Value::Extreme(extreme) = value else {
            let literal =
                compare::is_positive(&mut self.wiring.borrow_mut(), &*self.as_sum(value)?, or_zero);
            return self.or_note(literal, Obstacle::Irrational(self.node.get()));
        };
        let parts = [
            self.is_positive(&extreme.of[0], or_zero)?,
            self.is_positive(&extreme.of[1], or_zero)?,
        ];
        let mut wiring = self.wiring.borrow_mut();
        Some(if extreme.is_max { wiring.any(parts) } else { wiring.all(parts) })
    }

    fn apply(&self, function: Activation, z: &Value) -> Option<Value> {
        let root = |exponent: f64| match (z.as_root()?, exponent) {
            ((radicand, factor), -1.0) if !factor.is_zero() => {
                Some(Sum::root(radicand.clone(), Rational::ONE / (factor * radicand)))
            }
            ((one, value), 0.5) if one.is_one() && value.is_zero() => Some(Sum::default()),
            ((one, value), 0.5 | -0.5) if one.is_one() && value > Rational::ZERO => {
                Some(Sum::root(
                    if exponent > 0.0 { value } else { Rational::ONE / value },
                    Rational::ONE,
                ))
            }
            _ => None,
        };
        match function {
            Activation::Relu => Some(self.maximum(z, &Value::Float(0.0))),
            Activation::Jump(levels) => {
                let (mut total, [below, at, above]) =
                    (Total::default(), levels.map(|level| real(level.into())));
                total.add(&Sum::bit(TRUE), &below)?;
                for (or_zero, step) in [(true, &at - &below), (false, above - at)] {
                    if !step.is_zero() {
                        total.add(&Sum::bit(self.is_positive(z, or_zero)?), &step)?;
                    }
                }
                Some(Value::of(total.finish()))
            }
            Activation::Sqrt => root(0.5).map(Value::of),
            Activation::Reciprocal => root(-1.0).map(Value::of),
            Activation::Power(exponent @ (0.5 | -0.5 | -1.0)) => root(exponent).map(Value::of),
            _ => {
                let z = z.as_root().filter(|root| root.0.is_one())?.1;
                Some(Value::of(Sum::constant(function.exact(&z)?)))
            }
        }
    }

    /// The literals of a classifier, in the wiring's terms and without its gates.
    fn rank(&self, scores: &[Value]) -> Option<Classifier> {
        let mut reaches = vec![vec![TRUE; scores.len()]; scores.len()];
        for (own, other) in
            (0..scores.len()).flat_map(|own| (0..own).map(move |other| (own, other)))
        {
            let lead = self.subtract(&scores[own], &scores[other])?;
            (reaches[own][other], reaches[other][own]) =
                (self.is_positive(&lead, true)?, !self.is_positive(&lead, false)?);
        }
        let (mut wiring, mut classes, mut ties) =
            (self.wiring.borrow_mut(), Vec::new(), Vec::new());
        for own in 0..scores.len() {
            let beats =
                |other: usize| if other < own { !reaches[other][own] } else { reaches[own][other] };
            classes.push(wiring.all((0..scores.len()).map(beats)));
            let may_tie = (own + 1..scores.len())
                .filter(|&other| reaches[other][own] != !reaches[own][other]);
            let is_reached = wiring.any(may_tie.map(|other| reaches[other][own]));
            ties.push(wiring.all([classes[own], is_reached]));
        }
        Some(Classifier { logic: Default::default(), classes, reaches, tie: wiring.any(ties) })
    }
}

impl Arithmetic for Symbols<'_> {
    type Value = Value;

    fn constant(&self, value: f64) -> Value {
        Value::Float(value)
    }

    fn binary(&self, op: Binary, a: &Value, b: &Value, _: ElementType) -> Value {
        self.or_not_binary(match op {
            Binary::Add => self.add(a, b),
            Binary::Sub => self.subtract(a, b),
            Binary::Mul => self.multiply(a, b),
            Binary::Div => {
                self.apply(Activation::Reciprocal, b).and_then(|inverse| self.multiply(a, &inverse))
            }
            Binary::Max => Some(self.maximum(a, b)),
        })
    }

    fn dot(&self, mut pairs: impl Iterator<Item = (Value, Value)>, _: ElementType) -> Value {
        let mut total = Total::default();
        let mut add = |pair: (Value, Value)| {
            let (value, weight) = match pair {
                (value, Value::Float(weight)) | (Value::Float(weight), value) => {
                    (value, real(weight))
                }
                (a, b) => (self.multiply(&a, &b)?, Rational::ONE),
            };
            self.or_note(
                total.add(&*self.as_sum(&value)?, &weight),
                Obstacle::Irrational(self.node.get()),
            )
        };
        let result = self.goes_on().and_then(|()| pairs.try_for_each(&mut add));
        self.or_not_binary(result.map(|()| Value::of(total.finish())))
    }

    fn activation(&mut self, function: Activation, z: &Value, _: Variable) -> Value {
        self.or_not_binary(self.apply(function, z))
    }

    fn softmax(&self, row: &[Value], _: bool, _: ElementType) -> Vec<Value> {
        vec![self.or_not_binary(None); row.len()]
    }

    fn arg_max(&self, _: &[Value], _: &[i64], _: bool) -> Value {
        self.or_not_binary(None)
    }

    fn may_go_on(&self, next: &Node, _: &[Vec<Value>]) -> bool {
        let index = self.graph.nodes().iter().position(|node| std::ptr::eq(node, next));
        self.node.set(NodeId(index.unwrap_or(0) as u32));
        self.goes_on().is_some()
    }
}
