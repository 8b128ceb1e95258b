//! The sensors as rows in `f32` over a box scaled to [-1, 1], and a safe test of their sums.

use nnprove_boolean::{Circuit, Literal};
use nnprove_bounds::Isa;

/// Dense rows are padded to a multiple of this.
pub(super) const WIDTH: usize = 16;

/// A row is kept dense if it has a weight in at least one of this many columns.
const DENSE_FROM: usize = 8;

/// Its absolute weights sum to 1, so its value lies between -1 and 1.
#[derive(Debug, Default)]
pub(super) struct Row {
    /// Empty if it is dense.
    pub columns: Vec<u32>,
    pub weights: Vec<f32>,
    /// The sum of the squares of the weights.
    pub square: f32,
    /// What the weights were divided by.
    pub reach: f64,
}

#[derive(Debug)]
pub(super) struct Rows {
    pub isa: Isa,
    pub rows: Vec<Row>,
    /// By literal: it can hold only where its row, negated for an off sensor, is at least this.
    demands: Vec<f32>,
    /// The input of each column.
    pub inputs: Vec<u32>,
    /// The number of columns, padded.
    pub width: usize,
}

pub(super) fn sign(literal: Literal) -> f32 {
    if literal.value() { 1.0 } else { -1.0 }
}

impl Rows {
    pub fn new(circuit: &Circuit, isa: Isa) -> Self {
        let (mut columns, mut inputs) = (vec![u32::MAX; circuit.sides.len()], Vec::new());
        for &(input, _) in circuit.sensors.iter().flat_map(|sensor| &sensor.terms) {
            if columns[input as usize] == u32::MAX {
                columns[input as usize] = inputs.len() as u32;
                inputs.push(input);
            }
        }
        let balls: Vec<_> = circuit
            .sides
            .iter()
            .map(|side| (side.middle(), side.radius_about(side.middle())))
            .collect();
        let (width, mut rows, mut demands) =
            (inputs.len().next_multiple_of(WIDTH), Vec::new(), Vec::new());
        for sensor in &circuit.sensors {
            let (mut centre, mut reach, mut size) =
                (0.0, 0.0, sensor.on_from.abs() + sensor.off_until.abs());
            for &(input, weight) in &sensor.terms {
                let (middle, radius) = balls[input as usize];
                centre += weight * middle;
                size += (weight * middle).abs();
                reach += (weight * radius).abs();
            }
            let error = (sensor.terms.len() + 4) as f64 * f64::EPSILON * size;
            let is_usable = reach > 1e-200 && error.is_finite();
            demands.extend([sensor.on_from - centre, centre - sensor.off_until].map(|distance| {
                if is_usable {
                    (((distance - error) / reach).clamp(-2.0, 2.0) as f32).next_down()
                } else {
                    -2.0
                }
            }));
            let terms = if is_usable { &sensor.terms[..] } else { &[] };
            let mut row = Row { reach, ..Row::default() };
            let is_dense = terms.len() * DENSE_FROM > width;
            row.weights.resize(if is_dense { width } else { terms.len() }, 0.0);
            for (position, &(input, weight)) in terms.iter().enumerate() {
                let (column, weight) =
                    (columns[input as usize], (weight * balls[input as usize].1 / reach) as f32);
                row.weights[if is_dense { column as usize } else { position }] = weight;
                row.columns.extend((!is_dense).then_some(column));
                row.square += weight * weight;
            }
            rows.push(row);
        }
        Self { isa, rows, demands, inputs, width }
    }

    #[inline]
    pub fn demand(&self, literal: Literal) -> f32 {
        self.demands[literal.index()]
    }

    /// The value that each sensor has in the middle of the box, roughly.
    pub fn central_pattern(&self) -> Vec<bool> {
        self.demands.as_chunks().0.iter().map(|[on, off]| on <= off).collect()
    }

    /// The point of the circuit's box at these scaled coordinates.
    pub fn point(&self, circuit: &Circuit, scaled: &[f32]) -> Vec<f64> {
        let mut point: Vec<f64> = circuit.sides.iter().map(|side| side.middle()).collect();
        for (&input, &x) in self.inputs.iter().zip(scaled) {
            let (side, share) = (circuit.sides[input as usize], 0.5 + 0.5 * f64::from(clipped(x)));
            point[input as usize] = side.lower * (1.0 - share) + side.upper * share;
        }
        point
    }

