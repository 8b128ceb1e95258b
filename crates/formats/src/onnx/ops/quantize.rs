//! Quantizers: those of ONNX, whose integers are held as floats, and those of QONNX.

use std::collections::BTreeMap;

use nnprove_core::{Activation, ElementType, NodeId, Values};
use onnx_rs::ast::{AttributeType, DataType};

use super::convert::to_float;
use super::reduce;
use crate::onnx::node::{Fault, Lowered, Lowering, axis, choose, length};
use crate::onnx::value::{Kind, integer_range};

/// `round(x / scale) + zero_point`, saturated to the result's type.
pub(super) fn quantize(n: &mut Lowering) -> Lowered {
    let of = match (type_attribute(n, "output_dtype")?, n.data_type(2)) {
        (None, DataType::Undefined) => DataType::Uint8,
        (Some(of), DataType::Undefined) | (None, of) => of,
        (Some(of), own) if of == own => of,
        _ => return Err("`output_dtype` is not the type of the zero point".into()),
    };
    let limits = integer_range(of).filter(|range| (7..=u16::MAX.into()).contains(range.end()));
    let limits = limits.ok_or_else(|| format!("quantizing to {of:?} is unsupported"))?;
    let limits = [*limits.start(), *limits.end()].map(|limit| limit as f64);
    require_float32(&[n.data_type(0), n.data_type(1)], type_attribute(n, "precision")?)?;
    let x = n.operand(0)?;
    let (scale, zero_point) = (spread(n, n.operand(1)?, x)?, zero_point(n, x)?);
    let steps = n.div(x, scale)?;
    n.result = Kind::Tensor(of);
    let levels = saturate(n, steps, zero_point, limits)?;
    as_integers(n, levels)
}

/// `(x - zero_point) * scale`. Over the reals the product is exact, also for weights.
pub(super) fn dequantize(n: &mut Lowering) -> Lowered {
    if integer_range(n.data_type(0)).is_none() {
        return Err(format!("dequantizing {:?} is unsupported", n.data_type(0)).into());
    }
    require_float32(&[n.data_type(1)], type_attribute(n, "output_dtype")?)?;
    let x = n.operand(0)?;
    let (scale, zero_point) = (spread(n, n.operand(1)?, x)?, zero_point(n, x)?);
    n.result = Kind::Tensor(DataType::Float);
    let mut levels = exact_floats(n, x)?;
    if !is_zero(n, zero_point) {
        levels = n.sub(levels, zero_point)?;
    }
    n.mul(levels, scale)
}

/// Quantizes to uint8 by the range of `x` itself, widened to hold zero.
pub(super) fn dynamic_quantize(n: &mut Lowering) -> Lowered {
    require_float32(&[n.data_type(0)], None)?;
    let (x, byte) = (n.operand(0)?, Activation::Round([0.0, 255.0]));
    let (all, negated) = (Vec::from_iter(0..n.rank(x)), n.neg(x)?);
    let [above, below] = [x, negated].map(|side| {
        let extreme = reduce::over(n, side, &all, false, reduce::max)?;
        n.apply(Activation::Relu, extreme)
    });
    let below = below?;
    let span = n.add(above?, below)?;
    // A tensor of zeros gets the scale 1.
    let (step, is_flat) =
        (n.div_count(span, 255)?, n.apply(Activation::Jump([0.0, 1.0, 0.0]), span)?);
    let scale = n.add(step, is_flat)?;
    let (offset, steps) = (n.div(below, scale)?, n.div(x, scale)?);
    let zero_point = n.apply(byte, offset)?;
    let levels = saturate(n, steps, zero_point, [0.0, 255.0])?;
    n.result = Kind::Tensor(DataType::Uint8);
    n.more_results = vec![scale, as_integers(n, zero_point)?];
    n.more_kinds = vec![Kind::Tensor(DataType::Float)];
    as_integers(n, levels)
}

/// QONNX: the scale where `x >= 0`, and its negative elsewhere.
pub(super) fn bipolar(n: &mut Lowering) -> Lowered {
    let signs = n.apply(Activation::BIPOLAR, n.operand(0)?)?;
    n.mul(signs, n.operand(1)?)
}

/// QONNX: quantizes and dequantizes. Unlike ONNX, it adds the zero point before it rounds.
pub(super) fn int_quant(n: &mut Lowering) -> Lowered {
    let (x, scale, zero_point) = (n.operand(0)?, n.operand(1)?, n.operand(2)?);
    let bits = n.float_operand(3)?.unwrap_or_default();
    let is_usable = |&b: &f64| (1.0..=24.0).contains(&b) && b.fract() == 0.0;
    let bits = bits.first().filter(|&b| is_usable(b) && bits.iter().all(|other| other == b));
    let count = bits.ok_or("the bit width is not one whole number from 1 to 24")?.exp2();
    let (is_signed, spare) = (n.int("signed")? != Some(0), f64::from(n.flag("narrow")?));
    let [least, greatest] = if is_signed {
        [spare - count / 2.0, count / 2.0 - 1.0]
    } else {
        [0.0, count - 1.0 - spare]
    };
    let mode = n.attribute("rounding_mode", AttributeType::String)?;
    let mode = mode.map_or(b"ROUND".to_vec(), |mode| mode.s.to_ascii_uppercase());
    let modes =
        [("ROUND", None), ("HALF_EVEN", None), ("FLOOR", Some(false)), ("CEIL", Some(true))];
    let rounds_up = choose("rounding_mode", &mode, &modes)?;

    let zero_point = to_float(n, zero_point, n.element_type(x))?;
    let zero_point = Some(zero_point).filter(|&zero_point| !is_zero(n, zero_point));
    let steps = n.div(x, scale)?;
    let steps = n.add_optional(steps, zero_point)?;
    let levels = match rounds_up {
        _ if is_signed && count == 2.0 => n.apply(Activation::BIPOLAR, steps)?,
        None => n.apply(Activation::Round([least as f32, greatest as f32]), steps)?,
        Some(rounds_up) => {
            let clamped = n.clamp(steps, least, greatest)?;
            if rounds_up { n.ceil(clamped)? } else { n.floor(clamped)? }
        }
    };
    let levels = zero_point.map_or(Ok(levels), |zero_point| n.sub(levels, zero_point))?;
    n.mul(levels, scale)
}

