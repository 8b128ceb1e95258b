//! Bounds on a ReLU network over a box with few sides, read off at the corners of the box.
//!
//! Each neuron takes the phase that it has at the centre, and a *residual* `r = relu(±z)` makes up
//! for that where the phase is wrong. Every argument is then a linear form in the inputs and the
//! residuals. With negative coefficients dropped, it is below a convex function, so the corners of
//! the box show its maximum. That relaxes all neurons together, where lines relax each alone.
//!
//! Forms are in `f64` and relative to the centre. Values at corners are in `f32`, whose error is then
//! relative to how much a neuron varies on the box.

mod planes;

use nnprove_core::{Activation, Interval};

pub use self::planes::Outline;
use crate::kernels::{self, Matrix};
use crate::network::Kind;
use crate::{Network, TINY};

/// Every further side doubles the work.
const MOST_AXES: usize = 10;

/// Beyond this many residuals a box is refused.
const MOST_RESIDUALS: usize = 400;

/// Sizes stay below the first, so the second covers all underflow in `f32`.
const LARGEST: f64 = 1e15;
const UNDERFLOW: f64 = 1e-20;

/// Corners are handled in groups of this many. With fewer, they repeat.
const GROUP: usize = 16;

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
    /// For each column, its share of each axis in its linear part.
    influence: Vec<f32>,
    /// Rows of coefficients, and their values at the corners.
    source: Matrix<f32>,
    values: Matrix<f32>,
    all_columns: Vec<u32>,
    /// For each neuron of the current layer, a quick bound on its residual.
    reach: Vec<f64>,
    candidates: Vec<u32>,
    /// The objective last loaded.
    objective: Vec<f64>,
    objective_error: f64,
}

/// Of a column's values at the corners.
#[derive(Clone, Copy, Debug)]
struct Column {
    greatest: f64,
    mean: f64,
}

