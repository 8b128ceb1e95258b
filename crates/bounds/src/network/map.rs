//! Linear maps between layers, stored by input so that inputs known to be zero can be skipped.

use crate::kernels::{self, Float, Isa, Matrix};

/// A matrix with fewer non-zeros than one in this many is kept sparse.
const SPARSE_BELOW: usize = 12;

#[derive(Clone, Debug)]
pub(crate) enum LinearMap<T> {
    /// Row `i` holds the weights of input `i`.
    Dense(Matrix<T>),
    Sparse(Sparse<T>),
}

#[derive(Clone, Debug)]
pub(crate) struct Sparse<T> {
    /// Where each input's entries begin, and at last where they all end.
    starts: Vec<usize>,
    /// An output and its weight.
    entries: Vec<(u32, T)>,
    outputs: usize,
}

impl<T> Sparse<T> {
    #[inline]
    fn row(&self, input: usize) -> &[(u32, T)] {
        &self.entries[self.starts[input]..self.starts[input + 1]]
    }
}

impl<T: Float> LinearMap<T> {
    /// A sparse map from triples of input, output and weight.
    pub fn from_entries(inputs: usize, outputs: usize, mut triples: Vec<(u32, u32, T)>) -> Self {
        triples.sort_by_key(|triple| triple.0);
        let mut starts = vec![0; inputs + 1];
        triples.iter().for_each(|triple| starts[triple.0 as usize + 1] += 1);
        (0..inputs).for_each(|input| starts[input + 1] += starts[input]);
        let entries = triples.into_iter().map(|(_, output, weight)| (output, weight)).collect();
        Self::Sparse(Sparse { starts, entries, outputs })
    }

    /// Whether a matrix of this size with so many non-zeros should be sparse.
    pub fn suits_sparse(inputs: usize, outputs: usize, non_zeros: usize) -> bool {
        non_zeros.saturating_mul(SPARSE_BELOW) < inputs.saturating_mul(outputs)
    }

    /// `target[r] += source[r] * self` for each row of `source`, over the inputs in `picks`.
    #[inline]
    pub fn accumulate(&self, isa: Isa, source: &Matrix<T>, picks: &[u32], target: &mut Matrix<T>) {
        match self {
            Self::Dense(weights) => kernels::accumulate(isa, source, picks, weights, target),
            Self::Sparse(sparse) => sparse_product(sparse, source, picks, target, |weight| weight),
        }
    }

    /// Adds the weights of one input to `target`.
    #[inline(always)]
    pub fn add_row(&self, input: usize, target: &mut [T]) {
        match self {
            Self::Dense(weights) => {
                target.iter_mut().zip(weights.row(input)).for_each(|(sum, &weight)| *sum += weight);
            }
            Self::Sparse(sparse) => {
                sparse.row(input).iter().for_each(|&(j, weight)| target[j as usize] += weight);
            }
        }
    }
}

fn sparse_product<T: Float>(
    sparse: &Sparse<T>,
    source: &Matrix<T>,
    picks: &[u32],
    target: &mut Matrix<T>,
    transform: impl Fn(T) -> T,
) {
    for row in 0..source.rows() {
        let (factors, sums) = (source.row(row), target.row_mut(row));
        for input in picks.iter().map(|&i| i as usize).filter(|&i| factors[i] != T::zeroed()) {
            for &(output, weight) in sparse.row(input) {
                sums[output as usize] += factors[input] * transform(weight);
            }
        }
    }
}

impl LinearMap<f64> {
    /// [`Self::accumulate`] with the absolute values of the weights.
    #[inline]
    pub fn accumulate_absolute(
        &self,
        isa: Isa,
        source: &Matrix<f64>,
        picks: &[u32],
        target: &mut Matrix<f64>,
    ) {
        match self {
            Self::Dense(weights) => {
                kernels::accumulate_absolute(isa, source, picks, weights, target)
            }
            Self::Sparse(sparse) => sparse_product(sparse, source, picks, target, f64::abs),
        }
    }

    /// Multiplies the weights of each output by its factor.
    pub fn scale_outputs(&mut self, factors: &[f64]) {
        match self {
            Self::Dense(weights) => (0..weights.rows()).for_each(|input| {
                weights.row_mut(input).iter_mut().zip(factors).for_each(|(w, factor)| *w *= factor);
            }),
            Self::Sparse(sparse) => {
                sparse.entries.iter_mut().for_each(|(j, weight)| *weight *= factors[*j as usize]);
            }
        }
    }

    /// The most products that one output sums.
    pub fn fan_in(&self) -> usize {
        match self {
            Self::Dense(weights) => weights.rows(),
            Self::Sparse(sparse) => {
                let mut counts = vec![0; sparse.outputs];
                sparse.entries.iter().for_each(|entry| counts[entry.0 as usize] += 1);
                counts.into_iter().max().unwrap_or(0)
            }
        }
    }

    /// The number of multiplications in one product.
    pub fn weight_count(&self) -> usize {
        match self {
            Self::Dense(weights) => weights.rows() * weights.columns(),
            Self::Sparse(sparse) => sparse.entries.len(),
        }
    }

    /// The map in `f32`, and its transpose.
    pub fn narrowed(&self) -> [LinearMap<f32>; 2] {
        match self {
            Self::Dense(weights) => {
                let (inputs, outputs) = (weights.rows(), weights.columns());
                let weight = |i: usize, j: usize| weights.row(i)[j] as f32;
                let transpose = Matrix::from_fn(outputs, inputs, |j, i| weight(i, j));
                [Matrix::from_fn(inputs, outputs, weight), transpose].map(LinearMap::Dense)
            }
            Self::Sparse(sparse) => {
                let inputs = sparse.starts.len() - 1;
                let row = |i| sparse.row(i).iter().map(move |&(j, w)| (i as u32, j, w as f32));
                let triples: Vec<_> = (0..inputs).flat_map(row).collect();
                let swapped = triples.iter().map(|&(i, j, weight)| (j, i, weight)).collect();
                [
                    LinearMap::from_entries(inputs, sparse.outputs, triples),
                    LinearMap::from_entries(sparse.outputs, inputs, swapped),
                ]
            }
        }
    }
}
