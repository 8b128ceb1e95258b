//! Matches paths of layers by their types.

use nnprove_core::Activation;

use crate::{Affine, Convolution, Layer, Layers, Pool, Scale};

/// A layer with one operand, or a pair `(A, B)` of patterns in which `B` alone reads `A`.
///
/// `&Affine` is a dense layer, and `&[u32]` a rearrangement of one tensor.
pub trait Pattern<'a>: Sized {
    /// What matches with its last layer at the node `id`, and the node that its first layer reads.
    fn at(layers: &'a Layers, id: usize) -> Option<(Self, usize)>;
}

macro_rules! layer_pattern {
    ($kind:ty, $variant:ident($own:ident) => $value:expr) => {
        impl<'a> Pattern<'a> for $kind {
            fn at(layers: &'a Layers, id: usize) -> Option<(Self, usize)> {
                match (&layers.nodes[id].layer, &layers.nodes[id].operands[..]) {
                    (Layer::$variant($own), &[operand]) => Some(($value, operand)),
                    _ => None,
                }
            }
        }
    };
}

layer_pattern!(&'a Affine, Dense(own) => own);
layer_pattern!(&'a Convolution, Conv(own) => own);
layer_pattern!(&'a Pool, MaxPool(own) => own);
layer_pattern!(&'a Scale, Scale(own) => own);
layer_pattern!(&'a [u32], Select(own) => own);
layer_pattern!(Activation, Activation(own) => *own);

impl<'a, A: Pattern<'a>, B: Pattern<'a>> Pattern<'a> for (A, B) {
    fn at(layers: &'a Layers, id: usize) -> Option<(Self, usize)> {
        let (second, between) = B::at(layers, id)?;
        let (first, source) = A::at(layers, between)?;
        (layers.nodes[between].readers == 1).then_some(((first, second), source))
    }
}

impl Layers {
    /// The layers that end at the node `id`, if they fit the pattern, and the node that they read.
    pub fn find<'a, P: Pattern<'a>>(&'a self, id: usize) -> Option<(P, usize)> {
        P::at(self, id)
    }

    /// For a node with two operands: the one that is constant, its side, and the other one.
    pub(crate) fn beside_constant(&self, id: usize) -> Option<(&[f64], usize, usize)> {
        let [left, right] = self.nodes[id].operands[..] else { return None };
        let on_left = || Some((self.constant(left)?, 0, right));
        self.constant(right).map(|values| (values, 1, left)).or_else(on_left)
    }
}
