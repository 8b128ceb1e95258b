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
    /// Records the first slopes of a box, for the cuts that follow.
    #[inline]
    pub(super) fn relax_for_cuts(
        &self,
        node: TreeNode,
        tightened: &[NeuronRange],
        (bounds, is_whole): (&LinearBounds, bool),
        cuts: &mut Cuts,
    ) {
        self.record(node, || {
            cuts.first_slopes.clear();
            cuts.first_slopes.extend(bounds.lines().iter().map(slopes));
            self.relax(tightened, bounds, is_whole)
        });
    }

    /// The ranges that were `tightened`, in order, with the lines of those in the basis. If the
    /// propagation `is_whole`, the products follow.
    pub(crate) fn relax(
        &self,
        tightened: &[NeuronRange],
        bounds: &LinearBounds,
        is_whole: bool,
    ) -> Step {
        let basis = bounds.relaxed().iter().zip(bounds.lines());
        let mut basis = basis.filter(|own| !bounds.is_product(own.0.neuron)).peekable();
        let relaxed = |&NeuronRange { neuron, range }: &NeuronRange| {
            let own = basis.next_if(|own| own.0.neuron == neuron);
            let slopes = own.map_or(Slopes::None, |own| Slopes::of(slopes(own.1), range));
            Relaxed { neuron: self.number(neuron), range, slopes }
        };
        let products = is_whole.then(|| bounds.products()).into_iter().flatten();
        let products = products.flat_map(|own| self.tangent(own, !bounds.is_in_basis(own.0)));
        Step::Relax { neurons: tightened.iter().map(relaxed).chain(products).collect() }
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
            let slopes = changed.map(|((own, now), first)| {
                let is_short = now[1] == first[1];
                (
                    self.number(own.neuron),
                    if is_short { Slopes::of(now, own.range) } else { Slopes::Given(now) },
                )
            });
            Step::Cut { id, atoms: cuts.atoms(cut).to_vec(), slopes: slopes.collect(), claim }
        });
    }
}
