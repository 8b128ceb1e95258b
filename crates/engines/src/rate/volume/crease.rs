//! Two planes at once.
//!
//! The first cuts a signed sum of simplices from the cube, one at each corner. They are all alike,
//! so the share of each where the second holds is one spline, read at different places.

use super::*;

/// The least that a step of the first plane is raised to, and the factor between tries.
const LEAST_STEP: f64 = 1e-9;
const RAISE: f64 = 2.0;

/// An axis that moves the planes less is left out.
const LEAST_WEIGHT: f64 = 1e-5;

pub(super) struct Both<'a>(pub &'a mut Volumes, pub [&'a [f64]; 2]);

impl WithSimd for Both<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        both(simd, self.1, &mut self.0.axes, &mut self.0.outer)
    }
}

#[inline(always)]
fn both<S: Simd>(
    simd: S,
    planes: [&[f64]; 2],
    axes: &mut Vec<[f64; 2]>,
    outer: &mut [Outer; 2],
) -> f64 {
    let norms = planes.map(|plane| plane[1..].iter().map(|k| k.abs()).sum::<f64>());
    if !(norms[0] > 0.0 && norms[1] > 0.0) {
        return 0.0;
    }
    axes.clear();
    for (a, b) in planes[0][1..].iter().zip(&planes[1][1..]) {
        axes.push([a / norms[0], b / norms[1]]);
    }
    let mut constants = [0, 1].map(|side| {
        let constant = planes[side][0] / norms[side];
        constant - (4 * axes.len() + 16) as f64 * f64::EPSILON * (1.0 + constant.abs())
    });
    // An axis that is left out counts at its worst.
    let weight = |axis: &[f64; 2]| axis[0].abs() + axis[1].abs();
    let mut n = axes.len();
    if n > MOST_AXES || axes.iter().any(|axis| weight(axis) <= LEAST_WEIGHT) {
        axes.sort_unstable_by(|a, b| weight(b).total_cmp(&weight(a)));
        n = axes.partition_point(|axis| weight(axis) > LEAST_WEIGHT).min(MOST_AXES);
    }
    for axis in &axes[n..] {
        constants = [constants[0] + axis[0].min(0.0), constants[1] + axis[1].min(0.0)];
    }
    if n == 0 {
        return 0.0;
    }
    let balance = |side: usize| axes[..n].iter().map(|k| k[side].abs() + 1e-4).product::<f64>();
    let first = usize::from(balance(1) > balance(0));

    // Seen from its highest corner, the first holds where the steps sum to less than `threshold`.
    let (mut threshold, mut start) = (constants[first], constants[1 - first]);
    let (mut steps, mut rises) = ([0.0; MOST_AXES], [0.0; MOST_AXES]);
    for axis in 0..n {
        let (step, rise) = (axes[axis][first], axes[axis][1 - first]);
        (steps[axis], rises[axis]) = (step.abs(), if step > 0.0 { -rise } else { rise });
        if step > 0.0 {
            (threshold, start) = (threshold + step, start + rise);
        }
    }
    let (steps, rises) = (&mut steps[..n], &rises[..n]);
    // The error bound needs a second plane that is not nearly flat on these axes.
    if threshold <= 0.0 || rises.iter().map(|rise| rise.abs()).sum::<f64>() < 0.5 {
        return 0.0;
    }
    let threshold = threshold.min(1.0);
    let (product, error) = raise_small_steps(steps, threshold);
    let share =
        signed_sum(simd, [steps, rises], [threshold, start], outer) / (factorial(n) * product);
    (share - error - SLACK).max(0.0)
}

/// Larger steps only shrink the share, and they cancel less. Returns their product and the error.
#[inline(always)]
fn raise_small_steps(steps: &mut [f64], threshold: f64) -> (f64, f64) {
    let mut least = steps.iter().fold(1.0f64, |a, &b| a.min(b)).max(LEAST_STEP);
    loop {
        let (mut product, mut added_next) = (1.0, 0.0);
        for step in steps.iter() {
            product *= step.max(least);
            added_next += (RAISE * least - step.max(least)).max(0.0);
        }
        let error = 4.0 * cancellation(steps.len(), threshold, product);
        if error <= added_next || least > 0.02 {
            for step in steps.iter_mut() {
                *step = step.max(least);
            }
            return (product, error);
        }
        least *= RAISE;
    }
}

#[inline(always)]
fn signed_sum<S: Simd>(
    simd: S,
    [steps, rises]: [&[f64]; 2],
    [threshold, start]: [f64; 2],
    outer_sums: &mut [Outer; 2],
) -> f64 {
    let n = steps.len();
    let mut knots = [0.0; MOST_AXES + 1];
    for axis in 0..n {
        knots[axis] = rises[axis] / steps[axis];
    }
    sort(&mut knots[..=n]);
    let mut inverse_spans = [[0.0; MOST_AXES]; MOST_AXES];
    for order in 1..=n {
        for i in 0..=n - order {
            inverse_spans[order - 1][i] = 1.0 / (knots[i + order] - knots[i]).max(1e-200);
        }
    }

    let outer = n.saturating_sub(LANE_AXES);
    let ((sums, signs), heights) = (lane_corners(&steps[outer..]), lane_corners(&rises[outer..]).0);
    subset_sums(&steps[..outer], &mut outer_sums[0]);
    subset_sums(&rises[..outer], &mut outer_sums[1]);
    let (zero, one) = (simd.splat_f64s(0.0), simd.splat_f64s(1.0));
    let (mut total, mut above) = (zero, [zero; MOST_AXES + 1]);
    for number in 0..CORNERS / S::F64_LANES {
        let lanes = [vector::<S>(&sums, number), vector::<S>(&signs, number)];
        for (subset, sum) in outer_sums[0][..1 << outer].iter().enumerate() {
            let room = threshold - sum;
            if room <= 0.0 {
                continue;
            }
            let [sizes, volumes] = simplices(simd, room, lanes, n);
            let depths = simd.sub_f64s(
                simd.splat_f64s(-(start + outer_sums[1][subset])),
                vector::<S>(&heights, number),
            );
            let level = simd.div_f64s(depths, simd.add_f64s(sizes, simd.splat_f64s(1e-50)));
            // De Boor's recurrence, for the share of a simplex above `level`. It only averages.
            for last in 0..=n {
                let gap = simd.sub_f64s(simd.splat_f64s(knots[last]), level);
                let mut high = simd.select_f64s(simd.greater_than_f64s(gap, zero), one, zero);
                for order in 0..last {
                    let low = std::mem::replace(&mut above[order], high);
                    let weight =
                        simd.mul_f64s(gap, simd.splat_f64s(inverse_spans[order][last - order - 1]));
                    let weight = simd.max_f64s(simd.min_f64s(weight, one), zero);
                    let rest = simd.mul_f64s(simd.sub_f64s(one, weight), low);
                    high = simd.mul_add_e_f64s(weight, high, rest);
                }
                above[last] = high;
            }
            let signed = simd.mul_f64s(simd.splat_f64s(sign_of(subset)), volumes);
            total = simd.mul_add_e_f64s(signed, above[n], total);
        }
    }
    simd.reduce_sum_f64s(total)
}
