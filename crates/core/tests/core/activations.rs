//! Intervals and lines hold the true values, and are as tight as they can be.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use fastrand::Rng;
use nnprove_core::Activation::{self, *};
use nnprove_core::{Interval, Line, Piece, Rational};

use crate::{holds, oracle, real, rounds};

#[rustfmt::skip]
const ALL: [Activation; 34] = [
    Relu, Sigmoid, Tanh, Elu(1.0), Elu(0.3), Elu(1.673), Gelu, Erf, Softplus, Exp, Log, Sqrt,
    Reciprocal, Power(0.0), Power(1.0), Power(2.0), Power(3.0), Power(-2.0), Power(-3.0),
    Power(0.1), Power(1.5), Power(-0.75), Sin, Cos, Atan, Asinh, Floor,
    Activation::STEP, Activation::SIGN, Activation::BIPOLAR, Jump([0.5, -2.0, 0.25]),
    Activation::ROUND, Round([-2.0, 1.0]), Round([0.0, 255.0]),
];

/// A number of any scale, often where some function changes its behaviour.
fn awkward(rng: &mut Rng) -> f64 {
    let size = match rng.u8(..12) {
        0 => 0.0,
        1 => rng
            .choice([1.0, SQRT_2, 0.751_791_524_693_564_5, 37.5, 709.8, 745.0, 5e-324, f64::MAX])
            .unwrap(),
        2 => FRAC_PI_2 * f64::from(rng.u32(..1 << 20) >> rng.u32(..20)),
        3 => (1.0 + rng.f64()) * 2f64.powi(rng.i32(-1022..1023)),
        4 | 5 => rng.f64() * 2f64.powi(rng.i32(-60..60)),
        6 => 40.0 * rng.f64(),
        _ => 5.0 * rng.f64(),
    };
    if rng.bool() { size } else { -size }
}

fn awkward_range(rng: &mut Rng, function: Activation) -> Interval {
    loop {
        let end = awkward(rng);
        let other = match rng.u8(..8) {
            0 => end,
            1 => end.next_up(),
            2 => end + awkward(rng),
            3 => end * (1.0 + 2f64.powi(-rng.i32(10..50))),
            _ => awkward(rng),
        };
        let range = Interval::point(end).hull(Interval::point(other));
        if range.is_bounded() && function.in_domain(range) {
            return range;
        }
    }
}

fn within(range: Interval, share: f64) -> f64 {
    (range.lower * (1.0 - share) + range.upper * share).clamp(range.lower, range.upper)
}

fn height(line: Line, z: f64) -> f64 {
    line.slope * z + line.intercept
}

/// Where a search in floats finds `line` nearest to crossing the function from its `side`.
fn closest(function: Activation, line: Line, side: f64, mut range: Interval) -> f64 {
    let gap = |z: f64| side * (function.value(z) - height(line, z));
    let mut best = range.lower;
    for _ in 0..8 {
        let grid = (0..=64).map(|i| within(range, f64::from(i) / 64.0));
        best = grid.min_by(|a, b| gap(*a).total_cmp(&gap(*b))).unwrap();
        let step = range.upper / 64.0 - range.lower / 64.0;
        range = range.intersect(Interval::new(best - step, best + step));
    }
    best
}

#[test]
fn intervals_and_lines_hold_the_true_values() {
    let mut rng = Rng::with_seed(1);
    for function in ALL {
        for _ in 0..rounds(100) {
            let range = awkward_range(&mut rng, function);
            let nears = [None, Some(awkward(&mut rng)), Some(range.lower), Some(range.upper)];
            let near = rng.choice(nears).unwrap();
            let (values, [below, above]) = (function.interval(range), function.relax(range, near));
            let touching = [(below, 1.0), (above, -1.0)]
                .map(|(line, side)| closest(function, line, side, range));
            let mut points = vec![range.lower, range.upper, touching[0], touching[1]];
            points.extend(
                [0.0, near.unwrap_or(range.middle())].map(|z| z.clamp(range.lower, range.upper)),
            );
            points.sort_by(f64::total_cmp);
            points.dedup();
            for z in points {
                let value = oracle::value(function, z);
                let context = format!("{function:?} at {z:e} in {range:?} near {near:?}");
                assert!(holds(values, &value), "{context}: {values:?}");
                assert!(holds(function.interval(Interval::point(z)), &value), "{context}");
                let rest = |line: Line| &value - real(line.slope) * real(z);
                assert!(
                    holds(Interval::new(below.intercept, f64::INFINITY), &rest(below)),
                    "{context}: {below:?}"
                );
                assert!(
                    holds(Interval::new(f64::NEG_INFINITY, above.intercept), &rest(above)),
                    "{context}: {above:?}"
                );
                if let Some(exact) = function.exact(&real(z)) {
                    assert!(holds(function.interval(Interval::point(z)), &exact), "{context}");
                }
                match function.piece(range) {
                    Piece::Zero => assert_eq!(value, Rational::ZERO, "{context}"),
                    Piece::Identity => assert_eq!(value, real(z), "{context}"),
                    Piece::Curved => {}
                }
            }
        }
    }
}

/// The lowest chord of `points` above `near`: the convex envelope there.
fn envelope(points: &[(f64, f64)], near: f64) -> f64 {
    let mut lowest = f64::INFINITY;
    for &(a, left) in points.iter().filter(|point| point.0 <= near) {
        for &(b, right) in points.iter().filter(|point| point.0 >= near) {
            lowest = lowest.min(if a == b {
                left
            } else {
                left + (right - left) * (near - a) / (b - a)
            });
        }
    }
    lowest
}

