//! Matrices whose rows are whole, aligned vectors on every instruction set.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::{AddAssign, Mul};

use bytemuck::{Pod, Zeroable};
use pulp::Simd;

use super::BATCH;

/// `f32` or `f64`, with its vectors.
#[allow(missing_docs, reason = "each item is the operation that it names")]
pub trait Float: Pod + Debug + PartialEq + AddAssign + Mul<Output = Self> + Send + Sync {
    type Vector<S: Simd>: Pod;
    fn from_f64(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn abs<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(simd: S, abc: [Self::Vector<S>; 3]) -> Self::Vector<S>;
}

macro_rules! float {
    ($scalar:ty, $vector:ident, $splat:ident, $and:ident, $mul_add:ident) => {
        impl Float for $scalar {
            type Vector<S: Simd> = S::$vector;
            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as $scalar
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }
            #[inline(always)]
            fn abs<S: Simd>(simd: S, a: S::$vector) -> S::$vector {
                // pulp's own `abs` calls a function that is not inlined.
                simd.$and(a, simd.$splat(<$scalar>::from_bits(!0 >> 1)))
            }
            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(a, b, c)
            }
        }
    };
}

float!(f32, f32s, splat_f32s, and_f32s, mul_add_e_f32s);
float!(f64, f64s, splat_f64s, and_f64s, mul_add_e_f64s);

/// The widest vector, which is also a cache line.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct Block([u8; 64]);

/// A row-major matrix. Each row is padded with zeros to a whole number of blocks.
#[derive(Clone, Debug)]
pub struct Matrix<T> {
    blocks: Vec<Block>,
    rows: usize,
    columns: usize,
    stride: usize,
    element: PhantomData<T>,
}

impl<T: Float> Matrix<T> {
    const PER_BLOCK: usize = size_of::<Block>() / size_of::<T>();

    /// A matrix of zeros.
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.max(1).next_multiple_of(Self::PER_BLOCK);
        let blocks = vec![Block::zeroed(); rows * stride / Self::PER_BLOCK];
        Self { blocks, rows, columns, stride, element: PhantomData }
    }

    /// A matrix of `entry(row, column)`.
    pub fn from_fn(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> T) -> Self {
        let mut matrix = Self::zeros(rows, columns);
        // Narrow bands keep a transposing `entry` within the cache.
        for band in (0..columns).step_by(2 * Self::PER_BLOCK) {
            let band = band..columns.min(band + 2 * Self::PER_BLOCK);
            for row in 0..rows {
                let cells = &mut matrix.row_mut(row)[band.clone()];
                cells.iter_mut().zip(band.clone()).for_each(|(cell, j)| *cell = entry(row, j));
            }
        }
        matrix
    }

    /// Makes it `rows` rows of zeros. This allocates only when it is the most rows so far.
    #[inline]
    pub fn reset(&mut self, rows: usize) {
        self.rows = rows;
        self.blocks.clear();
        self.blocks.resize(rows * self.stride / Self::PER_BLOCK, Block::zeroed());
    }

    /// Makes it `rows` rows. Those that it had stay as they are, and new ones hold any numbers.
    #[inline]
    pub fn grow(&mut self, rows: usize) {
        self.rows = rows;
        let blocks = rows * self.stride / Self::PER_BLOCK;
        if self.blocks.len() < blocks {
            self.blocks.resize(blocks, Block::zeroed());
        }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, without the padding.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// One row, without its padding.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.padded()[row * self.stride..][..self.columns]
    }

    /// One row, without its padding.
    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        let (start, columns) = (row * self.stride, self.columns);
        &mut self.padded_mut()[start..][..columns]
    }

    /// One column, from the top.
    #[inline]
    pub fn column(&self, column: usize) -> impl Iterator<Item = T> + '_ {
        self.padded().chunks_exact(self.stride).map(move |row| row[column])
    }

    /// The rows of a matrix with [`BATCH`] columns.
    #[inline(always)]
    pub(crate) fn lanes_mut(&mut self) -> &mut [[T; BATCH]] {
        self.padded_mut().as_chunks_mut().0
    }

    /// The distance between rows, in elements.
    #[inline]
    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    #[inline]
    pub(crate) fn padded(&self) -> &[T] {
        bytemuck::must_cast_slice(&self.blocks)
    }

    #[inline]
    pub(crate) fn padded_mut(&mut self) -> &mut [T] {
        bytemuck::must_cast_slice_mut(&mut self.blocks)
    }
}
