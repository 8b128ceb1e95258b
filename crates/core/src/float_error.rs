//! The error that a runtime's floats are allowed. `docs/arithmetic.md` states the same figures.

use crate::{Activation, ElementType};

/// An elementary function may be off by this many times the spacing of the floats at 1.
const FUNCTION_ULPS: f64 = 16.0;

/// A softmax may be off by this many such spacings, and one more for each score.
const SOFTMAX_ULPS: f64 = 64.0;

impl ElementType {
    /// The spacing of the floats at 1.
    fn spacing(self) -> f64 {
        if self == Self::F32 { f32::EPSILON.into() } else { f64::EPSILON }
    }

    /// Bounds the relative error of so many roundings to nearest.
    pub fn relative_error(self, roundings: f64) -> f64 {
        libm::expm1(roundings * 0.5 * self.spacing()) * (1.0 + 1e-9)
    }

    /// At least twice what one multiplication can lose to underflow.
    pub fn least(self) -> f64 {
        if self == Self::F32 { f32::from_bits(1).into() } else { f64::MIN_POSITIVE }
    }

    /// The least float above zero that has full precision.
    pub(crate) fn least_normal(self) -> f64 {
        if self == Self::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
    }

    /// Both the relative and the absolute error of a softmax of so many scores, or of its logarithm.
    pub fn softmax_error(self, scores: usize) -> f64 {
        (scores as f64 + SOFTMAX_ULPS) * self.spacing()
    }
}

impl Activation {
    /// The relative and the absolute error of the stored result, or `None` if it is exact.
    pub fn float_error(self, of: ElementType) -> Option<[f64; 2]> {
        let relative = FUNCTION_ULPS * of.spacing();
        let absolute = match self {
            _ if self == Self::Relu || self.is_step() => return None,
            _ if self.keeps_sign_in_floats() => of.least_normal(),
            Self::Elu(alpha) => relative * alpha,
            Self::Gelu => 4.0 * relative,
            _ => relative,
        };
        Some([relative, absolute])
    }

    /// Whether runtimes compute it to a relative error, down to the least normal float.
    pub(crate) fn keeps_sign_in_floats(self) -> bool {
        matches!(self, Self::Exp | Self::Sqrt | Self::Reciprocal | Self::Power(_))
    }
}
