//! Confirms the engines' reading of a step, such as `Sign(Sign(x) + 0.1)` as one neuron of `x`.
//!
//! Each tensor is written as a sum of other tensors, plus a number for each sign of the argument.

use std::collections::BTreeMap;
use std::sync::Arc;

use nnprove_core::{Activation, Binary, Graph, Node, NodeId, Op, Rational, exact};

/// A sum of more tensors is not taken apart.
const MOST_TENSORS: usize = 32;

/// Numbers for where the argument is below zero, at it and above it.
type Levels = [Rational; 3];

#[derive(Clone, Default, PartialEq)]
struct Value {
    tensors: BTreeMap<NodeId, Rational>,
    levels: Levels,
}

/// Whether `node` has the value of the source graph's node `id`.
pub(crate) fn is_faithful(source: &Graph, id: NodeId, node: &Node) -> bool {
    let own = source.node(id);
    let is_same_op = match (&node.op, &own.op) {
        (Op::Input, Op::Input) | (Op::Reshape, Op::Reshape) => true,
        (Op::Constant(a), Op::Constant(b)) => Arc::ptr_eq(a, b),
        (Op::Select(a), Op::Select(b)) => a == b,
        (Op::Binary(a), Op::Binary(b)) => a == b,
        (Op::MatMul(a), Op::MatMul(b)) => a == b,
        (Op::Conv(a), Op::Conv(b)) => a == b,
        (Op::Activation(a), Op::Activation(b)) => a == b,
        // The tape refuses these.
        (Op::Softmax { .. } | Op::ArgMax { .. }, _) => true,
        _ => false,
    };
    let (argument, levels) = match (&node.op, &node.operands[..]) {
        _ if is_same_op && node.operands == own.operands => return true,
        (Op::Activation(Activation::Jump(levels)), &[argument]) => (argument, Some(levels)),
        (Op::Reshape, &[argument]) => (argument, None),
        _ => return false,
    };
    if argument >= id || source.node(argument).size() != own.size() {
        return false;
    }
    let mut reader = Reader { argument, values: Vec::new(), signs: Vec::new() };
    source.nodes()[..=id.index()].iter().for_each(|node| reader.read(node));
    let found = &reader.values[id.index()];
    levels.map_or(*found == reader.values[argument.index()], |levels| {
        let mut pairs = found.levels.iter().zip(levels);
        found.tensors.is_empty()
            && pairs.all(|(a, &b)| Some(a) == exact::from_float(b.into()).as_ref())
    })
}

struct Reader {
    argument: NodeId,
    /// By node: its value, and numbers that have its sign.
    values: Vec<Value>,
    signs: Vec<Option<Levels>>,
}

impl Reader {
    fn read(&mut self, node: &Node) {
        let id = NodeId(self.values.len() as u32);
        let whole = || Value { tensors: [(id, Rational::ONE)].into(), ..Value::default() };
        let value = self.value(node).filter(|own| own.tensors.len() <= MOST_TENSORS);
        let value = value.unwrap_or_else(whole);
        let signs = match id == self.argument {
            true => Some([-1, 0, 1].map(Rational::from)),
            false => value.table().cloned().or_else(|| self.signs(node, &value)),
        };
        self.values.push(value);
        self.signs.push(signs);
    }

