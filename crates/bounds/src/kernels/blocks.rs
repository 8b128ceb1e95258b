//! Products of a block-sparse matrix with rows of [`BATCH`] lanes.
//!
//! Dense layers and convolutions both come down to such blocks, and so do their transposes.

use std::ops::Range;

use pulp::{Simd, WithSimd};

use super::{Float, Isa, Matrix};

/// The number of subproblems or points that go through a network together.
pub const BATCH: usize = 32;

/// A row of lanes, and its share of the position of a weight.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tap {
    pub row: u32,
    pub weight: u32,
}

/// Two runs of taps. The weight between two of them is at the sum of their shares.
pub(crate) type Block = [Range<u32>; 2];

/// In each block, adds to every row of the run `into` the weighted sum of the other run's rows.
pub(crate) fn carry_blocks<T: Float>(
    isa: Isa,
    weights: &[T],
    blocks: &[Block],
    taps: &[Tap],
    into: usize,
    rows: &mut Matrix<T>,
) {
    isa.dispatch(Blocks { weights, blocks, taps, into, rows });
}

struct Blocks<'a, T> {
    weights: &'a [T],
    blocks: &'a [Block],
    taps: &'a [Tap],
    into: usize,
    rows: &'a mut Matrix<T>,
}

impl<T: Float> WithSimd for Blocks<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let rows =
            bytemuck::cast_slice_mut::<T, T::Vector<S>>(self.rows.padded_mut()).as_chunks_mut().0;
        for block in self.blocks {
            let [mut targets, picks] = [self.into, 1 - self.into]
                .map(|run| &self.taps[block[run].start as usize..block[run].end as usize]);
            while !targets.is_empty() {
                let done = match targets.len() {
                    8.. if S::REGISTER_COUNT >= 32 => {
                        tile::<T, S, 8>(simd, self.weights, targets, picks, rows)
                    }
                    6 | 7 | 9.. => tile::<T, S, 6>(simd, self.weights, targets, picks, rows),
                    4 | 5 | 8 => tile::<T, S, 4>(simd, self.weights, targets, picks, rows),
                    3 => tile::<T, S, 3>(simd, self.weights, targets, picks, rows),
                    2 => tile::<T, S, 2>(simd, self.weights, targets, picks, rows),
                    _ => tile::<T, S, 1>(simd, self.weights, targets, picks, rows),
                };
                targets = &targets[done..];
            }
        }
    }
}

/// The first `HEIGHT` targets, two vectors at a time, summed in registers. Returns `HEIGHT`.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant ranges unroll into registers")]
fn tile<T: Float, S: Simd, const HEIGHT: usize>(
    simd: S,
    weights: &[T],
    targets: &[Tap],
    picks: &[Tap],
    rows: &mut [[T::Vector<S>; 2]],
) -> usize {
    let pairs = BATCH * size_of::<T>() / (2 * size_of::<T::Vector<S>>());
    let targets = &targets[..HEIGHT];
    // Slices of one length share one bounds check in the inner loop.
    let reach = weights.len() - targets.iter().fold(0, |last, tap| last.max(tap.weight as usize));
    let mut own = [&weights[..reach]; HEIGHT];
    for r in 0..HEIGHT {
        own[r] = &weights[targets[r].weight as usize..][..reach];
    }
    for pair in 0..pairs {
        let at = |tap: &Tap| tap.row as usize * pairs + pair;
        let mut sums = [rows[at(&targets[0])]; HEIGHT];
        for r in 1..HEIGHT {
            sums[r] = rows[at(&targets[r])];
        }
        for pick in picks {
            let source = rows[at(pick)];
            for r in 0..HEIGHT {
                let weight = T::splat(simd, own[r][pick.weight as usize]);
                sums[r][0] = T::mul_add(simd, [weight, source[0], sums[r][0]]);
                sums[r][1] = T::mul_add(simd, [weight, source[1], sums[r][1]]);
            }
        }
        for r in 0..HEIGHT {
            rows[at(&targets[r])] = sums[r];
        }
    }
    HEIGHT
}
