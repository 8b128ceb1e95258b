//! Bounds on a ReLU network over a box with few sides, read off at the corners of the box.
//!
//! Each neuron takes the phase that it has at the centre, and a *residual* `r = relu(±z)` makes up
//! for that where the phase is wrong. Every argument is then a linear form in the inputs and the
//! residuals. With negative coefficients dropped, it is below a convex function, so the corners of
//! the box show its maximum. That relaxes all neurons together, where lines relax each alone.
//!
//! Forms are in `f64` and relative to the centre. Values at corners are in `f32`, whose error is then
//! relative to how much a neuron varies on the box.

mod kernels;
mod planes;
mod residuals;

use nnprove_core::{Activation, Interval};

pub use self::planes::Outline;
use self::residuals::FindResiduals;
use crate::kernels::Matrix;
use crate::network::Kind;
use crate::{Network, TINY};

/// Every further side doubles the work.
const MOST_AXES: usize = 10;

/// Beyond this many residuals a box is refused.
const MOST_RESIDUALS: usize = 400;

/// The most residuals of an objective that are not relaxed.
const MOST_EXACT: usize = 2;

/// Sizes stay between the first two. So `f32` does not overflow, and the third covers its underflow.
const LARGEST: f64 = 1e15;
const SMALLEST: f64 = 1e-20;
const UNDERFLOW: f64 = 1e-20;

/// With fewer corners than the widest vector has lanes, they repeat.
const FEWEST_CORNERS: usize = 16;

const ERROR: usize = 0;
const MAGNITUDE: usize = 1;

/// The workspace for one network and one list of free inputs.
#[derive(Debug)]
pub struct CornerBounds<'a> {
    network: &'a Network,
    axes: Vec<usize>,
    /// For each axis: the centre and the radius of the box. The forms are over `(x - centre) / radius`.
    frame: Vec<[f64; 2]>,
    layers: Vec<LayerForms>,
    /// For each column of the forms, its value at each corner: 1, the axes, and bounds on residuals.
    table: Matrix<f32>,
    /// For each residual's column, the bound before its `relu`.
    arguments: Matrix<f32>,
    columns: Vec<Column>,
    /// An objective's bounds at the corners.
    values: Matrix<f32>,
    /// Scratch space: the columns of a form whose factors are not zero.
    picks: Vec<u32>,
    /// Scratch space: for each neuron a quick bound, or for each column a factor.
    reach: Vec<f32>,
    candidates: Vec<u32>,
    /// The objective last loaded.
    objective: Vec<f64>,
    objective_error: f64,
}

#[derive(Clone, Copy, Debug)]
struct Column {
    /// Of its values at the corners.
    greatest: f32,
    mean: f32,
    /// The undecided share of the box that is put down to it.
    charge: f32,
}

#[derive(Debug)]
struct LayerForms {
    /// A row for each column so far, and a column for each neuron.
    forms: Matrix<f64>,
    /// How far each form may be off, and a bound on the sum of the sizes of its terms.
    sizes: Matrix<f64>,
    /// The forms of convex functions above each argument, or if it is on, above its negation.
    convex: Matrix<f32>,
    /// The neurons that are on at the centre, and with them those that have a residual.
    on: Vec<u32>,
    alive: Vec<u32>,
    /// The neurons whose residuals are the columns from `first_column` on.
    residuals: Vec<u32>,
    first_column: usize,
}

impl<'a> CornerBounds<'a> {
    /// Whether it takes a network with this many free inputs.
    pub fn suits(network: &Network, axes: usize) -> bool {
        let is_plain = |layer: &crate::network::Layer| match layer.kind {
            Kind::Linear { is_factor } => !is_factor,
            Kind::Activation(function) => function == Activation::Relu && !layer.observed,
            Kind::Product { .. } => false,
        };
        (1..=MOST_AXES).contains(&axes) && network.layers.iter().all(is_plain)
    }

