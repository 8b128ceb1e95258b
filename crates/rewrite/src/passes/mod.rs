//! The rewrites. Each looks at one node, and may return another with the same values.

mod activations;
mod arithmetic;
mod batch_norm;
mod bias;
mod chain;
mod identities;
mod lone_scale;
mod merge_conv;
mod merge_dense;
mod padding;
mod permutation;
mod pools;
mod products;
pub(crate) mod relu_pools;
pub(crate) mod signs;
pub(crate) mod to_dense;

use crate::Layers;

type Pass = (&'static str, fn(&mut Layers, usize) -> Option<usize>);

/// These only regroup the operations of the source graph, so they are not worth a mention.
const REGROUPING: &[Pass] =
    &[("", identities::pass), ("", products::pass), ("", bias::pass), ("", pools::pass)];

const FOLDING: &[Pass] = &[
    ("arithmetic with constants folded", arithmetic::pass),
    ("activations moved to their layers", activations::pass),
    ("padding joined to its layer", padding::pass),
    ("scalings and batch norms folded", batch_norm::pass),
    ("rearrangements folded into weights", permutation::pass),
    ("dense layers merged", merge_dense::pass),
    ("convolutions merged", merge_conv::pass),
];

impl Layers {
    /// Runs passes until none changes anything.
    fn settle(&mut self, passes: &[Pass]) {
        while passes.iter().fold(false, |changed, (step, pass)| self.rewrite(step, pass) | changed)
        {
        }
        self.steps.retain(|step| !step.is_empty());
    }

    pub(crate) fn tidy(&mut self) {
        self.settle(REGROUPING);
    }

    pub(crate) fn fold(&mut self) {
        self.settle(&[REGROUPING, FOLDING].concat());
    }

    /// Folds all that can be folded into dense layers and convolutions.
    pub fn simplify(&mut self) {
        self.fold();
        if self.rewrite("batch norms made convolutions", lone_scale::pass) {
            self.fold();
        }
    }
}
