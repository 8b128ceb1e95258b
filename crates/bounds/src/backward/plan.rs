//! The part of a network that some neurons depend on, laid out for the block kernel.

use std::ops::Range;
use std::sync::Arc;

use nnprove_core::{Activation, Interval, Line};

use super::Lanes;
use crate::gpu::Blocks;
use crate::kernels::{BATCH, Block, Float, Matrix, Tap, carry_blocks};
use crate::{Element, Network};

/// A neuron whose output is its argument.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inlined {
    pub row: u32,
    pub bias: f64,
    pub magnitude: f64,
}

/// A neuron between two lines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Curved {
    pub row: u32,
    pub element: Element,
    pub bias: f64,
    pub magnitude: f64,
    pub function: Activation,
    pub range: Interval,
    pub lines: [Line; 2],
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub row: u32,
    pub element: Element,
    pub factors: [u32; 2],
    /// The factors' positions in the plan's list of them.
    pub slots: [u32; 2],
    pub ranges: [Interval; 2],
}

/// A neuron that some product reads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    pub row: u32,
    pub element: Element,
    pub range: Interval,
}

/// An input, or a neuron that is as good as constant. Substitution ends at its range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub row: u32,
    pub element: Element,
    pub range: Interval,
}

/// A run of one of a plan's lists. Backwards they come in order, and forwards in reverse.
#[derive(Clone, Debug)]
pub(crate) enum Stage {
    Inlined(Range<usize>),
    Curved(Range<usize>),
    Products(Range<usize>),
    FixedCurved(Range<usize>),
    FixedProducts(Range<usize>),
    /// The blocks of one term of one layer.
    Blocks(Range<usize>, [usize; 2]),
    Links(Range<usize>),
}

/// How a plan takes products, and activations that are neither ReLUs nor steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Smooth {
    /// Like ReLUs: their lines are tuned, and they can be split.
    #[default]
    Tuned,
    /// By the lines that are closest on average, which need no memory in a lane.
    Fixed,
    /// The same for products. Substitution ends at the ranges of the activations.
    Ranges,
}

/// Each neuron in it has one row of lanes: its coefficients going backwards, and its values going
/// forwards. A plan can be built again and again in the same memory.
#[derive(Debug)]
pub struct Plan {
    pub(crate) network: Arc<Network>,
    /// Holds from the next build on.
    pub smooth: Smooth,
    pub(crate) row_count: u32,
    pub(crate) stages: Vec<Stage>,
    pub(crate) inlined: Vec<Inlined>,
    pub(crate) curved: Vec<Curved>,
    pub(crate) products: Vec<Product>,
    pub(super) fixed_curved: Vec<Curved>,
    pub(super) fixed_products: Vec<Product>,
    pub(crate) factors: Vec<Factor>,
    pub(crate) leaves: Vec<Leaf>,
    /// In each block, the first run is on the earlier layer.
    pub(super) blocks: Vec<Block>,
    pub(super) taps: Vec<Tap>,
    /// Single weights, each with its earlier row and its later row.
    pub(super) links: Vec<(f64, [u32; 2])>,
    /// By layer, each neuron's row, and the neurons that have one.
    pub(super) rows: Vec<Vec<u32>>,
    pub(super) support: Vec<Vec<u32>>,
    /// The magnitudes of the seeds, which have the first rows.
    pub(super) seed_magnitudes: Vec<f64>,
}

pub(super) const NO_ROW: u32 = u32::MAX;

/// The floats in which a plan can run.
pub(crate) trait Precision: Float {
    fn weights(network: &Network, term: [usize; 2]) -> &[Self];

    /// Has a GPU run a stage of blocks, if that is allowed and pays.
    fn offload(_: &Network, _term: [usize; 2], _: Blocks, _rows: &mut Matrix<Self>) -> bool {
        false
    }
}

impl Precision for f64 {
    fn weights(network: &Network, [layer, term]: [usize; 2]) -> &[f64] {
        network.layers[layer].terms[term].map.flat_weights()
    }
}

impl Precision for f32 {
    fn weights(network: &Network, [layer, term]: [usize; 2]) -> &[f32] {
        let term = &network.layers[layer].terms[term];
        term.narrowed.get_or_init(|| term.map.flat_weights().iter().map(|&w| w as f32).collect())
    }

