//! Resize and Upsample, one axis at a time. Positions and weights are exact fractions.

mod grid;

use std::collections::BTreeMap;

use nnprove_core::shape::checked_size;
use nnprove_core::{NodeId, Rational, Values, exact};

use self::grid::{Grid, disputed, real};
use crate::onnx::node::{Lowered, Lowering};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Nearest,
    Linear,
    Cubic,
}

/// `is_old` marks Upsample and the first Resize, which have only scales and a mode.
pub(super) fn resize(n: &mut Lowering, is_old: bool) -> Lowered {
    let modes = [("nearest", Mode::Nearest), ("linear", Mode::Linear), ("cubic", Mode::Cubic)];
    let (mut x, mode) = (n.operand(0)?, n.choice("mode", &modes)?);
    let mut shape = n.graph.shape(x);
    let grids = grid::grids(n, &shape, is_old)?;
    grids.iter().for_each(|grid| shape[grid.axis] = grid.output);
    checked_size(&shape)?;
    let mut inside: Vec<_> = shape.iter().map(|&length| vec![true; length]).collect();
    for grid in &grids {
        inside[grid.axis] = grid.inside()?;
        x = match mode {
            Mode::Nearest => n.take(x, grid.axis, nearest(n, grid, is_old)?)?,
            _ => interpolate(n, x, grid, mode)?,
        };
    }
    if inside.iter().flatten().all(|&inside| inside) {
        return Ok(x);
    }
    let fill = n.scalar(n.float_or("extrapolation_value", 0.0)?, x)?;
    n.remap(x, &shape, Some(fill), |axis, i| inside[axis][i].then_some(i))
}

fn floor(value: &Rational) -> f64 {
    exact::nearest(&value.floor().into())
}

/// The element that each new one copies.
fn nearest(n: &Lowering, grid: &Grid, is_old: bool) -> Lowered<Vec<usize>> {
    // Each is `sign * floor(sign * position + shift)`.
    let roundings = [
        ("round_prefer_floor", (-1.0, 0.5)),
        ("round_prefer_ceil", (1.0, 0.5)),
        ("floor", (1.0, 0.0)),
        ("ceil", (-1.0, 0.0)),
    ];
    let (sign, shift) = n.choice("nearest_mode", &roundings[if is_old { 2 } else { 0 }..])?;
    let source = |element| {
        let (exact, float) = grid.position(element);
        let doubt = grid.doubt(&exact);
        let exact = sign * floor(&(real(sign)? * exact + real(shift)?));
        let round = |position: f64| match is_old && grid.scale < Rational::ONE {
            // ONNX Runtime rounds up here, where the standard is silent.
            true => position.ceil(),
            false => sign * (sign * position + shift).floor(),
        };
        let [low, high] = [-doubt, doubt].map(|error| round(f64::from(float) + error));
        match [exact, low, high].map(|index| (index as usize).min(grid.input - 1)) {
            [exact, low, high] if exact == low && exact == high => Ok(exact),
            _ => Err(disputed(&format!("the nearest neighbour of element {element}"))),
        }
    };
    (0..grid.output).map(source).collect()
}

fn interpolate(n: &mut Lowering, x: NodeId, grid: &Grid, mode: Mode) -> Lowered {
    // Runtimes round the positions, and mix all axes at once.
    n.graph.depart_from_floats();
    let rows = weights(n, grid, mode)?;
    let mut shape = vec![1; n.rank(x) - grid.axis];
    shape[0] = grid.output;
    let mut sum = None;
    for tap in 0..rows.iter().map(Vec::len).max().unwrap_or(0) {
        let entry = |row: &Vec<(usize, Rational)>| {
            row.get(tap).cloned().unwrap_or((row[0].0, Rational::ZERO))
        };
        let (sources, weights): (Vec<_>, Vec<_>) = rows.iter().map(entry).unzip();
        let (elements, weights) =
            (n.take(x, grid.axis, sources)?, fractions(n, &shape, weights, x)?);
        let term = n.mul(elements, weights)?;
        sum = Some(n.add_optional(term, sum)?);
    }
    Ok(sum.expect("every row has a weight"))
}

/// For each new element, the old ones that it mixes and their weights.
fn weights(n: &Lowering, grid: &Grid, mode: Mode) -> Lowered<Vec<Vec<(usize, Rational)>>> {
    let (a, excludes) = (real(n.float_or("cubic_coeff_a", -0.75)?)?, n.flag("exclude_outside")?);
    let whole = |number: i64| Rational::from(number);
    let kernel = |d: Rational| match mode {
        Mode::Linear if d < whole(1) => whole(1) - d,
        Mode::Cubic if d < whole(1) => ((&a + whole(2)) * &d - &a - whole(3)) * &d * &d + whole(1),
        Mode::Cubic if d < whole(2) => (((&d - whole(5)) * &d + whole(8)) * &d - whole(4)) * &a,
        _ => Rational::ZERO,
    };
    let narrowing = if n.flag("antialias")? { grid.scale.clone().min(whole(1)) } else { whole(1) };
    let (reach, last) = (floor(&(whole(2) / &narrowing)) as i64 + 1, grid.input as i64 - 1);
    let row = |(element, inside): (usize, bool)| {
        if !inside {
            return Ok(vec![(0, Rational::ZERO)]);
        }
        let (position, mut row) = (grid.position(element).0, BTreeMap::new());
        let (middle, mut total) = (floor(&position) as i64, Rational::ZERO);
        for tap in
            (middle - reach..=middle + reach).filter(|tap| !excludes || (0..=last).contains(tap))
        {
            let offset = (whole(tap) - &position) * &narrowing;
            let weight = kernel((-&offset).max(offset));
            if !weight.is_zero() {
                total += &weight;
                *row.entry(tap.clamp(0, last) as usize).or_insert(Rational::ZERO) += weight;
            }
        }
        if total.is_zero() {
            return Err("its interpolation weights sum to zero".into());
        }
        Ok(row.into_iter().map(|(source, weight)| (source, weight / &total)).collect())
    };
    grid.inside()?.into_iter().enumerate().map(row).collect()
}

/// Exactly these fractions. They are a plain constant where floats hold them.
fn fractions(n: &mut Lowering, shape: &[usize], values: Vec<Rational>, like: NodeId) -> Lowered {
    let parts = values.into_iter().map(Rational::into_parts);
    let (numerators, denominators) =
        parts.map(|(a, b)| (Rational::from(a), Rational::from(b))).unzip();
    let (numerators, denominators) =
        (integers(n, shape, numerators, like)?, integers(n, shape, denominators, like)?);
    n.div(numerators, denominators)
}

/// Exactly these whole numbers, as a sum of as many floats as that takes.
fn integers(n: &mut Lowering, shape: &[usize], mut rest: Vec<Rational>, like: NodeId) -> Lowered {
    let (of, mut sum) = (n.element_type(like), None);
    loop {
        let terms: Vec<_> = rest.iter().map(|value| of.round_exact(value)).collect();
        for (value, &term) in rest.iter_mut().zip(&terms) {
            *value -=
                exact::from_float(term).ok_or("its exact weights overflow: state the sizes")?;
        }
        let term = n.graph.constant(shape.to_vec(), Values::from_floats(of, terms.into_iter()))?;
        let total = n.add_optional(term, sum)?;
        if rest.iter().all(Rational::is_zero) {
            return Ok(total);
        }
        sum = Some(total);
    }
}