#[test]
fn intervals_and_lines_are_tight() {
    let mut rng = Rng::with_seed(2);
    for function in ALL {
        for _ in 0..rounds(150) {
            let scale = rng.choice([0.01, 1.0, 3.0, 6.0]).unwrap();
            let [a, b] = [(); 2].map(|()| scale * (2.0 * rng.f64() - 1.0));
            let range = Interval::new(a.min(b), a.max(b));
            if !function.in_domain(range) {
                continue;
            }
            let near = within(range, (1.2 * rng.f64() - 0.1).clamp(0.0, 1.0));
            let jumps =
                (-12..=12).map(|i| f64::from(i) / 2.0).flat_map(|z| [z - 1e-12, z, z + 1e-12]);
            let grid = (0..=400).map(|i| within(range, f64::from(i) / 400.0)).chain([near]);
            let grid = grid.chain(jumps.filter(|z| (range.lower..=range.upper).contains(z)));
            let points: Vec<_> = grid.map(|z| (z, function.value(z))).collect();
            let seen =
                points.iter().map(|point| Interval::point(point.1)).reduce(Interval::hull).unwrap();
            let (tolerance, noise) =
                (1e-3 * seen.width() + 1e-12, 1e-12 * (1.0 + seen.magnitude()));

            let context = format!("{function:?} on {range:?} near {near}");
            let values = function.interval(range);
            assert!(values.lower <= seen.lower && seen.upper <= values.upper, "{context}");
            assert!(values.width() <= seen.width() + tolerance, "{context}");
            for (line, side) in function.relax(range, Some(near)).into_iter().zip([1.0, -1.0]) {
                let points: Vec<_> = points.iter().map(|&(z, value)| (z, side * value)).collect();
                assert!(
                    points.iter().all(|&(z, value)| side * height(line, z) <= value + noise),
                    "{context}"
                );
                assert!(
                    side * height(line, near) >= envelope(&points, near) - tolerance,
                    "{context}: {line:?}"
                );
            }
            let split = function.split_point(range);
            assert!(function == Relu || range.lower < split && split < range.upper, "{context}");
        }
    }
}

#[test]
fn wide_ranges_of_a_wave_are_held() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..rounds(500) {
        let (function, lower) = (rng.choice([Sin, Cos]).unwrap(), 100.0 * (rng.f64() - 0.5));
        let range = Interval::new(lower, lower + 30.0 * rng.f64());
        let [below, above] = function.relax(range, Some(within(range, rng.f64())));
        for z in (0..=500).map(|i| within(range, f64::from(i) / 500.0)) {
            assert!(
                (height(below, z)..=height(above, z)).contains(&function.value(z)),
                "{range:?}"
            );
        }
    }
}

#[test]
fn derivatives_match_differences() {
    for function in ALL {
        for z in
            [-2.3, -0.1, 0.2, 1.7].into_iter().filter(|&z| function.in_domain(Interval::point(z)))
        {
            let difference = (function.value(z + 1e-6) - function.value(z - 1e-6)) / 2e-6;
            assert!(
                (function.derivative(z) - difference).abs() < 1e-6 * (1.0 + difference.abs()),
                "{function:?} at {z}"
            );
        }
        assert!(function.value(f64::NAN).is_nan(), "{function:?}");
    }
}

#[test]
fn unbounded_ranges_keep_exact_facts() {
    let (positive, unit) = (Interval::NON_NEGATIVE, Interval::new(0.0, 1.0));
    for (function, range, expected) in [
        (Exp, Interval::ALL, positive),
        (Exp, -positive, unit),
        (Sigmoid, Interval::ALL, unit),
        (Sigmoid, positive, Interval::new(0.5, 1.0)),
        (Tanh, positive, unit),
        (Erf, -positive, -unit),
        (Softplus, Interval::ALL, positive),
        (Gelu, positive, positive),
        (Elu(2.0), -positive, Interval::new(-2.0, 0.0)),
        (Power(2.0), Interval::ALL, positive),
        (Power(3.0), -positive, -positive),
        (Sqrt, positive, positive),
        (Cos, positive, Interval::new(-1.0, 1.0)),
        (Activation::STEP, Interval::ALL, unit),
        (Floor, positive, positive),
        (Log, Interval::new(1.0, f64::INFINITY), positive),
        (Log, unit, Interval::ALL),
        (Sqrt, Interval::new(-1e-300, 1.0), Interval::ALL),
        (Reciprocal, unit, Interval::ALL),
    ] {
        assert_eq!(function.interval(range), expected, "{function:?} on {range:?}");
    }
}

#[test]
fn exact_values_exist_only_where_rational() {
    for (function, z, expected) in [
        (Sqrt, 2.25, Some(1.5)),
        (Sqrt, 2.0, None),
        (Sqrt, -4.0, None),
        (Power(-0.75), 16.0, Some(0.125)),
        (Power(3.0), -2.0, Some(-8.0)),
        (Reciprocal, 0.0, None),
        (Sigmoid, 0.0, Some(0.5)),
        (Exp, 1.0, None),
        (Cos, 0.0, Some(1.0)),
        (Floor, -0.5, Some(-1.0)),
    ] {
        assert_eq!(function.exact(&real(z)), expected.map(real), "{function:?} at {z}");
    }
}