fn is_zero(n: &Lowering, x: NodeId) -> bool {
    n.graph.values(x).is_some_and(|values| values.count_non_zero() == 0)
}

fn type_attribute(n: &Lowering, name: &str) -> Lowered<Option<DataType>> {
    let Some(code) = n.int(name)?.filter(|&code| code != 0) else { return Ok(None) };
    let found = i32::try_from(code).ok().and_then(|code| DataType::try_from(code).ok());
    Ok(Some(found.ok_or_else(|| format!("the type {code} of `{name}` is unsupported"))?))
}

fn require_float32(types: &[DataType], chosen: Option<DataType>) -> Lowered<()> {
    types.iter().chain(&chosen).find(|&&of| of != DataType::Float).map_or(Ok(()), |of| {
        let remedy = "quantize a float32 model, with float32 scales";
        Err(Fault { cause: format!("it computes in {of:?}"), remedy })
    })
}

/// The third operand in float32, or zero, ready to broadcast to `like`.
fn zero_point(n: &mut Lowering, like: NodeId) -> Lowered {
    let Some(given) = n.optional(2) else { return n.scalar(0.0, n.operand(1)?) };
    let given = exact_floats(n, given)?;
    spread(n, given, like)
}

/// Makes a parameter for the whole tensor, for each slice or for each block broadcast to `like`.
fn spread(n: &mut Lowering, parameter: NodeId, like: NodeId) -> Lowered {
    let (own, shape) = (n.graph.shape(parameter), n.graph.shape(like));
    let block = length("block_size", n.int("block_size")?.unwrap_or(0), 0)?;
    if block == 0 && own.iter().all(|&length| length == 1) {
        return Ok(n.graph.reshape(parameter, Vec::new())?);
    }
    let along = axis(n.int("axis")?.unwrap_or(1), shape.len())?;
    let mut fitting = if block == 0 { vec![1; shape.len()] } else { shape.clone() };
    fitting[along] = shape[along].div_ceil(block.max(1));
    if block == 0 && own == [shape[along]] {
        return Ok(n.graph.reshape(parameter, fitting)?);
    }
    if block == 0 || own != fitting {
        return Err(
            format!("a parameter of shape {own:?} does not fit axis {along} of {shape:?}").into()
        );
    }
    let inner: usize = shape[along + 1..].iter().product();
    let source = |i: usize| {
        let (outer, position) = (i / inner / shape[along], i / inner % shape[along]);
        ((outer * own[along] + position / block) * inner + i % inner) as u32
    };
    let indices = (0..n.graph.node(like).size()).map(source).collect();
    Ok(n.graph.select(&[parameter], shape, indices)?)
}

/// Integers as float32. One of more than 24 bits is a sum of two, which only the floats round.
fn exact_floats(n: &mut Lowering, x: NodeId) -> Lowered {
    let is_wide = |value: f64| ElementType::F32.round(value) != value;
    let Some(values) = n.graph.values(x).filter(|values| values.iter().any(is_wide)).cloned()
    else {
        return to_float(n, x, ElementType::F32);
    };
    if values.iter().any(|value| value.abs() > u32::MAX.into()) {
        return Err("an integer has more than 32 bits".into());
    }
    let [high, low] = [|x: f64| x - x % 65536.0, |x: f64| x % 65536.0].map(|part| {
        let part = Values::from_floats(ElementType::F32, values.iter().map(part));
        n.graph.constant(n.graph.shape(x), part)
    });
    n.add(high?, low?)
}

/// Other operators expect a constant of an integer type to be held as integers.
fn as_integers(n: &mut Lowering, x: NodeId) -> Lowered {
    Ok(if n.graph.values(x).is_some() { n.graph.cast(x, ElementType::Int)? } else { x })
}

/// `round(steps) + zero_point` within `limits`: one staircase for each distinct zero point.
fn saturate(n: &mut Lowering, steps: NodeId, zero_point: NodeId, limits: [f64; 2]) -> Lowered {
    let zero_point = n.graph.broadcast_to(zero_point, &n.graph.shape(steps))?;
    let Some(offsets) = n.graph.values(zero_point) else {
        let rounded = n.apply(Activation::ROUND, steps)?;
        let levels = n.add(rounded, zero_point)?;
        return n.clamp(levels, limits[0], limits[1]);
    };
    let mut groups = BTreeMap::<i64, Vec<u32>>::new();
    offsets
        .iter()
        .zip(0..)
        .for_each(|(offset, i)| groups.entry(offset as i64).or_default().push(i));
    let (mut parts, mut places, mut next) = (Vec::new(), vec![0; offsets.count()], 0..);
    for (offset, elements) in groups {
        elements.iter().zip(&mut next).for_each(|(&i, place)| places[i as usize] = place);
        let part = n.graph.select(&[steps], vec![elements.len()], elements)?;
        let part = n.apply(Activation::Round(limits.map(|x| (x - offset as f64) as f32)), part)?;
        parts.push(n.shift(part, offset as f64)?);
    }
    Ok(if parts.is_empty() {
        steps
    } else {
        n.graph.select(&parts, n.graph.shape(steps), places)?
    })
}