#[derive(Debug)]
struct LayerForms {
    /// A row for each column so far, and a column for each neuron.
    forms: Matrix<f64>,
    /// How far each form may be off, and a bound on the sum of the sizes of its terms.
    sizes: Matrix<f64>,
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
            on: (0..layer.size() as u32).collect(),
            alive: (0..layer.size() as u32).collect(),
            residuals: Vec::new(),
            first_column: 0,
        });
        let most = 1 + axes.len() + network.nonlinear_count().min(MOST_RESIDUALS);
        let corners = GROUP.max(1 << axes.len());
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
            influence: vec![0.0; most * axes.len()],
            source: Matrix::zeros(0, most),
            values: Matrix::zeros(0, corners),
            all_columns: (0..most as u32).collect(),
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
            self.multiply(number) && (is_linear || self.find_residuals(number))
        })
    }

    fn load_inputs(&mut self, region: &[Interval]) {
        let LayerForms { forms, sizes, .. } = &mut self.layers[0];
        forms.reset(1 + self.axes.len());
        for (input, side) in region.iter().enumerate() {
            let centre = side.middle();
            let radius = (side.upper - centre).max(centre - side.lower) * (1.0 + 2.0 * f64::EPSILON);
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
        self.columns.resize(1 + self.axes.len(), Column { greatest: 1.0, mean: 0.0 });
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

    /// Gives a column to each neuron whose phase may change on the box. False if there is no room.
    fn find_residuals(&mut self, number: usize) -> bool {
        let (isa, count) = (self.network.isa, self.columns.len());
        isa.vectorise(
            #[inline(always)]
            || self.load_candidates(number),
        );
        if count + self.candidates.len() > self.table.rows() {
            return false;
        }
        self.values.reset(self.candidates.len());
        kernels::accumulate(isa, &self.source, &self.all_columns[..count], &self.table, &mut self.values);
        isa.vectorise(
            #[inline(always)]
            || self.keep_residuals(number),
        )
    }

    /// Lists the neurons that a quick bound leaves open, with a row of `source` for each.
    #[inline(always)]
    fn load_candidates(&mut self, number: usize) {
        let Self { layers, columns, reach, candidates, source, axes, .. } = self;
        let LayerForms { forms, sizes, on, .. } = &mut layers[number];
        let (centres, errors) = (forms.row(0), sizes.row(ERROR));
        reach.clear();
        reach.extend_from_slice(errors);
        for row in 1..=axes.len() {
            for (sum, coefficient) in reach.iter_mut().zip(forms.row(row)) {
                *sum += coefficient.abs();
            }
        }
        for (row, column) in columns.iter().enumerate().skip(1 + axes.len()) {
            for ((sum, &coefficient), &centre) in reach.iter_mut().zip(forms.row(row)).zip(centres) {
                let towards = if centre > 0.0 { -coefficient } else { coefficient };
                *sum += if towards > 0.0 { towards } else { 0.0 } * column.greatest;
            }
        }
        // Phases are unpredictable, so these lists are filled without branches.
        on.resize(centres.len(), 0);
        candidates.resize(centres.len(), 0);
        let (mut on_count, mut open_count) = (0, 0);
        for (index, (&centre, &reach)) in (0..).zip(centres.iter().zip(&*reach)) {
            (on[on_count], candidates[open_count]) = (index, index);
            on_count += usize::from(centre > 0.0);
            open_count += usize::from(reach > centre.abs());
        }
        on.truncate(on_count);
        candidates.truncate(open_count);

        source.grow(open_count);
        let (stride, entries) = (forms.stride(), forms.padded());
        for (position, &index) in candidates.iter().enumerate() {
            let (index, row) = (index as usize, &mut source.row_mut(position)[..columns.len()]);
            let sign = if centres[index] > 0.0 { -1.0 } else { 1.0 };
            for (column, entry) in row.iter_mut().enumerate() {
                *entry = std::hint::black_box(sign * entries[column * stride + index]) as f32;
            }
            drop_negative(&mut row[1 + axes.len()..]);
            let room = errors[index] + rounding(columns.len(), 2.0 * reach[index]);
            row[0] = (room - centres[index].abs()) as f32;
        }
    }

    /// Makes columns of the candidates that are above zero at some corner.
    #[inline(always)]
    fn keep_residuals(&mut self, number: usize) -> bool {
        let Self { layers, columns, candidates, source, values, table, arguments, influence, axes, .. } = self;
        let LayerForms { forms, sizes, on, alive, residuals, first_column } = &mut layers[number];
        *first_column = columns.len();
        residuals.clear();
        alive.clone_from(on);
        let mut is_small = true;
        for (position, &neuron) in candidates.iter().enumerate() {
            let (index, column, bounds) = (neuron as usize, columns.len(), values.row(position));
            let (mut greatest, mut sums) = ([0.0f32; GROUP], [0.0f32; GROUP]);
            let rows = table.row_mut(column).as_chunks_mut::<GROUP>().0.iter_mut().zip(arguments.row_mut(column).as_chunks_mut().0);
            for ((residual, argument), group) in rows.zip(bounds.as_chunks::<GROUP>().0) {
                *argument = *group;
                let mut own = *group;
                drop_negative(&mut own);
                *residual = own;
                for lane in 0..GROUP {
                    greatest[lane] = if own[lane] > greatest[lane] { own[lane] } else { greatest[lane] };
                    sums[lane] += own[lane];
                }
            }
            let greatest = f64::from(highest(greatest));
            if greatest > 0.0 {
                columns.push(Column { greatest, mean: f64::from(total(sums)) / bounds.len() as f64 });
                residuals.push(neuron);
                if forms.row(0)[index] <= 0.0 {
                    (sizes.row_mut(ERROR)[index], sizes.row_mut(MAGNITUDE)[index]) = (0.0, 0.0);
                    alive.push(neuron);
                }
                sizes.row_mut(MAGNITUDE)[index] += greatest;
                is_small &= greatest <= LARGEST;
                influence[column * axes.len()..][..axes.len()].copy_from_slice(&source.row(position)[1..=axes.len()]);
            }
        }
        is_small
    }
}

/// Covers a sum in `f32` of this many products, whose sizes add up to at most `size`.
#[inline(always)]
fn rounding(terms: usize, size: f64) -> f64 {
    (terms + 8) as f64 * (f64::from(f32::EPSILON) * size + UNDERFLOW)
}

#[inline(always)]
fn drop_negative(values: &mut [f32]) {
    for value in values {
        *value = if *value > 0.0 { *value } else { 0.0 };
    }
}

#[inline(always)]
fn fold(mut lanes: [f32; GROUP], join: impl Fn(f32, f32) -> f32) -> f32 {
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = join(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
}

#[inline(always)]
fn highest(lanes: [f32; GROUP]) -> f32 {
    fold(lanes, |a, b| if a > b { a } else { b })
}

#[inline(always)]
fn total(lanes: [f32; GROUP]) -> f32 {
    fold(lanes, |a, b| a + b)
}
