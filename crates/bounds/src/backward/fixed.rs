//! The passes in `f32` through neurons whose lines are [fixed](super::Smooth::Fixed).
//!
//! Each is taken as its middle line or tangent plane, give or take a loss.

use super::Lanes;
use super::plan::{Curved, Product};
use super::tune::pick;
use crate::kernels::BATCH;

impl Curved {
    /// The slope and the intercept of the middle line, and half of the gap at the range's middle.
    #[inline(always)]
    fn band(&self) -> [f32; 3] {
        let [below, above] = self.lines;
        let gap =
            (above.slope - below.slope) * self.range.middle() + above.intercept - below.intercept;
        let (slope, intercept) = (below.slope + above.slope, below.intercept + above.intercept);
        [0.5 * slope as f32, 0.5 * intercept as f32, 0.5 * gap as f32]
    }

    #[inline(always)]
    pub(super) fn substitute_fixed(&self, rows: &mut [Lanes], total: &mut Lanes, loss: &mut Lanes) {
        let (row, [below, above]) = (&mut rows[self.row as usize], self.lines);
        let half_gap = self.band()[2];
        for k in 0..BATCH {
            let c = row[k];
            row[k] *= pick(c, below.slope as f32, above.slope as f32);
            total[k] += c * pick(c, below.intercept as f32, above.intercept as f32)
                + row[k] * self.bias as f32;
            loss[k] += c.abs() * half_gap;
        }
    }

    #[inline(always)]
    pub(super) fn advance_fixed(&self, rows: &mut [Lanes]) {
        let [slope, intercept, _] = self.band();
        rows[self.row as usize].iter_mut().for_each(|z| *z = slope * *z + intercept);
    }
}

impl Product {
    #[inline(always)]
    fn centres(&self) -> [f32; 2] {
        [self.ranges[0].middle() as f32, self.ranges[1].middle() as f32]
    }

    #[inline(always)]
    pub(super) fn substitute_fixed(&self, rows: &mut [Lanes], total: &mut Lanes, loss: &mut Lanes) {
        let (own, [x, y]) = (rows[self.row as usize], self.centres());
        let half_gap = (0.25 * self.ranges[0].width() * self.ranges[1].width()) as f32;
        for (row, slope) in [(self.factors[0], y), (self.factors[1], x)] {
            let row = &mut rows[row as usize];
            for k in 0..BATCH {
                row[k] += own[k] * slope;
            }
        }
        for k in 0..BATCH {
            total[k] -= own[k] * (x * y) + own[k].abs() * half_gap;
            loss[k] += own[k].abs() * half_gap;
        }
    }

    #[inline(always)]
    pub(super) fn advance_fixed(&self, rows: &mut [Lanes]) {
        let (left, right) = (rows[self.factors[0] as usize], rows[self.factors[1] as usize]);
        let (row, [x, y]) = (&mut rows[self.row as usize], self.centres());
        for k in 0..BATCH {
            row[k] = y * left[k] + x * (right[k] - y);
        }
    }
}
