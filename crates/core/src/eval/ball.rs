//! Encloses a whole [`Product`] with two ordinary ones: of the centres, and of the radii.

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
        range.is_bounded().then_some(Ball { centre, radius })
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
    let interval = |(centre, radius): (f64, f64)| {
        if radius == 0.0 {
            return Some(Interval::ZERO);
        }
        let radius = radius * (1.0 + sum_error(product));
        let range = Interval::new((centre - radius).next_down(), (centre + radius).next_up());
        range.is_bounded().then_some(range)
    };
    centres.into_iter().zip(radii).map(interval).collect()
}
