//! Finds the neurons of a layer whose phase may change on the box, and gives each a column.

use pulp::{Simd, WithSimd};

use super::kernels::{combine, extreme, rectify};
use super::*;

/// Its output is false if there are too many of them, or one is too large.
pub(super) struct FindResiduals<'b, 'a>(pub &'b mut CornerBounds<'a>, pub usize);

impl WithSimd for FindResiduals<'_, '_> {
    type Output = bool;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> bool {
        let Self(bounds, number) = self;
        bounds.list_candidates(number);
        bounds.columns.len() + bounds.candidates.len() <= bounds.table.rows()
            && bounds.keep_residuals(simd, number)
    }
}

impl CornerBounds<'_> {
    /// Sets `convex`, and lists the neurons that a quick bound on it leaves open.
    #[inline(always)]
    fn list_candidates(&mut self, number: usize) {
        let Self { layers, columns, reach, candidates, axes, .. } = self;
        let LayerForms { forms, sizes, convex, on, .. } = &mut layers[number];
        let size = forms.columns();
        let (centres, errors) = (&forms.row(0)[..size], &sizes.row(ERROR)[..size]);
        convex.grow(columns.len());
        reach.clear();
        reach.resize(size, 0.0);
        let reach = &mut reach[..size];
        for column in 1..columns.len() {
            let floor = if column > axes.len() { 0.0 } else { f32::NEG_INFINITY };
            let greatest = columns[column].greatest;
            let (own, target) = (&forms.row(column)[..size], &mut convex.row_mut(column)[..size]);
            for neuron in 0..size {
                let towards = if centres[neuron] > 0.0 { -own[neuron] } else { own[neuron] } as f32;
                target[neuron] = if towards > floor { towards } else { floor };
                reach[neuron] += target[neuron].abs() * greatest;
            }
        }
        // The size of a candidate's centre is at most about its reach.
        let constants = &mut convex.row_mut(0)[..size];
        for neuron in 0..size {
            let room = errors[neuron]
                + rounding(columns.len(), 2.0 * (f64::from(reach[neuron]) + errors[neuron]));
            constants[neuron] = (room - centres[neuron].abs()) as f32;
        }
        // Phases are unpredictable, so these lists are filled without branches.
        on.resize(size, 0);
        candidates.resize(size, 0);
        let (mut on_count, mut open_count) = (0, 0);
        for neuron in 0..size {
            (on[on_count], candidates[open_count]) = (neuron as u32, neuron as u32);
            on_count += usize::from(centres[neuron] > 0.0);
            open_count += usize::from(reach[neuron] > -constants[neuron]);
        }
        on.truncate(on_count);
        candidates.truncate(open_count);
    }

    /// Makes columns of the candidates that are above zero at some corner.
    #[inline(always)]
    fn keep_residuals<S: Simd>(&mut self, simd: S, number: usize) -> bool {
        let Self { layers, columns, candidates, table, arguments, picks, .. } = self;
        let LayerForms { forms, sizes, convex, on, alive, residuals, first_column } =
            &mut layers[number];
        *first_column = columns.len();
        residuals.clear();
        alive.clone_from(on);
        let mut is_small = true;
        for &neuron in &*candidates {
            let (index, column) = (neuron as usize, columns.len());
            let (argument, factors) = (arguments.row_mut(column), &convex.padded()[index..]);
            let mut count = 0;
            for earlier in 0..*first_column {
                picks[count] = earlier as u32;
                count += usize::from(factors[earlier * convex.stride()].to_bits() != 0);
            }
            combine(simd, table, &picks[..count], factors, convex.stride(), argument);
            let greatest = extreme(simd, argument, 1.0);
            if greatest > 0.0 {
                let mean = rectify(simd, argument, table.row_mut(column)) / argument.len() as f32;
                columns.push(Column { greatest, mean, charge: 0.0 });
                residuals.push(neuron);
                if forms.row(0)[index] <= 0.0 {
                    (sizes.row_mut(ERROR)[index], sizes.row_mut(MAGNITUDE)[index]) = (0.0, 0.0);
                    alive.push(neuron);
                }
                // No column counts for less than `SMALLEST`, so that its coefficients fit in `f32`.
                sizes.row_mut(MAGNITUDE)[index] += f64::from(greatest) + SMALLEST;
                is_small &= f64::from(greatest) <= LARGEST;
            }
        }
        is_small
    }
}
