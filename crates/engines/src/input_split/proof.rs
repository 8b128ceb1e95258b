//! Turns what the search does into proof steps. Without a sink, each call returns at once.

use std::sync::atomic::{AtomicU64, Ordering};

use nnprove_bounds::{LinearBounds, Network, NeuronRange, Relaxed};
use nnprove_check::{Linear, Sink, Slopes, Step, TreeNode};
use nnprove_core::{AtomId, Line};

use super::cuts::Cuts;

pub(super) struct Proof<'a> {
    sink: Option<&'a dyn Sink>,
    network: &'a Network,
    names_given: AtomicU64,
}

impl<'a> Proof<'a> {
    pub fn new(sink: Option<&'a dyn Sink>, network: &'a Network) -> Self {
        Self { sink, network, names_given: AtomicU64::new(0) }
    }

    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.sink.is_some()
    }

    /// A fresh name for a node or a cut.
    #[inline]
    pub fn name(&self) -> u64 {
        self.sink.map_or(0, |_| self.names_given.fetch_add(1, Ordering::Relaxed))
    }

    #[inline]
    pub fn record(&self, node: TreeNode, step: impl FnOnce() -> Step) {
        if let Some(sink) = self.sink {
            sink.record(node, step());
        }
    }

    fn slopes(&self, relaxed: &[Relaxed], lines: &[[Line; 2]]) -> Vec<Slopes> {
        let slopes = relaxed.iter().zip(lines).map(|(relaxed, [below, above])| Slopes {
            neuron: self.network.source(relaxed.neuron),
            below: below.slope,
            above: above.slope,
        });
        slopes.collect()
    }

    #[inline]
    pub fn tighten(
        &self,
        node: TreeNode,
        found: NeuronRange,
        relaxed: &[Relaxed],
        lines: &[[Line; 2]],
    ) {
        if self.is_recorded() && found.range.is_bounded() {
            let (neuron, slopes) = (self.network.source(found.neuron), self.slopes(relaxed, lines));
            self.record(node, || Step::Tighten { neuron, range: found.range, slopes });
        }
    }

    /// Records the newest cut, which came from substitution or else is the sum of `parts`.
    #[inline]
    pub fn cut(
        &self,
        node: TreeNode,
        cuts: &mut Cuts,
        bounds: &LinearBounds,
        parts: Option<&[(usize, f64)]>,
    ) {
        self.record(node, || {
            let (cut, id) = (cuts.ids.len(), self.name());
            cuts.ids.push(id);
            let function = cuts.function(cut);
            let inputs = bounds.free_inputs().iter().map(|&input| input as usize);
            let terms = inputs.zip(function[1..].iter().copied()).collect();
            let claim = Linear { constant: function[0], terms };
            match parts {
                Some(parts) => {
                    let cuts =
                        parts.iter().map(|&(part, weight)| (cuts.ids[part], weight)).collect();
                    Step::Combine { id, cuts, claim }
                }
                None => {
                    let slopes = self.slopes(bounds.relaxed(), bounds.lines());
                    Step::Cut { id, atoms: cuts.atoms(cut).to_vec(), slopes, claim }
                }
            }
        });
    }

    /// Closes a disjunct with the cuts at these positions.
    #[inline]
    pub fn close(&self, node: TreeNode, disjunct: u32, cuts: &Cuts, used: &[usize]) {
        self.record(node, || {
            let cuts = used.iter().map(|&cut| cuts.ids[cut]).collect();
            Step::Close { disjunct: disjunct as usize, cuts }
        });
    }

    /// Closes a disjunct because intervals put one of its atoms at or above `least`.
    pub fn close_by_interval(&self, node: TreeNode, disjunct: u32, atom: AtomId, least: f64) {
        let id = self.name();
        self.record(node, || {
            let claim = Linear { constant: least, terms: Vec::new() };
            Step::Cut { id, atoms: vec![(atom, 1.0)], slopes: Vec::new(), claim }
        });
        self.record(node, || Step::Close { disjunct: disjunct as usize, cuts: vec![id] });
    }
}
