//! The proof steps of input splitting.

use nnprove_bounds::{LinearBounds, NeuronRange};
use nnprove_check::{Linear, Relaxed, Slopes, Step, TreeNode};
use nnprove_core::Line;

use super::cuts::Cuts;
use crate::proof::Proof;

fn slopes([below, above]: &[Line; 2]) -> [f64; 2] {
    [below.slope, above.slope]
}

impl Proof<'_> {
    /// Records the ranges that were `tightened`, in order, with the lines of those in the basis.
    #[inline]
    pub(super) fn relax(
        &self,
        node: TreeNode,
        tightened: &[NeuronRange],
        bounds: &LinearBounds,
        cuts: &mut Cuts,
    ) {
        self.record(node, || {
            cuts.first_slopes.clear();
            cuts.first_slopes.extend(bounds.lines().iter().map(slopes));
            let mut basis = bounds.relaxed().iter().zip(&cuts.first_slopes).peekable();
            let relaxed = |&NeuronRange { neuron, range }: &NeuronRange| {
                let own = basis.next_if(|own| own.0.neuron == neuron);
                let slopes = own.map_or(Slopes::None, |own| Slopes::of(*own.1, range));
                Relaxed { neuron: self.number(neuron), range, slopes }
            };
            Step::Relax { neurons: tightened.iter().map(relaxed).collect() }
        });
    }

    /// Records the newest cut, which came from substitution or else is the sum of `parts`. Its
    /// position is its name.
    #[inline]
    pub(super) fn cut(
        &self,
        node: TreeNode,
        cuts: &Cuts,
        bounds: &LinearBounds,
        parts: Option<&[(usize, f64)]>,
    ) {
        self.record(node, || {
            let cut = cuts.count() - 1;
            let (id, function) = (cut as u64, cuts.function(cut));
            let inputs = bounds.free_inputs().iter().map(|&input| input as usize);
            let terms = inputs.zip(function[1..].iter().copied()).collect();
            let claim = Linear { constant: function[0], terms };
            if let Some(parts) = parts {
                let cuts = parts.iter().map(|&(part, weight)| (part as u64, weight)).collect();
                return Step::Combine { id, cuts, claim };
            }
            let all = bounds.relaxed().iter().zip(bounds.lines().iter().map(slopes));
            let changed = all.zip(&cuts.first_slopes).filter(|((_, now), first)| now != *first);
            let slopes = changed
                .map(|((own, now), _)| (self.number(own.neuron), Slopes::of(now, own.range)));
            Step::Cut { id, atoms: cuts.atoms(cut).to_vec(), slopes: slopes.collect(), claim }
        });
    }
}
