//! The analysis graph: layers of neurons, each an activation of a sum of linear maps.
//!
//! It is derived from the source graph. Where that rounded a coefficient, the layer carries the
//! error, so bounds on this graph hold for the source graph over the reals. For a problem in floats
//! the layers carry the model's rounding too, and bounds hold wherever nothing overflows.

mod affine;
mod constant;
mod conv;
mod derive;
mod map;
mod twins;

use std::sync::{Arc, OnceLock};

use nnprove_core::{
    Activation, Atom, AtomId, Budget, DeviceChoice, Fingerprint, Interval, NodeId, Piece, Problem,
    Variable, exact,
};

pub(crate) use conv::ConvMap;
pub(crate) use map::LinearMap;

use crate::gpu::Products;
use crate::kernels::Isa;

/// One linear map into a layer.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    /// The earlier layer whose outputs it reads.
    pub from: usize,
    pub map: LinearMap,
    /// The map's flat weights in `f32`, once they are needed.
    pub narrowed: OnceLock<Vec<f32>>,
}

impl Term {
    fn new(from: usize, map: LinearMap) -> Self {
        Self { from, map, narrowed: OnceLock::new() }
    }
}

/// What a layer does with its argument.
#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// Nothing: the inputs, linear layers that had to stay apart, and the factors of products.
    Linear {
        is_factor: bool,
    },
    Activation(Activation),
    /// It has no argument. Each neuron multiplies a pair of outputs of two layers of factors.
    Product {
        factors: [usize; 2],
        pairs: Vec<[u32; 2]>,
    },
}

impl Kind {
    #[inline]
    pub fn function(&self) -> Option<Activation> {
        if let Self::Activation(function) = self { Some(*function) } else { None }
    }

    /// Whether relaxations depend on the ranges of its arguments.
    #[inline]
    pub fn is_ranged(&self) -> bool {
        matches!(self, Self::Activation(_) | Self::Linear { is_factor: true })
    }

    /// Whether it is a product, or an activation that no split makes linear.
    #[inline]
    pub fn is_smooth(&self) -> bool {
        match self {
            Self::Linear { .. } => false,
            Self::Activation(function) => *function != Activation::Relu && !function.is_step(),
            Self::Product { .. } => true,
        }
    }

    /// A factor counts as curved, since a tighter range always helps.
    #[inline]
    pub fn piece(&self, range: Interval) -> Piece {
        self.function().map_or(Piece::Curved, |function| function.piece(range))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub terms: Vec<Term>,
    pub bias: Vec<f64>,
    /// What each neuron's bias adds to its magnitude, with room for the bias's own error.
    pub bias_magnitude: Vec<f64>,
    /// Times a neuron's magnitude, this covers the error of its weights and of summing them.
    pub error: f64,
    pub kind: Kind,
    /// Holds every argument, whatever the inputs. Rounded bounds may fail to show it.
    pub known: Interval,
    /// The source node whose elements are this layer's outputs.
    pub source: NodeId,
    /// Whether an objective reads it.
    pub observed: bool,
    /// An earlier layer with the same function, whose neurons stay close to its own.
    pub twin: Option<usize>,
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
    /// Times the size of a back-substituted sum, this covers its rounding and all weight errors.
    pub(crate) substitution_error: f64,
    /// Whether the errors are mostly those of the model's floats, and so too large to be lax with.
    pub(crate) is_float: bool,
    /// Whether every neuron must keep its place and its lines, as the steps of a proof have them.
    pub(crate) is_for_proof: bool,
    /// Set if a GPU may take the large products of its plans.
    pub(crate) products: Option<Arc<Products>>,
    /// By atom. Those that only shape a box have none.
    objectives: Vec<Option<Objective>>,
}

impl Network {
    /// Derives the analysis graph.
    pub fn new(problem: &Problem, isa: Isa) -> Self {
        Self::derive(problem, isa, false)
    }

