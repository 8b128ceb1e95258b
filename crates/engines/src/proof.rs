//! Where the strategies of a run send their proof steps. Without a sink, each call returns at once.

use std::sync::atomic::{AtomicU64, Ordering};

use nnprove_bounds::{Element, Isa, Network};
use nnprove_check::{Linear, Relaxed, Sink, Slopes, Step, TreeNode, first_neurons};
use nnprove_core::{AtomId, Conjunction, Interval, Problem, Variable};

/// The analysis graph for a run that sends its steps to `sink`, if it has one.
pub(crate) fn network(problem: &Problem, sink: Option<&dyn Sink>) -> Network {
    Network::derive(problem, Isa::best(), sink.is_some())
}

pub(crate) struct Proof<'a> {
    sink: Option<&'a dyn Sink>,
    network: &'a Network,
    first_neurons: Vec<u32>,
    names_given: AtomicU64,
}

impl<'a> Proof<'a> {
    pub fn new(sink: Option<&'a dyn Sink>, problem: &Problem, network: &'a Network) -> Self {
        let first_neurons = sink.map(|_| first_neurons(problem)).unwrap_or_default();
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

    /// The step that makes the last choice, as the checker does, and each child with its condition.
    pub fn branch(&self, mut rest: Conjunction) -> Option<(Step, Vec<(TreeNode, Conjunction)>)> {
        let choice = rest.choices.pop()?;
        let child = |branch: &Conjunction| {
            let mut taken = rest.clone();
            taken.and(branch.clone());
            (self.name(), taken)
        };
        let children: Vec<_> = choice.iter().map(child).collect();
        Some((Step::Branch { children: children.iter().map(|own| own.0).collect() }, children))
    }

    /// What the checker calls a neuron.
    pub fn number(&self, neuron: Element) -> u32 {
        let (node, element) = self.network.place(neuron);
        self.number_of(Variable { node, element })
    }

    /// The same for an element of an activation or a maximum.
    pub fn number_of(&self, neuron: Variable) -> u32 {
        self.first_neurons[neuron.node.index()] + neuron.element
    }

    /// The slopes of a product's two factors, which are the same below and above. If they are
    /// firm, no bound takes the product by its range.
    pub fn tangent(&self, (product, slopes): (Element, [f64; 2]), is_firm: bool) -> [Relaxed; 2] {
        [0, 1].map(|factor| Relaxed {
            neuron: self.number(product) + factor as u32,
            range: Interval::ALL,
            slopes: if is_firm {
                Slopes::Firm(slopes[factor])
            } else {
                Slopes::Given([slopes[factor]; 2])
            },
        })
    }

    /// Closes a disjunct with the cuts at these positions.
    #[inline]
    pub fn close(&self, node: TreeNode, disjunct: u32, used: &[usize]) {
        self.record(node, || Step::Close { disjunct: disjunct as usize, cuts: names(used) });
    }

    /// Closes a disjunct because intervals put each of these atoms at or above its number.
    pub fn close_by_intervals(&self, node: TreeNode, disjunct: u32, atoms: &[(AtomId, f64)]) {
        for (id, &(atom, least)) in (0..).zip(atoms) {
            let claim = Linear { constant: least, terms: Vec::new() };
            self.record(node, || Step::Cut {
                id,
                atoms: vec![(atom, 1.0)],
                slopes: Vec::new(),
                claim,
            });
        }
        self.record(node, || Step::Close {
            disjunct: disjunct as usize,
            cuts: (0..atoms.len() as u64).collect(),
        });
    }
}

/// A cut's position is its name.
pub(crate) fn names(cuts: &[usize]) -> Vec<u64> {
    cuts.iter().map(|&cut| cut as u64).collect()
}
