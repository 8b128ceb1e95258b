//! Products of two neurons. Each is its tangent plane at the centre of their ranges, give or take
//! the product of their radii.

use super::{Failure, LayerForms, LinearBounds, Relaxed};
use crate::kernels::LANES;
use crate::{Element, HUGE, TINY};

impl LinearBounds<'_> {
    pub(super) fn multiply_pairs(
        &mut self,
        number: usize,
        factors: [usize; 2],
        pairs: &[[u32; 2]],
    ) -> Result<(), Failure> {
        let absorbed = self.absorbed();
        if let Some(remainders) = &mut self.remainders {
            remainders.follow(&self.layers, &self.triangle, &self.relaxed);
        }
        let (earlier, rest) = self.layers.split_at_mut(number);
        let ([left, right], free) =
            (factors.map(|factor| &earlier[factor]), self.triangle.first - 1);
        let LayerForms { forms, magnitudes, error, inlined, columns, first_column, .. } =
            &mut rest[0];
        *error = left.error.max(right.error) + self.network.layers[number].error;
        let ends = |&[l, r]: &[u32; 2]| (l as usize, r as usize);
        *first_column = self.triangle.ranges.len();
        forms.reset(*first_column);
        for column in 0..*first_column {
            let (x, y) = (left.forms.row(column), right.forms.row(column));
            for (form, (l, r)) in forms.row_mut(column).iter_mut().zip(pairs.iter().map(ends)) {
                let (x_centre, y_centre) = (left.ranges[l].middle(), right.ranges[r].middle());
                *form =
                    y_centre * x[l] + x_centre * (y[r] - if column == 0 { y_centre } else { 0.0 });
            }
        }
        inlined.clear();
        columns.clear();
        for (index, (l, r)) in pairs.iter().map(ends).enumerate() {
            let (x, y) = (left.ranges[l], right.ranges[r]);
            let [x_size, y_size] = [x, y].map(|range| range.middle().abs());
            let (x_magnitude, y_magnitude) =
                (left.magnitudes.row(0)[l], right.magnitudes.row(0)[r]);
            let magnitude = y_size * x_magnitude + x_size * (y_magnitude + y_size) + TINY;
            let [x_radius, y_radius] = [x, y].map(|range| range.radius_about(range.middle()));
            let (gap, output) = (2.0 * (x_radius * y_radius).next_up(), x * y);
            if !(magnitude <= HUGE && output.magnitude() <= HUGE) {
                return Err(Failure::Overflow);
            }
            if gap <= absorbed * *error * magnitude {
                magnitudes.row_mut(0)[index] = magnitude + gap / *error;
                inlined.push(index as u32);
                continue;
            }
            let (neuron, slack) = (
                Element { layer: number as u32, index: index as u32 },
                (*error + self.substitution_error) * magnitude,
            );
            let joined = self.remainders.as_mut().and_then(|all| {
                let factors = [all.deviation(left, l)?, all.deviation(right, r)?];
                all.add(self.triangle.ranges.len(), 0.5 * gap, factors);
                Some(())
            });
            let neuron = Relaxed {
                neuron,
                range: output,
                argument: 0.0,
                function: None,
                gap,
                slack,
                twin: None,
                is_joined: joined.is_some(),
            };
            self.rows.load(forms, [index; LANES]);
            self.triangle.push(&self.rows, 0, neuron.lines(None, self.substitution_error), output);
            self.relaxed.push(neuron);
            let slopes =
                left.influence[l * free..][..free].iter().zip(&right.influence[r * free..]);
            self.influence.extend(slopes.map(|(x, y)| x * y_radius + y * x_radius));
            // A checker passes the rounding of its coefficient on through its tangent plane.
            let passed_on = if self.network.is_for_proof { magnitude } else { 0.0 };
            magnitudes.row_mut(0)[index] = output.magnitude().max(passed_on) + TINY;
            columns.push(index as u32);
        }
        Ok(())
    }
}