    /// The same. If it `is_for_proof`, each element of a broadcast is a neuron of its own.
    pub fn derive(problem: &Problem, isa: Isa, is_for_proof: bool) -> Self {
        let atoms = &problem.formula().atoms;
        let mut wanted = vec![false; atoms.len()];
        for disjunct in problem.cases().iter().flat_map(|case| &case.disjuncts) {
            disjunct.for_each_atom(&mut |id| wanted[id.index()] = true);
        }
        let wanted_atoms = atoms.iter().zip(&wanted).filter(|pair| *pair.1).map(|pair| pair.0);
        let mut targets: Vec<NodeId> =
            wanted_atoms.flat_map(|atom| &atom.terms).map(|term| term.0.node).collect();
        targets.dedup();
        targets.extend(bypassed_domains(problem, &targets));
        targets.sort_unstable();
        targets.dedup();

        let layers =
            derive::layers(problem.real_graph(), problem.chains(), &targets, !is_for_proof);
        let layer_of: Vec<usize> = (0..layers.len()).filter(|&l| layers[l].observed).collect();
        let objective = |atom: &Atom| {
            let terms = atom.terms.iter().map(|(Variable { node, element }, factor)| {
                let layer = layer_of[targets.partition_point(|target| target < node)] as u32;
                (Element { layer, index: *element }, exact::nearest(factor))
            });
            Objective { terms: terms.collect(), constant: exact::nearest(&atom.constant) }
        };
        let objectives = atoms.iter().zip(wanted).map(|(a, wanted)| wanted.then(|| objective(a)));
        // No sum has more summands than there are neurons, counted once for each map into them.
        let summands: usize =
            layers.iter().map(|layer| layer.size() * layer.terms.len().max(2)).sum();
        let weight_error = layers.iter().map(|layer| layer.error).fold(0.0, f64::max);
        let substitution_error = weight_error + (2 * summands + 16) as f64 * f64::EPSILON;
        let (objectives, is_float) = (objectives.collect(), problem.is_float());
        let mut network = Self {
            isa,
            objectives,
            layers,
            substitution_error,
            is_float,
            is_for_proof,
            products: None,
        };
        let bounded = problem.cases().iter().find(|case| case.unbounded_inputs().next().is_none());
        let twins = bounded.map(|case| twins::find(&network, &case.region)).unwrap_or_default();
        network.layers.iter_mut().zip(twins).for_each(|(layer, twin)| layer.twin = twin);
        network
    }

    /// What the rounding of a neuron's coefficient is charged for. A checker has the exact coefficient,
    /// and so passes that difference on to the argument, along a line that may leave the outputs by far.
    #[inline]
    pub(crate) fn charged(
        &self,
        function: Option<Activation>,
        argument: Interval,
        output: f64,
    ) -> f64 {
        let Some(function) = function.filter(|_| self.is_for_proof) else { return output };
        let Interval { lower, upper } = argument;
        let steepness = match function {
            Activation::Relu | Activation::Floor | Activation::Round(_) => {
                f64::from(function.interval(argument).width() > 0.0)
            }
            _ => [lower, upper, 0f64.max(lower).min(upper)]
                .into_iter()
                .fold(0.0, |most, z| function.derivative(z).abs().max(most)),
        };
        // A NaN, from a flat function on a range without ends, is passed over.
        (steepness * argument.magnitude()).max(output)
    }

    /// Lets the run's GPU take the large products of its passes in `f32`.
    pub fn offloading(self, budget: &Budget) -> Self {
        let may_join = budget.device.choice != DeviceChoice::Cpu;
        Self { products: may_join.then(|| Arc::new(Products::new(budget))), ..self }
    }

    /// Whether some of its layers are near copies of others.
    pub fn has_twins(&self) -> bool {
        self.layers.iter().any(|layer| layer.twin.is_some())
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

    /// A neuron's source node, and its position among the neurons of all that node's layers. A
    /// product counts twice, once for the slope of each factor.
    pub fn place(&self, Element { layer, index }: Element) -> (NodeId, u32) {
        let (earlier, own) = (&self.layers[..layer as usize], &self.layers[layer as usize]);
        let siblings = earlier.iter().rev().take_while(|other| other.source == own.source);
        let first: usize = siblings.filter(|other| other.kind.is_ranged()).map(Layer::size).sum();
        (own.source, first as u32 + if own.kind.is_ranged() { index } else { 2 * index })
    }

    /// A layer's products, each with the slopes of its tangent plane at the centre of its factors.
    pub(crate) fn tangents<'s>(
        &'s self,
        number: usize,
        range: impl Fn(usize, usize) -> Interval + 's,
    ) -> impl Iterator<Item = (Element, [f64; 2])> + 's {
        let (factors, pairs) = match &self.layers[number].kind {
            Kind::Product { factors, pairs } => (*factors, &pairs[..]),
            _ => ([0; 2], &[][..]),
        };
        (0..).zip(pairs).map(move |(index, pair)| {
            let slopes = [1, 0].map(|other| range(factors[other], pair[other] as usize).middle());
            (Element { layer: number as u32, index }, slopes)
        })
    }

