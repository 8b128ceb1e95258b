//! Where an objective surely has one sign, as an intersection of half-spaces.
//!
//! A plane that is above a convex function at every corner is above it on the whole box. The
//! residuals that cost most are not relaxed at all: each of their phases gets a plane of its own.

use pulp::{Simd, WithSimd};

use super::kernels::{add_multiple, combine, dot, extreme};
use super::*;
use crate::{Element, Objective};

/// An objective that stays within this many times its error of zero may be a tie.
const NOISE: f64 = 64.0;

/// A residual is kept exact if it has this share of what the relaxed ones cost.
const WORTHY_SHARE: f32 = 0.25;

/// Axes that move a residual by less than this share of its size get little of its charge. Earlier
/// residuals move it then, and splitting those axes would go on for ever.
const LEAST_MOVE: f32 = 0.05;

/// Where an objective surely has a given sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outline {
    /// On the whole box.
    Everywhere,
    /// Nowhere, as far as the bounds show.
    Nowhere,
    /// Where all the planes are above zero.
    Planes,
}

impl CornerBounds<'_> {
    /// An objective's rounded value at the centre of the box.
    #[inline]
    pub fn centre(&self, objective: &Objective) -> f64 {
        let term = |&(Element { layer, index }, factor): &(Element, f64)| {
            factor * self.layers[layer as usize].forms.row(0)[index as usize]
        };
        objective.constant + objective.terms.iter().map(term).sum::<f64>()
    }

    /// Makes an objective the current one. False if it is too large, or so small that it may be a tie.
    pub fn load(&mut self, objective: &Objective) -> bool {
        let form = &mut self.objective;
        form.clear();
        form.resize(self.columns.len(), 0.0);
        form[0] = objective.constant;
        let (mut error, mut magnitude) = (0.0, objective.constant.abs() + TINY);
        for &(Element { layer, index }, factor) in &objective.terms {
            let LayerForms { forms, sizes, .. } = &self.layers[layer as usize];
            let (entries, stride) = (&forms.padded()[index as usize..], forms.stride());
            for (column, sum) in form[..forms.rows()].iter_mut().enumerate() {
                *sum += factor * entries[column * stride];
            }
            error += factor.abs() * sizes.row(ERROR)[index as usize];
            magnitude += factor.abs() * sizes.row(MAGNITUDE)[index as usize];
        }
        let roundings = 2 * objective.terms.len() + form.len() + 8;
        self.objective_error = error + roundings as f64 * f64::EPSILON * magnitude + UNDERFLOW;
        let noise = NOISE * (self.objective_error + rounding(form.len(), 0.0));
        let mut terms = form
            .iter()
            .zip(&self.columns)
            .map(|(entry, column)| entry.abs() * f64::from(column.greatest));
        magnitude <= LARGEST && terms.any(|term| term > noise)
    }

    /// Finds where the current objective is surely above zero, or if not `is_above`, below it.
    /// Each plane is a constant and a coefficient for each free input.
    #[inline]
    pub fn outline(&mut self, is_above: bool, planes: &mut Vec<f64>) -> Outline {
        // The convex side is the objective's, or its negation's, and has to be below zero.
        let sign = if is_above { -1.0 } else { 1.0 };
        self.network.isa.dispatch(FindOutline { bounds: self, sign, planes })
    }

    /// Charges the residuals with `share`, by how much each adds to the current objective.
    pub fn charge(&mut self, share: f64) {
        let cost = |(column, factor): (&Column, &f64)| factor.abs() as f32 * column.mean;
        let total: f32 = self.columns.iter().zip(&self.objective).map(cost).sum();
        let rate = share as f32 / (total + f32::MIN_POSITIVE);
        for (column, factor) in self.columns.iter_mut().zip(&self.objective) {
            column.charge += rate * cost((column, factor));
        }
    }

    /// Passes each residual's charge to the axes, by their share in the variance of its argument.
    pub fn blame_axes(&self, blame: &mut [f64]) {
        let mut slopes = [0.0f32; MOST_AXES];
        // What each earlier residual gets of the charges that the axes did not take.
        let mut passed = 0.0;
        for layer in self.layers.iter().rev().filter(|layer| !layer.residuals.is_empty()) {
            let mut left = 0.0;
            let (entries, stride) = (layer.convex.padded(), layer.convex.stride());
            for (&neuron, column) in layer.residuals.iter().zip(&self.columns[layer.first_column..])
            {
                let floor = (LEAST_MOVE * column.greatest).powi(2);
                let mut total = floor + f32::MIN_POSITIVE;
                for (axis, slope) in slopes[..self.axes.len()].iter_mut().enumerate() {
                    *slope = entries[(axis + 1) * stride + neuron as usize].powi(2);
                    total += *slope;
                }
                let rate = (f64::from(column.charge) + passed) / f64::from(total);
                left += rate * f64::from(floor);
                blame
                    .iter_mut()
                    .zip(&slopes)
                    .for_each(|(blame, &slope)| *blame += rate * f64::from(slope));
            }
            passed += left / (layer.first_column - 1 - self.axes.len()).max(1) as f64;
        }
    }
}

struct FindOutline<'b, 'a> {
    bounds: &'b mut CornerBounds<'a>,
    sign: f64,
    planes: &'b mut Vec<f64>,
}

