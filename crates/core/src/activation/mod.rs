//! Element-wise nonlinearities. Each has one file that says all that any engine needs to know, and one
//! row in [`table`].

mod asinh;
mod envelope;
mod exponential;
mod function;
mod gaussian;
mod jump;
mod power;
mod relu;
mod round;
mod sample;
mod sigmoid;
mod stairs;
mod steps;
mod table;
mod trigonometric;

use self::function::{Function, flat};
use self::power::{EXACT_EXPONENT_LIMIT, Power};
pub use self::table::Activation;
use self::table::dispatch;
use crate::{Interval, Rational};

/// The largest `alpha` or exponent for which the error bounds hold.
const PARAMETER_LIMIT: f64 = 1e9;

/// The function `slope * z + intercept`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Line {
    /// The factor of the argument.
    pub slope: f64,
    /// The value at zero.
    pub intercept: f64,
}

impl Line {
    fn at(self, z: f64) -> f64 {
        self.slope * z + self.intercept
    }

    #[inline]
    fn negated(self) -> Self {
        Self { slope: -self.slope, intercept: -self.intercept }
    }

    #[inline]
    fn is_finite(self) -> bool {
        self.slope.is_finite() && self.intercept.is_finite()
    }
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

/// Keeps the other functions out of the loops in which Relu is inlined.
#[inline(never)]
fn out_of_line<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl Activation {
    /// 1 above zero, and 0 elsewhere.
    pub const STEP: Self = Self::Jump([0.0, 0.0, 1.0]);
    /// ONNX's Sign, which is zero at zero.
    pub const SIGN: Self = Self::Jump([-1.0, 0.0, 1.0]);
    /// The sign of binary networks, which is 1 at zero.
    pub const BIPOLAR: Self = Self::Jump([-1.0, 1.0, 1.0]);
    /// ONNX's Round, which never saturates.
    pub const ROUND: Self = Self::Round([f32::NEG_INFINITY, f32::INFINITY]);

    /// The value in floating point. It is NaN or infinite outside the domain, and NaN at NaN.
    #[inline(always)]
    pub fn value(self, z: f64) -> f64 {
        match self {
            Self::Relu => relu::value(z),
            _ => out_of_line(move || dispatch!(self, |f| f.value(z))),
        }
    }

    /// The derivative, or at a kink one of the two. That of a step is zero.
    #[inline(always)]
    pub fn derivative(self, z: f64) -> f64 {
        match self {
            Self::Relu => relu::derivative(z),
            _ => out_of_line(move || dispatch!(self, |f| f.sample(z).slope)),
        }
    }

    /// Holds every slope on `range`, for the usual activations of hidden layers.
    #[doc(hidden)]
    pub fn slopes(self, range: Interval) -> Option<Interval> {
        if self == Self::Relu {
            return Some(Interval::new(
                relu::derivative(range.lower),
                relu::derivative(range.upper),
            ));
        }
        let slopes = dispatch!(self, |f| f.slopes(range))?;
        let error = 1e-12 * (1.0 + slopes.magnitude());
        range.is_bounded().then(|| slopes + Interval::new(-error, error))
    }

    /// The exact value, unless it is irrational, undefined, or a power above the 1,024th.
    pub fn exact(self, z: &Rational) -> Option<Rational> {
        match self {
            Self::Relu => Some(relu::exact(z)),
            _ => dispatch!(self, |f| f.exact(z)),
        }
    }

    /// Whether the function is defined on all of `range`.
    #[inline(always)]
    #[doc(hidden)]
    pub fn in_domain(self, range: Interval) -> bool {
        self == Self::Relu || out_of_line(move || dispatch!(self, |f| f.in_domain(range)))
    }

    /// Encloses the values on `range`. That is every real if `range` leaves the domain.
    #[inline(always)]
    #[doc(hidden)]
    pub fn interval(self, range: Interval) -> Interval {
        match self {
            Self::Relu => relu::interval(range),
            _ => out_of_line(move || dispatch!(self, |f| enclose(f, range))),
        }
    }

    /// What the function is on `range`.
    #[inline(always)]
    #[doc(hidden)]
    pub fn piece(self, range: Interval) -> Piece {
        match self {
            Self::Relu => relu::piece(range),
            _ => out_of_line(move || dispatch!(self, |f| f.piece(range))),
        }
    }

    /// A line at or below the function and one at or above it, on a bounded range. They are
    /// closest at `near` if that is given, and else on average. Where the values overflow or the
    /// range leaves the domain, a line is not finite.
    #[inline(always)]
    #[doc(hidden)]
    pub fn relax(self, range: Interval, near: Option<f64>) -> [Line; 2] {
        match self {
            Self::Relu => relu::relax(range, near),
            _ => out_of_line(move || dispatch!(self, |f| relax(f, range, near))),
        }
    }

    /// Where to split a bounded range: at a kink, a step or an inflection, or else in the middle.
    #[inline(always)]
    #[doc(hidden)]
    pub fn split_point(self, range: Interval) -> f64 {
        match self {
            Self::Relu => 0.0,
            _ => out_of_line(move || dispatch!(self, |f| f.split_point(range))),
        }
    }

    /// Whether the function is defined at every real.
    pub fn is_total(self) -> bool {
        self.in_domain(Interval::ALL)
    }

    /// Whether [`Self::exact`] succeeds throughout the domain.
    pub(crate) fn is_rational(self) -> bool {
        match self {
            Self::Power(exponent) => {
                Power { exponent }.is_whole() && exponent.abs() <= EXACT_EXPONENT_LIMIT
            }
            _ => self.is_step() || matches!(self, Self::Relu | Self::Reciprocal),
        }
    }

    /// Whether it is defined and strictly increasing at every real.
    pub(crate) fn is_strictly_increasing(self) -> bool {
        self != Self::Relu && dispatch!(self, |f| f.is_strictly_increasing())
    }

    /// In plain words, why the parameter is not supported.
    pub(crate) fn check_parameter(self) -> Result<(), String> {
        match self {
            Self::Elu(alpha) if !(alpha > 0.0 && alpha <= PARAMETER_LIMIT) => Err(format!(
                "alpha is {alpha}, and must be above 0 and at most {PARAMETER_LIMIT:e}"
            )),
            Self::Power(exponent) if !(-PARAMETER_LIMIT..=PARAMETER_LIMIT).contains(&exponent) => {
                Err(format!("the exponent is {exponent}, and must be within ±{PARAMETER_LIMIT:e}"))
            }
            Self::Round(limits @ [least, greatest])
                if least > greatest || limits.iter().any(|x| x.floor() != *x) =>
            {
                Err(format!("the limits {least} and {greatest} are no range of integers"))
            }
            _ => Ok(()),
        }
    }
}

#[inline]
fn enclose(f: impl Function, range: Interval) -> Interval {
    // An end that is NaN must not vanish in a minimum.
    if range.lower <= range.upper && f.in_domain(range) { f.interval(range) } else { Interval::ALL }
}

#[inline]
fn relax(f: impl Function, range: Interval, near: Option<f64>) -> [Line; 2] {
    if !(range.is_bounded() && range.lower <= range.upper && f.in_domain(range)) {
        return flat(enclose(f, range));
    }
    // The line that is closest at the middle leaves the least area.
    let near = near.unwrap_or(range.middle()).max(range.lower).min(range.upper);
    let [below, above] = match f.piece(range) {
        Piece::Zero => [Line::default(); 2],
        Piece::Identity => [Line { slope: 1.0, intercept: 0.0 }; 2],
        Piece::Curved => f.relax(range, near),
    };
    if below.is_finite() && above.is_finite() {
        return [below, above];
    }
    let [bottom, top] = flat(f.interval(range));
    [if below.is_finite() { below } else { bottom }, if above.is_finite() { above } else { top }]
}
