//! One plane: the distribution function of a sum of uniform variables.

use super::*;

/// A wider enclosure is worth the series.
const CLOSE_ENOUGH: f64 = 1e-6;

pub(super) struct Share<'a>(pub &'a mut Volumes, pub &'a [f64]);

impl WithSimd for Share<'_> {
    type Output = Interval;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Interval {
        share(simd, self.1, &mut self.0.steps, &mut self.0.outer[0])
    }
}

#[inline(always)]
fn share<S: Simd>(simd: S, plane: &[f64], steps: &mut Vec<f64>, outer: &mut Outer) -> Interval {
    let (mut highest, mut total) = (plane[0], 0.0);
    steps.clear();
    for &coefficient in &plane[1..] {
        highest += coefficient.max(0.0);
        total += coefficient.abs();
        if coefficient != 0.0 {
            steps.push(coefficient.abs());
        }
    }
    if steps.is_empty() {
        return Interval::point(f64::from(plane[0] > 0.0));
    }
    // Seen from its highest corner, the plane holds where the steps sum to less than `threshold`.
    let threshold = highest / total;
    sort(steps);
    steps.reverse();
    for step in steps.iter_mut() {
        *step /= total;
    }
    let mut share = below(simd, steps, threshold, outer);
    if share.width() > CLOSE_ENOUGH && steps.len() > MOST_AXES {
        share = share.intersect(series::below(steps, threshold));
    }
    // The density is at most `1 / steps[0]`.
    let moved = (4 * steps.len() + 8) as f64 * f64::EPSILON * (1.0 + threshold.abs()) / steps[0];
    let slack = moved + SLACK;
    Interval::new(share.lower - slack, share.upper + slack).intersect(Interval::new(0.0, 1.0))
}

/// The share where the steps, which descend and sum to 1, sum to less than `threshold`.
///
/// Small steps make the formula cancel. They are replaced by their mean, which moves the share by
/// at most half their variance times the largest slope of the density of the others.
#[inline(always)]
fn below<S: Simd>(simd: S, steps: &[f64], threshold: f64, outer_sums: &mut Outer) -> Interval {
    let (mut kept, mut sum, mut product) = (1, steps[0], steps[0]);
    let loss = |kept: usize, variance: f64| match kept {
        1 => variance.sqrt() / steps[0],
        _ => variance / (2.0 * steps[0] * steps[1]),
    };
    while kept < steps.len().min(MOST_AXES) {
        let step = steps[kept];
        let error = cancellation(kept + 1, 0.5 * (sum + step), product * step);
        if error > loss(kept, step * step / 12.0) {
            break;
        }
        (kept, sum, product) = (kept + 1, sum + step, product * step);
    }
    let (mut mean, mut variance) = (0.0, 0.0);
    for &step in &steps[kept..] {
        (mean, variance) = (mean + 0.5 * step, variance + step * step / 12.0);
    }
    let threshold = threshold - mean;
    let nearer = threshold.min(sum - threshold).max(0.0);

    let (outer, inner) = steps[..kept].split_at(kept.saturating_sub(LANE_AXES));
    let (sums, signs) = lane_corners(inner);
    subset_sums(outer, outer_sums);
    let mut total = simd.splat_f64s(0.0);
    for number in 0..CORNERS / S::F64_LANES {
        let lanes = [vector::<S>(&sums, number), vector::<S>(&signs, number)];
        for (subset, sum) in outer_sums[..1 << outer.len()].iter().enumerate() {
            let volumes = simplices(simd, nearer - sum, lanes, kept)[1];
            total = simd.mul_add_e_f64s(simd.splat_f64s(sign_of(subset)), volumes, total);
        }
    }
    let tail = simd.reduce_sum_f64s(total) / (factorial(kept) * product);
    let value = if threshold <= sum - threshold { tail } else { 1.0 - tail };
    let error = cancellation(kept, nearer, product) + 1.001 * loss(kept, variance);
    Interval::new(value - error, value + error)
}
