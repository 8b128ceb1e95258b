//! The nonlinear functions of forms.
//!
//! Maxima keep their generators. Roots and reciprocals keep their precision, which the constants of
//! a batch normalisation need. All other functions go through `f64` intervals.

use dashu_base::{SquareRoot, UnsignedAbs};
use dashu_int::IBig;

use super::Precise;
use super::form::{Form, up};
use crate::Activation;
use crate::eval::Arithmetic;

/// Slopes are multiples of one over this, so that they and their complements are exact.
const SLOPE_STEPS: f64 = 65536.0;

/// A kink gets a generator only if it adds this many times the radius that is there already.
const WORTH_A_GENERATOR: f64 = 4.0;

impl Precise<'_> {
    pub(super) fn apply(&self, function: Activation, z: &Form) -> Form {
        let precise = match function {
            Activation::Relu => Some(self.max(z, &Form::default())),
            Activation::Sqrt | Activation::Power(0.5) => self.root(z),
            Activation::Reciprocal | Activation::Power(-1.0) => self.reciprocal(z),
            Activation::Power(-0.5) => self.root(z).and_then(|root| self.reciprocal(&root)),
            _ => None,
        };
        precise.unwrap_or_else(|| self.enclosing(function.interval(self.range(z))))
    }

    /// For any `s` from 0 to 1, `max(a, b)` exceeds `s a + (1 - s) b` by at least zero, and by at
    /// most the larger of `(1 - s) (a - b)` and `s (b - a)`.
    pub(super) fn max(&self, a: &Form, b: &Form) -> Form {
        let lead = if b.is_zero() { a.units() } else { a.minus(b).units() };
        if lead.lower >= 0.0 {
            return a.clone();
        } else if lead.upper <= 0.0 {
            return b.clone();
        }
        let slope = (lead.upper / lead.width() * SLOPE_STEPS).round() / SLOPE_STEPS;
        let half_gap = up(((1.0 - slope) * lead.upper).max(slope * -lead.lower) / 2.0).ceil();
        if !half_gap.is_finite() {
            return Form { radius: f64::INFINITY, ..Form::default() };
        }
        let part = |form: &Form, share| form.times(&self.constant(share), self.bits);
        let (blend, half) =
            (part(a, slope).plus(&part(b, 1.0 - slope)), Form::of_float(half_gap, 0));
        let is_large = half_gap > WORTH_A_GENERATOR * blend.radius;
        blend.plus(&half).plus(&self.symmetric(half, is_large))
    }

    /// The least absolute value of `z`, if `z` is so narrow that an interval would lose digits.
    fn nearly_constant(&self, z: &Form) -> Option<f64> {
        let range = self.range(z);
        let least = range.lower.max(-range.upper);
        (least > 1e6 * range.width() && least > 0.0).then_some(least)
    }

    /// The root of the centre, widened by the steepest slope.
    fn root(&self, z: &Form) -> Option<Form> {
        let least = self.nearly_constant(z).filter(|_| z.centre > IBig::ZERO)?;
        let centre = ((&z.centre).unsigned_abs() << self.bits).sqrt().into();
        Some(Form { centre, radius: up(z.reach() / (2.0 * least.sqrt()) + 1.0), ..Form::default() })
    }

    /// The reciprocal of the centre, likewise.
    fn reciprocal(&self, z: &Form) -> Option<Form> {
        let least = self.nearly_constant(z)?;
        let centre = (IBig::ONE << (2 * self.bits)) / &z.centre;
        Some(Form { centre, radius: up(z.reach() / least / least + 1.0), ..Form::default() })
    }
}