impl WithSimd for FindOutline<'_, '_> {
    type Output = Outline;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Outline {
        let Self { bounds, sign, planes } = self;
        let CornerBounds { objective, columns, candidates, reach: factors, table, values, .. } =
            bounds;
        let (linear, count) = (1 + bounds.axes.len(), columns.len());
        let (centre, mut reach) = (sign * objective[0] + bounds.objective_error, 0.0);
        factors.resize(count, 0.0);
        for column in 1..linear {
            factors[column] = (sign * objective[column]) as f32;
            reach += factors[column].abs();
        }
        if centre >= f64::from(reach) {
            return Outline::Nowhere;
        }
        candidates.clear();
        candidates.extend(0..count as u32);
        let (mut cost, mut kept) = (0.0, linear);
        for column in linear..count {
            let factor = (sign * objective[column]) as f32;
            factors[column] = if factor > 0.0 { factor } else { 0.0 };
            reach += factors[column] * columns[column].greatest;
            cost += factors[column] * columns[column].mean;
            candidates[kept] = column as u32;
            kept += usize::from(sign * objective[column] > 0.0);
        }
        candidates.truncate(kept);
        let size = centre.abs() + f64::from(reach);
        factors[0] = (centre + rounding(count, size)) as f32;
        if factors[0] + reach < 0.0 {
            return Outline::Everywhere;
        }
        if kept == linear {
            // It is a plane already, and keeps the precision of `f64`.
            let mut slopes = [0.0; MOST_AXES];
            slopes
                .iter_mut()
                .zip(&objective[1..linear])
                .for_each(|(slope, own)| *slope = sign * own);
            planes.clear();
            bounds.append_negation(centre, &slopes, planes);
            return Outline::Planes;
        }
        combine(simd, table, candidates, factors, 1, values.row_mut(0));
        if extreme(simd, values.row(0), 1.0) < 0.0 {
            return Outline::Everywhere;
        }
        let (rows, added) = bounds.split_phases(simd, cost);
        planes.clear();
        for row in 0..rows {
            bounds.fit_plane(simd, row, size + added, planes);
        }
        Outline::Planes
    }
}

impl CornerBounds<'_> {
    /// Turns row 0 of `values`, to which the residuals add `cost`, into a row for each combination of
    /// phases of the costliest. Returns the number of rows, and what that adds to the size of the terms.
    #[inline(always)]
    fn split_phases<S: Simd>(&mut self, simd: S, cost: f32) -> (usize, f64) {
        let Self { candidates, reach: factors, columns, values, table, arguments, .. } = self;
        let (mut rows, mut added, mut left) = (1, 0.0, cost);
        while rows < 1 << MOST_EXACT {
            let (mut best, mut most) = (0, 0.0);
            for &column in &candidates[1 + self.axes.len()..] {
                let own = factors[column as usize] * columns[column as usize].mean;
                (best, most) = if own > most { (column as usize, own) } else { (best, most) };
            }
            if most <= WORTHY_SHARE * left.max(0.1 * cost) {
                break;
            }
            left -= most;
            let (factor, corners) = (std::mem::take(&mut factors[best]), values.stride());
            added +=
                f64::from(factor) * f64::from(extreme(simd, arguments.row(best), -1.0).max(0.0));
            for row in 0..rows {
                add_multiple(simd, values.row_mut(row), -factor, table.row(best));
                values
                    .padded_mut()
                    .copy_within(row * corners..(row + 1) * corners, (rows + row) * corners);
                add_multiple(simd, values.row_mut(rows + row), factor, arguments.row(best));
            }
            rows *= 2;
        }
        (rows, added)
    }

    /// Appends the negation of a plane that is above a row of `values`: the best fit, raised.
    #[inline(always)]
    fn fit_plane<S: Simd>(&mut self, simd: S, row: usize, size: f64, planes: &mut Vec<f64>) {
        let (values, axes) = (self.values.row_mut(row), self.axes.len());
        let (mut slopes, mut spread, weight) =
            ([0.0f32; MOST_AXES], 0.0, 1.0 / values.len() as f32);
        for axis in 0..axes {
            slopes[axis] = dot(simd, values, self.table.row(1 + axis)) * weight;
            spread += f64::from(slopes[axis].abs());
        }
        for axis in 0..axes {
            add_multiple(simd, values, -slopes[axis], self.table.row(1 + axis));
        }
        let raised =
            f64::from(extreme(simd, values, 1.0)) + rounding(axes + 2 * MOST_EXACT, size + spread);
        self.append_negation(raised, &slopes.map(f64::from), planes);
    }

    /// Takes a plane relative to the box, and appends one over the inputs that is below its negation.
    #[inline(always)]
    fn append_negation(&self, centre_value: f64, slopes: &[f64; MOST_AXES], planes: &mut Vec<f64>) {
        let (start, axes) = (planes.len(), self.axes.len());
        let (mut constant, mut size) = (-centre_value, centre_value.abs());
        planes.resize(start + 1 + axes, 0.0);
        for axis in 0..axes {
            let [centre, radius] = self.frame[axis];
            let factor = slopes[axis] / radius;
            planes[start + 1 + axis] = -factor;
            constant += factor * centre;
            size += (factor * centre).abs() + slopes[axis].abs();
        }
        planes[start] = constant - (axes + 4) as f64 * f64::EPSILON * size;
    }
}
