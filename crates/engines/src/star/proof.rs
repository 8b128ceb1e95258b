//! The proof steps of exact stars.

use nnprove_check::{Derivation, Goal, Relaxed, Slopes, Step, TreeNode};
use nnprove_core::Interval;
use nnprove_star::{Entry, Journal, OpenStar, Origin, Split};

use crate::proof::Proof;

impl Proof<'_> {
    /// Records what the passes over one star found, and closes its disjunct if it is `empty`.
    pub(super) fn copy_journal(&self, node: TreeNode, journal: &Journal, empty: Option<u32>) {
        // Without an entry that says why, the ends of some range have crossed.
        let mut refutation = Vec::new();
        for entry in journal.take() {
            match entry {
                Entry::Slope(neuron, slope) => self.record(node, || {
                    let (neuron, slopes) =
                        (self.number_of(neuron), Slopes::of([slope; 2], Interval::ZERO));
                    Step::Narrow { neurons: vec![Relaxed { neuron, range: Interval::ALL, slopes }] }
                }),
                Entry::End { neuron, is_upper, value, from } => self.record(node, || {
                    let goal = Goal::End { neuron: self.number_of(neuron), is_upper, value };
                    Step::Derive { goal, from: self.sum_of(&from) }
                }),
                Entry::Empty(from) => refutation = from,
            }
        }
        if let Some(disjunct) = empty {
            self.record(node, || {
                let goal = Goal::Close { disjuncts: vec![disjunct as usize] };
                Step::Derive { goal, from: self.sum_of(&refutation) }
            });
        }
    }

    fn sum_of(&self, rows: &[(Origin, f64)]) -> Derivation {
        let mut sum = Derivation::default();
        for &(origin, weight) in rows {
            let signed = |is_positive: bool| if is_positive { weight } else { -weight };
            match origin {
                Origin::Atom(atom) => sum.atoms.push((atom, weight)),
                Origin::End { neuron, is_upper } => {
                    sum.ends.push((self.number_of(neuron), signed(is_upper)))
                }
                Origin::Line { neuron, slope, is_upper } => {
                    sum.lines.push((self.number_of(neuron), slope, signed(!is_upper)))
                }
                Origin::Other => unreachable!("a star with a journal has no other rows"),
            }
        }
        sum
    }

    /// Records a star's journal and its split. Returns the names of the lower and the upper part.
    pub(super) fn split_star(
        &self,
        node: TreeNode,
        journal: &Journal,
        star: &OpenStar,
        split: Split,
    ) -> [TreeNode; 2] {
        let Split::Neuron(index) = split else { unreachable!("a proof makes its choices first") };
        let ((source, at, is_tie_upper), children) = (star.cut(index), [self.name(), self.name()]);
        let neuron = self.number_of(source);
        self.copy_journal(node, journal, None);
        self.record(node, || Step::SplitStep { neuron, at, is_tie_upper, children });
        children
    }
}

/// For a star that a split at a neuron has just made.
pub(super) fn is_lower_part(star: &OpenStar) -> bool {
    star.condition
        .rows
        .last()
        .is_some_and(|row| matches!(row.origin, Origin::End { is_upper: true, .. }))
}
