//! Planes with `f32` coefficients, moved inward so far that rounding cannot mislead.
//!
//! Scaled by a power of two, a plane is `k + Σ aᵢxᵢ`. Write `aᵢ = fᵢ + dᵢ`, where `fᵢ` is the stored
//! `f32`. Over the leaf's box, `Σ dᵢxᵢ` is at least some `D`, and evaluating the stored plane in
//! double errs by at most some `E`. The stored constant is at most `k + D - E`, so the computed
//! value never exceeds the exact one. Since `D` keeps its sign, the narrowing costs in proportion
//! to the box's width, however far the box is from the origin.

use std::ops::Range;

/// The planes of one part. Each has a constant, and a coefficient for every axis.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Planes {
    pub constants: Vec<f64>,
    pub coefficients: Vec<f32>,
}

impl Planes {
    /// Appends a flat list for use within `sides`, and counts it. If any of its planes is
    /// unusable, none is appended.
    pub fn push_list(&mut self, list: &[f64], sides: &[[f64; 2]]) -> Option<usize> {
        let before = self.constants.len();
        for plane in list.chunks(sides.len() + 1) {
            if self.push(plane, sides).is_none() {
                self.constants.truncate(before);
                self.coefficients.truncate(before * sides.len());
                return None;
            }
        }
        Some(self.constants.len() - before)
    }

    fn push(&mut self, plane: &[f64], sides: &[[f64; 2]]) -> Option<()> {
        let (constant, coefficients) = plane.split_first()?;
        if coefficients.len() != sides.len() || !plane.iter().all(|value| value.is_finite()) {
            return None;
        }
        let scale = normalising_scale(coefficients);
        let mut floor = (constant * scale).next_down();
        let mut magnitude = 0.0;
        for (&coefficient, &[low, high]) in coefficients.iter().zip(sides) {
            let scaled = coefficient * scale;
            // Some processors read a subnormal `f32` as zero.
            let narrow = if (scaled as f32).is_normal() { scaled as f32 } else { 0.0 };
            let reach = low.abs().max(high.abs());
            if coefficient != 0.0 && scaled.abs() <= f64::MIN_POSITIVE {
                // The scaling may have underflowed, which is the only way for it to be inexact.
                floor = add_down(floor, -f64::MIN_POSITIVE * reach);
            }
            // The difference is exact: it is the bits that the narrowing cut off.
            let lost = scaled - f64::from(narrow);
            floor = add_down(floor, (lost * low).min(lost * high));
            magnitude += f64::from(narrow).abs() * reach;
            self.coefficients.push(narrow);
        }
        magnitude += floor.abs();
        // Below this, no partial sum of an evaluation can overflow.
        (magnitude < f64::MAX / 4.0).then(|| {
            self.constants.push(add_down(floor, -evaluation_error(magnitude, plane.len())))
        })
    }

    /// Whether a plane holds on all of a box within its own. `corner` is room for a state.
    ///
    /// The stored plane is least at the corner that is tried. Its constant has paid for the error of
    /// evaluating it there, so the exact plane holds everywhere else too.
    pub fn holds_within(
        &self,
        plane: usize,
        axes: &[u32],
        sides: &[[f64; 2]],
        corner: &mut [f64],
    ) -> bool {
        for (&factor, &input) in self.coefficients[plane * axes.len()..].iter().zip(axes) {
            corner[input as usize] = sides[input as usize][usize::from(factor < 0.0)];
        }
        self.hold(plane..plane + 1, axes, corner)
    }

    /// Whether all of these planes hold at a state within the box that they were stored for.
    #[inline]
    pub fn hold(&self, planes: Range<usize>, axes: &[u32], state: &[f64]) -> bool {
        planes.into_iter().all(|plane| {
            let terms = self.coefficients[plane * axes.len()..].iter().zip(axes);
            let products = terms.map(|(&factor, &input)| f64::from(factor) * state[input as usize]);
            products.fold(self.constants[plane], |sum, product| sum + product) > 0.0
        })
    }
}

/// The power of two that brings the largest coefficient near 1.
fn normalising_scale(coefficients: &[f64]) -> f64 {
    let largest = coefficients.iter().fold(0.0, |largest, value| value.abs().max(largest));
    if largest == 0.0 {
        return 1.0;
    }
    let biased_exponent = largest.to_bits() >> 52;
    f64::from_bits((2046 - biased_exponent).max(1) << 52)
}

/// A lower bound on a sum whose second term has been rounded once.
fn add_down(sum: f64, rounded: f64) -> f64 {
    (sum + rounded.next_down()).next_down()
}

/// Bounds the error in a sum of products whose absolute values add up to `magnitude`.
///
/// In any order, fused or not, a term is rounded at most `terms` times, each by less than
/// `EPSILON` in any rounding mode. The factor 2 covers the higher orders, the rounding of
/// `magnitude` and of this bound, and the growth of the constant by this bound. Each operation may
/// also underflow, by less than `MIN_POSITIVE`.
fn evaluation_error(magnitude: f64, terms: usize) -> f64 {
    2.0 * (terms + 1) as f64 * (f64::EPSILON * magnitude + f64::MIN_POSITIVE)
}
