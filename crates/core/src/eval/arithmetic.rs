//! What an arithmetic must provide to evaluate a graph.

use std::borrow::Cow;

use super::Product;
use crate::{Activation, Binary, ElementType, Node, NodeId, Values, Variable};

/// A way to compute with scalars.
pub trait Arithmetic: Sized {
    /// One scalar.
    type Value: Clone;

    /// A finite constant of the graph.
    fn constant(&self, value: f64) -> Self::Value;

    /// One step of arithmetic in a tensor of type `of`.
    fn binary(&self, op: Binary, a: &Self::Value, b: &Self::Value, of: ElementType) -> Self::Value;

    /// A sum of products in a tensor of type `of`.
    fn dot(
        &self,
        pairs: impl DoubleEndedIterator<Item = (Self::Value, Self::Value)>,
        of: ElementType,
    ) -> Self::Value;

    /// The nonlinearity that makes the element `result`, before [`Self::round`].
    fn activation(
        &mut self,
        function: Activation,
        z: &Self::Value,
        result: Variable,
    ) -> Self::Value;

    /// A value as a tensor of type `of` stores it. Over the reals, nothing changes.
    fn round(&self, value: Self::Value, _of: ElementType) -> Self::Value {
        value
    }

    /// Whether `function` is surely defined at `z`.
    fn in_domain(&self, _function: Activation, _z: &Self::Value) -> bool {
        true
    }

    /// All the sums of a matrix product or a convolution.
    fn product(
        &self,
        product: Product,
        left: Operand<Self::Value>,
        right: Operand<Self::Value>,
        of: ElementType,
    ) -> Vec<Self::Value> {
        product.by_dots(self, &left, &right, of)
    }

    /// Softmax of one row, or its logarithm. The default panics: it suits an arithmetic that is
    /// only run where [`crate::Graph::is_rational`] holds.
    fn softmax(&self, _row: &[Self::Value], _log: bool, _of: ElementType) -> Vec<Self::Value> {
        panic!("this arithmetic has no Softmax")
    }

    /// The label of the largest element of one row. The default panics: it suits an arithmetic
    /// that is only run on graphs without one.
    fn arg_max(&self, _row: &[Self::Value], _labels: &[i64], _last_wins: bool) -> Self::Value {
        panic!("this arithmetic has no ArgMax")
    }

    /// Sees each tensor once it is computed, and may finish it.
    fn store(&self, _id: NodeId, _tensor: &mut [Self::Value]) {}

    /// Whether to compute `next`, given the tensors held so far. If not, the evaluation ends
    /// without its targets, and the arithmetic must tell its caller.
    fn may_go_on(&self, _next: &Node, _held: &[Vec<Self::Value>]) -> bool {
        true
    }
}

/// A tensor that an operation reads.
#[derive(Debug)]
pub enum Operand<'a, V> {
    /// A constant, in the file's type.
    Constant(&'a Values),
    /// The result of an earlier operation.
    Computed(&'a [V]),
}

impl<'a, V: Clone> Operand<'a, V> {
    #[inline]
    pub(super) fn get(&self, arithmetic: &impl Arithmetic<Value = V>, element: usize) -> V {
        match self {
            Self::Constant(values) => arithmetic.constant(values.get(element)),
            Self::Computed(values) => values[element].clone(),
        }
    }

    pub(super) fn elements(&self, arithmetic: &impl Arithmetic<Value = V>) -> Cow<'a, [V]> {
        match self {
            Self::Constant(values) => values.iter().map(|x| arithmetic.constant(x)).collect(),
            Self::Computed(values) => Cow::Borrowed(values),
        }
    }
}

/// The position of the largest element of a row that is not empty.
pub(super) fn winner<T: PartialOrd>(row: &[T], last_wins: bool) -> usize {
    let beats =
        |later: usize, best: usize| row[later] > row[best] || last_wins && row[later] == row[best];
    (1..row.len()).fold(0, |best, later| if beats(later, best) { later } else { best })
}
