//! How far a small quadratic form falls below zero, in numbers from -1 to 1.

use crate::kernels::LANES;

/// Times the size of all that went into a form in up to 16 numbers, this covers its rounding.
pub(super) const FORM_ERROR: f64 = 1000.0 * f64::EPSILON;

/// A square is completed only if its coefficient is at least this share of its row.
const LEAST_PIVOT: f64 = 0.1;

/// For each lane, a number at or above the negated form, apart from [`FORM_ERROR`] times its size.
/// Row `i` of `form` has the coefficients of `x_i x_j` for `j` up to `i`. It is used up.
///
/// Each row in turn is passed on to the earlier ones: by completing its square if that is allowed
/// and `SQUARES`, and else by `x y >= -(x² + y²) / 2`.
#[inline(always)]
pub(super) fn depth<const SQUARES: bool>(form: &mut [[f64; LANES]], count: usize) -> [f64; LANES] {
    let (start, mut depth) = (|row: usize| row * (row + 1) / 2, [0.0; LANES]);
    for i in (0..count).rev() {
        let (earlier, row) = form.split_at_mut(start(i));
        let (pivot, row) = (row[i], &row[..i]);
        let (mut size, mut factor, mut half) = ([0.0; LANES], [0.0; LANES], [0.0; LANES]);
        for entry in row {
            for k in 0..LANES {
                size[k] += entry[k].abs();
            }
        }
        for k in 0..LANES {
            let completes = SQUARES && pivot[k] > LEAST_PIVOT * size[k];
            (factor[k], half[k]) = if completes { (0.5 / pivot[k], 0.0) } else { (0.0, 0.5) };
            let left = pivot[k] - half[k] * size[k];
            // A NaN must stay one.
            let loss = if left >= 0.0 { 0.0 } else { -left };
            depth[k] += loss + FORM_ERROR * size[k] * (1.0 + factor[k] * size[k]);
        }
        for (j, own) in row.iter().enumerate() {
            let target = &mut earlier[start(j)..][..=j];
            for (entry, other) in target.iter_mut().zip(row).take(if SQUARES { j } else { 0 }) {
                for k in 0..LANES {
                    entry[k] -= factor[k] * own[k] * other[k];
                }
            }
            for k in 0..LANES {
                target[j][k] -= 0.5 * factor[k] * own[k] * own[k] + half[k] * own[k].abs();
            }
        }
    }
    depth
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(form: &[[f64; LANES]], lane: usize, point: &[f64]) -> f64 {
        let pairs = (0..point.len()).flat_map(|i| (0..=i).map(move |j| point[i] * point[j]));
        pairs.zip(form).map(|(pair, entry)| pair * entry[lane]).sum()
    }

    #[test]
    fn no_point_is_deeper_and_a_square_has_no_depth() {
        let mut rng = fastrand::Rng::with_seed(0);
        for count in (1..7).cycle().take(300) {
            let root: Vec<f64> = (0..count).map(|_| 1.0 + 0.2 * rng.f64()).collect();
            let mut form = Vec::new();
            for (i, j) in (0..count).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                let square = root[i] * root[j] * if i == j { 1.0 } else { 2.0 };
                form.push(std::array::from_fn(|k| square + k as f64 * (rng.f64() - 0.5)));
            }
            let plain = depth::<false>(&mut form.clone(), count);
            let squared = depth::<true>(&mut form.clone(), count);
            assert!(count > 5 || squared[0] < 1e-9, "{squared:?}");
            for lane in (0..LANES).cycle().take(400) {
                let point: Vec<_> =
                    (0..count).map(|_| (4.0 * rng.f64() - 2.0).clamp(-1.0, 1.0)).collect();
                assert!(-value(&form, lane, &point) <= plain[lane].min(squared[lane]) + 1e-12);
            }
        }
    }
}
