//! The loops of matrix products and convolutions.
//!
//! They advance many sums side by side, which vectorises and leaves each sum in its own order.

use pulp::Arch;

use super::{Arithmetic, Operand};
use crate::{Conv, ElementType, MatMul};

/// How many rows of a transposed matrix are read side by side.
const STREAMS: usize = 8;

/// How many positions of a convolution use a tap's weights while those are in the cache.
const POSITIONS: usize = 16;

/// An operation whose every result is a sum of products.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the variants are those of `Op`")]
pub enum Product {
    MatMul(MatMul),
    Conv(Conv),
}

/// The order of the terms of each sum, against that of `factors`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Ascending,
    Descending,
}

impl Order {
    #[inline(always)]
    fn of(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |i| if self == Self::Ascending { i } else { count - 1 - i })
    }
}

impl Product {
    /// The most terms in one sum.
    pub(crate) fn fan_in(self) -> usize {
        match self {
            Self::MatMul(matmul) => matmul.inner,
            Self::Conv(conv) => conv.fan_in(),
        }
    }

    pub(crate) fn size(self) -> usize {
        match self {
            Self::MatMul(matmul) => matmul.batch * matmul.rows * matmul.columns,
            Self::Conv(conv) => conv.batch * conv.out_channels * conv.output_area(),
        }
    }

    /// The results, one [`Arithmetic::dot`] at a time.
    pub(super) fn by_dots<A: Arithmetic>(
        self,
        arithmetic: &A,
        left: &Operand<A::Value>,
        right: &Operand<A::Value>,
        of: ElementType,
    ) -> Vec<A::Value> {
        let read = |(l, r)| (left.get(arithmetic, l), right.get(arithmetic, r));
        let sum = |output| match &self {
            Self::MatMul(matmul) => arithmetic.dot(matmul.factors(output).map(read), of),
            Self::Conv(conv) => arithmetic.dot(conv.factors(output).map(read), of),
        };
        (0..self.size()).map(sum).collect()
    }

    /// The results, each folded from zero with `add_product`.
    pub(super) fn fold<L: Copy, R: Copy, S: Copy + Default>(
        self,
        left: &[L],
        right: &[R],
        order: Order,
        add_product: impl Fn(S, L, R) -> S + Copy,
    ) -> Vec<S> {
        let mut sums = vec![S::default(); self.size()];
        vectorise(
            #[inline(always)]
            || match self {
                _ if sums.is_empty() || self.fan_in() == 0 => {}
                Self::MatMul(matmul) => {
                    multiply(matmul, left, right, &mut sums, order, add_product)
                }
                Self::Conv(conv) => convolve(&conv, left, right, &mut sums, order, add_product),
            },
        );
        sums
    }
}

/// Compiles `loops` for the CPU's vector units. Rust never fuses or reorders, so the sums stay the
/// same. The `FnOnce` bound keeps the compiler from calling the closure through a plain shim.
fn vectorise(loops: impl FnOnce()) {
    Arch::new().dispatch(loops);
}

#[inline(always)]
fn multiply<L: Copy, R: Copy, S: Copy>(
    MatMul { rows, inner, columns, right_transposed, .. }: MatMul,
    left: &[L],
    right: &[R],
    sums: &mut [S],
    order: Order,
    add_product: impl Fn(S, L, R) -> S + Copy,
) {
    let matrices = left.chunks(rows * inner).zip(right.chunks(inner * columns));
    for ((left, right), sums) in matrices.zip(sums.chunks_mut(rows * columns)) {
        if columns == 1 {
            dot_rows(right, left, sums, order, |sum, r, l| add_product(sum, l, r));
            continue;
        }
        for (row, sums) in left.chunks(inner).zip(sums.chunks_mut(columns)) {
            match right_transposed {
                true => dot_rows(row, right, sums, order, add_product),
                false => add_rows(row, right, sums, order, add_product),
            }
        }
    }
}

