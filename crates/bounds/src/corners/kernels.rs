//! The loops over the corners of a box. A row of corners is a whole number of vectors.

use pulp::Simd;

use crate::kernels::Matrix;

/// `target = Σ factors[column * stride] * table[column]` over `columns`.
#[inline(always)]
pub(super) fn combine<S: Simd>(
    simd: S,
    table: &Matrix<f32>,
    columns: &[u32],
    factors: &[f32],
    stride: usize,
    target: &mut [f32],
) {
    match target.len() / S::F32_LANES {
        1 => combine_strips::<S, 1>(simd, table, columns, factors, stride, target),
        2 => combine_strips::<S, 2>(simd, table, columns, factors, stride, target),
        4 => combine_strips::<S, 4>(simd, table, columns, factors, stride, target),
        _ => combine_strips::<S, 8>(simd, table, columns, factors, stride, target),
    }
}

#[inline(always)]
fn combine_strips<S: Simd, const WIDTH: usize>(
    simd: S,
    table: &Matrix<f32>,
    columns: &[u32],
    factors: &[f32],
    stride: usize,
    target: &mut [f32],
) {
    let rows = S::as_simd_f32s(table.padded()).0.as_chunks::<WIDTH>().0;
    let strips = S::as_mut_simd_f32s(target).0.as_chunks_mut::<WIDTH>().0;
    for strip in 0..strips.len() {
        let mut sums = [simd.splat_f32s(0.0); WIDTH];
        for &column in columns {
            let column = column as usize;
            let (factor, row) =
                (simd.splat_f32s(factors[column * stride]), &rows[column * strips.len() + strip]);
            for v in 0..WIDTH {
                sums[v] = simd.mul_add_e_f32s(factor, row[v], sums[v]);
            }
        }
        strips[strip] = sums;
    }
}

/// The greatest of `sign` times the values.
#[inline(always)]
pub(super) fn extreme<S: Simd>(simd: S, values: &[f32], sign: f32) -> f32 {
    let mut greatest = simd.splat_f32s(f32::NEG_INFINITY);
    for &vector in S::as_simd_f32s(values).0 {
        greatest = simd.max_f32s(greatest, simd.mul_f32s(simd.splat_f32s(sign), vector));
    }
    simd.reduce_max_f32s(greatest)
}

/// `target = relu(values)`. Returns its sum.
#[inline(always)]
pub(super) fn rectify<S: Simd>(simd: S, values: &[f32], target: &mut [f32]) -> f32 {
    let (values, target) = (S::as_simd_f32s(values).0, S::as_mut_simd_f32s(target).0);
    let mut sum = simd.splat_f32s(0.0);
    for v in 0..values.len() {
        target[v] = simd.max_f32s(values[v], simd.splat_f32s(0.0));
        sum = simd.add_f32s(sum, target[v]);
    }
    simd.reduce_sum_f32s(sum)
}

/// `target += factor * values`.
#[inline(always)]
pub(super) fn add_multiple<S: Simd>(simd: S, target: &mut [f32], factor: f32, values: &[f32]) {
    let (values, target) = (S::as_simd_f32s(values).0, S::as_mut_simd_f32s(target).0);
    for v in 0..values.len() {
        target[v] = simd.mul_add_e_f32s(simd.splat_f32s(factor), values[v], target[v]);
    }
}

#[inline(always)]
pub(super) fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let (left, right) = (S::as_simd_f32s(left).0, S::as_simd_f32s(right).0);
    let mut sum = simd.splat_f32s(0.0);
    for v in 0..left.len() {
        sum = simd.mul_add_e_f32s(left[v], right[v], sum);
    }
    simd.reduce_sum_f32s(sum)
}
