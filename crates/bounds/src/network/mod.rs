//! The analysis graph: layers of neurons, each an activation of a sum of linear maps.
//!
//! It is derived from the source graph. Where that rounded a coefficient, the layer carries the
//! error, so bounds on this graph hold for the source graph over the reals.

mod affine;
mod derive;
mod map;

use nnprove_core::{Activation, Atom, AtomId, Interval, NodeId, Problem, Variable, exact};

pub(crate) use map::LinearMap;

use crate::kernels::Isa;

/// One linear map into a layer.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    /// The earlier layer whose outputs it reads.
    pub from: usize,
    pub map: LinearMap<f64>,
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub terms: Vec<Term>,
    pub bias: Vec<f64>,
    /// What each neuron's bias adds to its magnitude, with room for the bias's own error.
    pub bias_magnitude: Vec<f64>,
    /// Times a neuron's magnitude, this covers the error of its weights and of summing them.
    pub error: f64,
    /// `None` for the inputs, and for linear layers that had to stay apart.
    pub activation: Option<Activation>,
    /// The source node whose elements are this layer's outputs.
    pub source: NodeId,
    /// Whether an objective reads it.
    pub observed: bool,
}

impl Layer {
    pub fn size(&self) -> usize {
        self.bias.len()
    }
}

/// One neuron of the analysis graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub(crate) layer: u32,
    pub(crate) index: u32,
}

/// The range of a neuron's argument. Lists of these are in the order of the layers, and leave
/// out the neurons whose output is known to be zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NeuronRange {
    /// The neuron.
    pub neuron: Element,
    /// Holds its argument.
    pub range: Interval,
}

/// The left side of an atom, with each number rounded to nearest.
#[derive(Clone, Debug, Default)]
pub struct Objective {
    pub(crate) terms: Vec<(Element, f64)>,
    pub(crate) constant: f64,
}

/// The part of a problem's graph that its disjuncts depend on, prepared for bounding.
#[derive(Clone, Debug)]
pub struct Network {
    pub(crate) isa: Isa,
    /// Layer 0 is the inputs.
    pub(crate) layers: Vec<Layer>,
    /// By atom. Those that only shape a box have none.
    objectives: Vec<Option<Objective>>,
}

impl Network {
    /// Derives the analysis graph.
    pub fn new(problem: &Problem, isa: Isa) -> Self {
        let atoms = &problem.formula().atoms;
        let mut wanted = vec![false; atoms.len()];
        for disjunct in problem.cases().iter().flat_map(|case| &case.disjuncts) {
            disjunct.for_each_atom(&mut |id| wanted[id.index()] = true);
        }
        let wanted_atoms = atoms.iter().zip(&wanted).filter(|pair| *pair.1).map(|pair| pair.0);
        let mut targets: Vec<NodeId> =
            wanted_atoms.flat_map(|atom| &atom.terms).map(|term| term.0.node).collect();
        targets.sort_unstable();
        targets.dedup();

        let layers = derive::layers(problem.graph(), &targets);
        let layer_of: Vec<usize> = (0..layers.len()).filter(|&l| layers[l].observed).collect();
        let objective = |atom: &Atom| {
            let terms = atom.terms.iter().map(|(Variable { node, element }, factor)| {
                let layer = layer_of[targets.partition_point(|target| target < node)] as u32;
                (Element { layer, index: *element }, exact::nearest(factor))
            });
            Objective { terms: terms.collect(), constant: exact::nearest(&atom.constant) }
        };
        let objectives = atoms.iter().zip(wanted).map(|(a, wanted)| wanted.then(|| objective(a)));
        Self { isa, objectives: objectives.collect(), layers }
    }

    /// The left side of an atom that some disjunct mentions.
    #[inline]
    pub fn objective(&self, atom: AtomId) -> &Objective {
        self.objectives[atom.index()].as_ref().expect("the atom is in a disjunct")
    }

    /// The element of the source graph that is this neuron's output.
    pub fn source(&self, neuron: Element) -> Variable {
        Variable { node: self.layers[neuron.layer as usize].source, element: neuron.index }
    }

    /// The number of multiplications in one evaluation.
    pub fn weight_count(&self) -> usize {
        let terms = self.layers.iter().flat_map(|layer| &layer.terms);
        terms.map(|term| term.map.weight_count()).sum()
    }
}
