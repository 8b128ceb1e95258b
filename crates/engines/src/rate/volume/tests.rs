use dashu_base::Abs;
use fastrand::Rng;
use nnprove_core::{Rational, exact};

use super::*;

fn real(value: f64) -> Rational {
    exact::from_float(value).unwrap()
}

/// Each instruction set has its turn.
fn volumes(round: usize) -> Volumes {
    let all = Isa::available();
    Volumes::new(all[round / 7 % all.len()])
}

/// A plane through the cube, whose coefficients differ by up to `spread` powers of ten.
fn plane(rng: &mut Rng, axes: usize, spread: f64, zeros: bool) -> Vec<f64> {
    let scale = 10f64.powi(rng.i32(-30..30));
    let mut draw = |_| match zeros && rng.u8(..5) == 0 {
        true => 0.0,
        false => (rng.f64() - 0.5) * scale * 10f64.powf(-spread * rng.f64()),
    };
    let mut plane: Vec<f64> = (0..=axes).map(&mut draw).collect();
    plane[0] = -plane[1..].iter().map(|k| k * rng.f64()).sum::<f64>();
    plane
}

/// For each corner on the plane's side: its sign, its position, and the size of its simplex.
fn corners(plane: &[f64]) -> impl Iterator<Item = (Rational, Vec<bool>, Rational)> {
    (0..1u32 << (plane.len() - 1)).filter_map(move |subset| {
        let is_high = |axis: usize| (plane[axis + 1] > 0.0) != (subset >> axis & 1 == 1);
        let corner: Vec<bool> = (0..plane.len() - 1).map(is_high).collect();
        let (size, sign) = (value_at(plane, &corner), 1 - 2 * (subset.count_ones() as i32 % 2));
        (size > Rational::ZERO).then(|| (sign.into(), corner, size))
    })
}

fn value_at(plane: &[f64], corner: &[bool]) -> Rational {
    let terms = plane[1..].iter().zip(corner).filter(|term| *term.1);
    terms.fold(real(plane[0]), |sum, term| sum + real(*term.0))
}

fn simplex(plane: &[f64], size: &Rational) -> Rational {
    let edges = plane[1..].iter().zip(1..).map(|(&k, i)| size / real(k).abs() / Rational::from(i));
    edges.fold(Rational::ONE, |product, edge| product * edge)
}

#[test]
fn one_plane_is_enclosed_tightly_at_any_scale() {
    let mut rng = Rng::with_seed(1);
    for round in 0..900 {
        let axes = if round % 100 == 0 { 11 } else { 1 + round % 7 };
        let plane = plane(&mut rng, axes, [0.0, 3.0, 14.0][round % 3], true);
        let found = volumes(round).share(&plane);
        let mut dense = plane.clone();
        dense.retain(|&k| k != 0.0);
        if dense.len() < 2 {
            continue;
        }
        let parts = corners(&dense).map(|(sign, _, size)| sign * simplex(&dense, &size));
        let truth = parts.fold(Rational::ZERO, |sum, volume| sum + volume);
        assert!(real(found.lower) <= truth && truth <= real(found.upper), "{plane:?}: {found:?}");
        assert!(found.width() < 1e-3, "{plane:?}: {found:?}");
    }
}

#[test]
fn the_series_is_tight_in_many_dimensions() {
    for (axes, threshold) in [(12, 4), (40, 18), (200, 107)] {
        let plane = [vec![f64::from(threshold)], vec![-1.0; axes as usize]].concat();
        let (mut truth, mut choices) = (Rational::ZERO, Rational::ONE);
        for k in 0..threshold {
            truth += &choices * simplex(&plane, &Rational::from(threshold - k));
            choices *= Rational::from(k - axes) / Rational::from(k + 1);
        }
        let found = volumes(axes as usize).share(&plane);
        assert!(real(found.lower) <= truth && truth <= real(found.upper), "{axes}: {found:?}");
        assert!(found.width() < 1e-9, "{axes}: {found:?}");
    }
}

/// The share of a simplex where a function with these distinct values at its vertices is positive.
fn positive_share(values: &[Rational]) -> Rational {
    let term = |(i, own): (usize, &Rational)| {
        let others = values.iter().enumerate().filter(|other| other.0 != i);
        others.fold(Rational::ONE, |product, (_, other)| product * own / (own - other))
    };
    let positive = values.iter().enumerate().filter(|pair| *pair.1 > Rational::ZERO);
    positive.map(term).fold(Rational::ZERO, |sum, term| sum + term)
}

#[test]
fn two_planes_are_bounded_from_below_and_closely() {
    let mut rng = Rng::with_seed(2);
    for round in 0..400 {
        let (axes, spread) = (1 + round % 5, [0.0, 2.0, 12.0][round % 3]);
        let (first, mut second) = (plane(&mut rng, axes, spread, false), Vec::new());
        match round % 4 {
            0 => second.extend(first.iter().map(|k| k * (1.0 + 1e-9 * rng.f64()))),
            _ => second = plane(&mut rng, axes, spread, false),
        }
        let parts = corners(&first).map(|(sign, corner, size)| {
            let base = value_at(&second, &corner);
            let vertex = |axis: usize| &base - &size * real(second[axis]) / real(first[axis]);
            let values: Vec<_> = (1..=axes).map(vertex).chain([base.clone()]).collect();
            sign * simplex(&first, &size) * positive_share(&values)
        });
        let truth = parts.fold(Rational::ZERO, |sum, volume| sum + volume);
        let found = volumes(round).both([&first, &second]);
        assert!(real(found) <= truth, "{first:?} {second:?}: {found}");
        let loss = exact::nearest(&truth) - found;
        assert!(loss < if spread == 0.0 { 1e-4 } else { 0.02 }, "{first:?} {second:?}: {loss}");
    }
}

#[test]
fn planes_on_different_axes_multiply() {
    let found = volumes(0).both([&[0.25, -1.0, 0.0, 0.0], &[-0.5, 0.0, 0.5, 0.5]]);
    assert!((0.1249..=0.125).contains(&found), "{found}");
}