    /// The source of a neuron under its [`crate::Plan::name`].
    pub fn source_of_name(&self, [layer, index]: [u32; 2]) -> Variable {
        self.source(Element { layer, index })
    }

    /// The neurons that the objectives read.
    pub fn observed(&self) -> impl Iterator<Item = Element> + '_ {
        self.objectives.iter().flatten().flat_map(Objective::neurons)
    }

    /// Identifies the way in which the source graph was cut into layers.
    pub fn layout(&self) -> u64 {
        let mut hash = Fingerprint::default();
        for layer in &self.layers {
            [layer.source.0 as usize, layer.size(), layer.terms.len()]
                .iter()
                .for_each(|&word| hash.add(word as u64));
        }
        hash.0
    }

    /// The number of layers, counting the inputs.
    pub fn depth(&self) -> usize {
        self.layers.len()
    }

    /// The number of neurons with an activation or a product.
    pub fn nonlinear_count(&self) -> usize {
        let nonlinear =
            self.layers.iter().filter(|layer| !matches!(layer.kind, Kind::Linear { .. }));
        nonlinear.map(Layer::size).sum()
    }

    /// The number of those that no split makes linear.
    pub fn smooth_count(&self) -> usize {
        self.layers.iter().filter(|layer| layer.kind.is_smooth()).map(Layer::size).sum()
    }

    /// Whether a layer is made of such neurons.
    pub fn is_smooth(&self, number: usize) -> bool {
        self.layers[number].kind.is_smooth()
    }

    /// Whether a layer is made of the factors of products.
    pub fn is_factor(&self, number: usize) -> bool {
        matches!(self.layers[number].kind, Kind::Linear { is_factor: true })
    }

    /// How long one evaluation in `f64` takes, in dense multiplications.
    pub fn cost(&self) -> usize {
        self.layers.iter().flat_map(|layer| &layer.terms).map(|term| term.map.cost()).sum()
    }

    /// The part of that cost which is due to convolutions.
    pub fn convolution_cost(&self) -> usize {
        let maps = self.layers.iter().flat_map(|layer| &layer.terms).map(|term| &term.map);
        maps.filter(|map| matches!(map, LinearMap::Conv(_))).map(LinearMap::cost).sum()
    }

    /// For each input, the sum of the absolute values of the weights that leave it.
    pub fn input_weights(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.layers[0].size()];
        for layer in &self.layers {
            let mut row = vec![0.0; layer.size()];
            for term in layer.terms.iter().filter(|term| term.from == 0) {
                for (input, sum) in sums.iter_mut().enumerate() {
                    term.map.add_row(input, &mut row);
                    *sum += row.iter_mut().map(|weight| std::mem::take(weight).abs()).sum::<f64>();
                }
            }
        }
        sums
    }

    /// The number of positions in each channel of a layer, or 1 if it is no image.
    pub(crate) fn area(&self, number: usize) -> usize {
        let layer = &self.layers[number];
        let area = |term: &Term| match &term.map {
            LinearMap::Conv(map) => map.conv.output_area(),
            LinearMap::Sparse { .. }
                if self.layers[term.from].size() == layer.size() && term.from > 0 =>
            {
                self.area(term.from)
            }
            _ => 1,
        };
        layer.terms.first().map_or(1, area)
    }
}

/// The operations that may leave their domain, on which the formula as parsed depends but `targets`
/// do not. Two scores of a Softmax compare as its results do only where the others are defined.
fn bypassed_domains(problem: &Problem, targets: &[NodeId]) -> Vec<NodeId> {
    let graph = problem.graph();
    let terms = problem.formula().atoms.iter().flat_map(|atom| &atom.terms);
    let mut named: Vec<NodeId> = terms.map(|term| term.0.node).collect();
    named.dedup();
    let [parsed, kept] = [&named[..], targets].map(|nodes| graph.uses(nodes));
    let is_bypassed = |id: &NodeId| {
        let node = graph.node(*id);
        parsed[id.index()] > 0 && kept[id.index()] == 0 && node.varies && node.is_partial()
    };
    (0..graph.nodes().len() as u32).map(NodeId).filter(is_bypassed).collect()
}

impl Objective {
    /// A linear function of the inputs.
    pub fn of_inputs(factors: impl Iterator<Item = (usize, f64)>, constant: f64) -> Self {
        let terms =
            factors.map(|(input, factor)| (Element { layer: 0, index: input as u32 }, factor));
        Self { terms: terms.collect(), constant }
    }

    /// The neurons that it reads.
    pub fn neurons(&self) -> impl Iterator<Item = Element> + '_ {
        self.terms.iter().map(|term| term.0)
    }
}
