//! The share of the unit cube that half-spaces cut off, with all rounding paid.
//!
//! A plane is a constant and a coefficient for each axis. It holds where its value is above zero.

mod crease;
mod series;
mod slice;

pub(super) use crease::both;
pub(super) use slice::share;

/// Inclusion and exclusion visits every corner of this many axes at most.
const MOST_AXES: usize = 10;

/// Corners are visited in groups that differ in this many axes, one corner in each lane.
const LANE_AXES: usize = 3;
const CORNERS: usize = 1 << LANE_AXES;

type Lanes = [f64; CORNERS];

/// Covers the rounding of coefficients and thresholds, which moves a share by far less.
const SLACK: f64 = 1e-13;

/// Bounds the rounding error of a signed sum over the corners that lie below `threshold`, for
/// `axes` coefficients that sum to at most 1 and have this `product`.
#[inline(always)]
fn cancellation(axes: usize, threshold: f64, product: f64) -> f64 {
    let (n, corners) = (axes as f64, (1u32 << axes) as f64);
    let roundings = 4.0 * n * n + 8.0 * n + corners / 4.0 + 16.0;
    corners * power(threshold, axes - 1) * roundings * f64::EPSILON / (factorial(axes) * product)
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

/// The sum of the steps in `subset`.
#[inline(always)]
fn subset_sum(steps: &[f64], mut subset: u32) -> f64 {
    let mut sum = 0.0;
    while subset != 0 {
        sum += steps[subset.trailing_zeros() as usize];
        subset &= subset - 1;
    }
    sum
}

/// What is left of `room` at each corner, and the signed power of that where it is positive.
#[inline(always)]
fn simplices(room: f64, sums: &Lanes, signs: &Lanes, axes: usize) -> (Lanes, Lanes) {
    let (mut sizes, mut volumes) = ([0.0; CORNERS], *signs);
    for lane in 0..CORNERS {
        sizes[lane] = if room > sums[lane] { room - sums[lane] } else { 0.0 };
    }
    for _ in 0..axes {
        for lane in 0..CORNERS {
            volumes[lane] *= sizes[lane];
        }
    }
    (sizes, volumes)
}

#[cfg(test)]
mod tests;
