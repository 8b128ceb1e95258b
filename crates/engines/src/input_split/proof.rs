//! Turns what the search does into proof steps. Without a sink, each call returns at once.

use std::sync::atomic::{AtomicU64, Ordering};

use nnprove_bounds::{Element, LinearBounds, Network, NeuronRange};
use nnprove_check::{Linear, Relaxed, Sink, Slopes, Step, TreeNode, first_neurons};
use nnprove_core::{AtomId, Graph, Line};

use super::cuts::Cuts;

pub(super) struct Proof<'a> {
    sink: Option<&'a dyn Sink>,
    network: &'a Network,
    first_neurons: Vec<u32>,
    names_given: AtomicU64,
}

fn slopes([below, above]: &[Line; 2]) -> [f64; 2] {
    [below.slope, above.slope]
}

impl<'a> Proof<'a> {
    pub fn new(sink: Option<&'a dyn Sink>, graph: &Graph, network: &'a Network) -> Self {
        let first_neurons = sink.map(|_| first_neurons(graph)).unwrap_or_default();
        Self { sink, network, first_neurons, names_given: AtomicU64::new(0) }
    }

    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.sink.is_some()
    }

    /// A fresh name for a node.
    #[inline]
    pub fn name(&self) -> TreeNode {
        self.sink.map_or(0, |_| self.names_given.fetch_add(1, Ordering::Relaxed))
    }

    #[inline]
    pub fn record(&self, node: TreeNode, step: impl FnOnce() -> Step) {
        if let Some(sink) = self.sink {
            sink.record(node, step());
        }
    }

    fn number(&self, neuron: Element) -> u32 {
        let source = self.network.source(neuron);
        self.first_neurons[source.node.index()] + source.element
    }

    /// Records the ranges that were `tightened`, in order, with the lines of those in the basis.
    #[inline]
    pub fn relax(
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
    pub fn cut(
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

    /// Closes a disjunct with the cuts at these positions.
    #[inline]
    pub fn close(&self, node: TreeNode, disjunct: u32, used: &[usize]) {
        self.record(node, || Step::Close { disjunct: disjunct as usize, cuts: names(used) });
    }

    /// Closes a disjunct because intervals put one of its atoms at or above `least`.
    pub fn close_by_interval(&self, node: TreeNode, disjunct: u32, atom: AtomId, least: f64) {
        self.record(node, || {
            let claim = Linear { constant: least, terms: Vec::new() };
            Step::Cut { id: 0, atoms: vec![(atom, 1.0)], slopes: Vec::new(), claim }
        });
        self.close(node, disjunct, &[0]);
    }
}

pub(super) fn names(cuts: &[usize]) -> Vec<u64> {
    cuts.iter().map(|&cut| cut as u64).collect()
}
