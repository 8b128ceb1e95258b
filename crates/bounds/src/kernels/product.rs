//! Matrix products that skip the inner indices which are known to contribute nothing.
//!
//! Most neurons are off in a small box. A library's `gemm` would need the rest copied together
//! first, which costs more than the product.

use pulp::{Simd, WithSimd};

use super::{Float, Isa, Matrix};

/// `target[r] += Σ source[r][i] * weights[i]` over `i` in `picks`, for each row of `source`.
pub fn accumulate<T: Float>(
    isa: Isa,
    source: &Matrix<T>,
    picks: &[u32],
    weights: &Matrix<T>,
    target: &mut Matrix<T>,
) {
    isa.dispatch(Product::<T, false> { source, picks, weights, target });
}

/// The same with the absolute values of the weights.
pub fn accumulate_absolute<T: Float>(
    isa: Isa,
    source: &Matrix<T>,
    picks: &[u32],
    weights: &Matrix<T>,
    target: &mut Matrix<T>,
) {
    isa.dispatch(Product::<T, true> { source, picks, weights, target });
}

struct Product<'a, T, const ABSOLUTE: bool> {
    source: &'a Matrix<T>,
    picks: &'a [u32],
    weights: &'a Matrix<T>,
    target: &'a mut Matrix<T>,
}

impl<T: Float, const ABSOLUTE: bool> WithSimd for Product<'_, T, ABSOLUTE> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let highest = self.picks.iter().fold(0, |highest, &pick| highest.max(pick as usize + 1));
        assert!(highest <= self.source.columns() && highest <= self.weights.rows());
        assert!(self.source.rows() <= self.target.rows());
        assert!(self.weights.columns() == self.target.columns());

        let vectors = self.weights.columns().div_ceil(size_of::<T::Vector<S>>() / size_of::<T>());
        let mut first = 0;
        while first < vectors {
            // A tile's sums, one row of weights and a broadcast must all fit in registers.
            first += match vectors - first {
                7.. if self.source.rows() == 1 => self.strip::<S, 7>(simd, first),
                4 | 7.. if S::REGISTER_COUNT >= 32 => self.strip::<S, 4>(simd, first),
                3 | 5.. => self.strip::<S, 3>(simd, first),
                2 | 4 => self.strip::<S, 2>(simd, first),
                _ => self.strip::<S, 1>(simd, first),
            };
        }
    }
}

impl<T: Float, const ABSOLUTE: bool> Product<'_, T, ABSOLUTE> {
    /// All rows of `WIDTH` vectors of the target. Returns `WIDTH`.
    #[inline(always)]
    fn strip<S: Simd, const WIDTH: usize>(&mut self, simd: S, first: usize) -> usize {
        let mut row = 0;
        while row < self.source.rows() {
            row += match self.source.rows() - row {
                _ if WIDTH > 4 || ABSOLUTE => self.tile::<S, 1, WIDTH>(simd, row, first),
                6 | 9.. if S::REGISTER_COUNT >= 32 => self.tile::<S, 6, WIDTH>(simd, row, first),
                4 | 7.. => self.tile::<S, 4, WIDTH>(simd, row, first),
                3 | 5 | 6 => self.tile::<S, 3, WIDTH>(simd, row, first),
                2 => self.tile::<S, 2, WIDTH>(simd, row, first),
                _ => self.tile::<S, 1, WIDTH>(simd, row, first),
            };
        }
        WIDTH
    }

    /// `HEIGHT` rows by `WIDTH` vectors of the target, summed in registers. Returns `HEIGHT`.
    #[inline(always)]
    #[allow(unsafe_code, reason = "bounds checks in this loop would outnumber the arithmetic")]
    #[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
    fn tile<S: Simd, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        simd: S,
        row: usize,
        first: usize,
    ) -> usize {
        let (source_stride, lanes) =
            (self.source.stride(), size_of::<T::Vector<S>>() / size_of::<T>());
        let stride = self.weights.stride() / lanes;
        assert!(first + WIDTH <= stride && row + HEIGHT <= self.source.rows());
        let source = self.source.padded()[row * source_stride..].as_ptr();
        let weights = self.weights.padded().as_ptr().cast::<T::Vector<S>>();
        let target = self.target.padded_mut().as_mut_ptr().cast::<T::Vector<S>>();
        // SAFETY: a matrix's rows are whole vectors, aligned for every instruction set. The assert
        // above keeps the tile within a row and within the source's rows. Those in `with_simd`
        // give the target as many rows and the weights' stride, and keep each pick within the
        // source's columns and the weights' rows.
        unsafe {
            let target = target.add(row * stride + first).cast::<[T::Vector<S>; WIDTH]>();
            let target_row = |r: usize| target.byte_add(r * stride * size_of::<T::Vector<S>>());
            let mut sums = [*target; HEIGHT];
            for r in 1..HEIGHT {
                sums[r] = *target_row(r);
            }
            for &pick in self.picks {
                let pick = pick as usize;
                let mut w = *weights.add(pick * stride + first).cast::<[T::Vector<S>; WIDTH]>();
                for v in 0..if ABSOLUTE { WIDTH } else { 0 } {
                    w[v] = T::abs(simd, w[v]);
                }
                for r in 0..HEIGHT {
                    let factor = T::splat(simd, *source.add(r * source_stride + pick));
                    for v in 0..WIDTH {
                        sums[r][v] = T::mul_add(simd, [factor, w[v], sums[r][v]]);
                    }
                }
            }
            for r in 0..HEIGHT {
                *target_row(r) = sums[r];
            }
        }
        HEIGHT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small integers make every order of summation exact.
    fn matches_the_plain_loops<T: Float>() {
        let mut rng = fastrand::Rng::with_seed(4);
        for round in 0..300 {
            let (rows, inner, columns) = (rng.usize(0..15), rng.usize(1..20), rng.usize(1..140));
            let picks: Vec<u32> = (0..inner as u32).filter(|_| rng.bool()).collect();
            let mut draw = |n, m| Matrix::from_fn(n, m, |_, _| f64::from(rng.i8(-9..9)));
            let (a, w, c) = (draw(rows, inner), draw(inner, columns), draw(rows + 1, columns));
            let cast = |m: &Matrix<f64>| {
                Matrix::from_fn(m.rows(), m.columns(), |i, j| T::from_f64(m.row(i)[j]))
            };
            let absolute = round % 2 == 0;
            let expected = Matrix::from_fn(rows + 1, columns, |r, j| {
                let weight = |i: usize| if absolute { w.row(i)[j].abs() } else { w.row(i)[j] };
                let picked = picks.iter().map(|&i| i as usize).filter(|_| r < rows);
                c.row(r)[j] + picked.map(|i| a.row(r)[i] * weight(i)).sum::<f64>()
            });
            for isa in Isa::available() {
                let mut target = cast(&c);
                let kernel = if absolute { accumulate_absolute } else { accumulate };
                kernel(isa, &cast(&a), &picks, &cast(&w), &mut target);
                assert_eq!(target.padded(), cast(&expected).padded(), "{}", isa.name());
            }
        }
    }

    #[test]
    fn every_tile_shape_matches_the_plain_loops() {
        matches_the_plain_loops::<f32>();
        matches_the_plain_loops::<f64>();
    }
}
