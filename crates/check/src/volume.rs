//! The share of a box in which a linear function is above zero, by inclusion and exclusion.
//!
//! The function's rise along each side is rounded to a whole number of units, and that is paid for.
//! On many axes the units are coarse, so that corners of equal height can be counted together.

use std::collections::BTreeMap;

use dashu_int::IBig;
use nnprove_core::Rational;

/// Up to this many axes, rounding is far below that of a float.
pub const FEW_AXES: usize = 10;

/// Beyond those, all rises together are this many units. On `n` axes the plane then moves by at
/// most `n / 2 + 1` of them.
pub const COARSE_UNITS: u64 = 1 << 13;

/// On more axes than this, only a whole box counts.
pub const MOST_AXES: usize = 64;

/// At or below the share of the unit cube where a function that is not constant is above zero. It
/// has this `greatest` value, and these `rises` along the axes, all above zero.
pub(crate) fn share(greatest: &Rational, rises: &[Rational]) -> Rational {
    let total = rises.iter().fold(Rational::ZERO, |sum, rise| sum + rise);
    if *greatest >= total || *greatest <= Rational::ZERO || rises.len() > MOST_AXES {
        return u8::from(*greatest >= total).into();
    }
    let scale =
        Rational::from(if rises.len() <= FEW_AXES { 1 << 60 } else { COARSE_UNITS }) / total;
    let (mut depth, mut steps) = (greatest * &scale, Vec::new());
    for rise in rises.iter().map(|rise| rise * &scale) {
        let whole = rise.round();
        depth -= (rise - &whole).max(Rational::ZERO);
        steps.extend(i64::try_from(whole).ok().filter(|&own| own > 0));
    }
    let depth = i64::try_from(depth.floor()).unwrap_or(0).max(0);
    // The corners that are less deep than that, counted with their signs.
    let mut corners = BTreeMap::from([(0, 1i128)]);
    for &step in &steps {
        let moved: Vec<_> =
            corners.range(..depth - step).map(|(at, count)| (at + step, *count)).collect();
        moved.into_iter().for_each(|(at, count)| *corners.entry(at).or_default() -= count);
    }
    let simplices =
        corners.into_iter().map(|(at, count)| IBig::from(depth - at).pow(steps.len()) * count);
    let whole: IBig = (1..).zip(&steps).map(|(n, &step): (i64, _)| IBig::from(step) * n).product();
    Rational::from(simplices.sum::<IBig>()) / whole
}

#[cfg(test)]
mod tests {
    use nnprove_core::exact;

    use super::*;

    #[test]
    fn shares_match_known_volumes_and_samples() {
        let ratio = |a: i32, b: i32| Rational::from(a) / Rational::from(b);
        assert_eq!(share(&ratio(1, 1), &[ratio(1, 1), ratio(1, 1)]), ratio(1, 2));
        assert_eq!(share(&ratio(1, 1), &vec![ratio(1, 1); 4]), ratio(1, 24));
        assert_eq!(share(&ratio(2, 1), &[ratio(1, 1), ratio(3, 1)]), ratio(1, 2));
        let mut rng = fastrand::Rng::with_seed(1);
        for axes in [1, 3, 7, 10, 11, 30] {
            let rises: Vec<_> = (0..axes).map(|_| rng.f64().powi(3) + 1e-9).collect();
            let total: f64 = rises.iter().sum();
            let exact_rises: Vec<_> =
                rises.iter().flat_map(|&own| exact::from_float(own)).collect();
            let (greatest, whole) =
                (ratio(2, 5), exact_rises.iter().fold(Rational::ZERO, |sum, own| sum + own));
            let [own, rest] =
                [greatest.clone(), ratio(3, 5)].map(|part| share(&(part * &whole), &exact_rises));
            let is_above =
                |_: &_| rises.iter().map(|rise| rise * rng.f64()).sum::<f64>() < 0.4 * total;
            let sampled = (0..40_000).filter(is_above).count() as f64 / 4e4;
            assert!((exact::nearest(&own) - sampled).abs() < 0.015, "{axes}");
            // The two sides of one plane never add up to more than the cube.
            let lost = exact::nearest(&(Rational::ONE - own - rest));
            assert!((0.0..if axes <= FEW_AXES { 1e-15 } else { 0.02 }).contains(&lost), "{axes}");
        }
    }
}
