//! Linear functions on a bounded box, with every rounding error counted against the result.
//!
//! A function is a slice: its constant, then one coefficient for each side of the box.
//! `EPSILON` is twice the unit roundoff, and the spare half pays for rounding the slack itself.

use nnprove_core::Interval;

/// A number at or below the function on the whole box. After an overflow it is minus infinity.
#[inline]
pub fn minimum(function: &[f64], region: &[Interval]) -> f64 {
    let (mut least, mut size) = (function[0], function[0].abs());
    for (&coefficient, side) in function[1..].iter().zip(region) {
        let term = coefficient * if coefficient >= 0.0 { side.lower } else { side.upper };
        least += term;
        size += term.abs();
    }
    let least = least - ((region.len() + 3) as f64 * f64::EPSILON * size + f64::MIN_POSITIVE);
    if least.is_finite() { least } else { f64::NEG_INFINITY }
}

/// Writes to `sum` a function that is at or below the weighted sum of `parts` on the whole box.
#[inline]
pub fn combine<'a>(
    parts: impl Iterator<Item = (f64, &'a [f64])>,
    region: &[Interval],
    sum: &mut [f64],
) {
    sum.fill(0.0);
    let (mut size, mut count) = (0.0, 2.0);
    for (weight, function) in parts {
        sum[0] += weight * function[0];
        size += (weight * function[0]).abs();
        for ((total, coefficient), side) in sum[1..].iter_mut().zip(&function[1..]).zip(region) {
            *total += weight * coefficient;
            size += (weight * coefficient).abs() * side.magnitude();
        }
        count += 1.0;
    }
    // A coefficient that underflows is off by a little, which its whole side then multiplies.
    let reach = region.iter().fold(1.0, |reach, side| reach + side.magnitude() + 1.0);
    sum[0] -= count * (f64::EPSILON * size + f64::MIN_POSITIVE * reach);
}

/// Shrinks the box around the points where the function is at most zero.
/// Returns false if there are none.
#[inline]
pub fn clip(function: &[f64], region: &mut [Interval]) -> bool {
    let room = -minimum(function, region);
    if room < 0.0 {
        return false;
    }
    for (&coefficient, side) in function[1..].iter().zip(region) {
        // Most sides are out of reach, and testing that is cheaper than dividing.
        if room < coefficient.abs() * side.width() {
            let reach = (room / coefficient.abs()).next_up();
            if coefficient > 0.0 {
                side.upper = side.upper.min((side.lower + reach).next_up());
            } else {
                side.lower = side.lower.max((side.upper - reach).next_down());
            }
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use nnprove_core::Rational;
    use nnprove_core::exact::from_float;

    use super::*;

    fn real(value: f64) -> Rational {
        from_float(value).unwrap()
    }

    fn exact_minimum(function: &[Rational], region: &[Interval]) -> Rational {
        let ends = function[1..].iter().zip(region);
        let terms = ends.map(|(c, side)| (c * real(side.lower)).min(c * real(side.upper)));
        terms.fold(function[0].clone(), |sum, term| sum + term)
    }

    #[test]
    fn results_hold_in_exact_arithmetic() {
        let mut rng = fastrand::Rng::with_seed(5);
        let (mut clipped, mut emptied) = (0, 0);
        for round in 0..4000 {
            let spread = [1, 30, 300][round % 3];
            let mut draw = || (rng.f64() - 0.5) * 2f64.powi(rng.i32(-spread..=spread));
            let region: Vec<_> =
                (0..3).map(|_| Interval::point(draw()).hull(Interval::point(draw()))).collect();
            let parts: Vec<(f64, Vec<f64>)> =
                (0..3).map(|_| (draw().abs(), (0..4).map(|_| draw()).collect())).collect();

            let mut sum = [0.0; 4];
            combine(parts.iter().map(|(weight, f)| (*weight, &f[..])), &region, &mut sum);
            let excess = |i: usize| {
                parts.iter().fold(-real(sum[i]), |total, (w, f)| total + real(*w) * real(f[i]))
            };
            assert!(exact_minimum(&[0, 1, 2, 3].map(excess), &region) >= Rational::ZERO);

            let exact = sum.map(real);
            assert!(real(minimum(&sum, &region)) <= exact_minimum(&exact, &region));

            let mut inner = region.clone();
            if !clip(&sum, &mut inner) {
                assert!(exact_minimum(&exact, &region) > Rational::ZERO);
                emptied += 1;
                continue;
            }
            for axis in (0..3).filter(|&axis| inner[axis] != region[axis]) {
                let mut removed = region.clone();
                removed[axis] = match inner[axis].lower == region[axis].lower {
                    true => Interval::new(inner[axis].upper, region[axis].upper),
                    false => Interval::new(region[axis].lower, inner[axis].lower),
                };
                assert!(exact_minimum(&exact, &removed) >= Rational::ZERO);
                clipped += 1;
            }
        }
        assert!(clipped > 500 && emptied > 500, "{clipped} clipped, {emptied} emptied");
    }
}
