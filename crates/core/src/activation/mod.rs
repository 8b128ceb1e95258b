//! Element-wise nonlinearities. Each has one file that says all that any engine needs to know.

mod relu;

use crate::{Interval, Rational};

/// The function `slope * z + intercept`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    /// The factor of the argument.
    pub slope: f64,
    /// The value at zero.
    pub intercept: f64,
}

/// What a nonlinearity is on a range of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// Exactly zero.
    Zero,
    /// Exactly its argument.
    Identity,
    /// Anything else: it must be relaxed.
    Curved,
}

/// An element-wise nonlinearity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    /// `max(z, 0)`.
    Relu,
}

impl Activation {
    /// The value in floating point.
    #[inline(always)]
    pub fn value(self, z: f64) -> f64 {
        match self {
            Self::Relu => relu::value(z),
        }
    }

    /// The derivative, or at a kink one of the two.
    #[inline(always)]
    pub fn derivative(self, z: f64) -> f64 {
        match self {
            Self::Relu => relu::derivative(z),
        }
    }

    /// The exact value.
    pub fn exact(self, z: &Rational) -> Rational {
        match self {
            Self::Relu => relu::exact(z),
        }
    }

    /// Encloses the values on `range`.
    #[inline]
    pub fn interval(self, range: Interval) -> Interval {
        match self {
            Self::Relu => relu::interval(range),
        }
    }

    /// What the function is on `range`.
    #[inline]
    pub fn piece(self, range: Interval) -> Piece {
        match self {
            Self::Relu => relu::piece(range),
        }
    }

    /// A line at or below the function and one at or above it, on a bounded range where it is
    /// [`Piece::Curved`]. They are closest at `near` if that is given, and else on average.
    #[inline]
    pub fn relax(self, range: Interval, near: Option<f64>) -> [Line; 2] {
        match self {
            Self::Relu => relu::relax(range, near),
        }
    }
}
