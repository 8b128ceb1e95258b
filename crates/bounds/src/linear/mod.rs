//! Linear bounds by back-substitution, in a basis that leaves out the stable neurons.
//!
//! Each neuron's argument is written as a linear form in the free inputs and in the outputs of
//! earlier *unstable* neurons. Stable neurons vanish into the forms, so substitution runs through
//! a small triangular system. Beside each form goes a magnitude, which bounds the sum of the
//! absolute values of all that went into it, and so its rounding error.

mod cuts;
mod differences;
mod products;
mod propagate;
mod quadratic;
mod remainders;

use nnprove_core::{Activation, Interval, Line, Stop};

use self::differences::{Differences, Twin};
use self::remainders::Remainders;
use crate::kernels::{LANES, Matrix, Rows, Triangle};
use crate::network::Kind;
use crate::{Element, Network};

/// Why a box could not be bounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// Its values are too large.
    Overflow,
    /// This function may leave its domain.
    Domain(Activation),
    /// The budget ran out.
    Stopped(Stop),
}

/// A neuron that is in the basis, between two lines.
#[derive(Clone, Copy, Debug)]
pub struct Relaxed {
    /// The neuron.
    pub neuron: Element,
    /// The range of its argument.
    pub range: Interval,
    /// Its argument at the point last evaluated.
    pub argument: f64,
    /// `None` for a product, whose argument is its tangent plane, and for a neuron that passes
    /// its argument on and is here only to reset the magnitudes.
    pub function: Option<Activation>,
    /// About the widest distance between its lines.
    pub gap: f64,
    /// The most by which its argument's form is off, substitution included.
    slack: f64,
    /// If set, its argument and its output are differences from those of this twin.
    twin: Option<Twin>,
    /// Whether it is a product whose remainder is bounded together with others.
    is_joined: bool,
}

/// The workspace for linear bounds on one network. It stops allocating once it has grown.
#[derive(Debug)]
pub struct LinearBounds<'a> {
    network: &'a Network,
    layers: Vec<LayerForms>,
    triangle: Triangle,
    relaxed: Vec<Relaxed>,
    /// For each relaxed neuron, how steeply its argument depends on each free input.
    influence: Vec<f64>,
    rows: Rows,
    /// Set if neurons may be written as differences from their twins.
    differences: Option<Differences>,
    /// Set if the remainders of products may be bounded together.
    remainders: Option<Remainders>,
    /// The slack of each objective in `rows`.
    row_slack: [f64; LANES],
    /// The positions in the list of ranges that the current layer has to tighten.
    undecided: Vec<u32>,
    /// The value of each column at the point last evaluated.
    values: Vec<f64>,
    /// The relative error of one substitution.
    substitution_error: f64,
}

#[derive(Debug)]
struct LayerForms {
    /// A row for each column of the basis so far, and a column for each neuron.
    forms: Matrix<f64>,
    /// One row: the magnitude of each neuron's argument, and later of its output.
    magnitudes: Matrix<f64>,
    /// Times a magnitude, this bounds how far a form is from the true value.
    error: f64,
    /// The neurons whose output is their form.
    inlined: Vec<u32>,
    /// The neurons whose outputs are the columns from `first_column` on.
    columns: Vec<u32>,
    first_column: usize,
    /// Those of them whose column is only a difference, each with its twin's column.
    borrowed: Vec<[usize; 2]>,
    /// For a layer of factors: their ranges, and how steeply each depends on each free input.
    ranges: Vec<Interval>,
    influence: Vec<f64>,
    /// For an observed layer, its values at the point last evaluated.
    values: Vec<f64>,
}

impl<'a> LinearBounds<'a> {
    /// Allocates the workspace.
    pub fn new(network: &'a Network) -> Self {
        let mut layers: Vec<LayerForms> = Vec::new();
        for layer in &network.layers {
            layers.push(LayerForms {
                forms: Matrix::zeros(1, layer.size()),
                magnitudes: Matrix::zeros(1, layer.size()),
                error: layer.error,
                inlined: Vec::new(),
                columns: Vec::new(),
                first_column: 0,
                borrowed: Vec::new(),
                ranges: Vec::new(),
                influence: Vec::new(),
                values: vec![0.0; if layer.observed { layer.size() } else { 0 }],
            });
        }
        let most_columns: usize = network.layers.iter().map(|layer| layer.size()).sum();
        Self {
            network,
            layers,
            triangle: Triangle::default(),
            relaxed: Vec::new(),
            influence: Vec::new(),
            rows: Rows::new(),
            differences: None,
            remainders: None,
            row_slack: [0.0; LANES],
            undecided: Vec::new(),
            values: Vec::new(),
            substitution_error: (3 * most_columns + 10) as f64 * f64::EPSILON,
        }
    }

    /// The same with what no proof step expresses: a relaxed neuron may be its difference from its
    /// twin, and the remainders of products may cancel.
    pub fn without_proof(network: &'a Network) -> Self {
        let has_products =
            network.layers.iter().any(|own| matches!(own.kind, Kind::Product { .. }));
        Self {
            differences: network.has_twins().then(Differences::new),
            remainders: has_products.then(Remainders::default),
            ..Self::new(network)
        }
    }

    /// The inputs that the box leaves room to vary. Points and cuts are over these alone.
    #[inline]
    pub fn free_inputs(&self) -> &[u32] {
        &self.layers[0].columns
    }

    /// The share of its products that substitution through long bases has needed so far.
    #[inline]
    pub fn density(&self) -> f64 {
        let [saved, made] = self.rows.skipped;
        made as f64 / (saved + made) as f64
    }

    /// The neurons in the basis, in order.
    #[inline]
    pub fn relaxed(&self) -> &[Relaxed] {
        &self.relaxed
    }

    /// The lines below and above each neuron of [`Self::relaxed`], as functions of its form.
    #[inline]
    pub fn lines(&self) -> &[[Line; 2]] {
        &self.triangle.lines
    }

    /// Whether a neuron of the basis is a product.
    pub fn is_product(&self, neuron: Element) -> bool {
        !self.network.layers[neuron.layer as usize].kind.is_ranged()
    }

    /// Whether a neuron is relaxed, and not a part of the forms.
    pub fn is_in_basis(&self, Element { layer, index }: Element) -> bool {
        self.layers[layer as usize].columns.binary_search(&index).is_ok()
    }

    /// After a propagation that did not fail: all products, and the slopes of their factors.
    pub fn products(&self) -> impl Iterator<Item = (Element, [f64; 2])> + '_ {
        let range = |layer: usize, index: usize| self.layers[layer].ranges[index];
        (0..self.layers.len()).flat_map(move |number| self.network.tangents(number, range))
    }

    /// How steeply the argument of a relaxed neuron depends on each free input, roughly.
    #[inline]
    pub fn influence(&self, relaxed: usize) -> &[f64] {
        let count = self.free_inputs().len();
        &self.influence[relaxed * count..][..count]
    }
}

impl Relaxed {
    /// Lines that enclose the neuron as a function of its computed form, with all rounding paid.
    #[inline]
    fn lines(&self, near: Option<f64>, substitution_error: f64) -> [Line; 2] {
        let [mut below, mut above] = match (self.function, self.twin) {
            (_, Some(twin)) => twin.lines(self.range),
            (Some(function), _) => function.relax(self.range, near),
            (None, _) => [-0.5, 0.5].map(|side| Line { slope: 1.0, intercept: side * self.gap }),
        };
        let room =
            |line: Line| line.slope.abs() * self.slack + line.intercept.abs() * substitution_error;
        below.intercept -= room(below);
        above.intercept += room(above);
        [below, above]
    }
}
