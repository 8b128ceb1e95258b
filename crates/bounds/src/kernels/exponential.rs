//! An exponential in `f32` that vectorises, for the attack. No proof may use it.

use std::f32::consts::LOG2_E;

/// Adding this leaves no room for a fraction, and puts the whole part into the lowest bits.
const SHIFT: f32 = 1.5 * (1 << 23) as f32;

/// The logarithm of 2, in a part whose small multiples are exact and a rest.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

/// Good to a few units in the last place. It saturates where the result would not be normal.
#[inline(always)]
pub(crate) fn rough_exp(z: f32) -> f32 {
    let z = z.clamp(-87.0, 88.0);
    let shifted = z * LOG2_E + SHIFT;
    let whole = shifted - SHIFT;
    let rest = z - whole * LN_2[0] - whole * LN_2[1];
    let mut series = 1.0;
    for term in [1.0 / 7.0, 1.0 / 6.0, 0.2, 0.25, 1.0 / 3.0, 0.5, 1.0] {
        series = 1.0 + series * (rest * term);
    }
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_close_to_the_exponential() {
        for z in (-87_000..=88_000).map(|step| step as f32 / 1000.0) {
            let ratio = f64::from(rough_exp(z)) / f64::from(z).exp();
            assert!((ratio - 1.0).abs() < 4e-7, "{z}: {ratio}");
        }
        assert!(rough_exp(f32::NAN).is_nan() && rough_exp(f32::NEG_INFINITY) < 1e-37);
    }
}
