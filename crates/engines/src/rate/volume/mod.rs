//! The share of the unit cube that half-spaces cut off, with all rounding paid.
//!
//! A plane is a constant and a coefficient for each axis. It holds where its value is above zero.

mod crease;
mod series;
mod slice;

use nnprove_bounds::Isa;
use nnprove_core::Interval;
use pulp::{Simd, WithSimd};

/// Inclusion and exclusion visits every corner of this many axes at most.
const MOST_AXES: usize = 10;

/// Corners are visited in groups that differ in this many axes, one corner in each lane.
const LANE_AXES: usize = 3;
const CORNERS: usize = 1 << LANE_AXES;

type Lanes = [f64; CORNERS];
type Outer = [f64; 1 << (MOST_AXES - LANE_AXES)];

/// Covers the rounding of coefficients and thresholds, which moves a share by far less.
const SLACK: f64 = 1e-13;

/// The workspace for volumes.
pub(super) struct Volumes {
    isa: Isa,
    steps: Vec<f64>,
    axes: Vec<[f64; 2]>,
    outer: [Outer; 2],
}

impl Volumes {
    pub fn new(isa: Isa) -> Self {
        Self { isa, steps: Vec::new(), axes: Vec::new(), outer: [[0.0; _]; 2] }
    }

    /// Encloses the share of the cube where `plane` holds.
    pub fn share(&mut self, plane: &[f64]) -> Interval {
        self.isa.dispatch(slice::Share(self, plane))
    }

    /// At or below the share of the cube where both planes hold.
    pub fn both(&mut self, planes: [&[f64]; 2]) -> f64 {
        self.isa.dispatch(crease::Both(self, planes))
    }
}

/// Bounds the rounding error of a signed sum over the corners that lie below `threshold`, for
/// `axes` coefficients that sum to at most 1 and have this `product`.
#[inline(always)]
fn cancellation(axes: usize, threshold: f64, product: f64) -> f64 {
    let (n, corners) = (axes as f64, (1u32 << axes) as f64);
    let roundings = 4.0 * n * n + 8.0 * n + corners + 16.0;
    corners * power(threshold, axes - 1) * roundings * f64::EPSILON / (factorial(axes) * product)
}

/// Sorts numbers that are not NaN. A short list takes no branch that depends on them.
#[inline(always)]
fn sort(values: &mut [f64]) {
    if values.len() > 2 * MOST_AXES {
        return values.sort_unstable_by(f64::total_cmp);
    }
    for end in 1..values.len() {
        let mut carried = values[end];
        for place in (0..end).rev() {
            let own = values[place];
            values[place + 1] = if own > carried { own } else { carried };
            carried = if own < carried { own } else { carried };
        }
        values[0] = carried;
    }
}

#[inline(always)]
fn power(base: f64, exponent: usize) -> f64 {
    let mut result = 1.0;
    for _ in 0..exponent {
        result *= base;
    }
    result
}

#[inline(always)]
fn factorial(n: usize) -> f64 {
    [1., 1., 2., 6., 24., 120., 720., 5040., 40320., 362_880., 3_628_800.][n]
}

/// The sums of all subsets of up to [`LANE_AXES`] steps, and the sign of each subset. A lane that
/// no subset needs has the sign zero.
#[inline(always)]
fn lane_corners(steps: &[f64]) -> (Lanes, Lanes) {
    let (mut sums, mut signs) = ([0.0; CORNERS], [0.0; CORNERS]);
    signs[0] = 1.0;
    for (axis, step) in steps.iter().enumerate() {
        for corner in 0..1 << axis {
            sums[corner | 1 << axis] = sums[corner] + step;
            signs[corner | 1 << axis] = -signs[corner];
        }
    }
    (sums, signs)
}

/// The sums of all subsets of the other steps.
#[inline(always)]
fn subset_sums(steps: &[f64], sums: &mut Outer) {
    sums[0] = 0.0;
    for (axis, step) in steps.iter().enumerate() {
        for subset in 0..1 << axis {
            sums[subset | 1 << axis] = sums[subset] + step;
        }
    }
}

#[inline(always)]
fn sign_of(subset: usize) -> f64 {
    [1.0, -1.0][subset.count_ones() as usize % 2]
}

/// What is left of `room` at each corner, and the signed power of that where it is positive.
#[inline(always)]
fn simplices<S: Simd>(
    simd: S,
    room: f64,
    [sums, signs]: [S::f64s; 2],
    axes: usize,
) -> [S::f64s; 2] {
    let sizes = simd.max_f64s(simd.sub_f64s(simd.splat_f64s(room), sums), simd.splat_f64s(0.0));
    let mut volumes = signs;
    for _ in 0..axes {
        volumes = simd.mul_f64s(volumes, sizes);
    }
    [sizes, volumes]
}

#[inline(always)]
fn vector<S: Simd>(lanes: &Lanes, number: usize) -> S::f64s {
    S::as_simd_f64s(lanes).0[number]
}

#[cfg(test)]
mod tests;