    #[inline]
    fn offload(network: &Network, term: [usize; 2], stage: Blocks, rows: &mut Matrix<f32>) -> bool {
        let weights = Self::weights(network, term);
        network.products.as_ref().is_some_and(|products| products.carry(term, weights, stage, rows))
    }
}

impl Plan {
    /// An empty plan.
    pub fn new(network: &Arc<Network>) -> Self {
        Self {
            network: network.clone(),
            smooth: Smooth::Tuned,
            row_count: 0,
            stages: Vec::new(),
            inlined: Vec::new(),
            curved: Vec::new(),
            products: Vec::new(),
            fixed_curved: Vec::new(),
            fixed_products: Vec::new(),
            factors: Vec::new(),
            leaves: Vec::new(),
            blocks: Vec::new(),
            taps: Vec::new(),
            links: Vec::new(),
            rows: network.layers.iter().map(|layer| vec![NO_ROW; layer.size()]).collect(),
            support: vec![Vec::new(); network.layers.len()],
            seed_magnitudes: Vec::new(),
        }
    }

    /// Whether the plan reaches this neuron.
    #[inline]
    pub fn contains(&self, element: Element) -> bool {
        self.row(element) != NO_ROW
    }

    #[inline]
    pub(crate) fn row(&self, Element { layer, index }: Element) -> u32 {
        self.rows[layer as usize][index as usize]
    }

    /// The number of neurons and products whose lines can be tuned.
    pub fn relaxed_count(&self) -> usize {
        self.curved.len() + self.products.len()
    }

    /// Whether some of them are products.
    pub fn has_products(&self) -> bool {
        !self.products.is_empty()
    }

    /// Whether all that it relaxes are ReLUs.
    pub fn has_only_relus(&self) -> bool {
        !self.has_products() && self.curved.iter().all(|neuron| neuron.function == Activation::Relu)
    }

    /// The ranges of the variables of a cut, each with its position if it is an input.
    pub fn leaves(&self) -> impl ExactSizeIterator<Item = (Interval, Option<usize>)> + '_ {
        let input = |element: Element| (element.layer == 0).then_some(element.index as usize);
        self.leaves.iter().map(move |leaf| (leaf.range, input(leaf.element)))
    }

    /// About how many nanoseconds one pass in `f32` takes.
    pub fn work(&self) -> u64 {
        let products: usize = self.blocks.iter().map(|[a, b]| (a.len() + 2) * (b.len() + 2)).sum();
        let curves =
            self.curved.iter().filter(|neuron| neuron.function != Activation::Relu).count();
        let cycles = products + 4 * self.links.len() + 12 * self.row_count as usize;
        let cycles = cycles + 8 * (self.fixed_curved.len() + self.fixed_products.len());
        (cycles + 25 * self.relaxed_count() + 600 * curves) as u64 / 3 + 200
    }

    /// About how many bytes a [`super::Dual`] needs to run it.
    pub fn bytes(&self) -> usize {
        size_of::<Lanes>() * (3 * self.row_count as usize + 16 * self.relaxed_count())
    }

    /// Runs a stage of weights: backwards `into` 0, or forwards `into` 1.
    #[inline(always)]
    pub(crate) fn carry<T: Precision>(&self, stage: &Stage, into: usize, rows: &mut Matrix<T>) {
        match stage {
            Stage::Blocks(blocks, term) => {
                let (blocks, weights) =
                    (&self.blocks[blocks.clone()], T::weights(&self.network, *term));
                if !T::offload(&self.network, *term, (blocks, &self.taps, into), rows) {
                    carry_blocks(self.network.isa, weights, blocks, &self.taps, into, rows);
                }
            }
            Stage::Links(links) => {
                let rows = rows.lanes_mut();
                for (weight, ends) in &self.links[links.clone()] {
                    let (weight, source) = (T::from_f64(*weight), rows[ends[1 - into] as usize]);
                    let target = &mut rows[ends[into] as usize];
                    for lane in 0..BATCH {
                        target[lane] += weight * source[lane];
                    }
                }
            }
            _ => {}
        }
    }
}