    /// Allocates the workspace for a network that it [`Self::suits`].
    pub fn new(network: &'a Network, axes: &[usize]) -> Self {
        let layers = network.layers.iter().map(|layer| LayerForms {
            forms: Matrix::zeros(1, layer.size()),
            sizes: Matrix::zeros(2, layer.size()),
            convex: Matrix::zeros(0, layer.size()),
            on: (0..layer.size() as u32).collect(),
            alive: (0..layer.size() as u32).collect(),
            residuals: Vec::new(),
            first_column: 0,
        });
        let most = 1 + axes.len() + network.nonlinear_count().min(MOST_RESIDUALS);
        let corners = FEWEST_CORNERS.max(1 << axes.len());
        let table = Matrix::from_fn(most, corners, |column, corner| match column.checked_sub(1) {
            Some(axis) if axis < axes.len() && corner >> axis & 1 == 0 => -1.0,
            _ => 1.0,
        });
        Self {
            network,
            axes: axes.to_vec(),
            frame: Vec::new(),
            layers: layers.collect(),
            arguments: table.clone(),
            table,
            columns: Vec::new(),
            values: Matrix::zeros(1 << MOST_EXACT, corners),
            picks: vec![0; most],
            reach: Vec::new(),
            candidates: Vec::new(),
            objective: Vec::new(),
            objective_error: 0.0,
        }
    }

    /// The free inputs.
    pub fn axes(&self) -> &[usize] {
        &self.axes
    }

    /// Computes all forms on `region`. False if its values or its residuals are too many.
    pub fn propagate(&mut self, region: &[Interval]) -> bool {
        self.load_inputs(region);
        (1..self.layers.len()).all(|number| {
            let is_linear = self.network.layers[number].kind.function().is_none();
            self.multiply(number)
                && (is_linear || self.network.isa.dispatch(FindResiduals(self, number)))
        })
    }

    fn load_inputs(&mut self, region: &[Interval]) {
        let LayerForms { forms, sizes, .. } = &mut self.layers[0];
        forms.reset(1 + self.axes.len());
        for (input, side) in region.iter().enumerate() {
            let centre = side.middle();
            let radius =
                (side.upper - centre).max(centre - side.lower) * (1.0 + 2.0 * f64::EPSILON) + TINY;
            forms.row_mut(0)[input] = centre;
            sizes.row_mut(ERROR)[input] = radius;
            sizes.row_mut(MAGNITUDE)[input] = centre.abs() + radius + TINY;
        }
        self.frame.clear();
        for (row, &input) in (1..).zip(&self.axes) {
            let radius = std::mem::take(&mut sizes.row_mut(ERROR)[input]);
            forms.row_mut(row)[input] = radius;
            self.frame.push([forms.row(0)[input], radius]);
        }
        self.columns.clear();
        self.columns.resize(1 + self.axes.len(), Column { greatest: 1.0, mean: 0.0, charge: 0.0 });
    }

    /// Computes one layer's forms and sizes. False if they are too large.
    fn multiply(&mut self, number: usize) -> bool {
        let (isa, layer) = (self.network.isa, &self.network.layers[number]);
        let (earlier, rest) = self.layers.split_at_mut(number);
        let LayerForms { forms, sizes, .. } = &mut rest[0];
        forms.reset(self.columns.len());
        forms.row_mut(0).copy_from_slice(&layer.bias);
        sizes.row_mut(ERROR).fill(0.0);
        sizes.row_mut(MAGNITUDE).copy_from_slice(&layer.bias_magnitude);
        for term in &layer.terms {
            let from = &earlier[term.from];
            term.map.accumulate::<false>(isa, &from.forms, &from.on, forms);
            term.map.accumulate::<true>(isa, &from.sizes, &from.alive, sizes);
        }
        // This also covers the sums over a form's columns that follow.
        let error = 2.0 * layer.error + (self.columns.len() + 8) as f64 * f64::EPSILON;
        isa.vectorise(
            #[inline(always)]
            || {
                for term in &layer.terms {
                    let from = &earlier[term.from];
                    for (&input, column) in from.residuals.iter().zip(from.first_column..) {
                        term.map.add_row(input as usize, forms.row_mut(column));
                    }
                }
                let stride = sizes.stride();
                let (errors, magnitudes) = sizes.padded_mut().split_at_mut(stride);
                let mut is_small = true;
                for (own, &magnitude) in errors.iter_mut().zip(&*magnitudes) {
                    *own += error * magnitude;
                    is_small &= magnitude <= LARGEST;
                }
                is_small
            },
        )
    }
}

/// Covers a sum in `f32` of this many products, whose sizes add up to at most `size`.
#[inline(always)]
fn rounding(terms: usize, size: f64) -> f64 {
    (terms + 8) as f64 * (f64::from(f32::EPSILON) * size + UNDERFLOW)
}