    fn value(&self, node: &Node) -> Option<Value> {
        let operand = |position: usize| &self.values[node.operands[position].index()];
        let table = |levels: [Option<Rational>; 3]| {
            let [below, at, above] = levels;
            Some(Value { levels: [below?, at?, above?], ..Value::default() })
        };
        let pairwise = |rule: fn(&Rational, &Rational) -> Option<Rational>| {
            let (a, b) = (operand(0).table()?, operand(1).table()?);
            table([0, 1, 2].map(|at| rule(&a[at], &b[at])))
        };
        match &node.op {
            Op::Constant(values) => {
                let first = values.iter().next().filter(|&own| values.iter().all(|x| x == own))?;
                table([first; 3].map(exact::from_float))
            }
            Op::Reshape => Some(operand(0).clone()),
            Op::Select(_) if node.operands.len() == 1 => {
                operand(0).constant().map(|_| operand(0).clone())
            }
            Op::Binary(op) => match (op, operand(0).constant(), operand(1).constant()) {
                (Binary::Add, ..) => Some(operand(0).plus(&Rational::ONE, operand(1))),
                (Binary::Sub, ..) => Some(operand(0).plus(&Rational::NEG_ONE, operand(1))),
                (Binary::Mul, Some(factor), _) => Some(operand(1).times(factor)),
                (Binary::Mul, _, Some(factor)) => Some(operand(0).times(factor)),
                (Binary::Div, _, Some(divisor)) if !divisor.is_zero() => {
                    Some(operand(0).times(&(Rational::ONE / divisor)))
                }
                (Binary::Mul, ..) => pairwise(|a, b| Some(a * b)),
                (Binary::Div, ..) => pairwise(|a, b| (!b.is_zero()).then(|| a / b)),
                (Binary::Max, ..) => pairwise(|a, b| Some(a.max(b).clone())),
            },
            Op::Activation(function) => {
                let signs = self.signs[node.operands[0].index()].as_ref();
                let signs = signs.filter(|_| matches!(function, Activation::Jump(_)));
                table(operand(0).table().or(signs)?.each_ref().map(|own| function.exact(own)))
            }
            _ => None,
        }
    }

    /// A tensor has the sign of an earlier one that it is a multiple of, or that it clips or squashes.
    fn signs(&self, node: &Node, value: &Value) -> Option<Levels> {
        let (first, factor) = value.tensors.first_key_value()?;
        let multiple = self.values.iter().zip(&self.signs).find_map(|(other, signs)| {
            let (signs, ratio) = (signs.as_ref()?, factor / other.tensors.get(first)?);
            (other.times(&ratio) == *value).then(|| signs.each_ref().map(|own| own * &ratio))
        });
        let of = |position: usize| self.signs[node.operands[position].index()].clone();
        let is_negative = |position: usize| {
            self.values[node.operands[position].index()]
                .constant()
                .is_some_and(|own| *own < Rational::ZERO)
        };
        multiple.or_else(|| match node.op {
            Op::Binary(Binary::Max) if is_negative(1) => of(0),
            Op::Binary(Binary::Max) if is_negative(0) => of(1),
            Op::Activation(Activation::Tanh) => of(0),
            Op::Activation(Activation::Relu) => Some(of(0)?.map(|own| own.max(Rational::ZERO))),
            _ => None,
        })
    }
}

impl Value {
    fn table(&self) -> Option<&Levels> {
        self.tensors.is_empty().then_some(&self.levels)
    }

    fn constant(&self) -> Option<&Rational> {
        self.table().filter(|[a, b, c]| a == b && b == c).map(|own| &own[0])
    }

    fn plus(&self, factor: &Rational, other: &Self) -> Self {
        let mut sum = self.clone();
        other
            .tensors
            .iter()
            .for_each(|(&id, own)| *sum.tensors.entry(id).or_default() += factor * own);
        sum.tensors.retain(|_, own| !own.is_zero());
        sum.levels.iter_mut().zip(&other.levels).for_each(|(own, level)| *own += factor * level);
        sum
    }

    fn times(&self, factor: &Rational) -> Self {
        Self::default().plus(factor, self)
    }
}

#[cfg(test)]
mod tests {
    use nnprove_core::{ElementType, GraphBuilder};

    use super::*;

    #[test]
    fn a_reading_with_other_levels_or_another_operation_is_not_confirmed() {
        let mut builder = GraphBuilder::default();
        let x = builder.input("x", vec![2], ElementType::F32).unwrap();
        let (sign, tenth) =
            (builder.activation(Activation::SIGN, x).unwrap(), builder.scalar(0.1, x).unwrap());
        let sum = builder.binary(Binary::Add, sign, tenth).unwrap();
        let (last, graph) = (builder.activation(Activation::SIGN, sum).unwrap(), builder.finish());
        let reads = |id, op, operands| {
            is_faithful(&graph, id, &Node { op, operands, ..graph.node(id).clone() })
        };
        assert!(reads(last, Op::Activation(Activation::BIPOLAR), vec![x]));
        assert!(!reads(last, Op::Activation(Activation::SIGN), vec![x]));
        assert!(!reads(last, Op::Activation(Activation::Relu), vec![sum]));
        assert!(!reads(last, Op::Reshape, vec![sign]));
        assert!(!reads(sum, Op::Binary(Binary::Sub), graph.node(sum).operands.clone()));
    }
}
