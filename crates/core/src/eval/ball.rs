//! Encloses a whole [`Product`] with two ordinary ones: of the centres, and of the radii.
//! A third finds the sums that are exact, since a Sign of a sum of integers may be asked at zero.

use std::iter::repeat;

use super::product::Order;
use super::{Enclosure, Operand, Product};
use crate::{Interval, Values};

/// The least radius or magnitude of a factor other than zero. The product of two is far above all
/// that underflow can lose, so a radius of zero means that every term is exactly zero.
const FLOOR: f64 = 1e-150;

trait Factor: Copy {
    const IS_POINT: bool = true;

    fn centre(self) -> f64;

    /// At or above the absolute value of each member.
    fn magnitude(self) -> f64;

    fn radius(self) -> f64 {
        0.0
    }

    /// The least power of two that makes it a whole number. Infinite unless it is a point.
    fn fineness(self) -> f64 {
        fineness(self.centre())
    }
}

#[inline(always)]
fn fineness(value: f64) -> f64 {
    let (bits, lead) = (value.abs().to_bits(), 1 << 52);
    match 2098u64.saturating_sub((bits >> 52) + u64::from((bits | lead).trailing_zeros())) {
        _ if value == 0.0 => 0.0,
        exponent => f64::from_bits(exponent.clamp(1, 2047) << 52),
    }
}

impl Factor for f32 {
    #[inline(always)]
    fn centre(self) -> f64 {
        self.into()
    }

    // No float32 lies between zero and the floor.
    #[inline(always)]
    fn magnitude(self) -> f64 {
        self.abs().into()
    }
}

impl Factor for f64 {
    #[inline(always)]
    fn centre(self) -> f64 {
        self
    }

    #[inline(always)]
    fn magnitude(self) -> f64 {
        self.abs() + if self == 0.0 { 0.0 } else { FLOOR }
    }
}

/// An interval whose radius also holds its share of the rounding error of the sum of centres.
#[derive(Clone, Copy)]
struct Ball {
    centre: f64,
    radius: f64,
    fineness: f64,
}

impl Factor for Ball {
    const IS_POINT: bool = false;

    #[inline(always)]
    fn centre(self) -> f64 {
        self.centre
    }

    #[inline(always)]
    fn magnitude(self) -> f64 {
        self.centre.abs() + self.radius
    }

    #[inline(always)]
    fn radius(self) -> f64 {
        self.radius
    }

    #[inline(always)]
    fn fineness(self) -> f64 {
        self.fineness
    }
}

/// Twice the relative error of one sum and of the few roundings around it.
fn sum_error(product: Product) -> f64 {
    (product.fan_in() + 4) as f64 * f64::EPSILON
}

/// The results, unless a factor is unbounded or a sum overflows.
pub(super) fn enclose(
    product: Product,
    left: &Operand<Interval>,
    right: &Operand<Interval>,
) -> Option<Vec<Interval>> {
    let error = sum_error(product);
    let ball = |range: &Interval| {
        let (centre, floor) = (range.middle(), if *range == Interval::ZERO { 0.0 } else { FLOOR });
        let reach = (range.upper - centre).max(centre - range.lower);
        let radius = reach + error * centre.abs() + floor;
        let is_point = range.lower == range.upper && centre == range.lower;
        let fineness = if is_point { fineness(centre) } else { f64::INFINITY };
        range.is_bounded().then_some(Ball { centre, radius, fineness })
    };
    let balls = |operand: &Operand<Interval>| -> Option<Vec<Ball>> {
        operand.elements(&Enclosure).iter().map(ball).collect()
    };
    match (left, right) {
        (_, Operand::Constant(Values::F32(weights))) => sums(product, &balls(left)?, weights),
        (_, Operand::Constant(Values::F64(weights))) => sums(product, &balls(left)?, weights),
        (Operand::Constant(Values::F32(weights)), _) => sums(product, weights, &balls(right)?),
        _ => sums(product, &balls(left)?, &balls(right)?),
    }
}

fn sums<L: Factor, R: Factor>(product: Product, left: &[L], right: &[R]) -> Option<Vec<Interval>> {
    let centres =
        product.fold(left, right, Order::Ascending, |sum: f64, l, r| sum + l.centre() * r.centre());
    let radii = product.fold(left, right, Order::Ascending, |sum: f64, l, r| {
        sum + match (L::IS_POINT, R::IS_POINT) {
            (_, true) => l.radius() * r.magnitude(),
            (true, _) => l.magnitude() * r.radius(),
            _ => l.radius() * r.magnitude() + l.magnitude() * r.radius(),
        }
    });
    let finest = finest_terms(product, left, right).into_iter().chain(repeat(f64::INFINITY));
    let interval = |((centre, radius), finest): ((f64, f64), f64)| {
        if radius == 0.0 {
            return Some(Interval::ZERO);
        }
        // The radius holds this share of the sum of magnitudes. If that sum is below 2^53 steps of
        // the finest term's grid, every product and every partial sum is a float.
        if radius / sum_error(product) * finest <= 1.0 / f64::EPSILON && centre.is_finite() {
            return Some(Interval::point(centre));
        }
        let radius = radius * (1.0 + sum_error(product));
        let range = Interval::new((centre - radius).next_down(), (centre + radius).next_up());
        range.is_bounded().then_some(range)
    };
    centres.into_iter().zip(radii).zip(finest).map(interval).collect()
}

/// For each sum, a power of two that makes all its terms whole. Empty if no sum can be exact.
fn finest_terms<L: Factor, R: Factor>(product: Product, left: &[L], right: &[R]) -> Vec<f64> {
    fn has_point<F: Factor>(factors: &[F]) -> bool {
        F::IS_POINT || factors.iter().any(|factor| factor.fineness().is_normal())
    }
    if !has_point(left) || !has_point(right) {
        return Vec::new();
    }
    // A zero times an interval gives NaN here, which the comparison passes over.
    product.fold(left, right, Order::Ascending, |finest: f64, l, r| {
        let own = l.fineness() * r.fineness();
        if own > finest { own } else { finest }
    })
}