    /// Whether the sum of the literals' rows with these multipliers, which are at least zero, shows
    /// that no point of the box has them all. `scratch` is all zeros before and after.
    #[inline(always)]
    pub fn refute(&self, parts: &[(Literal, f32)], scratch: &mut [f32]) -> bool {
        let (mut demand, mut total, mut weights) = (0f64, 0f64, 0);
        for &(literal, multiplier) in parts {
            if multiplier > 0.0 {
                let row = &self.rows[literal.variable()];
                row.add_to(scratch, sign(literal) * multiplier);
                demand += f64::from(multiplier) * f64::from(self.demand(literal));
                (total, weights) = (total + f64::from(multiplier), weights + row.weights.len());
            }
        }
        let mut supply = 0f64;
        if weights >= self.width {
            let mut sums = [0f32; WIDTH];
            for chunk in scratch.as_chunks_mut::<WIDTH>().0 {
                for k in 0..WIDTH {
                    sums[k] += std::mem::take(&mut chunk[k]).abs();
                }
            }
            supply = sums.into_iter().map(f64::from).sum();
        } else {
            for &column in parts.iter().flat_map(|part| &self.rows[part.0.variable()].columns) {
                supply += f64::from(std::mem::take(&mut scratch[column as usize]).abs());
            }
        }
        // Each row's weights sum to 1, so `total` bounds all that went into the sums.
        let roundings = (parts.len() + self.width / WIDTH + 8) as f64;
        supply + roundings * f64::from(f32::EPSILON) * total + 1e-30 < demand
    }
}

/// Like `clamp`, but it vectorises well and turns a NaN into -1.
#[inline(always)]
pub(super) fn clipped(value: f32) -> f32 {
    let raised = if value > -1.0 { value } else { -1.0 };
    if raised < 1.0 { raised } else { 1.0 }
}

impl Row {
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.columns.len() < self.weights.len()
    }

    #[inline(always)]
    pub fn column(&self, position: usize) -> usize {
        if self.is_dense() { position } else { self.columns[position] as usize }
    }

    #[inline(always)]
    pub fn add_to(&self, sum: &mut [f32], factor: f32) {
        if self.is_dense() {
            for (sum, weight) in sum.iter_mut().zip(&self.weights) {
                *sum += factor * weight;
            }
        }
        for (&column, weight) in self.columns.iter().zip(&self.weights) {
            sum[column as usize] += factor * weight;
        }
    }

    /// Its value at `point` clipped to the box, and how fast that grows as the row is added.
    #[inline(always)]
    pub fn value_and_slope(&self, point: &[f32]) -> (f32, f32) {
        let parts = |x: f32, w: f32| (w * clipped(x), if x.abs() < 1.0 { w * w } else { 0.0 });
        let (mut value, mut slope) = (0.0, 0.0);
        if self.is_dense() {
            let (mut values, mut slopes) = ([0f32; WIDTH], [0f32; WIDTH]);
            for (x, w) in
                point.as_chunks::<WIDTH>().0.iter().zip(self.weights.as_chunks::<WIDTH>().0)
            {
                for k in 0..WIDTH {
                    let own = parts(x[k], w[k]);
                    (values[k], slopes[k]) = (values[k] + own.0, slopes[k] + own.1);
                }
            }
            return (values.iter().sum(), slopes.iter().sum());
        }
        for (&column, &weight) in self.columns.iter().zip(&self.weights) {
            let own = parts(point[column as usize], weight);
            (value, slope) = (value + own.0, slope + own.1);
        }
        (value, slope)
    }

    /// Moves `point` along the row of a literal until that reaches `target`, or its `multiplier`
    /// zero. This is one step of dual ascent on the projection. Returns how far short it was.
    #[inline(always)]
    pub fn ascend(
        &self,
        point: &mut [f32],
        (literal, multiplier): &mut (Literal, f32),
        target: f32,
    ) -> f32 {
        let (value, slope) = self.value_and_slope(point);
        let shortfall = target - sign(*literal) * value;
        let step = (shortfall / (slope.max(0.1 * self.square) + 1e-20)).max(-*multiplier);
        if step != 0.0 && self.square > 0.0 {
            *multiplier += step;
            self.add_to(point, sign(*literal) * step);
        }
        shortfall
    }
}
