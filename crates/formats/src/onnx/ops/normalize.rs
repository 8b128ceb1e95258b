//! Softmax and the normalisation layers.

use nnprove_core::{ElementType, NodeId};

use super::window::{self, Slide};
use super::{convert, reduce};
use crate::onnx::node::{Fault, Lowered, Lowering, axis, missing};

pub(super) fn softmax(n: &mut Lowering, log: bool) -> Lowered {
    let x = n.operand(0)?;
    let (shape, rank) = (n.graph.shape(x), n.rank(x));
    // Until operator set 13, the axis stands for all from it on.
    let is_old = n.opset < 13;
    let along = axis(n.int("axis")?.unwrap_or(if is_old { 1 } else { -1 }), rank)?;
    let end = if is_old { rank } else { along + 1 };
    let rows = n.axes_last(x, &Vec::from_iter(along..end))?;
    let result = n.graph.softmax(rows, log)?;
    if end == rank {
        return Ok(n.graph.reshape(result, shape)?);
    }
    let order: Vec<_> = (0..along).chain([rank - 1]).chain(along..rank - 1).collect();
    Ok(n.graph.transpose(result, &order)?)
}

pub(super) fn batch(n: &mut Lowering) -> Lowered {
    if n.flag("training_mode")? || n.wants_more_results() || n.opset < 7 && !n.flag("is_test")? {
        let cause = "it is in training mode, so it ignores its stored statistics".to_owned();
        return Err(Fault { cause, remedy: "export the model in inference mode (model.eval())" });
    }
    let (x, by_element) = (n.operand(0)?, n.int("spatial")? == Some(0));
    let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|position| {
        // Statistics may have a narrower type than `x`. A wider one is refused, not rounded.
        let values = match n.element_type(x) {
            ElementType::F64 => convert::to_float(n, n.operand(position)?, ElementType::F64)?,
            _ => n.operand(position)?,
        };
        match n.graph.shape(x).split_first() {
            Some((_, shape)) if by_element => Ok(n.graph.reshape(values, shape.to_vec())?),
            _ => n.per_channel(values, x),
        }
    });
    let (variance, epsilon) = (variance?, n.float_or("epsilon", 1e-5)?);
    if n.graph.values(variance).is_some_and(|values| values.iter().any(|v| v + epsilon <= 0.0)) {
        return Err("a variance plus epsilon is not positive".into());
    }
    let widened = n.shift(variance, epsilon)?;
    let inverse = n.power(widened, -0.5)?;
    let factor = n.mul(scale?, inverse)?;
    let centred = n.sub(x, mean?)?;
    let scaled = n.mul(centred, factor)?;
    n.add(scaled, bias?)
}

/// `1 / sqrt(mean(x²) + epsilon)` over `axes`.
fn inverse_magnitude(n: &mut Lowering, x: NodeId, axes: &[usize]) -> Lowered {
    // The precision of the statistics makes no difference over the reals.
    if let Some(other) = n.int("stash_type")?.filter(|code| ![1, 11].contains(code)) {
        return Err(format!("the stash_type {other} is neither float32 nor float64").into());
    }
    if n.element_type(x) == ElementType::F64 && n.int("stash_type")? != Some(11) {
        n.graph.depart_from_floats();
    }
    let squares = n.square(x)?;
    let mean = reduce::over(n, squares, axes, true, reduce::mean)?;
    let widened = n.shift(mean, n.float_or("epsilon", 1e-5)?)?;
    n.power(widened, -0.5)
}

/// `x` standardised over the axes from `first` on, its mean, and its inverse deviation.
fn standardize(n: &mut Lowering, x: NodeId, first: usize) -> Lowered<[NodeId; 3]> {
    let axes = Vec::from_iter(first..n.rank(x));
    let mean = reduce::over(n, x, &axes, true, reduce::mean)?;
    let centred = n.sub(x, mean)?;
    let inverse = inverse_magnitude(n, centred, &axes)?;
    Ok([n.mul(centred, inverse)?, mean, inverse])
}

pub(super) fn layer(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    let first = axis(n.int("axis")?.unwrap_or(-1), n.rank(x))?;
    let [standard, mean, inverse] = standardize(n, x, first)?;
    n.more_results = vec![mean, inverse];
    let scaled = n.mul(standard, n.operand(1)?)?;
    n.add_optional(scaled, n.optional(2))
}

pub(super) fn rms(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    let first = axis(n.int("axis")?.unwrap_or(-1), n.rank(x))?;
    let inverse = inverse_magnitude(n, x, &Vec::from_iter(first..n.rank(x)))?;
    let unit = n.mul(x, inverse)?;
    n.mul(unit, n.operand(1)?)
}

pub(super) fn instance(n: &mut Lowering) -> Lowered {
    let [standard, ..] = standardize(n, n.operand(0)?, 2)?;
    by_channel(n, standard)
}

pub(super) fn group(n: &mut Lowering) -> Lowered {
    let (x, groups) = (n.operand(0)?, n.count("num_groups")?.ok_or_else(|| missing("num_groups"))?);
    let shape = n.graph.shape(x);
    if shape.get(1).is_none_or(|channels| channels % groups != 0) {
        return Err(format!("the channels of shape {shape:?} do not form {groups} groups").into());
    }
    let size = shape[1..].iter().product::<usize>() / groups;
    let grouped = n.graph.reshape(x, vec![shape[0], groups, size])?;
    let [standard, ..] = standardize(n, grouped, 2)?;
    // Until operator set 21, each group has one scale and one bias.
    let standard =
        if n.opset < 21 { standard } else { n.graph.reshape(standard, shape.clone())? };
    let result = by_channel(n, standard)?;
    Ok(n.graph.reshape(result, shape)?)
}

fn by_channel(n: &mut Lowering, x: NodeId) -> Lowered {
    let (scale, bias) = (n.per_channel(n.operand(1)?, x)?, n.per_channel(n.operand(2)?, x)?);
    let scaled = n.mul(x, scale)?;
    n.add(scaled, bias)
}

/// Local response normalisation. Its sums slide along the channels, as if they were rows.
pub(super) fn lrn(n: &mut Lowering) -> Lowered {
    let (x, size) = (n.operand(0)?, n.count("size")?.ok_or_else(|| missing("size"))?);
    let shape = n.graph.shape(x);
    let [batch, channels, ref rest @ ..] = shape[..] else {
        return Err(format!("shape {shape:?} has no channels").into());
    };
    // Runtimes keep a running sum, which cancels.
    n.graph.depart_from_floats();
    let (area, squares) = (rest.iter().product(), n.square(x)?);
    let image = n.graph.reshape(squares, vec![batch, 1, channels, area])?;
    let across =
        Slide { kernel: size, before: (size - 1) / 2, after: size / 2, ..Slide::still(channels) };
    let sums = window::sums(n, image, &[across, Slide::still(area)])?;
    let sums = n.graph.reshape(sums, shape)?;
    let means = n.div_count(sums, size)?;
    let scaled = n.scale(means, n.float_or("alpha", 1e-4)?)?;
    let base = n.shift(scaled, n.float_or("bias", 1.0)?)?;
    let exponent = -n.float_or("beta", 0.75)?;
    if !exponent.is_finite() {
        return Err(format!("the beta is {}", -exponent).into());
    }
    let factor = n.power(base, exponent)?;
    n.mul(x, factor)
}
