//! One plane in many dimensions, by the Fourier series of the sum's distribution function.
//!
//! The sum is bounded, so the series is exact. Its terms are products of `sin(y) / y`, whose size is
//! at most `1 / sqrt(1 + y² / 3)`. That envelope falls ever faster, which bounds the tail.

use std::f64::consts::PI;

use nnprove_core::Interval;

const MOST_TERMS: usize = 200;
const SMALL_TAIL: f64 = 1e-11;

/// Above the sum of the steps, whatever its rounding.
const PERIOD: f64 = 1.0 + 1e-6;

/// The share where the steps, which sum to 1, sum to less than `threshold`.
pub(super) fn below(steps: &[f64], threshold: f64) -> Interval {
    let offset = ((threshold - 0.5) / PERIOD).clamp(-0.5, 0.5);
    let (mut value, mut error) = (0.5 + offset, 0.0);
    for term in 1..=MOST_TERMS {
        let frequency = PI * term as f64;
        let (mut factor, mut envelope, mut decay) = (1.0, 1.0, 0.0);
        for step in steps {
            let y = (frequency * step / PERIOD).max(1e-100);
            factor *= libm::sin(y) / y;
            envelope *= 3.0 / (3.0 + y * y);
            decay += y * y / (3.0 + y * y);
        }
        value += libm::sin(2.0 * frequency * offset) * factor / frequency;
        let tail = 1.001 * envelope.sqrt() / (PI * decay);
        error = tail + (term * (8 * steps.len() + 16)) as f64 * f64::EPSILON;
        if tail < SMALL_TAIL {
            break;
        }
    }
    Interval::new(value - error, value + error)
}
