//! Linear maps between layers, stored by input so that inputs known to be zero can be skipped.

use super::conv::ConvMap;
use crate::kernels::{self, Isa, Matrix};

/// A matrix with fewer non-zeros than one in this many is kept sparse.
const SPARSE_BELOW: usize = 12;

#[derive(Clone, Debug)]
pub(crate) enum LinearMap {
    /// Row `i` holds the weights of input `i`.
    Dense(Matrix<f64>),
    Sparse {
        by_input: Sparse,
        by_output: Sparse,
    },
    Conv(Box<ConvMap>),
}

#[derive(Clone, Debug)]
pub(crate) struct Sparse {
    /// Where each row's entries begin, and at last where they all end.
    starts: Vec<u32>,
    /// A column and its weight.
    entries: Vec<(u32, f64)>,
}

impl Sparse {
    fn new(rows: usize, triples: impl Iterator<Item = (u32, u32, f64)> + Clone) -> Self {
        let mut starts = vec![0; rows + 2];
        triples.clone().for_each(|triple| starts[triple.0 as usize + 2] += 1);
        (0..rows).for_each(|row| starts[row + 2] += starts[row + 1]);
        let mut entries = vec![(0, 0.0); starts[rows + 1] as usize];
        for (row, column, weight) in triples {
            let next = &mut starts[row as usize + 1];
            entries[*next as usize] = (column, weight);
            *next += 1;
        }
        starts.pop();
        Self { starts, entries }
    }

    pub fn row_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[(u32, f64)] {
        &self.entries[self.starts[row] as usize..self.starts[row + 1] as usize]
    }
}

impl LinearMap {
    /// A sparse map from triples of input, output and weight.
    pub fn from_entries(inputs: usize, outputs: usize, triples: &[(u32, u32, f64)]) -> Self {
        Self::Sparse {
            by_input: Sparse::new(inputs, triples.iter().copied()),
            by_output: Sparse::new(outputs, triples.iter().map(|&(i, j, weight)| (j, i, weight))),
        }
    }

    /// Whether a matrix of this size with so many non-zeros should be sparse.
    pub fn suits_sparse(inputs: usize, outputs: usize, non_zeros: usize) -> bool {
        non_zeros.saturating_mul(SPARSE_BELOW) < inputs.saturating_mul(outputs)
    }

    /// `target[r] += source[r] * self` for each row of `source`, over the inputs in `picks`,
    /// and if `ABSOLUTE` with the absolute values of the weights.
    #[inline]
    pub fn accumulate<const ABSOLUTE: bool>(
        &self,
        isa: Isa,
        source: &Matrix<f64>,
        picks: &[u32],
        target: &mut Matrix<f64>,
    ) {
        match self {
            Self::Dense(weights) if ABSOLUTE => {
                kernels::accumulate_absolute(isa, source, picks, weights, target)
            }
            Self::Dense(weights) => kernels::accumulate(isa, source, picks, weights, target),
            Self::Conv(map) => map.accumulate::<ABSOLUTE>(isa, source, picks, target),
            Self::Sparse { by_input, .. } => {
                for row in 0..source.rows() {
                    let (factors, sums) = (source.row(row), target.row_mut(row));
                    for input in picks.iter().map(|&i| i as usize).filter(|&i| factors[i] != 0.0) {
                        for &(output, w) in by_input.row(input) {
                            sums[output as usize] +=
                                factors[input] * if ABSOLUTE { w.abs() } else { w };
                        }
                    }
                }
            }
        }
    }

    /// Adds the weights of one input to `target`.
    #[inline(always)]
    pub fn add_row(&self, input: usize, target: &mut [f64]) {
        match self {
            Self::Dense(weights) => {
                target.iter_mut().zip(weights.row(input)).for_each(|(sum, &weight)| *sum += weight);
            }
            Self::Sparse { by_input, .. } => {
                by_input.row(input).iter().for_each(|&(j, weight)| target[j as usize] += weight);
            }
            Self::Conv(map) => map.add_row(input, target),
        }
    }

    pub fn can_scale(&self, factors: &[f64]) -> bool {
        !matches!(self, Self::Conv(map) if !map.can_scale(factors))
    }

    /// Multiplies the weights of each output by its factor. Needs [`Self::can_scale`].
    pub fn scale_outputs(&mut self, factors: &[f64]) {
        match self {
            Self::Dense(weights) => (0..weights.rows()).for_each(|input| {
                weights.row_mut(input).iter_mut().zip(factors).for_each(|(w, factor)| *w *= factor);
            }),
            Self::Sparse { by_input, by_output } => {
                by_input.entries.iter_mut().for_each(|(j, weight)| *weight *= factors[*j as usize]);
                for (ends, factor) in by_output.starts.windows(2).zip(factors) {
                    let entries = &mut by_output.entries[ends[0] as usize..ends[1] as usize];
                    entries.iter_mut().for_each(|entry| entry.1 *= factor);
                }
            }
            Self::Conv(map) => map.scale_outputs(factors),
        }
    }

    /// The most products that one output sums.
    pub fn fan_in(&self) -> usize {
        match self {
            Self::Dense(weights) => weights.rows(),
            Self::Sparse { by_output, .. } => by_output
                .starts
                .windows(2)
                .map(|ends| (ends[1] - ends[0]) as usize)
                .max()
                .unwrap_or(0),
            Self::Conv(map) => map.conv.fan_in(),
        }
    }

    /// The weights of a dense map or a convolution, as the block kernel indexes them.
    pub fn flat_weights(&self) -> &[f64] {
        match self {
            Self::Dense(weights) => weights.padded(),
            Self::Conv(map) => &map.weights,
            Self::Sparse { .. } => &[],
        }
    }

    /// The multiplications that it takes.
    pub fn product_count(&self) -> usize {
        match self {
            Self::Dense(weights) => weights.rows() * weights.columns(),
            Self::Sparse { by_input, .. } => by_input.entries.len(),
            Self::Conv(map) => map.weight_count(),
        }
    }

    /// How long one row of [`Self::accumulate`] takes, in dense multiplications.
    pub fn cost(&self) -> usize {
        match self {
            Self::Dense(_) => self.product_count(),
            Self::Sparse { by_input, .. } => 30 * (self.product_count() + by_input.starts.len()),
            Self::Conv(_) => 5 * self.product_count(),
        }
    }
}
