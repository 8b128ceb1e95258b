//! Back-substitution through a triangular system, for several rows at once, one in each lane.
//!
//! The columns are the constant 1, the free inputs, and then the outputs of relaxed neurons.
//! Each neuron lies between two lines in its argument, a linear form in the columns before it.

use nnprove_core::{Interval, Line};
use pulp::{Simd, WithSimd};

use super::{Isa, Matrix};

/// The number of rows that one call bounds.
pub const LANES: usize = 8;

/// Columns are eliminated in panels of this many, whose sums stay in registers.
const PANEL: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Triangle {
    /// The range of each column.
    pub ranges: Vec<Interval>,
    /// The first column that is a neuron.
    pub first: usize,
    /// The line below and the line above each neuron.
    pub lines: Vec<[Line; 2]>,
    /// Panel `p` holds columns `4p..4p + 4` of the neurons' arguments.
    panels: Vec<Panel>,
}

/// Neurons of one layer do not depend on each other, so many rows of a panel are left out.
#[derive(Debug, Default)]
struct Panel {
    /// For the neurons in the panel's own columns.
    own: [[f64; PANEL]; PANEL],
    /// For the last so many neurons, all beyond the panel.
    later: Vec<[f64; PANEL]>,
}

impl Triangle {
    /// Starts again from the constant and these inputs.
    pub fn reset(&mut self, inputs: impl Iterator<Item = Interval>) {
        let used = self.ranges.len().div_ceil(PANEL);
        for panel in self.panels.iter_mut().take(used) {
            panel.own = Default::default();
            panel.later.clear();
        }
        self.lines.clear();
        self.ranges.clear();
        self.ranges.push(Interval::point(1.0));
        self.ranges.extend(inputs);
        self.first = self.ranges.len();
    }

    /// Adds a neuron whose argument is the form in a lane of `rows`, and whose output is in `range`.
    #[inline]
    pub fn push(&mut self, rows: &Rows, lane: usize, lines: [Line; 2], range: Interval) {
        let (home, place) = (self.ranges.len() / PANEL, self.ranges.len() % PANEL);
        if self.panels.len() <= home {
            self.panels.resize_with(home + 1, Panel::default);
        }
        let forms = rows.forms.padded().as_chunks::<LANES>().0.as_chunks::<PANEL>().0;
        let entries = |columns: &[[f64; LANES]; PANEL]| columns.each_ref().map(|lanes| lanes[lane]);
        for (panel, columns) in self.panels[..home].iter_mut().zip(forms) {
            panel.later.push(entries(columns));
        }
        if let Some(columns) = forms.get(home) {
            self.panels[home].own[place] = entries(columns);
        }
        self.lines.push(lines);
        self.ranges.push(range);
    }

    /// Fills in the neurons' entries of `values`, whose earlier entries the caller has set.
    /// `output` gives a neuron's output from its number, its argument and the values before it.
    #[inline(always)]
    pub fn evaluate(&self, values: &mut [f64], mut output: impl FnMut(usize, f64, &[f64]) -> f64) {
        let count = self.ranges.len();
        values[self.first..count].fill(0.0);
        let panels = if count > self.first { count.div_ceil(PANEL) } else { 0 };
        for (p, panel) in self.panels[..panels].iter().enumerate() {
            let (start, end) = (PANEL * p, count.min(PANEL * p + PANEL));
            let mut known = [0.0; PANEL];
            let dot = |w: &[f64; PANEL], v: &[f64; PANEL]| {
                (w[0] * v[0] + w[2] * v[2]) + (w[1] * v[1] + w[3] * v[3])
            };
            for column in start..end {
                if column >= self.first {
                    let argument = values[column] + dot(&panel.own[column - start], &known);
                    values[column] = output(column - self.first, argument, &values[..column]);
                }
                known[column - start] = values[column];
            }
            let later = values[count - panel.later.len()..count].iter_mut();
            later.zip(&panel.later).for_each(|(sum, w)| *sum += dot(w, &known));
        }
    }
}

/// Up to [`LANES`] linear forms, and what substitution made of them. Side 0 is about the forms and
/// side 1 about their negations, so that both are lower bounds.
#[derive(Debug)]
pub(crate) struct Rows {
    /// One row for each column of the triangle, and one lane for each form.
    pub forms: Matrix<f64>,
    /// For each side, each column's coefficient when its turn came.
    pub coefficients: [Matrix<f64>; 2],
    /// For each side, rows [`Self::INTERCEPTS`], [`Self::SUBSTITUTED`] and [`Self::DIRECT`].
    pub totals: [Matrix<f64>; 2],
    /// Each neuron's coefficient times its slope.
    carried: Matrix<f64>,
    /// The columns whose carried factor is not zero, last first.
    live: Vec<usize>,
    /// The panels of products that listing them has saved so far, and those that it has not.
    pub skipped: [u64; 2],
}

