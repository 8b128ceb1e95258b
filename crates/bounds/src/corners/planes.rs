//! Where an objective surely has one sign, as an intersection of half-spaces.
//!
//! A plane that is above a convex function at every corner is above it on the whole box. The
//! residuals that cost most are not relaxed at all: each of their phases gets a plane of its own.

use super::*;
use crate::{Element, Objective};

/// The most residuals that are kept exact, and the least share of all their cost that one needs.
const MOST_EXACT: usize = 3;

/// An objective that stays within this many times its error of zero may be a tie.
const NOISE: f64 = 64.0;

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
        let term = |&(Element { layer, index }, factor): &(Element, f64)| factor * self.layers[layer as usize].forms.row(0)[index as usize];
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
            form.iter_mut().zip(forms.column(index as usize)).for_each(|(sum, entry)| *sum += factor * entry);
            error += factor.abs() * sizes.row(ERROR)[index as usize];
            magnitude += factor.abs() * sizes.row(MAGNITUDE)[index as usize];
        }
        let roundings = 2 * objective.terms.len() + form.len() + 8;
        self.objective_error = error + roundings as f64 * f64::EPSILON * magnitude + UNDERFLOW;
        let size: f64 = form.iter().zip(&self.columns).map(|(entry, column)| entry.abs() * column.greatest).sum();
        magnitude <= LARGEST && size > NOISE * (self.objective_error + rounding(form.len(), 0.0))
    }

    /// Finds where the current objective is surely above zero, or if not `is_above`, below it.
    /// Each plane is a constant and a coefficient for each free input.
    pub fn outline(&mut self, is_above: bool, planes: &mut Vec<f64>, knob: [f64; 2]) -> Outline {
        let (isa, linear) = (self.network.isa, 1 + self.axes.len());
        // The convex side is the objective's, or its negation's, and has to be below zero.
        let sign = if is_above { -1.0 } else { 1.0 };
        let (form, centre) = (&self.objective, sign * self.objective[0] + self.objective_error);
        let spread: f64 = form[1..linear].iter().map(|entry| entry.abs()).sum();
        if centre - spread >= 0.0 {
            return Outline::Nowhere;
        }
        self.source.grow(1);
        let row = &mut self.source.row_mut(0)[..form.len()];
        row.iter_mut().zip(form).for_each(|(entry, &own)| *entry = (sign * own) as f32);
        drop_negative(&mut row[linear..]);
        let (mut reach, mut cost, mut count) = (spread, 0.0, linear);
        self.candidates.clear();
        self.candidates.extend_from_slice(&self.all_columns[..form.len()]);
        for (position, column) in self.columns.iter().enumerate().skip(linear) {
            reach += (sign * form[position]).max(0.0) * column.greatest;
            cost += f64::from(row[position]) * column.mean;
            self.candidates[count] = position as u32;
            count += usize::from(row[position] > 0.0);
        }
        if centre + reach < 0.0 {
            return Outline::Everywhere;
        }
        self.candidates.truncate(count);
        row[0] = (centre + rounding(form.len(), centre.abs() + reach)) as f32;
        self.values.reset(1);
        kernels::accumulate(isa, &self.source, &self.candidates, &self.table, &mut self.values);
        isa.vectorise(
            #[inline(always)]
            || self.fit_planes(centre.abs() + reach, cost, planes, knob),
        )
    }

    /// Row 0 of `values` has the convex bound, whose terms add up to `size`. Its residuals add `cost`.
    #[inline(always)]
    fn fit_planes(&mut self, mut size: f64, cost: f64, planes: &mut Vec<f64>, knob: [f64; 2]) -> Outline {
        if extreme(self.values.row(0), 1.0) < 0.0 {
            return Outline::Everywhere;
        }
        let (linear, row) = (1 + self.axes.len(), self.source.row(0));
        let own_cost = |column: u32| f64::from(row[column as usize]) * self.columns[column as usize].mean;
        let (residuals, mut exact) = (&mut self.candidates[linear..], 0);
        while exact < (knob[0] as usize).min(MOST_EXACT).min(residuals.len()) {
            let next = (exact..residuals.len()).reduce(|a, b| if own_cost(residuals[b]) > own_cost(residuals[a]) { b } else { a });
            residuals.swap(exact, next.unwrap_or(exact));
            if own_cost(residuals[exact]) < knob[1] * cost {
                break;
            }
            exact += 1;
        }
        self.values.grow(1 << exact);
        let (corners, stride) = (self.values.columns(), self.values.stride());
        for (rank, &column) in residuals[..exact].iter().enumerate() {
            let (factor, column) = (row[column as usize], column as usize);
            let (residual, argument) = (self.table.row(column), self.arguments.row(column));
            size += f64::from(factor) * f64::from(extreme(argument, -1.0).max(0.0));
            let (known, added) = self.values.padded_mut().split_at_mut(stride << rank);
            for (off, on) in known.chunks_exact_mut(stride).zip(added.chunks_exact_mut(stride)) {
                let (off, on, residual, argument) = (&mut off[..corners], &mut on[..corners], &residual[..corners], &argument[..corners]);
                for corner in 0..corners {
                    off[corner] -= factor * residual[corner];
                    on[corner] = off[corner] + factor * argument[corner];
                }
            }
        }
        planes.clear();
        for subset in 0..1 << exact {
            self.fit_plane(subset, size, planes);
        }
        Outline::Planes
    }

    /// Appends the negation of a plane that is above a row of `values`: the best fit, raised.
    #[inline(always)]
    fn fit_plane(&self, row: usize, size: f64, planes: &mut Vec<f64>) {
        let groups = self.values.row(row).as_chunks::<GROUP>().0;
        let (mut slopes, mut spread) = ([0.0f32; MOST_AXES], 0.0);
        let signs = |axis: usize| self.table.row(1 + axis).as_chunks::<GROUP>().0;
        for axis in 0..self.axes.len() {
            let mut sums = [0.0f32; GROUP];
            for (group, signs) in groups.iter().zip(signs(axis)) {
                for lane in 0..GROUP {
                    sums[lane] += group[lane] * signs[lane];
                }
            }
            slopes[axis] = total(sums) / (GROUP * groups.len()) as f32;
            spread += f64::from(slopes[axis].abs());
        }
        let mut greatest = [f32::NEG_INFINITY; GROUP];
        for (number, group) in groups.iter().enumerate() {
            let mut left = *group;
            for axis in 0..self.axes.len() {
                let signs = signs(axis)[number];
                for lane in 0..GROUP {
                    left[lane] -= slopes[axis] * signs[lane];
                }
            }
            for lane in 0..GROUP {
                greatest[lane] = if left[lane] > greatest[lane] { left[lane] } else { greatest[lane] };
            }
        }
        let raised = f64::from(highest(greatest)) + rounding(self.axes.len() + 4 * MOST_EXACT, size + spread);

        let start = planes.len();
        planes.push(-raised);
        let mut terms = raised.abs() + spread;
        for (&slope, &[centre, radius]) in slopes.iter().zip(&self.frame) {
            let factor = if radius > 0.0 { f64::from(slope) / radius } else { 0.0 };
            planes[start] += factor * centre - if radius > 0.0 { 0.0 } else { f64::from(slope.abs()) };
            planes.push(-factor);
            terms += (factor * centre).abs();
        }
        planes[start] -= (self.axes.len() + 4) as f64 * f64::EPSILON * terms;
    }

    /// Adds `share` to `blame`, divided among the axes by how much they add to the current
    /// objective's residuals. False if it has none.
    pub fn blame(&self, share: f64, blame: &mut [f64], power: f64) -> bool {
        let (axes, mut sums) = (self.axes.len(), [0.0f64; MOST_AXES]);
        for column in 1 + axes..self.columns.len() {
            let slopes = &self.influence[column * axes..][..axes];
            let f = |slope: &f32| if power == 1.0 { f64::from(slope.abs()) } else { f64::from(slope * slope) };
            let total: f64 = slopes.iter().map(f).sum();
            let factor = self.objective[column].abs() * self.columns[column].mean / (total + f64::MIN_POSITIVE);
            sums.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += factor * f(slope));
        }
        let total: f64 = sums.iter().sum();
        blame.iter_mut().zip(sums).for_each(|(blame, sum)| *blame += share * sum / (total + f64::MIN_POSITIVE));
        total > 0.0
    }
}

/// The greatest of `sign` times the values.
#[inline(always)]
fn extreme(values: &[f32], sign: f32) -> f32 {
    let mut greatest = [f32::NEG_INFINITY; GROUP];
    for group in values.as_chunks::<GROUP>().0 {
        for lane in 0..GROUP {
            let value = sign * group[lane];
            greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
        }
    }
    highest(greatest)
}