/// Adds to `sums` each row of `matrix`, times its element of `vector`.
#[inline(always)]
fn add_rows<V: Copy, M: Copy, S: Copy>(
    vector: &[V],
    matrix: &[M],
    sums: &mut [S],
    order: Order,
    add_product: impl Fn(S, V, M) -> S,
) {
    for k in order.of(vector.len()) {
        let (factor, row) = (vector[k], &matrix[k * sums.len()..][..sums.len()]);
        for i in 0..sums.len() {
            sums[i] = add_product(sums[i], factor, row[i]);
        }
    }
}

/// Adds to each of `sums` the product of its row of `matrix` with `vector`.
#[inline(always)]
fn dot_rows<V: Copy, M: Copy, S: Copy>(
    vector: &[V],
    matrix: &[M],
    sums: &mut [S],
    order: Order,
    add_product: impl Fn(S, V, M) -> S,
) {
    let length = vector.len();
    for (sums, block) in sums.chunks_mut(STREAMS).zip(matrix.chunks(STREAMS * length)) {
        // A short block repeats its last row.
        let row_of = |stream: usize| stream.min(sums.len() - 1);
        let rows: [&[M]; STREAMS] = std::array::from_fn(|i| &block[row_of(i) * length..][..length]);
        let mut running: [S; STREAMS] = std::array::from_fn(|i| sums[row_of(i)]);
        for k in order.of(length) {
            for (sum, row) in running.iter_mut().zip(&rows) {
                *sum = add_product(*sum, vector[k], row[k]);
            }
        }
        sums.copy_from_slice(&running[..sums.len()]);
    }
}

/// With channels last, each tap is a vector times a matrix.
#[inline(always)]
fn convolve<L: Copy, R: Copy, S: Copy + Default>(
    conv: &Conv,
    images: &[L],
    weights: &[R],
    sums: &mut [S],
    order: Order,
    add_product: impl Fn(S, L, R) -> S + Copy,
) {
    let ([inputs, outputs], taps) = (conv.group_channels(), conv.tap_count());
    let (input_area, output_area) = (conv.input_area(), conv.output_area());
    let mut matrices = Vec::with_capacity(weights.len());
    for tap in 0..taps {
        for (offset, steps) in (0..conv.groups).map(|group| conv.weight_layout(group)) {
            for first in (0..inputs).map(|input| offset + input * steps[0] + tap) {
                matrices.extend((0..outputs).map(|output| weights[first + output * steps[1]]));
            }
        }
    }
    let (mut pixels, mut sources, width) = (Vec::new(), Vec::new(), conv.out_channels);
    let mut running = vec![S::default(); POSITIONS.min(output_area) * width];
    let results = sums.chunks_mut(width * output_area);
    for (image, result) in images.chunks(conv.in_channels * input_area).zip(results) {
        pixels.clear();
        (0..input_area)
            .for_each(|at| pixels.extend(image[at..].iter().step_by(input_area).copied()));
        for first in (0..output_area).step_by(POSITIONS) {
            let count = POSITIONS.min(output_area - first);
            sources.clear();
            for slot in 0..count {
                sources.extend(conv.sources(first + slot).map(|(tap, source)| (tap, slot, source)));
            }
            sources.sort_by_key(|source| source.0);
            running.fill(S::default());
            for (tap, slot, source) in order.of(sources.len()).map(|i| sources[i]) {
                let pixel = &pixels[source * conv.in_channels..];
                let matrices = &matrices[tap * conv.in_channels * outputs..];
                for group in 0..conv.groups {
                    let vector = &pixel[group * inputs..][..inputs];
                    let sums = &mut running[slot * width + group * outputs..][..outputs];
                    let matrix = &matrices[group * inputs * outputs..];
                    add_rows(vector, matrix, sums, order, add_product);
                }
            }
            for (channel, plane) in result.chunks_mut(output_area).enumerate() {
                (0..count).for_each(|slot| plane[first + slot] = running[slot * width + channel]);
            }
        }
    }
}