impl Rows {
    /// The sum of the lines' intercepts, each times its neuron's coefficient.
    pub const INTERCEPTS: usize = 0;
    /// The least value after substitution.
    pub const SUBSTITUTED: usize = 1;
    /// The least value with every column free in its range. It is set only with both sides.
    pub const DIRECT: usize = 2;

    pub fn new() -> Self {
        let lanes = |rows| Matrix::zeros(rows, LANES);
        let (coefficients, totals) = ([lanes(0), lanes(0)], [lanes(3), lanes(3)]);
        Self {
            forms: lanes(0),
            coefficients,
            totals,
            carried: lanes(0),
            live: Vec::new(),
            skipped: [0, 1],
        }
    }

    /// Makes all forms zero, over the triangle's first `columns` columns.
    #[inline]
    pub fn reset(&mut self, columns: usize) {
        let padded = columns.next_multiple_of(PANEL);
        self.forms.reset(padded);
        if self.carried.rows() < 2 * padded {
            self.carried.reset(4 * padded);
            self.coefficients.iter_mut().for_each(|side| side.reset(2 * padded));
        }
    }

    /// Makes the forms these columns of `source`.
    #[inline]
    pub fn load(&mut self, source: &Matrix<f64>, indices: [usize; LANES]) {
        if self.forms.rows() != source.rows().next_multiple_of(PANEL) {
            self.reset(source.rows());
        }
        let (stride, forms) = (source.stride(), self.forms.padded_mut().as_chunks_mut::<LANES>().0);
        assert!(indices.iter().all(|&index| index < stride));
        for (lanes, row) in forms.iter_mut().zip(source.padded().chunks_exact(stride)) {
            *lanes = indices.map(|index| row[index]);
        }
        forms[source.rows()..].fill([0.0; LANES]);
    }

    /// Takes these columns of `source`, which has no more rows, off the forms.
    pub fn subtract(&mut self, source: &Matrix<f64>, indices: [usize; LANES]) {
        let forms = self.forms.padded_mut().as_chunks_mut::<LANES>().0;
        for (lanes, row) in forms.iter_mut().zip(source.padded().chunks_exact(source.stride())) {
            lanes.iter_mut().zip(indices).for_each(|(form, index)| *form -= row[index]);
        }
    }

    /// The range of a lane that was substituted on both sides, widened by `slack`.
    #[inline]
    pub fn range(&self, lane: usize, slack: f64) -> Interval {
        let [lower, negated_upper] = self.totals.each_ref().map(|totals| {
            let (substituted, direct) =
                (totals.row(Self::SUBSTITUTED)[lane], totals.row(Self::DIRECT)[lane]);
            // Substitution can overflow where the forms do not.
            (if substituted > direct && substituted.is_finite() { substituted } else { direct })
                - slack
        });
        Interval::new(lower, -negated_upper)
    }

    /// Substitutes the first `lanes` forms, which span `columns` columns, on `SIDES` sides.
    #[inline]
    pub fn substitute<const SIDES: usize>(
        &mut self,
        isa: Isa,
        triangle: &Triangle,
        columns: usize,
        lanes: usize,
    ) {
        isa.dispatch(Substitution::<SIDES> { rows: self, triangle, columns, lanes });
    }
}

/// From this many columns on, it pays to list those whose factor is not zero, and skip the others.
/// The tests' networks are small, and must meet both ways.
const LONG: usize = if cfg!(debug_assertions) { 14 } else { 200 };

struct Substitution<'a, const SIDES: usize> {
    rows: &'a mut Rows,
    triangle: &'a Triangle,
    columns: usize,
    lanes: usize,
}

impl<const SIDES: usize> WithSimd for Substitution<'_, SIDES> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        for vector in 0..self.lanes.div_ceil(S::F64_LANES) {
            match self.columns < LONG {
                true => self.one_vector::<S, false>(simd, vector),
                false => self.one_vector::<S, true>(simd, vector),
            }
        }
    }
}

/// `sum + factor * (low or high)`, whichever is less. Unlike `min`, this keeps a NaN.
#[inline(always)]
fn add_least<S: Simd>(simd: S, sum: S::f64s, factor: S::f64s, low: f64, high: f64) -> S::f64s {
    let is_positive = simd.greater_than_or_equal_f64s(factor, simd.splat_f64s(0.0));
    let chosen = simd.select_f64s(is_positive, simd.splat_f64s(low), simd.splat_f64s(high));
    simd.mul_add_e_f64s(factor, chosen, sum)
}

