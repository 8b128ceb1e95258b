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
    /// `1 / (1 + exp(-z))`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// `z` above zero, and `alpha * (exp(z) - 1)` below, for this `alpha`, which is positive.
    Elu(f64),
    /// `z` times the standard normal distribution function.
    Gelu,
    /// The error function.
    Erf,
    /// `log(1 + exp(z))`.
    Softplus,
    /// The exponential.
    Exp,
    /// The natural logarithm, above zero.
    Log,
    /// The square root, from zero on.
    Sqrt,
    /// `1 / z`, away from zero.
    Reciprocal,
    /// `z` to this constant power. Its domain is that of the real power function.
    Power(f64),
    /// The sine.
    Sin,
    /// The cosine.
    Cos,
    /// The arc tangent.
    Atan,
    /// 1 above zero, and 0 elsewhere.
    Step,
    /// The largest integer at or below `z`.
    Floor,
}

impl Activation {
    /// The function's name, for messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Relu => "Relu",
            Self::Log => "Log",
            Self::Sqrt => "Sqrt",
            _ => "Activation",
        }
    }
    /// The value in floating point.
    #[inline(always)]
    pub fn value(self, z: f64) -> f64 {
        match self {
            Self::Relu => relu::value(z),
            Self::Sigmoid => 1.0 / (1.0 + libm::exp(-z)),
            Self::Tanh => libm::tanh(z),
            Self::Elu(a) => {
                if z > 0.0 {
                    z
                } else {
                    a * libm::expm1(z)
                }
            }
            Self::Gelu => 0.5 * z * libm::erfc(-z * std::f64::consts::FRAC_1_SQRT_2),
            Self::Erf => libm::erf(z),
            Self::Softplus => relu::value(z) + libm::log1p(libm::exp(-z.abs())),
            Self::Exp => libm::exp(z),
            Self::Log => libm::log(z),
            Self::Sqrt => z.sqrt(),
            Self::Reciprocal => 1.0 / z,
            Self::Power(p) => libm::pow(z, p),
            Self::Sin => libm::sin(z),
            Self::Cos => libm::cos(z),
            Self::Atan => libm::atan(z),
            Self::Step => f64::from(z > 0.0),
            Self::Floor => z.floor(),
        }
    }
    /// The derivative.
    pub fn derivative(self, z: f64) -> f64 {
        if self == Self::Relu {
            relu::derivative(z)
        } else {
            (self.value(z + 1e-6) - self.value(z - 1e-6)) / 2e-6
        }
    }
    /// The exact value.
    pub fn exact(self, z: &Rational) -> Option<Rational> {
        (self == Self::Relu).then(|| relu::exact(z))
    }
    /// Whether the function is defined on all of `range`.
    pub fn in_domain(self, range: Interval) -> bool {
        match self {
            Self::Log | Self::Power(_) => range.lower > 0.0,
            Self::Sqrt => range.lower >= 0.0,
            Self::Reciprocal => range.lower > 0.0 || range.upper < 0.0,
            _ => true,
        }
    }
    /// Encloses the values on `range`.
    pub fn interval(self, range: Interval) -> Interval {
        if self == Self::Relu { relu::interval(range) } else { Interval::ALL }
    }
    /// What the function is on `range`.
    pub fn piece(self, range: Interval) -> Piece {
        if self == Self::Relu { relu::piece(range) } else { Piece::Curved }
    }
    /// A line below the function and one above it.
    pub fn relax(self, range: Interval, near: Option<f64>) -> [Line; 2] {
        if self == Self::Relu {
            return relu::relax(range, near);
        }
        [f64::NEG_INFINITY, f64::INFINITY].map(|intercept| Line { slope: 0.0, intercept })
    }
    /// Where to split `range`.
    pub fn split_point(self, range: Interval) -> f64 {
        if self == Self::Relu { 0.0 } else { range.middle() }
    }
}