impl<const SIDES: usize> Substitution<'_, SIDES> {
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    fn one_vector<S: Simd, const SKIPS: bool>(&mut self, simd: S, vector: usize) {
        let (Triangle { ranges, first, lines, panels }, columns) = (self.triangle, self.columns);
        let Rows { forms, coefficients: [low, high], totals, carried, live, skipped } = self.rows;
        let at = |row: usize| row * (LANES / S::F64_LANES) + vector;
        let forms: &[S::f64s] = bytemuck::cast_slice(forms.padded());
        let coefficients: [&mut [S::f64s]; 2] = [
            bytemuck::cast_slice_mut(low.padded_mut()),
            bytemuck::cast_slice_mut(high.padded_mut()),
        ];
        let carried: &mut [S::f64s] = bytemuck::cast_slice_mut(carried.padded_mut());
        let carried = carried.as_chunks_mut::<SIDES>().0;

        live.clear();
        let zero = simd.splat_f64s(0.0);
        let [mut intercepts, mut extent, mut direct] = [[zero; SIDES]; 3];
        for p in (0..columns.div_ceil(PANEL)).rev() {
            let start = PANEL * p;
            let mut sums = [[zero; PANEL]; SIDES];
            for k in 0..PANEL {
                for side in 0..SIDES {
                    let form = forms[at(start + k)];
                    sums[side][k] = if side == 0 { form } else { simd.neg_f64s(form) };
                    if SIDES == 2 && start + k < columns {
                        let Interval { lower, upper } = ranges[start + k];
                        direct[side] = add_least(simd, direct[side], sums[side][k], lower, upper);
                    }
                }
            }
            let arguments = panels.get(p).map_or(&[][..], |panel| &panel.later);
            let beyond = ranges.len() - arguments.len();
            macro_rules! carry {
                ($factors:expr, $argument:expr) => {{
                    let (factors, argument): (&[S::f64s; SIDES], &[f64; PANEL]) =
                        ($factors, $argument);
                    for k in 0..PANEL {
                        let weight = simd.splat_f64s(argument[k]);
                        for side in 0..SIDES {
                            sums[side][k] =
                                simd.mul_add_e_f64s(factors[side], weight, sums[side][k]);
                        }
                    }
                }};
            }
            if SKIPS {
                let reading = &live[..live.partition_point(|&column| column >= beyond)];
                skipped[0] += (columns.saturating_sub(beyond) - reading.len()) as u64;
                skipped[1] += reading.len() as u64;
                for &column in reading {
                    carry!(&carried[column], &arguments[column - beyond]);
                }
            } else if beyond < columns {
                for (factors, argument) in carried[beyond..columns].iter().zip(arguments) {
                    carry!(factors, argument);
                }
            }
            macro_rules! eliminate {
                ($($k:literal),*) => {$(
                    let column = start + $k;
                    for side in 0..if column < columns { SIDES } else { 0 } {
                        let sum = sums[side][$k];
                        coefficients[side][at(column)] = sum;
                        if column < *first {
                            let Interval { lower, upper } = ranges[column];
                            extent[side] = add_least(simd, extent[side], sum, lower, upper);
                            continue;
                        }
                        let [below, above] = lines[column - first];
                        let factor = add_least(simd, zero, sum, below.slope, above.slope);
                        intercepts[side] =
                            add_least(simd, intercepts[side], sum, below.intercept, above.intercept);
                        carried[column][side] = factor;
                        let argument = &panels[p].own[$k];
                        for (sum, &weight) in sums[side][..$k].iter_mut().zip(argument) {
                            *sum = simd.mul_add_e_f64s(factor, simd.splat_f64s(weight), *sum);
                        }
                    }
                )*};
            }
            // A loop this long is not unrolled, and then the sums would leave their registers.
            eliminate!(3, 2, 1, 0);
            for column in
                (start.max(*first)..if SKIPS { columns.min(start + PANEL) } else { 0 }).rev()
            {
                let mut bits = 0;
                for word in bytemuck::cast_slice::<_, u64>(&carried[column][..]) {
                    bits |= word << 1;
                }
                if bits != 0 {
                    live.push(column);
                }
            }
        }
        for side in 0..SIDES {
            let totals: &mut [S::f64s] = bytemuck::cast_slice_mut(totals[side].padded_mut());
            totals[at(Rows::INTERCEPTS)] = intercepts[side];
            totals[at(Rows::SUBSTITUTED)] = simd.add_f64s(intercepts[side], extent[side]);
            totals[at(Rows::DIRECT)] = direct[side];
        }
    }
}
